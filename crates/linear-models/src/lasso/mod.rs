//! The lasso and the elastic net:
//!
//! ```text
//! min  Σ wᵢ(yᵢ − b − xᵢᵀβ)² / 2Σw  +  α Σⱼ fⱼ (ρ|βⱼ| + (1 − ρ) βⱼ² / 2),
//! ```
//!
//! where ρ is `l1_ratio` and fⱼ a feature's penalty factor. As in least squares, centring removes b.
//!
//! `coordinate` derives the update and `gap` the proof of optimality. `solver` applies them to a
//! working set of features, which `gram` or `columns` holds.

mod columns;
pub(crate) mod coordinate;
mod gap;
pub(crate) mod gram;
mod solver;
mod source;
mod support;

use tuidao_core::fit::{self, checked_shapes};
use tuidao_core::matrix::Float;
use tuidao_core::moments::Table;
use tuidao_core::optimize::Stopping;
use tuidao_core::prelude::*;
use tuidao_core::stream::Data;
use tuidao_core::{Weights, check, setters};

use self::solver::Solver;
use crate::model::Fitted;
use crate::{Error, LinearModel, MultiLinearModel, Result};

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
#[derive(Clone, Debug)]
pub struct Lasso {
    pub(crate) net: ElasticNet,
}

impl Default for Lasso {
    fn default() -> Self {
        Self { net: ElasticNet::new().l1_ratio(1.0) }
    }
}

impl Lasso {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        in net;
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
        /// See [`ElasticNet::monitor`].
        monitor: Monitor,
    }

    /// See [`ElasticNet::fit_targets`].
    pub fn fit_targets(
        &self,
        x: impl AsMatrix,
        y: impl AsMatrix,
        weights: Option<&[f64]>,
    ) -> Result<MultiLinearModel> {
        self.net.fit_targets(x, y, weights)
    }

    /// See [`ElasticNet::path`].
    pub fn path<T: Float>(
        &self,
        x: impl AsMatrix,
        y: &[T],
        weights: Option<&[f64]>,
        alphas: impl Into<Alphas>,
    ) -> Result<Path> {
        self.net.path(x, y, weights, alphas)
    }
}

impl<T: Float> Fit<T> for Lasso {
    type Model = LinearModel;

    fn fit_checked(&self, x: &Matrix, y: &[T], weights: &Weights) -> Result<LinearModel> {
        self.net.fit_checked(x, y, weights)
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
#[derive(Clone, Debug)]
pub struct ElasticNet {
    alpha: f64,
    pub(crate) l1_ratio: f64,
    fit_intercept: bool,
    standardize: bool,
    positive: bool,
    penalty_factors: Option<Vec<f64>>,
    tol: f64,
    max_iter: Option<usize>,
    pub(crate) monitor: Monitor,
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
            monitor: Monitor::default(),
        }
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

impl Default for Alphas {
    fn default() -> Self {
        Self::Grid { count: 100, eps: 1e-3 }
    }
}

impl From<Vec<f64>> for Alphas {
    fn from(values: Vec<f64>) -> Self {
        Self::Given(values)
    }
}

/// The models along a regularisation path.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Path {
    /// The values of α, from the largest down.
    pub alphas: Vec<f64>,
    /// The model for each.
    pub models: Vec<LinearModel>,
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
        /// A callback that hears of progress and can cancel the fit.
        monitor: Monitor,
    }

    /// Fits each column of `y` on its own.
    ///
    /// Fails as [`Fit::fit`] does.
    pub fn fit_targets(
        &self,
        x: impl AsMatrix,
        y: impl AsMatrix,
        weights: Option<&[f64]>,
    ) -> Result<MultiLinearModel> {
        MultiLinearModel::fit(x, y, weights, |data| self.solve_each(data))
    }

    /// The fit of each target.
    pub(crate) fn solve_each(&self, data: Data) -> Result<Vec<Fitted>> {
        self.check_before_reading()?;
        let solve = |target| Ok(Solver::new(self, data, target)?.path(&[self.alpha])?.remove(0));
        (0..data.n_targets()).map(solve).collect()
    }

    /// Fits a model for each of `alphas`, in place of [`alpha`](Self::alpha), each from the last.
    ///
    /// Fails as [`Fit::fit`] does, or if an α is out of range.
    pub fn path<T: Float>(
        &self,
        x: impl AsMatrix,
        y: &[T],
        weights: Option<&[f64]>,
        alphas: impl Into<Alphas>,
    ) -> Result<Path> {
        let (x, weights) = checked_shapes(&x, weights)?;
        check::one_per_row("y", y.len(), x.nrows())?;
        self.path_checked(
            Data::Rows(&Table { x: &x, targets: &[&fit::targets(y)?], weights: &weights }),
            &alphas.into(),
        )
    }

    pub(crate) fn path_checked(&self, data: Data, alphas: &Alphas) -> Result<Path> {
        let mut solver = Solver::new(self, data, 0)?;
        let alphas = solver.alphas(alphas)?;
        let models =
            solver.path(&alphas)?.into_iter().map(Fitted::into_model).collect::<Result<_>>()?;
        Ok(Path { alphas, models })
    }

    /// The values that `alphas` stands for on this table.
    pub(crate) fn alphas_on(&self, table: &Table, alphas: &Alphas) -> Result<Vec<f64>> {
        Solver::new(self, Data::Rows(table), 0)?.alphas(alphas)
    }

    /// The fit for each of `alphas`, which fall.
    pub(crate) fn solve(&self, table: &Table, alphas: &[f64]) -> Result<Vec<Fitted>> {
        Solver::new(self, Data::Rows(table), 0)?.path(alphas)
    }

    fn stopping(&self) -> Stopping {
        Stopping { tol: self.tol, max_iter: self.max_iter }
    }

    pub(crate) fn check_before_reading(&self) -> Result<()> {
        check::non_negative("alpha", self.alpha)?;
        self.check(None)
    }

    fn check(&self, n_features: Option<usize>) -> Result<()> {
        check::unit_interval("l1_ratio", self.l1_ratio)?;
        self.stopping().check()?;
        let Some(factors) = &self.penalty_factors else { return Ok(()) };
        if let Some(p) = n_features.filter(|&p| p != factors.len()) {
            let problem = format!("has {} values for {p} columns", factors.len());
            return Err(Error::parameter("penalty_factors", problem));
        }
        factors.iter().try_for_each(|&factor| check::non_negative("penalty_factors", factor))
    }
}

impl<T: Float> Fit<T> for ElasticNet {
    type Model = LinearModel;

    fn fit_checked(&self, x: &Matrix, y: &[T], weights: &Weights) -> Result<LinearModel> {
        self.solve_each(Data::Rows(&Table { x, targets: &[&fit::targets(y)?], weights }))?
            .remove(0)
            .into_model()
    }
}
