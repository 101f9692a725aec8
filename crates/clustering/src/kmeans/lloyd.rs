//! Lloyd's algorithm for  min Σᵢ wᵢ‖xᵢ − c_{a(i)}‖².
//!
//! With the centres fixed, the best a(i) is the nearest centre. With the labels fixed, the
//! derivative in c is zero at the mean of the cluster. Neither step can raise the inertia, so
//! taking them in turn ends at a local optimum.
//!
//! Every decision here is made from the clusters' sums. The labels are kept by a
//! [`KMeansBackend`].

use tuidao_core::{Monitor, Result};

use super::backend::{DistantRow, KMeansBackend};
use super::in_memory::InMemory;
use super::sums::{ClusterSums, Move};
use crate::distance::distance;
use crate::points::Points;

/// Each correction of a mean gains some 15 digits, and `f64` spans about 600.
const MAX_MEAN_CORRECTIONS: usize = 40;

/// When to stop early. An iteration in which no label changes always ends the run.
#[derive(Clone, Copy, Debug)]
pub struct StoppingRule {
    /// After this many iterations, as not converged.
    pub max_iter: usize,
    /// When the centres' squared steps sum to no more than this.
    pub tolerance: f64,
    /// When their steps lower the inertia by no more than this share.
    pub min_gain: f64,
}

impl StoppingRule {
    /// A run inside a search, which only has to show which of two arrangements is the better.
    pub const SHORT: Self = Self { max_iter: 25, tolerance: 0.0, min_gain: 1e-4 };

    /// Whether one run inside the search could take more iterations than the whole budget.
    pub fn is_too_short_for_search(self) -> bool {
        self.max_iter < Self::SHORT.max_iter
    }
}

/// Centres, with each row assigned to the nearest.
pub struct Lloyd<'a, B = InMemory<'a>> {
    pub backend: B,
    pub monitor: &'a Monitor,
    pub centres: Vec<f64>,
    pub sums: ClusterSums,
    pub n_iter: usize,
    pub converged: bool,
}

impl<'a> Lloyd<'a> {
    /// Assigns every row to the nearest of `centres`.
    pub fn new(rows: &'a Points<'a>, centres: Vec<f64>, monitor: &'a Monitor) -> Result<Self> {
        let backend = InMemory::new(rows, &centres, monitor)?;
        let sums = ClusterSums::of_labels(rows, &centres, &backend.labels, monitor)?;
        Ok(Self::of(backend, centres, sums, monitor))
    }
}

impl<'a, B: KMeansBackend> Lloyd<'a, B> {
    pub fn of(backend: B, centres: Vec<f64>, sums: ClusterSums, monitor: &'a Monitor) -> Self {
        Self { backend, monitor, centres, sums, n_iter: 0, converged: false }
    }

    pub fn k(&self) -> usize {
        self.sums.clusters.len()
    }

    pub fn centre(&self, cluster: usize) -> &[f64] {
        &self.centres[cluster * self.sums.width..][..self.sums.width]
    }

    /// Iterates until `stop`. As in scikit-learn, the iteration that finds no change is counted.
    pub fn run(mut self, stop: StoppingRule) -> Result<Self> {
        let mut labels_unchanged = false;
        while !self.converged && self.n_iter < stop.max_iter {
            self.n_iter += 1;
            if !self.relocate_empty_clusters()? && labels_unchanged {
                self.converged = true;
                break;
            }
            let steps = self.move_centres()?;
            labels_unchanged = self.backend.reassign(&self.centres, &steps, &mut self.sums)?;
            self.recompute_imprecise_sums()?;

            let clusters = &self.sums.clusters;
            let shift: f64 = steps.iter().map(|step| step * step).sum();
            let gain: f64 =
                steps.iter().zip(clusters).map(|(step, c)| c.weight * step * step).sum();
            let is_within_tolerance =
                shift <= stop.tolerance || gain <= stop.min_gain * self.sums.inertia()?;
            self.converged =
                is_within_tolerance && clusters.iter().all(|cluster| cluster.count > 0);
            let total = (stop.max_iter < usize::MAX).then_some(stop.max_iter);
            self.monitor.report("iterations", self.n_iter, total)?;
        }
        self.converged |= labels_unchanged;
        Ok(self)
    }

    /// Puts rows into clusters that need not be their nearest, and lets the iterations go on.
    pub fn relocate(&mut self, moves: &[Move<B::Row>]) -> Result<()> {
        self.converged = false;
        self.backend.relocate(&self.centres, moves, &mut self.sums)?;
        self.recompute_imprecise_sums().map(drop)
    }

    /// Recomputes the sums that have lost digits to cancellation. Returns whether there were any.
    fn recompute_imprecise_sums(&mut self) -> Result<bool> {
        let imprecise: Vec<bool> =
            self.sums.clusters.iter().map(|cluster| cluster.is_imprecise()).collect();
        if !imprecise.contains(&true) {
            return Ok(false);
        }
        self.backend.recompute_sums(&self.centres, &imprecise, &mut self.sums).map(|()| true)
    }

    /// Moves each centre to the mean of its cluster. Returns the length of each step.
    pub fn move_centres(&mut self) -> Result<Vec<f64>> {
        let before = self.centres.clone();
        // After a step far longer than the cluster is wide, the rounding error of the new mean is
        // large beside the cluster. The sums are then taken again about it, which corrects it.
        for _ in 0..MAX_MEAN_CORRECTIONS {
            self.sums.recentre(&mut self.centres, |_| 0.0);
            if !self.recompute_imprecise_sums()? {
                break;
            }
        }
        let before = before.chunks_exact(self.sums.width).enumerate();
        Ok(before.map(|(cluster, old)| distance(old, self.centre(cluster))).collect())
    }

    /// Gives each empty cluster one of the rows that are farthest from their centres. Returns
    /// whether any row moved: with fewer distinct rows than clusters, there are none to give.
    fn relocate_empty_clusters(&mut self) -> Result<bool> {
        let mut counts: Vec<isize> =
            self.sums.clusters.iter().map(|cluster| cluster.count).collect();
        let mut empty: Vec<usize> = (0..self.k()).rev().filter(|&c| counts[c] == 0).collect();
        if empty.is_empty() {
            return Ok(false);
        }
        let mut moves = Vec::new();
        for DistantRow { row, from, .. } in self.backend.farthest(&self.centres)? {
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
        self.relocate(&moves).map(|()| true)
    }
}
