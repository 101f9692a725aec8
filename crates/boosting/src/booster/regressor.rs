//! The fitted model of a numeric target.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tuidao_core::matrix::{Missing, Schema, SparseVector};
use tuidao_core::model::Evaluate;
use tuidao_core::prelude::*;
use tuidao_core::settings::SavedSettings;
use tuidao_core::storage::{Valid, Validate, ensure};

use super::scores::{Booster, InputRows};
use crate::{Link, Result, format1};

/// A fitted or imported boosted regression, or a ranker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct BoostingRegressorModel(Valid<Fitted>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Fitted {
    booster: Booster,
}

impl Validate for Fitted {
    fn validate(&self) -> Result<(), String> {
        ensure(self.booster.link() != Link::Softmax, "it has a score for each of several classes")
    }
}

impl BoostingRegressorModel {
    /// The model that predicts with `booster`. Fails if that has a softmax.
    pub fn new(booster: Booster) -> Result<Self> {
        Valid::loaded(Fitted { booster }).map(Self)
    }

    /// The trees, with their importances, SHAP values and validation history.
    pub fn booster(&self) -> &Booster {
        &self.0.booster
    }

    /// The model of the first `n` rounds. Fails if there are fewer.
    pub fn first_rounds(&self, n: usize) -> Result<Self> {
        self.slice(0..n)
    }

    /// The model of the base scores and `rounds` alone. Fails if there are no such rounds.
    pub fn slice(&self, rounds: Range<usize>) -> Result<Self> {
        Self::new(self.booster().slice(rounds)?)
    }
}

impl Evaluate for BoostingRegressorModel {
    const MISSING: Missing = Missing::Allowed;

    fn takes_any_code(&self) -> bool {
        self.booster().is_imported()
    }

    fn offset_link(&self) -> Option<Link> {
        Some(self.booster().link())
    }

    fn input_schema(&self) -> &Schema {
        self.booster().schema()
    }

    fn n_outputs(&self) -> usize {
        self.booster().n_scores()
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        self.evaluate_rows(row, out);
    }

    fn evaluate_rows(&self, rows: &[f64], out: &mut [f64]) {
        predictions(self.booster(), InputRows::Dense(rows), out);
    }

    fn evaluate_sparse_row(&self, row: SparseVector, out: &mut [f64]) -> Result<()> {
        predictions(self.booster(), InputRows::Sparse(row), out);
        Ok(())
    }

    fn evaluate_matrix(&self, x: &Matrix, out: &mut [f64]) -> Result<()> {
        self.booster().fill(x, out, |rows, out| predictions(self.booster(), rows, out))
    }
}

fn predictions(booster: &Booster, rows: InputRows, out: &mut [f64]) {
    booster.write_scores(rows, out);
    booster.link().apply(out);
    if booster.sorts_scores() {
        out.chunks_exact_mut(booster.n_scores())
            .for_each(|row| row.sort_unstable_by(f64::total_cmp));
    }
}

impl Regressor for BoostingRegressorModel {}

impl Stored for BoostingRegressorModel {
    fn kind() -> String {
        "boosting-regressor".into()
    }

    fn saved_settings(&self) -> &SavedSettings {
        self.booster().settings()
    }

    fn from_format_1(payload: &mut &[u8]) -> Result<Self> {
        Self::new(Booster::new(format1::ensemble(payload)?))
    }
}
