//! Moves of single rows that Lloyd's iterations cannot see (Hartigan).
//!
//! A row pulls its own centre towards itself, so it looks better placed than it is. Counting the
//! steps of both centres, moving a row of weight w from cluster a to b changes the inertia by
//!
//! ```text
//! w W_b/(W_b + w) ‖x − c_b‖² − w W_a/(W_a − w) ‖x − c_a‖²,
//! ```
//!
//! which can be negative though c_a is the nearer. It matters where clusters have few rows.

use tuidao_core::Result;
use tuidao_core::simd::vectorized;

use super::assign::{Assigner, block_len};
use super::lloyd::{Lloyd, Stop};
use super::sums::Move;
use crate::distance::squared;

const MAX_SWEEPS: usize = 8;

/// Takes turns of single moves and Lloyd's iterations, until no single move helps.
pub fn polish(mut lloyd: Lloyd, stop: Stop) -> Result<Lloyd> {
    for _ in 0..MAX_SWEEPS {
        let moves = if lloyd.n_iter < stop.max_iter { sweep(&lloyd)? } else { Vec::new() };
        if moves.is_empty() {
            break;
        }
        lloyd.force(&moves)?;
        lloyd = lloyd.run(stop)?;
    }
    Ok(lloyd)
}

/// Moves that each lower the inertia, given those before.
fn sweep(lloyd: &Lloyd) -> Result<Vec<Move>> {
    let (rows, mut centres) = (lloyd.rows, lloyd.centres.clone());
    let mut totals: Vec<f64> = lloyd.sums.clusters.iter().map(|cluster| cluster.weight).collect();
    let (mut moves, buffer) = (Vec::new(), &mut Vec::new());
    for row in waverers(lloyd)? {
        let (x, w, from) = (rows.get(row, buffer), rows.weight(row), lloyd.labels[row] as usize);
        if totals[from] - w <= 1e-9 * w {
            continue;
        }
        let span = |cluster: usize| cluster * rows.width..(cluster + 1) * rows.width;
        let saving = totals[from] / (totals[from] - w) * squared(x, &centres[span(from)]);
        let (mut to, mut least) = (from, saving * (1.0 - 1e-6));
        vectorized(
            #[inline(always)]
            || {
                for (cluster, total) in totals.iter().enumerate() {
                    let cost = total / (total + w) * squared(x, &centres[span(cluster)]);
                    if cluster != from && cost < least {
                        (to, least) = (cluster, cost);
                    }
                }
            },
        );
        if to != from {
            for (cluster, w) in [(from, -w), (to, w)] {
                totals[cluster] += w;
                let centre = centres[span(cluster)].iter_mut();
                centre.zip(x).for_each(|(c, x)| *c += w / totals[cluster] * (x - *c));
            }
            moves.push(Move { row, from: from as u32, to: to as u32 });
        }
        lloyd.monitor.poll()?;
    }
    Ok(moves)
}

/// The rows that would gain by a move if their second nearest cluster were the lightest.
fn waverers(lloyd: &Lloyd) -> Result<Vec<usize>> {
    let (assigner, clusters) = (Assigner::new(lloyd.rows, &lloyd.centres), &lloyd.sums.clusters);
    let lightest = clusters.iter().fold(f64::INFINITY, |least, cluster| cluster.weight.min(least));
    let block = |block: std::ops::Range<usize>| {
        let mut found = Vec::new();
        assigner.nearest(&Vec::from_iter(block), |i, nearest| {
            let (w, own) = (lloyd.rows.weight(i), clusters[nearest.centre].weight);
            let saving = own / (own - w) * nearest.upper.powi(2);
            if w > 0.0 && lightest / (lightest + w) * nearest.lower.powi(2) < saving {
                found.push(i);
            }
        });
        lloyd.monitor.poll().map(|()| found)
    };
    let join = |a, b| [a, b].concat();
    tuidao_core::blocks::summarise(lloyd.rows.len, block_len(&lloyd.centres), block, join)
}
