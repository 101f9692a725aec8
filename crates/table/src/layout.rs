//! What a saved model keeps of its table, so that a later file is read alike.

use serde::{Deserialize, Serialize};
use tuidao_core::cell::spelling::fold;
use tuidao_core::frame::Names;
use tuidao_core::matrix::{ColumnKind, Schema, ValueType};
use tuidao_core::storage::{Valid, Validate, ensure};
use tuidao_core::{Error, Result};

use crate::exclude::is_identifier_name;
use crate::file::{FileColumns, FileFormat};
use crate::inference::ColumnFormat;
use crate::options::{ColumnType, is_earliest_year};

/// The names, types and levels of some columns, with their decimal marks, units, date orders and
/// marks of a missing cell. It comes from [`Table::layout`](crate::Table::layout), and
/// [`Reader::batches`](crate::Reader::batches) reads by it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Layout(pub(crate) Valid<LayoutRecord>);

/// Model files hold this record with its field names, and those of the types in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct LayoutRecord {
    pub schema: Schema,
    pub columns: Vec<LayoutColumn>,
    pub source_file: Option<SourceFile>,
    pub missing_values: Vec<String>,
    pub earliest_year: Option<i16>,
    /// Whether Parquet's durations are their stored ticks, and not seconds, as in format 1.
    pub durations_as_ticks: bool,
    /// The name and the place of each identifier in the first file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub identifiers: Vec<(String, usize)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct LayoutColumn {
    pub name: String,
    /// Its place among the columns of the first file.
    pub position: usize,
    pub format: ColumnFormat,
}

/// The file from which a layout was made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SourceFile {
    pub format: FileFormat,
    pub has_header: bool,
    pub n_columns: usize,
}

impl Validate for LayoutRecord {
    fn validate(&self) -> Result<(), String> {
        let (schema, columns) = (&self.schema, &self.columns);
        ensure(columns.len() == schema.n_columns(), "it has not one format for each column")?;
        let width = self.source_file.as_ref().map_or(columns.len(), |file| file.n_columns);
        let mut taken = std::collections::HashSet::new();
        for (at, column) in columns.iter().enumerate() {
            let placed = column.position < width && taken.insert(column.position);
            ensure(placed, "a column has no place of its own in the file")?;
            let named = schema.names().is_none_or(|names| names[at] == column.name);
            ensure(named, "a column has two names")?;
            let listed = schema.kinds()[at] == ColumnKind::Category && schema.levels().is_some();
            ensure(column.format != ColumnFormat::Category || listed, "a category has no levels")?;
        }
        ensure(self.earliest_year.is_none_or(is_earliest_year), "its earliest year is out of range")
    }
}

impl LayoutRecord {
    /// Columns of no known file, with the default rules.
    pub fn new(schema: Schema, columns: Vec<LayoutColumn>) -> Self {
        Self {
            schema,
            columns,
            source_file: None,
            missing_values: Vec::new(),
            earliest_year: None,
            durations_as_ticks: false,
            identifiers: Vec::new(),
        }
    }
}

impl Layout {
    /// The layout of a model that was saved without one.
    ///
    /// If `schema` has no names, a file must have just its columns, in order; they are called "1",
    /// "2" and so on. A category without levels is read as the numbers of its codes.
    pub fn from_schema(schema: &Schema) -> Self {
        let column = |at: usize| {
            let listed = schema.has_levels(at) && schema.levels().is_some();
            LayoutColumn {
                name: schema
                    .names()
                    .map_or_else(|| (at + 1).to_string(), |names| names[at].clone()),
                position: at,
                format: match schema.kinds()[at] {
                    ColumnKind::Category if listed => ColumnFormat::Category,
                    _ if schema.value_type(at) == Some(ValueType::Date) => {
                        ColumnFormat::Date { order: None }
                    }
                    _ => ColumnFormat::Number { decimal: None, unit: String::new() },
                },
            }
        };
        let columns = (0..schema.n_columns()).map(column).collect();
        let record = Valid::checked(LayoutRecord::new(schema.clone(), columns));
        Self(record.expect("the columns follow the schema"))
    }

    /// The name and type of each column.
    pub fn columns(&self) -> impl ExactSizeIterator<Item = (&str, ColumnType)> + Clone {
        self.0.columns.iter().map(|column| (column.name.as_str(), column.format.column_type()))
    }

    /// The columns as a model sees them.
    pub fn schema(&self) -> &Schema {
        &self.0.schema
    }

    /// The cells that were declared missing, beside the usual marks.
    pub fn missing_values(&self) -> &[String] {
        &self.0.missing_values
    }

    /// Whether the columns' names are only their places.
    pub(crate) fn is_nameless(&self) -> bool {
        self.schema().names().is_none()
            || self.0.source_file.as_ref().is_some_and(|file| !file.has_header)
    }

    /// Where each column is in a file with these columns.
    pub(crate) fn positions(&self, file_columns: &FileColumns) -> Result<Vec<usize>> {
        if self.is_nameless() || !file_columns.has_header {
            return self.positions_by_place(file_columns.names.len());
        }
        let names = Names::new(file_columns.names.clone());
        let positions = names.find_all(self.0.columns.iter().map(|column| &column.name))?;
        positions.iter().try_for_each(|&at| file_columns.check_readable(at)).map(|()| positions)
    }

    /// Where the identifiers are in a file with these columns, of which the layout's are at `used`.
    pub(crate) fn identifier_positions(
        &self,
        file_columns: &FileColumns,
        used: &[usize],
    ) -> Vec<usize> {
        let (names, known) = (&file_columns.names, &self.0.identifiers);
        let is_as_wide =
            self.0.source_file.as_ref().is_some_and(|file| file.n_columns == names.len());
        let by_place = self.is_nameless() || !file_columns.has_header;
        let is_known = |at: usize| match by_place {
            true => is_as_wide && known.iter().any(|&(_, place)| place == at),
            false => known.iter().any(|(name, _)| fold(name) == fold(&names[at])),
        };
        let is_identifier =
            |&at: &usize| (is_known(at) || is_identifier_name(&names[at])) && !used.contains(&at);
        (0..names.len()).filter(is_identifier).collect()
    }

    /// Without names, only a file as wide as the first, or with just these columns, is safe.
    pub(crate) fn positions_by_place(&self, found: usize) -> Result<Vec<usize>> {
        let places: Vec<usize> = self.0.columns.iter().map(|column| column.position).collect();
        let (needed, width) =
            (places.len(), self.0.source_file.as_ref().map_or(places.len(), |file| file.n_columns));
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
            "the data has {found} columns, which are matched by place for want of names"
        ))
        .with_remedy(format!("give it the model's {needed}{all}")))
    }
}
