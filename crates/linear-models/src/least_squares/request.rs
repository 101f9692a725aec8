//! Least squares on a source: one pass for the summary, and more only if refinement calls for them.

use serde::{Deserialize, Serialize};
use tuidao_core::stream::{BatchSource, CheckedBatch, Merge, Request, TableSummary};
use tuidao_core::{Monitor, Result};

use super::refine::{Estimate, residual_products};
use crate::double_double::DoubleDouble;

/// What least squares and ridge ask of a [`BatchSource`].
#[derive(Debug, Serialize, Deserialize)]
pub struct LeastSquaresRequest {
    /// The estimates whose residuals are wanted. If there are none, the table's summary is.
    estimates: Vec<Estimate>,
}

/// What was not asked for is empty.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Response {
    table: TableSummary,
    products: Vec<DoubleDouble>,
}

impl Request for LeastSquaresRequest {
    const KIND: &'static str = "least-squares";
    type Summary = Response;

    fn summarise(&self, batch: &CheckedBatch, monitor: &Monitor) -> Result<Response> {
        let mut response = Response::default();
        if self.estimates.is_empty() {
            response.table = TableSummary::of(&batch.table, monitor)?;
        } else {
            response.products = residual_products(&batch.table, &self.estimates, monitor)?;
        }
        Ok(response)
    }
}

impl Merge for Response {
    fn merge(&mut self, later: Self) -> Result<()> {
        self.products.iter_mut().zip(later.products).for_each(|(sum, term)| *sum = *sum + term);
        self.table.merge(&later.table)
    }
}

impl LeastSquaresRequest {
    pub(crate) fn table_summary(
        source: &dyn BatchSource<Self>,
        monitor: &Monitor,
    ) -> Result<TableSummary> {
        Ok(source.aggregate(Self { estimates: Vec::new() }, monitor)?.table)
    }

    pub(super) fn residual_products(
        source: &dyn BatchSource<Self>,
        estimates: &[Estimate],
        monitor: &Monitor,
    ) -> Result<Vec<DoubleDouble>> {
        Ok(source.aggregate(Self { estimates: estimates.to_vec() }, monitor)?.products)
    }
}
