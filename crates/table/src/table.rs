//! A table in memory, and its account of how it was read.

use std::fmt::{self, Write};

use tuidao_core::cell::text::quoted;
use tuidao_core::frame::Names;
use tuidao_core::label::AnyLabel;
use tuidao_core::matrix::{AsMatrix, ColumnKind, Matrix, Order, Schema, ValueType};
use tuidao_core::storage::Valid;
use tuidao_core::{Error, Remedy, Result, Spelling};
use unicode_width::UnicodeWidthStr;

use crate::block::LineNumbers;
use crate::carried::CarriedColumn;
use crate::cell::number::Decimal;
use crate::file::FileFormat;
use crate::inference::ColumnFormat;
use crate::layout::{LayoutColumn, LayoutRecord, SourceFile};
use crate::message::Note;
use crate::{ColumnType, Layout, Separator};

/// The named, typed columns of a file. It displays as an account of how they were read.
#[derive(Clone)]
pub struct Table {
    pub(crate) columns: Vec<Column>,
    pub(crate) indexed_features: Option<Matrix<'static>>,
    pub(crate) left_out: Vec<(String, String)>,
    /// For each of `left_out`, the setting that would have it read otherwise.
    pub(crate) left_out_remedies: Vec<Option<Remedy>>,
    /// The names of all the file's columns.
    pub(crate) names: Names,
    pub(crate) lines: LineNumbers,
    pub(crate) file_format: FileFormat,
    pub(crate) has_header: bool,
    pub(crate) width: usize,
    pub(crate) missing: Vec<String>,
    pub(crate) earliest_year: Option<i16>,
    pub(crate) notes: Vec<String>,
    /// The name and the place of each identifier.
    pub(crate) identifiers: Vec<(String, usize)>,
    pub(crate) carried: Vec<CarriedColumn>,
}

/// One column of a [`Table`].
#[derive(Clone, Debug)]
pub struct Column {
    pub(crate) name: String,
    /// Its place among the file's columns.
    pub(crate) position: usize,
    pub(crate) format: ColumnFormat,
    pub(crate) value_type: ValueType,
    pub(crate) values: Vec<f64>,
    pub(crate) levels: Vec<AnyLabel>,
    pub(crate) n_missing: usize,
    pub(crate) notes: Vec<Note>,
}

impl Column {
    pub(crate) fn of_numbers(name: &str, position: usize, values: Vec<f64>) -> Self {
        Self {
            name: name.into(),
            position,
            format: ColumnFormat::Number { decimal: None, unit: String::new() },
            value_type: ValueType::Number,
            n_missing: values.iter().filter(|value| value.is_nan()).count(),
            values,
            levels: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// The name, which no other column of the table has.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the values stand for.
    pub fn column_type(&self) -> ColumnType {
        self.format.column_type()
    }

    /// A number, a date in seconds since 1970 UTC, or a category's code for each row. NaN is missing.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The values, without a copy.
    pub fn into_values(self) -> Vec<f64> {
        self.values
    }

    /// What the codes 0, 1, 2 and so on stand for, in sorted order. Empty unless it is a category.
    pub fn levels(&self) -> &[AnyLabel] {
        &self.levels
    }

    /// Whether it is a number that holds durations or times of day, in seconds.
    pub fn is_duration(&self) -> bool {
        self.value_type == ValueType::Duration
    }

    /// The number of missing cells.
    pub fn n_missing(&self) -> usize {
        self.n_missing
    }
}

impl Table {
    pub(crate) fn with_indexed_features(
        columns: Vec<Column>,
        features: Matrix<'static>,
        lines: LineNumbers,
        file_format: FileFormat,
    ) -> Self {
        Self {
            names: Names::new(columns.iter().map(|column| column.name.clone()).collect()),
            width: columns.len(),
            columns,
            indexed_features: Some(features),
            left_out: Vec::new(),
            left_out_remedies: Vec::new(),
            lines,
            file_format,
            has_header: true,
            missing: Vec::new(),
            earliest_year: None,
            notes: Vec::new(),
            identifiers: Vec::new(),
            carried: Vec::new(),
        }
    }

    /// The features of a LIBSVM file, each named by its index. They are sparse unless an eighth of
    /// the cells are stored. The [`columns`](Self::columns) are then only "label" and perhaps "qid".
    pub fn indexed_features(&self) -> Option<&Matrix<'static>> {
        self.indexed_features.as_ref()
    }

    /// The number of rows, which is at least one.
    pub fn n_rows(&self) -> usize {
        self.lines.len()
    }

    /// The columns that were not left out, in the file's order.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The columns, without a copy.
    pub fn into_columns(self) -> Vec<Column> {
        self.columns
    }

    /// The column of exactly this name, or else the one that differs only in letter case and spaces.
    ///
    /// The error lists near names, or says why the column was left out.
    pub fn column(&self, name: &str) -> Result<&Column> {
        let position = self.names.find(name)?;
        let found = self.columns.binary_search_by_key(&position, |column| column.position);
        found.map(|at| &self.columns[at]).map_err(|_| {
            let at = self.left_out.iter().position(|out| out.0 == self.names.get(position));
            let reason = at.map_or("empty", |at| &self.left_out[at].1);
            let error = Error::input(format!("column {} was left out ({reason})", quoted(name)));
            at.and_then(|at| self.left_out_remedies[at].clone())
                .into_iter()
                .fold(error, Error::with_remedy)
        })
    }

    /// The line of the file on which `row` starts, from 1; for Parquet, the row's number from 1.
    ///
    /// Panics outside the table, as indexing does.
    pub fn line(&self, row: usize) -> usize {
        self.lines.get(row)
    }

    /// The name of each column that was left out, and the reason; that of a dropped one is "dropped".
    pub fn left_out(&self) -> &[(String, String)] {
        &self.left_out
    }

    /// The columns that the reader was asked to [`carry`](crate::Reader::carry), identifiers first.
    pub fn carried(&self) -> &[CarriedColumn] {
        &self.carried
    }

    /// What was done to the file as a whole, such as skipping a title or a row of totals.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The named columns, borrowed, with their names, kinds and levels. A date is a number there.
    ///
    /// Fails if a name is unknown or repeated, or if there is none.
    pub fn matrix(&self, names: &[impl AsRef<str>]) -> Result<Matrix<'_>> {
        let columns = self.select(names)?;
        let values = columns.iter().map(|column| column.values()).collect();
        Matrix::from_slices(values, Order::ColumnMajor)?.with_schema(&schema(&columns)?)
    }

    /// What it takes to read the named columns alike from a later file. Fails as
    /// [`matrix`](Self::matrix) does.
    pub fn layout(&self, names: &[impl AsRef<str>]) -> Result<Layout> {
        let columns = self.select(names)?;
        let field = |column: &&Column| LayoutColumn {
            name: column.name.clone(),
            position: column.position,
            format: column.format.clone(),
        };
        let record = LayoutRecord {
            source_file: Some(SourceFile {
                format: self.file_format.clone(),
                has_header: self.has_header,
                n_columns: self.width,
            }),
            missing_values: self.missing.clone(),
            earliest_year: self.earliest_year,
            identifiers: self.identifiers.clone(),
            ..LayoutRecord::new(schema(&columns)?, columns.iter().map(field).collect())
        };
        Valid::checked(record).map(Layout).map_err(Error::input)
    }

    /// The [`matrix`](Self::matrix) and the [`layout`](Self::layout) of the named columns or, in a LIBSVM
    /// file, of its features.
    #[doc(hidden)]
    pub fn model_input(&self, names: &[impl AsRef<str>]) -> Result<(Matrix<'_>, Layout)> {
        match self.indexed_features() {
            Some(x) => Ok((x.as_matrix()?, Layout::from_schema(&x.schema()?))),
            None => Ok((self.matrix(names)?, self.layout(names)?)),
        }
    }

    /// What the table displays, with the settings that it names written by `spell`.
    pub fn account(&self, spell: &Spelling) -> String {
        let mut text = String::new();
        _ = self.write_account(&mut text, &|remedy| remedy.spelled(spell));
        text
    }

    fn select(&self, names: &[impl AsRef<str>]) -> Result<Vec<&Column>> {
        let mut taken = vec![false; self.width];
        let select = |name: &str| {
            let column = self.column(name)?;
            if std::mem::replace(&mut taken[column.position], true) {
                return Err(Error::input(format!("column {} is asked for twice", quoted(name))));
            }
            Ok(column)
        };
        names.iter().map(AsRef::as_ref).map(select).collect()
    }
}

fn schema(columns: &[&Column]) -> Result<Schema> {
    let kind = |column: &&Column| match column.format {
        ColumnFormat::Category => ColumnKind::Category,
        _ => ColumnKind::Number,
    };
    Schema::with_levels(
        columns.iter().map(kind).collect(),
        Some(columns.iter().map(|column| column.name.clone()).collect()),
        Some(columns.iter().map(|column| column.levels.clone()).collect()),
    )
    .map(|schema| schema.with_types(|j| Some(columns[j].value_type)))
}

fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// The type and whatever else was found, as in "number, in €, decimal comma, 3 missing".
impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_account(f, &Remedy::to_string)
    }
}

impl Column {
    fn write_account(&self, f: &mut dyn Write, spell: &dyn Fn(&Remedy) -> String) -> fmt::Result {
        const LISTED: usize = 4;
        write!(f, "{}", self.column_type())?;
        match &self.format {
            ColumnFormat::Number { decimal, unit } => {
                match unit.as_str() {
                    "" => {}
                    "%" => write!(f, ", 1% is 0.01")?,
                    unit => write!(f, ", in {unit}")?,
                }
                if *decimal == Some(Decimal::Comma) {
                    write!(f, ", decimal comma")?;
                }
            }
            ColumnFormat::Date { order: Some(order) } => write!(f, ", order {order}")?,
            ColumnFormat::Date { order: None } => {}
            ColumnFormat::Category => {
                let label = |label: &AnyLabel| match label {
                    AnyLabel::Text(text) => quoted(text),
                    other => other.to_string(),
                };
                let listed: Vec<String> = self.levels.iter().take(LISTED).map(label).collect();
                let more = if self.levels.len() > LISTED { ", …" } else { "" };
                let count = counted(self.levels.len(), "level", "levels");
                write!(f, ", {count} ({}{more})", listed.join(", "))?;
            }
        }
        if self.n_missing > 0 {
            write!(f, ", {} missing", self.n_missing)?;
        }
        self.notes.iter().try_for_each(|note| write!(f, "; {}", note.spelled(spell)))
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_account(f, &Remedy::to_string)
    }
}

impl Table {
    fn write_account(&self, f: &mut dyn Write, spell: &dyn Fn(&Remedy) -> String) -> fmt::Result {
        let rows = counted(self.n_rows(), "row", "rows");
        let n_columns = self.indexed_features().map_or(self.columns.len(), Matrix::ncols);
        write!(f, "{rows} and {} from ", counted(n_columns, "column", "columns"))?;
        match &self.file_format {
            FileFormat::Libsvm => write!(f, "LIBSVM text, named by their indices, and:")?,
            FileFormat::Workbook => write!(f, "a workbook.")?,
            FileFormat::Parquet => write!(f, "Parquet.")?,
            FileFormat::Text { encoding, separator } => {
                let header = if self.has_header { "" } else { ", with no header" };
                write!(f, "{encoding} text, separated by {}{header}.", Separator(*separator))?;
            }
        }
        self.notes.iter().try_for_each(|note| write!(f, "\n{note}"))?;

        let read = self.columns.iter().map(|column| {
            let mut text = String::new();
            _ = column.write_account(&mut text, spell);
            (&column.name, text)
        });
        let left_out =
            self.left_out.iter().zip(&self.left_out_remedies).map(|((name, why), remedy)| {
                (
                    name,
                    Note { text: format!("left out: {why}"), remedy: remedy.clone() }
                        .spelled(spell),
                )
            });
        let printable =
            |(name, text): (&String, _)| (name.replace(char::is_control, "\u{fffd}"), text);
        let entries: Vec<(String, String)> = read.chain(left_out).map(printable).collect();
        let widest = entries.iter().map(|entry| entry.0.width()).max().unwrap_or(0).min(32);
        entries.iter().try_for_each(|(name, text)| {
            write!(f, "\n  {name}{}  {text}", " ".repeat(widest.saturating_sub(name.width())))
        })
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Table({} × {})", self.n_rows(), self.columns.len())
    }
}
