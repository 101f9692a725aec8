//! Sparse tables, in which a value that is not stored is zero.
//!
//! [`Matrix::from_csr`] and [`Matrix::from_csc`] borrow the three arrays of a compressed table, and
//! [`SparseRows`] builds one row by row. Every model takes the result as it takes any `Matrix`.
//!
//! ```
//! use tuidao_core::prelude::*;
//!
//! // Two rows of a million columns.
//! let x = Matrix::from_csr(&[0, 1, 3], &[7u32, 2, 999_999], &[0.5, 1.0, 2.0], 2, 1_000_000)?;
//! assert_eq!((x.get(1, 2), x.get(1, 3)), (1.0, 0.0));
//! # Ok::<(), tuidao_core::Error>(())
//! ```
//!
//! [`Matrix::from_csr`]: crate::matrix::Matrix::from_csr
//! [`Matrix::from_csc`]: crate::matrix::Matrix::from_csc

mod input;
mod owned;

pub use input::SparseIndex;
#[doc(hidden)]
pub use owned::RowSample;
pub use owned::SparseRows;

#[doc(hidden)]
pub use crate::matrix::{Compressed, Sparse, SparseVector};
