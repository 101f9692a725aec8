//! The layout of a fitted decision tree, shared by forests and boosting.
//!
//! Nodes lie in one array. The root is node 0, a node's children are adjacent, and they come after
//! their parent. So a forward pass visits parents first, a backward pass visits children first,
//! and nothing needs recursion, however deep the tree.

mod builder;
mod record;
mod render;
pub mod shap;
mod sweep;

pub use builder::TreeBuilder;
pub use sweep::Block;

use crate::storage::ensure;

/// How a split sends a value that is not missing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule<'a> {
    /// A value at most this goes left. [`f64::MAX`] parts the missing values from all others.
    Threshold(f64),
    /// The listed category codes go one way, and every other value goes the other.
    ///
    /// List the side that missing values do not take, and an unseen code goes the way of missing.
    Categories {
        /// The codes, in rising order.
        codes: &'a [u32],
        /// Whether the listed codes go left.
        left: bool,
    },
}

/// The question that an inner node asks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Split<'a> {
    /// The column.
    pub feature: usize,
    /// Where a value goes.
    pub rule: Rule<'a>,
    /// Whether NaN goes left.
    pub missing_left: bool,
}

impl Split<'_> {
    /// Whether a row with `value` in this split's column goes left.
    #[inline]
    pub fn goes_left(&self, value: f64) -> bool {
        match self.rule {
            _ if value.is_nan() => self.missing_left,
            Rule::Threshold(threshold) => value <= threshold,
            Rule::Categories { codes, left } => {
                let code = value as u32;
                left == (f64::from(code) == value && codes.binary_search(&code).is_ok())
            }
        }
    }
}

/// One node of a [`Tree`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Node<'a> {
    /// An inner node.
    Branch {
        /// Its question.
        split: Split<'a>,
        /// Its left child; the right one is `left + 1`.
        left: usize,
    },
    /// A leaf, with its values.
    Leaf(&'a [f64]),
}

/// A node in 16 bytes, which is all that a traversal reads.
///
/// It is laid out for [`sweep`], where the next node is `link + (row[slot] > threshold)` whatever
/// the kind of this one: slot 0 of a row holds −∞, so a leaf leads to itself.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Packed {
    /// The threshold, or the number of a category set or of a leaf.
    threshold: f64,
    /// Below the flags: 0 for a leaf, else 1 + 2 × the column, and 1 more if missing values go right.
    slot: u32,
    /// The left child, or a leaf's own index.
    link: u32,
}

impl Packed {
    const CATEGORIES: u32 = 1 << 31;
    const LISTED_LEFT: u32 = 1 << 30;
    const SLOT: u32 = Self::LISTED_LEFT - 1;
    const MAX_FEATURE: usize = (1 << 28) - 1;

    #[inline(always)]
    fn has(self, flag: u32) -> bool {
        self.slot & flag != 0
    }

    #[inline(always)]
    fn is_leaf(self) -> bool {
        self.slot == 0
    }

    /// The column of a branch.
    #[inline(always)]
    fn feature(self) -> usize {
        ((self.slot & Self::SLOT) as usize - 1) / 2
    }

    /// The number of a leaf or of a category set.
    #[inline(always)]
    fn number(self) -> usize {
        self.threshold.to_bits() as u32 as usize
    }

    /// A finite threshold with `number` in its low bits.
    fn numbered(number: usize) -> f64 {
        f64::from_bits(number as u64 | 1f64.to_bits())
    }
}

/// A fitted binary tree whose leaves each hold a vector.
#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    nodes: Vec<Packed>,
    covers: Vec<f64>,
    /// `width` values for each leaf, in node order.
    values: Vec<f64>,
    width: usize,
    category_sets: Vec<Vec<u32>>,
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
        self.width
    }

    /// The node at `index`.
    #[inline]
    pub fn node(&self, index: usize) -> Node<'_> {
        let node = self.nodes[index];
        if node.is_leaf() {
            return Node::Leaf(&self.values[node.number() * self.width..][..self.width]);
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
    pub fn leaf(&self, row: &[f64]) -> (usize, &[f64]) {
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

    /// For the `Validate` of a model: requires that the tree suits its columns and outputs.
    pub fn ensure_shape(&self, n_features: usize, width: usize) -> Result<(), String> {
        ensure(self.width == width, "a tree's leaves have the wrong number of values")?;
        let known = |node: &Packed| node.is_leaf() || node.feature() < n_features;
        ensure(self.nodes.iter().all(known), "a tree splits on a column that does not exist")
    }
}
