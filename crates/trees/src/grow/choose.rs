//! The best split of a node over its features.

use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use tuidao_core::Result;
use tuidao_core::random::hash;

use super::{Grower, Open};
use crate::sample::Sample;
use crate::split::{Found, Node, Query, Question, Splitter};

/// The split that a node will get.
#[derive(Clone, Debug)]
pub struct Choice {
    pub feature: usize,
    pub question: Question,
    /// The fall in loss, in the user's units.
    pub gain: f64,
}

/// One thread's buffers.
#[derive(Default)]
pub struct Workspace {
    pub splitter: Splitter,
    node: Node,
    /// The features in their own order, but while a node draws from them.
    order: Vec<u32>,
    swaps: Vec<usize>,
    is_constant: Vec<bool>,
    /// The features found constant on the way down to the current node.
    pub constants: Vec<usize>,
    /// The rows read since the monitor was last asked.
    work: usize,
}

impl Workspace {
    /// Keeps the first `count` features that were found constant.
    fn keep_constants(&mut self, count: usize, n_features: usize) {
        self.is_constant.resize(n_features, false);
        self.constants.drain(count..).for_each(|feature| self.is_constant[feature] = false);
    }

    /// Draws more features without replacement, by the steps of a shuffle, until there are `count`.
    fn draw(&mut self, count: usize, seed: u64) {
        for step in self.swaps.len()..count {
            let choices = (self.order.len() - step) as u128;
            let pick = step + ((u128::from(hash(seed, &[step as u64])) * choices) >> 64) as usize;
            self.order.swap(step, pick);
            self.swaps.push(pick);
        }
    }

    fn undo_draws(&mut self, n_features: usize) {
        while let Some(pick) = self.swaps.pop() {
            self.order.swap(self.swaps.len(), pick);
        }
        self.order.extend(self.order.len() as u32..n_features as u32);
    }
}

impl Grower<'_> {
    /// The split of the `open` node, which holds `samples`, or `None` if it stays a leaf.
    ///
    /// It looks at `max_features` features, and at more while all have been constant. A later
    /// feature wins only by more than the tolerance.
    pub(super) fn choose(
        &self,
        open: &Open,
        samples: &[Sample],
        space: &mut Workspace,
    ) -> Result<Option<Choice>> {
        let (limits, p, m) = (&self.limits, self.ranks.columns.len(), samples.len());
        if open.depth >= limits.max_depth
            || m < limits.min_split_rows
            || !space.node.prepare(samples, self.goal)
        {
            return Ok(None);
        }
        space.keep_constants(open.constants, p);
        space.undo_draws(p);
        let mut searched = Vec::new().into_iter();
        if self.uses_threads && m >= super::SHARED_ROWS {
            searched = self.search_in_parallel(open, samples, space)?.into_iter();
        }

        let (mut best, mut floor, mut varied) = (None, -1.0, false);
        for step in 0..p {
            // No split gains more than the whole loss.
            if (varied && step >= limits.max_features) || floor >= space.node.loss {
                break;
            }
            if self.shuffles {
                space.draw(limits.max_features.min(step + 2).max(step + 1), open.seed);
            }
            let feature = space.order[step] as usize;
            let found = match searched.next() {
                _ if space.is_constant[feature] => continue,
                Some(found) => found,
                None => {
                    self.count_work(m, &mut space.work)?;
                    let query = self.query(open, &space.node, samples, feature, floor);
                    if step + 1 < limits.max_features {
                        self.ranks.prefetch(space.order[step + 1] as usize, samples);
                    }
                    space.splitter.search(self.ranks, feature, query)
                }
            };
            varied |= !matches!(found, Found::Constant);
            match found {
                Found::Constant => {
                    space.is_constant[feature] = true;
                    space.constants.push(feature);
                }
                Found::Split(candidate) if candidate.gain > floor => {
                    floor = candidate.gain + space.node.tolerance;
                    best = Some((feature, candidate));
                }
                _ => {}
            }
        }
        let unit = space.node.loss_unit;
        Ok(best.filter(|_| limits.min_gain == 0.0 || floor * unit >= limits.min_gain).map(
            |(feature, best)| Choice { feature, question: best.question, gain: best.gain * unit },
        ))
    }

    /// The searches in the first `max_features` features, in their order.
    fn search_in_parallel(
        &self,
        open: &Open,
        samples: &[Sample],
        space: &mut Workspace,
    ) -> Result<Vec<Found>> {
        if self.shuffles {
            space.draw(self.limits.max_features, open.seed);
        }
        let search = |&feature: &u32| {
            self.monitor.poll()?;
            let query = self.query(open, &space.node, samples, feature as usize, -1.0);
            Ok(self.spaces.borrow().splitter.search(self.ranks, feature as usize, query))
        };
        space.order[..self.limits.max_features].par_iter().map(search).collect()
    }

    fn query<'a>(
        &self,
        open: &Open,
        node: &'a Node,
        samples: &'a [Sample],
        feature: usize,
        floor: f64,
    ) -> Query<'a> {
        let draw = self.draws_splits.then(|| hash(open.seed, &[u64::MAX, feature as u64]));
        Query { node, samples, limits: self.limits.leaf, floor, draw }
    }

    /// Asks the monitor about once in a million rows.
    fn count_work(&self, rows: usize, work: &mut usize) -> Result<()> {
        *work += rows;
        if *work < 1 << 20 {
            return Ok(());
        }
        *work = 0;
        self.monitor.poll()
    }
}

/// The workspaces of a fit that no thread is using.
#[derive(Default)]
pub struct Spaces(Mutex<Vec<Workspace>>);

/// A workspace that goes back when it is dropped.
pub struct Borrowed<'a>(Workspace, &'a Spaces);

impl Spaces {
    pub fn borrow(&self) -> Borrowed<'_> {
        let spare = self.0.lock().unwrap_or_else(PoisonError::into_inner).pop();
        Borrowed(spare.unwrap_or_default(), self)
    }
}

impl Drop for Borrowed<'_> {
    fn drop(&mut self) {
        self.1.0.lock().unwrap_or_else(PoisonError::into_inner).push(std::mem::take(&mut self.0));
    }
}

impl Deref for Borrowed<'_> {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.0
    }
}

impl DerefMut for Borrowed<'_> {
    fn deref_mut(&mut self) -> &mut Workspace {
        &mut self.0
    }
}
