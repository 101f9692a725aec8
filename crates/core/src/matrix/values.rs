//! Checks of the values in a matrix.

use super::{ColumnKind, Float, Matrix, SparseVector, Values};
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
        let checked = match &self.values {
            Values::Sparse(sparse) => sparse.check_values(missing),
            Values::SideBySide(parts) if parts[0].is_sparse() => {
                parts.iter().try_for_each(|part| part.check_values(missing))
            }
            _ if self.is_f32() => self.scan::<f32>(missing),
            _ => self.scan::<f64>(missing),
        };
        checked.map_err(|error| error.with_column_names(self.names()))
    }

    /// Requires that it is not both sparse and so wide that its covariance would dwarf it.
    #[doc(hidden)]
    pub fn check_covariance_fits(&self) -> Result<()> {
        /// The covariance then takes 800 MB.
        const MAX_COLUMNS: usize = 10_000;
        if !self.is_sparse() || self.ncols <= MAX_COLUMNS {
            return Ok(());
        }
        let problem = format!(
            "this needs the full covariance of the {} columns of a sparse x, and the limit is {MAX_COLUMNS}",
            self.ncols
        );
        Err(Error::input(problem).with_remedy("keep fewer columns"))
    }

    /// Requires it to be dense, for `method`, which would need every value in memory.
    pub fn check_dense(&self, method: &str) -> Result<()> {
        if !self.is_sparse() {
            return Ok(());
        }
        Err(Error::input(format!("{method} takes no sparse x"))
            .with_remedy("reduce it with TruncatedSVD first, or make it dense"))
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
