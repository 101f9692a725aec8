//! A coreset by sensitivity sampling: a small weighted sample on which the inertia of any centres
//! is about that of all the rows.
//!
//! Keep row i with probability pᵢ and give it the weight wᵢ/pᵢ: every sum over the sample is then
//! unbiased. A uniform p would miss the small, far clusters that matter most. So, given a rough
//! clustering of inertia Φ in which row i is in a cluster of weight Wᵢ, at squared distance Dᵢ,
//!
//! ```text
//! pᵢ ∝ wᵢDᵢ/Φ + wᵢ/(kWᵢ).
//! ```
//!
//! Half of the sample goes to the rows that are served worst, and half evenly to the clusters.

use rand::RngExt;
use serde::{Deserialize, Serialize};
use tuidao_core::Result;
use tuidao_core::random::Generator;

use super::in_memory::InMemory;
use super::lloyd::Lloyd;
use super::sums::ClusterSums;
use crate::points::Points;

/// With fewer sampled rows for each cluster, the search would fit the sample's noise.
const ROWS_PER_CLUSTER: usize = 128;

/// A sample of this size is searched in milliseconds, so a smaller one would save nothing.
const MIN_SIZE: usize = 8192;

/// The size of a sample that can tell good arrangements of `k` centres from poor ones.
pub fn size_for(k: usize) -> usize {
    k.saturating_mul(ROWS_PER_CLUSTER).max(MIN_SIZE)
}

/// About `size` of the rows of `rough`.
pub fn sample(rough: &Lloyd, size: usize, rng: &mut Generator) -> Result<Points<'static>> {
    let (kept, weights) =
        Sensitivities::new(&rough.sums, size)?.draw(&rough.backend, &rough.centres, rng)?;
    rough.backend.rows.select(&kept, Some(weights))
}

/// The totals over all rows that pᵢ depends on.
#[derive(Debug, Serialize, Deserialize)]
pub struct Sensitivities {
    size: usize,
    inertia: f64,
    cluster_weights: Vec<f64>,
}

impl Sensitivities {
    pub fn new(sums: &ClusterSums, size: usize) -> Result<Self> {
        let cluster_weights = sums.clusters.iter().map(|cluster| cluster.weight).collect();
        Ok(Self { size, inertia: sums.inertia()?.max(f64::MIN_POSITIVE), cluster_weights })
    }

    /// The rows of `backend` that are kept, and their new weights.
    pub fn draw(
        &self,
        backend: &InMemory,
        centres: &[f64],
        rng: &mut Generator,
    ) -> Result<(Vec<usize>, Vec<f64>)> {
        let (squares, k) = (backend.squares(centres)?, self.cluster_weights.len() as f64);
        let probability = |i: usize| {
            let (weight, cluster) =
                (backend.rows.weight(i), self.cluster_weights[backend.labels[i] as usize]);
            self.size as f64 * (weight * squares[i] / self.inertia + weight / cluster / k) / 2.0
        };
        Ok(poisson_sample(backend.rows, probability, rng))
    }
}

/// Keeps each row with its `probability`. Returns those rows, and their weights wᵢ/pᵢ.
pub fn poisson_sample(
    rows: &Points,
    probability: impl Fn(usize) -> f64,
    rng: &mut Generator,
) -> (Vec<usize>, Vec<f64>) {
    let draw = |i| {
        let probability = probability(i).min(1.0);
        (rng.random::<f64>() < probability).then(|| (i, rows.weight(i) / probability))
    };
    rows.positive_rows().filter_map(draw).unzip()
}
