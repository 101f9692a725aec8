//! CSV and Parquet files as named, typed columns.
//!
//! ```
//! use tuidao_table::{ColumnType, Reader};
//!
//! let text = "Flats in March\n\narea;district;rent\n54,5;Mitte;980\n71;Wedding;?\n";
//! let table = Reader::new().read_from(text.as_bytes())?;
//! assert_eq!(table.column("area")?.values(), [54.5, 71.0]);
//! assert_eq!(table.column("district")?.column_type(), ColumnType::Category);
//!
//! let x = table.matrix(&["area", "district"])?; // what a model's `fit` takes
//! println!("{table}"); // how each column was read
//! # Ok::<(), tuidao_table::Error>(())
//! ```
//!
//! A [`Reader`] gives a whole [`Table`], or [`Batches`] in the [`Layout`] of an earlier one.
//!
//! Inside, `text` and `parquet` yield `block`s of parsed cells, each with the `evidence` that they
//! give of their columns. `judge` turns evidence into a way to read each column, or into a question
//! for the user. `load` and `batches` drive these.

mod batches;
mod block;
mod cell;
mod dictionary;
mod evidence;
mod judge;
mod layout;
mod levels;
mod load;
mod names;
mod omit;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
mod reader;
mod source;
mod table;
mod text;

pub use batches::{Batch, Batches};
pub use layout::Layout;
pub use options::{ColumnType, DateOrder, Separator};
pub use reader::Reader;
pub use table::{Column, Table};
pub use tuidao_core::label::AnyLabel;
pub use tuidao_core::{Error, Monitor, Result};

/// The most columns that a file may have.
pub const MAX_COLUMNS: usize = 100_000;
/// The longest cell, in bytes.
pub const MAX_CELL_BYTES: usize = 1 << 20;
/// The longest row of text, in bytes.
pub const MAX_ROW_BYTES: usize = 16 << 20;
/// The most cells that a [`Table`] holds. [`Batches`] have no such limit.
pub const MAX_CELLS: u64 = 4_000_000_000;
/// The most different values of a column of text. One with more is left out, unless it is kept.
pub const MAX_CATEGORIES: usize = 100_000;
/// The most different values of a column of text that is [kept](Reader::keep).
pub const MAX_KEPT_CATEGORIES: usize = 10_000_000;
