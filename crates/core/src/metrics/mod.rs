//! Scores of predictions against the truth.
//!
//! The truth comes first, and `weights` are optional row weights. Each score fails if its input is
//! empty, differs in length or is not finite. [`Metric`] picks a score at run time, and an
//! [`Accumulator`] computes it over many batches, from the same sums.
//!
//! ```
//! use tuidao_core::metrics;
//!
//! assert_eq!(metrics::mean_absolute_error(&[1.0, 2.0], &[1.5, 3.5], None)?, 1.0);
//! assert_eq!(metrics::roc_auc(&[false, false, true, true], &[0.1, 0.4, 0.35, 0.8], None)?, 0.75);
//! # Ok::<(), tuidao_core::Error>(())
//! ```

mod accumulator;
mod confusion;
mod metric;
mod partitions;
mod probabilities;
mod ranking;
mod regression;
mod sums;

pub use accumulator::Accumulator;
pub use confusion::{Average, ConfusionMatrix, accuracy, balanced_accuracy, f1, precision, recall};
pub use metric::Metric;
pub use partitions::adjusted_rand;
pub use probabilities::{log_loss, log_loss_of_true_class, pr_auc, roc_auc, roc_curve};
pub use ranking::{concordance, discount, gain, ndcg};
pub use regression::{
    d2_tweedie, mean_absolute_error, mean_absolute_percentage_error, mean_squared_error,
    mean_tweedie_deviance, r2, root_mean_squared_error,
};
