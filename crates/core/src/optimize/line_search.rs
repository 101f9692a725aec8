//! Line searches: backtracking to Armijo's condition, and bisection to Wolfe's curvature condition.
//!
//! Both leave the objective last evaluated at the point that they return.

use super::problem::{Objective, Point};
use crate::Result;

/// Armijo's c₁: the share of the predicted fall that a step must deliver.
const SUFFICIENT_DECREASE: f64 = 1e-4;
/// Wolfe's c₂: the share of the first slope that may be left.
const FLAT_SLOPE: f64 = 0.3;
const MAX_HALVINGS: i32 = 60;
const MAX_BISECTIONS: usize = 30;
/// A summed objective is known to about this relative precision.
pub(super) const VALUE_NOISE: f64 = 1e-13;

/// A point, and how many times the direction it lies from the start.
pub(super) struct LineStep {
    pub point: Point,
    pub length: f64,
}

/// The first of `direction`, half of it, and so on, that lowers the value enough; `None` if none does.
///
/// `predicted` is the change that the whole step would make if the objective were linear. Close to
/// the optimum that is less than the value's rounding error, so a step may also leave the value level.
pub(super) fn backtrack(
    objective: &mut impl Objective,
    from: &Point,
    direction: &[f64],
    predicted: f64,
) -> Result<Option<LineStep>> {
    for length in (0..MAX_HALVINGS).map(|halvings| 0.5f64.powi(halvings)) {
        let point = from.moved(objective, length, direction)?;
        let required = SUFFICIENT_DECREASE * length * predicted.min(0.0);
        if point.value - from.value <= required + VALUE_NOISE * from.value.abs() {
            return Ok(Some(LineStep { point, length }));
        }
    }
    Ok(None)
}

/// Moves a step that backtracking `found` towards the line's minimum, until the `slope` is nearly flat.
///
/// Backtracking stops anywhere before a sharp bend. There the Hessian knows nothing of the bend, so the
/// next step would run into it again.
pub(super) fn bisect_slope<O: Objective>(
    objective: &mut O,
    from: &Point,
    direction: &[f64],
    found: LineStep,
    slope: impl Fn(&O, &Point) -> f64,
) -> Result<LineStep> {
    let flat = FLAT_SLOPE * slope(objective, from).abs();
    let (first_value, first_length) = (found.point.value, found.length);
    let (mut low, mut high, mut trial) = (0.0, 2.0 * first_length, found);
    for _ in 0..MAX_BISECTIONS {
        let here = slope(objective, &trial.point);
        if here.abs() <= flat && trial.point.value <= first_value {
            break;
        }
        *(if here < 0.0 { &mut low } else { &mut high }) = trial.length;
        let length = 0.5 * (low + high);
        trial = LineStep { point: from.moved(objective, length, direction)?, length };
    }
    if trial.point.value <= first_value {
        return Ok(trial);
    }
    Ok(LineStep { point: from.moved(objective, first_length, direction)?, length: first_length })
}
