//! A pass as messages, for rows that lie in other processes. The caller carries the bytes.
//!
//! The fit runs against a [`source`], which hands out each question. Every partition of the rows
//! gives its [`answer`], and runs of answers [`merge`] into one, in any tree that keeps their order.
//!
//! ```
//! use tuidao_core::stream::{Batch, Source, SummariseColumns, remote};
//! use tuidao_core::Monitor;
//!
//! let (partitions, monitor) = ([Batch::new([[1.0], [2.0]]), Batch::new([[3.0], [6.0]])], Monitor::default());
//! let source = remote::source(|question| {
//!     let answer = |(index, rows)| remote::answer::<SummariseColumns, _, _>(&question, index, rows, &monitor);
//!     let answers = partitions.iter().enumerate().map(answer).collect::<Result<Vec<_>, _>>()?;
//!     remote::merge::<SummariseColumns>(&answers)
//! });
//! assert_eq!(source.ask(SummariseColumns, &monitor)?.means(), [3.0]);
//! # Ok::<(), tuidao_core::Error>(())
//! ```
//!
//! A message has a checksum and names its release, which catches damage and a mixed installation.
//! Beyond that its sender is trusted, as one part of a program trusts another.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::source::{Passes, Question, Reply};
use super::{Batch, Request, Source};
use crate::matrix::AsMatrix;
use crate::storage::{self, Container};
use crate::{Error, Monitor, Result};

const NOUN: &str = "partition";
const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// A source whose `exchange` takes a question to all partitions and returns their merged answers.
pub fn source<R: Request>(exchange: impl Fn(Vec<u8>) -> Result<Vec<u8>>) -> impl Source<R> {
    Passes::new(NOUN, move |question: &Question<R>, _: &Monitor| {
        decode::<Reply<R::Summary>>(R::KIND, &exchange(encode(R::KIND, question)?)?)
    })
}

/// The answer of partition number `index`. Fails, naming the row, on bad input.
///
/// A partition that was lost and made again, as by a shuffle, may have its rows in another order.
pub fn answer<R: Request, X: AsMatrix, Y>(
    question: &[u8],
    index: usize,
    rows: &Batch<X, Y>,
    monitor: &Monitor,
) -> Result<Vec<u8>> {
    let question: Question<R> = decode(R::KIND, question)?;
    encode(R::KIND, &question.answer(index, &rows.view()?, false, monitor)?)
}

/// One answer for consecutive ones. Fails if their partitions differ in their columns.
pub fn merge<R: Request>(answers: &[impl AsRef<[u8]>]) -> Result<Vec<u8>> {
    let mut all = Reply::<R::Summary>::empty();
    for answer in answers {
        all.absorb(decode(R::KIND, answer.as_ref())?, NOUN)?;
    }
    encode(R::KIND, &all)
}

/// The [`Request::KIND`] of a question or an answer. Fails if it is damaged or from another release.
pub fn kind(message: &[u8]) -> Result<&str> {
    open(message).map(|container| container.kind)
}

fn open(message: &[u8]) -> Result<Container<'_>> {
    let Container { kind, payload, .. } = Container::parse(message)?;
    match kind.split_once(' ') {
        Some((kind, RELEASE)) => Ok(Container::new(kind, payload)),
        _ => Err(Error::input(format!(
            "tuidao {RELEASE} got the message {kind:?}; install the same release on every machine"
        ))),
    }
}

fn encode(kind: &str, value: &impl Serialize) -> Result<Vec<u8>> {
    let payload = postcard::to_stdvec(value).map_err(|why| Error::Storage(why.to_string()))?;
    Container::new(&format!("{kind} {RELEASE}"), &payload).to_bytes()
}

fn decode<T: DeserializeOwned>(expected: &str, message: &[u8]) -> Result<T> {
    let Container { kind, mut payload, .. } = open(message)?;
    if kind != expected {
        return Err(Error::input(format!("the message is about {kind}, not {expected}")));
    }
    let value = storage::format1::decode(&mut payload)?;
    storage::format1::check_spent(payload).map(|()| value)
}
