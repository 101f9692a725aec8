//! glmnet's covariance updates: a quadratic held as its Hessian G. A coordinate step costs one column
//! of G, however many rows the data has.
//!
//! A sweep waits on memory, so only the upper triangle is kept, and read once. At βⱼ's turn, column j
//! first brings gⱼ up to date with the earlier changes δ, and then passes δⱼ back:
//!
//! ```text
//! gⱼ ← gⱼ − Σ_{i<j} Gᵢⱼ δᵢ,    and then    gᵢ ← gᵢ − Gᵢⱼ δⱼ  for i ≤ j.
//! ```

use tuidao_core::simd::{add_scaled, dot};
use tuidao_core::{Monitor, Result};

use super::coordinate::Quadratic;
use super::support::SupportFactor;
use crate::penalty::Penalty;

#[derive(Default)]
pub(crate) struct Gram {
    /// Each column of G, down to the diagonal.
    pub columns: Vec<Vec<f64>>,
    /// −∇q at the present coefficients, between sweeps.
    pub neg_gradient: Vec<f64>,
    /// δ so far in the present sweep.
    changes: Vec<f64>,
    /// Kept between solves, as the support changes little from one to the next.
    factor: SupportFactor,
}

impl Gram {
    pub fn new(columns: Vec<Vec<f64>>) -> Self {
        Self { columns, ..Self::default() }
    }

    /// In sweeps, what it costs to update the factor to the support of `beta`, and to make it anew.
    ///
    /// A sweep reads half of G; a feature that joins or leaves reads half the s × s factor. A blocked
    /// factorisation does five times as much in that time, after a few copies of the matrix.
    fn factor_costs(&self, beta: &[f64]) -> [f64; 2] {
        let support = beta.iter().filter(|&&beta| beta != 0.0).count();
        let staying = self.factor.members().iter().filter(|&&j| beta[j] != 0.0).count();
        let changes = support + self.factor.members().len() - 2 * staying;
        let costs = [changes * (support + 2 * staying), support * (support / 5 + 150)];
        costs.map(|cost| cost as f64 * support as f64 / (4 * beta.len().max(1).pow(2)) as f64)
    }

    /// Must be called when the L2 penalties change, as they are part of the factor.
    pub fn forget_factor(&mut self) {
        self.factor = SupportFactor::default();
    }
}

impl Quadratic for Gram {
    fn curvature(&self, j: usize) -> f64 {
        self.columns[j][j]
    }

    fn begin_turn(&mut self, j: usize) {
        self.changes.truncate(j);
        self.neg_gradient[j] -= dot(&self.columns[j][..j], &self.changes);
        self.changes.push(0.0);
    }

    fn neg_gradient(&self, j: usize) -> f64 {
        self.neg_gradient[j]
    }

    fn update(&mut self, j: usize, change: f64) {
        add_scaled(&mut self.neg_gradient[..=j], -change, &self.columns[j]);
        self.changes[j] = change;
    }

    fn solve_cost(&self, beta: &[f64]) -> f64 {
        self.factor_costs(beta).into_iter().fold(f64::MAX, f64::min)
    }

    /// The active-set method: steps towards the optimum for the present signs. If a coefficient reaches
    /// 0 on the way, it stops there, drops that coefficient, and solves again.
    fn solve_on_support(
        &mut self,
        beta: &mut [f64],
        penalties: &[Penalty],
        monitor: &Monitor,
    ) -> Result<()> {
        if let [update, anew] = self.factor_costs(beta)
            && anew < update
        {
            let support = (0..beta.len()).filter(|&j| beta[j] != 0.0).collect();
            self.factor = SupportFactor::of(support, &self.columns, |j| penalties[j].l2, monitor)?;
        }
        self.factor.retain(|j| beta[j] != 0.0, None);
        let mut is_member = vec![false; beta.len()];
        self.factor.members().iter().for_each(|&j| is_member[j] = true);
        for j in (0..beta.len()).filter(|&j| beta[j] != 0.0 && !is_member[j]) {
            self.factor.push(j, |i| self.columns[i.max(j)][i.min(j)], penalties[j].l2);
            monitor.poll()?;
        }
        let start = beta.to_vec();
        // The step is L⁻ᵀL⁻¹r, for the KKT residuals r. L⁻¹r is found once, and then kept up to date.
        let residual = |&j: &usize| penalties[j].kkt_residual(beta[j], self.neg_gradient[j]);
        let mut half_solved: Vec<f64> = self.factor.members().iter().map(residual).collect();
        self.factor.solve_lower(&mut half_solved);
        loop {
            let members = self.factor.members();
            let mut step = half_solved.clone();
            self.factor.solve_upper(&mut step);
            let to_zero = |(&j, step): (&usize, &f64)| {
                (penalties[j].is_nonsmooth() && beta[j] * step < 0.0).then(|| (-beta[j] / step, j))
            };
            let first =
                members.iter().zip(&step).filter_map(to_zero).min_by(|a, b| a.0.total_cmp(&b.0));
            let blocked = first.filter(|&(length, _)| length <= 1.0);
            let length = blocked.map_or(1.0, |(length, _)| length);
            for (&j, step) in members.iter().zip(&step) {
                let moved = beta[j] + length * step;
                let crossed = penalties[j].is_nonsmooth() && moved * beta[j] <= 0.0;
                beta[j] = if crossed { 0.0 } else { moved };
            }
            let Some((_, dropped)) = blocked else { break };
            beta[dropped] = 0.0;
            half_solved.iter_mut().for_each(|value| *value *= 1.0 - length);
            self.factor.retain(|j| beta[j] != 0.0, Some(&mut half_solved));
            monitor.poll()?;
        }
        for j in 0..beta.len() {
            self.begin_turn(j);
            if beta[j] != start[j] {
                self.update(j, beta[j] - start[j]);
            }
        }
        Ok(())
    }
}
