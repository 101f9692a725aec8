//! Dense kernels on faer, and the summaries of a table that need them.
//!
//! faer always runs sequentially here: its parallel mode changes bits with the thread count.
//! Parallelism comes from running it inside fixed [`blocks`](crate::blocks).

mod jacobi;
mod scatter;
mod triangle;

pub use faer;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatMut, MatRef, Par};
pub use jacobi::{RightSvd, graded_svd};
pub use scatter::Scatter;
pub use triangle::{Triangle, absorb_rows};

use crate::matrix::Float;

/// A float type with matrix products compiled for it.
pub trait Dense: Float {
    /// `out` ← AB, or `out` + AB.
    fn multiply(out: MatMut<Self>, accum: Accum, a: MatRef<Self>, b: MatRef<Self>);

    /// Adds AᵀA to the lower triangle of `out`.
    fn add_gram(out: MatMut<Self>, a: MatRef<Self>);
}

macro_rules! dense {
    ($($float:ty),+) => {$(
        impl Dense for $float {
            fn multiply(out: MatMut<Self>, accum: Accum, a: MatRef<Self>, b: MatRef<Self>) {
                faer::linalg::matmul::matmul(out, accum, a, b, 1.0, Par::Seq);
            }

            fn add_gram(out: MatMut<Self>, a: MatRef<Self>) {
                let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
                triangular::matmul(out, lower, Accum::Add, a.transpose(), full, a, full, 1.0, Par::Seq);
            }
        }
    )+};
}

dense!(f32, f64);

/// AB.
pub fn product(a: MatRef<f64>, b: MatRef<f64>) -> Mat<f64> {
    let mut out = Mat::zeros(a.nrows(), b.ncols());
    f64::multiply(out.as_mut(), Accum::Replace, a, b);
    out
}

/// `values` as rows of `width`, one after another.
pub fn as_rows<T>(values: &[T], width: usize) -> MatRef<'_, T> {
    MatRef::from_row_major_slice(values, values.len() / width, width)
}

/// Copies the lower triangle of a square matrix onto the upper one.
pub fn mirror_lower(a: &mut Mat<f64>) {
    for j in 0..a.ncols() {
        for i in 0..j {
            a[(i, j)] = a[(j, i)];
        }
    }
}
