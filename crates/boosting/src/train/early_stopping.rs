//! Scores on the validation sets after each round, and early stopping.

use tuidao_core::loss::Link;
use tuidao_core::metrics::Metric;

use super::backend::TrainingBackend;
use super::evaluation::check_metric;
use super::plan::TrainingPlan;
use crate::booster::{Best, Curve};
use crate::settings::xgboost_name;
use crate::{Error, Result};

pub struct EarlyStopping {
    metrics: Vec<Metric>,
    patience: Option<usize>,
    /// For each set in turn, each metric.
    pub curves: Vec<Curve>,
    pub best: Option<Best>,
}

impl EarlyStopping {
    pub fn new(TrainingPlan { params, objective, n_sets, .. }: &TrainingPlan) -> Result<Self> {
        let patience = params.early_stopping_rounds;
        if patience.is_some() && *n_sets == 0 {
            let problem = "needs a validation set; give a validation_fraction or an eval_set";
            return Err(Error::parameter("early_stopping_rounds", problem));
        }
        let mut metrics = params.eval_metric.parse(objective.loss_name)?;
        if metrics.is_empty() {
            metrics.push(objective.default_metric());
        }
        metrics.iter().try_for_each(|&metric| check_metric(metric, objective.link))?;
        let name = |metric: Metric| match metric {
            Metric::Loss => objective.loss_name,
            _ => xgboost_name(metric, objective.link == Link::Softmax),
        };
        let curve = |set, metric| Curve { set, metric: name(metric).into(), values: Vec::new() };
        let curves =
            (0..*n_sets).flat_map(|set| metrics.iter().map(move |&m| curve(set, m))).collect();
        Ok(Self { metrics, patience, curves, best: None })
    }

    /// The metric that decides when to stop.
    pub fn watched(&self) -> Metric {
        self.metrics[self.metrics.len() - 1]
    }

    /// Scores every set after `round`. Returns whether the fit should stop.
    pub fn observe(&mut self, round: usize, backend: &mut dyn TrainingBackend) -> Result<bool> {
        let is_summed = !self.curves.is_empty() && self.metrics.iter().any(|&m| m != Metric::Auc);
        let accumulators = if is_summed { backend.metrics(&self.metrics)? } else { Vec::new() };
        let metrics = self.metrics.iter().cycle().enumerate();
        for (Curve { set, metric: name, values }, (at, metric)) in
            self.curves.iter_mut().zip(metrics)
        {
            let not_finite =
                |_| Error::input(format!("the {name} of validation set {set} is not finite"));
            values.push(match metric {
                Metric::Auc => backend.auc(*set + 1)?,
                _ => accumulators[at].score().map_err(not_finite)?,
            });
        }
        let last = self.curves.last().and_then(|curve| curve.values.last());
        let (Some(patience), Some(&score)) = (self.patience, last) else { return Ok(false) };
        let maximises = self.watched().higher_is_better();
        let best = self.best.get_or_insert(Best { round, score });
        if (maximises && score > best.score) || (!maximises && score < best.score) {
            *best = Best { round, score };
        }
        Ok(round - best.round >= patience)
    }
}
