//! One column of a frame: numbers that are borrowed, or any values in a dictionary.

use std::borrow::Cow;
use std::sync::Arc;

use super::dictionary::Dictionary;
use crate::cell::{Value, ValueType};
use crate::matrix::Array;
use crate::{Error, InputError, Result, memory};

/// What the numbers of an [`Array`] count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    /// Themselves.
    Number,
    /// False and true, as 0 and 1.
    Bool,
    /// Ticks of this many nanoseconds since 1970 in UTC.
    Date(i128),
    /// Ticks of this many nanoseconds.
    Duration(i128),
}

impl Unit {
    pub(super) fn value_type(self) -> ValueType {
        match self {
            Self::Number => ValueType::Number,
            Self::Bool => ValueType::Bool,
            Self::Date(_) => ValueType::Date,
            Self::Duration(_) => ValueType::Duration,
        }
    }

    #[inline]
    fn apply(self, number: Value<'static>) -> Value<'static> {
        match (self, number) {
            (Self::Bool, Value::Integer(bit)) => Value::Bool(bit != 0),
            (Self::Date(tick), Value::Integer(n)) => Value::Date(n.saturating_mul(tick)),
            (Self::Duration(tick), Value::Integer(n)) => Value::Duration(n.saturating_mul(tick)),
            (_, number) => number,
        }
    }
}

#[derive(Clone)]
pub(super) enum Storage<'a> {
    Array(Arc<Array<'a>>, Unit),
    Dictionary(Arc<Dictionary>),
    /// Why the values cannot be read. That is an error only if a model needs them.
    Unreadable(Box<InputError>),
}

/// A column of a [`Frame`](super::Frame).
#[derive(Clone)]
pub struct Column<'a> {
    pub(super) storage: Storage<'a>,
    /// Whether its source, or the user, says that it is a category.
    pub(super) is_declared_category: bool,
}

impl<'a> Column<'a> {
    fn new(storage: Storage<'a>) -> Self {
        Self { storage, is_declared_category: false }
    }

    /// Numbers of one unit. Dates and durations must be integers.
    pub fn of_array(array: Array<'a>, unit: Unit) -> Self {
        Self::new(Storage::Array(Arc::new(array), unit))
    }

    /// Values of any types.
    pub fn of_dictionary(dictionary: Dictionary) -> Self {
        Self::new(Storage::Dictionary(Arc::new(dictionary)))
    }

    /// A column whose use fails with `error`, if that is about the input; else this fails at once.
    pub fn unreadable(error: Error) -> Result<Self> {
        match error {
            Error::Input(why) => Ok(Self::new(Storage::Unreadable(why))),
            other => Err(other),
        }
    }

    /// The same values as a category, whatever their type.
    #[must_use]
    pub fn declared_category(self) -> Self {
        Self { is_declared_category: true, ..self }
    }

    /// Whether its source, or the user, says that it is a category.
    pub fn is_declared_category(&self) -> bool {
        self.is_declared_category
    }

    /// The distinct values, and each row's index among them.
    pub fn dictionary(&self) -> Result<Cow<'_, Dictionary>> {
        match &self.storage {
            Storage::Array(array, unit) => {
                let values = array.values().map(|number| number.map(|number| unit.apply(number)));
                Dictionary::of(array.n_rows(), values).map(Cow::Owned)
            }
            Storage::Dictionary(dictionary) => Ok(Cow::Borrowed(dictionary)),
            Storage::Unreadable(why) => Err(Error::Input(why.clone())),
        }
    }

    /// Whether some value is text, or has more digits than `f64` holds.
    pub fn has_inexact_values(&self) -> bool {
        match &self.storage {
            Storage::Array(array, unit) if !array.is_float() => {
                array.values().flatten().any(|value| unit.apply(value).is_inexact())
            }
            Storage::Dictionary(dictionary) => {
                dictionary.values().iter().any(|v| v.as_text().is_some() || v.is_inexact())
            }
            _ => false,
        }
    }

    /// Whether no row has a value.
    pub fn is_all_gaps(&self) -> bool {
        match &self.storage {
            Storage::Array(array, _) => array.values().all(|value| value.is_none()),
            Storage::Dictionary(dictionary) => dictionary.values().is_empty(),
            Storage::Unreadable(_) => false,
        }
    }

    /// The column with `change` applied to each distinct value. `None` makes it a gap.
    pub fn map(
        &self,
        mut change: impl FnMut(&Value<'static>) -> Result<Option<Value<'static>>>,
    ) -> Result<Column<'static>> {
        let old = self.dictionary()?;
        let (values, mut new) = (old.values(), Dictionary::with_capacity(old.indices().len())?);
        let codes =
            old.indices().iter().map(|&at| Some(at as usize).filter(|&at| at < values.len()));
        new.extend_coded(codes, values.len(), |at| {
            change(&values[at]).map_err(|why| why.at_row(old.first_row(at)))
        })?;
        Ok(Column { is_declared_category: self.is_declared_category, ..Column::of_dictionary(new) })
    }

    /// Whether each row is a gap.
    pub fn gaps(&self) -> Result<Vec<bool>> {
        match &self.storage {
            Storage::Array(array, _) => {
                let mut gaps = memory::with_capacity(array.n_rows())?;
                gaps.extend(array.values().map(|number| number.is_none()));
                Ok(gaps)
            }
            _ => {
                let dictionary = self.dictionary()?;
                dictionary.decode(&vec![false; dictionary.values().len()], true)
            }
        }
    }
}

/// The numbers that a model sees for `array`: itself, or seconds in place of ticks.
pub(super) fn in_model_units<'a>(array: &Arc<Array<'a>>, unit: Unit) -> Result<Arc<Array<'a>>> {
    if matches!(unit, Unit::Number | Unit::Bool) {
        return Ok(array.clone());
    }
    let mut seconds = memory::with_capacity(array.n_rows())?;
    seconds.extend(array.values().map(|n| n.map_or(f64::NAN, |ticks| unit.apply(ticks).to_f64())));
    Ok(Arc::new(Array::new(seconds)))
}

/// Collects a column cell by cell. It stays plain numbers for as long as it can, which spares hashing.
pub enum ColumnBuilder {
    /// Numbers so far, with NaN for a gap.
    Numbers(Vec<f64>),
    /// Any values.
    Dictionary(Dictionary),
}

impl Default for ColumnBuilder {
    fn default() -> Self {
        Self::Numbers(Vec::new())
    }
}

impl ColumnBuilder {
    /// Adds a row.
    #[inline]
    pub fn push(&mut self, value: Option<Value>) -> Result<()> {
        let is_plain = |v: &Value| v.value_type() == ValueType::Number && !v.is_inexact();
        match self {
            Self::Dictionary(dictionary) => dictionary.push(value).map(drop),
            Self::Numbers(numbers) if value.as_ref().is_none_or(is_plain) => {
                memory::reserve(numbers, 1)?;
                numbers.push(value.map_or(f64::NAN, |value| value.to_f64()));
                Ok(())
            }
            Self::Numbers(numbers) => {
                let values = numbers.iter().map(|&number| Value::number(number)).chain([value]);
                *self = Self::Dictionary(Dictionary::of(numbers.len() + 1, values)?);
                Ok(())
            }
        }
    }

    /// Adds a row with the value of the earlier `row`, which need not be looked up again.
    #[inline]
    pub fn repeat(&mut self, row: usize) -> Result<()> {
        match self {
            Self::Dictionary(dictionary) => dictionary.push_index(dictionary.indices()[row]),
            Self::Numbers(numbers) => {
                memory::reserve(numbers, 1).map(|()| numbers.push(numbers[row]))
            }
        }
    }

    /// The column.
    pub fn finish(self) -> Column<'static> {
        match self {
            Self::Numbers(numbers) => Column::of_array(Array::new(numbers), Unit::Number),
            Self::Dictionary(dictionary) => Column::of_dictionary(dictionary),
        }
    }
}
