//! The held-out rows of a sample, on which candidates race and quantiles are calibrated.

use std::collections::BTreeSet;

use tuidao_core::prelude::*;
use tuidao_core::split::{Grouping, KFold, Split, select, select_rows};

use super::sample::Sample;
use crate::Result;
use crate::coupled::Coupled;
use crate::train::{Partition, RowExtras};

/// With fewer rows, those held out would say nothing.
const MIN_ROWS: usize = 15;

const N_FOLDS: usize = 5;

/// Folds are added until so many rows are held out.
const HELD_OUT_ROWS: usize = 3000;

/// No further fold is added once they have so many histograms between them in a round.
const MAX_HISTOGRAMS: usize = 500;

pub struct Fold<'a> {
    /// The weights of the sample's training rows, with 0 for those that it must not learn from.
    weights: Vec<f64>,
    pub x: Matrix<'a>,
    pub y: Vec<f64>,
    pub held_out_weights: Vec<f64>,
    pub extras: RowExtras<'a>,
}

impl<'a> Fold<'a> {
    /// The fold that learns from all training rows, and holds out the validation `set`.
    pub fn of_set(sample: &'a Sample, set: usize) -> Result<Self> {
        let (Partition { x, y, .. }, extras) = sample.partition(set)?;
        let [weights, held_out_weights] = [0, set].map(|set| sample.sets[set].weights.clone());
        Ok(Self { weights, x, y: y.into(), held_out_weights, extras })
    }

    /// Folds of the training rows; none if they are too few. With `needs_variety`, the held-out targets
    /// of each differ.
    pub fn all(sample: &'a Sample, needs_variety: bool) -> Result<Vec<Self>> {
        let ((training, extras), weights, n) =
            (sample.partition(0)?, &sample.sets[0].weights, sample.n_rows());
        let fold = |Split { train, test }| {
            let mut kept = vec![0.0; n];
            train.into_iter().for_each(|row| kept[row] = weights[row]);
            let (x, y) = (training.x.select_rows(&test)?, select_rows(&training.y, n, &test));
            let (held_out_weights, extras) = (select(weights, &test), extras.select(n, &test));
            Ok(Self { weights: kept, x, y, held_out_weights, extras })
        };
        splits(sample, needs_variety).into_iter().map(fold).collect()
    }

    /// The rows to learn from.
    pub fn training<'s>(&'s self, sample: &'s Sample) -> Result<(Partition<'s>, RowExtras<'s>)> {
        let (all, extras) = sample.partition(0)?;
        Ok((Partition { weights: Some(&self.weights), ..all }, extras))
    }

    /// The held-out rows, as the first validation set.
    pub fn held_out(&self) -> Result<(Partition<'_>, RowExtras<'_>)> {
        let weights = Some(&self.held_out_weights[..]);
        Ok((
            Partition::whole(1, self.x.as_matrix()?, self.y[..].into(), weights),
            self.extras.clone(),
        ))
    }
}

/// Folds that keep the shares of classes, and respect groups and times.
fn splits(sample: &Sample, needs_variety: bool) -> Vec<Split> {
    let (plan, n_rows) = (&sample.plan, sample.n_rows());
    if n_rows < MIN_ROWS {
        return Vec::new();
    }
    let stratum = |&y: &f64| if plan.classes.is_some() { y as u32 } else { 0 };
    let strata: Vec<u32> =
        sample.sets[0].y.iter().step_by(plan.objective.n_targets).map(stratum).collect();
    let k_fold = KFold::new(N_FOLDS).shuffle(true).seed(plan.params.seed);
    // It fails only if all rows have one group or time.
    let mut splits = plan.grouping.k_fold(&k_fold, &strata).unwrap_or_default();
    if matches!(*plan.grouping, Grouping::Times(_)) {
        splits.reverse();
    }
    for Split { train, test } in &mut splits {
        // No candidate can predict a class that it has not seen.
        let learned: BTreeSet<u32> = train.iter().map(|&row| strata[row]).collect();
        test.retain(|&row| learned.contains(&strata[row]));
    }
    let y = Vec::from_iter(sample.sets[0].y.chunks(plan.objective.n_targets));
    let varies = |rows: &[usize]| rows.iter().any(|&row| y[row] != y[rows[0]]);
    // Cox's loss is a mean over the events.
    let has_events = |rows: &[usize]| rows.iter().any(|&row| y[row][0] > 0.0);
    if matches!(plan.objective.coupled, Some(Coupled::Cox)) {
        splits.retain(|Split { train, test }| has_events(train) && has_events(test));
    }
    splits.retain(|Split { train, test }| {
        varies(train) && if needs_variety { varies(test) } else { !test.is_empty() }
    });
    let affordable = MAX_HISTOGRAMS / (plan.schema.n_columns() * plan.objective.n_outputs);
    splits.truncate((HELD_OUT_ROWS * N_FOLDS).div_ceil(n_rows).min(affordable).max(1));
    splits
}
