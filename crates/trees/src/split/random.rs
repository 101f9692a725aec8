//! The one split that extra trees draw in a feature.
//!
//! A threshold is uniform between the node's least and greatest value; a category goes either way
//! with equal odds. The two sides become the keys 1 and 2 of an ordered feature, whose search then
//! scores the split and finds the better side for missing values.

use tuidao_core::random::hash;

use super::categories::number_keys;
use super::line::Span;
use super::node::Node;
use super::ordered::{Cutter, LeafLimits};
use super::{Candidate, Question};
use crate::ranks::{Column, MISSING};

/// A split at a random threshold, if it is allowed and gains more than `floor`. Overwrites `keys`.
pub fn threshold(
    cutter: &mut Cutter,
    node: &Node,
    (column, keys, span): (&Column, &mut [u32], Span),
    limits: LeafLimits,
    floor: f64,
    seed: u64,
) -> Option<Candidate> {
    let values = &column.values[span.low as usize..=span.high as usize];
    let (low, high) = (values[0], values[values.len() - 1]);
    let share = (seed >> 11) as f64 / (1u64 << 53) as f64;
    // Halves, since the whole distance may overflow.
    let half_step = share * (high / 2.0 - low / 2.0);
    let drawn = low + half_step + half_step;
    let threshold = if drawn < high { drawn } else { low };
    let rank = span.low + values[1..].partition_point(|&value| value <= threshold) as u32;

    keys.iter_mut().for_each(|key| *key = u32::from(*key != MISSING) + u32::from(*key > rank));
    let cut = cutter.best(node, keys, Span { low: 1, high: 2, ..span }, limits, floor)?;
    let question = match cut.above {
        MISSING => Question::between(span.high, MISSING, cut.missing_left),
        _ => Question::At { rank, threshold, missing_left: cut.missing_left },
    };
    Some(Candidate { gain: cut.gain, question })
}

/// A split at a random subset, if it is allowed and gains more than `floor`. Overwrites `keys`.
pub fn subset(
    cutter: &mut Cutter,
    node: &Node,
    (keys, span): (&mut [u32], Span),
    limits: LeafLimits,
    floor: f64,
    seed: u64,
) -> Option<Candidate> {
    let (present, numbers) = number_keys(keys, span);
    let toss = |attempt: u64| -> Vec<bool> {
        (0..present.len()).map(|number| hash(seed, &[attempt, number as u64]) & 1 == 0).collect()
    };
    // At least every second attempt leaves neither side empty.
    let left = (0..).map(toss).find(|left| left.contains(&!left[0]))?;
    for (key, &number) in keys.iter_mut().zip(&numbers) {
        *key = 2 - u32::from(left[number as usize]);
    }
    let cut =
        cutter.best(node, keys, Span { low: 1, high: 2, has_missing: false }, limits, floor)?;
    Some(Candidate { gain: cut.gain, question: Question::among(&present, |number| left[number]) })
}
