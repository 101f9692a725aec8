//! The trait of settings that fit out of core.

use super::batch::Batch;
use super::request::Request;
use super::source::{self, BatchSource};
use crate::Result;
use crate::matrix::AsMatrix;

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
        self.fit_source(&source::from_batches(read))
    }

    /// Fits a model to the rows behind `source`. Settings are checked before any row is read.
    fn fit_source(&self, source: &dyn BatchSource<Self::Request>) -> Result<Self::Model>;
}
