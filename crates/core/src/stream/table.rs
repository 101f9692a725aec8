//! All that a squared loss needs to know of rows that have gone by.
//!
//! Least squares, the lasso and PCA see the rows only through their means and their centred
//! products S. A fit in memory forms S, and goes back for a QR factorisation if S has lost too much.
//! A stream cannot go back, so it keeps the factor R from the start; RᵀR gives S when that will do.

use serde::{Deserialize, Serialize};

use super::{Batch, ColumnSummary, Merge, Part, Request, placed};
use crate::linalg::faer::{Mat, MatRef};
use crate::linalg::{Scatter, Triangle, absorb_rows, as_rows, gram, pack_lower, unpack_lower};
use crate::matrix::{AsMatrix, Schema};
use crate::moments::{Mean, Moments, SMALLEST_SQUARES, Table};
use crate::simd::dot;
use crate::storage::{Stored, Valid, Validate, ensure, ensure_finite};
use crate::{Error, Monitor, Result, blocks};

/// The most features and targets. R then takes 400 MB, and a merge 10¹² operations.
const MAX_WIDTH: usize = 10_000;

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
#[serde(from = "Valid<Factored>", into = "Factored")]
pub struct TableSummary(Factored);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Factored {
    columns: ColumnSummary,
    /// R from the diagonal on, row after row.
    factor: Vec<f64>,
    /// The longest chain of updates and merges, each of which has rounded R.
    depth: u64,
}

impl Validate for Factored {
    fn validate(&self) -> Result<(), String> {
        let width = self.columns.sums().map_or(0, |moments| moments.squares.len());
        ensure(width <= MAX_WIDTH, "it has too many columns")?;
        ensure_finite("entries of R", &self.factor, width * (width + 1) / 2)?;
        ensure(dot(&self.factor, &self.factor).is_finite(), "its products are not finite")
    }
}

impl From<Valid<Factored>> for TableSummary {
    fn from(valid: Valid<Factored>) -> Self {
        Self(valid.into_inner())
    }
}

impl From<TableSummary> for Factored {
    fn from(summary: TableSummary) -> Self {
        summary.0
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

    /// Takes in the rows of `batch`, with its targets.
    ///
    /// Fails as [`ColumnSummary::update`] does, and on more than 10,000 columns.
    pub fn update<X: AsMatrix, Y>(&mut self, batch: &Batch<X, Y>) -> Result<()> {
        let index = self.0.columns.count_batch();
        let summarise = |part: &Part| self.add(&part.table, &Monitor::default());
        let outcome = batch.view().and_then(|batch| batch.summarised(index, summarise));
        outcome.map(drop).map_err(placed("batch", index))
    }

    fn add(&mut self, table: &Table, monitor: &Monitor) -> Result<()> {
        let (n, width) = (table.x.nrows(), table.width());
        if width > MAX_WIDTH {
            return Err(Error::input(format!(
                "x and y have {width} columns, and a summary holds at most {MAX_WIDTH}; fit so wide a table in memory"
            )));
        }
        if n <= 2 * width {
            // So few rows cost less to take in as they are than their own R would.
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
        let quick = Triangle::of_scatter(&scatter, table.x.ncols()).filter(|_| !has_underflowed);
        let triangle = quick.map_or_else(|| Triangle::of(table, monitor), Ok)?;
        self.join(&columns, triangle.factor.as_ref(), monitor)
    }

    /// Takes in the rows that `other` has seen. Fails, and changes nothing, if its columns differ.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        let Factored { columns, depth, .. } = &other.0;
        if columns.n_rows() == 0 {
            return self.0.columns.merge(columns);
        }
        let deepest = self.0.depth.max(*depth).saturating_add(1);
        self.join(columns, other.factor().as_ref(), &Monitor::default())?;
        self.0.depth = deepest;
        Ok(())
    }

    /// Takes in `other` rows, whose centred products are those of `rows`.
    fn join(&mut self, other: &ColumnSummary, rows: MatRef<f64>, monitor: &Monitor) -> Result<()> {
        let (mut columns, width) = (self.0.columns.clone(), rows.ncols());
        columns.merge(other)?;
        let mut r = Mat::zeros(width, width);
        if let Some((own, other)) = self.0.columns.sums().zip(other.sums()) {
            r = self.factor();
            absorb_rows(&mut r, as_rows(&own.mean.clone().absorb(&other.mean), width));
        }
        let is_triangle = || (0..width).all(|j| rows.col(j).iter().skip(j + 1).all(|&v| v == 0.0));
        if self.0.factor.is_empty() && rows.nrows() == width && is_triangle() {
            r.copy_from(rows);
        } else {
            for range in blocks::ranges(0..rows.nrows(), 128) {
                absorb_rows(&mut r, rows.subrows(range.start, range.len()));
                monitor.poll()?;
            }
        }
        let (factor, depth) = (pack_lower(r.transpose()), self.0.depth.saturating_add(1));
        *self = Valid::fitted(Factored { columns, factor, depth })?.into();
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
        let factor = pack_lower(self.factor().submatrix(0, 0, p, p).transpose());
        Ok(Self(Factored { columns, factor, ..self.0 }))
    }

    fn factor(&self) -> Mat<f64> {
        let width = self.0.columns.sums().map_or(0, |moments| moments.squares.len());
        unpack_lower(&self.0.factor, width).transpose().to_owned()
    }

    fn mean(&self) -> Result<Mean> {
        self.0.columns.moments().map(|moments| moments.mean.clone())
    }
}

impl AsRef<ColumnSummary> for TableSummary {
    fn as_ref(&self) -> &ColumnSummary {
        self.columns()
    }
}

impl Merge for TableSummary {
    fn absorb(&mut self, later: Self) -> Result<()> {
        self.merge(&later)
    }
}

impl Stored for TableSummary {
    fn kind() -> String {
        "table-summary".into()
    }
}

/// The request for a [`TableSummary`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SummariseTable;

impl Request for SummariseTable {
    const KIND: &'static str = "table";
    type Summary = TableSummary;

    fn summarise(&self, part: &Part, monitor: &Monitor) -> Result<TableSummary> {
        TableSummary::of(&part.table, monitor)
    }
}

/// For implementors: where a solver gets centred products from.
#[derive(Clone, Copy, Debug)]
pub enum Data<'a> {
    /// Rows in memory, which each product reads again.
    Rows(&'a Table<'a>),
    /// Rows that have gone by.
    Summary(&'a TableSummary),
}

impl Data<'_> {
    /// The features. Fails if one is a category, or if there are no rows.
    pub fn schema(self) -> Result<Schema> {
        match self {
            Self::Rows(table) => table.x.check_numbers().and_then(|()| table.x.schema()),
            Self::Summary(summary) => summary.columns().schema().cloned(),
        }
    }

    /// The number of targets.
    pub fn n_targets(self) -> usize {
        match self {
            Self::Rows(table) => table.targets.len(),
            Self::Summary(summary) => summary.columns().n_targets(),
        }
    }

    /// The number of rows of positive weight.
    pub fn n_rows(self) -> usize {
        match self {
            Self::Rows(table) => table.weights.n_positive(),
            Self::Summary(summary) => summary.columns().n_rows(),
        }
    }

    /// Σw.
    pub fn total_weight(self) -> f64 {
        match self {
            Self::Rows(table) => table.weights.total(),
            Self::Summary(summary) => summary.columns().total_weight(),
        }
    }

    /// How many times the usual rounding error R may hold.
    ///
    /// Rows in memory merge up a tree. A chain of N updates errs like a random walk of N steps, and
    /// what that leaves of a collinear column must not pass for a direction of its own.
    pub fn wear(self) -> f64 {
        match self {
            Self::Rows(_) => 1.0,
            Self::Summary(summary) => ((summary.0.depth as f64).sqrt() / 16.0).max(1.0),
        }
    }

    /// S, but for the products of one target with another. Fails as [`Scatter::of`] does.
    pub fn scatter(self, monitor: &Monitor) -> Result<Scatter> {
        match self {
            Self::Rows(table) => Scatter::of(table, monitor),
            Self::Summary(summary) => Ok(Scatter {
                mean: summary.mean()?,
                matrix: gram(summary.factor().as_ref(), monitor)?,
            }),
        }
    }

    /// R, for data whose [`scatter`](Self::scatter) was found.
    pub fn factor(self, monitor: &Monitor) -> Result<Mat<f64>> {
        match self {
            Self::Rows(table) => Triangle::of(table, monitor).map(|triangle| triangle.factor),
            Self::Summary(summary) => Ok(summary.factor()),
        }
    }
}
