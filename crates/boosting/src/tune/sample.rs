//! The rows on which the search runs: the same on one machine as on a cluster.
//!
//! Large sets are sampled by class, so that a rare class keeps its rows. A drawn row's weight is
//! divided by its chance, which keeps the classes' shares.

use crate::Result;
use crate::train::{
    ClassFactors, DrawnRows, Partition, RowExtras, TrainingBackend, TrainingPlan, Weighting,
};

/// The rows that a set is cut down to: enough to tell the candidates apart.
const MAX_ROWS: usize = 1 << 16;

/// A wide table gets fewer, for 128 MiB in all, but never fewer than this.
const MAX_CELLS: usize = 1 << 24;
const MIN_ROWS: usize = 1 << 11;

/// The share of the rows that is kept for rare classes, in equal parts.
const RARE_SHARE: f64 = 0.25;

pub struct Sample {
    /// The plan of a fit to these rows, whose weights include those of the classes.
    pub plan: TrainingPlan,
    /// The training set, and then each validation set.
    pub sets: Vec<DrawnRows>,
    /// Whether they have all rows of positive weight.
    pub is_whole: bool,
    /// How many times as much there is to learn from in the whole training set.
    pub growth: f64,
    /// The mean weight of a row of the whole training set.
    pub unit: f64,
}

impl Sample {
    pub fn draw(
        plan: &TrainingPlan,
        weighting: &Weighting,
        backend: &mut dyn TrainingBackend,
    ) -> Result<Self> {
        let limit = (MAX_CELLS / (weighting.stored_per_row.round() as usize).max(1))
            .clamp(MIN_ROWS, MAX_ROWS) as f64;
        let shares = if plan.classes.is_some() { &weighting.class_shares[..] } else { &[1.0] };
        let chance = |n_rows: f64, share: f64| {
            let for_rare = RARE_SHARE / (shares.len() as f64 * share);
            (limit / n_rows * for_rare.max(1.0)).min(1.0)
        };
        let of_set = |&n_rows: &f64| shares.iter().map(|&share| chance(n_rows, share)).collect();
        let chances: Vec<Vec<f64>> = weighting.n_weighted.iter().map(of_set).collect();
        let growth = growth(shares, &chances[0]);

        let mut parts = backend.draw(&chances)?;
        parts.sort_by_key(|part| part.places.first().copied());
        let mut sets = Vec::from_iter(chances.iter().map(|_| DrawnRows::default()));
        for mut part in parts {
            let set = &mut sets[part.set];
            set.x.append(part.x)?;
            set.places.append(&mut part.places);
            set.y.append(&mut part.y);
            set.offsets.append(&mut part.offsets);
            set.queries.append(&mut part.queries);
            set.weights.extend(part.weights.iter().map(|weight| weight / growth));
        }

        let mut plan = plan.clone();
        plan.grouping = plan.grouping.select(&sets[0].places).into();
        let unweighted = ClassFactors { given: vec![1.0; shares.len()], balances: false };
        plan.classes = plan.classes.map(|_| unweighted);
        let is_whole = weighting.n_weighted.iter().all(|&n_rows| n_rows <= limit);
        Ok(Self { plan, sets, is_whole, growth, unit: weighting.total / weighting.n_weighted[0] })
    }

    pub fn n_rows(&self) -> usize {
        self.sets[0].weights.len()
    }

    /// The last validation set, unless that is the training set once more, and so can choose nothing.
    pub fn validation_set(&self) -> Option<usize> {
        let (first, last) = (&self.sets[0], self.sets[1..].last()?);
        let same_bits = |(a, b): (&f64, &f64)| a.to_bits() == b.to_bits();
        let is_same =
            first.y == last.y && first.x.values().iter().zip(last.x.values()).all(same_bits);
        (!is_same).then_some(self.sets.len() - 1)
    }

    pub fn partition(&self, set: usize) -> Result<(Partition<'_>, RowExtras<'_>)> {
        let DrawnRows { x, y, weights, offsets, queries, .. } = &self.sets[set];
        let extras = RowExtras {
            offsets: (!offsets.is_empty()).then(|| offsets.into()),
            queries: self.plan.objective.ranks().then(|| queries.into()),
        };
        Ok((
            Partition::whole(set, x.matrix(self.plan.schema.n_columns())?, y.into(), Some(weights)),
            extras,
        ))
    }

    pub fn partitions(&self) -> Result<Vec<(Partition<'_>, RowExtras<'_>)>> {
        (0..self.sets.len()).map(|set| self.partition(set)).collect()
    }
}

/// The ratio of all rows to those drawn, where a class counts by its part −p ln p of the entropy.
fn growth(shares: &[f64], chances: &[f64]) -> f64 {
    let entropy = |&share: &f64| if share > 0.0 { -share * share.ln() } else { 0.0 };
    let drawn: f64 =
        shares.iter().zip(chances).map(|(share, chance)| entropy(share) * chance).sum();
    let largest = chances.iter().copied().fold(1.0, f64::min).recip();
    if drawn > 0.0 { shares.iter().map(entropy).sum::<f64>() / drawn } else { largest }
}
