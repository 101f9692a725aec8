//! All that training keeps for each row: its bins, its scores and its place in the growing tree.
//!
//! The rows are cut into shards, each with a list of its row numbers in which a node's rows are
//! adjacent. Rows that a tree does not learn from, being unsampled or for validation, are parted
//! along with the others, so that no row ever walks a finished tree.

use std::cell::RefCell;
use std::ops::Range;

use rayon::prelude::*;
use tuidao_core::blocks;
use tuidao_core::prelude::*;

use super::held::Part;
use super::partition::Partition;
use super::sampling::Sampler;
use super::split::Cut;
use super::sums::{Sums, Units};
use super::table::{Codes, Layout};
use crate::Result;

/// The most rows in a shard: a row number takes two bytes, and a column stays in first-level cache.
pub const SHARD: usize = 1 << 14;

#[derive(Default)]
pub struct Shard {
    /// 0 for the training set, and from 1 for the validation sets.
    pub set: usize,
    /// The number of its first row in the set.
    pub first: usize,
    /// Which of the held parts it is from, and its rows there.
    pub part: usize,
    pub span: Range<usize>,
    pub y: Vec<f64>,
    pub weights: Option<Vec<f64>>,
    pub codes: Vec<Codes>,
    /// All rows' scores for one output after another.
    pub scores: Vec<f64>,
    /// For softmax, each row's ln Σ exp z at the start of the round.
    pub normalisers: Vec<f64>,
    /// Each training row's g and h.
    pub sums: Vec<Sums>,
    /// The row numbers, node by node.
    pub order: Vec<u16>,
}

impl Shard {
    /// The target and weight of each row of positive weight.
    pub fn targets(&self) -> impl Iterator<Item = (f64, f64)> {
        let pair = |(row, &y): (usize, &f64)| (y, self.weights.as_ref().map_or(1.0, |w| w[row]));
        self.y.iter().enumerate().map(pair).filter(|pair| pair.1 > 0.0)
    }
}

/// A run of one shard's `order`.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    shard: u32,
    start: u16,
    end: u16,
}

impl Piece {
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
#[derive(Debug, Default)]
pub struct Members {
    /// Those that the tree learns from.
    pub sampled: Vec<Piece>,
    /// Those that only take its values.
    idle: Vec<Piece>,
}

impl Members {
    pub fn n_sampled(&self) -> usize {
        self.sampled.iter().map(Piece::len).sum()
    }

    fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.sampled.iter().chain(&self.idle)
    }
}

pub struct Rows {
    /// It has no columns until the rows are binned.
    pub layout: Layout,
    pub shards: Vec<Shard>,
    /// The rows in each leaf of the growing tree. A node that is split has none.
    pub nodes: Vec<Members>,
}

impl Rows {
    pub fn new() -> Self {
        Self { layout: Layout::new(Vec::new()), shards: Vec::new(), nodes: Vec::new() }
    }

    /// Adds the targets and `weights` of the part with the given `index`.
    pub fn add(&mut self, index: usize, part: &Part, weights: Option<&[f64]>) {
        let n = part.y.len();
        let len = n.div_ceil(n.div_ceil(SHARD).max(1)).max(1);
        self.shards.extend(blocks::ranges(0..n, len).map(|span| Shard {
            set: part.set,
            first: part.first_row + span.start,
            part: index,
            y: part.y[span.clone()].into(),
            weights: weights.map(|all| all[span.clone()].into()),
            span,
            ..Shard::default()
        }));
    }

    /// Multiplies the weight of each training row by the factor of its class.
    pub fn weigh(&mut self, factors: &[f64]) {
        for Shard { y, weights, .. } in self.shards.iter_mut().filter(|shard| shard.set == 0) {
            let weights = weights.get_or_insert_with(|| vec![1.0; y.len()]).iter_mut().zip(y);
            weights.filter(|(w, _)| **w > 0.0).for_each(|(w, y)| *w *= factors[*y as usize]);
        }
    }

    /// Bins the parts' `tables`. `scores(x, rows)` gives their first scores, output after output.
    pub fn begin(
        &mut self,
        layout: Layout,
        tables: &[Matrix],
        scores: impl Fn(&Matrix, Range<usize>) -> Vec<f64> + Sync,
        monitor: &Monitor,
    ) -> Result<()> {
        self.layout = layout;
        self.shards.par_iter_mut().try_for_each(|shard| {
            monitor.poll()?;
            let (x, n, trains) = (&tables[shard.part], shard.y.len(), shard.set == 0);
            shard.codes = self.layout.encode(x, shard.span.clone(), trains);
            shard.scores = scores(x, shard.span.clone());
            shard.sums = vec![Sums::default(); if trains { n } else { 0 }];
            shard.order = vec![0; n];
            Ok(())
        })
    }

    /// Rounds the derivatives to `units`, draws a tree's rows, and puts all rows into its root.
    pub fn plant(&mut self, units: Units, sampler: &Sampler) {
        let plant = |shard: &mut Shard| {
            units.round(&mut shard.sums);
            shard.order.iter_mut().enumerate().for_each(|(row, slot)| *slot = row as u16);
            let (order, first) = (&mut shard.order[..], shard.first);
            let live = match shard.weights.as_deref() {
                Some(weights) => partition(order, move |row| weights[row] > 0.0),
                None => order.len(),
            };
            let sampled = match shard.set {
                1.. => 0,
                0 if sampler.takes_all_rows() => live,
                0 => partition(&mut order[..live], move |row| sampler.takes(first + row)),
            };
            (sampled, live)
        };
        let counts: Vec<_> = self.shards.par_iter_mut().map(plant).collect();
        let mut root = Members::default();
        for (shard, (sampled, live)) in counts.into_iter().enumerate() {
            root.sampled.extend(Piece::new(shard, 0..sampled));
            root.idle.extend(Piece::new(shard, sampled..live));
        }
        self.nodes = vec![root];
    }

    /// Parts each node by its cut, and adds its left and right child to the nodes.
    pub fn split(&mut self, cuts: &[(usize, Cut)]) {
        let layout = &self.layout;
        let parents: Vec<_> =
            cuts.iter().map(|cut| std::mem::take(&mut self.nodes[cut.0])).collect();
        let routes: Vec<_> = cuts.iter().map(|(_, cut)| cut.routes(layout)).collect();
        let mut counts = for_pieces(&mut self.shards, parents.iter(), |shard, node, range| {
            let (column, n) = (&layout.columns[cuts[node].1.column], shard.y.len());
            let (order, routes) = (&mut shard.order[range], &routes[node]);
            match &shard.codes[column.band] {
                Codes::Wide(codes) => partition(order, move |row| routes[usize::from(codes[row])]),
                Codes::Narrow { by_column, .. } => {
                    let (codes, routes) = (
                        &by_column[column.lane * n..][..n],
                        routes.first_chunk::<256>().expect("a route for each byte"),
                    );
                    partition(order, move |row| routes[usize::from(codes[row])])
                }
            }
        });
        let mut part = |pieces: &[Piece]| {
            let mut sides = [(); 2].map(|()| Vec::with_capacity(pieces.len()));
            for piece in pieces {
                let (shard, Range { start, end }) = (piece.shard(), piece.range());
                let middle = start + counts[shard].next().expect("each piece was parted");
                sides[0].extend(Piece::new(shard, start..middle));
                sides[1].extend(Piece::new(shard, middle..end));
            }
            sides
        };
        let children = |members: &Members| {
            let ([left, right], [idle_left, idle_right]) =
                (part(&members.sampled), part(&members.idle));
            [
                Members { sampled: left, idle: idle_left },
                Members { sampled: right, idle: idle_right },
            ]
        };
        self.nodes.extend(parents.iter().flat_map(children));
    }

    /// Adds each leaf's value to the scores of its rows for `output`.
    pub fn add_to_scores(&mut self, output: usize, leaves: &[(usize, f64)]) {
        let nodes = leaves.iter().map(|leaf| &self.nodes[leaf.0]);
        for_pieces(&mut self.shards, nodes, |shard, leaf, range| {
            let (scores, value) = (&mut shard.scores[output * shard.y.len()..], leaves[leaf].1);
            shard.order[range].iter().for_each(|&row| scores[usize::from(row)] += value);
        });
    }

    /// The residual y − `origin` − z and the weight of each sampled row of a node.
    pub fn residuals(&self, members: &Members, origin: f64) -> Vec<(f64, f64)> {
        let mut residuals = Vec::with_capacity(members.n_sampled());
        for piece in &members.sampled {
            let Shard { y, scores, weights, order, .. } = &self.shards[piece.shard()];
            let (y, scores, weights) = (&y[..], &scores[..], weights.as_deref());
            let rows = order[piece.range()].iter().map(|&row| usize::from(row));
            residuals
                .extend(rows.map(|i| (y[i] - origin - scores[i], weights.map_or(1.0, |w| w[i]))));
        }
        residuals
    }
}

/// Calls `work(shard, node, range)` for every piece of `nodes`, in parallel over the shards.
/// Returns each shard's results, in the order of the nodes.
fn for_pieces<'m, R: Send>(
    shards: &mut [Shard],
    nodes: impl Iterator<Item = &'m Members>,
    work: impl Fn(&mut Shard, usize, Range<usize>) -> R + Sync,
) -> Vec<std::vec::IntoIter<R>> {
    let (mut jobs, mut n_rows) = (vec![Vec::new(); shards.len()], 0);
    for (node, members) in nodes.enumerate() {
        for piece in members.pieces() {
            jobs[piece.shard()].push((node, piece.range()));
            n_rows += piece.len();
        }
    }
    let run = |(shard, jobs): (&mut Shard, Vec<(usize, Range<usize>)>)| {
        let results = jobs.into_iter().map(|(node, range)| work(shard, node, range));
        results.collect::<Vec<R>>().into_iter()
    };
    let least = if n_rows < SHARD { usize::MAX } else { 1 };
    shards.par_iter_mut().zip(jobs).with_min_len(least).map(run).collect()
}

fn partition(order: &mut [u16], goes_left: impl Fn(usize) -> bool) -> usize {
    thread_local!(static ROOM: RefCell<Partition> = RefCell::new(Partition::new(SHARD)));
    ROOM.with_borrow_mut(|room| room.part(order, goes_left))
}
