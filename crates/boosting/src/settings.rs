//! The settings that classifier and regressor share. Names and defaults are XGBoost's.

use tuidao_core::matrix::Schema;
use tuidao_core::prelude::*;
use tuidao_core::{check, random};

use crate::{Error, Metric, Result};

/// Which leaf is split next. It matters only under a limit on the leaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum GrowPolicy {
    /// The one nearest the root.
    #[default]
    DepthWise,
    /// The one whose split gains most, as in LightGBM. XGBoost calls it `lossguide`.
    LeafWise,
}

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub n_estimators: usize,
    pub learning_rate: f64,
    pub max_depth: Option<usize>,
    pub max_leaves: Option<usize>,
    pub grow_policy: GrowPolicy,
    pub max_bin: usize,
    pub reg_lambda: f64,
    pub reg_alpha: f64,
    pub gamma: f64,
    pub min_child_weight: f64,
    pub max_delta_step: Option<f64>,
    pub subsample: f64,
    pub colsample_bytree: f64,
    pub colsample_bylevel: f64,
    pub colsample_bynode: f64,
    pub monotone_constraints: Vec<i8>,
    pub max_cat_to_onehot: usize,
    pub max_cat_threshold: usize,
    pub base_score: Option<f64>,
    pub eval_metric: Vec<Metric>,
    pub early_stopping_rounds: Option<usize>,
    pub seed: u64,
    pub monitor: Monitor,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            n_estimators: 100,
            learning_rate: 0.3,
            max_depth: Some(6),
            max_leaves: None,
            grow_policy: GrowPolicy::DepthWise,
            max_bin: 256,
            reg_lambda: 1.0,
            reg_alpha: 0.0,
            gamma: 0.0,
            min_child_weight: 1.0,
            max_delta_step: None,
            subsample: 1.0,
            colsample_bytree: 1.0,
            colsample_bylevel: 1.0,
            colsample_bynode: 1.0,
            monotone_constraints: Vec::new(),
            max_cat_to_onehot: 4,
            max_cat_threshold: 64,
            base_score: None,
            eval_metric: Vec::new(),
            early_stopping_rounds: None,
            seed: random::DEFAULT_SEED,
            monitor: Monitor::default(),
        }
    }
}

/// Writes the setters of the field `shared`.
macro_rules! shared_setters {
    () => {
        tuidao_core::setters! {
            in shared;
            /// The rounds to add. A round is one tree, or with more than two classes one for each.
            /// Default: 100.
            n_estimators: usize,
            /// η, the factor on every leaf, below 2. Default: 0.3.
            learning_rate: f64,
            /// The most splits from root to leaf, or `None` for no limit. Default: 6.
            max_depth: impl Into<Option<usize>>,
            /// The most leaves in a tree. Default: no limit.
            max_leaves: impl Into<Option<usize>>,
            /// Which leaf is split next, under `max_leaves`. Default: the one nearest the root.
            grow_policy: $crate::GrowPolicy,
            /// The most bins for a number column, from 2 to 65,536. Up to 256 is fastest.
            /// Default: 256.
            max_bin: usize,
            /// λ, the L2 penalty on leaf values. Default: 1.
            reg_lambda: f64,
            /// α, the L1 penalty on leaf values. Default: 0.
            reg_alpha: f64,
            /// γ, the least gain for which a leaf is split. Default: 0.
            gamma: f64,
            /// The least sum of weighted second derivatives in a leaf. Default: 1.
            min_child_weight: f64,
            /// The largest size of a leaf's value before shrinking, or 0 for no limit.
            /// Default: 0.7 for the Poisson objective, else no limit.
            max_delta_step: impl Into<Option<f64>>,
            /// The chance that a tree learns from a given row. Default: 1.
            subsample: f64,
            /// The share of the columns that a tree may use. Default: 1.
            colsample_bytree: f64,
            /// The share of its tree's columns that a level may use. Default: 1.
            colsample_bylevel: f64,
            /// The share of its level's columns that a node may use. Default: 1.
            colsample_bynode: f64,
            /// For each column, 1 if a score must never fall as it rises, −1 if it must never rise,
            /// or 0. Default: none.
            monotone_constraints: impl Into<Vec<i8>>,
            /// A column with fewer categories than this is split one category against the rest.
            /// Default: 4.
            max_cat_to_onehot: usize,
            /// The most categories on the smaller side of a split. Default: 64.
            max_cat_threshold: usize,
            /// The prediction before any tree: a value or probability, or with more than two classes
            /// a raw score. A continued fit keeps its own. Default: the constant of least loss.
            base_score: impl Into<Option<f64>>,
            /// How validation sets are scored. Default: RMSE for squared error, else the loss.
            eval_metric: impl Into<Vec<$crate::Metric>>,
            /// Stop when the last metric on the last validation set has not improved for this many
            /// rounds, and predict with the rounds up to the best. Default: never stop early.
            early_stopping_rounds: impl Into<Option<usize>>,
            /// The seed for sampling rows and columns. Default: 0.
            seed: u64,
            /// A callback that hears of each round and can cancel the fit.
            monitor: Monitor,
        }
    };
}
pub(crate) use shared_setters;

impl Settings {
    pub fn check(&self, schema: &Schema) -> Result<()> {
        check::at_least("n_estimators", self.n_estimators, 1)?;
        // Twice the step to the bottom of a parabola climbs back as high as it started.
        let rate = self.learning_rate;
        check::require("learning_rate", rate, 0.0 < rate && rate < 2.0, "above 0 and below 2")?;
        check::at_least("max_depth", self.max_depth.unwrap_or(1), 1)?;
        check::at_least("max_leaves", self.max_leaves.unwrap_or(1), 1)?;
        check::require(
            "max_bin",
            self.max_bin,
            (2..=1 << 16).contains(&self.max_bin),
            "from 2 to 65536",
        )?;
        check::non_negative("reg_lambda", self.reg_lambda)?;
        check::non_negative("reg_alpha", self.reg_alpha)?;
        check::non_negative("gamma", self.gamma)?;
        check::non_negative("min_child_weight", self.min_child_weight)?;
        check::non_negative("max_delta_step", self.max_delta_step.unwrap_or(0.0))?;
        check::share("subsample", self.subsample)?;
        check::share("colsample_bytree", self.colsample_bytree)?;
        check::share("colsample_bylevel", self.colsample_bylevel)?;
        check::share("colsample_bynode", self.colsample_bynode)?;
        check::at_least("max_cat_to_onehot", self.max_cat_to_onehot, 1)?;
        check::at_least("max_cat_threshold", self.max_cat_threshold, 1)?;
        check::at_least("early_stopping_rounds", self.early_stopping_rounds.unwrap_or(1), 1)?;
        self.check_signs(schema.kinds())
    }

    fn check_signs(&self, kinds: &[ColumnKind]) -> Result<()> {
        let (name, signs) = ("monotone_constraints", &self.monotone_constraints);
        if !signs.is_empty() && signs.len() != kinds.len() {
            return Err(Error::parameter(
                name,
                format!("has {} values for {} columns", signs.len(), kinds.len()),
            ));
        }
        for (column, (&sign, &kind)) in signs.iter().zip(kinds).enumerate() {
            check::require(name, sign, (-1..=1).contains(&sign), "-1, 0 or 1")?;
            if sign != 0 && kind == ColumnKind::Category {
                return Err(Error::parameter(
                    name,
                    format!("is set on column {column}, a category, which has no order"),
                ));
            }
        }
        Ok(())
    }

    /// The direction in which `column` must move the score, or 0.
    pub fn sign(&self, column: usize) -> i8 {
        self.monotone_constraints.get(column).copied().unwrap_or(0)
    }

    pub fn has_signs(&self) -> bool {
        self.monotone_constraints.iter().any(|&sign| sign != 0)
    }
}
