//! From the raw scores of a validation set to core's metrics.

use tuidao_core::loss::{Link, Logistic, Loss, Softmax};
use tuidao_core::metrics::{self, Accumulator, Metric};
use tuidao_core::model::argmax;

use super::shards::Shard;
use crate::objective::ResolvedObjective;
use crate::{Error, Result};

/// Requires `metric` to suit the predictions of `objective`.
pub fn check_metric(metric: Metric, objective: &ResolvedObjective) -> Result<()> {
    use Metric::{
        Accuracy, Auc, AucPr, BalancedAccuracy, Deviance, LogLoss, Mae, Mape, Ndcg, R2, Rmse,
    };
    let needs = match (metric, objective.link) {
        (Ndcg { .. }, _) if !objective.ranks() => "a ranker",
        (Rmse | Mae | R2 | Mape | Deviance { .. }, Link::Softmax) => "a regression or two classes",
        (
            LogLoss | Metric::Error | Accuracy | BalancedAccuracy,
            Link::Identity | Link::Exponential,
        ) => "classes",
        (Auc | AucPr, link) if link != Link::Logistic || objective.n_outputs > 1 => {
            "two classes under the logistic objective"
        }
        _ => return Ok(()),
    };
    Err(Error::parameter("eval_metric", format!("{} is only for {needs}", metric.name())))
}

/// Whether `metric` needs all rows of a set at once, and so has no sums that merge.
pub fn needs_whole_set(metric: Metric, objective: &ResolvedObjective) -> bool {
    matches!(metric, Metric::Auc | Metric::AucPr | Metric::Ndcg { .. })
        || (metric == Metric::Loss && objective.coupled.is_some())
}

/// A shard's predictions, row after row. Its scores are measured from `origins`.
pub fn predictions(objective: &ResolvedObjective, origins: &[f64], shard: &Shard) -> Vec<f64> {
    let (n, k) = (shard.y.len(), objective.n_outputs);
    let mut out =
        Vec::from_iter((0..n * k).map(|at| shard.scores[at % k * n + at / k] + origins[at % k]));
    out.chunks_exact_mut(k).for_each(|z| objective.link.apply(z));
    out
}

/// The state of `metric` over a shard, with several targets or quantiles pooled.
pub fn accumulate_metric(
    metric: Metric,
    objective: &ResolvedObjective,
    origins: &[f64],
    shard: &Shard,
) -> Result<Accumulator> {
    let mut all = Accumulator::new(metric);
    if needs_whole_set(metric, objective) {
        return Ok(all);
    }
    let n_parts = if objective.link == Link::Softmax { 1 } else { objective.n_outputs };
    for (output, scores) in shard.scores.chunks(shard.scores.len() / n_parts).enumerate() {
        let y = Vec::from_iter(shard.targets_of(output).map(|y| y - origins[output]));
        let rows = (&y[..], scores, shard.weights.as_deref());
        all.merge(&accumulate_output(
            metric,
            &objective.for_output(output),
            origins[output],
            rows,
        )?)?;
    }
    Ok(all)
}

/// The same for one target, which like the scores is measured from `origin`.
fn accumulate_output(
    metric: Metric,
    objective: &ResolvedObjective,
    origin: f64,
    (y, scores, weights): (&[f64], &[f64], Option<&[f64]>),
) -> Result<Accumulator> {
    let mut accumulator = Accumulator::new(metric);
    let mut values = vec![0.0; y.len()];
    let mut each_row = |value_of: &dyn Fn(f64, &mut [f64]) -> f64| {
        let mut z = vec![0.0; objective.n_outputs];
        for (row, value) in values.iter_mut().enumerate() {
            z.iter_mut().enumerate().for_each(|(k, z)| *z = scores[k * y.len() + row]);
            *value = value_of(y[row], &mut z);
        }
    };
    // Losses come from the raw scores, where a probability near 0 or 1 keeps its digits.
    match (metric, &objective.loss) {
        (Metric::Loss, Some(loss)) => loss.values_into(y, scores, &mut values),
        (Metric::LogLoss, Some(_)) => Logistic.values_into(y, scores, &mut values),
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
                    objective.link.apply(&mut values);
                }
            }
            let mut y = y.to_vec();
            if matches!(metric, Metric::Mape | Metric::Deviance { .. }) {
                y.iter_mut().chain(&mut values).for_each(|value| *value += origin);
            }
            return accumulator.add(&y, &values, weights).map(|()| accumulator);
        }
    }
    accumulator.add_terms(&values, weights);
    Ok(accumulator)
}

/// The AUC, or the area under the precision-recall curve.
pub fn area_under_curve(
    metric: Metric,
    y: &[f64],
    scores: &[f64],
    weights: Option<&[f64]>,
) -> Result<f64> {
    let labels: Vec<bool> = y.iter().map(|&y| y == 1.0).collect();
    let has_weight = |row: usize| weights.is_none_or(|all| all[row] > 0.0);
    let has = |class: f64| (0..y.len()).any(|row| y[row] == class && has_weight(row));
    check_auc(has(0.0) && has(1.0) && y.iter().all(|&y| y == 0.0 || y == 1.0))?;
    let area = if metric == Metric::AucPr { metrics::pr_auc } else { metrics::roc_auc };
    area(&labels, scores, weights)
}

pub fn check_auc(has_two_classes: bool) -> Result<()> {
    let problem = "auc needs just two classes, and both in each validation set";
    if has_two_classes { Ok(()) } else { Err(Error::parameter("eval_metric", problem)) }
}
