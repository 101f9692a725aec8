//! The boosting loop.

use std::sync::Arc;

use super::backend::{Command, SumQuery, TrainingBackend};
use super::binned::BinLayout;
use super::early_stopping::EarlyStopping;
use super::gain::{Bounds, Regularization};
use super::gradients::GradientTotals;
use super::grower::{GrownTree, TreeGrower};
use super::interactions::Interactions;
use super::plan::TrainingPlan;
use super::sampling::{self, Sampler};
use super::weighting::Weighting;
use super::{features, finalize, initial};
use crate::booster::{BoostedTree, Ensemble};
use crate::{Link, Result};

/// A stored value costs as much as about ten cells of a dense table. So input that stores a smaller share
/// than this stays sparse when it is binned.
const MAX_SPARSE_SHARE: f64 = 0.1;

/// Fits with the named hyperparameters, and XGBoost's defaults for the others.
pub fn boost(plan: &TrainingPlan, backend: &mut dyn TrainingBackend) -> Result<Ensemble> {
    let weighting = Weighting::apply(plan, backend)?;
    boost_weighted(plan.clone(), &weighting, backend)
}

/// The same, once the `weighting` has been applied.
pub fn boost_weighted(
    mut plan: TrainingPlan,
    weighting: &Weighting,
    backend: &mut dyn TrainingBackend,
) -> Result<Ensemble> {
    plan.params.tuned = plan.params.named.or(plan.defaults(weighting.unit));
    let plan @ TrainingPlan { params, objective, schema, .. } = &plan;
    let mut stopping = EarlyStopping::new(plan)?;
    let mut ensemble = match &plan.start {
        Some(start) => start.resumed(objective.link, objective.n_outputs)?,
        None => {
            let base = initial::base_scores(plan, weighting, backend)?;
            let has_offsets = weighting.has_offsets;
            Ensemble { has_offsets, ..Ensemble::new(schema.clone(), objective.link, base) }
        }
    };
    if weighting.has_offsets && !ensemble.has_offsets {
        // As in XGBoost, the offsets take the place of the earlier model's base scores.
        ensemble.base_scores.fill(0.0);
        ensemble.has_offsets = true;
    }
    let by_target = features::summaries(plan, weighting, backend)?;
    let summaries = by_target.concat();
    let (derived, feature_numbers) = features::of_model(plan, &summaries);
    let binning = features::kinds_and_bins(plan, &summaries, &derived, &feature_numbers);
    backend.apply(Command::Configure(params.tuned.clone().into(), by_target))?;
    let interactions = Interactions::new(
        &params.interaction_constraints,
        &derived,
        &feature_numbers,
        schema.n_columns(),
    );

    let (bins, base) = (backend.bins(&binning)?, ensemble.base_scores.clone());
    let is_sparse = weighting.stored_per_row < MAX_SPARSE_SHARE * schema.n_columns() as f64;
    let absent = |column| plan.start.as_ref().map_or(0.0, |start| start.absent_value(column));
    let absent: Vec<f64> = (0..schema.n_columns()).take_while(|_| is_sparse).map(absent).collect();
    let layout = Arc::new(BinLayout::new(bins, absent));
    let origins = if objective.is_shift_invariant { base.clone() } else { vec![0.0; base.len()] };
    backend.apply(Command::Initialize { layout: layout.clone(), origins, base })?;

    let first_round = ensemble.n_rounds();
    for done in 0..params.n_estimators {
        let round = first_round + done;
        if objective.link == Link::Softmax {
            backend.apply(Command::ComputeNormalisers)?;
        }
        let grow = |backend: &mut dyn TrainingBackend, output| {
            add_tree(plan, &layout, interactions.as_ref(), weighting, backend, round, output)
        };
        for mut boosted in backend.grow_round(&grow)? {
            boosted.tree.renumber_features(&feature_numbers);
            ensemble.trees.push(boosted);
        }
        let should_stop = stopping.observe(round, backend)?;
        params.monitor.report("rounds", done + 1, Some(params.n_estimators))?;
        let is_ended =
            params.on_round.as_ref().is_some_and(|it| it.0(done, &stopping.curves).is_break());
        if should_stop || is_ended {
            break;
        }
    }
    let (history, best, settings) = (stopping.curves, stopping.best, plan.saved.clone());
    let sorts_scores = objective.quantiles.len() > 1;
    Ok(Ensemble { derived, history, best, settings, sorts_scores, ..ensemble })
}

/// Grows one tree for `output`, and adds it to the scores.
fn add_tree(
    TrainingPlan { params, objective, .. }: &TrainingPlan,
    layout: &BinLayout,
    interactions: Option<&Interactions>,
    weighting: &Weighting,
    backend: &mut dyn TrainingBackend,
    round: usize,
    output: usize,
) -> Result<BoostedTree> {
    backend.apply(Command::ComputeGradients { round, output })?;
    let totals = GradientTotals::from_slice(&backend.sums(SumQuery::GradientTotals)?);
    let units = totals.units(params.reg_lambda, sampling::max_inflation(params))?;
    let sampler = Sampler::new(params, round, output, layout);
    let means = [totals.absolute_g, totals.h].map(|total| total / weighting.n_weighted[0]);
    let means = sampler.follows_gradients().then_some(means);
    backend.apply(Command::StartTree { units, means, round, output })?;

    let regularization = Regularization::new(params, units);
    let value_unit = units.g / units.h;
    let max_step = if objective.refits_leaves() { 0.0 } else { params.max_delta_step / value_unit };
    let grower = TreeGrower::new(params, layout, &sampler, interactions, regularization);
    // Refitting asks the backend about the rows of each leaf.
    let GrownTree { nodes, leaves } =
        grower.grow(backend, Bounds::within(max_step), !objective.refits_leaves())?;

    let mut values =
        match initial::refitted_values(objective.for_output(output).leaf_rule, backend)? {
            Some(values) => finalize::constrain_refitted(&nodes, params, values),
            None => nodes.iter().map(|node| node.value * value_unit).collect(),
        };
    values.iter_mut().for_each(|value| *value *= params.learning_rate);
    let leaves = leaves.into_iter().map(|(rows, leaf)| (rows, values[leaf])).collect();
    backend.apply(Command::UpdateScores { output, leaves })?;
    finalize::build_tree(&nodes, &values, layout, units)
}
