//! All that training keeps for each row: its bins, its scores and its place in the growing tree.
//!
//! The grower never sees a row. It asks for summaries and announces decisions, so the rows could
//! as well be elsewhere. They are cut into shards, each with a list of its row numbers in which a
//! node's rows are adjacent. Rows that a tree does not learn from, being unsampled or for
//! validation, are parted along with the others, so that no row ever walks a finished tree.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::Range;

use rayon::prelude::*;
use tuidao_core::prelude::*;
use tuidao_core::{Weights, blocks};

use super::partition::Partition;
use super::sampling::Sampler;
use super::split::Cut;
use super::sums::{Sums, Units};
use super::table::{Codes, Layout};
use crate::Result;

/// The most rows in a shard: a row number takes two bytes, and a column stays in first-level cache.
pub const SHARD: usize = 1 << 14;

/// A table with targets or class numbers: the training set, or a validation set.
pub struct Source<'a> {
    pub x: Matrix<'a>,
    pub y: Cow<'a, [f64]>,
    pub weights: Weights<'a>,
}

pub struct Shard<'a> {
    /// 0 for the training set, and from 1 for the validation sets.
    pub source: usize,
    /// The number of its first row in the source.
    pub first: usize,
    pub y: &'a [f64],
    pub weights: Option<&'a [f64]>,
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

pub struct Rows<'a> {
    pub layout: &'a Layout,
    pub shards: Vec<Shard<'a>>,
}

impl<'a> Rows<'a> {
    /// Bins the `sources`. `scores(x, rows)` gives their first scores, output after output.
    pub fn new(
        layout: &'a Layout,
        sources: &'a [Source],
        scores: impl Fn(&Matrix, Range<usize>) -> Vec<f64> + Sync,
        monitor: &Monitor,
    ) -> Result<Self> {
        let mut parts = Vec::new();
        for (number, source) in sources.iter().enumerate() {
            let n = source.y.len();
            let len = n.div_ceil(n.div_ceil(SHARD));
            parts.extend(blocks::ranges(0..n, len).map(|rows| (number, rows)));
        }
        let shard = |(source, rows): (usize, Range<usize>)| {
            monitor.poll()?;
            let (Source { x, y, weights }, n) = (&sources[source], rows.len());
            Ok(Shard {
                source,
                first: rows.start,
                y: &y[rows.clone()],
                weights: weights.as_slice().map(|all| &all[rows.clone()]),
                codes: layout.encode(x, rows.clone(), source == 0),
                scores: scores(x, rows),
                normalisers: Vec::new(),
                sums: vec![Sums::default(); if source == 0 { n } else { 0 }],
                order: vec![0; n],
            })
        };
        Ok(Self { layout, shards: parts.into_par_iter().map(shard).collect::<Result<_>>()? })
    }

    /// Rounds the derivatives to `units`, draws a tree's rows, and puts all rows into its root.
    pub fn plant(&mut self, units: Units, sampler: &Sampler) -> Members {
        let plant = |shard: &mut Shard| {
            units.round(&mut shard.sums);
            shard.order.iter_mut().enumerate().for_each(|(row, slot)| *slot = row as u16);
            let (order, first) = (&mut shard.order[..], shard.first);
            let live = match shard.weights {
                Some(weights) => partition(order, move |row| weights[row] > 0.0),
                None => order.len(),
            };
            let sampled = match shard.source {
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
        root
    }

    /// Calls `work(shard, node, range)` for every piece of `nodes`, in parallel over the shards.
    /// Returns each shard's results, in the order of the nodes.
    fn for_pieces<'m, R: Send>(
        &mut self,
        nodes: impl Iterator<Item = &'m Members>,
        work: impl Fn(&mut Shard, usize, Range<usize>) -> R + Sync,
    ) -> Vec<std::vec::IntoIter<R>> {
        let (mut jobs, mut n_rows) = (vec![Vec::new(); self.shards.len()], 0);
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
        self.shards.par_iter_mut().zip(jobs).with_min_len(least).map(run).collect()
    }

    /// Parts each node by its cut, into a left and a right child.
    pub fn split(&mut self, nodes: &[(&Members, &Cut)]) -> Vec<[Members; 2]> {
        let layout = self.layout;
        let routes: Vec<_> = nodes.iter().map(|(_, cut)| cut.routes(layout)).collect();
        let mut counts = self.for_pieces(nodes.iter().map(|node| node.0), |shard, node, range| {
            let (column, n) = (&layout.columns[nodes[node].1.column], shard.y.len());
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
        let children = |(members, _): &(&Members, &Cut)| {
            let ([left, right], [idle_left, idle_right]) =
                (part(&members.sampled), part(&members.idle));
            [
                Members { sampled: left, idle: idle_left },
                Members { sampled: right, idle: idle_right },
            ]
        };
        nodes.iter().map(children).collect()
    }

    /// Adds each leaf's value to the scores of its rows for `output`.
    pub fn add_to_scores(&mut self, output: usize, leaves: &[(&Members, f64)]) {
        self.for_pieces(leaves.iter().map(|leaf| leaf.0), |shard, leaf, range| {
            let (scores, value) = (&mut shard.scores[output * shard.y.len()..], leaves[leaf].1);
            shard.order[range].iter().for_each(|&row| scores[usize::from(row)] += value);
        });
    }

    /// The residual y − `origin` − z and the weight of each sampled row of a node.
    pub fn residuals(&self, members: &Members, origin: f64) -> Vec<(f64, f64)> {
        let mut residuals = Vec::with_capacity(members.n_sampled());
        for piece in &members.sampled {
            let Shard { y, scores, weights, order, .. } = &self.shards[piece.shard()];
            let rows = order[piece.range()].iter().map(|&row| usize::from(row));
            residuals
                .extend(rows.map(|i| (y[i] - origin - scores[i], weights.map_or(1.0, |w| w[i]))));
        }
        residuals
    }
}

fn partition(order: &mut [u16], goes_left: impl Fn(usize) -> bool) -> usize {
    thread_local!(static ROOM: RefCell<Partition> = RefCell::new(Partition::new(SHARD)));
    ROOM.with_borrow_mut(|room| room.part(order, goes_left))
}
