//! Cholesky factorisation with equilibration: solving Gx = b for a positive definite G = D L Lᵀ D.
//!
//! D holds the roots of G's diagonal. With it taken out, the matrix has unit diagonal whatever the
//! units of the columns, and its smallest eigenvalue λ says what a solve is worth: the relative
//! error is about ε / λ.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{Accum, Mat, MatMut, Par};

use crate::simd::{add_scaled, dot};
use crate::{Monitor, Result, blocks, parallel, random};

/// A matrix up to this size is too small to share among threads. A larger one is factorised in panels,
/// between which the work can be cancelled, and a task takes so many rows of a panel.
const MAX_WHOLE: usize = 768;
const PANEL_WIDTH: usize = 192;
const TASK_ROWS: usize = 192;

/// A factorised G.
#[derive(Clone, Debug)]
pub struct Cholesky {
    /// L, in the lower triangle.
    lower: Mat<f64>,
    scales: Vec<f64>,
}

impl Cholesky {
    /// Factorises the matrix whose lower triangle is `g`. `None` if rounding leaves it indefinite.
    pub fn new(mut g: Mat<f64>, monitor: &Monitor) -> Result<Option<Self>> {
        let n = g.nrows();
        let scales: Vec<f64> = (0..n).map(|j| g[(j, j)].sqrt()).collect();
        for j in 0..n {
            for (value, scale) in g.col_as_slice_mut(j)[j..].iter_mut().zip(&scales[j..]) {
                *value /= scale * scales[j];
            }
        }
        let panel_width = if n <= MAX_WHOLE { n } else { PANEL_WIDTH };
        let is_definite = factorise_in_panels(g.as_mut(), panel_width, monitor)?;
        Ok(is_definite.then_some(Self { lower: g, scales }))
    }

    /// The factorisation of G = RᵀR, from the n × n upper-triangular R whose entries are `r(i, j)`.
    pub fn from_triangle(n: usize, r: impl Fn(usize, usize) -> f64) -> Self {
        let scales: Vec<f64> =
            (0..n).map(|j| (0..=j).fold(0.0, |length, i| r(i, j).hypot(length))).collect();
        let lower = Mat::from_fn(n, n, |i, j| if j <= i { r(j, i) / scales[i] } else { 0.0 });
        Self { lower, scales }
    }

    /// The roots of G's diagonal.
    pub fn scales(&self) -> &[f64] {
        &self.scales
    }

    /// The entry of R = (DL)ᵀ in row `i` and column `j`, for `i` ≤ `j`.
    #[inline]
    pub fn triangle(&self, i: usize, j: usize) -> f64 {
        self.lower[(j, i)] * self.scales[j]
    }

    /// b ← G⁻¹b.
    pub fn solve(&self, b: &mut [f64]) {
        self.solve_lower(b);
        self.solve_upper(b);
    }

    /// b ← (DL)⁻¹b, whose squared length is bᵀG⁻¹b.
    pub fn solve_lower(&self, b: &mut [f64]) {
        b.iter_mut().zip(&self.scales).for_each(|(b, scale)| *b /= scale);
        for j in 0..b.len() {
            let (column, (done, rest)) = (self.lower.col_as_slice(j), b.split_at_mut(j + 1));
            done[j] /= column[j];
            add_scaled(rest, -done[j], &column[j + 1..]);
        }
    }

    /// The same for several b, one after another, by matrix products.
    pub fn solve_lower_each(&self, all: &mut [f64]) {
        let n = self.scales.len();
        self.unscale_each(all);
        let b = MatMut::from_column_major_slice_mut(all, n, all.len().checked_div(n).unwrap_or(0));
        solve_lower_triangular_in_place(self.lower.as_ref(), b, Par::Seq);
    }

    /// b ← G⁻¹b for several b, one after another.
    pub fn solve_each(&self, all: &mut [f64]) {
        let n = self.scales.len();
        self.solve_lower_each(all);
        let b = MatMut::from_column_major_slice_mut(all, n, all.len().checked_div(n).unwrap_or(0));
        solve_upper_triangular_in_place(self.lower.transpose(), b, Par::Seq);
        self.unscale_each(all);
    }

    fn unscale_each(&self, all: &mut [f64]) {
        for b in all.chunks_exact_mut(self.scales.len().max(1)) {
            b.iter_mut().zip(&self.scales).for_each(|(b, scale)| *b /= scale);
        }
    }

    /// b ← (DL)⁻ᵀb.
    pub fn solve_upper(&self, b: &mut [f64]) {
        for j in (0..b.len()).rev() {
            let column = self.lower.col_as_slice(j);
            b[j] = (b[j] - dot(&column[j + 1..], &b[j + 1..])) / column[j];
        }
        b.iter_mut().zip(&self.scales).for_each(|(b, scale)| *b /= scale);
    }

    /// λ, estimated by inverse iteration: each solve stretches its eigenvector the most, by 1 / λ.
    pub fn smallest_eigenvalue(&self) -> f64 {
        let start = |j| random::hash(0, &[j as u64]) as i64 as f64 / i64::MAX as f64;
        let mut v: Vec<f64> = (0..self.scales.len()).map(start).collect();
        for _ in 0..4 {
            let length = dot(&v, &v).sqrt();
            v.iter_mut().zip(&self.scales).for_each(|(v, scale)| *v *= scale / length);
            self.solve(&mut v);
            v.iter_mut().zip(&self.scales).for_each(|(v, scale)| *v *= scale);
        }
        let stretch = dot(&v, &v).sqrt();
        if stretch.is_finite() { (1.0 / stretch).min(1.0) } else { 0.0 }
    }
}

/// Left-looking block Cholesky of the lower triangle of `g`. Returns whether it is definite.
fn factorise_in_panels(mut g: MatMut<f64>, panel_width: usize, monitor: &Monitor) -> Result<bool> {
    let n = g.nrows();
    let mut scratch =
        MemBuffer::new(cholesky_in_place_scratch::<f64>(panel_width, Par::Seq, Default::default()));
    for columns in blocks::ranges(0..n, panel_width.max(1)) {
        let (first, width) = (columns.start, columns.len());
        let (done, mut panel) =
            g.rb_mut().submatrix_mut(first, 0, n - first, columns.end).split_at_col_mut(first);
        if first > 0 {
            monitor.poll()?;
            let top = done.rb().subrows(0, width);
            let parts = row_blocks(panel.rb_mut()).enumerate();
            parallel::for_each(parts, 1, |(number, part)| {
                let left = done.rb().subrows(number * TASK_ROWS, part.nrows());
                matmul(part, Accum::Add, left, top.transpose(), -1.0, Par::Seq);
            });
        }
        let (mut diagonal, below) = panel.split_at_row_mut(width);
        let stack = MemStack::new(&mut scratch);
        if cholesky_in_place(
            diagonal.rb_mut(),
            Default::default(),
            Par::Seq,
            stack,
            Default::default(),
        )
        .is_err()
        {
            return Ok(false);
        }
        parallel::for_each(row_blocks(below), 1, |part| {
            solve_lower_triangular_in_place(diagonal.rb(), part.transpose_mut(), Par::Seq);
        });
    }
    Ok(true)
}

fn row_blocks(matrix: MatMut<f64>) -> impl Iterator<Item = MatMut<f64>> {
    let mut rest = Some(matrix);
    std::iter::from_fn(move || {
        let rows = rest.take().filter(|rows| rows.nrows() > 0)?;
        let height = rows.nrows().min(TASK_ROWS);
        let (block, below) = rows.split_at_row_mut(height);
        rest = Some(below);
        Some(block)
    })
}

#[cfg(test)]
mod tests {
    use std::ops::ControlFlow;

    use super::*;

    #[test]
    fn panels_of_any_width_give_a_factor_and_can_be_cancelled() {
        let g = Mat::from_fn(23, 23, |i, j| 0.7f64.powi(i.abs_diff(j) as i32));
        for width in [1, 5, 23] {
            let mut l = g.clone();
            assert!(factorise_in_panels(l.as_mut(), width, &Monitor::default()).unwrap());
            let l = Mat::from_fn(23, 23, |i, j| if j <= i { l[(i, j)] } else { 0.0 });
            assert!((&l * l.transpose() - &g).norm_max() < 1e-14);

            let mut indefinite = g.clone();
            indefinite[(20, 20)] = 0.1;
            assert!(!factorise_in_panels(indefinite.as_mut(), width, &Monitor::default()).unwrap());
        }
        let n = 2 * TASK_ROWS + 50;
        let large = Mat::from_fn(n, n, |i, j| 0.99f64.powi(i.abs_diff(j) as i32));
        let mut l = large.clone();
        assert!(factorise_in_panels(l.as_mut(), 20, &Monitor::default()).unwrap());
        let l = Mat::from_fn(n, n, |i, j| if j <= i { l[(i, j)] } else { 0.0 });
        assert!((&l * l.transpose() - &large).norm_max() < 1e-13);
        let cancelled = Monitor::new(|_| ControlFlow::Break(()));
        assert!(factorise_in_panels(g.clone().as_mut(), 5, &cancelled).is_err());
    }
}
