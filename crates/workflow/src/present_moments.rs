//! Each column's mean and variance over the values that are present, in batches that merge.

use serde::{Deserialize, Serialize};
use tuidao_core::matrix::Missing;
use tuidao_core::moments::{Mean, Moments, Table};
use tuidao_core::prelude::*;
use tuidao_core::stream::{Accepts, CheckedBatch, ColumnSummary, Merge, Request};

use crate::columns::map_columns;
use crate::{Error, Result};

/// The moments of some rows. Batches without gaps take the fast pass over whole rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PresentMoments {
    pub(crate) complete: ColumnSummary,
    pub(crate) with_gaps: Option<ByColumn>,
}

/// Moments of one column each, as each column has its own Σw.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ByColumn {
    pub schema: Schema,
    /// Σw over all rows.
    pub total_weight: f64,
    pub columns: Vec<Moments>,
}

impl ByColumn {
    pub fn of_summary(summary: &ColumnSummary) -> Result<Self> {
        let (schema, features) = (summary.schema()?.clone(), summary.features()?);
        let moments = features.moments()?;
        let columns = (0..schema.n_columns()).map(|j| moments.column(j)).collect();
        Ok(Self { schema, total_weight: summary.total_weight(), columns })
    }

    fn of_table(table: &Table, monitor: &Monitor) -> Result<Self> {
        let columns = map_columns(table.x, table.weights, monitor, |j, column| {
            if column.present.is_empty() {
                return Ok(Moments { mean: Mean::empty(1), squares: vec![0.0] });
            }
            let (values, weights): (Vec<f64>, Vec<f64>) = column.present.into_iter().unzip();
            let x = Matrix::from_rows(&values, values.len(), 1)?;
            let weights = Weights::new(Some(&weights), values.len())?;
            Moments::of(&Table::new(&x, &weights), monitor).map_err(|why| why.at_column(j))
        })?;
        Ok(Self { schema: table.x.schema()?, total_weight: table.weights.total(), columns })
    }
}

impl Merge for ByColumn {
    fn merge(&mut self, later: Self) -> Result<()> {
        self.schema.check_width(later.columns.len())?;
        let pairs = std::mem::take(&mut self.columns).into_iter().zip(later.columns);
        self.columns = pairs.map(|(earlier, later)| earlier.merge(later)).collect();
        self.total_weight += later.total_weight;
        Ok(())
    }
}

impl PresentMoments {
    pub(crate) fn of(table: &Table, monitor: &Monitor) -> Result<Self> {
        match ColumnSummary::of(table, monitor) {
            Ok(complete) => Ok(Self { complete, with_gaps: None }),
            // A NaN spoils the sums, so rows that have none pay for no search for one.
            Err(Error::Input(_)) if table.x.check_values(Missing::Refused).is_err() => {
                Ok(Self { with_gaps: Some(ByColumn::of_table(table, monitor)?), ..Self::default() })
            }
            Err(other) => Err(other),
        }
    }

    /// The moments of all batches together. Fails if there are no rows.
    pub(crate) fn by_column(self) -> Result<ByColumn> {
        let Some(mut all) = self.with_gaps else { return ByColumn::of_summary(&self.complete) };
        if self.complete.n_rows() > 0 {
            all.merge(ByColumn::of_summary(&self.complete)?)?;
        }
        Ok(all)
    }
}

impl Merge for PresentMoments {
    fn merge(&mut self, later: Self) -> Result<()> {
        self.complete.merge(&later.complete)?;
        self.with_gaps.merge(later.with_gaps)
    }
}

/// What the scaler asks of each batch of a stream or a cluster.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ScalerRequest;

impl Request for ScalerRequest {
    const KIND: &'static str = "scaler";
    const ACCEPTS: Accepts = Accepts { missing: Missing::Allowed, ..Accepts::NUMBERS };
    type Summary = PresentMoments;

    fn summarise(&self, batch: &CheckedBatch, monitor: &Monitor) -> Result<PresentMoments> {
        PresentMoments::of(&Table::new(batch.table.x, batch.table.weights), monitor)
    }
}
