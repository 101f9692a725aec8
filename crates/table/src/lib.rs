//! CSV, Parquet and LIBSVM files and workbooks as named, typed columns.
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
//! Inside, from the bottom up:
//!
//! | Files | Job |
//! |---|---|
//! | `cell` | Parses one cell as a number or a date |
//! | `unpack`, `expansion`, `workbook` | Take a table out of gzip, zstd, zip or a workbook, within limits |
//! | `text`, `parquet`, `block_reader` | Turn a file into `block`s: parsed rows, with `stats` on each column's cells |
//! | `inference`, `levels`, `exclude` | Infer each column's type and format, find its categories, and spot what is not data |
//! | `requests`, `load`, `batches`, `column_batches` | Drive these, for a whole file or by a `layout` |
//! | `libsvm` | Reads sparse rows, whole or by a layout |
//! | `supervised`, `frames` | A table's target and split; and a frame that is read by a layout |
//! | `carried`, `write` | Columns that pass through as text, and files of results |

mod batches;
mod block;
mod block_reader;
mod carried;
mod cell;
mod column_batches;
mod dictionary;
mod exclude;
#[cfg(feature = "compression")]
mod expansion;
mod file;
#[doc(hidden)]
pub mod format1;
mod frames;
mod inference;
mod layout;
mod levels;
mod libsvm;
mod limits;
mod load;
mod message;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
mod reader;
mod requests;
mod spans;
mod stats;
mod supervised;
mod table;
mod text;
#[cfg(feature = "compression")]
mod unpack;
#[cfg(feature = "workbooks")]
mod workbook;
mod write;

pub use batches::{Batch, Batches};
pub use carried::CarriedColumn;
pub use layout::Layout;
pub use limits::{
    FREE_EXPANSION_BYTES, MAX_CATEGORIES, MAX_CELL_BYTES, MAX_CELLS, MAX_COLUMNS,
    MAX_EXPANSION_RATIO, MAX_KEPT_CATEGORIES, MAX_ROW_BYTES, MAX_SHEET_CELLS,
};
pub use options::{ColumnType, DateOrder, Separator};
pub use reader::Reader;
pub use table::{Column, Table};
pub use tuidao_core::label::AnyLabel;
pub use tuidao_core::{Error, Monitor, Remedy, Result};
pub use write::{Cell, CellType, OutputFormat, RowWriter};
