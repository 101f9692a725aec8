//! The stored form of a list of trees, for `#[serde(with = "tree::list")]`.
//!
//! One record holds all trees as concatenated arrays, so field names cost nothing for each tree. It
//! is apart from the layout in memory, so tuning that never breaks a file.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::assemble::Assembler;
use super::layout::{Node, Tree};
use super::leaves::LeafTable;
use super::split::{Rule, Split};
use crate::storage::{array, ensure};
use crate::{Error, Result, memory};

/// The bits of a node's flags. A leaf has none.
const BRANCH: u8 = 1;
const MISSING_LEFT: u8 = 2;
const CATEGORICAL: u8 = 4;
/// The listed categories go left.
const LISTED_LEFT: u8 = 8;

/// Any number of trees. Each array runs tree after tree, and within a tree in node order.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Record {
    /// For each tree.
    #[serde(with = "array")]
    node_counts: Vec<u32>,
    /// For each tree, the number of values in a leaf.
    leaf_widths: Vec<u32>,
    /// For each tree, whether its leaves list only the values that are not 0.
    is_sparse: Vec<bool>,
    /// For each node.
    #[serde(with = "array")]
    node_flags: Vec<u8>,
    /// For each node.
    #[serde(with = "array")]
    covers: Vec<f64>,
    /// For each branch.
    #[serde(with = "array")]
    features: Vec<u32>,
    /// For each branch, counted from its tree's root.
    #[serde(with = "array")]
    left_children: Vec<u32>,
    /// For each branch on a number.
    #[serde(with = "array")]
    thresholds: Vec<f64>,
    /// For each branch on a category, how many codes it lists.
    category_counts: Vec<u32>,
    /// Each listed code less the one before it in its list. Small numbers take one byte.
    category_deltas: Vec<u32>,
    /// The values of each leaf.
    #[serde(with = "array")]
    leaf_values: Vec<f64>,
    /// For each sparse leaf, how many values it lists.
    sparse_counts: Vec<u32>,
    /// For each value of a sparse leaf, its index in the leaf.
    sparse_indices: Vec<u32>,
}

impl Record {
    /// The record of `trees`. Fails if there is no memory for it.
    pub fn of<'a>(trees: impl IntoIterator<Item = &'a Tree, IntoIter: Clone>) -> Result<Self> {
        let trees = trees.into_iter();
        let total = |count: fn(&Tree) -> usize| trees.clone().map(count).sum::<usize>();
        let (n_nodes, n_branches) = (total(Tree::n_nodes), total(|tree| tree.n_leaves() - 1));
        let mut record = Self {
            node_flags: memory::with_capacity(n_nodes)?,
            covers: memory::with_capacity(n_nodes)?,
            features: memory::with_capacity(n_branches)?,
            left_children: memory::with_capacity(n_branches)?,
            thresholds: memory::with_capacity(n_branches)?,
            leaf_values: memory::with_capacity(total(|tree| tree.leaves.values().len()))?,
            ..Self::default()
        };
        trees.into_iter().try_for_each(|tree| record.push(tree)).map(|()| record)
    }

    fn push(&mut self, tree: &Tree) -> Result<()> {
        let is_sparse = tree.leaves.dense().is_none();
        if is_sparse {
            memory::reserve(&mut self.sparse_counts, tree.n_leaves())?;
            memory::reserve(&mut self.sparse_indices, tree.leaves.values().len())?;
        }
        self.node_counts.push(tree.n_nodes() as u32);
        self.leaf_widths.push(tree.width() as u32);
        self.is_sparse.push(is_sparse);
        self.covers.extend_from_slice(tree.covers());
        self.leaf_values.extend_from_slice(tree.leaves.values());
        for node in tree.nodes() {
            let flags = match node {
                Node::Branch { split, left } => self.push_branch(split, left)?,
                Node::Leaf(values) if is_sparse => {
                    self.sparse_counts.push(values.entries().len() as u32);
                    self.sparse_indices.extend(values.entries().map(|(index, _)| index as u32));
                    0
                }
                Node::Leaf(_) => 0,
            };
            self.node_flags.push(flags);
        }
        Ok(())
    }

    /// Returns the node's flags.
    fn push_branch(&mut self, split: Split, left: usize) -> Result<u8> {
        let flag = |flag, is_set| if is_set { flag } else { 0 };
        self.features.push(split.feature as u32);
        self.left_children.push(left as u32);
        let rule_flags = match split.rule {
            Rule::Threshold(threshold) => {
                self.thresholds.push(threshold);
                0
            }
            Rule::Categories { codes, left } => {
                memory::reserve(&mut self.category_deltas, codes.len())?;
                self.category_counts.push(codes.len() as u32);
                let previous = std::iter::once(&0).chain(codes);
                let deltas =
                    codes.iter().zip(previous).map(|(code, &last)| code.wrapping_sub(last));
                self.category_deltas.extend(deltas);
                CATEGORICAL | flag(LISTED_LEFT, left)
            }
        };
        Ok(BRANCH | flag(MISSING_LEFT, split.missing_left) | rule_flags)
    }

    /// The trees. Fails if the record is damaged, or there is no memory for them.
    pub fn into_trees(self) -> Result<Vec<Tree>> {
        // A node takes 16 bytes and its cover 8; a value takes 8, and at most 12 more if sparse.
        let value_bytes = 8 * self.leaf_values.len() + 12 * self.sparse_indices.len();
        memory::ensure(self.node_flags.len().saturating_mul(24).saturating_add(value_bytes))?;
        Reader::new(&self).read_all(&self).map_err(Error::Storage)
    }

    /// [`into_trees`](Self::into_trees), for the `Deserialize` of a record that holds this one.
    pub fn deserialize_trees<E: de::Error>(self) -> Result<Vec<Tree>, E> {
        self.into_trees().map_err(|error| match error {
            Error::Storage(why) => E::custom(why),
            other => E::custom(other),
        })
    }
}

/// What is yet to be read of a record's arrays.
struct Reader<'a> {
    node_flags: &'a [u8],
    covers: &'a [f64],
    features: &'a [u32],
    left_children: &'a [u32],
    thresholds: &'a [f64],
    category_counts: &'a [u32],
    category_deltas: &'a [u32],
    leaf_values: &'a [f64],
    sparse_counts: &'a [u32],
    sparse_indices: &'a [u32],
}

const WRONG_LENGTHS: &str = "the arrays of its trees have the wrong lengths";

#[inline]
fn take<'a, T>(rest: &mut &'a [T], count: usize) -> Result<&'a [T], String> {
    rest.split_off(..count).ok_or_else(|| WRONG_LENGTHS.into())
}

#[inline]
fn take_one<T: Copy>(rest: &mut &[T]) -> Result<T, String> {
    take(rest, 1).map(|taken| taken[0])
}

impl<'a> Reader<'a> {
    fn new(record: &'a Record) -> Self {
        Self {
            node_flags: &record.node_flags,
            covers: &record.covers,
            features: &record.features,
            left_children: &record.left_children,
            thresholds: &record.thresholds,
            category_counts: &record.category_counts,
            category_deltas: &record.category_deltas,
            leaf_values: &record.leaf_values,
            sparse_counts: &record.sparse_counts,
            sparse_indices: &record.sparse_indices,
        }
    }

    fn read_all(mut self, record: &Record) -> Result<Vec<Tree>, String> {
        let Record { node_counts, leaf_widths, is_sparse, .. } = record;
        ensure([leaf_widths.len(), is_sparse.len()] == [node_counts.len(); 2], WRONG_LENGTHS)?;
        let mut trees = Vec::with_capacity(node_counts.len());
        for ((&n_nodes, &width), &is_sparse) in node_counts.iter().zip(leaf_widths).zip(is_sparse) {
            let assembler = self.read_nodes(n_nodes as usize)?;
            let leaves = self.read_leaves(assembler.n_leaves(), width as usize, is_sparse)?;
            let covers = take(&mut self.covers, n_nodes as usize)?.to_vec();
            trees.push(assembler.finish(covers, leaves)?);
        }
        let is_spent = self.node_flags.is_empty()
            && [self.covers, self.thresholds, self.leaf_values].iter().all(|rest| rest.is_empty())
            && [self.features, self.left_children, self.category_counts, self.category_deltas]
                .iter()
                .chain(&[self.sparse_counts, self.sparse_indices])
                .all(|rest| rest.is_empty());
        ensure(is_spent, WRONG_LENGTHS).map(|()| trees)
    }

    fn read_nodes(&mut self, n_nodes: usize) -> Result<Assembler, String> {
        let node_flags = take(&mut self.node_flags, n_nodes)?;
        let (mut assembler, mut codes) = (Assembler::new(n_nodes), Vec::new());
        for &flags in node_flags {
            if flags == 0 {
                assembler.leaf();
                continue;
            }
            let others = MISSING_LEFT | CATEGORICAL | LISTED_LEFT;
            ensure(flags & !others == BRANCH, "a tree has a node of an unknown kind")?;
            let rule = if flags & CATEGORICAL == 0 {
                Rule::Threshold(take_one(&mut self.thresholds)?)
            } else {
                let count = take_one(&mut self.category_counts)? as usize;
                codes.clear();
                codes.extend(take(&mut self.category_deltas, count)?.iter().scan(
                    0,
                    |code, delta| {
                        *code = delta.wrapping_add(*code);
                        Some(*code)
                    },
                ));
                Rule::Categories { codes: &codes, left: flags & LISTED_LEFT != 0 }
            };
            let feature = take_one(&mut self.features)? as usize;
            let split = Split { feature, rule, missing_left: flags & MISSING_LEFT != 0 };
            assembler.branch(split, take_one(&mut self.left_children)?)?;
        }
        Ok(assembler)
    }

    fn read_leaves(
        &mut self,
        n_leaves: usize,
        width: usize,
        is_sparse: bool,
    ) -> Result<LeafTable, String> {
        ensure(width > 0, "a tree's leaves lack values")?;
        if !is_sparse {
            let values = take(&mut self.leaf_values, n_leaves.saturating_mul(width))?;
            return Ok(LeafTable::from_dense(width, values.to_vec()));
        }
        let mut leaves = LeafTable::new(width);
        for &count in take(&mut self.sparse_counts, n_leaves)? {
            let indices = take(&mut self.sparse_indices, count as usize)?;
            leaves.push_checked(indices, take(&mut self.leaf_values, count as usize)?)?;
        }
        Ok(leaves)
    }
}

/// Writes `trees` as one [`Record`].
pub fn serialize<S: Serializer>(trees: &[Tree], serializer: S) -> Result<S::Ok, S::Error> {
    Record::of(trees).map_err(serde::ser::Error::custom)?.serialize(serializer)
}

/// Reads the trees of a [`Record`].
pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Tree>, D::Error> {
    Record::deserialize(deserializer)?.deserialize_trees()
}

/// A single tree is a list of one.
impl Serialize for Tree {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serialize(std::slice::from_ref(self), serializer)
    }
}

impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let one = <[Self; 1]>::try_from(deserialize(deserializer)?);
        one.map(|[tree]| tree).map_err(|trees| de::Error::invalid_length(trees.len(), &"one tree"))
    }
}
