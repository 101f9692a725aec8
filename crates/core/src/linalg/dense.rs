//! Products, packing and views of dense matrices.

use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatMut, MatRef, Par};

use crate::{Error, Monitor, Result, blocks, memory, parallel};

/// A matrix of zeros, or an error if there is no memory for it.
pub fn zeros(nrows: usize, ncols: usize) -> Result<Mat<f64>> {
    let mut zeros = Mat::new();
    let no_memory = |_| Error::OutOfMemory { bytes: bytes_of(1, nrows, ncols) };
    zeros.try_reserve(nrows, ncols).map_err(no_memory)?;
    crate::memory::advise_huge_pages(zeros.as_ptr(), nrows * ncols);
    zeros.resize_with(nrows, ncols, |_, _| 0.0);
    Ok(zeros)
}

/// Requires memory for `count` more matrices of this shape, ahead of work that cannot fail for lack of it.
pub fn ensure_matrices(count: usize, nrows: usize, ncols: usize) -> Result<()> {
    memory::ensure(bytes_of(count, nrows, ncols))
}

fn bytes_of(count: usize, nrows: usize, ncols: usize) -> usize {
    [count, nrows, ncols].into_iter().fold(size_of::<f64>(), usize::saturating_mul)
}

/// `out` ← AB, or `out` + AB.
pub fn multiply(out: MatMut<f64>, accum: Accum, a: MatRef<f64>, b: MatRef<f64>) {
    faer::linalg::matmul::matmul(out, accum, a, b, 1.0, Par::Seq);
}

/// AB.
pub fn product(a: MatRef<f64>, b: MatRef<f64>) -> Mat<f64> {
    let mut out = Mat::zeros(a.nrows(), b.ncols());
    multiply(out.as_mut(), Accum::Replace, a, b);
    out
}

/// AB, in blocks of A's rows that depend on its shape alone.
pub fn product_in_parallel(a: MatRef<f64>, b: MatRef<f64>) -> Mat<f64> {
    fn halve(out: MatMut<f64>, a: MatRef<f64>, b: MatRef<f64>) {
        if a.nrows() < 96 || (a.nrows() * a.ncols()).saturating_mul(b.ncols()) < 1 << 20 {
            return multiply(out, Accum::Replace, a, b);
        }
        let half = (a.nrows() / 2).next_multiple_of(24);
        let ((top, bottom), (first, second)) = (out.split_at_row_mut(half), a.split_at_row(half));
        parallel::join(|| halve(top, first, b), || halve(bottom, second, b));
    }
    let mut out = Mat::zeros(a.nrows(), b.ncols());
    halve(out.as_mut(), a, b);
    out
}

/// AᵀA, summed over blocks of A's rows in parallel.
pub fn gram(a: MatRef<f64>, monitor: &Monitor) -> Result<Mat<f64>> {
    let block = |rows| {
        let mut sum = zeros(a.ncols(), a.ncols())?;
        for rows in blocks::ranges(rows, 256) {
            let (a, out) = (a.subrows(rows.start, rows.len()), sum.as_mut());
            let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
            triangular::matmul(out, lower, Accum::Add, a.transpose(), full, a, full, 1.0, Par::Seq);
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
    // A strip of columns at a time stays in the cache.
    for strip in blocks::ranges(0..a.ncols(), 16) {
        for i in 0..strip.end {
            (strip.start.max(i + 1)..strip.end).for_each(|j| a[(i, j)] = a[(j, i)]);
        }
    }
}
