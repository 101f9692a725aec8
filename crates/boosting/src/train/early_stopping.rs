//! Scores on the validation sets after each round, and early stopping.

use tuidao_core::loss::Link;
use tuidao_core::metrics::Metric;

use super::backend::TrainingBackend;
use super::evaluation::{check_metric, needs_whole_set};
use super::plan::TrainingPlan;
use crate::booster::{Best, Curve};
use crate::settings::xgboost_name;
use crate::{Error, Result};

pub struct EarlyStopping<'a> {
    plan: &'a TrainingPlan,
    metrics: Vec<Metric>,
    /// For each set in turn, each metric and then any custom one.
    pub curves: Vec<Curve>,
    pub best: Option<Best>,
}

impl<'a> EarlyStopping<'a> {
    pub fn new(
        plan @ TrainingPlan { params, objective, n_sets, .. }: &'a TrainingPlan,
    ) -> Result<Self> {
        if params.early_stopping_rounds.is_some() && *n_sets == 0 {
            let problem = "needs a validation set; give a validation_fraction or an eval_set";
            return Err(Error::parameter("early_stopping_rounds", problem));
        }
        let mut metrics = params.eval_metric.parse(&objective.loss_name)?;
        if metrics.is_empty() {
            metrics.push(objective.default_metric());
        }
        metrics.iter().try_for_each(|&metric| check_metric(metric, objective))?;
        let name = |&metric: &Metric| match metric {
            Metric::Loss => objective.loss_name.clone(),
            _ => xgboost_name(metric, objective.link == Link::Softmax),
        };
        let names =
            metrics.iter().map(name).chain(params.custom_metric.iter().map(|it| it.name.clone()));
        let curves =
            |set| names.clone().map(move |metric| Curve { set, metric, values: Vec::new() });
        let curves = (0..*n_sets).flat_map(curves).collect();
        Ok(Self { plan, metrics, curves, best: None })
    }

    /// The metric that decides when to stop, unless that is a custom one.
    pub fn watched(&self) -> Option<Metric> {
        self.metrics.last().copied().filter(|_| self.plan.params.custom_metric.is_none())
    }

    /// Whether more is better of the metric that decides.
    pub fn maximises(&self) -> bool {
        let of_custom =
            self.plan.params.custom_metric.as_ref().map(|custom| custom.higher_is_better);
        of_custom.or(self.watched().map(Metric::higher_is_better)) == Some(true)
    }

    /// Scores every set after `round`. Returns whether the fit should stop.
    pub fn observe(&mut self, round: usize, backend: &mut dyn TrainingBackend) -> Result<bool> {
        let TrainingPlan { params, objective, n_sets, .. } = self.plan;
        let is_summed =
            *n_sets > 0 && self.metrics.iter().any(|&it| !needs_whole_set(it, objective));
        let mut accumulators =
            if is_summed { backend.metrics(&self.metrics)? } else { Vec::new() }.into_iter();
        let mut scores = Vec::new();
        for set in 1..=*n_sets {
            for &metric in &self.metrics {
                scores.push(
                    match accumulators.next().filter(|_| !needs_whole_set(metric, objective)) {
                        Some(accumulator) => accumulator.score().unwrap_or(f64::NAN),
                        None => backend.whole_set_metric(metric, set)?,
                    },
                );
            }
            if let Some(custom) = &params.custom_metric {
                scores.push(backend.custom_metric(custom, set)?);
            }
        }
        for (Curve { set, metric, values }, &score) in self.curves.iter_mut().zip(&scores) {
            if !score.is_finite() {
                return Err(Error::input(format!(
                    "the {metric} of validation set {set} is not finite"
                )));
            }
            values.push(score);
        }
        let (Some(patience), Some(&score)) = (params.early_stopping_rounds, scores.last()) else {
            return Ok(false);
        };
        let maximises = self.maximises();
        let best = self.best.get_or_insert(Best { round, score });
        if (maximises && score > best.score) || (!maximises && score < best.score) {
            *best = Best { round, score };
        }
        Ok(round - best.round >= patience)
    }
}
