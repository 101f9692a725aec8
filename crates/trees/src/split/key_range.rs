//! The range of a node's keys, which are its rows' ranks in one feature.

use tuidao_core::simd::vectorized;

use crate::ranks::MISSING;

/// The least and greatest key that is not [`MISSING`]. If there is none, `low` > `high`.
#[derive(Clone, Copy, Debug)]
pub struct KeyRange {
    pub low: u32,
    pub high: u32,
    pub has_missing: bool,
}

impl KeyRange {
    pub fn of(keys: &[u32]) -> Self {
        vectorized(
            #[inline(always)]
            || {
                let (mut below, mut least, mut high) = (u32::MAX, u32::MAX, 0);
                for &key in keys {
                    below = below.min(key.wrapping_sub(1));
                    least = least.min(key);
                    high = high.max(key);
                }
                Self { low: below.saturating_add(1), high, has_missing: least == MISSING }
            },
        )
    }

    pub fn is_constant(self) -> bool {
        self.low > self.high || (self.low == self.high && !self.has_missing)
    }

    /// The place of `key` among [`len`](Self::len) slots, of which the first is for missing values.
    #[inline(always)]
    pub fn slot(self, key: u32) -> usize {
        key.saturating_sub(self.low - 1) as usize
    }

    #[inline(always)]
    pub fn key(self, slot: usize) -> u32 {
        if slot == 0 { MISSING } else { slot as u32 + self.low - 1 }
    }

    pub fn len(self) -> usize {
        self.slot(self.high) + 1
    }
}

const _: () = assert!(MISSING == 0, "comparisons of keys rely on the missing one being the least");
