//! From the held-out predictions of each fold to one score.
//!
//! A score is the mean over the folds, each weighted by its rows. But ROC AUC and balanced accuracy
//! mean something else in a fold that lacks a class, and so does R² in a fold with a constant target.
//! With such a fold, the score is that of all held-out rows together, and its spread over the folds
//! is the jackknife's.

use serde::{Deserialize, Serialize};
use tuidao_core::Result;
use tuidao_core::metrics::{Accumulator, Metric};
use tuidao_core::prelude::*;

use crate::target::{distinct, is_constant};

/// One measure of held-out predictions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Score {
    /// `roc_auc` (two classes), `accuracy`, `balanced_accuracy` or `log_loss`; or `r2`, `rmse` or `mae`,
    /// and before them perhaps `poisson_deviance`, `gamma_deviance` or `tweedie_deviance`.
    pub name: String,
    /// The mean over the folds or, if one lacks a class, the score of all their rows together.
    pub mean: f64,
    /// The standard deviation over the folds.
    pub std: f64,
    /// The score of always predicting the training rows' mean, or their class shares.
    pub baseline: f64,
}

/// The metrics for a target of `n_classes` classes, or 0 for a regression. The first ranks models.
///
/// The deviance of `power` comes first, if there is one.
pub(crate) fn metrics_for(n_classes: usize, power: Option<f64>) -> Vec<Metric> {
    let of_classes = &[Metric::Auc, Metric::Accuracy, Metric::BalancedAccuracy, Metric::LogLoss];
    let usual: &[Metric] = match n_classes {
        0 => &[Metric::R2, Metric::Rmse, Metric::Mae],
        2 => of_classes,
        _ => &of_classes[1..],
    };
    power.map(|power| Metric::Deviance { power }).into_iter().chain(usual.iter().copied()).collect()
}

/// `score`, or its negative if less is better.
pub(crate) fn oriented(metric: Metric, score: f64) -> f64 {
    if metric.higher_is_better() { score } else { -score }
}

/// What the scores need of a prediction for one row. It does not grow with the number of classes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Prediction {
    /// The predicted target, or the index of the most probable class.
    pub value: f64,
    /// The probability of the row's true class.
    pub likelihood: f64,
    /// The probability of the predicted class; in a regression, the prediction for an exposure of 1.
    pub rate: f64,
    /// For two classes, the [`log_odds_ratio`] of the second.
    pub evidence: f64,
}

/// How far the log odds of `probability` lie above those of the `prior` that the model was fitted on.
///
/// A fold that holds a rare class's row has one fewer to fit on, so its model gives lower
/// probabilities than the others. Without the prior, ranking rows across folds would punish that.
pub(crate) fn log_odds_ratio(probability: f64, prior: f64) -> f64 {
    /// Beyond the log odds of any f64 between 0 and 1.
    const CERTAIN: f64 = 1000.0;
    /// Coarser than rounding errors, so that a model which predicts its prior gives exactly 0.
    const RESOLUTION: f64 = 1e-9;
    let log_odds = |p: f64| (p / (1.0 - p)).ln();
    match log_odds(probability) - log_odds(prior) {
        ratio if ratio.is_nan() => 0.0,
        ratio => (ratio.clamp(-CERTAIN, CERTAIN) / RESOLUTION).round() * RESOLUTION,
    }
}

/// Held-out rows, and the predictions for them.
#[derive(Clone, Debug, Default)]
pub(crate) struct HeldOutPredictions {
    /// Targets, or class indices.
    pub y: Vec<f64>,
    pub weights: Vec<f64>,
    pub predictions: Vec<Prediction>,
}

impl HeldOutPredictions {
    pub fn new(y: &[f64], weights: Option<&[f64]>, predictions: Vec<Prediction>) -> Self {
        let weights = weights.map_or_else(|| vec![1.0; y.len()], Vec::from);
        Self { y: y.into(), weights, predictions }
    }

    pub fn concat(folds: &[Self]) -> Self {
        Self {
            y: folds.iter().flat_map(|fold| &fold.y).copied().collect(),
            weights: folds.iter().flat_map(|fold| &fold.weights).copied().collect(),
            predictions: folds.iter().flat_map(|fold| &fold.predictions).copied().collect(),
        }
    }

    pub fn column(&self, field: fn(&Prediction) -> f64) -> Vec<f64> {
        self.predictions.iter().map(field).collect()
    }

    pub fn accumulate(&self, metric: Metric) -> Result<Accumulator> {
        let (mut accumulator, weights) = (Accumulator::new(metric), Some(&self.weights[..]));
        match metric {
            Metric::Auc => accumulator.add(&self.y, &self.column(|row| row.evidence), weights),
            // The log loss is the same between two classes: the true one, and all the others.
            Metric::LogLoss => {
                let pairs =
                    self.predictions.iter().flat_map(|p| [p.likelihood, 1.0 - p.likelihood]);
                accumulator.add(&vec![0.0; self.y.len()], &pairs.collect::<Vec<_>>(), weights)
            }
            _ => accumulator.add(&self.y, &self.column(|row| row.value), weights),
        }?;
        Ok(accumulator)
    }
}

/// How many distinct targets or classes rows need, for `metric` to have its meaning.
pub(crate) fn min_distinct(metric: Metric) -> usize {
    if matches!(metric, Metric::Auc | Metric::BalancedAccuracy | Metric::R2) { 2 } else { 1 }
}

/// A score, and its standard deviation over the folds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Estimate {
    pub mean: f64,
    pub std: f64,
}

impl Estimate {
    fn of(values: &[f64], weights: Option<&[f64]>) -> Result<Self> {
        let weights = Weights::new(weights, values.len())?;
        let mean = weights.mean(values);
        let term =
            |fold: usize| (values[fold] - mean) * (weights.get(fold) / weights.total()).sqrt();
        Ok(Self { mean, std: (0..values.len()).map(term).fold(0.0, f64::hypot) })
    }
}

/// The score of `folds`; `None` if even together they have one class, or one target.
pub(crate) fn cross_validated(
    metric: Metric,
    folds: &[HeldOutPredictions],
) -> Result<Option<Estimate>> {
    let values: Vec<Vec<f64>> = folds.iter().map(|fold| distinct(&fold.y)).collect();
    let n_distinct = distinct(&values.concat()).len();
    if n_distinct < min_distinct(metric) {
        return Ok(None);
    }
    let accumulators =
        folds.iter().map(|fold| fold.accumulate(metric)).collect::<Result<Vec<_>>>()?;
    let needed = if metric == Metric::BalancedAccuracy { n_distinct } else { min_distinct(metric) };
    if values.iter().all(|of_fold| of_fold.len() >= needed) {
        let scores = accumulators.iter().map(Accumulator::score).collect::<Result<Vec<_>>>()?;
        let sizes: Vec<f64> = folds.iter().map(|fold| fold.weights.iter().sum()).collect();
        return Estimate::of(&scores, Some(&sizes)).map(Some);
    }

    let pooled = |left_out: Option<usize>| {
        let (mut all, mut seen) = (Accumulator::new(metric), Vec::new());
        for fold in (0..folds.len()).filter(|&fold| Some(fold) != left_out) {
            all.merge(&accumulators[fold])?;
            seen.extend(values[fold].iter().take(min_distinct(metric)));
        }
        (distinct(&seen).len() >= min_distinct(metric)).then(|| all.score()).transpose()
    };
    let without_each = (0..folds.len()).filter_map(|fold| pooled(Some(fold)).transpose());
    let without_each: Vec<f64> = without_each.collect::<Result<_>>()?;
    // For a mean, leaving each of k folds out shrinks their deviations by exactly k − 1.
    let std = match without_each.is_empty() {
        true => 0.0,
        false => Estimate::of(&without_each, None)?.std * (folds.len() - 1) as f64,
    };
    Ok(pooled(None)?.map(|mean| Estimate { mean, std }))
}

/// The [`oriented`] score of each fold that has one.
pub(crate) fn by_fold(metric: Metric, folds: &[HeldOutPredictions]) -> Result<Vec<Option<f64>>> {
    let score = |fold: &HeldOutPredictions| {
        let has_score = min_distinct(metric) == 1 || !is_constant(&fold.y);
        has_score.then(|| Ok(oriented(metric, fold.accumulate(metric)?.score()?))).transpose()
    };
    folds.iter().map(score).collect()
}

/// Whether the scores `ahead` beat those `behind` on the same folds by over two standard errors.
///
/// Folds share their training rows, so the variance of the mean of k differences is taken as
/// (1/k + 1/(k − 1)) s², and not s²/k: Nadeau and Bengio's corrected resampled t-test.
pub(crate) fn is_clear_lead(ahead: &[Option<f64>], behind: &[Option<f64>]) -> bool {
    let leads: Vec<f64> = ahead.iter().zip(behind).filter_map(|(&a, &b)| Some(a? - b?)).collect();
    let k = leads.len() as f64;
    let mean = leads.iter().sum::<f64>() / k;
    let deviation =
        leads.iter().fold(0.0, |sum, lead| f64::hypot(sum, lead - mean)) / (k - 1.0).sqrt();
    // Scores that differ only by rounding are equal.
    let rounding = 1e-12 * ahead.iter().flatten().fold(0.0, |most, score| score.abs().max(most));
    leads.len() > 1 && mean > rounding + 2.0 * deviation * (1.0 / k + 1.0 / (k - 1.0)).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rows of weight 1, with each one's target and what is predicted for it.
    fn fold(rows: &[(f64, f64)]) -> HeldOutPredictions {
        let (y, values): (Vec<f64>, Vec<f64>) = rows.iter().copied().unzip();
        let prediction = |value| Prediction { value, likelihood: 1.0, rate: 1.0, evidence: value };
        HeldOutPredictions::new(&y, None, values.into_iter().map(prediction).collect())
    }

    fn mean(metric: Metric, folds: &[HeldOutPredictions]) -> f64 {
        cross_validated(metric, folds).unwrap().unwrap().mean
    }

    #[test]
    fn a_fold_of_one_class_counts_with_its_mistakes() {
        let folds = [fold(&[(0.0, 0.0), (1.0, 1.0)]), fold(&[(0.0, 1.0), (0.0, 0.0), (0.0, 0.0)])];
        // Of four negatives, one ties with the positive and is predicted wrongly.
        assert_eq!(mean(Metric::Auc, &folds), 3.5 / 4.0);
        assert_eq!(mean(Metric::BalancedAccuracy, &folds), (0.75 + 1.0) / 2.0);
        assert!((mean(Metric::Accuracy, &folds) - 0.8).abs() < 1e-15);
        assert_eq!(cross_validated(Metric::BalancedAccuracy, &folds[1..]).unwrap(), None);
    }

    #[test]
    fn a_lead_is_clear_past_two_corrected_standard_errors() {
        // These differences have s = 1, so the bound is 2 √(1/3 + 1/2) = 1.826.
        let leads = |mean: f64| [Some(mean - 1.0), Some(mean), None, Some(mean + 1.0)];
        assert!(is_clear_lead(&leads(1.83), &[Some(0.0); 4]));
        assert!(!is_clear_lead(&leads(1.82), &[Some(0.0); 4]));
    }

    #[test]
    fn folds_of_constant_targets_are_scored_together() {
        let folds = [fold(&[(0.0, 0.5), (0.0, 0.5)]), fold(&[(2.0, 1.5), (2.0, 1.5)])];
        assert_eq!(mean(Metric::R2, &folds), 0.75);
    }
}
