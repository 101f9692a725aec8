//! Logistic regression:
//!
//! ```text
//! min  C Σ wᵢ ℓ(yᵢ, b + Bxᵢ)  +  ρ‖B‖₁ + (1 − ρ)‖B‖² / 2,
//! ```
//!
//! where ρ is `l1_ratio`. For two classes there is one score and ℓ is the logistic loss; for more,
//! each class has a score and ℓ is the softmax loss. The solvers see this divided by C Σw.
//!
//! `in_memory` and `hessian` give what rows add to the value, gradient and curvature. `backend` takes
//! that from memory or, by a `request`, from `remote` rows, and `objective` adds the penalty. `newton`
//! and `proximal` make Newton's step without and with an L1 penalty, and `solve` runs a solver.

mod backend;
mod classes;
mod hessian;
mod in_memory;
mod inference;
mod model;
mod newton;
mod objective;
mod proximal;
mod remote;
mod request;
mod rotation;
mod settings;
mod solve;
mod sparse_step;
mod transform;

use tuidao_core::Result;
use tuidao_core::label::{Class, Classes, Label};
use tuidao_core::matrix::Missing;
use tuidao_core::moments::Table;
use tuidao_core::prelude::*;
use tuidao_core::settings::SavedSettings;
use tuidao_core::stream::BatchSource;

use self::backend::LogisticBackend;
use self::classes::ActiveClasses;
use self::in_memory::InMemory;
pub use self::inference::LogisticSummary;
use self::model::Solution;
pub use self::model::{CSearch, LogisticModel};
use self::remote::Remote;
pub use self::request::LogisticRequest;
pub(crate) use self::settings::SolverName;
pub use self::settings::{LogisticRegression, Solver};

impl<L: Label> Fit<L> for LogisticRegression {
    type Model = LogisticModel<L::Class>;

    fn fit_data(&self, data: &TrainingData<L>) -> Result<Self::Model> {
        let (x, y, weights) = data.without_offsets()?;
        self.check()?;
        let (classes, mut y) = Classes::of(y)?;
        let weights = self.class_weight.apply(&classes, &y, weights)?;
        let active = ActiveClasses::renumber(&mut y, classes.len(), &weights);
        x.check_numbers()?;
        if active.len() == 1 {
            // No solver will read the values.
            x.check_values(Missing::Refused)?;
        }
        let rows = InMemory::new(Table::new(x, &weights), &y, active.len(), &self.monitor);
        fit(self, x.schema()?, classes, &active, LogisticBackend::InMemory(rows))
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

    fn fit_source(&self, source: &dyn BatchSource<LogisticRequest>) -> Result<Self::Model> {
        self.check()?;
        let (classes, active, rows) = Remote::new(source, &self.class_weight, &self.monitor)?;
        fit(self, source.schema()?, classes, &active, LogisticBackend::Remote(Box::new(rows)))
    }
}

fn fit<C: Class>(
    settings: &LogisticRegression,
    schema: Schema,
    classes: Classes<C>,
    active: &ActiveClasses,
    backend: LogisticBackend,
) -> Result<LogisticModel<C>> {
    settings.check_n_classes(classes.len())?;
    let start = settings.start(&classes, schema.n_columns())?;
    let mut solution = match active.len() {
        1 => Solution::constant(schema.n_columns()),
        _ => solve::solve(settings, backend, start.map(|scores| active.select_scores(scores)))?,
    };
    solution.scores = active.expand_scores(solution.scores);
    LogisticModel::new(schema, classes, solution, SavedSettings::of(settings))
}
