//! The centred Gram matrix of a table, in one parallel pass.

use faer::{Mat, MatMut};

use super::{Dense, mirror_lower};
use crate::moments::{Mean, Table};
use crate::{Monitor, Result, blocks};

/// S = Σw(x − mean)(x − mean)ᵀ, which is Σw times the covariance matrix.
///
/// It is quick to form, but squares the table's condition number. Where that matters, use
/// [`Triangle`](super::Triangle).
#[derive(Clone, Debug)]
pub struct Scatter {
    /// The means and Σw.
    pub mean: Mean,
    /// S.
    pub matrix: Mat<f64>,
}

impl Scatter {
    /// The scatter of `table`. Fails as [`Table::check_squares`] does.
    pub fn of(table: &Table, monitor: &Monitor) -> Result<Self> {
        let scatter = Self::unchecked::<f64>(table, monitor)?;
        table.check_squares(&scatter.diagonal()).map(|()| scatter)
    }

    /// The scatter with each block's products summed in `T`. The caller judges the result.
    pub fn unchecked<T: Dense>(table: &Table, monitor: &Monitor) -> Result<Self> {
        let width = table.width();
        // A tile stays in cache while it is centred and multiplied.
        let tile_len =
            blocks::rows_for(1 << 13, width).max(if width < 256 { 128 } else { 384 }) - 1;
        let block = |rows| {
            let mut sum = vec![T::default(); width * width];
            let mean = table.centred_tiles(rows, tile_len, |tile: &[T]| {
                let sum = MatMut::from_column_major_slice_mut(&mut sum, width, width);
                T::add_gram_of_rows(sum, tile);
                monitor.poll()
            })?;
            let mut matrix = Mat::zeros(width, width);
            for (j, sums) in sum.chunks_exact(width).enumerate() {
                matrix
                    .col_as_slice_mut(j)
                    .iter_mut()
                    .zip(sums)
                    .for_each(|(out, &sum)| *out = sum.into());
            }
            Ok(Self { mean, matrix })
        };
        let n = table.x.nrows();
        let tiles_per_block = n.div_ceil(16 * tile_len).clamp(4, 64);
        let mut scatter = blocks::summarise(n, tiles_per_block * tile_len, block, Self::merge)?;
        mirror_lower(&mut scatter.matrix);
        Ok(scatter)
    }

    /// The scatter of two sets of rows together.
    #[must_use]
    pub fn merge(mut self, other: Self) -> Self {
        let between = self.mean.absorb(&other.mean);
        for (j, &scale) in between.iter().enumerate() {
            let terms = other.matrix.col_as_slice(j).iter().zip(&between);
            for (sum, (other, between)) in self.matrix.col_as_slice_mut(j).iter_mut().zip(terms) {
                *sum += other + scale * between;
            }
        }
        self
    }

    /// Each column's centred sum of squares.
    pub fn diagonal(&self) -> Vec<f64> {
        (0..self.matrix.ncols()).map(|j| self.matrix[(j, j)]).collect()
    }
}
