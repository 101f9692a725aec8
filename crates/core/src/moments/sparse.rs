//! The moments of a sparse table, from its stored values.
//!
//! By Cauchy's inequality, a column whose stored values have the share s of the weight has
//! (Σwx)²/Σw ≤ s Σwx². So for s ≤ ½, its centred squares Σwx² − (Σwx)²/Σw lose at most one bit. Any other
//! column is mostly stored, and is copied out for the careful method of a dense table.

use super::mean::Mean;
use super::tiles::Table;
use super::variance::Moments;
use crate::matrix::{Matrix, Sparse};
use crate::{Monitor, Result, memory};

/// Some different `columns` of `x` with their zeros, one after another.
pub(super) fn dense_columns(x: &Sparse, columns: &[usize]) -> Result<Vec<f64>> {
    let n = x.shape().0;
    let mut values = memory::zeros(n.saturating_mul(columns.len()))?;
    if !columns.is_empty() {
        let stored = x.select_columns(columns)?;
        for (lane, out) in values.chunks_exact_mut(n).enumerate() {
            stored.lane(lane).for_each(|i, value| out[i] = value);
        }
    }
    Ok(values)
}

impl Moments {
    pub(super) fn of_sparse(table: &Table, x: &Sparse, monitor: &Monitor) -> Result<Self> {
        let (Table { targets, weights, .. }, (n, p)) = (*table, x.shape());
        let sums = x.column_sums(3, |i, value, sums| {
            let weight = weights.get(i);
            sums[0] += weight;
            sums[1] += weight * value;
            sums[2] += weight * value * value;
        })?;
        let (sums, total) = (sums.as_chunks::<3>().0, weights.total());
        let mut mean = Mean { weight: total, ..Mean::empty(table.width()) };
        let mut squares = vec![0.0; table.width()];
        for (j, &[_, sum, square]) in sums.iter().enumerate() {
            (mean.origin[j], squares[j]) = (sum / total, square - sum * (sum / total));
        }

        let mostly_stored: Vec<usize> = (0..p).filter(|&j| sums[j][0] > 0.5 * total).collect();
        let values = dense_columns(x, &mostly_stored)?;
        let columns: Vec<&[f64]> = values.chunks_exact(n).chain(targets.iter().copied()).collect();
        if !columns.is_empty() {
            let columns = Matrix::from_slices(columns, crate::matrix::Order::ColumnMajor)?;
            let dense = Self::unchecked(&Table::new(&columns, weights), monitor)?;
            for (at, j) in mostly_stored.into_iter().chain(p..table.width()).enumerate() {
                (mean.origin[j], mean.offset[j]) = (dense.mean.origin[at], dense.mean.offset[at]);
                squares[j] = dense.squares[at];
            }
        }
        Ok(Self { mean, squares })
    }
}

impl Table<'_> {
    /// Those of the rising `columns` of the sparse `x` that vary among the rows of positive weight.
    pub(super) fn varying_sparse_columns(
        &self,
        x: &Sparse,
        columns: &[usize],
    ) -> Result<Vec<usize>> {
        if columns.is_empty() {
            return Ok(Vec::new());
        }
        let stored = x.select_columns(columns)?;
        let varies = |&at: &usize| {
            let lane = stored.lane(at).iter().filter(|&(i, _)| self.weights.get(i) > 0.0);
            let mut values = lane.map(|(_, value)| value);
            let is_full = values.clone().count() == self.weights.n_positive();
            let first = if is_full { values.next().unwrap_or(0.0) } else { 0.0 };
            values.any(|value| value != first)
        };
        Ok((0..columns.len()).filter(varies).map(|at| columns[at]).collect())
    }
}
