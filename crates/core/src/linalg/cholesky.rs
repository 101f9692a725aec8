//! Cholesky factorisation with equilibration: solving Gx = b for a positive definite G = D L Lᵀ D.
//!
//! D holds the roots of G's diagonal. With it taken out, the matrix has unit diagonal whatever the
//! units of the columns, and its smallest eigenvalue λ says what a solve is worth: the relative
//! error is about ε / λ.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::{Mat, Par};

use crate::random;
use crate::simd::{add_scaled, dot};

/// A factorised G.
#[derive(Clone, Debug)]
pub struct Cholesky {
    /// L, in the lower triangle.
    lower: Mat<f64>,
    scales: Vec<f64>,
}

impl Cholesky {
    /// Factorises the matrix whose lower triangle is `g`. `None` if rounding leaves it indefinite.
    pub fn new(mut g: Mat<f64>) -> Option<Self> {
        let n = g.nrows();
        let scales: Vec<f64> = (0..n).map(|j| g[(j, j)].sqrt()).collect();
        for j in 0..n {
            for (value, scale) in g.col_as_slice_mut(j)[j..].iter_mut().zip(&scales[j..]) {
                *value /= scale * scales[j];
            }
        }
        let mut scratch =
            MemBuffer::new(cholesky_in_place_scratch::<f64>(n, Par::Seq, Default::default()));
        let stack = MemStack::new(&mut scratch);
        cholesky_in_place(g.as_mut(), Default::default(), Par::Seq, stack, Default::default())
            .ok()?;
        Some(Self { lower: g, scales })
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
    pub(super) fn triangle(&self, i: usize, j: usize) -> f64 {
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
