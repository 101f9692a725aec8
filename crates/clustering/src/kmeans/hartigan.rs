//! Hartigan's method: moves of single rows that Lloyd's algorithm cannot see.
//!
//! A row pulls its own centre towards itself, so it looks better placed than it is. Counting the
//! steps of both centres, moving a row of weight w from cluster a to b changes the inertia by
//!
//! ```text
//! w W_b/(W_b + w) ‖x − c_b‖² − w W_a/(W_a − w) ‖x − c_a‖²,
//! ```
//!
//! which can be negative though c_a is the nearer. It matters where clusters have few rows.

use std::ops::Range;

use tuidao_core::simd::vectorized;
use tuidao_core::{Result, blocks};

use super::assign::{Assigner, block_len};
use super::lloyd::{Lloyd, StoppingRule};
use super::sums::Move;
use crate::distance::{Nearest, squared};

/// The first sweeps gain nearly all that there is to gain.
const MAX_SWEEPS: usize = 8;

/// A cluster that keeps less than this share of its weight counts as empty.
const EMPTY_SHARE: f64 = 1e-9;

/// A move must gain this share of the row's cost, so that rounding cannot move a row to and fro.
const MIN_GAIN: f64 = 1e-6;

/// Takes turns of single moves and Lloyd's iterations, until no single move helps.
pub fn polish(mut lloyd: Lloyd, stop: StoppingRule) -> Result<Lloyd> {
    for _ in 0..MAX_SWEEPS {
        let moves = if lloyd.n_iter < stop.max_iter { sweep(&lloyd)? } else { Vec::new() };
        if moves.is_empty() {
            break;
        }
        lloyd.relocate(&moves)?;
        lloyd = lloyd.run(stop)?;
    }
    Ok(lloyd)
}

/// The centres and weights of the clusters, as single moves change them.
struct Clusters {
    centres: Vec<f64>,
    totals: Vec<f64>,
}

impl Clusters {
    /// The change in inertia if the row `x` joins `cluster`; with a negative `w`, if it leaves.
    #[inline(always)]
    fn change(&self, cluster: usize, x: &[f64], w: f64) -> f64 {
        let (total, centre) = (self.totals[cluster], &self.centres[cluster * x.len()..][..x.len()]);
        // The last row of a cluster gains nothing by leaving.
        if total + w <= EMPTY_SHARE * total {
            0.0
        } else {
            w * (total / (total + w)) * squared(x, centre)
        }
    }

    fn join(&mut self, cluster: usize, x: &[f64], w: f64) {
        self.totals[cluster] += w;
        let (share, centre) = (w / self.totals[cluster], &mut self.centres[cluster * x.len()..]);
        centre.iter_mut().zip(x).for_each(|(c, x)| *c += share * (x - *c));
    }

    /// The cluster among `targets` to which `x` does best to move, if any is clearly better.
    fn best(&self, x: &[f64], w: f64, from: usize, targets: Range<usize>) -> Option<usize> {
        vectorized(
            #[inline(always)]
            || {
                let (mut best, mut best_cost) =
                    (None, -self.change(from, x, -w) * (1.0 - MIN_GAIN));
                for to in targets.filter(|&to| to != from) {
                    let cost = self.change(to, x, w);
                    if cost < best_cost {
                        (best, best_cost) = (Some(to), cost);
                    }
                }
                best
            },
        )
    }
}

/// Moves that each lower the inertia, given those before.
fn sweep(lloyd: &Lloyd) -> Result<Vec<Move>> {
    let totals = lloyd.sums.clusters.iter().map(|cluster| cluster.weight).collect();
    let (mut clusters, buffer) =
        (Clusters { centres: lloyd.centres.clone(), totals }, &mut Vec::new());
    let mut moves = proposals(lloyd, &clusters)?;
    moves.retain(|&Move { row, from, to }| {
        let (x, w) = (lloyd.backend.rows.get(row, buffer), lloyd.backend.rows.weight(row));
        let (from, to) = (from as usize, to as usize);
        let still_helps = clusters.best(x, w, from, to..to + 1).is_some();
        if still_helps {
            clusters.join(from, x, -w);
            clusters.join(to, x, w);
        }
        still_helps
    });
    Ok(moves)
}

/// Moves that would each lower the inertia if made alone.
fn proposals(lloyd: &Lloyd, clusters: &Clusters) -> Result<Vec<Move>> {
    let (rows, assigner) = (lloyd.backend.rows, Assigner::new(lloyd.backend.rows, &lloyd.centres));
    let lightest = clusters.totals.iter().copied().fold(f64::INFINITY, f64::min);
    let block = |block: Range<usize>| {
        let (mut moves, buffer) = (Vec::new(), &mut Vec::new());
        assigner.nearest(&Vec::from_iter(block), |row, Nearest { centre: from, upper, lower }| {
            // Most rows would not gain even if their second nearest cluster were the lightest.
            let (w, source_weight) = (rows.weight(row), clusters.totals[from]);
            if w > 0.0
                && lightest / (lightest + w) * lower * lower
                    < source_weight / (source_weight - w) * upper * upper
                && let Some(to) = clusters.best(rows.get(row, buffer), w, from, 0..lloyd.k())
            {
                moves.push(Move { row, from: from as u32, to: to as u32 });
            }
        });
        lloyd.monitor.poll().map(|()| moves)
    };
    blocks::summarise(rows.len, block_len(&lloyd.centres), block, |a, b| [a, b].concat())
}
