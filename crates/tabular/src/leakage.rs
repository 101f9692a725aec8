//! Finding target leakage: a column, or a few, from which the target can simply be read.
//!
//! It is looked for only behind a very good score. Small probe models are cross-validated on some
//! columns alone, and then on the others. An easy problem, such as telling species apart, stays easy
//! without its best columns, and a leak does not.
//!
//! Errors here are shares of the baseline's: 1 − R², or the balanced error rate over that of chance.

use tuidao_core::matrix::Order;
use tuidao_core::prelude::*;
use tuidao_core::split::select;
use tuidao_core::{Error, Result, random};
use tuidao_models::AnyModel;

use crate::algorithm::Algorithm;
use crate::describe::descending;
use crate::evaluation::Evaluation;
use crate::folds;
use crate::problem::Problem;
use crate::recipe::Recipe;
use crate::target::{Target, Task};

/// A model with a greater error than this is not too good to be true.
const SUSPICIOUS_ERROR: f64 = 0.25;
/// One column with at most this error is a leak, whatever the others can do.
const EXACT_ERROR: f64 = 0.002;
/// Otherwise the other columns must leave this many times its error, and at least `MIN_OTHERS_ERROR`.
const MIN_CONTRAST: f64 = 8.0;
const MIN_OTHERS_ERROR: f64 = 0.1;
/// The probes see at most this many rows, and this many of the most important columns.
const MAX_ROWS: usize = 2000;
const MAX_COLUMNS: usize = 40;
/// With fewer rows, a perfect score is often luck.
const MIN_ROWS: usize = 30;
/// A leak is looked for among this many columns, and may consist of `MAX_LEAKING` of them.
const N_SUSPECTS: usize = 6;
const MAX_LEAKING: usize = 4;

/// Features that give the target away.
pub(crate) struct Leak {
    pub features: Vec<usize>,
    /// Whether they do so only together.
    pub is_joint: bool,
}

fn error_share(evaluation: &Evaluation, name: &str) -> f64 {
    let share = |(mean, baseline): (f64, f64)| (1.0 - mean) / (1.0 - baseline.max(0.0));
    evaluation.with_baseline(name).map_or(1.0, share)
}

/// The leak behind `evaluation`, if there is one.
pub(crate) fn find(problem: &Problem, evaluation: &Evaluation) -> Result<Option<Leak>> {
    let is_good = |name: &&str| error_share(evaluation, name) <= SUSPICIOUS_ERROR;
    if problem.n_rows() < MIN_ROWS || !["r2", "roc_auc", "balanced_accuracy"].iter().any(is_good) {
        return Ok(None);
    }
    let probe = Probe::new(problem)?;
    let ranked = probe.ranked_features()?;
    let suspects = &ranked[..ranked.len().min(N_SUSPECTS)];
    let stands_out = |features: &[usize], error: f64| -> Result<bool> {
        let others: Vec<usize> = ranked.iter().copied().filter(|j| !features.contains(j)).collect();
        Ok(!others.is_empty()
            && probe.error(&others)? >= MIN_OTHERS_ERROR.max(MIN_CONTRAST * error))
    };
    // One real measurement often explains 90% of a quantity's variance, and seldom 90% of the classes.
    let (max_alone, max_joint) =
        if problem.task() == Task::Regression { (0.02, 0.01) } else { (0.1, 0.02) };

    let errors = suspects.iter().map(|&j| probe.error(&[j])).collect::<Result<Vec<_>>>()?;
    let within = |limit: f64| {
        Vec::from_iter(suspects.iter().zip(&errors).filter(|it| *it.1 <= limit).map(|it| *it.0))
    };
    let least = errors.iter().copied().fold(1.0, f64::min);
    if least <= EXACT_ERROR {
        return Ok(Some(Leak { features: within(EXACT_ERROR), is_joint: false }));
    }
    if least <= max_alone && stands_out(&within(max_alone), least)? {
        return Ok(Some(Leak { features: within(max_alone), is_joint: false }));
    }

    // Backward elimination, from the least important suspect up.
    let (mut features, mut error) = (suspects.to_vec(), probe.error(suspects)?);
    if error > max_joint {
        return Ok(None);
    }
    for suspect in suspects.iter().rev() {
        let fewer: Vec<usize> = features.iter().copied().filter(|j| j != suspect).collect();
        let without = if fewer.is_empty() { 1.0 } else { probe.error(&fewer)? };
        // An exact formula keeps even its smallest term.
        if without <= if error < 1e-9 { 1e-9 } else { max_joint } {
            (features, error) = (fewer, without);
        }
    }
    // If they are most of the table, they are simply what it has to say.
    let are_few =
        features.len() <= MAX_LEAKING && (2 * features.len() <= problem.x.ncols() || error < 1e-9);
    let is_leak = are_few && stands_out(&features, error)?;
    Ok(is_leak.then_some(Leak { is_joint: features.len() > 1, features }))
}

/// A sample of a problem's rows, with as many of each class as it allows.
struct Probe<'p>(Problem<'p>);

impl<'p> Probe<'p> {
    fn new(problem: &Problem<'p>) -> Result<Self> {
        let (y, n_classes) = (&problem.target.y, problem.target.classes.len());
        let mut rows: Vec<usize> = (0..y.len()).collect();
        rows.sort_by_cached_key(|&row| random::hash(problem.seed, &[row as u64]));
        let mut room = vec![(MAX_ROWS / n_classes.max(1)).max(4); n_classes.max(1)];
        rows.retain(|&row| {
            let left = &mut room[if n_classes == 0 { 0 } else { y[row] as usize }];
            left.checked_sub(1).map(|less| *left = less).is_some()
        });
        rows.sort_unstable();
        let (y, grouping) = (select(y, &rows), problem.grouping.select(&rows));
        Ok(Self(Problem {
            x: problem.x.select_rows(&rows)?,
            rows: select(&problem.rows, &rows),
            splits: folds::k_fold(&grouping, &y, problem.task(), 3, problem.seed),
            target: Target { classes: problem.target.classes.clone(), y },
            weights: None,
            offsets: None,
            grouping,
            layout: problem.layout.clone(),
            layout_with_exposure: None,
            scheme: problem.scheme.clone(),
            monitor: problem.monitor.silent(),
            ..*problem
        }))
    }

    /// The most important features in a forest on all of them, from the first down.
    fn ranked_features(&self) -> Result<Vec<usize>> {
        // A node looks at half of the columns, but at no more than a thousand.
        let share = (1000.0 / self.0.x.ncols() as f64).min(0.5);
        let recipe = Recipe::new(Algorithm::Forest).n_estimators(20).max_features(share);
        let (pipeline, _) =
            self.0.trainer(&recipe, self.0.monitor.clone()).fit(&self.0.training_data()?)?;
        let importances = match pipeline.last() {
            AnyModel::ForestClassifier(forest) => forest.feature_importances(),
            AnyModel::ForestRegressor(forest) => forest.feature_importances(),
            _ => Vec::new(),
        };
        Ok(descending(&importances).into_iter().take(MAX_COLUMNS).collect())
    }

    /// The lesser error of a small forest and a linear model on `features`.
    fn error(&self, features: &[usize]) -> Result<f64> {
        let (all, n) = (&self.0, self.0.n_rows());
        if all.splits.is_empty() {
            return Ok(1.0);
        }
        let values =
            Vec::from_iter(features.iter().flat_map(|&j| (0..n).map(move |row| all.x.get(row, j))));
        let schema = all.x.schema()?;
        let levels = schema.levels().map(|levels| select(levels, features));
        let schema = Schema::with_levels(select(schema.kinds(), features), None, levels)?;
        let problem = Problem {
            x: Matrix::new(values, n, features.len(), Order::ColumnMajor)?.with_schema(&schema)?,
            ..all.clone()
        };
        let (name, linear) = match all.target.classes.len() {
            0 => ("r2", Some(Recipe::new(Algorithm::Linear))),
            // A boundary between classes is slanted only in a few columns together.
            2 if (2..=N_SUSPECTS).contains(&features.len()) => {
                ("balanced_accuracy", Some(Recipe::new(Algorithm::Logistic).c(1000.0)))
            }
            _ => ("balanced_accuracy", None),
        };
        let share = if features.len() <= N_SUSPECTS { 1.0 } else { 0.5 };
        let mut least = 1.0f64;
        for recipe in linear.into_iter().chain([Recipe::new(Algorithm::Forest)
            .n_estimators(10)
            .max_features(share)
            .min_samples_leaf(2)])
        {
            match problem.evaluate(&recipe, None, false) {
                Ok(evaluation) => least = least.min(error_share(&evaluation, name)),
                Err(Error::Cancelled) => return Err(Error::Cancelled),
                // A probe that cannot be fitted shows nothing.
                Err(_) => {}
            }
        }
        Ok(least)
    }
}
