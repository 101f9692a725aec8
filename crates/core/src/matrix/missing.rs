//! Which values a model refuses.

use super::{Float, SparseVector};
use crate::simd::vectorized;
use crate::{Error, Result};

/// Whether a model takes NaN as a missing value. No model takes infinity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    /// NaN is an error.
    Refused,
    /// NaN is a missing value.
    Allowed,
}

impl Missing {
    #[inline(always)]
    pub(super) fn refuses(self, value: f64) -> bool {
        value.is_infinite() | (value.is_nan() & (self == Self::Refused))
    }

    /// Checks whole rows of `ncols` values, which start at `first_row` of their table.
    pub fn check<T: Float>(self, rows: &[T], ncols: usize, first_row: usize) -> Result<()> {
        if !self.refuses_any(rows) {
            return Ok(());
        }
        let at = rows.iter().position(|&value| self.refuses(value.into())).unwrap_or_default();
        let error = if rows[at].into().is_nan() {
            Error::input("x has NaN").with_remedy("fill it in, or use a tree model")
        } else {
            Error::input("x has infinity").with_remedy("replace it with a finite value")
        };
        Err(error.at_row(first_row + at / ncols).at_column(at % ncols))
    }

    /// Checks the stored values of row number `row`.
    #[doc(hidden)]
    pub fn check_sparse(self, values: SparseVector, row: usize) -> Result<()> {
        let Some((column, value)) = values.iter().find(|&(_, value)| self.refuses(value)) else {
            return Ok(());
        };
        self.check(&[value], 1, row).map_err(|error| error.at_column(column))
    }

    pub(crate) fn refuses_any<T: Float>(self, values: &[T]) -> bool {
        vectorized(
            #[inline(always)]
            || {
                let mut any = false;
                for &value in values {
                    any |= self.refuses(value.into());
                }
                any
            },
        )
    }
}
