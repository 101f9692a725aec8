//! The covariances that coordinate descent needs: of features with each other, and with the residual.
//!
//! A table is read again for each check of all features, and only the columns of the working set are
//! copied out. Once that is expected to cost more than the scatter matrix of all columns, which a
//! summary gives too, that matrix takes the table's place. A large sparse table never has one; in a
//! stream, it gives the working set's products in a further pass.

use std::ops::Range;

use tuidao_core::linalg::faer::Accum;
use tuidao_core::linalg::{self, Scatter, as_rows, ensure_matrices};
use tuidao_core::matrix::{Compressed, Matrix, Order};
use tuidao_core::moments::{Mean, Table};
use tuidao_core::simd::{add_scaled, dot, vectorized};
use tuidao_core::split::select;
use tuidao_core::stream::{GramSource, ImplicitGram};
use tuidao_core::{Monitor, Result, blocks, memory, parallel};

use super::columns::{CentredColumns, DenseColumns};
use crate::vectors::{expand, moments_of, subtract, sum};

/// Steps that wait on memory, in multiply-adds of a matrix product, as measured on tables of 40 to 160 MB:
/// reading a value in a pass, copying one into the working set, and merging and copying a scatter's entry.
const READ_COST: f64 = 32.0;
const GATHER_COST: f64 = 400.0;
const SCATTER_ENTRY_COST: f64 = 1000.0;

/// The least that a fit without a scatter matrix takes: passes for the moments, the start and two
/// rounds, and the first round's features.
const FEWEST_PASSES: usize = 4;
pub(super) const FIRST_FEATURES: usize = 200;

/// A dense working set keeps a Gram matrix up to this size, or to three times the number of rows.
const GRAM_FEATURES: usize = 2048;

/// Columns are gathered in tiles, so that neighbours find their cache lines and pages still at hand.
const TILE_ROWS: usize = 256;
const TILE_COLUMNS: usize = 16;

/// The values that gathered columns have room for at first: 64 MB, which costs nothing until it is written.
const FIRST_ROOM: usize = 1 << 23;

/// A thread that finds residuals reads at least 12 KB of each column, as shorter runs wait on memory.
const MIN_RESIDUAL_ROWS: usize = 1536;

/// Rows that are read side by side, to keep several streams from memory in flight.
const STREAMS: usize = 8;

/// Products are weighted means, of centred values if there is an intercept. The target is column p.
pub(super) struct Covariances<'a> {
    pub mean: Mean,
    /// The target's place in `mean`.
    pub target: usize,
    pub variances: Vec<f64>,
    /// Each column's product with itself.
    pub squares: Vec<f64>,
    storage: Storage<'a>,
}

enum Storage<'a> {
    /// All products, column by column.
    Products(Vec<Vec<f64>>),
    Rows(ScaledRows<'a>),
    /// With the working set's columns if the rows are in memory, as they joined it.
    Implicit(&'a ImplicitGram<'a>, Vec<Compressed<'static>>),
}

/// The columns of the working set, each times √(w / Σw).
pub(super) enum WorkingColumns<'a> {
    Dense(DenseColumns<'a>),
    Sparse(CentredColumns<'a>),
}

struct ScaledRows<'a> {
    table: Table<'a>,
    fit_intercept: bool,
    /// Subtracted from each column, in two parts.
    centre: (Vec<f64>, Vec<f64>),
    /// √(w / Σw), by which each row is scaled.
    root_shares: Vec<f64>,
    y: Vec<f64>,
    /// The working set's columns, one after another, and then room for more.
    gathered: Vec<f64>,
}

impl<'a> Covariances<'a> {
    pub fn new(
        data: GramSource<'a>,
        target: usize,
        fit_intercept: bool,
        monitor: &Monitor,
    ) -> Result<Self> {
        let table = match data {
            GramSource::InMemory(table) => table,
            GramSource::Summary(_) => {
                return Self::of_scatter(data, target, fit_intercept, monitor);
            }
            GramSource::Implicit(gram) => return Self::of_implicit(gram, target),
        };
        let table = Table { targets: &table.targets[target..=target], ..*table };
        let (x, p, total) = (table.x, table.x.ncols(), table.weights.total());
        if scatter_pays(x, FIRST_FEATURES, FEWEST_PASSES) {
            return Self::of_scatter(GramSource::InMemory(&table), 0, fit_intercept, monitor);
        }
        let moments = moments_of(&table, monitor)?;
        let (variances, mean, zeros) = (moments.variances(), moments.mean, vec![0.0; p + 1]);
        let (centre, offsets) = if fit_intercept {
            ((mean.values(), mean.remainders()), zeros)
        } else {
            ((zeros.clone(), zeros), mean.values())
        };
        let squares = variances.iter().zip(&offsets).map(|(v, m)| v + m * m).collect();
        let root_shares: Vec<f64> =
            (0..x.nrows()).map(|i| (table.weights.get(i) / total).sqrt()).collect();
        let scaled = |(y, root): (&f64, &f64)| root * ((y - centre.0[p]) - centre.1[p]);
        let y = table.targets[0].iter().zip(&root_shares).map(scaled).collect();
        let rows =
            ScaledRows { table, fit_intercept, centre, root_shares, y, gathered: Vec::new() };
        Self { mean, target: p, variances, squares, storage: Storage::Rows(rows) }.checked()
    }

    fn of_scatter(
        data: GramSource,
        target: usize,
        fit_intercept: bool,
        monitor: &Monitor,
    ) -> Result<Self> {
        let (Scatter { mean, matrix }, total) = (data.scatter(monitor)?, data.total_weight());
        let p = matrix.ncols() - data.n_targets();
        ensure_products(p)?;
        let columns: Vec<usize> = (0..p).chain([p + target]).collect();
        let offsets = if fit_intercept { vec![0.0; matrix.ncols()] } else { mean.values() };
        let product = |i: usize, j: usize| matrix[(i, j)] / total + offsets[i] * offsets[j];
        let variances = columns.iter().map(|&j| matrix[(j, j)] / total).collect();
        let squares = columns.iter().map(|&j| product(j, j)).collect();
        let column = |&j: &usize| columns.iter().map(|&i| product(i, j)).collect();
        let storage =
            Storage::Products(parallel::map(&columns, blocks::rows_for(1 << 16, p), column));
        Self { mean, target: p + target, variances, squares, storage }.checked()
    }

    fn of_implicit(gram: &'a ImplicitGram, target: usize) -> Result<Self> {
        let (p, mean) = (gram.schema.n_columns(), gram.moments.mean.clone());
        let of_this_target = |mut all: Vec<f64>| {
            all.swap(p, p + target);
            all.truncate(p + 1);
            all
        };
        let variances = of_this_target(gram.moments.variances());
        let squares = of_this_target(gram.diagonal().iter().map(|s| s / mean.weight()).collect());
        let storage = Storage::Implicit(gram, Vec::new());
        Self { mean, target: p + target, variances, squares, storage }.checked()
    }

    fn checked(self) -> Result<Self> {
        let is_finite = self.squares.iter().sum::<f64>().is_finite();
        if is_finite { Ok(self) } else { Err(tuidao_core::Error::overflow()) }
    }

    /// Forms the scatter matrix, if that costs less than a working set of `size` and so many more `passes`.
    pub fn expect(&mut self, size: usize, passes: usize, monitor: &Monitor) -> Result<()> {
        if let Storage::Rows(ScaledRows { table, fit_intercept, .. }) = self.storage
            && scatter_pays(table.x, size, passes)
        {
            let data = GramSource::InMemory(&table);
            *self = Self::of_scatter(data, 0, fit_intercept, monitor)?;
        }
        Ok(())
    }

    /// Whether a check of all features costs less than an exact solve on a working set of this size.
    pub fn is_check_cheap(&self, size: usize) -> bool {
        /// An exact solve takes some tens of sweeps, each over half of the set's products.
        const SOLVE_READS: usize = 8;
        let check = match &self.storage {
            Storage::Products(all) => all.len() * size,
            Storage::Rows(rows) => rows.y.len() * (self.target + size),
            Storage::Implicit(..) => return false,
        };
        check < SOLVE_READS.saturating_mul(size).saturating_mul(size)
    }

    /// Transposes sparse rows, which pays if columns will be gathered many times.
    pub fn expect_many_rounds(&self) {
        if let Storage::Implicit(gram, _) = &self.storage
            && let Some((x, _)) = gram.rows()
        {
            // Without memory for that, the columns are picked from the rows.
            _ = x.table().columns();
        }
    }

    /// Whether a working set of this size is better held as its [`columns`](Self::columns).
    pub fn prefers_columns(&self, size: usize) -> bool {
        match &self.storage {
            Storage::Products(_) => false,
            Storage::Rows(rows) => size > GRAM_FEATURES.max(3 * rows.y.len()),
            Storage::Implicit(gram, _) => gram.rows().is_some(),
        }
    }

    /// The columns that have been gathered, if the rows are kept.
    pub fn columns(&self, working: &[usize]) -> Option<WorkingColumns<'_>> {
        Some(match &self.storage {
            Storage::Products(_) => return None,
            Storage::Rows(rows) => {
                WorkingColumns::Dense(DenseColumns { values: &rows.gathered, n_rows: rows.y.len() })
            }
            Storage::Implicit(gram, gathered) => {
                let (x, _) = gram.rows()?;
                let lanes =
                    gathered.iter().flat_map(|part| (0..part.n_lanes()).map(|j| part.lane(j)));
                let means = select(x.centre().implicit(), working);
                WorkingColumns::Sparse(CentredColumns {
                    lanes: lanes.collect(),
                    means,
                    n_rows: x.nrows(),
                })
            }
        })
    }

    /// Copies out the columns that have joined the working set, from position `first` on.
    pub fn gather(&mut self, working: &[usize], first: usize) -> Result<()> {
        if let Storage::Implicit(gram, gathered) = &mut self.storage
            && let Some((x, weights)) = gram.rows().filter(|_| first < working.len())
        {
            let root_share = |i| (weights.get(i) / weights.total()).sqrt();
            let roots: Vec<f64> = (0..x.nrows()).map(root_share).collect();
            gathered.push(x.columns(&working[first..], |_, i| roots[i])?);
        }
        let Storage::Rows(ScaledRows { table, centre, root_shares, gathered, .. }) =
            &mut self.storage
        else {
            return Ok(());
        };
        let (x, n) = (table.x, root_shares.len());
        let len = working.len() * n;
        if gathered.len() < len {
            // Fresh zeros get huge pages, which a vector that grows in place would not.
            let room = len.max(2 * gathered.len()).max(FIRST_ROOM);
            let mut larger = memory::zeros(room.min(x.ncols() * n))?;
            larger[..first * n].copy_from_slice(&gathered[..first * n]);
            *gathered = larger;
        }
        let n_columns = blocks::rows_for(1 << 14, n).max(TILE_COLUMNS);
        blocks::fill(&mut gathered[first * n..len], n, n_columns, |range, out| {
            for rows in blocks::ranges(0..n, TILE_ROWS) {
                for (&j, out) in working[first..][range.clone()].iter().zip(out.chunks_exact_mut(n))
                {
                    let out = &mut out[rows.clone()];
                    x.copy_block(rows.clone(), j..j + 1, Order::ColumnMajor, out);
                    for (value, root) in out.iter_mut().zip(&root_shares[rows.clone()]) {
                        *value = root * ((*value - centre.0[j]) - centre.1[j]);
                    }
                }
            }
            Ok(())
        })
    }

    /// The products of each feature from position `first` on with the working set, up to itself.
    pub fn products(
        &self,
        working: &[usize],
        first: usize,
        monitor: &Monitor,
    ) -> Result<Vec<Vec<f64>>> {
        let (m, new) = (working.len(), &working[first..]);
        let rows = match &self.storage {
            Storage::Products(all) => {
                let column = |at: usize| select(&all[working[at]], &working[..=at]);
                return Ok(parallel::map(first..m, blocks::rows_for(1 << 16, m), column));
            }
            Storage::Implicit(_, _) if new.is_empty() => return Ok(Vec::new()),
            Storage::Implicit(gram, _) => {
                let (entries, total) = (gram.entries(working)?, self.mean.weight());
                let column =
                    |j| entries.col_as_slice(j)[..=j].iter().map(|sum| sum / total).collect();
                return Ok((first..m).map(column).collect());
            }
            Storage::Rows(rows) => rows,
        };
        ensure_matrices(1, m, new.len())?;
        let columns = as_rows(&rows.gathered[..m * rows.y.len()], rows.y.len());
        let block = |range: Range<usize>| {
            let mut out = linalg::zeros(range.end, range.len())?;
            let (all, new) =
                (columns.subrows(0, range.end), columns.subrows(range.start, range.len()));
            linalg::multiply(out.as_mut(), Accum::Replace, all, new.transpose());
            let column = |k| out.col_as_slice(k)[..=range.start + k].to_vec();
            monitor.poll().map(|()| Vec::from_iter((0..range.len()).map(column)))
        };
        // Each block packs all earlier columns again, so blocks are wide, but enough to share out.
        let width = new.len().div_ceil(2).clamp(12, 96).max(new.len().div_ceil(4).min(192));
        let blocks = blocks::ranges(first..m, width);
        Ok(parallel::try_map(blocks, 1, block)?.into_iter().flatten().collect())
    }

    /// The residual's product with every feature, and with itself, for `beta` on the working set.
    pub fn residual_products(&self, working: &[usize], beta: &[f64]) -> Result<(Vec<f64>, f64)> {
        match &self.storage {
            Storage::Products(all) => {
                let mut g = all[all.len() - 1].clone();
                working.iter().zip(beta).for_each(|(&j, &beta)| add_scaled(&mut g, -beta, &all[j]));
                let with_target = g.pop().unwrap_or_default();
                let with_fit: f64 = working.iter().zip(beta).map(|(&j, beta)| beta * g[j]).sum();
                Ok((g, (with_target - with_fit).max(0.0)))
            }
            Storage::Rows(rows) => {
                let mut residual = rows.y.clone();
                let n = residual.len();
                let part_len = blocks::rows_for(1 << 18, beta.len()).max(MIN_RESIDUAL_ROWS);
                blocks::fill(&mut residual, 1, part_len, |part, residual| {
                    let columns = rows.gathered.chunks_exact(n).zip(beta);
                    for (column, &beta) in columns.filter(|(_, beta)| **beta != 0.0) {
                        add_scaled(residual, -beta, &column[part.clone()]);
                    }
                    Ok(())
                })?;
                let mean_square = dot(&residual, &residual);
                residual.iter_mut().zip(&rows.root_shares).for_each(|(r, root)| *r *= root);
                let g = centred_products(rows.table.x, &rows.centre.0, &residual)?;
                Ok((g, mean_square))
            }
            Storage::Implicit(gram, _) => {
                // The residual is the combination of all columns with the factors −β and 1.
                let factors: Vec<f64> =
                    beta.iter().map(|beta| -beta / self.mean.weight()).collect();
                let mut v = expand(&factors, working, gram.width());
                v[self.target] = 1.0 / self.mean.weight();
                let mut g = gram.times(&v, 1)?;
                let mean_square = (dot(&v, &g) * self.mean.weight()).max(0.0);
                g.truncate(gram.schema.n_columns());
                Ok((g, mean_square))
            }
        }
    }
}

/// Whether the scatter matrix of `x` costs less than a working set of `size` and so many `passes`.
///
/// For each row, the matrix takes p²/2 multiply-adds, and the set's own products size²/2.
fn scatter_pays(x: &Matrix, size: usize, passes: usize) -> bool {
    let counts = [x.nrows(), x.ncols(), size.min(x.ncols()), passes];
    let [n, p, size, passes] = counts.map(|count| count as f64);
    let with = (n / 2.0 + SCATTER_ENTRY_COST) * p * p;
    let without = n * (READ_COST * passes * p + (GATHER_COST + size / 2.0) * size);
    let fits = || x.check_covariance_fits().and(ensure_products(x.ncols())).is_ok();
    x.ncols() <= x.nrows() && with < without && fits()
}

/// Fails without room for the products of p features, and as much again for the working set and its factor.
fn ensure_products(p: usize) -> Result<()> {
    ensure_matrices(3, p + 1, p + 1)
}

/// Σᵢ (xᵢⱼ − centreⱼ) rᵢ for each column j, reading x in the order in which it lies.
fn centred_products(x: &Matrix, centre: &[f64], r: &[f64]) -> Result<Vec<f64>> {
    let (n, p) = (x.nrows(), x.ncols());
    if x.order() == Order::RowMajor {
        let block = |rows| {
            Ok(vectorized(
                #[inline(always)]
                || products_of_rows(x, rows, &centre[..p], r),
            ))
        };
        return blocks::summarise(n, n.div_ceil(16).next_multiple_of(STREAMS).max(64), block, sum);
    }
    let mut g = vec![0.0; p];
    blocks::fill(&mut g, 1, blocks::rows_for(1 << 18, n), |columns, g| {
        let mut column = vec![0.0; n];
        for (j, g) in columns.zip(g) {
            x.copy_block(0..n, j..j + 1, Order::ColumnMajor, &mut column);
            subtract(&mut column, &centre[j..=j], Order::ColumnMajor);
            *g = dot(&column, r);
        }
        Ok(())
    })?;
    Ok(g)
}

#[inline(always)]
fn products_of_rows(x: &Matrix, rows: Range<usize>, centre: &[f64], r: &[f64]) -> Vec<f64> {
    let (p, mut scratch) = (centre.len(), Vec::new());
    let mut g = vec![0.0; p];
    for rows in blocks::ranges(rows, STREAMS) {
        let (values, r) = (x.rows::<f64>(rows.clone(), &mut scratch), &r[rows]);
        let lanes: [&[f64]; STREAMS] = std::array::from_fn(|k| &values[k % r.len() * p..][..p]);
        let r: [f64; STREAMS] = std::array::from_fn(|k| r.get(k).copied().unwrap_or(0.0));
        for j in 0..p {
            let mut sum = g[j];
            for k in 0..STREAMS {
                sum += (lanes[k][j] - centre[j]) * r[k];
            }
            g[j] = sum;
        }
    }
    g
}
