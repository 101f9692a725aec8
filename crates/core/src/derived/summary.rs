//! Learning derived features from summaries that merge, so that the rows may be on many machines.

use serde::{Deserialize, Serialize};

use super::features::{Derivation, DerivedFeatures, combine};
use super::level_sums::{LevelSums, Response, TrainingRows};
use crate::matrix::{ColumnKind, Matrix, Order, Schema};
use crate::stream::message::damaged;
use crate::{Monitor, Result, memory, parallel};

/// Of several targets, the first so many get statistics.
pub const MAX_SUMMARISED_TARGETS: usize = 16;

/// What some training rows say of one category, of two, or of two numbers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Summary {
    /// Of one category or two.
    Levels(LevelSums),
    /// Of the two columns of numbers.
    Numbers([usize; 2], [Spread; 2]),
}

/// The count, mean and sum of squared deviations of a column's values.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Spread {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Spread {
    fn of(rows: TrainingRows, column: usize) -> Self {
        let weighted = (0..rows.y.len()).filter(|&row| rows.weight(row) > 0.0);
        let values = weighted.map(|row| rows.x.get(row, column)).filter(|value| !value.is_nan());
        values
            .map(|mean| Self { count: 1.0, mean, squares: 0.0 })
            .fold(Self::default(), Self::merge)
    }

    /// Chan's update.
    fn merge(self, other: Self) -> Self {
        let (count, step) = (self.count + other.count, other.mean - self.mean);
        let share = other.count / count.max(1.0);
        let squares = self.squares + other.squares + step * self.count * share * step;
        Self { count, mean: self.mean + step * share, squares }
    }

    /// The first standard deviation over the second, or 1 if that is no scale.
    fn ratio(spreads: [Self; 2]) -> f64 {
        let [a, b] = spreads.map(|spread| (spread.squares / spread.count).sqrt());
        Some(a / b).filter(|ratio| ratio.is_normal()).unwrap_or(1.0)
    }
}

impl Summary {
    /// The summary of each of `sources`, which is one category of `schema`, two, or two numbers.
    pub fn of_each(
        sources: &[Vec<usize>],
        schema: &Schema,
        response: &Response,
        rows: TrainingRows,
        monitor: &Monitor,
    ) -> Result<Vec<Self>> {
        let summary = |columns: &Vec<usize>| {
            monitor.poll()?;
            match columns[..] {
                [a, b] if schema.kinds()[a] == ColumnKind::Number => {
                    Ok(Self::Numbers([a, b], [a, b].map(|column| Spread::of(rows, column))))
                }
                _ => LevelSums::of(columns, response, rows).map(Self::Levels),
            }
        };
        parallel::try_map(sources, 1, summary)
    }

    /// The summaries of the rows of all `parts`, each of which has the same sources.
    pub fn merge_all(mut parts: Vec<Vec<Self>>) -> Result<Vec<Self>> {
        // Merging by halves copies a level only log₂ times.
        if parts.len() < 2 {
            return Ok(parts.pop().unwrap_or_default());
        }
        let second = Self::merge_all(parts.split_off(parts.len() / 2))?;
        let merge = |pair| match pair {
            (Self::Levels(a), Self::Levels(b)) => a.merge(&b).map(Self::Levels),
            (Self::Numbers(columns, a), Self::Numbers(_, b)) => {
                Ok(Self::Numbers(columns, [a[0].merge(b[0]), a[1].merge(b[1])]))
            }
            _ => Err(damaged()),
        };
        Self::merge_all(parts)?.into_iter().zip(second).map(merge).collect()
    }

    /// The column and its number of levels, if it is of one category.
    fn single_category(&self) -> Option<(usize, usize)> {
        let Self::Levels(LevelSums { columns, keys, .. }) = self else { return None };
        let has_gaps = keys.last() == Some(&u32::MAX.into());
        (columns.len() == 1).then(|| (columns[0], keys.len() - usize::from(has_gaps)))
    }

    /// Whether it is of one category, which has at most `max_levels` and so needs no statistics.
    pub fn has_few_levels(&self, max_levels: usize) -> bool {
        self.single_category().is_some_and(|(_, n_levels)| n_levels <= max_levels)
    }
}

/// The categories that may have more than `max_levels`, each as a source for [`Summary::of_each`].
pub fn candidate_columns(schema: &Schema, max_levels: usize) -> Vec<Vec<usize>> {
    let may_have_more = |&j: &usize| !(1..=max_levels).contains(&schema.levels_of(j).len());
    schema.category_columns().filter(may_have_more).map(|column| vec![column]).collect()
}

/// The features that a model keeps.
pub fn learn(summaries: &[Summary]) -> DerivedFeatures {
    let derivation = |summary: &Summary| match *summary {
        Summary::Levels(ref sums) => Derivation::Levels(sums.table()),
        Summary::Numbers(columns, spreads) => {
            Derivation::Numbers { columns, factor: Spread::ratio(spreads) }
        }
    };
    DerivedFeatures(parallel::map(summaries, 1, derivation))
}

/// How each of `n_features` is split. A category that has statistics is split by its code.
pub fn training_kinds(
    summaries: &[Summary],
    schema: &Schema,
    n_features: usize,
) -> Vec<ColumnKind> {
    let mut kinds = schema.kinds().to_vec();
    for (column, _) in summaries.iter().filter_map(Summary::single_category) {
        kinds[column] = ColumnKind::Number;
    }
    kinds.resize(n_features, ColumnKind::Number);
    kinds
}

/// The derived features of `rows`. If those `are_summed` in `summaries`, they are cross-fitted.
pub fn training_features(
    summaries: &[Summary],
    rows: TrainingRows,
    are_summed: bool,
    monitor: &Monitor,
) -> Result<Matrix<'static>> {
    let n = rows.x.nrows();
    let features = |summary: &Summary| {
        monitor.poll()?;
        match *summary {
            Summary::Levels(ref sums) => sums.features(rows, are_summed),
            Summary::Numbers(columns, spreads) => {
                let (mut out, factor) = (memory::zeros(3 * n)?, Spread::ratio(spreads));
                for row in 0..n {
                    [out[row], out[n + row], out[2 * n + row]] =
                        combine(columns.map(|j| rows.x.get(row, j)), factor);
                }
                Ok(out)
            }
        }
    };
    let groups: Vec<Vec<f64>> = parallel::try_map(summaries, 1, features)?;
    let mut values = memory::with_capacity(groups.iter().map(Vec::len).sum())?;
    groups.into_iter().for_each(|group| values.extend(group));
    let width = values.len().checked_div(n).unwrap_or_else(|| learn(summaries).len());
    Matrix::new(values, n, width, Order::ColumnMajor)
}
