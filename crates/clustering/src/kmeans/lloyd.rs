//! Lloyd's iterations for  min Σᵢ wᵢ‖xᵢ − c_{a(i)}‖².
//!
//! With the centres held, the best a(i) is the nearest centre. With the labels held, the derivative
//! in c is zero at the mean of the cluster. Neither step can raise the inertia, so taking them in
//! turn ends at a local optimum.
//!
//! Every decision here is made from the clusters' sums. Who is in which cluster is left to the
//! [`Members`]: `held` for rows in memory, and `far` for rows behind a source.

use serde::{Deserialize, Serialize};
use tuidao_core::{Monitor, Result};

use super::held::Held;
use super::sums::{Move, Sums};
use crate::distance::distance;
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

/// Rows with a label each. Whatever changes the labels keeps `sums`, about `centres`, up to date.
pub trait Members {
    /// How a row is named.
    type Row: Copy + Ord;

    /// Gives each row the nearest centre, after those have made `steps`. Says whether all rows
    /// of positive weight have kept theirs.
    fn reassign(&mut self, centres: &[f64], steps: &[f64], sums: &mut Sums) -> Result<bool>;

    /// Puts rows into clusters that need not be their nearest.
    fn force(&mut self, centres: &[f64], moves: &[Move<Self::Row>], sums: &mut Sums) -> Result<()>;

    /// Sums afresh at least the clusters that are `worn`.
    fn recount(&mut self, centres: &[f64], worn: &[bool], sums: &mut Sums) -> Result<()>;

    /// Up to k rows that are off the centres to which they were just assigned, the farthest first.
    fn farthest(&self, centres: &[f64]) -> Result<Vec<Stray<Self::Row>>>;
}

/// A row, its cluster, and its squared distance from that centre.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Stray<Row> {
    pub row: Row,
    pub from: u32,
    pub square: f64,
}

/// Leaves the `count` farthest, in order. Of equally far rows, the first counts as farther.
pub fn keep_farthest<Row: Ord>(strays: &mut Vec<Stray<Row>>, count: usize) {
    let farther =
        |a: &Stray<Row>, b: &Stray<Row>| b.square.total_cmp(&a.square).then(a.row.cmp(&b.row));
    if strays.len() > count {
        strays.select_nth_unstable_by(count, farther);
        strays.truncate(count);
    }
    strays.sort_unstable_by(farther);
}

/// Centres, with each row assigned to the nearest.
pub struct Lloyd<'a, M = Held<'a>> {
    pub members: M,
    pub monitor: &'a Monitor,
    pub centres: Vec<f64>,
    pub sums: Sums,
    pub n_iter: usize,
    pub converged: bool,
}

impl<'a> Lloyd<'a> {
    /// Assigns every row to the nearest of `centres`.
    pub fn new(rows: &'a Rows<'a>, centres: Vec<f64>, monitor: &'a Monitor) -> Result<Self> {
        let members = Held::new(rows, &centres, monitor)?;
        let sums = Sums::of_labels(rows, &centres, &members.labels, monitor)?;
        Ok(Self::of(members, centres, sums, monitor))
    }
}

impl<'a, M: Members> Lloyd<'a, M> {
    pub fn of(members: M, centres: Vec<f64>, sums: Sums, monitor: &'a Monitor) -> Self {
        Self { members, monitor, centres, sums, n_iter: 0, converged: false }
    }

    pub fn k(&self) -> usize {
        self.sums.clusters.len()
    }

    pub fn centre(&self, cluster: usize) -> &[f64] {
        &self.centres[cluster * self.sums.width..][..self.sums.width]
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
            is_still = self.members.reassign(&self.centres, &steps, &mut self.sums)?;
            self.recount_worn_clusters()?;

            let clusters = &self.sums.clusters;
            let shift: f64 = steps.iter().map(|step| step * step).sum();
            let gain: f64 =
                steps.iter().zip(clusters).map(|(step, c)| c.weight * step * step).sum();
            let is_slow = shift <= stop.shift || gain <= stop.gain * self.sums.inertia()?;
            self.converged = is_slow && clusters.iter().all(|cluster| cluster.count > 0);
            let total = (stop.max_iter < usize::MAX).then_some(stop.max_iter);
            self.monitor.report("iterations", self.n_iter, total)?;
        }
        self.converged |= is_still;
        Ok(self)
    }

    /// Puts rows into clusters that need not be their nearest, and lets the iterations go on.
    pub fn force(&mut self, moves: &[Move<M::Row>]) -> Result<()> {
        self.converged = false;
        self.members.force(&self.centres, moves, &mut self.sums)?;
        self.recount_worn_clusters().map(drop)
    }

    /// Sums afresh the clusters whose sums have cancelled. Says whether there were any.
    fn recount_worn_clusters(&mut self) -> Result<bool> {
        let worn: Vec<bool> = self.sums.clusters.iter().map(|cluster| cluster.is_worn()).collect();
        if !worn.contains(&true) {
            return Ok(false);
        }
        self.members.recount(&self.centres, &worn, &mut self.sums).map(|()| true)
    }

    /// Moves each centre to the mean of its cluster. Returns the length of each step.
    pub fn move_centres(&mut self) -> Result<Vec<f64>> {
        let before = self.centres.clone();
        // A step far longer than the cluster is wide is rounded too coarsely, so it is corrected.
        // Each round gains some fifteen digits.
        for _ in 0..40 {
            self.sums.recentre(&mut self.centres, |_| 0.0);
            if !self.recount_worn_clusters()? {
                break;
            }
        }
        let before = before.chunks_exact(self.sums.width).enumerate();
        Ok(before.map(|(cluster, old)| distance(old, self.centre(cluster))).collect())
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
        let mut moves = Vec::new();
        for Stray { row, from, .. } in self.members.farthest(&self.centres)? {
            if counts[from as usize] > 1
                && let Some(to) = empty.pop()
            {
                counts[from as usize] -= 1;
                moves.push(Move { row, from, to: to as u32 });
            }
        }
        if moves.is_empty() {
            return Ok(false);
        }
        self.force(&moves).map(|()| true)
    }
}
