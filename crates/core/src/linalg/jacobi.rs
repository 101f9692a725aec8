//! One-sided Jacobi SVD, which is accurate for columns in very different units.
//!
//! The usual SVD errs by 10⁻¹⁶ of the largest singular value, which beside a column of timestamps
//! is all of a column of nanometres. One-sided Jacobi instead rotates pairs of columns until all
//! are orthogonal, AV = UΣ. A rotation errs only relative to each column's own length, so every
//! singular value keeps the digits that it would have if the columns were scaled alike.
//!
//! For columns a and b, the rotation (a, b) ← (ca − sb, sa + cb) makes them orthogonal when
//! t = s/c solves t² + 2ζt = 1, with ζ = (‖b‖² − ‖a‖²) / 2aᵀb. The smaller root turns them least.

use faer::{Mat, MatRef};

use super::dense::ensure_matrices;
use crate::simd::{dot, vectorized};
use crate::{Monitor, Result};

/// Convergence is quadratic in the end, and takes under 20 sweeps in practice.
const MAX_SWEEPS: usize = 60;

/// The singular values and right singular vectors of a matrix.
#[derive(Clone, Debug)]
pub struct RightSvd {
    /// The singular values, largest first.
    pub values: Vec<f64>,
    /// V, with a column for each value.
    pub vectors: Mat<f64>,
}

/// The SVD of `a`, with a singular value for each column. Reduce a tall matrix to its R first.
///
/// A column that the rotations cancel to rounding noise gets the singular value 0.
pub fn graded_svd(a: MatRef<f64>, monitor: &Monitor) -> Result<RightSvd> {
    let (m, p) = a.shape();
    // The working columns, and V.
    ensure_matrices(1, m + 2 * p, p)?;
    // Each column of A has its column of V below it, so that one loop rotates both.
    let unit = |j| (0..p).map(move |i| f64::from(i == j));
    let mut columns: Vec<Vec<f64>> =
        (0..p).map(|j| a.col(j).iter().copied().chain(unit(j)).collect()).collect();
    let lengths: Vec<f64> = columns.iter().map(|c| dot(&c[..m], &c[..m]).sqrt()).collect();
    let tolerance = f64::EPSILON * (m as f64).sqrt();

    for _ in 0..MAX_SWEEPS {
        let mut squares = sort_by_length(&mut columns, m, &lengths);
        let mut rotated = false;
        for j in 0..p {
            monitor.poll()?;
            let (done, rest) = columns.split_at_mut(j + 1);
            for (k, b) in (j + 1..).zip(rest) {
                let a = &mut done[j];
                let cross = dot(&a[..m], &b[..m]);
                if cross.abs() <= tolerance * squares[j].sqrt() * squares[k].sqrt() {
                    continue;
                }
                let zeta = (squares[k] - squares[j]) / (2.0 * cross);
                rotate(a, b, zeta.signum() / (zeta.abs() + zeta.hypot(1.0)));
                (squares[j], squares[k]) = (dot(&a[..m], &a[..m]), dot(&b[..m], &b[..m]));
                rotated = true;
            }
        }
        if !rotated {
            break;
        }
    }
    let values = sort_by_length(&mut columns, m, &lengths).into_iter().map(f64::sqrt).collect();
    Ok(RightSvd { values, vectors: Mat::from_fn(p, p, |i, j| columns[j][m + i]) })
}

/// Zeroes the columns that are only noise, puts the longest first, and returns the squared lengths.
fn sort_by_length(columns: &mut Vec<Vec<f64>>, m: usize, lengths: &[f64]) -> Vec<f64> {
    let measured = |mut column: Vec<f64>| {
        let (a, v) = column.split_at_mut(m);
        // The column is Σ vᵢ · (input column i), so it is known to ε Σ |vᵢ| · (that column's length).
        let terms: f64 = v.iter().zip(lengths).map(|(v, length)| v.abs() * length).sum();
        if dot(a, a).sqrt() <= 8.0 * f64::EPSILON * terms {
            a.fill(0.0);
        }
        (dot(a, a), column)
    };
    let mut sorted: Vec<_> = columns.drain(..).map(measured).collect();
    sorted.sort_by(|a, b| b.0.total_cmp(&a.0));
    let squares;
    (squares, *columns) = sorted.into_iter().unzip();
    squares
}

fn rotate(a: &mut [f64], b: &mut [f64], tangent: f64) {
    let cosine = 1.0 / (1.0 + tangent * tangent).sqrt();
    let sine = cosine * tangent;
    vectorized(
        #[inline(always)]
        || {
            for (a, b) in a.iter_mut().zip(b) {
                (*a, *b) = (cosine * *a - sine * *b, sine * *a + cosine * *b);
            }
        },
    );
}
