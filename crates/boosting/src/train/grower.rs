//! Growing one tree, depth-wise or leaf-wise, with histogram subtraction.
//!
//! Each step takes some leaves that have a split worth making, partitions their rows, gets
//! histograms for the children and finds their best splits. Only the smaller child's histogram is
//! built; its sibling's is the parent's less that one. With remote rows, "smaller" goes by H, which
//! is known before the rows are counted, so that a step takes one round trip.

use std::collections::BTreeMap;

use tuidao_core::parallel;
use tuidao_core::random::hash;

use super::backend::{Command, TrainingBackend};
use super::best_first::{self, BestFirst, Prospect};
use super::binned::BinLayout;
use super::fixed_point::GradientPair;
use super::gain::{Bounds, Regularization, SplitEvaluator};
use super::histogram::{Histogram, PendingHistogram, build};
use super::interactions::Interactions;
use super::sampling::Sampler;
use super::splitter::{SplitInfo, Splitter, best_of};
use crate::Result;
use crate::settings::{BoosterParams, GrowPolicy};

/// The most bins in the histograms of one step: 4 MiB.
const MAX_STEP_BINS: usize = 1 << 18;

/// The most bins in the histograms that are kept for later subtraction: 256 MiB.
const MAX_CACHED_BINS: usize = 1 << 24;

/// A node of the growing tree. Values and gains are in the units of the sums.
pub struct TreeNode {
    pub total: GradientPair,
    pub value: f64,
    pub split: Option<NodeSplit>,
    /// The number of its sampled rows, if that is known.
    n_rows: Option<usize>,
    parent: Option<usize>,
    depth: usize,
    /// A hash of its path from the root, which keys its draw of columns.
    path: u64,
    bounds: Bounds,
    /// That of its split among the candidates, if it has been one.
    priority: Option<u64>,
}

pub struct GrownTree {
    /// Parents before their children. After speculation, some may be out of the root's reach.
    pub nodes: Vec<TreeNode>,
    /// Each node that holds rows in the backend, and the tree's leaf to which they belong.
    pub leaves: Vec<(usize, usize)>,
}

pub struct NodeSplit {
    pub info: SplitInfo,
    pub gain: f64,
    /// The left child; the right one follows it.
    pub left: usize,
}

/// A leaf with a split worth making.
struct SplitCandidate {
    node: usize,
    info: SplitInfo,
    gain: f64,
    histogram: Option<Histogram>,
}

/// The bins that are worth handing to another thread.
const MIN_TASK_BINS: usize = 1 << 12;

/// Searching a bin takes about as long as adding so many values to a histogram.
const VALUES_PER_BIN: usize = 16;

/// What gives the histogram of the larger of two siblings.
enum LargerChild<'a> {
    /// The parent's histogram, from which the smaller child's is subtracted.
    FromParent(Histogram),
    /// Its own, as the parent's was not kept.
    Built(PendingHistogram<'a>),
}

pub struct TreeGrower<'a> {
    params: &'a BoosterParams,
    layout: &'a BinLayout,
    sampler: &'a Sampler<'a>,
    interactions: Option<&'a Interactions<'a>>,
    regularization: Regularization,
    nodes: Vec<TreeNode>,
    /// By priority, the lowest first.
    candidates: BTreeMap<(u64, usize), SplitCandidate>,
    /// How many candidates hold a histogram.
    n_histograms: usize,
    /// For leaf-wise growth under a limit on leaves.
    best_first: Option<BestFirst>,
}

impl<'a> TreeGrower<'a> {
    pub fn new(
        params: &'a BoosterParams,
        layout: &'a BinLayout,
        sampler: &'a Sampler<'a>,
        interactions: Option<&'a Interactions<'a>>,
        regularization: Regularization,
    ) -> Self {
        Self {
            params,
            layout,
            sampler,
            interactions,
            regularization,
            nodes: Vec::new(),
            candidates: BTreeMap::new(),
            n_histograms: 0,
            best_first: (params.max_leaves > 0 && params.grow_policy == GrowPolicy::LeafWise)
                .then(|| BestFirst::new(params.max_leaves)),
        }
    }

    /// Unless it `may_speculate`, the tree's leaves are those of the backend.
    pub fn grow(
        mut self,
        backend: &mut dyn TrainingBackend,
        bounds: Bounds,
        may_speculate: bool,
    ) -> Result<GrownTree> {
        let histogram =
            build(backend.histograms(self.layout, &[0], &self.sampler.columns)?.remove(0))?;
        let of_first_column = || {
            let first = &self.layout.columns[self.sampler.columns[0]];
            GradientPair::total(histogram[first.group].of(first))
        };
        let total =
            histogram[0].sparse.as_ref().map_or_else(of_first_column, |sparse| sparse.total);
        let value = if total.h < self.regularization.min_hessian {
            0.0
        } else {
            self.regularization.value(total, bounds)
        };
        let n_rows = backend.n_sampled(0);
        self.nodes.push(TreeNode {
            total,
            value,
            split: None,
            n_rows,
            parent: None,
            depth: 0,
            path: 0,
            bounds,
            priority: None,
        });
        let n_speculative = match n_rows {
            _ if !may_speculate => 0,
            // In memory, one keeps a second thread busy. More cost more in vain than they gain.
            Some(_) => usize::from(rayon::current_num_threads() > 1),
            // With remote rows, a round trip costs as much as many histograms.
            None => self.max_step_splits() - 1,
        };
        self.push_candidate(self.evaluate_node(0, histogram));
        loop {
            self.params.monitor.poll()?;
            let candidates = self.pop_candidates(n_speculative);
            if candidates.is_empty() {
                return Ok(self.finish());
            }
            backend.apply(Command::ApplySplits(
                candidates
                    .iter()
                    .map(|candidate| (candidate.node, candidate.info.clone()))
                    .collect(),
            ))?;
            let mut pairs: Vec<_> =
                candidates.into_iter().map(|candidate| self.split(candidate, backend)).collect();
            pairs.retain(|&(left, _)| self.is_splittable(left) || self.is_splittable(left + 1));
            for candidate in self.evaluate_children(backend, pairs)? {
                self.push_candidate(candidate);
            }
        }
    }

    /// How many more splits `max_leaves` allows.
    fn splits_left(&self) -> usize {
        match (&self.best_first, self.params.max_leaves) {
            (Some(order), _) => order.splits_left,
            (None, 0) => usize::MAX,
            (None, limit) => limit - self.nodes.len().div_ceil(2),
        }
    }

    fn max_step_splits(&self) -> usize {
        (MAX_STEP_BINS / self.layout.n_bins()).max(2)
    }

    /// The tree without the splits that were made in vain.
    fn finish(self) -> GrownTree {
        let mut nodes = self.nodes;
        let mut is_kept = vec![self.best_first.is_none(); nodes.len()];
        self.best_first.iter().flat_map(|order| &order.kept).for_each(|&at| is_kept[at] = true);
        // Each node itself, or else the nearest one above it that is kept.
        let (mut owners, mut leaves) = (vec![0; nodes.len()], Vec::with_capacity(nodes.len()));
        for (at, node) in nodes.iter_mut().enumerate() {
            owners[at] = node.parent.filter(|_| !is_kept[at]).map_or(at, |parent| owners[parent]);
            match &node.split {
                None => leaves.push((at, owners[at])),
                Some(split) if !is_kept[split.left] => node.split = None,
                Some(_) => {}
            }
        }
        GrownTree { nodes, leaves }
    }

    fn is_splittable(&self, node: usize) -> bool {
        let TreeNode { total, depth, n_rows, .. } = &self.nodes[node];
        self.splits_left() > 0
            && (self.params.max_depth == 0 || *depth < self.params.max_depth)
            && total.h / 2 >= self.regularization.min_hessian
            && n_rows.is_none_or(|n_rows| n_rows > 1)
    }

    fn push_candidate(&mut self, candidate: Option<SplitCandidate>) {
        let Some(mut candidate) = candidate else { return };
        let depth = self.nodes[candidate.node].depth as u64;
        let priority = match (self.params.max_leaves, self.params.grow_policy) {
            // With no limit on leaves, every order gives the same tree. Deepest first
            // keeps the fewest histograms.
            (0, _) => !depth,
            (_, GrowPolicy::DepthWise) => depth,
            (_, GrowPolicy::LeafWise) => best_first::priority(candidate.gain),
        };
        self.nodes[candidate.node].priority = Some(priority);
        if self.n_histograms > (MAX_CACHED_BINS / self.layout.n_bins()).max(8) {
            candidate.histogram = None;
        }
        self.n_histograms += usize::from(candidate.histogram.is_some());
        self.candidates.insert((priority, candidate.node), candidate);
    }

    fn pop_candidates(&mut self, n_speculative: usize) -> Vec<SplitCandidate> {
        let (limit, nodes) = (self.max_step_splits().min(self.splits_left()), &self.nodes);
        let prospect = |node: usize| Prospect {
            priority: nodes[node].priority,
            left: nodes[node].split.as_ref().map(|split| split.left),
        };
        let popped: Vec<_> = match &mut self.best_first {
            None => {
                std::iter::from_fn(|| Some(self.candidates.pop_first()?.1)).take(limit).collect()
            }
            Some(order) => {
                let Some(next) = order.next(nodes.len(), prospect) else { return Vec::new() };
                let chosen = [next].into_iter().chain(order.likely(n_speculative, prospect));
                chosen.filter_map(|at| self.candidates.remove(&(nodes[at].priority?, at))).collect()
            }
        };
        self.n_histograms -= popped.iter().filter(|it| it.histogram.is_some()).count();
        popped
    }

    /// Adds a candidate's children. Returns the left one, and the candidate's histogram.
    fn split(
        &mut self,
        candidate: SplitCandidate,
        backend: &dyn TrainingBackend,
    ) -> (usize, Option<Histogram>) {
        let (SplitCandidate { node, info, gain, histogram }, left) = (candidate, self.nodes.len());
        let TreeNode { total, depth, path, bounds, .. } = self.nodes[node];
        let totals = [info.left, total - info.left];
        let values = totals.map(|total| self.regularization.value(total, bounds));
        let bounds = bounds.of_children(self.params.monotone_direction(info.column), values);
        self.nodes.extend((0..2).map(|side| TreeNode {
            total: totals[side],
            value: values[side],
            split: None,
            n_rows: backend.n_sampled(left + side),
            parent: Some(node),
            depth: depth + 1,
            path: hash(path, &[side as u64]),
            bounds: bounds[side],
            priority: None,
        }));
        self.nodes[node].split = Some(NodeSplit { info, gain, left });
        (left, histogram)
    }

    /// Searches both children of each pair, given the left one and their parent's histogram.
    fn evaluate_children(
        &self,
        backend: &mut dyn TrainingBackend,
        pairs: Vec<(usize, Option<Histogram>)>,
    ) -> Result<Vec<Option<SplitCandidate>>> {
        if pairs.is_empty() {
            return Ok(Vec::new());
        }
        let size = |node: usize| (self.nodes[node].n_rows, self.nodes[node].total.h);
        let by_size =
            |left| if size(left) <= size(left + 1) { [left, left + 1] } else { [left + 1, left] };
        // Without the parent's histogram, the larger child's is built too.
        let wanted = pairs.iter().flat_map(|(left, parent)| {
            by_size(*left).into_iter().take(if parent.is_some() { 1 } else { 2 })
        });
        let wanted: Vec<_> = wanted.collect();
        let mut found =
            backend.histograms(self.layout, &wanted, &self.sampler.columns)?.into_iter();
        let mut next = || found.next().expect("each node has a histogram");
        let mut jobs = Vec::with_capacity(pairs.len());
        for (left, parent) in pairs {
            let smaller = next();
            let larger = parent.map_or_else(|| LargerChild::Built(next()), LargerChild::FromParent);
            jobs.push((by_size(left), (smaller, larger)));
        }
        let evaluate = |(nodes, (smaller, larger)): ([usize; 2], _)| match larger {
            LargerChild::FromParent(parent) => self.evaluate_siblings(nodes, smaller, parent),
            LargerChild::Built(larger) => Ok([
                self.evaluate_node(nodes[0], build(smaller)?),
                self.evaluate_node(nodes[1], build(larger)?),
            ]),
        };
        let n_rows: usize = wanted.iter().filter_map(|&node| self.nodes[node].n_rows).sum();
        let n_values = (n_rows / jobs.len()).saturating_mul(self.sampler.columns.len());
        let min_jobs = MIN_TASK_BINS / (self.layout.n_bins() + n_values / VALUES_PER_BIN);
        Ok(parallel::try_map(jobs, min_jobs, evaluate)?.into_iter().flatten().collect())
    }

    fn evaluate_node(&self, node: usize, histogram: Histogram) -> Option<SplitCandidate> {
        let splitter = self.splitter(node)?;
        let splits = parallel::map(histogram.iter().enumerate(), 1, |(group, histogram)| {
            splitter.best_split(group, histogram, None)
        });
        SplitCandidate::new(node, &splitter, splits, Some(histogram))
    }

    /// Builds the first node's histogram, subtracts it from the parent's and searches both, group by group,
    /// so that a wide table's bins pass through the cache once.
    fn evaluate_siblings(
        &self,
        nodes: [usize; 2],
        smaller: PendingHistogram,
        parent: Histogram,
    ) -> Result<[Option<SplitCandidate>; 2]> {
        let splitters = nodes.map(|node| self.splitter(node));
        // The children of the last nodes to be split need no histograms.
        let is_last = self.nodes[nodes[0]].depth + 1 == self.params.max_depth;
        let groups = smaller.into_iter().zip(parent).enumerate();
        let found = parallel::try_map(groups, 1, |(group, (build, mut larger))| {
            let smaller = build()?;
            let first =
                splitters[0].as_ref().and_then(|it| it.best_split(group, &smaller, Some(&larger)));
            let second = splitters[1].as_ref().and_then(|splitter| {
                larger.subtract(&smaller);
                splitter.best_split(group, &larger, None)
            });
            let [smaller, larger] = [smaller, larger].map(|bins| (!is_last).then_some(bins));
            Ok(((first, smaller), (second, larger)))
        })?;
        let candidate = |side: usize, (splits, groups): (Vec<_>, Vec<Option<_>>)| {
            let histogram = groups.into_iter().collect();
            SplitCandidate::new(nodes[side], splitters[side].as_ref()?, splits, histogram)
        };
        let (first, second) = found.into_iter().unzip();
        Ok([candidate(0, first), candidate(1, second)])
    }

    fn splitter(&self, node: usize) -> Option<Splitter<'a>> {
        let TreeNode { total, depth, path, bounds, .. } = self.nodes[node];
        self.is_splittable(node).then(|| Splitter {
            params: self.params,
            layout: self.layout,
            seed: self.sampler.node_seed(path),
            columns: match (self.sampler.node_columns(depth, path), self.interactions) {
                (drawn, Some(interactions)) if depth > 0 => {
                    let above =
                        std::iter::successors(self.nodes[node].parent, |&at| self.nodes[at].parent);
                    let splits = above.filter_map(|at| self.nodes[at].split.as_ref());
                    drawn.within(interactions.allowed_after(splits.map(|split| split.info.column)))
                }
                (drawn, _) => drawn,
            },
            evaluator: SplitEvaluator::new(
                self.regularization,
                total,
                bounds,
                self.params.has_monotone_constraints(),
            ),
        })
    }
}

impl SplitCandidate {
    /// The candidate for the best of each group's `splits`, if that is worth making.
    fn new(
        node: usize,
        splitter: &Splitter,
        splits: Vec<Option<SplitInfo>>,
        histogram: Option<Histogram>,
    ) -> Option<Self> {
        let info = best_of(splits)?;
        Some(Self { node, gain: splitter.evaluator.gain(info.score)?, info, histogram })
    }
}
