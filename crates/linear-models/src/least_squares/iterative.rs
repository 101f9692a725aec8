//! Least squares on a large sparse table: conjugate gradients on the normal equations, as in CGLS.
//!
//! A round finds the gradient from the residuals themselves, and solves for the correction. So rounding
//! in one round costs nothing, and the last gradient proves the result.
//!
//! With a penalty, the diagonal is the preconditioner, so units do not matter. With none, the plain
//! method stays in the span of the rows, and so reaches the solution of least ‖β‖. Only if that stalls
//! does the preconditioner take over.

use tuidao_core::optimize::{Convergence, conjugate_gradient};
use tuidao_core::simd::add_scaled;
use tuidao_core::stream::ImplicitGram;
use tuidao_core::{Error, Result};

use super::settings::Ridge;
use crate::affine::Affine;
use crate::model::Solution;

/// The fit ends when the gradient, on standardised columns, is this short beside the target.
const TOLERANCE: f64 = 1e-11;
/// Rounding may keep it longer on nearly collinear columns. Up to this, the fit still counts.
const STALLED_TOLERANCE: f64 = 1e-7;
/// The most that one round is asked to gain.
const LEAST_REDUCTION: f64 = 1e-12;
const MAX_ROUNDS: usize = 12;
/// In exact arithmetic a round ends within as many steps as the rank. Rounding delays it.
const STEPS_PER_RANK: usize = 4;
const MAX_STEPS: usize = 20_000;

pub(super) fn solve(settings: &Ridge, gram: &ImplicitGram) -> Result<Vec<Solution>> {
    let (p, moments) = (gram.schema.n_columns(), &gram.moments);
    let units = settings.penalty_units(&moments.squares[..p], moments.mean.weight());
    let (penalties, squares) =
        (Vec::from_iter(units.iter().map(|unit| settings.alpha * unit * unit)), gram.diagonal());
    if !squares.iter().sum::<f64>().is_finite() {
        return Err(Error::overflow());
    }
    let inverse = |(square, penalty): (&f64, &f64)| {
        if *square > 0.0 { 1.0 / (square + penalty) } else { 0.0 }
    };
    let inverse_diagonal = squares.iter().zip(&penalties).map(inverse).collect();
    let equations = Equations { gram, penalties, inverse_diagonal };
    let solve = |target: usize| {
        let (coef, convergence) =
            equations.solve(target, squares[target].sqrt(), settings.alpha == 0.0)?;
        let function = Affine::of_regression(&moments.mean, target, coef, settings.fit_intercept);
        Ok(Solution { convergence: Some(convergence), ..Solution::new(function) })
    };
    (p..gram.width()).map(solve).collect()
}

struct Equations<'a> {
    gram: &'a ImplicitGram<'a>,
    penalties: Vec<f64>,
    /// 0 for a constant column.
    inverse_diagonal: Vec<f64>,
}

impl Equations<'_> {
    /// (XᵀX + αI)v, less Xᵀy for a `target`.
    fn times(&self, v: &[f64], target: Option<usize>) -> Result<Vec<f64>> {
        let mut all = v.to_vec();
        all.extend((v.len()..self.gram.width()).map(|j| -f64::from(Some(j) == target)));
        let mut product = self.gram.times(&all, 1)?;
        product.truncate(v.len());
        for (out, (v, penalty)) in product.iter_mut().zip(v.iter().zip(&self.penalties)) {
            *out += penalty * v;
        }
        Ok(product)
    }

    fn solve(
        &self,
        target: usize,
        length: f64,
        mut is_plain: bool,
    ) -> Result<(Vec<f64>, Convergence)> {
        let p = self.penalties.len();
        let max_steps = (STEPS_PER_RANK * p.min(self.gram.n_rows)).min(MAX_STEPS);
        let measure = |coef: &[f64]| {
            let gradient = self.times(coef, Some(target))?;
            let square: f64 =
                gradient.iter().zip(&self.inverse_diagonal).map(|(g, d)| g * g * d).sum();
            Ok((gradient, square.sqrt() / length.max(f64::MIN_POSITIVE)))
        };
        let (mut coef, mut n_iter) = (vec![0.0; p], 0);
        let (mut gradient, mut violation) = measure(&coef)?;
        for _ in 0..MAX_ROUNDS {
            if violation <= TOLERANCE {
                break;
            }
            let precondition = |v: &mut [f64]| {
                for (v, &inverse) in v.iter_mut().zip(&self.inverse_diagonal) {
                    *v *= if is_plain { f64::from(inverse > 0.0) } else { inverse };
                }
            };
            let multiply = |v: &[f64], out: &mut [f64]| {
                self.times(v, None).map(|product| out.copy_from_slice(&product))
            };
            let (mut excess, reduction) =
                (vec![0.0; p], (0.3 * TOLERANCE / violation).max(LEAST_REDUCTION));
            n_iter += conjugate_gradient(
                multiply,
                precondition,
                &gradient,
                &mut excess,
                reduction,
                max_steps,
            )?;
            let mut trial = coef.clone();
            add_scaled(&mut trial, -1.0, &excess);
            let (next_gradient, next) = measure(&trial)?;
            let has_stalled = next.is_nan() || next > 0.1 * violation;
            if next < violation {
                (coef, gradient, violation) = (trial, next_gradient, next);
            }
            if has_stalled && !std::mem::take(&mut is_plain) {
                break;
            }
        }
        if violation <= STALLED_TOLERANCE {
            return Ok((coef, Convergence { n_iter, violation, converged: true }));
        }
        Err(Error::NotConverged(format!(
            "after {n_iter} iterations the fit is still {violation:.1e} from optimal, as the sparse \
             columns are nearly collinear; use Ridge, with a larger alpha"
        )))
    }
}
