//! Checks of the values in a matrix.

use super::{ColumnKind, Float, Matrix};
use crate::simd::vectorized;
use crate::{Error, Result, blocks};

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
    fn refuses(self, value: f64) -> bool {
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

    fn refuses_any<T: Float>(self, values: &[T]) -> bool {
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

impl Matrix<'_> {
    /// Requires at least one row and one column.
    pub fn check_not_empty(&self) -> Result<()> {
        if self.nrows > 0 && self.ncols > 0 {
            return Ok(());
        }
        Err(Error::input(format!(
            "x is empty: it has {} rows and {} columns, and needs at least one of each",
            self.nrows, self.ncols
        )))
    }

    /// Requires that no column is a category, whose codes have no order or distance.
    pub fn check_numbers(&self) -> Result<()> {
        match self.kinds().unwrap_or_default().iter().position(|&kind| kind == ColumnKind::Category)
        {
            None => Ok(()),
            Some(column) => {
                Err(Error::input("this model needs numbers, but x has text or a category")
                    .at_column(column)
                    .with_column_names(self.names())
                    .with_remedy("encode it with OneHotEncoder, or use a tree model"))
            }
        }
    }

    /// Names the first value that is infinite, or NaN where that is refused.
    ///
    /// This reads all of `x`. A model whose own first pass turns such a value into a sum that is
    /// not finite need only call it then.
    pub fn check_values(&self, missing: Missing) -> Result<()> {
        if self.is_f32() { self.scan::<f32>(missing) } else { self.scan::<f64>(missing) }
            .map_err(|error| error.with_column_names(self.names()))
    }

    fn scan<T: Float>(&self, missing: Missing) -> Result<()> {
        let block = |rows: std::ops::Range<usize>| {
            let scratch = &mut Vec::<T>::new();
            if missing.refuses_any(self.block(rows.clone(), 0..self.ncols, self.order, scratch)) {
                missing.check(self.rows(rows.clone(), scratch), self.ncols, rows.start)?;
            }
            Ok(())
        };
        blocks::summarise(self.nrows, blocks::rows_for(1 << 16, self.ncols), block, |(), ()| ())
    }

    /// Why a sum over `x` is not finite: a NaN, an infinity, or else overflow.
    pub(crate) fn blame_non_finite(&self) -> Error {
        self.check_values(Missing::Refused).err().unwrap_or_else(Error::overflow)
    }
}
