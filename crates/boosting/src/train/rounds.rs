//! The boosting loop.

use super::backend::{Command, SumQuery, TrainingBackend};
use super::binned::BinLayout;
use super::early_stopping::EarlyStopping;
use super::gain::{Bounds, Regularization};
use super::gradients::GradientTotals;
use super::grower::TreeGrower;
use super::plan::TrainingPlan;
use super::sampling::Sampler;
use super::weighting::Weighting;
use super::{finalize, initial};
use crate::Result;
use crate::booster::{BoostedTree, Booster, Ensemble};

pub fn boost(plan: &TrainingPlan, backend: &mut dyn TrainingBackend) -> Result<Booster> {
    // A fit has thousands of short parallel steps. From inside the pool they cost no wake-up call.
    rayon::scope(|_| boost_in_pool(plan, backend))
}

fn boost_in_pool(plan: &TrainingPlan, backend: &mut dyn TrainingBackend) -> Result<Booster> {
    let TrainingPlan { params, objective, schema, .. } = plan;
    let mut stopping = EarlyStopping::new(plan)?;
    let weighting = Weighting::apply(plan, backend)?;
    let mut ensemble = match &plan.start {
        Some(start) => start.resumed(objective.link)?,
        None => {
            let base = initial::base_scores(plan, &weighting, backend)?;
            Ensemble::new(schema.clone(), objective.link, base)
        }
    };
    let (bins, base) = (backend.bins()?, ensemble.base_scores.clone());
    let layout = BinLayout::new(bins.clone());
    let origin = if objective.is_shift_invariant { base[0] } else { 0.0 };
    backend.apply(Command::Initialize { bins, origin, base })?;

    let first_round = ensemble.n_rounds();
    for done in 0..params.n_estimators {
        let round = first_round + done;
        for output in 0..objective.n_outputs {
            ensemble.trees.push(add_tree(plan, &layout, weighting.unit, backend, round, output)?);
        }
        let should_stop = stopping.observe(round, backend)?;
        params.monitor.report("rounds", done + 1, Some(params.n_estimators))?;
        if should_stop {
            break;
        }
    }
    let (history, best, settings) = (stopping.curves, stopping.best, plan.saved.clone());
    Booster::fitted(Ensemble { history, best, settings, ..ensemble })
}

/// Grows one tree for `output`, and adds it to the scores.
fn add_tree(
    TrainingPlan { params, objective, .. }: &TrainingPlan,
    layout: &BinLayout,
    weight_unit: f64,
    backend: &mut dyn TrainingBackend,
    round: usize,
    output: usize,
) -> Result<BoostedTree> {
    backend.apply(Command::ComputeGradients { output })?;
    let totals = GradientTotals::from_slice(&backend.sums(SumQuery::GradientTotals)?);
    let units = totals.units(params.reg_lambda.unwrap_or(weight_unit))?;
    backend.apply(Command::StartTree { units, round, output })?;

    let sampler = Sampler::new(params, round, output, layout.columns.len());
    let regularization = Regularization::new(params, weight_unit, units);
    let value_unit = units.g / units.h;
    let max_step =
        if objective.refits_leaves() { 0.0 } else { objective.max_delta_step / value_unit };
    let grower = TreeGrower::new(params, layout, &sampler, regularization);
    let nodes = grower.grow(backend, Bounds::within(max_step))?;

    let mut values = match initial::refitted_values(objective.leaf_rule, backend)? {
        Some(values) => finalize::constrain_refitted(&nodes, params, values),
        None => nodes.iter().map(|node| node.value * value_unit).collect(),
    };
    values.iter_mut().for_each(|value| *value *= params.learning_rate);
    let leaves = (0..nodes.len()).filter(|&node| nodes[node].split.is_none());
    let leaves = leaves.map(|node| (node, values[node])).collect();
    backend.apply(Command::UpdateScores { output, leaves })?;
    finalize::build_tree(&nodes, &values, layout, units)
}
