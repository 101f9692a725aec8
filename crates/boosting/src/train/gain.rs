//! The value of a leaf and the gain of a split.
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
//! small when the children are alike, less a *toll* for the second leaf, the same for all splits.
//! Everything is in the [`Units`] of the sums.

use super::sums::{Sums, Units};
use crate::settings::Settings;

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

    /// The bounds of two children with these values, on a feature whose effect has this `sign`.
    ///
    /// A wall halfway between them keeps every leaf of one side below every leaf of the other.
    pub fn of_children(self, sign: i8, [left, right]: [f64; 2]) -> [Self; 2] {
        let wall = self.clamp(left.midpoint(right));
        match sign {
            0 => [self; 2],
            1.. => [Self(self.0, wall), Self(wall, self.1)],
            _ => [Self(wall, self.1), Self(self.0, wall)],
        }
    }
}

/// The settings that shape f.
#[derive(Clone, Copy, Debug)]
pub struct Penalty {
    pub lambda: f64,
    pub alpha: f64,
    pub gamma: f64,
    /// The least H of a child; at least 1, so that it has a row.
    pub least_h: i64,
}

impl Penalty {
    pub fn new(settings: &Settings, units: Units) -> Self {
        Self {
            lambda: settings.reg_lambda / units.h,
            alpha: (settings.reg_alpha / units.g).min(i64::MAX as f64),
            gamma: settings.gamma / units.g * units.h / units.g,
            // A sum that equals the limit but for rounding meets it.
            least_h: ((settings.min_child_weight / units.h * (1.0 - 1e-12)) as i64).max(1),
        }
    }

    /// The w within `bounds` at which f is least.
    #[inline(always)]
    pub fn value(&self, sums: Sums, bounds: Bounds) -> f64 {
        let g = sums.g as f64;
        bounds.clamp((Bounds(-self.alpha, self.alpha).clamp(g) - g) / (sums.h as f64 + self.lambda))
    }
}

/// Scores the splits of one node.
#[derive(Clone, Copy, Debug)]
pub struct Judge {
    pub penalty: Penalty,
    pub total: Sums,
    bounds: Bounds,
    /// w₀.
    value: f64,
    /// Whether [`plain_score`](Self::plain_score) applies.
    pub is_plain: bool,
}

impl Judge {
    pub fn new(penalty: Penalty, total: Sums, bounds: Bounds, has_signs: bool) -> Self {
        let is_plain = !has_signs && penalty.alpha == 0.0 && bounds == Bounds::within(0.0);
        Self { penalty, total, bounds, value: penalty.value(total, bounds), is_plain }
    }

    /// With a = H_L + λ and b = H_R + λ,  G_L²/a + G_R²/b = G²/(a + b) + (G_L b − G_R a)²/(ab(a + b)).
    /// The last term is the score, or 0 if a child is too light.
    #[inline(always)]
    pub fn plain_score(&self, left: Sums) -> f64 {
        let (right, lambda) = (self.total - left, self.penalty.lambda);
        let (a, b) = (left.h as f64 + lambda, right.h as f64 + lambda);
        let difference = left.g as f64 * b - right.g as f64 * a;
        let score = difference * difference / (a * b * (self.total.h as f64 + 2.0 * lambda));
        if left.h.min(right.h) >= self.penalty.least_h { score } else { 0.0 }
    }

    /// The sum of f(w₀) − f(w) over both children, or 0 if one is too light or they go against `sign`.
    #[inline(always)]
    pub fn bounded_score(&self, left: Sums, sign: i8) -> f64 {
        let right = self.total - left;
        let ((w_left, fall_left), (w_right, fall_right)) = (self.fall(left), self.fall(right));
        let score = fall_left + fall_right;
        let allowed = (left.h.min(right.h) >= self.penalty.least_h)
            & ((w_right - w_left) * f64::from(sign) >= 0.0);
        if allowed & (score > 0.0) { score } else { 0.0 }
    }

    #[inline(always)]
    fn fall(&self, child: Sums) -> (f64, f64) {
        let Penalty { lambda, alpha, .. } = self.penalty;
        let (w0, w) = (self.value, self.penalty.value(child, self.bounds));
        let slope = 2.0 * child.g as f64 + (child.h as f64 + lambda) * (w0 + w);
        (w, (w0 - w) * slope + 2.0 * alpha * (w0.abs() - w.abs()))
    }

    /// The score in the form that applies.
    pub fn score(&self, left: Sums, sign: i8) -> f64 {
        if self.is_plain { self.plain_score(left) } else { self.bounded_score(left, sign) }
    }

    /// The gain of a split with this score, if it reaches γ and is more than rounding error.
    pub fn gain(&self, score: f64) -> Option<f64> {
        let (Penalty { lambda, alpha, gamma, .. }, w0) = (self.penalty, self.value);
        let curvature = self.total.h as f64 + lambda;
        let toll = if self.is_plain {
            lambda * w0 * w0 * curvature / (curvature + lambda)
        } else {
            lambda * w0 * w0 + 2.0 * alpha * w0.abs()
        };
        let (gain, noise) = (score - toll, 1e-26 * w0 * w0 * curvature + 1e-14 * toll);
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
            lambda in 0.0..9f64, alpha in prop_oneof![Just(0.0), 0.0..30.0], has_signs: bool,
        ) {
            let [left, right] = sides.map(|(g, h)| Sums { g, h });
            let worth = |s: Sums| ((s.g.abs() as f64 - alpha).max(0.0)).powi(2) / (s.h as f64 + lambda);
            let expected = (worth(left) + worth(right) - worth(left + right)).max(0.0);
            let penalty = Penalty { lambda, alpha, gamma: 0.0, least_h: 1 };
            let judge = Judge::new(penalty, left + right, Bounds::within(0.0), has_signs);
            prop_assert!((judge.gain(judge.score(left, 0)).unwrap_or(0.0) - expected).abs() < 1e-9);
        }
    }
}
