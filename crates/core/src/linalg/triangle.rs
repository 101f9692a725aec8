//! Tall-skinny QR (TSQR): the R of a centred table's QR factorisation, in one parallel pass.
//!
//! If A = QR, then R has the same column lengths and angles as A, in few rows. So more rows are
//! taken in by stacking them under R and reflecting them away, column by column. For the column
//! (a, v), where a is R's diagonal entry and v lies in the new rows, Householder's reflection
//!
//! ```text
//! H = I + uuᵀ / (β u₀),    β = −sign(a) ‖(a, v)‖,    u = (a − β, v)
//! ```
//!
//! maps (a, v) to (β, 0). faer's QR is not used, as it discards what is left of a column below
//! 16 · rows · ε of its length, and that can be the very digits that this path is there to keep.
//!
//! The Cholesky factor of AᵀA is the same R, and several times as quick to find. If λ is the least
//! eigenvalue of AᵀA on scaled columns, rounding changes the sum of squares along any direction by
//! a share of about ε/λ. Sums of squares only add, so that share still holds once other rows have
//! joined, however ill-conditioned those make the whole. So each batch of a stream can be judged alone.

use std::ops::Range;

use faer::{Accum, Mat, MatRef};

use super::cholesky::Cholesky;
use super::dense::{as_rows, ensure_matrices, multiply, product, zeros};
use super::scatter::Scatter;
use crate::moments::{Mean, Table};
use crate::simd::{add_scaled, dot};
use crate::{Monitor, Result, blocks, parallel};

/// From this λ up, the Cholesky factor keeps thirteen digits in every direction.
const WELL_CONDITIONED: f64 = 1e-3;

/// The columns of a panel, and the later columns that one task updates.
const PANEL: usize = 16;
const TASK_COLUMNS: usize = 192;

/// An upper-triangular R with RᵀR = Σw(x − mean)(x − mean)ᵀ, found without squaring anything.
#[derive(Clone, Debug)]
pub struct Triangle {
    /// The means and Σw.
    pub mean: Mean,
    /// R, which is square.
    pub factor: Mat<f64>,
}

impl Triangle {
    /// The factor of a `table` whose values have been checked.
    pub fn of(table: &Table, monitor: &Monitor) -> Result<Self> {
        let width = table.width();
        let tile_len = rows_in_cache(width) - 1;
        let block = |rows| {
            let mut factor = zeros(width, width)?;
            let mean = table.centred_tiles(rows, tile_len, |tile: &[f64]| {
                absorb_rows(&mut factor, as_rows(tile, width));
                monitor.poll()
            })?;
            Ok(Self { mean, factor })
        };
        // A merge costs as much as `width` rows, so a block has many times that.
        let block_len = tile_len * (8 * width).div_ceil(tile_len).max(8);
        blocks::summarise(table.x.nrows(), block_len, block, Self::merge)
    }

    /// The factor from the Gram matrix, unless that has lost digits among the first `n_features`.
    ///
    /// The later columns are targets, which the features may explain wholly. Their products with
    /// each other are not kept.
    pub(crate) fn of_scatter(
        scatter: &Scatter,
        n_features: usize,
        monitor: &Monitor,
    ) -> Result<Option<Self>> {
        let (s, width) = (&scatter.matrix, scatter.matrix.ncols());
        let varying: Vec<usize> = (0..n_features).filter(|&j| s[(j, j)] > 0.0).collect();
        ensure_matrices(2, width, width)?;
        let gram = Mat::from_fn(varying.len(), varying.len(), |i, j| s[(varying[i], varying[j])]);
        let cholesky = Cholesky::new(gram, monitor)?
            .filter(|cholesky| cholesky.smallest_eigenvalue() >= WELL_CONDITIONED);
        let Some(cholesky) = cholesky else { return Ok(None) };
        let mut factor = Mat::zeros(width, width);
        for (j, &column) in varying.iter().enumerate() {
            (0..=j).for_each(|i| factor[(varying[i], column)] = cholesky.triangle(i, j));
        }
        for target in n_features..width {
            let mut explained: Vec<f64> = varying.iter().map(|&j| s[(j, target)]).collect();
            cholesky.solve_lower(&mut explained);
            varying.iter().zip(&explained).for_each(|(&j, &value)| factor[(j, target)] = value);
            let left = s[(target, target)] - dot(&explained, &explained);
            factor[(target, target)] = left.max(0.0).sqrt();
        }
        Ok(Some(Self { mean: scatter.mean.clone(), factor }))
    }

    /// The factor of two sets of rows together.
    #[must_use]
    pub fn merge(mut self, other: Self) -> Self {
        let between = self.mean.merge(&other.mean);
        absorb_rows(&mut self.factor, other.factor.as_ref());
        absorb_rows(&mut self.factor, as_rows(&between, between.len()));
        self
    }
}

fn rows_in_cache(width: usize) -> usize {
    blocks::rows_for(1 << 15, width).clamp(128, 512).next_multiple_of(32)
}

/// Updates the square, upper-triangular `r` so that RᵀR grows by `rows`ᵀ`rows`.
///
/// The reflections of a panel of columns reach the later columns together, by two matrix products (the
/// compact WY form).
pub fn absorb_rows(r: &mut Mat<f64>, rows: MatRef<f64>) {
    let width = r.ncols();
    let panel_len = if width < 4 * PANEL { width.max(1) } else { PANEL };
    for range in blocks::ranges(0..rows.nrows(), rows_in_cache(width)) {
        let mut tile = rows.subrows(range.start, range.len()).to_owned();
        for panel in blocks::ranges(0..width, panel_len) {
            let reflections = reflect_panel(r, &mut tile, panel.clone());
            if panel.end == width {
                break;
            }
            let (done, mut later) = tile.as_mut().split_at_col_mut(panel.end);
            let v = done.as_ref().subcols(panel.start, panel.len());
            let (v_rows, overlaps) = (v.transpose().to_owned(), product(v.transpose(), v));
            let mut top =
                r.as_mut().submatrix_mut(panel.start, panel.end, panel.len(), later.ncols());
            let mut parts = Vec::new();
            while later.ncols() > 0 {
                let len = later.ncols().min(TASK_COLUMNS);
                let (first_top, first);
                ((first_top, top), (first, later)) =
                    (top.split_at_col_mut(len), later.split_at_col_mut(len));
                parts.push((first_top, first));
            }
            parallel::for_each(parts, 1, |(mut top, later)| {
                // Transposed, each reflection's numbers lie together, and its steps are vector steps.
                let mut shares = product(v_rows.as_ref(), later.as_ref()).transpose().to_owned();
                let mut top_rows = top.as_ref().transpose().to_owned();
                for (j, &Reflection { u0, scale }) in reflections.iter().enumerate() {
                    let row = top_rows.col_as_slice_mut(j);
                    for (share, entry) in shares.col_as_slice_mut(j).iter_mut().zip(row) {
                        *share = (u0 * *entry + *share) * scale;
                        *entry += *share * u0;
                    }
                    // The later reflections meet each column as this one leaves it.
                    let own = shares.col_as_slice(j).to_vec();
                    for next in j + 1..reflections.len() {
                        add_scaled(shares.col_as_slice_mut(next), overlaps[(next, j)], &own);
                    }
                }
                top.copy_from(top_rows.transpose());
                multiply(later, Accum::Add, v, shares.transpose().to_owned().as_ref());
            });
        }
    }
}

/// H = I + `scale` · uuᵀ, whose v stays in the tile.
#[derive(Clone, Copy)]
struct Reflection {
    u0: f64,
    scale: f64,
}

/// Reflects away each column of the `panel` of `tile`, and updates the panel's later columns.
fn reflect_panel(r: &mut Mat<f64>, tile: &mut Mat<f64>, panel: Range<usize>) -> Vec<Reflection> {
    // A column this short is rounding noise whose square has begun to underflow.
    const NEGLIGIBLE_SQUARE: f64 = f64::MIN_POSITIVE / f64::EPSILON;
    let end = panel.end;
    let reflect = |j: usize| {
        let v = tile.col_as_slice(j).to_vec();
        let (a, below) = (r[(j, j)], dot(&v, &v));
        if below < NEGLIGIBLE_SQUARE {
            return Reflection { u0: 0.0, scale: 0.0 };
        }
        let beta = -(a * a + below).sqrt().copysign(a);
        let u0 = a - beta;
        r[(j, j)] = beta;
        for k in j + 1..end {
            let share = (u0 * r[(j, k)] + dot(&v, tile.col_as_slice(k))) / (beta * u0);
            r[(j, k)] += share * u0;
            add_scaled(tile.col_as_slice_mut(k), share, &v);
        }
        Reflection { u0, scale: (beta * u0).recip() }
    };
    panel.map(reflect).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn panels_keep_the_products_of_the_columns() {
        for width in [5, 4 * PANEL + 3, TASK_COLUMNS + 50] {
            // Column 2 is empty, and column 4 repeats column 3.
            let entry = |i: usize, j: usize| match j {
                2 => 0.0,
                _ => {
                    (crate::random::hash(1, &[i as u64, (j - usize::from(j == 4)) as u64]) % 19)
                        as f64
                }
            };
            let (rows, mut r) = (Mat::from_fn(600, width, entry), Mat::zeros(width, width));
            absorb_rows(&mut r, rows.as_ref());
            let expected = product(rows.transpose(), rows.as_ref());
            let error = product(r.transpose(), r.as_ref()) - &expected;
            assert!(error.norm_max() < 1e-13 * expected.norm_max());
        }
    }
}
