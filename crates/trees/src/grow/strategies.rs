//! The three orders of growth: depth-first, level by level on several threads, and best-first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use tuidao_core::{Result, memory, parallel};

use super::grower::{Grower, MIN_PARALLEL_ROWS};
use super::nodes::{BestSplit, GrowingNode, OpenNode};
use super::workspace::Workspace;
use crate::cart::Cart;
use crate::sample::Sample;

/// What the split search allocates for a sample: two terms, keys, and five prefix sums.
const BYTES_PER_SAMPLE: usize = 128;

/// What a leaf and its parent take while growing and in the builder, with the slack of growing
/// vectors.
const BYTES_PER_LEAF: usize = 384;

/// Most trees have far fewer leaves than they could, so no more than this is asked for in advance.
const MAX_PROBE_BYTES: usize = 1 << 29;

/// The low bits of a gain that are ignored. The other 36 of its fraction hold 11 digits.
const NOISY_BITS: u32 = 16;

impl Grower<'_> {
    /// Grows a tree, and leaves `samples` in the order of its leaves from left to right.
    pub fn grow(&self, samples: &mut [Sample], seed: u64) -> Result<Cart> {
        let leaf_bytes = self.limits.most_leaves(samples.len()).saturating_mul(BYTES_PER_LEAF);
        let bytes = samples.len() * BYTES_PER_SAMPLE + leaf_bytes.min(MAX_PROBE_BYTES);
        // Twice, as another thread's tree may take memory while this one grows.
        memory::ensure(2 * bytes)?;
        let root =
            OpenNode { index: 0, start: 0, len: samples.len(), depth: 0, seed, constants: 0 };
        let nodes = match self.limits.max_leaves {
            Some(max_leaves) => self.best_first(root, samples, max_leaves)?,
            None if self.uses_threads => self.in_parallel(root, samples)?,
            None => self.depth_first(root, samples)?,
        };
        self.finish(&nodes, samples)
    }

    fn partition(
        &self,
        best: &BestSplit,
        samples: &mut [Sample],
        workspace: &mut Workspace,
    ) -> usize {
        workspace.finder.partition(self.ranks, best.feature, &best.rule, samples)
    }

    /// The subtree of `top`, which holds `samples`, with `top` as its node 0.
    fn depth_first(&self, top: OpenNode, samples: &mut [Sample]) -> Result<Vec<GrowingNode>> {
        let workspace = &mut *self.workspaces.borrow();
        let (mut nodes, mut stack) = (vec![top.to_node()], vec![OpenNode { index: 0, ..top }]);
        while let Some(open) = stack.pop() {
            let node_samples = &mut samples[open.start - top.start..][..open.len];
            if let Some(best) = self.best_split(&open, node_samples, workspace)? {
                let n_left = self.partition(&best, node_samples, workspace);
                let [left, right] = open.branch(best, n_left, &mut nodes);
                let constants = workspace.constants.len();
                stack.extend([OpenNode { constants, ..right }, OpenNode { constants, ..left }]);
            }
        }
        Ok(nodes)
    }

    /// Splits the large nodes a level at a time, then gives each small one to a thread.
    fn in_parallel(&self, root: OpenNode, samples: &mut [Sample]) -> Result<Vec<GrowingNode>> {
        let mut nodes = vec![root.to_node()];
        let (mut level, mut small) = (vec![(root, samples)], Vec::new());
        while !level.is_empty() {
            small.extend(level.extract_if(.., |(open, _)| open.len < MIN_PARALLEL_ROWS));
            let split = |(open, node_samples): &mut (OpenNode, &mut [Sample])| {
                let workspace = &mut *self.workspaces.borrow();
                let best = self.best_split(open, node_samples, workspace)?;
                Ok(best.map(|best| (self.partition(&best, node_samples, workspace), best)))
            };
            let splits = parallel::try_map(&mut level, 1, split)?;
            for ((open, node_samples), split) in std::mem::take(&mut level).into_iter().zip(splits)
            {
                let Some((n_left, best)) = split else { continue };
                let [left, right] = open.branch(best, n_left, &mut nodes);
                let (left_samples, right_samples) = node_samples.split_at_mut(n_left);
                level.extend([(left, left_samples), (right, right_samples)]);
            }
        }
        let grow = |(open, node_samples): (OpenNode, &mut [Sample])| {
            Ok((open.index, self.depth_first(open, node_samples)?))
        };
        let subtrees = parallel::try_map(small, 1, grow)?;
        for (index, mut subtree) in subtrees {
            let offset = nodes.len() as u32 - 1;
            subtree.iter_mut().flat_map(|node| &mut node.branch).for_each(|b| b.left += offset);
            nodes.extend(subtree.drain(1..));
            nodes[index] = subtree.remove(0);
        }
        Ok(nodes)
    }

    /// Splits the leaf of greatest gain, until there are `max_leaves`.
    fn best_first(
        &self,
        root: OpenNode,
        samples: &mut [Sample],
        max_leaves: usize,
    ) -> Result<Vec<GrowingNode>> {
        let workspace = &mut *self.workspaces.borrow();
        let (mut nodes, mut fresh) = (vec![root.to_node()], vec![root]);
        let (mut waiting, mut by_gain) = (Vec::new(), BinaryHeap::new());
        for _ in 1..max_leaves {
            for open in fresh.drain(..) {
                if let Some(best) =
                    self.best_split(&open, &samples[open.start..][..open.len], workspace)?
                {
                    // Gains that differ only by rounding tie, and the older leaf then goes first.
                    let gain = (best.gain.to_bits() + (1 << (NOISY_BITS - 1))) >> NOISY_BITS;
                    by_gain.push((gain, Reverse(waiting.len())));
                    waiting.push(Some((open, best)));
                }
            }
            let best = by_gain.pop().and_then(|(_, Reverse(at))| waiting[at].take());
            let Some((open, best)) = best else { break };
            let n_left = self.partition(&best, &mut samples[open.start..][..open.len], workspace);
            fresh.extend(open.branch(best, n_left, &mut nodes));
        }
        Ok(nodes)
    }
}
