//! What to predict, from which rows and columns, and on which folds.

use std::fmt;
use std::str::FromStr;

use tuidao_core::label::{AnyLabel, MAX_CLASSES};
use tuidao_core::prelude::*;
use tuidao_core::split::{Split, select};
use tuidao_core::{check, random, setters};

use super::goal::{Goal, Row, Scheme, distinct};
use crate::table::{Column, ColumnType, Layout, Table};
use crate::{Error, Result};

/// Whole numbers with at most this many values are taken for classes.
const MOST_GUESSED_CLASSES: usize = 10;

/// What kind of thing a target is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    /// One of some classes.
    Classification,
    /// A quantity.
    Regression,
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Classification => "classification",
            Self::Regression => "regression",
        })
    }
}

impl FromStr for Task {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut tasks = [Self::Classification, Self::Regression].into_iter();
        let task = tasks.find(|task| task.to_string().eq_ignore_ascii_case(name));
        task.ok_or_else(|| Error::parameter("task", "must be classification or regression"))
    }
}

/// The column to predict, and how models of it are to be scored.
///
/// ```
/// let table = tuidao::table::Reader::new().read("../datasets/data/iris.csv")?;
/// let problem = tuidao::tabular::Experiment::new("species").folds(3).on(&table)?;
/// assert_eq!((problem.n_rows(), problem.features().len()), (150, 4));
/// # Ok::<(), tuidao::Error>(())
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
        }
    }

    setters! {
        /// Default: classification for text, for two values, and for up to ten whole numbers that
        /// repeat; else regression.
        task: impl Into<Option<Task>>,
        /// The folds of the cross-validation; a very small table gets fewer. Default: 5.
        folds: usize,
        /// A column of groups that no fold parts. It is not a feature.
        group_by: impl Into<Option<String>>,
        /// A column of times, so that each fold is fitted on the past alone.
        order_by: impl Into<Option<String>>,
        /// A column of row weights. It is not a feature.
        weight_by: impl Into<Option<String>>,
        /// The seed of folds and models. Default: 0.
        seed: u64,
        /// A callback that hears of folds, trees and rounds, and can cancel the work.
        monitor: Monitor,
    }

    /// The columns that this names, which a reader must [`keep`](crate::table::Reader::keep).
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
        let (group, time) = (named(&self.group_by)?, named(&self.order_by)?);
        let weight = named(&self.weight_by)?;
        let scheme = match (group, time) {
            (None, None) => Scheme::Shuffled,
            (Some(group), None) => Scheme::Grouped(group.name().into()),
            (None, Some(time)) => Scheme::Ordered(ordered("order_by", time)?.name().into()),
            _ => return Err(Error::parameter("group_by", "cannot go with folds in order of time")),
        };

        let mut kept: Vec<usize> = (0..table.n_rows()).collect();
        kept.retain(|&row| !target.values()[row].is_nan());
        if let Some(weight) = weight {
            require_all(
                table,
                ordered("weight_by", weight)?,
                &kept,
                "a weight of 0 or more",
                |w| w >= 0.0,
            )?;
            kept.retain(|&row| weight.values()[row] > 0.0);
        }
        let key = group.or(time);
        if let Some(key) = key {
            require_all(table, key, &kept, "a value to place its row in a fold", |key| {
                !key.is_nan()
            })?;
        }
        let (classes, y) = self.read_target(target, select(target.values(), &kept))?;
        let row = |(y, &at): (f64, &usize)| Row { y, key: key.map_or(0.0, |key| key.values()[at]) };
        let rows: Vec<Row> = y.into_iter().zip(&kept).map(row).collect();

        let spoken_for = [Some(target), group, weight].map(|column| column.map(Column::name));
        let names = table.columns().iter().map(Column::name);
        let features: Vec<&str> = names.filter(|name| !spoken_for.contains(&Some(name))).collect();
        if features.is_empty() {
            return Err(Error::input(format!(
                "no column is left to predict {:?} from",
                target.name()
            )));
        }
        let goal = Goal { classes, scheme, seed: self.seed };
        let splits = goal.splits(&rows, self.folds);
        if splits.is_empty() {
            return Err(Error::input(format!(
                "the {} usable rows cannot be split into two folds; give more rows, groups or times",
                rows.len()
            )));
        }
        let x = table.matrix(&features)?;
        Ok(Problem {
            table,
            target: target.name(),
            layout: table.layout(&features)?,
            x: if kept.len() == x.nrows() { x } else { x.select_rows(&kept)? },
            weights: weight.map(|weight| select(weight.values(), &kept)),
            guessed: self.task.is_none(),
            monitor: self.monitor.clone(),
            rows,
            goal,
            splits,
        })
    }

    /// The classes, if it has any, and each row's target or class index.
    fn read_target(&self, column: &Column, y: Vec<f64>) -> Result<(Vec<AnyLabel>, Vec<f64>)> {
        let refuse =
            |why: String| Err(Error::input(format!("the target {:?} {why}", column.name())));
        let (values, is_text) = (distinct(&y), column.column_type() == ColumnType::Category);
        let (count, whole) = (values.len(), values.iter().all(|&value| is_whole(value)));
        let few = count == 2 || whole && count <= MOST_GUESSED_CLASSES.min(y.len() / 3);
        let guess = if is_text || few { Task::Classification } else { Task::Regression };
        match self.task.unwrap_or(guess) {
            _ if column.column_type() == ColumnType::Date => {
                refuse("is a date; predict a duration instead".into())
            }
            _ if count < 2 => {
                refuse(format!("has {count} distinct value(s), so there is nothing to learn"))
            }
            Task::Regression if is_text => refuse(format!(
                "holds categories, such as {:?}, and a regression needs numbers; choose a classifier",
                column.levels()[values[0] as usize].to_string()
            )),
            Task::Regression => Ok((Vec::new(), y)),
            Task::Classification if count > MAX_CLASSES.min(y.len() / 2).max(20) => {
                refuse(format!(
                    "has {count} distinct values in {} rows, which are too many for classes; \
                 for a quantity, choose a regression",
                    y.len()
                ))
            }
            Task::Classification => {
                let label = |value: f64| label_of(column, value, whole);
                let mut classes: Vec<AnyLabel> = values.iter().map(|&value| label(value)).collect();
                classes.sort();
                let place = |&value: &f64| {
                    let own = label(value);
                    classes.partition_point(|class| *class < own) as f64
                };
                let places: Vec<f64> = values.iter().map(place).collect();
                let y =
                    y.iter().map(|&y| places[values.partition_point(|&value| value < y)]).collect();
                Ok((classes, y))
            }
        }
    }
}

pub(super) fn is_whole(value: f64) -> bool {
    value.fract() == 0.0 && value.abs() < 1e18
}

/// A value of `column` as a class. Numbers are integers if all are `whole`, and else text.
pub(super) fn label_of(column: &Column, value: f64, whole: bool) -> AnyLabel {
    match column.levels().get(value as usize) {
        Some(level) => level.clone(),
        None if whole => AnyLabel::Integer(value as i128),
        None => AnyLabel::Text(value.to_string()),
    }
}

fn ordered<'c>(setting: &'static str, column: &'c Column) -> Result<&'c Column> {
    if column.column_type() == ColumnType::Category {
        let problem = format!("needs numbers or dates, but {:?} holds categories", column.name());
        return Err(Error::parameter(setting, problem));
    }
    Ok(column)
}

fn require_all(
    table: &Table,
    column: &Column,
    rows: &[usize],
    needed: &str,
    holds: impl Fn(f64) -> bool,
) -> Result<()> {
    match rows.iter().find(|&&row| !holds(column.values()[row])) {
        None => Ok(()),
        Some(&row) => Err(Error::input(format!(
            "line {}, column {:?} needs {needed}",
            table.line(row),
            column.name()
        ))),
    }
}

/// An [`Experiment`] on a table, ready for [`fit`](Self::fit) and [`compare`](Self::compare).
#[derive(Debug)]
pub struct Problem<'t> {
    pub(super) table: &'t Table,
    pub(super) target: &'t str,
    pub(super) layout: Layout,
    pub(super) x: Matrix<'t>,
    pub(super) rows: Vec<Row>,
    pub(super) weights: Option<Vec<f64>>,
    pub(super) goal: Goal,
    pub(super) splits: Vec<Split>,
    pub(super) monitor: Monitor,
    guessed: bool,
}

impl Problem<'_> {
    /// The task that was given or guessed.
    pub fn task(&self) -> Task {
        if self.goal.classifies() { Task::Classification } else { Task::Regression }
    }

    /// The number of rows that are used.
    pub fn n_rows(&self) -> usize {
        self.rows.len()
    }

    /// The columns that models learn from.
    pub fn features(&self) -> &[String] {
        self.x.names().unwrap_or_default()
    }
}

impl fmt::Display for Problem<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Task: {} of {:?}", self.task(), self.target)?;
        if self.goal.classifies() {
            write!(f, " into {} classes", self.goal.classes.len())?;
        }
        write!(f, ", from {} rows and {} columns.", self.n_rows(), self.x.ncols())?;
        if self.guessed {
            f.write_str(" The task is a guess, which --task overrides.")?;
        }
        match self.table.n_rows() - self.n_rows() {
            0 => Ok(()),
            unused if self.weights.is_some() => {
                write!(f, " Left out: {unused} row(s) with no target or of weight 0.")
            }
            unused => write!(f, " Left out: {unused} row(s) with no target."),
        }
    }
}
