//! Scoring candidates on held-out folds.
//!
//! A fold is the same table with weight 0 on its held-out rows, so nothing is copied to fit it.

use serde::{Deserialize, Serialize};
use tuidao_core::linalg::faer::Mat;
use tuidao_core::linalg::{as_rows, ensure_matrices, product};
use tuidao_core::matrix::{Matrix, Order};
use tuidao_core::moments::{Moments, Table};
use tuidao_core::split::{Grouping, KFold, Split, select};
use tuidao_core::{Error, Monitor, Result, Weights, blocks, memory, parallel};

use crate::model::Solution;
use crate::vectors::{subtract, sum};

/// The folds of a cross-validation.
///
/// In a settings file they are a count, or a list of pairs of training and test rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "FoldsRecord", into = "FoldsRecord")]
pub enum Folds {
    /// This many folds of consecutive rows, or folds that respect the rows' groups or times.
    Count(usize),
    /// These splits, such as those of a shuffled [`KFold`]. They grow with the rows, so a model does
    /// not keep them: its settings have an empty list.
    Given(Vec<Split>),
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a count, or a list of pairs of training and test rows")]
enum FoldsRecord {
    Count(usize),
    Given(Vec<(Vec<usize>, Vec<usize>)>),
}

impl From<FoldsRecord> for Folds {
    fn from(record: FoldsRecord) -> Self {
        match record {
            FoldsRecord::Count(count) => Self::Count(count),
            FoldsRecord::Given(pairs) => {
                Self::Given(pairs.into_iter().map(|(train, test)| Split { train, test }).collect())
            }
        }
    }
}

impl From<Folds> for FoldsRecord {
    fn from(folds: Folds) -> Self {
        match folds {
            Folds::Count(count) => Self::Count(count),
            Folds::Given(splits) => {
                Self::Given(splits.into_iter().map(|Split { train, test }| (train, test)).collect())
            }
        }
    }
}

impl Default for Folds {
    fn default() -> Self {
        Self::Count(5)
    }
}

impl From<usize> for Folds {
    fn from(count: usize) -> Self {
        Self::Count(count)
    }
}

impl From<Vec<Split>> for Folds {
    fn from(splits: Vec<Split>) -> Self {
        Self::Given(splits)
    }
}

impl Folds {
    /// The folds as a model keeps them.
    pub(super) fn without_rows(self) -> Self {
        if let Self::Given(_) = self { Self::Given(Vec::new()) } else { self }
    }

    /// Counted folds keep the shares of the `strata`, of which each row has one.
    pub(super) fn splits<S: Ord + Clone>(
        self,
        strata: &[S],
        weights: &Weights,
        grouping: &Grouping,
    ) -> Result<Vec<Split>> {
        let (n, has_weight) = (strata.len(), |&i: &usize| weights.get(i) > 0.0);
        let is_sound = |rows: &[usize]| rows.iter().all(|&i| i < n) && rows.iter().any(has_weight);
        let are_sound = |splits: &[Split]| {
            splits.iter().all(|split| is_sound(&split.train) && is_sound(&split.test))
        };
        let problem = match self {
            Self::Count(count) => {
                let splits = grouping.k_fold(&KFold::new(count), strata)?;
                if are_sound(&splits) {
                    return Ok(splits);
                }
                // Some fold has no weight, so divide only the rows that have.
                let rows: Vec<usize> = (0..n).filter(has_weight).collect();
                let splits =
                    grouping.select(&rows).k_fold(&KFold::new(count), &select(strata, &rows))?;
                let renumbered = |split: &Split| Split {
                    train: select(&rows, &split.train),
                    test: select(&rows, &split.test),
                };
                return Ok(splits.iter().map(renumbered).collect());
            }
            Self::Given(splits) if splits.is_empty() => {
                "has no splits; a model file does not keep them, so give them again".into()
            }
            Self::Given(splits) if are_sound(&splits) => return Ok(splits),
            Self::Given(_) => {
                format!("needs splits whose two sides each have some weight, and rows below {n}")
            }
        };
        Err(Error::parameter("cv", problem))
    }
}

/// How a fold's mean squared error becomes its loss.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum FoldLoss {
    SquaredError,
    /// Divided by the held-out variance, which gives 1 − R².
    UnexplainedShare,
}

/// The held-out loss of each of some fits.
pub(super) type Scorer<'a> = dyn Fn(&[Solution]) -> Result<Vec<f64>> + 'a;

/// For each candidate that `fit` scores, its loss in each fold.
pub(super) fn fold_losses(
    table: &Table,
    splits: &[Split],
    loss: FoldLoss,
    fit: impl Fn(&Table, &Scorer) -> Result<Vec<f64>> + Sync,
) -> Result<Vec<Vec<f64>>> {
    let fold = |split: &Split| {
        let mut counts: Vec<f64> = memory::zeros(table.x.nrows())?;
        split.train.iter().for_each(|&i| counts[i] += 1.0);
        let weights = table.weights.scaled(counts.len(), |i| counts[i])?;
        let score = |fits: &[Solution]| held_out_losses(table, &split.test, fits, loss);
        fit(&Table { weights: &weights, ..*table }, &score)
    };
    by_candidate(splits, fold)
}

/// For each candidate, the loss that `fold` gives it in each of `splits`.
pub(super) fn by_candidate(
    splits: &[Split],
    fold: impl Fn(&Split) -> Result<Vec<f64>> + Sync + Send,
) -> Result<Vec<Vec<f64>>> {
    let by_fold: Vec<Vec<f64>> = parallel::try_map(splits.iter(), 1, fold)?;
    let of_candidate = |candidate: usize| by_fold.iter().map(|fold| fold[candidate]).collect();
    Ok((0..by_fold[0].len()).map(of_candidate).collect())
}

/// The loss on `rows` of each of `fits`, which share a centre.
fn held_out_losses(
    table: &Table,
    rows: &[usize],
    fits: &[Solution],
    loss: FoldLoss,
) -> Result<Vec<f64>> {
    let (p, y) = (table.x.ncols(), select(table.targets[0], rows));
    let weights = table.weights.select(rows)?;
    let stored = table.x.sparse().map(|x| x.rows()).transpose()?;
    let n_dense = if stored.is_some() { 0 } else { p };
    ensure_matrices(1, n_dense, fits.len())?;
    let slopes = Mat::from_fn(n_dense, fits.len(), |j, k| fits[k].function.coef[j]);
    let block = |range: std::ops::Range<usize>| {
        if let Some(stored) = stored {
            let error = |fit: &Solution| {
                let residual = |i: usize| y[i] - fit.function.at_sparse(stored.lane(rows[i]));
                range.clone().map(|i| weights.get(i) * residual(i).powi(2)).sum::<f64>()
            };
            return Ok(fits.iter().map(error).collect());
        }
        let mut tile = memory::zeros(range.len() * p)?;
        for (&i, out) in rows[range.clone()].iter().zip(tile.chunks_exact_mut(p)) {
            table.x.copy_block(i..i + 1, 0..p, Order::RowMajor, out);
        }
        subtract(&mut tile, &fits[0].function.centre, Order::RowMajor);
        let scores = product(as_rows(&tile, p), slopes.as_ref());
        let error = |(k, fit): (usize, &Solution)| {
            let square = |(i, score): (usize, &f64)| {
                weights.get(i) * (y[i] - fit.function.centred_intercept - score).powi(2)
            };
            range.clone().zip(scores.col_as_slice(k)).map(square).sum::<f64>()
        };
        Ok(fits.iter().enumerate().map(error).collect::<Vec<f64>>())
    };
    let errors = blocks::summarise(rows.len(), 256, block, sum)?;
    if loss == FoldLoss::SquaredError {
        return Ok(errors.iter().map(|error| error / weights.total()).collect());
    }
    let column = Matrix::from_columns(&y, y.len(), 1)?;
    let total_squares =
        Moments::of(&Table::new(&column, &weights), &Monitor::default())?.squares[0];
    Ok(errors
        .iter()
        .map(
            |&error| {
                if total_squares > 0.0 { error / total_squares } else { f64::from(error > 0.0) }
            },
        )
        .collect())
}
