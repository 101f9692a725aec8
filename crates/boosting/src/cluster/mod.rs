//! A fit whose rows stay on many workers. The caller carries the messages.
//!
//! One leader runs the same fit as on one machine, and each [`Worker`] answers for its own
//! [`Part`]s of the rows. Histograms merge exactly. The only approximate summaries are those of a
//! column or of an AUC, and only beyond 16,384 rows; neither depends on which worker has a part.
//!
//! ```
//! use tuidao_boosting::cluster::{Cluster, Part, Worker};
//! use tuidao_boosting::{BoostingRegressor, BoostingRegressorModel, Result, prelude::*};
//!
//! struct InProcess<'a>(Vec<(Worker, Matrix<'a>)>);
//!
//! impl Cluster for InProcess<'_> {
//!     fn ask(&mut self, orders: &[u8], question: &[u8]) -> Result<Vec<Vec<u8>>> {
//!         let workers = self.0.iter_mut();
//!         workers.map(|(worker, x)| worker.answer(orders, question, &[x.as_matrix()?])).collect()
//!     }
//! }
//!
//! let (x, y) = ([[0.0], [1.0], [2.0], [3.0]], [1.0, 1.0, 5.0, 7.0]);
//! let settings = BoostingRegressor::new().n_estimators(5);
//! let (plan, mut cluster) = (settings.plan(&x, 0, None)?, InProcess(Vec::new()));
//! let halves = [[x[0], x[1]], [x[2], x[3]]];
//! for (number, half) in halves.iter().enumerate() {
//!     let (first_row, x) = (2 * number, half.as_matrix()?);
//!     let y = y[first_row..][..2].into();
//!     let part = Part { set: 0, number: Some(number), first_row, x, y, weights: None };
//!     cluster.0.push((Worker::new(&plan, &[part])?, half.as_matrix()?));
//! }
//! let model = BoostingRegressorModel::new(plan.lead(&mut cluster)?)?;
//! assert_eq!(model, settings.fit(&x, &y)?);
//! # Ok::<(), tuidao_boosting::Error>(())
//! ```

mod leader;
mod select;
mod sketch;
mod worker;

use std::ops::Range;

use serde::{Deserialize, Serialize};
pub use worker::Worker;

use crate::train::Sum;
pub use crate::train::{Part, Plan};
use crate::{Error, Result};

/// The way from the leader to its workers, which between them have each part once.
pub trait Cluster: Send {
    /// Calls [`Worker::answer`] on every worker, and returns the answers.
    ///
    /// To replace a lost worker, make new ones for its parts. Give them the `orders` of all calls
    /// so far, one after another, with the present `question`.
    fn ask(&mut self, orders: &[u8], question: &[u8]) -> Result<Vec<Vec<u8>>>;
}

/// What the leader asks. No answer changes a worker.
#[derive(Serialize, Deserialize)]
enum Question {
    Sums(Sum),
    /// A thinned tally of each column.
    Columns(Range<usize>, sketch::Budget),
    /// G and H as they lie in memory, for each node, column and bin.
    Histograms {
        nodes: Vec<usize>,
        columns: Vec<usize>,
    },
    /// An outline of each group of residuals that has a bracket, or of all groups if none is listed.
    Outlines(Vec<(usize, select::Bracket)>),
    /// A thinned tally of a set's scores for each of the two classes.
    Scores(usize, sketch::Budget),
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("a message is plain data")
}

fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|_| garbled())
}

fn garbled() -> Error {
    Error::input("a message of the fit is damaged; run the same release on every machine")
}
