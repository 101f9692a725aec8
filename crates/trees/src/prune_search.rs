//! Choosing `ccp_alpha` by cross-validation.
//!
//! Each subtree on the whole data's pruning path is the best one for an interval of α; the
//! geometric mean of that interval is its candidate. One tree is grown for each fold. A node of it
//! is a leaf from the α at which it collapses to the α at which a node above it does, so its
//! held-out loss counts for one run of candidates. All are thus scored without pruning any tree.

use serde::{Deserialize, Serialize};
use tuidao_core::prelude::*;
use tuidao_core::storage::{array, ensure, ensure_finite};
use tuidao_core::tree::Node;
use tuidao_core::{Result, check, parallel};

use crate::cart::Cart;
use crate::problem::Problem;
use crate::prune::Pruner;
use crate::sample::{Sample, Targets, folds};

/// The values of `ccp_alpha` that cross-validation tried, and the one it chose.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PruningSearch {
    /// The candidates, in rising order.
    #[serde(with = "array")]
    pub ccp_alphas: Vec<f64>,
    /// Each candidate's held-out error rate or mean squared error, over all held-out rows.
    #[serde(with = "array")]
    pub losses: Vec<f64>,
    /// The candidate of least loss; of several, the last, which gives the smallest tree.
    pub best: usize,
}

impl PruningSearch {
    /// The chosen value.
    pub fn ccp_alpha(&self) -> f64 {
        self.ccp_alphas[self.best]
    }

    pub(crate) fn validate(&self) -> Result<(), String> {
        ensure(self.best < self.losses.len(), "its best ccp_alpha is not among those tried")?;
        ensure_finite("values of ccp_alpha", &self.ccp_alphas, self.losses.len())?;
        ensure_finite("losses", &self.losses, self.ccp_alphas.len())
    }

    /// Scores the subtrees of `whole`, which `grow` made from all rows of `problem`.
    pub(crate) fn run(
        whole: &Cart,
        problem: Problem,
        n_folds: usize,
        seed: u64,
        grow: impl Fn(&mut [Sample]) -> Result<Cart> + Sync,
    ) -> Result<Self> {
        let Problem { x, targets, weights, grouping, .. } = problem;
        let samples = &targets.samples(weights)?;
        let rule = format!("from 2 to the {} rows", samples.len());
        check::require("ccp_cv", n_folds, (2..=samples.len()).contains(&n_folds), &rule)?;
        let mut steps = whole.pruning_path().ccp_alphas;
        steps.dedup();
        let mut ccp_alphas: Vec<f64> =
            steps.windows(2).map(|s| s[0].sqrt() * s[1].sqrt()).collect();
        ccp_alphas.extend(steps.last());

        let folds = folds(samples, grouping, n_folds, seed)?;
        let score = |fold: &split::Split| {
            let cart = grow(&mut split::select(samples, &fold.train))?;
            Ok(held_out_losses(&cart, x, targets, &split::select(samples, &fold.test), &ccp_alphas))
        };
        let by_fold = parallel::try_map(folds.iter(), 1, score)?;
        // Folds in time never hold out the earliest rows.
        let total: f64 =
            folds.iter().flat_map(|fold| &fold.test).map(|&at| samples[at].weight).sum();
        let mean = |k: usize| by_fold.iter().map(|losses| losses[k]).sum::<f64>() / total;
        let losses: Vec<f64> = (0..ccp_alphas.len()).map(mean).collect();
        let least = losses.iter().copied().fold(f64::INFINITY, f64::min);
        let best = losses.iter().rposition(|&loss| loss <= least * (1.0 + 1e-12)).unwrap_or(0);
        Ok(Self { ccp_alphas, losses, best })
    }
}

/// Σ w · loss over `held_out`, for `cart` pruned at each of `alphas`.
fn held_out_losses(
    cart: &Cart,
    x: &Matrix,
    targets: Targets,
    held_out: &[Sample],
    alphas: &[f64],
) -> Vec<f64> {
    let (tree, pruner) = (cart.structure(), Pruner::new(cart));
    let (mut node_losses, mut scratch) = (vec![0.0; tree.n_nodes()], Vec::new());
    for sample in held_out {
        let row = sample.row as usize;
        for node in tree.path(x.rows(row..row + 1, &mut scratch)) {
            let loss = match targets.numbers() {
                Some(y) => {
                    let (means, width) = (pruner.statistics.value(node), targets.width());
                    let errors = means.iter().zip(&y[row * width..]).map(|(mean, y)| y - mean);
                    errors.map(|error| error * error).sum::<f64>() / width as f64
                }
                None => f64::from(pruner.statistics.class(node) != sample.class as usize),
            };
            node_losses[node] += sample.weight * loss;
        }
    }

    // Each node's loss is added to its run of candidates in a segment tree. Unlike a running sum,
    // that never subtracts, so a small loss stays exact beside large ones.
    let n = alphas.len();
    let (mut sums, mut ends) = (vec![0.0; 2 * n], vec![n; tree.n_nodes()]);
    for (index, node) in tree.nodes().enumerate() {
        let mut start = 0;
        if let Node::Branch { left, .. } = node {
            let kept = |&alpha: &f64| alpha == 0.0 || alpha < pruner.collapse_alphas[index];
            start = alphas.partition_point(kept).min(ends[index]);
            ends[left..left + 2].fill(start);
        }
        let (mut low, mut high) = (n + start, n + ends[index]);
        while low < high {
            if low % 2 == 1 {
                sums[low] += node_losses[index];
            }
            if high % 2 == 1 {
                sums[high - 1] += node_losses[index];
            }
            (low, high) = (low.div_ceil(2), high / 2);
        }
    }
    (2..2 * n).for_each(|at| sums[at] += sums[at / 2]);
    sums.split_off(n)
}
