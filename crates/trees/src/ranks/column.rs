//! One feature's ranks, in the narrowest integers that hold them.

use tuidao_core::matrix::SparseVector;
use tuidao_core::prelude::ColumnKind;
use tuidao_core::simd::prefetch;

use super::order::{self, MISSING};
use crate::sample::Sample;

pub struct Column {
    /// The rank of each row.
    pub(super) cells: Cells,
    /// Whether the cells hold each rank less 1, so that 256 values and no missing one fit a byte.
    pub(super) is_offset: bool,
    /// The value of each rank.
    pub values: Vec<f64>,
    pub kind: ColumnKind,
}

pub(super) enum Cells {
    Byte(Vec<u8>),
    Short(Vec<u16>),
    Long(Vec<u32>),
    /// The rank of 0, and the rows that have another, each with that.
    Sparse(u32, Vec<[u32; 2]>),
}

impl Column {
    pub(super) fn new(cells: &[f64], kind: ColumnKind) -> Self {
        let (ranks, values) = order::rank(cells);
        let is_offset = values.len() == 0x101 && !ranks.contains(&MISSING);
        let cells = match values.len() {
            _ if is_offset => Cells::Byte(ranks.iter().map(|&rank| (rank - 1) as u8).collect()),
            ..=0x100 => Cells::Byte(ranks.iter().map(|&rank| rank as u8).collect()),
            0x101..=0x1_0000 => Cells::Short(ranks.iter().map(|&rank| rank as u16).collect()),
            _ => Cells::Long(ranks),
        };
        Self { cells, is_offset, values, kind }
    }

    /// A column of a sparse table of `n_rows`.
    pub(super) fn of_sparse(stored: SparseVector, n_rows: usize, kind: ColumnKind) -> Self {
        let (rows, mut cells): (Vec<usize>, Vec<f64>) =
            stored.iter().filter(|entry| entry.1 != 0.0).unzip();
        let has_zero = cells.len() < n_rows;
        cells.extend(has_zero.then_some(0.0));
        let (ranks, values) = order::rank(&cells);
        let zero = if has_zero { ranks[rows.len()] } else { MISSING };
        let entries = rows.into_iter().zip(ranks).map(|(row, rank)| [row as u32, rank]).collect();
        Self { cells: Cells::Sparse(zero, entries), is_offset: false, values, kind }
    }

    /// The rank of 0, and the other rows with their ranks, if the column is sparse.
    pub fn sparse(&self) -> Option<(u32, &[[u32; 2]])> {
        if let Cells::Sparse(zero, entries) = &self.cells { Some((*zero, entries)) } else { None }
    }

    pub(super) fn gather(&self, samples: &[Sample], out: &mut [u32]) {
        fn gather<C: Copy + Into<u32>>(cells: &[C], samples: &[Sample], out: &mut [u32]) {
            for (out, sample) in out.iter_mut().zip(samples) {
                *out = cells[sample.row as usize].into();
            }
        }
        match &self.cells {
            Cells::Byte(cells) => gather(cells, samples, out),
            Cells::Short(cells) => gather(cells, samples, out),
            Cells::Long(cells) => gather(cells, samples, out),
            Cells::Sparse(zero, entries) => {
                // A node's rows mostly rise, so each search starts where the last ended.
                let mut at = 0;
                for (out, sample) in out.iter_mut().zip(samples) {
                    if at > 0 && entries[at - 1][0] >= sample.row {
                        at = 0;
                    }
                    if entries.get(at).is_some_and(|entry| entry[0] < sample.row) {
                        at += entries[at..].partition_point(|entry| entry[0] < sample.row);
                    }
                    *out = entries
                        .get(at)
                        .filter(|entry| entry[0] == sample.row)
                        .map_or(*zero, |entry| entry[1]);
                }
            }
        }
    }

    pub(super) fn prefetch(&self, samples: &[Sample]) {
        let rows = samples.iter().map(|sample| sample.row as usize);
        match &self.cells {
            Cells::Byte(cells) => rows.for_each(|row| prefetch(cells, row)),
            Cells::Short(cells) => rows.for_each(|row| prefetch(cells, row)),
            Cells::Long(cells) => rows.for_each(|row| prefetch(cells, row)),
            Cells::Sparse(..) => {}
        }
    }

    /// Starts to load the values of `samples`, whose ranks should be at hand.
    pub(super) fn prefetch_values(&self, samples: &[Sample]) {
        let rows = samples.iter().map(|sample| sample.row as usize);
        let fetch = |rank: usize| prefetch(&self.values, rank);
        match &self.cells {
            Cells::Byte(cells) => rows.for_each(|row| fetch(cells[row].into())),
            Cells::Short(cells) => rows.for_each(|row| fetch(cells[row].into())),
            Cells::Long(cells) => rows.for_each(|row| fetch(cells[row] as usize)),
            Cells::Sparse(..) => {}
        }
    }

    /// The midpoint of two ranks' values, or the lower one if no float lies between them.
    pub fn midpoint(&self, below: u32, above: u32) -> f64 {
        let (low, high) = (self.values[below as usize], self.values[above as usize]);
        let middle = low / 2.0 + high / 2.0;
        if (low..high).contains(&middle) { middle } else { low }
    }
}
