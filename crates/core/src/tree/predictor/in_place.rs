//! Interleaved walks through a tree's own nodes, for trees too large to compile a copy of.
//!
//! As in VPred, a batch of rows moves down together, one level in each sweep, so that their loads
//! overlap, and a step is one comparison with no case for leaves or missing values. These trees are
//! deep and uneven, so after some sweeps the rows that have reached a leaf make room for new ones.
//! A single row walks several trees in turn.

use std::ops::Range;

use super::ensemble::TreeEnsemble;
use crate::matrix::{Float, Matrix, Missing};
use crate::simd::prefetch;
use crate::tree::layout::{Node, Packed, Tree};
use crate::tree::leaves::LeafValues;
use crate::{Result, blocks, memory};

/// The rows in flight. They stay in the L1 cache, and a sweep over them outlasts a load from memory.
const BATCH: usize = 128;

/// The most sweeps before finished rows leave.
const SWEEPS: u32 = 8;

/// How many rows ahead a row, or its leaf's values, are prefetched.
const PREFETCH_DISTANCE: usize = 16;

/// The trees that one row walks in turn.
const TREES_IN_TURN: usize = 16;

/// Adds the leaves that one row reaches to `out`, in the order of the trees.
pub fn add_row(ensemble: &impl TreeEnsemble, row: &[f64], out: &mut [f64]) {
    visit_row(ensemble, |column| row[column], |_, leaf| leaf.add_to(out));
}

/// Calls `visit(tree, leaf)` in the order of the trees, for the row that has `value(column)`.
#[inline(always)]
pub fn visit_row(
    ensemble: &impl TreeEnsemble,
    value: impl Fn(usize) -> f64,
    mut visit: impl FnMut(usize, LeafValues),
) {
    for group in blocks::ranges(0..ensemble.n_trees(), TREES_IN_TURN) {
        let trees = || group.clone().map(|index| ensemble.tree(index));
        let (mut nodes, mut has_moved) = ([0; TREES_IN_TURN], true);
        while std::mem::take(&mut has_moved) {
            for (tree, node) in trees().zip(&mut nodes) {
                if let Node::Branch { split, left } = tree.node(*node) {
                    *node = left + usize::from(!split.goes_left(value(split.feature)));
                    has_moved = true;
                }
            }
        }
        for (index, (tree, node)) in group.clone().zip(trees().zip(nodes)) {
            if let Node::Leaf(values) = tree.node(node) {
                visit(index, values);
            }
        }
    }
}

/// Some rows, made ready for [`Tree::visit_leaves`].
///
/// A row starts with −∞, and then holds each value twice. A missing value is −∞ the first time and
/// +∞ the second, so a node sends it left or right by the copy that it reads.
pub struct RowBlock {
    slots: Slots,
    stride: usize,
    /// For each row, the index and the number of its leaf in the last tree.
    leaves: Vec<[u32; 2]>,
}

enum Slots {
    F32(Vec<f32>),
    F64(Vec<f64>),
}

impl RowBlock {
    /// The given `rows` of `x`. Fails if they hold infinity.
    pub fn new(x: &Matrix, rows: Range<usize>) -> Result<Self> {
        let (stride, leaves) = (1 + 2 * x.ncols(), memory::zeros(rows.len())?);
        let slots = match x.is_f32() {
            true => Slots::F32(slots_of(x, rows, stride)?),
            false => Slots::F64(slots_of(x, rows, stride)?),
        };
        Ok(Self { slots, stride, leaves })
    }
}

fn slots_of<T: Float>(x: &Matrix, rows: Range<usize>, stride: usize) -> Result<Vec<T>> {
    let [lowest, highest] = [f64::NEG_INFINITY, f64::INFINITY].map(T::from_f64);
    let (mut slots, scratch) = (memory::with_capacity(rows.len() * stride)?, &mut Vec::new());
    for rows in blocks::ranges(rows, blocks::rows_for(1 << 12, x.ncols()).max(16)) {
        let values = x.rows::<T>(rows.clone(), scratch);
        Missing::Allowed.check(values, x.ncols(), rows.start)?;
        for row in values.chunks_exact(x.ncols()) {
            let copies = |&v: &T| {
                [if v > lowest { v } else { lowest }, if v < highest { v } else { highest }]
            };
            slots.push(lowest);
            slots.extend(row.iter().flat_map(copies));
        }
    }
    Ok(slots)
}

/// A row on its way down.
#[derive(Clone, Copy, Default)]
#[repr(align(16))]
struct Walk {
    first_slot: usize,
    node: u32,
    row: u32,
}

impl Tree {
    /// Calls `visit(row, node, values)` with the leaf of each `chosen` row of `block`, in their order.
    pub(super) fn visit_leaves(
        &self,
        block: &mut RowBlock,
        chosen: impl Iterator<Item = usize> + Clone,
        mut visit: impl FnMut(usize, usize, LeafValues),
    ) {
        let (RowBlock { slots, stride, leaves }, rows) = (block, chosen.clone());
        match (slots, self.category_sets.is_empty()) {
            (Slots::F32(slots), true) => self.descend::<_, false>(slots, *stride, rows, leaves),
            (Slots::F64(slots), true) => self.descend::<_, false>(slots, *stride, rows, leaves),
            (Slots::F32(slots), false) => self.descend::<_, true>(slots, *stride, rows, leaves),
            (Slots::F64(slots), false) => self.descend::<_, true>(slots, *stride, rows, leaves),
        }
        for row in chosen {
            if let Some(&[_, number]) = leaves.get(row + PREFETCH_DISTANCE) {
                self.leaves.prefetch(number as usize);
            }
            let [node, number] = leaves[row].map(|index| index as usize);
            visit(row, node, self.leaves.get(number));
        }
    }

    /// Notes the leaf of each of `rows` in `leaves`.
    #[inline(never)]
    fn descend<T: Float, const CATEGORIES: bool>(
        &self,
        slots: &[T],
        stride: usize,
        mut rows: impl Iterator<Item = usize>,
        leaves: &mut [[u32; 2]],
    ) {
        let (nodes, mut walks, mut len) = (&self.nodes[..], [Walk::default(); BATCH], 0);
        let sweeps = nodes.len().ilog2().min(SWEEPS);
        loop {
            for (walk, row) in walks[len..].iter_mut().zip(&mut rows) {
                *walk = Walk { first_slot: row * stride, node: 0, row: row as u32 };
                // A cache line at a time, of the row's first 64 slots.
                for slot in (0..stride.min(64)).step_by(64 / size_of::<T>()) {
                    prefetch(slots, (row + PREFETCH_DISTANCE) * stride + slot);
                }
                len += 1;
            }
            if len == 0 {
                return;
            }
            for _ in 0..sweeps {
                for walk in &mut walks[..len] {
                    let node = nodes[walk.node as usize];
                    let slot = if CATEGORIES { node.slot & Packed::SLOT } else { node.slot };
                    let value: f64 = slots[walk.first_slot + slot as usize].into();
                    let goes_right = if CATEGORIES && node.has(Packed::CATEGORIES) {
                        !self.category_goes_left(walk.node as usize, value)
                    } else {
                        value > node.threshold
                    };
                    walk.node = node.link + u32::from(goes_right);
                    prefetch(nodes, walk.node as usize);
                }
            }
            // Keep the unfinished walks. `% BATCH` spares the bounds checks.
            let mut kept = 0;
            for at in 0..len {
                let walk = walks[at % BATCH];
                let node = nodes[walk.node as usize];
                leaves[walk.row as usize] = [walk.node, node.number() as u32];
                walks[kept % BATCH] = walk;
                kept += usize::from(!node.is_leaf());
            }
            len = kept;
        }
    }

    #[inline(never)]
    fn category_goes_left(&self, index: usize, value: f64) -> bool {
        let value = if value.is_infinite() { f64::NAN } else { value };
        matches!(self.node(index), Node::Branch { split, .. } if split.goes_left(value))
    }
}
