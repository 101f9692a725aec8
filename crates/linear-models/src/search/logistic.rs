//! The search for logistic regression's C and L1 share.

use serde::{Deserialize, Serialize};
use tuidao_core::label::{Classes, Label};
use tuidao_core::metrics::Metric;
use tuidao_core::prelude::*;
use tuidao_core::settings::{SavedSettings, Settings};
use tuidao_core::split::{Split, select};
use tuidao_core::{Error, Result, check, memory};

use super::folds::{Folds, by_candidate};
use super::grid::{Grid, choose};
use super::settings::Candidates;
use crate::glm::settings::SolverName;
use crate::logistic::{CSearch, LogisticModel, LogisticRegression};

/// scikit-learn's grid: so many values from 10⁻⁴ to 10⁴.
const COUNT: usize = 10;
const DECADES: f64 = 4.0;

/// Logistic regression with C, and optionally the L1 share, chosen by cross-validation.
///
/// Each fold is fitted from the strongest penalty to the weakest, every fit starting from the last. The
/// result is a fit of all rows, and its [`search`](LogisticModel::search) has each candidate's scores.
///
/// ```
/// use tuidao_linear_models::{LogisticRegressionCv, prelude::*};
///
/// let x: Vec<[f64; 1]> = (0..60).map(|i| [f64::from(i % 12)]).collect();
/// let y: Vec<bool> = (0..60).map(|i| (i % 12 > 5) != (i % 7 == 0)).collect();
/// let model = LogisticRegressionCv::new().cs([1e-4, 1.0]).fit(&x, &y)?;
/// assert_eq!(model.search().map(|search| search.c()), Some(1.0));
/// # Ok::<(), tuidao_linear_models::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogisticRegressionCv {
    #[serde(rename = "Cs", alias = "cs")]
    cs: Option<Candidates>,
    l1_ratios: Vec<f64>,
    cv: Option<Folds>,
    scoring: Metric,
    fit_intercept: bool,
    standardize: bool,
    class_weight: ClassWeight,
    solver: SolverName,
    intercept_scaling: f64,
    tol: f64,
    max_iter: Option<usize>,
    #[serde(skip)]
    monitor: Monitor,
}

impl Settings for LogisticRegressionCv {
    const ESTIMATOR: &'static str = "LogisticRegressionCV";
}

impl Default for LogisticRegressionCv {
    fn default() -> Self {
        let LogisticRegression {
            l1_ratio,
            fit_intercept,
            standardize,
            class_weight,
            solver,
            intercept_scaling,
            tol,
            max_iter,
            monitor,
            ..
        } = LogisticRegression::default();
        Self {
            cs: None,
            l1_ratios: vec![l1_ratio],
            cv: None,
            scoring: Metric::LogLoss,
            fit_intercept,
            standardize,
            class_weight,
            solver,
            intercept_scaling,
            tol,
            max_iter,
            monitor,
        }
    }
}

impl LogisticRegressionCv {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    tuidao_core::setters! {
        /// The candidates for the L1 share. Default: only 0.
        l1_ratios: impl Into<Vec<f64>>,
        /// How held-out rows are scored. Default: log loss.
        scoring: Metric,
        /// See [`LogisticRegression::fit_intercept`].
        fit_intercept: bool,
        /// See [`LogisticRegression::standardize`].
        standardize: bool,
        /// See [`LogisticRegression::class_weight`]. The held-out rows are weighed likewise.
        class_weight: ClassWeight,
        /// See [`LogisticRegression::tol`].
        tol: f64,
        /// See [`LogisticRegression::max_iter`].
        max_iter: impl Into<Option<usize>>,
        /// A callback that hears of progress and can cancel the search.
        monitor: Monitor,
    }

    /// The only candidates for C. Default: 10 from 10⁻⁴ to 10⁴, which go on while the best is at an end
    /// and the loss still falls.
    #[must_use]
    pub fn cs(self, cs: impl Into<Vec<f64>>) -> Self {
        Self { cs: Some(Candidates::Values(cs.into())), ..self }
    }

    /// The folds. Default: 5, each with the same shares of the classes.
    #[must_use]
    pub fn cv(self, folds: impl Into<Folds>) -> Self {
        Self { cv: Some(folds.into()), ..self }
    }

    fn model(&self, l1_ratio: f64) -> LogisticRegression {
        let mut model = LogisticRegression::new()
            .l1_ratio(l1_ratio)
            .fit_intercept(self.fit_intercept)
            .standardize(self.standardize)
            .tol(self.tol)
            .max_iter(self.max_iter)
            .monitor(self.monitor.silent());
        (model.solver, model.intercept_scaling) = (self.solver, self.intercept_scaling);
        model
    }

    /// The values of C, from the least up.
    fn first_candidates(&self) -> Result<Vec<f64>> {
        let mut cs = match self.cs.clone().unwrap_or(Candidates::Count(COUNT)) {
            Candidates::Values(values) => values,
            Candidates::Count(count) => {
                check::require("Cs", count, count <= 10_000, "at most 10000 values")?;
                let step = 2.0 * DECADES / count.saturating_sub(1).max(1) as f64;
                (0..count).map(|k| 10f64.powf(step * k as f64 - DECADES)).collect()
            }
        };
        check::require("Cs", "empty", !cs.is_empty(), "at least one value")?;
        cs.iter().try_for_each(|&c| check::positive("Cs", c))?;
        cs.sort_by(f64::total_cmp);
        Ok(cs)
    }

    fn search(&self, data: &TrainingData<u32>, n_classes: usize) -> Result<CSearch> {
        let (x, y, weights) = data.without_offsets()?;
        let metric = self.scoring;
        let suits = matches!(metric, Metric::LogLoss | Metric::Accuracy | Metric::BalancedAccuracy)
            || (metric == Metric::Auc && n_classes == 2);
        let rule = "log_loss, accuracy, balanced_accuracy or, for two classes, roc_auc";
        check::require("scoring", metric.name(), suits, rule)?;
        check::require("l1_ratios", "empty", !self.l1_ratios.is_empty(), "at least one value")?;
        self.l1_ratios.iter().try_for_each(|&ratio| self.model(ratio).check())?;
        let splits = self.cv.clone().unwrap_or_default().splits(y, weights, data.grouping())?;

        let losses = |l1_ratio: f64, cs: &[f64]| {
            by_candidate(&splits, |Split { train, test }| {
                // Held-out rows get weight 0, so every fold's model has all classes.
                let mut kept: Vec<f64> = memory::zeros(y.len())?;
                train.iter().for_each(|&i| kept[i] += weights.get(i));
                let (held_out, held_weights) = (x.select_rows(test)?, weights.select(test)?);
                let held_y: Vec<f64> = select(y, test).into_iter().map(f64::from).collect();
                let mut settings = self.model(l1_ratio);
                let loss = |&c: &f64| {
                    let model = settings.clone().c(c).fit_weighted(x, y, Some(&kept))?;
                    let score = metric.score(
                        &held_y,
                        &model.outputs(&held_out)?,
                        held_weights.as_slice(),
                    )?;
                    settings = self.model(l1_ratio).warm_start(&model);
                    Ok(if metric.higher_is_better() { 1.0 - score } else { score })
                };
                cs.iter().map(loss).collect()
            })
        };
        let (cs, mut grids) = (self.first_candidates()?, Vec::new());
        for &l1_ratio in &self.l1_ratios {
            grids.push(Grid { l1_ratio, alphas: cs.clone(), losses: losses(l1_ratio, &cs)? });
            self.monitor.report("L1 shares", grids.len(), Some(self.l1_ratios.len()))?;
        }
        // Each end in turn; the second reversal restores the order.
        for _ in (0..2).filter(|_| self.cs.is_none()) {
            for grid in &mut grids {
                let l1_ratio = grid.l1_ratio;
                grid.extend(1, |cs| match losses(l1_ratio, cs) {
                    Err(Error::NotConverged(_)) => Ok(None),
                    found => found.map(Some),
                })?;
                grid.reverse();
            }
        }
        let found = choose(grids, |loss| -loss);
        let score = |loss: f64| f64::from(metric.higher_is_better()) - loss;
        let scores = found.losses.into_iter().map(|folds| folds.into_iter().map(score).collect());
        Ok(CSearch {
            cs: found.alphas,
            l1_ratios: found.l1_ratios,
            scores: scores.collect(),
            best: found.best,
        })
    }
}

impl<L: Label> Fit<L> for LogisticRegressionCv {
    type Model = LogisticModel<L::Class>;

    fn fit_data(&self, data: &TrainingData<L>) -> Result<Self::Model> {
        let (classes, y) = Classes::of(data.y())?;
        let weights = self.class_weight.apply(&classes, &y, data.weights())?;
        let indexed = data.with_xy(data.x(), &y)?.with_weights(weights.as_slice())?;
        let search = self.search(&indexed, classes.len())?;
        let best =
            self.model(search.l1_ratio()).c(search.c()).class_weight(self.class_weight.clone());
        let saved = Self { cv: self.cv.clone().map(Folds::without_rows), ..self.clone() };
        best.fit_data(data)?.found_by(search, SavedSettings::of(&saved))
    }
}
