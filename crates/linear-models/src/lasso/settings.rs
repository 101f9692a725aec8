//! The settings of the lasso and the elastic net, and the penalties along a path.

use serde::{Deserialize, Serialize};
use tuidao_core::optimize::Stopping;
use tuidao_core::settings::Settings;
use tuidao_core::{Monitor, Result, check, setters};

/// Least squares with the penalty α‖β‖₁, which sets some coefficients to exactly 0.
///
/// It is the [`ElasticNet`] with `l1_ratio` 1.
///
/// ```
/// use tuidao_linear_models::{Lasso, prelude::*};
///
/// let x = [[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]];
/// let model = Lasso::new().alpha(0.5).fit(&x, &[3.25, 2.75, -2.75, -3.25])?;
/// assert_eq!(model.coef(), [2.5, 0.0]); // 3 and 0.25, each moved 0.5 towards 0
/// # Ok::<(), tuidao_linear_models::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Lasso {
    alpha: f64,
    fit_intercept: bool,
    standardize: bool,
    positive: bool,
    penalty_factors: Option<Vec<f64>>,
    tol: f64,
    max_iter: Option<usize>,
    #[serde(skip)]
    coef_init: Option<Vec<f64>>,
    #[serde(skip)]
    monitor: Monitor,
}

impl Settings for Lasso {
    const ESTIMATOR: &'static str = "Lasso";
}

impl Default for Lasso {
    fn default() -> Self {
        let ElasticNet {
            alpha,
            fit_intercept,
            standardize,
            positive,
            penalty_factors,
            tol,
            max_iter,
            coef_init,
            monitor,
            ..
        } = ElasticNet::default();
        Self {
            alpha,
            fit_intercept,
            standardize,
            positive,
            penalty_factors,
            tol,
            max_iter,
            coef_init,
            monitor,
        }
    }
}

impl Lasso {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// See [`ElasticNet::alpha`].
        alpha: f64,
        /// See [`ElasticNet::fit_intercept`].
        fit_intercept: bool,
        /// See [`ElasticNet::standardize`].
        standardize: bool,
        /// See [`ElasticNet::positive`].
        positive: bool,
        /// See [`ElasticNet::penalty_factors`].
        penalty_factors: impl Into<Option<Vec<f64>>>,
        /// See [`ElasticNet::tol`].
        tol: f64,
        /// See [`ElasticNet::max_iter`].
        max_iter: impl Into<Option<usize>>,
        /// See [`ElasticNet::coef_init`].
        coef_init: impl Into<Option<Vec<f64>>>,
        /// See [`ElasticNet::monitor`].
        monitor: Monitor,
    }

    /// The same model, as an elastic net.
    pub(crate) fn to_net(&self) -> ElasticNet {
        let Self {
            alpha,
            fit_intercept,
            standardize,
            positive,
            penalty_factors,
            tol,
            max_iter,
            coef_init,
            monitor,
        } = self.clone();
        ElasticNet {
            alpha,
            l1_ratio: 1.0,
            fit_intercept,
            standardize,
            positive,
            penalty_factors,
            tol,
            max_iter,
            coef_init,
            monitor,
        }
    }
}

/// Least squares with a mix of the lasso's and ridge's penalties.
///
/// ```
/// use tuidao_linear_models::{ElasticNet, prelude::*};
///
/// let x = [[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]];
/// let model = ElasticNet::new().alpha(1.0).l1_ratio(0.5).fit(&x, &[3.25, 2.75, -2.75, -3.25])?;
/// // 3 and 0.25 each move 0.5 towards 0, and are then divided by 1.5.
/// assert!((model.coef()[0] - 2.5 / 1.5).abs() < 1e-9 && model.coef()[1] == 0.0);
/// # Ok::<(), tuidao_linear_models::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ElasticNet {
    pub(crate) alpha: f64,
    pub(crate) l1_ratio: f64,
    pub(crate) fit_intercept: bool,
    pub(crate) standardize: bool,
    pub(crate) positive: bool,
    pub(crate) penalty_factors: Option<Vec<f64>>,
    pub(crate) tol: f64,
    pub(crate) max_iter: Option<usize>,
    #[serde(skip)]
    pub(crate) coef_init: Option<Vec<f64>>,
    #[serde(skip)]
    pub(crate) monitor: Monitor,
}

impl Settings for ElasticNet {
    const ESTIMATOR: &'static str = "ElasticNet";
}

impl Default for ElasticNet {
    fn default() -> Self {
        Self {
            alpha: 1.0,
            l1_ratio: 0.5,
            fit_intercept: true,
            standardize: false,
            positive: false,
            penalty_factors: None,
            tol: 1e-10,
            max_iter: None,
            coef_init: None,
            monitor: Monitor::default(),
        }
    }
}

impl ElasticNet {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// α, which weighs against half the mean squared error. Default: 1.
        alpha: f64,
        /// ρ: 1 is the lasso and 0 is ridge. Default: 0.5.
        l1_ratio: f64,
        /// Whether to fit b, or hold it at 0. It is never penalised. Default: true.
        fit_intercept: bool,
        /// Whether to penalise as if each feature had variance 1. The coefficients stay in the
        /// units of the input. Default: false.
        standardize: bool,
        /// Whether to allow no negative coefficient. With α = 0 this is non-negative least
        /// squares. Default: false.
        positive: bool,
        /// A factor on each feature's penalty; 0 leaves it unpenalised. Default: all 1.
        penalty_factors: impl Into<Option<Vec<f64>>>,
        /// The fit ends when the duality gap is at most this times the variance of y. Default: 10⁻¹⁰.
        tol: f64,
        /// A budget of coordinate sweeps, after which the model comes back marked as not converged.
        /// Default: none.
        max_iter: impl Into<Option<usize>>,
        /// The coefficients to start from, one target after another. It is not saved. Default: all 0.
        coef_init: impl Into<Option<Vec<f64>>>,
        /// A callback that hears of progress and can cancel the fit.
        monitor: Monitor,
    }

    pub(super) fn stopping(&self) -> Stopping {
        Stopping { tol: self.tol, max_iter: self.max_iter }
    }

    /// Checks all that does not depend on the data.
    pub(crate) fn check(&self) -> Result<()> {
        check::non_negative("alpha", self.alpha)?;
        check::unit_interval("l1_ratio", self.l1_ratio)?;
        self.stopping().check()?;
        check::finite("coef_init", self.coef_init.as_deref().unwrap_or_default())?;
        let mut factors = self.penalty_factors.iter().flatten();
        factors.try_for_each(|&factor| check::non_negative("penalty_factors", factor))
    }
}

/// The values of α along a path.
#[derive(Clone, Debug, PartialEq)]
pub enum Alphas {
    /// Evenly spaced in logarithm, down from the smallest α that zeroes every penalised coefficient.
    Grid {
        /// How many values.
        count: usize,
        /// The last value over the first.
        eps: f64,
    },
    /// These values, which are taken from the largest down.
    Given(Vec<f64>),
}

impl Alphas {
    /// The grid of glmnet and scikit-learn: 100 values over three decades.
    pub(crate) const COUNT: usize = 100;
    pub(crate) const EPS: f64 = 1e-3;
}

impl Default for Alphas {
    fn default() -> Self {
        Self::Grid { count: Self::COUNT, eps: Self::EPS }
    }
}

impl From<Vec<f64>> for Alphas {
    fn from(values: Vec<f64>) -> Self {
        Self::Given(values)
    }
}
