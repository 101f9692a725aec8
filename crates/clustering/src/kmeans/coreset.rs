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
use tuidao_core::Result;
use tuidao_core::random::Generator;

use super::lloyd::Lloyd;
use crate::rows::Rows;

/// The size of a sample that can tell good arrangements of `k` centres from poor ones.
pub fn size_for(k: usize) -> usize {
    (128 * k).max(8192)
}

/// About `size` of the rows of `rough`.
pub fn sample(rough: &Lloyd, size: usize, rng: &mut Generator) -> Result<Rows<'static>> {
    let (squares, inertia) = (rough.squares()?, rough.sums.inertia()?.max(f64::MIN_POSITIVE));
    let (mut kept, mut weights) = (Vec::new(), Vec::new());
    for i in rough.rows.weighty() {
        let (weight, cluster) =
            (rough.rows.weight(i), &rough.sums.clusters[rough.labels[i] as usize]);
        let share = weight * squares[i] / inertia + weight / cluster.weight / rough.k() as f64;
        let probability = (size as f64 * share / 2.0).min(1.0);
        if rng.random::<f64>() < probability {
            kept.push(i);
            weights.push(weight / probability);
        }
    }
    Ok(rough.rows.select(&kept, Some(weights)))
}
