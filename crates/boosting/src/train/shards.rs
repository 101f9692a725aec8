//! All that training keeps for each row: its bins, its scores and its place in the growing tree.
//!
//! The rows are cut into shards, each with a list of its row numbers in which a node's rows are
//! adjacent. Rows that a tree does not learn from, being unsampled or for validation, are partitioned
//! along with the others, so that no row ever has to walk a finished tree.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use tuidao_core::prelude::*;
use tuidao_core::{blocks, memory, parallel};

use super::binned::{BinCodes, BinLayout, FeatureGroup, MAX_SHARD_ROWS};
use super::bundles::RowLayout;
use super::byte_set::ByteSet;
use super::fixed_point::{FixedPointUnits, GradientPair};
use super::partition::{Partition, RowExtras};
use super::sampling::Sampler;
use super::splitter::SplitInfo;
use crate::Result;
use tuidao_core::row_partitioner::RowPartitioner;

#[derive(Clone, Default)]
pub struct Shard {
    /// 0 for the training set, and from 1 for the validation sets.
    pub set: usize,
    /// The number of its first row in the set.
    pub first_row: usize,
    /// The local partition that it is from, and its rows there.
    pub partition: usize,
    pub span: Range<usize>,
    /// Its share of the values that the partition stores.
    pub n_stored: f64,
    /// The targets of the selected output.
    pub y: Vec<f64>,
    /// If there are several targets, all of them, row after row.
    pub all_targets: Vec<f64>,
    /// Any offsets, row after row.
    pub offsets: Vec<f64>,
    /// For a ranker.
    pub queries: Vec<usize>,
    pub weights: Option<Vec<f64>>,
    pub codes: Arc<[BinCodes]>,
    /// All rows' scores for one output after another.
    pub scores: Vec<f64>,
    /// For softmax, each row's ln Σ exp z at the start of the round.
    pub normalisers: Vec<f64>,
    /// Each training row's g and h.
    pub sums: Vec<GradientPair>,
    /// The row numbers, node by node.
    pub order: Vec<u16>,
}

impl Shard {
    /// The target and weight of each row of positive weight.
    pub fn targets(&self) -> impl Iterator<Item = (f64, f64)> {
        let pair = |(row, &y): (usize, &f64)| (y, self.weights.as_ref().map_or(1.0, |w| w[row]));
        self.y.iter().enumerate().map(pair).filter(|pair| pair.1 > 0.0)
    }

    /// The targets of `output`.
    pub fn targets_of(&self, output: usize) -> impl Iterator<Item = f64> {
        let (all, first) =
            if self.all_targets.is_empty() { (&self.y, 0) } else { (&self.all_targets, output) };
        all[first..].iter().step_by(all.len() / self.y.len()).copied()
    }

    /// A row's offset for `output`.
    pub fn offset(&self, row: usize, output: usize) -> f64 {
        match self.offsets.len() / self.y.len() {
            0 => 0.0,
            width => self.offsets[row * width + output % width],
        }
    }

    /// One list of adjacent `shards`.
    pub fn concat<T: Copy>(shards: &[Self], list: impl Fn(&Self) -> &[T]) -> Vec<T> {
        shards.iter().flat_map(list).copied().collect()
    }

    /// All its targets, row after row.
    pub fn target_rows(&self) -> &[f64] {
        if self.all_targets.is_empty() { &self.y } else { &self.all_targets }
    }

    /// The targets and weights of adjacent `shards`.
    pub fn concat_targets(shards: &[Self]) -> (Vec<f64>, Option<Vec<f64>>) {
        let weights: Option<Vec<_>> = shards.iter().map(|s| s.weights.as_deref()).collect();
        (shards.iter().flat_map(|s| &s.y).copied().collect(), weights.map(|all| all.concat()))
    }

    /// The scores of adjacent `shards`, if each row has one.
    pub fn concat_scores(shards: &[Self]) -> Vec<f64> {
        shards.iter().flat_map(|shard| &shard.scores).copied().collect()
    }
}

/// A run of one shard's `order`.
#[derive(Clone, Copy, Debug)]
pub struct RowRun {
    shard: u32,
    start: u16,
    end: u16,
}

impl RowRun {
    fn new(shard: usize, range: Range<usize>) -> Option<Self> {
        let (start, end) = (range.start as u16, range.end as u16);
        (start < end).then_some(Self { shard: shard as u32, start, end })
    }

    pub fn shard(&self) -> usize {
        self.shard as usize
    }

    pub fn range(&self) -> Range<usize> {
        self.start.into()..self.end.into()
    }

    pub fn len(&self) -> usize {
        self.range().len()
    }
}

/// The rows in a node.
#[derive(Clone, Debug, Default)]
pub struct NodeRows {
    /// Those that the tree learns from.
    pub sampled: Vec<RowRun>,
    /// Those that only get their scores updated.
    unsampled: Vec<RowRun>,
}

impl NodeRows {
    pub fn n_sampled(&self) -> usize {
        self.sampled.iter().map(RowRun::len).sum()
    }

    fn runs(&self) -> impl Iterator<Item = &RowRun> {
        self.sampled.iter().chain(&self.unsampled)
    }
}

/// A clone shares the bins.
#[derive(Clone)]
pub struct ShardedRows {
    /// It has no columns until the rows are binned.
    pub layout: Arc<BinLayout>,
    /// One for each of its groups.
    pub row_layouts: Arc<[RowLayout]>,
    pub shards: Vec<Shard>,
    /// The rows in each leaf of the growing tree. A node that is split has none.
    pub nodes: Vec<NodeRows>,
}

impl ShardedRows {
    pub fn new() -> Self {
        Self {
            layout: BinLayout::new(Vec::new(), Vec::new()).into(),
            row_layouts: Arc::default(),
            shards: Vec::new(),
            nodes: Vec::new(),
        }
    }

    /// The bytes that [`initialize`](Self::initialize) allocates for these rows.
    pub fn bytes_needed(&self, layout: &BinLayout, n_outputs: usize) -> usize {
        let n_rows: usize = self.shards.iter().map(|shard| shard.y.len()).sum();
        let codes = 2 * (layout.columns.len() - layout.n_sparse());
        n_rows.saturating_mul(codes + size_of::<f64>() * n_outputs + size_of::<GradientPair>())
    }

    /// About the bytes that a clone takes.
    pub fn own_bytes(&self) -> usize {
        // Its target, weight, normaliser, g, h and place.
        const VALUES_PER_ROW: usize = 6;
        let n_values = |shard: &Shard| {
            let by_output = shard.scores.len() + shard.all_targets.len() + shard.offsets.len();
            VALUES_PER_ROW * shard.y.len() + by_output
        };
        size_of::<f64>() * self.shards.iter().map(n_values).sum::<usize>()
    }

    /// Takes from a clone what the next tree of `output` depends on.
    pub fn copy_scores(&mut self, from: &Self, output: usize) {
        for (to, from) in self.shards.iter_mut().zip(&from.shards) {
            let scores = output * to.y.len()..(output + 1) * to.y.len();
            to.scores[scores.clone()].copy_from_slice(&from.scores[scores]);
            to.normalisers.clone_from(&from.normalisers);
        }
    }

    /// Adds the targets and `weights` of the partition with the given `index`.
    pub fn add(
        &mut self,
        index: usize,
        partition: &Partition,
        extras: &RowExtras,
        weights: Option<&[f64]>,
    ) {
        fn rows_of<T: Copy>(all: &[T], n_rows: usize, span: &Range<usize>) -> Vec<T> {
            all[span.start * (all.len() / n_rows)..span.end * (all.len() / n_rows)].into()
        }
        let (y, n) = (&partition.y[..], partition.x.nrows());
        let len = n.div_ceil(n.div_ceil(MAX_SHARD_ROWS).max(1)).max(1);
        self.shards.extend(blocks::ranges(0..n, len).map(|span| Shard {
            set: partition.set,
            first_row: partition.first_row + span.start,
            partition: index,
            y: rows_of(y, n, &span).into_iter().step_by(y.len() / n).collect(),
            all_targets: rows_of(if y.len() > n { y } else { &[] }, n, &span),
            offsets: rows_of(extras.offsets.as_deref().unwrap_or_default(), n, &span),
            queries: rows_of(extras.queries.as_deref().unwrap_or_default(), n, &span),
            weights: weights.map(|all| all[span.clone()].into()),
            n_stored: partition.x.n_stored() as f64 / n as f64 * span.len() as f64,
            span,
            ..Shard::default()
        }));
    }

    /// Multiplies the weight of each row of `sets` by the factor of its class.
    pub fn weight_classes(&mut self, factors: &[f64], sets: &[usize]) {
        for Shard { y, weights, .. } in
            self.shards.iter_mut().filter(|shard| sets.contains(&shard.set))
        {
            let weights = weights.get_or_insert_with(|| vec![1.0; y.len()]).iter_mut().zip(y);
            weights.filter(|(w, _)| **w > 0.0).for_each(|(w, y)| *w *= factors[*y as usize]);
        }
    }

    /// Bins the partitions' `tables`. `scores(x, rows)` gives their initial scores without the offsets,
    /// output after output.
    pub fn initialize(
        &mut self,
        layout: Arc<BinLayout>,
        tables: &[Matrix],
        scores: impl Fn(&Matrix, Range<usize>) -> Result<Vec<f64>> + Sync,
        monitor: &Monitor,
    ) -> Result<()> {
        let training = self.shards.iter().filter(|shard| shard.set == 0);
        let n_rows = training.map(|shard| shard.y.len()).sum();
        let row_layout = |group: &FeatureGroup| {
            let columns = layout.columns[group.columns.clone()].iter();
            let narrow = columns.take_while(|_| !group.is_sparse() && !group.is_wide);
            RowLayout::new(narrow.map(|column| column.span.clone()), group.n_bins, n_rows)
        };
        self.row_layouts = layout.groups.iter().map(row_layout).collect();
        self.layout = layout;
        parallel::try_for_each(&mut self.shards, 1, |shard| {
            monitor.poll()?;
            let (x, n, is_training) = (&tables[shard.partition], shard.y.len(), shard.set == 0);
            let row_layouts = is_training.then_some(&self.row_layouts[..]);
            shard.codes = self.layout.encode(x, shard.span.clone(), row_layouts)?.into();
            shard.scores = scores(x, shard.span.clone())?;
            for at in
                (0..shard.scores.len()).take(if shard.offsets.is_empty() { 0 } else { usize::MAX })
            {
                shard.scores[at] += shard.offset(at % n, at / n);
            }
            shard.sums = memory::filled(if is_training { n } else { 0 }, GradientPair::default())?;
            shard.order = memory::zeros(n)?;
            Ok(())
        })
    }

    /// Rounds the derivatives to `units`, draws a tree's rows, and puts all rows into its root.
    pub fn start_tree(
        &mut self,
        units: FixedPointUnits,
        means: Option<[f64; 2]>,
        sampler: &Sampler,
    ) {
        let start_tree = |shard: &mut Shard| {
            shard.order.iter_mut().enumerate().for_each(|(row, slot)| *slot = row as u16);
            let (order, first_row) = (&mut shard.order[..], shard.first_row);
            let n_weighted = match shard.weights.as_deref() {
                Some(weights) => partition(order, move |row| weights[row] > 0.0),
                None => order.len(),
            };
            let sampled = match (shard.set, means) {
                (1.., _) => 0,
                (0, Some(means)) => {
                    sampler.reweight(&mut shard.sums, first_row, means);
                    let sums = &shard.sums[..];
                    partition(&mut order[..n_weighted], move |row| sums[row].g | sums[row].h != 0)
                }
                _ if sampler.takes_all_rows() => n_weighted,
                _ => partition(&mut order[..n_weighted], move |row| sampler.takes(first_row + row)),
            };
            units.round(&mut shard.sums);
            (sampled, n_weighted)
        };
        let counts = parallel::map(&mut self.shards, 1, start_tree);
        let mut root = NodeRows::default();
        for (shard, (sampled, n_weighted)) in counts.into_iter().enumerate() {
            root.sampled.extend(RowRun::new(shard, 0..sampled));
            root.unsampled.extend(RowRun::new(shard, sampled..n_weighted));
        }
        self.nodes = vec![root];
    }

    /// Partitions each node by its split, and adds its left and right child to the nodes.
    pub fn apply_splits(&mut self, splits: &[(usize, SplitInfo)]) {
        let layout = &self.layout;
        let parents: Vec<_> =
            splits.iter().map(|split| std::mem::take(&mut self.nodes[split.0])).collect();
        let goes_left: Vec<_> = splits.iter().map(|(_, split)| split.goes_left(layout)).collect();
        let left_bytes: Vec<_> = goes_left.iter().map(|members| ByteSet::new(members)).collect();
        let mut counts = for_each_run(&mut self.shards, parents.iter(), |shard, node, range| {
            let (column, n) = (&layout.columns[splits[node].1.column], shard.y.len());
            let (order, goes_left) = (&mut shard.order[range], &goes_left[node]);
            match &shard.codes[column.group] {
                BinCodes::Sparse(codes) => {
                    let absent = layout.absent_bin(splits[node].1.column);
                    partition(order, move |row| {
                        goes_left[codes.find(row, &column.span).unwrap_or(absent)]
                    })
                }
                BinCodes::Wide(codes) => {
                    partition(order, move |row| goes_left[usize::from(codes[row])])
                }
                BinCodes::Narrow { by_column, .. } => {
                    // Arrays of known lengths spare the bounds checks.
                    let codes: &[u8; MAX_SHARD_ROWS] =
                        by_column[column.position * n..].first_chunk().expect("it is padded");
                    let goes_left: &[bool; 256] =
                        goes_left.first_chunk().expect("a route for each byte");
                    let head_start = |rows: &[u16], sides: &mut [u8]| {
                        left_bytes[node].look_up(codes, n, rows, sides)
                    };
                    let goes_left =
                        move |row: usize| goes_left[usize::from(codes[row % MAX_SHARD_ROWS])];
                    PARTITIONER.with_borrow_mut(|it| it.partition(order, head_start, goes_left))
                }
            }
        });
        let mut divide = |runs: &[RowRun]| {
            let mut sides = [(); 2].map(|()| Vec::with_capacity(runs.len()));
            for run in runs {
                let (shard, Range { start, end }) = (run.shard(), run.range());
                let middle = start + counts[shard].next().expect("each run was partitioned");
                sides[0].extend(RowRun::new(shard, start..middle));
                sides[1].extend(RowRun::new(shard, middle..end));
            }
            sides
        };
        let children = |node_rows: &NodeRows| {
            let ([left, right], [unsampled_left, unsampled_right]) =
                (divide(&node_rows.sampled), divide(&node_rows.unsampled));
            [
                NodeRows { sampled: left, unsampled: unsampled_left },
                NodeRows { sampled: right, unsampled: unsampled_right },
            ]
        };
        self.nodes.extend(parents.iter().flat_map(children));
    }

    /// Adds each leaf's value to the scores of its rows for `output`.
    pub fn update_scores(&mut self, output: usize, leaves: &[(usize, f64)]) {
        let nodes = leaves.iter().map(|leaf| &self.nodes[leaf.0]);
        for_each_run(&mut self.shards, nodes, |shard, leaf, range| {
            let (scores, value) = (&mut shard.scores[output * shard.y.len()..], leaves[leaf].1);
            shard.order[range].iter().for_each(|&row| scores[usize::from(row)] += value);
        });
    }

    /// The residual y − `origin` − z and the weight of each sampled row of a node.
    pub fn residuals(&self, node_rows: &NodeRows, output: usize, origin: f64) -> Vec<(f64, f64)> {
        let mut residuals = Vec::with_capacity(node_rows.n_sampled());
        for run in &node_rows.sampled {
            let Shard { y, scores, weights, order, .. } = &self.shards[run.shard()];
            let (y, scores, weights) = (&y[..], &scores[output * y.len()..], weights.as_deref());
            let rows = order[run.range()].iter().map(|&row| usize::from(row));
            residuals
                .extend(rows.map(|i| (y[i] - origin - scores[i], weights.map_or(1.0, |w| w[i]))));
        }
        residuals
    }
}

/// Calls `work(shard, node, range)` for every run of `nodes`, in parallel over the shards.
/// Returns each shard's results, in the order of the nodes.
fn for_each_run<'m, R: Send>(
    shards: &mut [Shard],
    nodes: impl Iterator<Item = &'m NodeRows>,
    work: impl Fn(&mut Shard, usize, Range<usize>) -> R + Sync,
) -> Vec<std::vec::IntoIter<R>> {
    let (mut jobs, mut n_rows) = (vec![Vec::new(); shards.len()], 0);
    for (node, node_rows) in nodes.enumerate() {
        for run in node_rows.runs() {
            jobs[run.shard()].push((node, run.range()));
            n_rows += run.len();
        }
    }
    let run = |(shard, jobs): (&mut Shard, Vec<(usize, Range<usize>)>)| {
        let results = jobs.into_iter().map(|(node, range)| work(shard, node, range));
        results.collect::<Vec<R>>().into_iter()
    };
    let min_len = if n_rows < MAX_SHARD_ROWS { usize::MAX } else { 1 };
    parallel::map(shards.iter_mut().zip(jobs), min_len, run)
}

thread_local!(static PARTITIONER: RefCell<RowPartitioner> = RefCell::new(RowPartitioner::new(MAX_SHARD_ROWS)));

fn partition(order: &mut [u16], goes_left: impl Fn(usize) -> bool) -> usize {
    PARTITIONER.with_borrow_mut(|partitioner| partitioner.partition(order, |_, _| 0, goes_left))
}
