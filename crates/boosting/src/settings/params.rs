//! Every setting, with its type, default and meaning, and the checks of their ranges.

use serde::{Deserialize, Serialize};
use tuidao_core::matrix::Schema;
use tuidao_core::metrics::Metric;
use tuidao_core::prelude::{ClassWeight, ColumnKind, Monitor};
use tuidao_core::settings::Settings;
use tuidao_core::{check, random};

use super::callbacks::{CustomMetric, RoundCallback};
use super::declare::declare_settings;
use super::spelling::{
    GrowPolicy, MetricNames, ObjectiveName, QuantileAlpha, RankObjective, SamplingMethod,
    empty_is_null, type_letters,
};
use crate::{Error, Result};

declare_settings! {
    tuned {
        /// The rounds to add. A round is one tree, or with more than two classes one for each.
        /// Without it, the fit chooses them and the other [`Hyperparameters`].
        n_estimators: usize = 100,
        /// η, the factor on every leaf, below 2. Default: chosen, or 0.3.
        learning_rate: f64 = 0.3,
        /// The most splits from root to leaf, or 0 for no limit. Default: chosen, or 6.
        max_depth(impl Into<Option<usize>> => Option::unwrap_or_default): usize = 6,
        /// The most leaves in a tree, or 0 for no limit. Default: chosen, or no limit.
        max_leaves(impl Into<Option<usize>> => Option::unwrap_or_default): usize = 0,
        /// Which leaf is split next, under `max_leaves`. Default: chosen, or the one nearest the root.
        grow_policy: GrowPolicy = GrowPolicy::DepthWise,
        /// λ, the L2 penalty on leaf values. Default: chosen; or 1, or the rows' mean weight if
        /// that is at most 1/3.
        reg_lambda: f64 = 1.0,
        /// The least sum of weighted second derivatives in a leaf. Default: as for `reg_lambda`.
        min_child_weight: f64 = 1.0,
        /// The largest size of a leaf's value before shrinking, or 0 for no limit.
        /// Default: 0.7 for the Poisson objective; else chosen, or no limit.
        max_delta_step(impl Into<Option<f64>>): f64 = 0.0,
        /// The chance that a tree learns from a given row. Default: chosen, or 1.
        subsample: f64 = 1.0,
        /// Whether that chance is the same for all rows. Default: chosen, or the same.
        sampling_method: SamplingMethod = SamplingMethod::Uniform,
        /// The share of its level's columns that a node may use. Default: chosen, or 1.
        colsample_bynode: f64 = 1.0,
        /// The chance that a number column offers a node only two random thresholds, and not its
        /// best. As in extra trees, the sum of the trees gets smoother. Default: chosen, or 0.
        random_splits: f64 = 0.0,
        /// A column with fewer categories than this is split one category against the rest.
        /// Default: chosen, or 4.
        max_cat_to_onehot: usize = 4,
        /// A column with more categories than this is not split into subsets, but by its
        /// [target statistics](tuidao_core::derived). Default: chosen, or 32.
        max_cat_to_partition: usize = 32,
        /// Pairs of columns from which to [derive features](tuidao_core::derived). Each is two
        /// numbers or two categories. Default: chosen, or none.
        feature_pairs(impl Into<Vec<[usize; 2]>> => std::convert::identity::<Vec<_>>):
            Vec<[usize; 2]> = Vec::new(),
    }

    shared {
        /// The most bins for a number column, from 2 to 65,536. Up to 256 is fastest.
        /// Default: 256.
        max_bin: usize = 256,
        /// α, the L1 penalty on leaf values. Default: 0.
        reg_alpha: f64 = 0.0,
        /// γ, the least gain for which a leaf is split. Default: 0.
        gamma: f64 = 0.0,
        /// The share of the columns that a tree may use. Default: 1.
        colsample_bytree: f64 = 1.0,
        /// The share of its tree's columns that a level may use. Default: 1.
        colsample_bylevel: f64 = 1.0,
        /// For each column, 1 if a score must never fall as it rises, −1 if it must never rise,
        /// or 0. Default: none.
        #[serde(with = "empty_is_null")]
        monotone_constraints(impl Into<Vec<i8>>): Vec<i8> = Vec::new(),
        /// Lists of columns that may interact: the splits on a path are all from one list, or all on one
        /// column. Default: any columns may.
        #[serde(with = "empty_is_null")]
        interaction_constraints(impl Into<Vec<Vec<usize>>>): Vec<Vec<usize>> = Vec::new(),
        /// The kind of each column, in place of those that the matrix states. Default: the matrix's.
        #[serde(with = "type_letters")]
        feature_types(impl Into<Vec<ColumnKind>>): Vec<ColumnKind> = Vec::new(),
        /// The most categories on the smaller side of a split. Default: 64.
        max_cat_threshold: usize = 64,
        /// The prediction before any tree: a value or probability, or with more than two classes
        /// a raw score. A continued fit keeps its own. Default: the constant of least loss.
        base_score(impl Into<Option<f64>>): Option<f64> = None,
        /// Stop when the last metric on the last validation set has not improved for this many
        /// rounds, and predict with the rounds up to the best. Default: none, or without
        /// `n_estimators` a number that suits the rate.
        early_stopping_rounds(impl Into<Option<usize>>): Option<usize> = None,
        /// The share of the rows to hold out as the last validation set, so that a plain `fit` can
        /// stop early. Groups stay together, and classes keep their shares. Default: none.
        validation_fraction(impl Into<Option<f64>>): Option<f64> = None,
        /// The seed for sampling rows and columns. Default: 0.
        #[serde(rename = "random_state", alias = "seed")]
        seed: u64 = random::DEFAULT_SEED,
        /// A metric of your own for the validation sets. Default: none.
        #[serde(skip)]
        custom_metric(impl Into<Option<CustomMetric>>): Option<CustomMetric> = None,
        /// A function that sees the metrics after each round, and can end the fit there. Default: none.
        #[serde(skip)]
        on_round(impl Into<Option<RoundCallback>>): Option<RoundCallback> = None,
        /// A callback that hears of each round and can cancel the fit.
        #[serde(skip)]
        monitor: Monitor = Monitor::default(),
    }

    /// Gradient-boosted trees for a numeric target, with XGBoost's parameters.
    ///
    /// ```
    /// use tuidao_boosting::{BoostingRegressor, Objective, prelude::*};
    ///
    /// let x = [[0.0], [0.0], [0.0], [1.0], [1.0], [1.0]];
    /// let medians = BoostingRegressor::new().objective(Objective::Absolute);
    /// let model = medians.fit(&x, &[1.0, 2.0, 3.0, 5.0, 6.0, 1e9])?;
    /// assert!((model.predict_row(&[1.0])? - 6.0).abs() < 1e-9);
    /// # Ok::<(), tuidao_boosting::Error>(())
    /// ```
    pub struct BoostingRegressor {
        objective: Option<ObjectiveName> = None,
        huber_slope: Option<f64> = None,
        quantile_alpha: Option<QuantileAlpha> = None,
        calibrate_quantiles: Option<bool> = None,
        tweedie_variance_power: Option<f64> = None,
    }

    /// Gradient-boosted trees that put the rows of each query in order of relevance (LambdaMART).
    ///
    /// A higher prediction is a higher place. All rows of a query must have one weight, or 0.
    ///
    /// ```
    /// use tuidao_boosting::{BoostingRanker, prelude::*};
    ///
    /// let (x, relevance) = ([[0.1], [0.9], [0.5], [0.2], [0.8]], [0.0, 2.0, 1.0, 0.0, 1.0]);
    /// let qid = ["boots", "boots", "boots", "tents", "tents"];
    /// let data = TrainingData::new(&x, &relevance)?.with_groups(&qid)?;
    /// let model = BoostingRanker::new().n_estimators(20).min_child_weight(0.0).fit_data(&data)?;
    /// assert_eq!(metrics::ndcg(&relevance, &model.predict(&x)?, &qid, None, None)?, 1.0);
    /// # Ok::<(), tuidao_boosting::Error>(())
    /// ```
    pub struct BoostingRanker {
        objective: RankObjective = RankObjective::Ndcg,
        lambdarank_num_pair_per_sample: usize = 32,
        lambdarank_normalization: bool = true,
        lambdarank_score_normalization: bool = true,
    }

    /// Gradient-boosted trees for classes, with XGBoost's parameters.
    ///
    /// ```
    /// use tuidao_boosting::{BoostingClassifier, prelude::*};
    ///
    /// let (train, test) = tuidao_datasets::wine().train_test(0.25, 7)?;
    /// let model = BoostingClassifier::new().max_depth(3).fit(&train.x, &train.y)?;
    /// assert!(model.score(&test.x, &test.y)? > 0.9);
    /// # Ok::<(), tuidao_boosting::Error>(())
    /// ```
    pub struct BoostingClassifier {
        objective: Option<ObjectiveName> = None,
        num_class: Option<usize> = None,
        class_weight: ClassWeight = ClassWeight::Uniform,
        scale_pos_weight: f64 = 1.0,
    }
}

impl std::ops::Deref for BoosterParams {
    type Target = Hyperparameters;

    fn deref(&self) -> &Hyperparameters {
        &self.tuned
    }
}

impl BoosterParams {
    pub fn check(&self, schema: &Schema) -> Result<()> {
        check::at_least("n_estimators", self.n_estimators, 1)?;
        // Twice the Newton step overshoots so far that the loss does not fall.
        let rate = self.learning_rate;
        check::require("learning_rate", rate, 0.0 < rate && rate < 2.0, "above 0 and below 2")?;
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
        check::non_negative("max_delta_step", self.max_delta_step)?;
        check::share("subsample", self.subsample)?;
        check::share("colsample_bytree", self.colsample_bytree)?;
        check::share("colsample_bylevel", self.colsample_bylevel)?;
        check::share("colsample_bynode", self.colsample_bynode)?;
        check::unit_interval("random_splits", self.random_splits)?;
        check::at_least("max_cat_to_partition", self.max_cat_to_partition, 1)?;
        check::at_least("max_cat_to_onehot", self.max_cat_to_onehot, 1)?;
        check::at_least("max_cat_threshold", self.max_cat_threshold, 1)?;
        check::at_least("early_stopping_rounds", self.early_stopping_rounds.unwrap_or(1), 1)?;
        if let Some(share) = self.validation_fraction {
            let is_valid = 0.0 < share && share < 1.0;
            check::require("validation_fraction", share, is_valid, "above 0 and below 1")?;
        }
        self.check_monotone_constraints(schema.kinds())?;
        for &column in self.interaction_constraints.iter().flatten() {
            let rule = format!("lists of the {} columns", schema.n_columns());
            check::require("interaction_constraints", column, column < schema.n_columns(), &rule)?;
        }
        match self.feature_pairs.iter().find(|&&pair| !self.can_pair(pair, schema.kinds())) {
            None => Ok(()),
            Some(pair) => Err(Error::parameter(
                "feature_pairs",
                format!(
                    "has {pair:?}, but a pair must be two of the {} columns: both categories, or \
                     both numbers with no monotone constraint, that may interact",
                    schema.n_columns()
                ),
            )),
        }
    }

    /// Whether features may derive from these two columns.
    pub fn can_pair(&self, [a, b]: [usize; 2], kinds: &[ColumnKind]) -> bool {
        let are_free = self.monotone_direction(a) == 0 && self.monotone_direction(b) == 0;
        let lists = &self.interaction_constraints;
        let may_interact =
            lists.is_empty() || lists.iter().any(|it| it.contains(&a) && it.contains(&b));
        a != b && a.max(b) < kinds.len() && kinds[a] == kinds[b] && are_free && may_interact
    }

    fn check_monotone_constraints(&self, kinds: &[ColumnKind]) -> Result<()> {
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
    pub fn monotone_direction(&self, column: usize) -> i8 {
        self.monotone_constraints.get(column).copied().unwrap_or(0)
    }

    pub fn has_monotone_constraints(&self) -> bool {
        self.monotone_constraints.iter().any(|&sign| sign != 0)
    }
}
