//! What is known of a file before its rows are read: its format, and its columns.

use std::collections::HashSet;
use std::io;

use serde::{Deserialize, Serialize};
use tuidao_core::cell::spelling::tidy;
use tuidao_core::cell::text::quoted;
use tuidao_core::{Error, Result};

/// What kind of file a table came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileFormat {
    Text {
        encoding: String,
        separator: char,
    },
    Parquet,
    Libsvm,
    /// A sheet, which is read as CSV text.
    Workbook,
}

impl FileFormat {
    /// Places `error` at `line`, which for Parquet is a row counted from 1.
    pub fn locate(&self, error: Error, line: usize) -> Error {
        match self {
            Self::Text { .. } | Self::Libsvm | Self::Workbook => error.at_line(line as u64),
            Self::Parquet => error.at_row(line - 1),
        }
    }

    pub fn separator(&self) -> Option<char> {
        match self {
            Self::Text { separator, .. } => Some(*separator),
            Self::Workbook => Some(','),
            Self::Parquet | Self::Libsvm => None,
        }
    }
}

/// A column that holds the index of a data frame.
#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(feature = "parquet"), expect(dead_code))]
pub enum Index {
    Named,
    Nameless,
}

/// What a header or a Parquet footer says of the columns.
pub struct FileColumns {
    /// Distinct, and none empty.
    pub names: Vec<String>,
    pub has_header: bool,
    /// The columns whose cell in the header is empty.
    pub unnamed: Vec<bool>,
    /// The columns that the file itself calls an index.
    pub index: Vec<Option<Index>>,
    /// The columns that the file itself calls categories.
    pub categorical: Vec<bool>,
    /// The columns that the file itself calls durations or times of day.
    pub durations: Vec<bool>,
    /// For each column that cannot be read, what it holds.
    pub unreadable: Vec<Option<&'static str>>,
    pub notes: Vec<String>,
}

impl FileColumns {
    pub fn new(header: Option<Vec<String>>, width: usize) -> Self {
        let has_header = header.is_some();
        let given = header.unwrap_or_else(|| (1..=width).map(|at| at.to_string()).collect());
        let mut names: Vec<String> = given.iter().map(|name| tidy(name)).collect();
        let unnamed = names.iter().map(String::is_empty).collect();
        let mut taken: HashSet<String> = names.iter().cloned().collect();
        let (mut seen, mut notes) = (HashSet::new(), Vec::new());
        for (name, at) in names.iter_mut().zip(1..) {
            if !name.is_empty() && seen.insert(name.clone()) {
                continue;
            }
            let mut new =
                if name.is_empty() { format!("column {at}") } else { format!("{name} {at}") };
            while !taken.insert(new.clone()) {
                new.push('_');
            }
            if !name.is_empty() {
                notes.push(format!("Column {at} repeats a name, and is called {}.", quoted(&new)));
            }
            *name = new;
        }
        let (index, unreadable) = (vec![None; width], vec![None; width]);
        Self {
            names,
            has_header,
            unnamed,
            categorical: vec![false; width],
            durations: vec![false; width],
            index,
            unreadable,
            notes,
        }
    }

    /// Requires that the column at `position` holds values of a type that can be read.
    pub fn check_readable(&self, position: usize) -> Result<()> {
        let Some(what) = self.unreadable[position] else { return Ok(()) };
        Err(Error::input(format!("cannot read the {what}")).named(&self.names[position]))
    }
}

/// A file with no name, which vanishes when it is closed.
pub fn temporary_file() -> Result<std::fs::File> {
    tempfile::tempfile().map_err(|source| Error::Io { path: std::env::temp_dir(), source })
}

pub fn read_failed(error: io::Error) -> Error {
    Error::input(format!("cannot read the table: {error}"))
}
