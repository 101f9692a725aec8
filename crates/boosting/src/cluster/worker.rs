//! One worker's side of a fit.

use std::ops::Range;

use rayon::prelude::*;
use tuidao_core::prelude::*;

use super::select::{EVERYTHING, outline};
use super::sketch::Budget;
use super::{Part, Plan, Question, decode, encode, garbled};
use crate::train::{Held, Tally};
use crate::{Error, Metric, Result};

/// The bins and scores of some parts of the rows. See the [module](super).
pub struct Worker(Held);

impl Worker {
    /// A worker for `parts`. Fails if a value cannot be used, and names its part.
    pub fn new(plan: &Plan, parts: &[Part]) -> Result<Self> {
        Held::new(plan, parts).map(Self)
    }

    /// Whether [`answer`](Self::answer) still reads the features. Once they are binned it does not.
    pub fn needs_features(&self) -> bool {
        self.0.rows.layout.columns.is_empty()
    }

    /// Carries out the `orders` and answers the `question`, both as the leader made them.
    ///
    /// While it [`needs_features`](Self::needs_features), `features` must have those of each part.
    /// Fails if it does not, or on a category that is no code.
    pub fn answer(
        &mut self,
        orders: &[u8],
        question: &[u8],
        features: &[Matrix],
    ) -> Result<Vec<u8>> {
        let tables = if self.needs_features() { self.checked(features)? } else { Vec::new() };
        let (held, mut orders) = (&mut self.0, orders);
        // As on one machine, short parallel steps cost no wake-up call from inside the pool.
        rayon::scope(|_| {
            while !orders.is_empty() {
                let (order, rest) = postcard::take_from_bytes(orders).map_err(|_| garbled())?;
                held.obey(order, &tables)?;
                orders = rest;
            }
            reply(held, decode(question)?, &tables)
        })
    }

    fn checked<'a>(&self, features: &'a [Matrix]) -> Result<Vec<Matrix<'a>>> {
        let Held { plan, origins, .. } = &self.0;
        let rows = origins.iter().map(|o| self.0.shards_of(o).iter().map(|s| s.y.len()).sum());
        let shapes = rows.map(|rows: usize| (rows, plan.schema.n_columns()));
        if !shapes.eq(features.iter().map(|x| (x.nrows(), x.ncols()))) {
            return Err(Error::input("the features are not those of the worker's parts"));
        }
        plan.reread(features)
    }
}

fn reply(held: &Held, question: Question, tables: &[Matrix]) -> Result<Vec<u8>> {
    Ok(match question {
        Question::Sums(what) => encode(&held.sums(&what)),
        Question::Columns(columns, budget) => encode(&tallies(held, tables, columns, budget)?),
        Question::Histograms { nodes, columns } => {
            let columns_of = || columns.iter().map(|&column| &held.rows.layout.columns[column]);
            let n_bins: usize = columns_of().map(|column| column.span.len()).sum();
            let mut bytes = Vec::with_capacity(16 * n_bins * nodes.len());
            for histogram in held.rows.histograms(&nodes, &columns) {
                columns_of().for_each(|column| histogram[column.band].write(column, &mut bytes));
            }
            bytes
        }
        Question::Outlines(mut brackets) => {
            if brackets.is_empty() {
                brackets.extend((0..held.n_groups()).map(|group| (group, EVERYTHING)));
            }
            let outlines =
                brackets.par_iter().map(|&(at, ends)| outline(&held.residuals(at), ends));
            encode(&outlines.collect::<Vec<_>>())
        }
        Question::Scores(set, budget) => encode(&scores_by_class(held, set, budget)?),
    })
}

/// The tally of each of `columns` over the training parts.
fn tallies(
    held: &Held,
    tables: &[Matrix],
    columns: Range<usize>,
    budget: Budget,
) -> Result<Vec<Tally>> {
    let training = held.origins.iter().zip(tables).filter(|(origin, _)| origin.set == 0);
    let parts: Vec<_> = training.map(|(origin, x)| (origin, x, held.targets(origin).1)).collect();
    let tally = |column: usize| {
        let own = parts.iter().map(|(origin, x, weights)| {
            let tally = Tally::of_column(x, column, weights.as_deref())?;
            if held.plan.schema.kinds()[column] == ColumnKind::Number {
                return Ok(budget.thin(tally, held.shards_of(origin), column));
            }
            tally.codes(column).map(|_| tally).map_err(|why| origin.blame(why))
        });
        own.collect::<Result<_>>().map(Tally::of_all)
    };
    columns.into_par_iter().map(tally).collect::<Vec<_>>().into_iter().collect()
}

fn scores_by_class(held: &Held, set: usize, budget: Budget) -> Result<Vec<Tally>> {
    let mut tallies = [Vec::new(), Vec::new()];
    for origin in held.origins.iter().filter(|origin| origin.set == set) {
        let ((y, weights), scores) = (held.targets(origin), held.scores(origin));
        Metric::check_auc(y.iter().all(|&y| y == 0.0 || y == 1.0))?;
        for (class, tallies) in tallies.iter_mut().enumerate() {
            let rows = (0..y.len()).filter(|&row| y[row] == class as f64);
            let pairs = rows.map(|row| (scores[row], weights.as_ref().map_or(1.0, |all| all[row])));
            tallies.push(budget.thin(
                Tally::of_pairs(pairs.collect()),
                held.shards_of(origin),
                class,
            ));
        }
    }
    Ok(tallies.map(Tally::of_all).into())
}
