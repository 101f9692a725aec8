//! Root finding by regula falsi with the Illinois rule, for the constant that minimises a loss.

use std::ops::ControlFlow::{self, Break, Continue};

use crate::Result;

/// The factor by which the step grows until the root is bracketed.
const STEP_GROWTH: f64 = 4.0;

/// Every so many steps bisect, which bounds the work where one end's value dwarfs the other's.
const BISECTION_INTERVAL: usize = 5;

/// The relative width of a bracket that ends the search.
const TOLERANCE: f64 = 1e-13;

/// The 80 bisections among these steps shrink any bracket by more than the precision of `f64`.
const MAX_STEPS: usize = 400;

/// Where each of `n` rising functions crosses zero, or `None` if it does not.
///
/// `slopes` gets pairs of a function's number and a point. All searches take a step together, so
/// that remote rows take one round trip for each step.
pub fn find_roots(
    n: usize,
    step: f64,
    mut slopes: impl FnMut(&[(usize, f64)]) -> Result<Vec<f64>>,
) -> Result<Vec<Option<f64>>> {
    let (mut searches, mut found) =
        (vec![RootSearch { ends: None, step, n_steps: 0 }; n], vec![None; n]);
    let mut points: Vec<_> = (0..n).map(|at| (at, 0.0)).collect();
    while !points.is_empty() {
        let values = slopes(&points)?;
        for ((at, z), value) in std::mem::take(&mut points).into_iter().zip(values) {
            match searches[at].advance((z, value)) {
                Continue(next) => points.push((at, next)),
                Break(root) => found[at] = root,
            }
        }
    }
    Ok(found)
}

/// Growing steps go downhill from 0 until the sign changes. Then secants close in, and an end
/// that stays has its value halved, so that both ends move (the Illinois rule).
#[derive(Clone)]
struct RootSearch {
    /// The other end and the latest point, each with its value.
    ends: Option<[(f64, f64); 2]>,
    step: f64,
    /// The number of steps since the root was bracketed.
    n_steps: usize,
}

impl RootSearch {
    /// Takes the value at the latest point. Gives the next point, or the outcome.
    fn advance(&mut self, latest: (f64, f64)) -> ControlFlow<Option<f64>, f64> {
        let same_side = |other: (f64, f64)| (latest.1 > 0.0) == (other.1 > 0.0);
        let opposite = match self.ends {
            None => latest,
            Some([opposite, last]) if self.n_steps > 0 && same_side(last) => {
                (opposite.0, opposite.1 / 2.0)
            }
            Some([_, last]) => last,
        };
        self.ends = Some([opposite, latest]);
        if self.n_steps == 0 && (!latest.0.is_finite() || latest.1.is_nan()) {
            return Break(None);
        }
        if self.n_steps == 0 && latest.1 != 0.0 && same_side(opposite) {
            let next = latest.0 - self.step.copysign(latest.1);
            self.step *= STEP_GROWTH;
            return Continue(next);
        }
        self.n_steps += 1;
        let secant = latest.0 + (opposite.0 - latest.0) * (latest.1 / (latest.1 - opposite.1));
        let inside = |z: f64| latest.0.min(opposite.0) < z && z < latest.0.max(opposite.0);
        let bisects = self.n_steps.is_multiple_of(BISECTION_INTERVAL) || !inside(secant);
        let z = if bisects { latest.0.midpoint(opposite.0) } else { secant };
        let is_close = !inside(z) || (latest.0 - opposite.0).abs() <= TOLERANCE * z.abs();
        if latest.1 == 0.0 || is_close || self.n_steps == MAX_STEPS {
            Break(Some(latest.0))
        } else {
            Continue(z)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn root(slope: impl Fn(f64) -> f64) -> Option<f64> {
        find_roots(1, 1.0, |points| Ok(vec![slope(points[0].1)])).unwrap()[0]
    }

    #[test]
    fn roots_at_any_scale() {
        for target in [1e-9, 3.0, 1e9, 1e200] {
            let found = root(|z| z.exp() - target).unwrap();
            assert!((found - target.ln()).abs() < 1e-9);
            assert!((root(|z| z + target).unwrap() / target + 1.0).abs() < 1e-12);
        }
        assert_eq!(root(|_| 1.0), None);
    }
}
