//! Single values of typed data, and the one rule by which a later value meets a fitted column.
//!
//! | File | Job |
//! |---|---|
//! | `text` | The marks of a gap, and dates and durations as text |
//! | `value` | A value of any type, and its exact conversions |
//! | `spelling` | When two spellings are one category |
//! | `levels` | Finding a value among a category's levels |

mod levels;
pub mod spelling;
pub mod text;
mod value;

pub use levels::{LevelIndex, LevelMatching, Lookup};
pub use value::{MAX_EXACT_INTEGER, NANOS_PER_SECOND, Value, ValueType};
