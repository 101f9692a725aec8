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
    #[serde(with = "kind_codes")]
    kinds: Vec<ColumnKind>,
    names: Option<Vec<String>>,
    levels: Option<Vec<Vec<AnyLabel>>>,
}

/// Kinds as the numbers 0 and 1, as their names would outweigh the coefficients of a wide model.
mod kind_codes {
    use serde::{Deserialize, Deserializer, Serializer, de};

    use super::ColumnKind;

    pub fn serialize<S: Serializer>(kinds: &[ColumnKind], to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(kinds.iter().map(|&kind| kind as u8))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<ColumnKind>, D::Error> {
        let kind = |code: u8| match code {
            0 => Ok(ColumnKind::Number),
            1 => Ok(ColumnKind::Category),
            _ => Err(de::Error::custom("it has a column of an unknown kind; upgrade tuidao")),
        };
        Vec::deserialize(from)?.into_iter().map(kind).collect()
    }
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

    /// `n_columns` numbers with no names. Fails if there are none.
    pub fn numbers(n_columns: usize) -> Result<Self> {
        Self::new(vec![ColumnKind::Number; n_columns], None)
    }

    /// The same as [`new`](Self::new), with [`levels`](Self::levels).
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

    /// The columns that are categories.
    pub fn category_columns(&self) -> impl Iterator<Item = usize> {
        (0..self.n_columns()).filter(|&column| self.0.kinds[column] == ColumnKind::Category)
    }

    /// Whether any column is a category.
    pub fn has_categories(&self) -> bool {
        self.0.kinds.contains(&ColumnKind::Category)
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
}
