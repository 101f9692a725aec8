//! A held-out estimate at no cost in data.
//!
//! A bootstrap of n rows misses each with chance (1 − 1/n)ⁿ ≈ 37%. So every training row has a
//! forest of its own, of about a third of the trees, that never saw it.

use serde::{Deserialize, Serialize};
use tuidao_core::model::argmax;
use tuidao_core::prelude::*;
use tuidao_core::storage::{ensure, ensure_finite};
use tuidao_core::{Error, Result, Weights};

use crate::sample::Goal;

/// What each training row gets from the trees that did not draw it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutOfBag {
    score: f64,
    /// For each row, the number of such trees.
    trees: Vec<u32>,
    /// Their mean outputs, row after row; 0 where there are none.
    outputs: Vec<f64>,
}

impl OutOfBag {
    /// The accuracy or R², weighted as the fit was, over the rows that have a prediction.
    pub fn score(&self) -> f64 {
        self.score
    }

    /// Each training row's class probabilities or prediction; `None` if every tree drew the row.
    pub fn predictions(&self) -> impl ExactSizeIterator<Item = Option<&[f64]>> {
        let outputs = self.outputs.chunks_exact(self.outputs.len() / self.trees.len());
        outputs.zip(&self.trees).map(|(outputs, &trees)| (trees > 0).then_some(outputs))
    }

    /// `sums` has, for each row, its summed outputs and then the number of trees.
    pub(crate) fn new(sums: &[f64], goal: Goal, weights: &Weights) -> Result<Self> {
        let width = goal.width();
        let (mut trees, mut outputs, mut counted) = (Vec::new(), Vec::new(), Vec::new());
        for (row, sums) in sums.chunks_exact(width + 1).enumerate() {
            let count = sums[width];
            trees.push(count as u32);
            outputs.extend(sums[..width].iter().map(|sum| sum / count.max(1.0)));
            counted.push(if count > 0.0 { weights.get(row) } else { 0.0 });
        }
        if counted.iter().all(|&weight| weight == 0.0) {
            let problem = "needs rows that some tree did not draw; raise n_estimators";
            return Err(Error::parameter("oob_score", problem));
        }
        let score = match goal {
            Goal::Numbers(y) => metrics::r2(y, &outputs, Some(&counted))?,
            Goal::Classes { labels, .. } => {
                let predicted: Vec<u32> = outputs.chunks(width).map(|p| argmax(p) as u32).collect();
                metrics::accuracy(labels, &predicted, Some(&counted))?
            }
        };
        Ok(Self { score, trees, outputs })
    }

    pub(crate) fn validate(&self, width: usize) -> Result<(), String> {
        ensure(self.score.is_finite() && !self.trees.is_empty(), "it has no out-of-bag score")?;
        ensure_finite("out-of-bag predictions", &self.outputs, self.trees.len() * width)
    }
}
