//! The labels of rows in memory.
//!
//! Most rows need no second look (Hamerly). Say a row's own centre is nearer than any other by a
//! margin m. By the triangle inequality, an iteration takes from m at most the step of that centre
//! plus the longest step of another. Each cluster adds these up as its *drift*, and a row is looked
//! at again only when the drift has grown by its margin. Wide rows that are looked at use their
//! [`bounds`] too. The labels are those of the plain method.

use rayon::prelude::*;
use tuidao_core::simd::vectorized;
use tuidao_core::{Monitor, Result, blocks};

use super::assign::{Assigner, block_len};
use super::bounds::{self, Bounds};
use super::lloyd::{Members, Stray, keep_farthest};
use super::sums::{Move, Sums, UNASSIGNED};
use crate::distance::{Nearest, squared};
use crate::rows::Rows;

pub struct Held<'a> {
    pub rows: &'a Rows<'a>,
    pub labels: Vec<u32>,
    monitor: &'a Monitor,
    drift: Vec<f64>,
    /// The drift of its cluster up to which each row's label is proved.
    proved_until: Vec<f64>,
    /// What [`Bounds`] keeps: `None` before the first iteration, and empty where they do not pay.
    bounds: Option<Vec<f64>>,
    travel: Vec<f64>,
}

/// A first row, and from there on the labels, their proofs and any bounds.
type Block<'b> = (usize, &'b mut [u32], &'b mut [f64], Option<&'b mut [f64]>);

impl<'a> Held<'a> {
    /// Assigns every row to the nearest of `centres`.
    pub fn new(rows: &'a Rows<'a>, centres: &[f64], monitor: &'a Monitor) -> Result<Self> {
        let (labels, proved_until) = (vec![0; rows.len], vec![0.0; rows.len]);
        let drift = vec![0.0; centres.len() / rows.width];
        let (bounds, travel) = (None, drift.clone());
        let mut held = Self { rows, labels, monitor, drift, proved_until, bounds, travel };
        held.assign(centres, false).map(|_| held)
    }

    /// Relabels the rows whose proof has run out. Lists the changes if `list_moves`.
    fn assign(&mut self, centres: &[f64], list_moves: bool) -> Result<Vec<Move>> {
        if self.drift.len() == 1 {
            return Ok(Vec::new());
        }
        let (assigner, len) = (Assigner::new(self.rows, centres), block_len(centres));
        let (rows, drift, travel) = (self.rows, &self.drift[..], &self.travel[..]);
        let block = |(start, labels, proved_until, stored): Block| {
            let (mut open, mut n_open) = (vec![0; labels.len()], 0);
            for (at, (&label, &until)) in labels.iter().zip(&*proved_until).enumerate() {
                open[n_open] = start + at;
                n_open += usize::from(until <= drift[label as usize]);
            }
            let (open, mut moves, mut spared) = (&open[..n_open], Vec::new(), 0);
            let bounded = stored.map(|stored| (stored, labels.to_vec()));
            let relabel = |row: usize, nearest: Nearest| {
                let to = nearest.centre as u32;
                let from = std::mem::replace(&mut labels[row - start], to);
                if list_moves && from != to {
                    moves.push(Move { row, from, to });
                }
                proved_until[row - start] = drift[nearest.centre] + (nearest.lower - nearest.upper);
            };
            if let Some((stored, before)) = bounded {
                let mut bounds = Bounds { rows, centres, travel, start, stored };
                spared = bounds.nearest(&assigner, open, &before, relabel);
            } else {
                assigner.nearest(open, relabel);
            }
            self.monitor.poll().map(|()| (moves, spared))
        };
        let mut stored = self.bounds.iter_mut().flat_map(|all| all.chunks_mut(len * drift.len()));
        let blocks = self.labels.chunks_mut(len).zip(self.proved_until.chunks_mut(len)).enumerate();
        let blocks: Vec<Block> =
            blocks.map(|(at, (labels, until))| (at * len, labels, until, stored.next())).collect();
        let (moves, spared): (Vec<_>, Vec<isize>) =
            blocks.into_par_iter().map(block).collect::<Result<_>>()?;
        if spared.iter().sum::<isize>() < 0 {
            self.bounds = Some(Vec::new());
        }
        Ok(moves.concat())
    }

    /// Brings the sums up to date with `moves`.
    fn apply(&self, centres: &[f64], moves: &[Move], sums: &mut Sums) -> Result<()> {
        Sums::of_moves(self.rows, centres, moves, self.monitor).map(|change| sums.merge(&change))
    }

    /// ‖x − c‖² from each row to its own centre, or 0 for a row of weight 0.
    pub fn squares(&self, centres: &[f64]) -> Result<Vec<f64>> {
        let mut squares = vec![0.0; self.rows.len];
        let (width, len) = (self.rows.width, blocks::rows_for(1 << 15, self.rows.width));
        blocks::fill(&mut squares, 1, len, |block, out| {
            let buffer = &mut Vec::new();
            vectorized(
                #[inline(always)]
                || {
                    for (i, out) in block.zip(out).filter(|&(i, _)| self.rows.weight(i) > 0.0) {
                        *out = squared(
                            self.rows.get(i, buffer),
                            &centres[self.labels[i] as usize * width..][..width],
                        );
                    }
                },
            );
            self.monitor.poll()
        })?;
        Ok(squares)
    }
}

impl Members for Held<'_> {
    type Row = usize;

    fn reassign(&mut self, centres: &[f64], steps: &[f64], sums: &mut Sums) -> Result<bool> {
        let longest = tuidao_core::model::argmax(steps);
        let others = steps.iter().enumerate().filter(|&(cluster, _)| cluster != longest);
        let second = others.fold(0.0, |second, (_, step)| step.max(second));
        for (cluster, drift) in self.drift.iter_mut().enumerate() {
            let loss = steps[cluster] + if cluster == longest { second } else { steps[longest] };
            *drift = (*drift + loss * (1.0 + 1e-9)).next_up();
        }
        for (travel, step) in self.travel.iter_mut().zip(steps) {
            *travel = (*travel + step * (1.0 + 1e-9)).next_up();
        }
        let n_bounds = if bounds::may_pay(self.rows, steps.len()) { steps.len() } else { 0 };
        self.bounds.get_or_insert_with(|| vec![0.0; self.rows.len * n_bounds]);
        let moves = self.assign(centres, true)?;
        let is_still = moves.iter().all(|moved| self.rows.weight(moved.row) == 0.0);
        self.apply(centres, &moves, sums).map(|()| is_still)
    }

    fn force(&mut self, centres: &[f64], moves: &[Move], sums: &mut Sums) -> Result<()> {
        for &Move { row, to, .. } in moves {
            (self.labels[row], self.proved_until[row]) = (to, 0.0);
        }
        self.apply(centres, moves, sums)
    }

    fn recount(&mut self, centres: &[f64], worn: &[bool], sums: &mut Sums) -> Result<()> {
        (0..worn.len()).filter(|&cluster| worn[cluster]).for_each(|cluster| sums.clear(cluster));
        let arrivals = self.labels.iter().enumerate().filter(|&(_, &to)| worn[to as usize]);
        let moves: Vec<_> = arrivals.map(|(row, &to)| Move { row, from: UNASSIGNED, to }).collect();
        self.apply(centres, &moves, sums)
    }

    fn farthest(&self, centres: &[f64]) -> Result<Vec<Stray<usize>>> {
        let squares =
            self.squares(centres)?.into_iter().enumerate().filter(|&(_, square)| square > 0.0);
        let mut strays =
            squares.map(|(row, square)| Stray { row, from: self.labels[row], square }).collect();
        keep_farthest(&mut strays, self.drift.len());
        Ok(strays)
    }
}
