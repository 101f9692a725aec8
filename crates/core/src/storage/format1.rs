//! Format 1, frozen: postcard, which writes a struct's fields in order and without their names.
//!
//! These are the types that the families' own `format1` modules share. No field or variant of any of
//! them may ever be added, removed or moved.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::Result;
use crate::encoding::damaged;
use crate::label::{self, AnyLabel, Class};
use crate::matrix::{self, ColumnKind};

/// Decodes one value from the front of a payload, and leaves the rest in `payload`.
pub fn decode<T: DeserializeOwned>(payload: &mut &[u8]) -> Result<T> {
    let value;
    (value, *payload) = postcard::take_from_bytes(payload).map_err(damaged)?;
    Ok(value)
}

/// Requires that nothing is left of a payload.
pub fn check_spent(payload: &[u8]) -> Result<()> {
    if payload.is_empty() { Ok(()) } else { Err(damaged("bytes follow the model")) }
}

/// A class label or a category's level.
#[derive(Debug, Deserialize)]
pub enum Label {
    /// A boolean.
    Bool(bool),
    /// An integer.
    Integer(i128),
    /// A string.
    Text(String),
}

impl From<Label> for AnyLabel {
    fn from(label: Label) -> Self {
        match label {
            Label::Bool(value) => Self::Bool(value),
            Label::Integer(value) => Self::Integer(value),
            Label::Text(value) => Self::Text(value),
        }
    }
}

fn migrate_labels(labels: Vec<Label>) -> Vec<AnyLabel> {
    labels.into_iter().map(AnyLabel::from).collect()
}

/// A classifier's labels.
#[derive(Debug, Deserialize)]
pub struct Classes(Vec<Label>);

impl Classes {
    /// The present type. Fails unless the labels are distinct, and of the type `C`.
    pub fn migrate<C: Class>(self) -> Result<label::Classes<C>> {
        label::Classes::from_stored(&migrate_labels(self.0)).map_err(crate::Error::Storage)
    }
}

#[derive(Debug, Deserialize)]
enum Kind {
    Number,
    Category,
}

/// A model's columns.
#[derive(Debug, Deserialize)]
pub struct Schema {
    kinds: Vec<Kind>,
    names: Option<Vec<String>>,
    levels: Option<Vec<Vec<Label>>>,
}

impl Schema {
    /// The present type. Fails unless the lists have one length.
    pub fn migrate(self) -> Result<matrix::Schema> {
        let kinds = self.kinds.iter().map(|kind| match kind {
            Kind::Number => ColumnKind::Number,
            Kind::Category => ColumnKind::Category,
        });
        let levels = self.levels.map(|lists| lists.into_iter().map(migrate_labels).collect());
        matrix::Schema::with_levels(kinds.collect(), self.names, levels).map_err(damaged)
    }
}
