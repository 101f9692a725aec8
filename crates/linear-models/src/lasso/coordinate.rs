//! Coordinate descent for  min q(β) + Σⱼ (l1ⱼ|βⱼ| + l2ⱼβⱼ² / 2),  where q is a convex quadratic.
//!
//! Hold every weight but βⱼ. Let gⱼ = −∂q/∂βⱼ, which for the lasso is the feature's covariance with
//! the residual, and let cⱼ = ∂²q/∂βⱼ². What is left is a parabola plus l1ⱼ|βⱼ|. Zero lies in its
//! subgradient at
//!
//! ```text
//! βⱼ ← S(gⱼ + cⱼβⱼ, l1ⱼ) / (cⱼ + l2ⱼ),    S(z, t) = sign(z) · max(|z| − t, 0).
//! ```
//!
//! S is exactly zero on [−t, t], which is why the lasso selects features.
//!
//! Sweeps soon find which weights are not zero, but then crawl if features are correlated. With
//! those weights' signs held, the penalty is smooth, and one linear solve finishes the job.

use tuidao_core::Monitor;

use crate::Result;

/// The penalty on one weight.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Penalty {
    pub l1: f64,
    pub l2: f64,
    pub positive: bool,
}

impl Penalty {
    pub fn value(self, beta: f64) -> f64 {
        self.l1 * beta.abs() + 0.5 * self.l2 * beta * beta
    }

    /// How strongly g pulls in a direction that the weight may take.
    pub fn pull(self, g: f64) -> f64 {
        if self.positive { g.max(0.0) } else { g.abs() }
    }

    /// S(z, l1).
    fn shrink(self, z: f64) -> f64 {
        if self.pull(z) > self.l1 { z - self.l1.copysign(z) } else { 0.0 }
    }

    /// The part of g that the penalty does not balance. It is 0 for every weight at the optimum.
    pub fn imbalance(self, beta: f64, g: f64) -> f64 {
        if beta == 0.0 { self.shrink(g) } else { g - self.l1.copysign(beta) - self.l2 * beta }
    }

    /// Whether the objective has a corner or a wall where the weight is 0.
    pub fn has_corner(self) -> bool {
        self.l1 > 0.0 || self.positive
    }
}

/// The quadratic q around the present weights.
pub(crate) trait Quadratic {
    /// cⱼ.
    fn curvature(&self, j: usize) -> f64;

    /// gⱼ.
    fn descent(&self, j: usize) -> f64;

    /// Takes note that βⱼ has grown by `change`.
    fn shift(&mut self, j: usize, change: f64);

    /// About how many sweeps [`solve_on_support`](Self::solve_on_support) would cost.
    fn solve_cost(&self, beta: &[f64]) -> f64;

    /// Lowers the objective by moving all weights that are not zero at once.
    fn solve_on_support(
        &mut self,
        beta: &mut [f64],
        penalties: &[Penalty],
        monitor: &Monitor,
    ) -> Result<()>;
}

/// The largest imbalance, each in units of its feature's spread.
pub(crate) fn violation(q: &impl Quadratic, beta: &[f64], penalties: &[Penalty]) -> f64 {
    let scaled = |j: usize| {
        penalties[j].imbalance(beta[j], q.descent(j)).abs()
            / (q.curvature(j) + penalties[j].l2).sqrt()
    };
    (0..beta.len()).filter(|&j| q.curvature(j) > 0.0).map(scaled).fold(0.0, f64::max)
}

/// Sweeps until the [`violation`] is at most `target`. Returns the number of sweeps.
pub(crate) fn minimise(
    q: &mut impl Quadratic,
    beta: &mut [f64],
    penalties: &[Penalty],
    target: f64,
    max_sweeps: usize,
    monitor: &Monitor,
) -> Result<usize> {
    let mut since_solve = 0.0;
    for sweeps in 1..=max_sweeps {
        sweep(q, beta, penalties);
        monitor.poll()?;
        // Solving once the sweeps have cost as much as a solve is never twice as slow as the better.
        since_solve += 1.0;
        if since_solve >= q.solve_cost(beta) && violation(q, beta, penalties) > target {
            q.solve_on_support(beta, penalties, monitor)?;
            since_solve = 0.0;
        }
        if violation(q, beta, penalties) <= target {
            return Ok(sweeps);
        }
    }
    Ok(max_sweeps)
}

fn sweep(q: &mut impl Quadratic, beta: &mut [f64], penalties: &[Penalty]) {
    for (j, (beta, penalty)) in beta.iter_mut().zip(penalties).enumerate() {
        let c = q.curvature(j);
        let best =
            if c > 0.0 { penalty.shrink(q.descent(j) + c * *beta) / (c + penalty.l2) } else { 0.0 };
        if best != *beta {
            q.shift(j, best - *beta);
            *beta = best;
        }
    }
}
