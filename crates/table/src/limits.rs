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
