//! Poisson, gamma and Tweedie regression:
//!
//! ```text
//! min  Σ wᵢ d(yᵢ, μᵢ) / 2Σw  +  α(ρ‖β‖₁ + (1 − ρ)‖β‖² / 2),    link(μᵢ) = oᵢ + b + xᵢᵀβ,
//! ```
//!
//! where d is the [deviance](tuidao_core::loss::Tweedie), oᵢ the row's offset and ρ is `l1_ratio`. `fit`
//! hands this to the solver in `glm`. `inference` makes the summary, with the likelihood of `density`.

mod density;
mod estimators;
mod fit;
mod inference;
mod model;

pub use estimators::{GammaRegressor, GlmLink, PoissonRegressor, TweedieRegressor};
pub use inference::GlmSummary;
pub use model::GlmModel;
