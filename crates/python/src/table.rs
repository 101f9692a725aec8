//! Rows in, as an array or a frame and without a copy; and arrays out.

use numpy::ndarray::{Array2, ArrayView2, ShapeBuilder};
use numpy::{IntoPyArray, PyArray2, PyArrayMethods, PyReadonlyArray2};
use pyo3::intern;
use pyo3::prelude::*;
use tuidao::Result;
use tuidao::matrix::{Float, Order};
use tuidao::prelude::*;
use tuidao_core::memory;

use crate::frame::{FrameView, PyFrame};
use crate::schema;
use crate::sparse::{PySparse, SparseView};

/// Python's `Table`.
pub struct Table<'py> {
    values: Values<'py>,
    names: Option<Vec<String>>,
    categorical: Option<Vec<bool>>,
    schema: Option<Bound<'py, schema::Schema>>,
    is_coded: bool,
}

enum Values<'py> {
    F64(PyReadonlyArray2<'py, f64>),
    F32(PyReadonlyArray2<'py, f32>),
    Sparse(PySparse<'py>),
    Frame(PyFrame<'py>),
}

impl<'py> FromPyObject<'_, 'py> for Table<'py> {
    type Error = PyErr;

    // The derived form would make an exception for each variant that it tries, which one row notices.
    fn extract(table: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let py = table.py();
        let values = table.getattr(intern!(py, "values"))?;
        let values = if let Ok(array) = values.cast::<PyArray2<f64>>() {
            Values::F64(array.try_readonly()?)
        } else if let Ok(array) = values.cast::<PyArray2<f32>>() {
            Values::F32(array.try_readonly()?)
        } else if values.getattr(intern!(py, "is_sparse"))?.is_truthy()? {
            Values::Sparse(PySparse::new(&values)?)
        } else {
            Values::Frame(PyFrame::new(&values)?)
        };
        Ok(Self {
            values,
            names: table.getattr(intern!(py, "names"))?.extract()?,
            categorical: table.getattr(intern!(py, "categorical"))?.extract()?,
            schema: table.getattr(intern!(py, "schema"))?.extract()?,
            is_coded: table.getattr(intern!(py, "is_coded"))?.extract()?,
        })
    }
}

/// A [`Table`] that can be used without the GIL.
pub struct View<'a> {
    values: ValuesView<'a>,
    names: Option<&'a [String]>,
    categorical: Option<&'a [bool]>,
    schema: Option<&'a Schema>,
    is_coded: bool,
}

enum ValuesView<'a> {
    F64(ArrayView2<'a, f64>),
    F32(ArrayView2<'a, f32>),
    Sparse(SparseView<'a>),
    Frame(FrameView<'a>),
}

impl Table<'_> {
    pub fn view(&self) -> View<'_> {
        let values = match &self.values {
            Values::F64(array) => ValuesView::F64(array.as_array()),
            Values::F32(array) => ValuesView::F32(array.as_array()),
            Values::Sparse(sparse) => ValuesView::Sparse(sparse.view()),
            Values::Frame(frame) => ValuesView::Frame(frame.view()),
        };
        View {
            values,
            names: self.names.as_deref(),
            categorical: self.categorical.as_deref(),
            schema: self.schema.as_ref().map(|schema| &schema.get().0),
            is_coded: self.is_coded,
        }
    }
}

impl<'a> View<'a> {
    pub fn n_rows(&self) -> usize {
        match &self.values {
            ValuesView::F64(view) => view.nrows(),
            ValuesView::F32(view) => view.nrows(),
            ValuesView::Sparse(sparse) => sparse.shape.0,
            ValuesView::Frame(frame) => frame.n_rows,
        }
    }

    /// The values as they were given. An array's are copied.
    pub fn frame(&self) -> Result<Frame<'a>> {
        match &self.values {
            ValuesView::Frame(frame) => frame.frame(self.names),
            _ => Frame::from_matrix(&self.as_matrix()?),
        }
    }
}

impl AsMatrix for View<'_> {
    fn as_matrix(&self) -> Result<Matrix<'_>> {
        let mut x = match &self.values {
            ValuesView::F64(view) => view.as_matrix(),
            ValuesView::F32(view) => view.as_matrix(),
            ValuesView::Sparse(sparse) => sparse.matrix(),
            ValuesView::Frame(frame) => frame.frame(self.names)?.to_matrix(),
        }?;
        if let Some(schema) = self.schema {
            x = x.with_schema(schema)?;
        }
        if let Some(names) = self.names {
            x = x.with_names(names)?;
        }
        if let Some(flags) = self.categorical {
            let kind = |(j, &flag): (usize, _)| match flag {
                true => ColumnKind::Category,
                false => x.kinds().map_or(ColumnKind::Number, |kinds| kinds[j]),
            };
            let kinds: Vec<_> = flags.iter().enumerate().map(kind).collect();
            x = x.with_kinds(kinds)?;
        }
        Ok(x)
    }

    /// Unlike in Rust, an array holds the values of categories, and not their codes.
    fn as_matrix_like<'s>(&'s self, schema: &'s Schema) -> Result<Matrix<'s>> {
        let is_frame = matches!(self.values, ValuesView::Frame(_));
        if is_frame || !(self.is_coded || schema.is_plain()) {
            return self.frame()?.to_matrix_like(schema);
        }
        self.as_matrix()
    }
}

/// A copy of a matrix, column after column, on its way to NumPy.
pub enum Dense {
    F32(Array2<f32>),
    F64(Array2<f64>),
}

impl Dense {
    pub fn of(x: &Matrix) -> Result<Self> {
        fn copy<T: Float>(x: &Matrix) -> Result<Array2<T>> {
            let (shape, mut values) =
                ((x.nrows(), x.ncols()), memory::zeros(x.nrows().saturating_mul(x.ncols()))?);
            x.copy_block(0..shape.0, 0..shape.1, Order::ColumnMajor, &mut values);
            Ok(Array2::from_shape_vec(shape.f(), values).expect("the shape is the matrix's own"))
        }
        if x.is_f32() { copy(x).map(Self::F32) } else { copy(x).map(Self::F64) }
    }

    pub fn into_array(self, py: Python<'_>) -> Bound<'_, PyAny> {
        match self {
            Self::F32(values) => values.into_pyarray(py).into_any(),
            Self::F64(values) => values.into_pyarray(py).into_any(),
        }
    }
}

/// Rows of `width` values, one after another, as an array that owns them.
pub fn rows_to_array<T: numpy::Element>(
    py: Python<'_>,
    values: Vec<T>,
    width: usize,
) -> Bound<'_, PyArray2<T>> {
    let shape = (values.len() / width.max(1), width);
    Array2::from_shape_vec(shape, values).expect("the values are whole rows").into_pyarray(py)
}

/// An nalgebra matrix as an array that owns its values.
pub fn to_array(py: Python<'_>, matrix: DMatrix<f64>) -> Bound<'_, PyArray2<f64>> {
    Array2::from_shape_vec(matrix.shape().f(), matrix.data.into())
        .expect("the shape is the matrix's own")
        .into_pyarray(py)
}
