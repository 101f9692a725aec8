//! The histogram kernel: add each row's g and h to its bin in every column.
//!
//! The rows of a node are scattered, so they are first gathered into a buffer. Then each pass over
//! the buffer serves a few columns whose bins fit the first-level cache. The passes leave the
//! memory idle, so they pause to let the caller prefetch the rows that come next.

use std::cell::Cell;

use tuidao_core::simd::vectorized;

use super::binned::{AlignedBytes, MAX_GROUP_COLUMNS};
use super::bundles::ColumnSlot;
use super::fixed_point::GradientPair;

/// Unused bins at the end of a histogram. They give every column a window that any `u8` can index.
pub const PADDING_BINS: usize = 256;

/// The rows in a buffer: enough to repay loading a pass's bins, and few enough to stay in cache.
pub const BUFFER_ROWS: usize = 1024;

/// About how many rows a pass takes between two calls of a [`Prefetch`]. Longer
/// bursts of prefetches stall.
const PREFETCH_INTERVAL: usize = 64;

/// The most columns in a pass. Each takes a register.
const MAX_PASS_COLUMNS: usize = 10;

/// The bins of one pass: 24 KiB, which leaves room for rows in a first-level cache of 32 KiB.
const CACHED_BINS: usize = 1536;

/// So many columns of 256 bins still fit that cache. Most processors with AVX-512 have a larger one.
fn min_pass_columns() -> usize {
    #[cfg(target_arch = "x86_64")]
    if pulp::x86::V4::is_available() {
        return 8;
    }
    7
}

/// Called now and then to prefetch this many of the next rows, which keeps pace with the passes.
pub type Prefetch<'a> = &'a mut dyn FnMut(usize);

/// Adds `sums` to `bins` for `rows` of `stride` bytes, in the columns `slots`, which rise.
pub fn accumulate(
    bins: &mut [GradientPair],
    slots: &[ColumnSlot],
    rows: &[u8],
    stride: usize,
    sums: &[GradientPair],
    prefetch: Prefetch,
) {
    let size = (CACHED_BINS * stride / bins.len()).clamp(min_pass_columns(), MAX_PASS_COLUMNS);
    let (bins, n_passes) = (Cell::from_mut(bins).as_slice_of_cells(), slots.len().div_ceil(size));
    let (mut rest, rows_to_prefetch) = (slots, (PREFETCH_INTERVAL / n_passes).max(8));
    for n_left in (1..=n_passes).rev() {
        let pass_slots;
        (pass_slots, rest) = rest.split_at(rest.len().div_ceil(n_left));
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
            pass::<MAX_PASS_COLUMNS>,
        ][pass_slots.len() - 1];
        pass(
            bins,
            pass_slots,
            rows,
            stride,
            sums,
            PrefetchSchedule { interval: rows_to_prefetch * n_passes, rows_to_prefetch, prefetch },
        );
    }
}

/// Every `interval` rows, a pass has `rows_to_prefetch` later rows prefetched.
struct PrefetchSchedule<'a> {
    interval: usize,
    rows_to_prefetch: usize,
    prefetch: Prefetch<'a>,
}

/// Adds the rows to `N` columns.
fn pass<const N: usize>(
    bins: &[Cell<GradientPair>],
    slots: &[ColumnSlot],
    rows: &[u8],
    stride: usize,
    sums: &[GradientPair],
    PrefetchSchedule { interval, rows_to_prefetch, prefetch }: PrefetchSchedule,
) {
    let windows: [&[Cell<GradientPair>; PADDING_BINS]; N] = std::array::from_fn(|k| {
        bins[slots[k].first_bin..].first_chunk().expect("a histogram ends in padding")
    });
    let positions: [usize; N] = std::array::from_fn(|k| slots[k].position);
    let (first, last) = (positions[0], positions[N - 1]);
    let word_at = first.min(stride - 8);
    assert!(word_at < stride && word_at + 8 <= stride);
    assert!(first < stride && first + N <= stride && positions.iter().all(|&at| at < stride));
    vectorized(
        #[inline(always)]
        move || {
            let add = |bin: &Cell<GradientPair>, pair: GradientPair| bin.set(bin.get() + pair);
            for (rows, sums) in rows.chunks(interval * stride).zip(sums.chunks(interval)) {
                prefetch(rows_to_prefetch);
                if last - first == N - 1 {
                    for (row, &pair) in rows.chunks_exact(stride).zip(sums) {
                        // One load serves eight columns, which leaves the load units to the bins.
                        let (codes, word) = (&row[first..][..N], &row[word_at..][..8]);
                        let word = u64::from_le_bytes(word.try_into().expect("eight bytes"))
                            >> (8 * (first - word_at));
                        for k in 0..N {
                            let code = if k < 8 { (word >> (8 * k)) as u8 } else { codes[k] };
                            add(&windows[k][usize::from(code)], pair);
                        }
                    }
                } else {
                    for (row, &pair) in rows.chunks_exact(stride).zip(sums) {
                        for k in 0..N {
                            add(&windows[k][usize::from(row[positions[k]])], pair);
                        }
                    }
                }
            }
        },
    );
}

/// Space for up to [`BUFFER_ROWS`] gathered rows.
pub struct GatherBuffer {
    rows: AlignedBytes,
    sums: Vec<GradientPair>,
    len: usize,
}

impl GatherBuffer {
    pub fn new() -> Self {
        Self {
            rows: AlignedBytes::within(vec![
                0;
                BUFFER_ROWS * MAX_GROUP_COLUMNS + AlignedBytes::PADDING
            ]),
            sums: vec![GradientPair::default(); BUFFER_ROWS],
            len: 0,
        }
    }

    /// How many more rows fit.
    pub fn remaining(&self) -> usize {
        BUFFER_ROWS - self.len
    }

    /// Appends the `chosen` ones of `rows` and `sums`. `stride` is a multiple of 8.
    pub fn gather(&mut self, chosen: &[u16], rows: &[u8], stride: usize, sums: &[GradientPair]) {
        let copy = [
            Self::copy::<8>,
            Self::copy::<16>,
            Self::copy::<24>,
            Self::copy::<32>,
            Self::copy::<40>,
            Self::copy::<48>,
            Self::copy::<56>,
            Self::copy::<MAX_GROUP_COLUMNS>,
        ];
        copy[stride / 8 - 1](self, chosen, rows, sums);
        self.len += chosen.len();
    }

    fn copy<const STRIDE: usize>(&mut self, chosen: &[u16], rows: &[u8], sums: &[GradientPair]) {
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
    pub fn flush(
        &mut self,
        bins: &mut [GradientPair],
        slots: &[ColumnSlot],
        stride: usize,
        prefetch: Prefetch,
    ) {
        let len = std::mem::take(&mut self.len);
        accumulate(bins, slots, self.rows.as_ref(), stride, &self.sums[..len], prefetch);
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
            let sums: Vec<GradientPair> = (0..50).map(|row| GradientPair { g: 25 - row, h: row + 1 }).collect();
            let used = (0..stride).filter(|at| (mask | 4) >> at & 1 == 1);
            let slots: Vec<_> = used.map(|position| ColumnSlot { position, first_bin: 7 * position }).collect();
            let mut expected = vec![GradientPair::default(); 7 * stride + PADDING_BINS];
            let (mut found, mut buffer) = (expected.clone(), GatherBuffer::new());
            for row in chosen.iter().map(|&row| usize::from(row)) {
                for position in &slots {
                    expected[position.first_bin + usize::from(rows[row * stride + position.position])] += sums[row];
                }
            }
            chosen.chunks(30).for_each(|chosen| buffer.gather(chosen, &rows, stride, &sums));
            buffer.flush(&mut found, &slots, stride, &mut |_| ());
            prop_assert_eq!(found, expected);
        }
    }
}
