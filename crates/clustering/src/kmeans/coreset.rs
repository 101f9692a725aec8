//! A small weighted sample on which the inertia of any centres is about that of all the rows.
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

use super::held::Held;
use super::lloyd::Lloyd;
use super::sums::Sums;
use crate::rows::Rows;

/// The size of a sample that can tell good arrangements of `k` centres from poor ones.
pub fn size_for(k: usize) -> usize {
    (128 * k).max(8192)
}

/// About `size` of the rows of `rough`.
pub fn sample(rough: &Lloyd, size: usize, rng: &mut Generator) -> Result<Rows<'static>> {
    let (kept, weights) =
        Odds::new(&rough.sums, size)?.draw(&rough.members, &rough.centres, rng)?;
    Ok(rough.members.rows.select(&kept, Some(weights)))
}

/// What a row's probability takes from all the others.
#[derive(Debug, Serialize, Deserialize)]
pub struct Odds {
    size: usize,
    inertia: f64,
    cluster_weights: Vec<f64>,
}

impl Odds {
    pub fn new(sums: &Sums, size: usize) -> Result<Self> {
        let cluster_weights = sums.clusters.iter().map(|cluster| cluster.weight).collect();
        Ok(Self { size, inertia: sums.inertia()?.max(f64::MIN_POSITIVE), cluster_weights })
    }

    /// The rows of `held` that are kept, and their new weights.
    pub fn draw(
        &self,
        held: &Held,
        centres: &[f64],
        rng: &mut Generator,
    ) -> Result<(Vec<usize>, Vec<f64>)> {
        let (squares, k) = (held.squares(centres)?, self.cluster_weights.len() as f64);
        let probability = |i: usize| {
            let (weight, cluster) =
                (held.rows.weight(i), self.cluster_weights[held.labels[i] as usize]);
            self.size as f64 * (weight * squares[i] / self.inertia + weight / cluster / k) / 2.0
        };
        Ok(thin(held.rows, probability, rng))
    }
}

/// Keeps each row with its `probability`. Returns those rows, and the weights that make up for the rest.
pub fn thin(
    rows: &Rows,
    probability: impl Fn(usize) -> f64,
    rng: &mut Generator,
) -> (Vec<usize>, Vec<f64>) {
    let draw = |i| {
        let probability = probability(i).min(1.0);
        (rng.random::<f64>() < probability).then(|| (i, rows.weight(i) / probability))
    };
    rows.weighty().filter_map(draw).unzip()
}
