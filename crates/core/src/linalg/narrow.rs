//! Products of a tile of rows with itself or with one vector.
//!
//! A general matrix product packs its operands and works in blocks dozens of values wide. With one
//! vector or a few dozen columns most of that is padding, and these loops are twice as fast.

use faer::MatMut;
use pulp::{Arch, Simd, WithSimd};

use crate::simd::read_ahead;

/// The widths at which [`add_gram`] is used: it needs three whole vectors, and a tile in the cache.
pub(super) const GRAM_WIDTHS: std::ops::RangeInclusive<usize> = 24..=160;

/// Adds AᵀA to the lower triangle of `out`, where `rows` is A, row after row.
pub(super) fn add_gram(out: MatMut<f64>, rows: &[f64]) {
    struct Gram<'a>(MatMut<'a, f64>, &'a [f64]);
    impl WithSimd for Gram<'_> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            if S::REGISTER_COUNT >= 32 {
                gram::<S, 8>(simd, self.0, self.1)
            } else {
                gram::<S, 4>(simd, self.0, self.1)
            }
        }
    }
    Arch::new().dispatch(Gram(out, rows));
}

/// Covers the lower triangle with blocks of `COLUMNS` columns, one to three vectors high.
#[inline(always)]
fn gram<S: Simd, const COLUMNS: usize>(simd: S, mut out: MatMut<f64>, rows: &[f64]) {
    let width = out.ncols();
    for column in (0..width).step_by(COLUMNS) {
        let mut row = column;
        while row < width {
            row += match (width - row).div_ceil(S::F64_LANES) {
                1 => block::<S, 1, COLUMNS>(simd, &mut out, rows, (row, column)),
                2 | 4 => block::<S, 2, COLUMNS>(simd, &mut out, rows, (row, column)),
                _ => block::<S, 3, COLUMNS>(simd, &mut out, rows, (row, column)),
            };
        }
    }
}

/// Keeps the block at `first` in registers while the rows go by. Returns its height.
#[inline(always)]
fn block<S: Simd, const VECTORS: usize, const COLUMNS: usize>(
    simd: S,
    out: &mut MatMut<f64>,
    rows: &[f64],
    first: (usize, usize),
) -> usize {
    let (width, height) = (out.ncols(), VECTORS * S::F64_LANES);
    // A block that would stick out is moved back, and only its new sums are kept.
    let (i, j) = (first.0.min(width - height), first.1.min(width - COLUMNS));
    let mut sums = [[simd.splat_f64s(0.0); VECTORS]; COLUMNS];
    for row in rows.chunks_exact(width) {
        let (left, right) = (S::as_simd_f64s(&row[i..][..height]).0, &row[j..][..COLUMNS]);
        for column in 0..COLUMNS {
            let factor = simd.splat_f64s(right[column]);
            for k in 0..VECTORS {
                sums[column][k] = simd.mul_add_e_f64s(left[k], factor, sums[column][k]);
            }
        }
    }
    let finished = sums;
    for column in first.1..j + COLUMNS {
        let (sums, top): (&[f64], _) =
            (bytemuck::cast_slice(&finished[column - j]), first.0.max(column));
        let targets = out.as_mut().col_mut(column).iter_mut().skip(top);
        targets.zip(sums.iter().skip(top - i)).for_each(|(out, sum)| *out += sum);
    }
    height
}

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
    use faer::Mat;
    use proptest::prelude::*;

    use super::*;

    proptest! {
            #![proptest_config(ProptestConfig::with_cases(64))]

            #[test]
            fn kernels_equal_the_plain_sums(n in 0..20usize, p in 24..60usize, seed: u64) {
                let a: Vec<f64> = (0..(n + 2) * p).map(|at| (crate::random::hash(seed, &[at as u64]) % 9) as f64).collect();
                let (rows, v) = a.split_at(n * p);
                let (mut wide, mut scalar) = (Mat::zeros(p, p), Mat::zeros(p, p));
                add_gram(wide.as_mut(), rows);
                gram::<_, 4>(pulp::Scalar, scalar.as_mut(), rows);
                let plain = |i: usize, j: usize| rows.chunks(p).map(|row| row[i] * row[j] * f64::from(i >= j)).sum();
                prop_assert!(wide == Mat::<f64>::from_fn(p, p, plain) && scalar == wide);

                let p = 1 + seed as usize % p;
    let (rows, mut dots, mut combination) = (&rows[..n * p], vec![1.0; n], vec![1.0; p]);
                add_dots(&mut dots, rows, &v[..p]);
                add_combination(&mut combination, rows, &v[..n]);
                prop_assert!((0..n).all(|i| dots[i] == 1.0 + (0..p).map(|j| rows[i * p + j] * v[j]).sum::<f64>()));
                prop_assert!((0..p).all(|j| combination[j] == 1.0 + (0..n).map(|i| rows[i * p + j] * v[i]).sum::<f64>()));
            }
        }
}
