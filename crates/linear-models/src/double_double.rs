//! Double-double arithmetic: twice the precision of `f64`, on unevaluated sums high + low.
//!
//! The rounding error of a sum or product of two floats is itself a float, and can be found
//! exactly: by Knuth's TwoSum for a sum, and by one fused multiply-add for a product.

use std::ops::{Add, Mul, Sub};

use serde::{Deserialize, Serialize};
use tuidao_core::simd::vectorized;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct DoubleDouble {
    pub high: f64,
    pub low: f64,
}

impl DoubleDouble {
    /// a · b, exactly.
    #[inline(always)]
    pub fn product(a: f64, b: f64) -> Self {
        let high = a * b;
        Self { high, low: a.mul_add(b, -high) }
    }

    pub fn dot(a: &[f64], b: &[f64]) -> Self {
        vectorized(
            #[inline(always)]
            || {
                let mut sum = Self::default();
                for (&a, &b) in a.iter().zip(b) {
                    sum = sum + Self::product(a, b);
                }
                sum
            },
        )
    }

    /// The same value, with as much of it as possible in `high`.
    #[inline(always)]
    pub fn normalised(self) -> Self {
        Self::from(self.high) + Self::from(self.low)
    }

    pub fn rounded(self) -> f64 {
        self.high + self.low
    }
}

impl From<f64> for DoubleDouble {
    #[inline(always)]
    fn from(high: f64) -> Self {
        Self { high, low: 0.0 }
    }
}

impl Add for DoubleDouble {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let high = self.high + other.high;
        let added = high - self.high;
        let error = (self.high - (high - added)) + (other.high - added);
        Self { high, low: self.low + (other.low + error) }
    }
}

impl Sub for DoubleDouble {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self + Self { high: -other.high, low: -other.low }
    }
}

impl Mul<f64> for DoubleDouble {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: f64) -> Self {
        let exact = Self::product(self.high, factor);
        Self { high: exact.high, low: self.low.mul_add(factor, exact.low) }
    }
}
