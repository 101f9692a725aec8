//! Leaf-wise growth: the best-first order of splits, with speculation.
//!
//! The leaf of highest gain is split next, and its children may beat all others. So the order is known
//! only one split at a time, and each would take a step of its own. A node's best split, however, does
//! not depend on when it is found. The grower may therefore split likely leaves ahead of their turn, and
//! this order decides which of those splits stay. The tree is the same, however many are made in vain.

use std::collections::BTreeSet;

/// Gains that differ only in so many last bits tie, and the older leaf is split first.
const IGNORED_GAIN_BITS: u32 = 20;

/// Nodes still unknown will take most of the remaining turns, so speculation looks at 1/`CAUTION` of them.
/// With 3, a tree of 64 leaves takes 21 steps for 1.3 times the histograms; with 1, 16 for 2.2 times.
const CAUTION: usize = 3;

/// The search for so many likely leaves passes at most this many times as many nodes.
const HORIZON: usize = 4;

pub struct BestFirst {
    pub splits_left: usize,
    /// The nodes that stay, in the order of a growth without speculation.
    pub kept: Vec<usize>,
    /// The priority, lowest first, and the place in `kept` of each leaf with a split worth making.
    queue: BTreeSet<(u64, usize)>,
    /// How many of `kept` have had their chance to join the queue.
    n_seen: usize,
}

/// What the order needs to know of a node.
#[derive(Clone, Copy)]
pub struct Prospect {
    /// That of its best split, if it is worth making.
    pub priority: Option<u64>,
    /// Its left child, if it has been split. The right one follows.
    pub left: Option<usize>,
}

/// The lower, the higher the `gain`.
pub fn priority(gain: f64) -> u64 {
    !((gain.to_bits() + (1 << (IGNORED_GAIN_BITS - 1))) >> IGNORED_GAIN_BITS)
}

impl BestFirst {
    pub fn new(max_leaves: usize) -> Self {
        Self { splits_left: max_leaves - 1, kept: vec![0], queue: BTreeSet::new(), n_seen: 0 }
    }

    /// Keeps the splits whose turn has come, up to one that is not yet made, and returns its node.
    /// That one must be made next, so that its children follow the `n_nodes`.
    pub fn next(&mut self, n_nodes: usize, prospect: impl Fn(usize) -> Prospect) -> Option<usize> {
        while self.splits_left > 0 {
            let new = (self.n_seen..self.kept.len()).map(|at| (prospect(self.kept[at]), at));
            self.queue.extend(new.filter_map(|(node, at)| Some((node.priority?, at))));
            self.n_seen = self.kept.len();
            let node = self.kept[self.queue.pop_first()?.1];
            let made = prospect(node).left;
            self.kept.extend([0, 1].map(|side| made.unwrap_or(n_nodes) + side));
            self.splits_left -= 1;
            if made.is_none() {
                return Some(node);
            }
        }
        None
    }

    /// Up to `count` further leaves whose turn would come soon, if no node still unknown were better.
    pub fn likely(&self, count: usize, prospect: impl Fn(usize) -> Prospect) -> Vec<usize> {
        let horizon = self.splits_left.div_ceil(CAUTION).min(HORIZON * count);
        let queued = self.queue.iter().take(horizon);
        let mut ahead =
            BTreeSet::from_iter(queued.map(|&(priority, at)| (priority, self.kept[at])));
        let in_order = std::iter::from_fn(|| {
            let node = ahead.pop_first()?.1;
            let children = prospect(node).left.into_iter().flat_map(|left| [left, left + 1]);
            ahead.extend(children.filter_map(|child| Some((prospect(child).priority?, child))));
            Some(node)
        });
        in_order.take(horizon).filter(|&node| prospect(node).left.is_none()).take(count).collect()
    }
}
