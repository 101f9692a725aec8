//! Scores of predicted numbers.

use super::sums::{Variance, WeightedMean, paired};
use crate::matrix::Float;
use crate::{Result, check, fit};

/// The mean of (y − ŷ)².
pub fn mean_squared_error<T: Float>(
    y: &[T],
    predicted: &[f64],
    weights: Option<&[f64]>,
) -> Result<f64> {
    mean_of(&fit::targets(y)?, predicted, weights, |residual| residual * residual)
}

/// The root of the mean of (y − ŷ)².
pub fn root_mean_squared_error<T: Float>(
    y: &[T],
    predicted: &[f64],
    weights: Option<&[f64]>,
) -> Result<f64> {
    mean_squared_error(y, predicted, weights).map(f64::sqrt)
}

/// The mean of |y − ŷ|.
pub fn mean_absolute_error<T: Float>(
    y: &[T],
    predicted: &[f64],
    weights: Option<&[f64]>,
) -> Result<f64> {
    mean_of(&fit::targets(y)?, predicted, weights, f64::abs)
}

/// R² = 1 − Σ(y − ŷ)² / Σ(y − ȳ)²: 1 is perfect, and 0 no better than the mean.
///
/// For a constant y it is 1 if the predictions are exact and 0 if not, as in scikit-learn.
pub fn r2<T: Float>(y: &[T], predicted: &[f64], weights: Option<&[f64]>) -> Result<f64> {
    let y = fit::targets(y)?;
    let error = mean_squared_error(&y, predicted, weights)?;
    let weights = paired(y.len(), y.len(), weights)?;
    Variance::of(y.iter().enumerate().map(|(i, &y)| (y, weights.get(i)))).r2(error)
}

fn mean_of(
    y: &[f64],
    predicted: &[f64],
    weights: Option<&[f64]>,
    f: fn(f64) -> f64,
) -> Result<f64> {
    let weights = paired(y.len(), predicted.len(), weights)?;
    check::finite("the prediction", predicted)?;
    WeightedMean::of((0..y.len()).map(|i| (f(y[i] - predicted[i]), weights.get(i)))).value()
}
