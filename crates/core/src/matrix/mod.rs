//! Borrowed input: one view of `f32` or `f64` values by rows or by columns, dense or
//! [sparse](crate::sparse), or of a frame's columns.
//!
//! [`Matrix`] is not generic, so a model is compiled once, in its own crate. Models read it a block
//! at a time, in the type and order that suit them; a block that already lies so is not copied.

mod array;
mod columnar;
mod compressed;
mod convert;
mod float;
mod lanes;
mod matching;
mod missing;
mod order;
mod schema;
mod sparse;
mod sparse_vector;
mod values;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

#[doc(hidden)]
pub use array::{Array, Numbers, Primitive, Validity};
use columnar::Columnar;
#[doc(hidden)]
pub use compressed::Compressed;
pub use convert::AsMatrix;
pub use float::Float;
use lanes::{Dense, Lanes};
pub use missing::Missing;
pub use order::Order;
pub use schema::{ColumnKind, Schema};
#[doc(hidden)]
pub use sparse::Sparse;
#[doc(hidden)]
pub use sparse_vector::SparseVector;

pub use crate::cell::ValueType;
use crate::label::AnyLabel;
use crate::{Error, Result, memory};

#[derive(Clone)]
enum Values<'a> {
    Dense(Dense<'a>),
    Columnar(Columnar<'a>),
    Sparse(Arc<Sparse<'a>>),
    /// The columns of one matrix, and then those of another.
    SideBySide(Arc<[Matrix<'a>; 2]>),
}

/// A table with a row for each sample and a column for each feature.
///
/// ```
/// use tuidao_core::matrix::Matrix;
///
/// let x = Matrix::from_rows(&[5.1, 3.5, 4.9, 3.0], 2, 2)?.with_names(["length", "width"])?;
/// assert_eq!(x.get(1, 0), 4.9);
/// # Ok::<(), tuidao_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Matrix<'a> {
    values: Values<'a>,
    order: Order,
    nrows: usize,
    ncols: usize,
    names: Option<Cow<'a, [String]>>,
    kinds: Option<Cow<'a, [ColumnKind]>>,
    levels: Option<Arc<[Vec<AnyLabel>]>>,
    /// One for each column, or none.
    types: Cow<'a, [Option<ValueType>]>,
}

impl<'a> Matrix<'a> {
    /// Borrows `values` as `nrows` rows of `ncols` values, one row after another.
    ///
    /// Fails unless there are `nrows` × `ncols` values.
    pub fn from_rows<T: Float>(values: &'a [T], nrows: usize, ncols: usize) -> Result<Self> {
        Self::new(values, nrows, ncols, Order::RowMajor)
    }

    /// Borrows `values` as `ncols` columns of `nrows` values, one column after another.
    ///
    /// Fails unless there are `nrows` × `ncols` values.
    pub fn from_columns<T: Float>(values: &'a [T], nrows: usize, ncols: usize) -> Result<Self> {
        Self::new(values, nrows, ncols, Order::ColumnMajor)
    }

    /// Borrows a slice, or takes a `Vec`, of `nrows` × `ncols` values in the given order.
    pub fn new<T: Float>(
        values: impl Into<Cow<'a, [T]>>,
        nrows: usize,
        ncols: usize,
        order: Order,
    ) -> Result<Self> {
        let values = values.into();
        if nrows.checked_mul(ncols) != Some(values.len()) {
            return Err(Error::input(format!(
                "x has {} values, which is not {nrows} rows of {ncols} columns",
                values.len()
            )));
        }
        let len = if order == Order::RowMajor { ncols } else { nrows };
        Ok(Self::of_lanes(Lanes::Packed { values, len }, nrows, ncols, order))
    }

    /// Borrows separate slices of one length, each a row or each a column as `order` says.
    ///
    /// Fails if their lengths differ.
    pub fn from_slices<T: Float>(slices: Vec<&'a [T]>, order: Order) -> Result<Self> {
        let (count, len) = (slices.len(), slices.first().map_or(0, |first| first.len()));
        let (lane, nrows, ncols) = match order {
            Order::RowMajor => ("row", count, len),
            Order::ColumnMajor => ("column", len, count),
        };
        if let Some(index) = slices.iter().position(|slice| slice.len() != len) {
            return Err(Error::input(format!(
                "x is ragged: {lane} {index} has {} values, but {lane} 0 has {len}",
                slices[index].len()
            )));
        }
        Ok(Self::of_lanes(Lanes::Scattered(slices.into()), nrows, ncols, order))
    }

    fn of_lanes<T: Float>(lanes: Lanes<'a, T>, nrows: usize, ncols: usize, order: Order) -> Self {
        Self::of_values(Values::Dense(T::wrap(lanes)), nrows, ncols, order)
    }

    fn of_values(values: Values<'a>, nrows: usize, ncols: usize, order: Order) -> Self {
        let types = Cow::default();
        Self { values, order, nrows, ncols, names: None, kinds: None, levels: None, types }
    }

    /// One or more columns of `nrows` rows each.
    pub(crate) fn of_arrays(arrays: Vec<Arc<Array<'a>>>, nrows: usize) -> Self {
        let ncols = arrays.len();
        let values = match arrays.iter().map(|array| array.as_f64_slice()).collect() {
            Some(slices) => Values::Dense(Dense::F64(Lanes::Scattered(slices))),
            None => Values::Columnar(Columnar::new(arrays)),
        };
        Self::of_values(values, nrows, ncols, Order::ColumnMajor)
    }

    /// A sparse table whose `lanes` are rows or columns, as `order` says.
    #[doc(hidden)]
    pub fn of_compressed(lanes: Compressed<'a>, order: Order) -> Self {
        Self::of_sparse(Sparse::new(lanes, order, Vec::new()))
    }

    fn of_sparse(sparse: Sparse<'a>) -> Self {
        let ((nrows, ncols), order) = (sparse.shape(), sparse.lanes().1);
        Self::of_values(Values::Sparse(Arc::new(sparse)), nrows, ncols, order)
    }

    /// No rows of `ncols` columns.
    pub(crate) fn empty(ncols: usize) -> Self {
        Self::of_lanes::<f64>(
            Lanes::Packed { values: Cow::default(), len: ncols },
            0,
            ncols,
            Order::RowMajor,
        )
    }

    /// A view of all of it.
    pub(crate) fn borrowed(&self) -> Matrix<'_> {
        self.with_values(match &self.values {
            Values::Dense(Dense::F32(lanes)) => Values::Dense(Dense::F32(lanes.borrowed())),
            Values::Dense(Dense::F64(lanes)) => Values::Dense(Dense::F64(lanes.borrowed())),
            shared => shared.clone(),
        })
    }

    /// Its columns and then those of `other`, which has as many rows, with no copy and no names.
    #[doc(hidden)]
    pub fn beside(self, other: Self) -> Self {
        assert_eq!(self.nrows, other.nrows);
        let (nrows, ncols) = (self.nrows, self.ncols + other.ncols);
        let values = Values::SideBySide(Arc::new([self, other]));
        Self::of_values(values, nrows, ncols, Order::ColumnMajor)
    }

    fn with_values<'s>(&'s self, values: Values<'s>) -> Matrix<'s> {
        let (names, kinds) = (self.names().map(Into::into), self.kinds().map(Into::into));
        let (levels, types) = (self.levels.clone(), self.types[..].into());
        Matrix { values, names, kinds, levels, types, ..*self }
    }

    /// Names the columns. A model keeps the names, and refuses input that has other ones.
    ///
    /// Fails unless there is one for each column.
    pub fn with_names(mut self, names: impl IntoIterator<Item: Into<String>>) -> Result<Self> {
        self.names = Some(self.one_per_column("names", names.into_iter().map(Into::into))?);
        Ok(self)
    }

    /// Says which columns are categories. Without it, all are numbers.
    ///
    /// Fails unless there is one for each column, or if a number has levels.
    pub fn with_kinds(mut self, kinds: impl IntoIterator<Item = ColumnKind>) -> Result<Self> {
        self.kinds = Some(self.one_per_column("kinds", kinds.into_iter())?);
        self.check_levels()
    }

    /// Says what each column's codes 0, 1, 2 and so on stand for; the list of a number is empty.
    ///
    /// A model keeps the lists in its [`Schema`], so that whoever loads it can code new rows alike.
    /// Unless the kinds are given, each column that has levels is a category.
    ///
    /// Fails unless there is a list for each column, or if a number has levels.
    pub fn with_levels(mut self, levels: impl IntoIterator<Item = Vec<AnyLabel>>) -> Result<Self> {
        let levels = self.one_per_column("lists of levels", levels.into_iter())?;
        if self.kinds.is_none() && levels.iter().any(|list| !list.is_empty()) {
            let kind = |list: &Vec<_>| {
                if list.is_empty() { ColumnKind::Number } else { ColumnKind::Category }
            };
            self.kinds = Some(levels.iter().map(kind).collect());
        }
        self.levels = Some(levels.into());
        self.check_levels()
    }

    fn check_levels(self) -> Result<Self> {
        let mut columns =
            self.kinds().unwrap_or_default().iter().zip(self.levels().unwrap_or_default());
        match columns.position(|(&kind, levels)| kind == ColumnKind::Number && !levels.is_empty()) {
            None => Ok(self),
            Some(column) => Err(Error::input("x has levels for a number")
                .at_column(column)
                .with_column_names(self.names())
                .with_remedy("make it a category, or give it no levels")),
        }
    }

    /// Gives the columns the names, kinds, levels and types that `schema` states.
    pub fn with_schema(mut self, schema: &Schema) -> Result<Self> {
        schema.check_width(self.ncols)?;
        self.names = schema.names().map(|names| names.to_vec().into());
        self.kinds = Some(schema.kinds().to_vec().into());
        (self.levels, self.types) = (schema.levels.clone(), schema.types.clone().into());
        Ok(self)
    }

    /// The same without a copy, for a schema of this width.
    pub(crate) fn described_by(self, schema: &'a Schema) -> Self {
        let (names, kinds) = (schema.names().map(Into::into), Some(schema.kinds().into()));
        Self { names, kinds, levels: schema.levels.clone(), types: schema.types[..].into(), ..self }
    }

    fn one_per_column<T: Clone>(
        &self,
        what: &str,
        items: impl Iterator<Item = T>,
    ) -> Result<Cow<'a, [T]>> {
        let items: Vec<T> = items.collect();
        if items.len() != self.ncols {
            let (given, ncols) = (items.len(), self.ncols);
            return Err(Error::input(format!("x has {ncols} columns, but {given} column {what}")));
        }
        Ok(items.into())
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.nrows
    }

    /// The number of columns.
    pub fn ncols(&self) -> usize {
        self.ncols
    }

    /// How the values lie in memory. It may pick a loop order, and so the rounding, but no more.
    pub fn order(&self) -> Order {
        self.order
    }

    /// Whether the values are stored as `f32`.
    pub fn is_f32(&self) -> bool {
        match &self.values {
            Values::Dense(dense) => matches!(dense, Dense::F32(_)),
            Values::Columnar(columns) => columns.is_f32,
            Values::Sparse(sparse) => sparse.lanes().0.is_f32(),
            Values::SideBySide(_) => false,
        }
    }

    /// Whether only some values are stored, and the others are zero.
    pub fn is_sparse(&self) -> bool {
        self.sparse().is_some()
    }

    /// Its storage, if it is sparse.
    #[doc(hidden)]
    pub fn sparse(&self) -> Option<&Sparse<'a>> {
        if let Values::Sparse(sparse) = &self.values { Some(sparse) } else { None }
    }

    /// The same, or that of its first columns if others were put [beside](Self::beside) them.
    #[doc(hidden)]
    pub fn leading_sparse(&self) -> Option<&Sparse<'a>> {
        if let Values::SideBySide(parts) = &self.values { parts[0].sparse() } else { self.sparse() }
    }

    /// The number of values that it holds in memory.
    pub fn n_stored(&self) -> usize {
        self.sparse().map_or(self.nrows.saturating_mul(self.ncols), Sparse::n_stored)
    }

    /// If it is sparse, a copy with no names in which each stored value is `f(column, value)`.
    ///
    /// `absent` is empty, or says for each column what a value that is not stored now stands for.
    #[doc(hidden)]
    pub fn map_stored(
        &self,
        f: impl Fn(usize, f64) -> f64,
        absent: Vec<f64>,
    ) -> Result<Option<Matrix<'static>>> {
        let map = |x: &Sparse| Ok(Matrix::of_sparse(Sparse::new(x.map(f)?, self.order, absent)));
        self.sparse().map(map).transpose()
    }

    /// Calls `visit` with each of `rows` as dense values. Sparse rows cost only their stored values.
    ///
    /// Fails on a value that `missing` refuses.
    #[doc(hidden)]
    pub fn for_each_row(
        &self,
        mut rows: Range<usize>,
        missing: Missing,
        mut visit: impl FnMut(usize, &[f64]) -> Result<()>,
    ) -> Result<()> {
        let Some(sparse) = self.leading_sparse() else {
            let scratch = &mut Vec::new();
            return rows.try_for_each(|i| {
                let row = self.rows(i..i + 1, scratch);
                missing.check(row, self.ncols, i).and_then(|()| visit(i, row))
            });
        };
        let (stored, edge) = (sparse.rows()?, sparse.shape().1);
        rows.try_for_each(|i| {
            missing.check_sparse(stored.lane(i), i)?;
            stored.lane(i).with_dense((edge, self.ncols - edge), false, |row| {
                (edge..self.ncols).for_each(|j| row[j] = self.get(i, j));
                visit(i, row)
            })
        })
    }

    /// The names of the columns, if given.
    pub fn names(&self) -> Option<&[String]> {
        self.names.as_deref()
    }

    /// The kinds of the columns, if given.
    pub fn kinds(&self) -> Option<&[ColumnKind]> {
        self.kinds.as_deref()
    }

    /// The levels of the columns, if given.
    pub fn levels(&self) -> Option<&[Vec<AnyLabel>]> {
        self.levels.as_deref()
    }

    /// What `column` held before it became numbers, if that is known.
    pub fn value_type(&self, column: usize) -> Option<ValueType> {
        self.types.get(column).copied().flatten()
    }

    /// The columns, as a model stores them. Fails if there are none.
    pub fn schema(&self) -> Result<Schema> {
        let kinds = self.kinds().map_or_else(|| vec![ColumnKind::Number; self.ncols], Vec::from);
        let mut schema = Schema::new(kinds, self.names().map(Vec::from))?;
        (schema.levels, schema.types) = (self.levels.clone(), self.types.to_vec());
        Ok(schema)
    }

    /// One value. Panics outside the table, as indexing does.
    #[inline]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        let (lane, at) = if self.order == Order::RowMajor { (row, column) } else { (column, row) };
        match &self.values {
            Values::Dense(Dense::F32(lanes)) => lanes.lane(lane)[at].into(),
            Values::Dense(Dense::F64(lanes)) => lanes.lane(lane)[at],
            Values::Columnar(columns) => {
                assert!(row < self.nrows);
                columns.get(row, column)
            }
            Values::Sparse(sparse) => sparse.get(row, column),
            Values::SideBySide(parts) => match column.checked_sub(parts[0].ncols) {
                None => parts[0].get(row, column),
                Some(column) => parts[1].get(row, column),
            },
        }
    }

    /// Whole rows, one after another: borrowed if they lie so, else copied into `scratch`.
    pub fn rows<'s, T: Float>(&'s self, rows: Range<usize>, scratch: &'s mut Vec<T>) -> &'s [T] {
        self.block(rows, 0..self.ncols, Order::RowMajor, scratch)
    }

    /// A block of values in the given order: borrowed if it lies so, else copied into `scratch`.
    ///
    /// Asking for `f32` rounds `f64` input, so do it only if [`is_f32`](Self::is_f32).
    pub fn block<'s, T: Float>(
        &'s self,
        rows: Range<usize>,
        columns: Range<usize>,
        order: Order,
        scratch: &'s mut Vec<T>,
    ) -> &'s [T] {
        let (lanes, within) = self.as_lanes(rows.clone(), columns.clone());
        let same_order = order == self.order || lanes.len() == 1;
        if let Values::Dense(dense) = &self.values
            && same_order
            && let Some(values) =
                T::unwrap(dense).and_then(|typed| typed.contiguous(&lanes, &within))
        {
            return values;
        }
        scratch.resize(rows.len() * columns.len(), T::default());
        self.copy_block(rows, columns, order, scratch);
        scratch
    }

    /// Copies a block of values into `out`, in the given order.
    pub fn copy_block<T: Float>(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        order: Order,
        out: &mut [T],
    ) {
        assert_eq!(out.len(), rows.len() * columns.len());
        let (lanes, within) = self.as_lanes(rows.clone(), columns.clone());
        match (&self.values, order == self.order) {
            _ if out.is_empty() => {}
            (Values::Dense(Dense::F32(values)), true) => values.copy(lanes, within, out),
            (Values::Dense(Dense::F64(values)), true) => values.copy(lanes, within, out),
            (Values::Columnar(values), true) => values.copy(lanes, within, out),
            (Values::Dense(Dense::F32(values)), false) => values.transpose(lanes, within, out),
            (Values::Dense(Dense::F64(values)), false) => values.transpose(lanes, within, out),
            (Values::Columnar(values), false) => values.transpose(lanes, within, out),
            (Values::Sparse(sparse), _) => sparse.copy_block(rows, columns, order, out),
            (Values::SideBySide(parts), _) => copy_side_by_side(parts, rows, columns, order, out),
        }
    }

    fn as_lanes(&self, rows: Range<usize>, columns: Range<usize>) -> (Range<usize>, Range<usize>) {
        if self.order == Order::RowMajor { (rows, columns) } else { (columns, rows) }
    }

    /// A view of consecutive rows. Panics outside the table, as indexing does.
    pub fn slice_rows(&self, rows: Range<usize>) -> Matrix<'_> {
        let (lanes, within) = self.as_lanes(rows.clone(), 0..self.ncols);
        let values = match &self.values {
            Values::Dense(Dense::F32(all)) => Values::Dense(Dense::F32(all.window(lanes, within))),
            Values::Dense(Dense::F64(all)) => Values::Dense(Dense::F64(all.window(lanes, within))),
            Values::Columnar(all) => {
                assert!(rows.end <= self.nrows);
                Values::Columnar(all.without_first_rows(rows.start))
            }
            Values::Sparse(all) => {
                let Matrix { values, order, nrows, .. } = Matrix::of_sparse(all.slice_rows(rows));
                return Matrix { order, nrows, ..self.with_values(values) };
            }
            Values::SideBySide(parts) => {
                Values::SideBySide(Arc::new(parts.each_ref().map(|x| x.slice_rows(rows.clone()))))
            }
        };
        Matrix { nrows: rows.len(), ..self.with_values(values) }
    }

    /// A copy of the given rows, with this table's type and columns.
    ///
    /// Fails if a row does not exist.
    pub fn select_rows(&self, rows: &[usize]) -> Result<Matrix<'static>> {
        if let Some(row) = rows.iter().find(|&&row| row >= self.nrows) {
            return Err(Error::input(format!("x has {} rows, so no row {row}", self.nrows)));
        }
        Ok(Matrix {
            names: self.names().map(|names| names.to_vec().into()),
            kinds: self.kinds().map(|kinds| kinds.to_vec().into()),
            levels: self.levels.clone(),
            types: self.types.to_vec().into(),
            ..match &self.values {
                Values::Sparse(sparse) => Matrix::of_sparse(sparse.select_rows(rows)?),
                Values::SideBySide(parts) if parts[0].is_sparse() => {
                    parts[0].select_rows(rows)?.beside(parts[1].select_rows(rows)?)
                }
                _ if self.is_f32() => self.gather::<f32>(rows)?,
                _ => self.gather::<f64>(rows)?,
            }
        })
    }

    fn gather<T: Float>(&self, rows: &[usize]) -> Result<Matrix<'static>> {
        let (mut values, mut scratch) =
            (memory::with_capacity(rows.len().saturating_mul(self.ncols))?, Vec::new());
        for &row in rows {
            values.extend_from_slice(self.rows::<T>(row..row + 1, &mut scratch));
        }
        Matrix::new(values, rows.len(), self.ncols, Order::RowMajor)
    }

    /// A copy as an nalgebra matrix.
    pub fn to_dmatrix(&self) -> nalgebra::DMatrix<f64> {
        let mut copy = nalgebra::DMatrix::zeros(self.nrows, self.ncols);
        self.copy_block(0..self.nrows, 0..self.ncols, Order::ColumnMajor, copy.as_mut_slice());
        copy
    }

    /// The same, but it fails if memory runs out.
    pub fn try_to_dmatrix(&self) -> Result<nalgebra::DMatrix<f64>> {
        let mut copy = memory::zeros(self.nrows.saturating_mul(self.ncols))?;
        self.copy_block(0..self.nrows, 0..self.ncols, Order::ColumnMajor, &mut copy);
        Ok(nalgebra::DMatrix::from_vec(self.nrows, self.ncols, copy))
    }
}

fn copy_side_by_side<T: Float>(
    [left, right]: &[Matrix; 2],
    rows: Range<usize>,
    columns: Range<usize>,
    order: Order,
    out: &mut [T],
) {
    let edge = left.ncols;
    let of_left = columns.start.min(edge)..columns.end.min(edge);
    let of_right = columns.start.saturating_sub(edge)..columns.end.saturating_sub(edge);
    let (mut first, mut scratch) = (0, Vec::new());
    for (part, of_part) in [(left, of_left), (right, of_right)] {
        let width = of_part.len();
        if order == Order::ColumnMajor {
            let out = &mut out[first * rows.len()..][..width * rows.len()];
            part.copy_block(rows.clone(), of_part, order, out);
        } else if width > 0 {
            let block = part.block(rows.clone(), of_part, order, &mut scratch);
            for (out, row) in out.chunks_exact_mut(columns.len()).zip(block.chunks_exact(width)) {
                out[first..first + width].copy_from_slice(row);
            }
        }
        first += width;
    }
}

impl fmt::Debug for Matrix<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let float = if self.is_f32() { "f32" } else { "f64" };
        let sparse = if self.is_sparse() { "sparse " } else { "" };
        write!(f, "Matrix({} × {}, {sparse}{float}, {:?})", self.nrows, self.ncols, self.order)
    }
}
