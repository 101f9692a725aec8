//! Histogram-based split finding, with XGBoost's learned direction for missing values.
//!
//! A number is cut after one of its bins, so the left sums are running totals. Categories are put
//! in order of their leaf values, since the best of all 2ᵏ subsets is then a prefix (Fisher,
//! 1958). Either way, the missing values are tried on both sides.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};
use tuidao_core::random::hash;
use tuidao_core::simd::vectorized;

use super::binned::BinLayout;
use super::binning::Bins;
use super::fixed_point::GradientPair;
use super::gain::SplitEvaluator;
use super::histogram::GroupHistogram;
use super::sampling::{NodeColumns, uniform};
use super::screen::may_beat;
use super::sparse_codes::BinKey;
use super::sparse_histogram::SparseHistogram;
use crate::settings::BoosterParams;

/// Scores within this ratio tie. The earlier column wins, then missing values on the right, then
/// the lower threshold.
const TIE_RATIO: f64 = 1.0 + 1e-10;

/// The thresholds that a column offers under `random_splits`.
const N_RANDOM_THRESHOLDS: usize = 2;

/// A split in terms of bins.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SplitInfo {
    pub column: usize,
    pub rule: BinRule,
    pub missing_left: bool,
    /// The sums of the left child.
    pub left: GradientPair,
    pub score: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum BinRule {
    /// The bins up to this one go left.
    Threshold(usize),
    /// These rising bins go the way that missing values do not.
    Categories(Vec<usize>),
}

impl SplitInfo {
    /// Whether each bin goes left, for at least 256 bins.
    pub fn goes_left(&self, layout: &BinLayout) -> Vec<bool> {
        let missing = layout.columns[self.column].bins.missing();
        let mut goes_left = vec![self.missing_left; missing.max(255) + 1];
        match &self.rule {
            BinRule::Threshold(last) => {
                goes_left[..=*last].fill(true);
                goes_left[last + 1..missing].fill(false);
            }
            BinRule::Categories(bins) => {
                bins.iter().for_each(|&bin| goes_left[bin] = !self.missing_left)
            }
        }
        goes_left
    }
}

/// Finds one node's best split.
pub struct Splitter<'a> {
    pub params: &'a BoosterParams,
    pub layout: &'a BinLayout,
    /// That of the node's random thresholds.
    pub seed: u64,
    pub columns: NodeColumns,
    pub evaluator: SplitEvaluator,
}

/// Running totals and their scores.
#[derive(Default)]
struct Scratch {
    totals: Vec<GradientPair>,
    scores: Vec<f64>,
}

impl Splitter<'_> {
    /// The split of highest score in one `group`, if any is allowed.
    ///
    /// The `upcoming` histogram is the one that the caller reads next, and is prefetched meanwhile.
    pub fn best_split(
        &self,
        group: usize,
        histogram: &GroupHistogram,
        upcoming: Option<&GroupHistogram>,
    ) -> Option<SplitInfo> {
        let (all, listed) = (&self.layout.groups[group].columns, &self.columns.listed);
        let [start, end] =
            [all.start, all.end].map(|at| listed.partition_point(|&column| column < at));
        thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());
        let mut best = None;
        SCRATCH.with_borrow_mut(|scratch| {
            if let Some(sparse) = &histogram.sparse {
                return self.try_sparse_columns(sparse, scratch, &mut best);
            }
            vectorized(
                #[inline(always)]
                || {
                    for &column in &listed[start..end] {
                        let binned = &self.layout.columns[column];
                        let upcoming = upcoming.map_or(&[][..], |next| next.of(binned));
                        self.try_column(column, histogram.of(binned), upcoming, scratch, &mut best);
                    }
                },
            )
        });
        best
    }

    #[inline(always)]
    fn try_column(
        &self,
        column: usize,
        bins: &[GradientPair],
        upcoming: &[GradientPair],
        scratch: &mut Scratch,
        best: &mut Option<SplitInfo>,
    ) {
        let (&missing, bins) = bins.split_last().expect("it has a bin");
        let draw = uniform(hash(self.seed, &[column as u64]));
        match self.layout.columns[column].bins {
            Bins::Edges(_) if draw < self.params.random_splits => {
                let offset = draw / self.params.random_splits;
                self.try_random_thresholds(column, bins, missing, offset, best)
            }
            Bins::Edges(_) if self.is_hopeless(bins, upcoming, missing, best) => {}
            Bins::Edges(_) => self.try_thresholds(column, bins, missing, scratch, best),
            Bins::Categories(_) => self.try_subsets(column, bins, missing, best),
        }
    }

    /// Whether it is quick to see that no threshold among `bins` beats the `best`.
    #[inline(always)]
    fn is_hopeless(
        &self,
        bins: &[GradientPair],
        upcoming: &[GradientPair],
        missing: GradientPair,
        best: &Option<SplitInfo>,
    ) -> bool {
        let (Some(best), true) = (best, self.evaluator.is_unconstrained) else { return false };
        let floor = best.score * TIE_RATIO;
        !missing_directions(missing)
            .any(|(_, start)| may_beat(&self.evaluator, start, bins, floor, upcoming))
    }

    /// A column's listed bins show its best score at little cost. Only one that may win is written out
    /// in full, and searched as a dense one is.
    fn try_sparse_columns(
        &self,
        histogram: &SparseHistogram,
        scratch: &mut Scratch,
        best: &mut Option<SplitInfo>,
    ) {
        let (mut rest, mut all) = (&histogram.bins[..], Vec::new());
        for keys in histogram.keys.chunk_by(|a, b| a.column() == b.column()) {
            let (column, bins);
            (column, (bins, rest)) = (keys[0].column(), rest.split_at(keys.len()));
            let stored = GradientPair::total(bins);
            // One side of any split lies within the stored rows.
            if stored.h < self.evaluator.regularization.min_hessian
                || (keys.len() > 1 && !self.columns.contains(column))
                || !beats(self.score_bound(keys, bins, stored), best)
                || !self.columns.contains(column)
            {
                continue;
            }
            all.clear();
            all.resize(self.layout.columns[column].span.len(), GradientPair::default());
            keys.iter().zip(bins).for_each(|(key, &bin)| all[key.bin()] = bin);
            all[self.layout.absent_bin(column)] = self.evaluator.total - stored;
            self.try_column(column, &all, &[], scratch, best);
        }
    }

    /// At least the score of any split of a sparse column, whose `bins` add up to `stored`.
    #[inline(always)]
    fn score_bound(&self, keys: &[BinKey], bins: &[GradientPair], stored: GradientPair) -> f64 {
        if keys[keys.len() - 1].is_unordered() {
            return f64::INFINITY;
        }
        // A cut lies after a bin below the absent one, or before a bin above it.
        let (absent, mut running, mut bound) =
            (self.evaluator.total - stored, GradientPair::default(), 0.0f64);
        for (key, &bin) in keys.iter().zip(bins) {
            let left = running + if key.is_above_absent() { absent } else { bin };
            bound = bound.max(self.evaluator.score(left, 0));
            running += bin;
        }
        bound
    }

    /// Whether missing values go left: as `tried`, or if the node has none, to the heavier child.
    fn missing_left(&self, missing: GradientPair, tried: bool, left: GradientPair) -> bool {
        if missing.h > 0 {
            tried
        } else {
            left.h as f64 > (self.evaluator.total.h - left.h) as f64 * TIE_RATIO
        }
    }

    fn try_thresholds(
        &self,
        column: usize,
        bins: &[GradientPair],
        missing: GradientPair,
        scratch: &mut Scratch,
        best: &mut Option<SplitInfo>,
    ) {
        let n = bins.len();
        if scratch.totals.len() < n {
            *scratch = Scratch { totals: vec![GradientPair::default(); n], scores: vec![0.0; n] };
        }
        let (totals, scores) = (&mut scratch.totals[..n], &mut scratch.scores[..n]);
        let mut running = GradientPair::default();
        for (&bin, total) in bins.iter().zip(&mut *totals) {
            running += bin;
            *total = running;
        }
        for (tried_left, start) in missing_directions(missing) {
            let best_score = score_all(
                self.evaluator,
                self.params.monotone_direction(column),
                start,
                totals,
                scores,
            );
            if !beats(best_score, best) {
                continue;
            }
            let first =
                scores.iter().position(|&score| score * TIE_RATIO >= best_score).unwrap_or(0);
            let left = start + totals[first];
            // All thresholds in a run of empty bins divide these rows alike. The middle one is safest.
            let gap = bins[first + 1..].iter().position(|bin| bin.h > 0);
            let rule = BinRule::Threshold(gap.map_or(n - 1, |gap| first + gap / 2));
            let missing_left = self.missing_left(missing, tried_left, left);
            *best = Some(SplitInfo { column, rule, missing_left, left, score: best_score });
        }
    }

    /// Tries thresholds that are evenly spaced over the node's bins, from `offset` of a step on.
    #[inline(always)]
    fn try_random_thresholds(
        &self,
        column: usize,
        bins: &[GradientPair],
        missing: GradientPair,
        offset: f64,
        best: &mut Option<SplitInfo>,
    ) {
        let Some(low) = bins.iter().position(|bin| bin.h > 0) else { return };
        let high = bins.iter().rposition(|bin| bin.h > 0).unwrap_or(low);
        // A cut after the last bin parts the missing values from the rest.
        let step = (high - low + usize::from(missing.h > 0)) as f64 / N_RANDOM_THRESHOLDS as f64;
        let (mut running, mut next) = (GradientPair::default(), low);
        for k in 0..N_RANDOM_THRESHOLDS {
            let last = high.min(low + ((k as f64 + offset) * step) as usize);
            running += GradientPair::total(&bins[next..last + 1]);
            next = last + 1;
            for (tried_left, start) in missing_directions(missing) {
                let left = start + running;
                let score = self.evaluator.score(left, self.params.monotone_direction(column));
                if beats(score, best) {
                    let missing_left = self.missing_left(missing, tried_left, left);
                    let rule = BinRule::Threshold(last);
                    *best = Some(SplitInfo { column, rule, missing_left, left, score });
                }
            }
        }
    }

    fn try_subsets(
        &self,
        column: usize,
        bins: &[GradientPair],
        missing: GradientPair,
        best: &mut Option<SplitInfo>,
    ) {
        let value = |bin: GradientPair| {
            bin.g as f64 / (bin.h as f64 + self.evaluator.regularization.lambda)
        };
        let present = bins.iter().enumerate().filter(|(_, bin)| bin.h > 0);
        // Rounded to `f32`, values that differ only by rounding error keep the order of their codes.
        let scale = present
            .clone()
            .fold(f64::MIN_POSITIVE, |largest, (_, &bin)| largest.max(value(bin).abs()));
        let mut order: Vec<_> =
            present.map(|(at, &bin)| ((value(bin) / scale) as f32, at)).collect();
        order.sort_by(|a, b| a.0.total_cmp(&b.0));

        let (mut chosen, k) = (None, order.len());
        let mut best_score = best.as_ref().map_or(0.0, |best| best.score);
        let mut consider = |subset: std::ops::Range<usize>, sums: GradientPair| {
            for (tried_left, start) in missing_directions(missing) {
                let score = self.evaluator.score(start + sums, 0);
                if score > best_score * TIE_RATIO {
                    (best_score, chosen) =
                        (score, Some((subset.clone(), tried_left, start + sums)));
                }
            }
        };
        let (one_hot, max_listed) =
            (bins.len() < self.params.max_cat_to_onehot, self.params.max_cat_threshold);
        let mut running = GradientPair::default();
        for (at, &(_, bin)) in order.iter().enumerate() {
            running += bins[bin];
            if one_hot {
                consider(at..at + 1, bins[bin]);
            }
            if at + 1 == k || (!one_hot && (at + 1).min(k - at - 1) <= max_listed) {
                consider(0..at + 1, running);
            }
        }
        let Some((subset, tried_left, left)) = chosen else { return };
        let missing_left = self.missing_left(missing, tried_left, left);
        let listed = (0..k).filter(|at| subset.contains(at) != missing_left);
        let mut listed: Vec<usize> = listed.map(|at| order[at].1).collect();
        listed.sort_unstable();
        *best = Some(SplitInfo {
            column,
            rule: BinRule::Categories(listed),
            missing_left,
            left,
            score: best_score,
        });
    }
}

/// The best of the splits of successive groups.
pub fn best_of(splits: Vec<Option<SplitInfo>>) -> Option<SplitInfo> {
    splits
        .into_iter()
        .flatten()
        .fold(None, |best, split| if beats(split.score, &best) { Some(split) } else { best })
}

/// The sides to try for `missing`: whether it goes left, and what that adds to the left child.
fn missing_directions(missing: GradientPair) -> impl Iterator<Item = (bool, GradientPair)> {
    [(false, GradientPair::default()), (true, missing)]
        .into_iter()
        .take(1 + usize::from(missing.h > 0))
}

fn beats(score: f64, best: &Option<SplitInfo>) -> bool {
    score > best.as_ref().map_or(0.0, |best| best.score * TIE_RATIO)
}

/// Writes the score of each left child `start` + total, and returns the highest.
fn score_all(
    evaluator: SplitEvaluator,
    direction: i8,
    start: GradientPair,
    totals: &[GradientPair],
    scores: &mut [f64],
) -> f64 {
    vectorized(
        #[inline(always)]
        move || {
            // Scores are not negative, so they compare as their bits do; an integer maximum vectorises.
            let mut best_score = 0;
            for (&total, score) in totals.iter().zip(scores) {
                let left = start + total;
                *score = if evaluator.is_unconstrained {
                    evaluator.unconstrained_score(left)
                } else {
                    evaluator.constrained_score(left, direction)
                };
                best_score = best_score.max(score.to_bits());
            }
            f64::from_bits(best_score)
        },
    )
}
