//! Logistic regression:
//!
//! ```text
//! min  C Σ wᵢ ℓ(yᵢ, b + Bxᵢ)  +  ρ‖B‖₁ + (1 − ρ)‖B‖² / 2,
//! ```
//!
//! where ρ is `l1_ratio`. For two classes there is one score and ℓ is the logistic loss; for more,
//! each class has a score and ℓ is the softmax loss. The solver in `glm` sees this divided by C Σw.

mod classes;
mod inference;
mod model;
mod settings;

use tuidao_core::label::{Class, Classes, Label};
use tuidao_core::matrix::Missing;
use tuidao_core::moments::Table;
use tuidao_core::prelude::*;
use tuidao_core::settings::SavedSettings;
use tuidao_core::stream::BatchSource;

use tuidao_core::{Error, Result, check};

use self::classes::ActiveClasses;
pub use self::inference::LogisticSummary;
pub use self::model::{CSearch, LogisticModel};
pub use self::settings::{LogisticRegression, Solver};
use crate::glm::backend::GlmBackend;
use crate::glm::in_memory::{InMemory, Targets};
use crate::glm::remote::Remote;
use crate::glm::request::{Encoding, GlmRequest, LabelCode, Query};
use crate::glm::solve::{Solution, solve};

impl<L: Label> Fit<L> for LogisticRegression {
    type Model = LogisticModel<L::Class>;

    fn fit_data(&self, data: &TrainingData<L>) -> Result<Self::Model> {
        let (x, y, weights, offsets) = (data.x(), data.y(), data.weights(), data.offsets());
        self.check()?;
        let (classes, mut y) = Classes::of(y)?;
        check_offsets(offsets.is_some(), classes.len())?;
        check::one_per_row("offset", offsets.map_or(y.len(), <[f64]>::len), y.len())?;
        let weights = self.class_weight.apply(&classes, &y, weights)?;
        let active = ActiveClasses::renumber(&mut y, classes.len(), &weights);
        x.check_numbers()?;
        if active.len() == 1 {
            // No solver will read the values.
            x.check_values(Missing::Refused)?;
        }
        let y = Targets::Classes(&y, active.len());
        let rows = InMemory::new(Table::new(x, &weights), y, offsets, &self.monitor);
        fit(self, x.schema()?, classes, &active, GlmBackend::InMemory(rows))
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
    type Request = GlmRequest;

    fn fit_source(&self, source: &dyn BatchSource<GlmRequest>) -> Result<Self::Model> {
        self.check()?;
        let stats_under = |encoding| {
            source.aggregate(GlmRequest { encoding, query: Query::Stats }, &self.monitor)
        };
        let mut response = stats_under(Encoding::default())?;
        // The response lacks the labels of batches that have no weight.
        let typed = |label| {
            C::from_any(label)
                .ok_or_else(|| Error::input(format!("y has {label}, a label of another type")))
        };
        let (classes, _) =
            Classes::of(&source.labels().iter().map(typed).collect::<Result<Vec<C>>>()?)?;
        check_offsets(response.has_offsets == Some(true), classes.len())?;
        let labels: Vec<AnyLabel> = classes.iter().map(Class::to_any).collect();
        let totals: Vec<f64> =
            labels.iter().map(|label| *response.totals.get(label).unwrap_or(&0.0)).collect();

        // To the class weights, a class is like one row that has the weight of all its rows.
        let factors = self.class_weight.factors(&classes, &totals)?;
        let weighted =
            Weights::new(Some(&totals), totals.len())?.scaled(totals.len(), |k| factors[k])?;
        let active =
            ActiveClasses::new(&Vec::from_iter((0..totals.len()).map(|k| weighted.get(k))));
        let codes = (0..)
            .zip(&factors)
            .map(|(k, &class_weight)| LabelCode { class: active.position(k), class_weight });
        let encoding = Encoding {
            labels: labels.into_iter().zip(codes).collect(),
            n_classes: active.len(),
            ..Encoding::default()
        };
        if factors.iter().any(|&factor| factor != 1.0) {
            response = stats_under(encoding.clone())?;
        }
        let rows = Remote::new(source, encoding, &response, &self.monitor)?;
        fit(self, source.schema()?, classes, &active, GlmBackend::Remote(Box::new(rows)))
    }
}

fn check_offsets(has_offsets: bool, n_classes: usize) -> Result<()> {
    if has_offsets && n_classes > 2 {
        return Err(Error::input(format!("offset is for two classes, but y has {n_classes}")));
    }
    Ok(())
}

fn fit<C: Class>(
    settings: &LogisticRegression,
    schema: Schema,
    classes: Classes<C>,
    active: &ActiveClasses,
    backend: GlmBackend,
) -> Result<LogisticModel<C>> {
    settings.check_n_classes(classes.len())?;
    let start = settings.start(&classes, schema.n_columns())?;
    let for_solver = settings.for_solver(backend.total_weight());
    let mut solution = match active.len() {
        1 => Solution::constant(schema.n_columns()),
        _ => solve(&for_solver, backend, start.map(|scores| active.select_scores(scores)))?,
    };
    if solution.divergence.take().is_some() && settings.max_iter.is_none() {
        return Err(Error::NotConverged(
            "the classes are separable, wholly or in part, so with no penalty the coefficients grow \
             without end; give C a finite value"
                .into(),
        ));
    }
    for_solver.stopping.accept(solution.convergence, "lower C, or leave the solver automatic")?;
    solution.scores = active.expand_scores(solution.scores);
    LogisticModel::new(schema, classes, solution, SavedSettings::of(settings))
}
