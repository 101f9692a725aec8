//! The curvature of the likelihood where it was last evaluated.
//!
//! The block of the Hessian for the scores k and l is Σᵢ shareᵢ pᵢₖ([k = l] − pᵢₗ) x̃ᵢx̃ᵢᵀ, and the
//! L2 penalty adds to the diagonal. A block on the diagonal is the Gram matrix of rows scaled by
//! √(share · p(1 − p)). The others are minus those of one Gram matrix, of the rows √share · (p ⊗ x̃).

use tuidao_core::blocks;
use tuidao_core::linalg::faer::{Mat, MatMut};
use tuidao_core::linalg::{Dense, plus};
use tuidao_core::simd::{read_ahead, vectorized};

use super::objective::Likelihood;
use crate::Result;

impl Likelihood<'_> {
    /// share · p(1 − p) for one row and score.
    #[inline(always)]
    pub fn curvature(&self, row: usize, score: usize) -> f64 {
        let p = &self.notes[row * self.n_scores..][..self.n_scores];
        let variance = match p[score] {
            only if p.len() == 1 => only,
            own if own < 0.5 => own * (1.0 - own),
            own => own * p[..score].iter().chain(&p[score + 1..]).sum::<f64>(),
        };
        self.share(row) * variance
    }

    /// The lower triangle of the Hessian on the given columns of each score, one score after another.
    pub fn hessian(&self, columns: &[Vec<usize>]) -> Result<Mat<f64>> {
        if let [only] = columns {
            return self.diagonal_block::<f64>(0, only, 0.0);
        }
        let factor =
            |i: usize, score: usize| self.share(i).sqrt() * self.notes[i * self.n_scores + score];
        let groups: Vec<&[usize]> = columns.iter().map(Vec::as_slice).collect();
        let mut hessian = -self.gram::<f64>(&groups, factor)?;
        let mut start = 0;
        for (score, own) in columns.iter().enumerate().filter(|(_, own)| !own.is_empty()) {
            let block = self.diagonal_block::<f64>(score, own, 0.0)?;
            hessian.as_mut().submatrix_mut(start, start, own.len(), own.len()).copy_from(block);
            start += own.len();
        }
        Ok(hessian)
    }

    /// The lower triangle of one score's block, without the rows whose curvature is at most `floor`.
    pub fn diagonal_block<T: Dense>(
        &self,
        score: usize,
        columns: &[usize],
        floor: f64,
    ) -> Result<Mat<f64>> {
        let factor =
            |i, _| Some(self.curvature(i, score)).filter(|&h| h > floor).map_or(0.0, f64::sqrt);
        let mut block = self.gram::<T>(&[columns], factor)?;
        columns.iter().enumerate().for_each(|(at, &j)| block[(at, at)] += self.penalties[j].l2);
        Ok(block)
    }

    /// The Gram matrix of rows that join `factor(row, group)` · x̃ on each group of columns.
    fn gram<T: Dense>(
        &self,
        groups: &[&[usize]],
        factor: impl Fn(usize, usize) -> f64 + Sync,
    ) -> Result<Mat<f64>> {
        let (x, size) = (self.design.x, groups.iter().map(|group| group.len()).sum::<usize>());
        let tile_len = blocks::rows_for(1 << 14, size).max(256);
        let block = |rows: std::ops::Range<usize>| {
            let (mut sum, mut tile) =
                (vec![T::default(); size * size], vec![T::default(); tile_len * size]);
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
                                self.design.write_scaled(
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
                    let sum = MatMut::from_column_major_slice_mut(&mut sum, size, size);
                    T::add_gram_of_rows(sum, &tile[..std::mem::take(&mut filled)]);
                    self.design.monitor.poll()?;
                }
            }
            Ok(Mat::from_fn(size, size, |i, j| sum[j * size + i].into()))
        };
        blocks::summarise(
            x.nrows(),
            x.nrows().div_ceil(64).max(tile_len.max(8 * size)),
            block,
            plus,
        )
    }

    /// The diagonal of the Hessian.
    pub fn diagonal(&self) -> Result<Vec<f64>> {
        let (x, width) = (self.design.x, self.design.width());
        let columns: Vec<usize> = (0..width).collect();
        let block = |rows: std::ops::Range<usize>| {
            let (mut sums, mut scaled, mut scratch) =
                (vec![0.0; self.len()], vec![0.0; width], Vec::new());
            for i in rows {
                self.design.write_scaled::<f64>(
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
            self.design.monitor.poll().map(|()| sums)
        };
        let merge = |a: Vec<f64>, b: Vec<f64>| a.iter().zip(b).map(|(a, b)| a + b).collect();
        let sums = blocks::summarise(x.nrows(), 256, block, merge)?;
        Ok(sums.iter().zip(self.all_penalties()).map(|(sum, penalty)| sum + penalty.l2).collect())
    }

    /// Writes Hv in one pass, with no H.
    pub fn multiply(&self, v: &[f64], out: &mut [f64]) -> Result<()> {
        let k = self.n_scores;
        self.design.pass(v, &mut [], out, |rows, scores, _| {
            for (i, u) in rows.zip(scores.chunks_exact_mut(k)) {
                let (p, share) = (&self.notes[i * k..][..k], self.share(i));
                let mean = if k == 1 { 0.0 } else { u.iter().zip(p).map(|(u, p)| u * p).sum() };
                u.iter_mut().zip(p).for_each(|(u, p)| *u = share * p * (*u - mean));
            }
            0.0
        })?;
        out.iter_mut()
            .zip(v)
            .zip(self.all_penalties())
            .for_each(|((out, v), penalty)| *out += penalty.l2 * v);
        Ok(())
    }
}
