//! A model of any kind, for programs that load files which they did not write.

use std::any::Any;
use std::path::Path;

use tuidao_core::label::AnyLabel;
use tuidao_core::matrix::{Float, Schema};
use tuidao_core::model::with_scratch;
use tuidao_core::prelude::*;
use tuidao_core::settings::SavedSettings;
use tuidao_core::storage::{self, Container};

use crate::{Error, Result, boosting, clustering, linear_models, pca, trees, workflow};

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
        /// use tuidao::linear_models::Ridge;
        /// use tuidao::{AnyModel, prelude::*};
        ///
        /// let bytes = Ridge::new().fit(&[[0.0], [2.0]], &[1.0, 3.0])?.to_bytes()?;
        /// let model = AnyModel::from_bytes(&bytes)?;
        /// assert_eq!(model.kind(), "linear-regression");
        /// assert_eq!(model.outputs(&[[1.0]])?, [2.0]);
        /// # Ok::<(), tuidao::Error>(())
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
                self.outputs_of(&x.as_matrix()?)
            }

            fn outputs_of(&self, x: &Matrix) -> Result<Vec<f64>> {
                match self { $(Self::$variant(model) => model.outputs(x),)+ }
            }

            /// See [`Model::outputs_row`].
            pub fn outputs_row<T: Float>(&self, row: &[T], out: &mut [f64]) -> Result<()> {
                match self { $(Self::$variant(model) => model.outputs_row(row, out),)+ }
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
                let x = &x.as_matrix()?;
                match self { $(Self::$variant(model) => model.largest_outputs(x),)+ }
            }

            fn from_container(container: Container) -> Result<Self> {
                $(if container.kind == <$model>::kind() {
                    return <$model>::from_container(container).map(Self::from);
                })+
                Err(unknown_kind(container.kind))
            }

            fn from_format_1(kind: &str, payload: &mut &[u8]) -> Result<Self> {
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
        TreeRegressor(trees::TreeRegressorModel),
        ForestRegressor(trees::ForestRegressorModel),
        BoostingRegressor(boosting::BoostingRegressorModel),
        KMeans(clustering::KMeansModel),
        Dbscan(clustering::DbscanModel),
        Pca(pca::PcaModel),
        Scaler(workflow::ScalerModel),
        MinMax(workflow::MinMaxModel),
        Imputer(workflow::ImputerModel),
        OneHot(workflow::OneHotModel),
        Ordinal(workflow::OrdinalModel),
    }
}

impl AnyModel {
    /// See [`Stored::save`].
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        storage::write_atomically(path.as_ref(), &self.to_bytes()?[..])
    }

    /// Reads a model of any kind but a pipeline, for which see [`load_steps`](Self::load_steps).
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
        if container.kind.starts_with("pipeline(") || container.kind == "table-model" {
            return Err(Error::Storage("it is a pipeline; use load_steps".into()));
        }
        Self::from_container(container)
    }

    /// Reads the steps of a pipeline, in order, or a single model as one step.
    ///
    /// Fails if the file cannot be read, is damaged, or is from a later release.
    pub fn load_steps(path: impl AsRef<Path>) -> Result<Vec<Self>> {
        Self::steps_from_bytes(&storage::read(path.as_ref())?)
    }

    /// The steps from the bytes of a file.
    ///
    /// Fails if the bytes are damaged, or from a later release.
    pub fn steps_from_bytes(bytes: &[u8]) -> Result<Vec<Self>> {
        let Container { version, kind, mut payload, .. } = Container::parse(bytes)?;
        #[cfg(feature = "tabular")]
        if kind == crate::tabular::TableModel::kind() {
            return crate::tabular::TableModel::from_bytes(bytes).map(|model| model.into_steps());
        }
        if version > 1 {
            let (mut files, mut steps) = (vec![bytes], Vec::new());
            while let Some(file) = files.pop() {
                let container = Container::parse(file)?;
                if container.kind.starts_with("pipeline(") {
                    files.extend(storage::split_steps(container.payload)?.into_iter().rev());
                } else {
                    steps.push(Self::from_container(container)?);
                }
            }
            return if steps.is_empty() {
                Err(Error::Storage("it has no steps".into()))
            } else {
                Ok(steps)
            };
        }
        // In format 1, a pipeline's kind lists its steps' kinds, and its payload is theirs, one after another.
        let kinds =
            kind.split(", ").map(|step| step.trim_start_matches("pipeline(").trim_end_matches(')'));
        let steps =
            kinds.map(|kind| Self::from_format_1(kind, &mut payload)).collect::<Result<_>>()?;
        storage::format1::check_spent(payload).map(|()| steps)
    }

    /// Passes one row through `steps`, and writes the last one's outputs to `out`.
    ///
    /// It uses no threads, and allocates nothing but two buffers that each thread keeps for wide
    /// rows. Fails as [`outputs_row`](Self::outputs_row) does, or if there are no steps.
    pub fn steps_row(steps: &[Self], row: &[f64], out: &mut [f64]) -> Result<()> {
        let (last, first) = steps.split_last().ok_or_else(|| Error::input("there are no steps"))?;
        let widest = first.iter().map(Self::n_outputs).fold(row.len(), usize::max);
        with_scratch(widest, |from| {
            with_scratch(widest, |to| {
                let (mut from, mut to, mut width) = (from, to, row.len());
                from[..width].copy_from_slice(row);
                for step in first {
                    step.outputs_row(&from[..width], &mut to[..step.n_outputs()])?;
                    (from, to, width) = (to, from, step.n_outputs());
                }
                last.outputs_row(&from[..width], out)
            })
        })
    }
}
