//! The rows that a fit is given, and their checks.

use std::borrow::Cow;
use std::collections::BTreeMap;

use tuidao_core::loss::Link;
use tuidao_core::matrix::Missing;
use tuidao_core::prelude::*;
use tuidao_core::split::select_rows;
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
    /// The targets, or each row's index among the classes. Several targets of a row lie together.
    pub y: Cow<'a, [f64]>,
    /// The weights, which may all be 0.
    pub weights: Option<&'a [f64]>,
}

/// What some fits know of a partition's rows besides.
#[derive(Clone, Default)]
pub struct RowExtras<'a> {
    /// One for each row, or for each row one for each score.
    pub offsets: Option<Cow<'a, [f64]>>,
    /// For a ranker.
    pub queries: Option<Cow<'a, [usize]>>,
}

impl RowExtras<'_> {
    /// Those of some `rows` out of `n_rows`.
    pub fn select(&self, n_rows: usize, rows: &[usize]) -> RowExtras<'static> {
        RowExtras {
            offsets: self.offsets.as_ref().map(|all| select_rows(all, n_rows, rows).into()),
            queries: self.queries.as_ref().map(|all| select_rows(all, n_rows, rows).into()),
        }
    }

    fn check(&self, plan: &TrainingPlan, n_rows: usize, weights: Option<&[f64]>) -> Result<()> {
        let objective = &plan.objective;
        if let Some(offsets) = &self.offsets {
            let has_one_each = offsets.len() == n_rows.saturating_mul(objective.n_outputs);
            let width = if has_one_each && objective.quantiles.is_empty() {
                objective.n_outputs
            } else {
                1
            };
            if objective.link == Link::Softmax && !has_one_each {
                let problem = format!(
                    "base_margin needs a value for each of {n_rows} rows and {} classes",
                    objective.n_outputs
                );
                return Err(Error::input(problem));
            } else if width == 1 {
                check::one_per_row("base_margin", offsets.len(), n_rows)?;
            }
            check::finite("base_margin", offsets).map_err(|why| why.map_row(|at| at / width))?;
            let overflows =
                |&offset: &f64| objective.link == Link::Exponential && offset > f64::MAX.ln();
            if let Some(at) = offsets.iter().position(overflows) {
                return Err(Link::offset_overflow().at_row(at / width));
            }
        }
        let queries = match (&self.queries, objective.ranks()) {
            (Some(queries), true) => queries,
            (None, false) => return Ok(()),
            (None, true) => return Err(Error::input("a ranker needs each row's qid")),
            (Some(_), false) => return Err(Error::input("qid is only for a ranker")),
        };
        check::one_per_row("qid", queries.len(), n_rows)?;
        let mut of_query = BTreeMap::new();
        for (row, (&weight, query)) in
            weights.unwrap_or_default().iter().zip(&queries[..]).enumerate()
        {
            if weight > 0.0 && *of_query.entry(query).or_insert(weight) != weight {
                let error = Error::input("sample_weight differs within a query").at_row(row);
                return Err(error.with_remedy("a ranker weighs whole queries"));
            }
        }
        Ok(())
    }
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
    pub(super) fn checked_weights(
        &self,
        plan: &TrainingPlan,
        extras: &RowExtras,
    ) -> Result<Option<&'a [f64]>> {
        let checked = self
            .check(plan)
            .and_then(|weights| extras.check(plan, self.x.nrows(), weights).map(|()| weights));
        checked.map_err(|why| match self.number {
            Some(number) => in_set(self.set, why.within(format!("in partition {number}"))),
            None => in_set(self.set, why),
        })
    }

    fn check(&self, plan: &TrainingPlan) -> Result<Option<&'a [f64]>> {
        let Self { set, x, y, weights, .. } = self;
        check::require("set", set, *set <= plan.n_sets, &format!("at most {}", plan.n_sets))?;
        let (n_rows, n_targets) = (x.nrows(), plan.objective.n_targets);
        if y.len() != n_rows.saturating_mul(n_targets) {
            check::one_per_row("y", y.len() / n_targets, n_rows)?;
            return Err(Error::input(format!("y has not {n_targets} targets for each row")));
        }
        check::finite("y", y).map_err(|why| why.map_row(|at| at / n_targets))?;
        let is_weightless = |all: &[f64]| all.len() == n_rows && all.iter().all(|&w| w == 0.0);
        let is_weighted = weights.is_some_and(is_weightless)
            || Weights::new(*weights, n_rows)?.as_slice().is_some();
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
        for (at, &y) in self.y.iter().enumerate().filter(|(_, y)| check(**y).is_err()) {
            let row = at / plan.objective.n_targets;
            if let (Err(rule), true) = (check(y), self.weights.is_none_or(|all| all[row] > 0.0)) {
                return Err(Error::input(format!("y has {y}")).at_row(row).with_remedy(rule));
            }
        }
        Ok(())
    }
}
