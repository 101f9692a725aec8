//! Minimising a smooth convex function: gradient descent, L-BFGS and Newton's method.
//!
//! All stop on the largest entry of the gradient, so scale the problem such that a unit of each
//! parameter, and of the value, is a natural one.

mod conjugate_gradient;
mod gradient_descent;
mod lbfgs;
mod line_search;
mod newton;
mod problem;

pub use conjugate_gradient::conjugate_gradient;
pub use gradient_descent::gradient_descent;
pub use lbfgs::lbfgs;
pub use newton::{Curvature, newton};
pub use problem::{Convergence, Objective, Stopping};
