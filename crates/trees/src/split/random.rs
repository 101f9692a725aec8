//! The one split that extra trees draw in a feature.
//!
//! A threshold is uniform between the node's least and greatest value; a category goes either way
//! with equal odds. The two sides become the keys 1 and 2 of an ordered feature, whose search then
//! scores the split and finds the better side for missing values.

use tuidao_core::random::hash;

use super::candidate::{RankRule, SplitCandidate};
use super::categories::number_keys;
use super::key_range::KeyRange;
use super::terms::NodeTerms;
use super::threshold::{LeafLimits, ThresholdSearch};
use crate::ranks::{Column, MISSING};

const FEW_ROWS: usize = 48;

/// A split at a random threshold, if it is allowed and gains more than `gain_to_beat`. Overwrites `keys`.
#[allow(clippy::too_many_arguments)]
pub fn threshold(
    thresholds: &mut ThresholdSearch,
    node: &NodeTerms,
    column: &Column,
    keys: &mut [u32],
    key_range: KeyRange,
    limits: LeafLimits,
    gain_to_beat: f64,
    seed: u64,
) -> Option<SplitCandidate> {
    let values = &column.values[key_range.low as usize..=key_range.high as usize];
    let (low, high) = (values[0], values[values.len() - 1]);
    let share = (seed >> 11) as f64 / (1u64 << 53) as f64;
    // Halves, since the whole distance may overflow.
    let half_step = share * (high / 2.0 - low / 2.0);
    let drawn = low + half_step + half_step;
    let threshold = if drawn < high { drawn } else { low };
    // Each step of a binary search waits for memory. A few rows can all be looked up at once.
    let rank = if keys.len() <= FEW_ROWS {
        let below = |&key: &u32| key * u32::from(column.values[key as usize] <= threshold);
        keys.iter().map(below).fold(key_range.low, u32::max)
    } else {
        key_range.low + values[1..].partition_point(|&value| value <= threshold) as u32
    };

    keys.iter_mut().for_each(|key| *key = u32::from(*key != MISSING) + u32::from(*key > rank));
    let cut = thresholds.best(
        node,
        keys,
        KeyRange { low: 1, high: 2, ..key_range },
        limits,
        gain_to_beat,
    )?;
    let rule = match cut.above {
        MISSING => RankRule::between(key_range.high, MISSING, cut.missing_left),
        _ => RankRule::Threshold { rank, threshold, missing_left: cut.missing_left },
    };
    Some(SplitCandidate { gain: cut.gain, rule })
}

/// A split at a random subset, if it is allowed and gains more than `gain_to_beat`. Overwrites `keys`.
pub fn subset(
    thresholds: &mut ThresholdSearch,
    node: &NodeTerms,
    keys: &mut [u32],
    key_range: KeyRange,
    limits: LeafLimits,
    gain_to_beat: f64,
    seed: u64,
) -> Option<SplitCandidate> {
    let (present, numbers) = number_keys(keys, key_range);
    let toss = |attempt: u64| -> Vec<bool> {
        (0..present.len()).map(|number| hash(seed, &[attempt, number as u64]) & 1 == 0).collect()
    };
    // An attempt leaves a side empty with a chance of at most one half.
    let left = (0..).map(toss).find(|left| left.contains(&!left[0]))?;
    for (key, &number) in keys.iter_mut().zip(&numbers) {
        *key = 2 - u32::from(left[number as usize]);
    }
    let cut = thresholds.best(
        node,
        keys,
        KeyRange { low: 1, high: 2, has_missing: false },
        limits,
        gain_to_beat,
    )?;
    Some(SplitCandidate {
        gain: cut.gain,
        rule: RankRule::categories(&present, |number| left[number]),
    })
}
