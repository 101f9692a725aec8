//! The stored form of a [`Tree`]. It is plain, so that tuning the layout never breaks a file.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::builder::{pack, pack_leaf};
use super::{Node, Packed, Rule, Split, Tree};
use crate::storage::{ensure, refusal};

#[derive(Serialize, Deserialize)]
struct Record<'a> {
    nodes: Vec<NodeRecord>,
    covers: Cow<'a, [f64]>,
    /// Equally many for each leaf, in node order.
    values: Cow<'a, [f64]>,
}

#[derive(Serialize, Deserialize)]
enum NodeRecord {
    Leaf,
    Threshold { feature: u32, threshold: f64, missing_left: bool, left: u32 },
    Categories { feature: u32, codes: Vec<u32>, listed_left: bool, missing_left: bool, left: u32 },
}

impl NodeRecord {
    fn of(node: Node) -> Self {
        let Node::Branch { split: Split { feature, rule, missing_left }, left } = node else {
            return Self::Leaf;
        };
        let (feature, left) = (feature as u32, left as u32);
        match rule {
            Rule::Threshold(threshold) => {
                Self::Threshold { feature, threshold, missing_left, left }
            }
            Rule::Categories { codes, left: listed_left } => {
                Self::Categories { feature, codes: codes.to_vec(), listed_left, missing_left, left }
            }
        }
    }

    fn branch(&self) -> Option<(Split<'_>, usize)> {
        let (feature, rule, missing_left, left) = match *self {
            Self::Leaf => return None,
            Self::Threshold { feature, threshold, missing_left, left } => {
                (feature, Rule::Threshold(threshold), missing_left, left)
            }
            Self::Categories { feature, ref codes, listed_left, missing_left, left } => {
                (feature, Rule::Categories { codes, left: listed_left }, missing_left, left)
            }
        };
        Some((Split { feature: feature as usize, rule, missing_left }, left as usize))
    }
}

impl Record<'_> {
    fn into_tree(self) -> Result<Tree, String> {
        let n = self.nodes.len();
        let (mut nodes, mut category_sets) = (Vec::with_capacity(n), Vec::new());
        let (mut has_parent, mut n_leaves) = (vec![false; n], 0);
        for (index, node) in self.nodes.iter().enumerate() {
            ensure(index == 0 || has_parent[index], "a tree has a node with no parent")?;
            let Some((split, left)) = node.branch() else {
                nodes.push(pack_leaf(index, n_leaves));
                n_leaves += 1;
                continue;
            };
            ensure(index < left && left < n - 1, "a tree has a child out of place")?;
            ensure(has_parent[left..left + 2] == [false; 2], "a tree has a node with two parents")?;
            has_parent[left..left + 2].fill(true);
            ensure(split.feature <= Packed::MAX_FEATURE, "a tree's column is out of range")?;
            if let Rule::Categories { codes, .. } = split.rule {
                ensure(codes.is_sorted_by(|a, b| a < b), "a tree's categories are not in order")?;
            }
            nodes.push(pack(split, left as u32, &mut category_sets));
        }
        let (covers, values) = (self.covers.into_owned(), self.values.into_owned());
        let width = values.len() / n_leaves.max(1);
        ensure(width > 0 && values.len() == width * n_leaves, "a tree's leaves lack values")?;
        ensure(covers.len() == n && covers.iter().all(|&c| c >= 0.0), "a tree's covers are wrong")?;
        let tree = Tree { nodes, covers, values, width, category_sets };
        ensure(tree.is_finite(), "a tree holds a number that is not finite").map(|()| tree)
    }
}

impl Serialize for Tree {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let nodes = self.nodes().map(NodeRecord::of).collect();
        Record { nodes, covers: self.covers[..].into(), values: self.values[..].into() }
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Record::deserialize(deserializer)?
            .into_tree()
            .map_err(|why| de::Error::custom(refusal(why)))
    }
}
