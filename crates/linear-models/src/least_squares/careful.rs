//! Least squares by pivoted QR, for columns that are collinear or nearly so.
//!
//! Pivoting picks a basis of independent columns X₁, and writes the rest as X₂ = X₁T. Fitting on X₁
//! alone gives coefficients γ. Every β with β₁ + Tβ₂ = γ then predicts the same, and the shortest
//! of them is the minimum-norm solution. Rank is judged on scaled columns, so that units do not
//! matter; length is measured in the user's units.

use rayon::prelude::*;
use tuidao_core::Monitor;
use tuidao_core::linalg::Cholesky;

use super::pivoted::PivotedQr;
use super::spread;
use super::tall::Factorised;
use crate::Result;

/// The share of a column's length that a QR factorisation may have spoiled.
const QR_NOISE: f64 = 1e-13;
/// A term of T that explains less than this share of its column is rounding error.
const STRAY_TERM: f64 = 1e-10;

/// The length below which a part of a column cannot be told from rounding.
///
/// Values are stored to ε of their size, so a column with a large `offset` is coarser than its
/// centred `length` suggests. Even so, it is dependent only if others explain 99.9% of it.
/// See [`Data::wear`](tuidao_core::stream::Data::wear) for `wear`.
pub(crate) fn noise_level(length: f64, offset: f64, wear: f64) -> f64 {
    wear * QR_NOISE * length + (4.0 * f64::EPSILON * offset.abs()).min(1e-3 * length)
}

/// The equations [I T] β = γ.
pub(super) struct Dependence(PivotedQr);

impl Dependence {
    pub fn shortest(&self, gamma: &[f64]) -> Vec<f64> {
        self.0.shortest_solution(gamma)
    }
}

/// Factorises `columns`: one feature for each `noise` level, and then the targets.
pub(super) fn factorise(
    mut columns: Vec<Vec<f64>>,
    noise: &[f64],
    monitor: &Monitor,
) -> Result<Factorised> {
    let p = noise.len();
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
            // Left in, a stray term would tie the coefficients of unrelated columns together.
            let is_stray = term.abs() * scale <= STRAY_TERM * length;
            *term = if is_stray { 0.0 } else { *term * noise };
        }
        monitor.poll().map(|()| terms)
    };
    let t: Vec<Vec<f64>> = (rank..p).into_par_iter().map(combination).collect::<Result<_>>()?;
    let equation = |i: usize| {
        let terms = (0..rank).map(|k| f64::from(k == i)).chain(t.iter().map(|terms| terms[i]));
        spread(&terms.collect::<Vec<_>>(), order, p)
    };
    let equations = (rank < p && rank > 0)
        .then(|| PivotedQr::new((0..rank).map(equation).collect(), rank, 0.0, monitor));

    let error = f64::EPSILON * (rank as f64 / factor.smallest_eigenvalue()).sqrt();
    let dependence = equations.transpose()?.map(Dependence);
    Ok(Factorised { basis: order[..rank].to_vec(), factor, solutions, error, dependence })
}
