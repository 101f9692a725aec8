//! Newton's method with a trust region: step to the minimum of f's quadratic model, by solving
//! (H + λI)d = −∇f.
//!
//! Near the optimum the error is squared in each iteration. Far from it the model can mislead: a
//! logistic loss has no curvature on either tail, so the plain step may be of any length. After the
//! first step that is too long, λ = ‖∇f‖ / radius keeps later ones to about that radius
//! (Levenberg–Marquardt damping). It vanishes with the gradient, so the end is as fast as before.
//!
//! A small gradient alone does not show that the optimum is near: where f flattens out and falls for
//! ever, as on separable classes, the gradient vanishes while the steps stay long. So convergence
//! needs a short last step too.
//!
//! That step may never come. If f curves 10¹⁶ times less in one direction than in another, the step
//! along the flat one is rounding error. So if f is known to have a minimum, a point whose gradient
//! meets the tolerance also counts as converged once further steps gain nothing.

use super::line_search::{LineStep, VALUE_NOISE, backtrack, bisect_slope};
use super::problem::{Convergence, Objective, Point, Stopping};
use crate::simd::{dot, max_abs};
use crate::{Monitor, Result};

/// Where a run with no budget gives up. Nearly separable classes can take a few hundred iterations.
const MAX_ITERATIONS: usize = 2000;
/// The most iterations spent on shortening the step after the gradient has met the tolerance. An
/// iteration gains a factor of about e on a logistic loss's tail, so this covers 40 decades.
const MAX_POLISHING: usize = 100;
/// A run has stalled after this many iterations in a row that lower neither value nor gradient.
const MAX_STALLED: usize = 5;
/// A step is short if it moves no parameter by more than √tol times its size, or 1: the error that
/// it leaves is then about tol. But rounding can keep steps as long as this.
const SHORT_STEP: f64 = 1e-5;
/// A gradient this small is rounding error, whatever tolerance was asked for.
const GRADIENT_NOISE: f64 = 1e-14;
/// If the line search keeps less than this share of a step, the quadratic model was poor.
const POOR_STEP: f64 = 0.3;

/// An objective that can minimise its own quadratic model.
///
/// It may have a term that is not smooth, such as an L1 penalty. Then the value includes that
/// term, the gradient leaves it out, and the last two methods account for it.
pub trait Curvature: Objective {
    /// Writes the step from `w`, where the objective was last evaluated, with `damping` added to the
    /// Hessian's diagonal. It may be approximate.
    fn newton_step(
        &mut self,
        w: &[f64],
        gradient: &[f64],
        damping: f64,
        step: &mut [f64],
    ) -> Result<()>;

    /// Whether a minimum is known to exist, as it does under a penalty.
    fn has_minimum(&self) -> bool {
        false
    }

    /// How far `w` is from optimal.
    fn violation(&self, _w: &[f64], gradient: &[f64]) -> f64 {
        max_abs(gradient)
    }

    /// The change in value that `step` would make if the smooth part were linear.
    fn predicted_change(&self, _w: &[f64], gradient: &[f64], step: &[f64]) -> f64 {
        dot(gradient, step)
    }
}

/// How far a step may move any parameter.
struct TrustRegion {
    radius: f64,
    /// False until a step has left the region or been poor. Most runs never damp a step.
    is_active: bool,
}

impl TrustRegion {
    /// Parameters are scaled so that 1 is a natural unit.
    const INITIAL: Self = Self { radius: 10.0, is_active: false };
    const MIN_RADIUS: f64 = 1.0;
    /// The radius grows no further than this many times the last step, which is all that was tested.
    const MAX_LEAD: f64 = 1e3;

    fn damping(&self, violation: f64) -> f64 {
        if self.is_active { violation / self.radius } else { 0.0 }
    }

    /// Adapts to a step of size `proposed`, of which the line search kept the share `length`.
    fn update(&mut self, proposed: f64, length: f64) {
        if length < POOR_STEP {
            *self = Self { radius: (self.radius / 4.0).max(Self::MIN_RADIUS), is_active: true };
        } else if self.is_active && length == 1.0 {
            self.radius = (2.0 * self.radius).min(Self::MAX_LEAD * proposed.max(Self::MIN_RADIUS));
        }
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
    let (tol, short) = (stopping.tol.max(GRADIENT_NOISE), SHORT_STEP.max(stopping.tol.sqrt()));
    let mut region = TrustRegion::INITIAL;
    // The latest point whose gradient met the tolerance, with its violation.
    let mut within_tol: Option<(Vec<f64>, f64)> = None;
    let (mut lowest_violation, mut stalled, mut polishing) = (violation, 0, 0);
    while outcome.n_iter < stopping.max_iter.unwrap_or(MAX_ITERATIONS) {
        let Some(next) = advance(objective, &point, &mut region, &mut step)? else { break };
        let value_fell = point.value - next.value > VALUE_NOISE * point.value.abs();
        point = next;
        outcome.n_iter += 1;
        outcome.violation = objective.violation(&point.w, &point.gradient);
        monitor.report("iterations", outcome.n_iter, stopping.max_iter)?;

        let is_short = step.iter().zip(&point.w).all(|(d, w)| d.abs() <= short * w.abs().max(1.0));
        outcome.converged = outcome.violation <= tol && is_short;
        if outcome.converged || max_abs(&step) == 0.0 {
            break;
        }
        if outcome.violation <= tol && objective.has_minimum() {
            within_tol = Some((point.w.clone(), outcome.violation));
        }
        let gradient_fell = outcome.violation < 0.5 * lowest_violation;
        lowest_violation = lowest_violation.min(outcome.violation);
        stalled = if value_fell || gradient_fell { 0 } else { stalled + 1 };
        polishing += usize::from(within_tol.is_some());
        let patience = if within_tol.is_some() { MAX_STALLED } else { MAX_POLISHING };
        if stalled >= patience || polishing >= MAX_POLISHING {
            break;
        }
    }
    let is_budget_spent = Some(outcome.n_iter) == stopping.max_iter;
    if let Some((best, violation)) = within_tol.filter(|_| !outcome.converged && !is_budget_spent) {
        (point.w, outcome) = (best, Convergence { violation, converged: true, ..outcome });
    }
    w.copy_from_slice(&point.w);
    Ok(outcome)
}

/// One iteration: writes the `step`, and searches along it. `None` if no part of it lowers the value.
fn advance(
    objective: &mut impl Curvature,
    from: &Point,
    region: &mut TrustRegion,
    step: &mut [f64],
) -> Result<Option<Point>> {
    let violation = objective.violation(&from.w, &from.gradient);
    objective.newton_step(&from.w, &from.gradient, region.damping(violation), step)?;
    if !region.is_active && max_abs(step) > region.radius {
        region.is_active = true;
        objective.newton_step(&from.w, &from.gradient, region.damping(violation), step)?;
    }
    let predicted = objective.predicted_change(&from.w, &from.gradient, step);
    let Some(mut found) = backtrack(objective, from, step, predicted)? else { return Ok(None) };
    if found.length < POOR_STEP && -predicted * found.length > VALUE_NOISE * from.value.abs() {
        // The change over a short move stands for the slope, which an L1 term may not have.
        let nudge: Vec<f64> = step.iter().map(|d| 1e-3 * found.length * d).collect();
        found = bisect_slope(objective, from, step, found, |objective, at| {
            objective.predicted_change(&at.w, &at.gradient, &nudge)
        })?;
    }
    let LineStep { point, length } = found;
    region.update(max_abs(step), length);
    Ok(Some(point))
}
