//! A fitted forest.

use serde::{Deserialize, Serialize};
use tuidao_core::derived::DerivedFeatures;
use tuidao_core::label::{Class, Classes};
use tuidao_core::matrix::{Missing, Schema};
use tuidao_core::model::Evaluate;
use tuidao_core::prelude::*;
use tuidao_core::settings::SavedSettings;
use tuidao_core::storage::{self, Valid, Validate, ensure};
use tuidao_core::tree::shap::ShapValues;
use tuidao_core::{Error, Result, memory};

use super::fitted::{FittedForest, FittedTree, matching};
use super::format1;
use super::target::{Quantity, Target};
use super::tree::TreeModel;
use crate::cart::Cart;
use crate::ensemble;
use crate::out_of_bag::OutOfBag;
use crate::settings::{joined_settings, member_settings};

/// A fitted random forest or extra trees, with labels of type `C`.
pub type ForestClassifierModel<C> = ForestModel<Classes<C>>;

/// A fitted random forest or extra trees that predict a number.
pub type ForestRegressorModel = ForestModel<Quantity>;

/// A fitted random forest or extra trees: a
/// [`ForestClassifierModel`] or a
/// [`ForestRegressorModel`]. It predicts the mean of its trees.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent, bound = "T: Target")]
pub struct ForestModel<T>(Valid<Record<T>>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Record<T> {
    /// None in regression.
    #[serde(rename = "classes")]
    target: T,
    fitted: FittedForest,
}

impl<T: Target> Validate for Record<T> {
    fn validate(&self) -> Result<(), String> {
        self.fitted.validate(self.target.n_classes())
    }
}

impl<T: Target> ForestModel<T> {
    pub(crate) fn new(target: T, fitted: FittedForest) -> Result<Self> {
        Valid::fitted(Record { target, fitted }).map(Self)
    }

    pub(crate) fn with_out_of_bag(
        self,
        out_of_bag: OutOfBag,
        settings: SavedSettings,
    ) -> Result<Self> {
        let Record { target, fitted } = self.0.into_inner();
        Self::new(target, FittedForest { settings, out_of_bag: Some(out_of_bag), ..fitted })
    }

    pub(crate) fn target(&self) -> &T {
        &self.0.target
    }

    /// The trees, with every node's split and statistics.
    pub fn trees(&self) -> &[Cart] {
        &self.0.fitted.trees
    }

    /// The target statistics of its categories of many levels. Splits number them after the columns.
    pub fn derived_features(&self) -> &DerivedFeatures {
        &self.0.fitted.derived
    }

    /// The columns, and then the [derived features](Self::derived_features): all that splits test.
    pub fn feature_schema(&self) -> Schema {
        self.derived_features().schema(self.schema())
    }

    fn features<'a>(&'a self, x: &'a impl AsMatrix) -> Result<Matrix<'a>> {
        self.derived_features().extended(matching(self.schema(), x)?)
    }

    /// A copy of one tree, as a model of its own; `None` past the last.
    pub fn estimator(&self, index: usize) -> Option<TreeModel<T>> {
        let (schema, tree) = (self.schema().clone(), self.trees().get(index)?.clone());
        let settings = member_settings(self.saved_settings(), index);
        TreeModel::new(
            self.0.target.clone(),
            FittedTree {
                settings,
                schema,
                derived: self.derived_features().clone(),
                tree,
                pruning_search: None,
            },
        )
        .ok()
    }

    /// Each feature's share of the fall in impurity, averaged over the trees.
    pub fn feature_importances(&self) -> Vec<f64> {
        self.0.fitted.importances()
    }

    /// After a fit with `oob_score`, the out-of-bag predictions and their score.
    pub fn out_of_bag(&self) -> Option<&OutOfBag> {
        self.0.fitted.out_of_bag.as_ref()
    }

    /// Exact path-dependent SHAP values, which add up to each probability or to the prediction.
    ///
    /// Fails if the columns of `x` differ from those of the fit, or it holds infinity.
    pub fn shap_values(&self, x: impl AsMatrix) -> Result<ShapValues> {
        ensemble::shap_values(self.trees(), self.derived_features(), matching(self.schema(), &x)?)?
            .dense()
    }

    /// The same values as a sparse table, which suits very many columns. It has a row for each row of
    /// `x` and each output in turn, and a column for each feature and then the base value.
    pub fn sparse_shap_values(&self, x: impl AsMatrix) -> Result<SparseRows> {
        ensemble::shap_values(self.trees(), self.derived_features(), matching(self.schema(), &x)?)?
            .sparse()
    }

    /// The leaf, as a node number, with a row for each row of `x` and a column for each tree.
    ///
    /// Fails if the columns of `x` differ from those of the fit, or it holds infinity.
    pub fn apply(&self, x: impl AsMatrix) -> Result<DMatrix<usize>> {
        let x = self.features(&x)?;
        let (n_rows, n_trees) = (x.nrows(), self.trees().len());
        let mut by_tree = memory::zeros(n_rows.saturating_mul(n_trees))?;
        let by_row = ensemble::leaves(self.trees(), &x)?;
        // The transpose goes by blocks of rows, whose leaves stay in the cache.
        for rows in tuidao_core::blocks::ranges(0..n_rows, 256) {
            Monitor::poll_thread()?;
            for tree in 0..n_trees {
                rows.clone().for_each(|row| {
                    by_tree[tree * n_rows + row] = by_row[row * n_trees + tree] as usize
                });
            }
        }
        Ok(DMatrix::from_vec(n_rows, n_trees, by_tree))
    }

    /// The nodes that each row passes in all trees. A tree's nodes are numbered after the last tree's.
    ///
    /// Fails if the columns of `x` differ from those of the fit, or it holds infinity.
    pub fn decision_path(&self, x: impl AsMatrix) -> Result<Vec<Vec<usize>>> {
        ensemble::paths(self.trees(), &self.features(&x)?)
    }

    /// One forest of the trees of both. It has no out-of-bag score until the settings'
    /// `score_out_of_bag` gives it one. Its settings are known if `other` has the same ones, with a
    /// `first_tree` that follows this forest's last.
    ///
    /// Fails unless the two have the same columns and classes, and both or neither give quantiles.
    pub fn join(self, other: Self) -> Result<Self> {
        let (mut joined, mut other) = (self.0.into_inner(), other.0.into_inner());
        let refuse = |why| Error::input(format!("cannot join the forests: {why}"));
        let alike = joined.target == other.target && joined.fitted.schema == other.fitted.schema;
        ensure(alike, "their columns or classes differ").map_err(refuse)?;
        let n_columns = joined.fitted.schema.n_columns();
        let numbers = joined.fitted.derived.absorb(other.fitted.derived, n_columns);
        other.fitted.trees.iter_mut().for_each(|cart| cart.tree.renumber_features(&numbers));
        joined.fitted.trees.extend(other.fitted.trees);
        joined.fitted.leaf_targets.extend(other.fitted.leaf_targets);
        joined.fitted.settings = joined_settings(&joined.fitted.settings, &other.fitted.settings);
        joined.fitted.out_of_bag = None;
        Valid::checked(joined).map(Self).map_err(refuse)
    }
}

impl ForestModel<Quantity> {
    /// Quantiles of the target, with a row for each row of `x` and a column for each of `quantiles`.
    ///
    /// Each is one of the training targets. Fails unless the forest was fitted with
    /// [`quantiles(true)`](crate::Forest::quantiles), or if a level is not between 0 and 1.
    pub fn predict_quantiles(&self, x: impl AsMatrix, quantiles: &[f64]) -> Result<DMatrix<f64>> {
        self.0.fitted.quantiles(&self.features(&x)?, quantiles)
    }
}

impl<T: Target> Evaluate for ForestModel<T> {
    const MISSING: Missing = Missing::Allowed;

    fn input_schema(&self) -> &Schema {
        &self.0.fitted.schema
    }

    fn n_outputs(&self) -> usize {
        self.trees()[0].structure().width()
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        ensemble::mean_of_row(self.trees(), self.derived_features(), row, out);
    }

    fn evaluate_matrix(&self, x: &Matrix, out: &mut [f64]) -> Result<()> {
        ensemble::mean(self.trees(), self.derived_features(), x, out)
    }
}

impl Regressor for ForestModel<Quantity> {}

impl<C: Class> Classifier for ForestModel<Classes<C>> {
    type Class = C;

    fn classes(&self) -> &Classes<C> {
        &self.0.target
    }
}

impl<T: Target> Stored for ForestModel<T> {
    fn kind() -> String {
        format!("forest-{}", T::KIND)
    }

    fn saved_settings(&self) -> &SavedSettings {
        &self.0.fitted.settings
    }

    fn from_format_1(payload: &mut &[u8]) -> Result<Self> {
        let target = T::from_format_1(payload)?;
        let fitted = storage::format1::decode::<format1::FittedForest>(payload)?.migrate()?;
        Valid::loaded(Record { target, fitted }).map(Self)
    }
}
