//! Each column's weighted mean and sum of squares, in one parallel pass.

use serde::{Deserialize, Serialize};

use super::mean::Mean;
use super::tiles::Table;
use crate::simd::vectorized;
use crate::{Monitor, Result, blocks};

/// The weighted mean and centred sum of squares of each column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    /// The means and Σw.
    pub mean: Mean,
    /// Σw(x − mean)², which is exactly 0 for a constant column.
    #[serde(with = "crate::storage::array")]
    pub squares: Vec<f64>,
}

impl Moments {
    /// One parallel pass over `table`.
    ///
    /// Fails, naming the place, on NaN or infinity, and on a column whose spread is too large or too
    /// small (outside about 10⁻¹⁴⁰ to 10¹⁵⁰) to be squared in `f64`.
    pub fn of(table: &Table, monitor: &Monitor) -> Result<Self> {
        let moments = Self::unchecked(table, monitor)?;
        table.check_squares(&moments.squares).map(|()| moments)
    }

    /// The same pass, without the check for overflow and underflow.
    pub fn unchecked(table: &Table, monitor: &Monitor) -> Result<Self> {
        if let Some(x) = table.x.sparse() {
            return Self::of_sparse(table, x, monitor);
        }
        let width = table.width();
        let tile_len = blocks::rows_for(1 << 14, width).max(16);
        let block = |rows| {
            let mut squares = vec![0.0; width];
            let mean = table.centred_tiles(rows, tile_len, |tile: &[f64]| {
                add_squares(&mut squares, tile);
                monitor.poll()
            })?;
            Ok(Self { mean, squares })
        };
        blocks::summarise(table.x.nrows(), 8 * tile_len, block, Self::merge)
    }

    /// The moments of two sets of rows together.
    #[must_use]
    pub fn merge(mut self, other: Self) -> Self {
        let between = self.mean.merge(&other.mean);
        add_squares(&mut self.squares, &between);
        crate::simd::add_scaled(&mut self.squares, 1.0, &other.squares);
        self
    }

    /// The moments of one column.
    #[must_use]
    pub fn column(&self, j: usize) -> Self {
        Self { mean: self.mean.select(j..j + 1), squares: vec![self.squares[j]] }
    }

    /// The variance of each column, with Σw as the divisor.
    pub fn variances(&self) -> Vec<f64> {
        self.squares.iter().map(|squares| squares / self.mean.weight()).collect()
    }
}

fn add_squares(squares: &mut [f64], rows: &[f64]) {
    vectorized(
        #[inline(always)]
        || {
            for row in rows.chunks_exact(squares.len()) {
                for (sum, value) in squares.iter_mut().zip(row) {
                    *sum += value * value;
                }
            }
        },
    );
}
