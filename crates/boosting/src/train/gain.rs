//! XGBoost's leaf value and split gain.
//!
//! To second order, adding w to the scores of a leaf's rows changes twice the penalised loss by
//!
//! ```text
//! f(w) = 2Gw + (H + λ)w² + 2α|w|,    G = Σg,  H = Σh,
//! ```
//!
//! which is least at w = −S(G, α)/(H + λ), where S shrinks G towards 0 by α. f is convex, so under
//! bounds the best w is that one, clamped. The gain of a split is f(w₀) − f_L(w_L) − f_R(w_R), with
//! w₀ the parent's value; for α = 0 and no bounds it is the familiar
//!
//! ```text
//! G_L²/(H_L + λ) + G_R²/(H_R + λ) − G²/(H + λ).
//! ```
//!
//! That form cancels when all rows share a large gradient. Here the gain is a *score*, which is
//! small when the children are alike, less the penalty on the second leaf, the same for all splits.
//! Everything is in the [`FixedPointUnits`] of the sums.

use super::fixed_point::{FixedPointUnits, GradientPair};
use crate::settings::BoosterParams;

/// A sum of Hessians within this share of `min_child_weight` meets it.
const WEIGHT_TOLERANCE: f64 = 1e-12;

/// Rounding errors of a gain. Children whose values differ by a relative 10⁻¹³ score 10⁻²⁶ of
/// w₀²(H + λ), and subtracting the leaf penalty loses some dozens of ε of it.
const SCORE_NOISE: f64 = 1e-26;
const PENALTY_NOISE: f64 = 1e-14;

/// The range in which a node's value must lie.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds(pub f64, pub f64);

impl Bounds {
    /// From −`limit` to `limit`, or everything if that is 0.
    pub fn within(limit: f64) -> Self {
        if limit > 0.0 { Self(-limit, limit) } else { Self(f64::NEG_INFINITY, f64::INFINITY) }
    }

    #[inline(always)]
    pub fn clamp(self, value: f64) -> f64 {
        let value = if value < self.0 { self.0 } else { value };
        if value > self.1 { self.1 } else { value }
    }

    /// The bounds of two children with these values, under a monotone constraint of this `direction`.
    ///
    /// A boundary halfway between them keeps every leaf of one side below every leaf of the other.
    pub fn of_children(self, direction: i8, [left, right]: [f64; 2]) -> [Self; 2] {
        let boundary = self.clamp(left.midpoint(right));
        match direction {
            0 => [self; 2],
            1.. => [Self(self.0, boundary), Self(boundary, self.1)],
            _ => [Self(boundary, self.1), Self(self.0, boundary)],
        }
    }
}

/// The settings that shape f.
#[derive(Clone, Copy, Debug)]
pub struct Regularization {
    pub lambda: f64,
    pub alpha: f64,
    pub gamma: f64,
    /// The least H of a child; at least 1, so that it has a row.
    pub min_hessian: i64,
}

impl Regularization {
    pub fn new(params: &BoosterParams, units: FixedPointUnits) -> Self {
        let min_child_weight = params.min_child_weight;
        Self {
            lambda: params.reg_lambda / units.h,
            alpha: (params.reg_alpha / units.g).min(i64::MAX as f64),
            gamma: params.gamma / units.g * units.h / units.g,
            min_hessian: ((min_child_weight / units.h * (1.0 - WEIGHT_TOLERANCE)) as i64).max(1),
        }
    }

    /// The w within `bounds` at which f is least.
    #[inline(always)]
    pub fn value(&self, sums: GradientPair, bounds: Bounds) -> f64 {
        let g = sums.g as f64;
        bounds.clamp((Bounds(-self.alpha, self.alpha).clamp(g) - g) / (sums.h as f64 + self.lambda))
    }
}

/// Scores the splits of one node.
#[derive(Clone, Copy, Debug)]
pub struct SplitEvaluator {
    pub regularization: Regularization,
    pub total: GradientPair,
    bounds: Bounds,
    /// w₀.
    value: f64,
    /// Whether [`unconstrained_score`](Self::plain_score) applies.
    pub is_unconstrained: bool,
}

impl SplitEvaluator {
    pub fn new(
        regularization: Regularization,
        total: GradientPair,
        bounds: Bounds,
        has_monotone_constraints: bool,
    ) -> Self {
        let is_unconstrained = !has_monotone_constraints
            && regularization.alpha == 0.0
            && bounds == Bounds::within(0.0);
        Self {
            regularization,
            total,
            bounds,
            value: regularization.value(total, bounds),
            is_unconstrained,
        }
    }

    /// With a = H_L + λ and b = H_R + λ,  G_L²/a + G_R²/b = G²/(a + b) + (G_L b − G_R a)²/(ab(a + b)).
    /// The last term is the score, or 0 if a child is below `min_child_weight`.
    #[inline(always)]
    pub fn unconstrained_score(&self, left: GradientPair) -> f64 {
        let (right, lambda) = (self.total - left, self.regularization.lambda);
        let (a, b) = (left.h as f64 + lambda, right.h as f64 + lambda);
        let difference = left.g as f64 * b - right.g as f64 * a;
        let score = difference * difference / (a * b * (self.total.h as f64 + 2.0 * lambda));
        if left.h.min(right.h) >= self.regularization.min_hessian { score } else { 0.0 }
    }

    /// The sum of f(w₀) − f(w) over both children, or 0 if one is below `min_child_weight` or
    /// they go against `direction`.
    #[inline(always)]
    pub fn constrained_score(&self, left: GradientPair, direction: i8) -> f64 {
        let right = self.total - left;
        let ((w_left, left_reduction), (w_right, right_reduction)) =
            (self.loss_reduction(left), self.loss_reduction(right));
        let score = left_reduction + right_reduction;
        let allowed = (left.h.min(right.h) >= self.regularization.min_hessian)
            & ((w_right - w_left) * f64::from(direction) >= 0.0);
        if allowed & (score > 0.0) { score } else { 0.0 }
    }

    /// A child's best w, and f(w₀) − f(w).
    #[inline(always)]
    fn loss_reduction(&self, child: GradientPair) -> (f64, f64) {
        let Regularization { lambda, alpha, .. } = self.regularization;
        let (w0, w) = (self.value, self.regularization.value(child, self.bounds));
        let slope = 2.0 * child.g as f64 + (child.h as f64 + lambda) * (w0 + w);
        (w, (w0 - w) * slope + 2.0 * alpha * (w0.abs() - w.abs()))
    }

    /// The score in the form that applies.
    #[inline(always)]
    pub fn score(&self, left: GradientPair, direction: i8) -> f64 {
        if self.is_unconstrained {
            self.unconstrained_score(left)
        } else {
            self.constrained_score(left, direction)
        }
    }

    /// The gain of a split with this score, if it reaches γ and is more than rounding error.
    pub fn gain(&self, score: f64) -> Option<f64> {
        let (Regularization { lambda, alpha, gamma, .. }, w0) = (self.regularization, self.value);
        let curvature = self.total.h as f64 + lambda;
        let leaf_penalty = if self.is_unconstrained {
            lambda * w0 * w0 * curvature / (curvature + lambda)
        } else {
            lambda * w0 * w0 + 2.0 * alpha * w0.abs()
        };
        let (gain, noise) = (
            score - leaf_penalty,
            SCORE_NOISE * w0 * w0 * curvature + PENALTY_NOISE * leaf_penalty,
        );
        (gain > noise && gain >= gamma).then_some(gain)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn both_forms_give_the_textbook_gain(
            sides in prop::array::uniform2((-99..99i64, 1..99i64)),
            lambda in 0.0..9f64, alpha in prop_oneof![Just(0.0), 0.0..30.0], has_monotone_constraints: bool,
        ) {
            let [left, right] = sides.map(|(g, h)| GradientPair { g, h });
            let leaf_gain = |s: GradientPair| ((s.g.abs() as f64 - alpha).max(0.0)).powi(2) / (s.h as f64 + lambda);
            let expected = (leaf_gain(left) + leaf_gain(right) - leaf_gain(left + right)).max(0.0);
            let regularization = Regularization { lambda, alpha, gamma: 0.0, min_hessian: 1 };
            let evaluator = SplitEvaluator::new(regularization, left + right, Bounds::within(0.0), has_monotone_constraints);
            prop_assert!((evaluator.gain(evaluator.score(left, 0)).unwrap_or(0.0) - expected).abs() < 1e-9);
        }
    }
}
