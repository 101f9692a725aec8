//! The losses of one score.

use statrs::function::gamma::ln_gamma;

use super::link::{Link, sigmoid};
use super::objective::{InitialScore, Loss};
use super::tweedie::Tweedie;
use crate::metrics::Metric;
use crate::simd::{exp_of_negative, ln_1p_of_unit};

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

    fn initial_score(&self) -> InitialScore {
        InitialScore::Mean
    }

    fn default_metric(&self) -> Metric {
        Metric::Rmse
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
        sigmoid(z)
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

    fn link(&self) -> Link {
        Link::Logistic
    }

    fn check_target(&self, y: f64) -> Result<(), &'static str> {
        let is_valid = (0.0..=1.0).contains(&y);
        is_valid.then_some(()).ok_or("the logistic loss needs values from 0 to 1")
    }

    fn initial_score(&self) -> InitialScore {
        InitialScore::Mean
    }

    fn default_metric(&self) -> Metric {
        Metric::LogLoss
    }
}

/// The negative log likelihood of a count y with mean eᶻ:  ℓ = eᶻ − yz + ln y!.
#[derive(Clone, Copy, Debug, Default)]
pub struct Poisson {
    /// The longest step that z will take. The curvature eᶻ grows along a step, so h is its value
    /// after this one, as in XGBoost. At the default of 0 it is the exact second derivative.
    pub max_step: f64,
}

impl Poisson {
    const TWEEDIE: Tweedie = Tweedie { power: 1.0, link: Link::Exponential };
}

impl Loss for Poisson {
    fn value(&self, y: f64, z: f64) -> f64 {
        Self::TWEEDIE.value(y, z) + ln_gamma(y + 1.0)
    }

    #[inline(always)]
    fn derivatives(&self, y: f64, z: f64) -> (f64, f64) {
        let (g, h) = Self::TWEEDIE.derivatives(y, z);
        (g, h * self.max_step.exp())
    }

    fn derivatives_into(&self, y: &[f64], z: &[f64], g: &mut [f64], h: &mut [f64]) {
        let growth = self.max_step.exp();
        Self::TWEEDIE.derivatives_into(y, z, g, h);
        h.iter_mut().for_each(|h| *h *= growth);
    }

    fn link(&self) -> Link {
        Link::Exponential
    }

    fn check_target(&self, y: f64) -> Result<(), &'static str> {
        Self::TWEEDIE.check_target(y)
    }

    fn initial_score(&self) -> InitialScore {
        InitialScore::Mean
    }
}

/// With r = y − z, ℓ = `scale` · max(αr, (α − 1)r), whose mean is least at the α-quantile.
///
/// It has no curvature. It gives h = 1, so that a Newton step fits the gradients by least squares.
#[derive(Clone, Copy, Debug)]
pub struct Pinball {
    /// α, between 0 and 1.
    pub alpha: f64,
    /// A factor on the loss.
    pub scale: f64,
}

impl Pinball {
    /// The absolute error |y − z|.
    pub const ABSOLUTE: Self = Self { alpha: 0.5, scale: 2.0 };
}

impl Loss for Pinball {
    #[inline(always)]
    fn value(&self, y: f64, z: f64) -> f64 {
        (z - y) * self.derivatives(y, z).0
    }

    #[inline(always)]
    fn derivatives(&self, y: f64, z: f64) -> (f64, f64) {
        let (above, below) = (f64::from(z > y), f64::from(z < y));
        (self.scale * (above * (1.0 - self.alpha) - below * self.alpha), 1.0)
    }

    fn initial_score(&self) -> InitialScore {
        InitialScore::Quantile(self.alpha)
    }
}

/// With u = (z − y)/δ, ℓ = δ²(√(1 + u²) − 1): squared within δ of the target and absolute beyond.
///
/// Its curvature (1 + u²)^(−3/2) vanishes far from the target, where Newton steps would explode.
/// So h is its upper bound, 1.
#[derive(Clone, Copy, Debug)]
pub struct PseudoHuber {
    /// δ, in the units of the target.
    pub slope: f64,
}

impl Loss for PseudoHuber {
    #[inline(always)]
    fn value(&self, y: f64, z: f64) -> f64 {
        (z - y) * ((z - y) / (1.0 + ((z - y) / self.slope).hypot(1.0)))
    }

    #[inline(always)]
    fn derivatives(&self, y: f64, z: f64) -> (f64, f64) {
        // The clamp keeps u² from overflowing.
        let u = ((z - y) / self.slope).clamp(-1e100, 1e100);
        (self.slope * u / (1.0 + u * u).sqrt(), 1.0)
    }
}
