//! Block Lanczos iteration with thick restarts: a few leading eigenvectors of a large matrix, from
//! products with it alone.
//!
//! Multiplying by S stretches each eigenvector by its eigenvalue, so the span of a random block Q
//! and of SQ, S²Q and so on soon holds the leading ones. The best approximations in that span are
//! the eigenvectors of the small matrix QᵀSQ (Rayleigh-Ritz). They are accepted only when ‖Sv − λv‖ is
//! tiny. That residual lies along the next block, so it is known without another product. When the
//! span has filled its room, it shrinks to the best approximations, and grows again (Wu and Simon).

use tuidao_core::linalg::faer::{Mat, MatRef};
use tuidao_core::linalg::{Eigen, ensure_matrices, product, product_in_parallel};

use crate::Result;
use crate::basis::{orthonormalise, random_block, rotate};

/// The residual that is accepted, relative to the smallest wanted eigenvalue.
pub(crate) const RESIDUAL: f64 = 1e-10;
/// The same for a matrix that was summed in `f32`, whose own rounding is ten times as large.
pub(crate) const F32_RESIDUAL: f64 = 1e-8;
/// Eigenvalues within this share of each other may be copies of one.
const REPEATED: f64 = 1e-6;
/// A spectrum is flat if half a block of its leading values are above this share of the first.
const FLAT: f64 = 0.85;
/// The block for a matrix in memory. Narrow blocks need the smallest span.
const MATRIX_BLOCK: usize = 6;

/// How large a span usually has to grow to hold `count` eigenvectors, if the spectrum falls.
pub(crate) fn usual_span(count: usize, block: usize) -> usize {
    2 * count + 14 * block
}

/// What to find of a `size` × `size` matrix, and at what cost.
#[derive(Clone, Copy)]
pub(crate) struct Lanczos {
    pub size: usize,
    /// The leading eigenpairs that are wanted.
    pub count: usize,
    /// The vectors in one product.
    pub block: usize,
    /// The most vectors that are held: at least `count` and two blocks, and a block less than `size`.
    pub max_span: usize,
    /// The most vectors that are multiplied.
    pub budget: usize,
    pub residual: f64,
}

/// How an iteration ended.
pub(crate) enum Outcome {
    Found(Eigen),
    /// A block of b vectors finds at most b copies of an eigenvalue, and there may be more.
    Repeated,
    OverBudget,
}

impl Outcome {
    pub fn found(self) -> Option<Eigen> {
        if let Self::Found(eigen) = self { Some(eigen) } else { None }
    }
}

impl Lanczos {
    pub fn run(self, multiply: impl Fn(MatRef<f64>) -> Result<Mat<f64>>) -> Result<Outcome> {
        let Self { size, count, block, max_span, budget, residual } = self;
        ensure_matrices(1, size, max_span + 4 * block)?;
        let (mut basis, mut next) =
            (Mat::with_capacity(size, max_span), random_block(size, block, 0));
        basis.resize_with(size, 0, |_, _| 0.0);
        tuidao_core::memory::advise_huge_pages(basis.as_ptr(), size * max_span);
        orthonormalise(&basis, 0, &mut next);
        // The lower triangle of QᵀSQ.
        let mut projected = Mat::<f64>::zeros(max_span, max_span);
        let (mut spent, mut recent, mut next_check) = (0, 0, usual_span(count, block));
        loop {
            let (first, span) = (basis.ncols(), basis.ncols() + block);
            basis.resize_with(size, span, |i, k| next[(i, k - first)]);
            next = multiply(next.as_ref())?;
            let (along, coupling) = orthonormalise(&basis, recent, &mut next);
            projected.as_mut().submatrix_mut(first, 0, block, span).copy_from(along.transpose());
            (spent, recent) = (spent + block, first);
            let is_full = span + block > max_span;
            // With no budget for a restart, a flat spectrum is hopeless, and shows after a few products.
            if budget <= max_span && span == 3 * block {
                let values = Eigen::of(projected.submatrix(0, 0, span, span))?.values;
                if values[block / 2] > FLAT * values[0] && values[2 * block] > 0.01 * values[0] {
                    return Ok(Outcome::OverBudget);
                }
            }
            if !is_full && span < next_check {
                continue;
            }

            let Eigen { mut values, vectors } = Eigen::of(projected.submatrix(0, 0, span, span))?;
            let residuals = product(coupling.as_ref(), vectors.submatrix(first, 0, block, count));
            let allowed = (residual * values[count - 1]).max(64.0 * f64::EPSILON * values[0]);
            let n_exact = residuals.col_iter().filter(|column| column.norm_l2() <= allowed).count();
            if n_exact == count {
                values.truncate(count);
                // Further copies of the last eigenvalue would change nothing.
                let repeats = |run: &[f64]| {
                    run[block - 1] >= (1.0 - REPEATED) * run[0]
                        && values[count - 1] < (1.0 - REPEATED) * run[0]
                        && run[0] > allowed
                };
                if values.windows(block).any(repeats) {
                    return Ok(Outcome::Repeated);
                }
                rotate(&mut basis, vectors.subcols(0, count));
                return Ok(Outcome::Found(Eigen { values, vectors: basis }));
            }
            // A flat spectrum is far from done when most of the budget is used.
            if spent + block > budget || (2 * n_exact < count && spent > budget / 4 * 3) {
                return Ok(Outcome::OverBudget);
            }
            next_check = span + span / 5;
            if is_full {
                let kept = count + (span - count - block) / 3;
                rotate(&mut basis, vectors.subcols(0, kept));
                projected.fill(0.0);
                (0..kept).for_each(|k| projected[(k, k)] = values[k]);
                (recent, next_check) = (0, max_span);
            }
        }
    }
}

/// The leading `count` eigenpairs, or more, of the symmetric matrix `a`.
pub(crate) fn leading_of_matrix(a: MatRef<f64>, count: usize, residual: f64) -> Result<Eigen> {
    // A product with a matrix that no cache holds waits on memory, and takes twice the vectors for free.
    let block =
        if a.nrows() > 1500 && count > 2 * MATRIX_BLOCK { 2 * MATRIX_BLOCK } else { MATRIX_BLOCK };
    let usual = usual_span(count, block);
    let max_span = (2 * a.nrows() / 5).min(2 * usual);
    let multiply = |q: MatRef<f64>| Ok(product_in_parallel(a, q));
    // As many products as columns cost about half as much as the full decomposition.
    let lanczos = Lanczos { size: a.nrows(), count, block, max_span, budget: a.nrows(), residual };
    let found = if usual < max_span { lanczos.run(multiply)?.found() } else { None };
    found.map_or_else(|| Eigen::of(a), Ok)
}
