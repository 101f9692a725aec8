//! Incremental QR factorisation: the sufficient statistics of a squared loss, from a stream.
//!
//! Least squares, the lasso and PCA see the rows only through their means and their centred
//! products S. A fit in memory forms S, and goes back for a QR factorisation if S has lost too much.
//! A stream cannot go back, so it keeps the factor R from the start; RᵀR gives S when that will do.

use serde::{Deserialize, Serialize};

use super::batch::{Accepts, Batch, CheckedBatch, in_batch};
use super::columns::ColumnSummary;
use super::format1;
use super::request::{Merge, Request};
use crate::linalg::faer::{Mat, MatRef};
use crate::linalg::{Scatter, Triangle, absorb_rows, as_rows, pack_lower, unpack_lower};
use crate::matrix::AsMatrix;
use crate::moments::{Mean, Moments, SMALLEST_SQUARES, Table};
use crate::simd::dot;
use crate::storage::{self, Stored, Valid, Validate, ensure, ensure_finite};
use crate::{Error, Monitor, Result, blocks, memory};

/// The most features and targets. R then takes 400 MB, and a merge 10¹² operations.
const MAX_WIDTH: usize = 10_000;

/// Rows are added to R in blocks of this many, between which a fit can be cancelled.
const ROWS_PER_UPDATE: usize = 128;

/// The means of a table's columns, and the R of its QR factorisation: 4p² bytes for p columns,
/// however many rows. It fits least squares, ridge, the lasso, the elastic net, PCA and the scaler.
///
/// Offsets, mixed units and collinear columns cost no more accuracy than in a QR factorisation of
/// all rows at once.
///
/// ```
/// use tuidao_core::prelude::*;
/// use tuidao_core::stream::TableSummary;
///
/// let mut summary = TableSummary::new();
/// summary.update(&Batch::new([[0.0], [1.0]]).target(&[4.0, 7.0]))?;
/// let mut later = TableSummary::from_bytes(&summary.to_bytes()?)?;
/// later.update(&Batch::new([[5.0]]).target(&[19.0]))?;
/// assert_eq!(later.columns().n_rows(), 3);
/// # Ok::<(), tuidao_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Valid<TableRecord>")]
pub struct TableSummary(TableRecord);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct TableRecord {
    columns: ColumnSummary,
    /// R from the diagonal on, row after row.
    #[serde(with = "storage::array")]
    r_factor: Vec<f64>,
    /// The longest chain of updates and merges, each of which has rounded R.
    merge_depth: u64,
}

impl Validate for TableRecord {
    fn validate(&self) -> Result<(), String> {
        let width = self.columns.sums().map_or(0, |moments| moments.squares.len());
        ensure(width <= MAX_WIDTH, "it has too many columns")?;
        ensure_finite("entries of R", &self.r_factor, width * (width + 1) / 2)?;
        ensure(dot(&self.r_factor, &self.r_factor).is_finite(), "its products are not finite")
    }
}

impl From<Valid<TableRecord>> for TableSummary {
    fn from(valid: Valid<TableRecord>) -> Self {
        Self(valid.into_inner())
    }
}

impl TableSummary {
    /// The summary of no rows.
    pub fn new() -> Self {
        Self::default()
    }

    /// For implementors: the summary of one table.
    pub fn of(table: &Table, monitor: &Monitor) -> Result<Self> {
        let mut summary = Self::new();
        summary.add(table, monitor).map(|()| summary)
    }

    /// Adds the rows of `batch`, with its targets.
    ///
    /// Fails as [`ColumnSummary::update`] does, and on more than 10,000 columns.
    pub fn update<X: AsMatrix, Y>(&mut self, batch: &Batch<X, Y>) -> Result<()> {
        let index = self.0.columns.count_batch();
        let summarise = |batch: &CheckedBatch| self.add(&batch.table, &Monitor::default());
        let outcome = batch
            .view()
            .and_then(|batch| batch.summarise_checked(index, Accepts::NUMBERS, summarise));
        outcome.map(drop).map_err(in_batch("batch", index))
    }

    fn add(&mut self, table: &Table, monitor: &Monitor) -> Result<()> {
        let (n, width) = (table.x.nrows(), table.width());
        if width > MAX_WIDTH {
            return Err(Error::input(format!(
                "x and y have {width} columns, and a summary holds at most {MAX_WIDTH}; fit so wide a table in memory, or from sparse batches that can be read again"
            )));
        }
        if n <= 2 * width {
            // With so few rows, adding them directly costs less than first factorising them.
            let (columns, mut rows) = (ColumnSummary::of(table, monitor)?, Vec::new());
            table.centred_tiles(0..n, n, |tile: &[f64]| {
                rows.extend_from_slice(tile);
                Ok(())
            })?;
            return self.join(&columns, as_rows(&rows, width), monitor);
        }
        let scatter = Scatter::unchecked::<f64>(table, monitor)?;
        let squares = scatter.diagonal();
        let has_underflowed = squares.iter().any(|&s| s > 0.0 && s < SMALLEST_SQUARES);
        let columns =
            ColumnSummary::with_moments(table, Moments { mean: scatter.mean.clone(), squares })?;
        let from_gram =
            Triangle::of_scatter(&scatter, table.x.ncols(), monitor)?.filter(|_| !has_underflowed);
        let triangle = from_gram.map_or_else(|| Triangle::of(table, monitor), Ok)?;
        self.join(&columns, triangle.factor.as_ref(), monitor)
    }

    /// Adds the rows that `other` has seen. Fails, and changes nothing, if its columns differ.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        let TableRecord { columns, merge_depth, .. } = &other.0;
        if columns.n_rows() == 0 {
            return self.0.columns.merge(columns);
        }
        let deepest = self.0.merge_depth.max(*merge_depth).saturating_add(1);
        self.join(columns, other.factor().as_ref(), &Monitor::default())?;
        self.0.merge_depth = deepest;
        Ok(())
    }

    /// Adds `other` rows, whose centred products are those of `rows`.
    fn join(&mut self, other: &ColumnSummary, rows: MatRef<f64>, monitor: &Monitor) -> Result<()> {
        let (mut columns, width) = (self.0.columns.clone(), rows.ncols());
        columns.merge(other)?;
        // The new R, the old one as it is unpacked, and the packed result.
        memory::ensure(3 * width * width * size_of::<f64>())?;
        let mut r = Mat::zeros(width, width);
        if let Some((earlier, other)) = self.0.columns.sums().zip(other.sums()) {
            r = self.factor();
            absorb_rows(&mut r, as_rows(&earlier.mean.clone().merge(&other.mean), width));
        }
        let is_triangle = || (0..width).all(|j| rows.col(j).iter().skip(j + 1).all(|&v| v == 0.0));
        if self.0.r_factor.is_empty() && rows.nrows() == width && is_triangle() {
            r.copy_from(rows);
        } else {
            for range in blocks::ranges(0..rows.nrows(), ROWS_PER_UPDATE) {
                absorb_rows(&mut r, rows.subrows(range.start, range.len()));
                monitor.poll()?;
            }
        }
        let (r_factor, merge_depth) =
            (pack_lower(r.transpose()), self.0.merge_depth.saturating_add(1));
        *self = Valid::fitted(TableRecord { columns, r_factor, merge_depth })?.into();
        Ok(())
    }

    /// The number of rows, and each column's mean and variance.
    pub fn columns(&self) -> &ColumnSummary {
        &self.0.columns
    }

    /// The summary that the same rows would have without their targets.
    pub fn features(&self) -> Result<Self> {
        let columns = self.0.columns.features()?;
        let p = columns.sums().map_or(0, |moments| moments.squares.len());
        let r_factor = pack_lower(self.factor().submatrix(0, 0, p, p).transpose());
        Ok(Self(TableRecord { columns, r_factor, ..self.0 }))
    }

    pub(super) fn merge_depth(&self) -> u64 {
        self.0.merge_depth
    }

    pub(super) fn factor(&self) -> Mat<f64> {
        let width = self.0.columns.sums().map_or(0, |moments| moments.squares.len());
        unpack_lower(&self.0.r_factor, width).transpose().to_owned()
    }

    pub(super) fn mean(&self) -> Result<Mean> {
        self.0.columns.moments().map(|moments| moments.mean.clone())
    }
}

impl AsRef<ColumnSummary> for TableSummary {
    fn as_ref(&self) -> &ColumnSummary {
        self.columns()
    }
}

impl Merge for TableSummary {
    fn merge(&mut self, later: Self) -> Result<()> {
        Self::merge(self, &later)
    }
}

impl Stored for TableSummary {
    fn kind() -> String {
        "table-summary".into()
    }

    fn from_format_1(payload: &mut &[u8]) -> Result<Self> {
        let format1::TableSummary { columns, r_factor, merge_depth } =
            storage::format1::decode(payload)?;
        let columns = ColumnSummary::migrate(columns)?;
        Valid::loaded(TableRecord { columns, r_factor, merge_depth }).map(Self::from)
    }
}

/// The request for a [`TableSummary`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SummariseTable;

impl Request for SummariseTable {
    const KIND: &'static str = "table";
    type Summary = TableSummary;

    fn summarise(&self, batch: &CheckedBatch, monitor: &Monitor) -> Result<TableSummary> {
        TableSummary::of(&batch.table, monitor)
    }
}
