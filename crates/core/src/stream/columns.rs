//! The means and variances of rows that have gone by.

use serde::{Deserialize, Serialize};

use super::batch::Shape;
use super::{Batch, Merge, Part, Request, no_rows, placed};
use crate::matrix::{AsMatrix, Schema};
use crate::moments::{Moments, SMALLEST_SQUARES, Table, underflow};
use crate::storage::{Stored, Valid, Validate, ensure, ensure_finite};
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
    seen: Option<Valid<Seen>>,
}

/// What is known once some row has counted. Targets are further columns on the right.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Seen {
    shape: Shape,
    n_rows: usize,
    moments: Moments,
    /// The columns that are known to vary, but by too little to square. Later rows may mend that.
    faint: Vec<usize>,
}

impl Validate for Seen {
    fn validate(&self) -> Result<(), String> {
        let (Moments { mean, squares }, (p, n_targets)) = (&self.moments, self.shape.widths());
        let width = p.saturating_add(n_targets);
        ensure(self.n_rows > 0, "it has sums but no rows")?;
        mean.validate(width)?;
        ensure_finite("sums of squares", squares, width)?;
        let in_range = squares.iter().all(|&s| s >= 0.0) && squares.iter().sum::<f64>().is_finite();
        ensure(in_range, "its sums of squares are out of range")?;
        ensure(self.faint.iter().all(|&j| j < width), "it names a column that it lacks")
    }
}

impl Seen {
    fn joined(&self, later: &Self) -> Result<Valid<Self>> {
        self.shape.check_same(&later.shape)?;
        let moments = self.moments.clone().merge(later.moments.clone());
        let (own, other) = (self.moments.mean.values(), later.moments.mean.values());
        let mut varies: Vec<bool> =
            own.iter().zip(other).map(|(own, other)| *own != other).collect();
        self.faint.iter().chain(&later.faint).for_each(|&j| varies[j] = true);
        let is_faint = |&j: &usize| varies[j] && moments.squares[j] < SMALLEST_SQUARES;
        let faint = (0..varies.len()).filter(is_faint).collect();
        let n_rows = self.n_rows.saturating_add(later.n_rows);
        Valid::fitted(Self { shape: self.shape.clone(), n_rows, moments, faint })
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
        let shape = Shape { schema: table.x.schema()?, n_targets: table.targets.len() };
        let (n_rows, faint) = (table.weights.n_positive(), table.faint_columns(&moments.squares)?);
        Ok(Self {
            n_batches: 0,
            seen: Some(Valid::fitted(Seen { shape, n_rows, moments, faint })?),
        })
    }

    /// Takes in the rows of `batch`, which may be none.
    ///
    /// Fails on a value that is not finite, and on other columns than before. The error names the
    /// batch by the number of earlier calls, and none of the batch's rows is taken in.
    pub fn update<X: AsMatrix, Y>(&mut self, batch: &Batch<X, Y>) -> Result<()> {
        let index = self.count_batch();
        let summarise = |part: &Part| self.merge(&Self::of(&part.table, &Monitor::default())?);
        let outcome = batch.view().and_then(|batch| batch.summarised(index, summarise));
        outcome.map(drop).map_err(placed("batch", index))
    }

    /// Counts one more batch, and returns its number.
    pub(super) fn count_batch(&mut self) -> usize {
        let index = self.n_batches;
        self.n_batches = index.saturating_add(1);
        index
    }

    /// Takes in the rows that `other` has seen. Fails, and changes nothing, if its columns differ.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        self.seen = match (&self.seen, &other.seen) {
            (Some(own), Some(other)) => Some(own.joined(other)?),
            (own, other) => own.as_ref().or(other.as_ref()).cloned(),
        };
        self.n_batches = self.n_batches.saturating_add(other.n_batches);
        Ok(())
    }

    /// The number of rows of positive weight.
    pub fn n_rows(&self) -> usize {
        self.seen.as_ref().map_or(0, |seen| seen.n_rows)
    }

    /// Σw.
    pub fn total_weight(&self) -> f64 {
        self.seen.as_ref().map_or(0.0, |seen| seen.moments.mean.weight())
    }

    /// The number of targets.
    pub fn n_targets(&self) -> usize {
        self.seen.as_ref().map_or(0, |seen| seen.shape.n_targets)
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
        self.seen.as_ref().map(|seen| &seen.shape.schema).ok_or_else(no_rows)
    }

    /// For implementors: the moments. Fails if there are no rows, or if a column's squares underflow.
    pub fn moments(&self) -> Result<&Moments> {
        let seen = self.seen.as_ref().ok_or_else(no_rows)?;
        let n_features = seen.shape.schema.n_columns();
        seen.faint.first().map_or(Ok(&seen.moments), |&j| Err(underflow(j, n_features)))
    }

    pub(super) fn sums(&self) -> Option<&Moments> {
        self.seen.as_ref().map(|seen| &seen.moments)
    }

    /// The summary that the same rows would have without their targets.
    pub fn features(&self) -> Result<Self> {
        let without_targets = |seen: &Valid<Seen>| {
            let (p, Moments { mean, squares }) = (seen.shape.schema.n_columns(), &seen.moments);
            Valid::fitted(Seen {
                shape: Shape { n_targets: 0, ..seen.shape.clone() },
                n_rows: seen.n_rows,
                moments: Moments { mean: mean.first(p), squares: squares[..p].to_vec() },
                faint: seen.faint.iter().copied().filter(|&j| j < p).collect(),
            })
        };
        Ok(Self { seen: self.seen.as_ref().map(without_targets).transpose()?, ..*self })
    }
}

impl AsRef<Self> for ColumnSummary {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl Merge for ColumnSummary {
    fn absorb(&mut self, later: Self) -> Result<()> {
        self.merge(&later)
    }
}

impl Stored for ColumnSummary {
    fn kind() -> String {
        "column-summary".into()
    }
}

/// The request for a [`ColumnSummary`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SummariseColumns;

impl Request for SummariseColumns {
    const KIND: &'static str = "columns";
    type Summary = ColumnSummary;

    fn summarise(&self, part: &Part, monitor: &Monitor) -> Result<ColumnSummary> {
        ColumnSummary::of(&part.table, monitor)
    }
}
