//! A table with far more columns than rows, through the products of its rows.
//!
//! Centres of clusters, and coefficients under an L2 penalty, are combinations of the rows. So such a
//! problem depends on X only through the n × n kernel XXᵀ, which costs n²p once. Every later step
//! then costs n² and not np. The table is read in tiles of a few columns, and is never copied.

use std::ops::Range;

use crate::gram::Gram;
use crate::matrix::{Matrix, Order};
use crate::simd::{add_scaled, dot, vectorized};
use crate::{Monitor, Result, blocks, memory};

/// The values in a tile: 256 KB, which stay in the second cache.
const TILE_VALUES: usize = 1 << 15;

/// Whether the span pays for a method that would otherwise make about a hundred passes over `x`.
///
/// The kernel takes as long as n/80 passes, and a step in the span is n/p of a pass.
pub fn pays(x: &Matrix) -> bool {
    !x.is_sparse() && x.nrows() <= 2048 && x.ncols() >= 4 * x.nrows().max(64)
}

/// The rows rᵢ (xᵢⱼ − centreⱼ) fⱼ of a dense table.
pub struct RowSpan<'a> {
    /// The table.
    pub x: &'a Matrix<'a>,
    /// Each row that takes part, with its rᵢ.
    pub rows: Vec<(usize, f64)>,
    /// The centre, and what rounding has left of it.
    pub centre: [&'a [f64]; 2],
    /// The fⱼ.
    pub factors: Vec<f64>,
}

impl RowSpan<'_> {
    /// Calls `work` with the columns of each tile within `columns`, and its rows one after another.
    fn for_each_tile(
        &self,
        columns: Range<usize>,
        monitor: &Monitor,
        mut work: impl FnMut(Range<usize>, &[f64]) -> Result<()>,
    ) -> Result<()> {
        let (mut tile, scratch) = (Vec::new(), &mut Vec::new());
        for columns in blocks::ranges(columns, self.tile_len()) {
            let (len, factors) = (columns.len(), &self.factors[columns.clone()]);
            let [high, low] = self.centre.map(|part| &part[columns.clone()]);
            let values: &[f64] =
                self.x.block(0..self.x.nrows(), columns.clone(), Order::RowMajor, scratch);
            tile.resize(self.rows.len() * len, 0.0);
            vectorized(
                #[inline(always)]
                || {
                    for (out, &(row, root)) in tile.chunks_exact_mut(len).zip(&self.rows) {
                        let centred = values[row * len..].iter().zip(high).zip(low);
                        for ((out, ((x, high), low)), factor) in
                            out.iter_mut().zip(centred).zip(factors)
                        {
                            *out = root * ((x - high) - low) * factor;
                        }
                    }
                },
            );
            work(columns, &tile)?;
            monitor.poll()?;
        }
        Ok(())
    }

    fn tile_len(&self) -> usize {
        blocks::rows_for(TILE_VALUES, self.x.nrows()).max(128).next_multiple_of(64)
    }

    /// The columns of one task. Each may hold a kernel, so it has more columns than that.
    fn block_len(&self) -> usize {
        self.x.ncols().div_ceil(8).max(self.rows.len()).next_multiple_of(self.tile_len())
    }

    /// XXᵀ.
    pub fn kernel(&self, monitor: &Monitor) -> Result<Gram<f64>> {
        let n = self.rows.len();
        let block = |columns| {
            let (mut sum, scratch) = (Gram::new(n)?, &mut Vec::new());
            self.for_each_tile(columns, monitor, |columns, tile| {
                let tile = Matrix::from_rows(tile, n, columns.len())?;
                sum.add(tile.block(0..n, 0..columns.len(), Order::ColumnMajor, scratch));
                Ok(())
            })?;
            Ok(sum)
        };
        blocks::summarise(self.x.ncols(), self.block_len(), block, |a, b| a.merge(&b))
    }

    /// Xᵀa for each a of `duals`.
    pub fn combinations(&self, duals: &[Vec<f64>], monitor: &Monitor) -> Result<Vec<Vec<f64>>> {
        let block = |block: Range<usize>| {
            let mut sums =
                duals.iter().map(|_| memory::zeros(block.len())).collect::<Result<Vec<_>>>()?;
            self.for_each_tile(block.clone(), monitor, |columns, tile| {
                for (sums, dual) in sums.iter_mut().zip(duals) {
                    let out = &mut sums[columns.start - block.start..][..columns.len()];
                    let terms = tile.chunks_exact(columns.len()).zip(dual);
                    terms
                        .filter(|term| *term.1 != 0.0)
                        .for_each(|(row, &a)| add_scaled(out, a, row));
                }
                Ok(())
            })?;
            Ok(sums)
        };
        blocks::summarise(
            self.x.ncols(),
            self.block_len(),
            block,
            |mut first: Vec<Vec<f64>>, later| {
                first.iter_mut().zip(later).for_each(|(first, later)| first.extend(later));
                first
            },
        )
    }

    /// Xβ for each β of `coefs`, one after another.
    pub fn times(&self, coefs: &[Vec<f64>], monitor: &Monitor) -> Result<Vec<f64>> {
        let block = |block| {
            let mut sums = memory::zeros::<f64>(coefs.len() * self.rows.len())?;
            self.for_each_tile(block, monitor, |columns, tile| {
                for (sums, coef) in sums.chunks_exact_mut(self.rows.len()).zip(coefs) {
                    let rows = tile.chunks_exact(columns.len()).zip(sums);
                    rows.for_each(|(row, sum)| *sum += dot(row, &coef[columns.clone()]));
                }
                Ok(())
            })?;
            Ok(sums)
        };
        blocks::summarise(self.x.ncols(), self.block_len(), block, |mut a: Vec<f64>, b| {
            add_scaled(&mut a, 1.0, &b);
            a
        })
    }

    /// Points of n coordinates whose products are those of the rows, but for a share of 10⁻¹¹ that is
    /// added to the diagonal to make it definite: the rows of the Cholesky factor L, one after another.
    ///
    /// `None` if the rows have no spread, or overflow.
    pub fn coordinates(&self, monitor: &Monitor) -> Result<Option<Vec<f64>>> {
        let (kernel, n) = (self.kernel(monitor)?, self.rows.len());
        let jitter = 1e-11 * (0..n).map(|i| kernel.get(i, i)).sum::<f64>() / n as f64;
        let mut lower = memory::zeros::<f64>(n * n)?;
        for i in 0..n {
            let (earlier, row) = lower.split_at_mut(i * n);
            for (j, other) in earlier.chunks_exact(n).enumerate() {
                row[j] = (kernel.get(i, j) - dot(&row[..j], &other[..j])) / other[j];
            }
            row[i] = (kernel.get(i, i) + jitter - dot(&row[..i], &row[..i])).sqrt();
            if !row[i].is_normal() {
                return Ok(None);
            }
            monitor.poll()?;
        }
        Ok(Some(lower))
    }
}
