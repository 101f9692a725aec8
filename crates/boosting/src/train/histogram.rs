//! The summary of a node's rows: G and H in each bin of each column.

use std::cell::RefCell;
use std::sync::Arc;

use rayon::prelude::*;
use tuidao_core::simd::{prefetch, vectorized};

use super::accumulate::{Buffer, Lane, SLACK, accumulate};
use super::rows::{Piece, Rows};
use super::sums::Sums;
use super::table::{Band, Codes, Column, Spare};

/// The bins of each band. A band of which the tree uses no column is empty.
pub type Histogram = Vec<Cells>;

/// The bins of one band, which go back to it when dropped.
///
/// The allocator would hand blocks this large back to the system, and fault them in again.
pub struct Cells {
    bins: Vec<Sums>,
    spare: Arc<Spare>,
}

impl Cells {
    pub fn zeros(band: &Band) -> Self {
        let mut bins = band.spare.lock().ok().and_then(|mut spare| spare.pop()).unwrap_or_default();
        bins.clear();
        bins.resize(band.n_bins + SLACK, Sums::default());
        Self { bins, spare: band.spare.clone() }
    }

    pub fn unused(band: &Band) -> Self {
        Self { bins: Vec::new(), spare: band.spare.clone() }
    }

    /// Appends the bins of a column to `bytes`, 16 for each.
    pub fn write(&self, column: &Column, bytes: &mut Vec<u8>) {
        let pair = |bin: &Sums| bytemuck::cast::<_, [u8; 16]>([bin.g, bin.h].map(i64::to_le));
        bytes.extend(self.of(column).iter().flat_map(pair));
    }

    /// Takes the bins of a column off the front of `bytes`, and adds them to its own.
    pub fn add(&mut self, column: &Column, bytes: &mut &[u8]) {
        let (own, rest) = bytes.split_at(16 * column.span.len());
        for (bin, &pair) in self.bins[column.span.clone()].iter_mut().zip(own.as_chunks::<16>().0) {
            let [g, h] = bytemuck::cast::<_, [i64; 2]>(pair).map(i64::from_le);
            *bin += Sums { g, h };
        }
        *bytes = rest;
    }

    /// The bins of one of the band's columns; the last holds the missing values.
    pub fn of(&self, column: &Column) -> &[Sums] {
        &self.bins[column.span.clone()]
    }

    /// Turns a parent's bins into those of the sibling of `child`.
    pub fn subtract(&mut self, child: &Self) {
        combine(&mut self.bins, &child.bins, |a, b| a - b);
    }
}

impl Drop for Cells {
    fn drop(&mut self) {
        if let (Ok(mut spare), false) = (self.spare.lock(), self.bins.is_empty()) {
            spare.push(std::mem::take(&mut self.bins));
        }
    }
}

fn combine(own: &mut [Sums], other: &[Sums], operation: impl Fn(Sums, Sums) -> Sums) {
    vectorized(
        #[inline(always)]
        || {
            for (own, &other) in own.iter_mut().zip(other) {
                *own = operation(*own, other);
            }
        },
    );
}

/// The additions below which another thread does not help.
const LEAST_TASK: usize = 1 << 16;

impl Rows {
    /// The histogram of each of `nodes` in the given rising `columns`.
    pub fn histograms(&self, nodes: &[usize], columns: &[usize]) -> Vec<Histogram> {
        let mut lanes = vec![Vec::new(); self.layout.bands.len()];
        for column in columns.iter().map(|&column| &self.layout.columns[column]) {
            lanes[column.band].push(Lane { position: column.lane, first_bin: column.span.start });
        }
        let work =
            nodes.iter().map(|&node| self.nodes[node].n_sampled()).sum::<usize>() * columns.len();
        // Sums are exact, so the size of a task may follow the threads and change no bit.
        let task = match rayon::current_num_threads() {
            1 => usize::MAX,
            threads => (work / (4 * threads)).max(LEAST_TASK),
        };
        let least = if work < LEAST_TASK { usize::MAX } else { 1 };
        let histogram = |&node: &usize| {
            let band = |(band, lanes): (usize, &Vec<Lane>)| {
                self.summarise(&self.nodes[node].sampled, band, lanes, task)
            };
            lanes.par_iter().with_min_len(least).enumerate().map(band).collect()
        };
        nodes.par_iter().with_min_len(least).map(histogram).collect()
    }

    fn summarise(&self, pieces: &[Piece], band: usize, lanes: &[Lane], task: usize) -> Cells {
        thread_local!(static BUFFER: RefCell<Buffer> = RefCell::new(Buffer::new()));
        let own = &self.layout.bands[band];
        if lanes.is_empty() {
            return Cells::unused(own);
        }
        let work = pieces.iter().map(Piece::len).sum::<usize>() * lanes.len();
        if pieces.len() > 1 && work > task.max(16 * own.n_bins) {
            let (first, second) = pieces.split_at(pieces.len() / 2);
            let half = |pieces| self.summarise(pieces, band, lanes, task);
            let (mut first, second) = rayon::join(|| half(first), || half(second));
            combine(&mut first.bins, &second.bins, |a, b| a + b);
            return first;
        }
        let mut cells = Cells::zeros(own);
        if own.is_wide {
            self.add_wide_rows(&mut cells.bins, pieces, band);
        } else {
            BUFFER.with_borrow_mut(|buffer| {
                self.add_rows(&mut cells.bins, pieces, band, lanes, buffer)
            });
        }
        cells
    }

    fn add_rows(
        &self,
        bins: &mut [Sums],
        pieces: &[Piece],
        band: usize,
        lanes: &[Lane],
        buffer: &mut Buffer,
    ) {
        let stride = self.layout.bands[band].stride();
        for (number, piece) in pieces.iter().enumerate() {
            let shard = &self.shards[piece.shard()];
            let (order, mut left) = (&shard.order, piece.range());
            let Codes::Narrow { by_row, .. } = &shard.codes[band] else {
                unreachable!("it is narrow")
            };
            while !left.is_empty() {
                let now = left.start..left.end.min(left.start + buffer.room());
                left.start = now.end;
                let mut ahead = Ahead { rows: self, band, pieces: &pieces[number..], at: now.end };
                let pace = &mut |n_rows| ahead.prefetch(n_rows);
                if piece.len() == order.len() {
                    // A whole shard is in its first order, and needs no gathering.
                    accumulate(
                        bins,
                        lanes,
                        &by_row.as_ref()[now.start * stride..],
                        stride,
                        &shard.sums[now],
                        pace,
                    );
                } else {
                    buffer.gather(&order[now], by_row.as_ref(), stride, &shard.sums);
                    if buffer.room() == 0 {
                        buffer.flush(bins, lanes, stride, pace);
                    }
                }
            }
        }
        buffer.flush(bins, lanes, stride, &mut |_| ());
    }

    fn add_wide_rows(&self, bins: &mut [Sums], pieces: &[Piece], band: usize) {
        for piece in pieces {
            let shard = &self.shards[piece.shard()];
            let Codes::Wide(codes) = &shard.codes[band] else { unreachable!("it is wide") };
            for row in shard.order[piece.range()].iter().map(|&row| usize::from(row)) {
                bins[usize::from(codes[row])] += shard.sums[row];
            }
        }
    }
}

/// The rows of a node that are still to be fetched: from `at` in the first of `pieces`.
struct Ahead<'a> {
    rows: &'a Rows,
    band: usize,
    pieces: &'a [Piece],
    at: usize,
}

impl Ahead<'_> {
    fn prefetch(&mut self, mut n_rows: usize) {
        let stride = self.rows.layout.bands[self.band].stride();
        while let ([piece, later @ ..], 1..) = (self.pieces, n_rows) {
            let shard = &self.rows.shards[piece.shard()];
            let Codes::Narrow { by_row, .. } = &shard.codes[self.band] else { return };
            let (now, by_row) = (self.at..piece.range().end.min(self.at + n_rows), by_row.as_ref());
            for row in shard.order[now.clone()].iter().map(|&row| usize::from(row)) {
                prefetch(by_row, row * stride);
                prefetch(&shard.sums, row);
            }
            (n_rows, self.at) = (n_rows - now.len(), now.end);
            if now.end == piece.range().end {
                (self.pieces, self.at) =
                    (later, later.first().map_or(0, |next| next.range().start));
            }
        }
    }
}
