//! The third stage: a point that is not core takes the least label of the core points within ε.
//!
//! scikit-learn grows cluster 0 to its end before it starts cluster 1, so a border point goes to the
//! first cluster that reaches it. This rule gives the same label in any order, and serves new points.

use rayon::prelude::*;
use tuidao_core::simd::vectorized;
use tuidao_core::{Monitor, Result};

use super::density::Kinds;
use super::metric::Norm;
use super::neighbours::Neighbours;
use super::tree::{Node, Tree};
use crate::lanes::{LANES, lanes_where, members};

/// It is above every label, and −1 as an `i32`.
pub const NOISE: u32 = u32::MAX;

/// The labels of the core points of a tree.
#[derive(Clone, Debug)]
pub struct CoreLabels {
    /// For each leaf, with [`NOISE`] in the lanes that hold no core point.
    of_leaves: Vec<[u32; LANES]>,
    /// The least label under each node.
    least: Vec<u32>,
}

impl CoreLabels {
    /// `label_of(row)` is a core point's label, or else [`NOISE`].
    pub fn new(tree: &Tree, label_of: impl Fn(usize) -> u32) -> Self {
        let of_leaf = |rows: &[u32]| {
            std::array::from_fn(|lane| rows.get(lane).map_or(NOISE, |&row| label_of(row as usize)))
        };
        let of_leaves: Vec<[u32; LANES]> = tree.rows.chunks(LANES).map(of_leaf).collect();
        let least = tree.fold(|leaf| of_leaves[leaf].into_iter().fold(NOISE, u32::min), u32::min);
        Self { of_leaves, least }
    }

    /// Writes the labels of the fringe into `labels`, which go by row.
    pub fn label_fringe(
        &self,
        neighbours: &Neighbours,
        kinds: &[Kinds],
        labels: &mut [u32],
        monitor: &Monitor,
    ) -> Result<()> {
        let tree = neighbours.tree;
        let label_leaf = |(&leaf, kinds): (&Node, &Kinds)| {
            let mut found = [NOISE; LANES];
            self.lower_leaf(neighbours, leaf, tree.root(), kinds.fringe, &mut found);
            monitor.poll().map(|()| found)
        };
        let leaves = tree.leaves.par_iter().zip(kinds).with_min_len(4);
        let found = leaves.map(label_leaf).collect::<Result<Vec<_>>>()?;
        for ((rows, kinds), found) in tree.rows.chunks(LANES).zip(kinds).zip(found) {
            members(kinds.fringe).for_each(|lane| labels[rows[lane] as usize] = found[lane]);
        }
        Ok(())
    }

    /// Lowers the labels of the `open` points of `leaf` to those of their core neighbours in `node`.
    fn lower_leaf(
        &self,
        neighbours: &Neighbours,
        leaf: Node,
        node: Node,
        mut open: u32,
        labels: &mut [u32; LANES],
    ) {
        let least = self.least[node.id];
        open = members(open).fold(0, |open, lane| open | u32::from(least < labels[lane]) << lane);
        if open != 0 {
            open &= neighbours.reaching(leaf, node);
        }
        if open == 0 {
            return;
        }
        if let Some([left, right]) = node.children() {
            let order =
                if leaf.first_leaf < right.first_leaf { [left, right] } else { [right, left] };
            return order
                .into_iter()
                .for_each(|half| self.lower_leaf(neighbours, leaf, half, open, labels));
        }
        let found = neighbours.between(leaf.first_leaf, open, node.first_leaf);
        for lane in members(open) {
            labels[lane] = labels[lane].min(self.least_of(node.first_leaf, found[lane]));
        }
    }

    /// The least of `label` and the labels of the core points in `node` within `limit` of `point`.
    pub fn lower(
        &self,
        tree: &Tree,
        (norm, limit): (Norm, f64),
        point: &[f64],
        node: Node,
        label: u32,
    ) -> u32 {
        if self.least[node.id] >= label || norm.least_from(point, tree.bounds(node)) > limit {
            return label;
        }
        if let Some(halves) = node.children() {
            let lower = |label, half| self.lower(tree, (norm, limit), point, half, label);
            return halves.into_iter().fold(label, lower);
        }
        let within = vectorized(
            #[inline(always)]
            || {
                let sums = norm.to_point(tree.tile(node.first_leaf), point.iter().copied());
                lanes_where(|lane| sums[lane] <= limit)
            },
        );
        label.min(self.least_of(node.first_leaf, within))
    }

    fn least_of(&self, leaf: usize, lanes: u32) -> u32 {
        members(lanes).fold(NOISE, |least, lane| least.min(self.of_leaves[leaf][lane]))
    }
}
