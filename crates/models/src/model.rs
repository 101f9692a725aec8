//! The one enum of all kinds of fitted model.

use std::any::Any;
use std::path::Path;

use tuidao_core::matrix::{Float, Order};
use tuidao_core::prelude::*;
use tuidao_core::settings::SavedSettings;
use tuidao_core::storage::{self, Container};
use tuidao_core::{Error, Result};
use {
    tuidao_boosting as boosting, tuidao_clustering as clustering,
    tuidao_linear_models as linear_models, tuidao_pca as pca, tuidao_trees as trees,
    tuidao_workflow as workflow,
};

/// The kind of the command's file: a pipeline, and how to read a table for it.
pub const TABLE_MODEL_KIND: &str = "table-model";

/// Whether a file of this kind holds a list of steps.
pub(crate) fn is_pipeline(kind: &str) -> bool {
    kind.starts_with("pipeline(") || kind == TABLE_MODEL_KIND
}

fn unknown_kind(kind: &str) -> Error {
    Error::Storage(format!("this release knows no model of the kind {kind:?}; upgrade tuidao"))
}

macro_rules! any_model {
    (
        classifiers { $($classifier:ident($classifier_type:ty),)+ }
        others { $($other:ident($other_type:ty),)+ }
    ) => {
        any_model! { $($classifier($classifier_type),)+ $($other($other_type),)+ }

        impl AnyModel {
            /// The labels, in the order of the outputs, if this is a classifier.
            pub fn classes(&self) -> Option<&[AnyLabel]> {
                match self {
                    $(Self::$classifier(model) => Some(&model.classes()[..]),)+
                    _ => None,
                }
            }
        }
    };
    ($($variant:ident($model:ty),)+) => {
        /// A fitted model of any kind.
        ///
        /// ```
        /// use tuidao_linear_models::Ridge;
        /// use tuidao_models::{AnyModel, prelude::*};
        ///
        /// let bytes = Ridge::new().fit(&[[0.0], [2.0]], &[1.0, 3.0])?.to_bytes()?;
        /// let model = AnyModel::from_bytes(&bytes)?;
        /// assert_eq!(model.kind(), "linear-regression");
        /// assert_eq!(model.outputs(&[[1.0]])?, [2.0]);
        /// # Ok::<(), tuidao_models::Error>(())
        /// ```
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        pub enum AnyModel {
            $(#[doc = concat!("A `", stringify!($model), "`.")] $variant(Box<$model>),)+
        }

        $(impl From<$model> for AnyModel {
            fn from(model: $model) -> Self {
                Self::$variant(Box::new(model))
            }
        })+

        impl AnyModel {
            /// See [`Stored::kind`].
            pub fn kind(&self) -> String {
                match self { $(Self::$variant(_) => <$model>::kind(),)+ }
            }

            /// See [`Model::schema`].
            pub fn schema(&self) -> &Schema {
                match self { $(Self::$variant(model) => model.schema(),)+ }
            }

            /// How many numbers a row yields.
            pub fn n_outputs(&self) -> usize {
                match self { $(Self::$variant(model) => tuidao_core::model::Evaluate::n_outputs(&**model),)+ }
            }

            /// See [`Model::outputs`]: predictions, probabilities, clusters or coordinates.
            pub fn outputs(&self, x: impl AsMatrix) -> Result<Vec<f64>> {
                self.outputs_of(&x.as_matrix_like(self.schema())?)
            }

            fn outputs_of(&self, x: &Matrix) -> Result<Vec<f64>> {
                match self { $(Self::$variant(model) => model.outputs(x),)+ }
            }

            /// See [`Model::outputs_with_offsets`].
            pub fn outputs_with_offsets(&self, x: impl AsMatrix, offsets: &[f64]) -> Result<Vec<f64>> {
                let x = &x.as_matrix_like(self.schema())?;
                match self { $(Self::$variant(model) => model.outputs_with_offsets(x, offsets),)+ }
            }

            /// The outputs, into a buffer of the right length.
            #[doc(hidden)]
            pub fn write_outputs(&self, x: impl AsMatrix, out: &mut [f64]) -> Result<()> {
                let x = &x.as_matrix_like(self.schema())?;
                match self { $(Self::$variant(model) => tuidao_core::model::write_outputs(&**model, x, out),)+ }
            }

            /// See [`Model::outputs_row`].
            pub fn outputs_row<T: Float>(&self, row: &[T], out: &mut [f64]) -> Result<()> {
                match self { $(Self::$variant(model) => model.outputs_row(row, out),)+ }
            }

            /// See [`Model::outputs_sparse_row`].
            pub fn outputs_sparse_row<T: Float>(&self, indices: &[u32], values: &[T], out: &mut [f64]) -> Result<()> {
                match self { $(Self::$variant(model) => model.outputs_sparse_row(indices, values, out),)+ }
            }

            /// See [`Stored::to_bytes`].
            pub fn to_bytes(&self) -> Result<Vec<u8>> {
                match self { $(Self::$variant(model) => model.to_bytes(),)+ }
            }

            /// The model, if it has the type `M`.
            pub fn downcast<M: Any>(&self) -> Option<&M> {
                match self { $(Self::$variant(model) => (&**model as &dyn Any).downcast_ref(),)+ }
            }

            /// See [`Stored::saved_settings`].
            pub fn saved_settings(&self) -> &SavedSettings {
                match self { $(Self::$variant(model) => model.saved_settings(),)+ }
            }

            /// See [`Model::largest_outputs`]: for a classifier, each row's most probable class.
            pub fn largest_outputs(&self, x: impl AsMatrix) -> Result<Vec<usize>> {
                let x = &x.as_matrix_like(self.schema())?;
                match self { $(Self::$variant(model) => model.largest_outputs(x),)+ }
            }

            pub(crate) fn from_container(container: Container) -> Result<Self> {
                $(if container.kind == <$model>::kind() {
                    return <$model>::from_container(container).map(Self::from);
                })+
                Err(unknown_kind(container.kind))
            }

            pub(crate) fn from_format_1(kind: &str, payload: &mut &[u8]) -> Result<Self> {
                $(if kind == <$model>::kind() {
                    return <$model>::from_format_1(payload).map(Self::from);
                })+
                Err(unknown_kind(kind))
            }
        }
    };
}

any_model! {
    classifiers {
        Logistic(linear_models::LogisticModel<AnyLabel>),
        TreeClassifier(trees::TreeClassifierModel<AnyLabel>),
        ForestClassifier(trees::ForestClassifierModel<AnyLabel>),
        BoostingClassifier(boosting::BoostingClassifierModel<AnyLabel>),
    }
    others {
        Linear(linear_models::LinearModel),
        MultiLinear(linear_models::MultiLinearModel),
        Glm(linear_models::GlmModel),
        TreeRegressor(trees::TreeRegressorModel),
        ForestRegressor(trees::ForestRegressorModel),
        BoostingRegressor(boosting::BoostingRegressorModel),
        KMeans(clustering::KMeansModel),
        Dbscan(clustering::DbscanModel),
        Pca(pca::PcaModel),
        TruncatedSvd(pca::TruncatedSvdModel),
        Scaler(workflow::ScalerModel),
        MinMax(workflow::MinMaxModel),
        Imputer(workflow::ImputerModel),
        OneHot(workflow::OneHotModel),
        Ordinal(workflow::OrdinalModel),
        TargetEncoder(workflow::TargetEncoderModel),
    }
}

impl AnyModel {
    /// The outputs as a matrix, which is [sparse](Transformer::transform_to_matrix) if the step makes it so.
    pub fn outputs_matrix(&self, x: impl AsMatrix) -> Result<Matrix<'static>> {
        let x = x.as_matrix_like(self.schema())?;
        match self {
            Self::Scaler(step) => step.transform_to_matrix(x),
            Self::Imputer(step) => step.transform_to_matrix(x),
            Self::OneHot(step) => step.transform_to_matrix(x),
            _ => Matrix::new(self.outputs(&x)?, x.nrows(), self.n_outputs(), Order::RowMajor),
        }
    }

    /// See [`Stored::save`].
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        storage::write_atomically(path.as_ref(), &self.to_bytes()?[..])
    }

    /// Reads a model of any kind but a pipeline, for which see [`AnyPipeline`](crate::AnyPipeline).
    ///
    /// Fails if the file cannot be read, is damaged, or is from a later release.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes(&storage::read(path.as_ref())?)
    }

    /// A model from the bytes of a file.
    ///
    /// Fails if the bytes are damaged, or from a later release.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let container = Container::parse(bytes)?;
        if is_pipeline(container.kind) {
            return Err(Error::Storage(
                "it is a pipeline; use AnyPipeline::load or load_steps".into(),
            ));
        }
        Self::from_container(container)
    }
}
