//! Scores of predictions against the truth.
//!
//! The truth comes first, and `weights` are optional row weights. Each score fails if its input is
//! empty, differs in length or is not finite.
//!
//! ```
//! use tuidao_core::metrics;
//!
//! assert_eq!(metrics::mean_absolute_error(&[1.0, 2.0], &[1.5, 3.5], None)?, 1.0);
//! assert_eq!(metrics::roc_auc(&[false, false, true, true], &[0.1, 0.4, 0.35, 0.8], None)?, 0.75);
//! # Ok::<(), tuidao_core::Error>(())
//! ```

mod confusion;
mod partitions;
mod probabilities;
mod regression;

pub use confusion::{Average, ConfusionMatrix, accuracy, f1, precision, recall};
pub use partitions::adjusted_rand;
pub use probabilities::{log_loss, roc_auc, roc_curve};
pub use regression::{mean_absolute_error, mean_squared_error, r2};

use crate::{Error, Result, Weights, check};

/// Checks that there are rows, and a prediction and a weight for each.
fn paired(n_true: usize, n_predicted: usize, weights: Option<&[f64]>) -> Result<Weights<'_>> {
    if n_true == 0 {
        return Err(Error::input("y is empty; a score needs at least one row"));
    }
    check::one_per_row("the prediction", n_predicted, n_true)?;
    Weights::new(weights, n_true)
}
