//! Scoring candidates on held-out rows.

use std::sync::atomic::{AtomicUsize, Ordering};

use tuidao_core::metrics::Metric;
use tuidao_core::parallel;

use super::folds::Fold;
use super::sample::Sample;
use crate::Result;
use crate::booster::{Curve, Ensemble};
use crate::settings::{Hyperparameters, MetricNames, Named};
use crate::train::{EarlyStopping, boost, in_memory};

/// A candidate stops after so many rounds without a better score.
pub const PATIENCE: usize = 15;

/// The share of the loss by which a bolder candidate must win, times √(held-out rows). With few
/// rows, a narrow win is mostly luck, and the cautious candidate loses less when it is wrong.
const MARGIN: f64 = 0.5;

pub struct Race<'a> {
    sample: &'a Sample,
    folds: Vec<Fold<'a>>,
    /// Whether more is better.
    maximises: bool,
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
    pub fn new(sample: &'a Sample, stopping: &EarlyStopping) -> Result<Option<Self>> {
        let needs_variety =
            matches!(stopping.watched(), None | Some(Metric::Auc | Metric::AucPr | Metric::R2));
        let folds = match sample.validation_set() {
            Some(set) => vec![Fold::of_set(sample, set)?],
            None => Fold::all(sample, needs_variety)?,
        };
        let (maximises, done) = (stopping.maximises(), AtomicUsize::new(0));
        Ok((!folds.is_empty()).then_some(Self { sample, folds, maximises, done }))
    }

    /// The best trial of `candidates`, which get bolder from first to last.
    pub fn best_of(&self, candidates: Vec<Hyperparameters>) -> Result<Trial> {
        // The last are the slowest, and so start first.
        let trials = parallel::try_map(candidates.into_iter().rev(), 1, |one| self.trial(one))?;
        let n_held_out: usize = self.folds.iter().map(|fold| fold.x.nrows()).sum();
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
        (plan.params.monitor, plan.params.on_round) = (monitor.silent(), None);
        // Margins are shares of the loss, so it must be free of any constant.
        if let Some(power) = plan.objective.power.filter(|_| !plan.params.eval_metric.is_given()) {
            plan.params.eval_metric = MetricNames::of(&[Metric::Deviance { power }]);
        }
        let fit = |fold: &Fold| {
            let sets = vec![fold.training(self.sample)?, fold.held_out()?];
            let model = in_memory(&plan, sets, |backend| boost(&plan, backend))?;
            monitor.report("trials", self.done.fetch_add(1, Ordering::Relaxed) + 1, None)?;
            Ok(model)
        };
        let models: Vec<Ensemble> = parallel::try_map(self.folds.iter(), 1, fit)?;

        let curve =
            mean_curve(&Vec::from_iter(models.iter().flat_map(|model| model.history.last())));
        let loss = |&score: &f64| if self.maximises { 1.0 - score } else { score };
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
