//! Converting later values to a fitted column: exactly, or not at all. Every front end comes here.

use std::sync::Arc;

use super::column::{Column, Storage, Unit, in_model_units};
use super::table::{Frame, map_columns};
use crate::cell::{LevelMatching, Lookup, Value, ValueType};
use crate::matrix::{Array, ColumnKind, Matrix, Schema};
use crate::{Error, Result};

/// Up to this size, `f32` holds every code.
const MAX_F32_CODE: usize = 1 << 24;

/// The distinct values of a column, as a model sees them.
pub struct Converted {
    /// A number or a code for each value; NaN for a gap.
    pub numbers: Vec<f64>,
    /// The places of the values that are categories which the fit did not see.
    pub unseen: Vec<usize>,
}

impl Schema {
    /// Converts the distinct `values` of `column`. An error's row is the place of the value.
    #[doc(hidden)]
    pub fn convert(
        &self,
        column: usize,
        values: &[Value],
        is_declared_category: bool,
    ) -> Result<Converted> {
        if self.has_levels(column) {
            return self.codes(column, values, is_declared_category);
        }
        if is_declared_category
            && self.kinds()[column] == ColumnKind::Category
            && !values.is_empty()
        {
            let problem = "the model was fitted on codes and does not know the categories";
            return Err(
                Error::input(problem).with_remedy("give the codes that they had in the fit")
            );
        }
        let number = |(at, value)| self.number(column, value).map_err(|why| why.at_row(at));
        let numbers = values.iter().enumerate().map(number).collect::<Result<_>>()?;
        Ok(Converted { numbers, unseen: Vec::new() })
    }

    fn number(&self, column: usize, value: &Value) -> Result<f64> {
        let fitted = self.value_type(column);
        let converted = match (fitted, value) {
            // A model with names and no types comes from format 1, where a frame's dates were seconds.
            (None, Value::Date(_)) if self.names().is_some() => Some(value.clone()),
            (None | Some(ValueType::Null), _) => value.convert(ValueType::Number),
            (Some(fitted), _) => value.convert(fitted),
        };
        match converted {
            Some(value) => Ok(value.to_f64()),
            None if value.marks_a_gap() || fitted == Some(ValueType::Null) => Ok(f64::NAN),
            None => Err(other_type(value, fitted.unwrap_or(ValueType::Number))),
        }
    }

    fn codes(
        &self,
        column: usize,
        values: &[Value],
        is_declared_category: bool,
    ) -> Result<Converted> {
        let (n_levels, matching) = (self.levels_of(column).len(), self.matching(column));
        let keeps_unseen = matches!(matching, LevelMatching::KeepingUnseen | LevelMatching::Exact);
        let (mut numbers, mut unseen) = (vec![f64::NAN; values.len()], Vec::new());
        for (at, (value, found)) in values.iter().zip(self.look_up(column, values)).enumerate() {
            match found {
                Lookup::Level(code) => numbers[at] = code as f64,
                Lookup::Missing => {}
                Lookup::Unseen => {
                    numbers[at] = if keeps_unseen { n_levels as f64 } else { f64::NAN };
                    unseen.push(at);
                }
                Lookup::OtherType => {
                    return Err(other_type(value, self.level_type(column)).at_row(at));
                }
                Lookup::Ambiguous => {
                    let problem = format!("x has {value}, which several categories spell,");
                    return Err(Error::input(problem)
                        .at_row(at)
                        .with_remedy("give the column as text"));
                }
            }
        }
        let is_checked = !is_declared_category && matching != LevelMatching::Exact;
        if is_checked && self.are_codes(column, values, &unseen) {
            let example = Value::from(&self.levels_of(column)[0]);
            return Err(Error::input(
                "x has the codes 0, 1, 2 of the categories, and not their values,",
            )
            .with_remedy(format!("give values such as {example}")));
        }
        Ok(Converted { numbers, unseen })
    }

    /// Whether `values`, of which those at `unseen` are no levels, are far more like codes than new levels.
    fn are_codes(&self, column: usize, values: &[Value], unseen: &[usize]) -> bool {
        let levels = self.levels_of(column);
        let integer = |value: &Value| match value.convert(ValueType::Number) {
            Some(Value::Integer(integer)) => Some(integer),
            _ => None,
        };
        let is_code =
            |value: &Value| integer(value).is_some_and(|n| (0..levels.len() as i128).contains(&n));
        // pandas gives a gap the code −1.
        let others = || values.iter().filter(|v| !v.marks_a_gap() && integer(v) != Some(-1));
        let n_unseen = unseen.iter().filter(|&&at| is_code(&values[at])).count();
        if n_unseen == 0 || !others().all(is_code) {
            return false;
        }
        let count = others().count();
        count >= 2
            && (count == levels.len()
                || 2 * n_unseen > levels.len()
                || !levels.iter().any(|level| is_code(&level.into())))
    }

    /// Whether numbers of `unit` need no look at their values to stand in `column`.
    fn takes_whole(&self, column: usize, unit: Unit) -> bool {
        use ValueType::{Bool, Null, Number};
        match (self.value_type(column), unit.value_type()) {
            _ if self.has_levels(column) => false,
            (None | Some(Number | Null), Number | Bool) => true,
            (fitted, given) => fitted == Some(given),
        }
    }

    fn array<'a>(&self, j: usize, column: &Column<'a>) -> Result<Arc<Array<'a>>> {
        if let Storage::Array(array, unit) = &column.storage
            && !column.is_declared_category
            && self.takes_whole(j, *unit)
        {
            return in_model_units(array, *unit);
        }
        let dictionary = column.dictionary()?;
        let converted = self.convert(j, dictionary.values(), column.is_declared_category);
        let numbers = converted.map_err(|why| why.map_row(|at| dictionary.first_row(at)))?.numbers;
        if self.has_levels(j) && self.levels_of(j).len() < MAX_F32_CODE {
            let codes: Vec<f32> = numbers.iter().map(|&code| code as f32).collect();
            return Ok(Arc::new(Array::new(dictionary.decode(&codes, f32::NAN)?)));
        }
        Ok(Arc::new(Array::new(dictionary.decode(&numbers, f64::NAN)?)))
    }

    /// The columns of `frame`, converted to these. They are matched by name if both have names.
    pub(super) fn matrix_of<'a>(&self, frame: &Frame<'a>) -> Result<Matrix<'a>> {
        let shape = (frame.n_rows, self.n_columns());
        let positions = match (self.names(), &frame.names) {
            _ if frame.n_rows == 0 => return Ok(Matrix::empty(self.n_columns())),
            (Some(names), Some(_)) => frame.positions(names)?,
            _ if frame.is_ordered => {
                self.check_width(frame.columns.len()).map(|()| (0..shape.1).collect())?
            }
            _ => {
                return Err(Error::input(
                    "the model has no column names, by which to match records",
                )
                .with_remedy("fit it with names, or put the fields in order with Frame::select"));
            }
        };
        let arrays = map_columns(shape, |j| self.array(j, &frame.columns[positions[j]]))
            .map_err(|why| why.with_column_names(self.names().or(frame.names.as_deref())))?;
        Ok(Matrix::of_arrays(arrays, frame.n_rows))
    }
}

fn other_type(value: &Value, fitted: ValueType) -> Error {
    let remedy = match (fitted, value.as_text()) {
        (ValueType::Date, Some(_)) => "write dates as 2024-02-29 or 2024-02-29T13:05:00Z",
        (ValueType::Duration, Some(_)) => "write durations as PT90S or 01:30:00",
        (ValueType::Text, _) => "give the categories as they were in the fit, and not their codes",
        _ => "give the column the type that it had in the fit",
    };
    Error::input(format!("the model was fitted on {fitted}, but x has {value}")).with_remedy(remedy)
}
