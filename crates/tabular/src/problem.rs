//! A supervised problem: the rows, columns and folds on which every recipe is scored.

use std::fmt;

use tuidao_core::prelude::*;
use tuidao_core::split::{Grouping, Split};
use tuidao_core::{Error, Remedy, Result};
use tuidao_table::{Layout, Table};

use crate::folds::FoldScheme;
use crate::recipe::Recipe;
use crate::report::SettingSpelling;
use crate::target::{Target, Task};

/// An [`Experiment`](crate::Experiment) on a table, ready for [`fit`](Self::fit) and
/// [`compare`](Self::compare).
#[derive(Clone, Debug)]
pub struct Problem<'t> {
    pub(crate) table: &'t Table,
    pub(crate) layout: Layout,
    /// The features and then the exposure, if there is one.
    pub(crate) layout_with_exposure: Option<Layout>,
    /// The table's rows that are used.
    pub(crate) rows: Vec<usize>,
    pub(crate) x: Matrix<'t>,
    pub(crate) target_name: &'t str,
    pub(crate) target: Target,
    /// The index of the class of interest, if there are two.
    pub(crate) positive: Option<usize>,
    pub(crate) is_task_guessed: bool,
    pub(crate) weights: Option<Vec<f64>>,
    /// The logarithm of each row's exposure.
    pub(crate) offsets: Option<Vec<f64>>,
    pub(crate) grouping: Grouping,
    pub(crate) scheme: FoldScheme,
    pub(crate) splits: Vec<Split>,
    pub(crate) seed: u64,
    pub(crate) monitor: Monitor,
    pub(crate) spelling: SettingSpelling,
}

impl Problem<'_> {
    /// The task that was given or guessed.
    pub fn task(&self) -> Task {
        self.target.task()
    }

    /// The number of rows that are used.
    pub fn n_rows(&self) -> usize {
        self.x.nrows()
    }

    /// The columns that models learn from.
    pub fn features(&self) -> &[String] {
        self.x.names().unwrap_or_default()
    }

    /// All rows, with targets or class indices as `y`.
    pub(crate) fn training_data(&self) -> Result<TrainingData<'_, f64>> {
        let data = TrainingData::new(&self.x, &self.target.y)?;
        let data =
            self.offsets.iter().try_fold(data, |data, offsets| data.with_offsets(offsets))?;
        data.with_weights(self.weights.as_deref())?.with_grouping(self.grouping.clone())
    }

    /// Requires that `recipe` can be fitted, and that every target lies in the range of its loss.
    pub(crate) fn check(&self, recipe: &Recipe) -> Result<()> {
        recipe.check(Some(self.task()))?;
        if self.offsets.is_some() {
            recipe.check_takes_exposure()?;
        }
        let power = self.deviance_power(recipe).unwrap_or(0.0);
        let is_outside = |&y: &f64| (power >= 1.0 && y < 0.0) || (power >= 2.0 && y == 0.0);
        let Some(row) = self.target.y.iter().position(is_outside) else { return Ok(()) };
        let (algorithm, y) = (recipe.algorithm, self.target.y[row]);
        let range = if power >= 2.0 { "above 0" } else { "of 0 or more" };
        let error = Error::input(format!("{algorithm} needs targets {range}, but there is {y}"));
        Err(error.at_line(self.table.line(self.rows[row]) as u64).named(self.target_name))
    }

    /// The power of the deviance that `recipe` minimises here, if it minimises one.
    pub(crate) fn deviance_power(&self, recipe: &Recipe) -> Option<f64> {
        recipe.deviance_power().or(self.offsets.as_ref().map(|_| 1.0))
    }

    /// A class in a sentence. One such as 1 or "yes" says nothing without the target's name.
    pub(crate) fn class_name(&self, class: usize) -> String {
        match &self.target.classes[class] {
            AnyLabel::Text(text) if text.chars().count() > 3 => text.to_string(),
            label => format!("{} = {label}", self.target_name),
        }
    }

    /// What the pipeline predicts: the target, or its rate.
    pub(crate) fn prediction_name(&self) -> String {
        match self.layout_with_exposure.as_ref().and_then(|layout| layout.columns().last()) {
            Some((exposure, _)) => format!("{} per unit of {exposure}", self.target_name),
            None => self.target_name.into(),
        }
    }

    pub(crate) fn describe_folds(&self) -> String {
        self.scheme.describe(self.splits.len(), self.task())
    }
}

impl fmt::Display for Problem<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Task: {} of {:?}", self.task(), self.target_name)?;
        if self.task() == Task::Classification {
            write!(f, " into {} classes", self.target.classes.len())?;
        }
        write!(f, ", from {} rows and {} columns.", self.n_rows(), self.x.ncols())?;
        if self.is_task_guessed {
            let note =
                Remedy::new(" The task is a guess, which {} overrides.").setting_name("task");
            f.write_str(&note.spelled(&self.spelling))?;
        }
        match self.table.n_rows() - self.n_rows() {
            0 => Ok(()),
            unused if self.weights.is_some() || self.offsets.is_some() => {
                write!(f, " Left out: {unused} row(s) with no target, or of weight or exposure 0.")
            }
            unused => write!(f, " Left out: {unused} row(s) with no target."),
        }
    }
}
