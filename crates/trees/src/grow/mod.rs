//! Growing one tree: split a node where the loss falls most, then do the same to its children.
//!
//! A node is a range of one array of samples, which each split partitions in place. Open nodes wait
//! in a list, so no depth can overflow the stack. A node's random draws are keyed by its path from
//! the root, so the order in which nodes are opened, and by which thread, changes nothing.

mod choose;
mod finish;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

pub use choose::Spaces;
use choose::{Choice, Workspace};
use rayon::prelude::*;
use tuidao_core::random::hash;
use tuidao_core::{Monitor, Result};

use crate::cart::Cart;
use crate::ranks::Ranks;
use crate::sample::{Goal, Sample};
use crate::split::{LeafLimits, Question};

/// The least node whose features are worth sharing out among threads.
const SHARED_ROWS: usize = 1 << 13;

/// When to stop, for the samples of one tree.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub max_depth: usize,
    pub min_split_rows: usize,
    pub leaf: LeafLimits,
    pub max_features: usize,
    pub max_leaves: Option<usize>,
    pub min_gain: f64,
}

pub struct Grower<'a> {
    pub ranks: &'a Ranks,
    pub goal: Goal<'a>,
    pub limits: Limits,
    /// Whether a node takes the features in random order, and not from the first.
    pub shuffles: bool,
    /// Whether a feature offers one random split, and not its best.
    pub draws_splits: bool,
    pub uses_threads: bool,
    pub spaces: &'a Spaces,
    pub monitor: &'a Monitor,
}

/// A node of a growing tree. Children are adjacent, and come after their parent.
struct Draft {
    start: u32,
    end: u32,
    branch: Option<Branch>,
}

struct Branch {
    feature: u32,
    left: u32,
    question: Question,
}

/// A node that may yet be split.
#[derive(Clone, Copy)]
struct Open {
    index: usize,
    start: usize,
    len: usize,
    depth: usize,
    seed: u64,
    /// How many of the workspace's constant features were found above this node.
    constants: usize,
}

impl Open {
    fn draft(&self) -> Draft {
        Draft { start: self.start as u32, end: (self.start + self.len) as u32, branch: None }
    }

    /// Makes this node a branch with `n_left` samples on its left, and returns its children.
    fn branch(&self, choice: Choice, n_left: usize, drafts: &mut Vec<Draft>) -> [Self; 2] {
        let (left, Choice { feature, question, .. }) = (drafts.len(), choice);
        drafts[self.index].branch =
            Some(Branch { feature: feature as u32, left: left as u32, question });
        let child = |side: usize, start, len| {
            let seed = hash(!self.seed, &[side as u64]);
            Self { index: left + side, start, len, depth: self.depth + 1, seed, constants: 0 }
        };
        let children =
            [child(0, self.start, n_left), child(1, self.start + n_left, self.len - n_left)];
        drafts.extend(children.iter().map(Self::draft));
        children
    }
}

impl Grower<'_> {
    /// Grows a tree, and leaves `samples` in the order of its leaves from left to right.
    pub fn grow(&self, samples: &mut [Sample], seed: u64) -> Result<Cart> {
        let root = Open { index: 0, start: 0, len: samples.len(), depth: 0, seed, constants: 0 };
        let drafts = match self.limits.max_leaves {
            Some(max_leaves) => self.best_first(root, samples, max_leaves)?,
            None if self.uses_threads => self.in_parallel(root, samples)?,
            None => self.depth_first(root, samples)?,
        };
        self.finish(&drafts, samples)
    }

    fn partition(&self, choice: &Choice, samples: &mut [Sample], space: &mut Workspace) -> usize {
        space.splitter.partition(self.ranks, choice.feature, &choice.question, samples)
    }

    /// The subtree of `top`, which holds `samples`, with `top` as its node 0.
    fn depth_first(&self, top: Open, samples: &mut [Sample]) -> Result<Vec<Draft>> {
        let space = &mut *self.spaces.borrow();
        let (mut drafts, mut stack) = (vec![top.draft()], vec![Open { index: 0, ..top }]);
        while let Some(open) = stack.pop() {
            let own = &mut samples[open.start - top.start..][..open.len];
            if let Some(choice) = self.choose(&open, own, space)? {
                let n_left = self.partition(&choice, own, space);
                let [left, right] = open.branch(choice, n_left, &mut drafts);
                let constants = space.constants.len();
                stack.extend([Open { constants, ..right }, Open { constants, ..left }]);
            }
        }
        Ok(drafts)
    }

    /// Splits the large nodes a level at a time, then gives each small one to a thread.
    fn in_parallel(&self, root: Open, samples: &mut [Sample]) -> Result<Vec<Draft>> {
        let mut drafts = vec![root.draft()];
        let (mut level, mut small) = (vec![(root, samples)], Vec::new());
        while !level.is_empty() {
            small.extend(level.extract_if(.., |(open, _)| open.len < SHARED_ROWS));
            let split = |(open, own): &mut (Open, &mut [Sample])| {
                let space = &mut *self.spaces.borrow();
                let choice = self.choose(open, own, space)?;
                Ok(choice.map(|choice| (self.partition(&choice, own, space), choice)))
            };
            let splits = level.par_iter_mut().map(split).collect::<Result<Vec<_>>>()?;
            for ((open, own), split) in std::mem::take(&mut level).into_iter().zip(splits) {
                let Some((n_left, choice)) = split else { continue };
                let [left, right] = open.branch(choice, n_left, &mut drafts);
                let (left_samples, right_samples) = own.split_at_mut(n_left);
                level.extend([(left, left_samples), (right, right_samples)]);
            }
        }
        let grow =
            |(open, own): (Open, &mut [Sample])| Ok((open.index, self.depth_first(open, own)?));
        let subtrees =
            small.into_par_iter().with_max_len(1).map(grow).collect::<Result<Vec<_>>>()?;
        for (index, mut subtree) in subtrees {
            let offset = drafts.len() as u32 - 1;
            subtree.iter_mut().flat_map(|draft| &mut draft.branch).for_each(|b| b.left += offset);
            drafts.extend(subtree.drain(1..));
            drafts[index] = subtree.remove(0);
        }
        Ok(drafts)
    }

    /// Splits the leaf of greatest gain, until there are `max_leaves`.
    fn best_first(
        &self,
        root: Open,
        samples: &mut [Sample],
        max_leaves: usize,
    ) -> Result<Vec<Draft>> {
        let space = &mut *self.spaces.borrow();
        let (mut drafts, mut fresh) = (vec![root.draft()], vec![root]);
        let (mut waiting, mut by_gain) = (Vec::new(), BinaryHeap::new());
        for _ in 1..max_leaves {
            for open in fresh.drain(..) {
                if let Some(choice) =
                    self.choose(&open, &samples[open.start..][..open.len], space)?
                {
                    // Rounded to 36 bits, equal gains tie, and the older leaf goes first.
                    let gain = (choice.gain.to_bits() + (1 << 15)) >> 16;
                    by_gain.push((gain, Reverse(waiting.len())));
                    waiting.push(Some((open, choice)));
                }
            }
            let best = by_gain.pop().and_then(|(_, Reverse(at))| waiting[at].take());
            let Some((open, choice)) = best else { break };
            let n_left = self.partition(&choice, &mut samples[open.start..][..open.len], space);
            fresh.extend(open.branch(choice, n_left, &mut drafts));
        }
        Ok(drafts)
    }
}
