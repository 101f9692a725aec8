//! Cross-validation: fit on some rows, score on the others.
//!
//! Settings get a copy of their fold's training rows and nothing else. So every step of a pipeline is
//! fitted inside the fold, and no mean, category or component can leak from the held-out rows.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use tuidao_core::model::Evaluate;
use tuidao_core::prelude::*;
use tuidao_core::split::{Grouping, Split};
use tuidao_core::{check, parallel, setters};

use crate::{Error, Result};

/// Rows on which to score a model: a view of [`TrainingData`], from which it converts.
#[derive(Debug)]
#[non_exhaustive]
pub struct HeldOut<'a, Y> {
    /// The features.
    pub x: &'a Matrix<'a>,
    /// The targets or labels.
    pub y: &'a [Y],
    /// The row weights.
    pub weights: Option<&'a [f64]>,
    /// The offsets.
    pub offsets: Option<&'a [f64]>,
    /// How the rows are related.
    pub grouping: &'a Grouping,
}

impl<'a, Y> From<&'a TrainingData<'a, Y>> for HeldOut<'a, Y> {
    fn from(data: &'a TrainingData<'a, Y>) -> Self {
        let (x, y, weights) = (data.x(), data.y(), data.weights().as_slice());
        Self { x, y, weights, offsets: data.offsets(), grouping: data.grouping() }
    }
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
    weights: Option<Vec<f64>>,
    monitor: Monitor,
}

impl CrossValidation {
    /// The given folds, such as those of `KFold`, [`GroupKFold`](crate::GroupKFold) or
    /// [`TimeSeriesSplit`](crate::TimeSeriesSplit).
    pub fn new(splits: Vec<Split>) -> Self {
        Self { splits, weights: None, monitor: Monitor::default() }
    }

    setters! {
        /// Row weights, for fitting and for scoring. [`TrainingData`] brings its own. Default: all 1.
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

    /// The same for rows that may have groups, times or offsets, which each fold's fit gets too.
    ///
    /// It also fails on a fold that parts a group, or is fitted on the future.
    pub fn score_data<Y: Clone + Send + Sync, S: Fit<Y, Model: Model> + Sync>(
        &self,
        settings: &S,
        data: &TrainingData<Y>,
        score: impl Fn(&S::Model, &HeldOut<Y>) -> Result<f64> + Sync,
    ) -> Result<Scores> {
        self.map_data(settings, data, |model, rows| score(&model, rows)).map(Scores)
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
        self.map_data(settings, &TrainingData::new(&x, y)?, judge)
    }

    /// The same for [`TrainingData`], as in [`score_data`](Self::score_data).
    pub fn map_data<Y: Clone + Send + Sync, S: Fit<Y, Model: Model> + Sync, T: Send>(
        &self,
        settings: &S,
        data: &TrainingData<Y>,
        judge: impl Fn(S::Model, &HeldOut<Y>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let by_fold = self.run(&[(settings, String::new())], &self.weighted(data)?, judge)?;
        Ok(by_fold.into_iter().flatten().collect())
    }

    /// `data` with the [`weights`](Self::weights) that were set here, if any.
    pub(crate) fn weighted<'a, Y>(
        &'a self,
        data: &'a TrainingData<Y>,
    ) -> Result<TrainingData<'a, Y>> {
        let view = data.with_xy(data.x(), data.y())?;
        match (&self.weights, data.weights().as_slice()) {
            (None, _) => Ok(view),
            (Some(weights), None) => view.with_weights(&weights[..]),
            _ => Err(Error::parameter("weights", "are set, but the training data has its own")),
        }
    }

    /// For each fold, the judgement of each of `candidates`, which come with a note for errors.
    pub(crate) fn run<Y: Clone + Send + Sync, S: Fit<Y, Model: Model> + Sync, T: Send>(
        &self,
        candidates: &[(&S, String)],
        data: &TrainingData<Y>,
        judge: impl Fn(S::Model, &HeldOut<Y>) -> Result<T> + Sync,
    ) -> Result<Vec<Vec<T>>> {
        data.x().check_values(<S::Model as Evaluate>::MISSING)?;
        self.check_splits(data.n_rows(), data.grouping())?;
        let (done, total) = (AtomicUsize::new(0), self.splits.len() * candidates.len());
        parallel::try_map(self.splits.iter().enumerate(), 1, |(fold, split)| {
            let select =
                |rows| data.select_rows(rows).map_err(|why| why.within(format!("in fold {fold}")));
            let (train, test) = (select(&split.train)?, select(&split.test)?);
            parallel::try_map(candidates, 1, |(settings, note)| {
                let placed = |error: Error, rows: &[usize]| {
                    error
                        .map_row(|row| rows.get(row).copied().unwrap_or(row))
                        .with_column_names(data.x().names())
                        .within(format!("{note}in fold {fold}"))
                };
                self.monitor.poll()?;
                let model = settings.fit_data(&train).map_err(|why| placed(why, &split.train))?;
                let judged =
                    judge(model, &(&test).into()).map_err(|why| placed(why, &split.test))?;
                self.monitor.report(
                    "fits",
                    done.fetch_add(1, Ordering::Relaxed) + 1,
                    Some(total),
                )?;
                Ok(judged)
            })
        })
    }

    fn check_splits(&self, n_rows: usize, grouping: &Grouping) -> Result<()> {
        check::at_least("the number of folds", self.splits.len(), 1)?;
        for (fold, Split { train, test }) in self.splits.iter().enumerate() {
            let refuse = |problem| Error::input(format!("fold {fold} {problem}"));
            if let Some(row) = train.iter().chain(test).find(|&&row| row >= n_rows) {
                return Err(refuse(format!("has row {row}, but x has {n_rows} rows")));
            }
            let mut fitted_on = vec![false; n_rows];
            train.iter().for_each(|&row| fitted_on[row] = true);
            if let Some(row) = test.iter().find(|&&row| fitted_on[row]) {
                return Err(refuse(format!("would be scored on row {row}, which it is fitted on")));
            }
            if let Some(row) = first_leak(grouping, train, test) {
                let problem =
                    format!("would be scored on row {row}, whose group or future it is fitted on");
                return Err(refuse(problem).with_remedy("make the folds with the data's k_fold"));
            }
        }
        Ok(())
    }
}

/// The first test row that shares a group with a training row, or is no later than one.
fn first_leak(grouping: &Grouping, train: &[usize], test: &[usize]) -> Option<usize> {
    let mut test = test.iter().copied();
    match grouping {
        Grouping::Groups(groups) => {
            let fitted_on: HashSet<usize> = train.iter().map(|&row| groups[row]).collect();
            test.find(|&row| fitted_on.contains(&groups[row]))
        }
        Grouping::Times(times) => {
            let latest = train.iter().map(|&row| times[row]).max()?;
            test.find(|&row| times[row] <= latest)
        }
        _ => None,
    }
}
