//! Scores of a validation set.

use serde::{Deserialize, Serialize};
use tuidao_core::loss::{Logistic, Loss, Softmax};
use tuidao_core::metrics;
use tuidao_core::model::argmax;

use crate::objective::{Goal, Link};
use crate::{Error, Objective, Result};

/// How a validation set is scored after each round. Lower is better, but for [`Auc`](Self::Auc).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Metric {
    /// The mean of the objective's own loss.
    Loss,
    /// The root of the mean squared error.
    Rmse,
    /// The mean absolute error.
    Mae,
    /// The mean of −ln(the probability given to the true class).
    LogLoss,
    /// The share of rows whose most probable class is wrong.
    Error,
    /// The area under the ROC curve, for two classes.
    Auc,
}

impl Metric {
    pub(crate) fn default_for(goal: &Goal) -> Self {
        if matches!(goal.objective, Objective::Squared) { Self::Rmse } else { Self::Loss }
    }

    /// XGBoost's name for it.
    pub(crate) fn name(self, goal: &Goal) -> &'static str {
        let is_multiclass = goal.link == Link::Softmax;
        match (self, &goal.objective) {
            (Self::Rmse, _) => "rmse",
            (Self::Auc, _) => "auc",
            (Self::Error, _) if is_multiclass => "merror",
            (Self::Error, _) => "error",
            (Self::Mae, _) | (Self::Loss, Objective::Absolute) => "mae",
            _ if is_multiclass => "mlogloss",
            (Self::LogLoss, _) | (_, Objective::Logistic) => "logloss",
            (_, Objective::Huber { .. }) => "mphe",
            (_, Objective::Quantile { .. }) => "quantile",
            (_, Objective::Poisson) => "poisson-nloglik",
            _ => "loss",
        }
    }

    pub(crate) fn check(self, goal: &Goal) -> Result<()> {
        let needs = match (self, goal.link) {
            (Self::Rmse | Self::Mae, Link::Softmax) => "a regression or two classes",
            (Self::LogLoss | Self::Error, Link::Identity | Link::Exponential) => "classes",
            (Self::Auc, link) if link != Link::Logistic => "two classes",
            _ => return Ok(()),
        };
        Err(Error::parameter("eval_metric", format!("{self:?} is only for {needs}")))
    }

    /// The weighted sum of the rows' terms. `scores` holds one output after another.
    pub(crate) fn sum(
        self,
        goal: &Goal,
        y: &[f64],
        scores: &[f64],
        weights: Option<&[f64]>,
    ) -> f64 {
        let y: Vec<f64> = y.iter().map(|y| y - goal.origin).collect();
        let mut terms = vec![0.0; y.len()];
        match (self, &goal.loss) {
            (Self::Loss, Some(loss)) => loss.values_into(&y, scores, &mut terms),
            (Self::LogLoss, Some(_)) => Logistic.values_into(&y, scores, &mut terms),
            _ => {
                let mut z = vec![0.0; goal.n_outputs];
                for (row, term) in terms.iter_mut().enumerate() {
                    z.iter_mut().enumerate().for_each(|(k, z)| *z = scores[k * y.len() + row]);
                    *term = self.term(goal.link, y[row], &mut z);
                }
            }
        }
        let Some(weights) = weights else { return terms.iter().sum() };
        terms.iter().zip(weights).filter(|&(_, &w)| w > 0.0).map(|(term, w)| term * w).sum()
    }

    fn term(self, link: Link, y: f64, z: &mut [f64]) -> f64 {
        match (self, link) {
            (Self::Error, Link::Softmax) => f64::from(argmax(z) != y as usize),
            (Self::Error, _) => (y - f64::from(z[0] > 0.0)).abs(),
            (_, Link::Softmax) => Softmax::value_and_probabilities(y as usize, z),
            _ => {
                link.apply(z);
                if self == Self::Rmse { (z[0] - y).powi(2) } else { (z[0] - y).abs() }
            }
        }
    }

    /// The score, from the mean of the terms.
    pub(crate) fn finish(self, mean: f64) -> f64 {
        if self == Self::Rmse { mean.sqrt() } else { mean }
    }

    pub(crate) fn auc(y: &[f64], scores: &[f64], weights: Option<&[f64]>) -> Result<f64> {
        let labels: Vec<bool> = y.iter().map(|&y| y == 1.0).collect();
        let counts = |row: usize| weights.is_none_or(|all| all[row] > 0.0);
        let has = |class: f64| (0..y.len()).any(|row| y[row] == class && counts(row));
        Self::check_auc(has(0.0) && has(1.0) && y.iter().all(|&y| y == 0.0 || y == 1.0))?;
        metrics::roc_auc(&labels, scores, weights)
    }

    pub(crate) fn check_auc(has_two_classes: bool) -> Result<()> {
        let problem = "Auc needs just two classes, and both in each validation set";
        if has_two_classes { Ok(()) } else { Err(Error::parameter("eval_metric", problem)) }
    }
}
