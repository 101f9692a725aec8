//! Quantiles from a regression forest.
//!
//! A tree predicts the weighted mean of the targets in a leaf, so a forest of T trees predicts the
//! mean of a distribution: each target in the row's leaf of each tree, with the chance
//! w / (T · the leaf's weight). Its q-quantile is the least target y with P(Y ≤ y) ≥ q.

use serde::{Deserialize, Serialize};
use tuidao_core::storage::{ensure, ensure_finite};
use tuidao_core::tree::Node;

use crate::cart::Cart;
use crate::sample::Sample;

/// The training targets in the leaves of one tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeafTargets {
    /// Node i has the targets from `starts[i]` to `starts[i + 1]`. A branch has none.
    starts: Vec<u32>,
    targets: Vec<f64>,
    /// Each target's share of its leaf's weight.
    shares: Vec<f64>,
}

impl LeafTargets {
    /// `samples` lie in the order of the leaves of `cart`, from left to right.
    pub fn new(cart: &Cart, samples: &[Sample], y: &[f64]) -> Self {
        let (tree, rows) = (cart.structure(), cart.statistics().rows);
        let mut firsts = vec![0; tree.n_nodes()];
        let mut kept = Self { starts: vec![0], targets: Vec::new(), shares: Vec::new() };
        for (index, node) in tree.nodes().enumerate() {
            if let Node::Branch { left, .. } = node {
                (firsts[left], firsts[left + 1]) = (firsts[index], firsts[index] + rows[left]);
            } else {
                let own = &samples[firsts[index]..][..rows[index]];
                kept.targets.extend(own.iter().map(|sample| y[sample.row as usize]));
                kept.shares.extend(own.iter().map(|sample| sample.weight / tree.covers()[index]));
            }
            kept.starts.push(kept.targets.len() as u32);
        }
        kept
    }

    /// The targets of a leaf, with their shares.
    pub fn of(&self, leaf: usize) -> impl Iterator<Item = (f64, f64)> {
        let own = self.starts[leaf] as usize..self.starts[leaf + 1] as usize;
        own.map(|at| (self.targets[at], self.shares[at]))
    }

    pub fn validate(&self, cart: &Cart) -> Result<(), String> {
        let tree = cart.structure();
        let holds = |(node, own): (Node, &[u32])| match node {
            Node::Branch { .. } => own[0] == own[1],
            Node::Leaf(_) => own[0] < own[1],
        };
        let fits = self.starts.len() == tree.n_nodes() + 1;
        ensure(
            fits && tree.nodes().zip(self.starts.windows(2)).all(holds),
            "a leaf lacks targets",
        )?;
        let len = self.starts[tree.n_nodes()] as usize;
        ensure_finite("targets", &self.targets, len)?;
        ensure_finite("shares", &self.shares, len)
    }
}

/// Writes the `quantiles` of a distribution of (target, chance) pairs, which is not empty.
pub fn read_off(distribution: &mut [(f64, f64)], quantiles: &[f64], out: &mut [f64]) {
    distribution.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut total = 0.0;
    for (_, chance) in distribution.iter_mut() {
        total += *chance;
        *chance = total;
    }
    for (out, q) in out.iter_mut().zip(quantiles) {
        // A sum that is q but for rounding has reached it.
        let below = distribution.partition_point(|&(_, sum)| sum < q * total * (1.0 - 1e-12));
        *out = distribution[below.min(distribution.len() - 1)].0;
    }
}
