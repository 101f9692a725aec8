//! Fitted and imported models: a sum of trees, and the regressor and classifier around it.
//!
//! | File | Job |
//! |---|---|
//! | `ensemble.rs`, `conventions.rs` | The trees, and the habits of the library that trained them |
//! | `record.rs` | Their stored form |
//! | `scores.rs`, `explain.rs` | [`Booster`]: raw scores, and then importances, SHAP values and drawings |
//! | `regressor.rs`, `classifier.rs` | Predictions |

mod classifier;
mod conventions;
mod ensemble;
mod explain;
mod record;
mod regressor;
mod scores;
mod sum;

pub use crate::curve::Curve;
pub use classifier::BoostingClassifierModel;
pub(crate) use conventions::Conventions;
pub use ensemble::{Best, Tuning};
pub(crate) use ensemble::{BoostedTree, Ensemble};
pub use explain::Importance;
pub use regressor::BoostingRegressorModel;
pub use scores::Booster;
#[doc(hidden)]
pub use sum::TreeSum;
