//! Scores of predicted numbers.

use super::sums::{Variance, WeightedMean, paired};
use crate::loss::{Loss, Tweedie};
use crate::matrix::Float;
use crate::{Error, Result, check, fit};

/// The mean of (y − ŷ)².
pub fn mean_squared_error<T: Float>(
    y: &[T],
    predicted: &[f64],
    weights: Option<&[f64]>,
) -> Result<f64> {
    mean_of(&fit::targets(y)?, predicted, weights, |y, predicted| (y - predicted).powi(2))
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
    mean_of(&fit::targets(y)?, predicted, weights, |y, predicted| (y - predicted).abs())
}

/// The mean of |y − ŷ| / |y|. As in scikit-learn, |y| counts as at least 2⁻⁵².
pub fn mean_absolute_percentage_error<T: Float>(
    y: &[T],
    predicted: &[f64],
    weights: Option<&[f64]>,
) -> Result<f64> {
    mean_of(&fit::targets(y)?, predicted, weights, relative_error)
}

pub(super) fn relative_error(y: f64, predicted: f64) -> f64 {
    (y - predicted).abs() / y.abs().max(f64::EPSILON)
}

/// The mean [deviance](Tweedie::deviance): squared error for the `power` 0, Poisson's for 1 and gamma's for 2.
///
/// It also fails on a target or a prediction that the power does not allow.
pub fn mean_tweedie_deviance<T: Float>(
    y: &[T],
    predicted: &[f64],
    power: f64,
    weights: Option<&[f64]>,
) -> Result<f64> {
    Tweedie::check_power("power", power)?;
    let (y, counted) = (fit::targets(y)?, paired(y.len(), predicted.len(), weights)?);
    let mut rows = (0..y.len()).filter(|&row| counted.get(row) > 0.0);
    rows.try_for_each(|row| check_deviance(power, &y, predicted, row))?;
    mean_of(&y, predicted, weights, |y, mean| Tweedie::deviance(power, y, mean))
}

pub(super) fn check_deviance(power: f64, y: &[f64], predicted: &[f64], row: usize) -> Result<()> {
    if let Err(rule) = Tweedie::with_log_link(power).check_target(y[row]) {
        return Err(Error::input(format!("y has {}", y[row])).at_row(row).with_remedy(rule));
    } else if power != 0.0 && predicted[row] <= 0.0 {
        let error = Error::input(format!("the prediction is {}", predicted[row]));
        return Err(error.at_row(row).with_remedy("this deviance needs positive predictions"));
    }
    Ok(())
}

/// D² = 1 − deviance / that of the mean of y. For the `power` 0 it is R².
pub fn d2_tweedie<T: Float>(
    y: &[T],
    predicted: &[f64],
    power: f64,
    weights: Option<&[f64]>,
) -> Result<f64> {
    let (deviance, y) = (mean_tweedie_deviance(y, predicted, power, weights)?, fit::targets(y)?);
    if y.iter().all(|&value| value == y[0]) {
        return Ok(f64::from(deviance == 0.0));
    }
    let means = vec![paired(y.len(), y.len(), weights)?.mean(&y); y.len()];
    Ok(1.0 - deviance / mean_tweedie_deviance(&y, &means, power, weights)?)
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
    term: impl Fn(f64, f64) -> f64,
) -> Result<f64> {
    let weights = paired(y.len(), predicted.len(), weights)?;
    check::finite("the prediction", predicted)?;
    WeightedMean::of((0..y.len()).map(|i| (term(y[i], predicted[i]), weights.get(i)))).value()
}
