//! The rows of one or more Parquet files, as the blocks of one table.

use std::collections::HashMap;
use std::fs::File;
use std::path::PathBuf;

use tuidao_core::cell::text::quoted;
use tuidao_core::{Error, Result, parallel};

use super::file::FileReader;
use super::folder::Part;
use super::values::{self, Value};
use crate::block::{Block, ColumnChunk, LineNumbers, ParseMode, ParseOptions};
use crate::file::FileColumns;

pub struct ParquetReader {
    file: FileReader,
    /// Its path, if it is one of a folder's files.
    path: Option<PathBuf>,
    later_parts: std::vec::IntoIter<Part>,
    /// The names of the table's columns, and whether each holds durations, as the first file says.
    names: Vec<String>,
    durations: Vec<bool>,
    durations_as_ticks: bool,
    rows_read: usize,
}

/// Says in which of a folder's files an error lies.
fn in_part(path: Option<&PathBuf>) -> impl Fn(Error) -> Error {
    move |error| {
        path.into_iter().fold(error, |error, path| error.within(path.display().to_string()))
    }
}

fn open_part(part: &Part, durations_as_ticks: bool) -> Result<(FileReader, FileColumns)> {
    let file =
        File::open(&part.path).map_err(|source| Error::Io { path: part.path.clone(), source })?;
    FileReader::open(file, &part.partition, durations_as_ticks).map_err(in_part(Some(&part.path)))
}

impl ParquetReader {
    /// Durations are seconds, unless `durations_as_ticks`.
    pub fn open(file: File, durations_as_ticks: bool) -> Result<(Self, FileColumns)> {
        let (file, columns) = FileReader::open(file, &[], durations_as_ticks)?;
        Ok((Self::new(file, &columns, durations_as_ticks), columns))
    }

    /// The same for a folder's `parts`, which are one or more.
    pub fn open_folder(parts: Vec<Part>, durations_as_ticks: bool) -> Result<(Self, FileColumns)> {
        let (file, mut columns) = open_part(&parts[0], durations_as_ticks)?;
        columns.notes.push(format!("The folder has {} file(s).", parts.len()));
        let mut later_parts = parts.into_iter();
        let path = later_parts.next().map(|first| first.path);
        Ok((Self { path, later_parts, ..Self::new(file, &columns, durations_as_ticks) }, columns))
    }

    fn new(file: FileReader, columns: &FileColumns, durations_as_ticks: bool) -> Self {
        let (names, durations) = (columns.names.clone(), columns.durations.clone());
        let later_parts = Vec::new().into_iter();
        Self { file, path: None, later_parts, names, durations, durations_as_ticks, rows_read: 0 }
    }

    /// The number of rows of the present file.
    pub fn n_rows(&self) -> u64 {
        self.file.n_rows()
    }

    /// Goes on to `part`, which must have the table's columns, in any order.
    fn move_to(&mut self, part: Part, parsing: &ParseOptions) -> Result<()> {
        let (mut file, columns) = open_part(&part, self.durations_as_ticks)?;
        let mut positions: HashMap<&String, usize> = columns.names.iter().zip(0..).collect();
        let refuse = |problem: String| {
            let error =
                Error::input(problem).with_remedy("the files of a folder must be of one table");
            Err(in_part(Some(&part.path))(error))
        };
        let mut order = Vec::new();
        for (j, name) in self.names.iter().enumerate() {
            let Some(at) = positions.remove(name) else {
                return refuse(format!("the first file's column {} is absent", quoted(name)));
            };
            let differs =
                columns.unreadable[at].is_some() || columns.durations[at] != self.durations[j];
            if differs && parsing.reads(j) && file.n_rows() > 0 {
                return refuse(format!(
                    "column {} has another type than in the first file",
                    quoted(name)
                ));
            }
            order.push(at);
        }
        if let Some(name) = positions.into_keys().min() {
            return refuse(format!("column {} is not in the first file", quoted(name)));
        }
        file.reorder(&order);
        (self.file, self.path) = (file, Some(part.path));
        Ok(())
    }

    /// The next rows of the columns that `parsing` does not skip, decoded but not yet parsed.
    pub fn next_raw_block(
        &mut self,
        parsing: &ParseOptions,
    ) -> Result<Option<impl Fn(&ParseOptions) -> Result<Block> + use<>>> {
        let (rows, columns) = loop {
            if let Some(found) =
                self.file.next_rows(parsing).map_err(in_part(self.path.as_ref()))?
            {
                break found;
            }
            let Some(part) = self.later_parts.next() else { return Ok(None) };
            self.move_to(part, parsing)?;
        };
        let (first, names) = (self.rows_read.saturating_add(1), self.names.clone());
        self.rows_read = self.rows_read.saturating_add(rows);

        Ok(Some(move |parsing: &ParseOptions| {
            let mut block = Block::new(parsing, rows);
            block.lines = LineNumbers::run(first, rows);
            let fill = |((chunk, column), name): ((&mut ColumnChunk, &Vec<Value>), &String)| {
                let column = if chunk.mode == ParseMode::Skip { &[][..] } else { column };
                column.iter().zip(first..).try_for_each(|(value, row)| {
                    values::push(chunk, value, row, &parsing.missing)
                        .map_err(|error| error.at_row(row - 1).named(name))
                })
            };
            parallel::try_for_each(block.columns.iter_mut().zip(&columns).zip(&names), 1, fill)?;
            for (at, carried) in &mut block.carried {
                columns[*at].iter().for_each(|value| carried.push(&values::spell(value)));
            }
            Ok(block)
        }))
    }
}
