//! The types that models accept as input.

use nalgebra::{Dim, RawStorage};

use super::{Float, Matrix, Order, Schema};
use crate::Result;
use crate::frame::Frame;

/// A table of `f32` or `f64` that can be borrowed as a [`Matrix`].
///
/// That is an nalgebra matrix or view, a slice, array or `Vec` of rows, a [`Matrix`], or, with the
/// `ndarray` feature, an ndarray array or view. Values are copied only if neither rows nor columns
/// are adjacent in memory. A [`Frame`] is one too, whatever its columns hold, and
/// so are record batches with the `arrow` feature, and [sparse](crate::sparse) tables: those of the
/// crates of the same names with the features `nalgebra-sparse` and `sprs`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a table of `f32` or `f64`",
    label = "this must hold rows, as `&[[1.0, 2.0], [3.0, 4.0]]` does",
    note = "for a single row, call `predict_row` or `transform_row`, or wrap it: `&[row]`",
    note = "for a flat slice of several rows, use `Matrix::from_rows(values, nrows, ncols)`",
    note = "for structs or JSON objects, use `Frame::from_records(&records)` or `Frame::from_record`"
)]
pub trait AsMatrix {
    /// The view. Fails if the rows differ in length.
    fn as_matrix(&self) -> Result<Matrix<'_>>;

    /// The view for a model that was fitted on `schema`, with any text or dates converted to its columns.
    ///
    /// Fails also if a column is absent, or a value has no exact conversion.
    fn as_matrix_like<'s>(&'s self, schema: &'s Schema) -> Result<Matrix<'s>> {
        if let Some(frame) = self.as_frame()? {
            return frame.to_matrix_like(schema);
        }
        let x = self.as_matrix()?;
        // An empty list of rows cannot show its width.
        Ok(if (x.nrows(), x.ncols()) == (0, 0) { Matrix::empty(schema.n_columns()) } else { x })
    }

    /// The values before any conversion, unless they are plain numbers.
    #[doc(hidden)]
    fn as_frame(&self) -> Result<Option<Frame<'_>>> {
        Ok(None)
    }
}

/// Implements the trait for a type that lends another through `$inner`.
macro_rules! forward {
    ($self:ident => $inner:expr) => {
        fn as_matrix(&$self) -> Result<Matrix<'_>> {
            $inner.as_matrix()
        }

        fn as_matrix_like<'s>(&'s $self, schema: &'s Schema) -> Result<Matrix<'s>> {
            $inner.as_matrix_like(schema)
        }

        fn as_frame(&$self) -> Result<Option<Frame<'_>>> {
            $inner.as_frame()
        }
    };
}

impl<M: AsMatrix + ?Sized> AsMatrix for &M {
    forward!(self => **self);
}

impl<T: Float> AsMatrix for [Vec<T>] {
    fn as_matrix(&self) -> Result<Matrix<'_>> {
        Matrix::from_slices(self.iter().map(Vec::as_slice).collect(), Order::RowMajor)
    }
}

impl<T: Float, const COLUMNS: usize> AsMatrix for [[T; COLUMNS]] {
    fn as_matrix(&self) -> Result<Matrix<'_>> {
        Matrix::from_rows(self.as_flattened(), self.len(), COLUMNS)
    }
}

impl<Row> AsMatrix for Vec<Row>
where
    [Row]: AsMatrix,
{
    forward!(self => self[..]);
}

impl<Row, const ROWS: usize> AsMatrix for [Row; ROWS]
where
    [Row]: AsMatrix,
{
    forward!(self => self[..]);
}

impl<T: Float, R: Dim, C: Dim, S: RawStorage<T, R, C>> AsMatrix for nalgebra::Matrix<T, R, C, S> {
    // nalgebra lends no slice of a row-major or windowed view, and a copy would double the memory.
    #[allow(unsafe_code)]
    fn as_matrix(&self) -> Result<Matrix<'_>> {
        let (nrows, ncols) = self.shape();
        let (order, count, len, stride) = match self.strides() {
            (1, stride) if !self.is_empty() => (Order::ColumnMajor, ncols, nrows, stride),
            (stride, 1) if !self.is_empty() => (Order::RowMajor, nrows, ncols, stride),
            _ => {
                let copy = (0..nrows * ncols).map(|at| self[(at / ncols, at % ncols)]);
                return Matrix::new(copy.collect::<Vec<T>>(), nrows, ncols, Order::RowMajor);
            }
        };
        // SAFETY: Lane k of the view is the `len` adjacent elements from `k * stride`, and when
        // `stride == len` the lanes adjoin. The two calls below ask for one lane or for all the
        // adjoining ones, so a slice covers only elements that `self` lends for its lifetime.
        let slice =
            |start, len| unsafe { std::slice::from_raw_parts(self.as_ptr().add(start), len) };
        if stride == len {
            Matrix::new(slice(0, count * len), nrows, ncols, order)
        } else {
            Matrix::from_slices((0..count).map(|k| slice(k * stride, len)).collect(), order)
        }
    }
}

#[cfg(feature = "ndarray")]
impl<T: Float, S: ndarray::Data<Elem = T>> AsMatrix for ndarray::ArrayBase<S, ndarray::Ix2> {
    fn as_matrix(&self) -> Result<Matrix<'_>> {
        let (nrows, ncols) = self.dim();
        for (view, order) in [(self.view(), Order::RowMajor), (self.t(), Order::ColumnMajor)] {
            if let Some(values) = view.to_slice() {
                return Matrix::new(values, nrows, ncols, order);
            }
        }
        for (view, order) in [(self.view(), Order::RowMajor), (self.t(), Order::ColumnMajor)] {
            if let Some(lanes) = view.into_outer_iter().map(|lane| lane.to_slice()).collect() {
                return Matrix::from_slices(lanes, order);
            }
        }
        Matrix::new(self.iter().copied().collect::<Vec<T>>(), nrows, ncols, Order::RowMajor)
    }
}
