//! What tuidao's model families share: matrix views, losses, optimizers, metrics and storage.
//!
//! Users meet this crate through a family's `prelude`. The modules that this page lists are their
//! interface. Those that are hidden from it are the parts from which the families are built: they are
//! internal to the workspace, and change without notice. `docs/architecture.md` has the map.

mod cached;
mod data;
pub mod derived;
pub mod dynamic;
mod encoding;
mod error;
pub mod fit;
pub mod frame;
pub mod label;
pub mod loss;
pub mod matrix;
pub mod metrics;
pub mod model;
pub mod optimize;
mod progress;
pub mod random;
mod setters;
pub mod settings;
pub mod sparse;
pub mod split;
pub mod step;
pub mod storage;
pub mod stream;
pub mod tree;
mod weights;

#[doc(hidden)]
pub mod blocks;
#[doc(hidden)]
pub mod cell;
#[doc(hidden)]
pub mod check;
#[doc(hidden)]
pub mod digits;
#[doc(hidden)]
pub mod file;
#[doc(hidden)]
pub mod gram;
#[cfg(feature = "linalg")]
#[doc(hidden)]
pub mod linalg;
#[doc(hidden)]
pub mod memory;
#[doc(hidden)]
pub mod moments;
#[doc(hidden)]
pub mod ordered;
#[doc(hidden)]
pub mod parallel;
#[doc(hidden)]
pub mod quantile;
#[doc(hidden)]
pub mod row_partitioner;
#[doc(hidden)]
pub mod row_span;
#[doc(hidden)]
pub mod simd;

#[doc(hidden)]
pub use cached::Cached;
pub use data::TrainingData;
pub use error::{Error, InputError, Remedy, Result, Spelling, rust_spelling};
pub use nalgebra;
pub use progress::{Monitor, Progress};
pub use weights::Weights;

/// The traits and types that nearly every program needs, and those for a step or label of its own.
pub mod prelude {
    pub use nalgebra::{self, DMatrix, DVector};

    pub use crate::dynamic::{DynClassifier, DynFit, DynRegressor};
    pub use crate::fit::{Fit, FitUnsupervised};
    pub use crate::frame::Frame;
    pub use crate::label::{AnyLabel, ClassWeight, EnumLabel};
    pub use crate::matrix::{AsMatrix, ColumnKind, Matrix, Schema};
    pub use crate::model::{Classifier, Clusterer, Model, Regressor, Transformer};
    pub use crate::sparse::SparseRows;
    pub use crate::step::{CustomStep, FitStep, FittedStep};
    pub use crate::storage::Stored;
    pub use crate::stream::{self, Batch, FitBatches};
    pub use crate::{Monitor, Progress, TrainingData, Weights, metrics, split};
}
