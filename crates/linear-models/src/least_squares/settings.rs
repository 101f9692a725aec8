//! The settings of least squares and ridge.

use serde::{Deserialize, Serialize};
use tuidao_core::settings::Settings;
use tuidao_core::{Monitor, setters};

use crate::penalty::penalty_unit;

/// Ordinary least squares, in closed form.
///
/// Where columns are collinear, or outnumber the rows, the result is the solution of least ‖β‖.
///
/// ```
/// use tuidao_linear_models::{LinearRegression, prelude::*};
///
/// let model = LinearRegression::new().fit(&[[0.0], [1.0], [2.0]], &[1.0, 3.0, 5.0])?;
/// assert!((model.coef()[0] - 2.0).abs() < 1e-14 && (model.intercept() - 1.0).abs() < 1e-14);
/// # Ok::<(), tuidao_linear_models::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LinearRegression {
    fit_intercept: bool,
    positive: bool,
    #[serde(skip)]
    monitor: Monitor,
}

impl Settings for LinearRegression {
    const ESTIMATOR: &'static str = "LinearRegression";
}

impl Default for LinearRegression {
    fn default() -> Self {
        Self { fit_intercept: true, positive: false, monitor: Monitor::default() }
    }
}

impl LinearRegression {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// Whether to fit b, or hold it at 0. Default: true.
        fit_intercept: bool,
        /// Whether to allow no negative coefficient. Default: false.
        positive: bool,
        /// A callback that can cancel the fit.
        monitor: Monitor,
    }

    /// The same model, as ridge with α = 0.
    pub(crate) fn to_ridge(&self) -> Ridge {
        let Self { fit_intercept, positive, monitor } = self.clone();
        Ridge { alpha: 0.0, fit_intercept, standardize: false, positive, monitor }
    }
}

/// Least squares with the penalty α‖β‖², which shrinks the coefficients.
///
/// ```
/// use tuidao_linear_models::{Ridge, prelude::*};
///
/// let model = Ridge::new().alpha(2.0).fit(&[[-1.0], [1.0]], &[-3.0, 3.0])?;
/// assert_eq!(model.coef(), [1.5]); // Σxy / (Σx² + α)
/// # Ok::<(), tuidao_linear_models::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ridge {
    pub(crate) alpha: f64,
    pub(crate) fit_intercept: bool,
    pub(crate) standardize: bool,
    pub(crate) positive: bool,
    #[serde(skip)]
    pub(crate) monitor: Monitor,
}

impl Settings for Ridge {
    const ESTIMATOR: &'static str = "Ridge";
}

impl Default for Ridge {
    fn default() -> Self {
        Self {
            alpha: 1.0,
            fit_intercept: true,
            standardize: false,
            positive: false,
            monitor: Monitor::default(),
        }
    }
}

impl Ridge {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// α, which weighs against the sum of squared errors, not their mean. Default: 1.
        alpha: f64,
        /// Whether to fit b, or hold it at 0. It is never penalised. Default: true.
        fit_intercept: bool,
        /// Whether to penalise as if each feature had variance 1. The coefficients stay in the
        /// units of the input. Default: false.
        standardize: bool,
        /// Whether to allow no negative coefficient. Default: false.
        positive: bool,
        /// A callback that can cancel the fit.
        monitor: Monitor,
    }

    /// The unit in which each coefficient is penalised, given the columns' centred `squares`.
    pub(super) fn penalty_units(&self, squares: &[f64], total_weight: f64) -> Vec<f64> {
        squares.iter().map(|s| penalty_unit(self.standardize, s / total_weight)).collect()
    }
}
