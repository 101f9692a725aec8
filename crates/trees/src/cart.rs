//! One fitted tree, and what each of its nodes knows.
//!
//! Only leaves store statistics. A branch's follow from its children's, which have the shares a and
//! b of its weight: its value is v = a v_L + b v_R, and its variance is
//!
//! ```text
//! σ² = a σ_L² + b σ_R² + ab (v_L − v_R)².
//! ```
//!
//! The last term, times the weight, is the gain of the split. Summed over the classes, it is the
//! gain in Gini loss too.

use serde::{Deserialize, Serialize};
use tuidao_core::Result;
use tuidao_core::storage::{ensure, ensure_finite};
use tuidao_core::tree::{Node, Split, Tree, TreeBuilder};

use crate::sample::Criterion;

/// One fitted tree, alone or in a forest. Its root is node 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cart {
    tree: Tree,
    /// `None` in regression.
    criterion: Option<Criterion>,
    /// For each leaf in node order, its rows.
    rows: Vec<u32>,
    /// For each leaf in node order, its variance. Empty for classes.
    variances: Vec<f64>,
}

/// What the training data showed in every node of a [`Cart`], by node number.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NodeStatistics {
    /// The number of distinct rows.
    pub rows: Vec<usize>,
    /// Their summed weight.
    pub weights: Vec<f64>,
    /// The Gini impurity, entropy or variance.
    pub impurities: Vec<f64>,
    /// How much the node's split lowers weight × impurity; 0 for a leaf.
    pub gains: Vec<f64>,
    /// The class shares or the mean, node after node.
    pub values: Vec<f64>,
}

impl NodeStatistics {
    /// The class shares or the mean of one node.
    pub fn value(&self, node: usize) -> &[f64] {
        let width = self.values.len() / self.rows.len();
        &self.values[node * width..][..width]
    }
}

impl Cart {
    /// The splits and leaves.
    pub fn structure(&self) -> &Tree {
        &self.tree
    }

    /// The impurity of a classification tree; `None` in regression.
    pub fn criterion(&self) -> Option<Criterion> {
        self.criterion
    }

    /// The statistics of every node, computed from those of the leaves.
    pub fn statistics(&self) -> NodeStatistics {
        let (n, width, weights) = (self.tree.n_nodes(), self.tree.width(), self.tree.covers());
        let (mut rows, mut impurities, mut gains) = (vec![0; n], vec![0.0; n], vec![0.0; n]);
        let (mut values, mut leaf) = (vec![0.0; n * width], self.rows.len());
        for (index, node) in self.tree.nodes().enumerate().rev() {
            let (value, later) = values[index * width..].split_at_mut(width);
            let left = match node {
                Node::Branch { left, .. } => left,
                Node::Leaf(own) => {
                    leaf -= 1;
                    value.copy_from_slice(own);
                    rows[index] = self.rows[leaf] as usize;
                    impurities[index] =
                        self.criterion.map_or_else(|| self.variances[leaf], |c| c.impurity(own));
                    continue;
                }
            };
            let [a, b] = [left, left + 1].map(|child| weights[child] / weights[index]);
            let (v_left, v_right) = later[(left - index - 1) * width..].split_at(width);
            let mut between = 0.0;
            for ((value, v_left), v_right) in value.iter_mut().zip(v_left).zip(v_right) {
                *value = if a > b {
                    v_left + b * (v_right - v_left)
                } else {
                    v_right + a * (v_left - v_right)
                };
                between += a * b * (v_left - v_right).powi(2);
            }
            let within = a * impurities[left] + b * impurities[left + 1];
            if self.criterion == Some(Criterion::Entropy) {
                between = (Criterion::Entropy.impurity(value) - within).max(0.0);
            }
            rows[index] = rows[left] + rows[left + 1];
            (impurities[index], gains[index]) = (within + between, weights[index] * between);
        }
        NodeStatistics { rows, weights: weights.to_vec(), impurities, gains, values }
    }

    /// Each feature's share of the gains of all splits; all 0 if there is no gain.
    pub(crate) fn importances(&self, n_features: usize) -> Vec<f64> {
        let mut gains = vec![0.0; n_features];
        for (node, gain) in self.tree.nodes().zip(self.statistics().gains) {
            if let Node::Branch { split, .. } = node {
                gains[split.feature] += gain;
            }
        }
        shares(gains)
    }

    pub(crate) fn validate(&self, n_features: usize, width: usize) -> Result<(), String> {
        self.tree.ensure_shape(n_features, width)?;
        let n_leaves = self.tree.n_leaves();
        ensure(self.rows.len() == n_leaves && !self.rows.contains(&0), "a leaf has no rows")?;
        ensure(self.tree.covers().iter().all(|&cover| cover > 0.0), "a node has no weight")?;
        ensure(self.criterion.is_none() == (width == 1), "a tree has the wrong impurity")?;
        ensure_finite("variances", &self.variances, if width == 1 { n_leaves } else { 0 })
    }
}

/// `values` over their sum, unless that is 0.
pub(crate) fn shares(mut values: Vec<f64>) -> Vec<f64> {
    let total: f64 = values.iter().sum();
    if total > 0.0 {
        values.iter_mut().for_each(|value| *value /= total);
    }
    values
}

/// A [`TreeBuilder`] that also keeps the statistics of the leaves.
pub(crate) struct CartBuilder {
    tree: TreeBuilder,
    criterion: Option<Criterion>,
    /// For each node, its rows and variance; 0 rows for a branch.
    leaves: Vec<(u32, f64)>,
}

impl CartBuilder {
    pub fn new(width: usize, criterion: Option<Criterion>) -> Self {
        Self { tree: TreeBuilder::new(width), criterion, leaves: vec![(0, 0.0)] }
    }

    pub fn branch(&mut self, node: usize, split: Split, cover: f64) -> usize {
        self.leaves.extend([(0, 0.0); 2]);
        self.tree.branch(node, split, cover)
    }

    pub fn leaf(&mut self, node: usize, values: &[f64], cover: f64, rows: u32, variance: f64) {
        self.leaves[node] = (rows, variance);
        self.tree.leaf(node, values, cover);
    }

    pub fn finish(mut self) -> Result<Cart> {
        self.leaves.retain(|&(rows, _)| rows > 0);
        let rows = self.leaves.iter().map(|leaf| leaf.0).collect();
        let variances = match self.criterion {
            None => self.leaves.iter().map(|leaf| leaf.1).collect(),
            Some(_) => Vec::new(),
        };
        Ok(Cart { tree: self.tree.finish()?, criterion: self.criterion, rows, variances })
    }
}
