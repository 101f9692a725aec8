//! Which features a fit derives from its columns.

use tuidao_core::derived::{self, DerivedFeatures, MAX_SUMMARISED_TARGETS, Response, Summary};
use tuidao_core::prelude::ColumnKind;

use super::backend::{Command, TrainingBackend};
use super::initial::centered_sum;
use super::plan::TrainingPlan;
use super::weighting::Weighting;
use crate::Result;

/// The most bins for a feature of two numbers. More only cost time.
const MAX_PAIR_BINS: usize = 64;

/// The summaries of the categories of many levels, of `feature_pairs`, and of whatever the model
/// to continue derives features from. There is a list for each target.
pub fn summaries(
    plan: &TrainingPlan,
    weighting: &Weighting,
    backend: &mut dyn TrainingBackend,
) -> Result<Vec<Vec<Summary>>> {
    let (params, max_levels) = (&plan.params, plan.params.max_cat_to_partition);
    let earlier = plan.start.iter().flat_map(|start| start.derived_features().sources());
    let mut sources = Vec::new();
    let add = |sources: &mut Vec<_>, source| {
        if !sources.contains(&source) {
            sources.push(source);
        }
    };
    earlier.for_each(|source| add(&mut sources, source.to_vec()));
    let n_earlier = sources.len();
    let columns = derived::candidate_columns(&plan.schema, max_levels).into_iter();
    let pairs = params.feature_pairs.iter().map(|pair| pair.to_vec());
    columns.chain(pairs).for_each(|source| add(&mut sources, source));
    if sources.is_empty() || !plan.derives_features() {
        return Ok(Vec::new());
    }
    let of_target = |target: usize| {
        backend.apply(Command::SelectOutput(target))?;
        let response = match plan.classes {
            Some(_) => {
                Response::of_classes(&weighting.class_totals, weighting.n_weighted[0] as usize)
            }
            None => Response::Target { center: centered_sum(backend, 0.0)? / weighting.total },
        };
        let found = backend.summaries(&sources, &response)?.into_iter().enumerate();
        let kept =
            found.filter(|(at, summary)| *at < n_earlier || !summary.has_few_levels(max_levels));
        // A pair of numbers is the same for every target.
        let is_new = |summary: &Summary| target == 0 || matches!(summary, Summary::Levels(_));
        Ok(kept.map(|(_, summary)| summary).filter(is_new).collect())
    };
    (0..plan.objective.n_targets.min(MAX_SUMMARISED_TARGETS)).map(of_target).collect()
}

/// The model's derived features, and the number that each feature of the fit has in the model.
///
/// They differ in a continued fit, whose earlier trees keep the statistics of their own rows.
pub fn of_model(plan: &TrainingPlan, summaries: &[Summary]) -> (DerivedFeatures, Vec<usize>) {
    let earlier = plan.start.as_ref().map(|start| start.derived_features().clone());
    let mut all = earlier.unwrap_or_default();
    let numbers = all.absorb(derived::learn(summaries), plan.schema.n_columns());
    (all, numbers)
}

/// The kind and the most bins of each feature of the fit, given what [`of_model`] returns.
pub fn kinds_and_bins(
    TrainingPlan { params, schema, .. }: &TrainingPlan,
    summaries: &[Summary],
    all: &DerivedFeatures,
    numbers: &[usize],
) -> Vec<(ColumnKind, usize)> {
    let of_derived = all.source_of_each().map(|columns| match schema.kinds()[columns[0]] {
        ColumnKind::Number => params.max_bin.min(MAX_PAIR_BINS),
        ColumnKind::Category => params.max_bin,
    });
    let max_bins = Vec::from_iter(schema.kinds().iter().map(|_| params.max_bin).chain(of_derived));
    let kinds = derived::training_kinds(summaries, schema, numbers.len());
    kinds.into_iter().zip(numbers.iter().map(|&number| max_bins[number])).collect()
}
