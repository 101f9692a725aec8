//! Dense kernels on faer, and the summaries of a table that need them.
//!
//! faer always runs sequentially here: its parallel mode changes bits with the thread count.
//! Parallelism comes from running it inside fixed [`blocks`](crate::blocks).

mod cholesky;
mod jacobi;
mod narrow;
mod scatter;
mod triangle;

pub use cholesky::Cholesky;
pub use faer;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatMut, MatRef, Par};
pub use jacobi::{RightSvd, graded_svd};
pub use narrow::{add_combination, add_dots};
pub use scatter::Scatter;
pub use triangle::{Triangle, absorb_rows};

use crate::matrix::Float;
use crate::{Monitor, Result, blocks};

/// A float type with matrix products compiled for it.
pub trait Dense: Float {
    /// `out` ← AB, or `out` + AB.
    fn multiply(out: MatMut<Self>, accum: Accum, a: MatRef<Self>, b: MatRef<Self>);

    /// Adds AᵀA to the lower triangle of `out`.
    fn add_gram(out: MatMut<Self>, a: MatRef<Self>);

    /// The same, for A's rows one after another.
    fn add_gram_of_rows(out: MatMut<Self>, rows: &[Self]);
}

macro_rules! products {
    () => {
        fn multiply(out: MatMut<Self>, accum: Accum, a: MatRef<Self>, b: MatRef<Self>) {
            faer::linalg::matmul::matmul(out, accum, a, b, 1.0, Par::Seq);
        }

        fn add_gram(out: MatMut<Self>, a: MatRef<Self>) {
            let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
            triangular::matmul(out, lower, Accum::Add, a.transpose(), full, a, full, 1.0, Par::Seq);
        }
    };
}

impl Dense for f32 {
    products!();

    fn add_gram_of_rows(out: MatMut<Self>, rows: &[Self]) {
        let width = out.ncols();
        Self::add_gram(out, as_rows(rows, width));
    }
}

impl Dense for f64 {
    products!();

    fn add_gram_of_rows(out: MatMut<Self>, rows: &[Self]) {
        match out.ncols() {
            width if narrow::GRAM_WIDTHS.contains(&width) => narrow::add_gram(out, rows),
            width => Self::add_gram(out, as_rows(rows, width)),
        }
    }
}

/// AB.
pub fn product(a: MatRef<f64>, b: MatRef<f64>) -> Mat<f64> {
    let mut out = Mat::zeros(a.nrows(), b.ncols());
    f64::multiply(out.as_mut(), Accum::Replace, a, b);
    out
}

/// AᵀA, summed over blocks of A's rows in parallel.
pub fn gram(a: MatRef<f64>, monitor: &Monitor) -> Result<Mat<f64>> {
    let block = |rows| {
        let mut sum = Mat::zeros(a.ncols(), a.ncols());
        for rows in blocks::ranges(rows, 256) {
            f64::add_gram(sum.as_mut(), a.subrows(rows.start, rows.len()));
            monitor.poll()?;
        }
        Ok(sum)
    };
    // Each block costs a matrix of its own, so it has at least twice as many rows as that.
    let n_blocks = (a.nrows() / (2 * a.ncols()).max(256)).clamp(2, 16) / 2 * 2;
    let mut sum = blocks::summarise(a.nrows(), a.nrows().div_ceil(n_blocks).max(256), block, plus)?;
    mirror_lower(&mut sum);
    Ok(sum)
}

/// A + B, in A's memory.
pub fn plus(mut a: Mat<f64>, b: Mat<f64>) -> Mat<f64> {
    a += b;
    a
}

/// `values` as rows of `width`, one after another.
pub fn as_rows<T>(values: &[T], width: usize) -> MatRef<'_, T> {
    MatRef::from_row_major_slice(values, values.len() / width, width)
}

/// The lower triangle of a square matrix, column after column.
pub fn pack_lower(a: MatRef<f64>) -> Vec<f64> {
    (0..a.ncols()).flat_map(|j| a.col(j).iter().skip(j).copied()).collect()
}

/// The `size` × `size` matrix that [`pack_lower`] was given, with zeros above the diagonal.
pub fn unpack_lower(mut packed: &[f64], size: usize) -> Mat<f64> {
    let mut a = Mat::zeros(size, size);
    for j in 0..size {
        let column;
        (column, packed) = packed.split_at(size - j);
        a.col_as_slice_mut(j)[j..].copy_from_slice(column);
    }
    a
}

/// Copies the lower triangle of a square matrix onto the upper one.
pub fn mirror_lower(a: &mut Mat<f64>) {
    for j in 0..a.ncols() {
        for i in 0..j {
            a[(i, j)] = a[(j, i)];
        }
    }
}
