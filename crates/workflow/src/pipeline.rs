//! A transformation and a model, fitted, used and stored as one.

use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tuidao_core::label::Classes;
use tuidao_core::loss::Link;
use tuidao_core::matrix::{Missing, SparseVector};
use tuidao_core::model::{Evaluate, evaluate_checked, with_scratch};
use tuidao_core::prelude::*;
use tuidao_core::step::transformed;
use tuidao_core::storage::{self, Valid, Validate, ensure};

use crate::{Error, Result};

/// Fits `step`, transforms the rows with it, and fits `last` on the result.
///
/// Both get the rows' weights, and a supervised one their targets, offsets and grouping.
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
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pipeline<S, L, K = Unsupervised> {
    step: S,
    last: L,
    #[serde(skip)]
    kind: PhantomData<K>,
}

/// Marks a [`Pipeline`] that, as a step of a longer one, gets no targets. It is the default.
#[derive(Clone, Copy, Debug)]
pub struct Unsupervised;

/// Marks a [`Pipeline`] that hands the targets to its steps, also as a step of a longer one.
#[derive(Clone, Copy, Debug)]
pub struct Supervised;

impl<S, L> Pipeline<S, L> {
    /// `step`, and then `last`.
    pub fn new(step: S, last: L) -> Self {
        Self { step, last, kind: PhantomData }
    }

    /// This pipeline as a step that learns from the targets. Call it before [`then`](Self::then) if
    /// one of its two parts is a supervised [`FitStep`].
    pub fn supervised(self) -> Pipeline<S, L, Supervised> {
        Pipeline { step: self.step, last: self.last, kind: PhantomData }
    }
}

impl<S, L, K> Pipeline<S, L, K> {
    /// This pipeline, and then `next`.
    pub fn then<N>(self, next: N) -> Pipeline<Self, N, K> {
        Pipeline { step: self, last: next, kind: PhantomData }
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
}

impl<Y, S: FitStep<Y>, L: Fit<Y, Model: Model>, K> Fit<Y> for Pipeline<S, L, K> {
    type Model = PipelineModel<S::Transformer, L::Model>;

    fn fit_data(&self, data: &TrainingData<Y>) -> Result<Self::Model> {
        let (step, z) = self.step.fit_transform(data)?;
        let last = self.last.fit_data(&data.with_xy(&z, data.y())?).map_err(in_columns_of(&z))?;
        Valid::fitted(Fitted { step, last }).map(PipelineModel)
    }
}

impl<S: FitUnsupervised<Model: Transformer>, L: FitUnsupervised<Model: Model>> FitUnsupervised
    for Pipeline<S, L>
{
    type Model = PipelineModel<S::Model, L::Model>;

    fn fit_checked(&self, x: &Matrix, weights: &Weights) -> Result<Self::Model> {
        let step = self.step.fit_checked(x, weights)?;
        let z = transformed(&step, x)?;
        let last = self.last.fit_checked(&z, weights).map_err(in_columns_of(&z))?;
        Valid::fitted(Fitted { step, last }).map(PipelineModel)
    }
}

impl<Y, S: FitStep<Y>, L: FitStep<Y>> FitStep<Y> for Pipeline<S, L, Supervised> {
    type Transformer = PipelineModel<S::Transformer, L::Transformer>;

    fn fit_transform(
        &self,
        data: &TrainingData<Y>,
    ) -> Result<(Self::Transformer, Matrix<'static>)> {
        let (step, z) = self.step.fit_transform(data)?;
        let (last, out) =
            self.last.fit_transform(&data.with_xy(&z, data.y())?).map_err(in_columns_of(&z))?;
        Ok((PipelineModel(Valid::fitted(Fitted { step, last })?), out))
    }
}

/// Names an error's column among those of `z`, and not of the pipeline's input.
fn in_columns_of(z: &Matrix) -> impl Fn(Error) -> Error {
    |error| error.with_column_names(z.names())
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

    fn missing(&self) -> Missing {
        self.step().missing()
    }

    fn takes_any_code(&self) -> bool {
        self.step().takes_any_code()
    }

    fn offset_link(&self) -> Option<Link> {
        self.last().offset_link()
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        if self.try_evaluate_row(row, out).is_err() {
            out.fill(f64::NAN);
        }
    }

    fn try_evaluate_row(&self, row: &[f64], out: &mut [f64]) -> Result<()> {
        with_scratch(self.step().n_outputs(), |z| {
            self.step().outputs_row(row, z)?;
            self.last().outputs_row(z, out)
        })
    }

    fn evaluate_sparse_row(&self, row: SparseVector, out: &mut [f64]) -> Result<()> {
        let mut x = SparseRows::new(self.n_features());
        x.push_row(row.iter())?;
        self.evaluate_matrix(&x.as_matrix()?, out)
    }

    fn evaluate_matrix(&self, x: &Matrix, out: &mut [f64]) -> Result<()> {
        evaluate_checked(self.last(), &self.step().transform_to_matrix(x)?, out)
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

    fn transform_to_matrix(&self, x: impl AsMatrix) -> Result<Matrix<'static>> {
        self.last().transform_to_matrix(self.step().transform_to_matrix(x)?)
    }
}

impl<S: Model + Stored, L: Model + Stored> Stored for PipelineModel<S, L> {
    fn kind() -> String {
        format!("pipeline({}, {})", S::kind(), L::kind())
    }

    fn to_payload(&self) -> Result<Vec<u8>> {
        storage::join_steps(&[self.step().to_bytes()?, self.last().to_bytes()?])
    }

    fn from_payload(payload: &[u8]) -> Result<Self> {
        let [step, last] = storage::split_steps(payload)?[..] else {
            return Err(Error::Storage("it has not two steps".into()));
        };
        Valid::loaded(Fitted { step: S::from_bytes(step)?, last: L::from_bytes(last)? }).map(Self)
    }

    fn from_format_1(payload: &mut &[u8]) -> Result<Self> {
        let (step, last) = (S::from_format_1(payload)?, L::from_format_1(payload)?);
        Valid::loaded(Fitted { step, last }).map(Self)
    }
}
