//! Splitting rows into training and test sets.
//!
//! ```
//! use tuidao_core::split::{self, KFold, TrainTest};
//!
//! let y = ["a", "a", "a", "a", "b", "b", "b", "b"];
//! let held_out = TrainTest::new(0.25).split_stratified(&y)?;
//! assert_eq!(split::select(&y, &held_out.test), ["a", "b"]);
//! assert_eq!(KFold::new(4).split(8)?[1].test, [2, 3]);
//! # Ok::<(), tuidao_core::Error>(())
//! ```

mod grouping;
mod random;
mod rows;
mod structured;

pub use grouping::Grouping;
pub use random::{KFold, TrainTest};
pub use rows::{Split, select, select_rows};
pub use structured::{GroupKFold, TimeSeriesSplit};
