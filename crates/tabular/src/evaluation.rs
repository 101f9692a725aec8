//! Cross-validation of a recipe, beside a baseline that ignores the features.

use std::sync::atomic::{AtomicUsize, Ordering};

use tuidao_core::label::class_totals;
use tuidao_core::metrics::Metric;
use tuidao_core::model::argmax;
use tuidao_core::prelude::*;
use tuidao_core::split::Split;
use tuidao_core::{Result, parallel};
use tuidao_workflow::Scores;

use crate::algorithm::Algorithm;
use crate::exposure;
use crate::fold_model::FoldModel;
use crate::folds::FoldScheme;
use crate::problem::Problem;
use crate::recipe::Recipe;
use crate::scores::{self, HeldOutPredictions, Prediction, Score, metrics_for};
use crate::target::{Task, class_index, is_constant};
use crate::training::Trainer;

/// Permutation importance is measured up to this many.
const MAX_PERMUTED_COLUMNS: usize = 500;

/// How a recipe did on rows that it was not fitted or tuned on.
#[derive(Clone, Debug)]
pub struct Evaluation {
    pub(crate) algorithm: Algorithm,
    /// That of the first score.
    pub(crate) metric: Metric,
    pub(crate) scores: Vec<Score>,
    /// The first score of each fold that has one, with its sign turned if less is better.
    pub(crate) by_fold: Vec<Option<f64>>,
    /// Whether it is better than the baseline by more than noise, in its first score or in log loss.
    pub(crate) beats_baseline: bool,
    /// Of all folds, one after another.
    pub(crate) held_out: HeldOutPredictions,
    /// For each feature, its permutation importance in each fold. Empty if it was not measured.
    pub(crate) importances: Vec<Scores>,
}

impl Evaluation {
    /// The algorithm.
    pub fn algorithm(&self) -> Algorithm {
        self.algorithm
    }

    /// The scores. Models are ranked by the first: ROC AUC for two classes, accuracy for more, and R²
    /// or a deviance for a regression.
    pub fn scores(&self) -> &[Score] {
        &self.scores
    }

    /// The mean of the score of that name, and its baseline.
    pub(crate) fn with_baseline(&self, name: &str) -> Option<(f64, f64)> {
        self.score(name).map(|score| (score.mean, score.baseline))
    }

    /// The score of that name.
    pub fn score(&self, name: &str) -> Option<&Score> {
        self.scores.iter().find(|score| score.name == name)
    }
}

/// The results of one fold.
struct FoldResult {
    model: HeldOutPredictions,
    baseline: HeldOutPredictions,
    importances: Option<Vec<f64>>,
}

impl Problem<'_> {
    pub(crate) fn trainer<'a>(&'a self, recipe: &'a Recipe, monitor: Monitor) -> Trainer<'a> {
        let has_few_duplicates = matches!(
            self.scheme,
            FoldScheme::Shuffled { n_duplicates } if 3 * n_duplicates < self.n_rows()
        );
        Trainer { recipe, target: &self.target, seed: self.seed, has_few_duplicates, monitor }
    }

    /// `power` is that of the deviance to score by, if any.
    pub(crate) fn evaluate(
        &self,
        recipe: &Recipe,
        power: Option<f64>,
        with_importances: bool,
    ) -> Result<Evaluation> {
        self.check(recipe)?;
        let metrics = metrics_for(self.target.classes.len(), power);
        let (data, trainer) = (self.training_data()?, self.trainer(recipe, self.monitor.silent()));
        let with_importances = with_importances && self.x.ncols() <= MAX_PERMUTED_COLUMNS;
        let (n_done, n_folds) = (AtomicUsize::new(0), Some(self.splits.len()));
        self.monitor.report("fits", 0, n_folds)?;
        let run = |(fold, split): (usize, &Split)| {
            let result = self.run_fold(&trainer, &data, split, metrics[0], with_importances);
            let result = result.map_err(|why| why.within(format!("in fold {fold}")))?;
            self.monitor.report("fits", n_done.fetch_add(1, Ordering::Relaxed) + 1, n_folds)?;
            Ok(result)
        };
        let results = parallel::try_map(self.splits.iter().enumerate(), 1, run)?;

        let (mut of_model, mut of_baseline, mut by_fold) = (Vec::new(), Vec::new(), Vec::new());
        for FoldResult { model, baseline, importances } in results {
            of_model.push(model);
            of_baseline.push(baseline);
            by_fold.extend(importances);
        }
        let mut scores = Vec::new();
        let mut first = None;
        for &metric in &metrics {
            let model = scores::cross_validated(metric, &of_model)?;
            let baseline = scores::cross_validated(metric, &of_baseline)?;
            first = first.or(model.and(Some(metric)));
            scores.extend(model.zip(baseline).map(|(model, baseline)| Score {
                name: metric.name().into(),
                mean: model.mean,
                std: model.std,
                baseline: baseline.mean,
            }));
        }
        let (metric, mut beats_baseline) = (first.unwrap_or(metrics[0]), false);
        for &metric in metrics.iter().filter(|&&other| other == metric || other == Metric::LogLoss)
        {
            let [model, baseline] =
                [&of_model, &of_baseline].map(|folds| scores::by_fold(metric, folds));
            beats_baseline |= scores::is_clear_lead(&model?, &baseline?);
        }
        let of_feature = |j: usize| Scores(by_fold.iter().map(|fold: &Vec<f64>| fold[j]).collect());
        Ok(Evaluation {
            algorithm: recipe.algorithm,
            metric,
            beats_baseline,
            by_fold: scores::by_fold(metric, &of_model)?,
            scores,
            held_out: HeldOutPredictions::concat(&of_model),
            importances: (0..by_fold.first().map_or(0, Vec::len)).map(of_feature).collect(),
        })
    }

    fn run_fold(
        &self,
        trainer: &Trainer,
        data: &TrainingData<f64>,
        split: &Split,
        metric: Metric,
        with_importances: bool,
    ) -> Result<FoldResult> {
        let (train, test) = (data.select_rows(&split.train)?, data.select_rows(&split.test)?);
        let baseline = self.baseline(&train, &test, metric);
        // Rows of one class can only teach that class, which is what the baseline predicts.
        if self.task() == Task::Classification && is_constant(train.y()) {
            return Ok(FoldResult { model: baseline.clone(), baseline, importances: None });
        }
        let (pipeline, _) = trainer.fit(&train)?;
        let seen = pipeline.last().classes().unwrap_or_default().iter();
        let model = FoldModel {
            class_indices: seen.map(|class| class_index(&self.target.classes, class)).collect(),
            prior: trainer.fit_weights(&train)?.mean(train.y()),
            pipeline,
        };
        let importances =
            with_importances.then(|| model.importances(&test, metric, self.seed, &self.monitor));
        Ok(FoldResult {
            model: model.predict(test.x(), &test)?,
            baseline,
            importances: importances.transpose()?.flatten(),
        })
    }

    /// Predicts the mean or the rate of `train`, or its class shares, for each row of `test`.
    fn baseline(
        &self,
        train: &TrainingData<f64>,
        test: &TrainingData<f64>,
        metric: Metric,
    ) -> HeldOutPredictions {
        let (y, weights) = (train.y(), train.weights());
        let predictions = if self.task() == Task::Regression {
            let power = if let Metric::Deviance { power } = metric { power } else { 1.0 };
            let rate = exposure::overall_rate(train, power);
            let predict =
                |exposure| Prediction { value: rate * exposure, rate, ..Prediction::default() };
            exposure::of(test).into_iter().map(predict).collect()
        } else {
            let classes: Vec<u32> = y.iter().map(|&class| class as u32).collect();
            let totals = class_totals(&classes, self.target.classes.len(), weights);
            let (value, total) = (argmax(&totals) as f64, totals.iter().sum::<f64>());
            let predict = |&class: &f64| Prediction {
                value,
                likelihood: totals[class as usize] / total,
                rate: totals[value as usize] / total,
                evidence: 0.0,
            };
            test.y().iter().map(predict).collect()
        };
        HeldOutPredictions::new(test.y(), test.weights().as_slice(), predictions)
    }
}
