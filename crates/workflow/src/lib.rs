//! Preparing features, chaining that with a model, and judging the chain on held-out rows.
//!
//! ```
//! use tuidao_linear_models::LogisticRegression;
//! use tuidao_workflow::{CrossValidation, Pipeline, StandardScaler, prelude::*, scoring};
//!
//! let wine = tuidao_datasets::wine();
//! let settings = Pipeline::new(StandardScaler::new(), LogisticRegression::new());
//! let folds = CrossValidation::new(split::KFold::new(5).shuffle(true).split_stratified(&wine.y)?);
//! assert!(folds.score(&settings, &wine.x, &wine.y, scoring::accuracy)?.mean() > 0.95);
//! # Ok::<(), tuidao_workflow::Error>(())
//! ```

mod categories;
mod columns;
mod format1;
mod imputer;
mod min_max;
mod one_hot;
mod ordinal;
mod permutation;
mod pipeline;
mod present_moments;
mod scaler;
pub mod scoring;
mod search;
mod target_encoder;
mod validation;

pub use categories::{Categories, HandleUnknown};
pub use imputer::{ImputerModel, SimpleImputer, Strategy};
pub use min_max::{MinMaxModel, MinMaxScaler};
pub use one_hot::{Dropped, OneHotEncoder, OneHotModel};
pub use ordinal::{OrdinalEncoder, OrdinalModel};
pub use permutation::PermutationImportance;
pub use pipeline::{Pipeline, PipelineModel, Supervised, Unsupervised};
#[doc(hidden)]
pub use present_moments::{PresentMoments, ScalerRequest};
pub use scaler::{ScalerModel, StandardScaler};
pub use search::{Candidate, Search, SearchSpace};
pub use target_encoder::{ClassTargetEncoder, TargetEncoder, TargetEncoderModel};
pub use tuidao_core::split::{GroupKFold, TimeSeriesSplit};
pub use tuidao_core::{Error, Result, prelude};
pub use validation::{CrossValidation, HeldOut, Scores};
