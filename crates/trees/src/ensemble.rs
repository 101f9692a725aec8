//! Many rows through many trees: their mean, their leaves and their out-of-bag mean.
//!
//! A forest is far larger than the cache, so a block of rows goes through one tree after another.
//! Each row adds up its trees in their order, so its bits do not depend on the blocks.

use std::ops::Range;

use tuidao_core::matrix::Missing;
use tuidao_core::prelude::*;
use tuidao_core::tree::shap::{self, ShapValues, Term};
use tuidao_core::tree::{Block, Node};
use tuidao_core::{Result, blocks};

use crate::cart::Cart;

/// Calls `write(range, out)` on blocks of the rows of `x`, in parallel.
pub fn fill<T: Send>(
    x: &Matrix,
    n_trees: usize,
    out: &mut [T],
    write: impl Fn(Range<usize>, &mut [T]) -> Result<()> + Sync,
) -> Result<()> {
    // Each block loads every tree anew, so blocks are long, but leave no thread idle.
    let (n, shortest) = (x.nrows(), (4096 / n_trees).max(64));
    let mut len = shortest;
    if n > shortest {
        let cells = (n_trees << 13).min(if x.is_f32() { 1 << 19 } else { 1 << 18 });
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
            cart.structure().visit_leaves(block, 0..range.len(), |row, _, values| {
                values.add_to(&mut out[row * values.width()..]);
            });
        }
        out.iter_mut().for_each(|sum| *sum /= trees.len() as f64);
        Ok(())
    })
}

/// The leaf of each row of `x` in each tree, row after row.
pub fn leaves(trees: &[Cart], x: &Matrix) -> Result<Vec<usize>> {
    let mut out = vec![0; x.nrows() * trees.len()];
    fill(x, trees.len(), &mut out, |range, out| {
        let block = &mut Block::new(x, range.clone())?;
        for (t, cart) in trees.iter().enumerate() {
            cart.structure().visit_leaves(block, 0..range.len(), |row, leaf, _| {
                out[row * trees.len() + t] = leaf;
            });
        }
        Ok(())
    })?;
    Ok(out)
}

/// The nodes that each row of `x` passes, with the nodes of all trees numbered in one run.
pub fn paths(trees: &[Cart], x: &Matrix) -> Result<Vec<Vec<usize>>> {
    let mut out = vec![Vec::new(); x.nrows()];
    fill(x, trees.len(), &mut out, |range, out| {
        let (mut first, scratch) = (0, &mut Vec::new());
        let rows = checked(x, range, scratch)?;
        for tree in trees.iter().map(Cart::structure) {
            for (path, row) in out.iter_mut().zip(rows.chunks(x.ncols())) {
                path.extend(tree.path(row).map(|node| first + node));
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

/// For each row of `x`, the sum of its leaves in the trees that did not draw it, then their count.
///
/// `bags` has a bit for each tree and row.
pub fn out_of_bag_sums(
    trees: &[Cart],
    bags: &[Vec<u64>],
    x: &Matrix,
    monitor: &Monitor,
) -> Result<Vec<f64>> {
    let width = trees[0].structure().width();
    let mut out = vec![0.0; x.nrows() * (width + 1)];
    fill(x, trees.len(), &mut out, |range, out| {
        let block = &mut Block::new(x, range.clone())?;
        for (cart, bag) in trees.iter().zip(bags) {
            monitor.poll()?;
            let unseen = range.clone().filter(|row| bag[row / 64] >> (row % 64) & 1 == 0);
            let unseen = unseen.map(|row| row - range.start);
            cart.structure().visit_leaves(block, unseen, |row, _, values| {
                let own = &mut out[row * (width + 1)..];
                values.add_to(own);
                own[width] += 1.0;
            });
        }
        Ok(())
    })?;
    Ok(out)
}
