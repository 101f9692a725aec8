//! The third stage: a point that is not core takes the least label of the core points within ε.
//!
//! scikit-learn grows cluster 0 to its end before it starts cluster 1, so a border point goes to the
//! first cluster that reaches it. This rule gives the same label in any order, and serves new points.

use tuidao_core::simd::vectorized;
use tuidao_core::{Monitor, Result, parallel};

use super::density::PointTypes;
use super::kd_tree::{KdTree, Node};
use super::metric::ReducedDistance;
use super::neighbours::Neighbours;
use crate::lanes::{LANES, lanes_where, set_lanes};

/// It is above every label, and −1 as an `i32`.
pub const NOISE: u32 = u32::MAX;

/// The labels of the core points of a tree.
#[derive(Clone, Debug)]
pub struct CoreLabels {
    /// For each leaf, with [`NOISE`] in the lanes that hold no core point.
    of_leaves: Vec<[u32; LANES]>,
    /// The least label under each node.
    min_labels: Vec<u32>,
}

impl CoreLabels {
    /// `label_of(row)` is a core point's label, or else [`NOISE`].
    pub fn new(tree: &KdTree, label_of: impl Fn(usize) -> u32) -> Self {
        let of_leaf = |rows: &[u32]| {
            std::array::from_fn(|lane| rows.get(lane).map_or(NOISE, |&row| label_of(row as usize)))
        };
        let of_leaves: Vec<[u32; LANES]> = tree.rows.chunks(LANES).map(of_leaf).collect();
        let min_labels =
            tree.fold(|leaf| of_leaves[leaf].into_iter().fold(NOISE, u32::min), u32::min);
        Self { of_leaves, min_labels }
    }

    /// Writes the labels of the border points into `labels`, which has one for each row.
    pub fn label_border_points(
        &self,
        neighbours: &Neighbours,
        types: &[PointTypes],
        labels: &mut [u32],
        monitor: &Monitor,
    ) -> Result<()> {
        let tree = neighbours.tree;
        let label_leaf = |(&leaf, types): (&Node, &PointTypes)| {
            let mut found = [NOISE; LANES];
            self.min_labels_of_leaf(
                neighbours,
                leaf,
                tree.root(),
                types.border_candidates,
                &mut found,
            );
            monitor.poll().map(|()| found)
        };
        let found =
            parallel::try_map(tree.leaves.iter().zip(types), tree.leaves_per_task(4), label_leaf)?;
        for ((rows, types), found) in tree.rows.chunks(LANES).zip(types).zip(found) {
            set_lanes(types.border_candidates)
                .for_each(|lane| labels[rows[lane] as usize] = found[lane]);
        }
        Ok(())
    }

    /// Lowers the labels of the `active` points of `leaf` to those of their core neighbours in `node`.
    fn min_labels_of_leaf(
        &self,
        neighbours: &Neighbours,
        leaf: Node,
        node: Node,
        mut active: u32,
        labels: &mut [u32; LANES],
    ) {
        let min_labels = self.min_labels[node.id];
        active = set_lanes(active)
            .fold(0, |active, lane| active | u32::from(min_labels < labels[lane]) << lane);
        if active != 0 {
            active &= neighbours.may_reach(leaf, node);
        }
        if active == 0 {
            return;
        }
        if let Some([left, right]) = node.children() {
            let order =
                if leaf.first_leaf < right.first_leaf { [left, right] } else { [right, left] };
            return order
                .into_iter()
                .for_each(|half| self.min_labels_of_leaf(neighbours, leaf, half, active, labels));
        }
        let found = neighbours.between(leaf.first_leaf, active, node.first_leaf);
        for lane in set_lanes(active) {
            labels[lane] = labels[lane].min(self.min_label_of(node.first_leaf, found[lane]));
        }
    }

    /// The least of `label` and the labels of the core points in `node` within `radius` of `point`.
    pub fn min_label_within(
        &self,
        tree: &KdTree,
        (reduced, radius): (ReducedDistance, f64),
        point: &[f64],
        node: Node,
        label: u32,
    ) -> u32 {
        if self.min_labels[node.id] >= label
            || reduced.min_to_box(point, tree.bounds(node)) > radius
        {
            return label;
        }
        if let Some(halves) = node.children() {
            let min_label_within =
                |label, half| self.min_label_within(tree, (reduced, radius), point, half, label);
            return halves.into_iter().fold(label, min_label_within);
        }
        let within = vectorized(
            #[inline(always)]
            || {
                let sums = reduced.to_point(tree.tile(node.first_leaf), point.iter().copied());
                lanes_where(|lane| sums[lane] <= radius)
            },
        );
        label.min(self.min_label_of(node.first_leaf, within))
    }

    fn min_label_of(&self, leaf: usize, lanes: u32) -> u32 {
        set_lanes(lanes).fold(NOISE, |min_labels, lane| min_labels.min(self.of_leaves[leaf][lane]))
    }
}
