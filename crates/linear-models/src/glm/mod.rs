//! The solver of generalised linear models, which logistic, Poisson, gamma and Tweedie regression share:
//!
//! ```text
//! min  Σ wᵢ ℓ(yᵢ, oᵢ + b + Bxᵢ) / Σw  +  l1‖B‖₁ + l2‖B‖² / 2,
//! ```
//!
//! where oᵢ is a row's offset. B has a row for each score: one, or with more than two classes one for each.
//!
//! `in_memory` and `hessian` give what rows add to the value, gradient and curvature. `backend` takes
//! that from memory or, by a `request`, from `remote` rows, and `objective` adds the penalty. `newton`
//! and `proximal` make Newton's step without and with an L1 penalty, and `solve` runs a solver.
//! `scaling` frees a numeric target of its units, and `information` gives standard errors.

pub(crate) mod backend;
pub(crate) mod hessian;
pub(crate) mod in_memory;
pub(crate) mod information;
mod newton;
pub(crate) mod objective;
mod proximal;
pub(crate) mod remote;
pub(crate) mod request;
mod rotation;
pub(crate) mod scaling;
pub(crate) mod settings;
pub(crate) mod solve;
mod sparse_step;
mod transform;
mod wide;
