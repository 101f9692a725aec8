//! A fit without `n_estimators`: a short search for hyperparameters, and then one fit of all rows.
//!
//! 1. `sample` draws the rows to search on: all of them, unless they are many.
//! 2. `race` fits each of the `candidates` at a fast rate, with early stopping on held-out rows.
//! 3. The winner races again, with features derived from the `pairs` of columns that it used together.
//! 4. The final fit goes as far as the winner did, in more and smaller steps (`schedule`).
//!
//! `folds` has the held-out rows, on which any fit's quantiles also get their `calibration`.

mod calibration;
mod candidates;
mod folds;
mod pairs;
mod race;
mod sample;
mod schedule;

use tuidao_core::parallel;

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
    let stopping = EarlyStopping::new(plan)?;
    // A loss that sees all rows at once may depend on their places, so it gets no subsets unasked.
    let has_metric = plan.params.eval_metric.is_given() || plan.params.custom_metric.is_some();
    let searches =
        plan.params.named.n_estimators.is_none() && (has_metric || !plan.objective.is_joint);
    // A fit has thousands of short parallel steps. From inside the pool they cost no wake-up call.
    let ensemble = parallel::in_pool(|| {
        if !searches && !plan.calibrates {
            return boost(plan, backend);
        }
        let weighting = Weighting::apply(plan, backend)?;
        let sample = Sample::draw(plan, &weighting, backend)?;
        let mut plan = if sample.is_whole { &sample.plan } else { plan }.clone();
        let tuning = searches.then(|| match Race::new(&sample, &stopping)? {
            Some(race) => search(&race, &sample),
            None => {
                Ok(Tuning { chosen: plan.params.named.or(plan.defaults(sample.unit)), curve: None })
            }
        });
        let tuning = tuning.transpose()?;
        if let Some(Tuning { chosen, .. }) = &tuning {
            plan.params.named = Named::all(chosen.clone());
            if sample.validation_set().is_some() {
                plan.params.early_stopping_rounds.get_or_insert(schedule::patience(chosen));
            }
        }
        let settings = plan.params.named.or(plan.defaults(weighting.unit));
        // Rows that are all here already need no round trips to a cluster.
        let (sample, ensemble) = match sample.is_whole {
            true => {
                let ensemble =
                    in_memory(&plan, sample.partitions()?, |backend| boost(&plan, backend));
                (plan.calibrates.then_some(sample), ensemble)
            }
            false => (plan.calibrates.then_some(sample), boost_weighted(plan, &weighting, backend)),
        };
        let mut ensemble = Ensemble { tuning, ..ensemble? };
        if let Some(sample) = sample {
            let n_estimators = ensemble.rounds_in_use().len();
            let shifts =
                calibration::shifts(&sample, Hyperparameters { n_estimators, ..settings })?;
            ensemble.base_scores.iter_mut().zip(shifts).for_each(|(score, shift)| *score += shift);
        }
        Ok(ensemble)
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
