//! Newton's method: step to the minimum of f's quadratic model, by solving Hd = −∇f.
//!
//! Far from the optimum the step is shortened until f falls; near it, the error is squared in each
//! iteration. A small gradient alone does not show that the optimum is near: where f flattens out
//! and falls for ever, as on separable classes, the gradient vanishes while the steps stay long.
//! So convergence needs a short last step too.

use super::line_search::backtrack;
use super::{Convergence, Objective, Point, Stopping};
use crate::simd::{dot, max_abs};
use crate::{Monitor, Result};

/// Where a run with no budget gives up.
const MAX_ITERATIONS: usize = 200;
/// A step is short if it moves no parameter by more than √tol times its size, or 1: the error that
/// it leaves is then about tol. But rounding can keep steps as long as this.
const SHORT_STEP: f64 = 1e-5;
/// A gradient this small is rounding error, whatever tolerance was asked for.
const GRADIENT_NOISE: f64 = 1e-14;

/// An objective that can minimise its own quadratic model.
///
/// It may have a term that is not smooth, such as an L1 penalty. Then the value includes that
/// term, the gradient leaves it out, and the two provided methods account for it.
pub trait Curvature: Objective {
    /// Writes the step from `w`, where the objective was last evaluated. It may be approximate.
    fn newton_step(&mut self, w: &[f64], gradient: &[f64], step: &mut [f64]) -> Result<()>;

    /// How far `w` is from optimal.
    fn violation(&self, _w: &[f64], gradient: &[f64]) -> f64 {
        max_abs(gradient)
    }

    /// The change in value that `step` would make if the smooth part were linear.
    fn promised_change(&self, _w: &[f64], gradient: &[f64], step: &[f64]) -> f64 {
        dot(gradient, step)
    }
}

/// Minimises from `w`, and leaves the result there.
pub fn newton(
    objective: &mut impl Curvature,
    w: &mut [f64],
    stopping: Stopping,
    monitor: &Monitor,
) -> Result<Convergence> {
    let (mut point, mut step) = (Point::start(objective, w)?, vec![0.0; w.len()]);
    let violation = objective.violation(w, &point.gradient);
    let mut outcome = Convergence { n_iter: 0, violation, converged: false };
    let short = SHORT_STEP.max(stopping.tol.sqrt());
    while !outcome.converged && outcome.n_iter < stopping.max_iter.unwrap_or(MAX_ITERATIONS) {
        objective.newton_step(&point.w, &point.gradient, &mut step)?;
        let promised = objective.promised_change(&point.w, &point.gradient, &step);
        let Some(next) = backtrack(objective, &point, &step, promised)? else { break };
        point = next;
        outcome.n_iter += 1;
        outcome.violation = objective.violation(&point.w, &point.gradient);
        outcome.converged = outcome.violation <= stopping.tol.max(GRADIENT_NOISE)
            && step.iter().zip(&point.w).all(|(d, w)| d.abs() <= short * w.abs().max(1.0));
        monitor.report("iterations", outcome.n_iter, stopping.max_iter)?;
        if max_abs(&step) == 0.0 {
            break;
        }
    }
    w.copy_from_slice(&point.w);
    Ok(outcome)
}
