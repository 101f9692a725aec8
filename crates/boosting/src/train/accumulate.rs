//! The inner loop of training: add each row's g and h to its bin in every column.
//!
//! The rows of a node are scattered, so they are first gathered into a buffer. Then each pass over
//! the buffer serves a group of columns whose bins fit the first-level cache. The passes leave the
//! memory idle, so they pause to let the caller prefetch the rows that come next.

use std::cell::Cell;

use tuidao_core::simd::vectorized;

use super::sums::Sums;
use super::table::{Aligned, BAND};

/// Spare bins at the end of a histogram. They give every column a window that any `u8` can index.
pub const SLACK: usize = 256;

/// The rows in a buffer: enough to repay loading a group's bins, and few enough to stay in cache.
pub const RUN: usize = 1024;

/// About how many rows a pass takes between two calls of a [`Pace`]. Longer bursts of prefetches stall.
const BEAT: usize = 64;

/// The most columns in a pass. Each takes a register.
const GROUP: usize = 10;

/// The bins that leave room in a first-level cache of 32 KiB, and the columns of 256 bins that fit it.
const CACHED_BINS: usize = 1536;
const FULL_GROUP: usize = 7;

/// A column's position in a row, and its first bin in the histogram.
#[derive(Clone, Copy, Debug)]
pub struct Lane {
    pub position: usize,
    pub first_bin: usize,
}

/// Called now and then with the number of rows that the work since the last call amounts to.
pub type Pace<'a> = &'a mut dyn FnMut(usize);

/// Adds `sums` to `bins` for `rows` of `stride` bytes, in the columns `lanes`, which rise.
pub fn accumulate(
    bins: &mut [Sums],
    lanes: &[Lane],
    rows: &[u8],
    stride: usize,
    sums: &[Sums],
    pace: Pace,
) {
    let size = (CACHED_BINS * stride / bins.len()).clamp(FULL_GROUP, GROUP);
    let (bins, n_passes) = (Cell::from_mut(bins).as_slice_of_cells(), lanes.len().div_ceil(size));
    let (mut left, beat) = (lanes, (BEAT / n_passes).max(8));
    for n_left in (1..=n_passes).rev() {
        let group;
        (group, left) = left.split_at(left.len().div_ceil(n_left));
        let pass = [
            pass::<1>,
            pass::<2>,
            pass::<3>,
            pass::<4>,
            pass::<5>,
            pass::<6>,
            pass::<7>,
            pass::<8>,
            pass::<9>,
            pass::<GROUP>,
        ][group.len() - 1];
        pass(bins, group, rows, stride, sums, (beat * n_passes, beat, pace));
    }
}

fn pass<const N: usize>(
    bins: &[Cell<Sums>],
    lanes: &[Lane],
    rows: &[u8],
    stride: usize,
    sums: &[Sums],
    (interval, beat, pace): (usize, usize, Pace),
) {
    let windows: [&[Cell<Sums>; SLACK]; N] = std::array::from_fn(|k| {
        bins[lanes[k].first_bin..].first_chunk().expect("a histogram ends in slack")
    });
    let positions: [usize; N] = std::array::from_fn(|k| lanes[k].position);
    let (first, last) = (positions[0], positions[N - 1]);
    assert!(first < stride && first + N <= stride && positions.iter().all(|&at| at < stride));
    vectorized(
        #[inline(always)]
        move || {
            let add = |bin: &Cell<Sums>, own: Sums| bin.set(bin.get() + own);
            for (rows, sums) in rows.chunks(interval * stride).zip(sums.chunks(interval)) {
                pace(beat);
                if last - first == N - 1 {
                    for (row, &own) in rows.chunks_exact(stride).zip(sums) {
                        let codes = &row[first..][..N];
                        for k in 0..N {
                            add(&windows[k][usize::from(codes[k])], own);
                        }
                    }
                } else {
                    for (row, &own) in rows.chunks_exact(stride).zip(sums) {
                        for k in 0..N {
                            add(&windows[k][usize::from(row[positions[k]])], own);
                        }
                    }
                }
            }
        },
    );
}

/// Room for up to [`RUN`] gathered rows.
pub struct Buffer {
    rows: Aligned,
    sums: Vec<Sums>,
    len: usize,
}

impl Buffer {
    pub fn new() -> Self {
        Self { rows: Aligned::zeros(RUN * BAND), sums: vec![Sums::default(); RUN], len: 0 }
    }

    /// How many more rows fit.
    pub fn room(&self) -> usize {
        RUN - self.len
    }

    /// Appends the `chosen` ones of `rows` and `sums`. `stride` is a multiple of 8.
    pub fn gather(&mut self, chosen: &[u16], rows: &[u8], stride: usize, sums: &[Sums]) {
        let copy = [
            Self::copy::<8>,
            Self::copy::<16>,
            Self::copy::<24>,
            Self::copy::<32>,
            Self::copy::<40>,
            Self::copy::<48>,
            Self::copy::<56>,
            Self::copy::<BAND>,
        ];
        copy[stride / 8 - 1](self, chosen, rows, sums);
        self.len += chosen.len();
    }

    fn copy<const STRIDE: usize>(&mut self, chosen: &[u16], rows: &[u8], sums: &[Sums]) {
        let rows = &rows.as_chunks::<STRIDE>().0[..sums.len()];
        let to_rows = &mut self.rows.as_mut().as_chunks_mut::<STRIDE>().0[self.len..];
        let to_sums = &mut self.sums[self.len..];
        vectorized(
            #[inline(always)]
            move || {
                for ((&row, to_row), to_sum) in chosen.iter().zip(to_rows).zip(to_sums) {
                    *to_row = rows[usize::from(row)];
                    *to_sum = sums[usize::from(row)];
                }
            },
        );
    }

    /// Adds the gathered rows to `bins`, and empties the buffer.
    pub fn flush(&mut self, bins: &mut [Sums], lanes: &[Lane], stride: usize, pace: Pace) {
        let len = std::mem::take(&mut self.len);
        accumulate(bins, lanes, self.rows.as_ref(), stride, &self.sums[..len], pace);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use tuidao_core::random::hash;

    use super::*;

    proptest! {
        #![proptest_config(tuidao_contract::seeded(200))]

        #[test]
        fn gathered_passes_equal_the_plain_loop(
            words in 1..=8usize, mask in prop_oneof![Just(u64::MAX), any::<u64>()],
            chosen in prop::collection::vec(0..50u16, 0..70),
        ) {
            let stride = 8 * words;
            let rows: Vec<u8> = (0..50 * stride as u64).map(|at| hash(mask, &[at]) as u8 % 7).collect();
            let sums: Vec<Sums> = (0..50).map(|row| Sums { g: 25 - row, h: row + 1 }).collect();
            let used = (0..stride).filter(|at| (mask | 4) >> at & 1 == 1);
            let lanes: Vec<_> = used.map(|position| Lane { position, first_bin: 7 * position }).collect();
            let mut expected = vec![Sums::default(); 7 * stride + SLACK];
            let (mut found, mut buffer) = (expected.clone(), Buffer::new());
            for row in chosen.iter().map(|&row| usize::from(row)) {
                for lane in &lanes {
                    expected[lane.first_bin + usize::from(rows[row * stride + lane.position])] += sums[row];
                }
            }
            chosen.chunks(30).for_each(|chosen| buffer.gather(chosen, &rows, stride, &sums));
            buffer.flush(&mut found, &lanes, stride, &mut |_| ());
            prop_assert_eq!(found, expected);
        }
    }
}
