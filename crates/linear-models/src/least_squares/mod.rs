//! Least squares and ridge:  min Σ wᵢ(yᵢ − b − xᵢᵀβ)² + α‖β‖².
//!
//! The derivative in b is zero at b = ȳ − x̄ᵀβ, so centring x and y removes b. With X and y centred
//! and each row scaled by √wᵢ, the derivative in β is zero where
//!
//! ```text
//! (XᵀX + αI) β = Xᵀy.
//! ```
//!
//! `tall` solves these normal equations, and `wide` their dual when columns outnumber rows. Each
//! checks what its fast method loses, and falls back on the QR factorisation in `careful`. `refine`
//! wins back the last digits, and `request` is what a fit asks of rows that are not in memory.

mod careful;
mod inference;
mod pivoted;
mod refine;
mod request;
mod rows;
mod tall;
mod wide;

use tuidao_core::fit;
use tuidao_core::matrix::{Float, Schema};
use tuidao_core::moments::Table;
use tuidao_core::prelude::*;
use tuidao_core::stream::Data;
use tuidao_core::{Weights, check, setters};

pub(crate) use self::careful::noise_level;
pub use self::inference::LeastSquaresSummary;
pub use self::request::LeastSquaresRequest;
pub(crate) use self::rows::{Centring, Rows};
use crate::affine::Affine;
use crate::model::Fitted;
use crate::{ElasticNet, LinearModel, MultiLinearModel, Result};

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
#[derive(Clone, Debug)]
pub struct LinearRegression {
    pub(crate) ridge: Ridge,
}

impl Default for LinearRegression {
    fn default() -> Self {
        Self { ridge: Ridge::new().alpha(0.0) }
    }
}

impl LinearRegression {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        in ridge;
        /// Whether to fit b, or hold it at 0. Default: true.
        fit_intercept: bool,
        /// Whether to allow no negative coefficient. Default: false.
        positive: bool,
        /// A callback that can cancel the fit.
        monitor: Monitor,
    }

    /// Fits each column of `y`, with one factorisation for all.
    ///
    /// Fails as [`Fit::fit`] does.
    pub fn fit_targets(
        &self,
        x: impl AsMatrix,
        y: impl AsMatrix,
        weights: Option<&[f64]>,
    ) -> Result<MultiLinearModel> {
        self.ridge.fit_targets(x, y, weights)
    }
}

impl<T: Float> Fit<T> for LinearRegression {
    type Model = LinearModel;

    fn fit_checked(&self, x: &Matrix, y: &[T], weights: &Weights) -> Result<LinearModel> {
        self.ridge.fit_checked(x, y, weights)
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
#[derive(Clone, Debug)]
pub struct Ridge {
    alpha: f64,
    pub(crate) fit_intercept: bool,
    standardize: bool,
    pub(crate) positive: bool,
    pub(crate) monitor: Monitor,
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

    /// Fits each column of `y`, with one factorisation for all.
    ///
    /// Fails as [`Fit::fit`] does.
    pub fn fit_targets(
        &self,
        x: impl AsMatrix,
        y: impl AsMatrix,
        weights: Option<&[f64]>,
    ) -> Result<MultiLinearModel> {
        MultiLinearModel::fit(x, y, weights, |data| self.solve(data))
    }

    /// The fit of each target.
    pub(crate) fn solve(&self, data: Data) -> Result<Vec<Fitted>> {
        self.solve_each(data, &[self.alpha])
    }

    /// The fit of each target, for each of `alphas` in turn.
    pub(crate) fn solve_each(&self, data: Data, alphas: &[f64]) -> Result<Vec<Fitted>> {
        alphas.iter().try_for_each(|&alpha| check::non_negative("alpha", alpha))?;
        if self.positive {
            // A wall at 0 has no closed form; it is the elastic net's with no L1 penalty.
            let net =
                ElasticNet::new().l1_ratio(0.0).positive(true).fit_intercept(self.fit_intercept);
            let net = net.standardize(self.standardize).monitor(self.monitor.silent());
            let fits = alphas
                .iter()
                .map(|alpha| net.clone().alpha(alpha / data.total_weight()).solve_each(data));
            return Ok(fits.collect::<Result<Vec<_>>>()?.concat());
        }
        let (schema, mut fits) = (data.schema()?, Vec::new());
        let with = |&alpha: &f64| self.clone().alpha(alpha);
        if let Data::Rows(table) = data
            && table.x.ncols() > data.n_rows()
        {
            for settings in alphas.iter().map(with) {
                fits.extend(wide::solve(&settings, table)?.into_fits(&settings, &schema));
            }
            return Ok(fits);
        }
        let scatter = data.scatter(&self.monitor)?;
        for settings in alphas.iter().map(with) {
            let solution = tall::Problem::new(&settings, data, &scatter)?.solve()?;
            fits.extend(solution.into_fits(&settings, &schema));
        }
        Ok(fits)
    }

    /// The unit in which each coefficient is penalised, given the columns' centred `squares`.
    fn units(&self, squares: &[f64], total_weight: f64) -> Vec<f64> {
        squares.iter().map(|s| penalty_unit(self.standardize, s / total_weight)).collect()
    }
}

impl<T: Float> Fit<T> for Ridge {
    type Model = LinearModel;

    fn fit_checked(&self, x: &Matrix, y: &[T], weights: &Weights) -> Result<LinearModel> {
        self.solve(Data::Rows(&Table { x, targets: &[&fit::targets(y)?], weights }))?
            .remove(0)
            .into_model()
    }
}

/// A penalty applies to βⱼ times this: the feature's standard deviation if `standardize`, else 1.
pub(crate) fn penalty_unit(standardize: bool, variance: f64) -> f64 {
    if standardize && variance > 0.0 { variance.sqrt() } else { 1.0 }
}

/// A function for each target, and the rank of the features.
struct Solution {
    functions: Vec<Affine>,
    rank: usize,
}

impl Solution {
    fn into_fits(self, settings: &Ridge, schema: &Schema) -> Vec<Fitted> {
        let rank = (settings.alpha == 0.0).then_some(self.rank);
        let fit = |function| Fitted { rank, ..Fitted::new(schema.clone(), function) };
        self.functions.into_iter().map(fit).collect()
    }
}

/// Below this smallest eigenvalue, a Gram matrix of unit diagonal has lost too much to refine.
const SAFE_EIGENVALUE: f64 = 1e-9;

/// `values` at the positions `at` of `len` zeros.
pub(crate) fn spread(values: &[f64], at: &[usize], len: usize) -> Vec<f64> {
    let mut all = vec![0.0; len];
    at.iter().zip(values).for_each(|(&j, &value)| all[j] = value);
    all
}
