//! The backend for rows in memory, which skips most rows by Hamerly's bounds.
//!
//! Say a row's centre is nearer than any other by a margin m. By the triangle inequality, an
//! iteration takes from m at most the step of that centre plus the longest step of another. Each
//! cluster adds these up as its *drift*, and a row is measured again only when the drift has grown
//! by its margin. Wide rows also use [`elkan`]'s bounds. The labels are those of the plain method.

use tuidao_core::simd::vectorized;
use tuidao_core::{Monitor, Result, blocks, memory, parallel};

use super::assign::Assigner;
use super::backend::{DistantRow, KMeansBackend, keep_farthest};
use super::elkan::{self, ElkanBounds};
use super::sums::{ClusterSums, Move, UNASSIGNED};
use crate::distance::{Nearest, squared};
use crate::points::Points;
use crate::sparse_distance::CentreIndex;

/// Steps are multiplied by this, so that their rounding cannot make a bound too tight.
const ROUND_UP: f64 = 1.0 + 1e-9;

/// An iteration holds about this many arrays of the size of the centres: the old and new centres,
/// their `f32` tiles, and the sums of a few blocks. It also lists the rows that move, twice.
const CENTRE_COPIES: usize = 8;

pub struct InMemory<'a> {
    pub rows: &'a Points<'a>,
    pub labels: Vec<u32>,
    monitor: &'a Monitor,
    /// For each cluster, the most that the margin of a row in it can have lost since the start.
    drift: Vec<f64>,
    /// For each row, the drift of its cluster up to which its label cannot change.
    drift_limit: Vec<f64>,
    /// What [`ElkanBounds`] keeps: `None` before the first iteration, and empty where they do not pay.
    bounds: Option<Vec<f64>>,
    /// The sum of each centre's steps so far.
    path_length: Vec<f64>,
}

/// The state of the rows from `start` on, which one task updates.
struct Block<'b> {
    start: usize,
    labels: &'b mut [u32],
    drift_limit: &'b mut [f64],
    stored: Option<&'b mut [f64]>,
}

impl<'a> InMemory<'a> {
    /// Assigns every row to the nearest of `centres`.
    pub fn new(rows: &'a Points<'a>, centres: &[f64], monitor: &'a Monitor) -> Result<Self> {
        let (labels, drift_limit) = (memory::zeros(rows.len)?, memory::zeros(rows.len)?);
        memory::ensure(rows.len * 2 * size_of::<Move>() + CENTRE_COPIES * size_of_val(centres))?;
        let drift = vec![0.0; centres.len() / rows.width];
        let (bounds, path_length) = (None, drift.clone());
        let mut backend = Self { rows, labels, monitor, drift, drift_limit, bounds, path_length };
        backend.assign(centres, false).map(|_| backend)
    }

    /// Relabels the rows whose drift limit is reached. Lists the changes if `list_moves`.
    fn assign(&mut self, centres: &[f64], list_moves: bool) -> Result<Vec<Move>> {
        if self.drift.len() == 1 {
            return Ok(Vec::new());
        }
        let assigner = Assigner::new(self.rows, centres)?;
        let len = assigner.block_len();
        let (rows, drift, path_length) = (self.rows, &self.drift[..], &self.path_length[..]);
        let block = |Block { start, labels, drift_limit, stored }| {
            let (mut active, mut n_active) = (vec![0; labels.len()], 0);
            for (at, (&label, &limit)) in labels.iter().zip(&*drift_limit).enumerate() {
                active[n_active] = start + at;
                n_active += usize::from(limit <= drift[label as usize]);
            }
            let (active, mut moves, mut saved) = (&active[..n_active], Vec::new(), 0);
            let bounded = stored.map(|stored| (stored, labels.to_vec()));
            let relabel = |row: usize, nearest: Nearest| {
                let to = nearest.centre as u32;
                let from = std::mem::replace(&mut labels[row - start], to);
                if list_moves && from != to {
                    moves.push(Move { row, from, to });
                }
                drift_limit[row - start] = drift[nearest.centre] + (nearest.lower - nearest.upper);
            };
            if let Some((stored, before)) = bounded {
                let mut bounds = ElkanBounds { rows, centres, path_length, start, stored };
                saved = bounds.nearest(&assigner, active, &before, relabel);
            } else {
                assigner.nearest(active, relabel);
            }
            self.monitor.poll().map(|()| (moves, saved))
        };
        let mut stored = self.bounds.iter_mut().flat_map(|all| all.chunks_mut(len * drift.len()));
        let blocks = self.labels.chunks_mut(len).zip(self.drift_limit.chunks_mut(len)).enumerate();
        let blocks: Vec<Block> = blocks
            .map(|(at, (labels, limit))| Block {
                start: at * len,
                labels,
                drift_limit: limit,
                stored: stored.next(),
            })
            .collect();
        let (moves, saved): (Vec<_>, Vec<isize>) =
            parallel::try_map(blocks, 1, block)?.into_iter().unzip();
        if saved.iter().sum::<isize>() < 0 {
            self.bounds = Some(Vec::new());
        }
        Ok(moves.concat())
    }

    /// Brings the sums up to date with `moves`.
    fn apply(&self, centres: &[f64], moves: &[Move], sums: &mut ClusterSums) -> Result<()> {
        ClusterSums::of_moves(self.rows, centres, moves, self.monitor)
            .map(|change| sums.add_sums(&change))
    }

    /// ‖x − c‖² from each row to its own centre, or 0 for a row of weight 0.
    pub fn squares(&self, centres: &[f64]) -> Result<Vec<f64>> {
        let mut squares = memory::zeros(self.rows.len)?;
        let (width, len) = (self.rows.width, blocks::rows_for(1 << 15, self.rows.stored_per_row()));
        let sparse = self.rows.sparse().map(|rows| (rows, CentreIndex::new(centres, width)));
        blocks::fill(&mut squares, 1, len, |block, out| {
            let buffer = &mut Vec::new();
            vectorized(
                #[inline(always)]
                || {
                    for (i, out) in block.zip(out).filter(|&(i, _)| self.rows.weight(i) > 0.0) {
                        let label = self.labels[i] as usize;
                        *out = match &sparse {
                            Some((rows, index)) => index.squared(rows.lane(i), centres, label),
                            None => squared(
                                self.rows.get(i, buffer),
                                &centres[label * width..][..width],
                            ),
                        };
                    }
                },
            );
            self.monitor.poll()
        })?;
        Ok(squares)
    }
}

impl KMeansBackend for InMemory<'_> {
    type Row = usize;

    fn reassign(&mut self, centres: &[f64], steps: &[f64], sums: &mut ClusterSums) -> Result<bool> {
        let longest = tuidao_core::model::argmax(steps);
        let others = steps.iter().enumerate().filter(|&(cluster, _)| cluster != longest);
        let second = others.fold(0.0, |second, (_, step)| step.max(second));
        for (cluster, drift) in self.drift.iter_mut().enumerate() {
            let loss = steps[cluster] + if cluster == longest { second } else { steps[longest] };
            *drift = (*drift + loss * ROUND_UP).next_up();
        }
        for (path_length, step) in self.path_length.iter_mut().zip(steps) {
            *path_length = (*path_length + step * ROUND_UP).next_up();
        }
        let n_bounds = if elkan::is_worthwhile(self.rows, steps.len()) { steps.len() } else { 0 };
        // The bounds only save time, so the fit goes on without them if they do not fit in memory.
        self.bounds.get_or_insert_with(|| {
            memory::zeros(self.rows.len.saturating_mul(n_bounds)).unwrap_or_default()
        });
        let moves = self.assign(centres, true)?;
        let labels_unchanged = moves.iter().all(|moved| self.rows.weight(moved.row) == 0.0);
        self.apply(centres, &moves, sums).map(|()| labels_unchanged)
    }

    fn relocate(&mut self, centres: &[f64], moves: &[Move], sums: &mut ClusterSums) -> Result<()> {
        for &Move { row, to, .. } in moves {
            (self.labels[row], self.drift_limit[row]) = (to, 0.0);
        }
        self.apply(centres, moves, sums)
    }

    fn recompute_sums(
        &mut self,
        centres: &[f64],
        imprecise: &[bool],
        sums: &mut ClusterSums,
    ) -> Result<()> {
        (0..imprecise.len())
            .filter(|&cluster| imprecise[cluster])
            .for_each(|cluster| sums.clear(cluster));
        let arrivals = self.labels.iter().enumerate().filter(|&(_, &to)| imprecise[to as usize]);
        let moves: Vec<_> = arrivals.map(|(row, &to)| Move { row, from: UNASSIGNED, to }).collect();
        self.apply(centres, &moves, sums)
    }

    fn farthest(&self, centres: &[f64]) -> Result<Vec<DistantRow<usize>>> {
        let squares =
            self.squares(centres)?.into_iter().enumerate().filter(|&(_, square)| square > 0.0);
        let mut distant = squares
            .map(|(row, squared_distance)| DistantRow {
                row,
                from: self.labels[row],
                squared_distance,
            })
            .collect();
        keep_farthest(&mut distant, self.drift.len());
        Ok(distant)
    }
}
