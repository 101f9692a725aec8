//! The settings of the estimators, as data. Names and spellings are XGBoost's.

mod callbacks;
mod declare;
mod params;
mod spelling;

pub use callbacks::{CustomMetric, RoundCallback};
pub(crate) use params::{BoosterParams, Named};
pub use params::{BoostingClassifier, BoostingRanker, BoostingRegressor, Hyperparameters};
pub use spelling::{GrowPolicy, RankObjective, SamplingMethod};
pub(crate) use spelling::{
    MetricNames, ObjectiveName, ObjectiveParams, QuantileAlpha, xgboost_name,
};
