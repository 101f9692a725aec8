//! A fitted logistic regression.

use serde::{Deserialize, Serialize};
use tuidao_core::label::{Class, Classes};
use tuidao_core::loss::{Logistic, Softmax};
use tuidao_core::matrix::{Missing, Schema};
use tuidao_core::model::{Evaluate, check_outputs, fill_by_rows, to_dmatrix};
use tuidao_core::prelude::*;
use tuidao_core::storage::{Valid, Validate, ensure, ensure_finite};

use crate::affine::Affine;
use crate::{Convergence, Result};

/// A fitted logistic regression with labels of type `C`.
///
/// With two classes it has one score, the log odds of the second. With more, it has a score for each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent, bound = "C: Class")]
pub struct LogisticModel<C>(Valid<Fitted<C>>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "C: Class")]
struct Fitted<C> {
    schema: Schema,
    classes: Classes<C>,
    solution: Solution,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Solution {
    pub scores: Vec<Affine>,
    pub convergence: Convergence,
    pub loss_history: Vec<f64>,
}

pub(super) fn n_scores(n_classes: usize) -> usize {
    if n_classes == 2 { 1 } else { n_classes }
}

impl<C> Validate for Fitted<C> {
    fn validate(&self) -> Result<(), String> {
        let Solution { scores, convergence, loss_history } = &self.solution;
        ensure(
            scores.len() == n_scores(self.classes.len()),
            "its scores do not match its classes",
        )?;
        scores.iter().try_for_each(|score| score.validate(self.schema.n_columns()))?;
        ensure(convergence.violation.is_finite(), "its gradient is not finite")?;
        ensure_finite("losses", loss_history, loss_history.len())
    }
}

impl<C: Class> LogisticModel<C> {
    pub(super) fn new(schema: Schema, classes: Classes<C>, solution: Solution) -> Result<Self> {
        Valid::fitted(Fitted { schema, classes, solution }).map(Self)
    }

    pub(super) fn scores(&self) -> &[Affine] {
        &self.0.solution.scores
    }

    /// The coefficients, with a row for each score, in the units of the input.
    pub fn coef(&self) -> DMatrix<f64> {
        DMatrix::from_fn(self.scores().len(), self.n_features(), |k, j| self.scores()[k].coef[j])
    }

    /// The intercept of each score.
    pub fn intercept(&self) -> Vec<f64> {
        self.scores().iter().map(|score| score.intercept).collect()
    }

    /// The proof of the fit: the iterations, and the largest entry of the scaled gradient.
    pub fn convergence(&self) -> Convergence {
        self.0.solution.convergence
    }

    /// After gradient descent, the objective over C Σw at the start and after each epoch.
    pub fn loss_history(&self) -> &[f64] {
        &self.0.solution.loss_history
    }

    /// The scores, with a row for each row of `x`.
    ///
    /// Fails if the columns of `x` differ from those of the fit, or it holds NaN or infinity.
    pub fn decision_function(&self, x: impl AsMatrix) -> Result<DMatrix<f64>> {
        let (x, k) = (x.as_matrix()?, self.scores().len());
        self.schema().check_matches(&x)?;
        let mut out = vec![0.0; x.nrows() * k];
        fill_by_rows(&x, Missing::Refused, &mut out, |rows, out| {
            for (row, out) in rows.chunks_exact(x.ncols()).zip(out.chunks_exact_mut(k)) {
                self.0.solution.write_scores(row, out);
            }
        })?;
        check_outputs(&out, k)?;
        to_dmatrix(out, k)
    }
}

impl Solution {
    fn write_scores(&self, row: &[f64], out: &mut [f64]) {
        self.scores.iter().zip(out).for_each(|(score, out)| *out = score.at(row));
    }

    fn write_probabilities(&self, row: &[f64], out: &mut [f64]) {
        self.write_scores(row, out);
        match out {
            [first, second] => (*first, *second) = Logistic::probabilities(*first),
            scores => Softmax::probabilities(scores),
        }
    }
}

impl<C: Class> Evaluate for LogisticModel<C> {
    fn input_schema(&self) -> &Schema {
        &self.0.schema
    }

    fn n_outputs(&self) -> usize {
        self.0.classes.len()
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        self.0.solution.write_probabilities(row, out);
    }
}

impl<C: Class> Classifier for LogisticModel<C> {
    type Class = C;

    fn classes(&self) -> &Classes<C> {
        &self.0.classes
    }
}

impl<C: Class> Stored for LogisticModel<C> {
    fn kind() -> String {
        "logistic-regression".into()
    }
}
