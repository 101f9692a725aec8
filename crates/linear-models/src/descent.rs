//! Least squares by gradient descent.
//!
//! The loss f = Σ wᵢ(zᵢ − yᵢ)² / 2Σw has the gradient Σ wᵢ(zᵢ − yᵢ)xᵢ / Σw, and each epoch takes one
//! step against it. Its curvature is the features' correlation matrix, so the learning rate must
//! stay below 2 over that matrix's largest eigenvalue, and the epochs needed grow with the ratio of
//! the largest eigenvalue to the smallest.

use serde::{Deserialize, Serialize};
use tuidao_core::loss::{Loss, Squared};
use tuidao_core::matrix::Float;
use tuidao_core::moments::Table;
use tuidao_core::optimize::{Objective, Stopping, gradient_descent};
use tuidao_core::prelude::*;
use tuidao_core::settings::Settings;
use tuidao_core::{Result, check, fit, setters};

use crate::design::Design;
use crate::model::{LinearModel, Solution};
use crate::vectors::moments_of;

/// Least squares by full-batch gradient descent, with a history of the loss.
///
/// It reaches what [`LinearRegression`](crate::LinearRegression) finds at once. The steps are taken
/// on standardised features, so a learning rate means the same in any units.
///
/// ```
/// use tuidao_linear_models::{GradientDescentRegressor, prelude::*};
///
/// let settings = GradientDescentRegressor::new().learning_rate(0.1).epochs(500);
/// let model = settings.fit(&[[0.0], [1.0], [2.0]], &[4.0, 7.0, 10.0])?;
/// assert!((model.coef()[0] - 3.0).abs() < 1e-8);
/// assert!(model.loss_history()[1] < model.loss_history()[0]);
/// # Ok::<(), tuidao_linear_models::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GradientDescentRegressor {
    learning_rate: Option<f64>,
    epochs: Option<usize>,
    tol: f64,
    fit_intercept: bool,
    #[serde(skip)]
    monitor: Monitor,
}

impl Settings for GradientDescentRegressor {
    const ESTIMATOR: &'static str = "GradientDescentRegressor";
}

impl Default for GradientDescentRegressor {
    fn default() -> Self {
        Self {
            learning_rate: None,
            epochs: None,
            tol: 1e-10,
            fit_intercept: true,
            monitor: Monitor::default(),
        }
    }
}

impl GradientDescentRegressor {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// The step per unit of gradient. One that diverges is an error. Default: 1 over the
        /// largest curvature.
        learning_rate: impl Into<Option<f64>>,
        /// A budget of epochs, after which the model comes back marked as not converged. Default: none.
        epochs: impl Into<Option<usize>>,
        /// The fit ends when no entry of the gradient is above this, with features and target
        /// standardised. Default: 10⁻¹⁰.
        tol: f64,
        /// Whether to fit an intercept, or hold it at 0. Default: true.
        fit_intercept: bool,
        /// A callback that hears of each epoch and can cancel the fit.
        monitor: Monitor,
    }

    fn solve(&self, table: &Table) -> Result<LinearModel> {
        check::at_least("epochs", self.epochs.unwrap_or(1), 1)?;
        let stopping = Stopping { tol: self.tol, max_iter: self.epochs };
        stopping.check()?;
        table.x.check_numbers()?;
        let (moments, p, weights) =
            (moments_of(table, &self.monitor)?, table.x.ncols(), table.weights);
        let design = Design::new(&moments, self.fit_intercept, &vec![0.0; p]);
        let mean = moments.mean.values()[p];
        let centre = if self.fit_intercept { mean } else { 0.0 };
        let scale = Some(moments.variances()[p].sqrt().hypot(mean - centre))
            .filter(|&s| s > 0.0)
            .unwrap_or(1.0);
        let y = table.targets[0].iter().map(|y| (y - centre) / scale).collect();

        let (x, monitor, share) = (table.x, &self.monitor, |i| weights.get(i) / weights.total());
        let gram_times = |v: Vec<f64>| design.gram_times(x, monitor, share, &v);
        let safe_rate = || design.largest_curvature(gram_times).map(f64::recip);
        let rate = self.learning_rate.map_or_else(safe_rate, Ok)?;
        let (objective, mut theta) =
            (&mut MeanLoss { design: &design, x, y, weights, monitor }, vec![0.0; p + 1]);
        let (outcome, history) =
            gradient_descent(objective, &mut theta, rate, stopping, &self.monitor)?;
        let advice =
            "the features are too correlated or the learning_rate too low; use LinearRegression";
        let convergence = Some(stopping.accept(outcome, advice)?);

        theta.iter_mut().for_each(|theta| *theta *= scale);
        theta[p] += centre;
        let function = design.function(&theta);
        let loss_history = history.iter().map(|loss| loss * scale * scale).collect();
        let solution = Solution { convergence, loss_history, ..Solution::new(function) };
        LinearModel::new(table.x.schema()?, solution, self)
    }
}

impl<T: Float> Fit<T> for GradientDescentRegressor {
    type Model = LinearModel;

    fn fit_data(&self, data: &TrainingData<T>) -> Result<LinearModel> {
        let (x, y, weights) = data.without_offsets()?;
        self.solve(&Table { x, targets: &[&fit::targets(y)?], weights })
    }
}

struct MeanLoss<'a> {
    design: &'a Design,
    x: &'a Matrix<'a>,
    monitor: &'a Monitor,
    y: Vec<f64>,
    weights: &'a Weights<'a>,
}

impl Objective for MeanLoss<'_> {
    fn evaluate(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64> {
        self.design.pass(self.x, self.monitor, theta, &mut [], gradient, |rows, scores, _| {
            let mut sum = 0.0;
            for (i, z) in rows.zip(scores) {
                let share = self.weights.get(i) / self.weights.total();
                sum += share * Squared.value(self.y[i], *z);
                *z = share * Squared.derivatives(self.y[i], *z).0;
            }
            sum
        })
    }
}
