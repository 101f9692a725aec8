//! Fast prediction with many trees, for forests and boosters.
//!
//! [`Tree::leaf`](super::Tree::leaf) is the plain walk. It is a chain of dependent loads and of
//! branches that the processor cannot foresee. [`Predictor`] picks a kernel that avoids both. Each
//! adds a row's leaves in the order of the trees, so all give the plain walk's result to the bit.
//!
//! | Trees | Rows | Kernel |
//! |---|---|---|
//! | Boosted, small, with no categories | 64 or more | `quickscorer.rs`: every split, tested on 256 rows at once |
//! | Boosted | Any | `vpred.rs`: predicated walks, interleaved, through a compiled copy of the trees |
//! | Any | Sparse | `in_place.rs`, a row at a time, as that reads only the values that splits test |
//! | A forest's, too large to copy | Few, or very wide | `in_place.rs`: interleaved walks through the trees' own nodes |
//! | A forest's | Others | `partitioned.rs`: each node divides its rows between its children |

mod ensemble;
mod eytzinger;
mod in_place;
mod partitioned;
mod quickscorer;
mod slot;
mod slot_columns;
mod vpred;

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::OnceLock;

pub use ensemble::{Boosted, Preprocessing, TreeEnsemble};
use ensemble::{BoostedTrees, add_in_f32, add_in_f64};
pub use eytzinger::EytzingerIndex;
use partitioned::{MAX_BLOCK_ROWS, RowBlock};
use quickscorer::QuickScorer;
use vpred::VPred;

use super::leaves::LeafValues;
use crate::matrix::{Float, Matrix, Missing, Order};
use crate::{Monitor, Result, blocks};

/// Fewer rows than this are walked one by one, as laying them out in a block would not pay.
const MIN_BLOCK_ROWS: usize = 8;

/// To walk one row alone through a tree costs as much as to transpose this many of its values.
const COLUMNS_PER_WALK: usize = 100;

/// An ensemble of trees, with the layouts that have been compiled for it.
///
/// Making one costs nothing. A layout is compiled by the first call that needs it, which allocates.
/// After that, one row allocates nothing. No call but [`fill`](Self::fill) uses threads.
#[derive(Clone)]
pub struct Predictor<E> {
    ensemble: E,
    /// `None` if there is no memory for it.
    vpred: OnceLock<Option<VPred>>,
    /// `None` too if it does not suit the trees.
    quickscorer: OnceLock<Option<QuickScorer>>,
}

impl<E: TreeEnsemble> Predictor<E> {
    /// The predictor of `ensemble`.
    pub fn new(ensemble: E) -> Self {
        Self { ensemble, vpred: OnceLock::new(), quickscorer: OnceLock::new() }
    }

    /// Adds the leaves of each of `rows`, whose values have been checked, to its outputs in `out`.
    #[inline]
    pub fn add_leaves(&self, rows: &[f64], out: &mut [f64]) {
        let (n_columns, n_outputs) = (self.n_columns(), self.n_outputs());
        let Some(boosted) = self.boosted() else {
            let rows = rows.chunks_exact(n_columns).zip(out.chunks_exact_mut(n_outputs));
            return rows.for_each(|(row, out)| in_place::add_row(&self.ensemble, row, out));
        };
        let trees = BoostedTrees { ensemble: &self.ensemble, boosted };
        if out.len() >= QuickScorer::MIN_ROWS * n_outputs
            && let Some(scorer) = self.quickscorer.get_or_init(|| QuickScorer::new(trees))
        {
            return scorer.add_leaves(rows, out, boosted.sums_in_f32);
        }
        match self.vpred.get_or_init(|| VPred::new(trees)) {
            Some(vpred) => vpred.add_leaves(rows, out, boosted.sums_in_f32),
            None => trees.add_by_plain_walk(rows, out),
        }
    }

    /// The same for one row of very many values, of which it reads only those that its splits test.
    pub fn add_wide_row(&self, row: &[f64], out: &mut [f64]) {
        let Some(boosted) = self.boosted() else {
            return in_place::add_row(&self.ensemble, row, out);
        };
        let trees = BoostedTrees { ensemble: &self.ensemble, boosted };
        let add = if boosted.sums_in_f32 { add_in_f32 } else { add_in_f64 };
        let value = |column: usize| trees.preprocessing(column).apply(row[column]);
        in_place::visit_row(&self.ensemble, value, |tree, leaf| {
            let sum = &mut out[tree / boosted.trees_per_output % self.n_outputs()];
            *sum = add(*sum, leaf[0]);
        });
    }

    /// The same for the given `rows` of `x`. Fails if they hold infinity.
    pub fn add_block(&self, x: &Matrix, rows: Range<usize>, out: &mut [f64]) -> Result<()> {
        if x.leading_sparse().is_some() {
            let (first, width) = (rows.start, self.n_outputs());
            return x.for_each_row(rows, Missing::Allowed, |i, row| {
                self.add_wide_row(row, &mut out[(i - first) * width..][..width]);
                Ok(())
            });
        }
        let (n_columns, width) = (x.ncols(), self.n_outputs());
        let is_wide = x.order() == Order::RowMajor && n_columns > COLUMNS_PER_WALK * self.n_trees();
        let is_forest = self.boosted().is_none();
        if rows.len() < MIN_BLOCK_ROWS || is_wide || !is_forest {
            // A forest's walk wants its row in the cache, and a booster's kernels want many rows.
            let step =
                if is_forest { blocks::rows_for(1 << 12, n_columns) } else { rows.len().max(1) };
            let scratch = &mut Vec::new();
            for (rows, out) in blocks::ranges(rows, step).zip(out.chunks_mut(step * width)) {
                let values = x.rows(rows.clone(), scratch);
                Missing::Allowed.check(values, n_columns, rows.start)?;
                self.add_leaves(values, out);
            }
            return Ok(());
        }
        let add = |_, row, _, leaf: LeafValues| leaf.add_to(&mut out[row * leaf.width()..]);
        self.visit_leaves(x, rows, |_, _| true, add)
    }

    /// Calls `visit(tree, row, node, values)` with each leaf for which `is_chosen(tree, row)`.
    ///
    /// A row meets the trees in their order. It counts rows from the start of `rows`. It applies no
    /// [`Preprocessing`]. Fails if the rows hold infinity.
    pub fn visit_leaves(
        &self,
        x: &Matrix,
        rows: Range<usize>,
        is_chosen: impl Fn(usize, usize) -> bool,
        mut visit: impl FnMut(usize, usize, usize, LeafValues),
    ) -> Result<()> {
        if x.leading_sparse().is_some() {
            let first = rows.start;
            return x.for_each_row(rows, Missing::Allowed, |i, row| {
                for tree in (0..self.n_trees()).filter(|&tree| is_chosen(tree, i - first)) {
                    let (node, leaf) = self.tree(tree).leaf(row);
                    visit(tree, i - first, node, leaf);
                }
                Monitor::poll_thread()
            });
        }
        match x.is_f32() {
            true => self.visit_dense::<f32>(x, rows, is_chosen, visit),
            false => self.visit_dense::<f64>(x, rows, is_chosen, visit),
        }
    }

    fn visit_dense<T: Float>(
        &self,
        x: &Matrix,
        rows: Range<usize>,
        is_chosen: impl Fn(usize, usize) -> bool,
        mut visit: impl FnMut(usize, usize, usize, LeafValues),
    ) -> Result<()> {
        for part in blocks::ranges(rows.clone(), MAX_BLOCK_ROWS) {
            let (first, mut block) =
                (part.start - rows.start, RowBlock::<T>::new(x, part.clone())?);
            for tree in 0..self.n_trees() {
                Monitor::poll_thread()?;
                let chosen = (0..part.len()).filter(|&row| is_chosen(tree, first + row));
                block.visit_leaves(self.tree(tree), chosen, |row, node, leaf| {
                    visit(tree, first + row, node, leaf);
                });
            }
        }
        Ok(())
    }

    /// Calls `write(rows, out)` in parallel, on blocks of the rows of `x` that suit a forest.
    ///
    /// `out` has equally many values for each row.
    pub fn fill<T: Send>(
        &self,
        x: &Matrix,
        out: &mut [T],
        write: impl Fn(Range<usize>, &mut [T]) -> Result<()> + Sync,
    ) -> Result<()> {
        blocks::fill(out, out.len() / x.nrows().max(1), block_len(x, self.n_trees()), write)
    }
}

/// A forest is far larger than the cache, and each block loads every tree anew. So blocks are as
/// long as the cache allows, but leave no thread idle.
fn block_len(x: &Matrix, n_trees: usize) -> usize {
    /// Fewer walks than this are not worth handing to another thread.
    const MIN_WALKS: usize = 4096;
    /// The values of a block: at most 4 MB, and fewer if there are few trees to repay the copy.
    const MAX_BYTES: usize = 1 << 22;
    const VALUES_PER_TREE: usize = 1 << 13;

    let (n_rows, shortest) = (x.nrows(), (MIN_WALKS / n_trees.max(1)).max(64));
    if n_rows <= shortest {
        return shortest;
    }
    let value_bytes = if x.is_f32() { size_of::<f32>() } else { size_of::<f64>() };
    let n_values = (n_trees * VALUES_PER_TREE).min(MAX_BYTES / value_bytes);
    let longest = blocks::rows_for(n_values, x.ncols()).clamp(256, MAX_BLOCK_ROWS);
    let n_blocks = n_rows.div_ceil(longest).next_multiple_of(rayon::current_num_threads());
    n_rows.div_ceil(n_blocks).max(shortest)
}

impl<E> Deref for Predictor<E> {
    type Target = E;

    fn deref(&self) -> &E {
        &self.ensemble
    }
}

impl<E: PartialEq> PartialEq for Predictor<E> {
    fn eq(&self, other: &Self) -> bool {
        self.ensemble == other.ensemble
    }
}

impl<E: fmt::Debug> fmt::Debug for Predictor<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.ensemble.fmt(f)
    }
}

#[cfg(test)]
mod tests;
