//! Derived features: the columns that a tree model makes of its input, and splits on beside it.
//!
//! A greedy subset of many categories fits noise: among 2⁵⁰⁰ subsets, one always separates the
//! training rows. So a category of many levels is split like a number, by its code, and gets *target
//! statistics*: each level's smoothed mean target, and its count. A pair of categories gets the same
//! for each combination, and a pair of numbers gets their difference, sum and ratio.
//!
//! A model numbers its features as the input columns, and then the derived ones.
//!
//! | File | Job |
//! |---|---|
//! | `features.rs`, `level_table.rs` | What a model keeps, and how it extends a row |
//! | `summary.rs`, `level_sums.rs` | The sums over training rows from which that is learned |

mod features;
mod level_sums;
mod level_table;
mod summary;

#[doc(hidden)]
pub use features::Derivation;
pub use features::DerivedFeatures;
#[doc(hidden)]
pub use level_sums::{Response, TrainingRows};
#[doc(hidden)]
pub use summary::{
    MAX_SUMMARISED_TARGETS, Summary, candidate_columns, learn, training_features, training_kinds,
};
