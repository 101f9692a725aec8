//! The best cut in an ordered feature, with missing values on either side.
//!
//! A line starts with its missing values. Repeating them at its end gives two lines in one buffer:
//!
//! ```text
//! missing  values  missing
//! └─────────────┘            they go left
//!          └─────────────┘   they go right; the last cut parts them from all else
//! ```

use super::line::{Line, Span, room};
use super::node::Node;
use super::scan::{Cuts, Scan};
use crate::ranks::MISSING;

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
        self.line.arrange(node, keys, span);
        let len = self.line.len;
        let mut n_missing = 0;
        if span.has_missing {
            n_missing = self.line.keys[..len].partition_point(|&key| key == MISSING);
            self.line.repeat_first(n_missing);
        }
        if limits.rows > 1 && self.line.merged {
            self.count_rows(keys, span);
        }
        let mut best = None;
        for &missing_left in &[false, true][..1 + usize::from(n_missing > 0)] {
            let start = if missing_left { 0 } else { n_missing };
            let mut allowed =
                n_missing + 1..if missing_left || n_missing == 0 { len } else { len + 1 };
            if limits.rows > 1 {
                let rows_before = |cut| self.rows_before(cut, span, keys.len());
                let first_with = |rows| first(allowed.clone(), |cut| rows_before(cut) >= rows);
                let skipped = rows_before(start);
                allowed = first_with(skipped + limits.rows)
                    ..first_with(skipped + keys.len() + 1 - limits.rows);
            }
            if allowed.is_empty() {
                continue;
            }
            let cuts = Cuts {
                keys: &self.line.keys[start..start + len],
                terms: &self.line.terms[start..start + len],
                allowed: allowed.start - start..allowed.end - start,
                min_weight: limits.weight * node.weight_scale,
            };
            if let Some((cut, gain)) = self.scan.best(node, &cuts, floor) {
                let missing_left = span.has_missing.then_some(missing_left);
                best = Some(Cut {
                    gain,
                    below: cuts.keys[cut - 1],
                    above: cuts.keys[cut],
                    missing_left,
                });
                floor = gain + node.tolerance;
            }
        }
        best
    }

    fn count_rows(&mut self, keys: &[u32], span: Span) {
        let counts = room(&mut self.rows_before, span.len());
        counts.fill(0);
        keys.iter().for_each(|&key| counts[span.slot(key)] += 1);
        let mut before = 0;
        counts.iter_mut().for_each(|count| before += std::mem::replace(count, before));
    }

    /// How many of the node's `m` rows come before a cut between two keys of the line.
    fn rows_before(&self, cut: usize, span: Span, m: usize) -> usize {
        match self.line.merged {
            false => cut,
            true if cut == self.line.len => m,
            true => self.rows_before[span.slot(self.line.keys[cut])] as usize,
        }
    }
}

/// Where in `range` a condition starts to hold for good, or the end if it never does.
fn first(mut range: std::ops::Range<usize>, holds: impl Fn(usize) -> bool) -> usize {
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        if holds(middle) { range.end = middle } else { range.start = middle + 1 }
    }
    range.end
}
