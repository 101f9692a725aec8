//! Growing a [`Tree`] node by node.

use super::layout::{Packed, Tree};
use super::leaves::LeafTable;
use super::split::Split;
use crate::{Error, Result};

/// A tree under construction. It starts as one open node, the root, numbered 0.
///
/// Close each open node once, in any order, with [`branch`](Self::branch) or [`leaf`](Self::leaf).
///
/// ```
/// use tuidao_core::tree::{Rule, Split, TreeBuilder};
///
/// let mut stump = TreeBuilder::new(1);
/// let split = Split { feature: 0, rule: Rule::Threshold(2.45), missing_left: false };
/// let left = stump.branch(0, split, 150.0);
/// stump.leaf(left, &[0.0], 50.0);
/// stump.leaf(left + 1, &[1.0], 100.0);
/// let stump = stump.finish()?;
/// let (node, values) = stump.leaf(&[4.7]);
/// assert_eq!((node, values[0]), (2, 1.0));
/// # Ok::<(), tuidao_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TreeBuilder(Tree);

/// Marks an open node. It is a branch that links to the root, which no real branch does.
const OPEN: Packed = Packed { threshold: 0.0, slot: 1, link: 0 };

impl TreeBuilder {
    /// A tree whose leaves will hold `width` values each.
    pub fn new(width: usize) -> Self {
        let (nodes, covers) = (vec![OPEN], vec![0.0]);
        Self(Tree { nodes, covers, leaves: LeafTable::new(width), category_sets: Vec::new() })
    }

    /// Makes `node` a branch. Returns its left child; that and the next node are now open.
    pub fn branch(&mut self, node: usize, split: Split, cover: f64) -> usize {
        let left = self.0.nodes.len();
        self.0.nodes[node] = Packed::branch(split, left as u32, &mut self.0.category_sets);
        self.0.covers[node] = cover;
        self.0.nodes.extend([OPEN; 2]);
        self.0.covers.extend([0.0; 2]);
        left
    }

    /// Makes `node` a leaf.
    pub fn leaf(&mut self, node: usize, values: &[f64], cover: f64) {
        assert_eq!(values.len(), self.0.width());
        self.sparse_leaf(node, values.iter().copied().enumerate(), cover);
    }

    /// Makes `node` a leaf whose values are 0 but for `entries`: pairs of an index and a value, in
    /// rising order of the index.
    pub fn sparse_leaf(
        &mut self,
        node: usize,
        entries: impl IntoIterator<Item = (usize, f64)>,
        cover: f64,
    ) {
        self.0.nodes[node] = Packed::leaf(node, self.0.leaves.len());
        self.0.covers[node] = cover;
        self.0.leaves.push(entries);
    }

    /// The tree. Fails if a value has overflowed, and panics if a node is still open.
    pub fn finish(self) -> Result<Tree> {
        let mut tree = self.0;
        assert!(!tree.nodes.contains(&OPEN), "a node was left open");
        // Leaves and category sets go into node order, so equal trees are equal values.
        let (mut leaves, mut sets, mut n_leaves) = (tree.leaves.empty_like(), Vec::new(), 0);
        for (index, node) in tree.nodes.iter_mut().enumerate() {
            if node.is_leaf() {
                leaves.push_copy(tree.leaves.get(node.number()));
                *node = Packed::leaf(index, n_leaves);
                n_leaves += 1;
            } else if node.has(Packed::CATEGORIES) {
                sets.push(std::mem::take(&mut tree.category_sets[node.number()]));
                node.threshold = Packed::numbered(sets.len() - 1);
            }
        }
        (tree.leaves, tree.category_sets) = (leaves, sets);
        tree.nodes.shrink_to_fit();
        tree.covers.shrink_to_fit();
        if tree.is_finite() { Ok(tree) } else { Err(Error::overflow()) }
    }
}
