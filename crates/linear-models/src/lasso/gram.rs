//! glmnet's covariance updates: a quadratic held as its Hessian G. A coordinate step costs one column
//! of G, however many rows the data has.

use tuidao_core::simd::add_scaled;
use tuidao_core::{Monitor, Result, blocks, parallel};

use super::coordinate::Quadratic;
use super::support::SupportFactor;
use crate::penalty::Penalty;

#[derive(Default)]
pub(crate) struct Gram {
    /// G, column by column.
    pub columns: Vec<Vec<f64>>,
    /// −∇q at the present coefficients.
    pub neg_gradient: Vec<f64>,
    /// Kept between solves, as the support changes little from one to the next.
    factor: SupportFactor,
}

impl Gram {
    pub fn new(columns: Vec<Vec<f64>>, neg_gradient: Vec<f64>) -> Self {
        Self { columns, neg_gradient, factor: SupportFactor::default() }
    }

    /// Adds features, in blocks. Each comes with its products with all features up to the end of its
    /// block, and symmetry gives the rest.
    pub fn extend(&mut self, mut new: Vec<Vec<f64>>) {
        let size = self.columns.len() + new.len();
        while let Some(first) = new.first() {
            let block = Vec::from_iter(new.drain(..first.len() - self.columns.len()));
            let columns = self.columns.iter_mut().enumerate();
            parallel::for_each(columns, blocks::rows_for(1 << 16, block.len()), |(j, column)| {
                column.reserve(size - column.len());
                column.extend(block.iter().map(|new| new[j]));
            });
            self.columns.extend(block);
        }
    }

    /// In sweeps, what it costs to update the factor to the support of `beta`, and to make it anew.
    ///
    /// A sweep reads s columns of G; a feature that joins or leaves reads half the s × s factor. A blocked
    /// factorisation does five times as much in that time, after a few copies of the matrix.
    fn factor_costs(&self, beta: &[f64]) -> [f64; 2] {
        let support = beta.iter().filter(|&&beta| beta != 0.0).count();
        let staying = self.factor.members().iter().filter(|&&j| beta[j] != 0.0).count();
        let changes = support + self.factor.members().len() - 2 * staying;
        let costs = [changes * (support + 2 * staying), support * (support / 5 + 150)];
        costs.map(|cost| cost as f64 / (6 * beta.len().max(1)) as f64)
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

    fn neg_gradient(&self, j: usize) -> f64 {
        self.neg_gradient[j]
    }

    fn update(&mut self, j: usize, change: f64) {
        add_scaled(&mut self.neg_gradient, -change, &self.columns[j]);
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
            self.factor.push(j, &self.columns[j], penalties[j].l2);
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
        for j in (0..beta.len()).filter(|&j| beta[j] != start[j]) {
            self.update(j, beta[j] - start[j]);
        }
        Ok(())
    }
}
