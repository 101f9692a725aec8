//! The losses that only boosting uses.

use tuidao_core::loss::Loss;

/// With r = y − z, ℓ = `scale` · max(αr, (α − 1)r), whose mean is least at the α-quantile.
///
/// It has no curvature. h = 1 makes a tree fit the gradients by least squares.
pub struct Pinball {
    pub alpha: f64,
    pub scale: f64,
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
}

/// With u = (z − y)/δ, ℓ = δ²(√(1 + u²) − 1): squared within δ of the target and absolute beyond.
///
/// Its curvature (1 + u²)^(−3/2) vanishes far from the target, where Newton steps would explode.
/// So h is its upper bound, 1.
pub struct PseudoHuber {
    pub slope: f64,
}

impl Loss for PseudoHuber {
    #[inline(always)]
    fn value(&self, y: f64, z: f64) -> f64 {
        (z - y) * ((z - y) / (1.0 + ((z - y) / self.slope).hypot(1.0)))
    }

    #[inline(always)]
    fn derivatives(&self, y: f64, z: f64) -> (f64, f64) {
        let u = ((z - y) / self.slope).clamp(-1e100, 1e100);
        (self.slope * u / (1.0 + u * u).sqrt(), 1.0)
    }
}

/// The negative log likelihood of a count y with mean eᶻ:  ℓ = eᶻ − yz + ln y!.
///
/// The curvature eᶻ grows along a step, so h is its value at the end of the longest one allowed.
pub struct Poisson {
    /// exp(`max_delta_step`).
    pub growth: f64,
}

impl Loss for Poisson {
    fn value(&self, y: f64, z: f64) -> f64 {
        z.exp() - y * z + ln_factorial(y)
    }

    #[inline(always)]
    fn derivatives(&self, y: f64, z: f64) -> (f64, f64) {
        let mean = z.exp();
        (mean - y, mean * self.growth)
    }
}

/// ln Γ(y + 1) for y ≥ 0, by Stirling's series from 16 up and y! = (y + 1)!/(y + 1) below.
fn ln_factorial(mut y: f64) -> f64 {
    let mut product = 1.0;
    while y < 16.0 {
        y += 1.0;
        product *= y;
    }
    let s = 1.0 / (y * y);
    let series = (1.0 / 12.0 - s * (1.0 / 360.0 - s * (1.0 / 1260.0 - s / 1680.0))) / y;
    (y + 0.5) * y.ln() - y + series + (std::f64::consts::TAU.sqrt() / product).ln()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(tuidao_contract::seeded(256))]

        #[test]
        fn gradients_match_finite_differences(y in 0.0..9.0, z in -3.0..3.0) {
            let pinball = Pinball { alpha: 0.8, scale: 2.0 };
            for loss in [&pinball as &dyn Loss, &PseudoHuber { slope: 0.7 }, &Poisson { growth: 1.0 }] {
                let slope = (loss.value(y, z + 1e-6) - loss.value(y, z - 1e-6)) / 2e-6;
                prop_assert!((loss.derivatives(y, z).0 - slope).abs() < 1e-6);
            }
        }
    }

    #[test]
    fn factorials() {
        for n in 0..30 {
            let expected: f64 = (1..=n).map(|k| f64::from(k).ln()).sum();
            assert!((ln_factorial(n.into()) - expected).abs() < 1e-12);
        }
    }
}
