//! Steps of a pipeline: what one must do, and the short way to write your own.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::fit::FitUnsupervised;
use crate::matrix::{Matrix, Missing, Schema};
use crate::model::{Evaluate, Transformer};
use crate::storage::Stored;
use crate::{Error, Result, TrainingData, Weights};

/// Settings that can be a step of a pipeline whose targets have the type `Y`.
///
/// Every unsupervised transformer is one. Implement it for a step that learns from the targets. Such a
/// step may give its training rows other values than [`transform`](Transformer::transform) would,
/// as a target encoder must, so that no row's own target leaks into its features.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a pipeline step for targets of type `{Y}`",
    note = "for a step of your own, implement `CustomStep`, or `FitStep` if it learns from the targets",
    note = "to go on after a supervised step, call `.supervised()` before `.then(…)`"
)]
pub trait FitStep<Y> {
    /// What is learned.
    type Transformer: Transformer;

    /// The fitted step, and the features that the next step is fitted on.
    fn fit_transform(&self, data: &TrainingData<Y>)
    -> Result<(Self::Transformer, Matrix<'static>)>;
}

impl<Y, S: FitUnsupervised<Model: Transformer>> FitStep<Y> for S {
    type Transformer = S::Model;

    fn fit_transform(&self, data: &TrainingData<Y>) -> Result<(S::Model, Matrix<'static>)> {
        let step = self.fit_checked(data.x(), data.weights())?;
        transformed(&step, data.x()).map(|z| (step, z))
    }
}

/// The outputs of `step` for `x`, with the names, kinds and levels that the step states.
///
/// Fails as `transform` does, or if the step takes categories and does not say what becomes of them.
pub fn transformed(step: &impl Transformer, x: &Matrix) -> Result<Matrix<'static>> {
    described(step, x, step.transform_to_matrix(x)?)
}

/// `z`, which `step` made of `x`, with the names, kinds and levels that the step states.
pub fn described(
    step: &impl Transformer,
    x: &Matrix,
    z: Matrix<'static>,
) -> Result<Matrix<'static>> {
    let schema = match step.output_schema() {
        // What the input held says nothing of numbers that a step has changed.
        Some(schema) => schema.with_types(|_| None),
        None if step.schema().has_categories() => {
            let problem = "a step takes categories, but does not say which of its outputs are any";
            return Err(Error::input(problem).with_remedy("implement its output_schema"));
        }
        None => Schema::numbers(z.ncols())?,
    };
    // Where the input states no kinds, neither does the output, so that an encoder takes all columns.
    if x.kinds().is_some() || schema.has_categories() {
        return z.with_schema(&schema);
    }
    match schema.names() {
        Some(names) => z.with_names(names),
        None => Ok(z),
    }
}

/// A pipeline step of your own, in one `impl`. If it implements serde's traits, it can be saved.
///
/// ```
/// use tuidao_core::prelude::*;
///
/// /// Takes the logarithm of one column.
/// #[derive(Clone)]
/// struct Log(usize);
///
/// impl CustomStep for Log {
///     fn apply(&self, row: &[f64], out: &mut [f64]) {
///         out.copy_from_slice(row);
///         out[self.0] = row[self.0].ln();
///     }
/// }
///
/// let step = Log(1).fit(&[[5.0, 1.0]])?;
/// assert_eq!(step.outputs(&[[7.0, 1.0]])?, [7.0, 0.0]);
/// # Ok::<(), tuidao_core::Error>(())
/// ```
pub trait CustomStep: Clone + Send + Sync {
    /// Learns from the training rows, into the fields of a copy of the step. By default, nothing.
    fn learn(&mut self, _x: &Matrix, _weights: &Weights) -> Result<()> {
        Ok(())
    }

    /// The columns that [`apply`](Self::apply) writes. By default, those of the input.
    fn output_columns(&self, input: &Schema) -> Result<Schema> {
        Ok(input.clone())
    }

    /// Writes the outputs of one row. NaN is a missing value in both.
    fn apply(&self, row: &[f64], out: &mut [f64]);
}

#[diagnostic::do_not_recommend]
impl<S: CustomStep> FitUnsupervised for S {
    type Model = FittedStep<S>;

    fn fit_checked(&self, x: &Matrix, weights: &Weights) -> Result<FittedStep<S>> {
        x.check_values(Missing::Allowed)?;
        let mut step = self.clone();
        step.learn(x, weights)?;
        FittedStep::new(step, x.schema()?)
    }
}

/// A fitted [`CustomStep`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FittedStep<S> {
    step: S,
    input: Schema,
    output: Schema,
}

impl<S: CustomStep> FittedStep<S> {
    /// A step that has learned what it needs, on columns like `input`.
    pub fn new(step: S, input: Schema) -> Result<Self> {
        Ok(Self { output: step.output_columns(&input)?, step, input })
    }

    /// The step, with what it has learned.
    pub fn learned(&self) -> &S {
        &self.step
    }
}

impl<S: CustomStep> Evaluate for FittedStep<S> {
    const MISSING: Missing = Missing::Allowed;
    const KEEPS_MISSING: bool = true;

    fn takes_any_code(&self) -> bool {
        true
    }

    fn input_schema(&self) -> &Schema {
        &self.input
    }

    fn n_outputs(&self) -> usize {
        self.output.n_columns()
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        self.step.apply(row, out);
    }
}

impl<S: CustomStep> Transformer for FittedStep<S> {
    fn output_schema(&self) -> Option<Schema> {
        Some(self.output.clone())
    }
}

impl<S: CustomStep + Serialize + DeserializeOwned> Stored for FittedStep<S> {
    fn kind() -> String {
        "custom-step".into()
    }
}
