//! Minimal cost-complexity pruning: the smallest subtree T that minimises R(T) + α · leaves(T).
//!
//! R is the leaves' mean impurity. A branch whose N remaining splits gain G in R is worth keeping
//! while α < G/N, so as α rises the branches collapse one by one, the weakest link first.
//!
//! All of these steps are found in one pass from the leaves up. A branch starts with its own split,
//! G = gain and N = 1. If the latest step below it would come at or after G/N, the branch
//! collapses first and takes that step with it: add the step's G and N, and look at the next. Steps are kept
//! in heaps, and the smaller is merged into the larger, so the pass takes O(n log² n).

use std::collections::BinaryHeap;

use tuidao_core::Result;
use tuidao_core::tree::Node;

use crate::cart::{Cart, CartBuilder};
use crate::statistics::NodeStatistics;

/// The steps by which a tree shrinks to its root as `ccp_alpha` rises. The first is the whole tree.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PruningPath {
    /// The `ccp_alpha` at which each step is taken, rising from 0.
    pub ccp_alphas: Vec<f64>,
    /// The leaves' weighted mean impurity after each step.
    pub impurities: Vec<f64>,
    /// The number of leaves after each step.
    pub n_leaves: Vec<usize>,
}

/// The collapse of one branch. Steps are ordered by α.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Step {
    /// α and G as the bits of floats, which have the floats' order as none is negative.
    alpha: u64,
    gain: u64,
    /// N.
    splits: usize,
}

pub(crate) struct Pruner<'a> {
    cart: &'a Cart,
    pub statistics: NodeStatistics,
    /// For each node, the α from which it is a leaf, unless a node above it has collapsed.
    pub collapse_alphas: Vec<f64>,
    steps: BinaryHeap<Step>,
}

impl<'a> Pruner<'a> {
    pub fn new(cart: &'a Cart) -> Self {
        let (tree, statistics) = (cart.structure(), cart.statistics());
        let mut collapse_alphas = vec![0.0; tree.n_nodes()];
        let mut heaps = vec![BinaryHeap::<Step>::new(); tree.n_nodes()];
        for (index, node) in tree.nodes().enumerate().rev() {
            let Node::Branch { left, .. } = node else { continue };
            let [a, b] = [left, left + 1].map(|child| std::mem::take(&mut heaps[child]));
            let (mut steps, fewer) = if a.len() < b.len() { (b, a) } else { (a, b) };
            fewer.into_iter().for_each(|step| steps.push(step));
            let (mut gain, mut splits) = (statistics.gains[index] / statistics.weights[0], 1);
            while let Some(latest) = steps.peek()
                && f64::from_bits(latest.alpha) >= gain / splits as f64
            {
                (gain, splits) = (gain + f64::from_bits(latest.gain), splits + latest.splits);
                steps.pop();
            }
            collapse_alphas[index] = gain / splits as f64;
            steps.push(Step {
                alpha: collapse_alphas[index].to_bits(),
                gain: gain.to_bits(),
                splits,
            });
            heaps[index] = steps;
        }
        Self { cart, statistics, collapse_alphas, steps: heaps.swap_remove(0) }
    }

    pub fn path(self) -> PruningPath {
        let (tree, NodeStatistics { weights, impurities, .. }) =
            (self.cart.structure(), &self.statistics);
        let leaves = (0..tree.n_nodes()).filter(|&node| matches!(tree.node(node), Node::Leaf(_)));
        let mut impurity: f64 =
            leaves.map(|leaf| weights[leaf] / weights[0] * impurities[leaf]).sum();
        let mut n_leaves = tree.n_leaves();
        let mut path = PruningPath {
            ccp_alphas: vec![0.0],
            impurities: vec![impurity],
            n_leaves: vec![n_leaves],
        };
        for Step { alpha, gain, splits } in self.steps.into_sorted_vec() {
            (impurity, n_leaves) = (impurity + f64::from_bits(gain), n_leaves - splits);
            path.ccp_alphas.push(f64::from_bits(alpha));
            path.impurities.push(impurity);
            path.n_leaves.push(n_leaves);
        }
        path
    }

    fn prune(&self, alpha: f64) -> Result<Cart> {
        let (tree, statistics) = (self.cart.structure(), &self.statistics);
        let mut pruned = CartBuilder::new(tree.width(), self.cart.criterion());
        let mut stack = vec![(0, 0)];
        while let Some((old, new)) = stack.pop() {
            let cover = statistics.weights[old];
            match tree.node(old) {
                Node::Branch { split, left } if alpha < self.collapse_alphas[old] => {
                    let child = pruned.branch(new, split, cover);
                    stack.extend([(left + 1, child + 1), (left, child)]);
                }
                _ => {
                    let rows = u32::try_from(statistics.rows[old]).unwrap_or(u32::MAX);
                    pruned.leaf(
                        new,
                        &statistics.entries(old),
                        cover,
                        rows,
                        statistics.impurities[old],
                    );
                }
            }
        }
        pruned.finish()
    }
}

impl Cart {
    /// The steps of cost-complexity pruning, from this tree down to its root.
    pub fn pruning_path(&self) -> PruningPath {
        Pruner::new(self).path()
    }

    /// This tree after every step up to `alpha`. An `alpha` of 0 prunes nothing.
    pub(crate) fn pruned(self, alpha: f64) -> Result<Self> {
        if alpha == 0.0 { Ok(self) } else { Pruner::new(&self).prune(alpha) }
    }
}
