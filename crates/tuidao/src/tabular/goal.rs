//! What a fit aims at, and how its rows may be split.
//!
//! A row carries its group or time beside its target. So the folds that tune a penalty, inside a
//! fold that scores it, keep the same rows together as the outer ones.

use tuidao_core::label::AnyLabel;
use tuidao_core::split::{KFold, Split};

use crate::workflow::{GroupKFold, TimeSeriesSplit};

/// What is known of a row besides its features.
#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    /// The target, or the index of its class.
    pub y: f64,
    /// The group or the time, where the [`Scheme`] has one.
    pub key: f64,
}

/// How rows are dealt to folds; the text is the column that decides.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Scheme {
    Shuffled,
    Grouped(String),
    Ordered(String),
}

#[derive(Clone, Debug)]
pub(super) struct Goal {
    /// In sorted order; empty for a regression.
    pub classes: Vec<AnyLabel>,
    pub scheme: Scheme,
    pub seed: u64,
}

impl Goal {
    pub fn classifies(&self) -> bool {
        !self.classes.is_empty()
    }

    /// How many numbers a prediction has.
    pub fn width(&self) -> usize {
        self.classes.len().max(1)
    }

    pub fn labels(&self, rows: &[Row]) -> Vec<&AnyLabel> {
        rows.iter().map(|row| &self.classes[row.y as usize]).collect()
    }

    /// Up to `wanted` folds; fewer, or none, if the rows are too few.
    ///
    /// A fold whose training rows have one class teaches nothing, and is left out.
    pub fn splits(&self, rows: &[Row], wanted: usize) -> Vec<Split> {
        let keys: Vec<f64> = rows.iter().map(|row| row.key).collect();
        let k = wanted.min(rows.len() / 2);
        let shuffled = KFold::new(k).shuffle(true).seed(self.seed);
        let splits = match self.scheme {
            Scheme::Shuffled if self.classifies() => shuffled.split_stratified(&self.labels(rows)),
            Scheme::Shuffled => shuffled.split(rows.len()),
            Scheme::Grouped(_) => GroupKFold::new(k.min(distinct(&keys).len())).split(&keys),
            Scheme::Ordered(_) => {
                TimeSeriesSplit::new(k.min(distinct(&keys).len() - 1)).split_by(&keys)
            }
        };
        let mut splits = splits.unwrap_or_default();
        splits.retain(|Split { train, .. }| {
            !self.classifies() || train.iter().any(|&row| rows[row].y != rows[train[0]].y)
        });
        splits
    }

    pub fn describe_folds(&self, count: usize) -> String {
        let folds = if count == 1 { "fold" } else { "folds" };
        match &self.scheme {
            Scheme::Shuffled if self.classifies() => {
                format!("{count} shuffled, stratified {folds}")
            }
            Scheme::Shuffled => format!("{count} shuffled {folds}"),
            Scheme::Grouped(name) => format!("{count} {folds} grouped by {name}"),
            Scheme::Ordered(name) => format!("{count} {folds} in order of {name}"),
        }
    }
}

pub(super) fn targets(rows: &[Row]) -> Vec<f64> {
    rows.iter().map(|row| row.y).collect()
}

/// The values that are not missing, once each and in rising order.
pub(super) fn distinct(values: &[f64]) -> Vec<f64> {
    let mut found: Vec<f64> = values.iter().filter(|v| !v.is_nan()).map(|v| v + 0.0).collect();
    found.sort_unstable_by(f64::total_cmp);
    found.dedup();
    found
}
