//! Holding later input against the columns of a fit.

use super::{ColumnKind, Float, Matrix, Schema, SparseVector};
use crate::{Error, Result, blocks};

impl Schema {
    /// Requires `x` to have [these columns](Self::check_columns), and each category to hold codes.
    pub fn check_matches(&self, x: &Matrix) -> Result<()> {
        self.check_columns(x)?;
        self.check_codes(x)
    }

    /// Requires `x` to have these columns. Names, kinds, levels and types count where both state them.
    pub fn check_columns(&self, x: &Matrix) -> Result<()> {
        self.check_width(x.ncols())?;
        self.check_names(x)?;
        if let Some((column, found, expected)) = first_difference(x.kinds(), Some(self.kinds())) {
            let problem =
                format!("the model was fitted with a {expected:?}, but x has a {found:?}");
            return self.refuse(x, column, problem, "give the column as it was in the fit");
        }
        let Some(column) = self.first_recoded_column(x) else { return Ok(()) };
        let problem = "x has other levels or another type than the model".into();
        self.refuse(x, column, problem, "convert it with as_matrix_like")
    }

    fn refuse(&self, x: &Matrix, column: usize, problem: String, remedy: &str) -> Result<()> {
        let error = Error::input(problem).at_column(column).with_remedy(remedy);
        Err(error.with_column_names(x.names().or(self.names())))
    }

    /// Requires `x`, which is as wide as this schema, to have its names, if both have any.
    pub(crate) fn check_names(&self, x: &Matrix) -> Result<()> {
        // LightGBM saves a name with underscores in place of its spaces.
        let differs = |(a, b): (&String, &String)| a != b && a.replace(' ', "_") != *b;
        if let (Some(found), Some(names)) = (x.names(), self.names())
            && !std::ptr::eq(found, names)
            && let Some(column) = found.iter().zip(names).position(differs)
        {
            let expected = &names[column];
            let problem = format!("the model was fitted with {expected:?}, but x has another name");
            return self.refuse(x, column, problem, "give the same columns in the same order");
        }
        Ok(())
    }

    /// The first column whose numbers stand for something else in `x` than here.
    pub(crate) fn first_recoded_column(&self, x: &Matrix) -> Option<usize> {
        let mut types = self.types.iter().zip(&*x.types);
        let has_other_type = types.position(|types| matches!(types, (Some(a), Some(b)) if a != b));
        // A frame's schema lists no levels if it has no categories.
        let levels = |j: usize| x.levels().map_or(&[][..], |levels| &levels[j]);
        let is_typed = |j| self.value_type(j).is_some() && x.value_type(j).is_some();
        let differs = |&j: &usize| {
            (is_typed(j) || x.levels.is_some() && self.levels.is_some())
                && !std::ptr::eq(levels(j), self.levels_of(j))
                && levels(j) != self.levels_of(j)
        };
        let are_stated = x.levels.is_some() || !x.types.is_empty();
        has_other_type.or_else(|| (0..x.ncols()).take_while(|_| are_stated).find(differs))
    }

    /// Requires each category of `x`, which is as wide as this schema, to hold codes or NaN.
    pub fn check_codes(&self, x: &Matrix) -> Result<()> {
        if !self.has_categories() {
            return Ok(());
        }
        let columns: Vec<usize> = self.category_columns().collect();
        let check_block = |mut rows: std::ops::Range<usize>| {
            rows.try_for_each(|row| {
                columns.iter().try_for_each(|&j| self.check_code(x.get(row, j), row, j))
            })
        };
        blocks::summarise(
            x.nrows(),
            blocks::rows_for(1 << 16, columns.len()),
            check_block,
            |(), ()| (),
        )
    }

    /// The same for one row. It allocates nothing, unless it fails.
    pub fn check_row_codes<T: Float>(&self, row: &[T]) -> Result<()> {
        if !self.has_categories() {
            return Ok(());
        }
        self.category_columns().try_for_each(|j| self.check_code(row[j].into(), 0, j))
    }

    /// The same for a sparse row.
    pub(crate) fn check_sparse_codes(&self, row: SparseVector) -> Result<()> {
        let is_code = |&(j, _): &(usize, f64)| self.kinds()[j] == ColumnKind::Category;
        let mut codes = row.iter().take_while(|_| self.has_categories()).filter(is_code);
        codes.try_for_each(|(j, value)| self.check_code(value, 0, j))
    }

    #[inline]
    fn check_code(&self, value: f64, row: usize, column: usize) -> Result<()> {
        // The check of values names NaN and infinity, where the model refuses them.
        if f64::from(value as u32) == value || !value.is_finite() {
            return Ok(());
        }
        Err(self.bad_code(value, row, column))
    }

    #[cold]
    fn bad_code(&self, value: f64, row: usize, column: usize) -> Error {
        Error::input(format!("x has {value}, which is no category code,"))
            .at_row(row)
            .at_column(column)
            .with_column_names(self.names())
            .with_remedy("use 0, 1, 2 and so on, and NaN for a missing or unseen category")
    }
}

fn first_difference<'a, T: PartialEq>(
    found: Option<&'a [T]>,
    expected: Option<&'a [T]>,
) -> Option<(usize, &'a T, &'a T)> {
    let (found, expected) = (found?, expected?);
    let column = found.iter().zip(expected).position(|(a, b)| a != b)?;
    Some((column, &found[column], &expected[column]))
}
