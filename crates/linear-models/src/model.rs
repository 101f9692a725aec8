//! Fitted linear regressions, whichever settings made them.

use serde::{Deserialize, Serialize};
use tuidao_core::matrix::{Missing, SparseVector};
use tuidao_core::model::{Evaluate, to_dmatrix};
use tuidao_core::optimize::Convergence;
use tuidao_core::prelude::*;
use tuidao_core::settings::{SavedSettings, Settings};
use tuidao_core::storage::{self, Valid, Validate, array, ensure, ensure_finite};
use tuidao_core::{Error, Result};

use crate::affine::Affine;
use crate::dummies::Dummies;
use crate::format1;

/// A fitted regression ŷ = b + xᵀβ.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct LinearModel(Valid<Record>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Record {
    schema: Schema,
    #[serde(default, skip_serializing_if = "Dummies::is_empty")]
    dummies: Dummies,
    solution: Solution,
    settings: SavedSettings,
}

impl Record {
    fn new(schema: Schema, solution: Solution, settings: SavedSettings) -> Self {
        Self { schema, dummies: Dummies::default(), solution, settings }
    }
}

/// What a solver found for one target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Solution {
    pub function: Affine,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rank: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub convergence: Option<Convergence>,
    #[serde(default, skip_serializing_if = "Vec::is_empty", with = "array")]
    pub loss_history: Vec<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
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
    /// Its score, as scikit-learn's `best_score_` has it: the mean R² for ridge under folds, and else
    /// minus the mean loss. Under leave-one-out that mean is over the rows, not over their weight.
    pub best_score: f64,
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

impl Solution {
    pub fn new(function: Affine) -> Self {
        Self { function, rank: None, convergence: None, loss_history: Vec::new(), search: None }
    }

    fn migrate(old: format1::Regression) -> Result<(Schema, Self)> {
        let search = old.search.map(|format1::AlphaSearch { alphas, l1_ratios, losses, best }| {
            let mean = |folds: &Vec<f64>| folds.iter().sum::<f64>() / folds.len().max(1) as f64;
            let loss = losses.get(best).map_or(0.0, mean);
            let is_ridge_under_folds = l1_ratios.iter().all(|&ratio| ratio == 0.0)
                && losses.iter().any(|row| row.len() > 1);
            let best_score = f64::from(is_ridge_under_folds) - loss;
            AlphaSearch { alphas, l1_ratios, losses, best, best_score }
        });
        let (function, convergence) = (old.function.into(), old.convergence.map(Into::into));
        let solution =
            Self { function, rank: old.rank, convergence, loss_history: old.loss_history, search };
        Ok((old.schema.migrate()?, solution))
    }

    fn validate(&self, n_features: usize) -> Result<(), String> {
        self.function.validate(n_features)?;
        ensure_finite("losses", &self.loss_history, self.loss_history.len())?;
        ensure(self.convergence.is_none_or(|c| c.violation.is_finite()), "its gap is not finite")?;
        let Some(search) = &self.search else { return Ok(()) };
        let n = search.losses.len();
        ensure(search.best < n, "its best penalty is not among those tried")?;
        ensure(search.best_score.is_finite(), "its best score is not finite")?;
        ensure_finite("penalties", &search.alphas, n)?;
        ensure_finite("L1 shares", &search.l1_ratios, n)?;
        search
            .losses
            .iter()
            .try_for_each(|row| ensure_finite("losses", row, search.losses[0].len()))
    }
}

impl Validate for Record {
    fn validate(&self) -> Result<(), String> {
        self.dummies.validate(&self.schema)?;
        self.solution.validate(self.dummies.n_terms(self.schema.n_columns()))
    }
}

impl LinearModel {
    pub(crate) fn new(
        schema: Schema,
        solution: Solution,
        settings: &impl Settings,
    ) -> Result<Self> {
        Self::of_terms(schema, Dummies::default(), solution, SavedSettings::of(settings))
    }

    /// The model whose `solution` is a function of the terms that `dummies` make of the columns.
    pub(crate) fn of_terms(
        schema: Schema,
        dummies: Dummies,
        mut solution: Solution,
        settings: SavedSettings,
    ) -> Result<Self> {
        solution.function = dummies.uncentred(solution.function, schema.n_columns());
        Valid::fitted(Record { schema, dummies, solution, settings }).map(Self)
    }

    pub(crate) fn dummies(&self) -> &Dummies {
        &self.0.dummies
    }

    pub(crate) fn function(&self) -> &Affine {
        &self.0.solution.function
    }

    /// The name of each [coefficient](Self::coef): its column's, or for a level one like `region[north]`.
    pub fn term_names(&self) -> Vec<String> {
        self.dummies().names(self.schema())
    }

    fn migrate(old: format1::Regression) -> Result<Self> {
        let (schema, solution) = Solution::migrate(old)?;
        Valid::loaded(Record::new(schema, solution, SavedSettings::UNKNOWN)).map(Self)
    }

    /// β, in the units of the input.
    pub fn coef(&self) -> &[f64] {
        &self.0.solution.function.coef
    }

    /// b. Prefer [`predict`](Regressor::predict) to b + xᵀβ, which loses digits far from the origin.
    pub fn intercept(&self) -> f64 {
        self.0.solution.function.intercept
    }

    /// How many columns are independent of each other, if the fit was plain least squares.
    pub fn rank(&self) -> Option<usize> {
        self.0.solution.rank
    }

    /// How an iterative fit ended, with its duality gap or, for gradient descent, its scaled gradient.
    pub fn convergence(&self) -> Option<Convergence> {
        self.0.solution.convergence
    }

    /// After gradient descent, half the mean squared error at the start and after each epoch.
    pub fn loss_history(&self) -> &[f64] {
        &self.0.solution.loss_history
    }

    /// After cross-validation, the penalties that were tried and the one that was chosen.
    pub fn search(&self) -> Option<&AlphaSearch> {
        self.0.solution.search.as_ref()
    }
}

impl Evaluate for LinearModel {
    fn input_schema(&self) -> &Schema {
        &self.0.schema
    }

    fn n_outputs(&self) -> usize {
        1
    }

    fn missing(&self) -> Missing {
        self.dummies().missing()
    }

    fn try_evaluate_row(&self, row: &[f64], out: &mut [f64]) -> Result<()> {
        self.dummies().check_row(self.schema(), row).map(|()| self.evaluate_row(row, out))
    }

    fn evaluate_matrix(&self, x: &Matrix, out: &mut [f64]) -> Result<()> {
        self.dummies().evaluate(self, x, out)
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        out[0] = self.dummies().score(self.function(), row);
    }

    fn evaluate_sparse_row(&self, row: SparseVector, out: &mut [f64]) -> Result<()> {
        out[0] = self.dummies().sparse_score(self.function(), row, self.n_features());
        Ok(())
    }
}

impl Regressor for LinearModel {}

impl Stored for LinearModel {
    fn kind() -> String {
        "linear-regression".into()
    }

    fn saved_settings(&self) -> &SavedSettings {
        &self.0.settings
    }

    fn from_format_1(payload: &mut &[u8]) -> Result<Self> {
        Self::migrate(storage::format1::decode(payload)?)
    }
}

/// Linear regressions of several targets on the same features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "MultiRecord", into = "MultiRecord")]
pub struct MultiLinearModel(Vec<LinearModel>);

#[derive(Serialize, Deserialize)]
struct MultiRecord {
    schema: Schema,
    solutions: Vec<Solution>,
    settings: SavedSettings,
}

impl MultiRecord {
    /// The model, whose targets are each checked by `valid`.
    fn split<E>(
        self,
        valid: impl Fn(Record) -> Result<Valid<Record>, E>,
    ) -> Result<MultiLinearModel, E> {
        let Self { schema, solutions, settings } = self;
        let record = |solution| Record::new(schema.clone(), solution, settings.clone());
        let targets =
            solutions.into_iter().map(|solution| valid(record(solution)).map(LinearModel));
        targets.collect::<Result<_, E>>().map(MultiLinearModel)
    }
}

impl TryFrom<MultiRecord> for MultiLinearModel {
    type Error = String;

    fn try_from(record: MultiRecord) -> Result<Self, String> {
        ensure(!record.solutions.is_empty(), "it has no targets")?;
        record.split(Valid::checked)
    }
}

impl From<MultiLinearModel> for MultiRecord {
    fn from(model: MultiLinearModel) -> Self {
        let (schema, settings) = (model.schema().clone(), model.saved_settings().clone());
        let solutions = model.0.into_iter().map(|target| target.0.into_inner().solution).collect();
        Self { schema, solutions, settings }
    }
}

impl MultiLinearModel {
    /// There is at least one of the `solutions`.
    pub(crate) fn new(
        schema: Schema,
        solutions: Vec<Solution>,
        settings: &impl Settings,
    ) -> Result<Self> {
        MultiRecord { schema, solutions, settings: SavedSettings::of(settings) }
            .split(Valid::fitted)
    }

    /// The model of each target.
    pub fn targets(&self) -> &[LinearModel] {
        &self.0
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
            *out = model.0.solution.function.at(row);
        }
    }

    fn evaluate_sparse_row(&self, row: SparseVector, out: &mut [f64]) -> Result<()> {
        let mut targets = self.targets().iter().zip(out.chunks_exact_mut(1));
        targets.try_for_each(|(model, out)| model.evaluate_sparse_row(row, out))
    }
}

impl Stored for MultiLinearModel {
    fn kind() -> String {
        "multi-linear-regression".into()
    }

    fn saved_settings(&self) -> &SavedSettings {
        self.0[0].saved_settings()
    }

    fn from_format_1(payload: &mut &[u8]) -> Result<Self> {
        let old: Vec<format1::Regression> = storage::format1::decode(payload)?;
        let targets = old.into_iter().map(LinearModel::migrate).collect::<Result<Vec<_>>>()?;
        let is_alike = |model: &LinearModel| model.schema() == targets[0].schema();
        let sound = !targets.is_empty() && targets.iter().all(is_alike);
        ensure(sound, "it has no targets, or they differ in their features")
            .map_err(Error::Storage)?;
        Ok(Self(targets))
    }
}
