//! The best split of a node in one feature.
//!
//! Every kind of split comes down to one problem: cut an ordered line of terms in two. `node` makes
//! the terms, `line` orders them and `scan` scores the cuts; `tally` does both at once for several
//! classes and few keys. `ordered` adds missing values and the limits on a leaf; `categories` and
//! `random` first give the rows new keys.

mod categories;
mod line;
mod node;
mod ordered;
mod random;
mod scan;
mod tally;

use line::Span;
pub use line::room;
pub use node::Node;
use ordered::Cutter;
pub use ordered::LeafLimits;
use tuidao_core::prelude::ColumnKind;

use crate::ranks::{MISSING, Ranks};
use crate::sample::Sample;

/// A split in terms of ranks. `missing_left` is `None` if the node has no missing values.
#[derive(Clone, Debug)]
pub enum Question {
    /// Ranks up to `below` go left. The next in the node is `above`, which may be [`MISSING`].
    Between { below: u32, above: u32, missing_left: Option<bool> },
    /// Values up to `threshold`, which are the ranks up to `rank`, go left.
    At { rank: u32, threshold: f64, missing_left: Option<bool> },
    /// The ranks of the left and the right side, each in rising order.
    Among(Box<[Vec<u32>; 2]>),
}

impl Question {
    fn between(below: u32, above: u32, missing_left: Option<bool>) -> Self {
        Self::Between { below, above, missing_left }
    }

    fn among(ranks: &[u32], goes_left: impl Fn(usize) -> bool) -> Self {
        let mut sides = Box::<[Vec<u32>; 2]>::default();
        for (number, &rank) in ranks.iter().enumerate() {
            sides[usize::from(!goes_left(number))].push(rank);
        }
        Self::Among(sides)
    }
}

#[derive(Clone, Debug)]
pub struct Candidate {
    /// In the node's own units.
    pub gain: f64,
    pub question: Question,
}

/// What the search in a feature found.
#[derive(Clone, Debug)]
pub enum Found {
    /// The feature has one value in this node, and so in all below it.
    Constant,
    /// No allowed split is good enough.
    Nothing,
    Split(Candidate),
}

/// What to look for.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub node: &'a Node,
    pub samples: &'a [Sample],
    pub limits: LeafLimits,
    /// The gain to beat.
    pub floor: f64,
    /// Random bits, to draw one split in place of the search.
    pub draw: Option<u64>,
}

/// The buffers of one thread's searches.
#[derive(Default)]
pub struct Splitter {
    keys: Vec<u32>,
    cutter: Cutter,
    right: Vec<Sample>,
}

impl Splitter {
    pub fn search(&mut self, ranks: &Ranks, feature: usize, query: Query) -> Found {
        let column = &ranks.columns[feature];
        let Query { node, samples, limits, floor, draw } = query;
        let (keys, cutter) = (room(&mut self.keys, samples.len()), &mut self.cutter);
        ranks.gather(feature, samples, keys);
        let span = Span::of(keys);
        if span.is_constant() {
            return Found::Constant;
        }
        let best = match (column.kind, draw) {
            (ColumnKind::Number, None) => cutter.best(node, keys, span, limits, floor).map(|cut| {
                let question = Question::between(cut.below, cut.above, cut.missing_left);
                Candidate { gain: cut.gain, question }
            }),
            (ColumnKind::Number, Some(seed)) => {
                random::threshold(cutter, node, (column, keys, span), limits, floor, seed)
            }
            (ColumnKind::Category, None) => {
                categories::best_subset(cutter, node, keys, span, limits, floor)
            }
            (ColumnKind::Category, Some(seed)) => {
                random::subset(cutter, node, (keys, span), limits, floor, seed)
            }
        };
        best.map_or(Found::Nothing, Found::Split)
    }

    /// Moves the samples that go left to the front, and counts them. Each side keeps its order, so
    /// a node always reads a column from low addresses to high.
    pub fn partition(
        &mut self,
        ranks: &Ranks,
        feature: usize,
        question: &Question,
        samples: &mut [Sample],
    ) -> usize {
        ranks.gather(feature, samples, room(&mut self.keys, samples.len()));
        match *question {
            Question::Between { below: rank, missing_left, .. }
            | Question::At { rank, missing_left, .. } => {
                // Lowering every key by one wraps the missing ones round to the top.
                let shift = u32::from(missing_left == Some(false));
                self.partition_by(samples, |key| key.wrapping_sub(shift) <= rank - shift)
            }
            Question::Among(ref sides) => {
                self.partition_by(samples, |key| sides[0].binary_search(&key).is_ok())
            }
        }
    }

    fn partition_by(&mut self, samples: &mut [Sample], goes_left: impl Fn(u32) -> bool) -> usize {
        let (right, mut n_left) = (room(&mut self.right, samples.len()), 0);
        // Writing each sample to both sides, and keeping one, needs no branch.
        for (at, &key) in self.keys[..samples.len()].iter().enumerate() {
            let sample = samples[at];
            (samples[n_left], right[at - n_left]) = (sample, sample);
            n_left += usize::from(goes_left(key));
        }
        let n_right = samples.len() - n_left;
        samples[n_left..].copy_from_slice(&right[..n_right]);
        n_left
    }
}

const _: () = assert!(MISSING == 0, "keys are compared on this understanding");
