//! Reading XGBoost's and LightGBM's models.

use std::path::PathBuf;

use pyo3::prelude::*;
use tuidao::boosting::Imported;
use tuidao::label::AnyLabel;
use tuidao::prelude::Classifier;

use crate::model::{Model, add_functions};
use crate::run::Runner;

#[pyfunction]
fn import_boosting(py: Python, path: PathBuf) -> PyResult<Model> {
    Runner::all_cores().run(py, |_| match Imported::load(path)? {
        Imported::Regressor(model) => Ok(Model::new(model)),
        Imported::Classifier(model) => {
            let labels: Vec<_> =
                model.classes().iter().map(|&k| AnyLabel::Integer(k.into())).collect();
            model.with_labels(&labels).map(Model::new)
        }
    })
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    add_functions!(module; import_boosting)
}
