//! Rows that are not in memory: each sum over them is one pass, by a request.

use tuidao_core::label::{Class, Classes};
use tuidao_core::prelude::*;
use tuidao_core::stream::BatchSource;
use tuidao_core::{Error, Result};

use super::classes::ActiveClasses;
use super::in_memory::DataStats;
use super::request::{Encoding, LabelCode, LogisticRequest, Point, Query, Response};
use super::transform::Transform;
use crate::design::Design;

#[derive(Clone)]
pub(super) struct Remote<'a> {
    source: &'a dyn BatchSource<LogisticRequest>,
    pub monitor: &'a Monitor,
    encoding: Encoding,
    pub stats: DataStats,
    /// Where the loss was last evaluated.
    pub theta: Vec<f64>,
}

impl<'a> Remote<'a> {
    /// Finds the classes, and weighs them.
    pub fn new<C: Class>(
        source: &'a dyn BatchSource<LogisticRequest>,
        class_weight: &ClassWeight,
        monitor: &'a Monitor,
    ) -> Result<(Classes<C>, ActiveClasses, Self)> {
        let stats_under =
            |encoding| source.aggregate(LogisticRequest { encoding, query: Query::Stats }, monitor);
        let mut response = stats_under(Encoding::default())?;
        // The response lacks the labels of batches that have no weight.
        let all_labels = source.labels();
        let typed = |label| {
            C::from_any(label)
                .ok_or_else(|| Error::input(format!("y has {label}, a label of another type")))
        };
        let (classes, _) = Classes::of(&all_labels.iter().map(typed).collect::<Result<Vec<C>>>()?)?;
        let labels: Vec<AnyLabel> = classes.iter().map(Class::to_any).collect();
        let totals: Vec<f64> =
            labels.iter().map(|label| *response.totals.get(label).unwrap_or(&0.0)).collect();

        // To the class weights, a class is like one row that has the weight of all its rows.
        let factors = class_weight.factors(&classes, &totals)?;
        let weighted =
            Weights::new(Some(&totals), totals.len())?.scaled(totals.len(), |k| factors[k])?;
        let active =
            ActiveClasses::new(&Vec::from_iter((0..totals.len()).map(|k| weighted.get(k))));
        let codes = (0..)
            .zip(&factors)
            .map(|(k, &class_weight)| LabelCode { class: active.position(k), class_weight });
        let encoding = Encoding {
            labels: labels.into_iter().zip(codes).collect(),
            n_classes: active.len(),
            transforms: Vec::new(),
        };
        if factors.iter().any(|&factor| factor != 1.0) {
            response = stats_under(encoding.clone())?;
        }
        let stats = stats(&encoding, &response)?;
        Ok((classes, active, Self { source, monitor, encoding, stats, theta: Vec::new() }))
    }

    pub fn transformed(mut self, transform: &Transform) -> Result<Self> {
        self.encoding.transforms.push(transform.clone());
        self.stats = stats(&self.encoding, &self.aggregate(Query::Stats)?)?;
        Ok(self)
    }

    pub fn aggregate(&self, query: Query) -> Result<Response> {
        self.source
            .aggregate(LogisticRequest { encoding: self.encoding.clone(), query }, self.monitor)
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
        min_weight: response.min_weight.unwrap_or(1.0),
        moments: response.columns.moments()?.clone(),
    })
}
