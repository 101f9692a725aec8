//! Distributed fitting: a pass as messages to other processes. The caller carries the bytes.
//!
//! The fit runs against a [`source`], which hands out each request. Every partition of the rows
//! gives its response by [`answer`], and responses [`merge`] into one, in any tree that keeps their order.
//!
//! ```
//! use tuidao_core::stream::{Batch, BatchSource, SummariseColumns, remote};
//! use tuidao_core::Monitor;
//!
//! let (partitions, monitor) = ([Batch::new([[1.0], [2.0]]), Batch::new([[3.0], [6.0]])], Monitor::default());
//! let source = remote::source(|request| {
//!     let respond = |(index, rows)| remote::answer::<SummariseColumns, _, _>(&request, index, rows, &monitor);
//!     let responses = partitions.iter().enumerate().map(respond).collect::<Result<Vec<_>, _>>()?;
//!     remote::merge::<SummariseColumns>(&responses)
//! });
//! assert_eq!(source.aggregate(SummariseColumns, &monitor)?.means(), [3.0]);
//! # Ok::<(), tuidao_core::Error>(())
//! ```
//!
//! Requests and responses are in the checked envelope of [`message`](super::message).

use super::batch::Batch;
pub use super::message::kind;
use super::message::{decode, encode};
use super::request::Request;
use super::source::{BatchSource, CheckedPasses, RequestMessage, Response};
use crate::matrix::AsMatrix;
use crate::{Monitor, Result};

const NOUN: &str = "partition";

/// A source whose `exchange` takes a request to all partitions and returns their merged responses.
pub fn source<R: Request>(exchange: impl Fn(Vec<u8>) -> Result<Vec<u8>>) -> impl BatchSource<R> {
    CheckedPasses::new(NOUN, move |request: &RequestMessage<R>, _: &Monitor| {
        decode::<Response<R::Summary>>(R::KIND, &exchange(encode(R::KIND, request)?)?)
    })
}

/// The response of partition number `index`. Fails, naming the row, on bad input.
///
/// A partition that was lost and made again, as by a shuffle, may have its rows in another order.
pub fn answer<R: Request, X: AsMatrix, Y>(
    request: &[u8],
    index: usize,
    rows: &Batch<X, Y>,
    monitor: &Monitor,
) -> Result<Vec<u8>> {
    let request: RequestMessage<R> = decode(R::KIND, request)?;
    encode(R::KIND, &request.respond(index, &rows.view()?, false, monitor)?)
}

/// One response for consecutive ones. Fails if their partitions differ in their columns.
pub fn merge<R: Request>(responses: &[impl AsRef<[u8]>]) -> Result<Vec<u8>> {
    let mut all = Response::<R::Summary>::empty();
    for response in responses {
        all.merge(decode(R::KIND, response.as_ref())?, NOUN)?;
    }
    encode(R::KIND, &all)
}
