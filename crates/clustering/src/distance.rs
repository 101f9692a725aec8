//! Euclidean distances from plain differences in `f64`: the accurate method behind the fast ones.
//!
//! A difference of nearby numbers is exact, so these lose nothing to an offset. Their sums have a
//! fixed order, so they give the same bits wherever they are inlined.

use pulp::{Arch, Simd, WithSimd};

/// From this length on, the vector kernel gains more than its call costs.
const LONG: usize = 64;

/// Squares in this range have neither underflowed nor overflowed.
pub const SAFE_SQUARES: std::ops::Range<f64> = 1e-290..f64::INFINITY;

/// ‖a − b‖².
#[inline(always)]
pub fn squared(a: &[f64], b: &[f64]) -> f64 {
    if a.len() >= LONG { long_squared(a, b) } else { short_squared(a, b) }
}

#[inline(always)]
fn short_squared(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut total = 0.0;
    if !a.is_empty() {
        let mut sums = [0.0; 8];
        for (a, b) in a.iter().zip(b) {
            for lane in 0..8 {
                sums[lane] += (a[lane] - b[lane]) * (a[lane] - b[lane]);
            }
        }
        total = sum_of_eight(sums);
    }
    for (a, b) in a_rest.iter().zip(b_rest) {
        total += (a - b) * (a - b);
    }
    total
}

/// The same with four vectors of sums, which hide the latency of the multiply-add.
#[inline(never)]
fn long_squared(a: &[f64], b: &[f64]) -> f64 {
    struct Squared<'a>(&'a [f64], &'a [f64]);
    impl WithSimd for Squared<'_> {
        type Output = f64;

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> f64 {
            let whole = self.0.len() - self.0.len() % (4 * S::F64_LANES);
            let ((a, a_rest), (b, b_rest)) = (self.0.split_at(whole), self.1.split_at(whole));
            let (a, b) =
                (S::as_simd_f64s(a).0.as_chunks::<4>().0, S::as_simd_f64s(b).0.as_chunks::<4>().0);
            let mut sums = [simd.splat_f64s(0.0); 4];
            for (a, b) in a.iter().zip(b) {
                for k in 0..4 {
                    let gap = simd.sub_f64s(a[k], b[k]);
                    sums[k] = simd.mul_add_e_f64s(gap, gap, sums[k]);
                }
            }
            let halves = (simd.add_f64s(sums[0], sums[1]), simd.add_f64s(sums[2], sums[3]));
            simd.reduce_sum_f64s(simd.add_f64s(halves.0, halves.1)) + short_squared(a_rest, b_rest)
        }
    }
    Arch::new().dispatch(Squared(a, b))
}

/// Adds in pairs, which takes three steps in place of seven.
#[inline(always)]
pub fn sum_of_eight(v: [f64; 8]) -> f64 {
    ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7]))
}

/// ‖a − b‖, also where its square is out of range.
#[inline(always)]
pub fn distance(a: &[f64], b: &[f64]) -> f64 {
    let square = squared(a, b);
    if SAFE_SQUARES.contains(&square) { square.sqrt() } else { rescaled_distance(a, b) }
}

#[cold]
fn rescaled_distance(a: &[f64], b: &[f64]) -> f64 {
    let gaps = || a.iter().zip(b).map(|(a, b)| (a - b).abs());
    let scale = scale_to_one(gaps().fold(0.0, f64::max));
    gaps().map(|gap| (gap * scale).powi(2)).sum::<f64>().sqrt() / scale
}

/// A power of two that brings `size` near 1. Multiplying by it rounds nothing.
pub fn scale_to_one(size: f64) -> f64 {
    let biased_exponent = (size.abs().to_bits() >> 52).clamp(23, 2023);
    if size == 0.0 { 1.0 } else { f64::from_bits((2046 - biased_exponent) << 52) }
}

/// Which centre is nearest to a row, and by how much.
#[derive(Clone, Copy, Debug)]
pub struct Nearest {
    /// The nearest centre; of equally near ones, the first.
    pub centre: usize,
    /// An upper bound on the distance to it.
    pub upper: f64,
    /// A lower bound on the distance to any other centre.
    pub lower: f64,
}

impl Nearest {
    /// From the [`distance`] to `centre` and the least to another, on rows of `width` values.
    #[inline(always)]
    pub fn measured(centre: usize, smallest: f64, second: f64, width: usize) -> Self {
        let rounding = rounding(width);
        Self { centre, upper: smallest * (1.0 + rounding), lower: second * (1.0 - rounding) }
    }
}

/// The most by which a [`distance`] on rows of `width` values is off, relatively.
#[inline(always)]
pub fn rounding(width: usize) -> f64 {
    (width + 4) as f64 * f64::EPSILON
}

/// The nearest to `row` of the `candidates` among `centres`.
#[inline(always)]
pub fn nearest(row: &[f64], centres: &[f64], candidates: impl Iterator<Item = usize>) -> Nearest {
    let mut found = Nearest { centre: 0, upper: f64::INFINITY, lower: f64::INFINITY };
    for centre in candidates {
        let distance = distance(row, &centres[centre * row.len()..][..row.len()]);
        if distance < found.upper {
            found = Nearest { centre, upper: distance, lower: found.upper };
        } else {
            found.lower = found.lower.min(distance);
        }
    }
    Nearest::measured(found.centre, found.upper, found.lower, row.len())
}
