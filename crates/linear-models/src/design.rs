//! The design matrix of the iterative solvers: standardised features, with no standardised copy.
//!
//! The solvers work on θ, where z = θ₀ + Σⱼ θⱼ (xⱼ − centreⱼ) / scaleⱼ. A unit of each θⱼ then means
//! about the same, so one learning rate and one tolerance suit any units. The objective is unchanged.
//!
//! A loss of the scores has the gradient Σᵢ (∂ℓ/∂zᵢ) x̃ᵢ, so one pass serves all: take a tile of rows,
//! compute its scores, turn them into derivatives, and multiply back while the tile is in cache.
//! A sparse table takes the two products whole, and is centred implicitly.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tuidao_core::linalg::faer::{Accum, Mat, MatMut, MatRef};
use tuidao_core::linalg::{self, add_combination, add_dots, as_rows, plus};
use tuidao_core::matrix::{Float, Matrix, Order, Sparse};
use tuidao_core::moments::{Centre, CentredSparse, Moments, column_totals};
use tuidao_core::simd::dot;
use tuidao_core::{Monitor, Result, blocks, memory, parallel};

use crate::affine::Affine;
use crate::vectors::subtract;

/// If no mean is more than this many scales from 0, centring after the product costs under a digit.
const HARMLESS_OFFSET: f64 = 8.0;
/// The values in a tile: 128 KB, which stays in the second cache between its two products.
const TILE_VALUES: usize = 1 << 14;
/// A pass has at most this many blocks, each with sums of its own.
const MAX_BLOCKS: usize = 32;
/// Enough for a learning rate, which is safe as long as the eigenvalue is not underrated by half.
const POWER_ITERATIONS: usize = 30;

/// θ has a group of p + 1 values for each score: the slopes, then the intercept.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Design {
    means: Vec<f64>,
    /// The means, or zeros if there is no intercept.
    pub centre: Vec<f64>,
    /// 1 / scale for each feature and the intercept, or 0 for one that takes no part.
    pub inverse_scales: Vec<f64>,
    /// Whether a tile is centred before it is multiplied, which costs a copy of it.
    centres_first: bool,
}

impl Design {
    /// A feature's scale takes in its L2 penalty, which adds to its curvature as its variance does.
    pub fn new(moments: &Moments, fit_intercept: bool, l2: &[f64]) -> Self {
        let (p, variances) = (l2.len(), moments.variances());
        let means = moments.mean.values()[..p].to_vec();
        let centre = if fit_intercept { means.clone() } else { vec![0.0; p] };
        let inverse_scale = |j: usize| match variances[j].sqrt().hypot(means[j] - centre[j]) {
            0.0 => 0.0,
            deviation => 1.0 / deviation.hypot(l2[j].sqrt()),
        };
        let inverse_scales: Vec<f64> =
            (0..p).map(inverse_scale).chain([f64::from(fit_intercept)]).collect();
        let centres_first = centre
            .iter()
            .zip(&inverse_scales)
            .any(|(c, inverse_scale)| (c * inverse_scale).abs() > HARMLESS_OFFSET);
        Self { means, centre, inverse_scales, centres_first }
    }

    /// The number of values in a group of θ.
    pub fn width(&self) -> usize {
        self.inverse_scales.len()
    }

    fn slopes(&self, group: &[f64]) -> Vec<f64> {
        // Adding 0 turns −0 into 0.
        group
            .iter()
            .zip(&self.inverse_scales)
            .take(self.centre.len())
            .map(|(theta, inverse_scale)| theta * inverse_scale + 0.0)
            .collect()
    }

    /// The score of one group of θ, in the units of the input.
    pub fn function(&self, group: &[f64]) -> Affine {
        match self.inverse_scales[self.centre.len()] {
            0.0 => Affine::through_origin(&self.means, self.slopes(group)),
            _ => Affine::through(&self.centre, group[self.centre.len()], self.slopes(group)),
        }
    }

    /// The group of θ that stands for `score`.
    pub fn theta_of(&self, score: &Affine) -> Vec<f64> {
        let scaled = |(coef, inverse_scale): (&f64, &f64)| {
            if *inverse_scale > 0.0 { coef / inverse_scale } else { 0.0 }
        };
        let intercept = self.inverse_scales[self.centre.len()] * score.at(&self.centre);
        score.coef.iter().zip(&self.inverse_scales).map(scaled).chain([intercept]).collect()
    }

    /// Takes feature `j`'s centre and scale from `other`.
    pub fn copy_column(&mut self, j: usize, other: &Self) {
        (self.means[j], self.centre[j], self.inverse_scales[j]) =
            (other.means[j], other.centre[j], other.inverse_scales[j]);
        self.centres_first |= other.centres_first;
    }

    /// One pass over `x`. `differentiate(rows, scores, cache)` replaces a tile's scores, which run row
    /// after row, by residuals rᵢ, and returns their loss. This writes Σᵢ rᵢx̃ᵢ to `out`, and returns the
    /// summed loss.
    ///
    /// `cache` has a place for each score, in which `differentiate` may keep a value; or it is empty.
    pub fn pass(
        &self,
        x: &Matrix,
        monitor: &Monitor,
        theta: &[f64],
        cache: &mut [f64],
        out: &mut [f64],
        differentiate: impl Fn(Range<usize>, &mut [f64], &mut [f64]) -> f64 + Sync,
    ) -> Result<f64> {
        if let Some(x) = x.sparse() {
            return self.sparse_pass(&self.centred(x)?, monitor, theta, cache, out, differentiate);
        }
        let (n, p, k) = (x.nrows(), x.ncols(), theta.len() / self.width());
        let groups: Vec<Vec<f64>> =
            theta.chunks(self.width()).map(|group| self.slopes(group)).collect();
        let slopes: Vec<f64> = (0..p * k).map(|at| groups[at % k][at / k]).collect();
        let deferred_centre = if self.centres_first { vec![0.0; p] } else { self.centre.clone() };
        let offset = |class: usize| {
            theta[class * (p + 1) + p] * self.inverse_scales[p]
                - dot(&groups[class], &deferred_centre)
        };
        let offsets: Vec<f64> = (0..k).map(offset).collect();

        let tile_len = blocks::rows_for(TILE_VALUES, p).clamp(96, 1024);
        let block_len =
            tile_len * n.div_ceil(MAX_BLOCKS * tile_len).max(if p < 4096 { 4 } else { 1 });
        let block = |(rows, cache): (Range<usize>, &mut [f64])| {
            let (mut total, mut sums) = (0.0, linalg::zeros(p + 1, k)?);
            let mut scores = memory::with_capacity(tile_len.min(rows.len()) * k)?;
            let mut scratch = Vec::new();
            let mut cache = cache.chunks_mut(tile_len * k);
            for rows in blocks::ranges(rows, tile_len) {
                let tile = self.tile(x, rows.clone(), &mut scratch);
                scores.clear();
                rows.clone().for_each(|_| scores.extend(offsets.iter().copied()));
                tile.add_scores(&slopes, &mut scores);
                total += differentiate(rows, &mut scores, cache.next().unwrap_or_default());
                tile.add_products(&scores, &mut sums);
                monitor.poll()?;
            }
            Ok((total, sums))
        };
        let mut cache = cache.chunks_mut(block_len * k);
        let work: Vec<_> = blocks::ranges(0..n, block_len)
            .map(|rows| (rows, cache.next().unwrap_or_default()))
            .collect();
        let block_sums: Vec<(f64, Mat<f64>)> = parallel::try_map(work, 1, block)?;

        let (total, sums) =
            block_sums.into_iter().reduce(|a, b| (a.0 + b.0, plus(a.1, b.1))).expect("x has rows");
        for (class, out) in out.chunks_mut(p + 1).enumerate() {
            for (j, out) in out.iter_mut().enumerate() {
                *out = self.inverse_scales[j]
                    * (sums[(j, class)]
                        - deferred_centre.get(j).unwrap_or(&0.0) * sums[(p, class)]);
            }
        }
        Ok(total)
    }

    /// The sparse `x` less the centre.
    pub fn centred<'x>(&self, x: &'x Sparse) -> Result<CentredSparse<'x>> {
        // A feature that takes no part needs no care.
        let scale = |j: usize| self.inverse_scales[j].recip();
        CentredSparse::new(x, &[], Centre::with_scales(self.centre.clone(), scale))
    }

    /// A [`pass`](Self::pass) over rows that are [`centred`](Self::centred).
    pub fn sparse_pass(
        &self,
        x: &CentredSparse,
        monitor: &Monitor,
        theta: &[f64],
        cache: &mut [f64],
        out: &mut [f64],
        differentiate: impl Fn(Range<usize>, &mut [f64], &mut [f64]) -> f64 + Sync,
    ) -> Result<f64> {
        let (p, k) = (self.centre.len(), theta.len() / self.width());
        let mut slopes = memory::zeros((p + 1) * k)?;
        for (score, group) in theta.chunks(p + 1).enumerate() {
            for (slopes, (theta, scale)) in
                slopes.chunks_exact_mut(k).zip(group.iter().zip(&self.inverse_scales))
            {
                slopes[score] = theta * scale;
            }
        }
        let (slopes, intercepts) = slopes.split_at(p * k);
        let (mut scores, tile_len) = (x.times(slopes, k)?, blocks::rows_for(1 << 11, k));
        let mut cache = cache.chunks_mut(tile_len * k);
        let tiles = blocks::ranges(0..x.nrows(), tile_len).zip(scores.chunks_mut(tile_len * k));
        let tiles: Vec<_> = tiles.map(|tile| (tile, cache.next().unwrap_or_default())).collect();
        let loss = |((rows, scores), cache): ((Range<usize>, &mut [f64]), &mut [f64])| {
            for row in scores.chunks_exact_mut(k) {
                row.iter_mut().zip(intercepts).for_each(|(z, intercept)| *z += intercept);
            }
            differentiate(rows, scores, cache)
        };
        let losses: Vec<f64> = parallel::map(tiles, 2, loss);
        monitor.poll()?;
        self.write_groups(&x.transposed_times(&scores, k)?, &column_totals(&scores, k), 1, out);
        Ok(losses.iter().sum())
    }

    /// Writes a group for each score: its sums for the `features`, which run feature after feature, and
    /// that for the intercept, each over its scale to the given `power`.
    pub fn write_groups(&self, features: &[f64], intercepts: &[f64], power: u8, out: &mut [f64]) {
        let (p, k) = (self.centre.len(), intercepts.len());
        let factor = |scale: f64| if power == 2 { scale * scale } else { scale };
        for (score, out) in out.chunks_mut(p + 1).enumerate() {
            for (out, (sums, &scale)) in
                out.iter_mut().zip(features.chunks_exact(k).zip(&self.inverse_scales))
            {
                *out = sums[score] * factor(scale);
            }
            out[p] = intercepts[score] * factor(self.inverse_scales[p]);
        }
    }

    /// Some rows, in the order in which they lie, and centred if `centres_first`.
    fn tile<'s>(&self, x: &'s Matrix, rows: Range<usize>, scratch: &'s mut Vec<f64>) -> Tile<'s> {
        let (p, order) = (x.ncols(), x.order());
        if !self.centres_first {
            return Tile { values: x.block(rows, 0..p, order, scratch), p, order };
        }
        scratch.resize(rows.len() * p, 0.0);
        x.copy_block(rows, 0..p, order, scratch);
        subtract(scratch, &self.centre, order);
        Tile { values: scratch, p, order }
    }

    /// Writes `factor` · x̃ at the given `columns`, where column p is the intercept's.
    #[inline(always)]
    pub fn write_scaled<T: Float>(
        &self,
        row: &[f64],
        factor: f64,
        columns: &[usize],
        out: &mut [T],
    ) {
        let p = row.len();
        if columns.len() == p + 1 {
            for ((out, x), (centre, inverse_scale)) in
                out.iter_mut().zip(row).zip(self.centre.iter().zip(&self.inverse_scales))
            {
                *out = T::from_f64((x - centre) * inverse_scale * factor);
            }
            out[p] = T::from_f64(self.inverse_scales[p] * factor);
            return;
        }
        for (out, &j) in out.iter_mut().zip(columns) {
            *out = T::from_f64(
                (if j < p { row[j] - self.centre[j] } else { 1.0 })
                    * self.inverse_scales[j]
                    * factor,
            );
        }
    }

    /// The Gram matrix Σᵢ shareᵢ x̃ᵢx̃ᵢᵀ times one group `v`.
    pub fn gram_times(
        &self,
        x: &Matrix,
        monitor: &Monitor,
        share: impl Fn(usize) -> f64 + Sync,
        v: &[f64],
    ) -> Result<Vec<f64>> {
        let mut out = vec![0.0; v.len()];
        self.pass(x, monitor, v, &mut [], &mut out, |rows, z, _| {
            rows.zip(z).for_each(|(i, z)| *z *= share(i));
            0.0
        })?;
        Ok(out)
    }

    /// The largest eigenvalue of that matrix, by power iteration with `gram_times` on all rows.
    pub fn largest_curvature(
        &self,
        gram_times: impl Fn(Vec<f64>) -> Result<Vec<f64>>,
    ) -> Result<f64> {
        let start = |j| 1.0 + tuidao_core::random::hash(0, &[j as u64]) as f64 / u64::MAX as f64;
        let (mut v, mut length) = ((0..self.width()).map(start).collect::<Vec<f64>>(), 1.0);
        for _ in 0..POWER_ITERATIONS {
            v = gram_times(v.iter().map(|v| v / length).collect())?;
            length = dot(&v, &v).sqrt().max(f64::MIN_POSITIVE);
        }
        Ok(length.max(1.0))
    }
}

/// Some rows of p values. Their scores run row after row.
struct Tile<'a> {
    values: &'a [f64],
    p: usize,
    order: Order,
}

impl Tile<'_> {
    fn transposed(&self) -> MatRef<'_, f64> {
        match self.order {
            Order::RowMajor => as_rows(self.values, self.p).transpose(),
            Order::ColumnMajor => as_rows(self.values, self.values.len() / self.p),
        }
    }

    /// `slopes` has one value for each score of a feature, feature after feature.
    fn add_scores(&self, slopes: &[f64], scores: &mut [f64]) {
        match (slopes.len() / self.p, self.order) {
            (1, Order::RowMajor) => add_dots(scores, self.values, slopes),
            (1, Order::ColumnMajor) => add_combination(scores, self.values, slopes),
            (k, _) => {
                let scores =
                    MatMut::from_column_major_slice_mut(scores, k, self.values.len() / self.p);
                linalg::multiply(
                    scores,
                    Accum::Add,
                    as_rows(slopes, k).transpose(),
                    self.transposed(),
                );
            }
        }
    }

    /// Adds Σᵢ rᵢ (xᵢ, 1) to a column of `sums` for each score.
    fn add_products(&self, r: &[f64], sums: &mut Mat<f64>) {
        let (p, k) = (self.p, sums.ncols());
        match (k, self.order) {
            (1, Order::RowMajor) => {
                add_combination(&mut sums.col_as_slice_mut(0)[..p], self.values, r)
            }
            (1, Order::ColumnMajor) => add_dots(&mut sums.col_as_slice_mut(0)[..p], self.values, r),
            _ => linalg::multiply(
                sums.as_mut().subrows_mut(0, p),
                Accum::Add,
                self.transposed(),
                as_rows(r, k),
            ),
        }
        (0..k).for_each(|score| sums[(p, score)] += r[score..].iter().step_by(k).sum::<f64>());
    }
}
