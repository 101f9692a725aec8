//! The folds of cross-validation: outer ones that score a model, and inner ones that tune it.
//!
//! Both come from the training data's [`Grouping`], so both keep the same rows together.

use tuidao_core::Result;
use tuidao_core::prelude::*;
use tuidao_core::split::{Grouping, KFold, Split, select};

use crate::duplicates;
use crate::target::{Task, distinct};

/// From this many rows on, one held-out fifth is precise enough to tune with.
pub(crate) const MANY_ROWS: usize = 20_000;

/// How rows are dealt to folds, for the reports. The text is the column that decides.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum FoldScheme {
    /// `n_duplicates` rows repeat an earlier one, and stay in its fold.
    Shuffled {
        n_duplicates: usize,
    },
    Grouped(String),
    Ordered(String),
}

impl FoldScheme {
    pub fn describe(&self, count: usize, task: Task) -> String {
        let folds = if count == 1 { "fold" } else { "folds" };
        let stratified = if task == Task::Classification { ", stratified" } else { "" };
        match self {
            Self::Shuffled { n_duplicates: 0 } => format!("{count} shuffled{stratified} {folds}"),
            Self::Shuffled { n_duplicates } => format!(
                "{count} shuffled{stratified} {folds} that keep {n_duplicates} duplicate row(s) \
                 with their originals"
            ),
            Self::Grouped(name) => format!("{count} {folds} grouped by {name}"),
            Self::Ordered(name) => format!("{count} {folds} in order of {name}"),
        }
    }
}

/// The grouping by the named `groups`, if there are any, that also never parts duplicate rows.
pub(crate) fn keeping_duplicates_together(
    x: &Matrix,
    y: &[f64],
    groups: Option<(&str, Vec<f64>)>,
    monitor: &Monitor,
) -> Result<(FoldScheme, Grouping)> {
    let originals = duplicates::find(x, y, monitor)?;
    let Some((name, groups)) = groups else {
        let is_duplicate = |&(row, &original): &(usize, &usize)| row != original;
        let n_duplicates = originals.iter().flatten().enumerate().filter(is_duplicate).count();
        let grouping = originals.map_or(Grouping::Independent, Grouping::Groups);
        return Ok((FoldScheme::Shuffled { n_duplicates }, grouping));
    };
    let merged = originals.and_then(|originals| duplicates::merge_groups(&groups, &originals));
    let grouping =
        merged.map_or_else(|| Grouping::groups(&groups), |all| Grouping::groups(&all))?;
    Ok((FoldScheme::Grouped(name.into()), grouping))
}

/// Up to `wanted` folds, stratified for classes; fewer, or none, if the rows or groups are too few.
pub(crate) fn k_fold(
    grouping: &Grouping,
    y: &[f64],
    task: Task,
    wanted: usize,
    seed: u64,
) -> Vec<Split> {
    let stratum = |&y: &f64| if task == Task::Classification { y as u32 } else { 0 };
    let k_fold = KFold::new(wanted.min(y.len() / 2)).shuffle(true).seed(seed);
    grouping.k_fold(&k_fold, &y.iter().map(stratum).collect::<Vec<_>>()).unwrap_or_default()
}

/// Up to `wanted` folds for tuning, or one for many rows.
///
/// They leave out what every candidate would score alike: a fold whose training rows have one
/// class, and test rows of a class that the training rows lack.
pub(crate) fn for_tuning(
    data: &TrainingData<f64>,
    task: Task,
    wanted: usize,
    seed: u64,
) -> Vec<Split> {
    let (y, has_many_rows) = (data.y(), data.n_rows() >= MANY_ROWS);
    let mut splits = k_fold(data.grouping(), y, task, if has_many_rows { 5 } else { wanted }, seed);
    if task == Task::Classification {
        splits.retain_mut(|Split { train, test }| {
            let seen = distinct(&select(y, train));
            test.retain(|&row| seen.binary_search_by(|class| class.total_cmp(&y[row])).is_ok());
            seen.len() > 1 && !test.is_empty()
        });
    }
    if has_many_rows {
        splits.drain(..splits.len().saturating_sub(1));
    }
    splits
}
