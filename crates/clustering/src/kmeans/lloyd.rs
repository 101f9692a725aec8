//! Lloyd's iterations for  min Σᵢ wᵢ‖xᵢ − c_{a(i)}‖².
//!
//! With the centres held, the best a(i) is the nearest centre. With the labels held, the derivative
//! in c is zero at the mean of the cluster. Neither step can raise the inertia, so taking them in
//! turn ends at a local optimum.
//!
//! Most rows need no second look (Hamerly). Say a row's own centre is nearer than any other by a
//! margin m. By the triangle inequality, an iteration takes from m at most the step of that centre
//! plus the longest step of another. Each cluster adds these up as its *drift*, and a row is looked
//! at again only when the drift has grown by its margin. The labels are those of the plain method.

use rayon::prelude::*;
use tuidao_core::simd::vectorized;
use tuidao_core::{Monitor, Result, blocks};

use super::assign::{Assigner, block_len};
use super::sums::{Move, Sums, UNASSIGNED};
use crate::distance::{distance, squared};
use crate::rows::Rows;

/// When to stop, short of an iteration in which no label changes.
#[derive(Clone, Copy, Debug)]
pub struct Stop {
    /// After this many iterations, as not converged.
    pub max_iter: usize,
    /// When the centres' squared steps sum to no more than this.
    pub shift: f64,
    /// When their steps lower the inertia by no more than this share.
    pub gain: f64,
}

/// Centres, with each row assigned to the nearest.
pub struct Lloyd<'a> {
    pub rows: &'a Rows<'a>,
    pub monitor: &'a Monitor,
    pub centres: Vec<f64>,
    pub labels: Vec<u32>,
    pub sums: Sums,
    pub n_iter: usize,
    pub converged: bool,
    drift: Vec<f64>,
    /// The drift of its cluster up to which each row's label is proved.
    proved_until: Vec<f64>,
}

impl<'a> Lloyd<'a> {
    /// Assigns every row to the nearest of `centres`.
    pub fn new(rows: &'a Rows<'a>, centres: Vec<f64>, monitor: &'a Monitor) -> Result<Self> {
        let k = centres.len() / rows.width;
        let mut lloyd = Self {
            rows,
            monitor,
            centres,
            labels: vec![0; rows.len],
            sums: Sums::empty(0, rows.width),
            n_iter: 0,
            converged: false,
            drift: vec![0.0; k],
            proved_until: vec![0.0; rows.len],
        };
        if k > 1 {
            lloyd.assign(false)?;
        }
        lloyd.sums = Sums::of_labels(rows, &lloyd.centres, &lloyd.labels, monitor)?;
        Ok(lloyd)
    }

    pub fn k(&self) -> usize {
        self.drift.len()
    }

    pub fn centre(&self, cluster: usize) -> &[f64] {
        &self.centres[cluster * self.rows.width..][..self.rows.width]
    }

    /// Iterates until `stop`. As in scikit-learn, the iteration that finds no change is counted.
    pub fn run(mut self, stop: Stop) -> Result<Self> {
        let mut is_still = false;
        while !self.converged && self.n_iter < stop.max_iter {
            self.n_iter += 1;
            if !self.refill_empty_clusters()? && is_still {
                self.converged = true;
                break;
            }
            let steps = self.move_centres()?;
            let moves = if self.k() > 1 { self.assign(true)? } else { Vec::new() };
            self.apply(&moves)?;

            let clusters = &self.sums.clusters;
            let shift: f64 = steps.iter().map(|step| step * step).sum();
            let gain: f64 =
                steps.iter().zip(clusters).map(|(step, c)| c.weight * step * step).sum();
            let is_slow = shift <= stop.shift || gain <= stop.gain * self.sums.inertia()?;
            self.converged = is_slow && clusters.iter().all(|cluster| cluster.count > 0);
            is_still = moves.is_empty();
            let total = (stop.max_iter < usize::MAX).then_some(stop.max_iter);
            self.monitor.report("iterations", self.n_iter, total)?;
        }
        self.converged |= is_still;
        Ok(self)
    }

    /// Relabels the rows whose proof has run out. Lists the changes if `list_moves`.
    fn assign(&mut self, list_moves: bool) -> Result<Vec<Move>> {
        let (assigner, len) = (Assigner::new(self.rows, &self.centres), block_len(&self.centres));
        let (drift, monitor) = (&self.drift[..], self.monitor);
        let block = |(index, (labels, proved_until)): (usize, (&mut [u32], &mut [f64]))| {
            let (start, mut open, mut n_open) = (index * len, vec![0; labels.len()], 0);
            for (at, (&label, &until)) in labels.iter().zip(&*proved_until).enumerate() {
                open[n_open] = start + at;
                n_open += usize::from(until <= drift[label as usize]);
            }
            let mut moves = Vec::new();
            assigner.nearest(&open[..n_open], |row, nearest| {
                let to = nearest.centre as u32;
                let from = std::mem::replace(&mut labels[row - start], to);
                if list_moves && from != to {
                    moves.push(Move { row, from, to });
                }
                proved_until[row - start] = drift[nearest.centre] + (nearest.lower - nearest.upper);
            });
            monitor.poll().map(|()| moves)
        };
        let blocks = self.labels.par_chunks_mut(len).zip(self.proved_until.par_chunks_mut(len));
        Ok(blocks.enumerate().map(block).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Brings the sums up to date with `moves`.
    fn apply(&mut self, moves: &[Move]) -> Result<()> {
        self.sums.merge(&Sums::of_moves(self.rows, &self.centres, moves, self.monitor)?);
        self.recount_worn_clusters().map(drop)
    }

    /// Puts rows into clusters that need not be their nearest, and lets the iterations go on.
    pub fn force(&mut self, moves: &[Move]) -> Result<()> {
        for &Move { row, to, .. } in moves {
            (self.labels[row], self.proved_until[row]) = (to, 0.0);
        }
        self.converged = false;
        self.apply(moves)
    }

    /// Sums afresh the clusters whose sums have cancelled. Says whether there were any.
    fn recount_worn_clusters(&mut self) -> Result<bool> {
        let worn: Vec<bool> = self.sums.clusters.iter().map(|cluster| cluster.is_worn()).collect();
        if !worn.contains(&true) {
            return Ok(false);
        }
        (0..self.k()).filter(|&cluster| worn[cluster]).for_each(|cluster| self.sums.clear(cluster));
        let arrivals = self.labels.iter().enumerate().filter(|&(_, &to)| worn[to as usize]);
        let moves: Vec<_> = arrivals.map(|(row, &to)| Move { row, from: UNASSIGNED, to }).collect();
        self.sums.merge(&Sums::of_moves(self.rows, &self.centres, &moves, self.monitor)?);
        Ok(true)
    }

    /// Moves each centre to the mean of its cluster. Returns the length of each step.
    fn move_centres(&mut self) -> Result<Vec<f64>> {
        let before = self.centres.clone();
        // A step far longer than the cluster is wide is rounded too coarsely, so it is corrected.
        // Each round gains some fifteen digits.
        for _ in 0..40 {
            self.sums.recentre(&mut self.centres, |_| 0.0);
            if !self.recount_worn_clusters()? {
                break;
            }
        }
        let before = before.chunks_exact(self.rows.width);
        let steps: Vec<f64> =
            before.enumerate().map(|(c, old)| distance(old, self.centre(c))).collect();
        let longest = tuidao_core::model::argmax(&steps);
        let others = steps.iter().enumerate().filter(|&(cluster, _)| cluster != longest);
        let second = others.fold(0.0, |second, (_, step)| step.max(second));
        for (cluster, drift) in self.drift.iter_mut().enumerate() {
            let loss = steps[cluster] + if cluster == longest { second } else { steps[longest] };
            *drift = (*drift + loss * (1.0 + 1e-9)).next_up();
        }
        Ok(steps)
    }

    /// Gives each empty cluster one of the rows that are farthest from their centres. Says whether
    /// it did: with fewer distinct rows than clusters, there are none to give.
    fn refill_empty_clusters(&mut self) -> Result<bool> {
        let mut counts: Vec<isize> =
            self.sums.clusters.iter().map(|cluster| cluster.count).collect();
        let mut empty: Vec<usize> = (0..self.k()).rev().filter(|&c| counts[c] == 0).collect();
        if empty.is_empty() {
            return Ok(false);
        }
        let squares = self.squares()?;
        let mut far: Vec<usize> = (0..squares.len()).filter(|&row| squares[row] > 0.0).collect();
        let farther = |a: &usize, b: &usize| squares[*b].total_cmp(&squares[*a]).then(a.cmp(b));
        if far.len() > self.k() {
            far.select_nth_unstable_by(self.k(), farther);
            far.truncate(self.k());
        }
        far.sort_unstable_by(farther);
        let mut moves = Vec::new();
        for row in far {
            let from = self.labels[row];
            if counts[from as usize] > 1
                && let Some(to) = empty.pop()
            {
                counts[from as usize] -= 1;
                moves.push(Move { row, from, to: to as u32 });
            }
        }
        self.force(&moves).map(|()| !moves.is_empty())
    }

    /// ‖x − c‖² from each row to its own centre, or 0 for a row of weight 0.
    pub fn squares(&self) -> Result<Vec<f64>> {
        let mut squares = vec![0.0; self.rows.len];
        let len = blocks::rows_for(1 << 15, self.rows.width);
        blocks::fill(&mut squares, 1, len, |block, out| {
            let buffer = &mut Vec::new();
            vectorized(
                #[inline(always)]
                || {
                    for (i, out) in block.zip(out).filter(|&(i, _)| self.rows.weight(i) > 0.0) {
                        *out =
                            squared(self.rows.get(i, buffer), self.centre(self.labels[i] as usize));
                    }
                },
            );
            self.monitor.poll()
        })?;
        Ok(squares)
    }
}
