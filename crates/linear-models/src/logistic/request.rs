//! What logistic regression asks of rows that are not in memory, and how a batch answers.
//!
//! The first pass finds the classes and the features' moments. Every later request carries all
//! that has been decided since, so a batch can answer as if it were held in memory all along.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tuidao_core::label::{AnyLabel, Class, Classes, MAX_CLASSES, class_totals};
use tuidao_core::moments::Table;
use tuidao_core::prelude::*;
use tuidao_core::stream::{ColumnSummary, Merge, Part, Request, Source, TableSummary};
use tuidao_core::{Weights, check};

use super::LogisticRegression;
use super::held::Held;
use super::hessian::Sum;
use super::rotation::Rotation;
use super::rows::{Census, lightest};
use super::solve::check_weighed;
use crate::design::Design;
use crate::{Error, Result};

/// What logistic regression asks of a [`Source`].
#[derive(Debug, Serialize, Deserialize)]
pub struct LogisticRequest {
    reading: Reading,
    point: Option<Point>,
    query: Query,
}

/// How a batch's rows become those of the objective.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Reading {
    /// The classes, in order.
    labels: Vec<AnyLabel>,
    /// The factor on each class's weights; none if all are 1.
    factors: Vec<f64>,
    rotation: Option<Rotation>,
}

/// Where the loss is evaluated.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Point {
    design: Design,
    theta: Vec<f64>,
    total: f64,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Query {
    Census,
    Table,
    Loss,
    Sum(Sum),
    Doubts,
}

/// What was not asked for is empty.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Answer {
    /// Σw of each label that has weight.
    totals: BTreeMap<AnyLabel, f64>,
    lightest: f64,
    pub(super) columns: ColumnSummary,
    pub(super) table: TableSummary,
    pub(super) sums: Vec<f64>,
}

impl Request for LogisticRequest {
    const KIND: &'static str = "logistic";
    type Summary = Answer;

    fn summarise(&self, part: &Part, monitor: &Monitor) -> Result<Answer> {
        let (Reading { labels, factors, rotation }, n) = (&self.reading, part.table.x.nrows());
        check::one_per_row("y", part.classes.len(), n)?;
        // A label that is no class is on rows of weight 0 alone.
        let class = |label| labels.binary_search(label).unwrap_or(0) as u32;
        let classes: Vec<u32> = part.labels.iter().map(class).collect();
        let y: Vec<u32> = part.classes.iter().map(|&label| classes[label as usize]).collect();
        let weights = match factors.is_empty() {
            true => part.table.weights.clone(),
            false => part.table.weights.scaled(n, |row| factors[y[row] as usize])?,
        };
        let rotated = rotation.as_ref().map(|r| r.apply(part.table.x, monitor)).transpose()?;
        let table = Table::new(rotated.as_ref().unwrap_or(part.table.x), &weights);

        let (mut held, mut answer) =
            (Held::new(table, &y, labels.len(), monitor), Answer::default());
        let Some(Point { design, theta, total }) = &self.point else {
            if let Query::Table = self.query {
                answer.table = TableSummary::of(&table, monitor)?;
                return Ok(answer);
            }
            let totals = class_totals(part.classes, part.labels.len(), &weights);
            answer.totals =
                part.labels.iter().cloned().zip(totals).filter(|(_, w)| *w > 0.0).collect();
            answer.lightest = lightest(weights.as_slice());
            answer.columns = ColumnSummary::of(&table, monitor)?;
            return answer.check_classes().map(|()| answer);
        };
        held.total = *total;
        if !matches!(self.query, Query::Sum(Sum::Spread(_))) {
            answer.sums = held.evaluate(design, theta)?;
        }
        match &self.query {
            Query::Sum(sum) => answer.sums = held.sum(design, sum)?,
            Query::Doubts => answer.columns = held.doubtful_columns()?,
            _ => {}
        }
        Ok(answer)
    }
}

impl Answer {
    /// Stops a pass over identifiers before they fill the memory.
    fn check_classes(&self) -> Result<()> {
        if self.totals.len() <= MAX_CLASSES {
            return Ok(());
        }
        Err(Error::input(format!(
            "y has more than {MAX_CLASSES} classes; for a quantity, use a regressor"
        )))
    }

    fn census(&self) -> Result<Census> {
        Ok(Census {
            n_rows: self.columns.n_rows(),
            total: self.columns.total_weight(),
            class_totals: self.totals.values().copied().collect(),
            lightest: self.lightest,
            moments: self.columns.moments()?.clone(),
        })
    }
}

impl Merge for Answer {
    fn absorb(&mut self, later: Self) -> Result<()> {
        for (label, total) in later.totals {
            *self.totals.entry(label).or_default() += total;
        }
        self.check_classes()?;
        self.lightest = self.lightest.min(later.lightest);
        self.columns.absorb(later.columns)?;
        self.table.absorb(later.table)?;
        self.sums.absorb(later.sums)
    }
}

/// Rows behind a source.
#[derive(Clone)]
pub(super) struct Far<'a> {
    source: &'a dyn Source<LogisticRequest>,
    pub monitor: &'a Monitor,
    reading: Reading,
    pub census: Census,
    /// Where the loss was last evaluated.
    pub theta: Vec<f64>,
}

impl<'a> Far<'a> {
    /// Finds the classes, and weighs them as `settings` say.
    pub fn new<C: Class>(
        settings: &'a LogisticRegression,
        source: &'a dyn Source<LogisticRequest>,
    ) -> Result<(Classes<C>, Self)> {
        let (monitor, reading) = (&settings.monitor, Reading::default());
        let answer =
            source.ask(LogisticRequest { reading, point: None, query: Query::Census }, monitor)?;
        let (census, labels) = (answer.census()?, Vec::from_iter(answer.totals.into_keys()));
        let typed = |label| {
            C::from_any(label)
                .ok_or_else(|| Error::input(format!("y has {label}, a label of another type")))
        };
        let typed = labels.iter().map(typed).collect::<Result<Vec<C>>>()?;

        // To the class weights, a class is like one row that has the weight of all its rows.
        let before = Weights::new(Some(&census.class_totals), typed.len())?;
        let (classes, y) = Classes::encode(&typed, &before)?;
        let after = settings.class_weight.apply(&classes, &y, &before)?;
        let factors: Vec<f64> = (0..y.len()).map(|k| after.get(k) / before.get(k)).collect();
        check_weighed(&factors)?;

        let reading = Reading { labels, ..Reading::default() };
        let mut far = Self { source, monitor, reading, census, theta: Vec::new() };
        if factors.iter().any(|&factor| factor != 1.0) {
            far.reading.factors = factors;
            far.census = far.ask(Query::Census, None)?.census()?;
        }
        Ok((classes, far))
    }

    pub fn rotated(mut self, rotation: &Rotation) -> Result<Self> {
        self.reading.rotation = Some(rotation.clone());
        self.census = self.ask(Query::Census, None)?.census()?;
        Ok(self)
    }

    pub fn ask(&self, query: Query, point: Option<Point>) -> Result<Answer> {
        self.source
            .ask(LogisticRequest { reading: self.reading.clone(), point, query }, self.monitor)
    }

    /// Asks where the loss was last evaluated.
    pub fn ask_at(&self, design: &Design, query: Query) -> Result<Answer> {
        let (design, theta) = (design.clone(), self.theta.clone());
        self.ask(query, Some(Point { design, theta, total: self.census.total }))
    }
}
