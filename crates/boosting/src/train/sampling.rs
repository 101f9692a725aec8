//! Row and column subsampling.
//!
//! Each draw is keyed by the tree and by the row, the level or the node's path. So it does not
//! depend on the threads or on the order of growth, and a continued fit draws as a longer one would.
//!
//! Gradient-based sampling is importance sampling. Row i is taken with the chance
//!
//! ```text
//! pᵢ = min(1, subsample · (|gᵢ|/mean |g| + hᵢ/mean h)/2),
//! ```
//!
//! and then counts as gᵢ/pᵢ and hᵢ/pᵢ. So every sum keeps its expectation, and the rows that would
//! make it vary most are always there.

use rand::seq::index;
use tuidao_core::random::{hash, stream};
use tuidao_core::simd::vectorized;

use super::fixed_point::GradientPair;
use crate::settings::{BoosterParams, SamplingMethod};

fn follows_gradients(params: &BoosterParams) -> bool {
    params.sampling_method == SamplingMethod::GradientBased && params.subsample < 1.0
}

/// The most by which sampling can multiply Σ|g| or Σh: |g|/p is at most |g| + 2 mean |g|/subsample.
pub fn max_inflation(params: &BoosterParams) -> f64 {
    if follows_gradients(params) { 1.0 + 2.0 / params.subsample } else { 1.0 }
}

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

    pub fn follows_gradients(&self) -> bool {
        follows_gradients(self.params)
    }

    /// Divides each of the unrounded `rows` that is drawn by its chance, and makes the others zero.
    pub fn reweight(&self, rows: &mut [GradientPair], first_row: usize, means: [f64; 2]) {
        let rate = |mean: f64| (self.params.subsample / 2.0 / mean).min(f64::MAX);
        let ([per_g, per_h], seed) = (means.map(rate), !self.seed);
        vectorized(
            #[inline(always)]
            || {
                for (at, pair) in rows.iter_mut().enumerate() {
                    let [g, h] = pair.to_floats();
                    let chance = g.abs() * per_g + h * per_h;
                    let factor = if chance < 1.0 { 1.0 / chance } else { 1.0 };
                    let is_taken = uniform(hash(seed, &[(first_row + at) as u64])) < chance;
                    let (g, h) = if is_taken { (g * factor, h * factor) } else { (0.0, 0.0) };
                    *pair = GradientPair::unrounded(g, h);
                }
            },
        );
    }

    /// The seed of the thresholds of the node whose path has the hash `path`.
    pub fn node_seed(&self, path: u64) -> u64 {
        hash(self.seed, &[3, path])
    }

    /// The rising columns for the node at `depth` whose path has the hash `path`.
    pub fn node_columns(&self, depth: usize, path: u64) -> Vec<usize> {
        let share = self.params.colsample_bylevel;
        let level = choose(self.columns.clone(), share, self.seed, [1, depth as u64]);
        choose(level, self.params.colsample_bynode, self.seed, [2, path])
    }
}

/// Random `bits` as a number from 0 up to 1.
#[inline(always)]
pub fn uniform(bits: u64) -> f64 {
    f64::from_bits(1f64.to_bits() | bits >> 12) - 1.0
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
