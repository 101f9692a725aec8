//! Constants of least loss: the base scores before any tree, and the values of refitted leaves.

use tuidao_core::check;
use tuidao_core::loss::{InitialScore, Link};

use super::backend::{Command, LeafPoint, SumQuery, TrainingBackend};
use super::plan::TrainingPlan;
use super::root_search::find_roots;
use super::weighting::Weighting;
use crate::objective::{LeafRule, ResolvedObjective};
use crate::{Error, Result};

/// The base score of a class that has no weight. Its exponential is exactly 0, so the class has
/// probability 0 and no gradient.
const ABSENT_CLASS_SCORE: f64 = -1000.0;

/// The scores before any tree: those of `base_score`, or else the best constants.
pub fn base_scores(
    plan @ TrainingPlan { params, objective, .. }: &TrainingPlan,
    weighting @ Weighting { total, class_totals, has_offsets, .. }: &Weighting,
    backend: &mut dyn TrainingBackend,
) -> Result<Vec<f64>> {
    if let Some(given) = params.base_score {
        if *has_offsets {
            return Err(Error::parameter(
                "base_score",
                "cannot be given with base_margin, which takes its place",
            ));
        }
        let (score, rule) = match objective.link {
            Link::Exponential => (objective.link.score_of(given), "positive and finite"),
            Link::Logistic => (objective.link.score_of(given), "above 0 and below 1"),
            _ => (given, "finite"),
        };
        check::require("base_score", given, score.is_finite(), rule)?;
        return Ok(vec![score; objective.n_outputs]);
    }
    let is_softmax = objective.link == Link::Softmax;
    if objective.coupled.is_some() || (*has_offsets && (is_softmax || !plan.fits_intercept)) {
        return Ok(vec![0.0; objective.n_outputs]);
    } else if is_softmax {
        let present = class_totals.iter().filter(|&&weight| weight > 0.0);
        let mean = present.clone().map(|&weight| ln_share(weight, *total)).sum::<f64>()
            / present.count() as f64;
        let score = |&weight: &f64| {
            if weight > 0.0 { ln_share(weight, *total) - mean } else { ABSENT_CLASS_SCORE }
        };
        return Ok(class_totals.iter().map(score).collect());
    }
    let of_output = |output: usize| {
        backend.apply(Command::SelectOutput(output))?;
        let score = best_constant(&objective.for_output(output), weighting, backend)?;
        if score.is_finite() { Ok(score) } else { Err(Error::overflow()) }
    };
    (0..objective.n_outputs).map(of_output).collect()
}

fn ln_share(weight: f64, total: f64) -> f64 {
    (weight / total).max(f64::EPSILON).ln()
}

/// The constant of least loss for the selected output.
fn best_constant(
    objective: &ResolvedObjective,
    Weighting { total, class_totals, has_offsets, .. }: &Weighting,
    backend: &mut dyn TrainingBackend,
) -> Result<f64> {
    if let Some(values) = refitted_values(objective.leaf_rule, backend)? {
        return Ok(values[0]);
    }
    let ln_share = |weight: f64| ln_share(weight, *total);
    let closed_form =
        objective.loss.as_ref().filter(|_| !has_offsets).map(|loss| loss.initial_score());
    Ok(match (&class_totals[..], closed_form.unwrap_or(InitialScore::Search), objective.link) {
        ([_, 0.0], ..) => ABSENT_CLASS_SCORE,
        ([0.0, _], ..) => -ABSENT_CLASS_SCORE,
        (&[negative, positive], InitialScore::Mean, _) => ln_share(positive) - ln_share(negative),
        // Σw(1 − y) is summed by itself, as 1 − mean loses the digits of a mean near 1.
        (_, InitialScore::Mean, Link::Logistic) => {
            ln_share(centered_sum(backend, 0.0)?) - ln_share(-centered_sum(backend, 1.0)?)
        }
        (_, InitialScore::Mean, link) => {
            // Summing again around a first estimate keeps an offset from costing accuracy.
            let estimate = centered_sum(backend, 0.0)? / total;
            let mean = estimate + centered_sum(backend, estimate)? / total;
            if link == Link::Exponential && mean == 0.0 {
                return Err(Error::input("y is all zero, but the objective needs a positive mean"));
            }
            link.score_of(mean)
        }
        (_, InitialScore::Quantile(alpha), link) => link.score_of(backend.quantiles(alpha)?[0]),
        _ => {
            let gradient =
                |points: &[(usize, f64)]| backend.sums(SumQuery::LossGradient(points[0].1));
            find_roots(1, 1.0, gradient)?[0].unwrap_or(0.0)
        }
    })
}

pub fn centered_sum(backend: &mut dyn TrainingBackend, center: f64) -> Result<f64> {
    Ok(backend.sums(SumQuery::CenteredTargets(center))?[0])
}

/// The constant of least loss for each node's residuals, unless leaves take Newton steps.
pub fn refitted_values(
    rule: LeafRule,
    backend: &mut dyn TrainingBackend,
) -> Result<Option<Vec<f64>>> {
    let slope = match rule {
        LeafRule::NewtonStep => return Ok(None),
        LeafRule::Quantile(alpha) => return backend.quantiles(alpha).map(Some),
        LeafRule::Huber(loss) => loss.slope,
    };
    let medians = backend.quantiles(0.5)?;
    backend.apply(Command::CacheResiduals)?;
    let steps = find_roots(medians.len(), slope, |points| {
        let points =
            points.iter().map(|&(node, step)| LeafPoint { node, median: medians[node], step });
        backend.sums(SumQuery::HuberGradients(points.collect()))
    })?;
    Ok(Some(medians.iter().zip(steps).map(|(median, step)| median + step.unwrap_or(0.0)).collect()))
}
