//! From a frame's values to the schema of a fit. Summaries merge, so the rows may be on many workers.
//!
//! Text is a category, as is a column that is declared one. Anything else is a number to the model.
//! The one exception is text that can only be a quantity, such as "2024-02-29" or "29.85".

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::column::{Column, Storage};
use super::table::Frame;
use crate::cell::{Value, ValueType, text};
use crate::label::AnyLabel;
use crate::matrix::{ColumnKind, Schema};
use crate::{Error, Result};

/// What the columns of some rows hold.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FrameSummary {
    names: Option<Vec<String>>,
    columns: Vec<ColumnSummary>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct ColumnSummary {
    is_declared_category: bool,
    /// The distinct values in rising order, where the column may be a category.
    values: Vec<Value<'static>>,
    /// The type of any further values, which were not kept.
    other_type: Option<ValueType>,
}

/// The type that values of two types have together.
fn common_type(a: ValueType, b: ValueType) -> ValueType {
    use ValueType::{Bool, Number, Text};
    match (a, b) {
        _ if a == b => a,
        (Bool, Number) | (Number, Bool) => Number,
        _ => Text,
    }
}

fn type_of<'v>(values: impl Iterator<Item = &'v Value<'static>>) -> Option<ValueType> {
    values.map(Value::value_type).reduce(common_type)
}

/// The one type other than text that all of `values` have or spell, marks of a gap aside.
fn spelled_type(values: &[Value<'static>]) -> Option<ValueType> {
    let present = || values.iter().filter(|value| !value.marks_a_gap());
    let texts = || present().filter_map(Value::as_text).map(text::trim);
    let spelled = match type_of(present().filter(|value| value.as_text().is_none())) {
        Some(value_type) => value_type,
        None if Value::parse(texts().next()?, ValueType::Date).is_some() => ValueType::Date,
        None => ValueType::Number,
    };
    if spelled == ValueType::Text || texts().any(|text| Value::parse(text, spelled).is_none()) {
        return None;
    }
    if spelled != ValueType::Number {
        return Some(spelled);
    }
    // Digits alone may be codes. A fraction shows a quantity, and so does a mark of a gap, for which a
    // reader leaves numbers as text. Codes show by leading zeros, or as "1.1" beside "1.10".
    let is_quantity = texts().any(|text| text.contains('.'))
        || values.iter().any(|value| matches!(value, Value::Float(_)) || value.marks_a_gap());
    let is_padded = |text: &str| matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]);
    let distinct: HashSet<&str> = texts().collect();
    let numbers: HashSet<_> = distinct.iter().map(|text| Value::parse(text, spelled)).collect();
    (is_quantity && !texts().any(is_padded) && numbers.len() == distinct.len()).then_some(spelled)
}

impl ColumnSummary {
    fn of(column: &Column) -> Result<Self> {
        let is_declared_category = column.is_declared_category;
        if let Storage::Array(array, unit) = &column.storage
            && !is_declared_category
        {
            let other_type = array.values().flatten().next().map(|_| unit.value_type());
            return Ok(Self { other_type, ..Self::default() });
        }
        let dictionary = column.dictionary()?;
        let other_type = type_of(dictionary.values().iter());
        if !is_declared_category && other_type != Some(ValueType::Text) {
            return Ok(Self { other_type, ..Self::default() });
        }
        let mut values = dictionary.values().to_vec();
        values.sort_unstable();
        Ok(Self { is_declared_category, values, other_type: None })
    }

    fn merge(&mut self, later: Self) {
        self.is_declared_category |= later.is_declared_category;
        self.other_type = self.other_type.into_iter().chain(later.other_type).reduce(common_type);
        self.values.extend(later.values);
        self.values.sort();
        self.values.dedup();
    }

    /// The column's kind, type and levels.
    fn describe(&self) -> Result<(ColumnKind, ValueType, Vec<AnyLabel>)> {
        let level_type = type_of(self.values.iter());
        let quantity = match level_type {
            Some(ValueType::Bool) => level_type,
            _ if self.is_declared_category => None,
            Some(_) => spelled_type(&self.values),
            None => Some(self.other_type.unwrap_or(ValueType::Null)),
        };
        match (quantity, self.other_type) {
            (None, None) => {}
            (Some(found), other)
                if other.is_none_or(|o| common_type(o, found) != ValueType::Text) =>
            {
                return Ok((
                    ColumnKind::Number,
                    common_type(found, other.unwrap_or(found)),
                    vec![],
                ));
            }
            _ => {
                let problem = "x has values of different types in different partitions";
                return Err(Error::input(problem).with_remedy("give the column one type"));
            }
        }
        // The number 1 and the text "1" are one level, as they are in a file.
        let mut spellings = HashSet::new();
        let levels = self.values.iter().map(Value::to_label);
        let levels = match level_type {
            Some(ValueType::Text) => {
                levels.filter(|level| spellings.insert(level.to_string())).collect()
            }
            _ => levels.collect(),
        };
        Ok((ColumnKind::Category, level_type.unwrap_or(ValueType::Text), levels))
    }
}

impl FrameSummary {
    /// Fails if a column holds what no model takes, such as lists.
    pub fn of(frame: &Frame) -> Result<Self> {
        let columns = frame.for_each_column(|_, column| ColumnSummary::of(column))?;
        Ok(Self { names: frame.names.clone(), columns })
    }

    /// Adds the rows of `later`. Fails if it has other columns.
    pub fn merge(&mut self, later: Self) -> Result<()> {
        if (&self.names, self.columns.len()) != (&later.names, later.columns.len()) {
            return Err(Error::input("x has other columns in some partitions than in others"));
        }
        self.columns.iter_mut().zip(later.columns).for_each(|(column, later)| column.merge(later));
        Ok(())
    }

    /// The columns as a fit records them. Fails if there are none.
    pub fn schema(&self) -> Result<Schema> {
        let describe = |(j, column): (usize, &ColumnSummary)| {
            column
                .describe()
                .map_err(|why| why.at_column(j).with_column_names(self.names.as_deref()))
        };
        let (kinds, types, levels): (Vec<_>, Vec<_>, Vec<_>) =
            self.columns.iter().enumerate().map(describe).collect::<Result<_>>()?;
        let levels = kinds.contains(&ColumnKind::Category).then_some(levels);
        Ok(Schema::with_levels(kinds, self.names.clone(), levels)?.with_types(|j| Some(types[j])))
    }
}
