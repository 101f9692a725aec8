//! The rows of a fit, as the solvers see them: something that gives sums.
//!
//! Rows in memory give them directly, and cache their curvatures from one sum to the next. Remote
//! rows cache nothing, so each request says where θ is.

use tuidao_core::matrix::Matrix;
use tuidao_core::moments::Moments;
use tuidao_core::stream::GramSource;
use tuidao_core::{Monitor, Result};

use super::hessian::CurvatureQuery;
use super::in_memory::{DataStats, Evaluation, InMemory};
use super::remote::Remote;
use super::request::Query;
use super::transform::Transform;
use crate::design::Design;

#[derive(Clone)]
pub(crate) enum GlmBackend<'a> {
    InMemory(InMemory<'a>),
    Remote(Box<Remote<'a>>),
}

impl<'a> GlmBackend<'a> {
    pub fn monitor(&self) -> &'a Monitor {
        match self {
            Self::InMemory(rows) => rows.monitor,
            Self::Remote(rows) => rows.monitor,
        }
    }

    pub fn total_weight(&self) -> f64 {
        match self {
            Self::InMemory(rows) => rows.total_weight,
            Self::Remote(rows) => rows.stats.total_weight,
        }
    }

    pub fn stats(&self) -> Result<DataStats> {
        match self {
            Self::InMemory(rows) => rows.stats(),
            Self::Remote(rows) => Ok(rows.stats.clone()),
        }
    }

    pub fn evaluate(&mut self, design: &Design, theta: &[f64]) -> Result<Evaluation> {
        match self {
            Self::InMemory(rows) => rows.evaluate(design, theta),
            Self::Remote(rows) => {
                rows.theta = theta.to_vec();
                let response = rows.aggregate(Query::Loss(rows.point(design)))?;
                Ok(Evaluation { loss: response.loss, gradient: response.sums })
            }
        }
    }

    /// A sum where the loss was last evaluated.
    pub fn curvature_sum(&self, design: &Design, query: CurvatureQuery) -> Result<Vec<f64>> {
        match self {
            Self::InMemory(rows) => rows.curvature_sum(design, &query),
            Self::Remote(rows) => {
                Ok(rows.aggregate(Query::Curvature(rows.point(design), query))?.sums)
            }
        }
    }

    /// The moments with each row weighed by its curvature there.
    pub fn hessian_weighted_moments(&self, design: &Design) -> Result<Moments> {
        let columns = match self {
            Self::InMemory(rows) => rows.hessian_weighted_columns()?,
            Self::Remote(rows) => {
                rows.aggregate(Query::HessianWeightedColumns(rows.point(design)))?.columns
            }
        };
        columns.moments().cloned()
    }

    /// Lends the features' centred products.
    pub fn with_products<T>(&self, work: impl FnOnce(GramSource) -> Result<T>) -> Result<T> {
        match self {
            Self::InMemory(rows) => work(GramSource::InMemory(&rows.table())),
            Self::Remote(rows) => work(GramSource::Summary(&rows.aggregate(Query::Table)?.table)),
        }
    }

    /// The transformed rows. Those in memory are transformed once, into `copy`, and others in each pass.
    pub fn transformed(
        self,
        transform: &Transform,
        copy: &'a mut Option<Matrix<'static>>,
    ) -> Result<Self> {
        Ok(match self {
            Self::InMemory(rows) => Self::InMemory(InMemory {
                x: copy.insert(transform.apply(rows.x, rows.monitor)?),
                ..rows
            }),
            Self::Remote(rows) => Self::Remote(Box::new(rows.transformed(transform)?)),
        })
    }

    /// Frees what the last evaluation left.
    pub fn clear_cache(&mut self) {
        if let Self::InMemory(rows) = self {
            rows.cache = Vec::new();
        }
    }
}
