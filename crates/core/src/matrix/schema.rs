//! The names and kinds of a table's columns, which a model keeps and holds later input against.

use serde::{Deserialize, Serialize};

use crate::label::AnyLabel;
use crate::storage::{Valid, Validate, ensure};
use crate::{Error, Result};

/// What the numbers in a column stand for. NaN is a missing value in either kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ColumnKind {
    /// An ordered quantity.
    Number,
    /// A category, as a code 0, 1, 2 and so on.
    Category,
}

/// The columns on which a model was fitted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Schema(Valid<Columns>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Columns {
    kinds: Vec<ColumnKind>,
    names: Option<Vec<String>>,
    levels: Option<Vec<Vec<AnyLabel>>>,
}

impl Validate for Columns {
    fn validate(&self) -> Result<(), String> {
        ensure(!self.kinds.is_empty(), "it has no columns")?;
        let named = self.names.as_ref().map_or(self.kinds.len(), Vec::len);
        ensure(named == self.kinds.len(), "it has not one name for each column")?;
        let listed = self.levels.as_ref().map_or(self.kinds.len(), Vec::len);
        ensure(listed == self.kinds.len(), "it has not one list of levels for each column")
    }
}

impl Schema {
    /// Columns of the given kinds and, optionally, names.
    pub fn new(kinds: Vec<ColumnKind>, names: Option<Vec<String>>) -> Result<Self> {
        Self::with_levels(kinds, names, None)
    }

    /// The same, with [`levels`](Self::levels).
    pub fn with_levels(
        kinds: Vec<ColumnKind>,
        names: Option<Vec<String>>,
        levels: Option<Vec<Vec<AnyLabel>>>,
    ) -> Result<Self> {
        let columns = Valid::checked(Columns { kinds, names, levels });
        columns.map(Self).map_err(|why| Error::input(format!("cannot describe the table: {why}")))
    }

    /// The number of columns.
    pub fn n_columns(&self) -> usize {
        self.0.kinds.len()
    }

    /// The kind of each column.
    pub fn kinds(&self) -> &[ColumnKind] {
        &self.0.kinds
    }

    /// The name of each column, if the table had names.
    pub fn names(&self) -> Option<&[String]> {
        self.0.names.as_deref()
    }

    /// For each column, what its codes 0, 1, 2 and so on stand for, if the table said so.
    pub fn levels(&self) -> Option<&[Vec<AnyLabel>]> {
        self.0.levels.as_deref()
    }

    /// The name of `column`, or `x0`, `x1` and so on if the table had none.
    pub fn name(&self, column: usize) -> String {
        self.names().map_or_else(|| format!("x{column}"), |names| names[column].clone())
    }

    /// Requires input of `found` columns to be as wide as this schema.
    pub fn check_width(&self, found: usize) -> Result<()> {
        let expected = self.n_columns();
        if found == expected {
            return Ok(());
        }
        Err(Error::input(format!("x has {found} columns, but the model was fitted on {expected}")))
    }

    /// Requires `x` to have these columns. Names, kinds and levels count where both sides state them.
    pub fn check_matches(&self, x: &super::Matrix) -> Result<()> {
        self.check_width(x.ncols())?;
        if let Some((column, found, expected)) = first_difference(x.names(), self.names()) {
            return Err(Error::input(format!(
                "column {column} of x is {found:?}, but the model was fitted with {expected:?} \
                 there; give the same columns in the same order"
            )));
        }
        if let Some((column, found, expected)) = first_difference(x.kinds(), Some(self.kinds())) {
            return Err(Error::input(format!(
                "column {column} of x is a {found:?}, but the model was fitted with a {expected:?} \
                 there"
            )));
        }
        if let Some((column, ..)) = first_difference(x.levels(), self.levels()) {
            return Err(Error::input(format!(
                "column {column} of x codes its categories otherwise than the model; use the model's levels"
            )));
        }
        Ok(())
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
