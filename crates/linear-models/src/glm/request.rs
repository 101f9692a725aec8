//! What a generalised linear model asks of rows that are not in memory, and how a batch responds.
//!
//! The first passes find the classes or the target's scale, and the features' moments. Every later request carries all that
//! has been decided since, so a batch keeps no state between passes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tuidao_core::label::{MAX_CLASSES, class_totals};
use tuidao_core::loss::Tweedie;
use tuidao_core::matrix::Missing;
use tuidao_core::moments::Table;
use tuidao_core::prelude::*;
use tuidao_core::stream::{Accepts, CheckedBatch, ColumnSummary, Merge, Request, TableSummary};
use tuidao_core::{Error, Result, check};

use super::hessian::CurvatureQuery;
use super::in_memory::{InMemory, Targets, min_weight};
use super::scaling::{ScaledTweedie, TargetStats};
use super::transform::Transform;
use crate::design::Design;
use crate::dummies::{Dummies, SeenLevels};

/// What logistic, Poisson, gamma or Tweedie regression asks of a [`BatchSource`](tuidao_core::stream::BatchSource).
#[derive(Debug, Serialize, Deserialize)]
pub struct GlmRequest {
    pub(crate) encoding: Encoding,
    pub(crate) query: Query,
}

/// How a batch's rows become those of the objective. It is empty in the first pass.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Encoding {
    pub labels: BTreeMap<AnyLabel, LabelCode>,
    /// The number of active classes.
    pub n_classes: usize,
    /// For a numeric target.
    pub family: Option<ScaledTweedie>,
    pub dummies: Dummies,
    pub transforms: Vec<Transform>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct LabelCode {
    /// The label's position among the active classes.
    pub class: u32,
    /// The factor on its rows' weights.
    pub class_weight: f64,
}

/// Where the loss is evaluated.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Point {
    pub design: Design,
    pub theta: Vec<f64>,
    pub total_weight: f64,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Query {
    /// The first pass over a numeric target.
    Targets(Tweedie),
    Stats,
    Table,
    Loss(Point),
    Curvature(Point, CurvatureQuery),
    HessianWeightedColumns(Point),
}

/// What was not asked for is empty.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Response {
    /// Σw of each label.
    pub(crate) totals: BTreeMap<AnyLabel, f64>,
    pub(crate) targets: TargetStats,
    pub(crate) levels: SeenLevels,
    pub(crate) has_offsets: Option<bool>,
    pub(crate) min_weight: Option<f64>,
    /// The values of the sparse batches, if there are any.
    pub(crate) n_stored: Option<usize>,
    pub(crate) columns: ColumnSummary,
    pub(crate) table: TableSummary,
    pub(crate) loss: f64,
    /// The gradient, or the sum that describes the curvature.
    pub(crate) sums: Vec<f64>,
}

impl Request for GlmRequest {
    const KIND: &'static str = "glm";
    const ACCEPTS: Accepts = Accepts { missing: Missing::Allowed, categories: true, offsets: true };
    type Summary = Response;

    fn summarise(&self, batch: &CheckedBatch, monitor: &Monitor) -> Result<Response> {
        let Encoding { labels, n_classes, family, dummies, transforms } = &self.encoding;
        let (CheckedBatch { table, offsets, .. }, n) = (*batch, batch.table.x.nrows());
        let mut response = Response { has_offsets: Some(offsets.is_some()), ..Response::default() };
        let values = table.targets.first().copied().unwrap_or_default();
        if let Query::Targets(loss) = self.query {
            check::one_per_row("y", values.len(), n)?;
            response.targets = TargetStats::of(loss, (values, offsets), table.weights, monitor)?;
            response.levels = SeenLevels::of(table.x, table.weights, Some(values))?;
            return Ok(response);
        } else if family.is_none() {
            table.x.check_numbers()?;
        }
        check::one_per_row("y", family.map_or(batch.classes.len(), |_| values.len()), n)?;
        let unknown = LabelCode { class: 0, class_weight: 1.0 };
        let codes: Vec<LabelCode> =
            batch.labels.iter().map(|label| *labels.get(label).unwrap_or(&unknown)).collect();
        let code = |row: usize| codes[batch.classes[row] as usize];
        let classes = Vec::from_iter((0..batch.classes.len()).map(|row| code(row).class));
        let y =
            family.map_or(Targets::Classes(&classes, *n_classes), |it| Targets::Values(values, it));

        let mut weights = batch.table.weights.borrowed();
        if codes.iter().any(|code| code.class_weight != 1.0) {
            if (0..n).all(|row| weights.get(row) * code(row).class_weight == 0.0) {
                return Ok(response);
            }
            weights = weights.scaled(n, |row| code(row).class_weight)?;
        }
        let mut transformed = dummies.expand(table.x, table.weights)?;
        for transform in transforms {
            transformed =
                Some(transform.apply(transformed.as_ref().unwrap_or(batch.table.x), monitor)?);
        }
        let table = Table::new(transformed.as_ref().unwrap_or(batch.table.x), &weights);
        let rows_at = |point: &Point| InMemory {
            total_weight: point.total_weight,
            ..InMemory::new(table, y, offsets, monitor)
        };

        match &self.query {
            Query::Targets(_) | Query::Stats => {
                let totals = class_totals(batch.classes, batch.labels.len(), &weights);
                response.totals = batch.labels.iter().cloned().zip(totals).collect();
                response.min_weight = Some(min_weight(&weights));
                response.n_stored = table.x.sparse().map(|x| x.n_stored());
                response.columns = ColumnSummary::of(&table, monitor)?;
                response.check_classes()?;
            }
            Query::Table => response.table = TableSummary::of(&table, monitor)?,
            Query::Loss(point) => {
                let evaluation = rows_at(point).evaluate(&point.design, &point.theta)?;
                (response.loss, response.sums) = (evaluation.loss, evaluation.gradient);
            }
            Query::Curvature(point, query) => {
                let mut rows = rows_at(point);
                if !matches!(query, CurvatureQuery::GramProduct(_)) {
                    rows.evaluate(&point.design, &point.theta)?;
                }
                response.sums = rows.curvature_sum(&point.design, query)?;
            }
            Query::HessianWeightedColumns(point) => {
                let mut rows = rows_at(point);
                rows.evaluate(&point.design, &point.theta)?;
                response.columns = rows.hessian_weighted_columns()?;
            }
        }
        Ok(response)
    }
}

impl Response {
    /// Stops a pass over identifiers before they fill the memory.
    fn check_classes(&self) -> Result<()> {
        if self.totals.len() <= MAX_CLASSES {
            return Ok(());
        }
        let error = Error::input(format!("y has more than {MAX_CLASSES} classes"));
        Err(error.with_remedy("for a quantity, use a regressor"))
    }
}

impl Merge for Response {
    fn merge(&mut self, later: Self) -> Result<()> {
        for (label, total) in later.totals {
            *self.totals.entry(label).or_default() += total;
        }
        self.check_classes()?;
        self.targets.merge(later.targets)?;
        self.levels.merge(later.levels);
        if self.has_offsets != later.has_offsets {
            let error = Error::input("some batches have offsets, and others do not");
            return Err(error.with_remedy("give them with all, even where they are 0"));
        }
        self.min_weight = self.min_weight.into_iter().chain(later.min_weight).reduce(f64::min);
        self.n_stored =
            self.n_stored.into_iter().chain(later.n_stored).reduce(usize::saturating_add);
        self.columns.merge(&later.columns)?;
        self.table.merge(&later.table)?;
        self.loss += later.loss;
        // A batch that class weights leave no weight has no sums.
        self.sums.resize(self.sums.len().max(later.sums.len()), 0.0);
        self.sums.iter_mut().zip(later.sums).for_each(|(sum, term)| *sum += term);
        Ok(())
    }
}
