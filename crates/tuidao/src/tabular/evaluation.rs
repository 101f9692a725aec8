//! Cross-validated scores of a recipe, beside those of a model that ignores the features.

use serde::{Deserialize, Serialize};
use tuidao_core::Weights;
use tuidao_core::label::class_totals;
use tuidao_core::model::argmax;
use tuidao_core::prelude::*;
use tuidao_core::split::{Split, select};

use super::goal::{Goal, Row, targets};
use super::plan::{Plan, Trained};
use super::{Algorithm, Problem, Recipe};
use crate::Result;
use crate::workflow::{CrossValidation, HeldOut, PermutationImportance, Scores};

/// Shuffling each column costs the square of their number, so it is done up to this many.
const MOST_SHUFFLED_COLUMNS: usize = 500;
/// The held-out rows of a fold on which it is done.
const MOST_SHUFFLED_ROWS: usize = 2000;

/// One measure of held-out predictions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Score {
    /// `roc_auc` (two classes), `accuracy`, `balanced_accuracy` or `log_loss`; or `r2`, `rmse` or `mae`.
    pub name: String,
    /// The mean over the folds.
    pub mean: f64,
    /// The standard deviation over the folds.
    pub std: f64,
    /// The mean score of always predicting the training rows' mean, or their class shares.
    pub baseline: f64,
}

/// How a recipe did on rows that it was not fitted or tuned on.
#[derive(Clone, Debug)]
pub struct Evaluation {
    pub(super) algorithm: Algorithm,
    pub(super) scores: Vec<Score>,
    /// Each held-out row, fold after fold, and the outputs for it.
    pub(super) rows: Vec<Row>,
    pub(super) outputs: Vec<f64>,
    pub(super) weights: Option<Vec<f64>>,
    /// For each feature, the fall of the first score in each fold when it is shuffled.
    pub(super) importances: Vec<Scores>,
}

impl Evaluation {
    /// The algorithm.
    pub fn algorithm(&self) -> Algorithm {
        self.algorithm
    }

    /// The scores. Models are ranked by the first: ROC AUC for two classes, accuracy for more, or R².
    pub fn scores(&self) -> &[Score] {
        &self.scores
    }

    /// The score of that name.
    pub fn score(&self, name: &str) -> Option<&Score> {
        self.scores.iter().find(|score| score.name == name)
    }
}

impl Goal {
    fn score_names(&self) -> &'static [&'static str] {
        let of_classes = &["roc_auc", "accuracy", "balanced_accuracy", "log_loss"];
        match self.classes.len() {
            0 => &["r2", "rmse", "mae"],
            2 => of_classes,
            _ => &of_classes[1..],
        }
    }

    /// The score `name` of `outputs`; `None` for ROC AUC if the rows have one class.
    fn score(
        &self,
        name: &str,
        rows: &[Row],
        outputs: &[f64],
        w: Option<&[f64]>,
    ) -> Result<Option<f64>> {
        let (y, k) = (targets(rows), self.width());
        let classes: Vec<u32> = y.iter().map(|&class| class as u32).collect();
        let predicted = || outputs.chunks(k).map(|p| argmax(p) as u32).collect::<Vec<_>>();
        let weights = Weights::new(w, rows.len())?;
        Ok(Some(match name {
            "r2" => metrics::r2(&y, outputs, w)?,
            "rmse" => metrics::mean_squared_error(&y, outputs, w)?.sqrt(),
            "mae" => metrics::mean_absolute_error(&y, outputs, w)?,
            "accuracy" => metrics::accuracy(&classes, &predicted(), w)?,
            "roc_auc" if classes.iter().all(|&class| class == classes[0]) => return Ok(None),
            "roc_auc" => {
                metrics::roc_auc(&classes, &outputs.chunks(k).map(|p| p[1]).collect::<Vec<_>>(), w)?
            }
            "balanced_accuracy" => {
                let totals = class_totals(&classes, k, &weights);
                let share = |row: usize| weights.get(row) / totals[classes[row] as usize];
                let shares: Vec<f64> = (0..rows.len()).map(share).collect();
                metrics::accuracy(&classes, &predicted(), Some(&shares))?
            }
            _ => {
                let all = tuidao_core::label::Classes::new((0..k as u32).collect())?;
                metrics::log_loss(&classes, Matrix::from_rows(outputs, rows.len(), k)?, &all, w)?
            }
        }))
    }

    /// The model's outputs for `x`, with probability 0 for a class that its rows lacked.
    fn outputs(&self, model: &Trained, x: &Matrix) -> Result<Vec<f64>> {
        let outputs = model.outputs(x)?;
        let Some(known) = model.steps.last().classes() else { return Ok(outputs) };
        let places: Vec<usize> =
            known.iter().map(|class| self.classes.partition_point(|other| other < class)).collect();
        let mut wide = vec![0.0; x.nrows() * self.width()];
        for (wide, own) in wide.chunks_mut(self.width()).zip(outputs.chunks(known.len())) {
            places.iter().zip(own).for_each(|(&place, &p)| wide[place] = p);
        }
        Ok(wide)
    }

    /// For each feature, how far the first score falls when it is shuffled; nothing if undefined.
    fn falls(
        &self,
        model: &Trained,
        held_out: &HeldOut<Row>,
        monitor: &Monitor,
    ) -> Result<Vec<f64>> {
        let n = held_out.y.len();
        let rows: Vec<usize> = (0..n).step_by(n.div_ceil(MOST_SHUFFLED_ROWS)).collect();
        let score = |model: &Trained, on: &HeldOut<Row>| {
            let score =
                self.score(self.score_names()[0], on.y, &self.outputs(model, on.x)?, on.weights);
            Ok(score?.unwrap_or(f64::NAN))
        };
        let repeats = (MOST_SHUFFLED_ROWS / 2 / rows.len()).clamp(1, 5);
        let shuffling = PermutationImportance::new().n_repeats(repeats).seed(self.seed);
        let (x, y) = (held_out.x.select_rows(&rows)?, select(held_out.y, &rows));
        let weights = held_out.weights.map(|weights| select(weights, &rows));
        let falls =
            shuffling.monitor(monitor.silent()).measure(model, x, &y, weights.as_deref(), score)?;
        Ok(falls.iter().map(Scores::mean).filter(|fall| !fall.is_nan()).collect())
    }
}

impl Problem<'_> {
    pub(super) fn evaluate(&self, recipe: &Recipe, explain: bool) -> Result<Evaluation> {
        recipe.check(Some(self.task()))?;
        let (goal, p) = (&self.goal, self.x.ncols());
        let plan = Plan { recipe, goal, monitor: self.monitor.silent() };
        let folds = CrossValidation::new(self.splits.clone()).weights(self.weights.clone());
        let judge = |model: Trained, held_out: &HeldOut<Row>| {
            let shuffle = explain && p <= MOST_SHUFFLED_COLUMNS;
            let falls = shuffle.then(|| goal.falls(&model, held_out, &self.monitor)).transpose()?;
            Ok((goal.outputs(&model, held_out.x)?, falls.filter(|falls| falls.len() == p)))
        };
        self.monitor.report("fits", 0, Some(self.splits.len()))?;
        let judged = folds.monitor(self.monitor.clone()).map(&plan, &self.x, &self.rows, judge)?;
        let (outputs, falls): (Vec<_>, Vec<_>) = judged.into_iter().unzip();

        let trivial: Vec<_> =
            self.splits.iter().map(|split| self.baseline(split)).collect::<Result<_>>()?;
        let mut scores = Vec::new();
        for &name in goal.score_names() {
            let (own, baseline) = (self.by_fold(name, &outputs)?, self.by_fold(name, &trivial)?);
            if !own.0.is_empty() {
                scores.push(Score {
                    name: name.into(),
                    mean: own.mean(),
                    std: own.std(),
                    baseline: baseline.mean(),
                });
            }
        }
        let held_out: Vec<usize> =
            self.splits.iter().flat_map(|split| split.test.clone()).collect();
        let importances =
            (0..p).map(|j| Scores(falls.iter().flatten().map(|fold| fold[j]).collect()));
        Ok(Evaluation {
            algorithm: recipe.algorithm,
            scores,
            rows: select(&self.rows, &held_out),
            outputs: outputs.concat(),
            weights: self.weights_of(&held_out),
            importances: importances.filter(|falls| !falls.0.is_empty()).collect(),
        })
    }

    fn weights_of(&self, rows: &[usize]) -> Option<Vec<f64>> {
        self.weights.as_ref().map(|weights| select(weights, rows))
    }

    /// The training rows' mean or class shares, once for each test row.
    fn baseline(&self, Split { train, test }: &Split) -> Result<Vec<f64>> {
        let (y, weights) = (targets(&select(&self.rows, train)), self.weights_of(train));
        let weights = Weights::new(weights.as_deref(), y.len())?;
        if !self.goal.classifies() {
            return Ok(vec![weights.mean(&y); test.len()]);
        }
        let classes: Vec<u32> = y.iter().map(|&class| class as u32).collect();
        let totals = class_totals(&classes, self.goal.width(), &weights);
        Ok(totals
            .iter()
            .map(|total| total / weights.total())
            .collect::<Vec<_>>()
            .repeat(test.len()))
    }

    fn by_fold(&self, name: &str, outputs: &[Vec<f64>]) -> Result<Scores> {
        let score = |(Split { test, .. }, outputs): (&Split, &Vec<f64>)| {
            self.goal.score(
                name,
                &select(&self.rows, test),
                outputs,
                self.weights_of(test).as_deref(),
            )
        };
        let scores = self.splits.iter().zip(outputs).filter_map(|fold| score(fold).transpose());
        scores.collect::<Result<_>>().map(Scores)
    }
}
