//! Dictionary encoding: the distinct cells of a column, numbered in the order of the file.
//!
//! Each block starts a dictionary afresh, so all cells share one string, and a short one is
//! compared as two integers.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use tuidao_core::{Error, Result, memory};

use crate::stats::Occurrence;

#[derive(Default)]
pub struct Dictionary {
    cells: String,
    entries: Vec<Entry>,
    /// Positions in `entries`.
    table: HashTable<u32>,
    hasher: RandomState,
}

struct Entry {
    ends: (u64, u64),
    hash: u64,
    start: usize,
    len: usize,
    line: usize,
    count: usize,
}

/// The first and last bytes of a cell. With its length, they are all of it up to 16 bytes.
///
/// An array would be copied as one vector, which stalls on its two fresh stores.
#[inline]
fn ends(cell: &[u8]) -> (u64, u64) {
    if let (Some(first), Some(last)) = (cell.first_chunk(), cell.last_chunk()) {
        (u64::from_le_bytes(*first), u64::from_le_bytes(*last))
    } else if let (Some(first), Some(last)) = (cell.first_chunk(), cell.last_chunk()) {
        (u32::from_le_bytes(*first).into(), u32::from_le_bytes(*last).into())
    } else if let (Some(&first), Some(&last)) = (cell.first(), cell.last()) {
        (u16::from_le_bytes([first, last]).into(), cell[cell.len() / 2].into())
    } else {
        (0, 0)
    }
}

impl Dictionary {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The size of the distinct cells.
    pub fn text_bytes(&self) -> usize {
        self.cells.len()
    }

    /// Makes room for all the cells of `other`.
    pub fn reserve_for(&mut self, other: &Self) -> Result<()> {
        memory::reserve(&mut self.entries, other.len())?;
        let has_room = self.cells.try_reserve(other.cells.len()).is_ok()
            && self.table.try_reserve(other.len(), |&at| self.entries[at as usize].hash).is_ok();
        let bytes = self.cells.len() + other.cells.len();
        if has_room { Ok(()) } else { Err(Error::OutOfMemory { bytes }) }
    }

    /// Counts a cell, and returns its number.
    pub fn add(&mut self, seen: Occurrence) -> usize {
        let at = self.number(seen.cell, seen.line);
        self.entries[at].count += seen.count;
        at
    }

    /// Counts cells with their lines, and appends their numbers to `numbers`.
    #[inline(never)]
    pub fn extend<'a>(
        &mut self,
        cells: impl ExactSizeIterator<Item = (&'a str, usize)>,
        numbers: &mut Vec<f64>,
    ) {
        let done = numbers.len();
        numbers.resize(done + cells.len(), 0.0);
        for (number, (cell, line)) in numbers[done..].iter_mut().zip(cells) {
            *number = f64::from(self.number(cell, line) as u32);
        }
        // Counting in a loop of its own lets the processor overlap the look-ups.
        numbers[done..].iter().for_each(|&at| self.entries[at as u32 as usize].count += 1);
    }

    #[inline(always)]
    fn number(&mut self, cell: &str, line: usize) -> usize {
        let (bytes, len) = (cell.as_bytes(), cell.len());
        let ends = ends(bytes);
        let hash = if len <= 16 { self.hasher.hash_one(ends) } else { self.hasher.hash_one(bytes) };
        let this = &*self;
        let found = this.table.find(hash, move |&at| {
            let entry = &this.entries[at as usize];
            (entry.ends, entry.len) == (ends, len) && (len <= 16 || this.holds_long(entry, cell))
        });
        match found {
            Some(&at) => at as usize,
            None => self.insert(cell, line, ends, hash),
        }
    }

    /// Kept out of line, so that the test of a short cell is small enough to be inlined.
    #[inline(never)]
    fn holds_long(&self, entry: &Entry, cell: &str) -> bool {
        self.cell(entry) == cell
    }

    #[inline(never)]
    fn insert(&mut self, cell: &str, line: usize, ends: (u64, u64), hash: u64) -> usize {
        let at = self.entries.len();
        self.entries.push(Entry {
            ends,
            hash,
            start: self.cells.len(),
            len: cell.len(),
            line,
            count: 0,
        });
        self.cells.push_str(cell);
        self.table.insert_unique(hash, at as u32, |&at| self.entries[at as usize].hash);
        at
    }

    fn cell(&self, entry: &Entry) -> &str {
        &self.cells[entry.start..][..entry.len]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Occurrence<'_>> + Clone {
        let seen = |entry: &Entry| Occurrence {
            cell: self.cell(entry),
            line: entry.line,
            count: entry.count,
        };
        self.entries.iter().map(seen)
    }

    /// How often `cell` occurs, by a search through all entries.
    pub fn count(&self, cell: &str) -> usize {
        self.iter().find(|seen| seen.cell == cell).map_or(0, |seen| seen.count)
    }
}
