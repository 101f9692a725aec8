//! Scores on the validation sets after each round, and when to stop.

use super::holder::{Holder, Sum};
use crate::booster::{Best, Curve};
use crate::metric::Metric;
use crate::objective::Goal;
use crate::settings::Settings;
use crate::{Error, Result};

pub struct Watch {
    metrics: Vec<Metric>,
    patience: Option<usize>,
    /// For each set in turn, each metric.
    pub curves: Vec<Curve>,
    pub best: Option<Best>,
}

impl Watch {
    pub fn new(settings: &Settings, goal: &Goal, n_sets: usize) -> Result<Self> {
        let patience = settings.early_stopping_rounds;
        if patience.is_some() && n_sets == 0 {
            return Err(Error::parameter(
                "early_stopping_rounds",
                "needs a validation set; give an eval_set",
            ));
        }
        let given = &settings.eval_metric;
        let metrics =
            if given.is_empty() { vec![Metric::default_for(goal)] } else { given.clone() };
        metrics.iter().try_for_each(|metric| metric.check(goal))?;
        let curve = |set, metric: &Metric| Curve {
            set,
            metric: metric.name(goal).into(),
            values: Vec::new(),
        };
        let curves =
            (0..n_sets).flat_map(|set| metrics.iter().map(move |m| curve(set, m))).collect();
        Ok(Self { metrics, patience, curves, best: None })
    }

    /// Scores every set after `round`, given each one's Σw. Returns whether the fit should stop.
    pub fn observe(
        &mut self,
        round: usize,
        rows: &mut dyn Holder,
        weights: &[f64],
    ) -> Result<bool> {
        let is_summed = !self.curves.is_empty() && self.metrics.iter().any(|&m| m != Metric::Auc);
        let sums = if is_summed { rows.sums(Sum::Metrics(self.metrics.clone()))? } else { vec![] };
        let metrics = self.metrics.iter().cycle().enumerate();
        for (curve, (at, metric)) in self.curves.iter_mut().zip(metrics) {
            let score = match metric {
                Metric::Auc => rows.auc(curve.set + 1)?,
                _ => metric.finish(sums[at] / weights[curve.set + 1]),
            };
            if !score.is_finite() {
                let Curve { metric, set, .. } = curve;
                return Err(Error::input(format!(
                    "the {metric} of validation set {set} is not finite"
                )));
            }
            curve.values.push(score);
        }
        let last = self.curves.last().and_then(|curve| curve.values.last());
        let (Some(patience), Some(&score)) = (self.patience, last) else { return Ok(false) };
        let rises = self.metrics.last() == Some(&Metric::Auc);
        let best = self.best.get_or_insert(Best { round, score });
        if (rises && score > best.score) || (!rises && score < best.score) {
            *best = Best { round, score };
        }
        Ok(round - best.round >= patience)
    }
}
