//! The stored form of an [`Ensemble`]. A field may be added, with a default, but none renamed.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use tuidao_core::derived::DerivedFeatures;
use tuidao_core::matrix::Schema;
use tuidao_core::settings::SavedSettings;
use tuidao_core::storage::{Valid, array, ensure};
use tuidao_core::tree::list;
use tuidao_core::{Error, Result, memory};

use super::conventions::Conventions;
use super::ensemble::{Best, BoostedTree, Ensemble, Tuning};
use crate::Link;
use crate::curve::Curve;

#[derive(Serialize, Deserialize)]
pub struct Record<'a> {
    settings: Cow<'a, SavedSettings>,
    schema: Cow<'a, Schema>,
    #[serde(default)]
    derived: Cow<'a, DerivedFeatures>,
    link: Link,
    #[serde(with = "array")]
    base_scores: Vec<f64>,
    num_parallel_tree: usize,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    sorts_scores: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_offsets: bool,
    trees: list::Record,
    /// For each node of each tree.
    #[serde(with = "array")]
    gains: Vec<f64>,
    history: Cow<'a, [Curve]>,
    best: Option<Best>,
    #[serde(default)]
    tuning: Cow<'a, Option<Tuning>>,
    imported: Cow<'a, Option<Conventions>>,
}

impl<'a> Record<'a> {
    pub fn of(ensemble: &'a Ensemble) -> Result<Self> {
        let trees = &ensemble.trees;
        let mut gains = memory::with_capacity(trees.iter().map(|tree| tree.gains.len()).sum())?;
        trees.iter().for_each(|tree| gains.extend_from_slice(&tree.gains));
        Ok(Self {
            settings: Cow::Borrowed(&ensemble.settings),
            schema: Cow::Borrowed(&ensemble.schema),
            derived: Cow::Borrowed(&ensemble.derived),
            tuning: Cow::Borrowed(&ensemble.tuning),
            link: ensemble.link,
            base_scores: ensemble.base_scores.clone(),
            num_parallel_tree: ensemble.num_parallel_tree,
            sorts_scores: ensemble.sorts_scores,
            has_offsets: ensemble.has_offsets,
            trees: list::Record::of(trees.iter().map(|tree| &tree.tree))?,
            gains,
            history: Cow::Borrowed(&ensemble.history),
            best: ensemble.best,
            imported: Cow::Borrowed(&ensemble.conventions),
        })
    }

    pub fn into_ensemble(self) -> Result<Valid<Ensemble>> {
        let trees = self.trees.into_trees()?;
        let n_nodes: usize = trees.iter().map(|tree| tree.n_nodes()).sum();
        ensure(self.gains.len() == n_nodes, "it has not one gain for each node")
            .map_err(Error::Storage)?;
        memory::ensure(size_of_val(&self.gains[..]))?;
        let mut gains = self.gains.into_iter();
        let trees = trees.into_iter().map(|tree| {
            let gains = gains.by_ref().take(tree.n_nodes()).collect();
            BoostedTree { tree, gains }
        });
        Valid::loaded(Ensemble {
            schema: self.schema.into_owned(),
            derived: self.derived.into_owned(),
            tuning: self.tuning.into_owned(),
            link: self.link,
            base_scores: self.base_scores,
            trees: trees.collect(),
            num_parallel_tree: self.num_parallel_tree,
            sorts_scores: self.sorts_scores,
            has_offsets: self.has_offsets,
            history: self.history.into_owned(),
            best: self.best,
            settings: self.settings.into_owned(),
            conventions: self.imported.into_owned(),
        })
    }
}
