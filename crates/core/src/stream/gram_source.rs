//! The centred Gram matrix and its QR factor, from rows in memory or from a summary.

use super::implicit_gram::{ImplicitGram, StreamedGram};
use super::table::TableSummary;
use crate::linalg::faer::Mat;
use crate::linalg::{Scatter, Triangle, gram};
use crate::matrix::Schema;
use crate::moments::Table;
use crate::{Error, Monitor, Result};

/// The usual allowance for rounding covers a chain of this many updates.
const COVERED_MERGE_DEPTH: f64 = 256.0;

/// For implementors: where a solver gets centred products from.
#[derive(Clone, Copy)]
pub enum GramSource<'a> {
    /// Rows in memory, which each product reads again.
    InMemory(&'a Table<'a>),
    /// Rows of which only a summary is left.
    Summary(&'a TableSummary),
    /// Sparse rows, anywhere, that give products with S but not S itself.
    #[doc(hidden)]
    Implicit(&'a ImplicitGram<'a>),
}

impl GramSource<'_> {
    /// Calls `work` with these rows, which it gets as [`Implicit`](Self::Implicit) if they suit that.
    #[doc(hidden)]
    pub fn implicit_if_sparse<R>(
        self,
        is_centred: bool,
        monitor: &Monitor,
        work: impl FnOnce(GramSource) -> Result<R>,
    ) -> Result<R> {
        let Self::InMemory(table) = self else { return work(self) };
        let implicit = ImplicitGram::of(table, is_centred, monitor)?;
        work(implicit.as_ref().map_or(self, GramSource::Implicit))
    }

    /// The features. Fails if one is a category, or if there are no rows.
    pub fn schema(self) -> Result<Schema> {
        match self {
            Self::InMemory(table) => table.x.check_numbers().and_then(|()| table.x.schema()),
            Self::Summary(summary) => summary.columns().schema().cloned(),
            Self::Implicit(gram) => Ok(gram.schema.clone()),
        }
    }

    /// The number of targets.
    pub fn n_targets(self) -> usize {
        match self {
            Self::InMemory(table) => table.targets.len(),
            Self::Summary(summary) => summary.columns().n_targets(),
            Self::Implicit(gram) => gram.width() - gram.schema.n_columns(),
        }
    }

    /// The number of rows of positive weight.
    pub fn n_rows(self) -> usize {
        match self {
            Self::InMemory(table) => table.weights.n_positive(),
            Self::Summary(summary) => summary.columns().n_rows(),
            Self::Implicit(gram) => gram.n_rows,
        }
    }

    /// Σw.
    pub fn total_weight(self) -> f64 {
        match self {
            Self::InMemory(table) => table.weights.total(),
            Self::Summary(summary) => summary.columns().total_weight(),
            Self::Implicit(gram) => gram.moments.mean.weight(),
        }
    }

    /// How many times the usual rounding error R may hold.
    ///
    /// Rows in memory merge up a tree. The error of a chain of N updates grows as √N. A rank test
    /// must allow for it, or a collinear column would look independent.
    pub fn rounding_error_factor(self) -> f64 {
        match self {
            Self::InMemory(_) | Self::Implicit(_) => 1.0,
            Self::Summary(summary) => {
                (summary.merge_depth() as f64 / COVERED_MERGE_DEPTH).sqrt().max(1.0)
            }
        }
    }

    /// The centred Gram matrix S, without the products of one target with another.
    ///
    /// Fails as [`Scatter::of`] does.
    pub fn scatter(self, monitor: &Monitor) -> Result<Scatter> {
        match self {
            Self::InMemory(table) => Scatter::of(table, monitor),
            Self::Summary(summary) => Ok(Scatter {
                mean: summary.mean()?,
                matrix: gram(summary.factor().as_ref(), monitor)?,
            }),
            Self::Implicit(_) => Err(no_matrix()),
        }
    }

    /// The R of the QR factorisation, for data whose [`scatter`](Self::scatter) was found.
    pub fn factor(self, monitor: &Monitor) -> Result<Mat<f64>> {
        match self {
            Self::InMemory(table) => Triangle::of(table, monitor).map(|triangle| triangle.factor),
            Self::Summary(summary) => Ok(summary.factor()),
            Self::Implicit(_) => Err(no_matrix()),
        }
    }
}

impl StreamedGram<'_> {
    /// Either, as a solver takes it.
    pub fn source(&self) -> GramSource<'_> {
        match self {
            Self::Summary(summary) => GramSource::Summary(summary),
            Self::Implicit(gram) => GramSource::Implicit(gram),
        }
    }
}

fn no_matrix() -> Error {
    Error::input("this needs the full covariance of x, which is too wide and sparse for one")
}
