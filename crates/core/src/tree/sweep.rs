//! Many rows through one deep tree.
//!
//! One row's walk is a chain of dependent loads, and ends in a branch that cannot be predicted. So
//! a batch of rows moves down together, one level in each sweep: the loads of different rows
//! overlap, and a row that has reached its leaf drops out of the batch without a branch. Each
//! row's next node is prefetched a whole sweep ahead, which halves the time for a large forest.

use super::{Packed, Tree};
use crate::simd::prefetch;

/// The rows in flight. Places are bytes, so indexing needs no bounds check.
const BATCH: usize = 256;

impl Tree {
    /// Calls `visit(row, node, values)` with the leaf of each `chosen` row, in their order.
    ///
    /// `rows` holds rows of `n_columns` values, one after another.
    pub fn visit_leaves(
        &self,
        rows: &[f64],
        n_columns: usize,
        mut chosen: impl Iterator<Item = usize>,
        mut visit: impl FnMut(usize, usize, &[f64]),
    ) {
        let (mut batch, mut nodes) = ([0; BATCH], [0; BATCH]);
        loop {
            let len = batch.iter_mut().zip(&mut chosen).map(|(slot, row)| *slot = row).count();
            if len == 0 {
                return;
            }
            self.descend(rows, n_columns, &batch[..len], &mut nodes);
            for &node in &nodes[..len] {
                prefetch(&self.values, self.nodes[node as usize].link as usize * self.width);
            }
            for (&row, &node) in batch[..len].iter().zip(&nodes) {
                let first = self.nodes[node as usize].link as usize * self.width;
                visit(row, node as usize, &self.values[first..first + self.width]);
            }
        }
    }

    /// Writes the leaf of each row of `batch` to `nodes`.
    fn descend(&self, rows: &[f64], n_columns: usize, batch: &[usize], nodes: &mut [u32; BATCH]) {
        let mut starts = [0; BATCH];
        starts.iter_mut().zip(batch).for_each(|(start, row)| *start = row * n_columns);
        for &start in &starts[..batch.len()] {
            (0..n_columns.min(32)).step_by(8).for_each(|column| prefetch(rows, start + column));
        }
        nodes.fill(0);
        let mut moving: [u8; BATCH] = std::array::from_fn(|place| place as u8);
        let mut n_moving = batch.len();
        while n_moving > 0 {
            let mut kept = 0;
            for at in 0..n_moving {
                let place = moving[at % BATCH];
                let index = nodes[usize::from(place)];
                let node = self.nodes[index as usize];
                // A leaf reads column 0 and ignores it.
                let column = (node.feature & Packed::FEATURE) as usize;
                let value = rows[starts[usize::from(place)] + column];
                let right = if node.has(Packed::CATEGORIES) {
                    !self.category_goes_left(index as usize, value)
                } else {
                    (value > node.threshold) | (value.is_nan() & !node.has(Packed::MISSING_LEFT))
                };
                let (inner, child) = (!node.has(Packed::LEAF), node.link + u32::from(right));
                nodes[usize::from(place)] = std::hint::select_unpredictable(inner, child, index);
                prefetch(&self.nodes, nodes[usize::from(place)] as usize);
                moving[kept % BATCH] = place;
                kept += usize::from(inner);
            }
            n_moving = kept;
        }
    }

    #[inline(never)]
    fn category_goes_left(&self, index: usize, value: f64) -> bool {
        matches!(self.node(index), super::Node::Branch { split, .. } if split.goes_left(value))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::tree::{Rule, Split, TreeBuilder};

    proptest! {
        #[test]
        fn a_batch_reaches_the_leaves_of_single_rows(
            splits in prop::collection::vec((0..99usize, 0..2usize, 0..5, any::<bool>()), 0..30),
            cells in prop::collection::vec(0..6, 0..1200),
        ) {
            let (mut tree, mut open) = (TreeBuilder::new(1), vec![0]);
            for (pick, feature, kind, missing_left) in splits {
                let rule = match kind {
                    4 => Rule::Categories { codes: &[1, 3], left: !missing_left },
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
            let mut found = Vec::new();
            tree.visit_leaves(&rows, 2, 0..rows.len() / 2, |row, node, values| {
                found.push((row, (node, values[0])));
            });
            let single = rows.chunks_exact(2).map(|row| tree.leaf(row)).map(|(i, v)| (i, v[0]));
            prop_assert_eq!(found, single.enumerate().collect::<Vec<_>>());
        }
    }
}
