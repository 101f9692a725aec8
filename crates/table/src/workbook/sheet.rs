//! The cells of a sheet that have a value, each as the text that stands for it.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, BufWriter, Write};

use calamine::{Data, ExcelDateTime};
use tuidao_core::cell::text::trim;
use tuidao_core::{Error, Result, memory};

use crate::expansion::check_size;
use crate::file::{read_failed, temporary_file};
use crate::limits::MAX_SHEET_CELLS;

const ERRORS: [&str; 7] = ["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"];

/// A row and a column, from 0.
pub type Place = (u32, u32);

#[derive(Clone, Copy)]
pub struct Cell {
    pub place: Place,
    start: usize,
    len: usize,
}

#[derive(Clone, Default)]
pub struct Sheet {
    /// In order of their places, after `sort`.
    cells: Vec<Cell>,
    text: String,
    /// The size of the file, which bounds that of the text.
    file_size: u64,
    has_decimal_comma: bool,
    /// One past the last row and the last column.
    end: (u64, u64),
    pub n_errors: usize,
}

/// Fails if a rectangle of `n_cells` passes the limit.
pub fn check_cells(n_cells: u64) -> Result<()> {
    if n_cells <= MAX_SHEET_CELLS {
        return Ok(());
    }
    Err(Error::input(format!("the sheet spans more cells than the limit of {MAX_SHEET_CELLS}"))
        .with_remedy("clear any cells far from the table, or save it as CSV"))
}

impl Sheet {
    pub fn new(file_size: u64, has_decimal_comma: bool) -> Self {
        Self { file_size, has_decimal_comma, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    /// Dates become ISO 8601, and durations and times of day become seconds.
    pub fn push(&mut self, place: Place, value: &Data) -> Result<()> {
        let number = |value: f64| {
            let is_plain = value == 0.0 || (1e-7..1e21).contains(&value.abs());
            let text = if is_plain { value.to_string() } else { format!("{value:e}") };
            if self.has_decimal_comma { text.replace('.', ",") } else { text }
        };
        let text = match value {
            Data::Empty => return Ok(()),
            Data::Int(value) => value.to_string(),
            Data::Float(value) => number(*value),
            Data::Bool(truth) => truth.to_string(),
            // ods has errors as text, and so has a sheet that was pasted from text.
            Data::String(text) if ERRORS.contains(&text.as_str()) => return self.push_error(place),
            // A line break would make the lines' numbers differ from the rows'.
            Data::String(text) => text.replace("\r\n", " ").replace(char::is_control, " "),
            Data::DateTime(time) if time.is_duration() || (0.0..1.0).contains(&time.as_f64()) => {
                number((time.as_f64() * 86_400_000.0).round() / 1000.0)
            }
            Data::DateTime(time) => iso_date(time),
            Data::DateTimeIso(text) => text.trim_end_matches("T00:00:00").into(),
            Data::DurationIso(text) => text
                .parse::<jiff::SignedDuration>()
                .map_or_else(|_| text.clone(), |duration| number(duration.as_secs_f64())),
            Data::Error(_) => return self.push_error(place),
        };
        self.set(place, trim(&text))
    }

    fn push_error(&mut self, place: Place) -> Result<()> {
        self.n_errors += 1;
        self.set(place, "#N/A")
    }

    /// Gives a cell its text. Of several for one place, `sort` keeps the last.
    pub fn set(&mut self, place: Place, text: &str) -> Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        self.end = (self.end.0.max(u64::from(place.0) + 1), self.end.1.max(u64::from(place.1) + 1));
        check_cells(self.end.0.saturating_mul(self.end.1).max(self.cells.len() as u64))?;
        // Many cells can share one long text of the file.
        let bytes = self.text.len() + text.len();
        check_size(self.file_size, (bytes + size_of::<Cell>() * self.cells.len()) as u64)
            .map_err(read_failed)?;
        self.text.try_reserve(text.len()).map_err(|_| Error::OutOfMemory { bytes })?;
        memory::reserve(&mut self.cells, 1)?;
        self.cells.push(Cell { place, start: self.text.len(), len: text.len() });
        self.text.push_str(text);
        Ok(())
    }

    pub fn sort(&mut self) {
        self.cells.sort_unstable_by_key(|cell| (cell.place, std::cmp::Reverse(cell.start)));
        self.cells.dedup_by_key(|cell| cell.place);
    }

    pub fn text(&self, cell: &Cell) -> &str {
        &self.text[cell.start..][..cell.len]
    }

    pub fn find(&self, place: Place) -> Option<Cell> {
        self.cells.binary_search_by_key(&place, |cell| cell.place).ok().map(|at| self.cells[at])
    }

    /// The text at `place`, which is empty if there is none.
    pub fn get(&self, place: Place) -> &str {
        self.find(place).map_or("", |cell| self.text(&cell))
    }

    /// The rows that have values.
    pub fn rows(&self) -> impl Iterator<Item = &[Cell]> {
        self.cells.chunk_by(|a, b| a.place.0 == b.place.0)
    }

    pub fn n_rows(&self) -> u64 {
        self.end.0
    }

    pub fn clear_row(&mut self, row: u32) {
        self.cells.retain(|cell| cell.place.0 != row);
    }

    /// A file with a line for each row, which is blank for an empty one.
    pub fn to_csv(&self) -> Result<File> {
        let file = temporary_file()?;
        let written = self.write_csv(&mut BufWriter::new(&file));
        written.map_err(|source| Error::Io { path: std::env::temp_dir(), source }).map(|()| file)
    }

    fn write_csv(&self, out: &mut impl Write) -> io::Result<()> {
        let left = self.cells.iter().map(|cell| cell.place.1).min().unwrap_or(0);
        let (mut line, mut next_row) = (String::new(), 0);
        for row in self.rows() {
            line.clear();
            line.extend((next_row..row[0].place.0).map(|_| '\n'));
            let mut column = left;
            for cell in row {
                line.extend((column..cell.place.1).map(|_| ','));
                _ = write!(line, "\"{}\"", self.text(cell).replace('"', "\"\""));
                column = cell.place.1;
            }
            line.extend((u64::from(column) + 1..self.end.1).map(|_| ','));
            writeln!(out, "{line}")?;
            next_row = row[0].place.0 + 1;
        }
        out.flush()
    }
}

/// A date in either of Excel's systems. One outside their range stays a number, which a column of dates refuses.
fn iso_date(time: &ExcelDateTime) -> String {
    /// The first day of the year 10,000, counted from 1900.
    const END: f64 = 2_958_466.0;
    if !(0.0..END).contains(&time.as_f64()) {
        return time.as_f64().to_string();
    }
    let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    match (hour, minute, second, milli) {
        (0, 0, 0, 0) => date,
        (.., 0) => format!("{date}T{hour:02}:{minute:02}:{second:02}"),
        _ => format!("{date}T{hour:02}:{minute:02}:{second:02}.{milli:03}"),
    }
}
