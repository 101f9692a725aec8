//! Gradient descent:  w ← w − η ∇f(w).
//!
//! If f curves by at most L in any direction, then f(w − η∇f) ≤ f(w) − η(1 − ηL/2)‖∇f‖². So the
//! loss falls in every epoch when η < 2/L, and the bound is best at η = 1/L. Above 2/L each step
//! overshoots the valley by more than it started from, and the loss grows or swings for ever.

use super::line_search::VALUE_NOISE;
use super::problem::{Convergence, Objective, Point, Stopping};
use crate::simd::max_abs;
use crate::{Error, Monitor, Result, check};

/// Where a run with no budget gives up.
const MAX_EPOCHS: usize = 1_000_000;
/// An overshoot may still recover, but not from this many times the first loss.
const DIVERGED: f64 = 1e6;
/// Nor after this many epochs without a new lowest loss.
const PATIENCE: usize = 1000;

/// Descends from `w`. Returns the outcome, and the loss at the start and after each epoch.
///
/// Fails, naming `learning_rate`, if the loss runs away or ends above an earlier value.
pub fn gradient_descent(
    objective: &mut impl Objective,
    w: &mut [f64],
    learning_rate: f64,
    stopping: Stopping,
    monitor: &Monitor,
) -> Result<(Convergence, Vec<f64>)> {
    check::positive("learning_rate", learning_rate)?;
    let mut point = Point::start(objective, w)?;
    let (first, limit) = (point.value, stopping.max_iter.unwrap_or(MAX_EPOCHS));
    let (mut history, mut lowest, mut epochs_above) = (vec![first], first, 0);
    while max_abs(&point.gradient) > stopping.tol && history.len() <= limit {
        point = point.moved(objective, -learning_rate, &point.gradient)?;
        history.push(point.value);
        lowest = lowest.min(point.value);
        let is_lowest = point.value <= lowest + VALUE_NOISE * first.abs();
        epochs_above = if is_lowest { 0 } else { epochs_above + 1 };
        if !point.value.is_finite()
            || point.value - first > DIVERGED * first.abs()
            || epochs_above > PATIENCE
        {
            break;
        }
        monitor.report("epochs", history.len() - 1, stopping.max_iter)?;
    }
    let (n_iter, violation) = (history.len() - 1, max_abs(&point.gradient));
    if epochs_above > 0 {
        // A ratio, to two digits, means the same in whatever units the caller has put the loss.
        let rise = format!("{:.1e}", (point.value - lowest) / lowest.abs());
        let rise: f64 = rise.parse().unwrap_or(f64::NAN);
        return Err(Error::parameter(
            "learning_rate",
            format!(
                "of {learning_rate} makes gradient descent diverge: by epoch {n_iter} the loss had \
                 risen by {rise} times its lowest value; lower it"
            ),
        ));
    }
    w.copy_from_slice(&point.w);
    Ok((Convergence { n_iter, violation, converged: violation <= stopping.tol }, history))
}
