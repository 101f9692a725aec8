//! What the solver is told, whichever estimator asks.

use serde::{Deserialize, Serialize};
use tuidao_core::Monitor;
use tuidao_core::optimize::Stopping;

/// A [`Solver`](crate::Solver) without its numbers, which are settings of their own.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum SolverName {
    Auto,
    NewtonCholesky,
    NewtonCg,
    Lbfgs,
    GradientDescent,
    Liblinear,
}

#[derive(Clone)]
pub(crate) struct SolverSettings {
    /// The strengths of the two penalties, against the mean loss.
    pub l1: f64,
    pub l2: f64,
    /// A factor on each feature's penalty, unless all are 1.
    pub penalty_factors: Option<Vec<f64>>,
    pub standardize: bool,
    pub fit_intercept: bool,
    /// The value of the constant column that stands for the intercept, if that is penalised.
    pub penalised_intercept: Option<f64>,
    pub solver: SolverName,
    pub learning_rate: Option<f64>,
    pub stopping: Stopping,
    pub monitor: Monitor,
}

impl SolverSettings {
    pub fn has_l1(&self) -> bool {
        self.l1 > 0.0
    }

    pub fn penalty_factor(&self, feature: usize) -> f64 {
        self.penalty_factors.as_ref().map_or(1.0, |factors| factors[feature])
    }

    pub fn has_zero_factor(&self) -> bool {
        self.penalty_factors.as_ref().is_some_and(|factors| factors.contains(&0.0))
    }

    /// Whether some slope has no penalty, and so could grow without end.
    pub fn has_free_slope(&self) -> bool {
        self.l1 + self.l2 == 0.0 || self.has_zero_factor()
    }
}
