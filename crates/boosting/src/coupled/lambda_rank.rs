//! LambdaMART (Burges, 2010), with the truncation and the two normalisations of LightGBM and XGBoost.
//!
//! Within a query, each pair of a more relevant row i and a less relevant row j has the logistic loss of
//! zᵢ − zⱼ. With ρ = σ(zⱼ − zᵢ), the chance of the wrong order, the pair adds
//!
//! ```text
//! −ρΔ to gᵢ,    ρΔ to gⱼ,    2ρ(1 − ρ)Δ to hᵢ and hⱼ.
//! ```
//!
//! Δ is 1 for `rank:pairwise`. For `rank:ndcg` it is how much the NDCG would change if the two rows changed
//! places, so the pairs that matter to the top of the list count most.

use tuidao_core::loss::Logistic;
use tuidao_core::metrics::{discount, gain};
use tuidao_core::simd::vectorized;
use tuidao_core::{memory, parallel};

use super::CoupledRows;
use crate::Result;

/// Added to the gap between two scores before Δ is divided by it.
const LEAST_GAP: f64 = 0.01;

#[derive(Clone, Copy, Debug)]
pub(crate) struct LambdaRank {
    pub follows_ndcg: bool,
    /// A pair counts if one of its rows is among so many at the top.
    pub n_top: usize,
    /// Whether a query's gradients, which sum to s in size, are scaled to log₂(1 + s).
    pub normalises_queries: bool,
    /// Whether Δ is divided by the gap between the two scores.
    pub normalises_scores: bool,
}

impl LambdaRank {
    pub(super) fn derivatives(self, rows: CoupledRows) -> Result<[Vec<f64>; 2]> {
        let queries =
            Vec::from_iter(rows.order.chunk_by(|&a, &b| rows.queries[a] == rows.queries[b]));
        let longest = queries.iter().map(|query| query.len()).max().unwrap_or(0);
        let discounts = Vec::from_iter((0..longest).map(discount));
        let found =
            parallel::map(queries.iter(), 16, |query| self.of_query(query, rows, &discounts));
        let (mut g, mut h) = (memory::zeros(rows.y.len())?, memory::zeros(rows.y.len())?);
        for (row, [gradient, hessian]) in found.into_iter().flatten() {
            (g[row], h[row]) = (rows.weight(row) * gradient, rows.weight(row) * hessian);
        }
        Ok([g, h])
    }

    /// Each row of `query` with its g and h.
    fn of_query(
        self,
        query: &[usize],
        rows: CoupledRows,
        discounts: &[f64],
    ) -> Vec<(usize, [f64; 2])> {
        let (mut ranked, n) = (query.to_vec(), query.len());
        ranked.sort_by(|&a, &b| rows.scores[b].total_cmp(&rows.scores[a]));
        let z = Vec::from_iter(ranked.iter().map(|&row| rows.scores[row]));
        let worth = |&row: &usize| if self.follows_ndcg { gain(rows.y[row]) } else { rows.y[row] };
        let gains = Vec::from_iter(ranked.iter().map(worth));
        let mut best = gains.clone();
        best.sort_unstable_by(|a, b| b.total_cmp(a));
        if best[0] == best[n - 1] {
            return Vec::new();
        }
        let per_ideal =
            best.iter().zip(discounts).take(self.n_top).map(|(a, b)| a * b).sum::<f64>().recip();
        let divides = self.normalises_scores && z[0] != z[n - 1];
        let [mut g, mut h, mut pulls, mut curvatures] = [(); 4].map(|()| vec![0.0; n]);
        let mut total = 0.0;
        vectorized(
            #[inline(always)]
            || {
                for i in 0..n.min(self.n_top) {
                    let below = z[i + 1..].iter().zip(&gains[i + 1..]).zip(&discounts[i + 1..]);
                    let outs = pulls.iter_mut().zip(&mut curvatures);
                    for (((z_j, gain_j), discount_j), (pull, curvature)) in below.zip(outs) {
                        let (lead, gap) = (gains[i] - gain_j, z[i] - z_j);
                        let of_ndcg = lead.abs() * (discounts[i] - discount_j) * per_ideal;
                        let mut delta =
                            if self.follows_ndcg { of_ndcg } else { f64::from(lead != 0.0) };
                        delta /= if divides { gap + LEAST_GAP } else { 1.0 };
                        let (reversed, in_order) = Logistic::probabilities(gap);
                        *pull = delta * if lead > 0.0 { -reversed } else { in_order };
                        *curvature = 2.0 * delta * (reversed * in_order).max(1e-16);
                    }
                    let (mut g_i, mut h_i) = (0.0, 0.0);
                    let below = g[i + 1..].iter_mut().zip(&mut h[i + 1..]);
                    for ((g_j, h_j), (pull, curvature)) in below.zip(pulls.iter().zip(&curvatures))
                    {
                        (*g_j, *h_j) = (*g_j - pull, *h_j + curvature);
                        (g_i, h_i, total) = (g_i + pull, h_i + curvature, total + 2.0 * pull.abs());
                    }
                    (g[i], h[i]) = (g[i] + g_i, h[i] + h_i);
                }
            },
        );
        let scale = if self.normalises_queries && total > 0.0 {
            total.ln_1p() / total / 2f64.ln()
        } else {
            1.0
        };
        ranked.into_iter().zip(g.iter().zip(h).map(|(g, h)| [scale * g, scale * h])).collect()
    }
}
