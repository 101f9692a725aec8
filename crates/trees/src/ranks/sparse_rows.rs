//! The ranks of a sparse table, row after row.

use tuidao_core::{Result, memory};

use super::column::Column;
use crate::sample::Sample;

/// Each row's features and ranks, but for zeros. The sparse columns are the first.
pub(super) struct SparseRowRanks {
    pub starts: Vec<usize>,
    pub entries: Vec<[u32; 2]>,
    pub n_columns: usize,
}

impl SparseRowRanks {
    pub fn new(columns: &[Column], n_rows: usize) -> Result<Option<Self>> {
        let lists = || columns.iter().map_while(Column::sparse).map(|column| column.1);
        if lists().next().is_none() {
            return Ok(None);
        }
        // A row's count goes two places on, so that filling it leaves its end one place on.
        let mut starts = memory::zeros::<usize>(n_rows + 2)?;
        lists().flatten().for_each(|entry| starts[entry[0] as usize + 2] += 1);
        (2..starts.len()).for_each(|row| starts[row] += starts[row - 1]);
        let mut entries = memory::zeros(starts[n_rows + 1])?;
        for (list, feature) in lists().zip(0..) {
            for &[row, rank] in list {
                entries[starts[row as usize + 1]] = [feature, rank];
                starts[row as usize + 1] += 1;
            }
        }
        Ok(Some(Self { starts, entries, n_columns: lists().count() }))
    }

    pub fn of(&self, sample: &Sample) -> &[[u32; 2]] {
        &self.entries[self.starts[sample.row as usize]..self.starts[sample.row as usize + 1]]
    }
}
