//! Newton boosting:  min Σᵢ wᵢ ℓ(yᵢ, zᵢ) + Σ_leaves (γ/2 + λv²/2 + α|v|),  z = base + Σ trees.
//!
//! Each round expands the loss to second order around the present scores, grows the tree that
//! lowers that quadratic most (`gain`, `split`, `grow`), and adds it, shrunk by the learning rate.
//! With several classes a round has a tree for each.
//!
//! Values matter only through their bins (`edges`, `table`), and rows only through the sums of
//! their derivatives in each bin (`gradients`, `sums`, `histogram`).

mod accumulate;
mod edges;
mod finish;
mod gain;
mod gradients;
mod grow;
mod histogram;
mod partition;
mod rows;
mod sampling;
mod split;
mod sums;
mod table;
mod watch;

use std::ops::Range;

use gain::{Bounds, Penalty};
use grow::Grower;
pub use rows::Source;
use rows::{Members, Rows};
use sampling::Sampler;
use table::Layout;
use tuidao_core::matrix::Missing;
use tuidao_core::prelude::*;
use watch::Watch;

use crate::booster::{Booster, Ensemble, Stage};
use crate::objective::Goal;
use crate::settings::Settings;
use crate::{Error, Result};

/// Fits to the first of `sources` and scores the others, going on from `start` if there is one.
pub fn boost(
    settings: &Settings,
    goal: Goal,
    sources: Vec<Source>,
    start: Option<&Booster>,
) -> Result<Booster> {
    // A fit has thousands of short parallel steps. From inside the pool they cost no wake-up call.
    rayon::scope(|_| boost_in_pool(settings, goal, sources, start))
}

fn boost_in_pool(
    settings: &Settings,
    mut goal: Goal,
    mut sources: Vec<Source>,
    start: Option<&Booster>,
) -> Result<Booster> {
    let schema = start.map_or_else(|| sources[0].x.schema(), |start| Ok(start.schema().clone()))?;
    settings.check(&schema)?;
    for (number, source) in sources.iter_mut().enumerate() {
        let Source { x, y, weights } = source;
        let checked = schema.check_matches(x).and_then(|()| x.check_values(Missing::Allowed));
        checked
            .and_then(|()| goal.check_targets(y, weights))
            .map_err(|why| in_source(number, why))?;
        if let Some(read) = start.map(|start| start.reread(x)).transpose()?.flatten() {
            *x = read;
        }
    }
    let mut watch = Watch::new(settings, &goal, sources.len() - 1)?;
    let Source { x, y, weights } = &sources[0];
    let mut ensemble = match start {
        Some(start) => start.resumed(&goal)?,
        None => Ensemble::new(schema, goal.link, goal.base(settings.base_score, y, weights)?),
    };
    goal.centre_on(ensemble.base[0]);

    let layout = Layout::of(x, &ensemble.schema, weights, settings.max_bin, &settings.monitor)?;
    let first_scores = |x: &Matrix, rows: Range<usize>| {
        let (k, sums) = (goal.n_outputs, start.map(|start| start.leaf_sums(x, rows.clone())));
        let score = |at: usize| {
            let (output, row) = (at / rows.len(), at % rows.len());
            ensemble.base[output] - goal.origin + sums.as_ref().map_or(0.0, |s| s[row * k + output])
        };
        (0..k * rows.len()).map(score).collect()
    };
    let mut rows = Rows::new(&layout, &sources, first_scores, &settings.monitor)?;

    let first = ensemble.n_rounds();
    for done in 0..settings.n_estimators {
        for output in 0..goal.n_outputs {
            let sampler = Sampler::new(settings, first + done, output, x.ncols());
            ensemble.stages.push(add_tree(settings, &goal, &mut rows, output, &sampler)?);
        }
        let stop = watch.observe(first + done, &goal, &rows, &sources)?;
        settings.monitor.report("rounds", done + 1, Some(settings.n_estimators))?;
        if stop {
            break;
        }
    }
    drop(rows);
    Booster::fitted(Ensemble { history: watch.curves, best: watch.best, ..ensemble })
}

/// Grows one tree for `output`, and adds it to the scores.
fn add_tree(
    settings: &Settings,
    goal: &Goal,
    rows: &mut Rows,
    output: usize,
    sampler: &Sampler,
) -> Result<Stage> {
    let units = rows.differentiate(goal, output, settings.reg_lambda)?;
    let (root, value_unit) = (rows.plant(units, sampler), units.g / units.h);
    let limit = if goal.refits() { 0.0 } else { goal.max_delta_step / value_unit };
    let grower = Grower::new(settings, rows.layout, sampler, Penalty::new(settings, units));
    let nodes = grower.grow(rows, root, Bounds::within(limit))?;

    let mut values = if goal.refits() {
        let best = |members: &Members| goal.best_shift(&mut rows.residuals(members, goal.origin));
        finish::refit(&nodes, settings, best)
    } else {
        nodes.iter().map(|node| node.value * value_unit).collect()
    };
    values.iter_mut().for_each(|value| *value *= settings.learning_rate);
    let leaves = nodes.iter().zip(&values).filter(|(node, _)| node.fork.is_none());
    let leaves: Vec<_> = leaves.map(|(node, &value)| (&node.members, value)).collect();
    rows.add_to_scores(output, &leaves);
    finish::stage(&nodes, &values, rows.layout, units)
}

/// Says which validation set an error is about. Source 0 is the training set.
pub fn in_source(number: usize, error: Error) -> Error {
    match number.checked_sub(1) {
        Some(set) => Error::input(format!("in validation set {set}, {error}")),
        None => error,
    }
}
