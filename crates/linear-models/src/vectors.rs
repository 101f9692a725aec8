//! Small operations on rows and vectors that several solvers need.

use tuidao_core::linalg::ensure_matrices;
use tuidao_core::matrix::Order;
use tuidao_core::moments::{Moments, Table};
use tuidao_core::simd::vectorized;
use tuidao_core::{Monitor, Result};

/// The moments of `table`. With millions of columns a single row is large, so this first requires
/// memory for a tile of rows and for the vectors of that length which any solver holds.
pub(crate) fn moments_of(table: &Table, monitor: &Monitor) -> Result<Moments> {
    const SOLVER_VECTORS: usize = 20;
    const TILE_ROWS: usize = 32;
    let tile_rows = if table.x.is_sparse() { 0 } else { table.x.nrows().min(TILE_ROWS) };
    ensure_matrices(1, SOLVER_VECTORS + tile_rows, table.width())?;
    Moments::of(table, monitor)
}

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
