//! The exact best split of a node in one feature.
//!
//! Every kind of split comes down to one problem: cut a sorted list of terms in two.
//!
//! | File | Job |
//! |---|---|
//! | `terms` | Turns a node's rows into the terms of its loss |
//! | `sorted_terms`, `scan` | Sort the terms by a feature, and score every cut |
//! | `class_histogram` | Does both at once, for several classes and few distinct values |
//! | `threshold` | Chooses between those two, and adds missing values and the limits on a leaf |
//! | `categories`, `random` | Reduce a subset of categories, and a random split, to a threshold |
//! | `zeros` | Merges the rows that a sparse feature does not store |
//! | `finder` | Picks the search for a feature, and partitions a node |

mod buffer;
mod candidate;
mod categories;
mod class_histogram;
mod finder;
mod key_range;
mod random;
mod scan;
mod sorted_terms;
mod terms;
mod threshold;
mod zeros;

pub use candidate::RankRule;
pub use finder::{SearchResult, SplitFinder, SplitSearch};
pub use terms::NodeTerms;
pub use threshold::LeafLimits;
