//! Objectives under which a row's derivatives depend on other rows: survival and ranking.

mod cox;
mod lambda_rank;
mod rows;

pub(crate) use lambda_rank::LambdaRank;
pub(crate) use rows::CoupledRows;
use tuidao_core::loss::{Link, Loss};
use tuidao_core::metrics::Metric;

use crate::Result;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Coupled {
    Cox,
    Rank(LambdaRank),
}

impl Coupled {
    /// The rows of positive weight, by time or by query. It is found once for a fit.
    pub fn order(self, y: &[f64], weights: Option<&[f64]>, queries: &[usize]) -> Vec<usize> {
        let mut order =
            Vec::from_iter((0..y.len()).filter(|&row| weights.is_none_or(|all| all[row] > 0.0)));
        match self {
            Self::Cox => order.sort_by(|&a, &b| y[a].abs().total_cmp(&y[b].abs())),
            Self::Rank(_) => order.sort_by_key(|&row| queries[row]),
        }
        order
    }

    /// Each row's weighted g and h.
    pub fn derivatives_of(self, rows: CoupledRows) -> Result<[Vec<f64>; 2]> {
        match self {
            Self::Cox => cox::derivatives(rows),
            Self::Rank(lambda_rank) => lambda_rank.derivatives(rows),
        }
    }

    /// The mean loss, which only Cox's objective has.
    pub fn mean_loss(self, rows: CoupledRows) -> Option<f64> {
        matches!(self, Self::Cox).then(|| cox::mean_loss(rows))
    }
}

/// What holds for one row by itself: with no other row to compare it with, it has no loss.
impl Loss for Coupled {
    fn value(&self, _: f64, _: f64) -> f64 {
        0.0
    }

    fn derivatives(&self, _: f64, _: f64) -> (f64, f64) {
        (0.0, 0.0)
    }

    fn link(&self) -> Link {
        if matches!(self, Self::Cox) { Link::Exponential } else { Link::Identity }
    }

    fn check_target(&self, y: f64) -> Result<(), &'static str> {
        match self {
            Self::Rank(LambdaRank { follows_ndcg: true, .. }) if !(0.0..=31.0).contains(&y) => {
                Err("rank:ndcg needs grades of relevance from 0 to 31; rank:pairwise takes any")
            }
            _ => Ok(()),
        }
    }

    fn default_metric(&self) -> Metric {
        match self {
            Self::Cox => Metric::Loss,
            Self::Rank(lambda_rank) => Metric::Ndcg { k: Some(lambda_rank.n_top) },
        }
    }
}
