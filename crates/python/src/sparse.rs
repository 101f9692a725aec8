//! SciPy's compressed arrays in, without a copy; and sparse rows out.

use numpy::{IntoPyArray, PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::intern;
use pyo3::prelude::*;
use tuidao::Result;
use tuidao::matrix::Float;
use tuidao::prelude::*;
use tuidao::sparse::SparseIndex;

/// An array of 32-bit or of 64-bit numbers.
#[derive(Clone, Copy)]
enum Width<Narrow, Wide> {
    Narrow(Narrow),
    Wide(Wide),
}

type Array<'py, N, W> = Width<PyReadonlyArray1<'py, N>, PyReadonlyArray1<'py, W>>;

impl<'py, N: numpy::Element, W: numpy::Element> Array<'py, N, W> {
    fn new(array: Bound<'py, PyAny>) -> PyResult<Self> {
        let array = match array.cast::<PyArray1<N>>() {
            Ok(narrow) => Self::Narrow(narrow.try_readonly()?),
            Err(_) => Self::Wide(array.cast::<PyArray1<W>>()?.try_readonly()?),
        };
        array.slice().map(drop).map(|()| array)
    }

    fn slice(&self) -> PyResult<Width<&[N], &[W]>> {
        Ok(match self {
            Self::Narrow(array) => Width::Narrow(array.as_slice()?),
            Self::Wide(array) => Width::Wide(array.as_slice()?),
        })
    }
}

/// Python's `Sparse`.
pub struct PySparse<'py> {
    shape: (usize, usize),
    by_rows: bool,
    indptr: PyReadonlyArray1<'py, i64>,
    indices: Array<'py, i32, i64>,
    data: Array<'py, f32, f64>,
}

/// The same without the GIL.
pub struct SparseView<'a> {
    pub shape: (usize, usize),
    by_rows: bool,
    indptr: &'a [i64],
    indices: Width<&'a [i32], &'a [i64]>,
    data: Width<&'a [f32], &'a [f64]>,
}

impl<'py> PySparse<'py> {
    pub fn new(sparse: &Bound<'py, PyAny>) -> PyResult<Self> {
        let py = sparse.py();
        let indptr: PyReadonlyArray1<i64> = sparse.getattr(intern!(py, "indptr"))?.extract()?;
        indptr.as_slice()?;
        Ok(Self {
            shape: sparse.getattr(intern!(py, "shape"))?.extract()?,
            by_rows: sparse.getattr(intern!(py, "by_rows"))?.extract()?,
            indices: Array::new(sparse.getattr(intern!(py, "indices"))?)?,
            data: Array::new(sparse.getattr(intern!(py, "data"))?)?,
            indptr,
        })
    }

    pub fn view(&self) -> SparseView<'_> {
        const CHECKED: &str = "the array was contiguous when it was borrowed";
        SparseView {
            shape: self.shape,
            by_rows: self.by_rows,
            indptr: self.indptr.as_slice().expect(CHECKED),
            indices: self.indices.slice().expect(CHECKED),
            data: self.data.slice().expect(CHECKED),
        }
    }
}

impl<'a> SparseView<'a> {
    pub fn matrix(&self) -> Result<Matrix<'a>> {
        match (self.indices, self.data) {
            (Width::Narrow(indices), Width::Narrow(data)) => self.of(indices, data),
            (Width::Narrow(indices), Width::Wide(data)) => self.of(indices, data),
            (Width::Wide(indices), Width::Narrow(data)) => self.of(indices, data),
            (Width::Wide(indices), Width::Wide(data)) => self.of(indices, data),
        }
    }

    fn of(&self, indices: &'a [impl SparseIndex], data: &'a [impl Float]) -> Result<Matrix<'a>> {
        let (nrows, ncols) = self.shape;
        match self.by_rows {
            true => Matrix::from_csr(self.indptr, indices, data, nrows, ncols),
            false => Matrix::from_csc(self.indptr, indices, data, nrows, ncols),
        }
    }
}

/// What `_sparse.to_scipy` takes: the values, their columns, where each row starts, and the width.
pub type CsrArrays<'py> =
    (Bound<'py, PyArray1<f64>>, Bound<'py, PyArray1<u32>>, Bound<'py, PyArray1<usize>>, usize);

pub fn to_arrays(py: Python<'_>, rows: SparseRows) -> CsrArrays<'_> {
    let SparseRows { indptr, indices, values, ncols } = rows;
    (values.into_pyarray(py), indices.into_pyarray(py), indptr.into_pyarray(py), ncols)
}
