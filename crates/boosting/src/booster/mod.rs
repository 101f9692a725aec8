//! The trees of a fitted model, and all that can be learned from them.

mod classifier;
mod ensemble;
mod regressor;
mod sieve;
mod walk;

use std::fmt;
use std::ops::Range;

pub use classifier::BoostingClassifierModel;
pub use ensemble::{Best, Curve};
pub(crate) use ensemble::{Ensemble, Reading, Stage};
pub use regressor::BoostingRegressorModel;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sieve::Sieve;
use tuidao_core::blocks;
use tuidao_core::matrix::{Missing, Order, Schema};
use tuidao_core::model::{check_outputs, fill_by_rows, to_dmatrix};
use tuidao_core::prelude::*;
use tuidao_core::storage::Valid;
use tuidao_core::tree::shap::{self, ShapValues, Term};
use tuidao_core::tree::{Node, Tree};
use walk::Walker;

use crate::{Error, Link, Result};

/// A sum of trees that gives one raw score for a row, or with more than two classes one for each.
///
/// After early stopping it keeps all its rounds, but uses those up to the [`best`](Self::best).
#[derive(Clone)]
pub struct Booster {
    ensemble: Valid<Ensemble>,
    walker: Walker,
    sieve: Option<Sieve>,
}

/// What a feature's importance counts, over the splits on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Importance {
    /// Their number, which XGBoost calls `weight`.
    Splits,
    /// Their mean gain.
    Gain,
    /// Their mean cover: the sum of second derivatives at the node.
    Cover,
    /// The sum of their gains.
    TotalGain,
    /// The sum of their covers.
    TotalCover,
}

impl Booster {
    pub(crate) fn new(ensemble: Valid<Ensemble>) -> Self {
        Self { walker: Walker::new(&ensemble), sieve: Sieve::new(&ensemble), ensemble }
    }

    pub(crate) fn fitted(ensemble: Ensemble) -> Result<Self> {
        Valid::fitted(ensemble).map(Self::new)
    }

    pub(crate) fn settings(&self) -> &tuidao_core::settings::SavedSettings {
        &self.ensemble.settings
    }

    pub(crate) fn imported_objective(&self) -> Option<&str> {
        self.ensemble.imported_objective.as_deref()
    }

    /// The columns that it takes.
    pub fn schema(&self) -> &Schema {
        &self.ensemble.schema
    }

    /// How the raw scores become predictions.
    pub fn link(&self) -> Link {
        self.ensemble.link
    }

    /// The number of raw scores for a row.
    pub fn n_scores(&self) -> usize {
        self.ensemble.base.len()
    }

    /// Each raw score before any tree.
    pub fn base_scores(&self) -> &[f64] {
        &self.ensemble.base
    }

    /// The number of rounds, those after the best included.
    pub fn n_rounds(&self) -> usize {
        self.ensemble.n_rounds()
    }

    /// The round that early stopping chose, if it was asked for.
    pub fn best(&self) -> Option<Best> {
        self.ensemble.best
    }

    /// Each metric on each validation set, round by round.
    pub fn history(&self) -> &[Curve] {
        &self.ensemble.history
    }

    /// All trees, round after round and class after class. The leaves include the learning rate.
    pub fn trees(&self) -> impl ExactSizeIterator<Item = &Tree> {
        self.ensemble.stages.iter().map(|stage| &stage.tree)
    }

    /// Tree number `index` as nested rules, down to `max_depth` splits. Fails if there is none.
    pub fn tree_text(&self, index: usize, max_depth: Option<usize>) -> Result<String> {
        let stage = self.stage(index)?;
        Ok(stage.tree.to_text(self.schema(), |node| stage.describe(node), max_depth))
    }

    /// Tree number `index` as a Graphviz graph, down to `max_depth` splits. Fails if there is none.
    pub fn tree_dot(&self, index: usize, max_depth: Option<usize>) -> Result<String> {
        let stage = self.stage(index)?;
        Ok(stage.tree.to_dot(self.schema(), |node| stage.describe(node), max_depth))
    }

    fn stage(&self, index: usize) -> Result<&Stage> {
        let stages = &self.ensemble.stages;
        let missing =
            || Error::input(format!("the model has {} trees, so no tree {index}", stages.len()));
        stages.get(index).ok_or_else(missing)
    }

    pub(crate) fn slice(&self, rounds: Range<usize>) -> Result<Self> {
        let n_rounds = self.n_rounds();
        if rounds.start > rounds.end || rounds.end > n_rounds {
            return Err(Error::input(format!(
                "the model has {n_rounds} rounds, so not {rounds:?}"
            )));
        }
        Self::fitted(self.part(rounds))
    }

    fn part(&self, rounds: Range<usize>) -> Ensemble {
        let Ensemble { ref schema, link, ref base, parallel, ref readings, sums_in_f32, .. } =
            *self.ensemble;
        let stages = self.ensemble.stages_of(rounds).map(|(stage, _)| stage.clone()).collect();
        let empty = Ensemble::new(schema.clone(), link, base.clone());
        Ensemble { stages, parallel, readings: readings.clone(), sums_in_f32, ..empty }
    }

    /// The rounds in use, to which a fit through `link` will add.
    pub(crate) fn resumed(&self, link: Link) -> Result<Ensemble> {
        if link != self.link() {
            let (new, old) = (link, self.link());
            let problem =
                format!("has the {new:?} link, but the model to continue has the {old:?} link");
            return Err(Error::parameter("objective", problem));
        }
        if self.ensemble.parallel > 1 {
            return Err(Error::input("a model with num_parallel_tree above 1 cannot be continued"));
        }
        Ok(Ensemble { sums_in_f32: false, ..self.part(self.ensemble.rounds_in_use()) })
    }

    /// The raw scores, with a row for each row of `x`. Fails on input that `predict` refuses.
    pub fn raw_scores(&self, x: impl AsMatrix) -> Result<DMatrix<f64>> {
        let x = x.as_matrix()?;
        self.schema().check_matches(&x)?;
        let mut out = vec![0.0; x.nrows() * self.n_scores()];
        fill_by_rows(&x, Missing::Allowed, &mut out, |rows, out| self.score(rows, out))?;
        check_outputs(&out, self.n_scores())?;
        to_dmatrix(out, self.n_scores())
    }

    /// Writes the raw scores of checked rows.
    pub(crate) fn score(&self, rows: &[f64], out: &mut [f64]) {
        let Ensemble { base, sums_in_f32, .. } = &*self.ensemble;
        if *sums_in_f32 {
            out.chunks_exact_mut(base.len()).for_each(|out| out.copy_from_slice(base));
            return self.add_leaves(rows, out, |sum, leaf| f64::from(sum as f32 + leaf as f32));
        }
        // The base comes last, so that a large one rounds the sum only once.
        out.fill(0.0);
        self.add_leaves(rows, out, |sum, leaf| sum + leaf);
        out.iter_mut().zip(base.iter().cycle()).for_each(|(out, base)| *out += base);
    }

    fn add_leaves(&self, rows: &[f64], out: &mut [f64], add: impl Fn(f64, f64) -> f64 + Copy) {
        match &self.sieve {
            Some(sieve) if out.len() >= Sieve::LEAST_ROWS * self.n_scores() => {
                sieve.add(rows, out, add)
            }
            _ => self.walker.add(rows, out, add),
        }
    }

    /// The raw scores of some rows of a checked `x`, less the base.
    pub(crate) fn leaf_sums(&self, x: &Matrix, rows: Range<usize>) -> Vec<f64> {
        const BLOCK: usize = 256;
        let (mut sums, mut scratch) = (vec![0.0; rows.len() * self.n_scores()], Vec::new());
        for (rows, out) in blocks::ranges(rows, BLOCK).zip(sums.chunks_mut(BLOCK * self.n_scores()))
        {
            self.add_leaves(x.rows(rows, &mut scratch), out, |sum, leaf| sum + leaf);
        }
        sums
    }

    /// A copy of a checked `x` as the trees see it, if that differs from `x`.
    pub(crate) fn reread(&self, x: &Matrix) -> Result<Option<Matrix<'static>>> {
        let readings = &self.ensemble.readings;
        if readings.iter().all(|&reading| reading == Reading::AsItIs) {
            return Ok(None);
        }
        let mut values = vec![0.0; x.nrows() * x.ncols()];
        x.copy_block(0..x.nrows(), 0..x.ncols(), Order::RowMajor, &mut values);
        values
            .iter_mut()
            .zip(readings.iter().cycle())
            .for_each(|(v, reading)| *v = reading.apply(*v));
        Matrix::new(values, x.nrows(), x.ncols(), Order::RowMajor).map(Some)
    }

    /// Exact path-dependent SHAP values, which add up to the raw scores.
    ///
    /// Fails on input that `predict` refuses.
    pub fn shap_values(&self, x: impl AsMatrix) -> Result<ShapValues> {
        let x = x.as_matrix()?;
        self.schema().check_matches(&x)?;
        x.check_values(Missing::Allowed)?;
        let stages = self.ensemble.stages_of(self.ensemble.rounds_in_use());
        let terms = stages.map(|(stage, first_output)| Term {
            tree: &stage.tree,
            first_output,
            scale: 1.0,
        });
        shap::explain(&self.reread(&x)?.unwrap_or(x), self.base_scores(), terms)
    }

    /// Each feature's importance in the rounds in use, or 0 if no split is on it.
    pub fn importances(&self, kind: Importance) -> Vec<f64> {
        let mut totals = vec![(0.0, 0.0); self.schema().n_columns()];
        for (Stage { tree, gains }, _) in self.ensemble.stages_of(self.ensemble.rounds_in_use()) {
            let is_gain = matches!(kind, Importance::Gain | Importance::TotalGain);
            for (node, amount) in tree.nodes().zip(if is_gain { gains } else { tree.covers() }) {
                if let Node::Branch { split, .. } = node {
                    let (count, sum) = totals[split.feature];
                    totals[split.feature] = (count + 1.0, sum + amount);
                }
            }
        }
        let importance = |(count, sum): (f64, f64)| match kind {
            Importance::Splits => count,
            Importance::Gain | Importance::Cover => sum / count.max(1.0),
            Importance::TotalGain | Importance::TotalCover => sum,
        };
        totals.into_iter().map(importance).collect()
    }

    /// The [`importances`](Self::importances) as shares of their sum; all 0 if there is no split.
    pub fn importance_shares(&self, kind: Importance) -> Vec<f64> {
        let importances = self.importances(kind);
        let total: f64 = importances.iter().sum();
        importances.iter().map(|own| if total > 0.0 { own / total } else { 0.0 }).collect()
    }
}

impl PartialEq for Booster {
    fn eq(&self, other: &Self) -> bool {
        self.ensemble == other.ensemble
    }
}

impl fmt::Debug for Booster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&*self.ensemble, f)
    }
}

impl Serialize for Booster {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.ensemble.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Booster {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Valid::deserialize(deserializer).map(Self::new)
    }
}
