//! The fitted model of classes.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tuidao_core::label::{Class, Classes, Label};
use tuidao_core::loss::{Logistic, Softmax};
use tuidao_core::matrix::{Missing, Schema, SparseVector};
use tuidao_core::model::Evaluate;
use tuidao_core::prelude::*;
use tuidao_core::settings::SavedSettings;
use tuidao_core::storage::{self, Valid, Validate, ensure};

use super::scores::{Booster, InputRows};
use crate::{Error, Link, Result, format1};

/// A fitted or imported boosted classifier, with labels of type `C`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent, bound = "C: Class")]
pub struct BoostingClassifierModel<C>(Valid<Fitted<C>>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "C: Class")]
struct Fitted<C> {
    classes: Classes<C>,
    booster: Booster,
}

impl<C> Validate for Fitted<C> {
    fn validate(&self) -> Result<(), String> {
        let n_classes = match self.booster.link() {
            Link::Logistic if self.booster.n_scores() == 1 => 2,
            Link::Softmax => self.booster.n_scores(),
            _ => 0,
        };
        ensure(n_classes == self.classes.len(), "its scores do not match its classes")
    }
}

impl<C: Class> BoostingClassifierModel<C> {
    /// The model that predicts `classes` with `booster`. Fails unless its scores suit them.
    pub fn new(classes: Classes<C>, booster: Booster) -> Result<Self> {
        Valid::loaded(Fitted { classes, booster }).map(Self)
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
        Self::new(self.classes().clone(), self.booster().slice(rounds)?)
    }

    /// The same model with other `labels`, such as names for the numbers of an imported model.
    ///
    /// Fails unless they are distinct, and there is one for each class.
    pub fn with_labels<L: Label>(self, labels: &[L]) -> Result<BoostingClassifierModel<L::Class>> {
        let (given, needed) = (labels.len(), self.classes().len());
        if given != needed {
            return Err(Error::input(format!("{given} labels for {needed} classes")));
        }
        let classes = Classes::new(labels.iter().map(Label::to_class).collect())?;
        BoostingClassifierModel::new(classes, self.0.into_inner().booster)
    }
}

fn probabilities(booster: &Booster, rows: InputRows, out: &mut [f64]) {
    if booster.link() == Link::Softmax {
        booster.write_scores(rows, out);
        return out.chunks_exact_mut(booster.n_scores()).for_each(Softmax::probabilities);
    }
    // The scores go in the second half of `out`. Writing the pairs from the front then overwrites
    // only scores that have been read.
    let n = out.len() / 2;
    booster.write_scores(rows, &mut out[n..]);
    for row in 0..n {
        (out[2 * row], out[2 * row + 1]) = Logistic::probabilities(out[n + row]);
    }
}

impl<C: Class> Evaluate for BoostingClassifierModel<C> {
    const MISSING: Missing = Missing::Allowed;

    fn takes_any_code(&self) -> bool {
        self.booster().is_imported()
    }

    fn offset_link(&self) -> Option<Link> {
        Some(Link::Softmax)
    }

    fn input_schema(&self) -> &Schema {
        self.booster().schema()
    }

    fn n_outputs(&self) -> usize {
        self.0.classes.len()
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        self.evaluate_rows(row, out);
    }

    fn evaluate_rows(&self, rows: &[f64], out: &mut [f64]) {
        probabilities(self.booster(), InputRows::Dense(rows), out);
    }

    fn evaluate_sparse_row(&self, row: SparseVector, out: &mut [f64]) -> Result<()> {
        probabilities(self.booster(), InputRows::Sparse(row), out);
        Ok(())
    }

    fn evaluate_matrix(&self, x: &Matrix, out: &mut [f64]) -> Result<()> {
        self.booster().fill(x, out, |rows, out| probabilities(self.booster(), rows, out))
    }
}

impl<C: Class> Classifier for BoostingClassifierModel<C> {
    type Class = C;

    fn classes(&self) -> &Classes<C> {
        &self.0.classes
    }
}

impl<C: Class> Stored for BoostingClassifierModel<C> {
    fn kind() -> String {
        "boosting-classifier".into()
    }

    fn saved_settings(&self) -> &SavedSettings {
        self.booster().settings()
    }

    fn from_format_1(payload: &mut &[u8]) -> Result<Self> {
        let classes: storage::format1::Classes = storage::format1::decode(payload)?;
        Self::new(classes.migrate()?, Booster::new(format1::ensemble(payload)?))
    }
}
