//! The score of a metric over rows that arrive in batches.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::metric::Metric;
use super::probabilities::{check_probabilities, pr_auc, roc_auc};
use super::regression::{check_deviance, relative_error};
use super::sums::{Variance, WeightedMean, log_loss_term, mean_recall, no_weight};
use crate::loss::Tweedie;
use crate::ordered::argmax;
use crate::{Error, Result, Weights, check};

impl Metric {
    /// The score of one batch of rows, which are given as to [`Accumulator::add`].
    pub fn score(self, y: &[f64], outputs: &[f64], weights: Option<&[f64]>) -> Result<f64> {
        let mut accumulator = Accumulator::new(self);
        accumulator.add(y, outputs, weights)?;
        accumulator.score()
    }
}

/// The state of a [`Metric`] over the rows so far. States from other threads, folds or machines
/// merge into the state of all their rows.
///
/// ```
/// use tuidao_core::metrics::{Accumulator, Metric};
///
/// let (mut first, mut second) = (Accumulator::new(Metric::Mae), Accumulator::new(Metric::Mae));
/// first.add(&[1.0, 2.0], &[1.0, 3.0], None)?;
/// second.add(&[5.0], &[7.0], None)?;
/// first.merge(&second)?;
/// assert_eq!(first.score()?, 1.0);
/// # Ok::<(), tuidao_core::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Accumulator {
    metric: Metric,
    /// The mean of each row's term, for the metrics that are one.
    mean: WeightedMean,
    /// For R².
    targets: Variance,
    /// For balanced accuracy, by class.
    recalls: BTreeMap<u32, WeightedMean>,
    /// For the areas under curves, which need every row.
    ranked: RankedRows,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct RankedRows {
    is_positive: Vec<bool>,
    scores: Vec<f64>,
    weights: Vec<f64>,
}

impl Accumulator {
    /// The state of no rows.
    pub fn new(metric: Metric) -> Self {
        let (mean, targets, recalls, ranked) = Default::default();
        Self { metric, mean, targets, recalls, ranked }
    }

    /// Takes in a batch, whose weights may all be 0.
    ///
    /// `y` holds targets or class indices, and `outputs` each row's prediction or its probability of
    /// each class. One output for a row may also be its predicted class index, for the AUC its score,
    /// and for [`Metric::Loss`] its loss. Fails on values or shapes that do not suit the metric.
    pub fn add(&mut self, y: &[f64], outputs: &[f64], weights: Option<&[f64]>) -> Result<()> {
        let width = self.checked_width(y, outputs, weights)?;
        let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
        let rows = (0..y.len()).filter(|&row| weight(row) > 0.0);
        let is_right = |row: usize| match width {
            1 => y[row] == outputs[row],
            _ => y[row] == argmax(&outputs[row * width..][..width]) as f64,
        };
        macro_rules! add_terms {
            ($term:expr) => {
                self.mean.merge(&WeightedMean::of(rows.map(|row| ($term(row), weight(row)))))
            };
        }
        let residual = |row: usize| y[row] - outputs[row];
        match self.metric {
            Metric::Loss => add_terms!(|row| outputs[row]),
            Metric::Mae => add_terms!(|row| residual(row).abs()),
            Metric::Mape => add_terms!(|row| relative_error(y[row], outputs[row])),
            Metric::Deviance { power } => {
                rows.clone().try_for_each(|row| check_deviance(power, y, outputs, row))?;
                add_terms!(|row| Tweedie::deviance(power, y[row], outputs[row]));
            }
            Metric::Ndcg { .. } => {
                return Err(
                    Error::input("ndcg needs each row's query").with_remedy("use metrics::ndcg")
                );
            }
            Metric::Rmse => add_terms!(|row| residual(row).powi(2)),
            Metric::R2 => {
                self.targets.merge(&Variance::of(rows.clone().map(|row| (y[row], weight(row)))));
                add_terms!(|row| residual(row).powi(2));
            }
            Metric::Error => add_terms!(|row| f64::from(!is_right(row))),
            Metric::Accuracy => add_terms!(|row| f64::from(is_right(row))),
            Metric::LogLoss => {
                add_terms!(|row: usize| log_loss_term(outputs[row * width + y[row] as usize]));
            }
            Metric::BalancedAccuracy => rows.for_each(|row| {
                let recall = self.recalls.entry(y[row] as u32).or_default();
                recall.add(is_right(row).into(), weight(row));
            }),
            Metric::Auc | Metric::AucPr => {
                self.ranked.is_positive.extend(rows.clone().map(|row| y[row] == 1.0));
                self.ranked.scores.extend(rows.clone().map(|row| outputs[(row + 1) * width - 1]));
                self.ranked.weights.extend(rows.map(weight));
            }
        }
        Ok(())
    }

    /// Takes in each row's term of a metric that is a mean, such as a log loss from raw scores.
    #[doc(hidden)]
    pub fn add_terms(&mut self, terms: &[f64], weights: Option<&[f64]>) {
        let terms = terms.iter().copied();
        self.mean.merge(&match weights {
            Some(weights) => WeightedMean::of(terms.zip(weights.iter().copied())),
            None => WeightedMean::of(terms.map(|term| (term, 1.0))),
        });
    }

    /// Checks a batch, and returns the number of outputs for each row.
    fn checked_width(&self, y: &[f64], outputs: &[f64], weights: Option<&[f64]>) -> Result<usize> {
        let width = outputs.len().checked_div(y.len()).unwrap_or(2);
        let (widths, n_classes) = match self.metric {
            Metric::Loss | Metric::Rmse | Metric::Mae | Metric::R2 => (1..=1, None),
            Metric::Mape | Metric::Deviance { .. } | Metric::Ndcg { .. } => (1..=1, None),
            Metric::LogLoss => (2..=usize::MAX, Some(width)),
            Metric::Auc | Metric::AucPr => (1..=2, Some(2)),
            _ => (1..=usize::MAX, Some(if width > 1 { width } else { u32::MAX as usize })),
        };
        if outputs.len() != width * y.len() || !(y.is_empty() || widths.contains(&width)) {
            let (name, n_rows, n_outputs) = (self.metric.name(), y.len(), outputs.len());
            return Err(Error::input(format!(
                "{name} cannot score {n_outputs} predicted values for {n_rows} rows"
            )));
        }
        check::finite("y", y)?;
        check::finite("the prediction", outputs)?;
        if !weights.is_some_and(|all| all.len() == y.len() && all.iter().all(|&w| w == 0.0)) {
            Weights::new(weights, y.len())?;
        }
        let is_class = |y: f64, count: usize| y == y as usize as f64 && (y as usize) < count;
        if let Some(row) = n_classes.and_then(|count| y.iter().position(|&y| !is_class(y, count))) {
            let problem = format!("y has {}, which is not the index of a class,", y[row]);
            return Err(Error::input(problem).at_row(row));
        }
        if self.metric == Metric::LogLoss {
            check_probabilities(outputs, width)?;
        }
        Ok(width)
    }

    /// Takes in the rows of `other`. Fails if that is of another metric.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        if self.metric != other.metric {
            let (first, second) = (self.metric.name(), other.metric.name());
            return Err(Error::input(format!("{first} cannot be merged with {second}")));
        }
        self.mean.merge(&other.mean);
        self.targets.merge(&other.targets);
        for (&class, recall) in &other.recalls {
            self.recalls.entry(class).or_default().merge(recall);
        }
        self.ranked.is_positive.extend(&other.ranked.is_positive);
        self.ranked.scores.extend(&other.ranked.scores);
        self.ranked.weights.extend(&other.ranked.weights);
        Ok(())
    }

    /// The score of all rows so far. Fails if none has weight, or for the AUC if a class has none.
    pub fn score(&self) -> Result<f64> {
        let RankedRows { is_positive, scores, weights } = &self.ranked;
        match self.metric {
            Metric::Rmse => self.mean.value().map(f64::sqrt),
            Metric::R2 => self.targets.r2(self.mean.value()?),
            Metric::BalancedAccuracy => mean_recall(self.recalls.values()),
            Metric::Auc | Metric::AucPr if scores.is_empty() => Err(no_weight()),
            Metric::AucPr => pr_auc(is_positive, scores, Some(weights)),
            Metric::Auc => roc_auc(is_positive, scores, Some(weights)),
            _ => self.mean.value(),
        }
    }
}
