//! The first stage: range counting, which finds the core points.
//!
//! The points of a leaf walk the tree together, nearest subtrees first. A point drops out once its
//! neighbours weigh enough, so dense regions cost the least.

use tuidao_core::{Monitor, Result, parallel};

use super::kd_tree::Node;
use super::neighbours::Neighbours;
use crate::lanes::{LANES, lanes_where, set_lanes};
use crate::points::Points;

/// Which lanes of one leaf hold core points, and which may hold border points.
#[derive(Clone, Copy, Debug)]
pub struct PointTypes {
    pub core: u32,
    /// The points that are not core, but may have a neighbour that is.
    pub border_candidates: u32,
}

struct NeighbourCounter<'a> {
    neighbours: &'a Neighbours<'a>,
    monitor: &'a Monitor,
    /// The weight at each position, unless all are 1.
    weights: Option<Vec<f64>>,
    /// The weight of each node.
    node_weights: Vec<f64>,
    min_weight: f64,
    core_needs_weight: bool,
}

/// The weight of neighbours that makes a point core. It is a little below `min_samples`, so that ten
/// weights of 0.1 make 1 in whatever order they are added.
fn min_core_weight(min_samples: usize) -> f64 {
    min_samples as f64 * (1.0 - 1e-12)
}

/// The types of the points in each leaf.
pub fn classify(
    neighbours: &Neighbours,
    points: &Points,
    min_samples: usize,
    core_needs_weight: bool,
    monitor: &Monitor,
) -> Result<Vec<PointTypes>> {
    let tree = neighbours.tree;
    let weights =
        points.weights.as_ref().map(|all| tree.rows.iter().map(|&i| all[i as usize]).collect());
    let min_weight = min_core_weight(min_samples);
    let mut counter = NeighbourCounter {
        neighbours,
        monitor,
        weights,
        node_weights: Vec::new(),
        min_weight,
        core_needs_weight,
    };
    counter.node_weights =
        tree.fold(|leaf| counter.weight_of(leaf, tree.occupied(leaf)), |a, b| a + b);
    parallel::try_map(&tree.leaves, tree.leaves_per_task(4), |&leaf| counter.classify(leaf))
}

impl NeighbourCounter<'_> {
    fn classify(&self, leaf: Node) -> Result<PointTypes> {
        let (tree, index) = (self.neighbours.tree, leaf.first_leaf);
        let occupied = tree.occupied(index);
        let eligible = match self.core_needs_weight && self.weights.is_some() {
            true => lanes_where(|lane| self.weight_of(index, occupied & 1 << lane) > 0.0),
            false => occupied,
        };
        let mut totals = [0.0; LANES];
        self.monitor.poll()?;
        let core = self.count(leaf, tree.root(), eligible, &mut totals)?;
        let alone =
            if self.weights.is_none() { lanes_where(|lane| totals[lane] == 1.0) } else { 0 };
        Ok(PointTypes { core, border_candidates: occupied & !core & !alone })
    }

    /// Adds the neighbours in `node` to the totals of the `active` points. Returns those now core.
    fn count(
        &self,
        leaf: Node,
        node: Node,
        mut active: u32,
        totals: &mut [f64; LANES],
    ) -> Result<u32> {
        let is_ancestor =
            (node.first_leaf..node.first_leaf + node.n_leaves).contains(&leaf.first_leaf);
        if active != 0 && !is_ancestor {
            active &= self.neighbours.may_reach(leaf, node);
        }
        if active == 0 {
            return Ok(0);
        }
        let mut core = 0;
        let mut add = |lane: usize, weight: f64| {
            totals[lane] += weight;
            core |= u32::from(totals[lane] >= self.min_weight) << lane;
        };
        let Some([left, right]) = node.children() else {
            let found = self.neighbours.between(leaf.first_leaf, active, node.first_leaf);
            set_lanes(active)
                .for_each(|lane| add(lane, self.weight_of(node.first_leaf, found[lane])));
            return Ok(core);
        };
        // Taking a subtree whole pays only where a point needs several leaves of neighbours.
        if !is_ancestor && (self.weights.is_some() || self.min_weight > 2.0 * LANES as f64) {
            let covers = active & self.neighbours.covers(leaf, node);
            set_lanes(covers).for_each(|lane| add(lane, self.node_weights[node.id]));
            active &= !covers;
        }
        if !is_ancestor && node.n_leaves >= 256 {
            self.monitor.poll()?;
        }
        let order = if leaf.first_leaf < right.first_leaf { [left, right] } else { [right, left] };
        for child in order {
            core |= self.count(leaf, child, active & !core, totals)?;
        }
        Ok(core)
    }

    #[inline(always)]
    fn weight_of(&self, leaf: usize, lanes: u32) -> f64 {
        match &self.weights {
            None => lanes.count_ones().into(),
            Some(weights) => set_lanes(lanes).map(|lane| weights[leaf * LANES + lane]).sum(),
        }
    }
}
