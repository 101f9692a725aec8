//! Checking the arrays of a compressed table, and putting its indices in order.

use std::borrow::Cow;

use crate::matrix::{Compressed, Float, Matrix, Order};
use crate::simd::vectorized;
use crate::{Error, Result, memory};

/// The most rows or columns. An index has 32 bits, and no negative `i32` may pass for one.
pub(super) const MAX_LEN: usize = i32::MAX as usize;

/// An integer type in which the indices of a sparse table may come.
pub trait SparseIndex: bytemuck::Pod + TryInto<usize> + std::fmt::Display + Sync {}

impl SparseIndex for i32 {}
impl SparseIndex for u32 {}
impl SparseIndex for i64 {}
impl SparseIndex for u64 {}
impl SparseIndex for usize {}

fn widened(index: impl SparseIndex) -> usize {
    index.try_into().unwrap_or(usize::MAX)
}

impl<'a> Matrix<'a> {
    /// Borrows a table in compressed sparse row form, as SciPy's `csr_array` holds it.
    ///
    /// Row i has `values[k]` in the column `indices[k]`, for k from `indptr[i]` up to `indptr[i + 1]`.
    /// A row's indices may come in any order, and the values of a repeated one are added. Values are
    /// copied only then; indices also if they have 64 bits.
    ///
    /// Fails if the arrays do not fit each other or the shape, or if that is above 2³¹ − 1 either way.
    pub fn from_csr<T: Float>(
        indptr: &[impl SparseIndex],
        indices: &'a [impl SparseIndex],
        values: &'a [T],
        nrows: usize,
        ncols: usize,
    ) -> Result<Self> {
        compressed(indptr, indices, values, [nrows, ncols], Order::RowMajor)
    }

    /// The same in compressed sparse column form: `indptr` divides the columns, and `indices` are rows.
    pub fn from_csc<T: Float>(
        indptr: &[impl SparseIndex],
        indices: &'a [impl SparseIndex],
        values: &'a [T],
        nrows: usize,
        ncols: usize,
    ) -> Result<Self> {
        compressed(indptr, indices, values, [ncols, nrows], Order::ColumnMajor)
    }
}

fn compressed<'a, I: SparseIndex, T: Float>(
    indptr: &[impl SparseIndex],
    given: &'a [I],
    values: &'a [T],
    [n_lanes, lane_len]: [usize; 2],
    order: Order,
) -> Result<Matrix<'a>> {
    let [lane_noun, index_noun] =
        if order == Order::RowMajor { ["row", "column"] } else { ["column", "row"] };
    if n_lanes.max(lane_len) > MAX_LEN {
        return Err(Error::input(format!("a sparse x has at most {MAX_LEN} rows and columns")));
    }
    let starts = memory::collect(indptr.iter().map(|&start| widened(start)))?;
    check_starts(&starts, n_lanes, lane_noun, [given.len(), values.len()])?;
    let indices: Cow<[u32]> = match size_of::<I>() {
        4 => bytemuck::cast_slice(given).into(),
        _ => memory::collect(given.iter().map(|&at| widened(at).min(MAX_LEN) as u32))?.into(),
    };
    let Survey { largest, is_sorted } = Survey::of(&starts, &indices);
    if largest.is_some_and(|largest| largest as usize >= lane_len) {
        let is_outside = |&at: &usize| indices[at] as usize >= lane_len;
        let at = (starts[0]..indices.len()).find(is_outside).unwrap_or_default();
        let lane = starts.partition_point(|&start| start <= at) - 1;
        return Err(Error::input(format!(
            "x has {lane_len} {index_noun}s, but its {lane_noun} {lane} has the index {}",
            given[at]
        )));
    }
    let lanes = match is_sorted {
        true => Compressed::new::<T>(starts, indices, values, lane_len),
        false => sorted(&starts, &indices, values, lane_len)?,
    };
    Ok(Matrix::of_compressed(lanes, order))
}

fn check_starts(starts: &[usize], n_lanes: usize, noun: &str, lengths: [usize; 2]) -> Result<()> {
    let [n_indices, n_values] = lengths;
    let problem = if starts.len() != n_lanes + 1 {
        format!("its indptr has {} entries, and {n_lanes} {noun}s need one more", starts.len())
    } else if n_indices != n_values {
        format!("it has {n_indices} indices, but {n_values} values")
    } else if !starts.is_sorted() || starts[n_lanes] > n_values {
        format!("its indptr must rise, and stay from 0 to its {n_values} values")
    } else {
        return Ok(());
    };
    Err(Error::input(format!("x is no sound sparse table: {problem}")))
}

struct Survey {
    largest: Option<u32>,
    /// Whether the indices of each lane rise strictly.
    is_sorted: bool,
}

impl Survey {
    fn of(starts: &[usize], indices: &[u32]) -> Self {
        let (first, end) = (starts[0], starts[starts.len() - 1]);
        let Some((&head, tail)) = indices[first..end].split_first() else {
            return Self { largest: None, is_sorted: true };
        };
        // One pass counts every place where the indices do not rise. Only a lane's start may be one.
        let (largest, n_falls) = vectorized(
            #[inline(always)]
            || {
                let (mut largest, mut n_falls) = (head, 0);
                for (&before, &index) in indices[first..].iter().zip(tail) {
                    (largest, n_falls) =
                        (largest.max(index), n_falls + usize::from(index <= before));
                }
                (largest, n_falls)
            },
        );
        let falls = |lane: &&[usize]| {
            first < lane[0] && lane[0] < lane[1] && indices[lane[0]] <= indices[lane[0] - 1]
        };
        Self {
            largest: Some(largest),
            is_sorted: starts.windows(2).filter(falls).count() == n_falls,
        }
    }
}

/// A copy whose indices rise, with the values of a repeated one added.
pub(super) fn sorted<T: Float>(
    starts: &[usize],
    indices: &[u32],
    values: &[T],
    lane_len: usize,
) -> Result<Compressed<'static>> {
    let mut new_starts = memory::with_capacity(starts.len())?;
    let (mut new_indices, mut new_values, mut keys) =
        (memory::with_capacity(indices.len())?, memory::with_capacity(values.len())?, Vec::new());
    new_starts.push(0);
    for lane in starts.windows(2) {
        // An index above the value's place in the lane: one integer, which sorts fast and stably.
        keys.clear();
        keys.extend(
            indices[lane[0]..lane[1]].iter().zip(0..).map(|(&j, at)| u64::from(j) << 32 | at),
        );
        keys.sort_unstable();
        for run in keys.chunk_by(|a, b| a >> 32 == b >> 32) {
            let terms = run.iter().map(|&key| values[lane[0] + key as u32 as usize]);
            new_indices.push((run[0] >> 32) as u32);
            new_values.extend(terms.reduce(|sum, term| sum + term));
        }
        new_starts.push(new_indices.len());
    }
    Ok(Compressed::new::<T>(new_starts, new_indices, new_values, lane_len))
}

#[cfg(feature = "nalgebra-sparse")]
impl<T: Float> crate::matrix::AsMatrix for nalgebra_sparse::CsrMatrix<T> {
    fn as_matrix(&self) -> Result<Matrix<'_>> {
        let (indptr, indices, values) = self.csr_data();
        Matrix::from_csr(indptr, indices, values, self.nrows(), self.ncols())
    }
}

#[cfg(feature = "nalgebra-sparse")]
impl<T: Float> crate::matrix::AsMatrix for nalgebra_sparse::CscMatrix<T> {
    fn as_matrix(&self) -> Result<Matrix<'_>> {
        let (indptr, indices, values) = self.csc_data();
        Matrix::from_csc(indptr, indices, values, self.nrows(), self.ncols())
    }
}

#[cfg(feature = "sprs")]
impl<T, I, P, Starts, Indices, Values> crate::matrix::AsMatrix
    for sprs::CsMatBase<T, I, Starts, Indices, Values, P>
where
    T: Float,
    I: SparseIndex + sprs::SpIndex,
    P: SparseIndex + sprs::SpIndex,
    Starts: std::ops::Deref<Target = [P]>,
    Indices: std::ops::Deref<Target = [I]>,
    Values: std::ops::Deref<Target = [T]>,
{
    fn as_matrix(&self) -> Result<Matrix<'_>> {
        let order = if self.is_csr() { Order::RowMajor } else { Order::ColumnMajor };
        let shape = [self.outer_dims(), self.inner_dims()];
        compressed(&self.proper_indptr(), self.indices(), self.data(), shape, order)
    }
}
