//! The rows that a fit is given, and their checks.

use std::borrow::Cow;

use tuidao_core::matrix::Missing;
use tuidao_core::prelude::*;
use tuidao_core::{Weights, check};

use super::plan::{TrainingPlan, with_feature_types};
use crate::{Error, Result};

/// Some adjacent rows of the training set or of a validation set.
pub struct Partition<'a> {
    /// 0 for the training set, and from 1 for the validation sets.
    pub set: usize,
    /// The number by which errors name it, unless it is the whole set.
    pub number: Option<usize>,
    /// Its place among the rows of the set, which decides the rows that each tree draws.
    pub first_row: usize,
    /// The features.
    pub x: Matrix<'a>,
    /// The targets, or each row's index among the classes.
    pub y: Cow<'a, [f64]>,
    /// The weights, which may all be 0.
    pub weights: Option<&'a [f64]>,
}

/// Says which validation set an error is about. Set 0 is the training set.
pub fn in_set(set: usize, error: Error) -> Error {
    match set.checked_sub(1) {
        Some(set) => error.within(format!("in validation set {set}")),
        None => error,
    }
}

impl<'a> Partition<'a> {
    /// All rows of `set`.
    pub(crate) fn whole(
        set: usize,
        x: Matrix<'a>,
        y: Cow<'a, [f64]>,
        weights: Option<&'a [f64]>,
    ) -> Self {
        Self { set, number: None, first_row: 0, x, y, weights }
    }

    /// Checks the rows, and returns their weights unless each is 1.
    pub(super) fn checked_weights(&self, plan: &TrainingPlan) -> Result<Option<&'a [f64]>> {
        self.check(plan).map_err(|why| match self.number {
            Some(number) => in_set(self.set, why.within(format!("in partition {number}"))),
            None => in_set(self.set, why),
        })
    }

    fn check(&self, plan: &TrainingPlan) -> Result<Option<&'a [f64]>> {
        let Self { set, x, y, weights, .. } = self;
        check::require("set", set, *set <= plan.n_sets, &format!("at most {}", plan.n_sets))?;
        check::one_per_row("y", y.len(), x.nrows())?;
        check::finite("y", y)?;
        let is_weightless = |all: &[f64]| all.len() == y.len() && all.iter().all(|&w| w == 0.0);
        let is_weighted = weights.is_some_and(is_weightless)
            || Weights::new(*weights, y.len())?.as_slice().is_some();
        plan.schema.check_width(x.ncols())?;
        plan.schema.check_matches(&with_feature_types(&plan.params, x)?)?;
        x.check_values(Missing::Allowed)?;
        self.check_targets(plan)?;
        Ok(weights.filter(|_| is_weighted))
    }

    /// Requires the targets to lie where the loss is defined, but for those of weight 0.
    fn check_targets(&self, plan: &TrainingPlan) -> Result<()> {
        let check = |y: f64| match (&plan.classes, &plan.objective.loss) {
            (Some(classes), _) if y != y as usize as f64 || y as usize >= classes.given.len() => {
                Err("no class has that index")
            }
            (None, Some(loss)) => loss.check_target(y),
            _ => Ok(()),
        };
        for (row, &y) in self.y.iter().enumerate() {
            if let (Err(rule), true) = (check(y), self.weights.is_none_or(|all| all[row] > 0.0)) {
                return Err(Error::input(format!("y has {y}")).at_row(row).with_remedy(rule));
            }
        }
        Ok(())
    }
}
