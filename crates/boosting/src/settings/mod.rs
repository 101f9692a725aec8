//! The settings of both estimators, as data. Names, spellings and defaults are XGBoost's.

mod declare;
mod params;
mod spelling;

pub(crate) use params::BoosterParams;
pub use params::{BoostingClassifier, BoostingRegressor};
pub use spelling::GrowPolicy;
pub(crate) use spelling::{ObjectiveName, xgboost_name};
