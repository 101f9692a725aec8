//! Scoring candidates on held-out rows.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use tuidao_core::metrics::Metric;
use tuidao_core::prelude::*;
use tuidao_core::split::{Grouping, KFold, Split, select};

use super::sample::Sample;
use crate::Result;
use crate::booster::{Curve, Ensemble};
use crate::settings::{Hyperparameters, Named};
use crate::train::{Partition, boost, in_memory};

/// With fewer rows, those held out would say nothing.
const MIN_ROWS: usize = 15;

const N_FOLDS: usize = 5;

/// Folds are added until so many rows are held out.
const HELD_OUT_ROWS: usize = 3000;

/// No further fold is added once they have so many histograms between them in a round.
const MAX_HISTOGRAMS: usize = 500;

/// A candidate stops after so many rounds without a better score.
pub const PATIENCE: usize = 15;

/// The share of the loss by which a bolder candidate must win, times √(held-out rows). With few
/// rows, a narrow win is mostly luck, and the cautious candidate loses less when it is wrong.
const MARGIN: f64 = 0.5;

struct Fold<'a> {
    /// The weights of the sample's training rows, with 0 for those that it must not learn from.
    weights: Vec<f64>,
    x: Matrix<'a>,
    y: Vec<f64>,
    held_out_weights: Vec<f64>,
}

pub struct Race<'a> {
    sample: &'a Sample,
    folds: Vec<Fold<'a>>,
    metric: Metric,
    /// The fits that are finished.
    done: AtomicUsize,
}

/// How one candidate fared.
pub struct Trial {
    pub candidate: Hyperparameters,
    /// The model of each fold.
    pub models: Vec<Ensemble>,
    /// Their mean score after each round.
    pub curve: Curve,
    /// The same, or if more is better, what each lacks of a perfect 1.
    pub losses: Vec<f64>,
    /// The rounds up to the least loss.
    pub rounds: usize,
}

impl Trial {
    pub fn loss(&self) -> f64 {
        self.losses[self.rounds - 1]
    }
}

impl<'a> Race<'a> {
    /// A race on the sample's validation set, or else on its own folds. `None` if there are none.
    pub fn new(sample: &'a Sample, metric: Metric) -> Result<Option<Self>> {
        let training = sample.partition(0)?;
        let weights = &sample.sets[0].weights;
        let folds = match sample.validation_set() {
            Some(set) => {
                let Partition { x, y, .. } = sample.partition(set)?;
                let held_out_weights = sample.sets[set].weights.clone();
                vec![Fold { weights: weights.clone(), x, y: y.into(), held_out_weights }]
            }
            None => {
                let fold = |Split { train, test }| {
                    let mut kept = vec![0.0; weights.len()];
                    train.into_iter().for_each(|row| kept[row] = weights[row]);
                    let (x, y) = (training.x.select_rows(&test)?, select(&training.y, &test));
                    Ok(Fold { weights: kept, x, y, held_out_weights: select(weights, &test) })
                };
                splits(sample, metric).into_iter().map(fold).collect::<Result<_>>()?
            }
        };
        Ok((!folds.is_empty()).then(|| Self { sample, folds, metric, done: AtomicUsize::new(0) }))
    }

    /// The best trial of `candidates`, which get bolder from first to last.
    pub fn best_of(&self, candidates: Vec<Hyperparameters>) -> Result<Trial> {
        // The last are the slowest, and so start first.
        let trials = candidates.into_par_iter().rev().with_max_len(1).map(|one| self.trial(one));
        let trials: Vec<Trial> = trials.collect::<Vec<_>>().into_iter().collect::<Result<_>>()?;
        let n_held_out: usize = self.folds.iter().map(|fold| fold.y.len()).sum();
        let margin = MARGIN / (n_held_out as f64).sqrt();
        let handicapped = |(trial, rank): &(Trial, u8)| {
            trial.loss() + f64::from(*rank) * margin * trial.loss().abs()
        };
        let ranked = trials.into_iter().rev().zip(0..);
        let best = ranked.min_by(|a, b| handicapped(a).total_cmp(&handicapped(b)));
        Ok(best.expect("there is a candidate").0)
    }

    /// Fits `candidate` to each fold, until its held-out score stops improving.
    pub fn trial(&self, candidate: Hyperparameters) -> Result<Trial> {
        let mut plan = self.sample.plan.clone();
        plan.n_sets = 1;
        plan.params.named = Named::all(candidate.clone());
        plan.params.early_stopping_rounds = Some(PATIENCE);
        let monitor = &self.sample.plan.params.monitor;
        plan.params.monitor = monitor.silent();
        let fit = |fold: &Fold| {
            let training = Partition { weights: Some(&fold.weights), ..self.sample.partition(0)? };
            let (x, weights) = (fold.x.as_matrix()?, Some(&fold.held_out_weights[..]));
            let sets = vec![training, Partition::whole(1, x, fold.y[..].into(), weights)];
            let model = in_memory(&plan, sets, |backend| boost(&plan, backend))?;
            monitor.report("trials", self.done.fetch_add(1, Ordering::Relaxed) + 1, None)?;
            Ok(model)
        };
        let models: Vec<_> = self.folds.par_iter().with_max_len(1).map(fit).collect();
        let models: Vec<Ensemble> = models.into_iter().collect::<Result<_>>()?;

        let curve =
            mean_curve(&Vec::from_iter(models.iter().flat_map(|model| model.history.last())));
        let loss = |&score: &f64| if self.metric.higher_is_better() { 1.0 - score } else { score };
        let losses: Vec<f64> = curve.values.iter().map(loss).collect();
        let best = (0..losses.len()).min_by(|&a, &b| losses[a].total_cmp(&losses[b]));
        Ok(Trial { candidate, models, curve, losses, rounds: best.unwrap_or(0) + 1 })
    }
}

/// The mean of `curves`, where one that has stopped keeps its last value.
fn mean_curve(curves: &[&Curve]) -> Curve {
    let len = curves.iter().map(|curve| curve.values.len()).max().unwrap_or(0);
    let mean = |round: usize| {
        let values = curves.iter().map(|curve| curve.values[round.min(curve.values.len() - 1)]);
        values.map(|value| value / curves.len() as f64).sum()
    };
    Curve { values: (0..len).map(mean).collect(), ..curves[0].clone() }
}

/// Folds that keep the shares of classes, and respect groups and times.
fn splits(sample: &Sample, metric: Metric) -> Vec<Split> {
    let (plan, n_rows) = (&sample.plan, sample.n_rows());
    if n_rows < MIN_ROWS {
        return Vec::new();
    }
    let stratum = |&y: &f64| if plan.classes.is_some() { y as u32 } else { 0 };
    let strata: Vec<u32> = sample.sets[0].y.iter().map(stratum).collect();
    let k_fold = KFold::new(N_FOLDS).shuffle(true).seed(plan.params.seed);
    // It fails only if all rows have one group or time.
    let mut splits = plan.grouping.k_fold(&k_fold, &strata).unwrap_or_default();
    if matches!(*plan.grouping, Grouping::Times(_)) {
        splits.reverse();
    }
    for Split { train, test } in &mut splits {
        // No candidate can predict a class that it has not seen.
        let learned: BTreeSet<u32> = train.iter().map(|&row| strata[row]).collect();
        test.retain(|&row| learned.contains(&strata[row]));
    }
    let y = &sample.sets[0].y;
    let varies = |rows: &[usize]| rows.iter().any(|&row| y[row] != y[rows[0]]);
    let needs_variety = matches!(metric, Metric::Auc | Metric::R2);
    splits.retain(|Split { train, test }| {
        varies(train) && if needs_variety { varies(test) } else { !test.is_empty() }
    });
    let affordable = MAX_HISTOGRAMS / (plan.schema.n_columns() * plan.objective.n_outputs);
    splits.truncate((HELD_OUT_ROWS * N_FOLDS).div_ceil(n_rows).min(affordable).max(1));
    splits
}
