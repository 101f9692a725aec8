//! Results as an Excel workbook.

use std::io::{self, Seek, Write};

use rust_xlsxwriter::{Format, Workbook, XlsxError};
use tuidao_core::{Error, Result};
use unicode_width::UnicodeWidthStr;

use super::rows::{Cell, CellType, RowWriter, write_failed};
use crate::file::temporary_file;

/// Excel keeps this many digits of a number.
const MAX_DIGITS: usize = 15;

pub struct XlsxWriter<W> {
    out: W,
    book: Workbook,
    columns: Vec<(String, CellType)>,
    /// The widest cell of each column so far, in characters.
    widths: Vec<usize>,
    n_rows: u32,
}

impl<W: Write> XlsxWriter<W> {
    pub fn new(out: W) -> Self {
        Self { out, book: Workbook::new(), columns: Vec::new(), widths: Vec::new(), n_rows: 0 }
    }
}

fn failed(error: XlsxError) -> Error {
    let limit = match error {
        XlsxError::IoError(source) => return write_failed(source),
        XlsxError::RowColumnLimitError => "1,048,575 rows and 16,384 columns",
        XlsxError::MaxStringLengthExceeded => "32,767 characters in a cell",
        other => return write_failed(io::Error::other(other.to_string())),
    };
    Error::input(format!("a workbook holds at most {limit}")).with_remedy("write CSV or Parquet")
}

/// The number that shows as `text` again, if there is one, and its decimals.
fn exact_number(text: &str) -> Option<(f64, usize)> {
    let value = text.parse::<f64>().ok().filter(|value| value.is_finite())?;
    let decimals = text.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let n_digits =
        text.trim_start_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count();
    let fits = n_digits.max(decimals) <= MAX_DIGITS;
    (fits && format!("{value:.decimals$}") == text).then_some((value, decimals))
}

impl<W: Write> RowWriter for XlsxWriter<W> {
    fn begin(&mut self, columns: &[(String, CellType)]) -> Result<()> {
        let sheet = self.book.add_worksheet_with_constant_memory().map_err(failed)?;
        for (at, (name, _)) in columns.iter().enumerate() {
            let at = at.try_into().unwrap_or(u16::MAX);
            sheet
                .write_string_with_format(0, at, name, &Format::new().set_bold())
                .map_err(failed)?;
        }
        sheet.set_freeze_panes(1, 0).map_err(failed)?;
        self.widths = columns.iter().map(|(name, _)| name.width()).collect();
        self.columns = columns.into();
        Ok(())
    }

    fn write_row(&mut self, cells: &[Cell]) -> Result<()> {
        self.n_rows += 1;
        let (sheet, row) = (self.book.worksheet_from_index(0).map_err(failed)?, self.n_rows);
        for (at, (&cell, (_, cell_type))) in cells.iter().zip(&self.columns).enumerate() {
            let column = at as u16;
            match cell {
                Cell::Text("") => continue,
                Cell::Number(value) if value.is_nan() => continue,
                Cell::Number(value) => sheet.write_number(row, column, value),
                Cell::Integer(value) => match exact_number(&value.to_string()) {
                    Some((number, _)) => sheet.write_number(row, column, number),
                    None => sheet.write_string(row, column, value.to_string()),
                },
                Cell::Text(text) => {
                    self.widths[at] = self.widths[at].max(text.width());
                    match (*cell_type == CellType::NumericText)
                        .then(|| exact_number(text))
                        .flatten()
                    {
                        Some((number, decimals @ 1..)) if text.ends_with('0') => {
                            let format =
                                Format::new().set_num_format(format!("0.{}", "0".repeat(decimals)));
                            sheet.write_number_with_format(row, column, number, &format)
                        }
                        Some((number, _)) => sheet.write_number(row, column, number),
                        None => sheet.write_string(row, column, text),
                    }
                }
            }
            .map_err(failed)?;
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        let sheet = self.book.worksheet_from_index(0).map_err(failed)?;
        for (at, width) in self.widths.iter().enumerate() {
            sheet.set_column_width(at as u16, (width + 2).clamp(10, 70) as f64).map_err(failed)?;
        }
        let mut file = temporary_file()?;
        self.book.save_to_writer(&file).map_err(failed)?;
        file.rewind()
            .and_then(|()| io::copy(&mut file, &mut self.out))
            .map(drop)
            .map_err(write_failed)
    }
}
