//! Choosing the rows at which the centres start.
//!
//! k-means++ (Arthur and Vassilvitskii) draws each next centre with probability proportional to
//! wᵢDᵢ, where Dᵢ is the squared distance from row i to the nearest centre so far. The greedy form
//! draws several candidates, and keeps the one that leaves the least *potential* Σ wᵢDᵢ.

use rand::RngExt;
use rayon::prelude::*;
use tuidao_core::random::Generator;
use tuidao_core::simd::vectorized;
use tuidao_core::{Error, Monitor, Result};

use super::assign::{Assigner, Workspace};
use crate::distance::squared;
use crate::lanes::LANES;
use crate::rows::Rows;

/// Potentials are kept for blocks of this many rows, so a draw reads one block and not all rows.
const BLOCK: usize = 256;

/// `k` different rows, drawn in proportion to their weights.
pub fn at_random(rows: &Rows, k: usize, rng: &mut Generator) -> Vec<usize> {
    // Each row waits an exponential time of rate w; the first k to arrive are a weighted sample.
    let mut wait = |i| (-(1.0 - rng.random::<f64>()).ln()).ln() - rows.weight(i).ln();
    let mut arrivals: Vec<(f64, usize)> = rows.weighty().map(|i| (wait(i), i)).collect();
    arrivals.select_nth_unstable_by(k - 1, |a, b| a.0.total_cmp(&b.0));
    arrivals[..k].iter().map(|&(_, i)| i).collect()
}

/// An index drawn in proportion to `shares`, unless all are 0.
pub fn draw(shares: &[f64], rng: &mut Generator) -> Option<usize> {
    let mut left = rng.random::<f64>() * shares.iter().sum::<f64>();
    let passes = |share: &f64| {
        left -= share;
        left < 0.0
    };
    shares.iter().position(passes).or_else(|| shares.iter().rposition(|&share| share > 0.0))
}

/// `k` rows by greedy k-means++, with `trials` candidates for each.
pub fn plus_plus(
    rows: &Rows,
    k: usize,
    trials: usize,
    rng: &mut Generator,
    monitor: &Monitor,
) -> Result<Vec<usize>> {
    let mut closest: Vec<f64> = (0..rows.len).map(|i| rows.weight(i)).collect();
    let mut newest = draw(&closest, rng).unwrap_or(0);
    closest.iter_mut().filter(|weight| **weight > 0.0).for_each(|square| *square = f64::INFINITY);
    let mut potentials = try_candidates(rows, &mut closest, newest, &[newest], monitor)?;
    let mut chosen = vec![newest];
    while chosen.len() < k {
        if !potentials.iter().sum::<f64>().is_finite() {
            return Err(Error::overflow());
        }
        let candidates: Vec<usize> = (0..trials)
            .filter_map(|_| draw_row(rows, &closest, newest, &potentials, rng))
            .collect();
        if candidates.is_empty() {
            // Every row lies on a centre already.
            let mut is_free = vec![true; rows.len];
            chosen.iter().for_each(|&i| is_free[i] = false);
            chosen.extend(rows.weighty().chain(0..rows.len).filter(|&i| is_free[i]).take(k));
            chosen.resize(k, newest);
            break;
        }
        let tried = try_candidates(rows, &mut closest, newest, &candidates, monitor)?;
        let of = |trial: usize| tried.iter().skip(trial).step_by(candidates.len());
        let totals: Vec<f64> = (0..candidates.len()).map(|trial| of(trial).sum()).collect();
        // Candidates that tie but for rounding go in the order of their draw.
        let least = totals.iter().copied().fold(f64::INFINITY, f64::min);
        let best = totals.iter().position(|&total| total <= least * (1.0 + 1e-6)).unwrap_or(0);
        (newest, potentials) = (candidates[best], of(best).copied().collect());
        chosen.push(newest);
        monitor.report("seeds", chosen.len(), Some(k))?;
    }
    Ok(chosen)
}

/// A row drawn in proportion to wᵢDᵢ. `potentials` know of the `newest` centre; `closest` does not.
fn draw_row(
    rows: &Rows,
    closest: &[f64],
    newest: usize,
    potentials: &[f64],
    rng: &mut Generator,
) -> Option<usize> {
    let start = draw(potentials, rng)? * BLOCK;
    let (centre, buffer) = (rows.gather(&[newest]), &mut Vec::new());
    let mut shares = closest[start..rows.len.min(start + BLOCK)].to_vec();
    vectorized(
        #[inline(always)]
        || {
            for (i, share) in (start..).zip(&mut shares) {
                *share = rows.weight(i) * share.min(squared(rows.get(i, buffer), &centre));
            }
        },
    );
    Some(start + draw(&shares, rng)?)
}

/// In one pass, takes the `newest` centre into `closest`, and finds the potential that each
/// candidate would leave in each block: block after block, a value for each candidate.
fn try_candidates(
    rows: &Rows,
    closest: &mut [f64],
    newest: usize,
    candidates: &[usize],
    monitor: &Monitor,
) -> Result<Vec<f64>> {
    let points = rows.gather(&[&[newest], candidates].concat());
    let assigner = Assigner::new(rows, &points);
    let mut potentials = vec![0.0; rows.len.div_ceil(BLOCK) * candidates.len()];
    let blocks = closest.par_chunks_mut(BLOCK).zip(potentials.par_chunks_mut(candidates.len()));
    blocks.enumerate().with_min_len(8).try_for_each_init(
        || (Workspace::default(), vec![[0.0; LANES]; candidates.len()]),
        |(space, sums), (block, (closest, potentials))| {
            vectorized(
                #[inline(always)]
                || {
                    sums.fill([0.0; LANES]);
                    for (tile, closest) in closest.chunks_mut(LANES).enumerate() {
                        let start = block * BLOCK + tile * LANES;
                        try_on_tile(rows, &assigner, start, closest, sums, space);
                    }
                },
            );
            potentials.iter_mut().zip(sums).for_each(|(total, sums)| *total = sums.iter().sum());
            monitor.poll()
        },
    )?;
    Ok(potentials)
}

#[inline(always)]
fn try_on_tile(
    rows: &Rows,
    assigner: &Assigner,
    start: usize,
    closest: &mut [f64],
    sums: &mut [[f64; LANES]],
    space: &mut Workspace,
) {
    // Spare lanes have D = 0, and so add nothing.
    let (mut least, mut weights, len) = ([0.0; LANES], [1.0; LANES], closest.len());
    least[..len].copy_from_slice(closest);
    if let Some(all) = &rows.weights {
        weights[..len].copy_from_slice(&all[start..][..len]);
    }
    let indices: [usize; LANES] = std::array::from_fn(|lane| start + lane);
    let lesser = |new: f64, old: f64| if new < old { new } else { old };
    assigner.squares(
        &indices[..len],
        space,
        #[inline(always)]
        |point, squares| match point.checked_sub(1) {
            None => {
                for lane in 0..LANES {
                    least[lane] = lesser(squares[lane], least[lane]);
                }
            }
            Some(candidate) => {
                let sums = &mut sums[candidate];
                for lane in 0..LANES {
                    sums[lane] += weights[lane] * lesser(squares[lane], least[lane]);
                }
            }
        },
    );
    closest.copy_from_slice(&least[..len]);
}
