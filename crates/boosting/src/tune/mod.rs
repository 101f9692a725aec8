//! A fit without `n_estimators`: a short search for hyperparameters, and then one fit of all rows.
//!
//! 1. `sample` draws the rows to search on: all of them, unless they are many.
//! 2. `race` fits each of the `candidates` at a fast rate, with early stopping on held-out rows.
//! 3. The winner races again, with features derived from the `pairs` of columns that it used together.
//! 4. The final fit goes as far as the winner did, in more and smaller steps (`schedule`).

mod candidates;
mod pairs;
mod race;
mod sample;
mod schedule;

use race::Race;
use sample::Sample;

use crate::Result;
use crate::booster::{Booster, Ensemble, Tuning};
use crate::settings::{Hyperparameters, Named};
use crate::train::{
    EarlyStopping, TrainingBackend, TrainingPlan, Weighting, boost, boost_weighted, in_memory,
};

/// Fits the rows of `backend`, with a search if the plan leaves the rounds open.
pub fn fit(plan: &TrainingPlan, backend: &mut dyn TrainingBackend) -> Result<Booster> {
    let metric = EarlyStopping::new(plan)?.watched();
    // A loss that sees all rows at once may depend on their places, so it gets no subsets unasked.
    let is_opaque = plan.objective.is_joint && !plan.params.eval_metric.is_given();
    // A fit has thousands of short parallel steps. From inside the pool they cost no wake-up call.
    let ensemble = rayon::scope(|_| {
        if plan.params.named.n_estimators.is_some() || is_opaque {
            return boost(plan, backend);
        }
        let weighting = Weighting::apply(plan, backend)?;
        let sample = Sample::draw(plan, &weighting, backend)?;
        let tuning = match Race::new(&sample, metric)? {
            Some(race) => search(&race, &sample)?,
            None => {
                Tuning { chosen: plan.params.named.or(plan.defaults(sample.unit)), curve: None }
            }
        };
        let mut plan = if sample.is_whole { &sample.plan } else { plan }.clone();
        plan.params.named = Named::all(tuning.chosen.clone());
        if sample.validation_set().is_some() {
            plan.params.early_stopping_rounds.get_or_insert(schedule::patience(&tuning.chosen));
        }
        // Rows that are all here already need no round trips to a cluster.
        let ensemble = match sample.is_whole {
            true => in_memory(&plan, sample.partitions()?, |backend| boost(&plan, backend)),
            false => {
                drop(sample);
                boost_weighted(plan, &weighting, backend)
            }
        };
        Ok(Ensemble { tuning: Some(tuning), ..ensemble? })
    });
    Booster::fitted(ensemble?)
}

fn search(race: &Race, sample: &Sample) -> Result<Tuning> {
    let mut winner = race.best_of(candidates::all(sample))?;
    let is_open =
        sample.plan.params.named.feature_pairs.is_none() && sample.plan.derives_features();
    if is_open && sample.n_rows() >= pairs::MIN_ROWS {
        let feature_pairs = pairs::strongest(&sample.plan, &winner.models);
        if !feature_pairs.is_empty() {
            let paired =
                race.trial(Hyperparameters { feature_pairs, ..winner.candidate.clone() })?;
            if paired.loss() < winner.loss() {
                winner = paired;
            }
        }
    }
    Ok(Tuning { chosen: schedule::for_all_rows(&winner, sample), curve: Some(winner.curve) })
}
