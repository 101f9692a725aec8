//! The summary of a node's rows: G and H in each bin of each column.

use std::cell::RefCell;

use rayon::prelude::*;
use tuidao_core::simd::{prefetch, vectorized};

use super::accumulate::{Buffer, Lane, SLACK, accumulate};
use super::rows::{Members, Piece, Rows};
use super::sums::Sums;
use super::table::{Codes, Column};

/// The bins of each band. A band of which the tree uses no column is empty.
pub struct Histogram(Vec<Vec<Sums>>);

impl Histogram {
    /// The bins of one column; the last holds the missing values.
    pub fn of(&self, column: &Column) -> &[Sums] {
        &self.0[column.band][column.span.clone()]
    }

    /// Turns a parent's histogram into that of the sibling of `child`.
    pub fn subtract(&mut self, child: &Self) {
        for (own, child) in self.0.iter_mut().zip(&child.0) {
            combine(own, child, |a, b| a - b);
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

/// The cells of work below which another thread does not help.
const LEAST_TASK: usize = 1 << 16;

impl Rows<'_> {
    /// The histogram of each of `nodes` in the given rising `columns`.
    pub fn histograms(&self, nodes: &[&Members], columns: &[usize]) -> Vec<Histogram> {
        let mut lanes = vec![Vec::new(); self.layout.bands.len()];
        for column in columns.iter().map(|&column| &self.layout.columns[column]) {
            lanes[column.band].push(Lane { position: column.lane, first_bin: column.span.start });
        }
        let cells = nodes.iter().map(|node| node.n_sampled()).sum::<usize>() * columns.len();
        // Sums are exact, so the size of a task may follow the threads and change no bit.
        let task = match rayon::current_num_threads() {
            1 => usize::MAX,
            threads => (cells / (4 * threads)).max(LEAST_TASK),
        };
        let least = if cells < LEAST_TASK { usize::MAX } else { 1 };
        let histogram = |node: &&Members| {
            let band = |(band, lanes): (usize, &Vec<Lane>)| {
                self.summarise(&node.sampled, band, lanes, task)
            };
            Histogram(lanes.par_iter().with_min_len(least).enumerate().map(band).collect())
        };
        nodes.par_iter().with_min_len(least).map(histogram).collect()
    }

    fn summarise(&self, pieces: &[Piece], band: usize, lanes: &[Lane], task: usize) -> Vec<Sums> {
        thread_local!(static BUFFER: RefCell<Buffer> = RefCell::new(Buffer::new()));
        if lanes.is_empty() {
            return Vec::new();
        }
        let n_bins = self.layout.bands[band].n_bins;
        let cells = pieces.iter().map(Piece::len).sum::<usize>() * lanes.len();
        if pieces.len() > 1 && cells > task.max(16 * n_bins) {
            let (first, second) = pieces.split_at(pieces.len() / 2);
            let half = |pieces| self.summarise(pieces, band, lanes, task);
            let (mut first, second) = rayon::join(|| half(first), || half(second));
            combine(&mut first, &second, |a, b| a + b);
            return first;
        }
        let mut bins = vec![Sums::default(); n_bins + SLACK];
        if self.layout.bands[band].is_wide {
            self.add_wide_rows(&mut bins, pieces, band);
        } else {
            BUFFER.with_borrow_mut(|buffer| self.add_rows(&mut bins, pieces, band, lanes, buffer));
        }
        bins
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
    rows: &'a Rows<'a>,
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
