//! Quantile regression forests, after Meinshausen.
//!
//! A tree predicts the weighted mean of the targets in a leaf, so a forest of T trees predicts the
//! mean of a distribution: each target in the row's leaf of each tree, with the chance
//! w / (T · the leaf's weight). Its q-quantile is the least target y with P(Y ≤ y) ≥ q.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use tuidao_core::quantile::weighted_interval;
use tuidao_core::storage::{array, ensure, ensure_finite};
use tuidao_core::tree::Node;
use tuidao_core::{Result, memory};

use crate::cart::Cart;
use crate::sample::Sample;

/// The training targets in the leaves of one tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeafTargets {
    /// Node i has the targets from `starts[i]` to `starts[i + 1]`. A branch has none.
    pub starts: Vec<u32>,
    #[serde(with = "array")]
    pub targets: Vec<f64>,
    /// Each target's share of its leaf's weight.
    #[serde(with = "array")]
    pub shares: Vec<f64>,
}

impl LeafTargets {
    /// `samples` lie in the order of the leaves of `cart`, from left to right.
    pub fn new(cart: &Cart, samples: &[Sample], y: &[f64]) -> Result<Self> {
        let (tree, rows) = (cart.structure(), cart.statistics().rows);
        let mut firsts = vec![0; tree.n_nodes()];
        let mut kept = Self {
            starts: memory::with_capacity(tree.n_nodes() + 1)?,
            targets: memory::with_capacity(samples.len())?,
            shares: memory::with_capacity(samples.len())?,
        };
        kept.starts.push(0);
        for (index, node) in tree.nodes().enumerate() {
            if let Node::Branch { left, .. } = node {
                (firsts[left], firsts[left + 1]) = (firsts[index], firsts[index] + rows[left]);
            } else {
                let in_leaf = &samples[firsts[index]..][..rows[index]];
                kept.targets.extend(in_leaf.iter().map(|sample| y[sample.row as usize]));
                kept.shares
                    .extend(in_leaf.iter().map(|sample| sample.weight / tree.covers()[index]));
            }
            kept.starts.push(kept.targets.len() as u32);
        }
        Ok(kept)
    }

    /// The targets of a leaf, with their shares.
    pub fn of(&self, leaf: usize) -> impl ExactSizeIterator<Item = (f64, f64)> {
        let range = self.starts[leaf] as usize..self.starts[leaf + 1] as usize;
        range.map(|at| (self.targets[at], self.shares[at]))
    }

    pub fn validate(&self, cart: &Cart) -> Result<(), String> {
        let tree = cart.structure();
        let holds = |(node, range): (Node, &[u32])| match node {
            Node::Branch { .. } => range[0] == range[1],
            Node::Leaf(_) => range[0] < range[1],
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

/// Writes the quantiles of a `distribution` of (target, chance) pairs to `out`.
///
/// `levels` are in rising order, each with its place in `out`.
pub fn select(distribution: &mut [(f64, f64)], levels: &[(f64, usize)], out: &mut [f64]) {
    // Up to this many levels, a selection in the whole for each is quicker than copying halves.
    const FEW_LEVELS: usize = 5;
    if levels.len() <= FEW_LEVELS {
        levels.iter().for_each(|&(q, at)| out[at] = weighted_interval(distribution, q).0);
        return;
    }
    // For the levels on one side of the middle one, the targets on its other side act as one.
    let (lower, upper) = levels.split_at(levels.len() / 2);
    let middle = weighted_interval(distribution, upper[0].0).0;
    for (levels, side) in [(lower, Ordering::Less), (upper, Ordering::Greater)] {
        let (mut half, others): (Vec<_>, Vec<_>) =
            distribution.iter().partition(|(target, _)| target.total_cmp(&middle) == side);
        half.push((middle, others.iter().map(|&(_, chance)| chance).sum()));
        select(&mut half, levels, out);
    }
}
