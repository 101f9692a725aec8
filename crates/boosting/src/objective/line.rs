//! The one number that minimises a loss over some rows.

use std::ops::ControlFlow::{self, Break, Continue};

use crate::Result;

/// A sum of weights that is within this ratio of a quantile has reached it.
pub const QUANTILE_TIE: f64 = 1e-12;

/// The `alpha`-quantile of values with positive weights: where Σw first reaches α of the total.
///
/// If it does so exactly, all up to the next value is as good, and the middle is returned. The
/// search halves the candidates around their median, so it takes linear time. No values give 0.
pub fn quantile(pairs: &mut [(f64, f64)], alpha: f64) -> f64 {
    let weight = |pairs: &[(f64, f64)]| pairs.iter().map(|pair| pair.1).sum::<f64>();
    let mut wanted = alpha * weight(pairs);
    let (rounding, mut rest, mut next) = (QUANTILE_TIE * wanted, pairs, None);
    while rest.len() > 1 {
        let half = rest.len() / 2;
        rest.select_nth_unstable_by(half, |a, b| a.0.total_cmp(&b.0));
        let (lower, upper) = rest.split_at_mut(half);
        let below = weight(lower);
        if below >= wanted - rounding {
            (next, rest) = (Some(upper[0].0), lower);
        } else {
            (wanted, rest) = (wanted - below, upper);
        }
    }
    let Some(&(value, own)) = rest.first() else { return 0.0 };
    next.filter(|_| own <= wanted + rounding).map_or(value, |next| value.midpoint(next))
}

/// Where each of `n` rising functions crosses zero, or `None` if it does not.
///
/// `slopes` gets pairs of a function's number and a point. All searches take a step together, so
/// that rows which are far away are asked once for each.
pub fn roots(
    n: usize,
    step: f64,
    mut slopes: impl FnMut(&[(usize, f64)]) -> Result<Vec<f64>>,
) -> Result<Vec<Option<f64>>> {
    let (mut searches, mut found) = (vec![Search { ends: None, step, turn: 0 }; n], vec![None; n]);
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

/// Steps that grow walk downhill from 0 until the sign changes. Then chords close in, and an end
/// that stays has its value halved, so that both ends move (the Illinois rule).
#[derive(Clone)]
struct Search {
    /// The other end and the latest point, each with its value.
    ends: Option<[(f64, f64); 2]>,
    step: f64,
    /// The number of chords so far.
    turn: usize,
}

impl Search {
    /// Takes the value at the latest point. Gives the next point, or the outcome.
    fn advance(&mut self, near: (f64, f64)) -> ControlFlow<Option<f64>, f64> {
        let same_side = |other: (f64, f64)| (near.1 > 0.0) == (other.1 > 0.0);
        let far = match self.ends {
            None => near,
            Some([far, last]) if self.turn > 0 && same_side(last) => (far.0, far.1 / 2.0),
            Some([_, last]) => last,
        };
        self.ends = Some([far, near]);
        if self.turn == 0 && (!near.0.is_finite() || near.1.is_nan()) {
            return Break(None);
        }
        if self.turn == 0 && near.1 != 0.0 && same_side(far) {
            let next = near.0 - self.step.copysign(near.1);
            self.step *= 4.0;
            return Continue(next);
        }
        self.turn += 1;
        let chord = near.0 + (far.0 - near.0) * (near.1 / (near.1 - far.1));
        let inside = |z: f64| near.0.min(far.0) < z && z < near.0.max(far.0);
        // Halving now and then bounds the work where one end's value dwarfs the other's.
        let halves = self.turn.is_multiple_of(5) || !inside(chord);
        let z = if halves { near.0.midpoint(far.0) } else { chord };
        let is_close = !inside(z) || (near.0 - far.0).abs() <= 1e-13 * z.abs();
        if near.1 == 0.0 || is_close || self.turn == 400 {
            Break(Some(near.0))
        } else {
            Continue(z)
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_weighted_quantile_is_that_of_repeated_values(
            counted in prop::collection::vec((-9..9, 1..4usize), 1..30), tenths in 1..10usize,
        ) {
            let mut all: Vec<i32> = counted.iter().flat_map(|&(v, n)| vec![v; n]).collect();
            all.sort_unstable();
            let rank = all.len() * tenths;
            let expected = f64::from(all[rank.div_ceil(10) - 1] + all[rank / 10]) / 2.0;
            let mut pairs: Vec<_> = counted.iter().map(|&(v, n)| (v.into(), n as f64)).collect();
            prop_assert_eq!(quantile(&mut pairs, tenths as f64 / 10.0), expected);
        }
    }

    fn root(slope: impl Fn(f64) -> f64) -> Option<f64> {
        roots(1, 1.0, |points| Ok(vec![slope(points[0].1)])).unwrap()[0]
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
