//! Fitting rows that are never in memory together.
//!
//! A solver does not read such rows. It puts a [`Request`] to a [`Source`], where every batch
//! answers with a summary, and it decides from the merged summary alone. An answer depends only on
//! the request and the batch, so it can be made anywhere, and made again if it is lost.
//!
//! | To | Use |
//! |---|---|
//! | Fit from batches that can be read again | [`FitBatches::fit_batches`] |
//! | Fit in one pass, add rows later, or join what several machines saw | [`ColumnSummary`], `TableSummary` |
//! | Drive a fit whose rows lie in other processes | [`remote`] |

mod batch;
mod columns;
pub mod remote;
mod source;
#[cfg(feature = "linalg")]
mod table;

pub use batch::{Batch, Part};
pub use columns::{ColumnSummary, SummariseColumns};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use source::Source;
#[cfg(feature = "linalg")]
pub use table::{Data, SummariseTable, TableSummary};

use crate::matrix::AsMatrix;
use crate::{Error, Monitor, Result};

/// Settings that can learn from batches whose targets or labels are of type `Y`.
pub trait FitBatches<Y = ()> {
    /// What is learned.
    type Model;

    /// What the fit asks of the rows.
    type Request: Request;

    /// Fits a model to the batches that `read` yields, holding one at a time.
    ///
    /// `read` is called for each pass, and must yield the same batches in the same order. They may
    /// be of any size, even empty. The fit fails as it would on all rows at once, naming the batch
    /// and the row; and if batches differ in their columns, or from one pass to the next.
    fn fit_batches<X: AsMatrix, I: IntoIterator<Item = Result<Batch<X, Y>>>>(
        &self,
        read: impl Fn() -> I,
    ) -> Result<Self::Model> {
        self.fit_source(&source::of_batches(read))
    }

    /// Fits a model to the rows behind `source`. Settings are checked before any row is read.
    fn fit_source(&self, source: &dyn Source<Self::Request>) -> Result<Self::Model>;
}

/// For implementors: something that each batch can answer on its own.
pub trait Request: Serialize + DeserializeOwned {
    /// The name of this kind of request in a message.
    const KIND: &'static str;

    /// The answer of one batch, or of several.
    type Summary: Merge + Serialize + DeserializeOwned;

    /// The answer of `part`.
    fn summarise(&self, part: &Part, monitor: &Monitor) -> Result<Self::Summary>;
}

/// For implementors: a summary that can take in another.
pub trait Merge {
    /// Makes this the summary of its own rows and then those of `later`.
    fn absorb(&mut self, later: Self) -> Result<()>;
}

/// Sums, place by place.
impl Merge for Vec<f64> {
    fn absorb(&mut self, later: Self) -> Result<()> {
        self.iter_mut().zip(later).for_each(|(sum, term)| *sum += term);
        Ok(())
    }
}

/// `None` stands for no rows.
impl<S: Merge> Merge for Option<S> {
    fn absorb(&mut self, later: Self) -> Result<()> {
        match (self, later) {
            (Some(own), Some(later)) => own.absorb(later)?,
            (own @ None, later) => *own = later,
            (_, None) => {}
        }
        Ok(())
    }
}

/// Says in which batch or partition bad input lies.
fn placed(noun: &str, index: usize) -> impl FnOnce(Error) -> Error {
    move |error| error.within(format!("{noun} {index}"))
}

fn no_rows() -> Error {
    Error::input(
        "there are no rows, or every sample weight is zero; a fit needs some row that counts",
    )
}
