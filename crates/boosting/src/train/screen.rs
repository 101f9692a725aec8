//! A quick test that rules out most columns of a node, before their thresholds are scored.
//!
//! Only a column that beats the best so far matters, and of m columns about ln m do. The test keeps the
//! running totals in registers, and multiplies out the division in the score.

use super::fixed_point::GradientPair;
use super::gain::SplitEvaluator;

/// False only if no left child, `start` plus some leading `bins`, has an unconstrained score over `floor`.
///
/// The test leaves the memory idle, so it prefetches as many `upcoming` bins as it reads.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn may_beat(
    evaluator: &SplitEvaluator,
    start: GradientPair,
    bins: &[GradientPair],
    floor: f64,
    upcoming: &[GradientPair],
) -> bool {
    use std::arch::x86_64::{__m512i, _CMP_NLT_UQ};

    use tuidao_core::simd::prefetch;

    /// Covers the few roundings in which the two forms of the comparison differ.
    const MARGIN: f64 = 1.0 - 1e-14;

    let Some(simd) = pulp::x86::V4::try_new() else { return true };
    let (f, total, lambda) = (simd.avx512f, evaluator.total, evaluator.regularization.lambda);
    let bar = floor * (total.h as f64 + 2.0 * lambda) * MARGIN;
    let (eights, rest) = bins.as_chunks::<8>();
    simd.vectorize(
        #[inline(always)]
        move || {
            let (zero, lambda) = (f._mm512_setzero_si512(), f._mm512_set1_pd(lambda));
            let (total_g, total_h) = (f._mm512_set1_epi64(total.g), f._mm512_set1_epi64(total.h));
            let min_hessian = f._mm512_set1_epi64(evaluator.regularization.min_hessian);
            let mut running: __m512i = bytemuck::cast([[start.g, start.h]; 4]);
            let (mut beating, mut last) = (0, [GradientPair::default(); 8]);
            last[..rest.len()].copy_from_slice(rest);
            for (at, eight) in eights.iter().chain([&last]).enumerate() {
                prefetch(upcoming, 8 * at);
                prefetch(upcoming, 8 * at + 4);
                let mut halves: [__m512i; 2] = bytemuck::cast(eight.map(|bin| [bin.g, bin.h]));
                for four in &mut halves {
                    // Adding copies that are shifted by one bin and by two gives the running totals.
                    let sums = f._mm512_add_epi64(*four, f._mm512_alignr_epi64::<6>(*four, zero));
                    let sums = f._mm512_add_epi64(sums, f._mm512_alignr_epi64::<4>(sums, zero));
                    *four = f._mm512_add_epi64(sums, running);
                    running =
                        f._mm512_add_epi64(running, f._mm512_shuffle_i64x2::<0xff>(sums, sums));
                }
                let left_g = f._mm512_unpacklo_epi64(halves[0], halves[1]);
                let left_h = f._mm512_unpackhi_epi64(halves[0], halves[1]);
                let (right_g, right_h) =
                    (f._mm512_sub_epi64(total_g, left_g), f._mm512_sub_epi64(total_h, left_h));
                let a = f._mm512_add_pd(simd.avx512dq._mm512_cvtepi64_pd(left_h), lambda);
                let b = f._mm512_add_pd(simd.avx512dq._mm512_cvtepi64_pd(right_h), lambda);
                let difference = f._mm512_sub_pd(
                    f._mm512_mul_pd(simd.avx512dq._mm512_cvtepi64_pd(left_g), b),
                    f._mm512_mul_pd(simd.avx512dq._mm512_cvtepi64_pd(right_g), a),
                );
                beating |= f._mm512_mask_cmp_pd_mask::<_CMP_NLT_UQ>(
                    f._mm512_cmpge_epi64_mask(f._mm512_min_epi64(left_h, right_h), min_hessian),
                    f._mm512_mul_pd(difference, difference),
                    f._mm512_mul_pd(f._mm512_mul_pd(a, b), f._mm512_set1_pd(bar)),
                );
            }
            beating != 0
        },
    )
}

#[cfg(not(target_arch = "x86_64"))]
pub fn may_beat(
    _: &SplitEvaluator,
    _: GradientPair,
    _: &[GradientPair],
    _: f64,
    _: &[GradientPair],
) -> bool {
    true
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::gain::{Bounds, Regularization};
    use super::*;

    proptest! {
        #[test]
        fn no_better_column_is_ruled_out(
            pairs in prop::collection::vec((-1i64 << 55..1 << 55, 1..1i64 << 55), 3..40), lambda in 0.0..1e17,
        ) {
            let all = Vec::from_iter(pairs.into_iter().map(|(g, h)| GradientPair { g, h }));
            let regularization = Regularization { lambda, alpha: 0.0, gamma: 0.0, min_hessian: 1 << 54 };
            let evaluator = SplitEvaluator::new(regularization, GradientPair::total(&all), Bounds::within(0.0), false);
            let score = |end: usize| evaluator.unconstrained_score(GradientPair::total(&all[..=end]));
            let best = (1..all.len()).map(score).fold(0.0, f64::max);
            prop_assert!(best == 0.0 || may_beat(&evaluator, all[0], &all[1..], best.next_down(), &[]));
        }
    }
}
