//! Columns that are carried from a file to its results as text, such as each row's identifier.

use tuidao_core::frame::Names;
use tuidao_core::{Error, Result, memory};

use crate::file::FileColumns;

/// A column's cells as they were written, but for quotes and padding.
///
/// [`Reader::carry`](crate::Reader::carry) asks for one.
#[derive(Clone, Debug, Default)]
pub struct CarriedColumn {
    name: String,
    text: String,
    /// Where each cell ends in `text`.
    ends: Vec<usize>,
}

impl CarriedColumn {
    /// A column of no rows.
    pub(crate) fn named(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// The name in the file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The cell of `row`. Panics outside the column, as indexing does.
    pub fn get(&self, row: usize) -> &str {
        &self.text[row.checked_sub(1).map_or(0, |above| self.ends[above])..self.ends[row]]
    }

    pub(crate) fn push(&mut self, cell: &str) {
        self.text.push_str(cell);
        self.ends.push(self.text.len());
    }

    pub(crate) fn append(&mut self, next: &Self) -> Result<()> {
        let (before, bytes) = (self.text.len(), self.text.len() + next.text.len());
        memory::reserve(&mut self.ends, next.ends.len())?;
        self.text.try_reserve(next.text.len()).map_err(|_| Error::OutOfMemory { bytes })?;
        self.text.push_str(&next.text);
        self.ends.extend(next.ends.iter().map(|end| before + end));
        Ok(())
    }

    /// The cells of `rows`, with an empty one for `None`.
    pub(crate) fn select(&self, rows: impl Iterator<Item = Option<usize>>) -> Self {
        let mut selected = Self::named(&self.name);
        rows.for_each(|row| selected.push(row.map_or("", |row| self.get(row))));
        selected
    }
}

/// The positions of the columns to carry: `identifiers`, and then those that are `named`, each once.
pub(crate) fn positions(
    file_columns: &FileColumns,
    mut identifiers: Vec<usize>,
    named: &[String],
) -> Result<Vec<usize>> {
    identifiers.retain(|&at| file_columns.unreadable[at].is_none());
    let names = Names::new(file_columns.names.clone());
    for name in named {
        let at = names.find(name)?;
        file_columns.check_readable(at)?;
        if !identifiers.contains(&at) {
            identifiers.push(at);
        }
    }
    Ok(identifiers)
}
