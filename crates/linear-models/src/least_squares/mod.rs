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
//! checks what its fast method loses, and falls back on the QR factorisation in `careful`.

mod careful;
mod pivoted;
mod refine;
mod tall;
mod wide;

use tuidao_core::fit::{self, checked_shapes};
use tuidao_core::matrix::Float;
use tuidao_core::moments::Table;
use tuidao_core::prelude::*;
use tuidao_core::{Weights, check, setters};

use crate::affine::Affine;
use crate::model::Fitted;
use crate::{LinearModel, MultiLinearModel, Result};

/// Ordinary least squares, in closed form.
///
/// Where columns are collinear, or outnumber the rows, the result is the solution of least ‖β‖.
#[derive(Clone, Debug)]
pub struct LinearRegression {
    ridge: Ridge,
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
        /// A callback that can cancel the fit.
        monitor: Monitor,
    }

    /// Fits each column of `y`, with one factorisation for all.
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
    fit_intercept: bool,
    standardize: bool,
    monitor: Monitor,
}

impl Default for Ridge {
    fn default() -> Self {
        Self { alpha: 1.0, fit_intercept: true, standardize: false, monitor: Monitor::default() }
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
        /// A callback that can cancel the fit.
        monitor: Monitor,
    }

    /// Fits each column of `y`, with one factorisation for all.
    pub fn fit_targets(
        &self,
        x: impl AsMatrix,
        y: impl AsMatrix,
        weights: Option<&[f64]>,
    ) -> Result<MultiLinearModel> {
        let ((x, weights), y) = (checked_shapes(&x, weights)?, y.as_matrix()?.to_dmatrix());
        check::one_per_row("y", y.nrows(), x.nrows())?;
        let targets: Vec<&[f64]> = y.as_slice().chunks(y.nrows()).collect();
        targets.iter().try_for_each(|target| check::finite("y", target))?;
        let fitted = self.solve(&Table { x: &x, targets: &targets, weights: &weights })?;
        MultiLinearModel::new(fitted.into_iter().map(Fitted::into_model).collect::<Result<_>>()?)
    }

    fn solve(&self, table: &Table) -> Result<Vec<Fitted>> {
        check::non_negative("alpha", self.alpha)?;
        table.x.check_numbers()?;
        let is_wide = table.x.ncols() > table.weights.n_positive();
        let Solution { functions, rank } =
            if is_wide { wide::solve(self, table) } else { tall::solve(self, table) }?;
        let (schema, rank) = (table.x.schema()?, (self.alpha == 0.0).then_some(rank));
        Ok(functions
            .into_iter()
            .map(|f| Fitted { rank, ..Fitted::new(schema.clone(), f) })
            .collect())
    }

    /// The unit in which each coefficient is penalised, given the columns' centred `squares`.
    fn units(&self, squares: &[f64], total_weight: f64) -> Vec<f64> {
        squares.iter().map(|s| penalty_unit(self.standardize, s / total_weight)).collect()
    }
}

impl<T: Float> Fit<T> for Ridge {
    type Model = LinearModel;

    fn fit_checked(&self, x: &Matrix, y: &[T], weights: &Weights) -> Result<LinearModel> {
        self.solve(&Table { x, targets: &[&fit::targets(y)?], weights })?.remove(0).into_model()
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

/// Below this smallest eigenvalue, a Gram matrix of unit diagonal has lost too much to refine.
const SAFE_EIGENVALUE: f64 = 1e-9;

/// `values` at the positions `at` of `len` zeros.
pub(crate) fn spread(values: &[f64], at: &[usize], len: usize) -> Vec<f64> {
    let mut all = vec![0.0; len];
    at.iter().zip(values).for_each(|(&j, &value)| all[j] = value);
    all
}
