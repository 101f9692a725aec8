//! One fitted CART tree: its structure, and the rows and variance of each leaf.

use tuidao_core::Result;
use tuidao_core::storage::{ensure, ensure_finite};
use tuidao_core::tree::{Node, Split, Tree, TreeBuilder};

use crate::sample::Criterion;
use crate::statistics::NodeStatistics;

/// One fitted tree, alone or in a forest. Its root is node 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Cart {
    pub(crate) tree: Tree,
    /// `None` in regression.
    pub(crate) criterion: Option<Criterion>,
    /// For each leaf in node order, its rows.
    pub(crate) rows: Vec<u32>,
    /// For each leaf in node order, its variance. Empty for classes.
    pub(crate) variances: Vec<f64>,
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
        NodeStatistics::of(&self.tree, self.criterion, &self.rows, &self.variances)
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

    pub(crate) fn validate(
        &self,
        n_features: usize,
        width: usize,
        has_classes: bool,
    ) -> Result<(), String> {
        self.tree.ensure_shape(n_features, width)?;
        let n_leaves = self.tree.n_leaves();
        ensure(self.rows.len() == n_leaves && !self.rows.contains(&0), "a leaf has no rows")?;
        ensure(self.tree.covers().iter().all(|&cover| cover > 0.0), "a node has no weight")?;
        ensure(self.criterion.is_some() == has_classes, "a tree has the wrong impurity")?;
        ensure_finite("variances", &self.variances, if has_classes { 0 } else { n_leaves })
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

    /// `values` are the leaf's mean, or the shares of its classes in rising order of the class.
    pub fn leaf(
        &mut self,
        node: usize,
        values: &[(usize, f64)],
        cover: f64,
        rows: u32,
        variance: f64,
    ) {
        self.leaves[node] = (rows, variance);
        self.tree.sparse_leaf(node, values.iter().copied(), cover);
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
