//! Newton boosting:  min Σᵢ wᵢ ℓ(yᵢ, zᵢ) + Σ_leaves (γ/2 + λv²/2 + α|v|),  z = base + Σ trees.
//!
//! Each round expands the loss to second order around the present scores, grows the tree that
//! lowers that quadratic most (`gain`, `split`, `grow`), and adds it, shrunk by the learning rate.
//! With several classes a round has a tree for each.
//!
//! Values matter only through their bins (`edges`, `table`), and rows only through the sums of
//! their derivatives in each bin (`gradients`, `sums`, `histogram`). The fit asks for those of
//! whoever has the rows (`holder`, `held`, `rows`).

mod accumulate;
mod constants;
mod edges;
mod finish;
mod gain;
mod gradients;
mod grow;
mod held;
mod histogram;
mod holder;
mod partition;
mod plan;
mod rows;
mod sampling;
mod split;
mod sums;
mod table;
mod watch;

pub use edges::{Bins, Tally};
use gain::{Bounds, Penalty};
use grow::Grower;
use held::Whole;
pub use held::{Held, Part, in_set};
pub use histogram::{Cells, Histogram};
pub use holder::{Holder, Order, Sum, add_up};
pub use plan::Plan;
pub use rows::Shard;
use sampling::Sampler;
pub use table::Layout;
use watch::Watch;

use crate::Result;
use crate::booster::{Booster, Ensemble, Stage};

/// Fits to the first of `parts` and scores the others, each of which is a whole set.
pub fn boost_here(plan: &Plan, parts: Vec<Part>) -> Result<Booster> {
    let held = Held::new(plan, &parts)?;
    let tables: Vec<_> = parts.into_iter().map(|part| part.x).collect();
    boost(plan, &mut Whole { held, tables: &plan.reread(&tables)? })
}

pub fn boost(plan: &Plan, rows: &mut dyn Holder) -> Result<Booster> {
    // A fit has thousands of short parallel steps. From inside the pool they cost no wake-up call.
    rayon::scope(|_| boost_in_pool(plan, rows))
}

fn boost_in_pool(plan: &Plan, rows: &mut dyn Holder) -> Result<Booster> {
    let Plan { settings, goal, schema, .. } = plan;
    let mut watch = Watch::new(settings, goal, plan.n_sets)?;
    constants::weigh_classes(plan, rows)?;
    let weights = constants::total_weights(rows)?;
    let mut ensemble = match &plan.start {
        Some(start) => start.resumed(goal)?,
        None => {
            let base = constants::base(goal, settings.base_score, rows, weights[0])?;
            Ensemble::new(schema.clone(), goal.link, base)
        }
    };
    let (bins, base) = (rows.bins()?, ensemble.base.clone());
    let layout = Layout::new(bins.clone());
    rows.obey(Order::Begin { bins, origin: goal.origin_for(base[0]), base })?;

    let first = ensemble.n_rounds();
    for done in 0..settings.n_estimators {
        for output in 0..goal.n_outputs {
            ensemble.stages.push(add_tree(plan, &layout, rows, first + done, output)?);
        }
        let stop = watch.observe(first + done, rows, &weights)?;
        settings.monitor.report("rounds", done + 1, Some(settings.n_estimators))?;
        if stop {
            break;
        }
    }
    Booster::fitted(Ensemble { history: watch.curves, best: watch.best, ..ensemble })
}

/// Grows one tree for `output`, and adds it to the scores.
fn add_tree(
    Plan { settings, goal, .. }: &Plan,
    layout: &Layout,
    rows: &mut dyn Holder,
    round: usize,
    output: usize,
) -> Result<Stage> {
    rows.obey(Order::Differentiate { output })?;
    let units = gradients::units(&rows.sums(Sum::Derivatives)?, settings.reg_lambda)?;
    rows.obey(Order::Plant { units, round, output })?;

    let (sampler, value_unit) =
        (Sampler::new(settings, round, output, layout.columns.len()), units.g / units.h);
    let limit = if goal.refits() { 0.0 } else { goal.max_delta_step / value_unit };
    let grower = Grower::new(settings, layout, &sampler, Penalty::new(settings, units));
    let nodes = grower.grow(rows, Bounds::within(limit))?;

    let mut values = if goal.refits() {
        finish::refit(&nodes, settings, constants::best_shifts(goal, rows)?)
    } else {
        nodes.iter().map(|node| node.value * value_unit).collect()
    };
    values.iter_mut().for_each(|value| *value *= settings.learning_rate);
    let leaves = (0..nodes.len()).filter(|&at| nodes[at].fork.is_none());
    rows.obey(Order::Add { output, leaves: leaves.map(|at| (at, values[at])).collect() })?;
    finish::stage(&nodes, &values, layout, units)
}
