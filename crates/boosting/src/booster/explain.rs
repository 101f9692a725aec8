//! What a booster's trees say: their rules, feature importances and TreeSHAP values.

use tuidao_core::matrix::Missing;
use tuidao_core::prelude::*;
use tuidao_core::tree::Node;
use tuidao_core::tree::shap::{CompactShapValues, ShapValues, Term};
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
        Ok(boosted.tree.to_text(&self.feature_schema(), |node| describe(boosted, node), max_depth))
    }

    /// Tree number `index` as a Graphviz graph, down to `max_depth` splits. Fails if there is none.
    pub fn tree_dot(&self, index: usize, max_depth: Option<usize>) -> Result<String> {
        let boosted = self.boosted_tree(index)?;
        Ok(boosted.tree.to_dot(&self.feature_schema(), |node| describe(boosted, node), max_depth))
    }

    fn boosted_tree(&self, index: usize) -> Result<&BoostedTree> {
        let trees = &self.ensemble.trees;
        let missing =
            || Error::input(format!("the model has {} trees, so no tree {index}", trees.len()));
        trees.get(index).ok_or_else(missing)
    }

    /// Exact path-dependent SHAP values, which add up to the raw scores.
    ///
    /// A derived feature counts as its column. A pair of columns counts as one more feature, whose
    /// value the two share equally.
    ///
    /// Fails on input that `predict` refuses.
    pub fn shap_values(&self, x: impl AsMatrix) -> Result<ShapValues> {
        self.compact_shap_values(x)?.dense()
    }

    /// The same values as a sparse table, which suits very many columns. It has a row for each row of
    /// `x` and each output in turn, and a column for each feature and then the base value.
    pub fn sparse_shap_values(&self, x: impl AsMatrix) -> Result<SparseRows> {
        self.compact_shap_values(x)?.sparse()
    }

    fn compact_shap_values(&self, x: impl AsMatrix) -> Result<CompactShapValues> {
        let x = x.as_matrix_like(self.schema())?;
        self.check_input(&x)?;
        x.check_values(Missing::Allowed)?;
        let terms = self.trees_in_use().map(|(boosted, first_output)| Term {
            tree: &boosted.tree,
            first_output,
            scale: 1.0,
        });
        let x = self.preprocessed(&x)?.unwrap_or(x);
        self.derived_features().shap_values(x, self.base_scores(), terms)
    }

    /// Each column's importance in the rounds in use, or 0 if no split is on it.
    ///
    /// A split on a derived feature counts for its column, or half for each of a pair.
    pub fn importances(&self, kind: Importance) -> Vec<f64> {
        let derived = self.derived_features();
        let mut counts = vec![0.0; self.schema().n_columns() + derived.len()];
        let mut sums = counts.clone();
        let is_gain = matches!(kind, Importance::Gain | Importance::TotalGain);
        for (BoostedTree { tree, gains }, _) in self.trees_in_use() {
            for (node, amount) in tree.nodes().zip(if is_gain { gains } else { tree.covers() }) {
                if let Node::Branch { split, .. } = node {
                    counts[split.feature] += 1.0;
                    sums[split.feature] += amount;
                }
            }
        }
        let totals = derived.by_column(counts).into_iter().zip(derived.by_column(sums));
        let importance = |(count, sum): (f64, f64)| match kind {
            Importance::Splits => count,
            Importance::Gain | Importance::Cover => sum / count.max(0.5),
            Importance::TotalGain | Importance::TotalCover => sum,
        };
        totals.map(importance).collect()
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
