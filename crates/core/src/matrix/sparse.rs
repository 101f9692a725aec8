//! The storage behind a sparse matrix, in the order that it was given and, once asked for, the other.

use std::ops::Range;
use std::sync::OnceLock;

use super::{Compressed, Float, Missing, Order};
use crate::simd::vectorized;
use crate::{Error, Result, memory};

/// A sparse table. Solvers ask it for products, rows or columns.
#[derive(Debug)]
pub struct Sparse<'a> {
    given: Compressed<'a>,
    order: Order,
    /// `None` inside if there was no memory for it.
    transposed: OnceLock<Option<Compressed<'static>>>,
    /// What a value that is not stored stands for in each column, or empty if that is always 0. Only
    /// the trees of an imported booster read a table that has any.
    absent: Vec<f64>,
}

impl<'a> Sparse<'a> {
    pub(super) fn new(given: Compressed<'a>, order: Order, absent: Vec<f64>) -> Self {
        Self { given, order, transposed: OnceLock::new(), absent }
    }

    /// The lanes as they were given, and whether they are rows or columns.
    pub fn lanes(&self) -> (&Compressed<'a>, Order) {
        (&self.given, self.order)
    }

    /// The number of stored values.
    pub fn n_stored(&self) -> usize {
        self.given.n_stored()
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> (usize, usize) {
        self.oriented(self.given.n_lanes(), self.given.lane_len())
    }

    /// Turns a lane and an index into a row and a column, or back.
    #[inline(always)]
    fn oriented<T>(&self, a: T, b: T) -> (T, T) {
        if self.order == Order::RowMajor { (a, b) } else { (b, a) }
    }

    /// What a value that is not stored in `column` stands for.
    pub fn absent(&self, column: usize) -> f64 {
        self.absent.get(column).copied().unwrap_or(0.0)
    }

    /// The rows. If columns were given, the first call makes a copy, which the table keeps.
    pub fn rows(&self) -> Result<&Compressed<'a>> {
        self.in_order(Order::RowMajor)
    }

    /// The columns, likewise.
    pub fn columns(&self) -> Result<&Compressed<'a>> {
        self.in_order(Order::ColumnMajor)
    }

    fn in_order(&self, order: Order) -> Result<&Compressed<'a>> {
        if order == self.order {
            return Ok(&self.given);
        }
        let bytes = self.n_stored() * (size_of::<u32>() + size_of::<f64>());
        let transposed = self.transposed.get_or_init(|| self.given.transposed().ok());
        transposed.as_ref().ok_or(Error::OutOfMemory { bytes })
    }

    /// A copy of some different columns, as lanes.
    pub fn select_columns(&self, columns: &[usize]) -> Result<Compressed<'static>> {
        if self.order == Order::ColumnMajor || self.transposed.get().is_some() {
            return self.columns()?.select(columns);
        }
        self.given.transposed_part(columns)
    }

    /// Calls `visit(row, column, value)` for each stored value, in the order in which they lie.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(usize, usize, f64)) {
        for lane in 0..self.given.n_lanes() {
            self.given.lane(lane).for_each(|index, value| {
                let (row, column) = self.oriented(lane, index);
                visit(row, column, value);
            });
        }
    }

    /// A copy in which each stored value is `f(column, value)`.
    pub(super) fn map(&self, f: impl Fn(usize, f64) -> f64) -> Result<Compressed<'static>> {
        self.given.map(|lane, index, value| f(self.oriented(lane, index).1, value))
    }

    /// XV. V and the result have rows of `k` values.
    pub fn times(&self, v: &[f64], k: usize) -> Result<Vec<f64>> {
        match self.order {
            Order::RowMajor => self.given.gather_product(v, k),
            Order::ColumnMajor => self.given.scatter_product(|x| x, v, k),
        }
    }

    /// XᵀU, likewise.
    pub fn transposed_times(&self, u: &[f64], k: usize) -> Result<Vec<f64>> {
        match self.order {
            Order::RowMajor => self.given.scatter_product(|x| x, u, k),
            Order::ColumnMajor => self.given.gather_product(u, k),
        }
    }

    /// `k` sums for each column, to which `add(row, value, sums)` adds each of its stored values.
    pub fn column_sums(
        &self,
        k: usize,
        add: impl Fn(usize, f64, &mut [f64]) + Sync,
    ) -> Result<Vec<f64>> {
        let (lanes, len) = (&self.given, self.shape().1.saturating_mul(k));
        if self.order == Order::RowMajor {
            return lanes.scatter(len, |rows, sums| {
                for i in rows {
                    lanes.lane(i).for_each(|j, x| add(i, x, &mut sums[j * k..(j + 1) * k]));
                }
            });
        }
        let mut sums = memory::zeros(len)?;
        crate::blocks::fill(&mut sums, k, lanes.lanes_per_task(k), |columns, sums| {
            for (j, sums) in columns.zip(sums.chunks_exact_mut(k)) {
                lanes.lane(j).for_each(|i, x| add(i, x, sums));
            }
            Ok(())
        })?;
        Ok(sums)
    }

    #[inline]
    pub(super) fn get(&self, row: usize, column: usize) -> f64 {
        let (lane, index) = self.oriented(row, column);
        assert!(index < self.given.lane_len());
        self.given.lane(lane).find(index).unwrap_or_else(|| self.absent(column))
    }

    /// Writes a block as dense values.
    pub(super) fn copy_block<T: Float>(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        order: Order,
        out: &mut [T],
    ) {
        let strides = if order == Order::RowMajor { (columns.len(), 1) } else { (1, rows.len()) };
        out.fill(T::default());
        for (at, &absent) in self.absent.iter().take(columns.end).skip(columns.start).enumerate() {
            (0..rows.len()).for_each(|i| out[i * strides.0 + at * strides.1] = T::from_f64(absent));
        }
        // Each lane costs a search, so the order with fewer of them is the faster.
        let (mut table, (mut lanes, mut within)) = (&self.given, self.oriented(rows, columns));
        let (mut lane_stride, mut stride) = self.oriented(strides.0, strides.1);
        if let Some(Some(transposed)) = self.transposed.get().filter(|_| within.len() < lanes.len())
        {
            (table, lanes, within, lane_stride, stride) =
                (transposed, within, lanes, stride, lane_stride);
        }
        for (at, lane) in lanes.enumerate() {
            table.lane(lane).within(within.clone()).for_each(|index, value| {
                out[at * lane_stride + (index - within.start) * stride] = T::from_f64(value);
            });
        }
    }

    pub(super) fn slice_rows(&self, rows: Range<usize>) -> Sparse<'_> {
        assert!(rows.end <= self.shape().0);
        match self.rows() {
            Ok(all) => Sparse::new(all.slice(rows), Order::RowMajor, self.absent.clone()),
            Err(_) => Sparse::new(self.given.window(rows), self.order, self.absent.clone()),
        }
    }

    pub(super) fn select_rows(&self, rows: &[usize]) -> Result<Sparse<'static>> {
        Ok(Sparse::new(self.rows()?.select(rows)?, Order::RowMajor, self.absent.clone()))
    }

    /// Names the first value, row after row, that `missing` refuses.
    pub(super) fn check_values(&self, missing: Missing) -> Result<()> {
        let has_bad = vectorized(
            #[inline(always)]
            || {
                let mut any = false;
                self.given.span(0..self.given.n_lanes()).for_each(
                    #[inline(always)]
                    |_, value| any |= missing.refuses(value),
                );
                any
            },
        );
        if !has_bad {
            return Ok(());
        }
        let rows = self.rows()?;
        (0..rows.n_lanes()).try_for_each(|i| missing.check_sparse(rows.lane(i), i))
    }
}
