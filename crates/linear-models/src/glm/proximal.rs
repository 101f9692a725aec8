//! The proximal Newton step for an L1 penalty, as in glmnet.
//!
//! The loss is replaced by its quadratic model and the penalty is kept as it is. That is a lasso,
//! which is solved on a working set: the coefficients that are not zero, and the worst violators.
//! The set's Hessian is formed, unless the rows are sparse and it would dwarf them: see `sparse_step`.

use tuidao_core::Result;
use tuidao_core::linalg::mirror_lower;
use tuidao_core::optimize::{Curvature, Objective};
use tuidao_core::simd::{dot, max_abs};
use tuidao_core::split::select;
use tuidao_core::stream::ImplicitGram;

use super::backend::GlmBackend;
use super::newton::{FAST_PROGRESS, SHORT_STEP};
use super::objective::PenalisedLoss;
use super::sparse_step::SparseStep;
use crate::lasso::coordinate::{minimise, violation};
use crate::lasso::gram::Gram;
use crate::penalty::Penalty;

/// A step frees at most this many more coefficients, or as many as are in use.
const GROWTH: usize = 100;
/// The same for sparse rows, whose coefficients cost little each and are many.
const SPARSE_GROWTH: usize = 1000;
/// With s values in a sparse row, the Hessian costs as much as s/4 sweeps over the columns. A step takes
/// ten sweeps or more, so up to this s the Hessian is cheaper.
const MAX_HESSIAN_ROW: usize = 40;
const MAX_SWEEPS: usize = 2000;

pub(crate) struct ProximalNewton<'a> {
    pub objective: PenalisedLoss<'a>,
    /// The L1 penalty on each value of θ. The L2 penalty is in the gradient and the Hessian.
    penalties: Vec<Penalty>,
    last: Option<LastStep>,
}

/// A step's model, which serves again under the rule of [`newton`](super::newton).
struct LastStep {
    working: Vec<usize>,
    model: Gram,
    damping: f64,
    violation: f64,
    size: f64,
}

impl<'a> ProximalNewton<'a> {
    pub fn new(objective: PenalisedLoss<'a>) -> Self {
        let l1_only = |penalty: &Penalty| Penalty { l2: 0.0, ..*penalty };
        let penalties = objective.all_penalties().take(objective.len()).map(l1_only).collect();
        Self { objective, penalties, last: None }
    }

    fn kkt_residual(&self, at: usize, theta: &[f64], gradient: &[f64]) -> f64 {
        self.penalties[at].kkt_residual(theta[at], -gradient[at]).abs()
    }

    /// The Hessian on `working`. If that is most of θ it takes all, so that no later set outgrows it.
    fn model_on(&self, mut working: Vec<usize>) -> Result<(Vec<usize>, Gram)> {
        let (width, len) = (self.objective.design.width(), self.objective.len());
        if 5 * working.len() > 4 * len {
            working = (0..len).collect();
        }
        let mut columns = vec![Vec::new(); self.objective.n_scores];
        working.iter().for_each(|at| columns[at / width].push(at % width));
        let mut hessian = self.objective.hessian(&columns)?;
        mirror_lower(&mut hessian);
        let hessian = (0..working.len()).map(|j| hessian.col_as_slice(j)[..=j].to_vec()).collect();
        Ok((working, Gram::new(hessian)))
    }

    fn working_set(&self, theta: &[f64], gradient: &[f64], growth: usize) -> Vec<usize> {
        let (mut working, mut excluded): (Vec<usize>, Vec<usize>) = (0..theta.len())
            .partition(|&at| theta[at] != 0.0 || !self.penalties[at].is_nonsmooth());
        let violation = |at: &usize| self.kkt_residual(*at, theta, gradient);
        excluded.retain(|at| violation(at) > 0.0);
        let room = working.len().max(growth);
        if excluded.len() > room {
            excluded.select_nth_unstable_by(room, |a, b| {
                violation(b).total_cmp(&violation(a)).then(a.cmp(b))
            });
        }
        working.extend(excluded.iter().take(room));
        working.sort_unstable();
        working
    }
}

impl Objective for ProximalNewton<'_> {
    fn evaluate(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64> {
        self.objective.evaluate(theta, gradient)
    }
}

impl Curvature for ProximalNewton<'_> {
    fn has_minimum(&self) -> bool {
        !self.objective.has_free_slope
    }

    fn newton_step(
        &mut self,
        theta: &[f64],
        gradient: &[f64],
        damping: f64,
        step: &mut [f64],
    ) -> Result<()> {
        self.objective.damping = damping;
        step.fill(0.0);
        let is_sparse = self.objective.stats.stored_per_row.is_some();
        let working =
            self.working_set(theta, gradient, if is_sparse { SPARSE_GROWTH } else { GROWTH });
        if let GlmBackend::InMemory(rows) = &self.objective.backend
            && let Some(x) = rows.x.sparse().filter(|_| ImplicitGram::suits(rows.x))
            && (x.n_stored().saturating_mul(rows.n_scores)
                > MAX_HESSIAN_ROW.saturating_mul(rows.x.nrows())
                || working.len().saturating_pow(2) > 2 * x.n_stored())
        {
            let model = SparseStep { objective: &self.objective, rows, x, theta, gradient };
            return model.minimise(working, MAX_SWEEPS, step);
        }
        let outer_violation = self.violation(theta, gradient);
        let still_fits = |last: &LastStep| {
            outer_violation <= FAST_PROGRESS * last.violation
                && last.size <= SHORT_STEP
                && last.damping == damping
                && working.iter().all(|at| last.working.binary_search(at).is_ok())
        };
        let (working, mut model) = match self.last.take().filter(still_fits) {
            Some(LastStep { working, model, .. }) => (working, model),
            None => self.model_on(working)?,
        };
        model.neg_gradient = working.iter().map(|&at| -gradient[at]).collect();
        let (mut best, penalties) = (select(theta, &working), select(&self.penalties, &working));
        let start = violation(&model, &best, &penalties);
        // An inexact solve keeps Newton's speed if its error falls as the square of the violation.
        let target = (start * start.min(0.01)).max(1e-14);
        minimise(
            &mut model,
            &mut best,
            &penalties,
            target,
            MAX_SWEEPS,
            self.objective.backend.monitor(),
        )?;
        working.iter().zip(best).for_each(|(&at, best)| step[at] = best - theta[at]);
        let size = max_abs(step);
        self.last = Some(LastStep { working, model, damping, violation: outer_violation, size });
        Ok(())
    }

    fn violation(&self, theta: &[f64], gradient: &[f64]) -> f64 {
        (0..theta.len()).map(|at| self.kkt_residual(at, theta, gradient)).fold(0.0, f64::max)
    }

    fn predicted_change(&self, theta: &[f64], gradient: &[f64], step: &[f64]) -> f64 {
        let change =
            |at: usize| self.penalties[at].l1 * ((theta[at] + step[at]).abs() - theta[at].abs());
        dot(gradient, step) + (0..theta.len()).map(change).sum::<f64>()
    }
}
