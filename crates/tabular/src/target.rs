//! The column to predict: its task, and its classes.

use std::fmt;
use std::str::FromStr;

use tuidao_core::frame::Names;
use tuidao_core::label::{AnyLabel, MAX_CLASSES};
use tuidao_core::{Error, Result};
use tuidao_table::{Column, ColumnType};

/// Whole numbers with at most this many values are taken for classes.
const MAX_GUESSED_CLASSES: usize = 10;
/// This many classes are accepted however few rows each has.
const MAX_UNREPEATED_CLASSES: usize = 20;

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

/// The values of the column to predict.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    /// In sorted order; empty for a regression.
    pub classes: Vec<AnyLabel>,
    /// Each row's target, or the index of its class.
    pub y: Vec<f64>,
}

impl Target {
    /// Reads `y`, some values of `column` of which none is missing. Without a `task`, it guesses one.
    pub fn new(column: &Column, y: Vec<f64>, task: Option<Task>) -> Result<Self> {
        let refusal = |why: &str| Error::input(format!("the target {:?} {why}", column.name()));
        let (values, is_text) = (distinct(&y), column.column_type() == ColumnType::Category);
        let (count, all_whole) = (values.len(), values.iter().all(|&value| is_whole(value)));
        if column.column_type() == ColumnType::Date {
            return Err(refusal("is a date").with_remedy("predict a duration instead"));
        }
        if count < 2 {
            return Err(refusal(&format!(
                "has {count} distinct value(s), so there is nothing to learn"
            )));
        }
        let is_few = count == 2 || all_whole && count <= MAX_GUESSED_CLASSES.min(y.len() / 3);
        let guess = if is_text || is_few { Task::Classification } else { Task::Regression };
        match task.unwrap_or(guess) {
            Task::Regression if is_text => {
                let example = column.levels()[values[0] as usize].to_string();
                let why = format!(
                    "holds categories, such as {example:?}, and a regression needs numbers"
                );
                Err(refusal(&why).with_remedy("choose a classifier"))
            }
            Task::Regression => Ok(Self { classes: Vec::new(), y }),
            _ if count > MAX_CLASSES.min(y.len() / 2).max(MAX_UNREPEATED_CLASSES) => {
                let why = format!(
                    "has {count} distinct values in {} rows, which are too many for classes",
                    y.len()
                );
                Err(refusal(&why).with_remedy("for a quantity, choose a regression"))
            }
            Task::Classification => {
                let labels: Vec<AnyLabel> =
                    values.iter().map(|&value| label_of(column, value, all_whole)).collect();
                let mut classes = labels.clone();
                classes.sort();
                let indices: Vec<usize> = labels.iter().map(|l| class_index(&classes, l)).collect();
                let index = |&y: &f64| indices[values.partition_point(|&value| value < y)] as f64;
                Ok(Self { y: y.iter().map(index).collect(), classes })
            }
        }
    }

    /// Of two classes, the index of the one called `name`, or else of the second.
    pub fn positive_class(&self, name: Option<&str>) -> Result<Option<usize>> {
        let Some(name) = name else { return Ok((self.classes.len() == 2).then_some(1)) };
        let [first, second] = &self.classes[..] else {
            return Err(Error::parameter("positive", "needs a target of two classes"));
        };
        let found = Names::new(vec![first.to_string(), second.to_string()]).find(name);
        found
            .map(Some)
            .map_err(|_| Error::parameter("positive", format!("must be {first} or {second}")))
    }

    pub fn task(&self) -> Task {
        if self.classes.is_empty() { Task::Regression } else { Task::Classification }
    }
}

/// The place of `label` among the sorted `classes`.
pub(crate) fn class_index(classes: &[AnyLabel], label: &AnyLabel) -> usize {
    classes.partition_point(|class| class < label)
}

/// The label of each class index in `y`.
pub(crate) fn labels<'c>(classes: &'c [AnyLabel], y: &[f64]) -> Vec<&'c AnyLabel> {
    y.iter().map(|&index| &classes[index as usize]).collect()
}

/// The values that are not missing, once each and in rising order.
pub(crate) fn distinct(values: &[f64]) -> Vec<f64> {
    let mut found: Vec<f64> = values.iter().filter(|v| !v.is_nan()).map(|v| v + 0.0).collect();
    found.sort_unstable_by(f64::total_cmp);
    found.dedup();
    found
}

pub(crate) fn is_constant(y: &[f64]) -> bool {
    y.iter().all(|&value| value == y[0])
}

/// Whether `value` is an integer that an `i64` holds.
pub(crate) fn is_whole(value: f64) -> bool {
    value.fract() == 0.0 && value.abs() < 1e18
}

/// A value of `column` as a class. Numbers are integers if all are whole, and else text.
pub(crate) fn label_of(column: &Column, value: f64, all_whole: bool) -> AnyLabel {
    match column.levels().get(value as usize) {
        Some(level) => level.clone(),
        None if all_whole => AnyLabel::Integer(value as i128),
        None => AnyLabel::Text(value.to_string()),
    }
}
