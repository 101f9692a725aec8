//! Growing one tree.
//!
//! Each step takes some leaves that have a split worth making, parts their rows, gets histograms
//! for the children and finds their best splits. Only the child with fewer rows is summed; its
//! sibling's histogram is the parent's less that one. Where rows are far away, H stands in for their
//! number, so that a step takes one round trip.

use std::collections::BTreeMap;

use rayon::prelude::*;
use tuidao_core::random::hash;

use super::gain::{Bounds, Judge, Penalty};
use super::histogram::Histogram;
use super::holder::{Holder, Order};
use super::sampling::Sampler;
use super::split::{Cut, Search, best_of};
use super::sums::Sums;
use super::table::Layout;
use crate::Result;
use crate::settings::{GrowPolicy, Settings};

/// The bins in the histograms of one step, and in all that wait for a later one.
const STEP_BINS: usize = 1 << 18;
const WAITING_BINS: usize = 1 << 24;

/// A node of the growing tree. Values and gains are in the units of the sums.
pub struct Grown {
    pub total: Sums,
    pub value: f64,
    pub fork: Option<Fork>,
    /// The number of its sampled rows, if that is known.
    count: Option<usize>,
    depth: usize,
    /// A hash of the turns that lead here.
    path: u64,
    bounds: Bounds,
}

pub struct Fork {
    pub cut: Cut,
    pub gain: f64,
    /// The left child; the right one follows it.
    pub left: usize,
}

/// A leaf with a split worth making.
struct Bud {
    node: usize,
    cut: Cut,
    gain: f64,
    histogram: Option<Histogram>,
}

pub struct Grower<'a> {
    settings: &'a Settings,
    layout: &'a Layout,
    sampler: &'a Sampler<'a>,
    penalty: Penalty,
    nodes: Vec<Grown>,
    /// By urgency, the most urgent first.
    buds: BTreeMap<(u64, usize), Bud>,
    /// How many buds hold a histogram.
    n_histograms: usize,
}

impl<'a> Grower<'a> {
    pub fn new(
        settings: &'a Settings,
        layout: &'a Layout,
        sampler: &'a Sampler<'a>,
        penalty: Penalty,
    ) -> Self {
        Self {
            settings,
            layout,
            sampler,
            penalty,
            nodes: Vec::new(),
            buds: BTreeMap::new(),
            n_histograms: 0,
        }
    }

    /// The nodes, parents before their children.
    pub fn grow(mut self, rows: &mut dyn Holder, bounds: Bounds) -> Result<Vec<Grown>> {
        let histogram = rows.histograms(self.layout, &[0], &self.sampler.columns)?.remove(0);
        let first = &self.layout.columns[self.sampler.columns[0]];
        let total = Sums::total(histogram[first.band].of(first));
        let value =
            if total.h < self.penalty.least_h { 0.0 } else { self.penalty.value(total, bounds) };
        let count = rows.count(0);
        self.nodes.push(Grown { total, value, fork: None, count, depth: 0, path: 0, bounds });
        self.enlist(self.search_alone(0, histogram));
        loop {
            self.settings.monitor.poll()?;
            let buds = self.next_buds();
            if buds.is_empty() {
                return Ok(self.nodes);
            }
            rows.obey(Order::Split(buds.iter().map(|bud| (bud.node, bud.cut.clone())).collect()))?;
            let mut pairs: Vec<_> = buds.into_iter().map(|bud| self.fork(bud, rows)).collect();
            pairs.retain(|&(left, _)| self.may_split(left) || self.may_split(left + 1));
            for bud in self.search_pairs(rows, pairs)? {
                self.enlist(bud);
            }
        }
    }

    /// How many more splits `max_leaves` allows.
    fn splits_left(&self) -> usize {
        self.settings.max_leaves.map_or(usize::MAX, |most| most - self.nodes.len().div_ceil(2))
    }

    fn may_split(&self, node: usize) -> bool {
        let Grown { total, depth, count, .. } = &self.nodes[node];
        self.splits_left() > 0
            && self.settings.max_depth.is_none_or(|most| *depth < most)
            && total.h / 2 >= self.penalty.least_h
            && count.is_none_or(|count| count > 1)
    }

    fn enlist(&mut self, bud: Option<Bud>) {
        let Some(mut bud) = bud else { return };
        let depth = self.nodes[bud.node].depth as u64;
        let urgency = match (self.settings.max_leaves, self.settings.grow_policy) {
            // With no limit on leaves, every order gives the same tree. This one keeps few waiting.
            (None, _) => !depth,
            (_, GrowPolicy::DepthWise) => depth,
            // Without their last bits, gains that differ only by rounding go in order of age.
            (_, GrowPolicy::LeafWise) => !((bud.gain.to_bits() + (1 << 19)) >> 20),
        };
        if self.n_histograms > (WAITING_BINS / self.layout.n_bins()).max(8) {
            bud.histogram = None;
        }
        self.n_histograms += usize::from(bud.histogram.is_some());
        self.buds.insert((urgency, bud.node), bud);
    }

    fn next_buds(&mut self) -> Vec<Bud> {
        let most = match (self.settings.max_leaves, self.settings.grow_policy) {
            (Some(_), GrowPolicy::LeafWise) => 1,
            _ => (STEP_BINS / self.layout.n_bins()).max(2),
        };
        let (most, mut buds) = (most.min(self.splits_left()), Vec::new());
        while let Some((_, bud)) = (buds.len() < most).then(|| self.buds.pop_first()).flatten() {
            self.n_histograms -= usize::from(bud.histogram.is_some());
            buds.push(bud);
        }
        buds
    }

    /// Gives a bud its children. Returns the left one, and the bud's histogram.
    fn fork(&mut self, bud: Bud, rows: &dyn Holder) -> (usize, Option<Histogram>) {
        let (Bud { node, cut, gain, histogram }, left) = (bud, self.nodes.len());
        let Grown { total, depth, path, bounds, .. } = self.nodes[node];
        let totals = [cut.left, total - cut.left];
        let values = totals.map(|total| self.penalty.value(total, bounds));
        let bounds = bounds.of_children(self.settings.sign(cut.column), values);
        self.nodes.extend((0..2).map(|side| Grown {
            total: totals[side],
            value: values[side],
            fork: None,
            count: rows.count(left + side),
            depth: depth + 1,
            path: hash(path, &[side as u64]),
            bounds: bounds[side],
        }));
        self.nodes[node].fork = Some(Fork { cut, gain, left });
        (left, histogram)
    }

    /// Searches both children of each pair, given the left one and their parent's histogram.
    fn search_pairs(
        &self,
        rows: &mut dyn Holder,
        pairs: Vec<(usize, Option<Histogram>)>,
    ) -> Result<Vec<Option<Bud>>> {
        if pairs.is_empty() {
            return Ok(Vec::new());
        }
        let size = |node: usize| (self.nodes[node].count, self.nodes[node].total.h);
        let by_size =
            |left| if size(left) <= size(left + 1) { [left, left + 1] } else { [left + 1, left] };
        // Without the parent's histogram, the larger child is summed too.
        let wanted = pairs.iter().flat_map(|(left, parent)| {
            by_size(*left).into_iter().take(if parent.is_some() { 1 } else { 2 })
        });
        let wanted: Vec<_> = wanted.collect();
        let mut found = rows.histograms(self.layout, &wanted, &self.sampler.columns)?.into_iter();
        let mut next = || found.next().expect("each node has a histogram");
        let jobs = pairs
            .into_iter()
            .map(|(left, parent)| (by_size(left), next(), parent.ok_or_else(&mut next)));
        let search = |(nodes, own, other): ([usize; 2], _, Result<_, _>)| match other {
            Ok(parent) => self.search_siblings(nodes, own, parent),
            Err(large) => [self.search_alone(nodes[0], own), self.search_alone(nodes[1], large)],
        };
        let (jobs, least) = (jobs.collect::<Vec<_>>(), (1 << 12) / self.layout.n_bins());
        let buds: Vec<_> = jobs.into_par_iter().with_min_len(least).map(search).collect();
        Ok(buds.into_iter().flatten().collect())
    }

    fn search_alone(&self, node: usize, histogram: Histogram) -> Option<Bud> {
        let search = self.search(node)?;
        let cuts = histogram.par_iter().enumerate().map(|(band, cells)| search.best(band, cells));
        Bud::new(node, &search, cuts.collect(), histogram)
    }

    /// Subtracts the first node's histogram from the parent's and searches both, band by band, so
    /// that a wide table's bins pass through the cache once.
    fn search_siblings(
        &self,
        nodes: [usize; 2],
        own: Histogram,
        mut parent: Histogram,
    ) -> [Option<Bud>; 2] {
        let [first, second] = nodes.map(|node| self.search(node));
        let bands = own.par_iter().zip(&mut parent).enumerate();
        let cuts = bands.map(|(band, (own, other))| {
            let second = second.as_ref().and_then(|search| {
                other.subtract(own);
                search.best(band, other)
            });
            (first.as_ref().and_then(|search| search.best(band, own)), second)
        });
        let (first_cuts, second_cuts) = cuts.unzip();
        [
            first.and_then(|search| Bud::new(nodes[0], &search, first_cuts, own)),
            second.and_then(|search| Bud::new(nodes[1], &search, second_cuts, parent)),
        ]
    }

    fn search(&self, node: usize) -> Option<Search<'a>> {
        let Grown { total, depth, path, bounds, .. } = self.nodes[node];
        self.may_split(node).then(|| Search {
            settings: self.settings,
            layout: self.layout,
            columns: self.sampler.node_columns(depth, path),
            judge: Judge::new(self.penalty, total, bounds, self.settings.has_signs()),
        })
    }
}

impl Bud {
    /// The bud for the best of each band's `cuts`, if that is worth making.
    fn new(
        node: usize,
        search: &Search,
        cuts: Vec<Option<Cut>>,
        histogram: Histogram,
    ) -> Option<Self> {
        let cut = best_of(cuts)?;
        Some(Self { node, gain: search.judge.gain(cut.score)?, cut, histogram: Some(histogram) })
    }
}
