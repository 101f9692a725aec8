//! Frames as the input of models, and matrices whose categories are coded otherwise than a model's.

use super::column::{Column, Unit};
use super::dictionary::Dictionary;
use super::inference::FrameSummary;
use super::table::{Frame, map_columns};
use crate::cell::{Value, ValueType};
use crate::matrix::{Array, AsMatrix, Matrix, Order, Schema};
use crate::{Result, memory};

impl<'a> Frame<'a> {
    /// [`AsMatrix::as_matrix`], which may outlive the frame.
    #[doc(hidden)]
    pub fn to_matrix(&self) -> Result<Matrix<'a>> {
        if self.columns.is_empty() {
            return Matrix::new(Vec::<f64>::new(), self.n_rows, 0, Order::ColumnMajor);
        }
        let schema = FrameSummary::of(self)?.schema()?;
        schema.matrix_of(self)?.with_schema(&schema)
    }

    /// [`AsMatrix::as_matrix_like`], which may outlive the frame.
    #[doc(hidden)]
    pub fn to_matrix_like(&self, schema: &'a Schema) -> Result<Matrix<'a>> {
        Ok(schema.matrix_of(self)?.described_by(schema))
    }
}

impl AsMatrix for Frame<'_> {
    fn as_matrix(&self) -> Result<Matrix<'_>> {
        self.to_matrix()
    }

    fn as_matrix_like<'s>(&'s self, schema: &'s Schema) -> Result<Matrix<'s>> {
        self.to_matrix_like(schema)
    }

    fn as_frame(&self) -> Result<Option<Frame<'_>>> {
        Ok(Some(self.clone()))
    }
}

impl Frame<'static> {
    /// A copy of the values that the numbers of `x` stand for.
    #[doc(hidden)]
    pub fn from_matrix(x: &Matrix) -> Result<Self> {
        let columns = map_columns((x.nrows(), x.ncols()), |j| decoded(x, j))
            .map_err(|why| why.with_column_names(x.names()))?;
        Ok(Self::new(x.names().map(Vec::from), columns, x.nrows()))
    }
}

fn decoded(x: &Matrix, j: usize) -> Result<Column<'static>> {
    let mut numbers = memory::zeros::<f64>(x.nrows())?;
    x.copy_block(0..x.nrows(), j..j + 1, Order::ColumnMajor, &mut numbers);
    let (levels, value_type) = (x.levels().map_or(&[][..], |levels| &levels[j]), x.value_type(j));
    if !levels.is_empty() {
        let is_code = |&number: &f64| number == number as usize as f64;
        let codes = numbers
            .iter()
            .map(|n| (!n.is_nan()).then(|| if is_code(n) { *n as usize } else { usize::MAX }));
        let level = |code: usize| {
            let value = Value::from(&levels[code]);
            Ok(value_type.and_then(|wanted| value.convert(wanted)).or(Some(value)))
        };
        let mut dictionary = Dictionary::with_capacity(x.nrows())?;
        dictionary.extend_coded::<crate::Error>(codes, levels.len(), level)?;
        return Ok(Column::of_dictionary(dictionary).declared_category());
    }
    let typed = match value_type {
        Some(ValueType::Date) => Value::Date,
        Some(ValueType::Duration) => Value::Duration,
        _ => return Ok(Column::of_array(Array::new(numbers), Unit::Number)),
    };
    let values = numbers
        .iter()
        .map(|&n| if n.abs() < 1e28 { Some(typed(Value::nanos_of(n))) } else { Value::number(n) });
    Dictionary::of(x.nrows(), values).map(Column::of_dictionary)
}

impl AsMatrix for Matrix<'_> {
    fn as_matrix(&self) -> Result<Matrix<'_>> {
        Ok(self.borrowed())
    }

    fn as_matrix_like<'s>(&'s self, schema: &'s Schema) -> Result<Matrix<'s>> {
        if self.ncols() != schema.n_columns() || schema.first_recoded_column(self).is_none() {
            return Ok(self.borrowed());
        }
        schema.check_names(self)?;
        Frame { names: None, ..Frame::from_matrix(self)? }.to_matrix_like(schema)
    }
}
