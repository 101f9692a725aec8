//! The one number that minimises a loss over some rows.

/// The `alpha`-quantile of values with positive weights: where Σw first reaches α of the total.
///
/// If it does so exactly, all up to the next value is as good, and the middle is returned. The
/// search halves the candidates around their median, so it takes linear time.
pub fn quantile(pairs: &mut [(f64, f64)], alpha: f64) -> f64 {
    let weight = |pairs: &[(f64, f64)]| pairs.iter().map(|pair| pair.1).sum::<f64>();
    let mut wanted = alpha * weight(pairs);
    let (rounding, mut rest, mut next) = (1e-12 * wanted, pairs, None);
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
    let (value, own) = rest[0];
    next.filter(|_| own <= wanted + rounding).map_or(value, |next| value.midpoint(next))
}

/// Where the rising function `slope` crosses zero, or `None` if it does not.
///
/// Steps that grow from `step` walk downhill from `start` until the sign changes. Then chords close
/// in, and an end that stays has its value halved, so that both ends move (the Illinois rule).
pub fn root(slope: impl Fn(f64) -> f64, start: f64, mut step: f64) -> Option<f64> {
    let mut far = (start, slope(start));
    let mut near = far;
    while near.1 != 0.0 && (near.1 > 0.0) == (far.1 > 0.0) {
        let z = near.0 - step.copysign(near.1);
        (far, near, step) = (near, (z, slope(z)), step * 4.0);
        if !z.is_finite() || near.1.is_nan() {
            return None;
        }
    }
    for turn in 1..400 {
        let chord = near.0 + (far.0 - near.0) * (near.1 / (near.1 - far.1));
        let inside = |z: f64| near.0.min(far.0) < z && z < near.0.max(far.0);
        // Halving now and then bounds the work where one end's value dwarfs the other's.
        let z = if turn % 5 != 0 && inside(chord) { chord } else { near.0.midpoint(far.0) };
        if near.1 == 0.0 || !inside(z) || (near.0 - far.0).abs() <= 1e-13 * (z - start).abs() {
            break;
        }
        let value = slope(z);
        far = if (value > 0.0) == (near.1 > 0.0) { (far.0, far.1 / 2.0) } else { near };
        near = (z, value);
    }
    Some(near.0)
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

    #[test]
    fn roots_at_any_scale() {
        for target in [1e-9, 3.0, 1e9, 1e200] {
            let found = root(|z| z.exp() - target, 0.0, 1.0).unwrap();
            assert!((found - target.ln()).abs() < 1e-9);
            assert!((root(|z| z + target, 0.0, 1.0).unwrap() / target + 1.0).abs() < 1e-12);
        }
        assert_eq!(root(|_| 1.0, 0.0, 1.0), None);
    }
}
