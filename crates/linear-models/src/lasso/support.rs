//! Cholesky updates and downdates: the factor L of G + diag(l2) on the coefficients that are not zero.
//!
//! A feature joins by one forward solve, which gives its row of L. It leaves by losing its row; each
//! later row then sticks out by one entry, which Givens rotations fold back in. Both take s² steps
//! for s members, where factorising anew takes s³/3, though of much faster steps.

use tuidao_core::linalg::{Cholesky, zeros};
use tuidao_core::simd::{add_scaled, dot};
use tuidao_core::{Monitor, Result};

/// This share is added to the diagonal. A collinear feature then gets a long, finite step along the
/// direction in which the fit stays the same, and that step ends where some coefficient reaches 0.
const JITTER: f64 = 1e-13;

#[derive(Default)]
pub(super) struct SupportFactor {
    members: Vec<usize>,
    /// Row k of L has k + 1 entries.
    rows: Vec<Vec<f64>>,
}

impl SupportFactor {
    pub fn members(&self) -> &[usize] {
        &self.members
    }

    /// The factor of `members`, given the `columns` of G. It has none if rounding makes G indefinite.
    pub fn of(
        members: Vec<usize>,
        columns: &[Vec<f64>],
        l2: impl Fn(usize) -> f64,
        monitor: &Monitor,
    ) -> Result<Self> {
        let mut g = zeros(members.len(), members.len())?;
        for (at, &j) in members.iter().enumerate() {
            let out = &mut g.col_as_slice_mut(at)[at..];
            out.iter_mut().zip(&members[at..]).for_each(|(out, &i)| *out = columns[j][i]);
            out[0] = (out[0] + l2(j)) * (1.0 + JITTER);
        }
        let Some(factor) = Cholesky::new(g, monitor)? else { return Ok(Self::default()) };
        let mut rows = Vec::from_iter((1..=members.len()).map(|len| vec![0.0; len]));
        for first in (0..members.len()).step_by(8) {
            for (k, row) in rows.iter_mut().enumerate().skip(first) {
                (first..=k.min(first + 7)).for_each(|i| row[i] = factor.triangle(i, k));
            }
        }
        Ok(Self { members, rows })
    }

    /// Adds feature `j`, whose `column` of G covers all features.
    pub fn push(&mut self, j: usize, column: &[f64], l2: f64) {
        let mut row: Vec<f64> = self.members.iter().map(|&member| column[member]).collect();
        self.solve_lower(&mut row);
        let diagonal = column[j] + l2;
        row.push(((diagonal - dot(&row, &row)).abs() + JITTER * diagonal).sqrt());
        self.rows.push(row);
        self.members.push(j);
    }

    pub fn retain(&mut self, keep: impl Fn(usize) -> bool) {
        for at in (0..self.members.len()).rev() {
            if !keep(self.members[at]) {
                self.remove(at);
            }
        }
    }

    fn remove(&mut self, at: usize) {
        self.members.remove(at);
        self.rows.remove(at);
        let mut rotations: Vec<(f64, f64)> = Vec::with_capacity(self.rows.len() - at);
        let rotate = |row: &mut [f64], k: usize, carried: &mut f64, (cosine, sine): (f64, f64)| {
            (row[k], *carried) =
                (cosine * *carried + sine * row[k + 1], cosine * row[k + 1] - sine * *carried);
        };
        // Along a row each rotation waits for the last, so several rows advance together.
        for rows in self.rows[at..].chunks_mut(8) {
            let (shared, mut carried) = (rotations.len(), [0.0; 8]);
            carried.iter_mut().zip(&*rows).for_each(|(carried, row)| *carried = row[at]);
            for (k, &rotation) in (at..).zip(&rotations) {
                rows.iter_mut()
                    .zip(&mut carried)
                    .for_each(|(row, carried)| rotate(row, k, carried, rotation));
            }
            for (row, mut carried) in rows.iter_mut().zip(carried) {
                for (k, &rotation) in (at..).zip(&rotations).skip(shared) {
                    rotate(row, k, &mut carried, rotation);
                }
                let extra = row.pop().unwrap_or_default();
                let length = (carried * carried + extra * extra).sqrt();
                row[at + rotations.len()] = length;
                rotations.push((carried / length, extra / length));
            }
        }
    }

    fn solve_lower(&self, b: &mut [f64]) {
        for (k, row) in self.rows.iter().enumerate() {
            b[k] = (b[k] - dot(&row[..k], &b[..k])) / row[k];
        }
    }

    /// b ← (LLᵀ)⁻¹b, in the order of the members.
    pub fn solve(&self, b: &mut [f64]) {
        self.solve_lower(b);
        for (k, row) in self.rows.iter().enumerate().rev() {
            b[k] /= row[k];
            let value = b[k];
            add_scaled(&mut b[..k], -value, &row[..k]);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(tuidao_contract::seeded(64))]

        #[test]
        fn an_updated_factor_solves_its_members_equations(
            x in prop::array::uniform8(prop::array::uniform12(-1.0..1.0)), keep: [bool; 8],
        ) {
            let g = x.map(|a| x.map(|b| dot(&a, &b)));
            let mut factor = SupportFactor::default();
            (0..8).for_each(|j| factor.push(j, &g[j], 0.5));
            factor.retain(|j| keep[j]);
            let mut solution = vec![1.0; factor.members().len()];
            factor.solve(&mut solution);
            for (&i, value) in factor.members().iter().zip(&solution) {
                let sum: f64 = factor.members().iter().zip(&solution).map(|(&j, x)| g[i][j] * x).sum();
                prop_assert!((sum + 0.5 * value - 1.0).abs() < 1e-10);
            }
        }
    }
}
