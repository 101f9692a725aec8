//! Small operations on slices that several solvers need.

use tuidao_core::matrix::Order;
use tuidao_core::simd::vectorized;

/// `values` at the positions `at` of `len` zeros.
pub(crate) fn expand(values: &[f64], at: &[usize], len: usize) -> Vec<f64> {
    let mut all = vec![0.0; len];
    at.iter().zip(values).for_each(|(&j, &value)| all[j] = value);
    all
}

/// a + b, entry by entry.
pub(crate) fn sum(mut a: Vec<f64>, b: Vec<f64>) -> Vec<f64> {
    a.iter_mut().zip(b).for_each(|(a, b)| *a += b);
    a
}

/// Subtracts `centre` from each row of a tile.
pub(crate) fn subtract(tile: &mut [f64], centre: &[f64], order: Order) {
    vectorized(
        #[inline(always)]
        || {
            if order == Order::RowMajor {
                for row in tile.chunks_exact_mut(centre.len()) {
                    row.iter_mut().zip(centre).for_each(|(value, centre)| *value -= centre);
                }
            } else {
                for (column, centre) in tile.chunks_exact_mut(tile.len() / centre.len()).zip(centre)
                {
                    column.iter_mut().for_each(|value| *value -= centre);
                }
            }
        },
    );
}
