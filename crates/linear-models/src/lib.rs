//! Linear models: least squares, ridge, lasso, elastic net and logistic regression.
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
mod cholesky;
mod double;
mod least_squares;
mod model;

pub use least_squares::{LinearRegression, Ridge};
pub use model::{AlphaSearch, LinearModel, MultiLinearModel};
pub use tuidao_core::optimize::Convergence;
pub use tuidao_core::{Error, Result, prelude};
