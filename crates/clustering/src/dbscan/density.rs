//! The first stage: which points are core.
//!
//! The points of a leaf walk the tree together, nearest subtrees first. A point drops out once its
//! neighbours weigh enough, so dense regions cost the least.

use rayon::prelude::*;
use tuidao_core::{Monitor, Result};

use super::neighbours::Neighbours;
use super::tree::Node;
use crate::lanes::{LANES, lanes_where, members};
use crate::rows::Rows;

/// What the points of one leaf are.
#[derive(Clone, Copy, Debug)]
pub struct Kinds {
    pub core: u32,
    /// The points that are not core, but may have a neighbour that is.
    pub fringe: u32,
}

struct Census<'a> {
    neighbours: &'a Neighbours<'a>,
    monitor: &'a Monitor,
    /// The weight at each position, unless all are 1.
    weights: Option<Vec<f64>>,
    /// The weight of each node.
    whole: Vec<f64>,
    enough: f64,
}

/// The kinds of the points in each leaf.
pub fn classify(
    neighbours: &Neighbours,
    points: &Rows,
    min_samples: usize,
    monitor: &Monitor,
) -> Result<Vec<Kinds>> {
    let tree = neighbours.tree;
    let weights =
        points.weights.as_ref().map(|all| tree.rows.iter().map(|&i| all[i as usize]).collect());
    // Ten weights of 0.1 make 1, in whatever order they are added.
    let enough = min_samples as f64 * (1.0 - 1e-12);
    let mut census = Census { neighbours, monitor, weights, whole: Vec::new(), enough };
    census.whole = tree.fold(|leaf| census.weight_of(leaf, tree.occupied(leaf)), |a, b| a + b);
    tree.leaves.par_iter().with_min_len(4).map(|&leaf| census.classify(leaf)).collect()
}

impl Census<'_> {
    fn classify(&self, leaf: Node) -> Result<Kinds> {
        let (tree, index) = (self.neighbours.tree, leaf.first_leaf);
        let occupied = tree.occupied(index);
        let weighty = match &self.weights {
            None => occupied,
            Some(_) => lanes_where(|lane| self.weight_of(index, occupied & 1 << lane) > 0.0),
        };
        let mut totals = [0.0; LANES];
        self.monitor.poll()?;
        let core = self.count(leaf, tree.root(), weighty, &mut totals)?;
        let alone =
            if self.weights.is_none() { lanes_where(|lane| totals[lane] == 1.0) } else { 0 };
        Ok(Kinds { core, fringe: occupied & !core & !alone })
    }

    /// Adds the neighbours in `node` to the totals of the `open` points. Returns those now core.
    fn count(
        &self,
        leaf: Node,
        node: Node,
        mut open: u32,
        totals: &mut [f64; LANES],
    ) -> Result<u32> {
        let is_ancestor =
            (node.first_leaf..node.first_leaf + node.n_leaves).contains(&leaf.first_leaf);
        if open != 0 && !is_ancestor {
            open &= self.neighbours.reaching(leaf, node);
        }
        if open == 0 {
            return Ok(0);
        }
        let mut core = 0;
        let mut add = |lane: usize, weight: f64| {
            totals[lane] += weight;
            core |= u32::from(totals[lane] >= self.enough) << lane;
        };
        let Some([left, right]) = node.children() else {
            let found = self.neighbours.between(leaf.first_leaf, open, node.first_leaf);
            members(open).for_each(|lane| add(lane, self.weight_of(node.first_leaf, found[lane])));
            return Ok(core);
        };
        // Taking a subtree whole pays only where a point needs several leaves of neighbours.
        if !is_ancestor && (self.weights.is_some() || self.enough > 2.0 * LANES as f64) {
            let covering = open & self.neighbours.covering(leaf, node);
            members(covering).for_each(|lane| add(lane, self.whole[node.id]));
            open &= !covering;
        }
        if !is_ancestor && node.n_leaves >= 256 {
            self.monitor.poll()?;
        }
        let order = if leaf.first_leaf < right.first_leaf { [left, right] } else { [right, left] };
        for child in order {
            core |= self.count(leaf, child, open & !core, totals)?;
        }
        Ok(core)
    }

    #[inline(always)]
    fn weight_of(&self, leaf: usize, lanes: u32) -> f64 {
        match &self.weights {
            None => lanes.count_ones().into(),
            Some(weights) => members(lanes).map(|lane| weights[leaf * LANES + lane]).sum(),
        }
    }
}
