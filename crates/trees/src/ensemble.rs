//! Rows through many trees: their mean, their leaves and paths, and their out-of-bag sums.
//!
//! Core's predictor does the walking. Each row adds up its trees in their order, so its bits do not
//! depend on the blocks of rows.

use std::ops::Range;

use tuidao_core::derived::DerivedFeatures;
use tuidao_core::matrix::Missing;
use tuidao_core::prelude::*;
use tuidao_core::tree::Tree;
use tuidao_core::tree::predictor::{Predictor, TreeEnsemble};
use tuidao_core::tree::shap::{CompactShapValues, Term};
use tuidao_core::{Result, memory};

use crate::cart::Cart;
use crate::sample::Sample;

/// A block of rows passes this many trees in a fraction of a second. Then a fit's monitor is polled.
const TREES_PER_POLL: usize = 128;

struct Trees<'a> {
    carts: &'a [Cart],
    n_columns: usize,
}

impl TreeEnsemble for Trees<'_> {
    #[inline]
    fn n_columns(&self) -> usize {
        self.n_columns
    }

    #[inline]
    fn n_outputs(&self) -> usize {
        self.tree(0).width()
    }

    #[inline]
    fn n_trees(&self) -> usize {
        self.carts.len()
    }

    #[inline]
    fn tree(&self, index: usize) -> &Tree {
        self.carts[index].structure()
    }
}

/// It walks a forest's own nodes, so making one for each call costs nothing.
fn predictor(carts: &[Cart], n_columns: usize) -> Predictor<Trees<'_>> {
    Predictor::new(Trees { carts, n_columns })
}

/// Calls `write(rows, out)` in parallel, on blocks of the checked values of `x`, row after row.
pub fn fill_by_rows<T: Send>(
    trees: &[Cart],
    x: &Matrix,
    out: &mut [T],
    write: impl Fn(&[f64], &mut [T]) -> Result<()> + Sync,
) -> Result<()> {
    predictor(trees, x.ncols()).fill(x, out, |range: Range<usize>, out| {
        if x.leading_sparse().is_some() {
            let (first, width) = (range.start, out.len() / range.len());
            return x.for_each_row(range, Missing::Allowed, |i, row| {
                write(row, &mut out[(i - first) * width..][..width])
            });
        }
        let scratch = &mut Vec::new();
        let values = x.rows(range.clone(), scratch);
        Missing::Allowed.check(values, x.ncols(), range.start)?;
        write(values, out)
    })
}

/// The mean of the trees' leaves for one row of input.
pub fn mean_of_row(trees: &[Cart], derived: &DerivedFeatures, row: &[f64], out: &mut [f64]) {
    out.fill(0.0);
    derived.with_extended(row, row.len(), |row| predictor(trees, row.len()).add_leaves(row, out));
    out.iter_mut().for_each(|sum| *sum /= trees.len() as f64);
}

/// The mean of the trees' leaves for each row of the input `x`.
pub fn mean(trees: &[Cart], derived: &DerivedFeatures, x: &Matrix, out: &mut [f64]) -> Result<()> {
    let width = x.ncols() + derived.len();
    let predictor = predictor(trees, width);
    predictor.fill(x, out, |range, out| {
        out.fill(0.0);
        if derived.is_empty() {
            predictor.add_block(x, range, out)?;
        } else if x.is_sparse() {
            let rows = derived
                .extended(x.slice_rows(range.clone()))
                .map_err(|why| why.map_row(|row| range.start + row))?;
            predictor.add_block(&rows, 0..range.len(), out)?;
        } else {
            let (n_rows, scratch) = (range.len(), &mut Vec::new());
            let input = x.rows(range.clone(), scratch);
            Missing::Allowed.check(input, x.ncols(), range.start)?;
            derived.with_extended(input, x.ncols(), |rows| {
                predictor.add_block(&Matrix::from_rows(rows, n_rows, width)?, 0..n_rows, out)
            })?;
        }
        out.iter_mut().for_each(|sum| *sum /= trees.len() as f64);
        Ok(())
    })
}

/// The leaf of each row of `x` in each tree, row after row.
pub fn leaves(trees: &[Cart], x: &Matrix) -> Result<Vec<u32>> {
    let predictor = predictor(trees, x.ncols());
    let mut out = memory::zeros(x.nrows().saturating_mul(trees.len()))?;
    predictor.fill(x, &mut out, |range, out| {
        predictor.visit_leaves(
            x,
            range,
            |_, _| true,
            |tree, row, leaf, _| out[row * trees.len() + tree] = leaf as u32,
        )
    })?;
    Ok(out)
}

/// The nodes that each row of `x` passes, with the nodes of all trees numbered in one run.
pub fn paths(trees: &[Cart], x: &Matrix) -> Result<Vec<Vec<usize>>> {
    let mut out = memory::filled(x.nrows(), Vec::new())?;
    fill_by_rows(trees, x, &mut out, |rows, out| {
        let (mut first, mut nodes) = (0, Vec::new());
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

/// The SHAP values of the trees' mean for each row of the input `x`.
pub fn shap_values(
    trees: &[Cart],
    derived: &DerivedFeatures,
    x: Matrix,
) -> Result<CompactShapValues> {
    let scale = 1.0 / trees.len() as f64;
    let terms = trees.iter().map(|cart| Term { tree: cart.structure(), first_output: 0, scale });
    derived.shap_values(x, &vec![0.0; trees[0].structure().width()], terms)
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
        predictor(trees, x.ncols()).fill(x, &mut self.cells, |range, out| {
            for (trees, rows) in trees.chunks(TREES_PER_POLL).zip(rows.chunks(TREES_PER_POLL)) {
                monitor.poll()?;
                let is_chosen = |tree: usize, row| rows[tree].contains(range.start + row);
                predictor(trees, x.ncols()).visit_leaves(
                    x,
                    range.clone(),
                    is_chosen,
                    |_, row, _, values| {
                        let sums = &mut out[row * (width + 1)..];
                        values.add_to(sums);
                        sums[width] += 1.0;
                    },
                )?;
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
