//! A fitted forest.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tuidao_core::label::{Class, Classes};
use tuidao_core::matrix::{Missing, Schema};
use tuidao_core::model::{Evaluate, to_dmatrix};
use tuidao_core::prelude::*;
use tuidao_core::storage::{Valid, Validate, ensure};
use tuidao_core::{Error, Result, check};

use super::{FittedTree, Quantity, Target, TreeModel, matching};
use crate::cart::shares;
use crate::quantiles::{LeafTargets, read_off};
use crate::{Cart, OutOfBag, ShapValues, ensemble};

/// A fitted random forest or extra trees: a
/// [`ForestClassifierModel`](crate::ForestClassifierModel) or a
/// [`ForestRegressorModel`](crate::ForestRegressorModel). It predicts the mean of its trees.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent, bound = "T: Target")]
pub struct ForestModel<T>(Valid<Parts<T>>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Parts<T> {
    target: T,
    fitted: FittedForest,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FittedForest {
    pub schema: Schema,
    pub trees: Vec<Cart>,
    /// One for each tree if the forest gives quantiles, else none.
    pub targets: Vec<LeafTargets>,
    pub out_of_bag: Option<OutOfBag>,
}

impl<T: Target> Validate for Parts<T> {
    fn validate(&self) -> Result<(), String> {
        self.fitted.validate(self.target.width())
    }
}

impl FittedForest {
    fn validate(&self, width: usize) -> Result<(), String> {
        ensure(!self.trees.is_empty(), "it has no trees")?;
        self.trees.iter().try_for_each(|cart| cart.validate(self.schema.n_columns(), width))?;
        let all_or_none = [0, self.trees.len()].contains(&self.targets.len());
        ensure(all_or_none, "only some of its trees keep targets for quantiles")?;
        self.targets
            .iter()
            .zip(&self.trees)
            .try_for_each(|(targets, cart)| targets.validate(cart))?;
        self.out_of_bag.iter().try_for_each(|out_of_bag| out_of_bag.validate(width))
    }

    fn importances(&self) -> Vec<f64> {
        let p = self.schema.n_columns();
        let mut sums = vec![0.0; p];
        for trees in self.trees.chunks(64) {
            for own in trees.par_iter().map(|cart| cart.importances(p)).collect::<Vec<_>>() {
                sums.iter_mut().zip(own).for_each(|(sum, share)| *sum += share);
            }
        }
        shares(sums)
    }

    fn quantiles(&self, x: &Matrix, quantiles: &[f64]) -> Result<DMatrix<f64>> {
        if self.targets.is_empty() {
            return Err(Error::parameter(
                "quantiles",
                "was off in the fit; turn it on and fit again",
            ));
        }
        check::require("quantiles", "empty", !quantiles.is_empty(), "one or more levels")?;
        quantiles.iter().try_for_each(|&q| check::unit_interval("quantiles", q))?;
        let mut out = vec![0.0; x.nrows() * quantiles.len()];
        ensemble::fill(x, self.trees.len(), &mut out, |range, out| {
            let (mut distribution, scratch) = (Vec::new(), &mut Vec::new());
            let rows = ensemble::checked(x, range, scratch)?;
            for (row, out) in rows.chunks(x.ncols()).zip(out.chunks_mut(quantiles.len())) {
                distribution.clear();
                for (cart, targets) in self.trees.iter().zip(&self.targets) {
                    distribution.extend(targets.of(cart.structure().leaf(row).0));
                }
                read_off(&mut distribution, quantiles, out);
            }
            Ok(())
        })?;
        to_dmatrix(out, quantiles.len())
    }
}

impl<T: Target> ForestModel<T> {
    pub(crate) fn new((target, fitted): (T, FittedForest)) -> Result<Self> {
        Valid::fitted(Parts { target, fitted }).map(Self)
    }

    pub(crate) fn with_out_of_bag(self, out_of_bag: OutOfBag) -> Result<Self> {
        let Parts { target, fitted } = self.0.into_inner();
        Self::new((target, FittedForest { out_of_bag: Some(out_of_bag), ..fitted }))
    }

    /// The trees, with every node's split and statistics.
    pub fn trees(&self) -> &[Cart] {
        &self.0.fitted.trees
    }

    /// A copy of one tree, as a model of its own; `None` past the last.
    pub fn estimator(&self, index: usize) -> Option<TreeModel<T>> {
        let (schema, cart) = (self.schema().clone(), self.trees().get(index)?.clone());
        TreeModel::new((self.0.target.clone(), FittedTree { schema, cart, search: None })).ok()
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
        ensemble::shap_values(self.trees(), &matching(self.schema(), &x)?)
    }

    /// The leaf, as a node number, with a row for each row of `x` and a column for each tree.
    ///
    /// Fails if the columns of `x` differ from those of the fit, or it holds infinity.
    pub fn apply(&self, x: impl AsMatrix) -> Result<DMatrix<usize>> {
        let x = matching(self.schema(), &x)?;
        Ok(DMatrix::from_row_slice(
            x.nrows(),
            self.trees().len(),
            &ensemble::leaves(self.trees(), &x)?,
        ))
    }

    /// The nodes that each row passes in all trees. A tree's nodes are numbered after the last tree's.
    ///
    /// Fails if the columns of `x` differ from those of the fit, or it holds infinity.
    pub fn decision_path(&self, x: impl AsMatrix) -> Result<Vec<Vec<usize>>> {
        ensemble::paths(self.trees(), &matching(self.schema(), &x)?)
    }

    /// One forest of the trees of both. It has no out-of-bag score until the settings'
    /// `score_out_of_bag` gives it one.
    ///
    /// Fails unless the two have the same columns and classes, and both or neither give quantiles.
    pub fn join(self, other: Self) -> Result<Self> {
        let (mut joined, other) = (self.0.into_inner(), other.0.into_inner());
        let refuse = |why| Error::input(format!("cannot join the forests: {why}"));
        let alike = joined.target == other.target && joined.fitted.schema == other.fitted.schema;
        ensure(alike, "their columns or classes differ").map_err(refuse)?;
        joined.fitted.trees.extend(other.fitted.trees);
        joined.fitted.targets.extend(other.fitted.targets);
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
        self.0.fitted.quantiles(&matching(self.schema(), &x)?, quantiles)
    }
}

impl<T: Target> Evaluate for ForestModel<T> {
    const MISSING: Missing = Missing::Allowed;

    fn input_schema(&self) -> &Schema {
        &self.0.fitted.schema
    }

    fn n_outputs(&self) -> usize {
        self.0.target.width()
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        ensemble::mean_of_row(self.trees(), row, out);
    }

    fn evaluate_matrix(&self, x: &Matrix, out: &mut [f64]) -> Result<()> {
        ensemble::mean(self.trees(), x, out)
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
}
