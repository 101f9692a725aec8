//! What every format of results takes: named, typed columns, and then rows of cells.

use std::io;

use tuidao_core::{Error, Result};

/// What a column of results holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellType {
    /// [`Cell::Text`].
    Text,
    /// [`Cell::Text`] from a column of quantities. A workbook stores a cell as a number if it can show
    /// that number with the same characters.
    NumericText,
    /// [`Cell::Number`].
    Number,
    /// [`Cell::Integer`].
    Integer,
}

/// One value of a row of results.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    /// Empty text is missing.
    Text(&'a str),
    /// NaN is missing.
    Number(f64),
    /// A class or a cluster.
    Integer(i64),
}

/// Where rows of results go. [`OutputFormat::writer`](crate::OutputFormat::writer) gives one for a file.
pub trait RowWriter {
    /// Takes the columns' names and types, before any row.
    fn begin(&mut self, columns: &[(String, CellType)]) -> Result<()>;

    /// Takes a cell of the right type for each column.
    fn write_row(&mut self, cells: &[Cell]) -> Result<()>;

    /// Passes on the rows so far, if the format allows it.
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    /// Completes the output, after the last row.
    fn finish(&mut self) -> Result<()>;
}

pub(super) fn write_failed(source: io::Error) -> Error {
    Error::Io { path: "the output".into(), source }
}
