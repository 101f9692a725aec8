//! The elastic-net penalty on one coefficient,  l1|β| + l2 β² / 2,  and its optimality condition.
//!
//! Throughout, g is minus the slope of the loss in that coefficient.

/// A penalty applies to βⱼ times this: the feature's standard deviation if `standardize`, else 1.
pub(crate) fn penalty_unit(standardize: bool, variance: f64) -> f64 {
    if standardize && variance > 0.0 { variance.sqrt() } else { 1.0 }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Penalty {
    pub l1: f64,
    pub l2: f64,
    /// Whether β is constrained to be at least 0.
    pub positive: bool,
}

impl Penalty {
    pub fn value(self, beta: f64) -> f64 {
        self.l1 * beta.abs() + 0.5 * self.l2 * beta * beta
    }

    /// How fast the loss falls from β = 0, in a direction that the constraint allows.
    pub fn feasible_slope(self, g: f64) -> f64 {
        if self.positive { g.max(0.0) } else { g.abs() }
    }

    /// S(z, l1) = sign(z) · max(|z| − l1, 0), or 0 where that breaks the constraint.
    pub fn soft_threshold(self, z: f64) -> f64 {
        if self.feasible_slope(z) > self.l1 { z - self.l1.copysign(z) } else { 0.0 }
    }

    /// The part of g that the penalty does not balance. It is 0 for every coefficient at the optimum:
    /// those are the Karush–Kuhn–Tucker conditions.
    pub fn kkt_residual(self, beta: f64, g: f64) -> f64 {
        if beta == 0.0 {
            self.soft_threshold(g)
        } else {
            g - self.l1.copysign(beta) - self.l2 * beta
        }
    }

    /// Whether the objective has a corner or a bound at β = 0.
    pub fn is_nonsmooth(self) -> bool {
        self.l1 > 0.0 || self.positive
    }
}
