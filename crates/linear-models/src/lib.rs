//! Linear models: least squares, ridge, lasso, elastic net, and logistic, Poisson, gamma and Tweedie regression.
//!
//! ```
//! use tuidao_linear_models::{LinearRegression, prelude::*};
//!
//! let x = [[0.0], [1.0], [2.0], [3.0]];
//! let model = LinearRegression::new().fit(&x, &[4.0, 7.0, 10.0, 13.0])?;
//! assert_eq!((model.intercept(), model.coef()[0]), (4.0, 3.0));
//! assert_eq!(model.predict_row(&[10.0])?, 34.0);
//! # Ok::<(), tuidao_linear_models::Error>(())
//! ```

mod affine;
mod descent;
mod design;
mod double_double;
mod dummies;
mod effects;
mod format1;
mod glm;
mod lasso;
mod least_squares;
mod logistic;
mod model;
mod penalty;
mod regression;
mod search;
mod summary;
mod tweedie;
mod vectors;

pub use descent::GradientDescentRegressor;
#[doc(hidden)]
pub use effects::{Effect, Effects};
pub use glm::request::{GlmRequest, GlmRequest as LogisticRequest};
pub use lasso::{Alphas, ElasticNet, Lasso, Path};
pub use least_squares::{LeastSquaresRequest, LeastSquaresSummary, LinearRegression, Ridge};
pub use logistic::{CSearch, LogisticModel, LogisticRegression, LogisticSummary, Solver};
pub use model::{AlphaSearch, LinearModel, MultiLinearModel};
pub use search::{ElasticNetCv, Folds, LassoCv, LogisticRegressionCv, RidgeCv};
pub use summary::{CovType, SummaryOptions, SummaryTable, Term, WeightType};
pub use tuidao_core::optimize::Convergence;
pub use tuidao_core::{Error, Result, prelude};
pub use tweedie::{
    GammaRegressor, GlmLink, GlmModel, GlmSummary, PoissonRegressor, TweedieRegressor,
};
