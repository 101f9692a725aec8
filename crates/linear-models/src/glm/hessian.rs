//! What rows in memory add to the curvature, where the loss was last evaluated.
//!
//! The block of the Hessian for the scores k and l is Σᵢ shareᵢ pᵢₖ([k = l] − pᵢₗ) x̃ᵢx̃ᵢᵀ. A block on
//! the diagonal is the Gram matrix of rows scaled by √(share · p(1 − p)). The others are minus those
//! of one Gram matrix, of the rows √share · (p ⊗ x̃).

use serde::{Deserialize, Serialize};
use tuidao_core::linalg::faer::Mat;
use tuidao_core::linalg::{Gram, Vectorized, ensure_matrices, pack_lower};
use tuidao_core::moments::column_totals;
use tuidao_core::simd::{read_ahead, vectorized};
use tuidao_core::split::select;
use tuidao_core::{Result, blocks, memory, parallel};

use super::in_memory::InMemory;
use crate::design::Design;
use crate::vectors::sum;

/// A block of the preconditioner leaves out the rows whose curvature is under this share of the mean.
const FLAT_ROW: f64 = 0.5;

/// A sum over the rows that describes the curvature. A matrix comes as its packed lower triangle.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum CurvatureQuery {
    /// The Hessian on the given columns of each score, one score after another.
    Hessian(Vec<Vec<usize>>),
    /// Each score's diagonal block, in single precision and without flat rows, for a preconditioner.
    Blocks,
    /// The diagonal of the Hessian, which for a sparse table is rough.
    Diagonal,
    /// The Hessian times this.
    Product(Vec<f64>),
    /// Σᵢ shareᵢ x̃ᵢx̃ᵢᵀ times this, which bounds the curvature anywhere.
    GramProduct(Vec<f64>),
}

impl InMemory<'_> {
    pub fn curvature_sum(&self, design: &Design, query: &CurvatureQuery) -> Result<Vec<f64>> {
        match query {
            CurvatureQuery::Hessian(columns) => {
                Ok(pack_lower(self.hessian(design, columns)?.as_ref()))
            }
            CurvatureQuery::Blocks => self.preconditioner_blocks(design),
            CurvatureQuery::Diagonal => self.diagonal(design),
            CurvatureQuery::Product(v) => self.product(design, v),
            CurvatureQuery::GramProduct(v) => {
                design.gram_times(self.x, self.monitor, |i| self.share(i), v)
            }
        }
    }

    fn hessian(&self, design: &Design, columns: &[Vec<usize>]) -> Result<Mat<f64>> {
        // The Hessian, its packed form and its factor.
        let size = columns.iter().map(Vec::len).sum();
        ensure_matrices(3, size, size)?;
        if let [only] = columns {
            return self.diagonal_block::<f64>(design, 0, only, 0.0);
        }
        let factor =
            |i: usize, score: usize| self.share(i).sqrt() * self.cache[i * self.n_scores + score];
        let groups: Vec<&[usize]> = columns.iter().map(Vec::as_slice).collect();
        let mut hessian = -self.gram::<f64>(design, &groups, factor)?;
        let mut start = 0;
        for (score, of_score) in
            columns.iter().enumerate().filter(|(_, of_score)| !of_score.is_empty())
        {
            let block = self.diagonal_block::<f64>(design, score, of_score, 0.0)?;
            hessian
                .as_mut()
                .submatrix_mut(start, start, of_score.len(), of_score.len())
                .copy_from(block);
            start += of_score.len();
        }
        Ok(hessian)
    }

    fn preconditioner_blocks(&self, design: &Design) -> Result<Vec<f64>> {
        let (n, columns) = (self.x.nrows(), Vec::from_iter(0..design.width()));
        // The blocks, their packed form and their factors.
        ensure_matrices(3 * self.n_scores, columns.len(), columns.len())?;
        let block = |score| {
            let mean = (0..n).map(|i| self.curvature(i, score)).sum::<f64>() / n as f64;
            let block = self.diagonal_block::<f32>(design, score, &columns, FLAT_ROW * mean)?;
            Ok(pack_lower(block.as_ref()))
        };
        Ok(parallel::try_map(0..self.n_scores, 1, block)?.concat())
    }

    /// The lower triangle of one score's block, without the rows whose curvature is at most `floor`.
    fn diagonal_block<T: Vectorized>(
        &self,
        design: &Design,
        score: usize,
        columns: &[usize],
        floor: f64,
    ) -> Result<Mat<f64>> {
        let factor =
            |i, _| Some(self.curvature(i, score)).filter(|&h| h > floor).map_or(0.0, f64::sqrt);
        self.gram::<T>(design, &[columns], factor)
    }

    /// The Gram matrix of rows that join `factor(row, group)` · x̃ on each group of columns.
    fn gram<T: Vectorized>(
        &self,
        design: &Design,
        groups: &[&[usize]],
        factor: impl Fn(usize, usize) -> f64 + Sync,
    ) -> Result<Mat<f64>> {
        let (x, size) = (self.x, groups.iter().map(|group| group.len()).sum::<usize>());
        if let Some(x) = x.sparse() {
            let mut gram = design.centred(x)?.gram(groups, factor, self.monitor)?;
            let scales = select(&design.inverse_scales, &groups.concat());
            for (j, scale) in scales.iter().enumerate() {
                let column = gram.col_as_slice_mut(j).iter_mut().zip(&scales);
                column.for_each(|(entry, other)| *entry = *entry * scale * other);
            }
            return Ok(gram);
        }
        let tile_len = blocks::rows_for(1 << 14, size).max(256);
        let block = |rows: std::ops::Range<usize>| {
            let (mut gram, mut tile) =
                (Gram::new(size)?, memory::filled(tile_len * size, T::default())?);
            let (mut scratch, mut filled, end) = (Vec::new(), 0, rows.end);
            for rows in blocks::ranges(rows, tile_len / 4) {
                let values = x.rows::<f64>(rows.clone(), &mut scratch);
                vectorized(
                    #[inline(always)]
                    || {
                        for (i, row) in rows.clone().zip(values.chunks_exact(x.ncols())) {
                            if groups.len() == 1 && factor(i, 0) == 0.0 {
                                continue;
                            }
                            read_ahead(row);
                            for (group, columns) in groups.iter().enumerate() {
                                design.write_scaled(
                                    row,
                                    factor(i, group),
                                    columns,
                                    &mut tile[filled..],
                                );
                                filled += columns.len();
                            }
                        }
                    },
                );
                if filled + tile_len / 4 * size > tile.len() || rows.end == end {
                    gram.add(&tile[..std::mem::take(&mut filled)]);
                    self.monitor.poll()?;
                }
            }
            Ok(gram)
        };
        let block_len = x.nrows().div_ceil(64).max(tile_len.max(8 * size));
        blocks::summarise(x.nrows(), block_len, block, |a, b| a.merge(&b))?.lower()
    }

    fn diagonal(&self, design: &Design) -> Result<Vec<f64>> {
        let (x, width) = (self.x, design.width());
        if let Some(sparse) = x.sparse() {
            let (k, mut out) = (self.n_scores, memory::zeros(self.n_scores * width)?);
            let mut curvatures = memory::with_capacity(x.nrows().saturating_mul(k))?;
            (0..x.nrows())
                .for_each(|i| curvatures.extend((0..k).map(|score| self.curvature(i, score))));
            let squares = design.centred(sparse)?.rough_squares(&curvatures, k)?;
            design.write_groups(&squares, &column_totals(&curvatures, k), 2, &mut out);
            return Ok(out);
        }
        let columns: Vec<usize> = (0..width).collect();
        let block = |rows: std::ops::Range<usize>| {
            let (mut sums, mut scaled, mut scratch) =
                (memory::zeros(self.n_scores * width)?, vec![0.0; width], Vec::new());
            for i in rows {
                design.write_scaled::<f64>(
                    x.rows(i..i + 1, &mut scratch),
                    1.0,
                    &columns,
                    &mut scaled,
                );
                scaled.iter_mut().for_each(|value| *value *= *value);
                for (score, sums) in sums.chunks_exact_mut(width).enumerate() {
                    tuidao_core::simd::add_scaled(sums, self.curvature(i, score), &scaled);
                }
            }
            self.monitor.poll().map(|()| sums)
        };
        blocks::summarise(x.nrows(), 256, block, sum)
    }

    fn product(&self, design: &Design, v: &[f64]) -> Result<Vec<f64>> {
        let (k, mut out) = (self.n_scores, vec![0.0; v.len()]);
        design.pass(self.x, self.monitor, v, &mut [], &mut out, |rows, scores, _| {
            for (i, u) in rows.zip(scores.chunks_exact_mut(k)) {
                let (p, share) = (&self.cache[i * k..][..k], self.share(i));
                let mean = if k == 1 { 0.0 } else { u.iter().zip(p).map(|(u, p)| u * p).sum() };
                u.iter_mut().zip(p).for_each(|(u, p)| *u = share * p * (*u - mean));
            }
            0.0
        })?;
        Ok(out)
    }
}
