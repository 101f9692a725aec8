//! Growing a [`Tree`] node by node.

use super::{Packed, Rule, Split, Tree};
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
/// assert_eq!(stump.finish()?.leaf(&[4.7]), (2, &[1.0][..]));
/// # Ok::<(), tuidao_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TreeBuilder(Tree);

/// No closed branch links to the root.
const OPEN: Packed = Packed { threshold: 0.0, slot: 1, link: 0 };

impl TreeBuilder {
    /// A tree whose leaves will hold `width` values each.
    pub fn new(width: usize) -> Self {
        let (nodes, covers) = (vec![OPEN], vec![0.0]);
        Self(Tree { nodes, covers, values: Vec::new(), width, category_sets: Vec::new() })
    }

    /// Makes `node` a branch. Returns its left child; that and the next node are now open.
    pub fn branch(&mut self, node: usize, split: Split, cover: f64) -> usize {
        let left = self.0.nodes.len();
        self.0.nodes[node] = pack(split, left as u32, &mut self.0.category_sets);
        self.0.covers[node] = cover;
        self.0.nodes.extend([OPEN; 2]);
        self.0.covers.extend([0.0; 2]);
        left
    }

    /// Makes `node` a leaf.
    pub fn leaf(&mut self, node: usize, values: &[f64], cover: f64) {
        assert_eq!(values.len(), self.0.width);
        self.0.nodes[node] = pack_leaf(node, self.0.values.len() / self.0.width);
        self.0.covers[node] = cover;
        self.0.values.extend_from_slice(values);
    }

    /// The tree. Fails if a value has overflowed, and panics if a node is still open.
    pub fn finish(self) -> Result<Tree> {
        let mut tree = self.0;
        assert!(!tree.nodes.contains(&OPEN), "a node was left open");
        // Leaves and category sets go into node order, so equal trees are equal values.
        let (mut values, mut sets) = (Vec::with_capacity(tree.values.len()), Vec::new());
        for (index, node) in tree.nodes.iter_mut().enumerate() {
            if node.is_leaf() {
                let own = &tree.values[node.number() * tree.width..][..tree.width];
                *node = pack_leaf(index, values.len() / tree.width);
                values.extend_from_slice(own);
            } else if node.has(Packed::CATEGORIES) {
                sets.push(std::mem::take(&mut tree.category_sets[node.number()]));
                node.threshold = Packed::numbered(sets.len() - 1);
            }
        }
        (tree.values, tree.category_sets) = (values, sets);
        tree.nodes.shrink_to_fit();
        tree.covers.shrink_to_fit();
        if tree.is_finite() { Ok(tree) } else { Err(Error::overflow()) }
    }
}

impl Tree {
    pub(super) fn is_finite(&self) -> bool {
        let thresholds = self.nodes.iter().map(|node| &node.threshold);
        thresholds.chain(&self.values).chain(&self.covers).all(|value| value.is_finite())
    }
}

pub(super) fn pack(split: Split, left: u32, category_sets: &mut Vec<Vec<u32>>) -> Packed {
    assert!(split.feature <= Packed::MAX_FEATURE);
    let (threshold, flags) = match split.rule {
        Rule::Threshold(threshold) => (threshold, 0),
        Rule::Categories { codes, left } => {
            category_sets.push(codes.to_vec());
            let listed_left = if left { Packed::LISTED_LEFT } else { 0 };
            (Packed::numbered(category_sets.len() - 1), Packed::CATEGORIES | listed_left)
        }
    };
    let slot = 1 + 2 * split.feature as u32 + u32::from(!split.missing_left);
    Packed { threshold, slot: slot | flags, link: left }
}

pub(super) fn pack_leaf(index: usize, number: usize) -> Packed {
    Packed { threshold: Packed::numbered(number), slot: 0, link: index as u32 }
}
