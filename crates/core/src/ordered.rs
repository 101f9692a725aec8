//! The order of floats, and integers of the same order, which sort and compare faster.

/// An integer that compares as `value` does, with −0 equal to 0. NaN has no place in the order.
#[inline(always)]
pub fn key_f64(value: f64) -> i64 {
    flip((value + 0.0).to_bits() as i64)
}

/// The same order in unsigned integers, for radix sorts and packed words. No number has the key 0.
#[inline(always)]
pub fn unsigned_key_f64(value: f64) -> u64 {
    key_f64(value) as u64 ^ 1 << 63
}

/// The value of a [`key_f64`].
#[inline(always)]
pub fn value_f64(key: i64) -> f64 {
    f64::from_bits(flip(key) as u64)
}

/// The index of the largest value; of equal ones, the first.
pub fn argmax(values: &[f64]) -> usize {
    (1..values.len()).fold(0, |best, k| if values[k] > values[best] { k } else { best })
}

/// Negative floats fall as their bits rise, so those bits are inverted.
#[inline(always)]
fn flip(bits: i64) -> i64 {
    bits ^ ((bits >> 63) & i64::MAX)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn keys_keep_the_order(a: f64, b: f64) {
            prop_assert_eq!(Some(key_f64(a).cmp(&key_f64(b))), a.partial_cmp(&b));
            prop_assert_eq!(Some(unsigned_key_f64(a).cmp(&unsigned_key_f64(b))), a.partial_cmp(&b));
            prop_assert_eq!(value_f64(key_f64(a)), a);
        }
    }
}
