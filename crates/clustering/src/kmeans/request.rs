//! What K-Means asks of rows that are not in memory, and how a batch answers.
//!
//! A batch keeps no labels between passes. It needs none: a row's label is its nearest centre,
//! unless it is one of the few that were forced into an empty cluster. Whether any label has changed
//! shows in a checksum of them all.

use serde::{Deserialize, Serialize};
use tuidao_core::stream::{Merge, Part, Request};
use tuidao_core::{Monitor, Result, random};

use super::coreset;
use super::held::Held;
use super::lloyd::{Members, Stray, keep_farthest};
use super::sums::{Move, Sums};
use crate::rows::{Rows, Spare, Units};

/// A batch, and a row in it.
pub type Place = (usize, usize);

/// What K-Means asks of a [`Source`](tuidao_core::stream::Source).
#[derive(Debug, Serialize, Deserialize)]
pub struct KMeansRequest {
    pub(super) units: Units,
    pub(super) query: Query,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Query {
    Extent,
    /// Each row, with the probability `per_row` + `per_weight` · w.
    Sample {
        per_row: f64,
        per_weight: f64,
        seed: u64,
    },
    /// The sums about the labelling's own centres, or about others.
    Sums(Labelling, Option<Vec<f64>>),
    Strays(Labelling),
    Coreset {
        labelling: Labelling,
        odds: coreset::Odds,
        seed: u64,
    },
}

/// All that it takes to label any row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Labelling {
    pub centres: Vec<f64>,
    pub forced: Vec<Move<Place>>,
}

/// What was not asked for is empty.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Answer {
    pub extent: Option<Extent>,
    pub sums: Option<Sums>,
    pub checksum: u64,
    /// The farthest rows, and how many are wanted.
    pub strays: (Vec<Stray<Place>>, usize),
    /// Rows one after another, and their weights.
    pub sample: (Vec<f64>, Vec<f64>),
}

/// How many rows count, and the box around them.
#[derive(Debug, Serialize, Deserialize)]
pub struct Extent {
    pub n_rows: usize,
    pub total: f64,
    pub heaviest: f64,
    pub low: Vec<f64>,
    pub high: Vec<f64>,
}

impl Request for KMeansRequest {
    const KIND: &'static str = "k-means";
    type Summary = Answer;

    fn summarise(&self, part: &Part, monitor: &Monitor) -> Result<Answer> {
        let (spare, index) = (&mut Spare::default(), part.index);
        let rows = Rows::new(part.table.x, part.table.weights, spare)?.in_units(self.units);
        rows.in_pool(|| self.query.answer(&rows, index, monitor))
    }
}

impl Query {
    fn answer(&self, rows: &Rows, index: usize, monitor: &Monitor) -> Result<Answer> {
        let mut answer = Answer::default();
        let rng = |seed: &u64| random::stream(*seed, &[index as u64]);
        let gathered = |(kept, weights): (Vec<usize>, Vec<f64>)| (rows.gather(&kept), weights);
        match self {
            Self::Extent => answer.extent = Some(Extent::of(rows)),
            Self::Sample { per_row, per_weight, seed } => {
                let probability = |i| per_row + per_weight * rows.weight(i);
                answer.sample = gathered(coreset::thin(rows, probability, &mut rng(seed)));
            }
            Self::Sums(labelling, about) => {
                let labels = labelling.of(rows, index, monitor)?.labels;
                let about = about.as_ref().unwrap_or(&labelling.centres);
                answer.sums = Some(Sums::of_labels(rows, about, &labels, monitor)?);
                let mark = |sum, i: usize| random::hash(sum, &[labels[i].into()]);
                answer.checksum = rows.weighty().fold(index as u64, mark);
            }
            Self::Strays(labelling) => {
                let k = labelling.centres.len() / rows.width;
                let strays = labelling.of(rows, index, monitor)?.farthest(&labelling.centres)?;
                let placed =
                    |Stray { row, from, square }| Stray { row: (index, row), from, square };
                answer.strays = (strays.into_iter().map(placed).collect(), k);
            }
            Self::Coreset { labelling, odds, seed } => {
                let held = labelling.of(rows, index, monitor)?;
                answer.sample = gathered(odds.draw(&held, &labelling.centres, &mut rng(seed))?);
            }
        }
        Ok(answer)
    }
}

impl Labelling {
    fn of<'a>(&self, rows: &'a Rows<'a>, index: usize, monitor: &'a Monitor) -> Result<Held<'a>> {
        let mut held = Held::new(rows, &self.centres, monitor)?;
        for &Move { row: (batch, row), to, .. } in &self.forced {
            if batch == index && row < rows.len {
                held.labels[row] = to;
            }
        }
        Ok(held)
    }
}

impl Extent {
    fn of(rows: &Rows) -> Self {
        let (low, high) = (vec![f64::INFINITY; rows.width], vec![f64::NEG_INFINITY; rows.width]);
        let (mut extent, buffer) =
            (Self { n_rows: 0, total: 0.0, heaviest: 0.0, low, high }, &mut Vec::new());
        for i in rows.weighty() {
            let (row, weight) = (rows.get(i, buffer), rows.weight(i));
            extent.widen(1, weight, weight, row, row);
        }
        extent
    }

    fn widen(&mut self, n_rows: usize, total: f64, heaviest: f64, low: &[f64], high: &[f64]) {
        self.n_rows += n_rows;
        self.total += total;
        self.heaviest = self.heaviest.max(heaviest);
        self.low.iter_mut().zip(low).for_each(|(own, &low)| *own = own.min(low));
        self.high.iter_mut().zip(high).for_each(|(own, &high)| *own = own.max(high));
    }
}

impl Merge for Extent {
    fn absorb(&mut self, later: Self) -> Result<()> {
        self.widen(later.n_rows, later.total, later.heaviest, &later.low, &later.high);
        Ok(())
    }
}

impl Merge for Sums {
    fn absorb(&mut self, later: Self) -> Result<()> {
        self.merge(&later);
        Ok(())
    }
}

impl Merge for Answer {
    fn absorb(&mut self, later: Self) -> Result<()> {
        self.checksum = self.checksum.wrapping_add(later.checksum);
        self.strays.0.extend(later.strays.0);
        keep_farthest(&mut self.strays.0, self.strays.1);
        self.sample.0.extend(later.sample.0);
        self.sample.1.extend(later.sample.1);
        self.extent.absorb(later.extent)?;
        self.sums.absorb(later.sums)
    }
}
