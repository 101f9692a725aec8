//! The centred Gram matrix of a table, in one parallel pass.

use faer::Mat;

use super::dense::mirror_lower;
use crate::gram::{Gram, Vectorized};
use crate::moments::{Centre, CentredSparse, Mean, Moments, Table};
use crate::{Monitor, Result, blocks};

/// A pair of stored values costs about as much as 36 pairs of a dense tile. So the sparse product is
/// the faster if fewer than one value in this many is stored.
const SPARSE_FROM: usize = 6;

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
    /// The scatter of `table`. Fails as [`Moments::of`](crate::moments::Moments::of) does.
    pub fn of(table: &Table, monitor: &Monitor) -> Result<Self> {
        let scatter = Self::unchecked::<f64>(table, monitor)?;
        table.check_squares(&scatter.diagonal()).map(|()| scatter)
    }

    /// The scatter with its products summed in `T`. The caller judges the result.
    pub fn unchecked<T: Vectorized>(table: &Table, monitor: &Monitor) -> Result<Self> {
        let width = table.width();
        table.x.check_covariance_fits()?;
        if let Some(x) = table.x.sparse()
            && x.n_stored() < table.x.nrows() * width / SPARSE_FROM
        {
            let moments = Moments::unchecked(table, monitor)?;
            let centred =
                CentredSparse::new(x, table.targets, Centre::new(&moments, table.x.ncols(), true))?;
            let root_weight = |i, _| table.weights.get(i).sqrt();
            let mut matrix = centred.gram(&[&Vec::from_iter(0..width)], root_weight, monitor)?;
            mirror_lower(&mut matrix);
            return Ok(Self { mean: moments.mean, matrix });
        }
        // A tile stays in cache while it is centred and multiplied.
        let tile_len =
            blocks::rows_for(1 << 13, width).max(if width < 256 { 128 } else { 256 }) - 1;
        let block = |rows| {
            let mut gram = Gram::new(width)?;
            let mean = table.centred_tiles(rows, tile_len, |tile: &[T]| {
                gram.add(tile);
                monitor.poll()
            })?;
            Ok((mean, gram))
        };
        let merge = |(mut mean, mut gram): (Mean, Gram<T>), (other, more): (Mean, Gram<T>)| {
            gram.add(&Vec::from_iter(mean.merge(&other).into_iter().map(T::from_f64)));
            (mean, gram.merge(&more))
        };
        let n = table.x.nrows();
        let tiles_per_block = n.div_ceil(16 * tile_len).clamp(4, 64);
        let (mean, gram) = blocks::summarise(n, tiles_per_block * tile_len, block, merge)?;
        let mut matrix = gram.lower()?;
        mirror_lower(&mut matrix);
        Ok(Self { mean, matrix })
    }

    /// Each column's centred sum of squares.
    pub fn diagonal(&self) -> Vec<f64> {
        (0..self.matrix.ncols()).map(|j| self.matrix[(j, j)]).collect()
    }
}
