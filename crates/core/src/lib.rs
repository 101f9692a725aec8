//! What tuidao's model families share: matrix views, losses, optimizers, metrics and storage.
//!
//! Users meet this crate through a family's `prelude`, which draws on [`fit`], [`model`], [`matrix`],
//! [`label`], [`metrics`], [`split`], [`storage`] and [`stream`]. The other modules are the parts
//! from which the families are built; `docs/architecture.md` has the map.

pub mod blocks;
pub mod check;
mod error;
pub mod fit;
pub mod label;
#[cfg(feature = "linalg")]
pub mod linalg;
pub mod loss;
pub mod matrix;
pub mod metrics;
pub mod model;
pub mod moments;
pub mod optimize;
mod progress;
pub mod random;
mod setters;
pub mod simd;
pub mod split;
pub mod storage;
pub mod stream;
pub mod tree;
mod weights;

pub use error::{Error, Result};
pub use nalgebra;
pub use progress::{Monitor, Progress};
pub use weights::Weights;

/// The traits and types that nearly every program needs.
pub mod prelude {
    pub use nalgebra::{self, DMatrix, DVector};

    pub use crate::fit::{Fit, FitUnsupervised};
    pub use crate::label::ClassWeight;
    pub use crate::matrix::{AsMatrix, ColumnKind, Matrix};
    pub use crate::model::{Classifier, Clusterer, Model, Regressor, Transformer};
    pub use crate::storage::Stored;
    pub use crate::stream::{self, Batch, FitBatches};
    pub use crate::{Monitor, Progress, metrics, split};
}
