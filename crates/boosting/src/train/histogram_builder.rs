//! Building histograms from the rows of nodes, a feature group at a time, in parallel over many rows.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use tuidao_core::parallel;
use tuidao_core::simd::prefetch;

use super::accumulate::{GatherBuffer, accumulate};
use super::binned::{BinCodes, FeatureGroup};
use super::bundles::{ColumnSlot, RowLayout};
use super::fixed_point::GradientPair;
use super::histogram::{GroupHistogram, PendingHistogram};
use super::shards::{RowRun, ShardedRows};
use super::sparse_histogram::SparseHistogram;
use crate::Result;

/// The additions below which another thread does not help.
const MIN_TASK_WORK: usize = 1 << 16;

/// A row of a sparse group takes about as long as this many additions in a dense one.
const SPARSE_ROW_WORK: usize = 32;

/// With so many additions to each bin, every thread can afford histograms of its own.
const TALL: usize = 8;

impl ShardedRows {
    /// The histogram of each of `nodes` in the given rising `columns`.
    pub fn histograms(
        &self,
        nodes: &[usize],
        columns: &[usize],
    ) -> Result<Vec<PendingHistogram<'_>>> {
        let of_group = |(group, row_layout): (&FeatureGroup, &RowLayout)| {
            let Range { start, end } = group.columns;
            let [first, last] =
                [start, end].map(|at| columns.partition_point(|&column| column < at));
            match group {
                _ if first == last || group.is_sparse() => Vec::new(),
                _ if group.is_wide => vec![ColumnSlot { position: 0, first_bin: 0 }],
                _ => row_layout.slots(columns[first..last].iter().map(|column| column - start)),
            }
        };
        let slots: Arc<[_]> =
            self.layout.groups.iter().zip(&*self.row_layouts).map(of_group).collect();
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
        let bins = rayon::current_num_threads() * self.layout.n_bins() * nodes.len();
        if work > TALL * bins && self.layout.n_sparse() == 0 {
            return self.histograms_by_shards(nodes, &slots, task);
        }
        let histogram = |&node: &usize| {
            let pending = |group: usize| {
                let (runs, slots) = (&self.nodes[node].sampled, slots.clone());
                Box::new(move || self.group_histogram(runs, group, &slots[group], task)) as _
            };
            (0..slots.len()).map(pending).collect()
        };
        Ok(nodes.iter().map(histogram).collect())
    }

    /// The same, where each thread starts on the shards whose gradients it wrote. Lines of memory that two
    /// threads share have to be fetched from the other's cache for each tree. What is left is to add the parts.
    fn histograms_by_shards(
        &self,
        nodes: &[usize],
        slots: &[Vec<ColumnSlot>],
        task: usize,
    ) -> Result<Vec<PendingHistogram<'_>>> {
        let n_shards =
            self.shards.iter().rposition(|shard| shard.set == 0).map_or(1, |last| last + 1);
        let n_parts = rayon::current_num_threads().min(n_shards);
        let of_part = |part: usize| {
            let of_group = |at: usize| {
                let (runs, group) =
                    (&self.nodes[nodes[at / slots.len()]].sampled, at % slots.len());
                let [start, end] = [part, part + 1].map(|part| {
                    runs.partition_point(|run| run.shard() < part * n_shards / n_parts)
                });
                self.group_histogram(&runs[start..end], group, &slots[group], task)
            };
            parallel::try_map(0..nodes.len() * slots.len(), 1, of_group).map(Vec::into_iter)
        };
        let mut parts = parallel::try_map(0..n_parts, 1, of_part)?;
        let mut next = || {
            let mut terms = Vec::from_iter(parts.iter_mut().filter_map(Iterator::next));
            Box::new(move || {
                let mut sum = terms.swap_remove(0);
                terms.iter().for_each(|term| sum.add(term));
                Ok(sum)
            }) as _
        };
        Ok(nodes.iter().map(|_| slots.iter().map(|_| next()).collect()).collect())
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
        let row_layout = &self.row_layouts[group];
        let mut histogram = GroupHistogram::zeros(features, row_layout.n_bins)?;
        if features.is_wide {
            self.add_wide_rows(&mut histogram.bins, runs, group);
        } else {
            BUFFER.with_borrow_mut(|buffer| {
                self.add_rows(&mut histogram.bins, runs, group, slots, buffer)
            });
            row_layout.marginalise(slots, &mut histogram.bins);
        }
        histogram.bins.truncate(features.n_bins);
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
        let stride = self.row_layouts[group].stride();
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
        let stride = self.rows.row_layouts[self.group].stride();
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
