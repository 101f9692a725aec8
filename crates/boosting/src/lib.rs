//! Second-order gradient-boosted trees on histograms, with XGBoost's parameters.
//!
//! Without `n_estimators`, a fit chooses its own [`Hyperparameters`] on rows that it holds out.
//! NaN is a missing value, and a column may be a category. [`FitOptions`] adds validation sets and
//! continued fits, [`Booster`] explains a model, and [`Imported`] reads XGBoost's and LightGBM's.
//! [`cluster`] fits the same model to rows that stay on many workers.
//!
//! ```
//! use tuidao_boosting::{BoostingClassifier, Importance, prelude::*};
//!
//! let (train, test) = tuidao_datasets::breast_cancer().train_test(0.25, 7)?;
//! let model = BoostingClassifier::new().n_estimators(50).fit(&train.x, &train.y)?;
//! assert!(model.score(&test.x, &test.y)? > 0.9);
//! assert_eq!(model.booster().importances(Importance::Gain).len(), 30);
//! # Ok::<(), tuidao_boosting::Error>(())
//! ```

mod booster;
mod classifier;
pub mod cluster;
mod coupled;
mod curve;
mod format1;
mod holdout;
mod import;
mod objective;
mod options;
mod ranker;
mod regressor;
mod settings;
mod train;
mod tune;

#[doc(hidden)]
pub use booster::TreeSum;
pub use booster::{
    Best, Booster, BoostingClassifierModel, BoostingRegressorModel, Curve, Importance, Tuning,
};
pub use import::Imported;
pub use objective::Objective;
pub use options::FitOptions;
pub use settings::{
    BoostingClassifier, BoostingRanker, BoostingRegressor, CustomMetric, GrowPolicy,
    Hyperparameters, RankObjective, RoundCallback, SamplingMethod,
};
pub use tuidao_core::derived::DerivedFeatures;
pub use tuidao_core::loss::{InitialScore, Link, Loss};
pub use tuidao_core::metrics::Metric;
pub use tuidao_core::tree::{self, shap::ShapValues};
pub use tuidao_core::{Error, Result, prelude};
