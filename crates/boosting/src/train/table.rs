//! The features as bin numbers.
//!
//! Columns are grouped into bands. A narrow band has up to 64 columns of at most 256 bins, so that
//! one row of it is one cache line. A column of more bins is a wide band by itself.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use tuidao_core::blocks;
use tuidao_core::matrix::Order;
use tuidao_core::prelude::*;
use tuidao_core::simd::{CACHE_LINE, before_cache_line, vectorized};

use super::edges::Bins;
use super::sums::Sums;
use crate::order::{Ladder, key};

/// The most columns in a band.
pub const BAND: usize = 64;

/// The rows that are encoded at once.
const BLOCK: usize = 256;

/// The bins of every column, and where each lies in a table and in a histogram.
pub struct Layout {
    pub columns: Vec<Column>,
    pub bands: Vec<Band>,
}

pub struct Column {
    pub bins: Bins,
    pub band: usize,
    /// Its position among the band's columns.
    pub lane: usize,
    /// Its bins in the band's histogram.
    pub span: Range<usize>,
    /// Its edges, if it is a narrow column of numbers.
    ladder: Option<Ladder>,
}

impl Column {
    /// Writes the bins of up to [`BLOCK`] values of a narrow column.
    fn encode(&self, values: &[f64], codes: &mut [u8]) {
        let Some(ladder) = &self.ladder else {
            return codes
                .iter_mut()
                .zip(values)
                .for_each(|(code, &v)| *code = self.bins.find(v) as u8);
        };
        // The last edge is above all values, so the largest key ranks in the bin for missing ones.
        let mut keys = [0; BLOCK];
        vectorized(
            #[inline(always)]
            || {
                for (own, &value) in keys.iter_mut().zip(values) {
                    *own = if value.is_nan() { i64::MAX } else { key(value) };
                }
            },
        );
        ladder.rank(&keys[..values.len()], codes);
    }
}

pub struct Band {
    pub columns: Range<usize>,
    pub is_wide: bool,
    /// The length of its histogram.
    pub n_bins: usize,
    pub spare: Arc<Spare>,
}

/// Histograms that are no longer in use.
pub type Spare = Mutex<Vec<Vec<Sums>>>;

impl Band {
    /// The bytes from one row to the next.
    pub fn stride(&self) -> usize {
        match self.columns.len().next_multiple_of(8) {
            56 => 64,
            bytes => bytes,
        }
    }
}

impl Layout {
    pub fn new(all: Vec<Bins>) -> Self {
        let (mut columns, mut bands) = (Vec::new(), Vec::<Band>::new());
        for (column, bins) in all.into_iter().enumerate() {
            let (len, is_wide) = (bins.missing() + 1, bins.missing() > 255);
            if is_wide || bands.last().is_none_or(|b| b.is_wide || b.columns.len() == BAND) {
                bands.push(Band {
                    columns: column..column,
                    is_wide,
                    n_bins: 0,
                    spare: Arc::default(),
                });
            }
            let number = bands.len() - 1;
            let band = &mut bands[number];
            let span = band.n_bins..band.n_bins + len;
            let ladder = match &bins {
                Bins::Edges(edges) if !is_wide => {
                    Some(Ladder::new(&edges.iter().map(|&edge| key(edge)).collect::<Vec<_>>()))
                }
                _ => None,
            };
            columns.push(Column { bins, band: number, lane: band.columns.len(), span, ladder });
            band.columns.end += 1;
            // Columns a multiple of 4 KiB apart would have their common bins fight over a cache set.
            band.n_bins += if len % 64 == 0 { len + 4 } else { len };
        }
        Self { columns, bands }
    }

    /// The length of a histogram of all columns.
    pub fn n_bins(&self) -> usize {
        self.bands.iter().map(|band| band.n_bins).sum()
    }

    /// The bins of some `rows` of `x`, band by band. Only rows that are `summed` are laid out by row.
    pub fn encode(&self, x: &Matrix, rows: Range<usize>, summed: bool) -> Vec<Codes> {
        let (n, mut scratch) = (rows.len(), Vec::new());
        let encode_band = |band: &Band| {
            let columns = &self.columns[band.columns.clone()];
            if band.is_wide {
                let values = x.block(rows.clone(), band.columns.clone(), x.order(), &mut scratch);
                return Codes::Wide(
                    values.iter().map(|&v| columns[0].bins.find(v) as u16).collect(),
                );
            }
            let stride = band.stride();
            let mut by_column = vec![0; n * columns.len()];
            let mut by_row = Aligned::zeros(if summed { n * stride } else { 0 });
            for block in blocks::ranges(0..n, BLOCK) {
                let source = rows.start + block.start..rows.start + block.end;
                let values =
                    x.block(source, band.columns.clone(), Order::ColumnMajor, &mut scratch);
                for (column, values) in columns.iter().zip(values.chunks_exact(block.len())) {
                    let codes = &mut by_column[column.lane * n..][block.clone()];
                    column.encode(values, codes);
                    let targets = by_row.as_mut().chunks_exact_mut(stride).skip(block.start);
                    targets.zip(codes).for_each(|(row, code)| row[column.lane] = *code);
                }
            }
            Codes::Narrow { by_row, by_column }
        };
        self.bands.iter().map(encode_band).collect()
    }
}

/// The bins of some rows in one band.
pub enum Codes {
    /// Histograms read whole rows, and partitions one column, so both orders are kept.
    Narrow {
        by_row: Aligned,
        by_column: Vec<u8>,
    },
    Wide(Vec<u16>),
}

/// Bytes that start on a cache line.
pub struct Aligned {
    bytes: Vec<u8>,
    used: Range<usize>,
}

impl Aligned {
    pub fn zeros(len: usize) -> Self {
        let bytes = vec![0; len + CACHE_LINE - 1];
        let start = before_cache_line(&bytes);
        Self { bytes, used: start..start + len }
    }
}

impl AsRef<[u8]> for Aligned {
    fn as_ref(&self) -> &[u8] {
        &self.bytes[self.used.clone()]
    }
}

impl AsMut<[u8]> for Aligned {
    fn as_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[self.used.clone()]
    }
}
