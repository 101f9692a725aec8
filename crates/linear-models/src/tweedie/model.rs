//! A fitted Poisson, gamma or Tweedie regression.

use serde::{Deserialize, Serialize};
use tuidao_core::Result;
use tuidao_core::loss::{Link, Tweedie};
use tuidao_core::matrix::{Float, Missing, SparseVector};
use tuidao_core::model::Evaluate;
use tuidao_core::optimize::Convergence;
use tuidao_core::prelude::*;
use tuidao_core::settings::SavedSettings;
use tuidao_core::storage::{Valid, Validate, ensure};

use crate::model::LinearModel;

/// A fitted generalised linear model, whose mean is e^(b + xᵀβ) or, under the identity link, b + xᵀβ.
///
/// `predict` takes every offset for 0, and so gives the mean for an exposure of 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct GlmModel(Valid<Record>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Record {
    family: Tweedie,
    linear: LinearModel,
}

impl Validate for Record {
    fn validate(&self) -> Result<(), String> {
        let Tweedie { power, link } = self.family;
        let has_link = matches!(link, Link::Identity | Link::Exponential);
        ensure(has_link && Tweedie::check_power("power", power).is_ok(), "its family is unknown")?;
        ensure(self.linear.convergence().is_some(), "it does not say whether it converged")
    }
}

impl GlmModel {
    pub(super) fn new(family: Tweedie, linear: LinearModel) -> Result<Self> {
        Valid::fitted(Record { family, linear }).map(Self)
    }

    /// The power and the link.
    pub fn family(&self) -> Tweedie {
        self.0.family
    }

    /// The model of the raw score b + xᵀβ.
    pub fn linear(&self) -> &LinearModel {
        &self.0.linear
    }

    /// β, in the units of the input. Under the log link, e^βⱼ is the factor on the mean for each unit.
    pub fn coef(&self) -> &[f64] {
        self.linear().coef()
    }

    /// b.
    pub fn intercept(&self) -> f64 {
        self.linear().intercept()
    }

    /// The name of each coefficient: its column's, or for a level one like `region[north]`.
    pub fn term_names(&self) -> Vec<String> {
        self.linear().term_names()
    }

    /// How the fit ended: the iterations, and the largest entry of the scaled gradient.
    pub fn convergence(&self) -> Convergence {
        self.linear().convergence().expect("it was checked")
    }
}

impl Evaluate for GlmModel {
    fn input_schema(&self) -> &Schema {
        self.linear().schema()
    }

    fn n_outputs(&self) -> usize {
        1
    }

    fn missing(&self) -> Missing {
        self.linear().missing()
    }

    fn offset_link(&self) -> Option<Link> {
        Some(self.family().link)
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        self.linear().evaluate_row(row, out);
        self.family().link.apply(out);
    }

    fn try_evaluate_row(&self, row: &[f64], out: &mut [f64]) -> Result<()> {
        self.linear().try_evaluate_row(row, out).map(|()| self.family().link.apply(out))
    }

    fn evaluate_sparse_row(&self, row: SparseVector, out: &mut [f64]) -> Result<()> {
        self.linear().evaluate_sparse_row(row, out).map(|()| self.family().link.apply(out))
    }

    fn evaluate_matrix(&self, x: &Matrix, out: &mut [f64]) -> Result<()> {
        self.linear().dummies().evaluate(self, x, out)
    }
}

impl Regressor for GlmModel {
    /// D², the share of the deviance that the model explains.
    fn score<T: Float>(&self, x: impl AsMatrix, y: &[T]) -> Result<f64> {
        metrics::d2_tweedie(y, &self.predict(x)?, self.family().power, None)
    }
}

impl Stored for GlmModel {
    fn kind() -> String {
        "generalised-linear-regression".into()
    }

    fn saved_settings(&self) -> &SavedSettings {
        self.linear().saved_settings()
    }
}
