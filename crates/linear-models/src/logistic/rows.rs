//! The rows of a fit, as the solvers see them: something that gives sums.
//!
//! Rows in memory give them directly, and remember their probabilities from one sum to the next.
//! Rows behind a source remember nothing, so each request says where θ is.

use tuidao_core::Monitor;
use tuidao_core::label::class_totals;
use tuidao_core::matrix::Matrix;
use tuidao_core::moments::Moments;
use tuidao_core::stream::Data;

use super::held::Held;
use super::hessian::Sum;
use super::request::{Far, Query};
use super::rotation::Rotation;
use crate::Result;
use crate::design::Design;

#[derive(Clone)]
pub(super) enum Rows<'a> {
    Held(Held<'a>),
    Far(Box<Far<'a>>),
}

/// What is known of the rows before any θ is tried.
#[derive(Clone)]
pub(super) struct Census {
    pub n_rows: usize,
    /// Σw of all rows, and of each class.
    pub total: f64,
    pub class_totals: Vec<f64>,
    /// The least weight above 0.
    pub lightest: f64,
    pub moments: Moments,
}

impl<'a> Rows<'a> {
    pub fn monitor(&self) -> &'a Monitor {
        match self {
            Self::Held(held) => held.monitor,
            Self::Far(far) => far.monitor,
        }
    }

    pub fn census(&self) -> Result<Census> {
        match self {
            Self::Held(held) => Ok(Census {
                n_rows: held.y.len(),
                total: held.total,
                class_totals: class_totals(held.y, held.n_scores.max(2), held.weights),
                lightest: lightest(held.weights.as_slice()),
                moments: Moments::of(&held.table(), held.monitor)?,
            }),
            Self::Far(far) => Ok(far.census.clone()),
        }
    }

    /// The gradient of the mean loss at `theta`, and then the loss.
    pub fn evaluate(&mut self, design: &Design, theta: &[f64]) -> Result<Vec<f64>> {
        match self {
            Self::Held(held) => held.evaluate(design, theta),
            Self::Far(far) => {
                far.theta = theta.to_vec();
                Ok(far.ask_at(design, Query::Loss)?.sums)
            }
        }
    }

    /// A sum where the loss was last evaluated.
    pub fn sum(&self, design: &Design, sum: Sum) -> Result<Vec<f64>> {
        match self {
            Self::Held(held) => held.sum(design, &sum),
            Self::Far(far) => Ok(far.ask_at(design, Query::Sum(sum))?.sums),
        }
    }

    /// The moments with each row weighed by its curvature there.
    pub fn doubtful_moments(&self, design: &Design) -> Result<Moments> {
        let columns = match self {
            Self::Held(held) => held.doubtful_columns()?,
            Self::Far(far) => far.ask_at(design, Query::Doubts)?.columns,
        };
        columns.moments().cloned()
    }

    /// Lends the features' centred products.
    pub fn with_products<T>(&self, work: impl FnOnce(Data) -> Result<T>) -> Result<T> {
        match self {
            Self::Held(held) => work(Data::Rows(&held.table())),
            Self::Far(far) => work(Data::Summary(&far.ask(Query::Table, None)?.table)),
        }
    }

    /// The rotated rows. Those in memory are rotated once, into `copy`, and others in each pass.
    pub fn rotated(
        self,
        rotation: &Rotation,
        copy: &'a mut Option<Matrix<'static>>,
    ) -> Result<Self> {
        Ok(match self {
            Self::Held(held) => {
                Self::Held(Held { x: copy.insert(rotation.apply(held.x, held.monitor)?), ..held })
            }
            Self::Far(far) => Self::Far(Box::new(far.rotated(rotation)?)),
        })
    }

    /// Frees what the last evaluation left.
    pub fn forget(&mut self) {
        if let Self::Held(held) = self {
            held.notes = Vec::new();
        }
    }
}

/// The least weight above 0.
pub(super) fn lightest(weights: Option<&[f64]>) -> f64 {
    let positive = weights.unwrap_or(&[1.0]).iter().copied().filter(|&weight| weight > 0.0);
    positive.fold(f64::INFINITY, f64::min)
}
