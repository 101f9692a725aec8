//! The settings of the searches for a penalty.

use serde::{Deserialize, Serialize};
use tuidao_core::Monitor;
use tuidao_core::settings::Settings;

use super::folds::Folds;
use crate::lasso::{Alphas, ElasticNet, Lasso};
use crate::least_squares::Ridge;

/// Ridge regression with α chosen by cross-validation.
///
/// The result's [`search`](crate::LinearModel::search) has each candidate's loss: the mean squared error
/// under leave-one-out, and 1 − R² under folds, as in scikit-learn.
///
/// ```
/// use tuidao_linear_models::{RidgeCv, prelude::*};
///
/// let x = [[0.0], [1.0], [2.0], [3.0]];
/// let model = RidgeCv::new().alphas([0.01, 100.0]).fit(&x, &[0.1, 0.9, 2.1, 2.9])?;
/// assert_eq!(model.search().map(|search| search.alpha()), Some(0.01));
/// # Ok::<(), tuidao_linear_models::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RidgeCv {
    pub(super) alphas: Option<Vec<f64>>,
    pub(super) starting_alphas: Option<Vec<f64>>,
    pub(super) cv: Option<Folds>,
    fit_intercept: bool,
    standardize: bool,
    positive: bool,
    #[serde(skip)]
    monitor: Monitor,
}

impl Settings for RidgeCv {
    const ESTIMATOR: &'static str = "RidgeCV";
}

impl Default for RidgeCv {
    fn default() -> Self {
        let Ridge { fit_intercept, standardize, positive, monitor, .. } = Ridge::default();
        Self {
            alphas: None,
            starting_alphas: None,
            cv: None,
            fit_intercept,
            standardize,
            positive,
            monitor,
        }
    }
}

impl RidgeCv {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The other settings of the model, and its monitor; its own α is replaced.
    #[must_use]
    pub fn ridge(self, ridge: Ridge) -> Self {
        let Ridge { fit_intercept, standardize, positive, monitor, .. } = ridge;
        Self { fit_intercept, standardize, positive, monitor, ..self }
    }

    /// The only candidates. Under leave-one-out each must be above 0. Default: a search from
    /// [`starting_alphas`](Self::starting_alphas).
    #[must_use]
    pub fn alphas(self, alphas: impl Into<Vec<f64>>) -> Self {
        Self { alphas: Some(alphas.into()), ..self }
    }

    /// The first candidates, at least two. While the best is at an end of the list and the loss still
    /// falls, the list goes on by the ratio at that end. Default: 0.1, 1 and 10.
    #[must_use]
    pub fn starting_alphas(self, alphas: impl Into<Vec<f64>>) -> Self {
        Self { starting_alphas: Some(alphas.into()), ..self }
    }

    /// The folds. Default: leave-one-out in closed form, or 5 folds for rows that have groups or times, and for a sparse
    /// table of over 4,096 rows and columns, or whose columns are in very unlike units.
    #[must_use]
    pub fn cv(self, folds: impl Into<Folds>) -> Self {
        Self { cv: Some(folds.into()), ..self }
    }

    /// A callback that can cancel the search.
    #[must_use]
    pub fn monitor(self, monitor: Monitor) -> Self {
        Self { monitor, ..self }
    }

    pub(super) fn to_ridge(&self) -> Ridge {
        let Self { fit_intercept, standardize, positive, .. } = *self;
        Ridge { alpha: 0.0, fit_intercept, standardize, positive, monitor: self.monitor.clone() }
    }
}

/// `alphas` as scikit-learn takes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a count or a list of numbers")]
pub(super) enum Candidates {
    Count(usize),
    Values(Vec<f64>),
}

/// `l1_ratio` as scikit-learn takes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a number or a list of numbers")]
enum L1Ratios {
    One(f64),
    Several(Vec<f64>),
}

/// The lasso with α chosen by cross-validation along a path.
///
/// ```
/// use tuidao_linear_models::{LassoCv, prelude::*};
///
/// let x: Vec<[f64; 2]> = (0..50).map(|i| [f64::from(i % 7), f64::from(i % 5)]).collect();
/// let y: Vec<f64> = x.iter().map(|row| 3.0 * row[0]).collect();
/// let model = LassoCv::new().fit(&x, &y)?;
/// assert!(model.search().is_some_and(|search| search.alpha() < 0.1));
/// assert!((model.coef()[0] - 3.0).abs() < 0.05);
/// # Ok::<(), tuidao_linear_models::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LassoCv {
    eps: Option<f64>,
    alphas: Option<Candidates>,
    pub(super) cv: Option<Folds>,
    fit_intercept: bool,
    standardize: bool,
    positive: bool,
    penalty_factors: Option<Vec<f64>>,
    tol: f64,
    max_iter: Option<usize>,
    #[serde(skip)]
    monitor: Monitor,
}

impl Settings for LassoCv {
    const ESTIMATOR: &'static str = "LassoCV";
}

impl Default for LassoCv {
    fn default() -> Self {
        Self::from_net_search(ElasticNetCv::default())
    }
}

impl LassoCv {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The other settings of the model, and its monitor; its own α is replaced.
    #[must_use]
    pub fn lasso(self, lasso: Lasso) -> Self {
        Self::from_net_search(self.into_net_search().net(lasso.to_net()))
    }

    /// See [`ElasticNetCv::alphas`].
    #[must_use]
    pub fn alphas(self, alphas: impl Into<Alphas>) -> Self {
        Self::from_net_search(self.into_net_search().alphas(alphas))
    }

    /// See [`ElasticNetCv::cv`].
    #[must_use]
    pub fn cv(self, folds: impl Into<Folds>) -> Self {
        Self { cv: Some(folds.into()), ..self }
    }

    /// See [`ElasticNetCv::monitor`].
    #[must_use]
    pub fn monitor(self, monitor: Monitor) -> Self {
        Self { monitor, ..self }
    }

    fn from_net_search(search: ElasticNetCv) -> Self {
        let ElasticNetCv {
            eps,
            alphas,
            cv,
            fit_intercept,
            standardize,
            positive,
            penalty_factors,
            tol,
            max_iter,
            monitor,
            ..
        } = search;
        Self {
            eps,
            alphas,
            cv,
            fit_intercept,
            standardize,
            positive,
            penalty_factors,
            tol,
            max_iter,
            monitor,
        }
    }

    pub(super) fn into_net_search(self) -> ElasticNetCv {
        let Self {
            eps,
            alphas,
            cv,
            fit_intercept,
            standardize,
            positive,
            penalty_factors,
            tol,
            max_iter,
            monitor,
        } = self;
        ElasticNetCv {
            l1_ratio: L1Ratios::One(1.0),
            eps,
            alphas,
            cv,
            fit_intercept,
            standardize,
            positive,
            penalty_factors,
            tol,
            max_iter,
            monitor,
        }
    }
}

/// The elastic net with α, and optionally the L1 share, chosen by cross-validation along paths.
///
/// The result's [`search`](crate::LinearModel::search) has each candidate's mean squared errors.
///
/// ```
/// use tuidao_linear_models::{ElasticNetCv, prelude::*};
///
/// let x: Vec<[f64; 2]> = (0..50).map(|i| [f64::from(i % 7), f64::from(i % 5)]).collect();
/// let y: Vec<f64> = x.iter().map(|row| 3.0 * row[0]).collect();
/// let model = ElasticNetCv::new().fit(&x, &y)?;
/// assert!(model.search().is_some_and(|search| search.alpha() < 0.1));
/// assert!((model.coef()[0] - 3.0).abs() < 0.05);
/// # Ok::<(), tuidao_linear_models::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ElasticNetCv {
    l1_ratio: L1Ratios,
    eps: Option<f64>,
    alphas: Option<Candidates>,
    pub(super) cv: Option<Folds>,
    fit_intercept: bool,
    standardize: bool,
    positive: bool,
    penalty_factors: Option<Vec<f64>>,
    tol: f64,
    max_iter: Option<usize>,
    #[serde(skip)]
    monitor: Monitor,
}

impl Settings for ElasticNetCv {
    const ESTIMATOR: &'static str = "ElasticNetCV";
}

impl Default for ElasticNetCv {
    fn default() -> Self {
        let ElasticNet {
            l1_ratio,
            fit_intercept,
            standardize,
            positive,
            penalty_factors,
            tol,
            max_iter,
            monitor,
            ..
        } = ElasticNet::default();
        Self {
            l1_ratio: L1Ratios::One(l1_ratio),
            eps: None,
            alphas: None,
            cv: None,
            fit_intercept,
            standardize,
            positive,
            penalty_factors,
            tol,
            max_iter,
            monitor,
        }
    }
}

impl ElasticNetCv {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The other settings of the model, and its monitor; its own α is replaced.
    #[must_use]
    pub fn net(self, net: ElasticNet) -> Self {
        let ElasticNet {
            l1_ratio,
            fit_intercept,
            standardize,
            positive,
            penalty_factors,
            tol,
            max_iter,
            monitor,
            ..
        } = net;
        let l1_ratio = match self.l1_ratio {
            L1Ratios::One(_) => L1Ratios::One(l1_ratio),
            several => several,
        };
        Self {
            l1_ratio,
            fit_intercept,
            standardize,
            positive,
            penalty_factors,
            tol,
            max_iter,
            monitor,
            ..self
        }
    }

    /// The only candidates for α. Default: a grid of 100 over three decades, which goes on while its
    /// last α is the best and the loss still falls.
    #[must_use]
    pub fn alphas(self, alphas: impl Into<Alphas>) -> Self {
        match alphas.into() {
            Alphas::Grid { count, eps } => {
                Self { alphas: Some(Candidates::Count(count)), eps: Some(eps), ..self }
            }
            Alphas::Given(values) => Self { alphas: Some(Candidates::Values(values)), ..self },
        }
    }

    /// The candidates for the L1 share. Default: only that of [`net`](Self::net).
    #[must_use]
    pub fn l1_ratios(self, l1_ratios: impl Into<Vec<f64>>) -> Self {
        Self { l1_ratio: L1Ratios::Several(l1_ratios.into()), ..self }
    }

    /// The folds. Default: 5.
    #[must_use]
    pub fn cv(self, folds: impl Into<Folds>) -> Self {
        Self { cv: Some(folds.into()), ..self }
    }

    /// A callback that hears of progress and can cancel the search.
    #[must_use]
    pub fn monitor(self, monitor: Monitor) -> Self {
        Self { monitor, ..self }
    }

    /// The grid, if the settings fix one.
    pub(super) fn fixed_alphas(&self) -> Option<Alphas> {
        match (self.alphas.clone(), self.eps) {
            (None, None) => None,
            (None, Some(eps)) => Some(Alphas::Grid { count: Alphas::COUNT, eps }),
            (Some(Candidates::Count(count)), eps) => {
                Some(Alphas::Grid { count, eps: eps.unwrap_or(Alphas::EPS) })
            }
            (Some(Candidates::Values(values)), _) => Some(Alphas::Given(values)),
        }
    }

    /// The model of each candidate L1 share.
    pub(super) fn nets(&self) -> Vec<ElasticNet> {
        let Self {
            l1_ratio,
            fit_intercept,
            standardize,
            positive,
            penalty_factors,
            tol,
            max_iter,
            monitor,
            ..
        } = self.clone();
        let net = ElasticNet {
            fit_intercept,
            standardize,
            positive,
            penalty_factors,
            tol,
            max_iter,
            monitor,
            ..ElasticNet::default()
        };
        match l1_ratio {
            L1Ratios::One(ratio) => vec![net.l1_ratio(ratio)],
            L1Ratios::Several(ratios) => {
                ratios.iter().map(|&ratio| net.clone().l1_ratio(ratio)).collect()
            }
        }
    }
}
