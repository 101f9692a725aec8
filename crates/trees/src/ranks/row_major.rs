//! A second copy of the ranks, row after row, for the small nodes of a wide table.
//!
//! The rows of a small node lie far apart, so reading a column loads a cache line for each of them,
//! and the next feature needs other lines. Here a row's ranks lie side by side. They are loaded
//! once, and then serve every feature of the node and of all nodes below it.

use tuidao_core::simd::CACHE_LINE;
use tuidao_core::{memory, parallel};

use super::column::{Cells, Column};
use crate::sample::Sample;

/// The bytes of a core's second-level cache.
const CACHE_BYTES: usize = 1 << 19;

pub struct RowMajorRanks {
    /// Ends in spare bytes, so that every cell can be read as four.
    bytes: Vec<u8>,
    row_len: usize,
    /// Where each column starts in a row, and the mask of its bits among the four bytes there.
    fields: Vec<(usize, u32)>,
    /// The largest node that reads this copy. Its rows fit the cache, and are so far apart that
    /// they seldom share a cache line of a column.
    pub max_rows: usize,
}

impl RowMajorRanks {
    /// Copies `columns` of `n` rows, unless the rows are too short, long or few to repay the memory,
    /// or there is no memory for it.
    pub fn new(columns: &[Column], n: usize) -> Option<Self> {
        let (mut fields, mut row_len) = (Vec::with_capacity(columns.len()), 0);
        for column in columns {
            let width = match column.cells {
                Cells::Byte(_) => 1,
                Cells::Short(_) => 2,
                Cells::Long(_) => 4,
                Cells::Sparse(..) => return None,
            };
            fields.push((row_len, u32::MAX >> (32 - 8 * width)));
            row_len += width;
        }
        let max_rows = (CACHE_BYTES / (row_len + CACHE_LINE)).min(n / 16);
        if row_len < CACHE_LINE || max_rows < 64 {
            return None;
        }
        let mut bytes = memory::zeros(n * row_len + 3).ok()?;
        let blocks = bytes[..n * row_len].chunks_mut(CACHE_LINE * row_len);
        parallel::for_each(blocks.enumerate(), 1, |(block, bytes)| {
            for (column, &(offset, _)) in columns.iter().zip(&fields) {
                let places = bytes.chunks_exact_mut(row_len).map(|row| &mut row[offset..]);
                let first = block * CACHE_LINE;
                match &column.cells {
                    Cells::Byte(cells) => write(places, &cells[first..], u8::to_le_bytes),
                    Cells::Short(cells) => write(places, &cells[first..], u16::to_le_bytes),
                    Cells::Long(cells) => write(places, &cells[first..], u32::to_le_bytes),
                    Cells::Sparse(..) => {}
                }
            }
        });
        Some(Self { bytes, row_len, fields, max_rows })
    }

    /// Writes the cell of each of `samples` in `feature` to `out`.
    pub fn gather(&self, feature: usize, samples: &[Sample], out: &mut [u32]) {
        let (offset, mask) = self.fields[feature];
        let (bytes, row_len) = (&self.bytes[offset..], self.row_len);
        for (out, sample) in out.iter_mut().zip(samples) {
            let at = sample.row as usize * row_len;
            *out = u32::from_le_bytes(bytes[at..at + 4].try_into().expect("four bytes")) & mask;
        }
    }
}

fn write<'a, C: Copy, const N: usize>(
    places: impl Iterator<Item = &'a mut [u8]>,
    cells: &[C],
    to_bytes: impl Fn(C) -> [u8; N],
) {
    places.zip(cells).for_each(|(place, &cell)| place[..N].copy_from_slice(&to_bytes(cell)));
}
