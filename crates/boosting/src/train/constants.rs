//! What is decided from the targets alone: the weights of classes, the scores before any tree, and
//! the values of leaves for which h says nothing.

use tuidao_core::check;

use super::holder::{Holder, Order, Sum};
use super::plan::Plan;
use crate::objective::{Goal, roots};
use crate::{Error, Link, Objective, Result};

/// Applies the factors of the classes.
pub fn weigh_classes(plan: &Plan, rows: &mut dyn Holder) -> Result<()> {
    let mut factors = plan.factors.clone();
    if plan.balances {
        let totals = rows.sums(Sum::Classes(factors.len()))?;
        let each = totals.iter().sum::<f64>() / totals.len() as f64;
        for (factor, total) in factors.iter_mut().zip(totals) {
            *factor *= if total > 0.0 { each / total } else { 0.0 };
        }
    }
    if factors.iter().all(|&factor| factor == 1.0) {
        return Ok(());
    }
    rows.obey(Order::Weigh(factors))
}

/// Σw of the training set and of each validation set.
pub fn total_weights(rows: &mut dyn Holder) -> Result<Vec<f64>> {
    let check = |(set, sizes): (usize, &[f64])| {
        let why = match sizes[1] {
            0.0 => Error::input("every sample weight is zero; give some row a weight above 0"),
            weight if weight.is_finite() => return Ok(weight),
            _ => Error::overflow(),
        };
        Err(super::in_set(set, why))
    };
    rows.sums(Sum::Sizes)?.chunks(2).enumerate().map(check).collect()
}

/// The scores before any tree: those of the prediction `given`, or else the best constants.
pub fn base(
    goal: &Goal,
    given: Option<f64>,
    rows: &mut dyn Holder,
    total: f64,
) -> Result<Vec<f64>> {
    if let Some(given) = given {
        let (score, rule) = match goal.link {
            Link::Identity | Link::Softmax => (given, "finite"),
            Link::Exponential => (given.ln(), "positive and finite"),
            Link::Logistic => ((given / (1.0 - given)).ln(), "above 0 and below 1"),
        };
        check::require("base_score", given, score.is_finite(), rule)?;
        return Ok(vec![score; goal.n_outputs]);
    }
    let ln_share = |weight: f64| (weight / total).max(f64::EPSILON).ln();
    let score = match goal.objective {
        _ if goal.link == Link::Softmax => {
            let totals = rows.sums(Sum::Classes(goal.n_outputs))?;
            let mean = totals.iter().map(|&own| ln_share(own)).sum::<f64>() / totals.len() as f64;
            return Ok(totals.iter().map(|&own| ln_share(own) - mean).collect());
        }
        Objective::Squared => mean(rows, total)?,
        Objective::Poisson => match mean(rows, total)? {
            0.0 => {
                let why = "y is all zero, but the Poisson objective needs a positive count";
                return Err(Error::input(why));
            }
            mean => mean.ln(),
        },
        Objective::Logistic => {
            ln_share(rows.sums(Sum::Around(0.0))?[0]) - ln_share(-rows.sums(Sum::Around(1.0))?[0])
        }
        Objective::Custom(_) | Objective::Joint(_) => {
            roots(1, 1.0, |points| rows.sums(Sum::Slope(points[0].1)))?[0].unwrap_or(0.0)
        }
        Objective::Absolute | Objective::Huber { .. } | Objective::Quantile { .. } => {
            best_shifts(goal, rows)?[0]
        }
    };
    if score.is_finite() { Ok(vec![score]) } else { Err(Error::overflow()) }
}

/// The mean target, summed around a first estimate so that an offset costs nothing.
fn mean(rows: &mut dyn Holder, total: f64) -> Result<f64> {
    let first = rows.sums(Sum::Around(0.0))?[0] / total;
    Ok(first + rows.sums(Sum::Around(first))?[0] / total)
}

/// The constant of least loss for each group of residuals.
pub fn best_shifts(goal: &Goal, rows: &mut dyn Holder) -> Result<Vec<f64>> {
    let alpha = if let Objective::Quantile { alpha } = goal.objective { alpha } else { 0.5 };
    let quantiles = rows.quantiles(alpha)?;
    let Objective::Huber { slope } = goal.objective else { return Ok(quantiles) };
    rows.obey(Order::KeepResiduals)?;
    let steps = roots(quantiles.len(), slope, |points| {
        let points = points.iter().map(|&(group, z)| (group, quantiles[group], z));
        rows.sums(Sum::GroupSlopes(points.collect()))
    })?;
    Ok(quantiles.iter().zip(steps).map(|(median, step)| median + step.unwrap_or(0.0)).collect())
}
