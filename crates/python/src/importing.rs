//! Reading XGBoost's and LightGBM's models.

use std::path::PathBuf;

use pyo3::prelude::*;
use tuidao::boosting::Imported;
use tuidao::label::AnyLabel;

use crate::boosting::booster;
use crate::model::{Model, add_functions, to_objects};
use crate::run::Runner;

#[pyfunction]
fn import_boosting(py: Python, path: PathBuf) -> PyResult<Model> {
    Runner::all_cores().run(py, |_| {
        Ok(match Imported::<AnyLabel>::load_labelled(path)? {
            Imported::Regressor(model) => Model::new(model),
            Imported::Classifier(model) => Model::new(model),
        })
    })
}

/// LightGBM's lists of levels, which may be none; or `None` if the model was not imported.
#[pyfunction]
fn imported_categories(py: Python, model: &Model) -> PyResult<Option<Vec<Vec<Py<PyAny>>>>> {
    let booster = booster(model)?;
    let lists = booster.pandas_categorical().iter().map(|levels| to_objects(py, levels));
    booster.is_imported().then(|| lists.collect()).transpose()
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    add_functions!(module; import_boosting, imported_categories)
}
