//! Weighted means and sums of squares that lose nothing to an offset.
//!
//! Σx² − (Σx)²/n cancels: on timestamps, 1.75e9 ± 1, it has no right digit. So rows are centred
//! before they are squared, a tile at a time, and tiles are joined by Chan's identity. For parts
//! of weight W_a and W_b whose means differ by δ, the centred sums of products are
//!
//! ```text
//! S = S_a + S_b + (W_a W_b / (W_a + W_b)) δδᵀ.
//! ```
//!
//! The last term is the product of one more row, √(W_a W_b / (W_a + W_b)) δ, with itself. So a
//! table's centred tiles, with one such row each, stand in for the whole centred table, which is
//! never formed. Variances, Gram matrices and QR factors are all made from these tiles.

mod mean;
mod tiles;

pub use mean::Mean;
use serde::{Deserialize, Serialize};
pub use tiles::Table;
pub(crate) use tiles::{SMALLEST_SQUARES, underflow};

use crate::simd::vectorized;
use crate::{Monitor, Result, blocks};

/// The weighted mean and centred sum of squares of each column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    /// The means and Σw.
    pub mean: Mean,
    /// Σw(x − mean)², which is exactly 0 for a constant column.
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

    /// The same pass. The caller judges the result.
    pub(crate) fn unchecked(table: &Table, monitor: &Monitor) -> Result<Self> {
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
        let between = self.mean.absorb(&other.mean);
        add_squares(&mut self.squares, &between);
        crate::simd::add_scaled(&mut self.squares, 1.0, &other.squares);
        self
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
