//! Link functions, and the sigmoid and softmax behind them.

use serde::{Deserialize, Serialize};

use crate::simd::exp_of_negative;

/// How raw scores become predictions: the inverse link of a generalised linear model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Link {
    /// The score itself.
    Identity,
    /// eᶻ.
    Exponential,
    /// 1/(1 + e⁻ᶻ).
    Logistic,
    /// exp zₖ / Σⱼ exp zⱼ.
    Softmax,
}

impl Link {
    /// Turns one row's scores into predictions.
    #[inline]
    pub fn apply(self, z: &mut [f64]) {
        match self {
            Self::Identity => {}
            Self::Exponential => z[0] = z[0].exp(),
            Self::Logistic => z[0] = sigmoid(z[0]).1,
            Self::Softmax => Softmax::probabilities(z),
        }
    }

    /// The raw score that gives `prediction`. It is not finite if no score does.
    pub fn score_of(self, prediction: f64) -> f64 {
        match self {
            Self::Identity => prediction,
            Self::Exponential | Self::Softmax => prediction.ln(),
            Self::Logistic => (prediction / (1.0 - prediction)).ln(),
        }
    }
}

/// (1 − σ(z), σ(z)).
#[inline(always)]
pub(super) fn sigmoid(z: f64) -> (f64, f64) {
    let odds = exp_of_negative(-z.abs());
    let likelier = 1.0 / (1.0 + odds);
    if z >= 0.0 { (odds * likelier, likelier) } else { (likelier, odds * likelier) }
}

/// The negative log likelihood of class y when pₖ = exp zₖ / Σⱼ exp zⱼ:
///
/// ```text
/// ℓ = ln Σⱼ exp zⱼ − z_y,    ∂ℓ/∂zₖ = pₖ − [k = y],    ∂²ℓ/∂zₖ∂zⱼ = pₖ([k = j] − pⱼ).
/// ```
///
/// It has a score for each class, so it is not a [`Loss`](super::Loss).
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
        let top = crate::ordered::argmax(z);
        let (largest, true_score) = (z[top], z[y]);
        for z in z.iter_mut() {
            *z = exp_of_negative(*z - largest);
        }
        let others = z[..top].iter().chain(&z[top + 1..]).sum::<f64>();
        for z in z.iter_mut() {
            *z /= 1.0 + others;
        }
        (largest - true_score) + others.ln_1p()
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
