//! The crate's tests. They are one program, so that the code they share is compiled once.

mod agreement;
mod contract;
mod convergence;
mod families;
mod hard_cases;
mod properties;
mod search;
mod settings;
mod weights;
