//! Floats as integers of the same order, which sort and compare faster, and their ranks.

/// An integer that compares as `value` does, with −0 equal to 0. NaN has no place in the order.
#[inline(always)]
pub fn key(value: f64) -> i64 {
    flip((value + 0.0).to_bits() as i64)
}

/// The value of a [`key`].
pub fn value(key: i64) -> f64 {
    f64::from_bits(flip(key) as u64)
}

/// Negative floats run the other way from their bits.
#[inline(always)]
fn flip(bits: i64) -> i64 {
    bits ^ ((bits >> 63) & i64::MAX)
}

/// Up to 255 rising keys, among which others are ranked.
#[derive(Clone)]
pub struct Ladder {
    /// A full search tree, padded with the largest integer. Node i has children 2i and 2i + 1.
    rungs: Box<[i64; 256]>,
    levels: u32,
}

impl Ladder {
    pub fn new(keys: &[i64]) -> Self {
        let (mut rungs, levels) =
            (Box::new([i64::MAX; 256]), usize::BITS - keys.len().leading_zeros());
        for (place, &key) in (1usize..).zip(keys) {
            // A place's trailing zeros give its height in the tree, and the bits above them its path.
            rungs[(place | 1 << levels) >> (place.trailing_zeros() + 1)] = key;
        }
        Self { rungs, levels }
    }

    /// Writes how many rungs lie below each of `keys`: the turns of its search, read as a number.
    ///
    /// All searches take one step before any takes the next, so that none waits for its loads.
    pub fn rank(&self, keys: &[i64], ranks: &mut [u8]) {
        let rungs = &*self.rungs;
        ranks.fill(1);
        for _ in 0..self.levels {
            for (node, &key) in ranks.iter_mut().zip(keys) {
                *node = (*node << 1) + u8::from(rungs[usize::from(*node)] < key);
            }
        }
        let turns = ((1u32 << self.levels) - 1) as u8;
        ranks.iter_mut().for_each(|node| *node &= turns);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn keys_keep_the_order(a: f64, b: f64) {
            prop_assert_eq!(Some(key(a).cmp(&key(b))), a.partial_cmp(&b));
            prop_assert_eq!(value(key(a)), a);
        }

        #[test]
        fn a_rank_counts_the_rungs_below(rungs in prop::collection::btree_set(-400..400i64, 0..=255)) {
            let (rungs, keys, mut ranks) = (Vec::from_iter(rungs), Vec::from_iter(-450..450), [9; 900]);
            Ladder::new(&rungs).rank(&keys, &mut ranks);
            for (key, rank) in keys.iter().zip(ranks) {
                prop_assert_eq!(usize::from(rank), rungs.iter().filter(|&rung| rung < key).count());
            }
        }
    }
}
