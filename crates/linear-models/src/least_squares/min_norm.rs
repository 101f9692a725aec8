//! Minimum-norm least squares by a complete orthogonal decomposition, for collinear columns.
//!
//! Pivoting picks a basis of independent columns X₁, and writes the rest as X₂ = X₁T. Fitting on X₁
//! alone gives coefficients γ. Every β with β₁ + Tβ₂ = γ then predicts the same, and the shortest
//! of them is the minimum-norm solution. Rank is judged on scaled columns, so that units do not
//! matter; length is measured in the user's units.

use tuidao_core::linalg::{Cholesky, ensure_matrices};
use tuidao_core::{Monitor, Result, parallel};

use super::pivoted_qr::PivotedQr;
use crate::vectors::expand;

/// Below this smallest eigenvalue, a Gram matrix of unit diagonal has lost too much to refine.
pub(super) const SAFE_EIGENVALUE: f64 = 1e-9;
/// The share of a column's length that a QR factorisation may have spoiled.
const QR_NOISE: f64 = 1e-13;
/// A term of T that explains less than this share of its column is rounding error.
const NEGLIGIBLE_TERM: f64 = 1e-10;

/// The length below which a part of a column cannot be told from rounding.
///
/// Values are stored to ε of their size, so a column with a large `offset` is coarser than its
/// centred `length` suggests. Even so, it is dependent only if others explain 99.9% of it.
/// `error_factor` says how many times the usual rounding error the factor R may hold.
pub(crate) fn noise_level(length: f64, offset: f64, error_factor: f64) -> f64 {
    error_factor * QR_NOISE * length + (4.0 * f64::EPSILON * offset.abs()).min(1e-3 * length)
}

/// The normal equations, factorised on a set of independent columns.
pub(super) struct Factorised {
    pub basis: Vec<usize>,
    pub factor: Cholesky,
    /// For each target, the coefficients of the basis columns.
    pub solutions: Vec<Vec<f64>>,
    /// The relative error of a solve with the factor.
    pub error: f64,
    /// Present if some columns are combinations of the basis.
    pub min_norm: Option<MinNormSolver>,
}

/// Finds the shortest β that solves [I T] β = γ.
pub(super) enum MinNormSolver {
    /// The factorised equations, which costs the square of the rank for each column.
    Equations(PivotedQr),
    /// The factorised null space [T; −I], and the order of the columns. That costs the square of the other columns'
    /// number, but subtracts, and so is used only if no term of T is far from 1.
    NullSpace(PivotedQr, Vec<usize>),
}

impl MinNormSolver {
    pub fn solve(&self, gamma: &[f64]) -> Vec<f64> {
        match self {
            Self::Equations(qr) => qr.min_norm_solution(gamma),
            Self::NullSpace(qr, order) => {
                qr.remainder(expand(gamma, &order[..gamma.len()], order.len()))
            }
        }
    }
}

/// Factorises `columns`: one feature for each `noise` level, and then the targets.
pub(super) fn factorise(
    mut columns: Vec<Vec<f64>>,
    noise: &[f64],
    monitor: &Monitor,
) -> Result<Factorised> {
    let p = noise.len();
    // The factor, T and the equations of the shortest solution.
    ensure_matrices(3, p.min(columns[0].len()), p)?;
    // In units of its noise, a column is independent if more than length 1 is left of it.
    for (column, &noise) in columns.iter_mut().zip(noise).filter(|(_, noise)| **noise > 0.0) {
        column.iter_mut().for_each(|value| *value /= noise);
    }
    let qr = PivotedQr::new(columns, p, 1.0, monitor)?;
    let (rank, order) = (qr.rank(), qr.order());
    let factor = Cholesky::from_triangle(rank, |i, j| qr.r(j)[i] * noise[order[j]]);
    let in_basis = |position: usize| {
        let mut coef = qr.r(position).to_vec();
        factor.solve_upper(&mut coef);
        coef
    };
    let solutions = (p..order.len()).map(in_basis).collect();

    let combination = |position: usize| {
        let (mut terms, noise) = (in_basis(position), noise[order[position]]);
        let length = qr.r(position).iter().fold(0.0, |length: f64, value| length.hypot(*value));
        for (term, scale) in terms.iter_mut().zip(factor.scales()) {
            // Left in, such a term would tie the coefficients of unrelated columns together.
            let is_noise = term.abs() * scale <= NEGLIGIBLE_TERM * length;
            *term = if is_noise { 0.0 } else { *term * noise };
        }
        monitor.poll().map(|()| terms)
    };
    let t: Vec<Vec<f64>> = parallel::try_map(rank..p, 1, combination)?;
    let equation = |i: usize| {
        let terms = (0..rank).map(|k| f64::from(k == i)).chain(t.iter().map(|terms| terms[i]));
        expand(&terms.collect::<Vec<_>>(), order, p)
    };
    let null_vector = |(terms, &column): (&Vec<f64>, &usize)| {
        let mut vector = expand(terms, &order[..rank], p);
        vector[column] = -1.0;
        vector
    };
    let is_plain = |term: &f64| *term == 0.0 || (0.01..100.0).contains(&term.abs());
    let min_norm = if rank == p || rank == 0 {
        None
    } else if rank > 64.max(p - rank) && t.iter().flatten().all(is_plain) {
        let vectors = t.iter().zip(&order[rank..]).map(null_vector).collect();
        Some(MinNormSolver::NullSpace(
            PivotedQr::new(vectors, p - rank, 0.0, monitor)?,
            order[..p].to_vec(),
        ))
    } else {
        Some(MinNormSolver::Equations(PivotedQr::new(
            (0..rank).map(equation).collect(),
            rank,
            0.0,
            monitor,
        )?))
    };
    let error = f64::EPSILON * (rank as f64 / factor.smallest_eigenvalue()).sqrt();
    Ok(Factorised { basis: order[..rank].to_vec(), factor, solutions, error, min_norm })
}
