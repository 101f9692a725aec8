//! Data as it is: columns of numbers, text, booleans, dates and durations, with gaps.
//!
//! A [`Frame`] comes from the user's own structs, from JSON objects or, with the `arrow` feature, from
//! record batches. A fit records in its [`Schema`](crate::matrix::Schema) what each column was. A later
//! value is converted to that exactly, or refused by name.
//!
//! | Files | Job |
//! |---|---|
//! | `dictionary`, `column`, `names`, `table` | The frame and its parts |
//! | `records`, `arrow` | Making one |
//! | `inference` | The schema of a fit |
//! | `conversion` | Later values, as the numbers and codes of that schema |
//! | `input` | Both, behind [`AsMatrix`](crate::matrix::AsMatrix) |

#[cfg(feature = "arrow")]
mod arrow;
mod column;
mod conversion;
mod dictionary;
mod inference;
mod input;
mod names;
mod records;
mod table;

pub use table::Frame;
#[cfg(feature = "arrow")]
pub use {arrow_array, arrow_schema};
#[doc(hidden)]
pub use {
    column::{Column, ColumnBuilder, Unit},
    conversion::Converted,
    dictionary::{Dictionary, GAP},
    inference::FrameSummary,
    names::Names,
};
