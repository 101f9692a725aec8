//! The binned feature matrix, in feature groups.
//!
//! A narrow group has up to 64 columns of at most 256 bins, so that one row of it is one cache
//! line. A column of more bins is a wide group by itself. The columns of sparse input make a few sparse
//! groups, which come first.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use tuidao_core::matrix::Order;
use tuidao_core::ordered::key_f64;
use tuidao_core::prelude::*;
use tuidao_core::simd::{CACHE_LINE, before_cache_line, vectorized};
use tuidao_core::tree::predictor::EytzingerIndex;
use tuidao_core::{blocks, memory};

use super::binning::Bins;
use super::bundles::RowLayout;
use super::fixed_point::GradientPair;
use super::sparse_codes::{BinKey, SparseCodes};
use crate::Result;

/// The most rows in a shard: a row number takes two bytes, and a column stays in first-level cache.
pub const MAX_SHARD_ROWS: usize = 1 << 14;

/// The most columns in a group.
pub const MAX_GROUP_COLUMNS: usize = 64;

/// Sparse groups are what threads share out. Each costs a few bytes for every row, so they are few.
const SPARSE_GROUPS: usize = 8;
const MIN_SPARSE_BINS: usize = 1 << 13;

/// The rows that are encoded at once.
const BLOCK: usize = 256;

/// The bins of every column, and where each lies in a table and in a histogram.
pub struct BinLayout {
    pub columns: Vec<BinnedColumn>,
    pub groups: Vec<FeatureGroup>,
    /// For each sparse column, the value of the rows that it does not store.
    absent: Vec<f64>,
}

pub struct BinnedColumn {
    pub bins: Bins,
    pub group: usize,
    /// Its position among the group's columns.
    pub position: usize,
    /// Its bins in the group's histogram.
    pub span: Range<usize>,
    /// Its edges, if it is a narrow column of numbers.
    edge_index: Option<Box<EytzingerIndex>>,
}

impl BinnedColumn {
    /// Writes the bins of up to [`BLOCK`] values of a narrow column.
    fn encode(&self, values: &[f64], codes: &mut [u8]) {
        let Some(edge_index) = &self.edge_index else {
            return codes
                .iter_mut()
                .zip(values)
                .for_each(|(code, &v)| *code = self.bins.find(v) as u8);
        };
        // The last edge is above all values, so the largest key ranks in the bin for missing ones.
        let mut keys = [0; BLOCK];
        vectorized(
            #[inline(always)]
            || {
                for (slot, &value) in keys.iter_mut().zip(values) {
                    *slot = if value.is_nan() { i64::MAX } else { key_f64(value) };
                }
            },
        );
        edge_index.rank(&keys[..values.len()], codes);
    }
}

/// Adjacent columns that are stored together, and whose histograms are built together.
pub struct FeatureGroup {
    pub columns: Range<usize>,
    pub is_wide: bool,
    /// For a sparse group, the key of each bin. Empty for the others.
    pub keys: Vec<BinKey>,
    /// The length of its histogram.
    pub n_bins: usize,
    pub pool: Arc<HistogramPool>,
}

/// Histograms that are no longer in use, kept for reuse.
pub type HistogramPool = Mutex<Vec<Vec<GradientPair>>>;

impl FeatureGroup {
    pub fn is_sparse(&self) -> bool {
        !self.keys.is_empty()
    }
}

impl BinLayout {
    /// The first columns are sparse, one for each of the `absent` values.
    pub fn new(all: Vec<Bins>, absent: Vec<f64>) -> Self {
        let (mut columns, mut groups) = (Vec::with_capacity(all.len()), Vec::<FeatureGroup>::new());
        let n_sparse_bins: usize = all[..absent.len()].iter().map(|bins| bins.missing() + 1).sum();
        let sparse_group_bins =
            n_sparse_bins.div_ceil(SPARSE_GROUPS).clamp(MIN_SPARSE_BINS, 1 << 31);
        for (column, bins) in all.into_iter().enumerate() {
            let (len, absent) = (bins.missing() + 1, absent.get(column));
            let is_wide = bins.missing() > 255 && absent.is_none();
            let is_closed = |last: &FeatureGroup| match absent {
                Some(_) => last.n_bins >= sparse_group_bins,
                None => {
                    is_wide
                        || last.is_wide
                        || last.is_sparse()
                        || last.columns.len() == MAX_GROUP_COLUMNS
                }
            };
            if groups.last().is_none_or(is_closed) {
                groups.push(FeatureGroup {
                    columns: column..column,
                    is_wide,
                    keys: Vec::new(),
                    n_bins: 0,
                    pool: Arc::default(),
                });
            }
            let number = groups.len() - 1;
            let group = &mut groups[number];
            let span = group.n_bins..group.n_bins + len;
            let edge_index = match &bins {
                Bins::Edges(edges) if !is_wide && absent.is_none() => {
                    Some(Box::new(EytzingerIndex::new(
                        &edges.iter().map(|&edge| key_f64(edge)).collect::<Vec<_>>(),
                    )))
                }
                _ => None,
            };
            if let Some(&absent) = absent {
                group.keys.extend(BinKey::of_column(column, &bins, bins.find(absent)));
            }
            columns.push(BinnedColumn {
                bins,
                group: number,
                position: group.columns.len(),
                span,
                edge_index,
            });
            group.columns.end += 1;
            // Columns a multiple of 4 KiB apart would have their common bins fight over a cache set.
            group.n_bins += if len % 64 == 0 && absent.is_none() { len + 4 } else { len };
        }
        // Groups of a like size share a pool, so that one's buffer is still in the cache for the next.
        // A sparse group keeps its own, whose buffers must stay all zeros.
        let mut pools = HashMap::<_, Arc<HistogramPool>>::new();
        for group in groups.iter_mut().filter(|group| !group.is_sparse()) {
            group.pool = pools.entry(group.n_bins.next_power_of_two()).or_default().clone();
        }
        Self { columns, groups, absent }
    }

    /// The length of a histogram of all columns. A sparse group's varies, and counts as a short one.
    pub fn n_bins(&self) -> usize {
        let len = |group: &FeatureGroup| {
            if group.is_sparse() { group.n_bins.min(MIN_SPARSE_BINS) } else { group.n_bins }
        };
        self.groups.iter().map(len).sum()
    }

    /// The number of sparse columns.
    pub fn n_sparse(&self) -> usize {
        self.absent.len()
    }

    pub fn n_sparse_groups(&self) -> usize {
        self.groups.partition_point(FeatureGroup::is_sparse)
    }

    /// The bin of the rows that a sparse `column` does not store.
    pub fn absent_bin(&self, column: usize) -> usize {
        self.columns[column].bins.find(self.absent[column])
    }

    /// Those of `columns` that are not sparse.
    pub fn dense_columns(&self, columns: &[usize]) -> impl Iterator<Item = &BinnedColumn> {
        columns
            .iter()
            .filter(|&&column| column >= self.n_sparse())
            .map(|&column| &self.columns[column])
    }

    /// The bins of some `rows` of `x`, group by group. Only training rows have `row_layouts`, and are
    /// also laid out by row.
    pub fn encode(
        &self,
        x: &Matrix,
        rows: Range<usize>,
        row_layouts: Option<&[RowLayout]>,
    ) -> Result<Vec<BinCodes>> {
        let (n, mut scratch) = (rows.len(), Vec::new());
        let encode_group = |(number, group): (usize, &FeatureGroup)| {
            if group.is_sparse() {
                return SparseCodes::new(
                    x,
                    rows.clone(),
                    group.columns.clone(),
                    |column, value| {
                        let BinnedColumn { bins, span, .. } = &self.columns[column];
                        let bin = span.start + bins.find(value);
                        (!group.keys[bin].is_absent()).then_some(bin as u32)
                    },
                )
                .map(BinCodes::Sparse);
            }
            let columns = &self.columns[group.columns.clone()];
            if group.is_wide {
                let values = x.block(rows.clone(), group.columns.clone(), x.order(), &mut scratch);
                let codes = values.iter().map(|&v| columns[0].bins.find(v) as u16);
                return memory::collect(codes).map(BinCodes::Wide);
            }
            let row_layout = row_layouts.map(|all| &all[number]);
            let stride = row_layout.map_or(0, RowLayout::stride);
            let mut by_column = memory::zeros(n * (columns.len() - 1) + MAX_SHARD_ROWS)?;
            let mut by_row = AlignedBytes::zeros(n * stride)?;
            for block in blocks::ranges(0..n, BLOCK) {
                let source = rows.start + block.start..rows.start + block.end;
                let values =
                    x.block(source, group.columns.clone(), Order::ColumnMajor, &mut scratch);
                for (column, values) in columns.iter().zip(values.chunks_exact(block.len())) {
                    let codes = &mut by_column[column.position * n..][block.clone()];
                    column.encode(values, codes);
                    if let Some(row_layout) = row_layout {
                        row_layout.write(
                            column.position,
                            codes,
                            &mut by_row.as_mut()[block.start * stride..],
                        );
                    }
                }
            }
            Ok(BinCodes::Narrow { by_row, by_column })
        };
        self.groups.iter().enumerate().map(encode_group).collect()
    }
}

/// The bins of some rows in one group.
pub enum BinCodes {
    /// Histograms read whole rows, and partitions one column, so both orders are kept.
    Narrow {
        by_row: AlignedBytes,
        /// With padding, so that any row number of a shard can index any column.
        by_column: Vec<u8>,
    },
    Wide(Vec<u16>),
    Sparse(SparseCodes),
}

/// A layout in a message: just what it is made from.
pub mod as_bins {
    use std::sync::Arc;

    use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

    use super::{BinLayout, Bins};

    pub fn serialize<S: Serializer>(
        layout: &Arc<BinLayout>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        let bins: Vec<&Bins> = layout.columns.iter().map(|column| &column.bins).collect();
        (bins, &layout.absent).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Arc<BinLayout>, D::Error> {
        let (bins, absent): (Vec<Bins>, Vec<f64>) = Deserialize::deserialize(deserializer)?;
        let is_sound = absent.len() <= bins.len();
        is_sound
            .then(|| BinLayout::new(bins, absent).into())
            .ok_or(de::Error::custom("too few bins"))
    }
}

/// Bytes that start on a cache line.
pub struct AlignedBytes {
    bytes: Vec<u8>,
    used: Range<usize>,
}

impl AlignedBytes {
    /// The bytes to allocate beyond those in use.
    pub const PADDING: usize = CACHE_LINE - 1;

    pub fn zeros(len: usize) -> Result<Self> {
        memory::zeros(len + Self::PADDING).map(Self::within)
    }

    /// All but [`PADDING`](Self::PADDING) of `bytes`.
    pub fn within(bytes: Vec<u8>) -> Self {
        let start = before_cache_line(&bytes);
        Self { used: start..start + bytes.len() - Self::PADDING, bytes }
    }
}

impl AsRef<[u8]> for AlignedBytes {
    fn as_ref(&self) -> &[u8] {
        &self.bytes[self.used.clone()]
    }
}

impl AsMut<[u8]> for AlignedBytes {
    fn as_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[self.used.clone()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_dense_groups_share_buffers() {
        // Two sparse groups and two dense ones, all of 8,192 to 16,384 bins.
        let layout =
            BinLayout::new(vec![Bins::Categories((0..200).collect()); 82 + 128], vec![0.0; 82]);
        let sharers = layout.groups.iter().map(|group| Arc::strong_count(&group.pool));
        assert_eq!(Vec::from_iter(sharers), [1, 1, 2, 2]);
    }
}
