//! Rows that are collected one by one, or sent between processes.

use serde::{Deserialize, Serialize};

use super::input::MAX_LEN;
use crate::matrix::{AsMatrix, Compressed, Matrix, Order};
use crate::{Result, blocks, memory, random};

/// A table in compressed sparse row form that owns its arrays.
///
/// ```
/// use tuidao_core::prelude::*;
///
/// let mut x = SparseRows::new(1000);
/// x.push_row([(3, 1.0), (950, 0.5)])?;
/// x.push_row([(7, 2.0)])?;
/// assert_eq!(x.as_matrix()?.get(0, 950), 0.5);
/// # Ok::<(), tuidao_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SparseRows {
    /// Where each row starts among the values, and where the last ends.
    pub indptr: Vec<usize>,
    /// The column of each value.
    pub indices: Vec<u32>,
    /// The stored values.
    pub values: Vec<f64>,
    /// The number of columns.
    pub ncols: usize,
}

impl SparseRows {
    /// No rows of `ncols` columns.
    pub fn new(ncols: usize) -> Self {
        Self { indptr: vec![0], indices: Vec::new(), values: Vec::new(), ncols }
    }

    /// The rows of `x`: its stored values if it is sparse, and else those that are not zero.
    ///
    /// Fails if memory runs out.
    pub fn of(x: &Matrix) -> Result<Self> {
        let mut rows = Self::new(x.ncols());
        rows.extend(x, 0..x.nrows()).map(|()| rows)
    }

    /// The dense `x` as a sparse matrix, if it is large and at most `share` of its values are not zero.
    ///
    /// A sample of the rows decides, so most tables are turned down at once.
    #[doc(hidden)]
    pub fn if_mostly_zero(x: &Matrix, share: f64) -> Result<Option<Matrix<'static>>> {
        const SAMPLE_ROWS: usize = 64;
        let (n, p, scratch) = (x.nrows(), x.ncols(), &mut Vec::<f64>::new());
        if x.leading_sparse().is_some() || p < 64 || n.saturating_mul(p) < 1 << 18 {
            return Ok(None);
        }
        let (mut n_left, draws) =
            ((share * (SAMPLE_ROWS * p) as f64) as isize, 0..SAMPLE_ROWS as u64);
        for row in draws.map(|draw| (random::hash(0, &[draw]) % n as u64) as usize) {
            n_left -= x.rows(row..row + 1, scratch).iter().filter(|&&value| value != 0.0).count()
                as isize;
            if n_left < 0 {
                return Ok(None);
            }
        }
        let block = |rows| {
            let (mut part, scratch) = (Self::new(p), &mut Vec::new());
            for row in x.rows::<f64>(rows, scratch).chunks_exact(p) {
                let runs = row.chunks(8).enumerate();
                let runs =
                    runs.filter(|(_, run)| run.iter().fold(0, |bits, x| bits | x.to_bits()) != 0);
                let entries = runs.flat_map(|(at, run)| (8 * at..).zip(run.iter().copied()));
                part.push_row(entries.filter(|entry| entry.1 != 0.0))?;
            }
            Ok(vec![part])
        };
        let parts =
            blocks::summarise(n, blocks::rows_for(1 << 16, p).max(16), block, |mut a, b| {
                a.extend(b);
                a
            })?;
        let mut all = Self::new(p);
        for part in parts {
            all.extend(&part.as_matrix()?, 0..part.indptr.len() - 1)?;
        }
        all.into_matrix().map(Some)
    }

    /// Adds a row of columns with their values. Fails if memory runs out.
    pub fn push_row(&mut self, entries: impl IntoIterator<Item = (usize, f64)>) -> Result<()> {
        for (column, value) in entries {
            memory::reserve(&mut self.indices, 1)?;
            memory::reserve(&mut self.values, 1)?;
            self.indices.push(column.min(MAX_LEN) as u32);
            self.values.push(value);
        }
        memory::reserve(&mut self.indptr, 1)?;
        self.indptr.push(self.values.len());
        Ok(())
    }

    /// Adds some rows of `x`, as [`of`](Self::of) takes them.
    #[doc(hidden)]
    pub fn extend(&mut self, x: &Matrix, mut rows: impl Iterator<Item = usize>) -> Result<()> {
        if let Some(sparse) = x.sparse() {
            let all = sparse.rows()?;
            return rows.try_for_each(|row| self.push_row(all.lane(row).iter()));
        }
        let scratch = &mut Vec::new();
        rows.try_for_each(|row| {
            let values = x.rows::<f64>(row..row + 1, scratch).iter().copied().enumerate();
            self.push_row(values.filter(|&(_, value)| value != 0.0))
        })
    }

    /// Requires a step's outputs to be free of infinity, which only an overflow gives.
    #[doc(hidden)]
    pub fn check_overflow(self) -> Result<Self> {
        let Some(at) = self.values.iter().position(|value| value.is_infinite()) else {
            return Ok(self);
        };
        Err(crate::Error::overflow().at_row(self.indptr.partition_point(|&start| start <= at) - 1))
    }

    /// The same table as a matrix that owns it. Fails as [`Matrix::from_csr`] does.
    pub fn into_matrix(self) -> Result<Matrix<'static>> {
        self.as_matrix()?;
        let Self { indptr, indices, values, ncols } = self;
        let rises = |row: &[usize]| indices[row[0]..row[1]].is_sorted_by(|a, b| a < b);
        let lanes = match indptr.windows(2).all(rises) {
            true => Compressed::new::<f64>(indptr, indices, values, ncols),
            false => super::input::sorted(&indptr, &indices, &values, ncols)?,
        };
        Ok(Matrix::of_compressed(lanes, Order::RowMajor))
    }
}

impl AsMatrix for SparseRows {
    fn as_matrix(&self) -> Result<Matrix<'_>> {
        let nrows = self.indptr.len().saturating_sub(1);
        Matrix::from_csr(&self.indptr, &self.indices, &self.values, nrows, self.ncols)
    }
}

/// Copies of some rows, which are sparse if any of their tables was.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum RowSample {
    /// Row after row.
    Dense(Vec<f64>),
    /// The stored values.
    Sparse(SparseRows),
}

impl Default for RowSample {
    fn default() -> Self {
        Self::Dense(Vec::new())
    }
}

impl RowSample {
    /// The given `rows` of `x`.
    pub fn of(x: &Matrix, rows: &[usize]) -> Result<Self> {
        if x.is_sparse() {
            let mut sample = SparseRows::new(x.ncols());
            return sample.extend(x, rows.iter().copied()).map(|()| Self::Sparse(sample));
        }
        let (mut values, scratch) =
            (memory::with_capacity(rows.len().saturating_mul(x.ncols()))?, &mut Vec::new());
        rows.iter().for_each(|&row| values.extend_from_slice(x.rows(row..row + 1, scratch)));
        Ok(Self::Dense(values))
    }

    /// Adds `later` rows of the same table.
    pub fn append(&mut self, later: Self) -> Result<()> {
        match (&mut *self, &later) {
            (Self::Dense(values), Self::Dense(more)) => {
                memory::reserve(values, more.len())?;
                values.extend_from_slice(more);
            }
            (Self::Dense(_), Self::Sparse(more)) => {
                *self = Self::Sparse(SparseRows::of(&self.matrix(more.ncols)?)?);
                return self.append(later);
            }
            (Self::Sparse(rows), _) => {
                let more = later.matrix(rows.ncols)?;
                rows.extend(&more, 0..more.nrows())?;
            }
        }
        Ok(())
    }

    /// A view of the rows, which have `ncols` columns.
    pub fn matrix(&self, ncols: usize) -> Result<Matrix<'_>> {
        match self {
            Self::Dense(values) => Matrix::from_rows(values, values.len() / ncols.max(1), ncols),
            Self::Sparse(rows) => {
                let nrows = rows.indptr.len().saturating_sub(1);
                Matrix::from_csr(&rows.indptr, &rows.indices, &rows.values, nrows, ncols)
            }
        }
    }

    /// The dense values, or the stored ones.
    pub fn values(&self) -> &[f64] {
        match self {
            Self::Dense(values) | Self::Sparse(SparseRows { values, .. }) => values,
        }
    }
}
