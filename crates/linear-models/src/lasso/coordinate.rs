//! Coordinate descent for  min q(β) + Σⱼ (l1ⱼ|βⱼ| + l2ⱼβⱼ² / 2),  where q is a convex quadratic.
//!
//! Hold every coefficient but βⱼ. Let gⱼ = −∂q/∂βⱼ, which for the lasso is the feature's covariance with
//! the residual, and let cⱼ = ∂²q/∂βⱼ². What is left is a parabola plus l1ⱼ|βⱼ|. Zero lies in its
//! subgradient at
//!
//! ```text
//! βⱼ ← S(gⱼ + cⱼβⱼ, l1ⱼ) / (cⱼ + l2ⱼ),    S(z, t) = sign(z) · max(|z| − t, 0).
//! ```
//!
//! S is exactly zero on [−t, t], which is why the lasso selects features.
//!
//! Sweeps soon find which coefficients are not zero, but then crawl if features are correlated. With
//! those coefficients' signs held, the penalty is smooth, and one linear solve finishes the job.

use tuidao_core::{Monitor, Result};

use crate::penalty::Penalty;

/// A sweep seldom leaves less than this share of the violation that it found.
const FASTEST_FALL: f64 = 0.2;

/// Signs are settled if a solve costs this many sweeps for each that the last sweep changed. About ten
/// times as many are then still to change, and each costs the solve most of a sweep.
const SOLVE_PER_SIGN_CHANGE: usize = 16;

/// The quadratic q around the present coefficients.
pub(crate) trait Quadratic {
    /// Whether gⱼ is at hand. Otherwise, finding all of it costs half a sweep.
    const HOLDS_GRADIENT: bool = true;

    /// cⱼ.
    fn curvature(&self, j: usize) -> f64;

    /// A sweep calls this for every j in order, before the other methods for that j.
    fn begin_turn(&mut self, _j: usize) {}

    /// gⱼ.
    fn neg_gradient(&self, j: usize) -> f64;

    /// Takes note that βⱼ has grown by `change`.
    fn update(&mut self, j: usize, change: f64);

    /// About how many sweeps [`solve_on_support`](Self::solve_on_support) would cost.
    fn solve_cost(&self, beta: &[f64]) -> f64;

    /// Lowers the objective by moving all coefficients that are not zero at once.
    fn solve_on_support(
        &mut self,
        beta: &mut [f64],
        penalties: &[Penalty],
        monitor: &Monitor,
    ) -> Result<()>;
}

/// The largest KKT residual, each in units of its feature's standard deviation.
pub(crate) fn violation(q: &impl Quadratic, beta: &[f64], penalties: &[Penalty]) -> f64 {
    let scaled = |j: usize| {
        penalties[j].kkt_residual(beta[j], q.neg_gradient(j)).abs()
            / (q.curvature(j) + penalties[j].l2).sqrt()
    };
    (0..beta.len()).filter(|&j| q.curvature(j) > 0.0).map(scaled).fold(0.0, f64::max)
}

/// Sweeps until the [`violation`] is at most `target`. Returns the number of sweeps.
pub(crate) fn minimise<Q: Quadratic>(
    q: &mut Q,
    beta: &mut [f64],
    penalties: &[Penalty],
    target: f64,
    max_sweeps: usize,
    monitor: &Monitor,
) -> Result<usize> {
    let (mut since_solve, mut first_step) = (0.0, 0.0);
    for sweeps in 1..=max_sweeps {
        let Sweep { largest_step, sign_changes } = sweep(q, beta, penalties);
        monitor.poll()?;
        let may_be_done = Q::HOLDS_GRADIENT || largest_step * FASTEST_FALL <= target;
        if may_be_done && violation(q, beta, penalties) <= target {
            return Ok(sweeps);
        }
        if since_solve == 0.0 {
            first_step = largest_step;
        }
        // The sweeps still needed, if the steps go on shrinking at their mean rate.
        let remaining =
            since_solve * (largest_step / target).ln() / (first_step / largest_step).ln();
        since_solve += 1.0;
        // Solve once the sweeps have cost as much as a solve would. That takes at most twice the time of
        // whichever is better, sweeping on or solving at once. With settled signs, there is no need to wait.
        let cost = q.solve_cost(beta);
        let is_settled = Q::HOLDS_GRADIENT && (SOLVE_PER_SIGN_CHANGE * sign_changes) as f64 <= cost;
        if since_solve >= cost || (is_settled && remaining >= cost) {
            q.solve_on_support(beta, penalties, monitor)?;
            since_solve = 0.0;
            if violation(q, beta, penalties) <= target {
                return Ok(sweeps);
            }
        }
    }
    Ok(max_sweeps)
}

/// What a sweep did.
struct Sweep {
    /// In the units of the [`violation`] that it removed.
    largest_step: f64,
    /// The coefficients that left, reached or crossed zero.
    sign_changes: usize,
}

fn sweep(q: &mut impl Quadratic, beta: &mut [f64], penalties: &[Penalty]) -> Sweep {
    let (mut largest_square, mut sign_changes) = (0.0f64, 0);
    for (j, (beta, penalty)) in beta.iter_mut().zip(penalties).enumerate() {
        q.begin_turn(j);
        let c = q.curvature(j);
        let best = if c > 0.0 {
            penalty.soft_threshold(q.neg_gradient(j) + c * *beta) / (c + penalty.l2)
        } else {
            0.0
        };
        if best != *beta {
            q.update(j, best - *beta);
            largest_square = largest_square.max((best - *beta).powi(2) * (c + penalty.l2));
            sign_changes += usize::from(best * *beta <= 0.0);
            *beta = best;
        }
    }
    Sweep { largest_step: largest_square.sqrt(), sign_changes }
}
