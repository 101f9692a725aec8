//! Least squares with at least as many rows as columns, by the normal equations.
//!
//! One pass forms the centred XᵀX and Xᵀy, and Cholesky solves the normal equations. Forming XᵀX
//! squares the condition number, so the factor is asked what that has cost. If little, the
//! solution is refined. If much, a second pass makes the R of a QR factorisation instead.
//!
//! A summary holds R already, but has no rows to refine on. So it takes Cholesky's method only where
//! that needs no refinement.

use tuidao_core::Result;
use tuidao_core::linalg::faer::Mat;
use tuidao_core::linalg::{Cholesky, Scatter, absorb_rows, as_rows, ensure_matrices};
use tuidao_core::split::select;
use tuidao_core::stream::{BatchSource, GramSource};

use super::min_norm::{self, Factorised, SAFE_EIGENVALUE, noise_level};
use super::refine::{Estimate, Refinement, residual_products};
use super::request::LeastSquaresRequest;
use super::settings::Ridge;
use crate::affine::Affine;
use crate::double_double::DoubleDouble;
use crate::model::Solution;
use crate::vectors::expand;

/// If the values times the targets are more than this, a fit is refined only if it may have fewer than 11 right digits.
const ALWAYS_REFINED: usize = 1 << 22;
/// The relative error that leaves those digits.
const TARGET_ERROR: f64 = 1e-11;

/// (XᵀX + αI)β = Xᵀy, for each target.
pub(super) struct NormalEquations<'a> {
    settings: &'a Ridge,
    data: GramSource<'a>,
    /// The rows behind a summary, if they can be read again.
    source: Option<&'a dyn BatchSource<LeastSquaresRequest>>,
    scatter: &'a Scatter,
    /// √Σw times the means, the row that undoes the centring; or zeros if there is an intercept.
    offset_row: Vec<f64>,
    /// The α of each column.
    penalties: Vec<f64>,
    /// For each column, the length below which a part of it is rounding error.
    noise: Vec<f64>,
}

impl<'a> NormalEquations<'a> {
    pub fn new(settings: &'a Ridge, data: GramSource<'a>, scatter: &'a Scatter) -> Result<Self> {
        let (p, total) = (scatter.matrix.ncols() - data.n_targets(), scatter.mean.weight());
        let (squares, means) = (scatter.diagonal(), scatter.mean.values());
        let offsets: Vec<f64> = means.iter().map(|mean| total.sqrt() * mean).collect();
        let offset_row =
            if settings.fit_intercept { vec![0.0; means.len()] } else { offsets.clone() };
        let penalties: Vec<f64> = settings
            .penalty_units(&squares[..p], total)
            .iter()
            .map(|u| settings.alpha * u * u)
            .collect();
        let length = |j: usize| (squares[j] + offset_row[j].powi(2) + penalties[j]).sqrt();
        let noise: Vec<f64> = (0..p)
            .map(|j| noise_level(length(j), offsets[j], data.rounding_error_factor()))
            .collect();
        if noise.iter().any(|noise| !noise.is_finite()) {
            return Err(tuidao_core::Error::overflow());
        }
        ensure_matrices(1, means.len(), means.len())?;
        Ok(Self { settings, data, source: None, scatter, offset_row, penalties, noise })
    }

    pub fn with_source(self, source: &'a dyn BatchSource<LeastSquaresRequest>) -> Self {
        Self { source: Some(source), ..self }
    }

    pub fn solve(&self) -> Result<Vec<Solution>> {
        self.finish(&self.by_cholesky()?.map_or_else(|| self.by_qr(), Ok)?)
    }

    fn by_cholesky(&self) -> Result<Option<Factorised>> {
        let p = self.noise.len();
        let product = |i: usize, j: usize| {
            self.scatter.matrix[(i, j)] + self.offset_row[i] * self.offset_row[j]
        };
        let entry =
            |i: usize, j: usize| product(i, j) + if i == j { self.penalties[j] } else { 0.0 };
        let basis: Vec<usize> = (0..p).filter(|&j| product(j, j) > 0.0).collect();
        let matrix = Mat::from_fn(basis.len(), basis.len(), |i, j| entry(basis[i], basis[j]));
        let Some(factor) = Cholesky::new(matrix, &self.settings.monitor)? else { return Ok(None) };
        let eigenvalue = factor.smallest_eigenvalue();
        let error = f64::EPSILON * (basis.len() as f64).sqrt() / eigenvalue;
        if matches!(self.data, GramSource::Summary(_)) && error > TARGET_ERROR {
            return Ok(None);
        }
        let above_noise = |(&j, length): (&usize, &f64)| eigenvalue.sqrt() * length > self.noise[j];
        if eigenvalue < SAFE_EIGENVALUE || !basis.iter().zip(factor.scales()).all(above_noise) {
            return Ok(None);
        }
        let solve = |target| {
            let mut coef: Vec<f64> = basis.iter().map(|&j| product(j, target)).collect();
            factor.solve(&mut coef);
            coef
        };
        let solutions = (p..self.offset_row.len()).map(solve).collect();
        Ok(Some(Factorised { basis, factor, solutions, error, min_norm: None }))
    }

    pub fn by_qr(&self) -> Result<Factorised> {
        let (p, width) = (self.noise.len(), self.offset_row.len());
        let mut r = self.data.factor(&self.settings.monitor)?;
        absorb_rows(&mut r, as_rows(&self.offset_row, width));
        // The penalty is the squared error on p more rows, √αⱼ eⱼ, whose targets are 0.
        ensure_matrices(2, p, width)?;
        let n_penalty_rows = if self.settings.alpha > 0.0 { p } else { 0 };
        let column = |j: usize| {
            let more =
                (0..n_penalty_rows).map(|i| if i == j { self.penalties[j].sqrt() } else { 0.0 });
            r.col_as_slice(j)[..p].iter().copied().chain(more).collect()
        };
        min_norm::factorise((0..width).map(column).collect(), &self.noise, &self.settings.monitor)
    }

    pub fn finish(&self, factorised: &Factorised) -> Result<Vec<Solution>> {
        let Factorised { basis, solutions, min_norm, .. } = factorised;
        let (p, fit_intercept) = (self.noise.len(), self.settings.fit_intercept);
        let function = |target, coef| {
            Affine::of_regression(&self.scatter.mean, p + target, coef, fit_intercept)
        };
        let estimate = |(target, solution): (usize, &Vec<f64>)| {
            let Affine { coef, intercept, .. } = function(target, expand(solution, basis, p));
            Estimate { target, coef, intercept }
        };
        let mut estimates: Vec<Estimate> = solutions.iter().enumerate().map(estimate).collect();
        self.refine(factorised, &mut estimates)?;

        let centre = &self.scatter.mean.values()[..p];
        let shortest = |Estimate { target, mut coef, mut intercept }| {
            if let Some(min_norm) = min_norm {
                let shortest = min_norm.solve(&select(&coef, basis));
                if fit_intercept {
                    intercept += (DoubleDouble::dot(centre, &coef)
                        - DoubleDouble::dot(centre, &shortest))
                    .rounded();
                }
                coef = shortest;
            }
            Affine { intercept, ..function(target, coef) }
        };
        let rank = (self.settings.alpha == 0.0).then_some(basis.len());
        let solution = |function| Solution { rank, ..Solution::new(function) };
        Ok(estimates.into_iter().map(shortest).map(solution).collect())
    }

    /// Goes back to the rows, where that is possible and pays.
    fn refine(&self, factorised: &Factorised, estimates: &mut [Estimate]) -> Result<()> {
        let Self { settings, scatter, penalties, .. } = self;
        let refinement = Refinement { settings, mean: &scatter.mean, penalties, factorised };
        if let GramSource::InMemory(table) = self.data
            && (table.x.nrows().saturating_mul(table.x.ncols()).saturating_mul(estimates.len())
                <= ALWAYS_REFINED
                || factorised.error > TARGET_ERROR)
        {
            refinement
                .improve(estimates, |active| residual_products(table, active, &settings.monitor))
        } else if let Some(source) = self.source
            && estimates.iter().any(|estimate| self.needs_refinement(factorised, estimate))
        {
            refinement.improve(estimates, |active| {
                LeastSquaresRequest::residual_products(source, active, &settings.monitor)
            })
        } else {
            Ok(())
        }
    }

    /// Whether an estimate from a summary may have fewer than 10 right digits.
    ///
    /// With a large residual even QR errs by ε/λ. And b = ȳ − x̄ᵀβ can cancel, as when one timestamp
    /// predicts another.
    fn needs_refinement(&self, factorised: &Factorised, estimate: &Estimate) -> bool {
        let (mean, y) = (&self.scatter.mean, self.noise.len() + estimate.target);
        let terms: f64 = mean.values().iter().zip(&estimate.coef).map(|(x, b)| (x * b).abs()).sum();
        let size = estimate.intercept.hypot((self.scatter.matrix[(y, y)] / mean.weight()).sqrt());
        let cancellation = if self.settings.fit_intercept { (terms / size).max(1.0) } else { 1.0 };
        cancellation * f64::EPSILON / factorised.factor.smallest_eigenvalue() > 10.0 * TARGET_ERROR
    }
}
