//! Branch-free binary search of many keys at once, in the Eytzinger (breadth-first) layout.

/// Up to 255 rising keys, among which others are ranked.
#[derive(Clone)]
pub struct EytzingerIndex {
    /// A full search tree, padded with the largest integer. Node i has children 2i and 2i + 1.
    nodes: Box<[i64; 256]>,
    levels: u32,
}

impl EytzingerIndex {
    /// The most keys, so that a rank fits a byte.
    pub const MAX_KEYS: usize = 255;

    /// The index of `keys`, which must rise.
    pub fn new(keys: &[i64]) -> Self {
        let (mut nodes, levels) =
            (Box::new([i64::MAX; 256]), usize::BITS - keys.len().leading_zeros());
        for (position, &key) in (1usize..).zip(keys) {
            // A position's trailing zeros give its height in the tree, and the bits above its path.
            nodes[(position | 1 << levels) >> (position.trailing_zeros() + 1)] = key;
        }
        Self { nodes, levels }
    }

    /// Writes how many of its own keys lie below each of `keys`.
    ///
    /// That is the search's left and right turns, read as a binary number. All searches take one
    /// step before any takes the next, so that none waits for its loads.
    pub fn rank(&self, keys: &[i64], ranks: &mut [u8]) {
        let nodes = &*self.nodes;
        ranks.fill(1);
        for _ in 0..self.levels {
            for (node, &key) in ranks.iter_mut().zip(keys) {
                *node = (*node << 1) + u8::from(nodes[usize::from(*node)] < key);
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
        fn a_rank_counts_the_keys_below(known in prop::collection::btree_set(-400..400i64, 0..=255)) {
            let (known, keys, mut ranks) = (Vec::from_iter(known), Vec::from_iter(-450..450), [9; 900]);
            EytzingerIndex::new(&known).rank(&keys, &mut ranks);
            for (key, rank) in keys.iter().zip(ranks) {
                prop_assert_eq!(usize::from(rank), known.iter().filter(|&other| other < key).count());
            }
        }
    }
}
