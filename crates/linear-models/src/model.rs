//! Fitted linear regressions, whichever settings made them.

use serde::{Deserialize, Serialize};
use tuidao_core::check;
use tuidao_core::fit::checked_shapes;
use tuidao_core::matrix::Schema;
use tuidao_core::model::{Evaluate, to_dmatrix};
use tuidao_core::moments::Table;
use tuidao_core::prelude::*;
use tuidao_core::storage::{Valid, Validate, ensure, ensure_finite};
use tuidao_core::stream::Data;

use crate::affine::Affine;
use crate::{Convergence, Result};

/// A fitted regression ŷ = b + xᵀβ.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct LinearModel(Valid<Fitted>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fitted {
    pub schema: Schema,
    pub function: Affine,
    pub rank: Option<usize>,
    pub convergence: Option<Convergence>,
    pub loss_history: Vec<f64>,
    pub search: Option<AlphaSearch>,
}

/// What cross-validation tried, and what it chose.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AlphaSearch {
    /// The α of each candidate.
    pub alphas: Vec<f64>,
    /// The L1 share of each candidate: 0 for ridge, 1 for the lasso.
    pub l1_ratios: Vec<f64>,
    /// Each candidate's held-out loss in each fold; leave-one-out counts as one fold.
    pub losses: Vec<Vec<f64>>,
    /// The candidate with the lowest mean loss.
    pub best: usize,
}

impl AlphaSearch {
    /// The chosen α.
    pub fn alpha(&self) -> f64 {
        self.alphas[self.best]
    }

    /// The chosen L1 share.
    pub fn l1_ratio(&self) -> f64 {
        self.l1_ratios[self.best]
    }
}

impl Fitted {
    pub fn new(schema: Schema, function: Affine) -> Self {
        Self {
            schema,
            function,
            rank: None,
            convergence: None,
            loss_history: Vec::new(),
            search: None,
        }
    }

    pub fn into_model(self) -> Result<LinearModel> {
        Valid::fitted(self).map(LinearModel)
    }
}

impl Validate for Fitted {
    fn validate(&self) -> Result<(), String> {
        self.function.validate(self.schema.n_columns())?;
        ensure_finite("losses", &self.loss_history, self.loss_history.len())?;
        ensure(self.convergence.is_none_or(|c| c.violation.is_finite()), "its gap is not finite")?;
        let Some(search) = &self.search else { return Ok(()) };
        let n = search.losses.len();
        ensure(search.best < n, "its best penalty is not among those tried")?;
        ensure_finite("penalties", &search.alphas, n)?;
        ensure_finite("L1 shares", &search.l1_ratios, n)?;
        search
            .losses
            .iter()
            .try_for_each(|row| ensure_finite("losses", row, search.losses[0].len()))
    }
}

impl LinearModel {
    /// β, in the units of the input.
    pub fn coef(&self) -> &[f64] {
        &self.0.function.coef
    }

    /// b. Prefer [`predict`](Regressor::predict) to b + xᵀβ, which loses digits far from the origin.
    pub fn intercept(&self) -> f64 {
        self.0.function.intercept
    }

    /// How many columns are independent of each other, if the fit was plain least squares.
    pub fn rank(&self) -> Option<usize> {
        self.0.rank
    }

    /// The proof of an iterative fit: the duality gap, or for gradient descent the scaled gradient.
    pub fn convergence(&self) -> Option<Convergence> {
        self.0.convergence
    }

    /// After gradient descent, half the mean squared error at the start and after each epoch.
    pub fn loss_history(&self) -> &[f64] {
        &self.0.loss_history
    }

    /// After cross-validation, the penalties that were tried and the one that was chosen.
    pub fn search(&self) -> Option<&AlphaSearch> {
        self.0.search.as_ref()
    }
}

impl Evaluate for LinearModel {
    fn input_schema(&self) -> &Schema {
        &self.0.schema
    }

    fn n_outputs(&self) -> usize {
        1
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        out[0] = self.0.function.at(row);
    }
}

impl Regressor for LinearModel {}

impl Stored for LinearModel {
    fn kind() -> String {
        "linear-regression".into()
    }
}

/// Linear regressions of several targets on the same features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct MultiLinearModel(Valid<Targets>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Targets(Vec<LinearModel>);

impl Validate for Targets {
    fn validate(&self) -> Result<(), String> {
        ensure(!self.0.is_empty(), "it has no targets")?;
        let alike = self.0.iter().all(|model| model.schema() == self.0[0].schema());
        ensure(alike, "its targets differ in their features")
    }
}

impl MultiLinearModel {
    /// Checks the input, and joins the fits that `solve` makes of its targets.
    pub(crate) fn fit(
        x: impl AsMatrix,
        y: impl AsMatrix,
        weights: Option<&[f64]>,
        solve: impl FnOnce(Data) -> Result<Vec<Fitted>>,
    ) -> Result<Self> {
        let ((x, weights), y) = (checked_shapes(&x, weights)?, y.as_matrix()?.to_dmatrix());
        check::one_per_row("y", y.nrows(), x.nrows())?;
        check::at_least("the number of targets", y.ncols(), 1)?;
        let targets: Vec<&[f64]> = y.as_slice().chunks(y.nrows()).collect();
        targets.iter().try_for_each(|target| check::finite("y", target))?;
        Self::of(solve(Data::Rows(&Table { x: &x, targets: &targets, weights: &weights }))?)
    }

    pub(crate) fn of(fits: Vec<Fitted>) -> Result<Self> {
        Valid::fitted(Targets(fits.into_iter().map(Fitted::into_model).collect::<Result<_>>()?))
            .map(Self)
    }

    /// The model of each target.
    pub fn targets(&self) -> &[LinearModel] {
        &self.0.0
    }

    /// The predictions, with a row for each row of `x` and a column for each target.
    ///
    /// Fails if the columns of `x` differ from those of the fit, or it holds NaN or infinity.
    pub fn predict(&self, x: impl AsMatrix) -> Result<DMatrix<f64>> {
        to_dmatrix(self.outputs(x)?, self.n_outputs())
    }
}

impl Evaluate for MultiLinearModel {
    fn input_schema(&self) -> &Schema {
        self.targets()[0].schema()
    }

    fn n_outputs(&self) -> usize {
        self.targets().len()
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        for (model, out) in self.targets().iter().zip(out) {
            *out = model.0.function.at(row);
        }
    }
}

impl Stored for MultiLinearModel {
    fn kind() -> String {
        "multi-linear-regression".into()
    }
}
