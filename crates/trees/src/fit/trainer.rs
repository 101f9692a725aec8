//! What all trees of one fit share: the ranked features, the limits and the threads' buffers.

use tuidao_core::Result;
use tuidao_core::random::{self, Generator};

use crate::bootstrap::balance;
use crate::cart::Cart;
use crate::grow::{Grower, Limits, WorkspacePool};
use crate::problem::Problem;
use crate::ranks::Ranks;
use crate::sample::{Sample, Targets, total_weight};
use crate::settings::{Params, Splitter};

pub struct Trainer<'a> {
    params: &'a Params,
    targets: Targets<'a>,
    limits: Limits,
    ranks: Ranks,
    workspaces: WorkspacePool,
}

impl<'a> Trainer<'a> {
    pub fn new(
        params: &'a Params,
        Problem { x, targets, weights, .. }: Problem<'a>,
    ) -> Result<Self> {
        let limits = params.limits(weights.n_positive(), x.ncols())?;
        let ranks = Ranks::new(x, &params.monitor)?;
        Ok(Self { params, targets, limits, ranks, workspaces: WorkspacePool::default() })
    }

    /// Grows a tree and does not prune it. It leaves `samples` in the order of its leaves.
    pub fn grow(&self, samples: &mut [Sample], seed: u64) -> Result<Cart> {
        let Self { params, targets, limits, ref ranks, ref workspaces } = *self;
        let grower = Grower {
            ranks,
            targets,
            limits: limits.for_weight(total_weight(samples)),
            shuffles_features: params.is_forest() || limits.max_features < ranks.columns.len(),
            random_splits: params.splitter == Splitter::Random,
            // A forest of many trees gives each thread a tree. This never changes the result.
            uses_threads: !params.is_forest()
                || params.n_estimators < 2 * rayon::current_num_threads(),
            workspaces,
            monitor: &params.monitor,
        };
        grower.grow(samples, seed)
    }

    /// Grows and prunes a forest's tree from the `samples` that it drew.
    pub fn grow_member(&self, samples: &mut [Sample], seed: u64) -> Result<Cart> {
        if self.params.balanced_subsample {
            balance(samples, self.targets.width());
        }
        self.grow(samples, seed)?.pruned(self.params.ccp_alpha)
    }
}

/// The random stream from which a forest's tree at `index` draws its rows.
pub fn row_stream(params: &Params, index: usize) -> Generator {
    random::stream(params.seed, &[params.tree_number(index), 0])
}
