//! The rows that one tree learns from, their targets, and the impurity of classes.

use serde::{Deserialize, Serialize};
use tuidao_core::split::{Grouping, KFold, Split};
use tuidao_core::{Result, Weights, memory};

/// A row of positive weight. A row that a bootstrap draws three times is one sample of weight 3.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sample {
    pub row: u32,
    /// 0 in regression.
    pub class: u32,
    pub weight: f64,
}

/// How mixed the classes of a node are, if they have the shares pₖ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Criterion {
    /// Σ pₖ(1 − pₖ).
    #[default]
    Gini,
    /// −Σ pₖ log₂ pₖ.
    #[serde(alias = "log_loss")]
    Entropy,
}

impl Criterion {
    pub(crate) fn impurity(self, shares: impl IntoIterator<Item = f64>) -> f64 {
        let term = |p: f64| match self {
            Self::Gini => p * (1.0 - p),
            Self::Entropy if p > 0.0 => -p * p.log2(),
            Self::Entropy => 0.0,
        };
        shares.into_iter().map(term).sum::<f64>() + 0.0
    }
}

/// The target of each row.
#[derive(Clone, Copy)]
pub enum Targets<'a> {
    Values(&'a [f64]),
    /// `width` numbers for one row after another.
    Several {
        values: &'a [f64],
        width: usize,
    },
    Classes {
        labels: &'a [u32],
        count: usize,
        criterion: Criterion,
    },
}

impl<'a> Targets<'a> {
    /// The number of values in a leaf.
    pub fn width(self) -> usize {
        match self {
            Self::Values(_) => 1,
            Self::Several { width, .. } | Self::Classes { count: width, .. } => width,
        }
    }

    /// The targets of a regression, row after row.
    pub fn numbers(self) -> Option<&'a [f64]> {
        match self {
            Self::Values(values) | Self::Several { values, .. } => Some(values),
            Self::Classes { .. } => None,
        }
    }

    /// The rows of positive weight, in order.
    pub fn samples(self, weights: &Weights) -> Result<Vec<Sample>> {
        let mut samples = memory::with_capacity(weights.n_positive())?;
        let sample =
            |row: usize, class| Sample { row: row as u32, class, weight: weights.get(row) };
        let has_weight = |sample: &Sample| sample.weight > 0.0;
        match self {
            Self::Values(y) | Self::Several { values: y, .. } => {
                let rows = 0..y.len() / self.width();
                samples.extend(rows.map(|row| sample(row, 0)).filter(has_weight))
            }
            Self::Classes { labels, .. } => {
                samples.extend(
                    (0..).zip(labels).map(|(row, &class)| sample(row, class)).filter(has_weight),
                );
            }
        }
        Ok(samples)
    }
}

/// Σw.
pub fn total_weight(samples: &[Sample]) -> f64 {
    samples.iter().map(|sample| sample.weight).sum()
}

/// Σw for each of `n_classes` classes.
pub fn class_weights(samples: &[Sample], n_classes: usize) -> Vec<f64> {
    let mut totals = vec![0.0; n_classes];
    samples.iter().for_each(|sample| totals[sample.class as usize] += sample.weight);
    totals
}

/// Shuffled folds of `samples`, as positions among them. They are stratified by class, and respect
/// `grouping`, which is that of all rows.
pub fn folds(
    samples: &[Sample],
    grouping: &Grouping,
    n_folds: usize,
    seed: u64,
) -> Result<Vec<Split>> {
    // Each fold lists every sample, and a few more such lists are made on the way.
    memory::ensure(samples.len().saturating_mul((n_folds + 4) * size_of::<usize>()))?;
    let rows: Vec<usize> = samples.iter().map(|sample| sample.row as usize).collect();
    let classes: Vec<u32> = samples.iter().map(|sample| sample.class).collect();
    grouping.select(&rows).k_fold(&KFold::new(n_folds).shuffle(true).seed(seed), &classes)
}

/// One of the `width` numbers of every row of `values`.
pub fn column(values: &[f64], width: usize, index: usize) -> Result<Vec<f64>> {
    memory::collect(values[index..].iter().step_by(width).copied())
}
