//! A booster as format 1 stored it. These types are frozen: no field or variant may change.
//!
//! A regressor's payload is its booster. A classifier's is its classes, and then its booster.

use serde::Deserialize;
use tuidao_core::Result;
use tuidao_core::storage::Valid;
use tuidao_core::storage::format1::{Schema, decode};
use tuidao_core::tree::format1::Tree;
use tuidao_core::tree::predictor::Preprocessing;

use crate::booster::{self, BoostedTree, Conventions, Ensemble};

#[derive(Deserialize)]
struct Booster {
    schema: Schema,
    link: Link,
    base_scores: Vec<f64>,
    trees: Vec<(Tree, Vec<f64>)>,
    num_parallel_tree: usize,
    /// Empty unless the model was imported.
    preprocessing: Vec<ColumnPreprocessing>,
    sums_in_f32: bool,
    history: Vec<Curve>,
    best: Option<Best>,
}

#[derive(Deserialize)]
enum Link {
    Identity,
    Exponential,
    Logistic,
    Softmax,
}

#[derive(Deserialize)]
enum ColumnPreprocessing {
    None,
    ZeroAsMissing,
    Truncate,
    FloorAsF32,
}

#[derive(Deserialize)]
struct Curve {
    set: usize,
    metric: String,
    values: Vec<f64>,
}

#[derive(Deserialize)]
struct Best {
    round: usize,
    score: f64,
}

/// Migrates a booster from the front of `payload`. Its settings are unknown.
pub fn ensemble(payload: &mut &[u8]) -> Result<Valid<Ensemble>> {
    let old: Booster = decode(payload)?;
    let link = match old.link {
        Link::Identity => crate::Link::Identity,
        Link::Exponential => crate::Link::Exponential,
        Link::Logistic => crate::Link::Logistic,
        Link::Softmax => crate::Link::Softmax,
    };
    let preprocessing = old.preprocessing.iter().map(|step| match step {
        ColumnPreprocessing::None => Preprocessing::None,
        ColumnPreprocessing::ZeroAsMissing => Preprocessing::ZeroAsMissing,
        ColumnPreprocessing::Truncate => Preprocessing::Truncate,
        ColumnPreprocessing::FloorAsF32 => Preprocessing::FloorAsF32,
    });
    let sums_in_f32 = old.sums_in_f32;
    let conventions = Conventions {
        sums_in_f32,
        absent_is_missing: sums_in_f32,
        ..Conventions::new(preprocessing.collect())
    };
    let tree = |(tree, gains): (Tree, _)| Ok(BoostedTree { tree: tree.migrate()?, gains });
    let curve = |Curve { set, metric, values }| booster::Curve { set, metric, values };
    Valid::loaded(Ensemble {
        trees: old.trees.into_iter().map(tree).collect::<Result<_>>()?,
        num_parallel_tree: old.num_parallel_tree,
        history: old.history.into_iter().map(curve).collect(),
        best: old.best.map(|Best { round, score }| booster::Best { round, score }),
        conventions: (sums_in_f32 || !old.preprocessing.is_empty()).then_some(conventions),
        ..Ensemble::new(old.schema.migrate()?, link, old.base_scores)
    })
}
