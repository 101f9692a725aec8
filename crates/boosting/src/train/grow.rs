//! Growing one tree.
//!
//! Each step takes some leaves that have a split worth making, parts their rows, gets histograms
//! for the children and finds their best splits. Only the child with fewer rows is summed; its
//! sibling's histogram is the parent's less that one.

use std::collections::BTreeMap;

use rayon::prelude::*;
use tuidao_core::random::hash;

use super::gain::{Bounds, Judge, Penalty};
use super::histogram::Histogram;
use super::rows::{Members, Rows};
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
    /// Its rows, while it is a leaf.
    pub members: Members,
    pub fork: Option<Fork>,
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
struct Bud<'a> {
    node: usize,
    cut: Cut,
    gain: f64,
    histogram: Option<Histogram<'a>>,
}

pub struct Grower<'a> {
    settings: &'a Settings,
    layout: &'a Layout,
    sampler: &'a Sampler<'a>,
    penalty: Penalty,
    nodes: Vec<Grown>,
    /// By urgency, the most urgent first.
    buds: BTreeMap<(u64, usize), Bud<'a>>,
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
    pub fn grow<'r: 'a>(
        mut self,
        rows: &mut Rows<'r>,
        members: Members,
        bounds: Bounds,
    ) -> Result<Vec<Grown>> {
        let histogram = rows.histograms(&[&members], &self.sampler.columns).remove(0);
        let first = &self.layout.columns[self.sampler.columns[0]];
        let total = Sums::total(histogram[first.band].of(first));
        let value =
            if total.h < self.penalty.least_h { 0.0 } else { self.penalty.value(total, bounds) };
        self.nodes.push(Grown { total, value, members, fork: None, depth: 0, path: 0, bounds });
        self.enlist(self.search_alone(0, histogram));
        loop {
            self.settings.monitor.poll()?;
            let buds = self.next_buds();
            if buds.is_empty() {
                return Ok(self.nodes);
            }
            let parents: Vec<_> =
                buds.iter().map(|bud| (&self.nodes[bud.node].members, &bud.cut)).collect();
            let children = rows.split(&parents);
            let pairs =
                buds.into_iter().zip(children).map(|(bud, children)| self.fork(bud, children));
            let mut pairs: Vec<_> = pairs.collect();
            pairs.retain(|&(left, _)| self.may_split(left) || self.may_split(left + 1));
            for bud in self.search_pairs(rows, pairs) {
                self.enlist(bud);
            }
        }
    }

    /// How many more splits `max_leaves` allows.
    fn splits_left(&self) -> usize {
        self.settings.max_leaves.map_or(usize::MAX, |most| most - self.nodes.len().div_ceil(2))
    }

    fn may_split(&self, node: usize) -> bool {
        let Grown { total, depth, members, .. } = &self.nodes[node];
        self.splits_left() > 0
            && self.settings.max_depth.is_none_or(|most| *depth < most)
            && total.h / 2 >= self.penalty.least_h
            && members.n_sampled() > 1
    }

    fn enlist(&mut self, bud: Option<Bud<'a>>) {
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

    fn next_buds(&mut self) -> Vec<Bud<'a>> {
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
    fn fork(&mut self, bud: Bud<'a>, children: [Members; 2]) -> (usize, Option<Histogram<'a>>) {
        let (Bud { node, cut, gain, histogram }, left) = (bud, self.nodes.len());
        let Grown { total, depth, path, bounds, .. } = self.nodes[node];
        let totals = [cut.left, total - cut.left];
        let values = totals.map(|total| self.penalty.value(total, bounds));
        let bounds = bounds.of_children(self.settings.sign(cut.column), values);
        self.nodes.extend(children.into_iter().enumerate().map(|(side, members)| Grown {
            total: totals[side],
            value: values[side],
            members,
            fork: None,
            depth: depth + 1,
            path: hash(path, &[side as u64]),
            bounds: bounds[side],
        }));
        self.nodes[node].members = Members::default();
        self.nodes[node].fork = Some(Fork { cut, gain, left });
        (left, histogram)
    }

    /// Searches both children of each pair, given the left one and their parent's histogram.
    fn search_pairs(
        &self,
        rows: &Rows<'a>,
        pairs: Vec<(usize, Option<Histogram<'a>>)>,
    ) -> Vec<Option<Bud<'a>>> {
        let members = |node: usize| &self.nodes[node].members;
        let by_size = |left: usize| match members(left).n_sampled() <= members(left + 1).n_sampled()
        {
            true => [left, left + 1],
            false => [left + 1, left],
        };
        let smaller: Vec<_> = pairs.iter().map(|&(left, _)| members(by_size(left)[0])).collect();
        let histograms = rows.histograms(&smaller, &self.sampler.columns);
        let search = |((left, parent), own): ((usize, Option<Histogram<'a>>), Histogram<'a>)| {
            let [small, large] = by_size(left);
            let Some(parent) = parent else {
                let other = rows.histograms(&[members(large)], &self.sampler.columns).remove(0);
                return [self.search_alone(small, own), self.search_alone(large, other)];
            };
            self.search_siblings([small, large], own, parent)
        };
        let least = (1 << 12) / self.layout.n_bins();
        let found: Vec<_> =
            pairs.into_par_iter().zip(histograms).with_min_len(least).map(search).collect();
        found.into_iter().flatten().collect()
    }

    fn search_alone(&self, node: usize, histogram: Histogram<'a>) -> Option<Bud<'a>> {
        let search = self.search(node)?;
        let cuts = histogram.par_iter().enumerate().map(|(band, cells)| search.best(band, cells));
        Bud::new(node, &search, cuts.collect(), histogram)
    }

    /// Subtracts the first node's histogram from the parent's and searches both, band by band, so
    /// that a wide table's bins pass through the cache once.
    fn search_siblings(
        &self,
        nodes: [usize; 2],
        own: Histogram<'a>,
        mut parent: Histogram<'a>,
    ) -> [Option<Bud<'a>>; 2] {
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

impl<'a> Bud<'a> {
    /// The bud for the best of each band's `cuts`, if that is worth making.
    fn new(
        node: usize,
        search: &Search,
        cuts: Vec<Option<Cut>>,
        histogram: Histogram<'a>,
    ) -> Option<Self> {
        let cut = best_of(cuts)?;
        Some(Self { node, gain: search.judge.gain(cut.score)?, cut, histogram: Some(histogram) })
    }
}
