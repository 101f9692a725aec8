//! Logistic regression:
//!
//! ```text
//! min  C Σ wᵢ ℓ(yᵢ, b + Bxᵢ)  +  ρ‖B‖₁ + (1 − ρ)‖B‖² / 2,
//! ```
//!
//! where ρ is `l1_ratio`. For two classes there is one score and ℓ is the logistic loss; for more,
//! each class has a score and ℓ is the softmax loss. The solvers see this divided by C Σw.
//!
//! `held` and `hessian` give what rows add to the value, gradient and curvature; `rows` gathers that
//! from memory or, by a `request`, from a source; and `objective` adds the penalty. `step` and
//! `proximal` make Newton's step without and with an L1 penalty. `solve` runs a solver.

mod held;
mod hessian;
mod inference;
mod model;
mod objective;
mod proximal;
mod request;
mod rotation;
mod rows;
mod solve;
mod step;

pub use inference::LogisticSummary;
pub use model::LogisticModel;
pub use request::LogisticRequest;
use tuidao_core::label::{Class, Classes, Label};
use tuidao_core::moments::Table;
use tuidao_core::optimize::Stopping;
use tuidao_core::prelude::*;
use tuidao_core::stream::Source;
use tuidao_core::{Weights, check, setters};

use self::held::Held;
use self::request::Far;
use self::rows::Rows;
use crate::{Error, Result};

/// How logistic regression is solved. All solvers reach the same optimum.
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
#[derive(Clone, Debug)]
pub struct LogisticRegression {
    c: f64,
    l1_ratio: f64,
    fit_intercept: bool,
    standardize: bool,
    class_weight: ClassWeight,
    solver: Solver,
    tol: f64,
    max_iter: Option<usize>,
    monitor: Monitor,
}

impl Default for LogisticRegression {
    fn default() -> Self {
        Self {
            c: 1.0,
            l1_ratio: 0.0,
            fit_intercept: true,
            standardize: false,
            class_weight: ClassWeight::Uniform,
            solver: Solver::Auto,
            tol: 1e-8,
            max_iter: None,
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
        /// Whether to fit b, or hold it at 0. It is never penalised. Default: true.
        fit_intercept: bool,
        /// Whether to penalise as if each feature had variance 1. The coefficients stay in the
        /// units of the input. Default: false.
        standardize: bool,
        /// A factor on the row weights of each class. Default: all 1.
        class_weight: ClassWeight,
        /// The method. An L1 penalty needs [`Solver::Auto`], the default.
        solver: Solver,
        /// The fit ends when no entry of the mean loss's gradient is above this, with features
        /// standardised. Default: 10⁻⁸.
        tol: f64,
        /// A budget of iterations, after which the model comes back marked as not converged.
        /// Default: none.
        max_iter: impl Into<Option<usize>>,
        /// A callback that hears of each iteration and can cancel the fit.
        monitor: Monitor,
    }

    fn stopping(&self) -> Stopping {
        Stopping { tol: self.tol, max_iter: self.max_iter }
    }

    fn has_l1(&self) -> bool {
        self.l1_ratio > 0.0 && self.c.is_finite()
    }

    fn check(&self) -> Result<()> {
        check::require("C", self.c, self.c > 0.0, "positive")?;
        check::unit_interval("l1_ratio", self.l1_ratio)?;
        if self.has_l1() && self.solver != Solver::Auto {
            return Err(Error::parameter("solver", "must be left automatic for an L1 penalty"));
        }
        self.stopping().check()
    }
}

impl<L: Label> Fit<L> for LogisticRegression {
    type Model = LogisticModel<L::Class>;

    fn fit_checked(&self, x: &Matrix, y: &[L], weights: &Weights) -> Result<Self::Model> {
        self.check()?;
        let (classes, y) = Classes::encode(y, weights)?;
        let weights = self.class_weight.apply(&classes, &y, weights)?;
        x.check_numbers()?;
        let rows = Held::new(Table::new(x, &weights), &y, classes.len(), &self.monitor);
        LogisticModel::new(x.schema()?, classes, solve::solve(self, Rows::Held(rows))?)
    }
}

/// One pass finds the classes, and an iteration takes about two.
///
/// ```
/// use tuidao_linear_models::{LogisticRegression, prelude::*};
///
/// let parts = [([[0.0], [2.0]], ["no", "no"]), ([[1.0], [3.0]], ["yes", "yes"])];
/// let read = || parts.iter().map(|(x, y)| Ok(Batch::new(x).labels(y)));
/// assert_eq!(LogisticRegression::new().fit_batches(read)?.predict_row(&[4.0])?, "yes");
/// # Ok::<(), tuidao_linear_models::Error>(())
/// ```
impl<C: Class> FitBatches<C> for LogisticRegression {
    type Model = LogisticModel<C>;
    type Request = LogisticRequest;

    fn fit_source(&self, source: &dyn Source<LogisticRequest>) -> Result<Self::Model> {
        self.check()?;
        let (classes, rows) = Far::new(self, source)?;
        LogisticModel::new(
            source.schema()?,
            classes,
            solve::solve(self, Rows::Far(Box::new(rows)))?,
        )
    }
}
