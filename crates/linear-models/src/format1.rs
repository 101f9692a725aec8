//! The models as format 1 stored them. These structs are frozen.

use serde::Deserialize;
use tuidao_core::optimize;
use tuidao_core::storage::format1::{Classes, Schema};

use crate::affine;

/// A `linear-regression`. A `multi-linear-regression` is a list of them.
#[derive(Deserialize)]
pub(crate) struct Regression {
    pub schema: Schema,
    pub function: Affine,
    pub rank: Option<usize>,
    pub convergence: Option<Convergence>,
    pub loss_history: Vec<f64>,
    pub search: Option<AlphaSearch>,
}

/// A `logistic-regression`.
#[derive(Deserialize)]
pub(crate) struct Logistic {
    pub schema: Schema,
    pub classes: Classes,
    pub scores: Vec<Affine>,
    pub convergence: Convergence,
    pub loss_history: Vec<f64>,
}

#[derive(Deserialize)]
pub(crate) struct AlphaSearch {
    pub alphas: Vec<f64>,
    pub l1_ratios: Vec<f64>,
    pub losses: Vec<Vec<f64>>,
    pub best: usize,
}

#[derive(Deserialize)]
pub(crate) struct Affine {
    centre: Vec<f64>,
    coef: Vec<f64>,
    centred_intercept: f64,
    intercept: f64,
}

impl From<Affine> for affine::Affine {
    fn from(Affine { centre, coef, centred_intercept, intercept }: Affine) -> Self {
        Self::new(centre, coef, centred_intercept, intercept)
    }
}

#[derive(Deserialize)]
pub(crate) struct Convergence {
    n_iter: usize,
    violation: f64,
    converged: bool,
}

impl From<Convergence> for optimize::Convergence {
    fn from(Convergence { n_iter, violation, converged }: Convergence) -> Self {
        Self { n_iter, violation, converged }
    }
}
