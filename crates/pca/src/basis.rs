//! Orthonormal bases of long vectors, by block Gram-Schmidt.
//!
//! The products with a basis are bound by memory. They go through it in strips of rows, in parallel,
//! while the same strip of the block stays in the first-level cache.

use std::ops::Range;

use tuidao_core::linalg::faer::{Accum, Mat, MatMut, MatRef};
use tuidao_core::linalg::{self, as_rows, plus, product};
use tuidao_core::simd::{add_scaled, dot, vectorized};
use tuidao_core::{parallel, random};

use crate::dots::write_dots;

/// The share of a column that must be left after each round of Gram-Schmidt. Less than the first is
/// rounding error, and a column that the second round still halves lay in the span all along.
const LEAST_REMAINDER: [f64; 2] = [1e-14, 0.5];

/// Vectors whose cosine is below this count as orthogonal. Most pairs in Lanczos iteration are, and
/// leaving them spares a pass over the basis.
const ORTHOGONAL: f64 = 4e-15;

/// The rows of a strip, and the values of the basis that are worth another thread's task.
const STRIP: usize = 512;
const TASK_VALUES: usize = 1 << 16;

/// The vectors of the basis that are subtracted at once, which keeps as many streams from memory in flight.
const GROUP: usize = 4;

/// More rounds than any block needs, as each gains 14 digits or replaces a column.
const MAX_ROUNDS: usize = 8;

/// Calls `work` with each strip of the rows of `a`, and the first of them; and merges the results in order.
fn by_strips<R: Send>(
    a: MatMut<f64>,
    (first, width): (usize, usize),
    work: &(impl Fn(usize, MatMut<f64>) -> R + Sync),
    merge: &(impl Fn(R, R) -> R + Sync),
) -> R {
    let (n, half) = (a.nrows(), (a.nrows() / 2).next_multiple_of(8));
    if n <= STRIP {
        return work(first, a);
    }
    let (top, bottom) = a.split_at_row_mut(half);
    let top = || by_strips(top, (first, width), work, merge);
    let bottom = || by_strips(bottom, (first + half, width), work, merge);
    let (top, bottom) =
        if n * width > TASK_VALUES { parallel::join(top, bottom) } else { (top(), bottom()) };
    merge(top, bottom)
}

fn slice(a: MatRef<'_, f64>, j: usize) -> &[f64] {
    a.col(j).try_as_col_major().expect("the matrix lies column after column").as_slice()
}

/// ‖v‖, by the slower method only if the squares overflow or underflow.
fn length(v: &[f64]) -> f64 {
    match dot(v, v) {
        square if (1e-200..1e200).contains(&square) => square.sqrt(),
        _ => MatRef::from_column_major_slice(v, v.len(), 1).norm_l2(),
    }
}

/// y ← y − Σ `factors`ⱼ · `vectors`ⱼ.
fn subtract_combination(y: &mut [f64], factors: [f64; GROUP], vectors: [&[f64]; GROUP]) {
    vectorized(
        #[inline(always)]
        move || {
            let len = y.len();
            let mut cut = vectors;
            for j in 0..GROUP {
                cut[j] = &vectors[j][..len];
            }
            for i in 0..len {
                let mut value = y[i];
                for j in 0..GROUP {
                    value -= factors[j] * cut[j][i];
                }
                y[i] = value;
            }
        },
    );
}

/// Takes the parts along the `columns` of `basis` out of `block`, whose columns have these `lengths`,
/// and returns their sizes.
fn project_out(
    basis: &Mat<f64>,
    columns: Range<usize>,
    block: &mut Mat<f64>,
    lengths: &[f64],
) -> Mat<f64> {
    let strip =
        |j: usize, first: usize, len: usize| &basis.col_as_slice(columns.start + j)[first..][..len];
    if columns.is_empty() {
        return Mat::zeros(0, block.ncols());
    }
    let dots = |first: usize, block: MatMut<f64>| {
        let (block, mut sums) = (block.as_ref(), vec![0.0; block.ncols() * columns.len()]);
        write_dots(
            |k| slice(block, k),
            |j| strip(j, first, block.nrows()),
            columns.len(),
            &mut sums,
        );
        as_rows(&sums, columns.len()).to_owned()
    };
    let mut sizes = by_strips(block.as_mut(), (0, columns.len()), &dots, &plus);
    for (mut sizes, length) in sizes.row_iter_mut().zip(lengths) {
        sizes
            .as_mut()
            .iter_mut()
            .filter(|size| size.abs() <= ORTHOGONAL * length)
            .for_each(|size| *size = 0.0);
    }
    let is_needed = |&j: &usize| sizes.col(j).iter().any(|&size| size != 0.0);
    let needed: Vec<usize> = (0..columns.len()).filter(is_needed).collect();
    let subtract = |first: usize, mut block: MatMut<f64>| {
        for group in needed.chunks(GROUP) {
            let len = block.nrows();
            let strips: [_; GROUP] =
                std::array::from_fn(|at| strip(group[at % group.len()], first, len));
            for (k, column) in block.as_mut().col_iter_mut().enumerate() {
                let factors =
                    std::array::from_fn(|at| group.get(at).map_or(0.0, |&j| sizes[(k, j)]));
                let column = column.try_as_col_major_mut().expect("as in `slice`").as_slice_mut();
                subtract_combination(column, factors, strips);
            }
        }
    };
    by_strips(block.as_mut(), (0, columns.len()), &subtract, &|(), ()| ());
    sizes.transpose().to_owned()
}

/// A block of random vectors, which differ with `key`.
pub(crate) fn random_block(size: usize, width: usize, key: usize) -> Mat<f64> {
    let entry = |i: usize, k: usize| random::hash(key as u64, &[i as u64, k as u64]) as i64 as f64;
    Mat::from_fn(size, width, |i, k| entry(i, k) / i64::MAX as f64)
}

/// Replaces `block` by orthonormal columns N at right angles to `basis`, which must leave room for
/// them. Returns C and R such that the block was `basis` · C + NR.
///
/// The block lies mostly along the basis from `recent` on, so a first round takes only that part. A
/// column that brings nothing new is replaced by a random one.
pub(crate) fn orthonormalise(
    basis: &Mat<f64>,
    recent: usize,
    block: &mut Mat<f64>,
) -> (Mat<f64>, Mat<f64>) {
    let (span, width) = (basis.ncols(), block.ncols());
    let (mut along, mut r) = (Mat::zeros(span, width), Mat::identity(width, width));
    for round in 0..MAX_ROUNDS {
        let first = if round == 0 { recent } else { 0 };
        let lengths: Vec<f64> = (0..width).map(|k| length(block.col_as_slice(k))).collect();
        let sizes = project_out(basis, first..span, block, &lengths);
        linalg::multiply(
            along.as_mut().subrows_mut(first, span - first),
            Accum::Add,
            sizes.as_ref(),
            r.as_ref(),
        );
        let (mut step, mut is_clean) = (Mat::zeros(width, width), round > 0);
        for (k, before) in lengths.into_iter().enumerate() {
            let (earlier, rest) = block.as_mut().split_at_col_mut(k);
            let column =
                rest.col_mut(0).try_as_col_major_mut().expect("as in `slice`").as_slice_mut();
            for j in 0..k {
                step[(j, k)] = dot(slice(earlier.as_ref(), j), column);
                add_scaled(column, -step[(j, k)], slice(earlier.as_ref(), j));
            }
            let mut left = length(column);
            is_clean &= left > LEAST_REMAINDER[1] * before;
            if left > (LEAST_REMAINDER[0] * before).max(f64::MIN_POSITIVE) {
                step[(k, k)] = left;
            } else {
                let key = 1 + (span * MAX_ROUNDS + round) * width + k;
                column.copy_from_slice(random_block(column.len(), 1, key).col_as_slice(0));
                (left, is_clean) = (length(column), false);
            }
            let inverse = left.recip();
            column.iter_mut().for_each(|value| *value *= inverse);
        }
        r = product(step.as_ref(), r.as_ref());
        if is_clean {
            break;
        }
    }
    (along, r)
}

/// Replaces `basis` by its first columns times `rotation`, in place.
pub(crate) fn rotate(basis: &mut Mat<f64>, rotation: MatRef<f64>) {
    let (span, kept) = rotation.shape();
    let work = |_, strip: MatMut<f64>| {
        let rotated = product(strip.as_ref().subcols(0, span), rotation);
        strip.subcols_mut(0, kept).copy_from(rotated);
    };
    by_strips(basis.as_mut(), (0, span), &work, &|(), ()| ());
    basis.truncate(basis.nrows(), kept);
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
