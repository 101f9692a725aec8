//! Row and column subsampling.
//!
//! Each draw is keyed by the tree and by the row, the level or the node's path. So it does not
//! depend on the threads or on the order of growth, and a continued fit draws as a longer one would.

use rand::seq::index;
use tuidao_core::random::{hash, stream};

use crate::settings::BoosterParams;

pub struct Sampler<'a> {
    params: &'a BoosterParams,
    seed: u64,
    /// A row is taken if its hash is at most this.
    row_limit: u64,
    /// The tree's columns, in rising order.
    pub columns: Vec<usize>,
}

impl<'a> Sampler<'a> {
    pub fn new(params: &'a BoosterParams, round: usize, output: usize, n_columns: usize) -> Self {
        let seed = hash(params.seed, &[round as u64, output as u64]);
        let columns = choose((0..n_columns).collect(), params.colsample_bytree, seed, [0, 0]);
        Self { params, seed, row_limit: (params.subsample * 2f64.powi(64)) as u64, columns }
    }

    pub fn takes_all_rows(&self) -> bool {
        self.row_limit == u64::MAX
    }

    #[inline(always)]
    pub fn takes(&self, row: usize) -> bool {
        hash(!self.seed, &[row as u64]) <= self.row_limit
    }

    /// The rising columns for the node at `depth` whose path has the hash `path`.
    pub fn node_columns(&self, depth: usize, path: u64) -> Vec<usize> {
        let BoosterParams { colsample_bylevel, colsample_bynode, .. } = *self.params;
        let level = choose(self.columns.clone(), colsample_bylevel, self.seed, [1, depth as u64]);
        choose(level, colsample_bynode, self.seed, [2, path])
    }
}

/// A `share` of `columns`, rounded down, but at least one.
fn choose(columns: Vec<usize>, share: f64, seed: u64, keys: [u64; 2]) -> Vec<usize> {
    // 0.29 · 100 falls just short of 29.
    let count = ((columns.len() as f64 * share * (1.0 + 1e-12)) as usize).max(1);
    if count >= columns.len() {
        return columns;
    }
    let drawn = index::sample(&mut stream(seed, &keys), columns.len(), count);
    let mut chosen: Vec<usize> = drawn.iter().map(|at| columns[at]).collect();
    chosen.sort_unstable();
    chosen
}
