//! Backtracking: halve a step until it delivers a share of the fall that it promises (Armijo's rule).

use super::{Objective, Point};
use crate::Result;

const SUFFICIENT_SHARE: f64 = 1e-4;
const MAX_HALVINGS: i32 = 60;
/// A summed objective is known to about this relative precision.
pub(super) const VALUE_NOISE: f64 = 1e-13;

/// The first of `direction`, half of it, and so on, that lowers the value enough; `None` if none does.
///
/// `promised` is the change that the whole step would make if the objective were linear. Close to
/// the optimum that is less than the value's rounding error, so a step may also leave the value
/// level. The objective was last evaluated at the point that is returned.
pub(super) fn backtrack(
    objective: &mut impl Objective,
    from: &Point,
    direction: &[f64],
    promised: f64,
) -> Result<Option<Point>> {
    for length in (0..MAX_HALVINGS).map(|halvings| 0.5f64.powi(halvings)) {
        let trial = from.moved(objective, length, direction)?;
        let required = SUFFICIENT_SHARE * length * promised.min(0.0);
        if trial.value - from.value <= required + VALUE_NOISE * from.value.abs() {
            return Ok(Some(trial));
        }
    }
    Ok(None)
}
