//! Building histograms from the rows of nodes, in parallel over nodes, feature groups and rows.

use std::cell::RefCell;

use tuidao_core::parallel;
use tuidao_core::simd::prefetch;

use super::accumulate::{ColumnSlot, GatherBuffer, accumulate};
use super::binned::BinCodes;
use super::fixed_point::GradientPair;
use super::histogram::{GroupHistogram, Histogram};
use super::shards::{RowRun, ShardedRows};
use super::sparse_histogram::SparseHistogram;
use crate::Result;

/// The additions below which another thread does not help.
const MIN_TASK_WORK: usize = 1 << 16;

/// A row of a sparse group takes about as long as this many additions in a dense one.
const SPARSE_ROW_WORK: usize = 32;

impl ShardedRows {
    /// The histogram of each of `nodes` in the given rising `columns`.
    pub fn histograms(&self, nodes: &[usize], columns: &[usize]) -> Result<Vec<Histogram>> {
        let mut slots = vec![Vec::new(); self.layout.groups.len()];
        for column in self.layout.dense_columns(columns) {
            slots[column.group]
                .push(ColumnSlot { position: column.position, first_bin: column.span.start });
        }
        let width = slots.iter().map(Vec::len).sum::<usize>()
            + SPARSE_ROW_WORK * self.layout.n_sparse_groups();
        let work = nodes
            .iter()
            .map(|&node| self.nodes[node].n_sampled())
            .sum::<usize>()
            .saturating_mul(width);
        // Sums are exact, so the size of a task may follow the threads and change no bit.
        let task = match rayon::current_num_threads() {
            1 => usize::MAX,
            threads => (work / (4 * threads)).max(MIN_TASK_WORK),
        };
        let min_len = if work < MIN_TASK_WORK { usize::MAX } else { 1 };
        let histogram = |&node: &usize| {
            let group = |(group, slots): (usize, &Vec<ColumnSlot>)| {
                self.group_histogram(&self.nodes[node].sampled, group, slots, task)
            };
            parallel::try_map(slots.iter().enumerate(), min_len, group)
        };
        parallel::try_map(nodes, min_len, histogram)
    }

    fn group_histogram(
        &self,
        runs: &[RowRun],
        group: usize,
        slots: &[ColumnSlot],
        task: usize,
    ) -> Result<GroupHistogram> {
        thread_local!(static BUFFER: RefCell<GatherBuffer> = RefCell::new(GatherBuffer::new()));
        let features = &self.layout.groups[group];
        if slots.is_empty() && !features.is_sparse() {
            return Ok(GroupHistogram::unused(features));
        }
        let work = runs.iter().map(RowRun::len).sum::<usize>()
            * if features.is_sparse() { SPARSE_ROW_WORK } else { slots.len() };
        // Each half needs a histogram of its own, which pays only for many additions to each bin.
        if runs.len() > 1 && work > task.max(16 * features.n_bins) {
            let (first, second) = runs.split_at(runs.len() / 2);
            let half = |runs| self.group_histogram(runs, group, slots, task);
            let (first, second) = parallel::join(|| half(first), || half(second));
            let mut both = first?;
            both.add(&second?);
            return Ok(both);
        }
        if features.is_sparse() {
            let rows = runs.iter().flat_map(|run| {
                let shard = &self.shards[run.shard()];
                let BinCodes::Sparse(codes) = &shard.codes[group] else {
                    unreachable!("it is sparse")
                };
                shard.order[run.range()]
                    .iter()
                    .map(|&row| (codes.of(row.into()), shard.sums[usize::from(row)]))
            });
            let mut histogram = GroupHistogram::unused(features);
            histogram.sparse = Some(SparseHistogram::of(features, rows)?);
            return Ok(histogram);
        }
        let mut histogram = GroupHistogram::zeros(features)?;
        if features.is_wide {
            self.add_wide_rows(&mut histogram.bins, runs, group);
        } else {
            BUFFER.with_borrow_mut(|buffer| {
                self.add_rows(&mut histogram.bins, runs, group, slots, buffer)
            });
        }
        Ok(histogram)
    }

    fn add_rows(
        &self,
        bins: &mut [GradientPair],
        runs: &[RowRun],
        group: usize,
        slots: &[ColumnSlot],
        buffer: &mut GatherBuffer,
    ) {
        let stride = self.layout.groups[group].stride();
        for (number, run) in runs.iter().enumerate() {
            let shard = &self.shards[run.shard()];
            let (order, mut rest) = (&shard.order, run.range());
            let BinCodes::Narrow { by_row, .. } = &shard.codes[group] else {
                unreachable!("it is narrow")
            };
            while !rest.is_empty() {
                let chunk = rest.start..rest.end.min(rest.start + buffer.remaining());
                rest.start = chunk.end;
                let mut prefetcher =
                    Prefetcher { rows: self, group, runs: &runs[number..], at: chunk.end };
                let prefetch_next = &mut |n_rows| prefetcher.prefetch(n_rows);
                if run.len() == order.len() {
                    // A whole shard is still in row order, and needs no gathering.
                    accumulate(
                        bins,
                        slots,
                        &by_row.as_ref()[chunk.start * stride..],
                        stride,
                        &shard.sums[chunk],
                        prefetch_next,
                    );
                } else {
                    buffer.gather(&order[chunk], by_row.as_ref(), stride, &shard.sums);
                    if buffer.remaining() == 0 {
                        buffer.flush(bins, slots, stride, prefetch_next);
                    }
                }
            }
        }
        buffer.flush(bins, slots, stride, &mut |_| ());
    }

    fn add_wide_rows(&self, bins: &mut [GradientPair], runs: &[RowRun], group: usize) {
        for run in runs {
            let shard = &self.shards[run.shard()];
            let BinCodes::Wide(codes) = &shard.codes[group] else { unreachable!("it is wide") };
            for row in shard.order[run.range()].iter().map(|&row| usize::from(row)) {
                bins[usize::from(codes[row])] += shard.sums[row];
            }
        }
    }
}

/// The rows of a node that are still to be fetched: from `at` in the first of `runs`.
struct Prefetcher<'a> {
    rows: &'a ShardedRows,
    group: usize,
    runs: &'a [RowRun],
    at: usize,
}

impl Prefetcher<'_> {
    fn prefetch(&mut self, mut n_rows: usize) {
        let stride = self.rows.layout.groups[self.group].stride();
        while let ([run, later @ ..], 1..) = (self.runs, n_rows) {
            let shard = &self.rows.shards[run.shard()];
            let BinCodes::Narrow { by_row, .. } = &shard.codes[self.group] else { return };
            let (chunk, by_row) = (self.at..run.range().end.min(self.at + n_rows), by_row.as_ref());
            for row in shard.order[chunk.clone()].iter().map(|&row| usize::from(row)) {
                prefetch(by_row, row * stride);
                prefetch(&shard.sums, row);
            }
            (n_rows, self.at) = (n_rows - chunk.len(), chunk.end);
            if chunk.end == run.range().end {
                (self.runs, self.at) = (later, later.first().map_or(0, |next| next.range().start));
            }
        }
    }
}
