//! Cross-validation: fit on some rows, score on the others.
//!
//! Settings get a copy of their fold's training rows and nothing else. So every step of a pipeline is
//! fitted inside the fold, and no mean, category or component can leak from the held-out rows.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use tuidao_core::fit::checked_shapes;
use tuidao_core::model::Evaluate;
use tuidao_core::prelude::*;
use tuidao_core::split::{Split, select};
use tuidao_core::{check, setters};

use crate::{Error, Result};

/// Rows on which to score a model.
#[derive(Debug)]
pub struct HeldOut<'a, Y> {
    /// The features.
    pub x: &'a Matrix<'a>,
    /// The targets or labels.
    pub y: &'a [Y],
    /// The row weights.
    pub weights: Option<&'a [f64]>,
}

/// A value for each fold, or for each repeat.
#[derive(Clone, Debug, PartialEq)]
pub struct Scores(pub Vec<f64>);

impl Scores {
    /// Their mean.
    pub fn mean(&self) -> f64 {
        self.0.iter().sum::<f64>() / self.0.len() as f64
    }

    /// Their standard deviation, with their number as the divisor.
    pub fn std(&self) -> f64 {
        let mean = self.mean();
        let norm = self.0.iter().fold(0.0, |norm: f64, score| norm.hypot(score - mean));
        norm / (self.0.len() as f64).sqrt()
    }
}

/// Folds on which settings are fitted and scored, in parallel.
///
/// Every method fails if the input or a fold is unsound, or if a fit or a score fails; the error
/// then names the fold.
///
/// ```
/// use tuidao_linear_models::Ridge;
/// use tuidao_workflow::{CrossValidation, prelude::*, scoring};
///
/// let data = tuidao_datasets::diabetes();
/// let folds = CrossValidation::new(split::KFold::new(5).split(data.y.len())?);
/// let scores = folds.score(&Ridge::new(), &data.x, &data.y, scoring::r2)?;
/// assert!(scores.mean() > 0.45 && scores.std() < 0.1);
/// # Ok::<(), tuidao_workflow::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct CrossValidation {
    splits: Vec<Split>,
    pub(crate) weights: Option<Vec<f64>>,
    monitor: Monitor,
}

impl CrossValidation {
    /// The given folds, such as those of `KFold`, [`GroupKFold`](crate::GroupKFold) or
    /// [`TimeSeriesSplit`](crate::TimeSeriesSplit).
    pub fn new(splits: Vec<Split>) -> Self {
        Self { splits, weights: None, monitor: Monitor::default() }
    }

    setters! {
        /// Row weights, for fitting and for scoring. Default: all 1.
        weights: impl Into<Option<Vec<f64>>>,
        /// A callback that hears of each finished fit, and can cancel those still to come.
        monitor: Monitor,
    }

    /// The folds.
    pub fn splits(&self) -> &[Split] {
        &self.splits
    }

    /// The `score` of each fold's model on its held-out rows; see [`scoring`](crate::scoring).
    ///
    /// Fails if the folds do not suit the rows, or as a fit or a score does.
    pub fn score<Y: Clone + Send + Sync, S: Fit<Y, Model: Model> + Sync>(
        &self,
        settings: &S,
        x: impl AsMatrix,
        y: &[Y],
        score: impl Fn(&S::Model, &HeldOut<Y>) -> Result<f64> + Sync,
    ) -> Result<Scores> {
        self.map(settings, x, y, |model, rows| score(&model, rows)).map(Scores)
    }

    /// Whatever `judge` makes of each fold's model and held-out rows: several scores, predictions,
    /// or the model itself.
    pub fn map<Y: Clone + Send + Sync, S: Fit<Y, Model: Model> + Sync, T: Send>(
        &self,
        settings: &S,
        x: impl AsMatrix,
        y: &[Y],
        judge: impl Fn(S::Model, &HeldOut<Y>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        Ok(self.run(&[(settings, String::new())], x, y, judge)?.into_iter().flatten().collect())
    }

    /// For each fold, the judgement of each of `contenders`, which come with a note for errors.
    pub(crate) fn run<Y: Clone + Send + Sync, S: Fit<Y, Model: Model> + Sync, T: Send>(
        &self,
        contenders: &[(&S, String)],
        x: impl AsMatrix,
        y: &[Y],
        judge: impl Fn(S::Model, &HeldOut<Y>) -> Result<T> + Sync,
    ) -> Result<Vec<Vec<T>>> {
        let (x, _) = checked_shapes(&x, self.weights.as_deref())?;
        check::one_per_row("y", y.len(), x.nrows())?;
        x.check_values(<S::Model as Evaluate>::MISSING)?;
        self.check_splits(x.nrows())?;
        let (done, total) = (AtomicUsize::new(0), self.splits.len() * contenders.len());
        let part = |rows: &[usize]| {
            let weights = self.weights.as_ref().map(|weights| select(weights, rows));
            Ok((x.select_rows(rows)?, select(y, rows), weights))
        };
        in_order(&self.splits, |fold, split| {
            let (train, test) = (part(&split.train)?, part(&split.test)?);
            let held_out = HeldOut { x: &test.0, y: &test.1, weights: test.2.as_deref() };
            in_order(contenders, |_, (settings, note)| {
                self.monitor.poll()?;
                let model = settings.fit_weighted(&train.0, &train.1, train.2.as_deref());
                let judged = model.and_then(|model| judge(model, &held_out));
                let judged = judged.map_err(|why| in_fold(why, fold, note))?;
                self.monitor.report(
                    "fits",
                    done.fetch_add(1, Ordering::Relaxed) + 1,
                    Some(total),
                )?;
                Ok(judged)
            })
        })
    }

    fn check_splits(&self, n_rows: usize) -> Result<()> {
        check::at_least("the number of folds", self.splits.len(), 1)?;
        for (fold, Split { train, test }) in self.splits.iter().enumerate() {
            let refuse = |problem| Err(Error::input(format!("fold {fold} {problem}")));
            if let Some(row) = train.iter().chain(test).find(|&&row| row >= n_rows) {
                return refuse(format!("has row {row}, but x has {n_rows} rows"));
            }
            let mut fitted_on = vec![false; n_rows];
            train.iter().for_each(|&row| fitted_on[row] = true);
            if let Some(row) = test.iter().find(|&&row| fitted_on[row]) {
                return refuse(format!("would be scored on row {row}, which it is fitted on"));
            }
        }
        Ok(())
    }
}

/// Maps `items` in parallel. The error is that of the first item that fails, on any number of
/// threads, and items after a failed one are not started.
pub(crate) fn in_order<I: Sync, T: Send>(
    items: &[I],
    work: impl Fn(usize, &I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let failed = AtomicUsize::new(usize::MAX);
    let one = |(at, item)| {
        let result = (at < failed.load(Ordering::Relaxed)).then(|| work(at, item))?;
        Some(result.inspect_err(|_| _ = failed.fetch_min(at, Ordering::Relaxed)))
    };
    items.par_iter().enumerate().map(one).collect::<Vec<_>>().into_iter().flatten().collect()
}

fn in_fold(error: Error, fold: usize, note: &str) -> Error {
    let numbering =
        |why: &str| if why.contains("at row") { ", whose rows count from 0" } else { "" };
    match error {
        Error::Input(why) => {
            Error::Input(format!("{note}in fold {fold}{}: {why}", numbering(&why)))
        }
        Error::NotConverged(why) => Error::NotConverged(format!("{note}in fold {fold}: {why}")),
        other => other,
    }
}
