//! The dot products of each of some vectors with each of some others, a tile at a time.
//!
//! A tile of 4 × 3 products takes seven loads for twelve multiply-adds, where single products take 24.
//! Each product is summed in the same order in any tile, so its bits do not depend on the other vectors.

use pulp::{Arch, Simd, WithSimd};

const TILE_ROWS: usize = 4;
const TILE_COLUMNS: usize = 3;

/// Writes `row(i)` · `column(j)` to `out`, which has `n_columns` values for each i. The vectors have one length.
pub(crate) fn write_dots<'a>(
    row: impl Fn(usize) -> &'a [f64],
    column: impl Fn(usize) -> &'a [f64],
    n_columns: usize,
    out: &mut [f64],
) {
    let n_tiled = out.len() / n_columns / TILE_ROWS * TILE_ROWS;
    let (tiled, rest) = out.split_at_mut(n_tiled * n_columns);
    for (first, out) in (0..).step_by(TILE_ROWS).zip(tiled.chunks_mut(TILE_ROWS * n_columns)) {
        let rows: [_; TILE_ROWS] = std::array::from_fn(|i| row(first + i));
        Arch::new().dispatch(Strip { rows, column: &column, out });
    }
    for (i, out) in (n_tiled..).zip(rest.chunks_mut(n_columns)) {
        Arch::new().dispatch(Strip { rows: [row(i)], column: &column, out });
    }
}

/// The products of `R` rows with all columns.
struct Strip<'a, 'b, const R: usize, C> {
    rows: [&'a [f64]; R],
    column: C,
    out: &'b mut [f64],
}

impl<'a, const R: usize, C: Fn(usize) -> &'a [f64]> WithSimd for Strip<'a, '_, R, C> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (n_columns, zero) = (self.out.len() / R, simd.splat_f64s(0.0));
        let len = S::as_simd_f64s(self.rows[0]).0.len();
        let (mut rows, mut row_tails) = ([&[][..]; R], [zero; R]);
        for i in 0..R {
            let (whole, tail) = S::as_simd_f64s(self.rows[i]);
            (rows[i], row_tails[i]) = (&whole[..len], simd.partial_load_f64s(tail));
        }
        for first in (0..n_columns).step_by(TILE_COLUMNS) {
            let (mut columns, mut tails) = ([&[][..]; TILE_COLUMNS], [zero; TILE_COLUMNS]);
            for j in 0..TILE_COLUMNS {
                // The last tile repeats the last column.
                let (whole, tail) = S::as_simd_f64s((self.column)((first + j).min(n_columns - 1)));
                (columns[j], tails[j]) = (&whole[..len], simd.partial_load_f64s(tail));
            }
            let mut sums = [[zero; TILE_COLUMNS]; R];
            for at in 0..len {
                for (sums, row) in sums.iter_mut().zip(&rows) {
                    for (sum, column) in sums.iter_mut().zip(&columns) {
                        *sum = simd.mul_add_e_f64s(row[at], column[at], *sum);
                    }
                }
            }
            for i in 0..R {
                for j in 0..TILE_COLUMNS {
                    let sum = simd.mul_add_e_f64s(row_tails[i], tails[j], sums[i][j]);
                    self.out[i * n_columns + (first + j).min(n_columns - 1)] =
                        simd.reduce_sum_f64s(sum);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn tiles_give_the_plain_sums(n in 1..10usize, k in 1..8usize, len in 1..40usize) {
            let values: Vec<f64> = (0..(n + k) * len).map(|at| (at * at % 23) as f64 - 11.0).collect();
            let (vector, mut out) = (|i: usize| &values[i * len..][..len], vec![0.0; n * k]);
            super::write_dots(vector, |j| vector(n + j), k, &mut out);
            for (at, found) in out.into_iter().enumerate() {
                let terms = vector(at / k).iter().zip(vector(n + at % k));
                prop_assert_eq!(found, terms.map(|(a, b)| a * b).sum::<f64>());
            }
        }
    }
}
