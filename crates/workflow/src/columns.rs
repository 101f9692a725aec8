//! Learning something from each column by itself, and applying it to sparse rows.

use tuidao_core::matrix::{Missing, Order, SparseVector};
use tuidao_core::prelude::*;
use tuidao_core::{memory, parallel};

use crate::Result;

/// What one column holds in the rows of positive weight.
pub(crate) struct Column {
    /// Each value that is not missing, with its row's weight. The zeros that a sparse column does not
    /// store are one entry.
    pub present: Vec<(f64, f64)>,
    /// Σw over the missing values.
    pub missing: f64,
}

impl Column {
    /// The column that has each of `cells` as a row with its value, and 0 in all other rows.
    fn of(cells: impl ExactSizeIterator<Item = (usize, f64)>, weights: &Weights) -> Result<Self> {
        let mut column = Self { present: memory::with_capacity(cells.len() + 1)?, missing: 0.0 };
        let (mut n_absent, mut absent_weight) = (weights.n_positive(), weights.total());
        for (row, value) in cells.filter(|&(row, _)| weights.get(row) > 0.0) {
            (n_absent, absent_weight) = (n_absent - 1, absent_weight - weights.get(row));
            if value.is_nan() {
                column.missing += weights.get(row);
            } else {
                // Adding 0 turns −0 into 0, so that the two are one value in any order.
                column.present.push((value + 0.0, weights.get(row)));
            }
        }
        column.present.extend((n_absent > 0).then(|| (0.0, absent_weight.max(f64::MIN_POSITIVE))));
        Ok(column)
    }

    /// Each distinct value in rising order, with the sum of its weights.
    pub fn tally(mut self) -> Vec<(f64, f64)> {
        let is_code = |&(value, _): &(f64, f64)| f64::from(value as u32) == value;
        let most = self.present.iter().fold(0.0, |most: f64, &(value, _)| most.max(value)) as usize;
        // Codes are counted, which adds each one's weights in the same order as the stable sort does.
        if most < self.present.len() && self.present.iter().all(is_code) {
            let mut sums = vec![0.0; most + 1];
            self.present.iter().for_each(|&(code, weight)| sums[code as usize] += weight);
            return (0..).map(f64::from).zip(sums).filter(|&(_, sum)| sum > 0.0).collect();
        }
        self.present.sort_by(|a, b| a.0.total_cmp(&b.0));
        let runs = self.present.chunk_by(|a, b| a.0 == b.0);
        runs.map(|run| (run[0].0, run.iter().map(|(_, weight)| weight).sum())).collect()
    }
}

/// Checks the values of `x`, and calls `learn(index, column)` on its columns in parallel.
pub(crate) fn map_columns<T: Send>(
    x: &Matrix,
    weights: &Weights,
    monitor: &Monitor,
    learn: impl Fn(usize, Column) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    x.check_values(Missing::Allowed)?;
    let stored = x.sparse().map(|sparse| sparse.columns()).transpose()?;
    let one = |j: usize| {
        monitor.poll()?;
        let column = match stored {
            Some(columns) => Column::of(columns.lane(j).iter(), weights),
            None => {
                let scratch = &mut Vec::new();
                let values = x.block::<f64>(0..x.nrows(), j..j + 1, Order::ColumnMajor, scratch);
                Column::of(values.iter().copied().enumerate(), weights)
            }
        };
        learn(j, column?)
    };
    parallel::try_map(0..x.ncols(), 1, one)
}

/// The sparse rows that `write(row, entries)` makes of those of `x`, or `None` if `x` is dense.
///
/// Fails unless `x` has the columns of `schema` and is free of infinity.
pub(crate) fn map_sparse_rows(
    x: &Matrix,
    schema: &Schema,
    width: usize,
    write: impl Fn(SparseVector, &mut Vec<(usize, f64)>),
) -> Result<Option<Matrix<'static>>> {
    let Some(sparse) = x.sparse() else { return Ok(None) };
    schema.check_columns(x)?;
    x.check_values(Missing::Allowed).map_err(|why| why.with_column_names(schema.names()))?;
    let (rows, mut out, mut entries) = (sparse.rows()?, SparseRows::new(width), Vec::new());
    for i in 0..x.nrows() {
        write(rows.lane(i), &mut entries);
        out.push_row(entries.drain(..))?;
    }
    out.check_overflow()?.into_matrix().map(Some)
}
