//! K-Means' requests for rows that are not in memory, and each batch's response.
//!
//! A batch keeps no labels between passes. It needs none: a row's label is its nearest centre,
//! unless it is one of the few that were relocated to an empty cluster. Whether any label has changed
//! shows in a checksum of them all.

use serde::{Deserialize, Serialize};
use tuidao_core::sparse::RowSample;
use tuidao_core::stream::{CheckedBatch, Merge, Request};
use tuidao_core::{Monitor, Result, random};

use super::backend::{DistantRow, KMeansBackend, keep_farthest};
use super::coreset;
use super::in_memory::InMemory;
use super::sums::{ClusterSums, Move};
use crate::points::{Points, RowMajorCopy, Scaling};

/// A row among all batches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RowId {
    batch: usize,
    row: usize,
}

/// What K-Means asks of a [`BatchSource`](tuidao_core::stream::BatchSource).
#[derive(Debug, Serialize, Deserialize)]
pub struct KMeansRequest {
    pub(super) scaling: Scaling,
    pub(super) query: Query,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Query {
    DataStats,
    /// Each row, with the probability `per_row` + `per_weight` · w.
    Sample {
        per_row: f64,
        per_weight: f64,
        seed: u64,
    },
    /// The sums about the assignment's centres, or about others.
    Sums(Assignment, Option<Vec<f64>>),
    /// The k rows that are farthest from their centres.
    Farthest(Assignment),
    Coreset {
        assignment: Assignment,
        sensitivities: coreset::Sensitivities,
        seed: u64,
    },
}

/// All that it takes to label any row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment {
    pub centres: Vec<f64>,
    pub relocated: Vec<Move<RowId>>,
}

/// What was not asked for is empty.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct KMeansResponse {
    pub stats: Option<DataStats>,
    pub sums: Option<ClusterSums>,
    /// A checksum of the labels.
    pub checksum: u64,
    pub distant: Vec<DistantRow<RowId>>,
    /// How many of the distant rows a merge keeps.
    max_distant: usize,
    pub sample: RowSample,
    pub sample_weights: Vec<f64>,
}

/// The number and weight of the rows of positive weight, and their bounding box.
#[derive(Debug, Serialize, Deserialize)]
pub struct DataStats {
    pub n_rows: usize,
    pub total_weight: f64,
    pub max_weight: f64,
    pub low: Vec<f64>,
    pub high: Vec<f64>,
}

impl Request for KMeansRequest {
    const KIND: &'static str = "k-means";
    type Summary = KMeansResponse;

    fn summarise(&self, batch: &CheckedBatch, monitor: &Monitor) -> Result<KMeansResponse> {
        let (copy, index) = (&mut RowMajorCopy::default(), batch.index);
        let rows =
            Points::new(batch.table.x, batch.table.weights, copy)?.with_scaling(self.scaling)?;
        rows.in_pool(|| self.query.respond(&rows, index, monitor))
    }
}

impl Query {
    fn respond(&self, rows: &Points, index: usize, monitor: &Monitor) -> Result<KMeansResponse> {
        let mut response = KMeansResponse::default();
        let rng = |seed: &u64| random::stream(*seed, &[index as u64]);
        let sampled = |(kept, sample_weights): (Vec<usize>, Vec<f64>)| {
            rows.sample(&kept).map(|sample| KMeansResponse {
                sample,
                sample_weights,
                ..Default::default()
            })
        };
        match self {
            Self::DataStats => response.stats = Some(DataStats::of(rows)),
            Self::Sample { per_row, per_weight, seed } => {
                let probability = |i| per_row + per_weight * rows.weight(i);
                response = sampled(coreset::poisson_sample(rows, probability, &mut rng(seed)))?;
            }
            Self::Sums(assignment, about) => {
                let labels = assignment.of(rows, index, monitor)?.labels;
                let about = about.as_ref().unwrap_or(&assignment.centres);
                response.sums = Some(ClusterSums::of_labels(rows, about, &labels, monitor)?);
                let add_label = |sum, i: usize| random::hash(sum, &[labels[i].into()]);
                response.checksum = rows.positive_rows().fold(index as u64, add_label);
            }
            Self::Farthest(assignment) => {
                let k = assignment.centres.len() / rows.width;
                let distant = assignment.of(rows, index, monitor)?.farthest(&assignment.centres)?;
                let with_batch = |DistantRow { row, from, squared_distance }| DistantRow {
                    row: RowId { batch: index, row },
                    from,
                    squared_distance,
                };
                response.distant = distant.into_iter().map(with_batch).collect();
                response.max_distant = k;
            }
            Self::Coreset { assignment, sensitivities, seed } => {
                let backend = assignment.of(rows, index, monitor)?;
                response =
                    sampled(sensitivities.draw(&backend, &assignment.centres, &mut rng(seed))?)?;
            }
        }
        Ok(response)
    }
}

impl Assignment {
    fn of<'a>(
        &self,
        rows: &'a Points<'a>,
        index: usize,
        monitor: &'a Monitor,
    ) -> Result<InMemory<'a>> {
        let mut backend = InMemory::new(rows, &self.centres, monitor)?;
        for &Move { row: RowId { batch, row }, to, .. } in &self.relocated {
            if batch == index && row < rows.len {
                backend.labels[row] = to;
            }
        }
        Ok(backend)
    }
}

impl DataStats {
    fn of(rows: &Points) -> Self {
        let ([low, high], weights) =
            (rows.bounding_box(), || rows.positive_rows().map(|i| rows.weight(i)));
        let (total_weight, max_weight) = (weights().sum(), weights().fold(0.0, f64::max));
        Self { n_rows: weights().count(), total_weight, max_weight, low, high }
    }
}

impl Merge for DataStats {
    fn merge(&mut self, later: Self) -> Result<()> {
        self.n_rows += later.n_rows;
        self.total_weight += later.total_weight;
        self.max_weight = self.max_weight.max(later.max_weight);
        self.low.iter_mut().zip(later.low).for_each(|(edge, low)| *edge = edge.min(low));
        self.high.iter_mut().zip(later.high).for_each(|(edge, high)| *edge = edge.max(high));
        Ok(())
    }
}

impl Merge for ClusterSums {
    fn merge(&mut self, later: Self) -> Result<()> {
        self.add_sums(&later);
        Ok(())
    }
}

impl Merge for KMeansResponse {
    fn merge(&mut self, later: Self) -> Result<()> {
        self.checksum = self.checksum.wrapping_add(later.checksum);
        self.distant.extend(later.distant);
        keep_farthest(&mut self.distant, self.max_distant);
        self.sample.append(later.sample)?;
        self.sample_weights.extend(later.sample_weights);
        self.stats.merge(later.stats)?;
        self.sums.merge(later.sums)
    }
}
