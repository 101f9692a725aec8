//! A block of rows through a tree's own nodes, by recursive partitioning, for a forest's deep trees.
//!
//! The rows start together at the root, and each node divides its rows between its children, as when
//! the tree was grown. That reads the node once, and one column for all of its rows. Most steps are
//! taken so, but the deep nodes have too few rows to repay a partition. From there the rows walk on
//! as in VPred: a batch of them moves down together, one level in each sweep, so that their loads
//! overlap, and a step is one comparison with no case for leaves or missing values.

use std::ops::Range;

use super::slot_columns::SlotColumns;
use crate::Result;
use crate::matrix::{Float, Matrix};
use crate::row_partitioner::RowPartitioner;
use crate::simd::{CACHE_LINE, prefetch, vectorized};
use crate::tree::layout::{Node, Packed, Tree};
use crate::tree::leaves::LeafValues;

/// A block's rows are numbered in 16 bits.
pub const MAX_BLOCK_ROWS: usize = 1 << 16;

/// The fewest rows that are partitioned. From 32 to 128, the time is the same within 10%.
const MIN_PARTITION: usize = 64;

/// Rows join the batch until it has this many, as a sweep over them outlasts a load from memory.
const MIN_BATCH: usize = 128;
const MAX_BATCH: usize = (MIN_BATCH + MIN_PARTITION).next_power_of_two();

/// The sweeps before the rows at a leaf make room for new ones.
const SWEEPS: usize = 4;

/// Some rows, made ready for [`visit_leaves`](Self::visit_leaves).
pub struct RowBlock<T> {
    columns: SlotColumns<T>,
    /// The rows, such that those of a node are together.
    order: Vec<u16>,
    partitioner: RowPartitioner,
    /// The nodes still to visit, with their parts of `order`.
    pending: Vec<(usize, Range<usize>)>,
    batch: Batch,
}

impl<T: Float> RowBlock<T> {
    /// The given `rows` of `x`, from 1 to [`MAX_BLOCK_ROWS`] of them. Fails if they hold infinity.
    pub fn new(x: &Matrix, rows: Range<usize>) -> Result<Self> {
        let walks = [Walk::default(); MAX_BATCH];
        Ok(Self {
            order: Vec::with_capacity(rows.len()),
            partitioner: RowPartitioner::new(rows.len()),
            columns: SlotColumns::new(x, rows)?,
            pending: Vec::new(),
            batch: Batch { walks, len: 0, ended: walks },
        })
    }

    /// Calls `visit(row, node, values)` with the leaf of each `chosen` row, in no particular order.
    pub fn visit_leaves(
        &mut self,
        tree: &Tree,
        chosen: impl Iterator<Item = usize>,
        mut visit: impl FnMut(usize, usize, LeafValues),
    ) {
        self.order.clear();
        self.order.extend(chosen.map(|row| row as u16));
        self.pending.push((0, 0..self.order.len()));
        while !self.pending.is_empty() || self.batch.len > 0 {
            while self.batch.len < MIN_BATCH
                && let Some((index, part)) = self.pending.pop()
            {
                let (node, rows) = (tree.nodes[index], &self.order[part.clone()]);
                if node.is_leaf() {
                    let values = tree.leaves.get(node.number());
                    rows.iter().for_each(|&row| visit(row.into(), index, values));
                } else if rows.len() < MIN_PARTITION {
                    self.batch.start(tree, index, rows);
                } else {
                    self.partition(tree, index, part);
                }
            }
            match tree.category_sets.is_empty() {
                true => self.batch.descend::<T, false>(tree, &self.columns),
                false => self.batch.descend::<T, true>(tree, &self.columns),
            }
            for walk in self.batch.take_ended(tree) {
                let index = walk.node as usize;
                visit(walk.row as usize, index, tree.leaves.get(tree.nodes[index].number()));
            }
        }
    }

    /// Divides a `part` of the rows between the children of the branch `index`.
    #[inline(never)]
    fn partition(&mut self, tree: &Tree, index: usize, part: Range<usize>) {
        let (node, rows) = (tree.nodes[index], &mut self.order[part.clone()]);
        let (left, column) = (node.link as usize, self.columns.column(node.slot & Packed::SLOT));
        prefetch(&tree.nodes, left);
        let by_threshold = |rows: &[u16], sides: &mut [u8]| match node.has(Packed::CATEGORIES) {
            true => 0,
            false => compare(column, rows, node.threshold, sides),
        };
        let by_category = |row: usize| category_goes_left(tree, index, column[row].into());
        let middle = part.start + self.partitioner.partition(rows, by_threshold, by_category);
        self.pending.extend([(left + 1, middle..part.end), (left, part.start..middle)]);
    }
}

/// Writes to `sides` whether each of `rows` is at most `threshold` in `column`. Returns their number.
///
/// Plain loads gather the values, as that is faster than the vector instruction for it.
fn compare<T: Float>(column: &[T], rows: &[u16], threshold: f64, sides: &mut [u8]) -> usize {
    const CHUNK: usize = 128;
    let mut values = [T::default(); CHUNK];
    for (rows, sides) in rows.chunks(CHUNK).zip(sides.chunks_mut(CHUNK)) {
        values.iter_mut().zip(rows).for_each(|(value, &row)| *value = column[usize::from(row)]);
        let values = &values;
        vectorized(
            #[inline(always)]
            move || {
                for (side, &value) in sides.iter_mut().zip(values) {
                    *side = u8::from(value.into() <= threshold);
                }
            },
        );
    }
    rows.len()
}

/// A row on its way down.
#[derive(Clone, Copy, Default)]
#[repr(align(8))]
struct Walk {
    node: u32,
    row: u32,
}

/// The rows that walk down together: the first `len` of `walks`.
struct Batch {
    walks: [Walk; MAX_BATCH],
    len: usize,
    ended: [Walk; MAX_BATCH],
}

impl Batch {
    /// Adds `rows`, which are at the branch `index`.
    fn start(&mut self, tree: &Tree, index: usize, rows: &[u16]) {
        let left = tree.nodes[index].link as usize;
        for (at, (walk, &row)) in self.walks[self.len..].iter_mut().zip(rows).enumerate() {
            *walk = Walk { node: index as u32, row: row.into() };
            // A tree that was grown depth first has the whole subtree next, so load its start.
            prefetch(&tree.nodes, left + at * (CACHE_LINE / size_of::<Packed>()));
        }
        self.len += rows.len();
    }

    /// Moves each walk [`SWEEPS`] levels down, or to its leaf.
    #[inline(never)]
    fn descend<T: Float, const CATEGORIES: bool>(&mut self, tree: &Tree, columns: &SlotColumns<T>) {
        let nodes = &tree.nodes[..];
        for _ in 0..SWEEPS {
            for walk in &mut self.walks[..self.len] {
                let node = nodes[walk.node as usize];
                let slot = if CATEGORIES { node.slot & Packed::SLOT } else { node.slot };
                let value: f64 = columns.get(slot, walk.row as usize).into();
                let goes_right = if CATEGORIES && node.has(Packed::CATEGORIES) {
                    !category_goes_left(tree, walk.node as usize, value)
                } else {
                    value > node.threshold
                };
                walk.node = node.link + u32::from(goes_right);
                prefetch(nodes, walk.node as usize);
            }
        }
    }

    /// Removes the walks that are at a leaf, and returns them.
    #[inline(never)]
    fn take_ended(&mut self, tree: &Tree) -> &[Walk] {
        let mut has_ended = [false; MAX_BATCH];
        for (has_ended, walk) in has_ended.iter_mut().zip(&self.walks[..self.len]) {
            let node = tree.nodes[walk.node as usize];
            *has_ended = node.is_leaf();
            tree.leaves.prefetch(node.number() * usize::from(*has_ended));
        }
        // Each walk is written to both lists, with no branch. `% MAX_BATCH` spares the bounds checks.
        let mut n_ended = 0;
        for (at, &has_ended) in has_ended[..self.len].iter().enumerate() {
            let walk = self.walks[at];
            self.walks[(at - n_ended) % MAX_BATCH] = walk;
            self.ended[n_ended % MAX_BATCH] = walk;
            n_ended += usize::from(has_ended);
        }
        self.len -= n_ended;
        &self.ended[..n_ended]
    }
}

#[inline(never)]
fn category_goes_left(tree: &Tree, index: usize, value: f64) -> bool {
    let value = if value.is_infinite() { f64::NAN } else { value };
    matches!(tree.node(index), Node::Branch { split, .. } if split.goes_left(value))
}
