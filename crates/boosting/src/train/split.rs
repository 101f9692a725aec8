//! The best split of a node, decided from its histogram alone.
//!
//! A number is cut after one of its bins, so the left sums are running totals. Categories are put
//! in order of their own best values, since the best of all 2ᵏ subsets is then a prefix (Fisher,
//! 1958). Either way, the missing values are tried on both sides.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};
use tuidao_core::simd::vectorized;

use super::edges::Bins;
use super::gain::Judge;
use super::histogram::Cells;
use super::sums::Sums;
use super::table::Layout;
use crate::settings::Settings;

/// Scores within this ratio tie. The earlier column wins, then missing values on the right, then
/// the lower threshold.
const TIE: f64 = 1.0 + 1e-10;

/// A split in terms of bins.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cut {
    pub column: usize,
    pub test: Test,
    pub missing_left: bool,
    /// The sums of the left child.
    pub left: Sums,
    pub score: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Test {
    /// The bins up to this one go left.
    UpTo(usize),
    /// These rising bins go the way that missing values do not.
    Listed(Vec<usize>),
}

impl Cut {
    /// Whether each bin goes left, for at least 256 bins.
    pub fn routes(&self, layout: &Layout) -> Vec<bool> {
        let missing = layout.columns[self.column].bins.missing();
        let mut routes = vec![self.missing_left; missing.max(255) + 1];
        match &self.test {
            Test::UpTo(last) => {
                routes[..=*last].fill(true);
                routes[last + 1..missing].fill(false);
            }
            Test::Listed(bins) => bins.iter().for_each(|&bin| routes[bin] = !self.missing_left),
        }
        routes
    }
}

/// The search in one node.
pub struct Search<'a> {
    pub settings: &'a Settings,
    pub layout: &'a Layout,
    /// The columns that the node may use, in rising order.
    pub columns: Vec<usize>,
    pub judge: Judge,
}

/// Running totals and their scores.
#[derive(Default)]
struct Scratch {
    totals: Vec<Sums>,
    scores: Vec<f64>,
}

impl Search<'_> {
    /// The cut of highest score in one `band`, if any is allowed.
    pub fn best(&self, band: usize, cells: &Cells) -> Option<Cut> {
        let all = &self.layout.bands[band].columns;
        let [start, end] =
            [all.start, all.end].map(|at| self.columns.partition_point(|&own| own < at));
        thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());
        let mut best = None;
        SCRATCH.with_borrow_mut(|scratch| {
            for &column in &self.columns[start..end] {
                let own = &self.layout.columns[column];
                let (&missing, bins) = cells.of(own).split_last().expect("it has a bin");
                match own.bins {
                    Bins::Edges(_) => {
                        self.try_thresholds(column, bins, missing, scratch, &mut best)
                    }
                    Bins::Categories(_) => self.try_subsets(column, bins, missing, &mut best),
                }
            }
        });
        best
    }

    /// Whether missing values go left: as `tried`, or if the node has none, to the heavier child.
    fn missing_left(&self, missing: Sums, tried: bool, left: Sums) -> bool {
        if missing.h > 0 {
            tried
        } else {
            left.h as f64 > (self.judge.total.h - left.h) as f64 * TIE
        }
    }

    fn try_thresholds(
        &self,
        column: usize,
        bins: &[Sums],
        missing: Sums,
        scratch: &mut Scratch,
        best: &mut Option<Cut>,
    ) {
        let n = bins.len();
        if scratch.totals.len() < n {
            *scratch = Scratch { totals: vec![Sums::default(); n], scores: vec![0.0; n] };
        }
        let (totals, scores) = (&mut scratch.totals[..n], &mut scratch.scores[..n]);
        let mut running = Sums::default();
        for (&bin, total) in bins.iter().zip(&mut *totals) {
            running += bin;
            *total = running;
        }
        for (tried_left, start) in homes(missing) {
            let top = score_all(self.judge, self.settings.sign(column), start, totals, scores);
            if !beats(top, best) {
                continue;
            }
            let first = scores.iter().position(|&score| score * TIE >= top).unwrap_or(0);
            let left = start + totals[first];
            // All cuts across a run of empty bins part these rows alike. The middle one is safest.
            let gap = bins[first + 1..].iter().position(|bin| bin.h > 0);
            let test = Test::UpTo(gap.map_or(n - 1, |gap| first + gap / 2));
            let missing_left = self.missing_left(missing, tried_left, left);
            *best = Some(Cut { column, test, missing_left, left, score: top });
        }
    }

    fn try_subsets(&self, column: usize, bins: &[Sums], missing: Sums, best: &mut Option<Cut>) {
        let value = |bin: Sums| bin.g as f64 / (bin.h as f64 + self.judge.penalty.lambda);
        let present = bins.iter().enumerate().filter(|(_, bin)| bin.h > 0);
        // Rounded to `f32`, values that differ only by rounding error keep the order of their codes.
        let scale =
            present.clone().fold(f64::MIN_POSITIVE, |top, (_, &bin)| top.max(value(bin).abs()));
        let mut order: Vec<_> =
            present.map(|(at, &bin)| ((value(bin) / scale) as f32, at)).collect();
        order.sort_by(|a, b| a.0.total_cmp(&b.0));

        let (mut chosen, k) = (None, order.len());
        let mut top = best.as_ref().map_or(0.0, |best| best.score);
        let mut consider = |part: std::ops::Range<usize>, sums: Sums| {
            for (tried_left, start) in homes(missing) {
                let score = self.judge.score(start + sums, 0);
                if score > top * TIE {
                    (top, chosen) = (score, Some((part.clone(), tried_left, start + sums)));
                }
            }
        };
        let (one_hot, most) =
            (bins.len() < self.settings.max_cat_to_onehot, self.settings.max_cat_threshold);
        let mut running = Sums::default();
        for (at, &(_, bin)) in order.iter().enumerate() {
            running += bins[bin];
            if one_hot {
                consider(at..at + 1, bins[bin]);
            }
            if at + 1 == k || (!one_hot && (at + 1).min(k - at - 1) <= most) {
                consider(0..at + 1, running);
            }
        }
        let Some((part, tried_left, left)) = chosen else { return };
        let missing_left = self.missing_left(missing, tried_left, left);
        let listed = (0..k).filter(|at| part.contains(at) != missing_left);
        let mut listed: Vec<usize> = listed.map(|at| order[at].1).collect();
        listed.sort_unstable();
        *best = Some(Cut { column, test: Test::Listed(listed), missing_left, left, score: top });
    }
}

/// The best of the cuts of successive bands.
pub fn best_of(cuts: Vec<Option<Cut>>) -> Option<Cut> {
    cuts.into_iter()
        .flatten()
        .fold(None, |best, cut| if beats(cut.score, &best) { Some(cut) } else { best })
}

/// The sides to try for `missing`: whether it goes left, and what that adds to the left child.
fn homes(missing: Sums) -> impl Iterator<Item = (bool, Sums)> {
    [(false, Sums::default()), (true, missing)].into_iter().take(1 + usize::from(missing.h > 0))
}

fn beats(score: f64, best: &Option<Cut>) -> bool {
    score > best.as_ref().map_or(0.0, |best| best.score * TIE)
}

/// Writes the score of each left child `start` + total, and returns the highest.
fn score_all(judge: Judge, sign: i8, start: Sums, totals: &[Sums], scores: &mut [f64]) -> f64 {
    vectorized(
        #[inline(always)]
        move || {
            // Scores are not negative, so they compare as their bits do; an integer maximum vectorises.
            let mut top = 0;
            for (&total, score) in totals.iter().zip(scores) {
                let left = start + total;
                *score = if judge.is_plain {
                    judge.plain_score(left)
                } else {
                    judge.bounded_score(left, sign)
                };
                top = top.max(score.to_bits());
            }
            f64::from_bits(top)
        },
    )
}
