//! Least squares with at least as many rows as columns.
//!
//! One pass forms the centred XᵀX and Xᵀy, and Cholesky solves the normal equations. Forming XᵀX
//! squares the condition number, so the factor is asked what that has cost. If little, the
//! solution is refined. If much, a second pass makes the R of a QR factorisation instead.
//!
//! A summary holds R already, but has no rows to refine on. So it takes Cholesky's method only where
//! that needs no refinement.

use tuidao_core::linalg::faer::Mat;
use tuidao_core::linalg::{Cholesky, Scatter, absorb_rows, as_rows};
use tuidao_core::split::select;
use tuidao_core::stream::{Data, Source};

use super::careful::{self, Dependence, noise_level};
use super::refine::{Estimate, Refinement, residual_products};
use super::request::LeastSquaresRequest;
use super::{Ridge, SAFE_EIGENVALUE, Solution, spread};
use crate::Result;
use crate::affine::Affine;
use crate::double::Double;

/// A table of more values than this is refined only if it may have fewer than 11 right digits.
const ALWAYS_REFINED: usize = 1 << 22;
const GOOD_ENOUGH: f64 = 1e-11;

/// The normal equations, factorised on a set of independent columns.
pub(super) struct Factorised {
    pub basis: Vec<usize>,
    pub factor: Cholesky,
    /// For each target, the coefficients of the basis columns.
    pub solutions: Vec<Vec<f64>>,
    /// The relative error of a solve with the factor.
    pub error: f64,
    pub dependence: Option<Dependence>,
}

/// What both methods need to know of the table.
pub(super) struct Problem<'a> {
    settings: &'a Ridge,
    data: Data<'a>,
    /// The rows behind a summary, if they can be read again.
    pub source: Option<&'a dyn Source<LeastSquaresRequest>>,
    scatter: &'a Scatter,
    /// √Σw times the means, the row that undoes the centring; or zeros if there is an intercept.
    offset_row: Vec<f64>,
    /// The α of each column.
    penalties: Vec<f64>,
    /// For each column, the length below which a part of it is rounding error.
    noise: Vec<f64>,
}

impl<'a> Problem<'a> {
    pub fn new(settings: &'a Ridge, data: Data<'a>, scatter: &'a Scatter) -> Result<Self> {
        let (p, total) = (scatter.matrix.ncols() - data.n_targets(), scatter.mean.weight());
        let (squares, means) = (scatter.diagonal(), scatter.mean.values());
        let offsets: Vec<f64> = means.iter().map(|mean| total.sqrt() * mean).collect();
        let offset_row =
            if settings.fit_intercept { vec![0.0; means.len()] } else { offsets.clone() };
        let penalties: Vec<f64> =
            settings.units(&squares[..p], total).iter().map(|u| settings.alpha * u * u).collect();
        let length = |j: usize| (squares[j] + offset_row[j].powi(2) + penalties[j]).sqrt();
        let noise: Vec<f64> =
            (0..p).map(|j| noise_level(length(j), offsets[j], data.wear())).collect();
        if noise.iter().any(|noise| !noise.is_finite()) {
            return Err(crate::Error::overflow());
        }
        Ok(Self { settings, data, source: None, scatter, offset_row, penalties, noise })
    }

    pub fn solve(&self) -> Result<Solution> {
        self.finish(&self.by_cholesky().map_or_else(|| self.by_qr(), Ok)?)
    }

    fn by_cholesky(&self) -> Option<Factorised> {
        let p = self.noise.len();
        let product = |i: usize, j: usize| {
            self.scatter.matrix[(i, j)] + self.offset_row[i] * self.offset_row[j]
        };
        let entry =
            |i: usize, j: usize| product(i, j) + if i == j { self.penalties[j] } else { 0.0 };
        let basis: Vec<usize> = (0..p).filter(|&j| product(j, j) > 0.0).collect();
        let factor = Cholesky::new(Mat::from_fn(basis.len(), basis.len(), |i, j| {
            entry(basis[i], basis[j])
        }))?;
        let eigenvalue = factor.smallest_eigenvalue();
        let error = f64::EPSILON * (basis.len() as f64).sqrt() / eigenvalue;
        if matches!(self.data, Data::Summary(_)) && error > GOOD_ENOUGH {
            return None;
        }
        let above_noise = |(&j, length): (&usize, &f64)| eigenvalue.sqrt() * length > self.noise[j];
        if eigenvalue < SAFE_EIGENVALUE || !basis.iter().zip(factor.scales()).all(above_noise) {
            return None;
        }
        let solve = |target| {
            let mut coef: Vec<f64> = basis.iter().map(|&j| product(j, target)).collect();
            factor.solve(&mut coef);
            coef
        };
        let solutions = (p..self.offset_row.len()).map(solve).collect();
        Some(Factorised { basis, factor, solutions, error, dependence: None })
    }

    pub fn by_qr(&self) -> Result<Factorised> {
        let (p, width) = (self.noise.len(), self.offset_row.len());
        let mut r = self.data.factor(&self.settings.monitor)?;
        absorb_rows(&mut r, as_rows(&self.offset_row, width));
        // The penalty is the squared error on p more rows, √αⱼ eⱼ, whose targets are 0.
        let n_more = if self.settings.alpha > 0.0 { p } else { 0 };
        let column = |j: usize| {
            let more = (0..n_more).map(|i| if i == j { self.penalties[j].sqrt() } else { 0.0 });
            r.col_as_slice(j)[..p].iter().copied().chain(more).collect()
        };
        careful::factorise((0..width).map(column).collect(), &self.noise, &self.settings.monitor)
    }

    pub fn finish(&self, factorised: &Factorised) -> Result<Solution> {
        let Factorised { basis, solutions, dependence, .. } = factorised;
        let (p, fit_intercept) = (self.noise.len(), self.settings.fit_intercept);
        let function = |target, coef| {
            Affine::of_regression(&self.scatter.mean, p + target, coef, fit_intercept)
        };
        let estimate = |(target, solution): (usize, &Vec<f64>)| {
            let Affine { coef, intercept, .. } = function(target, spread(solution, basis, p));
            Estimate { target, coef, intercept }
        };
        let mut estimates: Vec<Estimate> = solutions.iter().enumerate().map(estimate).collect();
        self.refine(factorised, &mut estimates)?;

        let centre = &self.scatter.mean.values()[..p];
        let shortest = |Estimate { target, mut coef, mut intercept }| {
            if let Some(dependence) = dependence {
                let shortest = dependence.shortest(&select(&coef, basis));
                if fit_intercept {
                    intercept +=
                        (Double::dot(centre, &coef) - Double::dot(centre, &shortest)).rounded();
                }
                coef = shortest;
            }
            Affine { intercept, ..function(target, coef) }
        };
        Ok(Solution { functions: estimates.into_iter().map(shortest).collect(), rank: basis.len() })
    }

    /// Goes back to the rows, where that is possible and pays.
    fn refine(&self, factorised: &Factorised, estimates: &mut [Estimate]) -> Result<()> {
        let Self { settings, scatter, penalties, .. } = self;
        let refinement = Refinement { settings, mean: &scatter.mean, penalties, factorised };
        if let Data::Rows(table) = self.data
            && (table.x.nrows() * table.x.ncols() <= ALWAYS_REFINED
                || factorised.error > GOOD_ENOUGH)
        {
            refinement.improve(estimates, |open| residual_products(table, open, &settings.monitor))
        } else if let Some(source) = self.source
            && estimates.iter().any(|estimate| self.is_doubtful(factorised, estimate))
        {
            refinement.improve(estimates, |open| {
                LeastSquaresRequest::residuals(source, open, &settings.monitor)
            })
        } else {
            Ok(())
        }
    }

    /// Whether an estimate from a summary may have fewer than 10 right digits.
    ///
    /// With a large residual even QR errs by ε/λ. And b = ȳ − x̄ᵀβ can cancel, as when one timestamp
    /// predicts another.
    fn is_doubtful(&self, factorised: &Factorised, estimate: &Estimate) -> bool {
        let (mean, y) = (&self.scatter.mean, self.noise.len() + estimate.target);
        let terms: f64 = mean.values().iter().zip(&estimate.coef).map(|(x, b)| (x * b).abs()).sum();
        let size = estimate.intercept.hypot((self.scatter.matrix[(y, y)] / mean.weight()).sqrt());
        let cancellation = if self.settings.fit_intercept { (terms / size).max(1.0) } else { 1.0 };
        cancellation * f64::EPSILON / factorised.factor.smallest_eigenvalue() > 10.0 * GOOD_ENOUGH
    }
}
