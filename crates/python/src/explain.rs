//! The SHAP values of linear models.

use numpy::ndarray::Array3;
use numpy::{IntoPyArray, PyArray3};
use pyo3::prelude::*;
use tuidao::{AnyModel, Error};

use crate::model::{Model, add_functions};
use crate::run::Runner;
use crate::table::Table;

/// For each row and each score, a value for each column and then the base value.
#[pyfunction]
fn linear_shap_values<'py>(
    py: Python<'py>,
    model: &Model,
    x: Table,
    runner: Runner,
) -> PyResult<Bound<'py, PyArray3<f64>>> {
    let x = x.view();
    let shap = runner.run(py, |_| match &model.0 {
        AnyModel::Linear(model) => model.shap_values(x),
        AnyModel::MultiLinear(model) => model.shap_values(x),
        AnyModel::Glm(model) => model.shap_values(x),
        AnyModel::Logistic(model) => model.shap_values(x),
        other => Err(Error::input(format!("a {} is not linear", other.kind()))),
    })?;
    let values = Array3::from_shape_vec(shap.shape(), shap.into_vec());
    Ok(values.expect("the shape is that of the values").into_pyarray(py))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    add_functions!(module; linear_shap_values)
}
