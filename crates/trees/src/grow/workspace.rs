//! Each thread's buffers, which are reused from node to node and from tree to tree.

use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, PoisonError};

use tuidao_core::random::hash;

use crate::ranks::SparseNode;
use crate::split::{NodeTerms, SplitFinder};

/// One thread's buffers.
#[derive(Default)]
pub struct Workspace {
    pub finder: SplitFinder,
    pub node: NodeTerms,
    pub sparse: SparseNode,
    /// The features: in column order, but for the `swaps` that the current node has drawn.
    pub order: Vec<u32>,
    swaps: Vec<usize>,
    pub is_constant: Vec<bool>,
    /// The features found constant on the way down to the current node.
    pub constants: Vec<usize>,
    /// The rows read since the monitor was last polled.
    pub work: usize,
}

impl Workspace {
    /// Keeps the first `count` features that were found constant.
    pub fn keep_constants(&mut self, count: usize, n_features: usize) {
        self.is_constant.resize(n_features, false);
        self.constants.drain(count..).for_each(|feature| self.is_constant[feature] = false);
    }

    /// Draws more features without replacement, by Fisher-Yates steps, until there are `count`.
    pub fn draw(&mut self, count: usize, seed: u64) {
        for step in self.swaps.len()..count {
            let choices = (self.order.len() - step) as u128;
            let pick = step + ((u128::from(hash(seed, &[step as u64])) * choices) >> 64) as usize;
            self.order.swap(step, pick);
            self.swaps.push(pick);
        }
    }

    pub fn undo_draws(&mut self, n_features: usize) {
        while let Some(pick) = self.swaps.pop() {
            self.order.swap(self.swaps.len(), pick);
        }
        self.order.extend(self.order.len() as u32..n_features as u32);
    }
}

/// The workspaces of a fit that no thread is using.
#[derive(Default)]
pub struct WorkspacePool(Mutex<Vec<Workspace>>);

/// A workspace that goes back when it is dropped.
pub struct PooledWorkspace<'a>(Workspace, &'a WorkspacePool);

impl WorkspacePool {
    pub fn borrow(&self) -> PooledWorkspace<'_> {
        let spare = self.0.lock().unwrap_or_else(PoisonError::into_inner).pop();
        PooledWorkspace(spare.unwrap_or_default(), self)
    }
}

impl Drop for PooledWorkspace<'_> {
    fn drop(&mut self) {
        self.1.0.lock().unwrap_or_else(PoisonError::into_inner).push(std::mem::take(&mut self.0));
    }
}

impl Deref for PooledWorkspace<'_> {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.0
    }
}

impl DerefMut for PooledWorkspace<'_> {
    fn deref_mut(&mut self) -> &mut Workspace {
        &mut self.0
    }
}
