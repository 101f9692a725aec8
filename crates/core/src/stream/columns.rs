//! Streaming means and variances, merged by Chan's identity.

use serde::{Deserialize, Serialize};

use super::batch::{Accepts, Batch, BatchSchema, CheckedBatch, Widths, in_batch, no_rows};
use super::format1;
use super::request::{Merge, Request};
use crate::matrix::{AsMatrix, Schema};
use crate::moments::{Mean, Moments, SMALLEST_SQUARES, Table, underflow};
use crate::storage::{self, Stored, Valid, Validate, ensure, ensure_finite};
use crate::{Monitor, Result};

/// The weighted mean and variance of each column, in a few numbers for each. It fits the scaler.
///
/// ```
/// use tuidao_core::stream::{Batch, ColumnSummary};
///
/// let (mut here, mut there) = (ColumnSummary::new(), ColumnSummary::new());
/// here.update(&Batch::new([[1.0], [3.0]]))?;
/// there.update(&Batch::new([[8.0]]).weights([2.0]))?;
/// here.merge(&there)?;
/// assert_eq!(here.means(), [5.0]);
/// # Ok::<(), tuidao_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ColumnSummary {
    n_batches: usize,
    stats: Option<Valid<ColumnStats>>,
}

/// The statistics of one or more rows of positive weight. Targets are further columns on the right.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct ColumnStats {
    columns: BatchSchema,
    n_rows: usize,
    moments: Moments,
    /// The columns that vary, but by so little that their squares underflow. Later rows may add to them.
    underflowed_columns: Vec<usize>,
}

impl Validate for ColumnStats {
    fn validate(&self) -> Result<(), String> {
        let (Moments { mean, squares }, Widths { n_features, n_targets }) =
            (&self.moments, self.columns.widths());
        let width = n_features.saturating_add(n_targets);
        ensure(self.n_rows > 0, "it has sums but no rows")?;
        mean.validate(width)?;
        ensure_finite("sums of squares", squares, width)?;
        let in_range = squares.iter().all(|&s| s >= 0.0) && squares.iter().sum::<f64>().is_finite();
        ensure(in_range, "its sums of squares are out of range")?;
        ensure(
            self.underflowed_columns.iter().all(|&j| j < width),
            "it names a column that it lacks",
        )
    }
}

impl ColumnStats {
    fn joined(&self, later: &Self) -> Result<Valid<Self>> {
        self.columns.check_same(&later.columns)?;
        let moments = self.moments.clone().merge(later.moments.clone());
        let (earlier, other) = (self.moments.mean.values(), later.moments.mean.values());
        let mut varies: Vec<bool> =
            earlier.iter().zip(other).map(|(earlier, other)| *earlier != other).collect();
        self.underflowed_columns
            .iter()
            .chain(&later.underflowed_columns)
            .for_each(|&j| varies[j] = true);
        let has_underflowed = |&j: &usize| varies[j] && moments.squares[j] < SMALLEST_SQUARES;
        let underflowed_columns = (0..varies.len()).filter(has_underflowed).collect();
        let n_rows = self.n_rows.saturating_add(later.n_rows);
        Valid::fitted(Self { columns: self.columns.clone(), n_rows, moments, underflowed_columns })
    }
}

impl ColumnSummary {
    /// The summary of no rows.
    pub fn new() -> Self {
        Self::default()
    }

    /// For implementors: the summary of one table.
    pub fn of(table: &Table, monitor: &Monitor) -> Result<Self> {
        Self::with_moments(table, Moments::unchecked(table, monitor)?)
    }

    pub(super) fn with_moments(table: &Table, moments: Moments) -> Result<Self> {
        let columns = BatchSchema { schema: table.x.schema()?, n_targets: table.targets.len() };
        let (n_rows, underflowed_columns) =
            (table.weights.n_positive(), table.underflowed_columns(&moments.squares)?);
        Ok(Self {
            n_batches: 0,
            stats: Some(Valid::fitted(ColumnStats {
                columns,
                n_rows,
                moments,
                underflowed_columns,
            })?),
        })
    }

    /// Adds the rows of `batch`, which may be none.
    ///
    /// Fails on a value that is not finite, and on other columns than before. The error names the
    /// batch by the number of earlier calls, and none of the batch's rows is added.
    pub fn update<X: AsMatrix, Y>(&mut self, batch: &Batch<X, Y>) -> Result<()> {
        let index = self.count_batch();
        let summarise =
            |batch: &CheckedBatch| self.merge(&Self::of(&batch.table, &Monitor::default())?);
        let outcome = batch
            .view()
            .and_then(|batch| batch.summarise_checked(index, Accepts::NUMBERS, summarise));
        outcome.map(drop).map_err(in_batch("batch", index))
    }

    /// Counts one more batch, and returns its number.
    pub(super) fn count_batch(&mut self) -> usize {
        let index = self.n_batches;
        self.n_batches = index.saturating_add(1);
        index
    }

    /// Adds the rows that `other` has seen. Fails, and changes nothing, if its columns differ.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        self.stats = match (&self.stats, &other.stats) {
            (Some(earlier), Some(other)) => Some(earlier.joined(other)?),
            (earlier, other) => earlier.as_ref().or(other.as_ref()).cloned(),
        };
        self.n_batches = self.n_batches.saturating_add(other.n_batches);
        Ok(())
    }

    /// The number of rows of positive weight.
    pub fn n_rows(&self) -> usize {
        self.stats.as_ref().map_or(0, |stats| stats.n_rows)
    }

    /// Σw.
    pub fn total_weight(&self) -> f64 {
        self.stats.as_ref().map_or(0.0, |stats| stats.moments.mean.weight())
    }

    /// The number of targets.
    pub fn n_targets(&self) -> usize {
        self.stats.as_ref().map_or(0, |stats| stats.columns.n_targets)
    }

    /// The mean of each feature, and then of each target; none if there are no rows.
    pub fn means(&self) -> Vec<f64> {
        self.sums().map_or_else(Vec::new, |moments| moments.mean.values())
    }

    /// Their variances, with Σw as the divisor.
    pub fn variances(&self) -> Vec<f64> {
        self.sums().map_or_else(Vec::new, Moments::variances)
    }

    /// The features' names and kinds. Fails if there are no rows.
    pub fn schema(&self) -> Result<&Schema> {
        self.stats.as_ref().map(|stats| &stats.columns.schema).ok_or_else(no_rows)
    }

    /// For implementors: the moments. Fails if there are no rows, or if a column's squares underflow.
    pub fn moments(&self) -> Result<&Moments> {
        let stats = self.stats.as_ref().ok_or_else(no_rows)?;
        let n_features = stats.columns.schema.n_columns();
        stats
            .underflowed_columns
            .first()
            .map_or(Ok(&stats.moments), |&j| Err(underflow(j, n_features)))
    }

    pub(super) fn sums(&self) -> Option<&Moments> {
        self.stats.as_ref().map(|stats| &stats.moments)
    }

    /// The summary that the same rows would have without their targets.
    pub fn features(&self) -> Result<Self> {
        let without_targets = |stats: &Valid<ColumnStats>| {
            let (p, Moments { mean, squares }) = (stats.columns.schema.n_columns(), &stats.moments);
            Valid::fitted(ColumnStats {
                columns: BatchSchema { n_targets: 0, ..stats.columns.clone() },
                n_rows: stats.n_rows,
                moments: Moments { mean: mean.select(0..p), squares: squares[..p].to_vec() },
                underflowed_columns: stats
                    .underflowed_columns
                    .iter()
                    .copied()
                    .filter(|&j| j < p)
                    .collect(),
            })
        };
        Ok(Self { stats: self.stats.as_ref().map(without_targets).transpose()?, ..*self })
    }
}

impl ColumnSummary {
    pub(super) fn migrate(old: format1::ColumnSummary) -> Result<Self> {
        let stats = |old: format1::ColumnStats| {
            let mean = Mean { weight: old.weight, origin: old.origin, offset: old.offset };
            Valid::loaded(ColumnStats {
                columns: BatchSchema { schema: old.schema.migrate()?, n_targets: old.n_targets },
                n_rows: old.n_rows,
                moments: Moments { mean, squares: old.squares },
                underflowed_columns: old.underflowed_columns,
            })
        };
        Ok(Self { n_batches: old.n_batches, stats: old.stats.map(stats).transpose()? })
    }
}

impl AsRef<Self> for ColumnSummary {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl Merge for ColumnSummary {
    fn merge(&mut self, later: Self) -> Result<()> {
        Self::merge(self, &later)
    }
}

impl Stored for ColumnSummary {
    fn kind() -> String {
        "column-summary".into()
    }

    fn from_format_1(payload: &mut &[u8]) -> Result<Self> {
        Self::migrate(storage::format1::decode(payload)?)
    }
}

/// The request for a [`ColumnSummary`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SummariseColumns;

impl Request for SummariseColumns {
    const KIND: &'static str = "columns";
    type Summary = ColumnSummary;

    fn summarise(&self, batch: &CheckedBatch, monitor: &Monitor) -> Result<ColumnSummary> {
        ColumnSummary::of(&batch.table, monitor)
    }
}
