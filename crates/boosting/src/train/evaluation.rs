//! From the raw scores of a validation set to core's metrics.

use tuidao_core::loss::{Link, Logistic, Loss, Softmax};
use tuidao_core::metrics::{self, Accumulator, Metric};
use tuidao_core::model::argmax;

use super::shards::Shard;
use crate::objective::ResolvedObjective;
use crate::{Error, Result};

/// Requires `metric` to suit predictions through `link`.
pub fn check_metric(metric: Metric, link: Link) -> Result<()> {
    use Metric::{Accuracy, Auc, BalancedAccuracy, LogLoss, Mae, R2, Rmse};
    let needs = match (metric, link) {
        (Rmse | Mae | R2, Link::Softmax) => "a regression or two classes",
        (
            LogLoss | Metric::Error | Accuracy | BalancedAccuracy,
            Link::Identity | Link::Exponential,
        ) => "classes",
        (Auc, link) if link != Link::Logistic => "two classes under the logistic objective",
        _ => return Ok(()),
    };
    Err(Error::parameter("eval_metric", format!("{} is only for {needs}", metric.name())))
}

/// The state of `metric` over a shard. It is empty for the AUC, which needs all rows at once.
pub fn accumulate_metric(
    metric: Metric,
    objective: &ResolvedObjective,
    shard: &Shard,
) -> Result<Accumulator> {
    let (mut accumulator, weights) = (Accumulator::new(metric), shard.weights.as_deref());
    if metric == Metric::Auc {
        return Ok(accumulator);
    }
    let y: Vec<f64> = shard.y.iter().map(|y| y - objective.origin).collect();
    let (mut values, scores) = (vec![0.0; y.len()], &shard.scores);
    let mut each_row = |value_of: &dyn Fn(f64, &mut [f64]) -> f64| {
        let mut z = vec![0.0; objective.n_outputs];
        for (row, value) in values.iter_mut().enumerate() {
            z.iter_mut().enumerate().for_each(|(k, z)| *z = scores[k * y.len() + row]);
            *value = value_of(y[row], &mut z);
        }
    };
    // Losses come from the raw scores, where a probability near 0 or 1 keeps its digits.
    match (metric, &objective.loss) {
        (Metric::Loss, Some(loss)) => loss.values_into(&y, scores, &mut values),
        (Metric::LogLoss, Some(_)) => Logistic.values_into(&y, scores, &mut values),
        (Metric::Loss | Metric::LogLoss, None) => {
            each_row(&|y, z| Softmax::value_and_probabilities(y as usize, z))
        }
        // As in XGBoost, a target between 0 and 1 is partly wrong.
        (Metric::Error, Some(_)) => each_row(&|y, z| (y - f64::from(z[0] > 0.0)).abs()),
        (_, loss) => {
            match (metric, loss) {
                (_, None) => each_row(&|_, z| argmax(z) as f64),
                (Metric::Accuracy | Metric::BalancedAccuracy, _) => {
                    each_row(&|_, z| f64::from(z[0] > 0.0))
                }
                _ => {
                    values.copy_from_slice(scores);
                    values.chunks_exact_mut(1).for_each(|z| objective.link.apply(z));
                }
            }
            return accumulator.add(&y, &values, weights).map(|()| accumulator);
        }
    }
    accumulator.add_terms(&values, weights);
    Ok(accumulator)
}

pub fn auc(y: &[f64], scores: &[f64], weights: Option<&[f64]>) -> Result<f64> {
    let labels: Vec<bool> = y.iter().map(|&y| y == 1.0).collect();
    let has_weight = |row: usize| weights.is_none_or(|all| all[row] > 0.0);
    let has = |class: f64| (0..y.len()).any(|row| y[row] == class && has_weight(row));
    check_auc(has(0.0) && has(1.0) && y.iter().all(|&y| y == 0.0 || y == 1.0))?;
    metrics::roc_auc(&labels, scores, weights)
}

pub fn check_auc(has_two_classes: bool) -> Result<()> {
    let problem = "auc needs just two classes, and both in each validation set";
    if has_two_classes { Ok(()) } else { Err(Error::parameter("eval_metric", problem)) }
}
