//! A forest's out-of-bag predictions: a held-out estimate that costs no data.

use serde::{Deserialize, Serialize};
use tuidao_core::model::argmax;
use tuidao_core::prelude::*;
use tuidao_core::storage::{array, ensure, ensure_finite};
use tuidao_core::{Error, Result, Weights};

use crate::ensemble::Sums;
use crate::sample::{Targets, column};

/// What each training row gets from trees that did not see it.
///
/// Those are the forest's trees that did not draw the row. A row that they seldom or never miss, as
/// it weighs much, is also predicted by further trees that are grown without it for this purpose.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutOfBag {
    pub(crate) score: f64,
    /// Format 1 did not keep it.
    pub(crate) unweighted_score: Option<f64>,
    /// For each row, the number of trees that predict it.
    pub(crate) tree_counts: Vec<u32>,
    /// Their mean outputs, row after row; 0 where there are none.
    #[serde(with = "array")]
    pub(crate) outputs: Vec<f64>,
}

impl OutOfBag {
    /// The accuracy or R², weighted by the fit's row weights. Several targets have the mean of their R².
    pub fn score(&self) -> f64 {
        self.score
    }

    /// The accuracy or R² with every row counted once, which is scikit-learn's `oob_score_`.
    ///
    /// It is `None` for a forest from a file of format 1.
    pub fn unweighted_score(&self) -> Option<f64> {
        self.unweighted_score
    }

    /// Each training row's class probabilities or prediction.
    ///
    /// It is `None`, and not scored, for a row that no tree can be grown without, such as the earliest
    /// of rows in time. In a fit with groups or times, so is that of a row of weight 0.
    pub fn predictions(&self) -> impl ExactSizeIterator<Item = Option<&[f64]>> {
        let outputs = self.outputs.chunks_exact(self.outputs.len() / self.tree_counts.len());
        outputs.zip(&self.tree_counts).map(|(outputs, &count)| (count > 0).then_some(outputs))
    }

    pub(crate) fn new(sums: Sums, targets: Targets, weights: &Weights) -> Result<Self> {
        let (outputs, tree_counts) = sums.into_means();
        let is_scored: Vec<f64> = tree_counts.iter().map(|&count| f64::from(count > 0)).collect();
        let weights: Vec<f64> =
            (0..).zip(&is_scored).map(|(row, is)| is * weights.get(row)).collect();
        if weights.iter().all(|&weight| weight == 0.0) {
            return Err(Error::parameter(
                "oob_score",
                "needs at least two rows of positive weight",
            ));
        }
        let score = |weights: &[f64]| match targets {
            Targets::Values(values) | Targets::Several { values, .. } => {
                let width = targets.width();
                let r2 = |k| {
                    metrics::r2(
                        &column(values, width, k)?,
                        &column(&outputs, width, k)?,
                        Some(weights),
                    )
                };
                Ok((0..width).map(r2).sum::<Result<f64>>()? / width as f64)
            }
            Targets::Classes { labels, count, .. } => {
                let predicted: Vec<u32> = outputs.chunks(count).map(|p| argmax(p) as u32).collect();
                metrics::accuracy(labels, &predicted, Some(weights))
            }
        };
        let (score, unweighted_score) = (score(&weights)?, Some(score(&is_scored)?));
        Ok(Self { score, unweighted_score, tree_counts, outputs })
    }

    pub(crate) fn validate(&self, width: usize) -> Result<(), String> {
        let are_finite = self.score.is_finite() && self.unweighted_score.is_none_or(f64::is_finite);
        ensure(are_finite && !self.tree_counts.is_empty(), "it has no out-of-bag score")?;
        ensure_finite("out-of-bag predictions", &self.outputs, self.tree_counts.len() * width)
    }
}
