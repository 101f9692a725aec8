//! A fitted model of any kind, as Python holds it.

use std::any::Any;
use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use tuidao::label::AnyLabel;
use tuidao::prelude::{AsMatrix, SparseRows, Stored};
use tuidao::tabular::TableModel;
use tuidao::{AnyModel, Result};
use tuidao_core::model::argmax;
use tuidao_core::storage::{self, Container};

use crate::run::{Runner, to_python};
use crate::schema::{Layout, Reduced, Schema};
use crate::settings::{Named, to_dict};
use crate::sparse::{CsrArrays, to_arrays};
use crate::table::{Table, View, rows_to_array};

#[pyclass(frozen, module = "tuidao._tuidao")]
pub struct Model(pub AnyModel);

impl Model {
    pub fn outputs_of_table<'py>(
        &self,
        py: Python<'py>,
        x: &Table<'py>,
        runner: &Runner<'py>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let x = x.view();
        if x.n_rows() == 1 {
            return Ok(rows_to_array(py, self.outputs_of_row(py, &x)?, self.0.n_outputs()));
        }
        // NumPy asks for huge pages, which spares a large result most of its page faults.
        let shape = (x.n_rows(), self.0.n_outputs());
        let array =
            py.import("numpy")?.call_method1("zeros", (shape,))?.cast_into::<PyArray2<f64>>()?;
        let mut view = numpy::PyArrayMethods::readwrite(&array);
        let out = view.as_slice_mut()?;
        runner.run(py, |_| self.0.write_outputs(x, out))?;
        drop(view);
        Ok(array)
    }

    pub fn new(model: impl Into<AnyModel>) -> Self {
        Self(model.into())
    }

    /// The model as its own type.
    pub fn typed<M: Any>(&self) -> PyResult<&M> {
        self.0
            .downcast()
            .ok_or_else(|| PyValueError::new_err(format!("a {} cannot do this", self.0.kind())))
    }

    /// The outputs of a single row, on the calling thread, as waking another takes longer than they do.
    fn outputs_of_row(&self, py: Python, x: &View) -> PyResult<Vec<f64>> {
        let work = || {
            let (x, mut out) = (x.as_matrix_like(self.0.schema())?, vec![0.0; self.0.n_outputs()]);
            match x.sparse() {
                Some(sparse) => {
                    let row = sparse.rows()?.lane(0);
                    let values = Vec::from_iter(row.iter().map(|(_, value)| value));
                    self.0.outputs_sparse_row(row.indices(), &values, &mut out)
                }
                None => self.0.outputs_row(x.rows::<f64>(0..1, &mut Vec::new()), &mut out),
            }
            .map(|()| out)
        };
        py.detach(work).map_err(to_python)
    }

    /// Runs a method of the model's own type on `x`.
    pub fn apply<M: Any + Sync, T: Send>(
        &self,
        py: Python,
        x: &Table,
        runner: &Runner,
        method: impl FnOnce(&M, View) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (model, x) = (self.typed()?, x.view());
        runner.run(py, |_| method(model, x))
    }
}

#[pymethods]
impl Model {
    #[new]
    fn from_bytes(py: Python, bytes: &[u8]) -> PyResult<Self> {
        Runner::all_cores().run(py, |_| AnyModel::from_bytes(bytes).map(Self))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Reduced<'py>> {
        let bytes = py.detach(|| self.0.to_bytes()).map_err(to_python)?;
        let copy = |buffer: &mut [u8]| {
            buffer.copy_from_slice(&bytes);
            Ok(())
        };
        // Unlike `PyBytes::new`, this raises `MemoryError`.
        Ok((py.get_type::<Self>(), (PyBytes::new_with(py, bytes.len(), copy)?,)))
    }

    /// Writes the model's file, with a `note` that `load_steps` gives back.
    fn save(&self, py: Python, path: PathBuf, note: &str) -> PyResult<()> {
        let save = || {
            let bytes = self.0.to_bytes()?;
            let noted = Container { note, ..Container::parse(&bytes)? }.to_bytes()?;
            storage::write_atomically(&path, &noted[..])
        };
        py.detach(save).map_err(to_python)
    }

    /// The name of the estimator that made the model and its settings, if they are known.
    #[getter]
    fn settings<'py>(&self, py: Python<'py>) -> PyResult<Option<Named<'py>>> {
        to_dict(py, self.0.saved_settings())
    }

    #[getter]
    fn kind(&self) -> String {
        self.0.kind()
    }

    #[getter]
    fn n_outputs(&self) -> usize {
        self.0.n_outputs()
    }

    #[getter]
    fn schema(&self) -> Schema {
        Schema(self.0.schema().clone())
    }

    #[getter]
    fn labels(&self, py: Python) -> PyResult<Vec<Py<PyAny>>> {
        to_objects(py, self.0.classes().unwrap_or_default())
    }

    /// The outputs, with a row for each row of `x`.
    fn outputs<'py>(
        &self,
        py: Python<'py>,
        x: Table<'py>,
        runner: Runner<'py>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        self.outputs_of_table(py, &x, &runner)
    }

    /// The same, with `offsets` added to the raw scores.
    fn outputs_with_offsets<'py>(
        &self,
        py: Python<'py>,
        x: Table<'py>,
        runner: Runner<'py>,
        offsets: numpy::PyReadonlyArray2<'py, f64>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let (x, offsets) = (x.view(), offsets.as_slice()?);
        let outputs = runner.run(py, |_| self.0.outputs_with_offsets(x, offsets))?;
        Ok(rows_to_array(py, outputs, self.0.n_outputs()))
    }

    /// The outputs of a step that makes sparse rows or keeps them so.
    fn sparse_outputs<'py>(
        &self,
        py: Python<'py>,
        x: Table<'py>,
        runner: Runner<'py>,
    ) -> PyResult<CsrArrays<'py>> {
        let x = x.view();
        let rows = runner.run(py, |_| match &self.0 {
            AnyModel::OneHot(encoder) => encoder.sparse_transform(x),
            step => SparseRows::of(&step.outputs_matrix(x)?),
        })?;
        Ok(to_arrays(py, rows))
    }

    /// The index of each row's largest output.
    fn likeliest<'py>(
        &self,
        py: Python<'py>,
        x: Table<'py>,
        runner: Runner<'py>,
    ) -> PyResult<Bound<'py, PyArray1<usize>>> {
        let x = x.view();
        let indices = match x.n_rows() {
            1 => vec![argmax(&self.outputs_of_row(py, &x)?)],
            _ => runner.run(py, |_| self.0.largest_outputs(x))?,
        };
        Ok(indices.into_pyarray(py))
    }
}

pub fn to_objects(py: Python, labels: &[AnyLabel]) -> PyResult<Vec<Py<PyAny>>> {
    let convert = |label: &AnyLabel| match label {
        AnyLabel::Bool(value) => value.into_py_any(py),
        AnyLabel::Integer(value) => value.into_py_any(py),
        AnyLabel::Text(value) => value.into_py_any(py),
    };
    labels.iter().map(convert).collect()
}

/// The steps of a saved pipeline, or a single model as one step; the file's note; and its layout.
#[pyfunction]
fn load_steps(py: Python, path: PathBuf) -> PyResult<(Vec<Model>, String, Option<Layout>)> {
    Runner::all_cores().run(py, |_| {
        let bytes = storage::read(&path)?;
        let container = Container::parse(&bytes)?;
        let (note, is_table_model) =
            (container.note.to_owned(), container.kind == TableModel::kind());
        let (layout, steps) = if is_table_model {
            let model = TableModel::from_container(container)?;
            (Some(Layout(model.feature_layout().clone())), model.into_steps())
        } else {
            (None, AnyModel::steps_from_bytes(&bytes)?)
        };
        Ok((steps.into_iter().map(Model).collect(), note, layout))
    })
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Model>()?;
    module.add_function(wrap_pyfunction!(load_steps, module)?)
}

pub type Dict<'py> = PyResult<Bound<'py, PyDict>>;

/// A [`Dict`] from `"name" => value` pairs.
macro_rules! dict {
    ($py:expr; $($name:literal => $value:expr),+ $(,)?) => {{
        let dict = pyo3::types::PyDict::new($py);
        $(dict.set_item($name, $value)?;)+
        PyResult::Ok(dict)
    }};
}

/// Adds `#[pyfunction]`s to a module, as a `PyResult`.
macro_rules! add_functions {
    ($module:expr; $($function:ident),+ $(,)?) => {{
        $($module.add_function(wrap_pyfunction!($function, $module)?)?;)+
        PyResult::Ok(())
    }};
}

pub(crate) use {add_functions, dict};
