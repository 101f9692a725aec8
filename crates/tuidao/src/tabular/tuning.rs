//! Choosing a penalty, or the rounds of boosting, from the rows of the fit alone.

use rayon::prelude::*;
use tuidao_core::label::AnyLabel;
use tuidao_core::prelude::*;
use tuidao_core::split::{Split, select};

use super::goal::{Scheme, targets};
use super::plan::{Plan, Sample};
use crate::Result;
use crate::boosting::{Booster, FitOptions};
use crate::linear_models::{
    Lasso, LassoCv, LinearModel, LogisticModel, LogisticRegression, Ridge, RidgeCv,
};
use crate::workflow::{CrossValidation, HeldOut};

type Tuned = Option<(&'static str, f64)>;

/// From this many rows on, one held-out fold is precise enough to tune with.
const MANY_ROWS: usize = 20_000;
const MAX_ROUNDS: usize = 2000;

/// Boosting's held-out loss after each round, in each fold that chose their number.
#[derive(Clone, Debug)]
pub(super) struct Curves {
    pub metric: String,
    pub folds: Vec<Vec<f64>>,
}

impl Plan<'_> {
    /// Folds for tuning, without test rows of a class that their training rows lack.
    fn inner_splits(&self, on: Sample, wanted: usize) -> Vec<Split> {
        let mut splits =
            self.goal.splits(on.rows, if on.rows.len() < MANY_ROWS { wanted } else { 5 });
        if on.rows.len() >= MANY_ROWS {
            splits.drain(..splits.len().saturating_sub(1));
        }
        for Split { train, test } in splits.iter_mut().filter(|_| self.goal.classifies()) {
            let mut seen = vec![false; self.goal.width()];
            train.iter().for_each(|&row| seen[on.rows[row].y as usize] = true);
            test.retain(|&row| seen[on.rows[row].y as usize]);
        }
        splits.retain(|split| !split.test.is_empty());
        splits
    }

    pub(super) fn ridge(&self, on: Sample, tuned: &mut Tuned) -> Result<LinearModel> {
        let ridge = Ridge::new().standardize(true).monitor(self.monitor.clone());
        let (y, splits) = (targets(on.rows), self.inner_splits(on, 5));
        if self.recipe.given.alpha.is_some() || splits.is_empty() {
            return ridge
                .alpha(self.recipe.given.alpha.unwrap_or(1.0))
                .fit_weighted(on.x, &y, on.weights);
        }
        // On standardised features, α = Σw halves the coefficient of a lone feature.
        let total = on.weights.map_or(y.len() as f64, |weights| weights.iter().sum());
        let alphas: Vec<f64> =
            (-14..=4).map(|step| total * 10f64.powf(f64::from(step) / 2.0)).collect();
        let mut search = RidgeCv::new().ridge(ridge).alphas(alphas);
        if self.goal.scheme != Scheme::Shuffled || y.len() >= MANY_ROWS {
            search = search.cv(splits);
        }
        search.fit_weighted(on.x, &y, on.weights).inspect(|model| *tuned = chosen_alpha(model))
    }

    pub(super) fn lasso(&self, on: Sample, tuned: &mut Tuned) -> Result<LinearModel> {
        let lasso = Lasso::new().standardize(true).monitor(self.monitor.clone());
        let (y, splits) = (targets(on.rows), self.inner_splits(on, 5));
        if self.recipe.given.alpha.is_some() || splits.is_empty() {
            return lasso
                .alpha(self.recipe.given.alpha.unwrap_or(1.0))
                .fit_weighted(on.x, &y, on.weights);
        }
        let search = LassoCv::new().lasso(lasso).cv(splits);
        search.fit_weighted(on.x, &y, on.weights).inspect(|model| *tuned = chosen_alpha(model))
    }

    /// Walks from C = 0.1 by factors of ten, while that lowers the held-out log loss.
    pub(super) fn tune_c(
        &self,
        settings: &LogisticRegression,
        on: Sample,
        tuned: &mut Tuned,
    ) -> Result<f64> {
        /// A weaker penalty has to earn this much, as it also makes the fit slower.
        const LEAST_GAIN: f64 = 1e-3;
        let splits = self.inner_splits(on, 3);
        if splits.is_empty() {
            return Ok(1.0);
        }
        let folds = CrossValidation::new(splits).weights(on.weights.map(Vec::from));
        let labels = self.goal.labels(on.rows);
        // Weights that add up to more rows than there are would only weaken the penalty.
        let unit = on.weights.map_or(1.0, |w| w.len() as f64 / w.iter().sum::<f64>());
        let c = |power: i32| unit * 10f64.powi(power);
        let score = |power: i32| {
            let settings = settings.clone().c(c(power)).monitor(self.monitor.silent());
            let score = |model: &LogisticModel<AnyLabel>, rows: &HeldOut<&AnyLabel>| {
                crate::workflow::scoring::neg_log_loss(model, rows)
            };
            folds.score(&settings, on.x, &labels, score).map(|scores| scores.mean())
        };
        let (mut power, mut best) = (-1, score(-1)?);
        for (step, needed) in [(1, LEAST_GAIN), (-1, 0.0)] {
            while (-5..=4).contains(&(power + step)) {
                let next = score(power + step)?;
                if next <= best + needed {
                    break;
                }
                (power, best) = (power + step, next);
            }
            if power != -1 {
                break;
            }
        }
        *tuned = Some(("c", c(power)));
        Ok(c(power))
    }

    /// The mean number of rounds at which early stopping ends in the inner folds.
    pub(super) fn tune_rounds(
        &self,
        on: Sample,
        tuned: &mut Tuned,
        curves: &mut Option<Curves>,
    ) -> Result<usize> {
        let splits = self.inner_splits(on, 3);
        let stopped: Vec<_> = splits.par_iter().map(|split| self.stop_early(on, split)).collect();
        let (rounds, found): (Vec<usize>, Vec<_>) = stopped.into_iter().collect::<Result<_>>()?;
        let Some((metric, _)) = found.first().cloned() else { return Ok(100) };
        *curves =
            Some(Curves { metric, folds: found.into_iter().map(|(_, values)| values).collect() });
        let mean = rounds.iter().sum::<usize>().div_ceil(rounds.len());
        *tuned = Some(("n_estimators", mean as f64));
        Ok(mean)
    }

    /// The best number of rounds, with the metric's name and its curve.
    fn stop_early(&self, on: Sample, split: &Split) -> Result<(usize, (String, Vec<f64>))> {
        const PATIENCE: usize = 20;
        let part = |rows: &[usize]| {
            let weights = on.weights.map(|weights| select(weights, rows));
            on.x.select_rows(rows).map(|x| (x, select(on.rows, rows), weights))
        };
        let ((x, rows, weights), test) = (part(&split.train)?, part(&split.test)?);
        let (classifier, regressor) = self.boosters(MAX_ROUNDS);
        let verdict = |booster: &Booster| {
            let curve = &booster.history()[0];
            let rounds = booster.best().map_or(MAX_ROUNDS, |best| best.round + 1);
            (rounds, (curve.metric.clone(), curve.values.clone()))
        };
        if self.goal.classifies() {
            let (y, held_out) = (self.goal.labels(&rows), self.goal.labels(&test.1));
            let options = FitOptions::new().weights(weights.as_deref());
            let options = options.weighted_eval_set(&test.0, &held_out, test.2.as_deref());
            let settings =
                classifier.early_stopping_rounds(PATIENCE).monitor(self.monitor.silent());
            settings.fit_with(&x, &y, options).map(|model| verdict(model.booster()))
        } else {
            let (y, held_out) = (targets(&rows), targets(&test.1));
            let options = FitOptions::new().weights(weights.as_deref());
            let options = options.weighted_eval_set(&test.0, &held_out, test.2.as_deref());
            let settings = regressor.early_stopping_rounds(PATIENCE).monitor(self.monitor.silent());
            settings.fit_with(&x, &y, options).map(|model| verdict(model.booster()))
        }
    }
}

fn chosen_alpha(model: &LinearModel) -> Tuned {
    model.search().map(|search| ("alpha", search.alpha()))
}
