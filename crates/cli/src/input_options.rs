//! The options that say how to read a table.

use std::path::PathBuf;

use clap::Args;
use tuidao::table::{DateOrder, Reader, Separator};

/// A table, and how to read it.
#[derive(Args)]
#[command(next_help_heading = "Reading (found from the file, unless it is ambiguous)")]
pub struct InputOptions {
    /// A CSV, TSV, space-separated, Excel, ods, Parquet or LIBSVM file, perhaps compressed, or - for standard input
    #[arg(value_name = "DATA", help_heading = None)]
    pub path: PathBuf,
    /// A workbook's sheet, by name or number [default: the first with values]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The first row is data; columns are named 1, 2, 3 and so on
    #[arg(long, conflicts_with = "header")]
    no_header: bool,
    /// The first row holds names, even if they look like data
    #[arg(long)]
    header: bool,
    /// A character, `tab` or `space`
    #[arg(long, value_name = "SEP")]
    separator: Option<Separator>,
    /// The decimal mark: `.` or `,`
    #[arg(long, value_name = "MARK")]
    decimal: Option<char>,
    /// Such as utf-8, gbk or windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The lines above the header
    #[arg(long, value_name = "N")]
    skip_rows: Option<usize>,
    /// The rows that make up the header; the first gives the names
    #[arg(long, value_name = "N", conflicts_with = "no_header")]
    header_rows: Option<usize>,
    /// Take the cells that a row lacks at its end for missing
    #[arg(long)]
    fill_short_rows: bool,
    /// Years of two digits lie in the hundred years from this one
    #[arg(long, value_name = "YEAR")]
    earliest_year: Option<i16>,
    /// dmy, mdy or ymd
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// One more mark of a missing cell; may be repeated
    #[arg(long, value_name = "MARK", allow_hyphen_values = true)]
    missing: Vec<String>,
}

impl InputOptions {
    pub fn reader(&self) -> Reader {
        let reader = Reader::new()
            .header((self.header || self.no_header).then_some(self.header))
            .sheet(self.sheet.clone())
            .separator(self.separator)
            .decimal(self.decimal)
            .skip_rows(self.skip_rows)
            .header_rows(self.header_rows)
            .fill_short_rows(self.fill_short_rows)
            .earliest_year(self.earliest_year)
            .date_order(self.date_order)
            .missing(&self.missing);
        self.encoding.iter().fold(reader, |reader, label| reader.encoding(label))
    }
}

/// A table to learn from, with its columns' types.
#[derive(Args)]
#[command(next_help_heading = "Columns (lists are separated by commas)")]
pub struct ColumnOptions {
    /// Leave these out
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    drop: Vec<String>,
    /// Read these as numbers
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    numbers: Vec<String>,
    /// Read these as categories
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    categories: Vec<String>,
    /// Read these as dates
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    dates: Vec<String>,
    #[command(flatten)]
    pub data: InputOptions,
}

impl ColumnOptions {
    pub fn reader(&self) -> Reader {
        let reader = self.data.reader().drop(&self.drop);
        reader.numbers(&self.numbers).categories(&self.categories).dates(&self.dates)
    }
}
