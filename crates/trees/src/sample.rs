//! The rows that one tree learns from, and what it learns about them.

use serde::{Deserialize, Serialize};
use tuidao_core::Weights;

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
pub enum Criterion {
    /// Σ pₖ(1 − pₖ).
    #[default]
    Gini,
    /// −Σ pₖ log₂ pₖ.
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
pub enum Goal<'a> {
    Numbers(&'a [f64]),
    Classes { labels: &'a [u32], count: usize, criterion: Criterion },
}

impl Goal<'_> {
    /// The number of values in a leaf.
    pub fn width(self) -> usize {
        if let Self::Classes { count, .. } = self { count } else { 1 }
    }

    /// The rows of positive weight, in order.
    pub fn samples(self, weights: &Weights) -> Vec<Sample> {
        let sample =
            |row: usize, class| Sample { row: row as u32, class, weight: weights.get(row) };
        let mut samples: Vec<Sample> = match self {
            Self::Numbers(y) => (0..y.len()).map(|row| sample(row, 0)).collect(),
            Self::Classes { labels, .. } => {
                labels.iter().enumerate().map(|(row, &class)| sample(row, class)).collect()
            }
        };
        samples.retain(|sample| sample.weight > 0.0);
        samples
    }
}

/// Σw.
pub fn total_weight(samples: &[Sample]) -> f64 {
    samples.iter().map(|sample| sample.weight).sum()
}
