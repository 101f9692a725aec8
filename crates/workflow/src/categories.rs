//! The categories that an encoder saw in each column.

use serde::{Deserialize, Serialize};
use tuidao_core::cell::LevelMatching;
use tuidao_core::prelude::*;
use tuidao_core::storage::{Valid, Validate, ensure, ensure_finite};
use tuidao_core::{blocks, check};

use crate::columns::map_columns;
use crate::{Error, Result, format1};

/// What an encoder does with a category that the fit did not see. All but the first are scikit-learn's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum HandleUnknown {
    /// It goes the way of a missing value; in ordinal encoding, to `unknown_value` if that is set.
    #[default]
    Auto,
    /// It is an error. So is a missing value, if the fit saw none.
    Error,
    /// One-hot encoding gives all zeros.
    Ignore,
    /// One-hot encoding counts it as infrequent where that column exists, and else gives all zeros.
    InfrequentIfExist,
    /// Ordinal encoding gives `unknown_value`. So it does for a missing value, if the fit saw none.
    UseEncodedValue,
}

/// The distinct values of each encoded column, in the rows of positive weight.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Categories(Valid<Record>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Record {
    schema: Schema,
    /// In rising order; `None` for a column that is passed on as it is.
    values: Vec<Option<Vec<f64>>>,
    has_gaps: Vec<bool>,
}

impl Record {
    /// The levels of the encoded columns are matched as `matching` says.
    fn new(
        schema: Schema,
        values: Vec<Option<Vec<f64>>>,
        has_gaps: Vec<bool>,
        matching: LevelMatching,
    ) -> Self {
        let is_encoded = |j| matches!(values.get(j), Some(Some(_)));
        let schema =
            schema.with_matching(|j| if is_encoded(j) { matching } else { Default::default() });
        Self { schema, values, has_gaps }
    }
}

impl Validate for Record {
    fn validate(&self) -> Result<(), String> {
        let p = self.schema.n_columns();
        ensure(self.values.len() == p && self.has_gaps.len() == p, "its columns do not agree")?;
        self.values.iter().flatten().try_for_each(|values| {
            ensure_finite("categories", values, values.len())?;
            ensure(values.is_sorted_by(|a, b| a < b), "its categories are not in order")
        })
    }
}

impl Categories {
    /// Also gives, for each column, Σw of each category and then of the gaps, if there are any.
    ///
    /// Without `columns`, those of kind category are encoded; or all, if `x` states no kinds.
    pub(crate) fn learn(
        x: &Matrix,
        weights: &Weights,
        columns: Option<&[usize]>,
        handle_unknown: HandleUnknown,
        monitor: &Monitor,
    ) -> Result<(Self, Vec<Vec<f64>>)> {
        let by_kind = |j: usize| x.kinds().is_none_or(|kinds| kinds[j] == ColumnKind::Category);
        let mut encoded: Vec<bool> =
            (0..x.ncols()).map(|j| columns.is_none() && by_kind(j)).collect();
        for &j in columns.unwrap_or_default() {
            check::require("columns", j, j < x.ncols(), &format!("below {}", x.ncols()))?;
            encoded[j] = true;
        }
        let found = map_columns(x, weights, monitor, |j, column| {
            if !encoded[j] {
                return Ok(((None, false), Vec::new()));
            }
            let gaps = Some(column.missing).filter(|&weight| weight > 0.0);
            let (values, mut counts): (Vec<f64>, Vec<f64>) = column.tally().into_iter().unzip();
            counts.extend(gaps);
            Ok(((Some(values), gaps.is_some()), counts))
        })?;
        let ((values, has_gaps), counts) = found.into_iter().unzip();
        let matching = match handle_unknown {
            HandleUnknown::Auto => LevelMatching::KeepingUnseen,
            _ => LevelMatching::Exact,
        };
        Ok((Self(Valid::fitted(Record::new(x.schema()?, values, has_gaps, matching))?), counts))
    }

    /// These categories, with `schema` in place of their own, which it extends.
    pub(crate) fn with_schema(self, schema: Schema) -> Result<Self> {
        Valid::fitted(Record { schema, ..self.0.into_inner() }).map(Self)
    }

    /// The columns of the fit.
    pub fn schema(&self) -> &Schema {
        &self.0.schema
    }

    /// The values of `column` in rising order, or `None` if it is not encoded.
    pub fn values(&self, column: usize) -> Option<&[f64]> {
        self.0.values.get(column)?.as_deref()
    }

    /// Whether `column` is encoded and had missing values, which count as its last category.
    pub fn has_gaps(&self, column: usize) -> bool {
        self.0.has_gaps.get(column) == Some(&true)
    }

    pub(crate) fn from_format_1(old: format1::Categories) -> Result<Self> {
        let format1::Categories { schema, values, has_gaps } = old;
        Valid::loaded(Record::new(schema.migrate()?, values, has_gaps, LevelMatching::Exact))
            .map(Self)
    }

    /// Names the first cell of an encoded column for which `is_known(column, value)` fails.
    pub(crate) fn check_known(
        &self,
        x: impl AsMatrix,
        is_known: impl Fn(usize, f64) -> bool + Sync,
    ) -> Result<()> {
        let x = x.as_matrix_like(self.schema())?;
        self.schema().check_columns(&x)?;
        let check_block = |rows: std::ops::Range<usize>| {
            let scratch = &mut Vec::new();
            x.rows(rows.clone(), scratch).chunks_exact(x.ncols()).zip(rows).try_for_each(
                |(values, row)| {
                    self.check_row_known(values, &is_known).map_err(|error| error.at_row(row))
                },
            )
        };
        blocks::summarise(x.nrows(), blocks::rows_for(1 << 14, x.ncols()), check_block, |(), ()| ())
    }

    /// The same for one row.
    pub(crate) fn check_row_known(
        &self,
        row: &[f64],
        is_known: impl Fn(usize, f64) -> bool,
    ) -> Result<()> {
        match (0..row.len()).find(|&j| self.values(j).is_some() && !is_known(j, row[j])) {
            None => Ok(()),
            Some(column) => Err(Error::input("x has an unknown category")
                .at_row(0)
                .at_column(column)
                .with_column_names(self.schema().names())
                .with_remedy("the fit did not see it")),
        }
    }

    /// The place of `value` among the categories of `column`, if the fit saw it.
    #[inline]
    pub(crate) fn index(&self, column: usize, value: f64) -> Option<usize> {
        let values = self.values(column)?;
        if value.is_nan() {
            return self.has_gaps(column).then_some(values.len());
        }
        // A code is nearly always its own place.
        if values.get(value as usize) == Some(&value) {
            return Some(value as usize);
        }
        values.binary_search_by(|seen| seen.total_cmp(&(value + 0.0))).ok()
    }

    /// The value of a category; NaN for the missing one.
    pub(crate) fn value(&self, column: usize, index: usize) -> f64 {
        self.values(column).and_then(|values| values.get(index)).map_or(f64::NAN, |&value| value)
    }

    /// What a category stands for: its level if the table had levels, else its value.
    pub(crate) fn name(&self, column: usize, index: usize) -> String {
        let value = self.value(column, index);
        let levels = self.schema().levels_of(column);
        match levels.get(value as usize).filter(|_| value >= 0.0 && value.fract() == 0.0) {
            Some(level) => level.to_string(),
            None if value.is_nan() => "(missing)".into(),
            None => value.to_string(),
        }
    }
}
