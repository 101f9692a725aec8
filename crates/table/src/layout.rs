//! What a saved model keeps of its table, so that a later file is read alike.

use serde::{Deserialize, Serialize};
use tuidao_core::matrix::{ColumnKind, Schema};
use tuidao_core::storage::{Valid, Validate, ensure};
use tuidao_core::{Error, Result};

use crate::ColumnType;
use crate::cell::show;
use crate::judge::Reading;
use crate::names::Names;
use crate::source::{Heading, Origin};

/// The names, types and levels of some columns, with their decimal marks, units, date orders and
/// marks of a missing cell. It comes from [`Table::layout`](crate::Table::layout), and
/// [`Reader::batches`](crate::Reader::batches) reads by it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Layout(pub(crate) Valid<Contents>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Contents {
    schema: Schema,
    pub fields: Vec<Field>,
    pub file: Option<File>,
    pub missing: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Field {
    pub name: String,
    /// Its place among the columns of the first file.
    pub position: usize,
    pub reading: Reading,
}

/// The file from which a layout was made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct File {
    pub origin: Origin,
    pub has_header: bool,
    pub width: usize,
}

impl Validate for Contents {
    fn validate(&self) -> Result<(), String> {
        let (schema, fields) = (&self.schema, &self.fields);
        ensure(fields.len() == schema.n_columns(), "it has not one reading for each column")?;
        let width = self.file.as_ref().map_or(fields.len(), |file| file.width);
        let mut taken = std::collections::HashSet::new();
        for (at, field) in fields.iter().enumerate() {
            let placed = field.position < width && taken.insert(field.position);
            ensure(placed, "a column has no place of its own in the file")?;
            let named = schema.names().is_none_or(|names| names[at] == field.name);
            ensure(named, "a column has two names")?;
            let listed = schema.kinds()[at] == ColumnKind::Category && schema.levels().is_some();
            ensure(field.reading != Reading::Category || listed, "a category has no levels")?;
        }
        Ok(())
    }
}

impl Layout {
    pub(crate) fn new(
        schema: Schema,
        fields: Vec<Field>,
        file: Option<File>,
        missing: Vec<String>,
    ) -> Result<Self> {
        Valid::checked(Contents { schema, fields, file, missing }).map(Self).map_err(Error::input)
    }

    /// The layout of a model that was saved without one.
    ///
    /// If `schema` has no names, a file must have just its columns, in order; they are called "1",
    /// "2" and so on. A category without levels is read as the numbers of its codes.
    pub fn from_schema(schema: &Schema) -> Self {
        let field = |at: usize| {
            let listed = schema.levels().is_some_and(|levels| !levels[at].is_empty());
            Field {
                name: schema
                    .names()
                    .map_or_else(|| (at + 1).to_string(), |names| names[at].clone()),
                position: at,
                reading: match schema.kinds()[at] {
                    ColumnKind::Category if listed => Reading::Category,
                    _ => Reading::Number { decimal: None, unit: String::new() },
                },
            }
        };
        let fields = (0..schema.n_columns()).map(field).collect();
        Self::new(schema.clone(), fields, None, Vec::new()).expect("the fields follow the schema")
    }

    /// The name and type of each column.
    pub fn columns(&self) -> impl ExactSizeIterator<Item = (&str, ColumnType)> + Clone {
        self.0.fields.iter().map(|field| (field.name.as_str(), field.reading.column_type()))
    }

    /// The columns as a model sees them.
    pub fn schema(&self) -> &Schema {
        &self.0.schema
    }

    /// Whether the columns' names are only their places.
    pub(crate) fn is_nameless(&self) -> bool {
        self.schema().names().is_none() || self.0.file.as_ref().is_some_and(|file| !file.has_header)
    }

    /// Where each column is in a file with this heading.
    pub(crate) fn positions(&self, heading: &Heading) -> Result<Vec<usize>> {
        if self.is_nameless() || !heading.has_header {
            return self.positions_by_place(heading.names.len());
        }
        let (fields, names) = (&self.0.fields, Names::new(heading.names.clone()));
        let mut taken = vec![false; heading.names.len()];
        let find = |field: &Field| {
            let (at, name) = (names.find(&field.name)?, show(&field.name));
            if let Some(what) = heading.unreadable[at] {
                return Err(Error::input(format!(
                    "column {name} holds {what}, which cannot be read"
                )));
            }
            if std::mem::replace(&mut taken[at], true) {
                return Err(Error::input(format!(
                    "the file has one column {}, but the model needs two whose names differ only \
                     in letter case or spaces",
                    show(&heading.names[at])
                )));
            }
            Ok(at)
        };
        fields.iter().map(find).collect()
    }

    /// Without names, only a file as wide as the first, or with just these columns, is safe.
    fn positions_by_place(&self, found: usize) -> Result<Vec<usize>> {
        let places: Vec<usize> = self.0.fields.iter().map(|field| field.position).collect();
        let (needed, width) =
            (places.len(), self.0.file.as_ref().map_or(places.len(), |file| file.width));
        if found == width {
            return Ok(places);
        }
        if found == needed {
            let mut sorted = places.clone();
            sorted.sort_unstable();
            return Ok(places
                .iter()
                .map(|place| sorted.partition_point(|other| other < place))
                .collect());
        }
        let all = if width == needed {
            String::new()
        } else {
            format!(", or all {width} of the file it was fitted on")
        };
        Err(Error::input(format!(
            "the file has {found} columns, which are matched by place for want of names; give it \
             the model's {needed}{all}"
        )))
    }
}
