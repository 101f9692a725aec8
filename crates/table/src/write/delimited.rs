//! Results as CSV or TSV.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::{self, Write};

use tuidao_core::{Error, Result};

use super::rows::{Cell, CellType, RowWriter, write_failed};

/// `text`, behind an apostrophe if a spreadsheet would otherwise run it as a formula.
fn escape_formula(text: &str) -> Cow<'_, str> {
    let opens_formula =
        text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
    let is_harmless = text.len() == 1 || text.parse::<f64>().is_ok_and(f64::is_finite);
    if opens_formula && !is_harmless { format!("'{text}").into() } else { text.into() }
}

pub struct DelimitedWriter<W: Write> {
    csv: csv::Writer<W>,
    /// The buffer for one number's text.
    number: String,
}

impl<W: Write> DelimitedWriter<W> {
    pub fn new(out: W, separator: u8) -> Self {
        Self {
            csv: csv::WriterBuilder::new().delimiter(separator).from_writer(out),
            number: String::new(),
        }
    }
}

impl<W: Write> RowWriter for DelimitedWriter<W> {
    fn begin(&mut self, columns: &[(String, CellType)]) -> Result<()> {
        self.write_row(&Vec::from_iter(columns.iter().map(|(name, _)| Cell::Text(name))))
    }

    fn write_row(&mut self, cells: &[Cell]) -> Result<()> {
        for cell in cells {
            self.number.clear();
            match *cell {
                Cell::Text(text) => {
                    self.csv.write_field(&*escape_formula(text)).map_err(csv_failed)?;
                    continue;
                }
                Cell::Number(value) if value.is_nan() => {}
                Cell::Number(value) => _ = write!(self.number, "{value:?}"),
                Cell::Integer(value) => _ = write!(self.number, "{value}"),
            }
            self.csv.write_field(&self.number).map_err(csv_failed)?;
        }
        self.csv.write_record(None::<&[u8]>).map_err(csv_failed)
    }

    fn flush(&mut self) -> Result<()> {
        self.csv.flush().map_err(write_failed)
    }

    fn finish(&mut self) -> Result<()> {
        self.flush()
    }
}

fn csv_failed(error: csv::Error) -> Error {
    write_failed(match error.into_kind() {
        csv::ErrorKind::Io(source) => source,
        other => io::Error::other(format!("{other:?}")),
    })
}

#[cfg(test)]
mod tests {
    use super::escape_formula;

    #[test]
    fn only_formulas_are_changed() {
        for formula in ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", " =A1", "\tx", "-inf"] {
            assert_eq!(escape_formula(formula), format!("'{formula}"));
        }
        for plain in ["-1", "+2.5", "-", "<=50K", "a=b", "是"] {
            assert_eq!(escape_formula(plain), plain);
        }
    }
}
