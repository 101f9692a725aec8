//! The settings of both estimators, as data. Names and spellings are XGBoost's.

mod declare;
mod params;
mod spelling;

pub(crate) use params::{BoosterParams, Named};
pub use params::{BoostingClassifier, BoostingRegressor, Hyperparameters};
pub use spelling::{GrowPolicy, SamplingMethod};
pub(crate) use spelling::{ObjectiveName, xgboost_name};
