//! A node's gradient histogram: G and H in each bin of each column.

use std::sync::Arc;

use tuidao_core::simd::vectorized;
use tuidao_core::{memory, parallel};

use super::accumulate::PADDING_BINS;
use super::binned::{BinnedColumn, FeatureGroup, HistogramPool};
use super::fixed_point::GradientPair;
use super::sparse_histogram::SparseHistogram;
use crate::Result;

/// The size of a bin in a message.
pub const BIN_BYTES: usize = size_of::<GradientPair>();

/// The bins of each feature group. A group of which the tree uses no column is empty.
pub type Histogram = Vec<GroupHistogram>;

/// For each feature group, the work that gives its bins. They are best used at once, while in the cache.
pub type PendingHistogram<'a> = Vec<Box<dyn FnOnce() -> Result<GroupHistogram> + Send + 'a>>;

/// The bins of one feature group, which return to the group's pool when dropped.
///
/// The allocator would hand blocks this large back to the system, and fault them in again.
pub struct GroupHistogram {
    pub(super) bins: Vec<GradientPair>,
    /// What a sparse group has in their place.
    pub sparse: Option<SparseHistogram>,
    pool: Arc<HistogramPool>,
}

impl GroupHistogram {
    /// It has `n_bins` bins, which are at least those of `group`.
    pub fn zeros(group: &FeatureGroup, n_bins: usize) -> Result<Self> {
        let mut bins = group.pool.lock().ok().and_then(|mut pool| pool.pop()).unwrap_or_default();
        bins.clear();
        if bins.capacity() < n_bins + PADDING_BINS {
            bins = memory::with_capacity(n_bins + PADDING_BINS)?;
        }
        bins.resize(n_bins + PADDING_BINS, GradientPair::default());
        Ok(Self { bins, sparse: None, pool: group.pool.clone() })
    }

    pub fn unused(group: &FeatureGroup) -> Self {
        Self { bins: Vec::new(), sparse: None, pool: group.pool.clone() }
    }

    /// Appends the bins of a column to `bytes`.
    pub fn write(&self, column: &BinnedColumn, bytes: &mut Vec<u8>) {
        let pair = |bin: &GradientPair| {
            bytemuck::cast::<_, [u8; BIN_BYTES]>([bin.g, bin.h].map(i64::to_le))
        };
        bytes.extend(self.of(column).iter().flat_map(pair));
    }

    /// Takes the bins of a column off the front of `bytes`, and adds them to its own.
    pub fn add_from_bytes(&mut self, column: &BinnedColumn, bytes: &mut &[u8]) {
        let (front, rest) = bytes.split_at(BIN_BYTES * column.span.len());
        for (bin, &pair) in
            self.bins[column.span.clone()].iter_mut().zip(front.as_chunks::<BIN_BYTES>().0)
        {
            let [g, h] = bytemuck::cast::<_, [i64; 2]>(pair).map(i64::from_le);
            *bin += GradientPair { g, h };
        }
        *bytes = rest;
    }

    /// The bins of one of the group's columns; the last holds the missing values.
    pub fn of(&self, column: &BinnedColumn) -> &[GradientPair] {
        &self.bins[column.span.clone()]
    }

    /// Adds the bins of other rows.
    pub fn add(&mut self, other: &Self) {
        combine(&mut self.bins, &other.bins, |a, b| a + b);
        self.sparse.iter_mut().zip(&other.sparse).for_each(|(sum, other)| sum.add(other));
    }

    /// Turns a parent's bins into those of the sibling of `child`.
    pub fn subtract(&mut self, child: &Self) {
        combine(&mut self.bins, &child.bins, |a, b| a - b);
        self.sparse
            .iter_mut()
            .zip(&child.sparse)
            .for_each(|(parent, child)| parent.subtract(child));
    }
}

impl Drop for GroupHistogram {
    fn drop(&mut self) {
        if let (Ok(mut pool), false) = (self.pool.lock(), self.bins.is_empty()) {
            pool.push(std::mem::take(&mut self.bins));
        }
    }
}

fn combine(
    bins: &mut [GradientPair],
    other: &[GradientPair],
    operation: impl Fn(GradientPair, GradientPair) -> GradientPair,
) {
    vectorized(
        #[inline(always)]
        || {
            for (bin, &other) in bins.iter_mut().zip(other) {
                *bin = operation(*bin, other);
            }
        },
    );
}

/// The bins of all groups.
pub fn build(pending: PendingHistogram) -> Result<Histogram> {
    parallel::try_map(pending, 1, |build| build())
}
