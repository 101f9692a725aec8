//! What all summaries share: their `options`, the `covariance` of the estimates, the `wald` test of
//! each, and the `table` that is printed.

mod covariance;
mod options;
mod table;
mod wald;

pub(crate) use covariance::{Covariance, Inference, RowScores};
pub use options::{CovType, SummaryOptions, WeightType};
pub use table::SummaryTable;
pub use wald::Term;
pub(crate) use wald::{Distribution, WaldTest};
