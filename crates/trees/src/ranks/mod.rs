//! Features as ranks.
//!
//! A split depends only on the order of a column's values. So each column is sorted once, and every
//! value is replaced by its rank among the distinct values: 1 for the least, and 0 for NaN. Nothing
//! is lost, and most real columns then fit in one or two bytes a row.

mod by_row;
mod order;

use by_row::ByRow;
use rayon::prelude::*;
use tuidao_core::matrix::{Missing, Order};
use tuidao_core::prelude::*;
use tuidao_core::simd::prefetch;
use tuidao_core::{Error, Result, blocks};

use crate::sample::Sample;

/// The rank of a missing value.
pub const MISSING: u32 = 0;

pub struct Column {
    /// The rank of each row.
    cells: Cells,
    /// Whether the cells hold each rank less 1, so that 256 values and no missing one fit a byte.
    lowered: bool,
    /// The value of each rank.
    pub values: Vec<f64>,
    pub kind: ColumnKind,
}

enum Cells {
    Byte(Vec<u8>),
    Short(Vec<u16>),
    Long(Vec<u32>),
}

/// The ranks of a table.
pub struct Ranks {
    pub columns: Vec<Column>,
    by_row: Option<ByRow>,
}

impl Ranks {
    pub fn new(x: &Matrix, monitor: &Monitor) -> Result<Self> {
        let columns = rank_columns(x, monitor)?;
        Ok(Self { by_row: ByRow::new(&columns, x.nrows()), columns })
    }

    /// Writes the rank of each of `samples` in `feature` to `out`.
    pub fn gather(&self, feature: usize, samples: &[Sample], out: &mut [u32]) {
        let column = &self.columns[feature];
        match self.rows_for(samples) {
            Some(by_row) => by_row.gather(feature, samples, out),
            None => column.gather(samples, out),
        }
        if column.lowered {
            out.iter_mut().for_each(|rank| *rank += 1);
        }
    }

    /// Starts to load the ranks of `samples` in `feature`.
    pub fn prefetch(&self, feature: usize, samples: &[Sample]) {
        // Up to this size a node's rows lie too far apart for the processor to foresee them.
        const SPARSE_ROWS: usize = 1024;
        if samples.len() <= SPARSE_ROWS && self.rows_for(samples).is_none() {
            self.columns[feature].prefetch(samples);
        }
    }

    fn rows_for(&self, samples: &[Sample]) -> Option<&ByRow> {
        self.by_row.as_ref().filter(|by_row| samples.len() <= by_row.most_rows)
    }
}

/// Checks the values of `x`, and ranks each of its columns.
fn rank_columns(x: &Matrix, monitor: &Monitor) -> Result<Vec<Column>> {
    // A node is numbered in 32 bits, and a column in 28.
    let n = x.nrows();
    if n >= 1 << 31 || x.ncols() >= 1 << 28 {
        return Err(Error::input("a tree takes fewer than 2³¹ rows and 2²⁸ columns; sample them"));
    }
    x.check_values(Missing::Allowed)?;
    // Neighbouring columns share the cache lines of a row-major table, so they are read together.
    let groups: Vec<_> = blocks::ranges(0..x.ncols(), ((1 << 20) / n).clamp(1, 16)).collect();
    let rank_group = |scratch: &mut Vec<f64>, group: std::ops::Range<usize>| {
        let block = x.block(0..n, group.clone(), Order::ColumnMajor, scratch);
        let rank = |(j, values): (usize, &[f64])| {
            monitor.poll()?;
            let kind = x.kinds().map_or(ColumnKind::Number, |kinds| kinds[j]);
            if kind == ColumnKind::Category {
                check_codes(values, j)?;
            }
            Ok(Column::new(values, kind))
        };
        group.zip(block.chunks_exact(n)).map(rank).collect::<Vec<_>>()
    };
    let ranked: Vec<_> = groups.into_par_iter().map_init(Vec::new, rank_group).collect();
    ranked.into_iter().flatten().collect()
}

fn check_codes(values: &[f64], column: usize) -> Result<()> {
    match values.iter().position(|&value| !value.is_nan() && f64::from(value as u32) != value) {
        None => Ok(()),
        Some(row) => Err(Error::input(format!(
            "x has {} at row {row}, column {column}, which is a category; code categories as \
             0, 1, 2 and so on, and missing ones as NaN",
            values[row]
        ))),
    }
}

impl Column {
    fn new(cells: &[f64], kind: ColumnKind) -> Self {
        let (ranks, values) = order::rank(cells);
        let lowered = values.len() == 0x101 && !ranks.contains(&MISSING);
        let cells = match values.len() {
            _ if lowered => Cells::Byte(ranks.iter().map(|&rank| (rank - 1) as u8).collect()),
            ..=0x100 => Cells::Byte(ranks.iter().map(|&rank| rank as u8).collect()),
            0x101..=0x1_0000 => Cells::Short(ranks.iter().map(|&rank| rank as u16).collect()),
            _ => Cells::Long(ranks),
        };
        Self { cells, lowered, values, kind }
    }

    fn gather(&self, samples: &[Sample], out: &mut [u32]) {
        fn gather<C: Copy + Into<u32>>(cells: &[C], samples: &[Sample], out: &mut [u32]) {
            for (out, sample) in out.iter_mut().zip(samples) {
                *out = cells[sample.row as usize].into();
            }
        }
        match &self.cells {
            Cells::Byte(cells) => gather(cells, samples, out),
            Cells::Short(cells) => gather(cells, samples, out),
            Cells::Long(cells) => gather(cells, samples, out),
        }
    }

    fn prefetch(&self, samples: &[Sample]) {
        let rows = samples.iter().map(|sample| sample.row as usize);
        match &self.cells {
            Cells::Byte(cells) => rows.for_each(|row| prefetch(cells, row)),
            Cells::Short(cells) => rows.for_each(|row| prefetch(cells, row)),
            Cells::Long(cells) => rows.for_each(|row| prefetch(cells, row)),
        }
    }

    /// The midpoint of two ranks' values, or the lower one if no float lies between them.
    pub fn midpoint(&self, below: u32, above: u32) -> f64 {
        let (low, high) = (self.values[below as usize], self.values[above as usize]);
        let middle = low / 2.0 + high / 2.0;
        if (low..high).contains(&middle) { middle } else { low }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_copies_give_each_row_its_own_value() {
        // Around the most that one and two bytes hold, with and without missing values.
        const LEVELS: [usize; 6] = [3, 255, 256, 257, 65_535, 65_536];
        let (n, p) = (70_001, 6 * LEVELS.len());
        let cell = |i: usize, j: usize| match (i, j / LEVELS.len() % 2) {
            (0, 1) => f64::NAN,
            _ => ((i * 11 + j) % LEVELS[j % LEVELS.len()]) as f64,
        };
        let x = DMatrix::from_fn(n, p, cell);
        let ranks = Ranks::new(&x.as_matrix().unwrap(), &Monitor::default()).unwrap();
        assert!(matches!(ranks.columns[2].cells, Cells::Byte(_)));
        for (step, by_row) in [(1, false), (35, true)] {
            let sample = |row| Sample { row, ..Sample::default() };
            let samples: Vec<Sample> = (0..n as u32).step_by(step).map(sample).collect();
            assert_eq!(ranks.rows_for(&samples).is_some(), by_row);
            let mut keys = vec![0; samples.len()];
            for (j, column) in ranks.columns.iter().enumerate() {
                ranks.gather(j, &samples, &mut keys);
                for (&key, sample) in keys.iter().zip(&samples) {
                    let expected = x[(sample.row as usize, j)];
                    assert_eq!(column.values[key as usize].to_bits(), expected.to_bits());
                }
            }
        }
    }
}
