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
    folds: usize,
    group_by: Option<String>,
    order_by: Option<String>,
    weight_by: Option<String>,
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
            folds: 5,
            group_by: None,
            order_by: None,
            weight_by: None,
            seed: random::DEFAULT_SEED,
            monitor: Monitor::default(),
            spelling: rust_spelling,
        }
    }

    setters! {
        /// Default: classification for text, for two values, and for up to ten whole numbers that
        /// repeat; else regression.
        task: impl Into<Option<Task>>,
        /// The folds of the cross-validation; a very small table gets fewer. Default: 5.
        folds: usize,
        /// A column of groups that no fold parts. It is not a feature. Default: a LIBSVM file's "qid".
        group_by: impl Into<Option<String>>,
        /// A column of times, so that each fold is fitted on the past alone.
        order_by: impl Into<Option<String>>,
        /// A column of row weights. It is not a feature.
        weight_by: impl Into<Option<String>>,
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
    }

    /// Poses the problem on `table`. Rows with no target, or of weight 0, are left out.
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
        let weight = named(&self.weight_by)?;
        if group.is_some() && time.is_some() {
            return Err(Error::parameter("group_by", "cannot go with folds in order of time"));
        }
        require_ordered("order_by", time)?;
        require_ordered("weight_by", weight)?;

        let rows = usable_rows(table, target, weight)?;
        let values = |column: &Column| select(column.values(), &rows);
        if let Some(key) = group.or(time) {
            let problem = "the row has no group or time to place it in a fold";
            require_all(table, key, &rows, |value| !value.is_nan(), problem)?;
        }
        let (target_name, target) =
            (target.name(), Target::new(target, values(target), self.task)?);

        let excluded = [Some(target_name), group.map(Column::name), weight.map(Column::name)];
        let names = table.columns().iter().map(Column::name);
        let features: Vec<&str> = names.filter(|name| !excluded.contains(&Some(name))).collect();
        if features.is_empty() && !is_libsvm {
            return Err(Error::input(format!("no column is left to predict {target_name:?} from")));
        }
        let (x, layout) = table.model_input(&features)?;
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
            layout,
            weights: weight.map(values),
            is_task_guessed: self.task.is_none(),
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
        })
    }
}

/// The rows that have a target and a positive weight.
fn usable_rows(table: &Table, target: &Column, weight: Option<&Column>) -> Result<Vec<usize>> {
    let mut rows: Vec<usize> = (0..table.n_rows()).collect();
    rows.retain(|&row| !target.values()[row].is_nan());
    if let Some(weight) = weight {
        require_all(table, weight, &rows, |w| w >= 0.0, "the weight is negative or missing")?;
        rows.retain(|&row| weight.values()[row] > 0.0);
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
