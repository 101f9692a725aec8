//! Reading a frame by a [`Layout`], as a later file would be read.

use tuidao_core::cell::text::{quoted, trim};
use tuidao_core::cell::{Value, ValueType};
use tuidao_core::frame::{Column, Frame};
use tuidao_core::matrix::Matrix;
use tuidao_core::{Error, Result};

use crate::cell::{MissingValues, date, number};
use crate::inference::ColumnFormat;
use crate::layout::Layout;

impl Layout {
    /// The layout's columns of `frame`, as a model that was fitted on its table takes them.
    ///
    /// Beyond what a model does with any frame, this knows the table's marks of a gap, and how it wrote
    /// numbers and dates. So "$1,200" or "29.02.2024" get the values that they had there.
    ///
    /// Fails if a column is absent, or a value has no exact conversion.
    pub fn read<'a>(&'a self, frame: &Frame<'a>) -> Result<Matrix<'a>> {
        if frame.n_rows() == 0 {
            return frame.to_matrix_like(self.schema());
        }
        let names: Vec<String> = self.columns().map(|(name, _)| name.to_owned()).collect();
        let columns = if (self.is_nameless() || frame.names().is_empty()) && frame.is_ordered() {
            let places = self.positions_by_place(frame.columns().len())?;
            places.into_iter().map(|at| frame.columns()[at].clone()).collect()
        } else {
            frame.select(&names)?.columns().to_vec()
        };
        let missing = MissingValues::new(&self.0.missing_values);
        let read = |j: usize, column: &Column<'a>| {
            let format = &self.0.columns[j].format;
            let needs_parsing = match format {
                ColumnFormat::Number { .. } => column.has_inexact_values(),
                ColumnFormat::Date { .. } => true,
                ColumnFormat::Category => false,
            };
            if !needs_parsing && self.0.missing_values.is_empty() {
                return Ok(column.clone());
            }
            column.map(|value| self.parse(format, &missing, value))
        };
        Frame::new(Some(names), columns, frame.n_rows())
            .map_columns(read)?
            .to_matrix_like(self.schema())
    }

    /// What `value` is in a column of `format`. What it cannot be is left for the schema to refuse.
    fn parse(
        &self,
        format: &ColumnFormat,
        missing: &MissingValues,
        value: &Value<'static>,
    ) -> Result<Option<Value<'static>>> {
        let is_number = value.value_type() == ValueType::Number;
        let text = value.as_text().map(trim);
        if text.is_some_and(|text| missing.has(text))
            || is_number && missing.has_number(value.to_f64())
        {
            return Ok(None);
        }
        let parsed = match (format, text) {
            (ColumnFormat::Number { decimal, unit }, Some(text)) => match number::parse(text) {
                Some((number, found)) if found == *unit || found.is_empty() && unit != "%" => {
                    let number = number.value(decimal.unwrap_or(number::Decimal::Point));
                    return Ok(Value::number(number).filter(|_| !missing.has_number(number)));
                }
                Some(_) => {
                    let problem = format!("{} has another unit than the fit had,", quoted(text));
                    return Err(Error::input(problem));
                }
                None => None,
            },
            (ColumnFormat::Date { order }, _) if is_number || text.is_some() => {
                let label = value.to_label().to_string();
                let text = trim(&label);
                let date =
                    date::parse(text, self.0.earliest_year).or_else(|| date::parse_compact(text));
                date.and_then(|date| date.certain_value(*order))
                    .map(Value::nanos_of)
                    .map(Value::Date)
            }
            _ => None,
        };
        Ok(parsed.or_else(|| Some(value.clone())))
    }
}
