//! Elkan's bounds: a lower bound for each row and centre, which saves most distances on wide rows.
//!
//! A centre that was at least l from a row, and has since travelled t, is at least l − t from it.
//! So l is stored with the length of the centre's path so far added, and needs no update when the
//! centre moves. A row is measured only against its *candidates*: the centres whose bounds are below
//! the distance to its assigned centre. On data with no structure all centres are candidates, and
//! the bounds are given up.

use tuidao_core::simd::{prefetch, vectorized};

use super::assign::Assigner;
use crate::distance::{self, Nearest, distance};
use crate::points::{Points, Values};

/// With fewer columns or centres, reading the bounds costs as much as the products that they save.
const MIN_WIDTH: usize = 256;
const MIN_CENTRES: usize = 32;

/// One distance by itself costs as much as this many in a tile.
const SINGLE_DISTANCE_COST: usize = 5;

/// Whether bounds may pay for `k` centres. They then take at most half as much memory as the rows.
pub fn is_worthwhile(rows: &Points, k: usize) -> bool {
    rows.sparse().is_none()
        && rows.width >= MIN_WIDTH
        && (MIN_CENTRES..=rows.width / 4).contains(&k)
}

/// The rows of one block, with their bounds.
pub struct ElkanBounds<'a> {
    pub rows: &'a Points<'a>,
    pub centres: &'a [f64],
    /// At least the length of each centre's path so far.
    pub path_length: &'a [f64],
    /// The number of the first row.
    pub start: usize,
    /// l + t for each centre, row after row; zeros where nothing is known.
    pub stored: &'a mut [f64],
}

impl ElkanBounds<'_> {
    /// Calls `found` with the nearest centre of each `active` row, whose last label is in `labels`.
    ///
    /// Returns the work that the bounds have saved, in distances within a tile; it may be negative.
    pub fn nearest(
        &mut self,
        assigner: &Assigner,
        active: &[usize],
        labels: &[u32],
        mut found: impl FnMut(usize, Nearest),
    ) -> isize {
        let (k, mut saved, mut unpruned) = (self.path_length.len(), 0, Vec::new());
        let (buffer, candidates) = (&mut Vec::new(), &mut vec![0; k]);
        vectorized(
            #[inline(always)]
            || {
                for (at, &i) in active.iter().enumerate() {
                    if self.stored[(i - self.start) * k] == 0.0 {
                        unpruned.push(i);
                        continue;
                    }
                    let row = self.rows.get(i, buffer);
                    self.prefetch_row(*active.get(at + 1).unwrap_or(&i));
                    match self.nearest_candidate(
                        i,
                        row,
                        labels[i - self.start] as usize,
                        candidates,
                    ) {
                        Some((nearest, n_candidates)) => {
                            saved +=
                                (k - n_candidates * SINGLE_DISTANCE_COST) as isize - k as isize / 4;
                            found(i, nearest);
                        }
                        None => {
                            saved -= k as isize;
                            unpruned.push(i);
                        }
                    }
                }
            },
        );
        assigner.nearest_with_bounds(&unpruned, |i, nearest, bounds| {
            let stored = &mut self.stored[(i - self.start) * k..][..k];
            for (centre, (stored, &path_length)) in
                stored.iter_mut().zip(self.path_length).enumerate()
            {
                *stored = plus_path_length(bounds.lower(centre), path_length);
            }
            found(i, nearest);
        });
        saved
    }

    #[inline(always)]
    fn prefetch_row(&self, i: usize) {
        let cells = i * self.rows.width..(i + 1) * self.rows.width;
        match &self.rows.values {
            Values::Sparse(_) => {}
            Values::F32(values) => cells.step_by(16).for_each(|at| prefetch(values, at)),
            Values::F64(values) => cells.step_by(8).for_each(|at| prefetch(values, at)),
        }
    }

    /// The nearest centre of row `i` and the number of its candidates, unless a tile would be quicker.
    #[inline(always)]
    fn nearest_candidate(
        &mut self,
        i: usize,
        row: &[f64],
        assigned: usize,
        candidates: &mut [usize],
    ) -> Option<(Nearest, usize)> {
        let (k, width, path_length) = (self.path_length.len(), row.len(), self.path_length);
        let stored = &mut self.stored[(i - self.start) * k..][..k];
        let centre_at = |centre: usize| &self.centres[centre * width..][..width];
        let (assigned_distance, slack) =
            (distance(row, centre_at(assigned)), 1.0 - distance::rounding(width));
        let (mut n_candidates, mut second) = (0, f64::INFINITY);
        for (centre, (stored, path_length)) in stored.iter().zip(path_length).enumerate() {
            let is_pruned =
                ((stored - path_length) * slack > assigned_distance) & (centre != assigned);
            candidates[n_candidates] = centre;
            n_candidates += usize::from(!is_pruned);
            let lower =
                std::hint::select_unpredictable(is_pruned, stored - path_length, f64::INFINITY);
            second = if lower < second { lower } else { second };
        }
        if n_candidates * SINGLE_DISTANCE_COST > k {
            return None;
        }
        let (mut best, mut smallest) = (assigned, f64::INFINITY);
        for &centre in &candidates[..n_candidates] {
            let length = if centre == assigned {
                assigned_distance
            } else {
                distance(row, centre_at(centre))
            };
            stored[centre] = plus_path_length(length * slack, path_length[centre]);
            if length < smallest {
                (best, second, smallest) = (centre, second.min(smallest), length);
            } else {
                second = second.min(length);
            }
        }
        Some((Nearest::measured(best, smallest, second, width), n_candidates))
    }
}

/// l + t, rounded down.
#[inline(always)]
fn plus_path_length(lower: f64, path_length: f64) -> f64 {
    (lower + path_length) * (1.0 - 2.0 * f64::EPSILON)
}
