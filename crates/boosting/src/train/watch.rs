//! Scores on the validation sets after each round, and when to stop.

use rayon::prelude::*;

use super::rows::{Rows, Shard, Source};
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

    /// Scores every set after `round`. Returns whether the fit should stop.
    pub fn observe(
        &mut self,
        round: usize,
        goal: &Goal,
        rows: &Rows,
        sources: &[Source],
    ) -> Result<bool> {
        for (curve, metric) in self.curves.iter_mut().zip(self.metrics.iter().cycle()) {
            let source = curve.set + 1;
            let shards: Vec<&Shard> = rows.shards.iter().filter(|s| s.source == source).collect();
            let Source { y, weights, .. } = &sources[source];
            let score = if *metric == Metric::Auc {
                let scores: Vec<f64> = shards.iter().flat_map(|s| &s.scores).copied().collect();
                Metric::auc(y, &scores, weights)?
            } else {
                let sum = |shard: &&Shard| metric.sum(goal, shard.y, &shard.scores, shard.weights);
                let sums: Vec<f64> = shards.par_iter().map(sum).collect();
                metric.finish(sums.iter().sum::<f64>() / weights.total())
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
