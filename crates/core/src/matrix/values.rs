//! Checks of the values in a matrix.

use super::{ColumnKind, Float, Matrix, Missing, Values};
use crate::{Error, Result, blocks};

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
