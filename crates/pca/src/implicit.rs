//! The leading components of a large sparse table, from products with it.
//!
//! Lanczos iteration runs on XᵀX, or on XXᵀ if that is smaller and the rows are in memory. It resolves
//! eigenvalues only down to a share of the largest. So, as in `deflation`, each level of the spectrum is
//! taken out of the matrix before the next is looked for.

use tuidao_core::linalg::faer::{Mat, MatRef};
use tuidao_core::linalg::{Eigen, as_rows, ensure_matrices};
use tuidao_core::moments::CentredSparse;
use tuidao_core::simd::{CACHE_LINE, dot};
use tuidao_core::stream::ImplicitGram;
use tuidao_core::{blocks, memory};

use crate::basis::extend_basis;
use crate::deflation::{LEVEL, NOISE, deflate};
use crate::krylov::{Lanczos, Outcome, RESIDUAL};
use crate::spectrum::{Axes, Columns, Wanted};
use crate::{Error, Result};

/// The vectors in one product. In memory, more would need a larger span for the same result.
const BLOCK: usize = 4;
/// A pass over batches costs the same for more.
const REMOTE_BLOCK: usize = 16;
/// A fit gives up after filling its span so many times.
const MAX_RESTARTS: usize = 1000;
/// The components that are tried first for a share of the variance.
const FIRST_COUNT: usize = 16;

/// Whether `count` components leave the iteration enough room in a matrix of this `size`.
fn has_room(count: usize, size: usize) -> bool {
    2 * count + 4 * BLOCK <= size
}

/// XᵀX or XXᵀ, for the weighted, centred and scaled X.
struct Operator<'a> {
    gram: &'a ImplicitGram<'a>,
    /// Empty if all are 1.
    inverse_scales: Vec<f64>,
    /// For XXᵀ: the rows, and each one's √w.
    dual: Option<(&'a CentredSparse<'a>, Vec<f64>)>,
}

/// `a` row after row, with each row times its factor if there are any.
fn by_rows(a: MatRef<f64>, factors: &[f64]) -> Result<Vec<f64>> {
    let mut rows = memory::zeros(a.nrows() * a.ncols())?;
    blocks::fill(&mut rows, a.ncols(), 1 << 12, |range, out| {
        for (i, row) in range.zip(out.chunks_exact_mut(a.ncols())) {
            let factor = factors.get(i).unwrap_or(&1.0);
            row.iter_mut().enumerate().for_each(|(k, out)| *out = a[(i, k)] * factor);
        }
        Ok(())
    })?;
    Ok(rows)
}

fn scaled(mut rows: Vec<f64>, k: usize, factors: &[f64]) -> Vec<f64> {
    for (row, factor) in rows.chunks_exact_mut(k).zip(factors) {
        row.iter_mut().for_each(|value| *value *= factor);
    }
    rows
}

impl Operator<'_> {
    fn size(&self) -> usize {
        self.dual.as_ref().map_or(self.gram.width(), |(x, _)| x.nrows())
    }

    /// Vectors of the matrix as directions among the features, row after row: Xᵀu, or v itself.
    fn directions(&self, q: MatRef<f64>) -> Result<Vec<f64>> {
        let Some((x, roots)) = &self.dual else { return by_rows(q, &[]) };
        Ok(scaled(
            x.transposed_times(&by_rows(q, roots)?, q.ncols())?,
            q.ncols(),
            &self.inverse_scales,
        ))
    }

    fn times(&self, q: MatRef<f64>) -> Result<Mat<f64>> {
        let k = q.ncols();
        let v = scaled(self.directions(q)?, k, &self.inverse_scales);
        let product = match &self.dual {
            Some((x, roots)) => scaled(x.times(&v, k)?, k, roots),
            None => scaled(self.gram.times(&v, k)?, k, &self.inverse_scales),
        };
        Ok(as_rows(&product, k).to_owned())
    }

    /// The leading `count` eigenpairs at right angles to `found`.
    fn leading(&self, found: MatRef<f64>, count: usize) -> Result<Eigen> {
        let multiply = |q: MatRef<f64>| {
            if found.ncols() == 0 {
                return self.times(q);
            }
            let mut q = q.to_owned();
            deflate(found, &mut q);
            let mut product = self.times(q.as_ref())?;
            deflate(found, &mut product);
            Ok(product)
        };
        let size = self.size();
        let most = (size - count) / 3;
        let mut block = if self.gram.rows().is_some() { BLOCK } else { REMOTE_BLOCK }.min(most);
        loop {
            let max_span = (2 * count + 12 * block).min(size - block);
            let budget = MAX_RESTARTS * max_span;
            match (Lanczos { size, count, block, max_span, budget, residual: RESIDUAL })
                .run(multiply)?
            {
                Outcome::Found(eigen) => return Ok(eigen),
                Outcome::Repeated if block < most => block = (4 * block).min(count).min(most),
                _ => {
                    let problem =
                        "the leading components are too alike to tell apart; ask for fewer or more";
                    return Err(Error::NotConverged(problem.into()));
                }
            }
        }
    }
}

/// The axes, unless so many are wanted that the dense methods suit better.
pub(crate) fn axes(gram: &ImplicitGram, columns: &Columns, wanted: Wanted) -> Result<Option<Axes>> {
    let (p, total) = (gram.width(), columns.total());
    let dual = gram.rows().filter(|(x, _)| x.nrows() < p).map(|(x, weights)| {
        (x, weights.as_slice().unwrap_or_default().iter().map(|weight| weight.sqrt()).collect())
    });
    let is_scaled = columns.scales.iter().any(|&scale| scale != 1.0);
    let inverse_scales =
        columns.scales.iter().filter(|_| is_scaled).map(|scale| scale.recip()).collect();
    let operator = Operator { gram, inverse_scales, dual };

    let (mut squares, mut found) = (Vec::new(), Mat::zeros(operator.size(), 0));
    while squares.len() < wanted.of(&squares, total) && total > 0.0 {
        let missing = wanted.count - squares.len();
        let count = if wanted.share.is_some() {
            squares.len().max(FIRST_COUNT).min(missing)
        } else {
            missing
        };
        if !has_room(squares.len() + count, operator.size()) {
            return Ok(None);
        }
        let Eigen { values, vectors } = operator.leading(found.as_ref(), count)?;
        if values[0] <= NOISE * NOISE * total {
            break;
        }
        let level = values.iter().take_while(|&&value| value >= LEVEL * values[0]).count();
        if level < count {
            // One more product makes even the small entries exact, as the next level needs.
            extend_basis(&mut found, operator.times(vectors.subcols(0, level))?);
        } else if found.ncols() > 0 {
            extend_basis(&mut found, vectors);
        } else {
            found = vectors;
        }
        if found.ncols() < squares.len() + level {
            break;
        }
        squares.extend_from_slice(&values[..level]);
    }

    ensure_matrices(1, p, squares.len())?;
    let mut vectors = Mat::with_capacity(p, squares.len());
    memory::advise_huge_pages(vectors.as_ptr(), p * squares.len());
    vectors.resize_with(p, 0, |_, _| 0.0);
    // Rows of a cache line keep the sums of a product near the processor.
    for part in blocks::ranges(0..squares.len(), CACHE_LINE / size_of::<f64>()) {
        let directions = operator.directions(found.subcols(part.start, part.len()))?;
        vectors.resize_with(p, part.end, |j, k| directions[j * part.len() + k - part.start]);
    }
    drop(found);
    if operator.dual.is_some() {
        make_orthonormal(&mut vectors, &squares);
    }
    let left = left_over(columns, &squares, &vectors);
    Ok(Some(Axes::completed(squares, vectors, left, total, wanted)))
}

/// Xᵀu has the length σ, and rounding errors along the directions of far larger σ.
fn make_orthonormal(vectors: &mut Mat<f64>, squares: &[f64]) {
    for (k, square) in squares.iter().enumerate() {
        let n_larger = squares.iter().take_while(|&&larger| *square < LEVEL * larger).count();
        let mut column = vectors.subcols(k, 1).to_owned();
        deflate(vectors.subcols(0, n_larger), &mut column);
        let length = dot(column.col_as_slice(0), column.col_as_slice(0)).sqrt();
        vectors
            .col_as_slice_mut(k)
            .iter_mut()
            .zip(column.col_as_slice(0))
            .for_each(|(out, v)| *out = v / length);
    }
}

/// The squares that the axes leave. Each column is taken alone, so one in huge units hides no other.
fn left_over(columns: &Columns, squares: &[f64], vectors: &Mat<f64>) -> f64 {
    let mut left: Vec<f64> = columns.lengths.iter().map(|length| length * length).collect();
    for (k, square) in squares.iter().enumerate() {
        left.iter_mut().zip(vectors.col_as_slice(k)).for_each(|(left, v)| *left -= square * v * v);
    }
    let above_rounding = |(left, length): &(&f64, &f64)| **left > RESIDUAL * *length * *length;
    left.iter().zip(&columns.lengths).filter(above_rounding).map(|pair| pair.0).sum()
}
