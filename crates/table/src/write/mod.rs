//! Writing rows of results as CSV, TSV, xlsx or Parquet, in bounded memory.

mod delimited;
#[cfg(feature = "parquet")]
mod parquet;
mod rows;
#[cfg(feature = "workbooks")]
mod xlsx;

use std::io::Write;
use std::path::Path;

use tuidao_core::{Error, Result};

use delimited::DelimitedWriter;
pub use rows::{Cell, CellType, RowWriter};

/// The format of a file of results.
///
/// ```
/// use tuidao_table::{Cell, CellType, OutputFormat};
///
/// let mut bytes = Vec::new();
/// let mut writer = OutputFormat::of_path("scored.csv")?.writer(&mut bytes);
/// writer.begin(&[("zip".into(), CellType::Text), ("score".into(), CellType::Number)])?;
/// writer.write_row(&[Cell::Text("02134"), Cell::Number(0.5)])?;
/// writer.finish()?;
/// drop(writer);
/// assert_eq!(bytes, b"zip,score\n02134,0.5\n");
/// # Ok::<(), tuidao_table::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OutputFormat {
    /// Text with commas. A cell that a spreadsheet would run as a formula gets a leading apostrophe.
    Csv,
    /// The same with tabs.
    Tsv,
    /// An Excel workbook of one sheet, in which text is never a formula or a number.
    #[cfg(feature = "workbooks")]
    Xlsx,
    /// Parquet, compressed with Snappy.
    #[cfg(feature = "parquet")]
    Parquet,
}

impl OutputFormat {
    /// The format that the extension of `path` says, and CSV if it says none.
    ///
    /// Fails if it names a format that cannot be written, such as xls.
    pub fn of_path(path: impl AsRef<Path>) -> Result<Self> {
        const OTHERS: &str =
            "xlsx xlsm xlsb xls ods parquet pq gz zst zip bz2 xz json jsonl arrow feather html pdf";
        let extension = path.as_ref().extension().unwrap_or_default().to_string_lossy();
        match &*extension.to_lowercase() {
            "tsv" | "tab" => Ok(Self::Tsv),
            #[cfg(feature = "workbooks")]
            "xlsx" => Ok(Self::Xlsx),
            #[cfg(feature = "parquet")]
            "parquet" | "pq" => Ok(Self::Parquet),
            name if OTHERS.split(' ').any(|other| other == name) => {
                let xlsx = if cfg!(feature = "workbooks") { ", .xlsx" } else { "" };
                let parquet = if cfg!(feature = "parquet") { ", .parquet" } else { "" };
                Err(Error::parameter(
                    "out",
                    format!("cannot be .{name}; end its name in .csv{xlsx}{parquet} or .tsv"),
                ))
            }
            _ => Ok(Self::Csv),
        }
    }

    /// A writer of this format to `out`. A workbook or Parquet goes by way of a temporary file.
    pub fn writer<'a>(self, out: impl Write + 'a) -> Box<dyn RowWriter + 'a> {
        let out: Box<dyn Write + 'a> = Box::new(out);
        match self {
            Self::Csv => Box::new(DelimitedWriter::new(out, b',')),
            Self::Tsv => Box::new(DelimitedWriter::new(out, b'\t')),
            #[cfg(feature = "workbooks")]
            Self::Xlsx => Box::new(xlsx::XlsxWriter::new(out)),
            #[cfg(feature = "parquet")]
            Self::Parquet => Box::new(parquet::ParquetWriter::new(out)),
        }
    }
}
