//! Posing a supervised problem on a table: its target, features, weights and folds.

use tuidao_core::prelude::*;
use tuidao_core::split::{Grouping, select};
use tuidao_core::{Error, Result, check, random, rust_spelling, setters};
use tuidao_table::{Column, ColumnType, Table};

use crate::folds::{self, FoldScheme};
use crate::problem::Problem;
use crate::report::SettingSpelling;
use crate::target::{Target, Task};

/// The column to predict, and how models of it are to be scored.
///
/// ```
/// let table = tuidao_table::Reader::new().read("../datasets/data/iris.csv")?;
/// let problem = tuidao_tabular::Experiment::new("species").folds(3).on(&table)?;
/// assert_eq!((problem.n_rows(), problem.features().len()), (150, 4));
/// # Ok::<(), tuidao_tabular::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Experiment {
    target: String,
    task: Option<Task>,
    positive: Option<String>,
    folds: usize,
    group_by: Option<String>,
    order_by: Option<String>,
    weight_by: Option<String>,
    exposure: Option<String>,
    seed: u64,
    monitor: Monitor,
    spelling: SettingSpelling,
}

impl Experiment {
    /// Predicts the column `target` from all others.
    pub fn new(target: impl Into<String>) -> Self {
        Self {
            target: target.into(),
            task: None,
            positive: None,
            folds: 5,
            group_by: None,
            order_by: None,
            weight_by: None,
            exposure: None,
            seed: random::DEFAULT_SEED,
            monitor: Monitor::default(),
            spelling: rust_spelling,
        }
    }

    setters! {
        /// Default: classification for text, for two values, and for up to ten whole numbers that
        /// repeat; else regression.
        task: impl Into<Option<Task>>,
        /// Of two classes, the one that reports, thresholds and reasons are about. Default: the second in
        /// sorted order, such as "yes", true or 1.
        positive: impl Into<Option<String>>,
        /// The folds of the cross-validation; a very small table gets fewer. Default: 5.
        folds: usize,
        /// A column of groups that no fold parts. It is not a feature. Default: a LIBSVM file's "qid".
        group_by: impl Into<Option<String>>,
        /// A column of times, so that each fold is fitted on the past alone.
        order_by: impl Into<Option<String>>,
        /// A column of row weights. It is not a feature.
        weight_by: impl Into<Option<String>>,
        /// A column to which the target is in proportion, such as the years that a policy ran. It is
        /// not a feature: its logarithm is an offset, and the model needs it for later rows too.
        exposure: impl Into<Option<String>>,
        /// The seed of folds and models. Default: 0.
        seed: u64,
        /// A callback that hears of folds, trees and rounds, and can cancel the work.
        monitor: Monitor,
        /// How notes and reports write a setting. Default: as a call of its method.
        spelling: SettingSpelling,
    }

    /// The columns that this names, which a reader must [`keep`](tuidao_table::Reader::keep).
    pub fn named_columns(&self) -> impl Iterator<Item = &String> {
        [&self.target]
            .into_iter()
            .chain(&self.group_by)
            .chain(&self.order_by)
            .chain(&self.weight_by)
            .chain(&self.exposure)
    }

    /// Poses the problem on `table`. Rows with no target, or of weight or exposure 0, are left out.
    ///
    /// # Errors
    /// If a named column is absent or does not suit its part, if no feature is left, or if the
    /// rows are too few for two folds.
    pub fn on<'t>(&self, table: &'t Table) -> Result<Problem<'t>> {
        check::at_least("folds", self.folds, 2)?;
        let named =
            |name: &Option<String>| name.as_ref().map(|name| table.column(name)).transpose();
        let target = table.column(&self.target)?;
        let (mut group, time) = (named(&self.group_by)?, named(&self.order_by)?);
        let is_libsvm = table.indexed_features().is_some();
        if is_libsvm && time.is_none() {
            group = group.or(table.column("qid").ok());
        }
        let (weight, exposure) = (named(&self.weight_by)?, named(&self.exposure)?);
        let task = self.task.or(exposure.map(|_| Task::Regression));
        if let Some(column) = exposure {
            let is_number = column.column_type() == ColumnType::Number;
            if task != Some(Task::Regression)
                || !is_number
                || is_libsvm
                || column.name() == target.name()
            {
                let problem = "needs a regression, and a column of numbers other than its target";
                return Err(Error::parameter("exposure", problem));
            }
        }
        if group.is_some() && time.is_some() {
            return Err(Error::parameter("group_by", "cannot go with folds in order of time"));
        }
        require_ordered("order_by", time)?;
        require_ordered("weight_by", weight)?;

        let rows = usable_rows(table, target, weight, exposure)?;
        let values = |column: &Column| select(column.values(), &rows);
        if let Some(key) = group.or(time) {
            let problem = "the row has no group or time to place it in a fold";
            require_all(table, key, &rows, |value| !value.is_nan(), problem)?;
        }
        let (target_name, target) = (target.name(), Target::new(target, values(target), task)?);

        let excluded = [
            Some(target_name),
            group.map(Column::name),
            weight.map(Column::name),
            exposure.map(Column::name),
        ];
        let names = table.columns().iter().map(Column::name);
        let features: Vec<&str> = names.filter(|name| !excluded.contains(&Some(name))).collect();
        if features.is_empty() && !is_libsvm {
            return Err(Error::input(format!("no column is left to predict {target_name:?} from")));
        }
        let (x, layout) = table.model_input(&features)?;
        let with_exposure =
            |column: &Column| table.layout(&[&features[..], &[column.name()]].concat());
        let layout_with_exposure = exposure.map(with_exposure).transpose()?;
        let x = if rows.len() == x.nrows() { x } else { x.select_rows(&rows)? };

        let (scheme, grouping) = match time {
            // The time is a feature, so duplicates have one time and are never parted.
            Some(time) => {
                (FoldScheme::Ordered(time.name().into()), Grouping::times(&values(time))?)
            }
            None => {
                let groups = group.map(|group| (group.name(), values(group)));
                folds::keeping_duplicates_together(&x, &target.y, groups, &self.monitor)?
            }
        };
        let splits = folds::k_fold(&grouping, &target.y, target.task(), self.folds, self.seed);
        if splits.is_empty() {
            let problem = format!("the {} usable rows cannot be split into two folds", rows.len());
            return Err(Error::input(problem).with_remedy("give more rows, groups or times"));
        }
        Ok(Problem {
            positive: target.positive_class(self.positive.as_deref())?,
            layout,
            weights: weight.map(values),
            layout_with_exposure,
            offsets: exposure.map(|column| values(column).into_iter().map(f64::ln).collect()),
            is_task_guessed: task.is_none(),
            seed: self.seed,
            monitor: self.monitor.clone(),
            spelling: self.spelling,
            table,
            target_name,
            target,
            x,
            grouping,
            scheme,
            splits,
            rows,
        })
    }
}

/// The rows that have a target and a positive weight and exposure.
fn usable_rows(
    table: &Table,
    target: &Column,
    weight: Option<&Column>,
    exposure: Option<&Column>,
) -> Result<Vec<usize>> {
    let mut rows: Vec<usize> = (0..table.n_rows()).collect();
    rows.retain(|&row| !target.values()[row].is_nan());
    if let Some(weight) = weight {
        require_all(table, weight, &rows, |w| w >= 0.0, "the weight is negative or missing")?;
        rows.retain(|&row| weight.values()[row] > 0.0);
    }
    if let Some(exposure) = exposure {
        require_all(table, exposure, &rows, |e| e >= 0.0, "the exposure is negative or missing")?;
        rows.retain(|&row| exposure.values()[row] > 0.0 || target.values()[row] != 0.0);
        require_all(
            table,
            exposure,
            &rows,
            |e| e > 0.0,
            "the exposure is 0, though the target is not,",
        )?;
    }
    Ok(rows)
}

fn require_ordered(setting: &'static str, column: Option<&Column>) -> Result<()> {
    let Some(column) = column.filter(|column| column.column_type() == ColumnType::Category) else {
        return Ok(());
    };
    let problem = format!("needs numbers or dates, but {:?} holds categories", column.name());
    Err(Error::parameter(setting, problem))
}

fn require_all(
    table: &Table,
    column: &Column,
    rows: &[usize],
    holds: impl Fn(f64) -> bool,
    problem: &str,
) -> Result<()> {
    match rows.iter().find(|&&row| !holds(column.values()[row])) {
        None => Ok(()),
        Some(&row) => {
            Err(Error::input(problem).at_line(table.line(row) as u64).named(column.name()))
        }
    }
}
