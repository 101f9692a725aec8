//! Further cuts in the quantile bins that hold outliers, a gap or a long tail.
//!
//! Bins of equal weight blend twenty rows at −9999 with the lowest real values, and a whole tail
//! into one. Such a bin is far wider than its neighbours. So the spare cuts go, one by one, where they
//! most lower the squared distance of values from their bin's mean, in units of the narrower
//! neighbour's width. Cutting a bin into weights a and b whose means lie d apart lowers it by
//! d²·ab/(a + b).

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// Gains that differ only in so many last bits tie, so that other units give the same cuts.
const IGNORED_BITS: u32 = 32;

/// The best cut of a bin. The greatest is the one to make next.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Cut {
    gain: u64,
    at: Reverse<usize>,
    start: usize,
    end: usize,
    /// The quantile bin that it lies in.
    origin: usize,
}

/// Adds up to `count` to the rising `cuts`, which are places among rising values with their weights.
pub fn cut_wide_bins(values: &[(f64, f64)], cuts: &mut Vec<usize>, count: usize) {
    if count == 0 {
        return;
    }
    let bounds: Vec<usize> = [0].iter().chain(&*cuts).chain([&values.len()]).copied().collect();
    // Widths are of halved values, as the whole range may overflow. They reach halfway to the next bin.
    let half = |place: usize| values[place.min(values.len() - 1)].0 / 2.0;
    let edge = |bound: usize| half(bound.saturating_sub(1)).midpoint(half(bound));
    let widths: Vec<f64> = bounds.windows(2).map(|bin| edge(bin[1]) - edge(bin[0])).collect();
    let total: f64 = values.iter().map(|value| value.1).sum();
    let best_cut = |bin: Range<usize>, origin: usize| {
        let neighbours = [origin.wrapping_sub(1), origin + 1].map(|other| widths.get(other));
        let unit = neighbours.into_iter().flatten().fold(widths[origin], |a, &b| a.min(b));
        let (at, gain) = two_means(&values[bin.clone()], total)?;
        let gain = rounded(gain * ((half(bin.end - 1) - half(bin.start)) / unit).powi(2));
        Some(Cut { gain, at: Reverse(bin.start + at), start: bin.start, end: bin.end, origin })
    };
    let bins = bounds.windows(2).enumerate();
    let mut heap: BinaryHeap<Cut> =
        bins.filter_map(|(k, bin)| best_cut(bin[0]..bin[1], k)).collect();
    for _ in 0..count {
        let Some(Cut { at: Reverse(at), start, end, origin, .. }) = heap.pop() else { break };
        cuts.push(at);
        heap.extend([start..at, at..end].into_iter().filter_map(|bin| best_cut(bin, origin)));
    }
    cuts.sort_unstable();
}

/// The bits of a gain, which order as it does, less the ignored ones.
fn rounded(gain: f64) -> u64 {
    (gain.abs().to_bits() + (1 << (IGNORED_BITS - 1))) >> IGNORED_BITS
}

/// The best place to cut `values`, if they are several, and its gain where their range is 1 and
/// `total` weighs 1.
fn two_means(values: &[(f64, f64)], total: f64) -> Option<(usize, f64)> {
    let (low, high) = (values[0].0 / 2.0, values[values.len() - 1].0 / 2.0);
    let (per_range, per_total) = (1.0 / (high - low), 1.0 / total);
    let scaled = values.iter().map(|&(x, w)| ((x / 2.0 - low) * per_range, w * per_total));
    let (weight, sum) = scaled.clone().fold((0.0, 0.0), |(n, s), (x, w)| (n + w, s + w * x));
    let (mut left_weight, mut left_sum, mut best) = (0.0, 0.0, None);
    for ((x, w), at) in scaled.zip(1..values.len()) {
        (left_weight, left_sum) = (left_weight + w, left_sum + w * x);
        let excess = left_sum * weight - sum * left_weight;
        let gain = excess * excess / (left_weight * (weight - left_weight) * weight);
        if gain.is_finite() && best.is_none_or(|(_, most)| rounded(gain) > rounded(most)) {
            best = Some((at, gain));
        }
    }
    best
}
