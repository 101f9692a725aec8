//! Boosting for a numeric target.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tuidao_core::fit::{checked_shapes, targets};
use tuidao_core::matrix::{Float, Missing, Schema};
use tuidao_core::model::Evaluate;
use tuidao_core::prelude::*;
use tuidao_core::storage::{Valid, Validate, ensure};
use tuidao_core::{Weights, check, setters};

use crate::objective::Goal;
use crate::settings::{Settings, shared_setters};
use crate::train::{Plan, boost_here};
use crate::{Booster, Error, FitOptions, Link, Objective, Result};

/// Gradient-boosted trees for a numeric target, with XGBoost's parameters.
///
/// ```
/// use tuidao_boosting::{BoostingRegressor, Objective, prelude::*};
///
/// let x = [[0.0], [0.0], [0.0], [1.0], [1.0], [1.0]];
/// let medians = BoostingRegressor::new().objective(Objective::Absolute);
/// let model = medians.fit(&x, &[1.0, 2.0, 3.0, 5.0, 6.0, 1e9])?;
/// assert!((model.predict_row(&[1.0])? - 6.0).abs() < 1e-9);
/// # Ok::<(), tuidao_boosting::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct BoostingRegressor {
    shared: Settings,
    objective: Objective,
}

impl BoostingRegressor {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// The loss. Default: squared error.
        objective: Objective,
    }

    shared_setters!();

    /// Fits with weights, validation sets or a model to go on from.
    ///
    /// Fails as [`fit`](Fit::fit) does, or if one of those does not suit the data or the objective.
    pub fn fit_with<T: Float>(
        &self,
        x: impl AsMatrix,
        y: &[T],
        options: FitOptions<T, BoostingRegressorModel>,
    ) -> Result<BoostingRegressorModel> {
        let (x, _) = checked_shapes(&x, options.weights)?;
        check::one_per_row("y", y.len(), x.nrows())?;
        let plan = self.plan(&x, options.n_sets(), options.start)?;
        BoostingRegressorModel::new(boost_here(&plan, options.parts((x, targets(y)?), targets)?)?)
    }

    /// The plan of a fit on a [cluster](crate::cluster), with `n_sets` validation sets.
    ///
    /// Only the columns of `x` matter. Fails if a setting is out of range.
    pub fn plan(
        &self,
        x: impl AsMatrix,
        n_sets: usize,
        start: Option<&BoostingRegressorModel>,
    ) -> Result<Plan> {
        let goal = Goal::regression(&self.objective, self.shared.max_delta_step)?;
        let start = start.map(BoostingRegressorModel::booster);
        Plan::new(&self.shared, goal, &x.as_matrix()?, n_sets, start)
    }
}

impl<T: Float> Fit<T> for BoostingRegressor {
    type Model = BoostingRegressorModel;

    fn fit_checked(&self, x: &Matrix, y: &[T], weights: &Weights) -> Result<Self::Model> {
        self.fit_with(x, y, FitOptions::new().weights(weights.as_slice()))
    }
}

/// A fitted or imported boosted regression.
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
    /// The model that predicts with `booster`. Fails if that has several scores.
    pub fn new(booster: Booster) -> Result<Self> {
        Valid::checked(Fitted { booster }).map(Self).map_err(Error::Storage)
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

    fn input_schema(&self) -> &Schema {
        self.booster().schema()
    }

    fn n_outputs(&self) -> usize {
        1
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        self.evaluate_rows(row, out);
    }

    fn evaluate_rows(&self, rows: &[f64], out: &mut [f64]) {
        let link = self.booster().link();
        self.booster().score(rows, out);
        out.chunks_exact_mut(1).for_each(|score| link.apply(score));
    }
}

impl Regressor for BoostingRegressorModel {}

impl Stored for BoostingRegressorModel {
    fn kind() -> String {
        "boosting-regressor".into()
    }
}
