//! Centred, weighted tiles of a table.

use std::ops::Range;

use super::mean::Mean;
use crate::matrix::{Float, Matrix};
use crate::model::argmax;
use crate::simd::{read_ahead, vectorized};
use crate::{Error, Result, Weights};

/// Below this, a sum of squares has lost digits to underflow.
pub(crate) const SMALLEST_SQUARES: f64 = 1e-280;

/// The rows that are summed for one group of features while its sums stay in registers.
const ROWS_PER_RUN: usize = 8;

/// Weighted rows of features, with any targets as further columns on the right.
#[derive(Clone, Copy, Debug)]
pub struct Table<'a> {
    /// The features, whose values need not have been checked.
    pub x: &'a Matrix<'a>,
    /// The targets, each finite and as long as `x`.
    pub targets: &'a [&'a [f64]],
    /// The row weights.
    pub weights: &'a Weights<'a>,
}

impl<'a> Table<'a> {
    /// A table with no targets.
    pub fn new(x: &'a Matrix<'a>, weights: &'a Weights<'a>) -> Self {
        Self { x, targets: &[], weights }
    }

    /// The number of features and targets.
    pub fn width(&self) -> usize {
        self.x.ncols() + self.targets.len()
    }

    /// Calls `visit` with row-major tiles T whose products TᵀT add up to Σw(x − mean)(x − mean)ᵀ over
    /// `rows`, and returns the mean. A tile has at most `tile_len + 1` rows.
    pub fn centred_tiles<T: Float>(
        &self,
        rows: Range<usize>,
        tile_len: usize,
        visit: impl FnMut(&[T]) -> Result<()>,
    ) -> Result<Mean> {
        if self.x.is_f32() {
            self.tiles_from::<f32, T>(rows, tile_len, visit)
        } else {
            self.tiles_from::<f64, T>(rows, tile_len, visit)
        }
    }

    fn tiles_from<S: Float, T: Float>(
        &self,
        rows: Range<usize>,
        tile_len: usize,
        mut visit: impl FnMut(&[T]) -> Result<()>,
    ) -> Result<Mean> {
        let width = self.width();
        let (mut mean, mut scratch, mut tile) = (Mean::empty(width), Vec::<S>::new(), Vec::new());
        for rows in crate::blocks::ranges(rows, tile_len) {
            tile.resize((rows.len() + 1) * width, T::default());
            let (centred, last) = tile.split_at_mut(rows.len() * width);
            let values = self.x.rows(rows.clone(), &mut scratch);
            let tile_mean = vectorized(
                #[inline(always)]
                || {
                    if self.x.ncols() >= 8 {
                        self.centre::<S, T, 8>(rows, values, centred)
                    } else {
                        self.centre::<S, T, 1>(rows, values, centred)
                    }
                },
            );
            last.iter_mut().zip(mean.merge(&tile_mean)).for_each(|(out, v)| *out = T::from_f64(v));
            visit(&tile)?;
        }
        Ok(mean)
    }

    /// Writes √w (x − mean) for the `rows` whose features are `values`, and returns their mean.
    ///
    /// Features go in groups of `N`, the last of which overlaps the one before, so no loop has a tail.
    #[inline(always)]
    fn centre<S: Float, T: Float, const N: usize>(
        &self,
        rows: Range<usize>,
        values: &[S],
        out: &mut [T],
    ) -> Mean {
        let (p, width, weights) = (self.x.ncols(), self.width(), self.weights.as_slice());
        // The origin is a row of positive weight, so a constant column centres to exactly 0.
        let heaviest = rows.start + weights.map_or(0, |weights| argmax(&weights[rows.clone()]));
        let features = values[(heaviest - rows.start) * p..][..p].iter().map(|&value| value.into());
        let origin: Vec<f64> = features.chain(self.targets.iter().map(|y| y[heaviest])).collect();
        let group = |start: usize| {
            let start = start.min(p - N);
            FeatureGroup {
                start,
                origin: std::array::from_fn(|k| origin[start + k]),
                offset: [0.0; N],
            }
        };
        let mut groups: Vec<FeatureGroup<N>> = (0..p).step_by(N).map(group).collect();

        let mut row_weights =
            weights.map_or_else(|| vec![1.0; rows.len()], |all| all[rows.clone()].into());
        for (run, weights) in values.chunks(ROWS_PER_RUN * p).zip(row_weights.chunks(ROWS_PER_RUN))
        {
            let mut upcoming = run.chunks(run.len().div_ceil(groups.len()));
            for group in &mut groups {
                read_ahead(upcoming.next().unwrap_or_default());
                *group = group.with_rows(run, weights, p);
            }
        }
        let weight: f64 = row_weights.iter().sum();
        let (mut offset, divisor) = (vec![0.0; width], if weight > 0.0 { weight } else { 1.0 });
        for group in &mut groups {
            group.offset = group.offset.map(|sum| sum / divisor);
            offset[group.start..][..N].copy_from_slice(&group.offset);
        }
        for (j, y) in (p..).zip(self.targets) {
            let terms = y[rows.clone()].iter().zip(&row_weights).map(|(y, w)| w * (y - origin[j]));
            offset[j] = terms.sum::<f64>() / divisor;
        }

        if weights.is_some() {
            row_weights.iter_mut().for_each(|w| *w = w.sqrt());
        }
        let runs = values.chunks(ROWS_PER_RUN * p).zip(row_weights.chunks(ROWS_PER_RUN));
        for ((run, roots), out) in runs.zip(out.chunks_mut(ROWS_PER_RUN * width)) {
            for &group in &groups {
                for (i, root) in roots.iter().enumerate() {
                    let (from_origin, mut centred) = (group.of(run, i * p), [T::default(); N]);
                    for k in 0..N {
                        centred[k] = T::from_f64(root * (from_origin[k] - group.offset[k]));
                    }
                    out[i * width + group.start..][..N].copy_from_slice(&centred);
                }
            }
        }
        for (j, y) in (p..).zip(self.targets) {
            for ((out, y), root) in
                out.chunks_exact_mut(width).zip(&y[rows.clone()]).zip(&row_weights)
            {
                out[j] = T::from_f64(root * ((y - origin[j]) - offset[j]));
            }
        }
        Mean { weight, origin, offset }
    }

    /// Fails if the columns' centred sums of `squares` show NaN, overflow or underflow. Sound input
    /// with no constant column is not read again.
    pub(crate) fn check_squares(&self, squares: &[f64]) -> Result<()> {
        let underflowed = self.underflowed_columns(squares)?;
        underflowed.first().map_or(Ok(()), |&j| Err(underflow(j, self.x.ncols())))
    }

    /// The columns that vary, though their `squares` have underflowed. Fails if those are not finite.
    pub(crate) fn underflowed_columns(&self, squares: &[f64]) -> Result<Vec<usize>> {
        if !squares.iter().sum::<f64>().is_finite() {
            return Err(self.x.blame_non_finite());
        }
        let p = self.x.ncols();
        let value = |i, j| if j < p { self.x.get(i, j) } else { self.targets[j - p][i] };
        let mut seemingly_constant: Vec<usize> =
            (0..squares.len()).filter(|&j| squares[j] < SMALLEST_SQUARES).collect();
        let mut rows = (0..self.x.nrows()).filter(|&i| self.weights.get(i) > 0.0);
        let mut underflowed = Vec::new();
        if let Some(x) = self.x.sparse() {
            let features: Vec<usize> = seemingly_constant.extract_if(.., |j| *j < p).collect();
            underflowed = self.varying_sparse_columns(x, &features)?;
        }
        if let Some(first) = rows.next().filter(|_| !seemingly_constant.is_empty()) {
            for i in rows {
                underflowed.extend(
                    seemingly_constant.extract_if(.., |j| value(i, *j) != value(first, *j)),
                );
            }
        }
        Ok(underflowed)
    }
}

/// The error for a column that varies too little. Those from `n_features` on are targets.
pub(crate) fn underflow(column: usize, n_features: usize) -> Error {
    let error = match column < n_features {
        true => Error::input("x varies by so little that its squares underflow").at_column(column),
        false => Error::input("y varies by so little that its squares underflow"),
    };
    error.with_remedy("rescale it")
}

/// `N` adjacent features, with the two parts of their means.
#[derive(Clone, Copy)]
struct FeatureGroup<const N: usize> {
    start: usize,
    origin: [f64; N],
    offset: [f64; N],
}

impl<const N: usize> FeatureGroup<N> {
    /// Adds w (x − origin) to the offsets, for `rows` of `p` values.
    #[inline(always)]
    fn with_rows<S: Float>(mut self, rows: &[S], weights: &[f64], p: usize) -> Self {
        for (i, w) in weights.iter().enumerate() {
            let from_origin = self.of(rows, i * p);
            for (sum, value) in self.offset.iter_mut().zip(from_origin) {
                *sum += w * value;
            }
        }
        self
    }

    /// This group's values in the row that starts at `first`, less their origin.
    #[inline(always)]
    fn of<S: Float>(&self, rows: &[S], first: usize) -> [f64; N] {
        let (values, mut from_origin) = (&rows[first + self.start..][..N], [0.0; N]);
        for k in 0..N {
            from_origin[k] = values[k].into() - self.origin[k];
        }
        from_origin
    }
}
