//! Cholesky updates and downdates: the factor L of G + diag(l2) on the coefficients that are not zero.
//!
//! A feature joins by one forward solve, which gives its row of L. When it leaves, its column of L is
//! folded into the later columns by Givens rotations. Both take s² steps for s members, where
//! factorising anew takes s³/3, though of much faster steps.

use tuidao_core::linalg::{Cholesky, zeros};
use tuidao_core::simd::{add_scaled, dot, vectorized};
use tuidao_core::{Monitor, Result, blocks, parallel};

/// This share is added to the diagonal. A collinear feature then gets a long, finite step along the
/// direction in which the fit stays the same, and that step ends where some coefficient reaches 0.
const JITTER: f64 = 1e-13;

/// The columns of G that a thread copies at a time.
const COLUMNS_PER_TASK: usize = 256;

#[derive(Default)]
pub(super) struct SupportFactor {
    members: Vec<usize>,
    /// Each column of L, from the diagonal down.
    lower: Vec<Vec<f64>>,
}

impl SupportFactor {
    pub fn members(&self) -> &[usize] {
        &self.members
    }

    /// The factor of the rising `members`, given the `columns` of G down to its diagonal. It has no
    /// members if rounding makes G indefinite.
    pub fn of(
        members: Vec<usize>,
        columns: &[Vec<f64>],
        l2: impl Fn(usize) -> f64,
        monitor: &Monitor,
    ) -> Result<Self> {
        let mut g = zeros(members.len(), members.len())?;
        // Transposing a block of columns at a time keeps the writes together.
        let of_g = g
            .col_iter_mut()
            .map(|column| column.try_as_col_major_mut().expect("a Mat lies by columns"));
        let mut of_g = Vec::from_iter(of_g.map(|column| column.as_slice_mut()));
        parallel::for_each(of_g.chunks_mut(COLUMNS_PER_TASK).enumerate(), 1, |(task, part)| {
            let first = task * COLUMNS_PER_TASK;
            for rows in blocks::ranges(first..members.len(), 32) {
                let lanes = Vec::from_iter(members[rows.clone()].iter().map(|&i| &columns[i][..]));
                for (column, at) in part.iter_mut().zip(first..rows.end) {
                    let (out, j) = (column[rows.clone()].iter_mut().zip(&lanes), members[at]);
                    out.skip(at.saturating_sub(rows.start)).for_each(|(out, lane)| *out = lane[j]);
                }
            }
        });
        for (at, &j) in members.iter().enumerate() {
            g[(at, at)] = (g[(at, at)] + l2(j)) * (1.0 + JITTER);
        }
        let Some(factor) = Cholesky::new(g, monitor)? else { return Ok(Self::default()) };
        let column = |k: usize| (k..members.len()).map(|i| factor.triangle(k, i)).collect();
        Ok(Self { lower: parallel::map(0..members.len(), 256, column), members })
    }

    /// Adds feature `j`, whose `column` of G gives its product with any feature.
    pub fn push(&mut self, j: usize, column: impl Fn(usize) -> f64, l2: f64) {
        let mut row: Vec<f64> = self.members.iter().map(|&member| column(member)).collect();
        self.solve_lower(&mut row);
        let diagonal = column(j) + l2;
        self.lower.iter_mut().zip(&row).for_each(|(column, &entry)| column.push(entry));
        self.lower.push(vec![((diagonal - dot(&row, &row)).abs() + JITTER * diagonal).sqrt()]);
        self.members.push(j);
    }

    /// Drops the other members. If `half_solved` is L⁻¹b, it stays so for what is left of L and b.
    pub fn retain(&mut self, keep: impl Fn(usize) -> bool, mut half_solved: Option<&mut Vec<f64>>) {
        for at in (0..self.members.len()).rev() {
            if !keep(self.members[at]) {
                self.remove(at, half_solved.as_deref_mut());
            }
        }
    }

    fn remove(&mut self, at: usize, half_solved: Option<&mut Vec<f64>>) {
        self.members.remove(at);
        self.lower[..at].iter_mut().enumerate().for_each(|(k, column)| _ = column.remove(at - k));
        let mut folded = self.lower.remove(at);
        // L⁻¹b turns with the columns, as a further row of L would.
        let mut extra_row = half_solved.map(|row| (row.remove(at), row));
        vectorized(
            #[inline(always)]
            || {
                for (k, column) in self.lower.iter_mut().enumerate().skip(at) {
                    let folded = &mut folded[k + 1 - at..];
                    let length = (column[0] * column[0] + folded[0] * folded[0]).sqrt();
                    let (cosine, sine) = (column[0] / length, folded[0] / length);
                    let rotate = |a: &mut f64, b: &mut f64| {
                        (*a, *b) = (cosine * *a + sine * *b, cosine * *b - sine * *a);
                    };
                    for (a, b) in column.iter_mut().zip(folded) {
                        rotate(a, b);
                    }
                    if let Some((folded, row)) = &mut extra_row {
                        rotate(&mut row[k], folded);
                    }
                }
            },
        );
    }

    /// b ← L⁻¹b, in the order of the members.
    pub fn solve_lower(&self, b: &mut [f64]) {
        for (k, column) in self.lower.iter().enumerate() {
            b[k] /= column[0];
            let value = b[k];
            add_scaled(&mut b[k + 1..], -value, &column[1..]);
        }
    }

    /// b ← L⁻ᵀb.
    pub fn solve_upper(&self, b: &mut [f64]) {
        for (k, column) in self.lower.iter().enumerate().rev() {
            b[k] = (b[k] - dot(&column[1..], &b[k + 1..])) / column[0];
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
            (0..8).for_each(|j| factor.push(j, |i| g[j][i], 0.5));
            let mut solution = vec![1.0; 8];
            factor.solve_lower(&mut solution);
            factor.retain(|j| keep[j], Some(&mut solution));
            factor.solve_upper(&mut solution);
            for (&i, value) in factor.members().iter().zip(&solution) {
                let sum: f64 = factor.members().iter().zip(&solution).map(|(&j, x)| g[i][j] * x).sum();
                prop_assert!((sum + 0.5 * value - 1.0).abs() < 1e-10);
            }
        }
    }
}
