//! NumPy arrays in, without a copy, and out.

use numpy::ndarray::{Array2, ArrayView2, ShapeBuilder};
use numpy::{IntoPyArray, PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;
use tuidao::Result;
use tuidao::prelude::*;

use crate::label::PyLabel;

/// Python's `Table`: values with their columns' names, kinds and levels.
#[derive(FromPyObject)]
pub struct Table<'py> {
    values: Floats<'py>,
    names: Option<Vec<String>>,
    categorical: Option<Vec<bool>>,
    levels: Option<Vec<Vec<PyLabel>>>,
}

#[derive(FromPyObject)]
enum Floats<'py> {
    F64(PyReadonlyArray2<'py, f64>),
    F32(PyReadonlyArray2<'py, f32>),
}

/// A [`Table`] that can be used without the GIL.
pub struct View<'a> {
    values: FloatView<'a>,
    names: Option<&'a [String]>,
    categorical: Option<&'a [bool]>,
    levels: Option<&'a [Vec<PyLabel>]>,
}

enum FloatView<'a> {
    F64(ArrayView2<'a, f64>),
    F32(ArrayView2<'a, f32>),
}

impl Table<'_> {
    pub fn view(&self) -> View<'_> {
        let values = match &self.values {
            Floats::F64(array) => FloatView::F64(array.as_array()),
            Floats::F32(array) => FloatView::F32(array.as_array()),
        };
        View {
            values,
            names: self.names.as_deref(),
            categorical: self.categorical.as_deref(),
            levels: self.levels.as_deref(),
        }
    }
}

impl AsMatrix for View<'_> {
    fn as_matrix(&self) -> Result<Matrix<'_>> {
        let mut x = match &self.values {
            FloatView::F64(view) => view.as_matrix(),
            FloatView::F32(view) => view.as_matrix(),
        }?;
        if let Some(names) = self.names {
            x = x.with_names(names)?;
        }
        if let Some(flags) = self.categorical {
            x = x.with_kinds(
                flags
                    .iter()
                    .map(|&flag| if flag { ColumnKind::Category } else { ColumnKind::Number }),
            )?;
        }
        if let Some(levels) = self.levels {
            x = x.with_levels(
                levels.iter().map(|list| list.iter().map(|level| level.0.clone()).collect()),
            )?;
        }
        Ok(x)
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
