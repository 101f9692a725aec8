//! The summary of a block of rows: for each cluster, Σw, Σw(x − c) and Σw‖x − c‖².
//!
//! Summaries about the same centres merge by addition, and the next centres are decided from the
//! merged one alone. Sums are taken about the cluster's own centre, so no offset enters them. A row
//! that changes cluster is subtracted from one and added to the other. Subtraction can cancel, so
//! each cluster also sums the sizes of all its terms, and knows when it should be recomputed.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tuidao_core::matrix::{Compressed, Float};
use tuidao_core::simd::{add_scaled, prefetch, vectorized};
use tuidao_core::{Error, Monitor, Result, blocks, memory, parallel};

use crate::distance::sum_of_eight;
use crate::points::{Points, Values};
use crate::sparse_distance::CentreIndex;

/// The label of a row that is in no cluster yet.
pub const UNASSIGNED: u32 = u32::MAX;

/// A sum below this share of the sum of its terms' sizes has lost four digits to cancellation.
const IMPRECISE_BELOW: f64 = 1e-4;

/// A row's change of cluster.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Move<Row = usize> {
    pub row: Row,
    pub from: u32,
    pub to: u32,
}

/// The scalar sums of one cluster.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ClusterTotals {
    /// The rows of positive weight.
    pub count: isize,
    /// W = Σw.
    pub weight: f64,
    /// Σw‖x − c‖².
    pub inertia: f64,
    /// The sums of the absolute values of all that was added to those two, or subtracted.
    absolute_weight: f64,
    absolute_inertia: f64,
}

impl ClusterTotals {
    /// The terms of a row that joins a cluster, or with a negative `weight` leaves it.
    #[inline(always)]
    fn of_row(weight: f64, square: f64) -> Self {
        Self {
            count: if weight > 0.0 { 1 } else { -1 },
            weight,
            inertia: weight * square,
            absolute_weight: weight.abs(),
            absolute_inertia: weight.abs() * square,
        }
    }

    /// Whether the sums have lost too many digits to cancellation.
    pub fn is_imprecise(&self) -> bool {
        self.weight < IMPRECISE_BELOW * self.absolute_weight
            || self.inertia < IMPRECISE_BELOW * self.absolute_inertia
    }

    #[inline(always)]
    fn add(&mut self, other: &Self) {
        self.count += other.count;
        self.weight += other.weight;
        self.inertia += other.inertia;
        self.absolute_weight += other.absolute_weight;
        self.absolute_inertia += other.absolute_inertia;
    }
}

/// The sums of all clusters.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClusterSums {
    pub clusters: Vec<ClusterTotals>,
    /// Σw(x − c), cluster after cluster.
    offsets: Vec<f64>,
    pub width: usize,
}

impl ClusterSums {
    /// The sums of no rows.
    pub fn empty(k: usize, width: usize) -> Self {
        Self { clusters: vec![ClusterTotals::default(); k], offsets: vec![0.0; k * width], width }
    }

    /// The sums of rows with the given labels.
    pub fn of_labels(
        rows: &Points,
        centres: &[f64],
        labels: &[u32],
        monitor: &Monitor,
    ) -> Result<Self> {
        let arrival = |row| Move { row, from: UNASSIGNED, to: labels[row] };
        Self::of(rows, centres, labels.len(), arrival, monitor)
    }

    /// The means of `k` clusters with the given labels, and the sums about them.
    pub fn about_means(
        rows: &Points,
        k: usize,
        labels: &[u32],
        monitor: &Monitor,
    ) -> Result<(Vec<f64>, Self)> {
        let mut members = vec![0; k];
        rows.positive_rows().for_each(|i| members[labels[i] as usize] = i);
        let mut means = rows.gather(&members)?;
        Self::of_labels(rows, &means, labels, monitor)?.recentre(&mut means, |_| 0.0);
        Self::of_labels(rows, &means, labels, monitor).map(|sums| (means, sums))
    }

    /// The sums of all rows as one cluster, about their mean.
    pub fn of_all(rows: &Points, monitor: &Monitor) -> Result<Self> {
        Self::about_means(rows, 1, &memory::zeros(rows.len)?, monitor).map(|(_, sums)| sums)
    }

    /// What `moves` add to the sums.
    pub fn of_moves(
        rows: &Points,
        centres: &[f64],
        moves: &[Move],
        monitor: &Monitor,
    ) -> Result<Self> {
        Self::of(rows, centres, moves.len(), |at| moves[at], monitor)
    }

    fn of(
        rows: &Points,
        centres: &[f64],
        count: usize,
        move_at: impl Fn(usize) -> Move + Sync,
        monitor: &Monitor,
    ) -> Result<Self> {
        let k = centres.len() / rows.width;
        if let Some(stored) = rows.sparse() {
            return Self::of_sparse(rows, stored, centres, (0..count).map(move_at), monitor);
        }
        let block = |moves: Range<usize>| {
            let mut sums = Self::empty(k, rows.width);
            match &rows.values {
                Values::F32(values) => sums.add_moves(rows, values, centres, moves, &move_at),
                Values::F64(values) => sums.add_moves(rows, values, centres, moves, &move_at),
                Values::Sparse(_) => {}
            }
            monitor.poll().map(|()| sums)
        };
        let block_len = blocks::rows_for(1 << 17, rows.width).min(4096).max(8 * k);
        blocks::summarise(count, block_len, block, |mut sums, other| {
            sums.add_sums(&other);
            sums
        })
    }

    /// A task takes a cluster, as sums for a block of rows would outweigh its values.
    ///
    /// If the rows that store column j weigh Wⱼ, the others add −cⱼ(W − Wⱼ) to its offset. W and Wⱼ are
    /// summed alike, so that is exactly 0 for a column that every row stores, as timestamps are.
    fn of_sparse(
        rows: &Points,
        stored: &Compressed,
        centres: &[f64],
        moves: impl Iterator<Item = Move>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let (width, index) = (rows.width, CentreIndex::new(centres, rows.width));
        let mut terms = vec![Vec::new(); centres.len() / width];
        for Move { row, from, to } in moves.filter(|moved| rows.weight(moved.row) > 0.0) {
            terms[to as usize].push((row, rows.weight(row)));
            terms
                .get_mut(from as usize)
                .into_iter()
                .for_each(|terms| terms.push((row, -rows.weight(row))));
        }
        let mut offsets = memory::zeros(centres.len())?;
        let of_cluster = |(cluster, offsets): (usize, &mut [f64])| {
            let (centre, mut totals) =
                (&centres[cluster * width..][..width], ClusterTotals::default());
            let mut stored_weights = memory::zeros::<f64>(width)?;
            for &(row, weight) in &terms[cluster] {
                totals.add(&ClusterTotals::of_row(
                    weight,
                    index.squared(stored.lane(row), centres, cluster),
                ));
                stored.lane(row).for_each(|j, x| {
                    offsets[j] += weight * (x - centre[j]);
                    stored_weights[j] += weight;
                });
            }
            if !terms[cluster].is_empty() {
                for ((offset, c), stored) in offsets.iter_mut().zip(centre).zip(stored_weights) {
                    *offset -= c * (totals.weight - stored);
                }
            }
            monitor.poll().map(|()| totals)
        };
        let clusters = parallel::try_map(offsets.chunks_mut(width).enumerate(), 1, of_cluster)?;
        Ok(Self { clusters, offsets, width })
    }

    fn add_moves<T: Float>(
        &mut self,
        rows: &Points,
        values: &[T],
        centres: &[f64],
        moves: Range<usize>,
        move_at: &impl Fn(usize) -> Move,
    ) {
        // Rows that move lie far apart in memory, so each is prefetched some rows ahead.
        let (width, ahead) = (self.width, 1 + 256 / self.width.max(16));
        vectorized(
            #[inline(always)]
            || {
                for at in moves.clone() {
                    let upcoming = move_at((at + ahead).min(moves.end - 1)).row * width;
                    for j in (0..width + 64 / size_of::<T>()).step_by(64 / size_of::<T>()) {
                        prefetch(values, upcoming + j.min(width - 1));
                    }
                    let Move { row, from, to } = move_at(at);
                    let (weight, x) = (rows.weight(row), &values[row * width..][..width]);
                    if weight > 0.0 {
                        self.add(x, weight, to as usize, centres);
                        if from != UNASSIGNED {
                            self.add(x, -weight, from as usize, centres);
                        }
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn add<T: Float>(&mut self, x: &[T], weight: f64, cluster: usize, centres: &[f64]) {
        let span = cluster * x.len()..(cluster + 1) * x.len();
        let (offsets, offsets_rest) = self.offsets[span.clone()].as_chunks_mut::<8>();
        let ((c, c_rest), (x, x_rest)) = (centres[span].as_chunks::<8>(), x.as_chunks::<8>());
        let mut square = 0.0;
        if !x.is_empty() {
            let mut squares = [0.0; 8];
            for ((offsets, &x), &c) in offsets.iter_mut().zip(x).zip(c) {
                for lane in 0..8 {
                    let gap = x[lane].into() - c[lane];
                    offsets[lane] += weight * gap;
                    squares[lane] += gap * gap;
                }
            }
            square = sum_of_eight(squares);
        }
        for ((offset, &x), c) in offsets_rest.iter_mut().zip(x_rest).zip(c_rest) {
            let gap = x.into() - c;
            *offset += weight * gap;
            square += gap * gap;
        }
        self.clusters[cluster].add(&ClusterTotals::of_row(weight, square));
    }

    /// Adds the sums of other rows about the same centres.
    pub fn add_sums(&mut self, other: &Self) {
        self.clusters.iter_mut().zip(&other.clusters).for_each(|(totals, other)| totals.add(other));
        add_scaled(&mut self.offsets, 1.0, &other.offsets);
    }

    /// Sets the sums of one cluster to zero.
    pub fn clear(&mut self, cluster: usize) {
        self.clusters[cluster] = ClusterTotals::default();
        self.offsets[cluster * self.width..][..self.width].fill(0.0);
    }

    /// The objective. Fails if it has overflowed.
    pub fn inertia(&self) -> Result<f64> {
        let inertia: f64 = self.clusters.iter().map(|cluster| cluster.inertia).sum();
        if inertia.is_finite() { Ok(inertia) } else { Err(Error::overflow()) }
    }

    /// Moves each centre to the mean of its rows, counting the old centre as a row of `prior_weight`.
    ///
    /// The sums follow: after a step δ they are Σw(x − c) − Wδ and
    /// Σw‖x − c‖² − 2δᵀΣw(x − c) + W‖δ‖².
    pub fn recentre(&mut self, centres: &mut [f64], prior_weight: impl Fn(usize) -> f64 + Sync) {
        let recentre = |index,
                        cluster: &mut ClusterTotals,
                        centre: &mut [f64],
                        offsets: &mut [f64]| {
            if cluster.count == 0 {
                return;
            }
            let (weight, mut gains) = (cluster.weight, [0.0; 8]);
            let total = weight + prior_weight(index);
            vectorized(
                #[inline(always)]
                || {
                    for (centre, offsets) in centre.chunks_mut(8).zip(offsets.chunks_mut(8)) {
                        for ((c, offset), gain) in centre.iter_mut().zip(offsets).zip(&mut gains) {
                            let moved = *c + *offset / total;
                            let step = moved - std::mem::replace(c, moved);
                            *gain += step * (2.0 * *offset - weight * step);
                            *offset -= weight * step;
                        }
                    }
                },
            );
            let gain = sum_of_eight(gains);
            cluster.inertia -= gain;
            cluster.absolute_inertia += gain.abs();
        };
        let spans = centres.chunks_mut(self.width).zip(self.offsets.chunks_mut(self.width));
        let clusters = self.clusters.iter_mut().zip(spans).enumerate();
        parallel::for_each(
            clusters,
            blocks::rows_for(1 << 16, self.width),
            |(index, (cluster, (centre, offsets)))| recentre(index, cluster, centre, offsets),
        );
    }
}
