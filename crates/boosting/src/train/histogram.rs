//! The summary of a node's rows: G and H in each bin of each column.

use std::cell::RefCell;

use rayon::prelude::*;
use tuidao_core::simd::vectorized;

use super::accumulate::{Buffer, Lane, RUN, SLACK, accumulate};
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
        BUFFER.with_borrow_mut(|buffer| self.add_rows(&mut bins, pieces, band, lanes, buffer));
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
        for piece in pieces {
            let shard = &self.shards[piece.shard()];
            let mut chosen = &shard.order[piece.range()];
            match &shard.codes[band] {
                Codes::Wide(codes) => {
                    for row in chosen.iter().map(|&row| usize::from(row)) {
                        bins[usize::from(codes[row])] += shard.sums[row];
                    }
                }
                Codes::Narrow { by_row, .. } if chosen.len() == shard.sums.len() => {
                    for (rows, sums) in
                        by_row.as_ref().chunks(RUN * stride).zip(shard.sums.chunks(RUN))
                    {
                        accumulate(bins, lanes, rows, stride, sums);
                    }
                }
                Codes::Narrow { by_row, .. } => {
                    while !chosen.is_empty() {
                        let (now, later) = chosen.split_at(chosen.len().min(buffer.room()));
                        buffer.gather(now, by_row.as_ref(), stride, &shard.sums);
                        if buffer.room() == 0 {
                            buffer.flush(bins, lanes, stride);
                        }
                        chosen = later;
                    }
                }
            }
        }
        if buffer.room() < RUN {
            buffer.flush(bins, lanes, stride);
        }
    }
}
