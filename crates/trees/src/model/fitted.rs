//! What a fit learns, apart from its labels. These records are also the payload of a model file.

use serde::{Deserialize, Serialize};
use tuidao_core::derived::DerivedFeatures;
use tuidao_core::matrix::Schema;
use tuidao_core::model::to_dmatrix;
use tuidao_core::prelude::*;
use tuidao_core::settings::SavedSettings;
use tuidao_core::storage::ensure;
use tuidao_core::{Error, Result, check, memory, parallel};

use crate::cart::{Cart, shares};
use crate::ensemble;
use crate::out_of_bag::OutOfBag;
use crate::prune_search::PruningSearch;
use crate::quantiles::{LeafTargets, select};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FittedTree {
    pub settings: SavedSettings,
    pub schema: Schema,
    #[serde(default, skip_serializing_if = "DerivedFeatures::is_empty")]
    pub derived: DerivedFeatures,
    pub tree: Cart,
    pub pruning_search: Option<PruningSearch>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FittedForest {
    pub settings: SavedSettings,
    pub schema: Schema,
    #[serde(default, skip_serializing_if = "DerivedFeatures::is_empty")]
    pub derived: DerivedFeatures,
    #[serde(with = "crate::cart_list")]
    pub trees: Vec<Cart>,
    /// One for each tree if the forest gives quantiles, else none.
    pub leaf_targets: Vec<LeafTargets>,
    pub out_of_bag: Option<OutOfBag>,
}

impl FittedTree {
    pub fn validate(&self, n_classes: Option<usize>) -> Result<(), String> {
        let width = n_classes.unwrap_or(self.tree.structure().width());
        self.derived.validate(self.schema.n_columns())?;
        self.tree.validate(
            self.schema.n_columns() + self.derived.len(),
            width,
            n_classes.is_some(),
        )?;
        self.pruning_search.iter().try_for_each(PruningSearch::validate)
    }
}

impl FittedForest {
    pub fn validate(&self, n_classes: Option<usize>) -> Result<(), String> {
        ensure(!self.trees.is_empty(), "it has no trees")?;
        let width = n_classes.unwrap_or(self.trees[0].structure().width());
        self.derived.validate(self.schema.n_columns())?;
        let n_features = self.schema.n_columns() + self.derived.len();
        self.trees
            .iter()
            .try_for_each(|cart| cart.validate(n_features, width, n_classes.is_some()))?;
        let all_or_none = [0, self.trees.len()].contains(&self.leaf_targets.len());
        ensure(all_or_none, "only some of its trees keep targets for quantiles")?;
        self.leaf_targets
            .iter()
            .zip(&self.trees)
            .try_for_each(|(targets, cart)| targets.validate(cart))?;
        self.out_of_bag.iter().try_for_each(|out_of_bag| out_of_bag.validate(width))
    }

    pub fn importances(&self) -> Vec<f64> {
        let p = self.schema.n_columns() + self.derived.len();
        let mut sums = vec![0.0; p];
        // A few trees at a time bound the memory, and are added in order.
        for trees in self.trees.chunks(64) {
            for tree_shares in parallel::map(trees, 1, |cart| cart.importances(p)) {
                sums.iter_mut().zip(tree_shares).for_each(|(sum, share)| *sum += share);
            }
        }
        shares(self.derived.by_column(sums))
    }

    pub fn quantiles(&self, x: &Matrix, quantiles: &[f64]) -> Result<DMatrix<f64>> {
        if self.leaf_targets.is_empty() {
            return Err(Error::parameter(
                "quantiles",
                "was off in the fit; turn it on and fit again",
            ));
        }
        check::require("quantiles", "empty", !quantiles.is_empty(), "one or more levels")?;
        quantiles.iter().try_for_each(|&q| check::unit_interval("quantiles", q))?;
        let mut levels: Vec<(f64, usize)> = quantiles.iter().copied().zip(0..).collect();
        levels.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut out = memory::zeros(x.nrows().saturating_mul(quantiles.len()))?;
        ensemble::fill_by_rows(&self.trees, x, &mut out, |rows, out| {
            let mut distribution = Vec::new();
            for (row, out) in rows.chunks(x.ncols()).zip(out.chunks_mut(quantiles.len())) {
                Monitor::poll_thread()?;
                distribution.clear();
                for (cart, targets) in self.trees.iter().zip(&self.leaf_targets) {
                    let in_leaf = targets.of(cart.structure().leaf(row).0);
                    memory::reserve(&mut distribution, in_leaf.len())?;
                    distribution.extend(in_leaf);
                }
                select(&mut distribution, &levels, out);
            }
            Ok(())
        })?;
        to_dmatrix(out, quantiles.len())
    }
}

/// A view of `x`, which must have the columns of `schema`.
pub fn matching<'a>(schema: &'a Schema, x: &'a impl AsMatrix) -> Result<Matrix<'a>> {
    let x = x.as_matrix_like(schema)?;
    schema.check_matches(&x)?;
    Ok(x)
}
