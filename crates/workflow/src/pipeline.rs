//! A transformation and a model, fitted, used and stored as one.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tuidao_core::Weights;
use tuidao_core::label::Classes;
use tuidao_core::matrix::{Missing, Order, Schema};
use tuidao_core::model::{Evaluate, with_scratch};
use tuidao_core::prelude::*;
use tuidao_core::storage::{Valid, Validate, ensure};

use crate::Result;

/// Fits `step`, transforms the rows with it, and fits `last` on the result. Both get the row weights.
///
/// A pipeline that ends in a transformation is one itself, so [`then`](Self::then) makes longer chains.
///
/// ```
/// use tuidao_linear_models::LogisticRegression;
/// use tuidao_pca::Pca;
/// use tuidao_workflow::{Pipeline, StandardScaler, prelude::*};
///
/// let wine = tuidao_datasets::wine();
/// let settings = Pipeline::new(StandardScaler::new(), Pca::new().n_components(2));
/// let model = settings.then(LogisticRegression::new()).fit(&wine.x, &wine.y)?;
/// assert!(model.score(&wine.x, &wine.y)? > 0.9);
/// # Ok::<(), tuidao_workflow::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Pipeline<S, L> {
    step: S,
    last: L,
}

impl<S: FitUnsupervised<Model: Transformer>, L> Pipeline<S, L> {
    /// `step`, and then `last`.
    pub fn new(step: S, last: L) -> Self {
        Self { step, last }
    }

    /// This pipeline, and then `next`.
    pub fn then<N>(self, next: N) -> Pipeline<Self, N> {
        Pipeline { step: self, last: next }
    }

    /// This pipeline with other settings for its step, as a search needs.
    #[must_use]
    pub fn map_step(self, change: impl FnOnce(S) -> S) -> Self {
        Self { step: change(self.step), ..self }
    }

    /// This pipeline with other settings for its last model.
    #[must_use]
    pub fn map_last(self, change: impl FnOnce(L) -> L) -> Self {
        Self { last: change(self.last), ..self }
    }

    fn fit_with<M: Model>(
        &self,
        x: &Matrix,
        weights: &Weights,
        fit_last: impl FnOnce(&Matrix) -> Result<M>,
    ) -> Result<PipelineModel<S::Model, M>> {
        let step = self.step.fit_checked(x, weights)?;
        let last = fit_last(&transformed(&step, x)?)?;
        Valid::fitted(Fitted { step, last }).map(PipelineModel)
    }
}

fn transformed(step: &impl Transformer, x: &Matrix) -> Result<Matrix<'static>> {
    let z = Matrix::new(step.outputs(x)?, x.nrows(), step.n_outputs(), Order::RowMajor)?;
    let Some(schema) = step.output_schema() else { return Ok(z) };
    // Kinds that the input left open stay open, as an encoder then takes all columns.
    if x.kinds().is_some() || schema.kinds().contains(&ColumnKind::Category) {
        return z.with_schema(&schema);
    }
    match schema.names() {
        Some(names) => z.with_names(names),
        None => Ok(z),
    }
}

impl<Y, S: FitUnsupervised<Model: Transformer>, L: Fit<Y, Model: Model>> Fit<Y> for Pipeline<S, L> {
    type Model = PipelineModel<S::Model, L::Model>;

    fn fit_checked(&self, x: &Matrix, y: &[Y], weights: &Weights) -> Result<Self::Model> {
        self.fit_with(x, weights, |z| self.last.fit_checked(z, y, weights))
    }
}

impl<S: FitUnsupervised<Model: Transformer>, L: FitUnsupervised<Model: Model>> FitUnsupervised
    for Pipeline<S, L>
{
    type Model = PipelineModel<S::Model, L::Model>;

    fn fit_checked(&self, x: &Matrix, weights: &Weights) -> Result<Self::Model> {
        self.fit_with(x, weights, |z| self.last.fit_checked(z, weights))
    }
}

/// A fitted [`Pipeline`]. It is a regressor, classifier, clusterer or transformer as its last model is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    transparent,
    bound(deserialize = "S: Model + DeserializeOwned, L: Model + DeserializeOwned")
)]
pub struct PipelineModel<S, L>(Valid<Fitted<S, L>>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Fitted<S, L> {
    step: S,
    last: L,
}

impl<S: Model, L: Model> Validate for Fitted<S, L> {
    fn validate(&self) -> Result<(), String> {
        ensure(self.step.n_outputs() == self.last.n_features(), "its steps do not fit together")
    }
}

impl<S, L> PipelineModel<S, L> {
    /// The fitted transformation.
    pub fn step(&self) -> &S {
        &self.0.step
    }

    /// The fitted last model, which takes transformed rows.
    pub fn last(&self) -> &L {
        &self.0.last
    }
}

impl<S: Transformer, L: Model> Evaluate for PipelineModel<S, L> {
    const MISSING: Missing = S::MISSING;
    const KEEPS_MISSING: bool = L::KEEPS_MISSING;

    fn input_schema(&self) -> &Schema {
        self.step().schema()
    }

    fn n_outputs(&self) -> usize {
        self.last().n_outputs()
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        with_scratch(self.step().n_outputs(), |z| {
            self.step().evaluate_row(row, z);
            // The last model may only see checked values; the caller reports an infinite output.
            let takes_gaps = S::KEEPS_MISSING && L::MISSING == Missing::Allowed;
            if z.iter().all(|z| z.is_finite() || takes_gaps && z.is_nan()) {
                self.last().evaluate_row(z, out)
            } else {
                out.fill(f64::INFINITY)
            }
        });
    }

    fn evaluate_matrix(&self, x: &Matrix, out: &mut [f64]) -> Result<()> {
        self.last().evaluate_matrix(&transformed(self.step(), x)?, out)
    }
}

impl<S: Transformer, L: Regressor> Regressor for PipelineModel<S, L> {}

impl<S: Transformer, L: Classifier> Classifier for PipelineModel<S, L> {
    type Class = L::Class;

    fn classes(&self) -> &Classes<L::Class> {
        self.last().classes()
    }
}

impl<S: Transformer, L: Clusterer> Clusterer for PipelineModel<S, L> {
    fn labels(&self) -> &[i32] {
        self.last().labels()
    }
}

impl<S: Transformer, L: Transformer> Transformer for PipelineModel<S, L> {
    fn output_schema(&self) -> Option<Schema> {
        self.last().output_schema()
    }
}

impl<S: Model + Stored, L: Model + Stored> Stored for PipelineModel<S, L> {
    fn kind() -> String {
        format!("pipeline({}, {})", S::kind(), L::kind())
    }
}
