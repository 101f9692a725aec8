//! The split search for one feature of any kind, and the partition of a node by its result.

use tuidao_core::prelude::ColumnKind;

use super::buffer::grow_to;
use super::candidate::{RankRule, SplitCandidate};
use super::key_range::KeyRange;
use super::terms::NodeTerms;
use super::threshold::{LeafLimits, ThresholdSearch};
use super::zeros::MergedZeros;
use super::{categories, random};
use crate::ranks::{Ranks, SparseNode};
use crate::sample::Sample;

/// What the search in a feature found.
#[derive(Clone, Debug)]
pub enum SearchResult {
    /// The feature has one value in this node, and so in all below it.
    Constant,
    /// No allowed split is good enough.
    Nothing,
    Split(SplitCandidate),
}

/// What to look for.
#[derive(Clone, Copy)]
pub struct SplitSearch<'a> {
    pub node: &'a NodeTerms,
    pub samples: &'a [Sample],
    pub sparse: &'a SparseNode,
    pub limits: LeafLimits,
    /// The gain to beat.
    pub gain_to_beat: f64,
    /// Random bits, to draw one split in place of the search.
    pub draw: Option<u64>,
}

/// The buffers of one thread's searches.
#[derive(Default)]
pub struct SplitFinder {
    keys: Vec<u32>,
    thresholds: ThresholdSearch,
    right: Vec<Sample>,
    entries: Vec<[u32; 2]>,
    zeros: MergedZeros,
}

impl SplitFinder {
    pub fn search(&mut self, ranks: &Ranks, feature: usize, query: SplitSearch) -> SearchResult {
        let column = &ranks.columns[feature];
        let SplitSearch { mut node, samples, sparse, limits, gain_to_beat, draw } = query;
        let keys = if let Some((zero, stored)) = column.sparse() {
            let mut entries = sparse.entries(feature, stored, samples, &mut self.entries).iter();
            let places = entries.as_slice();
            if places.is_empty() {
                return SearchResult::Constant;
            }
            let pays = column.kind == ColumnKind::Number && 2 * places.len() < samples.len();
            match pays.then(|| self.zeros.merge(node, places, limits.rows)).flatten() {
                Some(bound) if bound + node.tolerance / 2.0 < gain_to_beat => {
                    return SearchResult::Nothing;
                }
                Some(_) => {
                    node = &self.zeros.node;
                    let keys = grow_to(&mut self.keys, node.terms.len());
                    keys.fill_with(|| entries.next().map_or(zero, |entry| entry[1]));
                    keys
                }
                None => {
                    let keys = grow_to(&mut self.keys, samples.len());
                    keys.fill(zero);
                    entries.for_each(|&[place, rank]| keys[place as usize] = rank);
                    keys
                }
            }
        } else {
            let keys = grow_to(&mut self.keys, samples.len());
            ranks.gather(feature, samples, keys);
            keys
        };
        let thresholds = &mut self.thresholds;
        let key_range = KeyRange::of(keys);
        if key_range.is_constant() {
            return SearchResult::Constant;
        }
        let best = match (column.kind, draw) {
            (ColumnKind::Number, None) => {
                thresholds.best(node, keys, key_range, limits, gain_to_beat).map(|cut| {
                    let rule = RankRule::between(cut.below, cut.above, cut.missing_left);
                    SplitCandidate { gain: cut.gain, rule }
                })
            }
            (ColumnKind::Number, Some(seed)) => random::threshold(
                thresholds,
                node,
                column,
                keys,
                key_range,
                limits,
                gain_to_beat,
                seed,
            ),
            (ColumnKind::Category, None) => {
                categories::best_subset(thresholds, node, keys, key_range, limits, gain_to_beat)
            }
            (ColumnKind::Category, Some(seed)) => {
                random::subset(thresholds, node, keys, key_range, limits, gain_to_beat, seed)
            }
        };
        best.map_or(SearchResult::Nothing, SearchResult::Split)
    }

    /// Moves the samples that go left to the front, and counts them. Each side keeps its order, so
    /// a node always reads a column from low addresses to high.
    pub fn partition(
        &mut self,
        ranks: &Ranks,
        feature: usize,
        rule: &RankRule,
        samples: &mut [Sample],
    ) -> usize {
        ranks.gather(feature, samples, grow_to(&mut self.keys, samples.len()));
        match *rule {
            RankRule::Between { below: rank, missing_left, .. }
            | RankRule::Threshold { rank, missing_left, .. } => {
                // Lowering every key by one wraps the missing ones round to the top.
                let shift = u32::from(missing_left == Some(false));
                self.partition_by(samples, |key| key.wrapping_sub(shift) <= rank - shift)
            }
            RankRule::Categories(ref sides) => {
                self.partition_by(samples, |key| sides[0].binary_search(&key).is_ok())
            }
        }
    }

    fn partition_by(&mut self, samples: &mut [Sample], goes_left: impl Fn(u32) -> bool) -> usize {
        let (right, mut n_left) = (grow_to(&mut self.right, samples.len()), 0);
        // Writing each sample to both sides, and keeping one, needs no branch.
        for (at, &key) in self.keys[..samples.len()].iter().enumerate() {
            let sample = samples[at];
            (samples[n_left], right[at - n_left]) = (sample, sample);
            n_left += usize::from(goes_left(key));
        }
        let n_right = samples.len() - n_left;
        samples[n_left..].copy_from_slice(&right[..n_right]);
        n_left
    }
}
