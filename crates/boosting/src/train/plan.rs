//! All that a fit is given but its rows.

use std::sync::Arc;

use tuidao_core::matrix::Schema;
use tuidao_core::prelude::*;
use tuidao_core::settings::SavedSettings;
use tuidao_core::split::Grouping;

use crate::booster::Booster;
use crate::objective::ResolvedObjective;
use crate::settings::{BoosterParams, Hyperparameters, SamplingMethod};
use crate::{Error, Result};

/// The checked settings of one fit, with its columns and any model that it goes on from.
///
/// It comes from [`BoostingRegressor::plan`](crate::BoostingRegressor::plan) or
/// [`BoostingClassifier::plan`](crate::BoostingClassifier::plan).
#[derive(Clone)]
pub struct TrainingPlan {
    pub(crate) params: BoosterParams,
    /// The settings as the model will keep them.
    pub(crate) saved: SavedSettings,
    pub(crate) objective: ResolvedObjective,
    pub(crate) schema: Schema,
    /// The number of validation sets. The last is that of `validation_fraction`, if that is given.
    pub(crate) n_sets: usize,
    pub(crate) start: Option<Booster>,
    /// `None` in a regression.
    pub(crate) classes: Option<ClassFactors>,
    /// That of the training rows.
    pub(crate) grouping: Arc<Grouping>,
    /// Whether quantiles are shifted to cover held-out rows.
    pub(crate) calibrates: bool,
    /// Whether the best constant is added to offsets. With `n_estimators` it is not, as in XGBoost.
    pub(crate) fits_intercept: bool,
}

/// How the weights of a classifier's rows are scaled.
#[derive(Clone)]
pub struct ClassFactors {
    /// A factor for each class.
    pub given: Vec<f64>,
    /// Whether the classes are first made to weigh the same.
    pub balances: bool,
}

/// `x` with the kinds of `feature_types`, if those are given.
pub(super) fn with_feature_types<'a>(params: &BoosterParams, x: &'a Matrix) -> Result<Matrix<'a>> {
    let (kinds, x) = (&params.feature_types, x.as_matrix()?);
    if kinds.is_empty() {
        return Ok(x);
    }
    let refuse = |why: Error| Error::parameter("feature_types", format!("does not suit x: {why}"));
    x.with_kinds(kinds.iter().copied()).map_err(refuse)
}

impl TrainingPlan {
    pub(crate) fn new(
        params: BoosterParams,
        saved: SavedSettings,
        objective: ResolvedObjective,
        x: &Matrix,
        n_eval_sets: usize,
        start: Option<&Booster>,
    ) -> Result<Self> {
        let schema = match start {
            Some(start) => start.schema().clone(),
            None => with_feature_types(&params, x)?.schema()?,
        };
        params.check(&schema)?;
        let n_sets = n_eval_sets + usize::from(params.validation_fraction.is_some());
        if params.sampling_method == SamplingMethod::GradientBased && objective.refits_leaves() {
            let problem = "must be uniform for an absolute, quantile or Huber objective";
            return Err(Error::parameter("sampling_method", problem));
        }
        if !params.feature_pairs.is_empty() && start.is_some_and(Booster::is_imported) {
            return Err(Error::parameter("feature_pairs", "cannot be added to an imported model"));
        }
        let (start, grouping) = (start.cloned(), Arc::default());
        let (classes, calibrates, fits_intercept) =
            (None, false, params.named.n_estimators.is_none());
        Ok(Self {
            params,
            saved,
            objective,
            schema,
            n_sets,
            start,
            classes,
            grouping,
            calibrates,
            fits_intercept,
        })
    }

    /// XGBoost's defaults, where one row weighs `unit`.
    pub(crate) fn defaults(&self, unit: f64) -> Hyperparameters {
        Hyperparameters {
            reg_lambda: unit,
            min_child_weight: unit,
            max_delta_step: self.objective.max_delta_step,
            ..Hyperparameters::default()
        }
    }

    /// Whether it may derive features. An imported model's trees go on as their library began.
    pub(crate) fn derives_features(&self) -> bool {
        !self.start.as_ref().is_some_and(Booster::is_imported)
    }

    /// Refuses what needs all rows in one place.
    pub(crate) fn for_cluster(self) -> Result<Self> {
        let (name, problem) = if self.params.validation_fraction.is_some() {
            ("validation_fraction", "is not supported on a cluster; give an eval_set")
        } else if self.objective.coupled.is_some() {
            ("objective", "compares rows with one another, so it is not supported on a cluster")
        } else if self.params.custom_metric.is_some() {
            ("eval_metric", "cannot be a function on a cluster")
        } else {
            return Ok(self);
        };
        Err(Error::parameter(name, problem))
    }

    /// The same plan with another callback that hears of each round and can cancel the fit.
    #[must_use]
    pub fn monitor(mut self, monitor: Monitor) -> Self {
        self.params.monitor = monitor;
        self
    }

    /// The sets to which class weights apply: the training rows, and those held out of them.
    pub(crate) fn class_weighted_sets(&self) -> [usize; 2] {
        [0, if self.params.validation_fraction.is_some() { self.n_sets } else { 0 }]
    }

    /// Checked tables as the trees of an imported start see them.
    pub(crate) fn preprocessed<'a>(&self, tables: &'a [Matrix]) -> Result<Vec<Matrix<'a>>> {
        let read = |x: &'a Matrix| {
            let copy =
                self.start.as_ref().map(|start| start.preprocessed(x)).transpose()?.flatten();
            copy.map_or_else(|| x.as_matrix(), Ok)
        };
        tables.iter().map(read).collect()
    }
}
