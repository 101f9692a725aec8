//! Putting a tree together from the nodes of a file, which may be damaged.

use super::layout::{Packed, Tree};
use super::leaves::LeafTable;
use super::split::{Rule, Split};
use crate::storage::ensure;

/// Takes a tree's nodes in order, and checks that they do form a tree.
pub(super) struct Assembler {
    nodes: Vec<Packed>,
    category_sets: Vec<Vec<u32>>,
    has_parent: Vec<bool>,
    n_leaves: usize,
}

impl Assembler {
    /// Expects exactly `n_nodes` calls of [`leaf`](Self::leaf) and [`branch`](Self::branch).
    pub fn new(n_nodes: usize) -> Self {
        let (nodes, has_parent) = (Vec::with_capacity(n_nodes), vec![false; n_nodes]);
        Self { nodes, category_sets: Vec::new(), has_parent, n_leaves: 0 }
    }

    pub fn n_leaves(&self) -> usize {
        self.n_leaves
    }

    #[inline]
    pub fn leaf(&mut self) {
        self.nodes.push(Packed::leaf(self.nodes.len(), self.n_leaves));
        self.n_leaves += 1;
    }

    #[inline]
    pub fn branch(&mut self, split: Split, left: u32) -> Result<(), String> {
        let child = left as usize;
        let in_place = self.nodes.len() < child && child < self.has_parent.len() - 1;
        ensure(in_place, "a tree has a child out of place")?;
        let children = &mut self.has_parent[child..child + 2];
        ensure(children == [false; 2], "a tree has a node with two parents")?;
        children.fill(true);
        ensure(split.feature <= Packed::MAX_FEATURE, "a tree's column is out of range")?;
        if let Rule::Categories { codes, .. } = split.rule {
            ensure(codes.is_sorted_by(|a, b| a < b), "a tree's categories are not in order")?;
        }
        self.nodes.push(Packed::branch(split, left, &mut self.category_sets));
        Ok(())
    }

    /// `leaves` has [`n_leaves`](Self::n_leaves) leaves.
    pub fn finish(self, covers: Vec<f64>, leaves: LeafTable) -> Result<Tree, String> {
        let Self { nodes, category_sets, n_leaves, .. } = self;
        // Each branch is the one parent of two nodes, so this count leaves only the root without one.
        ensure(nodes.len() + 1 == 2 * n_leaves, "a tree has a node with no parent")?;
        let has_covers = covers.len() == nodes.len() && covers.iter().all(|&cover| cover >= 0.0);
        ensure(has_covers, "a tree's covers are wrong")?;
        let tree = Tree { nodes, covers, leaves, category_sets };
        ensure(tree.is_finite(), "a tree holds a number that is not finite").map(|()| tree)
    }
}
