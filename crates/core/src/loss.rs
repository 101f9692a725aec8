//! Losses ℓ(y, z) of a target y and a raw score z, with their derivatives in z.
//!
//! Linear models and boosting differ in how they make z from x. Both need only
//! g = ∂ℓ/∂z and h = ∂²ℓ/∂z² from the loss.

use crate::simd::{exp_of_negative, ln_1p_of_unit, vectorized};

/// A loss of one score.
///
/// ```
/// use tuidao_core::loss::Loss;
///
/// /// ln cosh(z − y): squared near the target, absolute far from it.
/// struct LogCosh;
///
/// impl Loss for LogCosh {
///     fn value(&self, y: f64, z: f64) -> f64 {
///         (z - y).cosh().ln()
///     }
///
///     fn derivatives(&self, y: f64, z: f64) -> (f64, f64) {
///         let g = (z - y).tanh();
///         (g, 1.0 - g * g)
///     }
/// }
///
/// assert_eq!(LogCosh.derivatives(2.0, 2.0), (0.0, 1.0));
/// ```
pub trait Loss: Send + Sync {
    /// ℓ(y, z).
    fn value(&self, y: f64, z: f64) -> f64;

    /// The first and second derivative in z.
    fn derivatives(&self, y: f64, z: f64) -> (f64, f64);

    /// Writes ℓ for many rows. The loop vectorises if [`value`](Self::value) inlines.
    fn values_into(&self, y: &[f64], z: &[f64], values: &mut [f64]) {
        vectorized(
            #[inline(always)]
            || {
                for ((&y, &z), value) in y.iter().zip(z).zip(values) {
                    *value = self.value(y, z);
                }
            },
        );
    }

    /// Writes g and h for many rows. The loop vectorises if the derivatives inline.
    fn derivatives_into(&self, y: &[f64], z: &[f64], g: &mut [f64], h: &mut [f64]) {
        vectorized(
            #[inline(always)]
            || {
                for ((&y, &z), (g, h)) in y.iter().zip(z).zip(g.iter_mut().zip(h)) {
                    (*g, *h) = self.derivatives(y, z);
                }
            },
        );
    }
}

/// ℓ = (z − y)² / 2, so g = z − y and h = 1.
#[derive(Clone, Copy, Debug, Default)]
pub struct Squared;

impl Loss for Squared {
    #[inline(always)]
    fn value(&self, y: f64, z: f64) -> f64 {
        0.5 * (z - y) * (z - y)
    }

    #[inline(always)]
    fn derivatives(&self, y: f64, z: f64) -> (f64, f64) {
        (z - y, 1.0)
    }
}

/// The negative log likelihood of y ∈ {0, 1} when p = σ(z) = 1 / (1 + e⁻ᶻ):
///
/// ```text
/// ℓ = −y ln p − (1 − y) ln(1 − p) = ln(1 + eᶻ) − yz.
/// ```
///
/// Since σ′ = σ(1 − σ), g = p − y and h = p(1 − p).
#[derive(Clone, Copy, Debug, Default)]
pub struct Logistic;

impl Logistic {
    /// (1 − p, p), each to full relative precision: neither is found by subtracting from 1.
    #[inline(always)]
    pub fn probabilities(z: f64) -> (f64, f64) {
        let odds = exp_of_negative(-z.abs());
        let likelier = 1.0 / (1.0 + odds);
        if z >= 0.0 { (odds * likelier, likelier) } else { (likelier, odds * likelier) }
    }
}

impl Loss for Logistic {
    #[inline(always)]
    fn value(&self, y: f64, z: f64) -> f64 {
        // ln(1 + eᶻ) = max(z, 0) + ln(1 + e^−|z|), which cannot overflow.
        z * (if z > 0.0 { 1.0 - y } else { -y }) + ln_1p_of_unit(exp_of_negative(-z.abs()))
    }

    #[inline(always)]
    fn derivatives(&self, y: f64, z: f64) -> (f64, f64) {
        let (q, p) = Self::probabilities(z);
        ((1.0 - y) * p - y * q, p * q)
    }
}

/// The negative log likelihood of class y when pₖ = exp zₖ / Σⱼ exp zⱼ:
///
/// ```text
/// ℓ = ln Σⱼ exp zⱼ − z_y,    ∂ℓ/∂zₖ = pₖ − [k = y],    ∂²ℓ/∂zₖ∂zⱼ = pₖ([k = j] − pⱼ).
/// ```
///
/// It has a score for each class, so it is not a [`Loss`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Softmax;

impl Softmax {
    /// Turns one row's scores into probabilities.
    #[inline]
    pub fn probabilities(z: &mut [f64]) {
        Self::value_and_probabilities(0, z);
    }

    /// Returns ℓ for class `y`, and turns the scores into probabilities.
    #[inline(always)]
    pub fn value_and_probabilities(y: usize, z: &mut [f64]) -> f64 {
        // Shifting all scores by the largest changes nothing, and keeps exp from overflowing.
        let top = crate::model::argmax(z);
        let (largest, own) = (z[top], z[y]);
        for z in z.iter_mut() {
            *z = exp_of_negative(*z - largest);
        }
        let others = z[..top].iter().chain(&z[top + 1..]).sum::<f64>();
        for z in z.iter_mut() {
            *z /= 1.0 + others;
        }
        (largest - own) + others.ln_1p()
    }

    /// Writes ∂ℓ/∂z for class `y` from the probabilities.
    #[inline(always)]
    pub fn gradient(y: usize, p: &[f64], g: &mut [f64]) {
        g.copy_from_slice(p);
        // p_y − 1 as minus the other probabilities, which stays exact as p_y nears 1.
        g[y] = 0.0;
        g[y] = -g.iter().sum::<f64>();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const STEP: f64 = 1e-5;

    fn slope(f: impl Fn(f64) -> f64, z: f64) -> f64 {
        (f(z + STEP) - f(z - STEP)) / (2.0 * STEP)
    }

    proptest! {
        #[test]
        fn derivatives_match_finite_differences(y in 0.0..=1.0, z in -20.0..20.0) {
            for loss in [&Squared as &dyn Loss, &Logistic] {
                let (g, h) = loss.derivatives(y, z);
                prop_assert!((g - slope(|z| loss.value(y, z), z)).abs() < 1e-7);
                prop_assert!((h - slope(|z| loss.derivatives(y, z).0, z)).abs() < 1e-7);
            }
        }

        #[test]
        fn softmax_gradient_matches_finite_differences(
            z in prop::array::uniform4(-9.0..9.0), y in 0..4usize, k in 0..4usize,
        ) {
            let value = |score| {
                let mut z = z;
                z[k] = score;
                Softmax::value_and_probabilities(y, &mut z)
            };
            let (mut p, mut g) = (z, [0.0; 4]);
            Softmax::probabilities(&mut p);
            Softmax::gradient(y, &p, &mut g);
            prop_assert!((g[k] - slope(value, z[k])).abs() < 1e-7);
        }
    }

    #[test]
    fn far_scores_keep_their_precision() {
        let tiny = (-50f64).exp();
        assert!((Logistic.value(1.0, 50.0) / tiny - 1.0).abs() < 1e-14);
        assert!((Logistic.derivatives(1.0, 50.0).0 / tiny + 1.0).abs() < 1e-14);
        assert_eq!(Logistic.value(0.0, 1e6), 1e6);
        assert!(
            (Softmax::value_and_probabilities(0, &mut [1e3, 950.0]) / tiny - 1.0).abs() < 1e-14
        );
    }
}
