//! Trees and forests in format 1, frozen: no field or variant may be added, removed or moved.
//!
//! A classifier's payload is its classes and then one of these records. A regressor's is the record
//! alone.

use serde::Deserialize;
use tuidao_core::Result;
use tuidao_core::settings::SavedSettings;
use tuidao_core::storage::format1::Schema;
use tuidao_core::tree::format1::Tree;

use super::fitted;
use crate::{cart, out_of_bag, prune_search, quantiles, sample};

#[derive(Deserialize)]
pub struct FittedTree {
    schema: Schema,
    cart: Cart,
    search: Option<PruningSearch>,
}

#[derive(Deserialize)]
pub struct FittedForest {
    schema: Schema,
    trees: Vec<Cart>,
    targets: Vec<LeafTargets>,
    out_of_bag: Option<OutOfBag>,
}

#[derive(Deserialize)]
struct Cart {
    tree: Tree,
    criterion: Option<Criterion>,
    rows: Vec<u32>,
    variances: Vec<f64>,
}

#[derive(Deserialize)]
enum Criterion {
    Gini,
    Entropy,
}

#[derive(Deserialize)]
struct PruningSearch {
    ccp_alphas: Vec<f64>,
    losses: Vec<f64>,
    best: usize,
}

#[derive(Deserialize)]
struct LeafTargets {
    starts: Vec<u32>,
    targets: Vec<f64>,
    shares: Vec<f64>,
}

#[derive(Deserialize)]
struct OutOfBag {
    score: f64,
    trees: Vec<u32>,
    outputs: Vec<f64>,
}

impl Cart {
    fn migrate(self) -> Result<cart::Cart> {
        let Self { tree, criterion, rows, variances } = self;
        let criterion = criterion.map(|criterion| match criterion {
            Criterion::Gini => sample::Criterion::Gini,
            Criterion::Entropy => sample::Criterion::Entropy,
        });
        Ok(cart::Cart { tree: tree.migrate()?, criterion, rows, variances })
    }
}

impl FittedTree {
    pub fn migrate(self) -> Result<fitted::FittedTree> {
        let search = |PruningSearch { ccp_alphas, losses, best }| prune_search::PruningSearch {
            ccp_alphas,
            losses,
            best,
        };
        Ok(fitted::FittedTree {
            settings: SavedSettings::UNKNOWN,
            schema: self.schema.migrate()?,
            derived: Default::default(),
            tree: self.cart.migrate()?,
            pruning_search: self.search.map(search),
        })
    }
}

impl FittedForest {
    pub fn migrate(self) -> Result<fitted::FittedForest> {
        let leaf_targets = |LeafTargets { starts, targets, shares }| quantiles::LeafTargets {
            starts,
            targets,
            shares,
        };
        let out_of_bag = |OutOfBag { score, trees, outputs }| out_of_bag::OutOfBag {
            score,
            unweighted_score: None,
            tree_counts: trees,
            outputs,
        };
        Ok(fitted::FittedForest {
            settings: SavedSettings::UNKNOWN,
            schema: self.schema.migrate()?,
            derived: Default::default(),
            trees: self.trees.into_iter().map(Cart::migrate).collect::<Result<_>>()?,
            leaf_targets: self.targets.into_iter().map(leaf_targets).collect(),
            out_of_bag: self.out_of_bag.map(out_of_bag),
        })
    }
}
