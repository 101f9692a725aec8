//! The method of snapshots with deflation: the components of a matrix B with few rows, accurate at
//! every scale.
//!
//! If BBᵀu = λu, then v = Bᵀu / √λ is a unit eigenvector of BᵀB with the same λ. But BBᵀ is rounded
//! at ε times its largest eigenvalue, so only the top level of the spectrum can be trusted. So take
//! that level, rotate the rows so that the others hold what is left, remove the found components
//! from them, and go again. Each level is rounded only relative to its own size.

use tuidao_core::linalg::faer::{Accum, Mat, MatMut, MatRef};
use tuidao_core::linalg::{self, Eigen, gram, product};
use tuidao_core::{Monitor, blocks, memory};

use crate::Result;
use crate::krylov::{RESIDUAL, leading_of_matrix};
use crate::spectrum::{Axes, Wanted};

/// A level takes the eigenvalues down to this share of its largest.
pub(crate) const LEVEL: f64 = 1e-5;
/// A part of a column below this share of its length is rounding error.
pub(crate) const NOISE: f64 = 1e-14;

/// `rows` is Bᵀ: each of its columns is a row of B. `lengths` are those of B's columns,
/// which hold `rounding_error_factor` times the usual rounding error.
pub(crate) fn axes(
    mut rows: Mat<f64>,
    lengths: &[f64],
    rounding_error_factor: f64,
    wanted: Wanted,
    monitor: &Monitor,
) -> Result<Axes> {
    let total: f64 = lengths.iter().map(|length| length * length).sum();
    let (mut squares, mut vectors) = (Vec::new(), Mat::zeros(rows.nrows(), 0));
    let mut left = total;
    while squares.len() < wanted.of(&squares, total) && left > 0.0 {
        let (kernel, missing) = (gram(rows.as_ref(), monitor)?, wanted.count - squares.len());
        let mut eigen = leading_of_matrix(kernel.as_ref(), missing, RESIDUAL)?;
        let level = |eigen: &Eigen| {
            eigen.values.iter().take_while(|&&value| value >= LEVEL * eigen.values[0]).count()
        };
        let is_last = |eigen: &Eigen, found: usize| {
            found >= missing && left - eigen.values[..missing].iter().sum::<f64>() >= LEVEL * left
        };
        let last = is_last(&eigen, level(&eigen));
        if !last && eigen.values.len() < rows.ncols() {
            eigen = Eigen::of(kernel.as_ref())?;
        }
        let found = level(&eigen).min(missing);
        let mut new = parallel_product(rows.as_ref(), eigen.vectors.subcols(0, found), monitor)?;
        deflate(vectors.as_ref(), &mut new);
        let (first, norms): (usize, Vec<f64>) =
            (squares.len(), new.col_iter().map(|v| v.norm_l2()).collect());
        vectors.resize_with(rows.nrows(), first + found, |j, k| {
            new[(j, k - first)] / norms[k - first]
        });
        squares.extend_from_slice(&eigen.values[..found]);
        if last {
            left -= eigen.values[..found].iter().sum::<f64>();
            break;
        }
        rows = parallel_product(
            rows.as_ref(),
            eigen.vectors.subcols(found, rows.ncols() - found),
            monitor,
        )?;
        deflate(vectors.as_ref(), &mut rows);
        let is_noise = rows
            .row_iter()
            .zip(lengths)
            .all(|(column, length)| column.norm_l2() <= rounding_error_factor * NOISE * length);
        left = if is_noise { 0.0 } else { rows.squared_norm_l2() };
    }
    // A direction whose variance is within the rounding of the columns that it combines has none.
    for (k, squares) in squares.iter_mut().enumerate() {
        let terms: f64 =
            vectors.col_as_slice(k).iter().zip(lengths).map(|(v, length)| v.abs() * length).sum();
        *squares *= f64::from(squares.sqrt() > rounding_error_factor * NOISE * terms);
    }
    Ok(Axes::completed(squares, vectors, left, total, wanted))
}

fn parallel_product(a: MatRef<f64>, b: MatRef<f64>, monitor: &Monitor) -> Result<Mat<f64>> {
    let (width, mut out) = (b.ncols(), memory::zeros(a.nrows() * b.ncols())?);
    blocks::fill(&mut out, width, 512, |rows, out| {
        let out = MatMut::from_row_major_slice_mut(out, rows.len(), width);
        linalg::multiply(out, Accum::Replace, a.subrows(rows.start, rows.len()), b);
        monitor.poll()
    })?;
    Ok(MatRef::from_row_major_slice(&out, a.nrows(), width).to_owned())
}

/// Takes the parts along the orthonormal `found` out of `columns`; twice, as the first time rounds.
pub(crate) fn deflate(found: MatRef<f64>, columns: &mut Mat<f64>) {
    for _ in 0..2 {
        let projections = -product(found.transpose(), columns.as_ref());
        linalg::multiply(columns.as_mut(), Accum::Add, found, projections.as_ref());
    }
}
