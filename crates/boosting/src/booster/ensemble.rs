//! A sum of trees, in rounds.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tuidao_core::derived::DerivedFeatures;
use tuidao_core::matrix::Schema;
use tuidao_core::settings::SavedSettings;
use tuidao_core::storage::{Validate, ensure, ensure_finite};
use tuidao_core::tree::predictor::{Boosted, Preprocessing, TreeEnsemble};
use tuidao_core::tree::{Node, Tree, TreeBuilder};
use tuidao_core::{Result, memory};

use super::conventions::Conventions;
use crate::Link;
use crate::curve::Curve;
use crate::settings::Hyperparameters;

/// A node, its cover and gain, and half a leaf value, as about half of all nodes are leaves.
const BYTES_PER_NODE: usize = 16 + 8 + 8 + 4;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Ensemble {
    pub schema: Schema,
    pub derived: DerivedFeatures,
    pub link: Link,
    /// Each raw score before any tree.
    pub base_scores: Vec<f64>,
    /// Round after round, and within a round score after score.
    pub trees: Vec<BoostedTree>,
    /// How many trees a round has for each score. Only an imported model has more than one.
    pub num_parallel_tree: usize,
    /// Whether the scores are quantiles, which a prediction puts in rising order.
    pub sorts_scores: bool,
    /// Whether it was fitted with offsets.
    pub has_offsets: bool,
    pub history: Vec<Curve>,
    pub best: Option<Best>,
    pub settings: SavedSettings,
    pub tuning: Option<Tuning>,
    /// `None` unless the model was imported, or continues one that was.
    pub conventions: Option<Conventions>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct BoostedTree {
    pub tree: Tree,
    /// The gain of each node's split, and 0 for a leaf.
    pub gains: Vec<f64>,
}

impl BoostedTree {
    /// The same tree with its leaves multiplied by `factor`. Fails if one overflows.
    fn scaled(&self, factor: f64) -> Result<Self> {
        let (mut builder, mut gains) = (TreeBuilder::new(1), self.gains.clone());
        // The builder numbers the nodes anew, as their parents open them.
        let mut numbers = vec![0; self.tree.n_nodes()];
        for (index, (node, &cover)) in self.tree.nodes().zip(self.tree.covers()).enumerate() {
            gains[numbers[index]] = self.gains[index];
            match node {
                Node::Leaf(values) => builder.leaf(numbers[index], &[values[0] * factor], cover),
                Node::Branch { split, left } => {
                    numbers[left] = builder.branch(numbers[index], split, cover);
                    numbers[left + 1] = numbers[left] + 1;
                }
            }
        }
        Ok(Self { tree: builder.finish()?, gains })
    }
}

/// The round that early stopping chose.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Best {
    /// The last round with which the model predicts, from 0: XGBoost's `best_iteration`.
    pub round: usize,
    /// The metric that early stopping followed, after that round.
    pub score: f64,
}

/// What a fit without `n_estimators` chose.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tuning {
    /// The values of the final fit, those that were named included.
    pub chosen: Hyperparameters,
    /// The held-out score of the winning candidate after each round, at the faster rate of the search.
    /// It is `None` if no rows could be held out.
    pub curve: Option<Curve>,
}

impl Ensemble {
    /// An ensemble with no trees yet, whose settings are unknown.
    pub fn new(schema: Schema, link: Link, base_scores: Vec<f64>) -> Self {
        Self {
            schema,
            derived: DerivedFeatures::default(),
            link,
            base_scores,
            trees: Vec::new(),
            num_parallel_tree: 1,
            sorts_scores: false,
            has_offsets: false,
            history: Vec::new(),
            best: None,
            settings: SavedSettings::UNKNOWN,
            tuning: None,
            conventions: None,
        }
    }

    pub fn trees_per_round(&self) -> usize {
        self.num_parallel_tree.saturating_mul(self.base_scores.len())
    }

    pub fn n_rounds(&self) -> usize {
        self.trees.len() / self.trees_per_round()
    }

    /// The rounds with which it predicts.
    pub fn rounds_in_use(&self) -> Range<usize> {
        0..self.best.map_or_else(|| self.n_rounds(), |best| best.round + 1)
    }

    /// The trees of `rounds`, each with the score to which it adds.
    pub fn trees_of(&self, rounds: Range<usize>) -> impl Iterator<Item = (&BoostedTree, usize)> {
        let per_round = self.trees_per_round();
        let trees = self.trees[rounds.start * per_round..rounds.end * per_round].iter();
        trees.zip(0..).map(move |(tree, index)| (tree, index % per_round / self.num_parallel_tree))
    }

    /// For each column, or empty if the model was trained here.
    pub fn preprocessing(&self) -> &[Preprocessing] {
        self.conventions.as_ref().map_or(&[], |conventions| &conventions.preprocessing)
    }

    pub fn sums_in_f32(&self) -> bool {
        self.conventions.as_ref().is_some_and(|conventions| conventions.sums_in_f32)
    }

    /// The factor on a raw score before the link, which is 1 but for some of LightGBM's models.
    pub fn link_scale(&self) -> f64 {
        let scale = |conventions: &Conventions| conventions.link_scale(self.rounds_in_use().len());
        self.conventions.as_ref().map_or(1.0, scale)
    }

    /// A copy with the trees of `rounds` alone, and no validation history.
    pub fn slice(&self, rounds: Range<usize>) -> Result<Self> {
        let trees = || self.trees_of(rounds.clone()).map(|(tree, _)| tree);
        memory::ensure(trees().map(|tree| BYTES_PER_NODE * tree.gains.len()).sum())?;
        Ok(Self {
            trees: trees().cloned().collect(),
            num_parallel_tree: self.num_parallel_tree,
            sorts_scores: self.sorts_scores,
            has_offsets: self.has_offsets,
            derived: self.derived.clone(),
            settings: self.settings.clone(),
            tuning: self.tuning.clone(),
            conventions: self.conventions.clone(),
            ..Self::new(self.schema.clone(), self.link, self.base_scores.clone())
        })
    }

    /// The rounds in use, in a form to which this crate can add its own.
    pub fn continued(&self) -> Result<Self> {
        let (mut ensemble, scale) = (self.slice(self.rounds_in_use())?, self.link_scale());
        if scale != 1.0 {
            ensemble.base_scores.iter_mut().for_each(|score| *score *= scale);
            for tree in &mut ensemble.trees {
                *tree = tree.scaled(scale)?;
            }
        }
        let conventions = ensemble.conventions.map(Conventions::continued);
        Ok(Self { conventions, settings: SavedSettings::UNKNOWN, tuning: None, ..ensemble })
    }
}

impl TreeEnsemble for Ensemble {
    fn n_columns(&self) -> usize {
        self.schema.n_columns() + self.derived.len()
    }

    fn n_outputs(&self) -> usize {
        self.base_scores.len()
    }

    fn n_trees(&self) -> usize {
        self.rounds_in_use().len() * self.trees_per_round()
    }

    fn tree(&self, index: usize) -> &Tree {
        &self.trees[index].tree
    }

    fn boosted(&self) -> Option<Boosted<'_>> {
        Some(Boosted {
            trees_per_output: self.num_parallel_tree,
            preprocessing: self.preprocessing(),
            sums_in_f32: self.sums_in_f32(),
        })
    }
}

impl Validate for Ensemble {
    fn validate(&self) -> Result<(), String> {
        let (n_columns, n_scores) = (self.schema.n_columns(), self.base_scores.len());
        let suits_link = n_scores > usize::from(self.link == Link::Softmax);
        ensure(suits_link, "it has the wrong number of scores")?;
        ensure_finite("base scores", &self.base_scores, n_scores)?;
        let are_whole =
            self.num_parallel_tree > 0 && self.trees.len().is_multiple_of(self.trees_per_round());
        ensure(are_whole, "its trees do not make whole rounds")?;
        if let Some(conventions) = &self.conventions {
            conventions.validate(n_columns)?;
            ensure(self.derived.is_empty(), "it is imported, but derives features")?;
        }
        self.derived.validate(n_columns)?;
        let n_features = n_columns + self.derived.len();
        for BoostedTree { tree, gains } in &self.trees {
            tree.ensure_shape(n_features, 1)?;
            ensure_finite("gains", gains, tree.n_nodes())?;
        }
        let searched = self.tuning.iter().flat_map(|tuning| &tuning.curve);
        for Curve { values, .. } in self.history.iter().chain(searched) {
            ensure_finite("validation scores", values, values.len())?;
        }
        let is_valid = |best: Best| best.round < self.n_rounds() && best.score.is_finite();
        ensure(self.best.is_none_or(is_valid), "its best round is not among its rounds")
    }
}
