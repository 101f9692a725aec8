//! The parameters of all six estimators, with their defaults and checks.

use serde::{Deserialize, Serialize};
use tuidao_core::label::ClassWeight;
use tuidao_core::random::{self, DEFAULT_SEED};
use tuidao_core::{Error, Monitor, Result, Weights, check};

use super::amounts::{MaxFeatures, RowCount};
use crate::grow::Limits;
use crate::sample::Criterion;
use crate::split::LeafLimits;

/// The most trees in a forest. Scores stop improving at a few thousand.
const MAX_TREES: usize = 1_000_000;

/// The split that each feature offers a node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Splitter {
    /// Its best.
    #[default]
    Best,
    /// One drawn at random, as in extra trees.
    Random,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    DecisionTree,
    RandomForest,
    ExtraTrees,
}

/// The setters in `estimators` describe the fields. One that an estimator lacks keeps its default.
#[derive(Clone, Debug)]
pub struct Params {
    pub algorithm: Algorithm,
    pub is_classifier: bool,
    pub criterion: Criterion,
    pub class_weight: ClassWeight,
    pub max_depth: Option<usize>,
    pub min_samples_split: RowCount,
    pub min_samples_leaf: RowCount,
    pub min_weight_fraction_leaf: f64,
    pub max_features: MaxFeatures,
    pub max_leaf_nodes: Option<usize>,
    pub min_impurity_decrease: f64,
    pub splitter: Splitter,
    pub ccp_alpha: f64,
    pub ccp_cv: Option<usize>,
    pub n_estimators: usize,
    pub first_tree: usize,
    pub bootstrap: bool,
    pub max_samples: Option<RowCount>,
    pub balanced_subsample: bool,
    pub oob_score: bool,
    pub quantiles: bool,
    pub seed: u64,
    pub monitor: Monitor,
}

impl Params {
    /// The defaults, which are scikit-learn's.
    pub fn new(algorithm: Algorithm, is_classifier: bool) -> Self {
        let is_extra = algorithm == Algorithm::ExtraTrees;
        Self {
            algorithm,
            is_classifier,
            criterion: Criterion::Gini,
            class_weight: ClassWeight::Uniform,
            max_depth: None,
            min_samples_split: RowCount::Count(2),
            min_samples_leaf: RowCount::Count(1),
            min_weight_fraction_leaf: 0.0,
            max_features: match (algorithm, is_classifier) {
                (Algorithm::DecisionTree, _) => MaxFeatures::All,
                (_, true) => MaxFeatures::Sqrt,
                (_, false) => MaxFeatures::Share(1.0),
            },
            max_leaf_nodes: None,
            min_impurity_decrease: 0.0,
            splitter: if is_extra { Splitter::Random } else { Splitter::Best },
            ccp_alpha: 0.0,
            ccp_cv: None,
            n_estimators: 100,
            first_tree: 0,
            bootstrap: algorithm == Algorithm::RandomForest,
            max_samples: None,
            balanced_subsample: false,
            oob_score: false,
            quantiles: false,
            seed: DEFAULT_SEED,
            monitor: Monitor::default(),
        }
    }

    pub fn is_forest(&self) -> bool {
        self.algorithm != Algorithm::DecisionTree
    }

    /// The number, which keys its random draws, of the forest's tree at `index`.
    pub fn tree_number(&self, index: usize) -> u64 {
        (self.first_tree as u64).wrapping_add(index as u64)
    }

    /// The seed of the features and thresholds that the forest's tree at `index` draws.
    pub fn tree_seed(&self, index: usize) -> u64 {
        random::hash(self.seed, &[self.tree_number(index), 1])
    }

    /// Checks the controls on growth, and gives the limits for `n` rows of `p` features and a total
    /// weight of 1.
    pub fn limits(&self, n: usize, p: usize) -> Result<Limits> {
        let max_depth = self.max_depth.unwrap_or(usize::MAX);
        check::at_least("max_depth", max_depth, 1)?;
        check::at_least("max_leaf_nodes", self.max_leaf_nodes.unwrap_or(2), 2)?;
        let fraction = self.min_weight_fraction_leaf;
        let in_range = (0.0..=0.5).contains(&fraction);
        check::require("min_weight_fraction_leaf", fraction, in_range, "between 0 and 0.5")?;
        check::non_negative("min_impurity_decrease", self.min_impurity_decrease)?;
        check::non_negative("ccp_alpha", self.ccp_alpha)?;
        if self.ccp_cv.is_some() && self.ccp_alpha > 0.0 {
            return Err(Error::parameter("ccp_cv", "chooses ccp_alpha, so set only one of them"));
        }
        let rows = self.min_samples_leaf.of("min_samples_leaf", n, 1, f64::ceil)?;
        let to_split = self.min_samples_split.of("min_samples_split", n, 2, f64::ceil)?;
        Ok(Limits {
            max_depth,
            min_split_rows: to_split.max(rows.saturating_mul(2)),
            // A side that falls short of the least weight only by rounding is allowed.
            leaf: LeafLimits { rows, weight: fraction * (1.0 - 1e-12) },
            max_features: self.max_features.of(p)?,
            max_leaves: self.max_leaf_nodes,
            min_gain: self.min_impurity_decrease,
        })
    }

    /// Checks a forest's own settings, and gives the number of draws in a bootstrap.
    pub fn draws(&self, weights: &Weights) -> Result<usize> {
        let count = self.n_estimators;
        check::require(
            "n_estimators",
            count,
            (1..=MAX_TREES).contains(&count),
            "from 1 to a million",
        )?;
        for (name, is_set) in
            [("max_samples", self.max_samples.is_some()), ("oob_score", self.oob_score)]
        {
            if is_set && !self.bootstrap {
                return Err(Error::parameter(name, "needs bootstrap to be on"));
            }
        }
        let n = weights.n_positive();
        // More draws than this only take time: they tell a tree nothing new.
        let most = n.saturating_mul(100).clamp(1_000_000, u32::MAX as usize);
        match self.max_samples {
            None => Ok(n),
            Some(RowCount::Count(draws)) => {
                let rule = format!("from 1 to {most}");
                check::require("max_samples", draws, (1..=most).contains(&draws), &rule)
                    .map(|()| draws)
            }
            Some(RowCount::Share(share)) => draws_for_share(share, weights, most),
        }
    }
}

/// A `share` of the summed weights, as a weight of 2 is a repeated row.
///
/// Fails where the weights are on a scale that makes this a useless number of draws.
fn draws_for_share(share: f64, weights: &Weights, most: usize) -> Result<usize> {
    check::positive("max_samples", share)?;
    let (n, mut total) = (weights.n_positive() as f64, weights.total());
    // Balanced weights sum to the number of rows only within rounding.
    if (total - total.round()).abs() <= 1e-9 * total {
        total = total.round();
    }
    let draws = ((share * total) as usize).max(1);
    // scikit-learn warns of fewer draws than this. The share itself may ask for so few.
    let fewest = n.cbrt().max(10.0).min(share * n / 2.0);
    if (fewest as usize..=most).contains(&draws) {
        return Ok(draws);
    }
    let problem = format!(
        "is a share of the rows' summed weight, {total}, and so draws {draws} of {n} rows for each \
         tree; give a whole number of draws"
    );
    Err(Error::parameter("max_samples", problem))
}
