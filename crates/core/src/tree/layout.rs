//! A fitted tree as an array of nodes, and the plain walk down it.

use super::leaves::{LeafTable, LeafValues};
use super::split::{Rule, Split};
use crate::storage::ensure;

/// One node of a [`Tree`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Node<'a> {
    /// An inner node.
    Branch {
        /// Its test.
        split: Split<'a>,
        /// Its left child; the right one is `left + 1`.
        left: usize,
    },
    /// A leaf, with its values.
    Leaf(LeafValues<'a>),
}

/// A node in 16 bytes, which is all that a traversal reads.
///
/// It is laid out for branchless traversal, where the next node is `link + (row[slot] > threshold)`
/// whatever the kind of this one: slot 0 of a prepared row holds −∞, so a leaf leads to itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Packed {
    /// The threshold, or the number of a category set or of a leaf.
    pub threshold: f64,
    /// Below the flags: 0 for a leaf, else 1 + 2 × the column, and 1 more if missing values go right.
    pub slot: u32,
    /// The left child, or a leaf's own index.
    pub link: u32,
}

impl Packed {
    pub const CATEGORIES: u32 = 1 << 31;
    pub const LISTED_LEFT: u32 = 1 << 30;
    pub const SLOT: u32 = Self::LISTED_LEFT - 1;
    pub const MAX_FEATURE: usize = (1 << 28) - 1;

    #[inline(always)]
    pub fn has(self, flag: u32) -> bool {
        self.slot & flag != 0
    }

    #[inline(always)]
    pub fn is_leaf(self) -> bool {
        self.slot == 0
    }

    /// The column of a branch.
    #[inline(always)]
    pub fn feature(self) -> usize {
        ((self.slot & Self::SLOT) as usize - 1) / 2
    }

    /// The number of a leaf or of a category set.
    #[inline(always)]
    pub fn number(self) -> usize {
        self.threshold.to_bits() as u32 as usize
    }

    /// A finite threshold with `number` in its low bits.
    pub fn numbered(number: usize) -> f64 {
        f64::from_bits(number as u64 | 1f64.to_bits())
    }

    /// A branch whose left child is `left`. Its category set, if any, is added to `category_sets`.
    pub fn branch(split: Split, left: u32, category_sets: &mut Vec<Vec<u32>>) -> Self {
        assert!(split.feature <= Self::MAX_FEATURE);
        let (threshold, flags) = match split.rule {
            Rule::Threshold(threshold) => (threshold, 0),
            Rule::Categories { codes, left } => {
                category_sets.push(codes.to_vec());
                let listed_left = if left { Self::LISTED_LEFT } else { 0 };
                (Self::numbered(category_sets.len() - 1), Self::CATEGORIES | listed_left)
            }
        };
        let slot = 1 + 2 * split.feature as u32 + u32::from(!split.missing_left);
        Self { threshold, slot: slot | flags, link: left }
    }

    /// The node at `index`, which is the leaf of the given `number`.
    pub fn leaf(index: usize, number: usize) -> Self {
        Self { threshold: Self::numbered(number), slot: 0, link: index as u32 }
    }
}

/// A fitted binary tree whose leaves each hold a vector.
#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    pub(super) nodes: Vec<Packed>,
    pub(super) covers: Vec<f64>,
    /// In node order.
    pub(super) leaves: LeafTable,
    pub(super) category_sets: Vec<Vec<u32>>,
}

impl Tree {
    /// The number of nodes, leaves included.
    pub fn n_nodes(&self) -> usize {
        self.nodes.len()
    }

    /// The number of leaves.
    pub fn n_leaves(&self) -> usize {
        self.nodes.len().div_ceil(2)
    }

    /// The number of values in a leaf.
    pub fn width(&self) -> usize {
        self.leaves.width()
    }

    /// The node at `index`.
    #[inline(always)]
    pub fn node(&self, index: usize) -> Node<'_> {
        let node = self.nodes[index];
        if node.is_leaf() {
            return Node::Leaf(self.leaves.get(node.number()));
        }
        let rule = if node.has(Packed::CATEGORIES) {
            let codes = &self.category_sets[node.number()];
            Rule::Categories { codes, left: node.has(Packed::LISTED_LEFT) }
        } else {
            Rule::Threshold(node.threshold)
        };
        let split = Split { feature: node.feature(), rule, missing_left: node.slot % 2 == 1 };
        Node::Branch { split, left: node.link as usize }
    }

    /// All nodes, parents before their children.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = Node<'_>> + ExactSizeIterator {
        (0..self.n_nodes()).map(|index| self.node(index))
    }

    /// How much training data reached each node: summed weights, or summed Hessians in boosting.
    pub fn covers(&self) -> &[f64] {
        &self.covers
    }

    /// The number of splits on the longest path from the root.
    pub fn depth(&self) -> usize {
        let mut depths = vec![0; self.n_nodes()];
        for (index, node) in self.nodes().enumerate() {
            if let Node::Branch { left, .. } = node {
                let below = depths[index] + 1;
                depths[left..left + 2].fill(below);
            }
        }
        depths.into_iter().max().unwrap_or(0)
    }

    /// The nodes that `row` passes, from the root to its leaf.
    pub fn path<'a>(&'a self, row: &'a [f64]) -> impl Iterator<Item = usize> + 'a {
        std::iter::successors(Some(0), |&index| match self.node(index) {
            Node::Branch { split, left } => {
                Some(left + usize::from(!split.goes_left(row[split.feature])))
            }
            Node::Leaf(_) => None,
        })
    }

    /// The index and values of the leaf that `row` reaches.
    #[inline]
    pub fn leaf(&self, row: &[f64]) -> (usize, LeafValues<'_>) {
        let mut index = 0;
        loop {
            match self.node(index) {
                Node::Branch { split, left } => {
                    index = left + usize::from(!split.goes_left(row[split.feature]))
                }
                Node::Leaf(values) => return (index, values),
            }
        }
    }

    /// The mean of the leaves below `node`, weighted by their covers. It visits the whole subtree.
    ///
    /// Two children that nothing reached count equally.
    pub fn mean_below(&self, node: usize) -> Vec<f64> {
        let (mut origin, mut sums) = (None, vec![0.0; self.width()]);
        let mut stack = vec![(node, 1.0)];
        while let Some((index, share)) = stack.pop() {
            match self.node(index) {
                Node::Branch { left, .. } => {
                    let [a, b] = self.child_shares(left);
                    stack.extend([(left + 1, share * b), (left, share * a)]);
                }
                // Summing around the first leaf keeps the digits of a target with a large offset.
                Node::Leaf(values) if self.width() == 1 => {
                    sums[0] += share * (values[0] - *origin.get_or_insert(values[0]));
                }
                Node::Leaf(values) => values.entries().for_each(|(k, v)| sums[k] += share * v),
            }
        }
        sums[0] += origin.unwrap_or(0.0);
        sums
    }

    /// The shares of their parent's cover that the children `left` and `left + 1` have.
    pub fn child_shares(&self, left: usize) -> [f64; 2] {
        // Halves, as the sum of two covers may overflow.
        let halves = [left, left + 1].map(|child| self.covers[child] / 2.0);
        let both = halves[0] + halves[1];
        halves.map(|half| if both > 0.0 { half / both } else { 0.5 })
    }

    /// Makes each split on feature j one on feature `numbers[j]`.
    #[doc(hidden)]
    pub fn renumber_features(&mut self, numbers: &[usize]) {
        for node in self.nodes.iter_mut().filter(|node| !node.is_leaf()) {
            let (old, new) = (node.feature(), numbers[node.feature()]);
            assert!(new <= Packed::MAX_FEATURE);
            node.slot = node.slot - 2 * old as u32 + 2 * new as u32;
        }
    }

    pub(super) fn is_finite(&self) -> bool {
        let thresholds = self.nodes.iter().map(|node| &node.threshold);
        thresholds.chain(self.leaves.values()).chain(&self.covers).all(|value| value.is_finite())
    }

    /// For the `Validate` of a model: requires that the tree suits its columns and outputs.
    pub fn ensure_shape(&self, n_features: usize, width: usize) -> Result<(), String> {
        ensure(self.width() == width, "a tree's leaves have the wrong number of values")?;
        let known = |node: &Packed| node.is_leaf() || node.feature() < n_features;
        ensure(self.nodes.iter().all(known), "a tree splits on a column that does not exist")
    }
}
