//! What a booster's trees say: their rules, feature importances and TreeSHAP values.

use tuidao_core::matrix::Missing;
use tuidao_core::prelude::*;
use tuidao_core::tree::Node;
use tuidao_core::tree::shap::{self, ShapValues, Term};
use tuidao_core::{Error, Result};

use super::ensemble::BoostedTree;
use super::scores::Booster;

/// What a feature's importance counts, over the splits on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Importance {
    /// Their number, which XGBoost calls `weight`.
    Splits,
    /// Their mean gain.
    Gain,
    /// Their mean cover: the sum of second derivatives at the node.
    Cover,
    /// The sum of their gains.
    TotalGain,
    /// The sum of their covers.
    TotalCover,
}

impl Booster {
    /// Tree number `index` as nested rules, down to `max_depth` splits. Fails if there is none.
    pub fn tree_text(&self, index: usize, max_depth: Option<usize>) -> Result<String> {
        let boosted = self.boosted_tree(index)?;
        Ok(boosted.tree.to_text(self.schema(), |node| describe(boosted, node), max_depth))
    }

    /// Tree number `index` as a Graphviz graph, down to `max_depth` splits. Fails if there is none.
    pub fn tree_dot(&self, index: usize, max_depth: Option<usize>) -> Result<String> {
        let boosted = self.boosted_tree(index)?;
        Ok(boosted.tree.to_dot(self.schema(), |node| describe(boosted, node), max_depth))
    }

    fn boosted_tree(&self, index: usize) -> Result<&BoostedTree> {
        let trees = &self.ensemble.trees;
        let missing =
            || Error::input(format!("the model has {} trees, so no tree {index}", trees.len()));
        trees.get(index).ok_or_else(missing)
    }

    /// Exact path-dependent SHAP values, which add up to the raw scores.
    ///
    /// Fails on input that `predict` refuses.
    pub fn shap_values(&self, x: impl AsMatrix) -> Result<ShapValues> {
        let x = x.as_matrix_like(self.schema())?;
        self.check_input(&x)?;
        x.check_values(Missing::Allowed)?;
        let trees = self.ensemble.trees_of(self.ensemble.rounds_in_use());
        let terms = trees.map(|(boosted, first_output)| Term {
            tree: &boosted.tree,
            first_output,
            scale: 1.0,
        });
        shap::explain(&self.preprocessed(&x)?.unwrap_or(x), self.base_scores(), terms)
    }

    /// Each feature's importance in the rounds in use, or 0 if no split is on it.
    pub fn importances(&self, kind: Importance) -> Vec<f64> {
        let mut totals = vec![(0.0, 0.0); self.schema().n_columns()];
        let is_gain = matches!(kind, Importance::Gain | Importance::TotalGain);
        let trees = self.ensemble.trees_of(self.ensemble.rounds_in_use());
        for (BoostedTree { tree, gains }, _) in trees {
            for (node, amount) in tree.nodes().zip(if is_gain { gains } else { tree.covers() }) {
                if let Node::Branch { split, .. } = node {
                    let (count, sum) = totals[split.feature];
                    totals[split.feature] = (count + 1.0, sum + amount);
                }
            }
        }
        let importance = |(count, sum): (f64, f64)| match kind {
            Importance::Splits => count,
            Importance::Gain | Importance::Cover => sum / count.max(1.0),
            Importance::TotalGain | Importance::TotalCover => sum,
        };
        totals.into_iter().map(importance).collect()
    }

    /// The [`importances`](Self::importances) as shares of their sum; all 0 if there is no split.
    pub fn importance_shares(&self, kind: Importance) -> Vec<f64> {
        let importances = self.importances(kind);
        let total: f64 = importances.iter().sum();
        importances.iter().map(|value| if total > 0.0 { value / total } else { 0.0 }).collect()
    }
}

/// A leaf's value or a branch's gain, and its cover, a line each.
fn describe(BoostedTree { tree, gains }: &BoostedTree, node: usize) -> String {
    let cover = tree.covers()[node] as f32;
    match tree.node(node) {
        Node::Leaf(values) => format!("value = {:?}\ncover = {cover:?}", values[0]),
        Node::Branch { .. } => format!("gain = {:?}\ncover = {cover:?}", gains[node] as f32),
    }
}
