//! A fitted decision tree.

use serde::{Deserialize, Serialize};
use tuidao_core::label::{Class, Classes};
use tuidao_core::matrix::{Missing, Schema};
use tuidao_core::model::Evaluate;
use tuidao_core::prelude::*;
use tuidao_core::storage::{Valid, Validate};
use tuidao_core::{Result, check};

use super::{Quantity, Target, matching};
use crate::{Cart, Criterion, PruningPath, PruningSearch, ShapValues, ensemble};

/// A fitted tree: a [`TreeClassifierModel`](crate::TreeClassifierModel) or a
/// [`TreeRegressorModel`](crate::TreeRegressorModel).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent, bound = "T: Target")]
pub struct TreeModel<T>(Valid<Parts<T>>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Parts<T> {
    target: T,
    fitted: FittedTree,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FittedTree {
    pub schema: Schema,
    pub cart: Cart,
    pub search: Option<PruningSearch>,
}

impl<T: Target> Validate for Parts<T> {
    fn validate(&self) -> Result<(), String> {
        self.fitted.cart.validate(self.fitted.schema.n_columns(), self.target.width())?;
        self.fitted.search.iter().try_for_each(PruningSearch::validate)
    }
}

impl<T: Target> TreeModel<T> {
    pub(crate) fn new((target, fitted): (T, FittedTree)) -> Result<Self> {
        Valid::fitted(Parts { target, fitted }).map(Self)
    }

    /// The tree, with every node's split and statistics.
    pub fn tree(&self) -> &Cart {
        &self.0.fitted.cart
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
        self.tree().importances(self.n_features())
    }

    /// Exact path-dependent SHAP values, which add up to each probability or to the prediction.
    ///
    /// Fails if the columns of `x` differ from those of the fit, or it holds infinity.
    pub fn shap_values(&self, x: impl AsMatrix) -> Result<ShapValues> {
        ensemble::shap_values(std::slice::from_ref(self.tree()), &matching(self.schema(), &x)?)
    }

    /// The leaf of each row, as a node number.
    ///
    /// Fails if the columns of `x` differ from those of the fit, or it holds infinity.
    pub fn apply(&self, x: impl AsMatrix) -> Result<Vec<usize>> {
        ensemble::leaves(std::slice::from_ref(self.tree()), &matching(self.schema(), &x)?)
    }

    /// The nodes that each row passes, from the root to its leaf.
    ///
    /// Fails if the columns of `x` differ from those of the fit, or it holds infinity.
    pub fn decision_path(&self, x: impl AsMatrix) -> Result<Vec<Vec<usize>>> {
        ensemble::paths(std::slice::from_ref(self.tree()), &matching(self.schema(), &x)?)
    }

    /// The steps of cost-complexity pruning, from this tree down to its root.
    pub fn pruning_path(&self) -> PruningPath {
        self.tree().pruning_path()
    }

    /// This tree pruned at `ccp_alpha`, with no new fit. Fails if that is negative or not finite.
    pub fn prune(&self, ccp_alpha: f64) -> Result<Self> {
        check::non_negative("ccp_alpha", ccp_alpha)?;
        let (schema, cart) = (self.schema().clone(), self.tree().clone().pruned(ccp_alpha)?);
        Self::new((self.0.target.clone(), FittedTree { schema, cart, search: None }))
    }

    /// After a fit with `ccp_cv`, the values of `ccp_alpha` that were tried and the one chosen.
    pub fn pruning_search(&self) -> Option<&PruningSearch> {
        self.0.fitted.search.as_ref()
    }

    /// The tree as nested rules, down to `max_depth` splits.
    pub fn to_text(&self, max_depth: impl Into<Option<usize>>) -> String {
        self.tree().structure().to_text(self.schema(), self.notes(), max_depth.into())
    }

    /// The tree as a Graphviz graph, down to `max_depth` splits.
    pub fn to_dot(&self, max_depth: impl Into<Option<usize>>) -> String {
        self.tree().structure().to_dot(self.schema(), self.notes(), max_depth.into())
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

impl<T: Target> Evaluate for TreeModel<T> {
    const MISSING: Missing = Missing::Allowed;

    fn input_schema(&self) -> &Schema {
        &self.0.fitted.schema
    }

    fn n_outputs(&self) -> usize {
        self.0.target.width()
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        ensemble::mean_of_row(std::slice::from_ref(self.tree()), row, out);
    }

    fn evaluate_matrix(&self, x: &Matrix, out: &mut [f64]) -> Result<()> {
        ensemble::mean(std::slice::from_ref(self.tree()), x, out)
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
}
