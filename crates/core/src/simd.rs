//! Vector kernels, chosen for the processor at run time.

use pulp::{Arch, Simd, WithSimd};

/// Runs `work` compiled for the widest vector instructions that this processor has.
///
/// Only code inlined into `work` gains, so mark the closure and all that it calls
/// `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    Arch::new().dispatch(work)
}

/// The bytes in a cache line.
pub const CACHE_LINE: usize = 64;

/// How many of `values` come before the first start of a cache line.
#[inline(always)]
pub fn before_cache_line<T>(values: &[T]) -> usize {
    values.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<T>()
}

/// Starts to load the cache line of `values[index]`. An index out of range is harmless.
#[inline(always)]
pub fn prefetch<T>(values: &[T], index: usize) {
    let address = values.as_ptr().wrapping_add(index).cast::<i8>();
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    // SAFETY: Every x86-64 processor has the instruction, which only hints and never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Σ aᵢbᵢ over slices of one length.
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    struct Dot<'a>(&'a [f64], &'a [f64]);
    impl WithSimd for Dot<'_> {
        type Output = f64;

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> f64 {
            let ((a, a_tail), (b, b_tail)) = (S::as_simd_f64s(self.0), S::as_simd_f64s(self.1));
            let ((a_fours, a_rest), (b_fours, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
            // Four sums in flight hide the latency of the multiply-add.
            let mut sums = [simd.splat_f64s(0.0); 4];
            for (a, b) in a_fours.iter().zip(b_fours) {
                for k in 0..4 {
                    sums[k] = simd.mul_add_e_f64s(a[k], b[k], sums[k]);
                }
            }
            for (&a, &b) in a_rest.iter().zip(b_rest) {
                sums[0] = simd.mul_add_e_f64s(a, b, sums[0]);
            }
            let tails = (simd.partial_load_f64s(a_tail), simd.partial_load_f64s(b_tail));
            sums[3] = simd.mul_add_e_f64s(tails.0, tails.1, sums[3]);
            let halves = (simd.add_f64s(sums[0], sums[1]), simd.add_f64s(sums[2], sums[3]));
            simd.reduce_sum_f64s(simd.add_f64s(halves.0, halves.1))
        }
    }
    assert_eq!(a.len(), b.len());
    Arch::new().dispatch(Dot(a, b))
}

/// y ← y + `scale` · x.
pub fn add_scaled(y: &mut [f64], scale: f64, x: &[f64]) {
    assert_eq!(y.len(), x.len());
    vectorized(
        #[inline(always)]
        || {
            for (y, x) in y.iter_mut().zip(x) {
                *y += scale * x;
            }
        },
    );
}

/// Asks for the memory that a reader of `values` will reach a few pages on.
///
/// A processor's own prefetcher starts anew at each page, and a loop that computes between its
/// reads then waits for memory about half of the time.
#[inline(always)]
pub fn read_ahead<T>(values: &[T]) {
    const DISTANCE: usize = 8192;
    for index in (0..values.len()).step_by(CACHE_LINE / size_of::<T>()) {
        prefetch(values, index + DISTANCE / size_of::<T>());
    }
}

/// max |xᵢ|, or 0 for no values.
pub fn max_abs(x: &[f64]) -> f64 {
    x.iter().fold(0.0, |largest, value| value.abs().max(largest))
}

/// eˣ for x ≤ 0, to two units in the last place, with no branch or call, so loops vectorise.
///
/// Write x = k ln 2 + r with |r| ≤ ½ ln 2. Then eˣ = 2ᵏ eʳ, and eʳ is its Taylor series to r¹³.
/// Results below 10⁻³⁰⁷ are flushed to 0.
#[inline(always)]
pub fn exp_of_negative(x: f64) -> f64 {
    // Adding 1.5 · 2⁵² rounds to an integer, and leaves that integer in the low bits.
    const ROUNDER: f64 = 6_755_399_441_055_744.0;
    // ln 2 in two parts; the first has so few bits that k times it is exact.
    const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
    const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;
    const INVERSE_FACTORIALS: [f64; 14] = {
        let mut terms = [1.0; 14];
        let mut k = 1;
        while k < 14 {
            terms[k] = terms[k - 1] / k as f64;
            k += 1;
        }
        terms
    };
    let rounded = x * std::f64::consts::LOG2_E + ROUNDER;
    let k = rounded - ROUNDER;
    let r = (x - k * LN_2_HIGH) - k * LN_2_LOW;
    let mut series = INVERSE_FACTORIALS[13];
    for power in (0..13).rev() {
        series = series * r + INVERSE_FACTORIALS[power];
    }
    let two_to_k = f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52);
    if x < -707.0 { 0.0 } else { series * two_to_k }
}

/// eˣ in the same way. Results above 10³⁰⁷ are infinite.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    if x > 709.0 { f64::INFINITY } else { exp_of_negative(x) }
}

/// ln(1 + x) for 0 ≤ x ≤ 1, to a few units in the last place, with no branch or call.
///
/// ln u = 2 atanh s = 2(s + s³/3 + …) for s = (u − 1)/(u + 1). Halving u = 1 + x when it is above
/// √2 keeps |s| under 0.172, where eleven terms suffice.
#[inline(always)]
pub(crate) fn ln_1p_of_unit(x: f64) -> f64 {
    let halve = x > std::f64::consts::SQRT_2 - 1.0;
    let s = if halve { x - 1.0 } else { x } / (x + if halve { 3.0 } else { 2.0 });
    let mut series = 0.0;
    for term in (0..11).rev() {
        series = series * (s * s) + 2.0 / f64::from(2 * term + 1);
    }
    s * series + if halve { std::f64::consts::LN_2 } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn dot_is_the_plain_sum(pairs in prop::collection::vec((-99..99, -99..99), 0..100)) {
            let (a, b): (Vec<_>, Vec<_>) =
                pairs.iter().map(|&(a, b)| (f64::from(a), f64::from(b))).unzip();
            prop_assert_eq!(dot(&a, &b), f64::from(pairs.iter().map(|&(a, b): &(i32, i32)| a * b).sum::<i32>()));
        }

        #[test]
        fn exp_matches_the_standard_library(power in -20.0..2.849) {
            let x = -10f64.powf(power);
            prop_assert!((exp_of_negative(x) / x.exp() - 1.0).abs() <= 2.0 * f64::EPSILON);
        }

        #[test]
        fn ln_1p_matches_the_standard_library(x in 1e-9..=1.0f64, power in 1..20) {
            let x = x.powi(power);
            prop_assert!((ln_1p_of_unit(x) / x.ln_1p() - 1.0).abs() <= 4.0 * f64::EPSILON);
        }
    }

    #[test]
    fn exp_at_its_ends() {
        assert_eq!([0.0, -800.0, f64::NEG_INFINITY].map(exp_of_negative), [1.0, 0.0, 0.0]);
    }
}
