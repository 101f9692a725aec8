//! The centred Gram matrix and its QR factor, from rows in memory or from a summary.

use super::table::TableSummary;
use crate::linalg::faer::Mat;
use crate::linalg::{Scatter, Triangle, gram};
use crate::matrix::Schema;
use crate::moments::Table;
use crate::{Monitor, Result};

/// The usual allowance for rounding covers a chain of this many updates.
const COVERED_MERGE_DEPTH: f64 = 256.0;

/// For implementors: where a solver gets centred products from.
#[derive(Clone, Copy, Debug)]
pub enum GramSource<'a> {
    /// Rows in memory, which each product reads again.
    InMemory(&'a Table<'a>),
    /// Rows of which only a summary is left.
    Summary(&'a TableSummary),
}

impl GramSource<'_> {
    /// The features. Fails if one is a category, or if there are no rows.
    pub fn schema(self) -> Result<Schema> {
        match self {
            Self::InMemory(table) => table.x.check_numbers().and_then(|()| table.x.schema()),
            Self::Summary(summary) => summary.columns().schema().cloned(),
        }
    }

    /// The number of targets.
    pub fn n_targets(self) -> usize {
        match self {
            Self::InMemory(table) => table.targets.len(),
            Self::Summary(summary) => summary.columns().n_targets(),
        }
    }

    /// The number of rows of positive weight.
    pub fn n_rows(self) -> usize {
        match self {
            Self::InMemory(table) => table.weights.n_positive(),
            Self::Summary(summary) => summary.columns().n_rows(),
        }
    }

    /// Σw.
    pub fn total_weight(self) -> f64 {
        match self {
            Self::InMemory(table) => table.weights.total(),
            Self::Summary(summary) => summary.columns().total_weight(),
        }
    }

    /// How many times the usual rounding error R may hold.
    ///
    /// Rows in memory merge up a tree. The error of a chain of N updates grows as √N. A rank test
    /// must allow for it, or a collinear column would look independent.
    pub fn rounding_error_factor(self) -> f64 {
        match self {
            Self::InMemory(_) => 1.0,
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
        }
    }

    /// The R of the QR factorisation, for data whose [`scatter`](Self::scatter) was found.
    pub fn factor(self, monitor: &Monitor) -> Result<Mat<f64>> {
        match self {
            Self::InMemory(table) => Triangle::of(table, monitor).map(|triangle| triangle.factor),
            Self::Summary(summary) => Ok(summary.factor()),
        }
    }
}
