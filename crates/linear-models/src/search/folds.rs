//! Scoring candidates on held-out folds.
//!
//! A fold is the same table with weight 0 on its held-out rows, so nothing is copied to fit it.

use rayon::prelude::*;
use tuidao_core::linalg::faer::Mat;
use tuidao_core::linalg::{as_rows, product};
use tuidao_core::matrix::{Matrix, Order};
use tuidao_core::moments::{Moments, Table};
use tuidao_core::split::{KFold, Split, select};
use tuidao_core::{Monitor, Weights, blocks};

use crate::design::subtract;
use crate::model::Fitted;
use crate::{Error, Result};

/// The folds of a cross-validation.
#[derive(Clone, Debug, PartialEq)]
pub enum Folds {
    /// This many folds of consecutive rows, counting the rows of positive weight.
    Count(usize),
    /// These splits, such as those of a shuffled [`KFold`].
    Given(Vec<Split>),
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

/// How a fold's mean squared error becomes its loss.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Loss {
    SquaredError,
    /// Divided by the held-out variance, which gives 1 − R².
    UnexplainedShare,
}

impl Folds {
    fn splits(&self, table: &Table) -> Result<Vec<Split>> {
        let n = table.x.nrows();
        match self {
            Self::Count(count) => {
                let rows: Vec<usize> = (0..n).filter(|&i| table.weights.get(i) > 0.0).collect();
                let among_rows = |split: Split| Split {
                    train: select(&rows, &split.train),
                    test: select(&rows, &split.test),
                };
                Ok(KFold::new(*count).split(rows.len())?.into_iter().map(among_rows).collect())
            }
            Self::Given(splits) => {
                let is_sound = |rows: &[usize]| {
                    rows.iter().all(|&i| i < n) && rows.iter().any(|&i| table.weights.get(i) > 0.0)
                };
                if !splits.is_empty()
                    && splits.iter().all(|split| is_sound(&split.train) && is_sound(&split.test))
                {
                    return Ok(splits.clone());
                }
                Err(Error::parameter(
                    "cv",
                    format!(
                        "needs splits whose two sides each have some weight, and rows below {n}"
                    ),
                ))
            }
        }
    }

    /// The loss, in each fold, of each candidate that `fit` returns.
    pub(super) fn losses(
        &self,
        table: &Table,
        loss: Loss,
        fit: impl Fn(&Table) -> Result<Vec<Fitted>> + Sync,
    ) -> Result<Vec<Vec<f64>>> {
        let fold = |split: &Split| {
            let mut counts = vec![0.0; table.x.nrows()];
            split.train.iter().for_each(|&i| counts[i] += 1.0);
            let weights = table.weights.scaled(counts.len(), |i| counts[i])?;
            held_out_losses(table, &split.test, &fit(&Table { weights: &weights, ..*table })?, loss)
        };
        let by_fold: Vec<Result<Vec<f64>>> = self.splits(table)?.par_iter().map(fold).collect();
        let by_fold: Vec<Vec<f64>> = by_fold.into_iter().collect::<Result<_>>()?;
        Ok((0..by_fold[0].len())
            .map(|candidate| by_fold.iter().map(|fold| fold[candidate]).collect())
            .collect())
    }
}

/// The loss on `rows` of each of `fits`, which share a centre.
fn held_out_losses(table: &Table, rows: &[usize], fits: &[Fitted], loss: Loss) -> Result<Vec<f64>> {
    let (p, y) = (table.x.ncols(), select(table.targets[0], rows));
    let weights: Vec<f64> = rows.iter().map(|&i| table.weights.get(i)).collect();
    let weights = Weights::new(Some(&weights), rows.len())?;
    let slopes = Mat::from_fn(p, fits.len(), |j, k| fits[k].function.coef[j]);
    let block = |range: std::ops::Range<usize>| {
        let mut tile = vec![0.0; range.len() * p];
        for (&i, out) in rows[range.clone()].iter().zip(tile.chunks_exact_mut(p)) {
            table.x.copy_block(i..i + 1, 0..p, Order::RowMajor, out);
        }
        subtract(&mut tile, &fits[0].function.centre, Order::RowMajor);
        let scores = product(as_rows(&tile, p), slopes.as_ref());
        let error = |(k, fit): (usize, &Fitted)| {
            let square = |(i, score): (usize, &f64)| {
                weights.get(i) * (y[i] - fit.function.level - score).powi(2)
            };
            range.clone().zip(scores.col_as_slice(k)).map(square).sum::<f64>()
        };
        Ok(fits.iter().enumerate().map(error).collect::<Vec<f64>>())
    };
    let errors = blocks::summarise(rows.len(), 256, block, |a, b| {
        a.iter().zip(b).map(|(a, b)| a + b).collect()
    })?;
    if loss == Loss::SquaredError {
        return Ok(errors.iter().map(|error| error / weights.total()).collect());
    }
    let column = Matrix::from_columns(&y, y.len(), 1)?;
    let spread = Moments::of(&Table::new(&column, &weights), &Monitor::default())?.squares[0];
    Ok(errors
        .iter()
        .map(|&error| if spread > 0.0 { error / spread } else { f64::from(error > 0.0) })
        .collect())
}
