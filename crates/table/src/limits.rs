//! The limits on what is read.

/// The most columns that a file may have.
pub const MAX_COLUMNS: usize = 100_000;
/// The longest cell, in bytes.
pub const MAX_CELL_BYTES: usize = 1 << 20;
/// The longest row of text, in bytes.
pub const MAX_ROW_BYTES: usize = 16 << 20;
/// The most cells that a [`Table`](crate::Table) holds. [`Batches`](crate::Batches) have no such limit.
pub const MAX_CELLS: u64 = 4_000_000_000;
/// The most different values of a column of text. One with more is left out, unless it is kept.
pub const MAX_CATEGORIES: usize = 100_000;
/// The most different values of a column of text that is [kept](crate::Reader::keep).
pub const MAX_KEPT_CATEGORIES: usize = 10_000_000;
/// A compressed file or a workbook may always expand to this many bytes.
pub const FREE_EXPANSION_BYTES: u64 = 128 << 20;
/// Beyond that, it may expand to this many times its own size. Tables seldom pass 30.
pub const MAX_EXPANSION_RATIO: u64 = 200;
/// The most cells in the rectangle around a sheet's values.
pub const MAX_SHEET_CELLS: u64 = 50_000_000;
