//! Gradient quantisation: sums of gradients and Hessians in fixed point.
//!
//! For each tree, g and h are rounded to multiples of a power of two, so small that the sum of all
//! |g|, or of all h, just fits 62 bits. Integer sums are exact. So a histogram has the same bits
//! however its rows are shared among threads or machines, a parent less one child is exactly the
//! other child, and an empty bin is exactly zero. The unit follows the data, so no scale of the
//! target or the weights is special.

use std::ops::{Add, AddAssign, Sub, SubAssign};

use serde::{Deserialize, Serialize};
use tuidao_core::simd::vectorized;

/// G = Σg and H = Σh of some rows, in [`FixedPointUnits`]. Every row has h ≥ 1, so H = 0 only for no rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[repr(C, align(16))]
pub struct GradientPair {
    pub g: i64,
    pub h: i64,
}

impl Add for GradientPair {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { g: self.g + other.g, h: self.h + other.h }
    }
}

impl Sub for GradientPair {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { g: self.g - other.g, h: self.h - other.h }
    }
}

impl AddAssign for GradientPair {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for GradientPair {
    #[inline(always)]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl GradientPair {
    /// The bits of a row's `f64` g and h, stored here until the units are known and they are rounded.
    #[inline(always)]
    pub fn unrounded(g: f64, h: f64) -> Self {
        Self { g: g.to_bits() as i64, h: h.to_bits() as i64 }
    }

    /// The g and h of an [`unrounded`](Self::unrounded) pair.
    #[inline(always)]
    pub fn to_floats(self) -> [f64; 2] {
        [f64::from_bits(self.g as u64), f64::from_bits(self.h as u64)]
    }

    /// The sums of all of `bins`.
    #[inline(always)]
    pub fn total(bins: &[Self]) -> Self {
        bins.iter().fold(Self::default(), |total, &bin| total + bin)
    }
}

/// What 1 stands for in [`GradientPair`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FixedPointUnits {
    pub g: f64,
    pub h: f64,
}

impl FixedPointUnits {
    /// The finest units for rows with these finite Σ|g| and Σh.
    pub fn new(total_g: f64, total_h: f64, lambda: f64) -> Self {
        let unit = |total: f64| {
            let power_below = f64::from_bits(total.to_bits() & f64::INFINITY.to_bits());
            (power_below * 0.5f64.powi(61)).max(f64::MIN_POSITIVE)
        };
        // A sum of Hessians below this share of λ cannot change H + λ. A finer unit would gain
        // nothing, and λ in that unit could overflow.
        const NEGLIGIBLE: f64 = 1e-30;
        Self { g: unit(total_g), h: unit(total_h.max(lambda * NEGLIGIBLE)) }
    }

    /// Rounds [`GradientPair::unrounded`] values in place.
    pub fn round(self, rows: &mut [GradientPair]) {
        let (per_g, per_h) = (1.0 / self.g, 1.0 / self.h);
        vectorized(
            #[inline(always)]
            || {
                for row in rows {
                    row.g = nearest(f64::from_bits(row.g as u64) * per_g);
                    row.h = nearest(f64::from_bits(row.h as u64) * per_h).max(1);
                }
            },
        );
    }
}

/// The integer nearest to `value`, for |value| ≤ 2⁶². Unlike a cast, it vectorises.
///
/// Adding 1.5 · 2⁵² rounds a smaller number to an integer and leaves that in the low bits. The
/// multiples of 2³² are taken first, so that both parts are small enough.
#[inline(always)]
fn nearest(value: f64) -> i64 {
    const ROUNDER: f64 = 6_755_399_441_055_744.0;
    const HIGH: f64 = 4_294_967_296.0;
    let high = value + ROUNDER * HIGH;
    let low = (value - (high - ROUNDER * HIGH)) + ROUNDER;
    (high.to_bits() << 32).wrapping_add(low.to_bits()).wrapping_sub(ROUNDER.to_bits()) as i64
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn rounding_equals_the_cast(fraction in -1.0..=1.0, power in -3..=62) {
            let value = fraction * 2f64.powi(power);
            prop_assert_eq!(super::nearest(value), value.round_ties_even() as i64);
        }
    }
}
