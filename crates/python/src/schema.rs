//! A fit's columns as Python holds them.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyType};
use tuidao::matrix::{self, ColumnKind};
use tuidao_core::cell::Value;
use tuidao_core::storage::{decode, encode};

use crate::objects::to_plain;
use crate::run::to_python;

/// A class and the bytes that its constructor takes: the form of `__reduce__` that skops can save too.
pub type Reduced<'py> = (Bound<'py, PyType>, (Bound<'py, PyBytes>,));

#[pyclass(frozen, module = "tuidao._tuidao")]
pub struct Schema(pub matrix::Schema);

#[pymethods]
impl Schema {
    #[new]
    fn from_bytes(bytes: &[u8]) -> PyResult<Self> {
        decode(bytes).map(Self).map_err(to_python)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Reduced<'py>> {
        Ok((py.get_type::<Self>(), (PyBytes::new(py, &encode(&self.0).map_err(to_python)?),)))
    }

    #[getter]
    fn names(&self) -> Option<&[String]> {
        self.0.names()
    }

    /// Whether each column is a category.
    #[getter]
    fn categorical(&self) -> Vec<bool> {
        self.0.kinds().iter().map(|&kind| kind == ColumnKind::Category).collect()
    }

    /// What each column held, such as "numbers" or "dates", if that is known.
    #[getter]
    fn types(&self) -> Vec<Option<String>> {
        (0..self.0.n_columns()).map(|j| self.0.value_type(j).map(|held| held.to_string())).collect()
    }

    /// Whether an array of numbers means the same as values and as the model's own numbers.
    #[getter]
    fn is_plain(&self) -> bool {
        self.0.is_plain()
    }

    /// What the codes of `column` stand for, or `None` if its values are not looked up.
    fn levels(&self, py: Python, column: usize) -> PyResult<Option<Vec<Py<PyAny>>>> {
        let typed = |level| {
            let value = Value::from(level);
            let typed = self.0.value_type(column).and_then(|held| value.convert(held));
            to_plain(py, &typed.unwrap_or(value))
        };
        self.0
            .has_levels(column)
            .then(|| self.0.levels_of(column).iter().map(typed).collect())
            .transpose()
    }
}

/// How the command read the table on which it fitted a model.
#[pyclass(frozen, module = "tuidao._tuidao")]
pub struct Layout(pub tuidao::table::Layout);

#[pymethods]
impl Layout {
    #[new]
    fn from_bytes(bytes: &[u8]) -> PyResult<Self> {
        decode(bytes).map(Self).map_err(to_python)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Reduced<'py>> {
        Ok((py.get_type::<Self>(), (PyBytes::new(py, &encode(&self.0).map_err(to_python)?),)))
    }
}
