//! The history of a metric.

use serde::{Deserialize, Serialize};
use tuidao_core::storage::array;

/// One metric on one validation set, after each round of the latest fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Curve {
    /// The number of the validation set, from 0.
    pub set: usize,
    /// XGBoost's name for the metric, such as `rmse` or `logloss`.
    pub metric: String,
    /// Its value after each round.
    #[serde(with = "array")]
    pub values: Vec<f64>,
}
