//! Preparing features, and chaining that with a model.
//!
//! ```
//! use tuidao_linear_models::LogisticRegression;
//! use tuidao_workflow::{Pipeline, StandardScaler, prelude::*};
//!
//! let wine = tuidao_datasets::wine();
//! let model = Pipeline::new(StandardScaler::new(), LogisticRegression::new()).fit(&wine.x, &wine.y)?;
//! assert_eq!(model.predict(&wine.x)?[0], "class_0");
//! # Ok::<(), tuidao_workflow::Error>(())
//! ```

mod pipeline;
mod scaler;

pub use pipeline::{Pipeline, PipelineModel};
pub use scaler::{ScalerModel, StandardScaler};
pub use tuidao_core::{Error, Result, prelude};
