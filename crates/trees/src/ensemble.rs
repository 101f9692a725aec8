//! Many rows through many trees: their mean, their leaves and paths, and their out-of-bag sums.
//!
//! A forest is far larger than the cache, so a block of rows goes through one tree after another.
//! Each row adds up its trees in their order, so its bits do not depend on the blocks.

use std::ops::Range;

use tuidao_core::matrix::Missing;
use tuidao_core::prelude::*;
use tuidao_core::tree::shap::{self, ShapValues, Term};
use tuidao_core::tree::{Block, Node};
use tuidao_core::{Result, blocks, memory};

use crate::cart::Cart;
use crate::sample::Sample;

/// The fewest walks of a row down a tree that are worth a thread's task, and the fewest rows.
const MIN_BLOCK_WALKS: usize = 4096;
const MIN_BLOCK_ROWS: usize = 64;

/// The most values of `f64` in a block. Prepared, they take 4 MB, a core's part of the last cache.
const MAX_BLOCK_CELLS: usize = 1 << 18;

/// The values in a block for each tree, until that limit: few trees do not repay a large block.
const BLOCK_CELLS_PER_TREE: usize = 1 << 13;

/// Calls `write(range, out)` on blocks of the rows of `x`, in parallel.
pub fn fill<T: Send>(
    x: &Matrix,
    n_trees: usize,
    out: &mut [T],
    write: impl Fn(Range<usize>, &mut [T]) -> Result<()> + Sync,
) -> Result<()> {
    // Each block loads every tree anew, so blocks are long, but leave no thread idle.
    let (n, shortest) = (x.nrows(), (MIN_BLOCK_WALKS / n_trees).max(MIN_BLOCK_ROWS));
    let mut len = shortest;
    if n > shortest {
        let cells = (n_trees * BLOCK_CELLS_PER_TREE).min(MAX_BLOCK_CELLS << u8::from(x.is_f32()));
        let longest = blocks::rows_for(cells, x.ncols()).max(256);
        let n_blocks = n.div_ceil(longest).next_multiple_of(rayon::current_num_threads());
        len = n.div_ceil(n_blocks).max(shortest);
    }
    blocks::fill(out, out.len() / n.max(1), len, write)
}

/// The given `rows` of `x`, one after another. Fails if they hold infinity.
pub fn checked<'s>(
    x: &'s Matrix,
    rows: Range<usize>,
    scratch: &'s mut Vec<f64>,
) -> Result<&'s [f64]> {
    let values = x.rows(rows.clone(), scratch);
    Missing::Allowed.check(values, x.ncols(), rows.start).map(|()| values)
}

/// The mean of the trees' leaves for one row.
pub fn mean_of_row(trees: &[Cart], row: &[f64], out: &mut [f64]) {
    out.fill(0.0);
    // Several trees take a step in turn, so that their waits for memory overlap.
    for group in trees.chunks(16) {
        let (mut nodes, mut moved) = ([0; 16], true);
        while std::mem::take(&mut moved) {
            for (cart, node) in group.iter().zip(&mut nodes) {
                if let Node::Branch { split, left } = cart.structure().node(*node) {
                    (*node, moved) =
                        (left + usize::from(!split.goes_left(row[split.feature])), true);
                }
            }
        }
        for (cart, node) in group.iter().zip(nodes) {
            if let Node::Leaf(values) = cart.structure().node(node) {
                values.add_to(out);
            }
        }
    }
    out.iter_mut().for_each(|sum| *sum /= trees.len() as f64);
}

/// The mean of the trees' leaves for each row of `x`.
pub fn mean(trees: &[Cart], x: &Matrix, out: &mut [f64]) -> Result<()> {
    fill(x, trees.len(), out, |range, out| {
        if range.len() < 8 {
            let scratch = &mut Vec::new();
            let rows = checked(x, range, scratch)?;
            let outs = out.chunks_mut(trees[0].structure().width());
            rows.chunks(x.ncols()).zip(outs).for_each(|(row, out)| mean_of_row(trees, row, out));
            return Ok(());
        }
        out.fill(0.0);
        let block = &mut Block::new(x, range.clone())?;
        for cart in trees {
            Monitor::poll_thread()?;
            cart.structure().visit_leaves(block, 0..range.len(), |row, _, values| {
                values.add_to(&mut out[row * values.width()..]);
            });
        }
        out.iter_mut().for_each(|sum| *sum /= trees.len() as f64);
        Ok(())
    })
}

/// The leaf of each row of `x` in each tree, row after row.
pub fn leaves(trees: &[Cart], x: &Matrix) -> Result<Vec<u32>> {
    let mut out = memory::zeros(x.nrows().saturating_mul(trees.len()))?;
    fill(x, trees.len(), &mut out, |range, out| {
        let block = &mut Block::new(x, range.clone())?;
        for (t, cart) in trees.iter().enumerate() {
            Monitor::poll_thread()?;
            cart.structure().visit_leaves(block, 0..range.len(), |row, leaf, _| {
                out[row * trees.len() + t] = leaf as u32;
            });
        }
        Ok(())
    })?;
    Ok(out)
}

/// The nodes that each row of `x` passes, with the nodes of all trees numbered in one run.
pub fn paths(trees: &[Cart], x: &Matrix) -> Result<Vec<Vec<usize>>> {
    let mut out = memory::filled(x.nrows(), Vec::new())?;
    fill(x, trees.len(), &mut out, |range, out| {
        let (mut first, scratch, mut nodes) = (0, &mut Vec::new(), Vec::new());
        let rows = checked(x, range, scratch)?;
        for tree in trees.iter().map(Cart::structure) {
            Monitor::poll_thread()?;
            for (path, row) in out.iter_mut().zip(rows.chunks(x.ncols())) {
                nodes.extend(tree.path(row).map(|node| first + node));
                memory::reserve(path, nodes.len())?;
                path.append(&mut nodes);
            }
            first += tree.n_nodes();
        }
        Ok(())
    })?;
    Ok(out)
}

/// The SHAP values of the trees' mean for each row of `x`.
pub fn shap_values(trees: &[Cart], x: &Matrix) -> Result<ShapValues> {
    let scale = 1.0 / trees.len() as f64;
    let terms = trees.iter().map(|cart| Term { tree: cart.structure(), first_output: 0, scale });
    shap::explain(x, &vec![0.0; trees[0].structure().width()], terms)
}

/// Some of the training rows, as a bit for each.
pub struct RowSet(Vec<u64>);

impl RowSet {
    /// The rows of `samples`, out of `n_rows`.
    pub fn of(samples: &[Sample], n_rows: usize) -> Result<Self> {
        let mut bits = memory::zeros::<u64>(n_rows.div_ceil(64))?;
        samples.iter().for_each(|sample| bits[sample.row as usize / 64] |= 1 << (sample.row % 64));
        Ok(Self(bits))
    }

    pub fn complement(mut self) -> Self {
        self.0.iter_mut().for_each(|word| *word = !*word);
        self
    }

    pub fn contains(&self, row: usize) -> bool {
        self.0[row / 64] >> (row % 64) & 1 == 1
    }
}

/// For each training row, the sum of its leaves in the trees that predict it.
pub struct Sums {
    width: usize,
    /// For each row, `width` sums and then the number of trees.
    cells: Vec<f64>,
}

impl Sums {
    pub fn new(n_rows: usize, width: usize) -> Result<Self> {
        Ok(Self { width, cells: memory::zeros(n_rows.saturating_mul(width + 1))? })
    }

    /// Adds each of `trees` to its own set of the rows of `x`.
    pub fn add(
        &mut self,
        trees: &[Cart],
        rows: &[RowSet],
        x: &Matrix,
        monitor: &Monitor,
    ) -> Result<()> {
        let width = self.width;
        fill(x, trees.len().max(1), &mut self.cells, |range, out| {
            let block = &mut Block::new(x, range.clone())?;
            for (cart, rows) in trees.iter().zip(rows) {
                monitor.poll()?;
                let chosen = (0..range.len()).filter(|row| rows.contains(range.start + row));
                cart.structure().visit_leaves(block, chosen, |row, _, values| {
                    let sums = &mut out[row * (width + 1)..];
                    values.add_to(sums);
                    sums[width] += 1.0;
                });
            }
            Ok(())
        })
    }

    /// The number of trees that `row` has had.
    pub fn count(&self, row: usize) -> u32 {
        self.cells[row * (self.width + 1) + self.width] as u32
    }

    /// The means row after row, which are 0 for a row without trees, and the numbers of trees.
    pub fn into_means(mut self) -> (Vec<f64>, Vec<u32>) {
        let (width, n_rows) = (self.width, self.cells.len() / (self.width + 1));
        let counts: Vec<u32> = (0..n_rows).map(|row| self.count(row)).collect();
        // Rows × classes may be most of the memory, so the means overwrite the sums.
        for (row, &count) in counts.iter().enumerate() {
            for at in row * width..(row + 1) * width {
                self.cells[at] = self.cells[at + row] / f64::from(count.max(1));
            }
        }
        self.cells.truncate(n_rows * width);
        (self.cells, counts)
    }
}
