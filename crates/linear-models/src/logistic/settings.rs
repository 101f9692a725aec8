//! The settings of logistic regression.

use serde::{Deserialize, Deserializer, Serialize};
use tuidao_core::label::Class;
use tuidao_core::optimize::Stopping;
use tuidao_core::prelude::*;
use tuidao_core::settings::Settings;
use tuidao_core::{Error, Result, check, setters};

use super::model::LogisticModel;
use crate::affine::Affine;
use crate::glm::settings::{SolverName, SolverSettings};

/// How logistic regression is solved. All but [`Liblinear`](Self::Liblinear) reach the same optimum.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Solver {
    /// Newton's method, with its equations solved in the way that suits the shape of the data.
    #[default]
    Auto,
    /// Newton's method with the whole Hessian factorised.
    NewtonCholesky,
    /// Newton's method with conjugate gradients, which never forms the whole Hessian.
    NewtonCg,
    /// L-BFGS.
    Lbfgs,
    /// Gradient descent on standardised features, with a history of the loss. `max_iter` counts epochs.
    GradientDescent {
        /// The step per unit of gradient, or `None` for 1 over the largest possible curvature.
        learning_rate: Option<f64>,
    },
    /// LIBLINEAR's objective, solved as [`Auto`](Self::Auto) does. It takes two classes, and penalises
    /// the intercept as the coefficient of a constant column.
    Liblinear {
        /// The value of that column. LIBLINEAR's is 1; a larger one weakens the penalty.
        intercept_scaling: f64,
    },
}

/// Logistic regression, for two classes or more.
///
/// ```
/// use tuidao_linear_models::{LogisticRegression, prelude::*};
///
/// let x = [[0.0], [0.0], [0.0], [0.0], [1.0], [1.0]];
/// let y = ["no", "no", "no", "yes", "no", "yes"];
/// let model = LogisticRegression::new().c(f64::INFINITY).fit(&x, &y)?;
/// assert!((model.predict_proba(&[[0.0]])?[(0, 1)] - 0.25).abs() < 1e-7);
/// # Ok::<(), tuidao_linear_models::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogisticRegression {
    #[serde(rename = "C", alias = "c", deserialize_with = "infinite_if_null")]
    pub(super) c: f64,
    pub(crate) l1_ratio: f64,
    pub(crate) fit_intercept: bool,
    pub(crate) standardize: bool,
    pub(crate) class_weight: ClassWeight,
    pub(crate) solver: SolverName,
    pub(crate) learning_rate: Option<f64>,
    pub(crate) intercept_scaling: f64,
    pub(crate) tol: f64,
    pub(crate) max_iter: Option<usize>,
    #[serde(skip)]
    warm_start: Option<WarmStart>,
    #[serde(skip)]
    pub(crate) monitor: Monitor,
}

/// JSON has no infinity, and writes null in its place.
fn infinite_if_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or(f64::INFINITY))
}

/// What is kept of an earlier model.
#[derive(Clone, Debug)]
struct WarmStart {
    classes: Vec<AnyLabel>,
    scores: Vec<Affine>,
}

impl Settings for LogisticRegression {
    const ESTIMATOR: &'static str = "LogisticRegression";
}

impl Default for LogisticRegression {
    fn default() -> Self {
        Self {
            c: 1.0,
            l1_ratio: 0.0,
            fit_intercept: true,
            standardize: false,
            class_weight: ClassWeight::Uniform,
            solver: SolverName::Auto,
            learning_rate: None,
            intercept_scaling: 1.0,
            tol: 1e-8,
            max_iter: None,
            warm_start: None,
            monitor: Monitor::default(),
        }
    }
}

impl LogisticRegression {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// C, the inverse of the penalty's strength. Infinity means no penalty, and then classes
        /// that a plane separates are an error. Default: 1.
        c: f64,
        /// ρ: 0 is the L2 penalty, and 1 the L1 penalty, which gives exact zeros. Default: 0.
        l1_ratio: f64,
        /// Whether to fit b, or hold it at 0. Only [`Solver::Liblinear`] penalises it. Default: true.
        fit_intercept: bool,
        /// Whether to penalise as if each feature had variance 1. The coefficients stay in the
        /// units of the input. Default: false.
        standardize: bool,
        /// A factor on the row weights of each class. Default: all 1.
        class_weight: ClassWeight,
        /// The fit ends when no entry of the mean loss's gradient is above this, with features
        /// standardised. Default: 10⁻⁸.
        tol: f64,
        /// A budget of iterations, after which the model comes back marked as not converged.
        /// Default: none.
        max_iter: impl Into<Option<usize>>,
        /// A callback that hears of each iteration and can cancel the fit.
        monitor: Monitor,
    }

    /// The method. An L1 penalty needs [`Solver::Auto`], the default, or [`Solver::Liblinear`].
    #[must_use]
    pub fn solver(self, solver: Solver) -> Self {
        let named = |solver| Self { solver, learning_rate: None, intercept_scaling: 1.0, ..self };
        match solver {
            Solver::Auto => named(SolverName::Auto),
            Solver::NewtonCholesky => named(SolverName::NewtonCholesky),
            Solver::NewtonCg => named(SolverName::NewtonCg),
            Solver::Lbfgs => named(SolverName::Lbfgs),
            Solver::GradientDescent { learning_rate } => {
                Self { learning_rate, ..named(SolverName::GradientDescent) }
            }
            Solver::Liblinear { intercept_scaling } => {
                Self { intercept_scaling, ..named(SolverName::Liblinear) }
            }
        }
    }

    /// Starts from `model`, unless no slopes at all fit the rows better. It is not saved.
    ///
    /// The fit fails unless it has the same classes and number of columns.
    #[must_use]
    pub fn warm_start<C: Class>(self, model: &LogisticModel<C>) -> Self {
        let classes = model.classes().iter().map(Class::to_any).collect();
        Self { warm_start: Some(WarmStart { classes, scores: model.scores().to_vec() }), ..self }
    }

    /// The scores to start from, if any were given.
    pub(super) fn start<C: Class>(
        &self,
        classes: &[C],
        n_features: usize,
    ) -> Result<Option<&[Affine]>> {
        let Some(start) = &self.warm_start else { return Ok(None) };
        let has_same_classes = classes.iter().map(Class::to_any).eq(start.classes.iter().cloned());
        if !has_same_classes || start.scores[0].coef.len() != n_features {
            return Err(Error::parameter(
                "warm_start",
                "needs the classes and columns of the earlier fit",
            ));
        }
        Ok(Some(&start.scores))
    }

    /// What the solver is told, for rows that weigh `total_weight` in all.
    pub(super) fn for_solver(&self, total_weight: f64) -> SolverSettings {
        let is_intercept_penalised =
            self.solver == SolverName::Liblinear && self.fit_intercept && self.c.is_finite();
        SolverSettings {
            l1: self.l1_ratio / (self.c * total_weight),
            l2: (1.0 - self.l1_ratio) / (self.c * total_weight),
            penalty_factors: None,
            standardize: self.standardize,
            fit_intercept: self.fit_intercept,
            penalised_intercept: is_intercept_penalised.then_some(self.intercept_scaling),
            solver: self.solver,
            learning_rate: self.learning_rate,
            stopping: self.stopping(),
            monitor: self.monitor.clone(),
        }
    }

    fn stopping(&self) -> Stopping {
        Stopping { tol: self.tol, max_iter: self.max_iter }
    }

    fn has_l1(&self) -> bool {
        self.l1_ratio > 0.0 && self.c.is_finite()
    }

    pub(crate) fn check(&self) -> Result<()> {
        check::require("C", self.c, self.c > 0.0, "positive")?;
        check::unit_interval("l1_ratio", self.l1_ratio)?;
        check::positive("intercept_scaling", self.intercept_scaling)?;
        if self.has_l1() && !matches!(self.solver, SolverName::Auto | SolverName::Liblinear) {
            return Err(Error::parameter("solver", "must be left automatic for an L1 penalty"));
        }
        if self.learning_rate.is_some() && self.solver != SolverName::GradientDescent {
            return Err(Error::parameter("learning_rate", "needs the solver \"gradient-descent\""));
        }
        if self.intercept_scaling != 1.0 && self.solver != SolverName::Liblinear {
            return Err(Error::parameter("intercept_scaling", "needs the solver \"liblinear\""));
        }
        self.stopping().check()
    }

    pub(super) fn check_n_classes(&self, n_classes: usize) -> Result<()> {
        if self.solver == SolverName::Liblinear && n_classes > 2 {
            let problem = format!(
                "\"liblinear\" takes two classes, but y has {n_classes}; leave it automatic for a \
                 multinomial model, or fit each class against the rest"
            );
            return Err(Error::parameter("solver", problem));
        }
        Ok(())
    }
}
