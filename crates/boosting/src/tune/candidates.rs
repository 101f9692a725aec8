//! The boosters that race: shallow trees for noisy targets, up to large ones for intricate targets.
//!
//! All sample rows by their gradients, columns at each node, and most thresholds at random. The
//! numbers come from varying one at a time on real tables, where the error is flat around them.

use super::sample::Sample;
use crate::Link;
use crate::settings::{BoosterParams, GrowPolicy, Hyperparameters, SamplingMethod};

/// From the most cautious to the most flexible, at the rate and with the most rounds of the search.
pub fn all(sample: &Sample) -> Vec<Hyperparameters> {
    let (plan, n_rows) = (&sample.plan, sample.n_rows() as f64);
    let (objective, n_columns) = (&plan.objective, plan.schema.n_columns());
    // Under a Tweedie loss a row's h is about μ²⁻ᵖ, which depends on the units of the target.
    let of_power = |power: f64| {
        let y = &sample.sets[0].y;
        (y.iter().sum::<f64>() / y.len() as f64).max(f64::MIN_POSITIVE).powf(2.0 - power)
    };
    let unit = sample.unit * objective.power.map_or(1.0, of_power);
    let tail_shares =
        (0..objective.n_outputs).map(|output| objective.for_output(output).tail_share());
    let min_child_rows = match objective.link {
        _ if objective.ranks() => 0.01,
        // Amounts have long tails, so a few rows say little.
        _ if objective.power.is_some() => (n_rows / 100.0).clamp(1.0, 20.0),
        // A leaf needs some rows beyond a quantile to find it.
        Link::Identity => (0.5 / tail_shares.fold(0.5, f64::min)).min(n_rows / 100.0).max(1.0),
        // A row's h is far below 1 once its class is clear.
        _ => 0.1,
    };
    let common = Hyperparameters {
        learning_rate: 0.15,
        min_child_weight: min_child_rows * unit,
        sampling_method: SamplingMethod::GradientBased,
        colsample_bynode: (2.0 / (n_columns as f64).sqrt()).clamp(0.2, 0.7),
        random_splits: 0.8,
        max_cat_to_partition: 12,
        ..plan.defaults(unit)
    };
    let shallow = Hyperparameters {
        n_estimators: 500,
        max_depth: 3,
        reg_lambda: 10.0 * unit,
        subsample: 0.4,
        max_cat_to_onehot: 13,
        ..common.clone()
    };
    let medium = Hyperparameters {
        n_estimators: 300,
        max_depth: 5,
        reg_lambda: 5.0 * unit,
        subsample: 0.6,
        random_splits: 0.4,
        // In a wide table, a few columns may hold all the signal, and must not be missed.
        colsample_bynode: if n_columns > 100 { 0.6 } else { common.colsample_bynode },
        max_cat_to_partition: 64,
        ..common.clone()
    };
    let n_leaves = (0.75 * n_rows.sqrt()).clamp(12.0, 64.0) as usize;
    let large = Hyperparameters {
        n_estimators: 200,
        max_depth: 0,
        max_leaves: n_leaves,
        grow_policy: GrowPolicy::LeafWise,
        reg_lambda: 2.0 * unit,
        subsample: 0.8,
        ..common
    };
    // Softmax doubles h, and so halves each step. The h of one class among many is small, so the
    // penalties are too, and a limit on the step takes their place.
    let for_softmax = |base: Hyperparameters, reg_lambda: f64, random_splits| Hyperparameters {
        n_estimators: base.n_estimators / 2,
        learning_rate: 2.0 * base.learning_rate,
        reg_lambda: reg_lambda * unit,
        min_child_weight: reg_lambda / 10.0 * unit,
        max_delta_step: 0.4,
        random_splits,
        ..base
    };
    let candidates = match objective.link {
        Link::Softmax => vec![for_softmax(medium, 2.0, 0.8), for_softmax(large, 0.2, 0.95)],
        _ => vec![shallow, medium, large],
    };
    let adapt = |one| with_named(one, &plan.params, n_leaves, objective.refits_leaves());
    candidates.into_iter().map(adapt).collect()
}

/// `candidate` with what the user has named, and with no choice of its own that would blunt that.
fn with_named(
    mut candidate: Hyperparameters,
    params: &BoosterParams,
    n_leaves: usize,
    refits_leaves: bool,
) -> Hyperparameters {
    /// The depth of the large trees if their leaves must have no limit.
    const DEEP: usize = 8;
    let named = &params.named;
    match (named.max_depth, named.max_leaves) {
        (Some(0), None) => candidate.max_leaves = n_leaves,
        (Some(_), None) => candidate.max_leaves = 0,
        (None, Some(0)) if candidate.max_depth == 0 => candidate.max_depth = DEEP,
        (None, Some(1..)) => candidate.max_depth = 0,
        _ => {}
    }
    if named.max_leaves.unwrap_or(candidate.max_leaves) > 0 {
        candidate.grow_policy = GrowPolicy::LeafWise;
    }
    if named.subsample.is_some() || refits_leaves {
        candidate.sampling_method = SamplingMethod::Uniform;
    }
    if params.colsample_bytree.min(params.colsample_bylevel) < 1.0 {
        candidate.colsample_bynode = 1.0;
    }
    // A slower rate is only for the final fit.
    let learning_rate = candidate.learning_rate.max(named.learning_rate.unwrap_or(0.0));
    Hyperparameters { learning_rate, ..named.or(candidate) }
}
