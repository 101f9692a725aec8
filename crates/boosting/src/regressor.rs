//! Boosting for a numeric target.

use tuidao_core::fit::{checked_shapes, targets};
use tuidao_core::matrix::Float;
use tuidao_core::prelude::*;
use tuidao_core::{Weights, check, setters};

use crate::objective::Goal;
use crate::settings::{Settings, shared_setters};
use crate::train::{Plan, boost_here};
use crate::{BoostingRegressorModel, FitOptions, Objective, Result};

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
