//! Class weights, and the scale of the row weights.

use tuidao_core::prelude::ClassWeight;

use super::backend::{Command, DataStats, SumQuery, TrainingBackend};
use super::partition::in_set;
use super::plan::TrainingPlan;
use crate::{Error, Result};

/// Weights of a greater mean are taken for counts of rows, as XGBoost takes all weights. That covers
/// whole numbers, and weights drawn from 0 to 1 or scattered around 1.
const MIN_MEAN_OF_COUNTS: f64 = 1.0 / 3.0;

/// The training weights, once class weights are applied.
pub struct Weighting {
    /// Σw.
    pub total: f64,
    /// Σw of each class; empty in a regression.
    pub class_totals: Vec<f64>,
    /// Each class's share of Σw before class weights.
    pub class_shares: Vec<f64>,
    /// The rows of positive weight in the training set, and then in each validation set.
    pub n_weighted: Vec<f64>,
    /// The weight that stands for one row, which is the default of `reg_lambda` and
    /// `min_child_weight`. If it were always 1, weights that sum to 1 would allow no split.
    pub unit: f64,
    /// The values that a row of the training input holds in memory, on average.
    pub stored_per_row: f64,
    pub has_offsets: bool,
}

fn unit_of(mean_weight: f64) -> f64 {
    if mean_weight > MIN_MEAN_OF_COUNTS { 1.0 } else { mean_weight }
}

impl Weighting {
    /// Applies the factors of the classes. Fails if a set has no weight.
    pub fn apply(plan: &TrainingPlan, backend: &mut dyn TrainingBackend) -> Result<Self> {
        let sets = checked_stats(backend)?;
        let (total, n_weighted) = (sets[0].weight, sets.iter().map(|set| set.n_weighted).collect());
        let (unit, class_totals, class_shares) =
            (unit_of(total / sets[0].n_weighted), vec![], vec![]);
        let stored_per_row = sets[0].n_stored / sets[0].n_rows;
        let mut weighting = Self {
            total,
            class_totals,
            class_shares,
            n_weighted,
            unit,
            stored_per_row,
            has_offsets: sets[0].n_offsets > 0.0,
        };
        let Some(classes) = &plan.classes else {
            return Ok(weighting);
        };
        let mut factors = classes.given.clone();
        let totals = backend.sums(SumQuery::ClassWeights(factors.len()))?;
        weighting.class_shares = totals.iter().map(|weight| weight / total).collect();
        if classes.balances {
            let balancing = ClassWeight::balanced_factors(&totals);
            factors.iter_mut().zip(balancing).for_each(|(factor, balancing)| *factor *= balancing);
        }
        if factors.iter().all(|&factor| factor == 1.0) {
            return Ok(Self { class_totals: totals, ..weighting });
        }
        // The largest factor is the scale that all classes share. Unlike a mean over the rows, it is
        // the same for a row of weight 2 as for two rows.
        let present = factors.iter().zip(&totals).filter(|(_, total)| **total > 0.0);
        let unit = unit * unit_of(present.fold(0.0, |largest, (&factor, _)| factor.max(largest)));
        let class_totals =
            totals.iter().zip(&factors).map(|(total, factor)| total * factor).collect();
        backend.apply(Command::WeightClasses(factors))?;
        Ok(Self { total: checked_stats(backend)?[0].weight, class_totals, unit, ..weighting })
    }
}

/// The size of each set. Fails unless it has a positive, finite Σw.
fn checked_stats(backend: &mut dyn TrainingBackend) -> Result<Vec<DataStats>> {
    let sets = DataStats::from_sums(&backend.sums(SumQuery::Stats)?);
    for (set, stats) in sets.iter().enumerate() {
        if stats.weight == 0.0 {
            let error = Error::input("every sample weight is zero");
            return Err(in_set(set, error.with_remedy("give some row a weight above 0")));
        } else if !stats.weight.is_finite() {
            return Err(in_set(set, Error::overflow()));
        } else if stats.n_offsets != if sets[0].n_offsets > 0.0 { stats.n_rows } else { 0.0 } {
            let error = Error::input("base_margin is given for some rows, but not for others");
            return Err(in_set(
                set,
                error.with_remedy("give it for the training rows and every validation set"),
            ));
        }
    }
    Ok(sets)
}
