//! Least squares on a source: one pass for the summary, and more only if refinement calls for them.

use serde::{Deserialize, Serialize};
use tuidao_core::prelude::{AnyLabel, Schema};
use tuidao_core::stream::{BatchSource, CheckedBatch, GramRequest, GramResponse, Merge, Request};
use tuidao_core::{Monitor, Result};

use super::refine::{Estimate, residual_products};
use crate::double_double::DoubleDouble;

/// What least squares and ridge ask of a [`BatchSource`].
#[derive(Debug, Serialize, Deserialize)]
pub struct LeastSquaresRequest(Query);

#[derive(Debug, Serialize, Deserialize)]
enum Query {
    Gram(GramRequest),
    Residuals(Vec<Estimate>),
}

/// What was not asked for is empty.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Response {
    gram: GramResponse,
    products: Vec<DoubleDouble>,
}

impl Request for LeastSquaresRequest {
    const KIND: &'static str = "least-squares";
    type Summary = Response;

    fn summarise(&self, batch: &CheckedBatch, monitor: &Monitor) -> Result<Response> {
        let mut response = Response::default();
        match &self.0 {
            Query::Gram(request) => response.gram = request.summarise(batch, monitor)?,
            Query::Residuals(estimates) => {
                response.products = residual_products(&batch.table, estimates, monitor)?;
            }
        }
        Ok(response)
    }
}

impl Merge for Response {
    fn merge(&mut self, later: Self) -> Result<()> {
        self.products.iter_mut().zip(later.products).for_each(|(sum, term)| *sum = *sum + term);
        self.gram.merge(later.gram)
    }
}

/// A source of least squares, as one of Gram matrices.
pub(crate) struct GramPasses<'a>(pub &'a dyn BatchSource<LeastSquaresRequest>);

impl BatchSource<GramRequest> for GramPasses<'_> {
    fn aggregate(&self, request: GramRequest, monitor: &Monitor) -> Result<GramResponse> {
        Ok(self.0.aggregate(LeastSquaresRequest(Query::Gram(request)), monitor)?.gram)
    }

    fn schema(&self) -> Result<Schema> {
        self.0.schema()
    }

    fn labels(&self) -> Vec<AnyLabel> {
        self.0.labels()
    }
}

impl LeastSquaresRequest {
    pub(super) fn residual_products(
        source: &dyn BatchSource<Self>,
        estimates: &[Estimate],
        monitor: &Monitor,
    ) -> Result<Vec<DoubleDouble>> {
        Ok(source.aggregate(Self(Query::Residuals(estimates.to_vec())), monitor)?.products)
    }
}
