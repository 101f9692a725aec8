//! Products of a tile of rows with one vector: BLAS's GEMV, plain and transposed.
//!
//! A general matrix product packs its operands and works in blocks dozens of values wide. With one
//! vector most of that is padding, and these loops are twice as fast.

use pulp::{Arch, Simd, WithSimd};

use crate::simd::read_ahead;

#[inline(always)]
fn load<S: Simd>(values: &[f64], at: usize) -> S::f64s {
    S::as_simd_f64s(&values[at..][..S::F64_LANES]).0[0]
}

/// `out[i]` += lane i · `v`, where `lanes` holds one finite lane as long as `v` after another.
pub fn add_dots(out: &mut [f64], lanes: &[f64], v: &[f64]) {
    struct Dots<'a>(&'a mut [f64], &'a [f64], &'a [f64]);
    impl WithSimd for Dots<'_> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            // A lane's tail is read as its last whole vector, against zeros where that overlaps.
            let (len, (v, tail)) = (self.2.len(), S::as_simd_f64s(self.2));
            let mut last = [simd.splat_f64s(0.0)];
            bytemuck::cast_slice_mut(&mut last)[S::F64_LANES - tail.len()..].copy_from_slice(tail);
            for (out, lane) in self.0.iter_mut().zip(self.1.chunks_exact(len)) {
                read_ahead(lane);
                let mut sum = simd.mul_f64s(load::<S>(lane, len - S::F64_LANES), last[0]);
                for (&x, &v) in S::as_simd_f64s(lane).0.iter().zip(v) {
                    sum = simd.mul_add_e_f64s(x, v, sum);
                }
                *out += simd.reduce_sum_f64s(sum);
            }
        }
    }
    arch_for(v.len()).dispatch(Dots(out, lanes, v));
}

/// `out` += Σᵢ `factors[i]` · lane i, where `lanes` holds one lane as long as `out` after another.
pub fn add_combination(out: &mut [f64], lanes: &[f64], factors: &[f64]) {
    struct Combination<'a>(&'a mut [f64], &'a [f64], &'a [f64]);
    impl WithSimd for Combination<'_> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let len = self.0.len();
            let (out, tail) = S::as_mut_simd_f64s(self.0);
            let mut last = [simd.splat_f64s(0.0)];
            for (lane, &factor) in self.1.chunks_exact(len).zip(self.2) {
                let factor = simd.splat_f64s(factor);
                for (out, &x) in out.iter_mut().zip(S::as_simd_f64s(lane).0) {
                    *out = simd.mul_add_e_f64s(x, factor, *out);
                }
                last[0] = simd.mul_add_e_f64s(load::<S>(lane, len - S::F64_LANES), factor, last[0]);
            }
            let last: &[f64] = bytemuck::cast_slice(&last);
            tail.iter_mut().rev().zip(last.iter().rev()).for_each(|(out, sum)| *out += sum);
        }
    }
    arch_for(out.len()).dispatch(Combination(out, lanes, factors));
}

/// Lanes that may be shorter than one vector are taken a value at a time.
fn arch_for(len: usize) -> Arch {
    if len >= 8 { Arch::new() } else { Arch::Scalar }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn kernels_equal_the_plain_sums(n in 0..20usize, p in 1..80usize, seed: u64) {
            let value = |at: usize| (crate::random::hash(seed, &[at as u64]) % 9) as f64;
            let values: Vec<f64> = (0..n * p + n.max(p)).map(value).collect();
            let (rows, v) = values.split_at(n * p);
            let (mut dots, mut combination) = (vec![1.0; n], vec![1.0; p]);
            add_dots(&mut dots, rows, &v[..p]);
            add_combination(&mut combination, rows, &v[..n]);
            for (i, dot) in dots.into_iter().enumerate() {
                prop_assert_eq!(dot, 1.0 + (0..p).map(|j| rows[i * p + j] * v[j]).sum::<f64>());
            }
            for (j, sum) in combination.into_iter().enumerate() {
                prop_assert_eq!(sum, 1.0 + (0..n).map(|i| rows[i * p + j] * v[i]).sum::<f64>());
            }
        }
    }
}
