//! The bins of sparse columns: for each row, only those that differ from the bin of an absent value.

use std::ops::Range;

use tuidao_core::matrix::Order;
use tuidao_core::memory;
use tuidao_core::prelude::Matrix;

use super::binning::Bins;
use crate::Result;

/// A bin of a sparse column, with all that a scan needs to know of it. Keys order as their bins do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BinKey(pub u64);

impl BinKey {
    const ABOVE_ABSENT: u64 = 1;
    const ABSENT: u64 = 2;
    const UNORDERED: u64 = 4;
    const FLAG_BITS: u32 = 3;

    /// The keys of a `column`'s bins, of which `absent` holds the values that are not stored.
    pub fn of_column(column: usize, bins: &Bins, absent: usize) -> impl Iterator<Item = Self> {
        let missing = bins.missing();
        let has_order = matches!(bins, Bins::Edges(_)) && absent != missing;
        (0..=missing).map(move |bin| {
            let flags = u64::from(bin > absent) * Self::ABOVE_ABSENT
                + u64::from(bin == absent) * Self::ABSENT
                + u64::from(!has_order || bin == missing) * Self::UNORDERED;
            Self((column as u64) << 32 | (bin as u64) << Self::FLAG_BITS | flags)
        })
    }

    pub fn column(self) -> usize {
        (self.0 >> 32) as usize
    }

    pub fn bin(self) -> usize {
        (self.0 as u32 >> Self::FLAG_BITS) as usize
    }

    pub fn is_absent(self) -> bool {
        self.0 & Self::ABSENT != 0
    }

    pub fn is_above_absent(self) -> bool {
        self.0 & Self::ABOVE_ABSENT != 0
    }

    /// Whether its column can be split otherwise than by a threshold: it is a category, or has missing values.
    pub fn is_unordered(self) -> bool {
        self.0 & Self::UNORDERED != 0
    }
}

/// For each row of a shard, its rising bins in one group's histogram.
pub struct SparseCodes {
    starts: Vec<usize>,
    bins: Vec<u32>,
}

impl SparseCodes {
    /// Those of some `rows` and `columns` of `x`, where `bin(column, value)` is `None` for an absent one.
    pub fn new(
        x: &Matrix,
        rows: Range<usize>,
        columns: Range<usize>,
        bin: impl Fn(usize, f64) -> Option<u32>,
    ) -> Result<Self> {
        let stored = x.leading_sparse().map(|sparse| sparse.rows()).transpose()?;
        let (mut starts, mut bins, scratch) =
            (memory::with_capacity(rows.len() + 1)?, Vec::new(), &mut Vec::new());
        starts.push(0);
        for row in rows {
            if let Some(stored) = stored {
                let values = stored.lane(row).within(columns.clone());
                memory::reserve(&mut bins, values.indices().len())?;
                values.for_each(|column, value| bins.extend(bin(column, value)));
            } else {
                let values =
                    x.block::<f64>(row..row + 1, columns.clone(), Order::RowMajor, scratch);
                memory::reserve(&mut bins, values.len())?;
                bins.extend(
                    columns.clone().zip(values).filter_map(|(column, &value)| bin(column, value)),
                );
            }
            starts.push(bins.len());
        }
        bins.shrink_to_fit();
        Ok(Self { starts, bins })
    }

    #[inline(always)]
    pub fn of(&self, row: usize) -> &[u32] {
        &self.bins[self.starts[row]..self.starts[row + 1]]
    }

    /// The bin of `row` in the column whose bins are `span`, unless it is absent.
    #[inline(always)]
    pub fn find(&self, row: usize, span: &Range<usize>) -> Option<usize> {
        let bins = self.of(row);
        let bin = *bins.get(bins.partition_point(|&bin| (bin as usize) < span.start))? as usize;
        (bin < span.end).then(|| bin - span.start)
    }
}
