//! The public types of settings, with their builder methods.

use std::fmt::Debug;
use std::marker::PhantomData;

use serde::{Deserialize, Deserializer, Serialize};
use tuidao_core::label::ClassWeight;
use tuidao_core::settings::Settings;
use tuidao_core::{Monitor, setters};

use super::amounts::{MaxFeatures, RowCount};
use super::params::{Algorithm, Params, Splitter};
use crate::sample::Criterion;

/// What an estimator learns: [`Classification`] or [`Regression`].
pub trait Task: Clone + Debug {
    /// Whether it is classification.
    const IS_CLASSIFICATION: bool;
}

/// The task of predicting a class.
#[derive(Clone, Debug, Default)]
pub struct Classification;

/// The task of predicting a number.
#[derive(Clone, Debug, Default)]
pub struct Regression;

impl Task for Classification {
    const IS_CLASSIFICATION: bool = true;
}

impl Task for Regression {
    const IS_CLASSIFICATION: bool = false;
}

/// The settings of a [`DecisionTreeClassifier`](crate::DecisionTreeClassifier) or a
/// [`DecisionTreeRegressor`](crate::DecisionTreeRegressor).
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct DecisionTree<T> {
    pub(crate) params: Params,
    #[serde(skip)]
    task: PhantomData<T>,
}

/// The settings of a random forest or, if `EXTRA`, of extra trees. Start from
/// [`RandomForestClassifier`](crate::RandomForestClassifier) or one of its three siblings.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Forest<T, const EXTRA: bool> {
    pub(crate) params: Params,
    #[serde(skip)]
    task: PhantomData<T>,
}

/// Writes the builder methods that trees and forests share.
macro_rules! growth_setters {
    () => {
        setters! {
            in params;
            /// The most splits from the root to a leaf. Default: no limit.
            max_depth: impl Into<Option<usize>>,
            /// The fewest rows in a node that is split; a share is rounded up. Default: 2.
            min_samples_split: impl Into<RowCount>,
            /// The fewest rows in a leaf; a share is rounded up. Default: 1.
            min_samples_leaf: impl Into<RowCount>,
            /// The least share of the total weight in a leaf, up to 0.5. Default: 0.
            min_weight_fraction_leaf: f64,
            /// How many features each node draws; it draws more while all are constant in it.
            /// Default: √p in a forest of classifiers, else all.
            max_features: impl Into<MaxFeatures>,
            /// The most leaves. The tree then grows where it gains most. Default: no limit.
            max_leaf_nodes: impl Into<Option<usize>>,
            /// The least fall in the leaves' weighted mean impurity for a split. Default: 0.
            min_impurity_decrease: f64,
            /// The price of a leaf in cost-complexity pruning. Default: 0, which prunes nothing.
            ccp_alpha: f64,
            /// The seed of every random draw.
            seed: u64,
            /// A callback that hears of progress and can cancel the fit.
            monitor: Monitor,
        }
    };
}

impl<T> DecisionTree<T> {
    /// The default settings, which grow the tree until every leaf is pure or cannot be split.
    pub fn new() -> Self
    where
        Self: Default,
    {
        Self::default()
    }

    pub(super) fn with(params: Params) -> Self {
        Self { params, task: PhantomData }
    }

    growth_setters!();

    setters! {
        in params;
        /// The split that each feature offers a node. Default: its best.
        splitter: Splitter,
        /// Chooses `ccp_alpha` by cross-validation with this many shuffled folds, which respect the
        /// training data's groups or times. Default: off.
        ccp_cv: impl Into<Option<usize>>,
    }
}

impl DecisionTree<Classification> {
    setters! {
        in params;
        /// The impurity that splits lower. Default: Gini.
        criterion: Criterion,
        /// A factor on the row weights of each class. Default: 1 for all.
        ///
        /// As in scikit-learn, a single tree takes `Balanced` factors from the numbers of rows, whatever
        /// they weigh.
        class_weight: ClassWeight,
    }
}

impl<T, const EXTRA: bool> Forest<T, EXTRA> {
    /// The default settings: 100 trees of full depth.
    pub fn new() -> Self
    where
        Self: Default,
    {
        Self::default()
    }

    pub(super) fn with(params: Params) -> Self {
        Self { params, task: PhantomData }
    }

    growth_setters!();

    setters! {
        in params;
        /// The number of trees, at most a million. Default: 100.
        n_estimators: usize,
        /// The number of the first tree. A tree depends on the seed and its number alone, so a forest
        /// can be fitted in parts and [joined](crate::ForestModel::join). Default: 0.
        first_tree: usize,
        /// Whether each tree draws its rows, in proportion to their weights. Default: true in a
        /// random forest, and false in extra trees.
        bootstrap: bool,
        /// Whether to predict and score each row by trees that did not see it. Default: false.
        oob_score: bool,
    }

    /// How many rows each bootstrap draws: a count, or a share of the rows' summed weight, rounded
    /// down. Default: as many as there are rows.
    #[must_use]
    pub fn max_samples(mut self, max_samples: impl Into<RowCount>) -> Self {
        self.params.max_samples = Some(max_samples.into());
        self
    }
}

impl<const EXTRA: bool> Forest<Classification, EXTRA> {
    setters! {
        in params;
        /// The impurity that splits lower. Default: Gini.
        criterion: Criterion,
        /// A factor on the row weights of each class. Default: 1 for all.
        class_weight: ClassWeight,
        /// Whether to weigh the classes equally within each tree's rows. Default: false.
        balanced_subsample: bool,
    }
}

impl<const EXTRA: bool> Forest<Regression, EXTRA> {
    setters! {
        in params;
        /// Whether to keep the targets in each leaf, for
        /// [`predict_quantiles`](crate::ForestModel::predict_quantiles). Default: false.
        quantiles: bool,
    }
}

impl<T: Task> Default for DecisionTree<T> {
    fn default() -> Self {
        Self::with(Params::new(Algorithm::DecisionTree, T::IS_CLASSIFICATION))
    }
}

impl<T: Task, const EXTRA: bool> Default for Forest<T, EXTRA> {
    fn default() -> Self {
        let algorithm = if EXTRA { Algorithm::ExtraTrees } else { Algorithm::RandomForest };
        Self::with(Params::new(algorithm, T::IS_CLASSIFICATION))
    }
}

impl<'de, T: Task> Deserialize<'de> for DecisionTree<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new().params.updated(deserializer).map(Self::with)
    }
}

impl<'de, T: Task, const EXTRA: bool> Deserialize<'de> for Forest<T, EXTRA> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new().params.updated(deserializer).map(Self::with)
    }
}

impl<T: Task> Settings for DecisionTree<T> {
    const ESTIMATOR: &'static str =
        if T::IS_CLASSIFICATION { "DecisionTreeClassifier" } else { "DecisionTreeRegressor" };
}

impl<T: Task, const EXTRA: bool> Settings for Forest<T, EXTRA> {
    const ESTIMATOR: &'static str = match (EXTRA, T::IS_CLASSIFICATION) {
        (false, true) => "RandomForestClassifier",
        (false, false) => "RandomForestRegressor",
        (true, true) => "ExtraTreesClassifier",
        (true, false) => "ExtraTreesRegressor",
    };
}
