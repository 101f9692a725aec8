//! Features as dense ranks, sorted once for all nodes and trees.
//!
//! A split depends only on the order of a column's values. So each column is sorted once, and every
//! value is replaced by its rank among the distinct values: 1 for the least, and 0 for NaN. Nothing
//! is lost, and most real columns then fit in one or two bytes a row. A sparse column keeps the ranks of
//! its stored values alone.

mod column;
mod order;
mod row_major;
mod sparse_node;
mod sparse_rows;

pub use column::Column;
pub use order::MISSING;
use row_major::RowMajorRanks;
pub use sparse_node::SparseNode;
use sparse_rows::SparseRowRanks;
use tuidao_core::matrix::{Missing, Order};
use tuidao_core::prelude::*;
use tuidao_core::simd::prefetch;
use tuidao_core::{Error, Result, blocks, memory, parallel};

use crate::sample::Sample;

/// How many features ahead of the search [`Ranks::prefetch`] looks.
pub const LOOKAHEAD: usize = 4;

/// The most that ranking a column allocates for a row: a sort key, the value and two ranks.
const BYTES_PER_ROW: usize = 16 + 8 + 2 * 4;

/// The values that are copied from the table at once, and the most columns: two cache lines of `f64`.
const GROUP_CELLS: usize = 1 << 20;
const GROUP_COLUMNS: usize = 16;

/// A sparse table stays so if fewer than one value in this many is stored. Otherwise a byte or two for
/// each cell is as small, and faster.
const SPARSE_FROM: usize = 8;

/// The ranks of a table.
pub struct Ranks {
    pub columns: Vec<Column>,
    row_major: Option<RowMajorRanks>,
    /// The sparse columns, if there are any, row after row.
    sparse_rows: Option<SparseRowRanks>,
}

impl Ranks {
    pub fn new(x: &Matrix, monitor: &Monitor) -> Result<Self> {
        let columns = rank_columns(x, monitor)?;
        let sparse_rows = SparseRowRanks::new(&columns, x.nrows())?;
        Ok(Self { row_major: RowMajorRanks::new(&columns, x.nrows()), sparse_rows, columns })
    }

    pub fn is_sparse(&self) -> bool {
        self.sparse_rows.is_some()
    }

    /// Writes the rank of each of `samples` in `feature` to `out`.
    pub fn gather(&self, feature: usize, samples: &[Sample], out: &mut [u32]) {
        let column = &self.columns[feature];
        match self.row_major_for(samples) {
            Some(row_major) => row_major.gather(feature, samples, out),
            None => column.gather(samples, out),
        }
        if column.is_offset {
            out.iter_mut().for_each(|rank| *rank += 1);
        }
    }

    /// Starts to load the ranks of `samples` in the `coming` features, and their values if the search `reads_values`.
    pub fn prefetch(&self, coming: &[u32], samples: &[Sample], reads_values: bool) {
        // Up to this size a node's rows lie too far apart for the processor to foresee them.
        const SPARSE_ROWS: usize = 1024;
        // The columns of a wider table are not in the cache themselves.
        const CACHED_COLUMNS: usize = 4096;
        if samples.len() > SPARSE_ROWS || self.row_major_for(samples).is_some() {
            return;
        }
        let column = |ahead: usize| coming.get(ahead - 1).map(|&j| &self.columns[j as usize]);
        if self.columns.len() <= CACHED_COLUMNS {
            return column(1).into_iter().for_each(|column| column.prefetch(samples));
        }
        // A column leads to its ranks, and they to its values, so each is fetched a turn or two earlier.
        if let Some(column) = column(LOOKAHEAD) {
            prefetch(std::slice::from_ref(&column.cells), 0);
            prefetch(std::slice::from_ref(&column.values), 0);
        }
        if let Some(column) = column(2) {
            column.prefetch(samples);
        }
        if let Some(column) = column(1).filter(|_| reads_values) {
            column.prefetch_values(samples);
        }
    }

    fn row_major_for(&self, samples: &[Sample]) -> Option<&RowMajorRanks> {
        self.row_major.as_ref().filter(|row_major| samples.len() <= row_major.max_rows)
    }
}

/// Checks the values of `x`, and ranks each of its columns.
fn rank_columns(x: &Matrix, monitor: &Monitor) -> Result<Vec<Column>> {
    // A node is numbered in 32 bits, and a column in 28.
    let n = x.nrows();
    if n >= 1 << 31 || x.ncols() >= 1 << 28 {
        let problem = "a tree takes fewer than 2³¹ rows and 2²⁸ columns";
        return Err(Error::input(problem).with_remedy("sample them"));
    }
    x.check_values(Missing::Allowed)?;
    let kind = |j: usize| x.kinds().map_or(ColumnKind::Number, |kinds| kinds[j]);
    let mut columns = Vec::new();
    if let Some(sparse) =
        x.leading_sparse().filter(|sparse| sparse.n_stored() < n * sparse.shape().1 / SPARSE_FROM)
    {
        let stored = sparse.columns()?;
        x.schema()?.check_codes(x)?;
        memory::ensure(
            sparse.n_stored() * BYTES_PER_ROW + stored.n_lanes() * 2 * size_of::<Column>(),
        )?;
        columns = parallel::map(0..stored.n_lanes(), 1, |j| {
            Column::of_sparse(stored.lane(j), n, kind(j))
        });
    } else if let Some(sparse) = x.leading_sparse() {
        sparse.columns()?;
    }
    // Neighbouring columns share the cache lines of a row-major table, so they are read together.
    let groups =
        blocks::ranges(columns.len()..x.ncols(), (GROUP_CELLS / n).clamp(1, GROUP_COLUMNS));
    let rank_group = |group: std::ops::Range<usize>| {
        memory::ensure(n * (group.len() * size_of::<f64>() + BYTES_PER_ROW))?;
        let scratch = &mut Vec::new();
        let block = x.block(0..n, group.clone(), Order::ColumnMajor, scratch);
        let rank = |(j, values): (usize, &[f64])| {
            monitor.poll()?;
            if kind(j) == ColumnKind::Category {
                check_codes(values, j)?;
            }
            Ok(Column::new(values, kind(j)))
        };
        group.zip(block.chunks_exact(n)).map(rank).collect::<Result<Vec<_>>>()
    };
    let ranked = parallel::try_map(groups, 1, rank_group)
        .map_err(|error| error.with_column_names(x.names()))?;
    columns.extend(ranked.into_iter().flatten());
    Ok(columns)
}

fn check_codes(values: &[f64], column: usize) -> Result<()> {
    match values.iter().position(|&value| !value.is_nan() && f64::from(value as u32) != value) {
        None => Ok(()),
        Some(row) => {
            Err(Error::input(format!("x has {}, which is no category's code,", values[row]))
                .at_row(row)
                .at_column(column)
                .with_remedy("code categories as 0, 1, 2 and so on, and missing ones as NaN"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::column::Cells;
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
        for (step, row_major) in [(1, false), (35, true)] {
            let sample = |row| Sample { row, ..Sample::default() };
            let samples: Vec<Sample> = (0..n as u32).step_by(step).map(sample).collect();
            assert_eq!(ranks.row_major_for(&samples).is_some(), row_major);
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
