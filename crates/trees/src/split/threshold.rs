//! The best cut in an ordered feature, with missing values on either side.
//!
//! Sorted terms start with the missing values. Repeating those at the end gives both orders at once:
//!
//! ```text
//! missing  values  missing
//! └─────────────┘            they go left
//!          └─────────────┘   they go right; the last cut separates them from all else
//! ```
//!
//! The slots of a class histogram are read in the same two ways.

use tuidao_core::simd::vectorized;

use super::buffer::grow_to;
use super::class_histogram::{ClassHistogram, Slots};
use super::key_range::KeyRange;
use super::scan::{Cuts, PrefixScan};
use super::sorted_terms::SortedTerms;
use super::terms::{Loss, NodeTerms};
use crate::ranks::MISSING;
use crate::sample::Criterion;

/// What each side of a split must keep.
#[derive(Clone, Copy, Debug)]
pub struct LeafLimits {
    pub rows: usize,
    /// In the user's units.
    pub weight: f64,
}

/// A cut between two keys that are neighbours in the node.
#[derive(Clone, Copy, Debug)]
pub struct Cut {
    pub gain: f64,
    pub below: u32,
    /// [`MISSING`] if only missing values go right.
    pub above: u32,
    /// `None` if the node has no missing values.
    pub missing_left: Option<bool>,
}

#[derive(Default)]
pub struct ThresholdSearch {
    sorted: SortedTerms,
    scan: PrefixScan,
    histogram: ClassHistogram,
    /// The number of rows before each slot.
    rows_before: Vec<u32>,
}

impl ThresholdSearch {
    /// The best cut of `node`, whose rows have `keys`, if its gain is above `gain_to_beat`.
    pub fn best(
        &mut self,
        node: &NodeTerms,
        keys: &[u32],
        key_range: KeyRange,
        limits: LeafLimits,
        mut gain_to_beat: f64,
    ) -> Option<Cut> {
        let histogram_classes = match node.kind {
            Loss::Classes(Criterion::Gini, count)
                if ClassHistogram::is_faster(keys.len(), key_range, count) =>
            {
                Some(count)
            }
            _ => None,
        };
        // The entries that can be cut, which are slots or terms, and how many hold missing values.
        let (len, n_missing) = match histogram_classes {
            Some(_) => (key_range.len(), 1),
            None => self.sort_terms(node, keys, key_range),
        };
        if limits.rows > 1 && (histogram_classes.is_some() || self.sorted.merged) {
            self.count_rows(keys, key_range);
        }
        let (min_weight, mut best) = (limits.weight * node.weight_scale, None);
        for &missing_left in &[false, true][..1 + usize::from(key_range.has_missing)] {
            let start = if missing_left { 0 } else { n_missing };
            let mut allowed =
                n_missing + 1..len + usize::from(key_range.has_missing && !missing_left);
            if limits.rows > 1 {
                let rows_before = |cut| match histogram_classes {
                    _ if cut == len => keys.len(),
                    Some(_) => self.rows_before[cut] as usize,
                    None if self.sorted.merged => {
                        self.rows_before[key_range.slot(self.sorted.keys[cut])] as usize
                    }
                    None => cut,
                };
                let first_with =
                    |rows| partition_point(allowed.clone(), |cut| rows_before(cut) >= rows);
                let skipped = rows_before(start);
                allowed = first_with(skipped + limits.rows)
                    ..first_with(skipped + keys.len() + 1 - limits.rows);
            }
            if allowed.is_empty() {
                continue;
            }
            let allowed = allowed.start - start..allowed.end - start;
            let found = if let Some(n_classes) = histogram_classes {
                let slots = Slots { keys, key_range, missing_left, n_classes, allowed, min_weight };
                let found = self.histogram.best(node, slots, gain_to_beat);
                found.map(|(cut, gain)| (neighbours(keys, key_range.key(start + cut)), gain))
            } else {
                let (keys, terms) =
                    (&self.sorted.keys[start..][..len], &self.sorted.terms[start..][..len]);
                let found =
                    self.scan.best(node, &Cuts { keys, terms, allowed, min_weight }, gain_to_beat);
                found.map(|(cut, gain)| ([keys[cut - 1], keys[cut]], gain))
            };
            if let Some(([below, above], gain)) = found {
                let missing_left = key_range.has_missing.then_some(missing_left);
                best = Some(Cut { gain, below, above, missing_left });
                gain_to_beat = gain + node.tolerance;
            }
        }
        best
    }

    /// Sorts the terms. Returns their number, and how many of them have missing values.
    fn sort_terms(
        &mut self,
        node: &NodeTerms,
        keys: &[u32],
        key_range: KeyRange,
    ) -> (usize, usize) {
        self.sorted.sort(node, keys, key_range);
        let (len, mut n_missing) = (self.sorted.len, 0);
        if key_range.has_missing {
            n_missing = self.sorted.keys[..len].partition_point(|&key| key == MISSING);
            self.sorted.repeat_first(n_missing);
        }
        (len, n_missing)
    }

    fn count_rows(&mut self, keys: &[u32], key_range: KeyRange) {
        let counts = grow_to(&mut self.rows_before, key_range.len());
        counts.fill(0);
        keys.iter().for_each(|&key| counts[key_range.slot(key)] += 1);
        let mut before = 0;
        counts.iter_mut().for_each(|count| before += std::mem::replace(count, before));
    }
}

/// The greatest of `keys` under `bound`, and the least of the others, or [`MISSING`] if none is left.
fn neighbours(keys: &[u32], bound: u32) -> [u32; 2] {
    vectorized(
        #[inline(always)]
        || {
            // Subtraction wraps the keys under the bound round to the top.
            let (mut least, mut most) = (u32::MAX, 0);
            for &key in keys {
                least = least.min(key.wrapping_sub(bound));
                most = most.max(key.wrapping_sub(bound));
            }
            let [below, above] = [most, least].map(|lowered| lowered.wrapping_add(bound));
            [below, if above < bound { MISSING } else { above }]
        },
    )
}

/// Where in `range` a condition starts to hold for good, or the end if it never does.
fn partition_point(mut range: std::ops::Range<usize>, holds: impl Fn(usize) -> bool) -> usize {
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        if holds(middle) { range.end = middle } else { range.start = middle + 1 }
    }
    range.end
}
