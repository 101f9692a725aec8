//! Least squares on a source: one pass for the summary, and more only if refinement calls for them.

use serde::{Deserialize, Serialize};
use tuidao_core::stream::{Data, Merge, Part, Request, Source, TableSummary};
use tuidao_core::{Monitor, check};

use super::Ridge;
use super::refine::{Estimate, residual_products};
use super::tall::Problem;
use crate::Result;
use crate::double::Double;
use crate::model::Fitted;
use crate::streamed::with_targets;

/// What least squares and ridge ask of a [`Source`].
#[derive(Debug, Serialize, Deserialize)]
pub struct LeastSquaresRequest {
    /// Those whose residuals are wanted; or none, for the table's summary.
    estimates: Vec<Estimate>,
}

/// What was not asked for is empty.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Answer {
    table: TableSummary,
    products: Vec<Double>,
}

impl Request for LeastSquaresRequest {
    const KIND: &'static str = "least-squares";
    type Summary = Answer;

    fn summarise(&self, part: &Part, monitor: &Monitor) -> Result<Answer> {
        let mut answer = Answer::default();
        if self.estimates.is_empty() {
            answer.table = TableSummary::of(&part.table, monitor)?;
        } else {
            answer.products = residual_products(&part.table, &self.estimates, monitor)?;
        }
        Ok(answer)
    }
}

impl Merge for Answer {
    fn absorb(&mut self, later: Self) -> Result<()> {
        self.products.iter_mut().zip(later.products).for_each(|(sum, term)| *sum = *sum + term);
        self.table.merge(&later.table)
    }
}

impl LeastSquaresRequest {
    pub(super) fn residuals(
        source: &dyn Source<Self>,
        estimates: &[Estimate],
        monitor: &Monitor,
    ) -> Result<Vec<Double>> {
        Ok(source.ask(Self { estimates: estimates.to_vec() }, monitor)?.products)
    }
}

impl Ridge {
    /// The fit of each target.
    pub(crate) fn solve_source(
        &self,
        source: &dyn Source<LeastSquaresRequest>,
    ) -> Result<Vec<Fitted>> {
        check::non_negative("alpha", self.alpha)?;
        let request = LeastSquaresRequest { estimates: Vec::new() };
        let summary = source.ask(request, &self.monitor)?.table;
        let data: Data = with_targets(&summary)?;
        if self.positive {
            return self.solve(data);
        }
        let scatter = data.scatter(&self.monitor)?;
        let mut problem = Problem::new(self, data, &scatter)?;
        problem.source = Some(source);
        Ok(problem.solve()?.into_fits(self, &data.schema()?))
    }
}
