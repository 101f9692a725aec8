//! Breathing K-Means (Fritzke): the search past a local optimum.
//!
//! Lloyd's steps are local. Where two centres share one true cluster, and far away one centre
//! straddles two, no step helps. A *breath* moves centres over any distance:
//!
//! 1. In: split the m clusters of most inertia, and run Lloyd briefly on the k + m centres.
//! 2. Out: remove the m centres of least *utility*, and run Lloyd on the k. The utility of a
//!    centre is what its rows would lose by going to their second nearest, Σ w(D₂ − D₁).
//!
//! The result is kept if it is better. Unless it is clearly better, m falls; the search ends at 0.

use tuidao_core::random::Generator;
use tuidao_core::{Result, blocks};

use super::assign::Assigner;
use super::lloyd::{Lloyd, StoppingRule};
use super::sampling::draw;
use crate::distance::nearest;

/// A breath that gains less than this share of the inertia has failed.
const CLEAR_GAIN: f64 = 1e-3;

/// With the limit on each run of Lloyd, this bounds the effort.
const MAX_BREATHS: usize = 30;

/// A smaller gain is the same optimum, found again under other labels.
const MIN_GAIN: f64 = 1e-6;

/// A new centre starts this share of the way from an old one to a row of its cluster.
const SPLIT_OFFSET: f64 = 1.0 / 16.0;

/// Centres that are at least as good as those of `start`, on its rows.
pub fn search(start: Lloyd, rng: &mut Generator) -> Result<Vec<f64>> {
    let (rows, monitor, k) = (start.backend.rows, start.monitor, start.k());
    let run_lloyd = |centres| Lloyd::new(rows, centres, monitor)?.run(StoppingRule::SHORT);
    let mut best = start.run(StoppingRule::SHORT)?;
    // Two centres have so few arrangements that deeper breaths would only repeat each other.
    let mut depth = if k == 2 { 2 } else { (k / 10).max(5) };
    for _ in 0..MAX_BREATHS {
        let to_beat = best.sums.inertia()?;
        if depth == 0 || to_beat == 0.0 {
            break;
        }
        let enlarged = run_lloyd(breathe_in(&best, depth, rng)?)?;
        let trial = run_lloyd(breathe_out(&enlarged, enlarged.k() - k)?)?;
        let inertia = trial.sums.inertia()?;
        if inertia > to_beat * (1.0 - CLEAR_GAIN) {
            depth -= depth.div_ceil(5);
        }
        if inertia < to_beat * (1.0 - MIN_GAIN) {
            best = trial;
        }
    }
    Ok(best.centres)
}

/// The centres, and a new one beside each of the `depth` worst.
fn breathe_in(lloyd: &Lloyd, depth: usize, rng: &mut Generator) -> Result<Vec<f64>> {
    let mut worst: Vec<usize> = (0..lloyd.k()).collect();
    let clusters = &lloyd.sums.clusters;
    worst.sort_by(|&a, &b| clusters[b].inertia.total_cmp(&clusters[a].inertia));
    let mut members = vec![Vec::new(); lloyd.k()];
    lloyd.backend.labels.iter().enumerate().for_each(|(i, &label)| members[label as usize].push(i));

    let (squares, mut centres) = (lloyd.backend.squares(&lloyd.centres)?, lloyd.centres.clone());
    for &cluster in worst.iter().take(depth) {
        // A short step towards a far member halves the cluster, most likely across its length.
        let members = &members[cluster];
        let shares: Vec<f64> =
            members.iter().map(|&i| lloyd.backend.rows.weight(i) * squares[i]).collect();
        if let Some(member) = draw(&shares, rng) {
            let towards = lloyd.backend.rows.gather(&[members[member]])?;
            centres.extend(
                lloyd.centre(cluster).iter().zip(towards).map(|(c, x)| c + (x - c) * SPLIT_OFFSET),
            );
        }
    }
    Ok(centres)
}

/// The centres, less the `depth` of least utility.
fn breathe_out(lloyd: &Lloyd, depth: usize) -> Result<Vec<f64>> {
    let (k, utilities) = (lloyd.k(), utilities(lloyd)?);
    let mut order: Vec<usize> = (0..k).collect();
    order.sort_by(|&a, &b| utilities[a].total_cmp(&utilities[b]));
    let (mut kept, mut is_frozen) = (Vec::from_iter(0..k), vec![false; k]);
    for cluster in order {
        if kept.len() > k - depth && !is_frozen[cluster] {
            kept.retain(|&other| other != cluster);
            // Each of two close centres has little utility, as the other can take its rows. So the
            // nearest neighbour of a removed centre is frozen: it cannot be removed too.
            let neighbour = nearest(lloyd.centre(cluster), &lloyd.centres, kept.iter().copied());
            is_frozen[neighbour.centre] = true;
            lloyd.monitor.poll()?;
        }
    }
    Ok(kept.iter().flat_map(|&cluster| lloyd.centre(cluster)).copied().collect())
}

fn utilities(lloyd: &Lloyd) -> Result<Vec<f64>> {
    let assigner = Assigner::new(lloyd.backend.rows, &lloyd.centres)?.with_accurate_margins();
    let block = |block: std::ops::Range<usize>| {
        let mut utilities = vec![0.0; lloyd.k()];
        let positive_rows: Vec<usize> =
            block.filter(|&i| lloyd.backend.rows.weight(i) > 0.0).collect();
        assigner.nearest(&positive_rows, |i, found| {
            let loss = (found.lower - found.upper) * (found.lower + found.upper);
            utilities[found.centre] += lloyd.backend.rows.weight(i) * loss;
        });
        lloyd.monitor.poll().map(|()| utilities)
    };
    let add = |a: Vec<f64>, b: Vec<f64>| a.iter().zip(b).map(|(a, b)| a + b).collect();
    blocks::summarise(lloyd.backend.rows.len, assigner.block_len(), block, add)
}
