//! What the growth of one tree depends on.

use tuidao_core::Monitor;

use super::workspace::WorkspacePool;
use crate::ranks::Ranks;
use crate::sample::Targets;
use crate::split::LeafLimits;

/// The fewest rows of a node whose features are worth searching on several threads.
pub const MIN_PARALLEL_ROWS: usize = 1 << 13;

/// When to stop, for the samples of one tree.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub max_depth: usize,
    pub min_split_rows: usize,
    pub leaf: LeafLimits,
    pub max_features: usize,
    pub max_leaves: Option<usize>,
    pub min_gain: f64,
}

pub struct Grower<'a> {
    pub ranks: &'a Ranks,
    pub targets: Targets<'a>,
    pub limits: Limits,
    /// Whether a node takes the features in random order, and not from the first.
    pub shuffles_features: bool,
    /// Whether a feature offers one random split, and not its best.
    pub random_splits: bool,
    pub uses_threads: bool,
    pub workspaces: &'a WorkspacePool,
    pub monitor: &'a Monitor,
}

impl Limits {
    /// These limits, for samples that weigh `total` and not 1.
    pub fn for_weight(mut self, total: f64) -> Self {
        self.leaf.weight *= total;
        self.min_gain *= total;
        self
    }

    /// The most leaves that a tree of `n_samples` can have.
    pub fn most_leaves(&self, n_samples: usize) -> usize {
        let by_depth = 1 << self.max_depth.min(31);
        (n_samples / self.leaf.rows).min(by_depth).min(self.max_leaves.unwrap_or(usize::MAX))
    }
}
