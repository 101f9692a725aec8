//! The best subset of a feature's categories, by Fisher's ordering of their mean targets.
//!
//! There are 2ᶜ subsets of c categories. But for regression and for two classes, the gain is a
//! convex function of the left side's sums (W_L, S), so it is greatest at a corner of the polygon
//! that all subsets span. The corners are the subsets that a threshold on the categories' mean
//! target gives. So sort the categories by their mean, and cut them like an ordered feature.
//!
//! With more classes no such order exists. Each of the heaviest classes is then set against the
//! rest in turn, and the cuts in its order are scored by the true loss. So it is with several targets,
//! for those that vary most. Missing is one more category.

use super::candidate::{RankRule, SplitCandidate};
use super::key_range::KeyRange;
use super::terms::{Loss, NodeTerms, Term};
use super::threshold::{LeafLimits, ThresholdSearch};

/// The most classes that are each set against the rest. Each costs one more search.
const MAX_ORDERINGS: usize = 8;

/// The best split of `node`, whose rows have `keys`, if its gain is above `gain_to_beat`.
pub fn best_subset(
    thresholds: &mut ThresholdSearch,
    node: &NodeTerms,
    keys: &[u32],
    key_range: KeyRange,
    limits: LeafLimits,
    mut gain_to_beat: f64,
) -> Option<SplitCandidate> {
    let (present, numbers) = number_keys(keys, key_range);
    let mut best = None;
    for k in leading_outputs(node) {
        let mut sums = vec![Term::default(); present.len()];
        for (&number, term) in numbers.iter().zip(&node.terms) {
            let sum = &mut sums[number as usize];
            sum.weight += term.weight;
            sum.value += match node.kind {
                Loss::Squares => term.value,
                Loss::Several(width) => node.deviations_of(*term, width)[k],
                Loss::Classes(..) => f64::from(term.class() == k) * term.weight,
            };
        }
        let mean = |number: usize| sums[number].value / sums[number].weight;
        let mut order: Vec<usize> = (0..present.len()).collect();
        order.sort_by(|&a, &b| mean(a).total_cmp(&mean(b)));
        let mut places = vec![0; present.len()];
        order.iter().zip(1..).for_each(|(&number, place)| places[number] = place);

        let keys: Vec<u32> = numbers.iter().map(|&number| places[number as usize]).collect();
        let key_range = KeyRange { low: 1, high: present.len() as u32, has_missing: false };
        if let Some(cut) = thresholds.best(node, &keys, key_range, limits, gain_to_beat) {
            let goes_left = |number: usize| places[number] <= cut.below;
            best = Some(SplitCandidate {
                gain: cut.gain,
                rule: RankRule::categories(&present, goes_left),
            });
            gain_to_beat = cut.gain + node.tolerance;
        }
    }
    best
}

/// The distinct `keys` in rising order, and the place of each key among them.
pub fn number_keys(keys: &[u32], key_range: KeyRange) -> (Vec<u32>, Vec<u32>) {
    // A table over the range costs more than a sort once most of its slots would be empty.
    if key_range.len() > 8 * keys.len() {
        let mut present = keys.to_vec();
        present.sort_unstable();
        present.dedup();
        let number = |key: &u32| present.partition_point(|other| other < key) as u32;
        let numbers = keys.iter().map(number).collect();
        return (present, numbers);
    }
    let (mut numbers, mut present) = (vec![0; key_range.len()], Vec::new());
    keys.iter().for_each(|&key| numbers[key_range.slot(key)] = 1);
    for (slot, number) in numbers.iter_mut().enumerate().filter(|(_, seen)| **seen == 1) {
        *number = present.len() as u32;
        present.push(key_range.key(slot));
    }
    (present, keys.iter().map(|&key| numbers[key_range.slot(key)]).collect())
}

/// The classes or targets whose means order the categories.
fn leading_outputs(node: &NodeTerms) -> Vec<usize> {
    let (sizes, most) = match node.kind {
        Loss::Squares => return vec![0],
        Loss::Several(width) => {
            let loss = |k: usize| {
                node.terms
                    .iter()
                    .map(move |&term| node.deviations_of(term, width)[k].powi(2) / term.weight)
            };
            (Vec::from_iter((0..width).map(|k| loss(k).sum::<f64>())), MAX_ORDERINGS)
        }
        Loss::Classes(_, count) => (
            Vec::from_iter(node.classes.iter().map(|class| class.1)),
            if count == 2 { 1 } else { MAX_ORDERINGS },
        ),
    };
    let mut largest = Vec::from_iter(0..sizes.len());
    largest.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
    largest.truncate(most);
    largest
}
