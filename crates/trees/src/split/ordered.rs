//! The best cut in an ordered feature, with missing values on either side.
//!
//! A line starts with its missing values. Repeating them at its end gives two lines in one buffer:
//!
//! ```text
//! missing  values  missing
//! └─────────────┘            they go left
//!          └─────────────┘   they go right; the last cut parts them from all else
//! ```
//!
//! The slots of a tally are read in the same two ways.

use tuidao_core::simd::vectorized;

use super::line::{Line, Span, room};
use super::node::{Loss, Node};
use super::scan::{Cuts, Scan};
use super::tally::{Slots, Tally};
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
pub struct Cutter {
    line: Line,
    scan: Scan,
    tally: Tally,
    /// The number of rows before each slot.
    rows_before: Vec<u32>,
}

impl Cutter {
    /// The best cut of `node`, whose rows have `keys`, if its gain is above `floor`.
    pub fn best(
        &mut self,
        node: &Node,
        keys: &[u32],
        span: Span,
        limits: LeafLimits,
        mut floor: f64,
    ) -> Option<Cut> {
        let tallied = match node.kind {
            Loss::Classes(Criterion::Gini, count) if Tally::pays(keys.len(), span, count) => {
                Some(count)
            }
            _ => None,
        };
        // The entries that can be cut, which are slots or terms, and how many hold missing values.
        let (len, n_missing) = match tallied {
            Some(_) => (span.len(), 1),
            None => self.line_up(node, keys, span),
        };
        if limits.rows > 1 && (tallied.is_some() || self.line.merged) {
            self.count_rows(keys, span);
        }
        let (min_weight, mut best) = (limits.weight * node.weight_scale, None);
        for &missing_left in &[false, true][..1 + usize::from(span.has_missing)] {
            let start = if missing_left { 0 } else { n_missing };
            let mut allowed = n_missing + 1..len + usize::from(span.has_missing && !missing_left);
            if limits.rows > 1 {
                let rows_before = |cut| match tallied {
                    _ if cut == len => keys.len(),
                    Some(_) => self.rows_before[cut] as usize,
                    None if self.line.merged => {
                        self.rows_before[span.slot(self.line.keys[cut])] as usize
                    }
                    None => cut,
                };
                let first_with = |rows| first(allowed.clone(), |cut| rows_before(cut) >= rows);
                let skipped = rows_before(start);
                allowed = first_with(skipped + limits.rows)
                    ..first_with(skipped + keys.len() + 1 - limits.rows);
            }
            if allowed.is_empty() {
                continue;
            }
            let allowed = allowed.start - start..allowed.end - start;
            let found = if let Some(n_classes) = tallied {
                let slots = Slots { keys, span, missing_left, n_classes, allowed, min_weight };
                let found = self.tally.best(node, slots, floor);
                found.map(|(cut, gain)| (neighbours(keys, span.key(start + cut)), gain))
            } else {
                let (keys, terms) =
                    (&self.line.keys[start..][..len], &self.line.terms[start..][..len]);
                let found = self.scan.best(node, &Cuts { keys, terms, allowed, min_weight }, floor);
                found.map(|(cut, gain)| ([keys[cut - 1], keys[cut]], gain))
            };
            if let Some(([below, above], gain)) = found {
                let missing_left = span.has_missing.then_some(missing_left);
                best = Some(Cut { gain, below, above, missing_left });
                floor = gain + node.tolerance;
            }
        }
        best
    }

    /// Arranges the line. Returns its length, and how many of its terms have missing values.
    fn line_up(&mut self, node: &Node, keys: &[u32], span: Span) -> (usize, usize) {
        self.line.arrange(node, keys, span);
        let (len, mut n_missing) = (self.line.len, 0);
        if span.has_missing {
            n_missing = self.line.keys[..len].partition_point(|&key| key == MISSING);
            self.line.repeat_first(n_missing);
        }
        (len, n_missing)
    }

    fn count_rows(&mut self, keys: &[u32], span: Span) {
        let counts = room(&mut self.rows_before, span.len());
        counts.fill(0);
        keys.iter().for_each(|&key| counts[span.slot(key)] += 1);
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
fn first(mut range: std::ops::Range<usize>, holds: impl Fn(usize) -> bool) -> usize {
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        if holds(middle) { range.end = middle } else { range.start = middle + 1 }
    }
    range.end
}
