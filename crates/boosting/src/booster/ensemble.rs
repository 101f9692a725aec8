//! A sum of trees as it is stored.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tuidao_core::matrix::Schema;
use tuidao_core::settings::SavedSettings;
use tuidao_core::storage::{Validate, ensure, ensure_finite};
use tuidao_core::tree::{Node, Tree};

use crate::Link;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ensemble {
    pub schema: Schema,
    pub link: Link,
    /// Each score before any tree.
    pub base: Vec<f64>,
    /// Round after round, and within a round score after score.
    pub stages: Vec<Stage>,
    /// How many trees a round has for each score. Only an imported model has more than one.
    pub parallel: usize,
    /// How each column is read; empty if all are read as they are.
    pub readings: Vec<Reading>,
    /// Whether a score is rounded to `f32` after each tree, as XGBoost does.
    pub sums_in_f32: bool,
    pub history: Vec<Curve>,
    pub best: Option<Best>,
    #[serde(skip)]
    pub settings: SavedSettings,
    /// The objective that an imported file names.
    #[serde(skip)]
    pub imported_objective: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stage {
    pub tree: Tree,
    /// The gain of each node's split, and 0 for a leaf.
    pub gains: Vec<f64>,
}

impl Stage {
    /// A leaf's value or a branch's gain, and its cover, a line each.
    pub fn describe(&self, node: usize) -> String {
        let cover = self.tree.covers()[node] as f32;
        match self.tree.node(node) {
            Node::Leaf(values) => format!("value = {:?}\ncover = {cover:?}", values[0]),
            Node::Branch { .. } => {
                format!("gain = {:?}\ncover = {cover:?}", self.gains[node] as f32)
            }
        }
    }
}

/// One metric on one validation set, after each round of the latest fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Curve {
    /// The number of the validation set, from 0.
    pub set: usize,
    /// XGBoost's name for the metric, such as `rmse` or `logloss`.
    pub metric: String,
    /// Its value after each round.
    pub values: Vec<f64>,
}

/// The round that early stopping chose.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Best {
    /// The last round with which the model predicts, from 0: XGBoost's `best_iteration`.
    pub round: usize,
    /// The watched metric after that round.
    pub score: f64,
}

/// What another library does to a value before its trees see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Reading {
    AsItIs,
    /// LightGBM's `zero_as_missing`.
    ZeroIsMissing,
    /// LightGBM drops the fraction of a category.
    Truncated,
    /// XGBoost rounds a category to `f32`, and then down.
    NarrowedAndFloored,
}

impl Reading {
    /// LightGBM takes a value of at most this size for zero.
    pub const ZERO: f64 = 1e-35f32 as f64;

    #[inline(always)]
    pub fn apply(self, value: f64) -> f64 {
        match self {
            Self::ZeroIsMissing if value.abs() <= Self::ZERO => f64::NAN,
            Self::AsItIs | Self::ZeroIsMissing => value,
            Self::Truncated => value.trunc(),
            Self::NarrowedAndFloored => (value as f32).clamp(f32::MIN, f32::MAX).floor().into(),
        }
    }
}

impl Ensemble {
    /// An ensemble with no trees yet.
    pub fn new(schema: Schema, link: Link, base: Vec<f64>) -> Self {
        let (stages, readings, history) = Default::default();
        Self {
            schema,
            link,
            base,
            stages,
            parallel: 1,
            readings,
            sums_in_f32: false,
            history,
            best: None,
            settings: SavedSettings::UNKNOWN,
            imported_objective: None,
        }
    }

    pub fn trees_per_round(&self) -> usize {
        self.parallel.saturating_mul(self.base.len())
    }

    pub fn n_rounds(&self) -> usize {
        self.stages.len() / self.trees_per_round()
    }

    /// The rounds with which it predicts.
    pub fn rounds_in_use(&self) -> Range<usize> {
        0..self.best.map_or(self.n_rounds(), |best| best.round + 1)
    }

    /// The trees of `rounds`, each with the score to which it adds.
    pub fn stages_of(&self, rounds: Range<usize>) -> impl Iterator<Item = (&Stage, usize)> {
        let per_round = self.trees_per_round();
        let stages = self.stages[rounds.start * per_round..rounds.end * per_round].iter();
        stages.enumerate().map(move |(at, stage)| (stage, at % per_round / self.parallel))
    }

    pub fn reading(&self, column: usize) -> Reading {
        self.readings.get(column).copied().unwrap_or(Reading::AsItIs)
    }
}

impl Validate for Ensemble {
    fn validate(&self) -> Result<(), String> {
        let (n_columns, n_scores) = (self.schema.n_columns(), self.base.len());
        let suits = if self.link == Link::Softmax { n_scores > 1 } else { n_scores == 1 };
        ensure(suits, "it has the wrong number of scores")?;
        ensure_finite("base scores", &self.base, n_scores)?;
        let whole = self.parallel > 0 && self.stages.len().is_multiple_of(self.trees_per_round());
        ensure(whole, "its trees do not make whole rounds")?;
        ensure([0, n_columns].contains(&self.readings.len()), "its columns are not all described")?;
        for Stage { tree, gains } in &self.stages {
            tree.ensure_shape(n_columns, 1)?;
            ensure_finite("gains", gains, tree.n_nodes())?;
        }
        let n_nodes: usize = self.stages.iter().map(|stage| stage.tree.n_nodes()).sum();
        ensure(n_nodes < 1 << 31, "it has too many nodes")?;
        for Curve { values, .. } in &self.history {
            ensure_finite("validation scores", values, values.len())?;
        }
        let known = |best: Best| best.round < self.n_rounds() && best.score.is_finite();
        ensure(self.best.is_none_or(known), "its best round is not among its rounds")
    }
}
