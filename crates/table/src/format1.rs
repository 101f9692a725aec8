//! A [`Layout`](crate::Layout) as model files of format 1 hold it.
//!
//! That format writes fields and variants by position, so none may be added, removed or moved.

use serde::Deserialize;
use tuidao_core::cell::LevelMatching;
use tuidao_core::matrix::Schema;
use tuidao_core::storage::{Valid, format1};
use tuidao_core::{Error, Result};

use crate::cell::number;
use crate::file::FileFormat;
use crate::inference::ColumnFormat;
use crate::layout::{self, LayoutColumn, LayoutRecord, SourceFile};
use crate::options;

/// The frozen form of [`crate::Layout`], into which `try_from` turns it.
#[derive(Debug, Deserialize)]
pub struct Layout {
    schema: format1::Schema,
    fields: Vec<Field>,
    file: Option<File>,
    missing: Vec<String>,
}

#[derive(Debug, Deserialize)]
struct Field {
    name: String,
    position: usize,
    reading: Reading,
}

#[derive(Debug, Deserialize)]
enum Reading {
    Number { decimal: Option<Decimal>, unit: String },
    Date { order: Option<DateOrder> },
    Category,
}

#[derive(Debug, Deserialize)]
enum Decimal {
    Point,
    Comma,
}

#[derive(Debug, Deserialize)]
enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

#[derive(Debug, Deserialize)]
struct File {
    origin: Origin,
    has_header: bool,
    width: usize,
}

#[derive(Debug, Deserialize)]
enum Origin {
    Text { encoding: String, separator: char },
    Parquet,
}

impl From<Field> for LayoutColumn {
    fn from(Field { name, position, reading }: Field) -> Self {
        let decimal_mark = |decimal| match decimal {
            Decimal::Point => number::Decimal::Point,
            Decimal::Comma => number::Decimal::Comma,
        };
        let date_order = |order| match order {
            DateOrder::Dmy => options::DateOrder::Dmy,
            DateOrder::Mdy => options::DateOrder::Mdy,
            DateOrder::Ymd => options::DateOrder::Ymd,
        };
        let format = match reading {
            Reading::Number { decimal, unit } => {
                ColumnFormat::Number { decimal: decimal.map(decimal_mark), unit }
            }
            Reading::Date { order } => ColumnFormat::Date { order: order.map(date_order) },
            Reading::Category => ColumnFormat::Category,
        };
        Self { name, position, format }
    }
}

impl From<File> for SourceFile {
    fn from(file: File) -> Self {
        let format = match file.origin {
            Origin::Text { encoding, separator } => FileFormat::Text { encoding, separator },
            Origin::Parquet => FileFormat::Parquet,
        };
        Self { format, has_header: file.has_header, n_columns: file.width }
    }
}

impl TryFrom<Layout> for layout::Layout {
    type Error = Error;

    fn try_from(old: Layout) -> Result<Self> {
        let columns = old.fields.into_iter().map(LayoutColumn::from).collect();
        with_format_1_rules(LayoutRecord {
            source_file: old.file.map(SourceFile::from),
            missing_values: old.missing,
            ..LayoutRecord::new(old.schema.migrate()?, columns)
        })
    }
}

/// [`crate::Layout::from_schema`], for a model of format 1 that was saved without a layout.
pub fn layout_from_schema(schema: &Schema) -> Result<layout::Layout> {
    with_format_1_rules(layout::Layout::from_schema(schema).0.into_inner())
}

/// Later files must give a model the values that it was fitted on, so they are read by its rules.
fn with_format_1_rules(record: LayoutRecord) -> Result<layout::Layout> {
    let record = LayoutRecord {
        earliest_year: Some(1969),
        schema: record.schema.with_matching(|_| LevelMatching::Loose),
        durations_as_ticks: true,
        ..record
    };
    Valid::loaded(record).map(layout::Layout)
}
