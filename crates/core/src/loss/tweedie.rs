//! The Tweedie family, in which a target of mean μ has a variance in proportion to μᵖ.
//!
//! | Power p | Distribution | Targets |
//! |---|---|---|
//! | 0 | Normal | Any |
//! | 1 | Poisson | Counts and rates |
//! | Between 1 and 2 | A Poisson number of gamma amounts | Costs, many of which are 0 |
//! | 2 | Gamma | Positive amounts |
//! | 3 | Inverse Gaussian | The same, with a longer tail |
//!
//! The negative log likelihood has the slope (μ − y)/μᵖ in μ. Integrating that gives
//!
//! ```text
//! ℓ = μ²⁻ᵖ/(2 − p) − y μ¹⁻ᵖ/(1 − p),    where μ⁰/0 stands for ln μ.
//! ```
//!
//! Under the log link μ = eᶻ, so g = μ²⁻ᵖ − yμ¹⁻ᵖ and h = (2 − p)μ²⁻ᵖ + (p − 1)yμ¹⁻ᵖ. That h is positive
//! for every y only if 1 ≤ p ≤ 2. Elsewhere a row gets at least a tenth of its expected h, so that
//! a Newton step is never too long.

use serde::{Deserialize, Serialize};

use super::link::Link;
use super::objective::{InitialScore, Loss};
use crate::metrics::Metric;
use crate::simd::{exp, vectorized};
use crate::{Result, check};

/// The least h of a row, as a share of its expectation, where the loss is not convex.
const MIN_CURVATURE: f64 = 0.1;

/// The negative log likelihood of a Tweedie distribution, less its terms that do not depend on z.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tweedie {
    /// p, which is at most 0 or at least 1.
    pub power: f64,
    /// [`Link::Exponential`] or [`Link::Identity`].
    pub link: Link,
}

impl Tweedie {
    /// The loss of this `power` under the log link.
    pub fn with_log_link(power: f64) -> Self {
        Self { power, link: Link::Exponential }
    }

    /// Requires that a distribution has this `power`, which the setting `name` gave.
    pub fn check_power(name: &'static str, power: f64) -> Result<()> {
        let exists = power.is_finite() && (power <= 0.0 || power >= 1.0);
        check::require(name, power, exists, "at most 0 or at least 1")
    }

    /// The deviance 2(ℓ at `mean` − ℓ at y). It is NaN for a mean that the power does not allow.
    pub fn deviance(power: f64, y: f64, mean: f64) -> f64 {
        if power == 0.0 {
            return (y - mean).powi(2);
        } else if mean <= 0.0 {
            return f64::NAN;
        }
        let (ratio, scale) = (y / mean, 2.0 * mean.powf(2.0 - power));
        if y <= 0.0 {
            let slope = if y == 0.0 { 0.0 } else { ratio / (1.0 - power) };
            return scale * (1.0 / (2.0 - power) - slope);
        }
        // (ratioᵃ − 1)/a, which tends to ln ratio as a does to 0.
        let box_cox = |a: f64| if a == 0.0 { ratio.ln() } else { (a * ratio.ln()).exp_m1() / a };
        (scale * (ratio * box_cox(1.0 - power) - box_cox(2.0 - power))).max(0.0)
    }

    /// The expectation of the second derivative: Fisher's information.
    pub fn expected_curvature(&self, z: f64) -> f64 {
        match self.link {
            Link::Identity => z.powf(-self.power),
            _ => exp((2.0 - self.power) * z),
        }
    }

    /// The second derivative itself, which may be negative.
    pub fn observed_curvature(&self, y: f64, z: f64) -> f64 {
        let p = self.power;
        self.expected_curvature(z)
            * match self.link {
                _ if self.is_squared_error() => 1.0,
                Link::Identity => 1.0 + p * (y / z - 1.0),
                _ => (2.0 - p) + (p - 1.0) * y * exp(-z),
            }
    }

    /// Whether it is (z − y)²/2.
    pub fn is_squared_error(&self) -> bool {
        self.power == 0.0 && self.link == Link::Identity
    }

    /// Calls `write(row, [ℓ, g, h])` for each row, in a loop that vectorises.
    #[doc(hidden)]
    #[inline(always)]
    pub fn for_each(&self, y: &[f64], z: &[f64], mut write: impl FnMut(usize, [f64; 3])) {
        let (p, z) = (self.power, &z[..y.len()]);
        macro_rules! each {
            ($terms:ident $(, $power:expr)?) => {
                for row in 0..y.len() {
                    write(row, $terms($($power,)? y[row], z[row]));
                }
            };
        }
        match self.link {
            Link::Identity => each!(under_identity, p),
            _ if p == 1.0 => each!(poisson),
            _ if p == 2.0 => each!(gamma),
            _ => each!(under_log, p),
        }
    }

    fn terms(&self, y: f64, z: f64) -> [f64; 3] {
        let mut found = [0.0; 3];
        self.for_each(&[y], &[z], |_, terms| found = terms);
        found
    }
}

#[inline(always)]
fn poisson(y: f64, z: f64) -> [f64; 3] {
    let mean = exp(z);
    [mean - y * z, mean - y, mean]
}

#[inline(always)]
fn gamma(y: f64, z: f64) -> [f64; 3] {
    let ratio = y * exp(-z);
    [z + ratio, 1.0 - ratio, ratio]
}

#[inline(always)]
fn under_log(p: f64, y: f64, z: f64) -> [f64; 3] {
    let (first, second) = (exp((2.0 - p) * z), y * exp((1.0 - p) * z));
    let (h, floor) = ((2.0 - p) * first + (p - 1.0) * second, MIN_CURVATURE * first);
    let h = if (1.0 < p && p < 2.0) || h > floor { h } else { floor };
    [first * (1.0 / (2.0 - p)) - second * (1.0 / (1.0 - p)), first - second, h]
}

#[inline(always)]
fn under_identity(p: f64, y: f64, mean: f64) -> [f64; 3] {
    if p == 0.0 {
        return [0.5 * (mean - y) * (mean - y), mean - y, 1.0];
    } else if mean <= 0.0 {
        return [f64::INFINITY, 0.0, 0.0];
    }
    let integral = |a: f64| if a == 0.0 { mean.ln() } else { mean.powf(a) / a };
    let expected = mean.powf(-p);
    let h = expected * (1.0 + p * (y / mean - 1.0)).max(MIN_CURVATURE);
    [integral(2.0 - p) - y * integral(1.0 - p), (mean - y) * expected, h]
}

impl Loss for Tweedie {
    fn value(&self, y: f64, z: f64) -> f64 {
        self.terms(y, z)[0]
    }

    fn derivatives(&self, y: f64, z: f64) -> (f64, f64) {
        let [_, g, h] = self.terms(y, z);
        (g, h)
    }

    fn link(&self) -> Link {
        self.link
    }

    fn check_target(&self, y: f64) -> Result<(), &'static str> {
        match self.power {
            1.0 if y < 0.0 => Err("the Poisson loss needs values that are not negative"),
            2.0 if y <= 0.0 => {
                Err("the gamma loss needs positive values; a Tweedie power below 2 takes zeros")
            }
            2.0.. if y <= 0.0 => Err("a Tweedie power of 2 or more needs positive values"),
            1.0.. if y < 0.0 => Err("the Tweedie loss needs values that are not negative"),
            _ => Ok(()),
        }
    }

    fn initial_score(&self) -> InitialScore {
        InitialScore::Mean
    }

    fn default_metric(&self) -> Metric {
        Metric::Deviance { power: self.power }
    }

    fn values_into(&self, y: &[f64], z: &[f64], values: &mut [f64]) {
        let values = &mut values[..y.len()];
        vectorized(
            #[inline(always)]
            || {
                self.for_each(
                    y,
                    z,
                    #[inline(always)]
                    |row, terms| values[row] = terms[0],
                )
            },
        );
    }

    fn derivatives_into(&self, y: &[f64], z: &[f64], g: &mut [f64], h: &mut [f64]) {
        let (g, h) = (&mut g[..y.len()], &mut h[..y.len()]);
        vectorized(
            #[inline(always)]
            || {
                self.for_each(
                    y,
                    z,
                    #[inline(always)]
                    |row, terms| [_, g[row], h[row]] = terms,
                )
            },
        );
    }
}
