//! Rows that are not in memory: each sum over them is one pass, by a request.

use tuidao_core::stream::BatchSource;
use tuidao_core::{Monitor, Result};

use super::in_memory::DataStats;
use super::request::{Encoding, GlmRequest, Point, Query, Response};
use super::transform::Transform;
use crate::design::Design;

#[derive(Clone)]
pub(crate) struct Remote<'a> {
    source: &'a dyn BatchSource<GlmRequest>,
    pub monitor: &'a Monitor,
    encoding: Encoding,
    pub stats: DataStats,
    /// Where the loss was last evaluated.
    pub theta: Vec<f64>,
}

impl<'a> Remote<'a> {
    /// `response` is that to [`Query::Stats`] under `encoding`.
    pub fn new(
        source: &'a dyn BatchSource<GlmRequest>,
        encoding: Encoding,
        response: &Response,
        monitor: &'a Monitor,
    ) -> Result<Self> {
        let stats = stats(&encoding, response)?;
        Ok(Self { source, monitor, encoding, stats, theta: Vec::new() })
    }

    pub fn transformed(mut self, transform: &Transform) -> Result<Self> {
        self.encoding.transforms.push(transform.clone());
        self.stats = stats(&self.encoding, &self.aggregate(Query::Stats)?)?;
        Ok(self)
    }

    pub fn aggregate(&self, query: Query) -> Result<Response> {
        self.source.aggregate(GlmRequest { encoding: self.encoding.clone(), query }, self.monitor)
    }

    /// Where the loss was last evaluated.
    pub fn point(&self, design: &Design) -> Point {
        Point {
            design: design.clone(),
            theta: self.theta.clone(),
            total_weight: self.stats.total_weight,
        }
    }
}

fn stats(encoding: &Encoding, response: &Response) -> Result<DataStats> {
    let mut class_totals = vec![0.0; encoding.n_classes];
    for (label, code) in &encoding.labels {
        class_totals[code.class as usize] += response.totals.get(label).unwrap_or(&0.0);
    }
    Ok(DataStats {
        n_rows: response.columns.n_rows(),
        stored_per_row: response
            .n_stored
            .map(|count| count as f64 / response.columns.n_rows() as f64),
        total_weight: response.columns.total_weight(),
        class_totals,
        has_offsets: response.has_offsets.unwrap_or(false),
        min_weight: response.min_weight.unwrap_or(1.0),
        moments: response.columns.moments()?.clone(),
    })
}
