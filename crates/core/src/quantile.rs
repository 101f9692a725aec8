//! Weighted quantiles, by quickselect.

/// A sum of weights within this ratio of a quantile has reached it. Weights such as 0.1 add up to an
/// exact half only within rounding.
pub const TIE_TOLERANCE: f64 = 1e-12;

/// The `alpha`-quantile of pairs of a value and a positive weight: the middle of its
/// [`weighted_interval`]. The median of 1 and 2 is 1.5.
pub fn weighted(pairs: &mut [(f64, f64)], alpha: f64) -> f64 {
    let (lower, upper) = weighted_interval(pairs, alpha);
    lower.midpoint(upper)
}

/// The least and the greatest number that minimise the pinball loss at `alpha`; 0 for no pairs.
///
/// The least is the value at which Σw first reaches α of the total. If Σw reaches it exactly, all up
/// to the next value is as good. Each step halves the candidates, so the time is linear.
pub fn weighted_interval(pairs: &mut [(f64, f64)], alpha: f64) -> (f64, f64) {
    let total = |pairs: &[(f64, f64)]| pairs.iter().map(|pair| pair.1).sum::<f64>();
    let mut wanted = alpha * total(pairs);
    let rounding = TIE_TOLERANCE * wanted;
    let (mut candidates, mut next) = (pairs, None);
    while candidates.len() > 1 {
        let half = candidates.len() / 2;
        candidates.select_nth_unstable_by(half, |a, b| a.0.total_cmp(&b.0));
        let (lower, upper) = candidates.split_at_mut(half);
        let below = total(lower);
        if below >= wanted - rounding {
            (next, candidates) = (Some(upper[0].0), lower);
        } else {
            (wanted, candidates) = (wanted - below, upper);
        }
    }
    let Some(&(value, weight)) = candidates.first() else { return (0.0, 0.0) };
    (value, next.filter(|_| weight <= wanted + rounding).unwrap_or(value))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_interval_holds_the_minima_of_the_pinball_loss(
            pairs in prop::collection::vec((0..9i32, 1..4i32), 1..20), tenths in 1..10i32,
        ) {
            let loss = |z: i32| -> i32 {
                pairs.iter().map(|&(y, w)| w * (tenths * (y - z)).max((tenths - 10) * (y - z))).sum()
            };
            let least = (0..9).map(loss).min();
            let minima: Vec<f64> = (0..9).filter(|&z| Some(loss(z)) == least).map(f64::from).collect();
            let mut scaled: Vec<_> = pairs.iter().map(|&(y, w)| (y.into(), 0.1 * f64::from(w))).collect();
            let found = weighted_interval(&mut scaled, f64::from(tenths) / 10.0);
            prop_assert_eq!(found, (minima[0], minima[minima.len() - 1]));
        }
    }
}
