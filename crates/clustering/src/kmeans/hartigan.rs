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

use tuidao_core::matrix::SparseVector;
use tuidao_core::simd::vectorized;
use tuidao_core::{Result, blocks};

use super::assign::Assigner;
use super::lloyd::{Lloyd, StoppingRule};
use super::sums::Move;
use crate::distance::{Nearest, squared};
use crate::points::Points;
use crate::sparse_distance::{CentreIndex, norm};

/// The first sweeps gain nearly all that there is to gain.
const MAX_SWEEPS: usize = 8;

/// A cluster that keeps less than this share of its weight counts as empty.
const EMPTY_SHARE: f64 = 1e-9;

/// A move must gain this share of the row's cost, so that rounding cannot move a row to and fro.
const MIN_GAIN: f64 = 1e-6;

/// Up to this many mean squared distances, a centre's squared length leaves a distance ten digits.
const MAX_NORM: f64 = 1e5;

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
struct Clusters<'a> {
    rows: &'a Points<'a>,
    centres: Vec<f64>,
    totals: Vec<f64>,
    /// For sparse rows, a move must not touch every entry of a centre. So centre k is `scales[k]` times
    /// what is stored, and has the squared length `norms[k]`. Both are empty for dense rows, and for
    /// sparse ones whose distances would cancel in that form.
    scales: Vec<f64>,
    norms: Vec<f64>,
}

/// The change in inertia if a row at the squared distance `square` joins a cluster that weighs `total`;
/// with a negative `w`, if it leaves.
#[inline(always)]
fn change(total: f64, w: f64, square: f64) -> f64 {
    // The last row of a cluster gains nothing by leaving.
    if total + w <= EMPTY_SHARE * total { 0.0 } else { w * (total / (total + w)) * square }
}

impl<'a> Clusters<'a> {
    fn new(lloyd: &Lloyd<'a>, index: Option<&CentreIndex>) -> Result<Self> {
        let (rows, totals) =
            (lloyd.backend.rows, Vec::from_iter(lloyd.sums.clusters.iter().map(|c| c.weight)));
        let mean_square = lloyd.sums.inertia()? / totals.iter().sum::<f64>();
        let index =
            index.filter(|index| index.norms.iter().all(|&norm| norm <= MAX_NORM * mean_square));
        let norms = index.map(|index| index.norms.clone()).unwrap_or_default();
        Ok(Self {
            rows,
            centres: lloyd.centres.clone(),
            totals,
            scales: vec![1.0; norms.len()],
            norms,
        })
    }

    fn centre(&self, cluster: usize) -> &[f64] {
        &self.centres[cluster * self.rows.width..][..self.rows.width]
    }

    fn squared(&self, row: usize, cluster: usize, buffer: &mut Vec<f64>) -> f64 {
        let Some(x) = self.sparse(row) else {
            return squared(self.rows.get(row, buffer), self.centre(cluster));
        };
        (norm(x) - 2.0 * self.scales[cluster] * x.dot(self.centre(cluster)) + self.norms[cluster])
            .max(0.0)
    }

    fn sparse(&self, row: usize) -> Option<SparseVector<'a>> {
        self.rows.sparse().filter(|_| !self.scales.is_empty()).map(|rows| rows.lane(row))
    }

    /// c ← c + share · (x − c).
    fn join(&mut self, cluster: usize, row: usize, w: f64, buffer: &mut Vec<f64>) {
        self.totals[cluster] += w;
        let (share, sparse) = (w / self.totals[cluster], self.sparse(row));
        let centre = &mut self.centres[cluster * self.rows.width..][..self.rows.width];
        let Some(x) = sparse else {
            return centre
                .iter_mut()
                .zip(self.rows.get(row, buffer))
                .for_each(|(c, x)| *c += share * (x - *c));
        };
        let (scale, kept) = (&mut self.scales[cluster], 1.0 - share);
        self.norms[cluster] = kept
            * (kept * self.norms[cluster] + 2.0 * share * *scale * x.dot(centre))
            + share * share * norm(x);
        *scale *= kept;
        if *scale < EMPTY_SHARE {
            centre.iter_mut().for_each(|c| *c *= *scale);
            *scale = 1.0;
        }
        x.for_each(|j, x| centre[j] += share * x / *scale);
    }

    /// The cluster among `targets` to which a row does best to move, if any is clearly better.
    #[inline(always)]
    fn best(
        &self,
        row: usize,
        from: usize,
        targets: Range<usize>,
        mut squared: impl FnMut(usize) -> f64,
    ) -> Option<usize> {
        let w = self.rows.weight(row);
        let (mut best, mut best_cost) =
            (None, -change(self.totals[from], -w, squared(from)) * (1.0 - MIN_GAIN));
        for to in targets.filter(|&to| to != from) {
            let cost = change(self.totals[to], w, squared(to));
            if cost < best_cost {
                (best, best_cost) = (Some(to), cost);
            }
        }
        best
    }
}

/// Moves that each lower the inertia, given those before.
fn sweep(lloyd: &Lloyd) -> Result<Vec<Move>> {
    let assigner = Assigner::new(lloyd.backend.rows, &lloyd.centres)?;
    let (mut clusters, buffer) = (Clusters::new(lloyd, assigner.index())?, &mut Vec::new());
    let mut moves = proposals(lloyd, &assigner, &clusters)?;
    moves.retain(|&Move { row, from, to }| {
        let (w, from, to) = (clusters.rows.weight(row), from as usize, to as usize);
        let still_helps =
            clusters.best(row, from, to..to + 1, |k| clusters.squared(row, k, buffer)).is_some();
        if still_helps {
            clusters.join(from, row, -w, buffer);
            clusters.join(to, row, w, buffer);
        }
        still_helps
    });
    Ok(moves)
}

/// Moves that would each lower the inertia if made alone.
fn proposals(lloyd: &Lloyd, assigner: &Assigner, clusters: &Clusters) -> Result<Vec<Move>> {
    let rows = lloyd.backend.rows;
    let lightest = clusters.totals.iter().copied().fold(f64::INFINITY, f64::min);
    let best = |row: usize, from: usize, buffer: &mut Vec<f64>| {
        if let Some((index, stored)) = assigner.index().zip(rows.sparse()) {
            return clusters.best(row, from, 0..lloyd.k(), |k| {
                index.squared(stored.lane(row), &lloyd.centres, k)
            });
        }
        let x = rows.get(row, buffer);
        vectorized(
            #[inline(always)]
            || {
                clusters.best(
                    row,
                    from,
                    0..lloyd.k(),
                    #[inline(always)]
                    |k| squared(x, lloyd.centre(k)),
                )
            },
        )
    };
    let block = |block: Range<usize>| {
        let (mut moves, buffer) = (Vec::new(), &mut Vec::new());
        assigner.nearest(&Vec::from_iter(block), |row, Nearest { centre: from, upper, lower }| {
            // Most rows would not gain even if their second nearest cluster were the lightest.
            let (w, source_weight) = (rows.weight(row), clusters.totals[from]);
            if w > 0.0
                && lightest / (lightest + w) * lower * lower
                    < source_weight / (source_weight - w) * upper * upper
                && let Some(to) = best(row, from, buffer)
            {
                moves.push(Move { row, from: from as u32, to: to as u32 });
            }
        });
        lloyd.monitor.poll().map(|()| moves)
    };
    blocks::summarise(rows.len, assigner.block_len(), block, |a, b| [a, b].concat())
}
