//! Newton's step for logistic regression with an L1 penalty.
//!
//! The loss is replaced by its quadratic model and the penalty is kept as it is. That is a lasso,
//! which is solved on a working set: the weights that are not zero, and those that pull the hardest.

use tuidao_core::linalg::mirror_lower;
use tuidao_core::optimize::{Curvature, Objective};
use tuidao_core::simd::dot;
use tuidao_core::split::select;

use super::objective::Likelihood;
use crate::Result;
use crate::lasso::coordinate::{Penalty, minimise, violation};
use crate::lasso::gram::Gram;

/// A step frees at most this many more weights, or as many as are in use.
const NEWCOMERS: usize = 100;
const MAX_SWEEPS: usize = 2000;

pub(super) struct ProximalNewton<'a> {
    pub likelihood: Likelihood<'a>,
    /// The L1 penalty on each value of θ. The L2 penalty is in the gradient and the Hessian.
    penalties: Vec<Penalty>,
}

impl<'a> ProximalNewton<'a> {
    pub fn new(likelihood: Likelihood<'a>) -> Self {
        let l1_only = |penalty: &Penalty| Penalty { l2: 0.0, ..*penalty };
        let penalties = likelihood.all_penalties().take(likelihood.len()).map(l1_only).collect();
        Self { likelihood, penalties }
    }

    fn imbalance(&self, at: usize, theta: &[f64], gradient: &[f64]) -> f64 {
        self.penalties[at].imbalance(theta[at], -gradient[at]).abs()
    }

    fn working_set(&self, theta: &[f64], gradient: &[f64]) -> Vec<usize> {
        let (mut working, mut waiting): (Vec<usize>, Vec<usize>) =
            (0..theta.len()).partition(|&at| theta[at] != 0.0 || !self.penalties[at].has_corner());
        let pull = |at: &usize| self.imbalance(*at, theta, gradient);
        waiting.retain(|at| pull(at) > 0.0);
        waiting.sort_by(|a, b| pull(b).total_cmp(&pull(a)));
        working.extend(waiting.iter().take(working.len().max(NEWCOMERS)));
        working.sort_unstable();
        working
    }
}

impl Objective for ProximalNewton<'_> {
    fn evaluate(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64> {
        self.likelihood.evaluate(theta, gradient)
    }
}

impl Curvature for ProximalNewton<'_> {
    fn has_minimum(&self) -> bool {
        true
    }

    fn newton_step(
        &mut self,
        theta: &[f64],
        gradient: &[f64],
        damping: f64,
        step: &mut [f64],
    ) -> Result<()> {
        self.likelihood.damping = damping;
        let (working, width) = (self.working_set(theta, gradient), self.likelihood.design.width());
        let mut columns = vec![Vec::new(); self.likelihood.n_scores];
        working.iter().for_each(|at| columns[at / width].push(at % width));
        let mut hessian = self.likelihood.hessian(&columns)?;
        mirror_lower(&mut hessian);
        let hessian = (0..working.len()).map(|j| hessian.col_as_slice(j).to_vec()).collect();

        let mut model = Gram::new(hessian, working.iter().map(|&at| -gradient[at]).collect());
        let (mut best, penalties) = (select(theta, &working), select(&self.penalties, &working));
        let start = violation(&model, &best, &penalties);
        let target = (start * start.min(0.01)).max(1e-14);
        minimise(
            &mut model,
            &mut best,
            &penalties,
            target,
            MAX_SWEEPS,
            self.likelihood.rows.monitor(),
        )?;
        step.fill(0.0);
        working.iter().zip(best).for_each(|(&at, best)| step[at] = best - theta[at]);
        Ok(())
    }

    fn violation(&self, theta: &[f64], gradient: &[f64]) -> f64 {
        (0..theta.len()).map(|at| self.imbalance(at, theta, gradient)).fold(0.0, f64::max)
    }

    fn predicted_change(&self, theta: &[f64], gradient: &[f64], step: &[f64]) -> f64 {
        let change =
            |at: usize| self.penalties[at].l1 * ((theta[at] + step[at]).abs() - theta[at].abs());
        dot(gradient, step) + (0..theta.len()).map(change).sum::<f64>()
    }
}
