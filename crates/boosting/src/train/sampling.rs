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

use super::binned::BinLayout;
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
    /// The tree's columns, in rising order; but not the sparse ones if they are drawn `by_chance`.
    pub columns: Vec<usize>,
    /// Whether each column is drawn by itself, so that no list of all columns is needed.
    by_chance: bool,
}

/// A table of more columns draws them by chance, if a node then gets at least so many on average.
const MAX_LISTED_COLUMNS: usize = 4096;
const MIN_EXPECTED_COLUMNS: f64 = 64.0;

/// The columns that a node may use.
pub struct NodeColumns {
    /// In rising order.
    pub listed: Vec<usize>,
    /// If they are drawn by chance: the seed and the share of each draw that leaves any out.
    draws: Option<Vec<(u64, f64)>>,
}

impl NodeColumns {
    /// Those that are also among the rising `allowed`.
    pub fn within(self, mut allowed: Vec<usize>) -> Self {
        allowed.dedup();
        allowed.retain(|&column| self.contains(column));
        Self { listed: allowed, draws: None }
    }

    pub fn contains(&self, column: usize) -> bool {
        match &self.draws {
            Some(draws) => draws.iter().all(|&draw| is_drawn(draw, column)),
            None => self.listed.binary_search(&column).is_ok(),
        }
    }
}

fn is_drawn((seed, share): (u64, f64), column: usize) -> bool {
    uniform(hash(seed, &[column as u64])) < share
}

impl<'a> Sampler<'a> {
    pub fn new(params: &'a BoosterParams, round: usize, output: usize, layout: &BinLayout) -> Self {
        let (seed, n_columns) =
            (hash(params.seed, &[round as u64, output as u64]), layout.columns.len());
        let share = params.colsample_bytree * params.colsample_bylevel * params.colsample_bynode;
        let by_chance =
            n_columns > MAX_LISTED_COLUMNS && n_columns as f64 * share >= MIN_EXPECTED_COLUMNS;
        let draw = (hash(seed, &[0, 0]), params.colsample_bytree);
        let columns = match by_chance {
            true => {
                (layout.n_sparse()..n_columns).filter(|&column| is_drawn(draw, column)).collect()
            }
            false => choose((0..n_columns).collect(), params.colsample_bytree, seed, [0, 0]),
        };
        Self {
            params,
            seed,
            row_limit: (params.subsample * 2f64.powi(64)) as u64,
            columns,
            by_chance,
        }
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

    /// The columns for the node at `depth` whose path has the hash `path`.
    pub fn node_columns(&self, depth: usize, path: u64) -> NodeColumns {
        let Self { params, seed, .. } = *self;
        let [by_level, by_node] =
            [([1, depth as u64], params.colsample_bylevel), ([2, path], params.colsample_bynode)];
        if !self.by_chance {
            let level = choose(self.columns.clone(), by_level.1, seed, by_level.0);
            return NodeColumns { listed: choose(level, by_node.1, seed, by_node.0), draws: None };
        }
        let draws = [([0, 0], params.colsample_bytree), by_level, by_node]
            .into_iter()
            .filter(|draw| draw.1 < 1.0);
        let draws = Some(draws.map(|(keys, share)| (hash(seed, &keys), share)).collect());
        let drawn = NodeColumns { listed: Vec::new(), draws };
        NodeColumns {
            listed: self.columns.iter().copied().filter(|&column| drawn.contains(column)).collect(),
            ..drawn
        }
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
