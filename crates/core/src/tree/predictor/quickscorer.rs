//! A vectorised QuickScorer: every split of a small tree is tested on many rows, and none is walked.
//!
//! QuickScorer numbers a tree's leaves from left to right, strikes out the left leaves of each split
//! that sends a row right, and exits at the first leaf that is left. Here a row keeps only that
//! leaf's number, in a byte, in place of a bit for every leaf. With parents taken before their
//! children, a split does
//!
//! ```text
//! if exit = its first leaf and value > threshold, then exit ← its right child's first leaf.
//! ```
//!
//! With each value replaced by its rank among the thresholds, that is three instructions on 64
//! rows. For up to some hundred splits, this is faster than a walk.

use std::collections::BTreeMap;

use super::ensemble::{BoostedTrees, add_in_f32, add_in_f64};
use super::eytzinger::EytzingerIndex;
use super::slot::Slot;
use crate::memory;
use crate::ordered::key_f64;
use crate::simd::vectorized;
use crate::tree::layout::{Node, Tree};
use crate::tree::split::{Rule, Split};

/// The rows in a block: enough vectors that the processor has others to compare while one waits.
const BLOCK: usize = 256;

/// The most leaves of a tree, so that a leaf's number fits a byte.
const MAX_LEAVES: usize = 256;

/// Ranking a value in one page costs about as much as this many steps of a walk.
const STEPS_PER_RANKING: usize = 4;

/// A bound on the memory for each node while compiling, most of it for the map of thresholds.
const BYTES_PER_NODE: usize = 64;

/// A threshold, by its page and its rank in that. A value of higher rank goes right.
#[derive(Clone, Copy)]
struct RankedThreshold {
    page: u32,
    rank: u8,
}

#[derive(Clone, Copy)]
struct CompiledSplit {
    page: u32,
    rank: u8,
    first_leaf: u8,
    first_right_leaf: u8,
}

#[derive(Clone)]
struct CompiledTree {
    splits: Vec<CompiledSplit>,
    /// The value of each leaf, from left to right.
    values: Vec<f64>,
    output: usize,
}

#[derive(Clone)]
pub struct QuickScorer {
    /// Each slot's thresholds, in pages small enough that a rank fits a byte.
    pages: Vec<(Slot, EytzingerIndex)>,
    trees: Vec<CompiledTree>,
    n_columns: usize,
    n_outputs: usize,
}

impl QuickScorer {
    /// A block of fewer rows is better walked.
    pub const MIN_ROWS: usize = 64;

    /// `None` if a tree has too many leaves or splits on categories, or if ranking would not pay.
    pub fn new(trees: BoostedTrees) -> Option<Self> {
        memory::ensure(trees.n_nodes().saturating_mul(BYTES_PER_NODE)).ok()?;
        let (mut thresholds, mut n_steps) = (BTreeMap::new(), 0);
        for (tree, _) in trees.iter() {
            if tree.n_leaves() > MAX_LEAVES {
                return None;
            }
            n_steps += tree.depth();
            for node in tree.nodes() {
                let Node::Branch { split, .. } = node else { continue };
                let Rule::Threshold(threshold) = split.rule else { return None };
                let slot = Slot::for_split(trees, split);
                let (_, keys) = thresholds.entry(slot.id()).or_insert((slot, Vec::new()));
                keys.push(key_f64(threshold));
            }
        }
        let (mut pages, mut ranked) = (Vec::new(), BTreeMap::new());
        for (id, (slot, mut keys)) in thresholds {
            keys.sort_unstable();
            keys.dedup();
            for keys in keys.chunks(EytzingerIndex::MAX_KEYS) {
                let page = pages.len() as u32;
                let entry = |(rank, &key)| ((id, key), RankedThreshold { page, rank });
                ranked.extend((0..=u8::MAX).zip(keys).map(entry));
                pages.push((slot, EytzingerIndex::new(keys)));
            }
        }
        if STEPS_PER_RANKING * pages.len() >= n_steps {
            return None;
        }
        let find =
            |split, threshold| ranked[&(Slot::for_split(trees, split).id(), key_f64(threshold))];
        Some(Self {
            pages,
            trees: trees
                .iter()
                .map(|(tree, output)| CompiledTree::new(tree, output, find))
                .collect(),
            n_columns: trees.ensemble.n_columns(),
            n_outputs: trees.ensemble.n_outputs(),
        })
    }

    /// Adds the leaves of each row to its outputs in `out`, in the order of the trees.
    pub fn add_leaves(&self, rows: &[f64], out: &mut [f64], sums_in_f32: bool) {
        if sums_in_f32 { self.add(rows, out, add_in_f32) } else { self.add(rows, out, add_in_f64) }
    }

    fn add(&self, rows: &[f64], out: &mut [f64], add: impl Fn(f64, f64) -> f64) {
        let (p, k) = (self.n_columns, self.n_outputs);
        let (mut ranks, mut sums) = (vec![[0; BLOCK]; self.pages.len()], vec![[0.0; BLOCK]; k]);
        let (mut keys, mut values) = ([0; BLOCK], [0.0; MAX_LEAVES]);
        for (rows, out) in rows.chunks(BLOCK * p).zip(out.chunks_mut(BLOCK * k)) {
            let n = out.len() / k;
            for ((slot, index), ranks) in self.pages.iter().zip(&mut ranks) {
                keys.iter_mut()
                    .zip(rows.chunks_exact(p))
                    .for_each(|(key, row)| *key = slot.read(row));
                index.rank(&keys[..n], &mut ranks[..n]);
            }
            for (row, out) in out.chunks_exact(k).enumerate() {
                sums.iter_mut().zip(out).for_each(|(sums, &out)| sums[row] = out);
            }
            for tree in &self.trees {
                // In an array that any byte can index, a look-up needs no bounds check.
                values[..tree.values.len()].copy_from_slice(&tree.values);
                let exits = exit_leaves(&tree.splits, &ranks);
                for (sum, &leaf) in sums[tree.output][..n].iter_mut().zip(&exits) {
                    *sum = add(*sum, values[usize::from(leaf)]);
                }
            }
            for (row, out) in out.chunks_exact_mut(k).enumerate() {
                sums.iter().zip(out).for_each(|(sums, out)| *out = sums[row]);
            }
        }
    }
}

/// The leaf of each row.
fn exit_leaves(splits: &[CompiledSplit], ranks: &[[u8; BLOCK]]) -> [u8; BLOCK] {
    vectorized(
        #[inline(always)]
        move || {
            let mut exits = [0; BLOCK];
            for &CompiledSplit { page, rank, first_leaf, first_right_leaf } in splits {
                for (exit, &row_rank) in exits.iter_mut().zip(&ranks[page as usize]) {
                    let goes_right = (*exit == first_leaf) & (row_rank > rank);
                    *exit = if goes_right { first_right_leaf } else { *exit };
                }
            }
            exits
        },
    )
}

impl CompiledTree {
    fn new<'a>(
        tree: &'a Tree,
        output: usize,
        find: impl Fn(Split<'a>, f64) -> RankedThreshold,
    ) -> Self {
        let mut n_leaves = vec![1; tree.n_nodes()];
        for (index, node) in tree.nodes().enumerate().rev() {
            if let Node::Branch { left, .. } = node {
                n_leaves[index] = n_leaves[left] + n_leaves[left + 1];
            }
        }
        let (mut splits, mut values) = (Vec::new(), vec![0.0; tree.n_leaves()]);
        let mut first_leaves = vec![0; tree.n_nodes()];
        for (index, node) in tree.nodes().enumerate() {
            let first = first_leaves[index];
            match node {
                Node::Leaf(leaf) => values[first] = leaf[0],
                Node::Branch { split, left } => {
                    let Rule::Threshold(threshold) = split.rule else {
                        unreachable!("trees with categories are not compiled")
                    };
                    let RankedThreshold { page, rank } = find(split, threshold);
                    let first_right = first + n_leaves[left];
                    (first_leaves[left], first_leaves[left + 1]) = (first, first_right);
                    let (first_leaf, first_right_leaf) = (first as u8, first_right as u8);
                    splits.push(CompiledSplit { page, rank, first_leaf, first_right_leaf });
                }
            }
        }
        Self { splits, values, output }
    }
}
