//! A lower bound for each row and centre, which spares most distances on wide rows (Elkan).
//!
//! A centre that was at least l from a row, and has since travelled t, is at least l − t from it.
//! So l is stored with the centre's travel so far added, and needs no update when the centre moves.
//! A row is measured only against its *rivals*: the centres whose bounds are within its distance
//! from its own. On data with no structure all centres are rivals, and the bounds are given up.

use tuidao_core::simd::{prefetch, vectorized};

use super::assign::Assigner;
use crate::distance::{self, Nearest, distance};
use crate::rows::{Rows, Values};

/// With fewer columns or centres, reading the bounds costs as much as the products that they spare.
const LEAST_WIDTH: usize = 256;
const LEAST_CENTRES: usize = 32;

/// One distance by itself costs as much as this many in a tile.
const LONE_COST: usize = 5;

/// Whether bounds may pay for `k` centres. They then take at most half as much memory as the rows.
pub fn may_pay(rows: &Rows, k: usize) -> bool {
    rows.width >= LEAST_WIDTH && (LEAST_CENTRES..=rows.width / 4).contains(&k)
}

/// The rows of one block, with their bounds.
pub struct Bounds<'a> {
    pub rows: &'a Rows<'a>,
    pub centres: &'a [f64],
    /// At least the length of each centre's path so far.
    pub travel: &'a [f64],
    /// The number of the first row.
    pub start: usize,
    /// l + t for each centre, row after row; zeros where nothing is known.
    pub stored: &'a mut [f64],
}

impl Bounds<'_> {
    /// Tells `found` the nearest centre of each `open` row, whose last label is in `labels`.
    ///
    /// Returns the work that the bounds have spared, in distances within a tile; it may be negative.
    pub fn nearest(
        &mut self,
        assigner: &Assigner,
        open: &[usize],
        labels: &[u32],
        mut found: impl FnMut(usize, Nearest),
    ) -> isize {
        let (k, mut spared, mut crowded) = (self.travel.len(), 0, Vec::new());
        let (buffer, rivals) = (&mut Vec::new(), &mut vec![0; k]);
        vectorized(
            #[inline(always)]
            || {
                for (at, &i) in open.iter().enumerate() {
                    if self.stored[(i - self.start) * k] == 0.0 {
                        crowded.push(i);
                        continue;
                    }
                    let row = self.rows.get(i, buffer);
                    self.ask_for(*open.get(at + 1).unwrap_or(&i));
                    match self.among_rivals(i, row, labels[i - self.start] as usize, rivals) {
                        Some((nearest, n_rivals)) => {
                            spared += (k - n_rivals * LONE_COST) as isize - k as isize / 4;
                            found(i, nearest);
                        }
                        None => {
                            spared -= k as isize;
                            crowded.push(i);
                        }
                    }
                }
            },
        );
        assigner.nearest_with_bounds(&crowded, |i, nearest, bounds| {
            let stored = &mut self.stored[(i - self.start) * k..][..k];
            for (centre, (stored, &travel)) in stored.iter_mut().zip(self.travel).enumerate() {
                *stored = with_travel(bounds.lower(centre), travel);
            }
            found(i, nearest);
        });
        spared
    }

    #[inline(always)]
    fn ask_for(&self, i: usize) {
        let cells = i * self.rows.width..(i + 1) * self.rows.width;
        match &self.rows.values {
            Values::F32(values) => cells.step_by(16).for_each(|at| prefetch(values, at)),
            Values::F64(values) => cells.step_by(8).for_each(|at| prefetch(values, at)),
        }
    }

    /// The nearest centre of row `i` and the number of its rivals, unless a tile would be quicker.
    #[inline(always)]
    fn among_rivals(
        &mut self,
        i: usize,
        row: &[f64],
        own: usize,
        rivals: &mut [usize],
    ) -> Option<(Nearest, usize)> {
        let (k, width, travel) = (self.travel.len(), row.len(), self.travel);
        let stored = &mut self.stored[(i - self.start) * k..][..k];
        let centre_at = |centre: usize| &self.centres[centre * width..][..width];
        let (reach, slack) = (distance(row, centre_at(own)), 1.0 - distance::rounding(width));
        let (mut n_rivals, mut second) = (0, f64::INFINITY);
        for (centre, (stored, travel)) in stored.iter().zip(travel).enumerate() {
            let is_out = ((stored - travel) * slack > reach) & (centre != own);
            rivals[n_rivals] = centre;
            n_rivals += usize::from(!is_out);
            let lower = std::hint::select_unpredictable(is_out, stored - travel, f64::INFINITY);
            second = if lower < second { lower } else { second };
        }
        if n_rivals * LONE_COST > k {
            return None;
        }
        let (mut best, mut least) = (own, f64::INFINITY);
        for &centre in &rivals[..n_rivals] {
            let length = if centre == own { reach } else { distance(row, centre_at(centre)) };
            stored[centre] = with_travel(length * slack, travel[centre]);
            if length < least {
                (best, second, least) = (centre, second.min(least), length);
            } else {
                second = second.min(length);
            }
        }
        Some((Nearest::measured(best, least, second, width), n_rivals))
    }
}

/// l + t, rounded down.
#[inline(always)]
fn with_travel(lower: f64, travel: f64) -> f64 {
    (lower + travel) * (1.0 - 2.0 * f64::EPSILON)
}
