//! A few leading eigenvectors of a large matrix, from products with it alone.
//!
//! Multiplying by S stretches each eigenvector by its eigenvalue, so the span of a random block Q
//! and of SQ, S²Q and so on soon holds the leading ones. The best approximations in that span are
//! the eigenvectors of the small matrix QᵀSQ. They are accepted only when ‖Sv − λv‖ is tiny; if that
//! takes too long, the caller decomposes S in full.

use tuidao_core::linalg::faer::{Accum, Mat, MatRef};
use tuidao_core::linalg::{Dense, product};
use tuidao_core::random;
use tuidao_core::simd::{add_scaled, dot};

use crate::Result;
use crate::eigen::Eigen;

/// Extra vectors in a block, which speed up the last wanted ones.
const OVERSAMPLING: usize = 6;
/// The residual that is accepted, relative to the smallest wanted eigenvalue.
const RESIDUAL: f64 = 1e-10;

/// The number of vectors that are multiplied at once to find `count` eigenpairs.
pub(crate) fn block_size(count: usize) -> usize {
    count + OVERSAMPLING
}

/// The leading `count` eigenpairs of a `size` × `size` matrix, unless `max_steps` products are too few.
pub(crate) fn leading(
    multiply: impl Fn(MatRef<f64>) -> Result<Mat<f64>>,
    size: usize,
    count: usize,
    max_steps: usize,
) -> Result<Option<Eigen>> {
    let draw = |i, k| random::hash(0, &[i as u64, k as u64]) as i64 as f64;
    let mut block = Mat::from_fn(size, block_size(count), draw);
    let (mut basis, mut images, mut small) =
        (Mat::zeros(size, 0), Mat::zeros(size, 0), Mat::zeros(0, 0));
    for _ in 0..max_steps {
        let first = basis.ncols();
        extend_basis(&mut basis, block);
        let (all, new) = (basis.ncols(), basis.ncols() - first);
        if new == 0 {
            break;
        }
        block = multiply(basis.subcols(first, new))?;
        images.resize_with(size, all, |i, k| block[(i, k - first)]);
        let rows = product(block.transpose(), basis.as_ref());
        small.resize_with(all, all, |i, k| if i >= first { rows[(i - first, k)] } else { 0.0 });

        let Eigen { mut values, vectors } = Eigen::of(small.as_ref())?;
        values.truncate(count);
        let (vectors, stretched) = (
            product(basis.as_ref(), vectors.subcols(0, count)),
            product(images.as_ref(), vectors.subcols(0, count)),
        );
        let allowed = (RESIDUAL * values[count - 1]).max(64.0 * f64::EPSILON * values[0]);
        if (0..count).all(|k| (stretched.col(k) - vectors.col(k) * values[k]).norm_l2() <= allowed)
        {
            return Ok(Some(Eigen { values, vectors }));
        }
    }
    Ok(None)
}

/// Adds what is new in the columns of `block` to the orthonormal `basis`, by Gram-Schmidt.
///
/// One round leaves errors as large as the rounding of what it removed; a second removes those.
pub(crate) fn extend_basis(basis: &mut Mat<f64>, mut block: Mat<f64>) {
    for round in 0..2 {
        let lengths: Vec<f64> = block.col_iter().map(|column| column.norm_l2()).collect();
        let shares = -product(basis.transpose(), block.as_ref());
        f64::multiply(block.as_mut(), Accum::Add, basis.as_ref(), shares.as_ref());
        let mut kept: Vec<Vec<f64>> = Vec::new();
        for (k, before) in lengths.into_iter().enumerate() {
            let mut column: Vec<f64> =
                block.col_as_slice(k).iter().map(|value| value / before).collect();
            for earlier in &kept {
                let share = dot(earlier, &column);
                add_scaled(&mut column, -share, earlier);
            }
            let left = dot(&column, &column).sqrt();
            if left > [1e-14, 0.5][round] {
                kept.push(column.iter().map(|value| value / left).collect());
            }
        }
        block = Mat::from_fn(basis.nrows(), kept.len(), |i, k| kept[k][i]);
    }
    let first = basis.ncols();
    basis.resize_with(block.nrows(), first + block.ncols(), |i, k| block[(i, k - first)]);
}

/// The leading `count` eigenpairs, or more, of the symmetric matrix `a`.
pub(crate) fn leading_of_matrix(a: MatRef<f64>, count: usize) -> Result<Eigen> {
    // A basis of a quarter of the columns costs about as much as the full decomposition.
    let steps = (a.nrows() / (4 * block_size(count))).min(30);
    let found =
        if steps >= 6 { leading(|q| Ok(product(a, q)), a.nrows(), count, steps)? } else { None };
    found.map_or_else(|| Eigen::of(a), Ok)
}
