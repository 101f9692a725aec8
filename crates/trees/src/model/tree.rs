//! A fitted decision tree.

use serde::{Deserialize, Serialize};
use tuidao_core::derived::DerivedFeatures;
use tuidao_core::label::{Class, Classes};
use tuidao_core::matrix::{Missing, Schema};
use tuidao_core::model::Evaluate;
use tuidao_core::prelude::*;
use tuidao_core::settings::SavedSettings;
use tuidao_core::storage::{self, Valid, Validate};
use tuidao_core::tree::shap::ShapValues;
use tuidao_core::{Result, check, memory};

use super::fitted::{FittedTree, matching};
use super::format1;
use super::target::{Quantity, Target};
use crate::cart::Cart;
use crate::ensemble;
use crate::prune::PruningPath;
use crate::prune_search::PruningSearch;
use crate::sample::Criterion;
use crate::settings::pruned_settings;

/// A fitted [`DecisionTreeClassifier`](crate::DecisionTreeClassifier) with labels of type `C`.
pub type TreeClassifierModel<C> = TreeModel<Classes<C>>;

/// A fitted [`DecisionTreeRegressor`](crate::DecisionTreeRegressor).
pub type TreeRegressorModel = TreeModel<Quantity>;

/// A fitted tree: a [`TreeClassifierModel`] or a
/// [`TreeRegressorModel`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent, bound = "T: Target")]
pub struct TreeModel<T>(Valid<Record<T>>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Record<T> {
    /// None in regression.
    #[serde(rename = "classes")]
    target: T,
    fitted: FittedTree,
}

impl<T: Target> Validate for Record<T> {
    fn validate(&self) -> Result<(), String> {
        self.fitted.validate(self.target.n_classes())
    }
}

impl<T: Target> TreeModel<T> {
    pub(crate) fn new(target: T, fitted: FittedTree) -> Result<Self> {
        Valid::fitted(Record { target, fitted }).map(Self)
    }

    /// The tree, with every node's split and statistics.
    pub fn tree(&self) -> &Cart {
        &self.0.fitted.tree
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

    /// The number of splits on the longest path.
    pub fn depth(&self) -> usize {
        self.tree().structure().depth()
    }

    /// The number of leaves.
    pub fn n_leaves(&self) -> usize {
        self.tree().structure().n_leaves()
    }

    /// Each feature's share of the fall in impurity. All are 0 if the tree is one leaf.
    pub fn feature_importances(&self) -> Vec<f64> {
        let derived = self.derived_features();
        derived.by_column(self.tree().importances(self.n_features() + derived.len()))
    }

    /// Exact path-dependent SHAP values, which add up to each probability or to the prediction.
    ///
    /// Fails if the columns of `x` differ from those of the fit, or it holds infinity.
    pub fn shap_values(&self, x: impl AsMatrix) -> Result<ShapValues> {
        ensemble::shap_values(
            std::slice::from_ref(self.tree()),
            self.derived_features(),
            matching(self.schema(), &x)?,
        )?
        .dense()
    }

    /// The same values as a sparse table, which suits very many columns. It has a row for each row of
    /// `x` and each output in turn, and a column for each feature and then the base value.
    pub fn sparse_shap_values(&self, x: impl AsMatrix) -> Result<SparseRows> {
        ensemble::shap_values(
            std::slice::from_ref(self.tree()),
            self.derived_features(),
            matching(self.schema(), &x)?,
        )?
        .sparse()
    }

    /// The leaf of each row, as a node number.
    ///
    /// Fails if the columns of `x` differ from those of the fit, or it holds infinity.
    pub fn apply(&self, x: impl AsMatrix) -> Result<Vec<usize>> {
        let leaves = ensemble::leaves(std::slice::from_ref(self.tree()), &self.features(&x)?)?;
        memory::collect(leaves.iter().map(|&leaf| leaf as usize))
    }

    /// The nodes that each row passes, from the root to its leaf.
    ///
    /// Fails if the columns of `x` differ from those of the fit, or it holds infinity.
    pub fn decision_path(&self, x: impl AsMatrix) -> Result<Vec<Vec<usize>>> {
        ensemble::paths(std::slice::from_ref(self.tree()), &self.features(&x)?)
    }

    /// The steps of cost-complexity pruning, from this tree down to its root.
    pub fn pruning_path(&self) -> PruningPath {
        self.tree().pruning_path()
    }

    /// This tree pruned at `ccp_alpha`, with no new fit. Fails if that is negative or not finite.
    pub fn prune(&self, ccp_alpha: f64) -> Result<Self> {
        check::non_negative("ccp_alpha", ccp_alpha)?;
        let (schema, tree) = (self.schema().clone(), self.tree().clone().pruned(ccp_alpha)?);
        let searched_alpha = self.pruning_search().map(PruningSearch::ccp_alpha);
        let settings = pruned_settings(self.saved_settings(), searched_alpha, ccp_alpha);
        Self::new(
            self.0.target.clone(),
            FittedTree {
                settings,
                schema,
                derived: self.derived_features().clone(),
                tree,
                pruning_search: None,
            },
        )
    }

    /// After a fit with `ccp_cv`, the values of `ccp_alpha` that were tried and the one chosen.
    pub fn pruning_search(&self) -> Option<&PruningSearch> {
        self.0.fitted.pruning_search.as_ref()
    }

    /// The tree as nested rules, down to `max_depth` splits.
    pub fn to_text(&self, max_depth: impl Into<Option<usize>>) -> String {
        self.tree().structure().to_text(&self.feature_schema(), self.notes(), max_depth.into())
    }

    /// The tree as a Graphviz graph, down to `max_depth` splits.
    pub fn to_dot(&self, max_depth: impl Into<Option<usize>>) -> String {
        self.tree().structure().to_dot(&self.feature_schema(), self.notes(), max_depth.into())
    }

    fn notes(&self) -> impl Fn(usize) -> String {
        let statistics = self.tree().statistics();
        let name = match self.tree().criterion() {
            Some(Criterion::Gini) => "gini",
            Some(Criterion::Entropy) => "entropy",
            None => "variance",
        };
        move |node| {
            let prediction = self.0.target.describe(&statistics.value(node));
            // Four significant digits, whatever the units.
            let impurity: f64 =
                format!("{:.3e}", statistics.impurities[node]).parse().unwrap_or(f64::NAN);
            format!("{prediction}\nsamples = {}\n{name} = {impurity:?}", statistics.rows[node])
        }
    }
}

impl<C: Class> TreeModel<Classes<C>> {
    /// This tree with other labels for its classes, in the same order. Fails unless they are as many.
    pub fn with_classes<D: Class>(self, classes: Classes<D>) -> Result<TreeModel<Classes<D>>> {
        let Record { target, fitted } = self.0.into_inner();
        let rule = format!("{} labels", target.len());
        check::require("classes", classes.len(), classes.len() == target.len(), &rule)?;
        TreeModel::new(classes, fitted)
    }
}

impl<T: Target> Evaluate for TreeModel<T> {
    const MISSING: Missing = Missing::Allowed;

    fn input_schema(&self) -> &Schema {
        &self.0.fitted.schema
    }

    fn n_outputs(&self) -> usize {
        self.tree().structure().width()
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        ensemble::mean_of_row(std::slice::from_ref(self.tree()), self.derived_features(), row, out);
    }

    fn evaluate_matrix(&self, x: &Matrix, out: &mut [f64]) -> Result<()> {
        ensemble::mean(std::slice::from_ref(self.tree()), self.derived_features(), x, out)
    }
}

impl Regressor for TreeModel<Quantity> {}

impl<C: Class> Classifier for TreeModel<Classes<C>> {
    type Class = C;

    fn classes(&self) -> &Classes<C> {
        &self.0.target
    }
}

impl<T: Target> Stored for TreeModel<T> {
    fn kind() -> String {
        format!("tree-{}", T::KIND)
    }

    fn saved_settings(&self) -> &SavedSettings {
        &self.0.fitted.settings
    }

    fn from_format_1(payload: &mut &[u8]) -> Result<Self> {
        let target = T::from_format_1(payload)?;
        let fitted = storage::format1::decode::<format1::FittedTree>(payload)?.migrate()?;
        Valid::loaded(Record { target, fitted }).map(Self)
    }
}
