//! How XGBoost's list of trees falls into rounds, and at which round early stopping ends it.

use std::collections::BTreeMap;

use super::file::{GbTree, Version};
use super::wrapper::Wrapper;
use crate::Result;
use crate::booster::Best;
use crate::import::refusal::{parse, refuse, require, unsupported};

/// What a file says of its rounds.
pub struct Rounds<'a> {
    pub model: &'a GbTree,
    pub attributes: &'a BTreeMap<String, String>,
    pub wrapper: &'a Wrapper,
    pub version: Version,
    pub n_scores: usize,
}

/// The rounds with which a model predicts.
pub enum Stopping {
    AllRounds,
    Best(Best),
    /// Up to this round, which has no score to report.
    Unscored(usize),
}

fn optional<T: std::str::FromStr>(
    fields: &BTreeMap<String, String>,
    name: &str,
) -> Result<Option<T>> {
    fields.get(name).map(|text| parse(name, text)).transpose()
}

impl Rounds<'_> {
    pub fn stopping(&self) -> Result<Stopping> {
        let Some(round) = optional(self.attributes, "best_iteration")? else {
            return Ok(Stopping::AllRounds);
        };
        // Up to 1.7, every fit notes its last round as the best, with no score. Later, only the
        // user does that, and only the scikit-learn estimators follow it.
        let is_followed =
            self.version >= Version([2, 0, 0]) && self.wrapper.is_classifier().is_some();
        Ok(match optional::<f64>(self.attributes, "best_score")? {
            Some(score) if score.is_finite() => Stopping::Best(Best { round, score }),
            None if !is_followed => Stopping::AllRounds,
            _ => Stopping::Unscored(round),
        })
    }

    /// The number of trees that a round has for each score.
    pub fn num_parallel_tree(&self) -> Result<usize> {
        let GbTree { gbtree_model_param, trees, tree_info, iteration_indptr, .. } = self.model;
        let counts = [optional(gbtree_model_param, "num_trees")?, Some(tree_info.len())];
        require(counts == [Some(trees.len()); 2], "it does not have as many trees as it says")?;
        let parallel = match optional(gbtree_model_param, "num_parallel_tree")? {
            Some(parallel) => parallel,
            None => self.infer_num_parallel_tree()?,
        }
        .max(1);
        let per_round = parallel.saturating_mul(self.n_scores);
        if iteration_indptr.windows(2).any(|ends| ends[1].checked_sub(ends[0]) != Some(per_round)) {
            return unsupported("a model whose rounds differ in their number of trees");
        }
        let is_in_place = |(tree, &score)| score == tree / parallel % self.n_scores;
        let are_in_order = tree_info.iter().enumerate().all(is_in_place);
        require(are_in_order, "its trees are not in the order of rounds and classes")?;
        Ok(parallel)
    }

    /// Before 1.6 a file lacks the parameter, but it leaves traces.
    fn infer_num_parallel_tree(&self) -> Result<usize> {
        let tree_info = &self.model.tree_info;
        if self.n_scores > 1 {
            return Ok(tree_info.iter().take_while(|&&score| score == 0).count());
        }
        let Some(best) = optional::<usize>(self.attributes, "best_iteration")? else {
            return Ok(1);
        };
        let (n_trees, used_rounds) = (tree_info.len(), best.saturating_add(1));
        let could_be = |parallel: usize| {
            n_trees.is_multiple_of(parallel) && used_rounds.saturating_mul(parallel) <= n_trees
        };
        // The limit is `num_parallel_tree` times the rounds up to the best.
        let limit =
            optional(self.attributes, "best_ntree_limit")?.or(self.wrapper.best_ntree_limit);
        let stated = limit.filter(|limit| limit.is_multiple_of(used_rounds));
        match stated.map(|limit| limit / used_rounds).filter(|&parallel| could_be(parallel)) {
            Some(parallel) => Ok(parallel),
            None if matches!(self.stopping()?, Stopping::AllRounds) => Ok(1),
            None if !(2..=n_trees).any(could_be) => Ok(1),
            None => refuse(format!(
                "{} did not record how many trees lead up to the best round; before saving, call \
                 booster.set_attr(best_ntree_limit=str(booster.best_ntree_limit))",
                self.version
            )),
        }
    }
}
