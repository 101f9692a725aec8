//! The controls on a tree's growth, which trees and forests share.

use tuidao_core::random::DEFAULT_SEED;
use tuidao_core::{Monitor, Result, check};

use crate::grow::Limits;
use crate::split::LeafLimits;

/// A number of rows: `5` is a count, and `0.1` a share of the rows of positive weight.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rows {
    /// This many.
    Count(usize),
    /// This share.
    Share(f64),
}

/// How many of p features a node looks at: `5` is a count, and `0.5` a share.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MaxFeatures {
    /// p.
    All,
    /// √p, rounded down.
    Sqrt,
    /// log₂ p, rounded down.
    Log2,
    /// This many, or all if there are fewer.
    Count(usize),
    /// This share of p, rounded down.
    Share(f64),
}

macro_rules! from_count_or_share {
    ($($amount:ty),+) => {$(
        impl From<usize> for $amount {
            fn from(count: usize) -> Self {
                Self::Count(count)
            }
        }

        impl From<f64> for $amount {
            fn from(share: f64) -> Self {
                Self::Share(share)
            }
        }
    )+};
}

from_count_or_share!(Rows, MaxFeatures);

impl Rows {
    /// The count for `n` rows. A given count must be at least `least`, and a share is raised to it.
    pub(super) fn of(
        self,
        name: &'static str,
        n: usize,
        least: usize,
        round: fn(f64) -> f64,
    ) -> Result<usize> {
        match self {
            Self::Count(count) => check::at_least(name, count, least).map(|()| count),
            Self::Share(share) => {
                check::share(name, share).map(|()| (round(share * n as f64) as usize).max(least))
            }
        }
    }
}

impl MaxFeatures {
    /// The count for `p` features, which is at least 1. Fails on a count or share out of range.
    pub fn of(self, p: usize) -> Result<usize> {
        let count = match self {
            Self::All => p,
            Self::Sqrt => p.isqrt(),
            Self::Log2 => p.max(1).ilog2() as usize,
            Self::Count(count) => Rows::Count(count).of("max_features", p, 1, f64::floor)?,
            Self::Share(share) => Rows::Share(share).of("max_features", p, 1, f64::floor)?,
        };
        Ok(count.min(p).max(1))
    }
}

#[derive(Clone, Debug)]
pub struct Growth {
    pub max_depth: Option<usize>,
    pub min_samples_split: Rows,
    pub min_samples_leaf: Rows,
    pub min_weight_fraction_leaf: f64,
    pub max_features: MaxFeatures,
    pub max_leaf_nodes: Option<usize>,
    pub min_impurity_decrease: f64,
    pub ccp_alpha: f64,
    pub seed: u64,
    pub monitor: Monitor,
}

impl Growth {
    pub fn new(max_features: MaxFeatures) -> Self {
        Self {
            max_depth: None,
            min_samples_split: Rows::Count(2),
            min_samples_leaf: Rows::Count(1),
            min_weight_fraction_leaf: 0.0,
            max_features,
            max_leaf_nodes: None,
            min_impurity_decrease: 0.0,
            ccp_alpha: 0.0,
            seed: DEFAULT_SEED,
            monitor: Monitor::default(),
        }
    }

    /// Checks the settings, and gives the limits for `n` rows of `p` features and a weight of 1.
    pub fn limits(&self, n: usize, p: usize) -> Result<Limits> {
        let max_depth = self.max_depth.unwrap_or(usize::MAX);
        check::at_least("max_depth", max_depth, 1)?;
        check::at_least("max_leaf_nodes", self.max_leaf_nodes.unwrap_or(2), 2)?;
        let fraction = self.min_weight_fraction_leaf;
        let in_range = (0.0..=0.5).contains(&fraction);
        check::require("min_weight_fraction_leaf", fraction, in_range, "between 0 and 0.5")?;
        check::non_negative("min_impurity_decrease", self.min_impurity_decrease)?;
        check::non_negative("ccp_alpha", self.ccp_alpha)?;
        let rows = self.min_samples_leaf.of("min_samples_leaf", n, 1, f64::ceil)?;
        let to_split = self.min_samples_split.of("min_samples_split", n, 2, f64::ceil)?;
        Ok(Limits {
            max_depth,
            min_split_rows: to_split.max(rows.saturating_mul(2)),
            // A side that has the least weight but for rounding has enough.
            leaf: LeafLimits { rows, weight: fraction * (1.0 - 1e-12) },
            max_features: self.max_features.of(p)?,
            max_leaves: self.max_leaf_nodes,
            min_gain: self.min_impurity_decrease,
        })
    }
}

impl Limits {
    /// These limits, for samples that weigh `total` and not 1.
    pub fn for_weight(mut self, total: f64) -> Self {
        self.leaf.weight *= total;
        self.min_gain *= total;
        self
    }
}

/// Writes the builder methods for a field `growth`.
macro_rules! growth_setters {
    () => {
        tuidao_core::setters! {
            in growth;
            /// The most splits from the root to a leaf. Default: no limit.
            max_depth: impl Into<Option<usize>>,
            /// The fewest rows in a node that is split; a share is rounded up. Default: 2.
            min_samples_split: impl Into<crate::Rows>,
            /// The fewest rows in a leaf; a share is rounded up. Default: 1.
            min_samples_leaf: impl Into<crate::Rows>,
            /// The least share of the total weight in a leaf, up to 0.5. Default: 0.
            min_weight_fraction_leaf: f64,
            /// How many features each node draws; it draws more while all are constant in it.
            /// Default: √p in a forest of classifiers, else all.
            max_features: impl Into<crate::MaxFeatures>,
            /// The most leaves. The tree then grows where it gains most. Default: no limit.
            max_leaf_nodes: impl Into<Option<usize>>,
            /// The least fall in the leaves' weighted mean impurity for a split. Default: 0.
            min_impurity_decrease: f64,
            /// The price of a leaf in cost-complexity pruning. Default: 0, which prunes nothing.
            ccp_alpha: f64,
            /// The seed of every random draw.
            seed: u64,
            /// A callback that hears of progress and can cancel the fit.
            monitor: tuidao_core::Monitor,
        }
    };
}

pub(super) use growth_setters;
