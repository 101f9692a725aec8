//! Many rows through one deep tree.
//!
//! One row's walk is a chain of dependent loads, and ends in a branch that cannot be predicted. So
//! a batch of rows moves down together, one level in each sweep, and their loads overlap. A step is
//! one comparison, with no case for leaves or missing values. After some sweeps, the rows that have
//! reached their leaves make room for new ones.

use std::ops::Range;

use super::layout::{Node, Packed, Tree};
use super::leaves::LeafValues;
use crate::matrix::{Float, Matrix, Missing};
use crate::simd::prefetch;
use crate::{Result, blocks};

/// The rows in flight, which stay in the first cache.
const BATCH: usize = 64;

/// The most sweeps before finished rows leave.
const SWEEPS: u32 = 8;

/// How many rows ahead memory is asked for a row, or for a leaf's values.
const AHEAD: usize = 16;

/// Some rows, made ready for [`Tree::visit_leaves`].
///
/// A row starts with −∞, and then holds each value twice. A missing value is −∞ the first time and
/// +∞ the second, so a node sends it left or right by the copy that it reads.
pub struct Block {
    slots: Slots,
    stride: usize,
    /// For each row, the index and the number of its leaf in the last tree.
    leaves: Vec<[u32; 2]>,
}

enum Slots {
    F32(Vec<f32>),
    F64(Vec<f64>),
}

impl Block {
    /// The given `rows` of `x`. Fails if they hold infinity.
    pub fn new(x: &Matrix, rows: Range<usize>) -> Result<Self> {
        let (stride, leaves) = (1 + 2 * x.ncols(), vec![[0; 2]; rows.len()]);
        let slots = match x.is_f32() {
            true => Slots::F32(slots_of(x, rows, stride)?),
            false => Slots::F64(slots_of(x, rows, stride)?),
        };
        Ok(Self { slots, stride, leaves })
    }
}

fn slots_of<T: Float>(x: &Matrix, rows: Range<usize>, stride: usize) -> Result<Vec<T>> {
    let [lowest, highest] = [f64::NEG_INFINITY, f64::INFINITY].map(T::from_f64);
    let (mut slots, scratch) = (Vec::with_capacity(rows.len() * stride), &mut Vec::new());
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
    pub fn visit_leaves(
        &self,
        block: &mut Block,
        chosen: impl Iterator<Item = usize> + Clone,
        mut visit: impl FnMut(usize, usize, LeafValues),
    ) {
        let (Block { slots, stride, leaves }, rows) = (block, chosen.clone());
        match (slots, self.category_sets.is_empty()) {
            (Slots::F32(slots), true) => self.descend::<_, false>(slots, *stride, rows, leaves),
            (Slots::F64(slots), true) => self.descend::<_, false>(slots, *stride, rows, leaves),
            (Slots::F32(slots), false) => self.descend::<_, true>(slots, *stride, rows, leaves),
            (Slots::F64(slots), false) => self.descend::<_, true>(slots, *stride, rows, leaves),
        }
        for row in chosen {
            if let Some(&[_, number]) = leaves.get(row + AHEAD) {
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
                for slot in (0..stride.min(64)).step_by(64 / size_of::<T>()) {
                    prefetch(slots, (row + AHEAD) * stride + slot);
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::matrix::Matrix;
    use crate::tree::{Block, Rule, Split, TreeBuilder};

    proptest! {
        #[test]
        fn a_batch_reaches_the_leaves_of_single_rows(
            splits in prop::collection::vec((0..99usize, 0..2usize, 0..7, any::<bool>()), 0..60),
            cells in prop::collection::vec(0..6, 2..1200),
            (is_f32, step) in (any::<bool>(), 1..3usize),
        ) {
            let (mut tree, mut open) = (TreeBuilder::new(1), vec![0]);
            for (pick, feature, kind, missing_left) in splits {
                let rule = match kind {
                    4 => Rule::Categories { codes: &[1, 3], left: !missing_left },
                    5 => Rule::Threshold(f64::MAX),
                    6 => Rule::Threshold(2f64.next_down()),
                    _ => Rule::Threshold(f64::from(kind)),
                };
                let node = open.swap_remove(pick % open.len());
                let left = tree.branch(node, Split { feature, rule, missing_left }, 1.0);
                open.extend([left, left + 1]);
            }
            open.iter().for_each(|&node| tree.leaf(node, &[node as f64], 1.0));
            let tree = tree.finish().unwrap();
            let value = |&cell| if cell == 5 { f64::NAN } else { f64::from(cell) };
            let rows: Vec<f64> = cells.iter().map(value).collect();
            let (n, narrow) = (rows.len() / 2, Vec::from_iter(rows.iter().map(|&v| v as f32)));
            let x = match is_f32 {
                true => Matrix::from_rows(&narrow[..2 * n], n, 2),
                false => Matrix::from_rows(&rows[..2 * n], n, 2),
            };
            let (mut block, mut found) = (Block::new(&x.unwrap(), 0..n).unwrap(), Vec::new());
            tree.visit_leaves(&mut block, (0..n).step_by(step), |row, node, values| {
                found.push((row, (node, values[0])));
            });
            let single = rows.chunks_exact(2).map(|row| tree.leaf(row)).map(|(i, v)| (i, v[0]));
            prop_assert_eq!(found, single.enumerate().step_by(step).collect::<Vec<_>>());
        }
    }
}
