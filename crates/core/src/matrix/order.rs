//! How a table lies in memory.

/// The order of a table's values in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Row after row, as in C and NumPy.
    RowMajor,
    /// Column after column, as in Fortran and nalgebra.
    ColumnMajor,
}
