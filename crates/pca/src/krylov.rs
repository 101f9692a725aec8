//! Block Krylov iteration with Rayleigh-Ritz projection: a few leading eigenvectors of a large matrix,
//! from products with it alone.
//!
//! Multiplying by S stretches each eigenvector by its eigenvalue, so the span of a random block Q
//! and of SQ, S²Q and so on soon holds the leading ones. The best approximations in that span are
//! the eigenvectors of the small matrix QᵀSQ. They are accepted only when ‖Sv − λv‖ is tiny; if that
//! takes too long, the caller decomposes S in full.

use tuidao_core::linalg::faer::{Accum, Mat, MatRef};
use tuidao_core::linalg::{self, product, product_in_parallel};
use tuidao_core::random;
use tuidao_core::simd::{add_scaled, dot};

use crate::Result;
use crate::eigen::Eigen;

/// The residual that is accepted, relative to the smallest wanted eigenvalue.
pub(crate) const RESIDUAL: f64 = 1e-10;
/// The same for a matrix that was summed in `f32`, whose own rounding is ten times as large.
pub(crate) const F32_RESIDUAL: f64 = 1e-8;
/// Eigenvalues within this share of each other may be copies of one.
const REPEATED: f64 = 1e-6;
/// The block for a matrix in memory. Narrow blocks need the smallest span.
const MATRIX_BLOCK: usize = 6;

/// The share of a column that must be left after each round of Gram-Schmidt. Less than the first is
/// rounding error, and a column that the second round still halves lay in the span all along.
const LEAST_REMAINDER: [f64; 2] = [1e-14, 0.5];

/// How large a span usually has to grow to hold `count` eigenvectors, if the spectrum falls.
pub(crate) fn usual_span(count: usize, block: usize) -> usize {
    2 * count + 14 * block
}

/// The leading `count` eigenpairs of a `size` × `size` matrix, unless a span of `max_span` is too small.
pub(crate) fn leading(
    multiply: impl Fn(MatRef<f64>) -> Result<Mat<f64>>,
    size: usize,
    count: usize,
    block: usize,
    max_span: usize,
    residual: f64,
) -> Result<Option<Eigen>> {
    let mut next =
        Mat::from_fn(size, block, |i, k| random::hash(0, &[i as u64, k as u64]) as i64 as f64);
    let (mut basis, mut images) =
        (Mat::with_capacity(size, max_span + block), Mat::with_capacity(size, max_span + block));
    basis.resize_with(size, 0, |_, _| 0.0);
    let mut next_check = usual_span(count, block);
    while basis.ncols() < max_span {
        let first = basis.ncols();
        extend_basis(&mut basis, next);
        let span = basis.ncols();
        next = multiply(basis.subcols(first, span - first))?;
        images.resize_with(size, span, |i, k| next[(i, k - first)]);
        if span >= next_check.min(max_span) || (span == first && span >= count) {
            let (eigen, exact) = rayleigh_ritz(&basis, &images, count, residual)?;
            if exact == count {
                // A block of b vectors finds at most b copies of an eigenvalue, so b may not be all.
                let repeats = |run: &[f64]| run[block - 1] >= (1.0 - REPEATED) * run[0];
                return Ok((!eigen.values.windows(block).any(repeats)).then_some(eigen));
            }
            // A flat spectrum is far from done when most of the room is used.
            if 2 * exact < count && 3 * span > 2 * max_span {
                break;
            }
            next_check = span + span / 5;
        }
        if span == first {
            break;
        }
    }
    Ok(None)
}

/// The leading eigenpairs within the span of `basis`, and how many are those of the whole matrix.
fn rayleigh_ritz(
    basis: &Mat<f64>,
    images: &Mat<f64>,
    count: usize,
    residual: f64,
) -> Result<(Eigen, usize)> {
    let Eigen { mut values, vectors } =
        Eigen::of(product_in_parallel(basis.transpose(), images.as_ref()).as_ref())?;
    values.truncate(count);
    let [vectors, stretched] = [basis, images]
        .map(|columns| product_in_parallel(columns.as_ref(), vectors.subcols(0, count)));
    let allowed = (residual * values[count - 1]).max(64.0 * f64::EPSILON * values[0]);
    let exact = (0..count)
        .filter(|&k| (stretched.col(k) - vectors.col(k) * values[k]).norm_l2() <= allowed)
        .count();
    Ok((Eigen { values, vectors }, exact))
}

/// Adds what is new in the columns of `block` to the orthonormal `basis`, by Gram-Schmidt.
///
/// One round leaves errors as large as the rounding of what it removed; a second removes those.
pub(crate) fn extend_basis(basis: &mut Mat<f64>, mut block: Mat<f64>) {
    for least_remainder in LEAST_REMAINDER {
        let lengths: Vec<f64> = block.col_iter().map(|column| column.norm_l2()).collect();
        let projections = -product(basis.transpose(), block.as_ref());
        linalg::multiply(block.as_mut(), Accum::Add, basis.as_ref(), projections.as_ref());
        let mut kept: Vec<Vec<f64>> = Vec::new();
        for (k, before) in lengths.into_iter().enumerate() {
            let mut column: Vec<f64> =
                block.col_as_slice(k).iter().map(|value| value / before).collect();
            for earlier in &kept {
                let share = dot(earlier, &column);
                add_scaled(&mut column, -share, earlier);
            }
            let left = dot(&column, &column).sqrt();
            if left > least_remainder {
                kept.push(column.iter().map(|value| value / left).collect());
            }
        }
        block = Mat::from_fn(basis.nrows(), kept.len(), |i, k| kept[k][i]);
    }
    let first = basis.ncols();
    basis.resize_with(block.nrows(), first + block.ncols(), |i, k| block[(i, k - first)]);
}

/// The leading `count` eigenpairs, or more, of the symmetric matrix `a`.
pub(crate) fn leading_of_matrix(a: MatRef<f64>, count: usize, residual: f64) -> Result<Eigen> {
    // A span of two fifths of the columns costs about half as much as the full decomposition.
    let usual = usual_span(count, MATRIX_BLOCK);
    let max_span = (2 * a.nrows() / 5).min(4 * usual);
    let multiply = |q: MatRef<f64>| Ok(product_in_parallel(a, q));
    let found = if usual < max_span {
        leading(multiply, a.nrows(), count, MATRIX_BLOCK, max_span, residual)?
    } else {
        None
    };
    found.map_or_else(|| Eigen::of(a), Ok)
}
