//! Least squares with at least as many rows as columns.
//!
//! One pass forms the centred XᵀX and Xᵀy, and Cholesky solves the normal equations. Forming XᵀX
//! squares the condition number, so the factor is asked what that has cost. If little, the
//! solution is refined. If much, a second pass makes the R of a QR factorisation instead.

use tuidao_core::linalg::faer::Mat;
use tuidao_core::linalg::{Scatter, Triangle, absorb_rows, as_rows};
use tuidao_core::moments::Table;
use tuidao_core::split::select;

use super::careful::{self, Dependence, noise_level};
use super::refine::Refinement;
use super::{Ridge, SAFE_EIGENVALUE, Solution, spread};
use crate::Result;
use crate::affine::Affine;
use crate::cholesky::Cholesky;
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
    table: &'a Table<'a>,
    scatter: &'a Scatter,
    /// √Σw times the means, the row that undoes the centring; or zeros if there is an intercept.
    offset_row: Vec<f64>,
    /// The α of each column.
    penalties: Vec<f64>,
    /// For each column, the length below which a part of it is rounding error.
    noise: Vec<f64>,
}

impl<'a> Problem<'a> {
    pub fn new(settings: &'a Ridge, table: &'a Table<'a>, scatter: &'a Scatter) -> Result<Self> {
        let (p, total) = (table.x.ncols(), scatter.mean.weight());
        let (squares, means) = (scatter.diagonal(), scatter.mean.values());
        let offsets: Vec<f64> = means.iter().map(|mean| total.sqrt() * mean).collect();
        let offset_row =
            if settings.fit_intercept { vec![0.0; means.len()] } else { offsets.clone() };
        let penalties: Vec<f64> =
            settings.units(&squares[..p], total).iter().map(|u| settings.alpha * u * u).collect();
        let length = |j: usize| (squares[j] + offset_row[j].powi(2) + penalties[j]).sqrt();
        let noise: Vec<f64> = (0..p).map(|j| noise_level(length(j), offsets[j])).collect();
        if noise.iter().any(|noise| !noise.is_finite()) {
            return Err(crate::Error::overflow());
        }
        Ok(Self { settings, table, scatter, offset_row, penalties, noise })
    }

    pub fn solve(&self) -> Result<Solution> {
        self.finish(&self.by_cholesky().map_or_else(|| self.by_qr(), Ok)?)
    }

    fn by_cholesky(&self) -> Option<Factorised> {
        let p = self.table.x.ncols();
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
        let above_noise = |(&j, length): (&usize, &f64)| eigenvalue.sqrt() * length > self.noise[j];
        if eigenvalue < SAFE_EIGENVALUE || !basis.iter().zip(factor.scales()).all(above_noise) {
            return None;
        }
        let solve = |target| {
            let mut coef: Vec<f64> = basis.iter().map(|&j| product(j, target)).collect();
            factor.solve(&mut coef);
            coef
        };
        let solutions = (p..self.table.width()).map(solve).collect();
        let error = f64::EPSILON * (basis.len() as f64).sqrt() / eigenvalue;
        Some(Factorised { basis, factor, solutions, error, dependence: None })
    }

    pub fn by_qr(&self) -> Result<Factorised> {
        let (p, width) = (self.table.x.ncols(), self.table.width());
        let mut r = Triangle::of(self.table, &self.settings.monitor)?.factor;
        absorb_rows(&mut r, as_rows(&self.offset_row, width));
        if self.settings.alpha > 0.0 {
            // The penalty is the squared error on p more rows, √αⱼ eⱼ, whose targets are 0.
            let rows =
                Mat::from_fn(p, width, |i, j| if i == j { self.penalties[j].sqrt() } else { 0.0 });
            absorb_rows(&mut r, rows.as_ref());
        }
        let columns = (0..width).map(|j| r.col_as_slice(j)[..p].to_vec()).collect();
        careful::factorise(columns, &self.noise, &self.settings.monitor)
    }

    pub fn finish(&self, factorised: &Factorised) -> Result<Solution> {
        let Factorised { basis, solutions, error, dependence, .. } = factorised;
        let (x, fit_intercept) = (self.table.x, self.settings.fit_intercept);
        let function = |target, coef| {
            Affine::of_regression(&self.scatter.mean, x.ncols() + target, coef, fit_intercept)
        };
        let refinement = Refinement {
            settings: self.settings,
            table: self.table,
            mean: &self.scatter.mean,
            penalties: &self.penalties,
        };
        let mut functions = Vec::new();
        for (target, solution) in solutions.iter().enumerate() {
            let Affine { mut coef, mut intercept, centre, .. } =
                function(target, spread(solution, basis, x.ncols()));
            if x.nrows() * x.ncols() <= ALWAYS_REFINED || *error > GOOD_ENOUGH {
                refinement.improve(target, factorised, &mut coef, &mut intercept)?;
            }
            if let Some(dependence) = dependence {
                let shortest = dependence.shortest(&select(&coef, basis));
                if fit_intercept {
                    intercept +=
                        (Double::dot(&centre, &coef) - Double::dot(&centre, &shortest)).rounded();
                }
                coef = shortest;
            }
            functions.push(Affine { intercept, ..function(target, coef) });
        }
        Ok(Solution { functions, rank: basis.len() })
    }
}
