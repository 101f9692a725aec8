//! The checks that every tuidao model must pass, and helpers for the families' other tests.
//!
//! A family describes each model in a few lines, and [`Contract::run`] does the rest:
//!
//! ```text
//! Contract::regressor(|monitor| Ridge::new().monitor(monitor)).stored_since(2, "ridge").run();
//! ```

mod allocations;
mod assertions;
mod bad_input;
mod contract;
mod frames;
mod invariance;
mod run;
mod sample;
mod serving;
mod shops;
mod sparse;
mod storage;

pub use assertions::{Reference, assert_close, assert_error, seeded};
pub use contract::Contract;
pub use sample::{EPOCH, Sample, Task};
pub use shops::{first_columns, shops, uniform};
pub use storage::check_fixtures;
