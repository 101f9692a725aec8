//! Python's parameters as Rust's settings, and back. Both are the settings' one serde form.

use std::fmt::Display;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::{depythonize, pythonize};
use serde::de::DeserializeOwned;
use serde_value::Value;
use tuidao::settings::{SavedSettings, Settings};
use tuidao::{boosting, clustering, linear_models, pca, trees, workflow};

use crate::run::to_python;

/// An estimator's name, and a dict of its settings.
pub type Named<'py> = (String, Bound<'py, PyAny>);

fn deserialise<T: DeserializeOwned>(object: &Bound<PyAny>) -> Result<T, String> {
    // Read directly, any object would pass for a boolean. A `Value` keeps the type that it was given.
    let value: Value = depythonize(object).map_err(|why| why.to_string())?;
    value.deserialize_into().map_err(|why| why.to_string())
}

fn refusal(name: impl Display, value: &Bound<PyAny>, why: &str) -> PyErr {
    PyValueError::new_err(format!("{name} cannot be {value:?}: {why}"))
}

/// The settings that `parameters` give. The error names the parameter that cannot be taken.
pub fn from_python<S: Settings>(parameters: &Bound<PyDict>) -> PyResult<S> {
    deserialise(parameters).or_else(|why| {
        for (name, value) in parameters {
            let alone = PyDict::new(parameters.py());
            alone.set_item(&name, &value)?;
            deserialise::<S>(&alone).map_err(|why| refusal(&name, &value, &why))?;
        }
        Err(PyValueError::new_err(why))
    })
}

/// The argument `name` of a method, from its serde form.
pub fn value_from_python<T: DeserializeOwned>(name: &str, value: &Bound<PyAny>) -> PyResult<T> {
    deserialise(value).map_err(|why| refusal(name, value, &why))
}

/// The saved settings, if they are known.
pub fn to_dict<'py>(py: Python<'py>, saved: &SavedSettings) -> PyResult<Option<Named<'py>>> {
    let Some(estimator) = saved.estimator() else { return Ok(None) };
    Ok(Some((estimator.into(), pythonize(py, &saved.values::<Value>().map_err(to_python)?)?)))
}

/// Each estimator's name, with its default settings in Rust. A test holds the Python classes to them.
#[pyfunction]
fn default_settings(py: Python<'_>) -> PyResult<Vec<Option<Named<'_>>>> {
    fn of<S: Settings>() -> SavedSettings {
        SavedSettings::of(&S::default())
    }
    let all = [
        of::<boosting::BoostingClassifier>(),
        of::<boosting::BoostingRegressor>(),
        of::<boosting::BoostingRanker>(),
        of::<linear_models::PoissonRegressor>(),
        of::<linear_models::GammaRegressor>(),
        of::<linear_models::TweedieRegressor>(),
        of::<clustering::KMeans>(),
        of::<clustering::MiniBatchKMeans>(),
        of::<clustering::Dbscan>(),
        of::<trees::DecisionTreeClassifier>(),
        of::<trees::DecisionTreeRegressor>(),
        of::<trees::RandomForestClassifier>(),
        of::<trees::RandomForestRegressor>(),
        of::<trees::ExtraTreesClassifier>(),
        of::<trees::ExtraTreesRegressor>(),
        of::<linear_models::LinearRegression>(),
        of::<linear_models::GradientDescentRegressor>(),
        of::<linear_models::Ridge>(),
        of::<linear_models::RidgeCv>(),
        of::<linear_models::Lasso>(),
        of::<linear_models::LassoCv>(),
        of::<linear_models::ElasticNet>(),
        of::<linear_models::ElasticNetCv>(),
        of::<linear_models::LogisticRegression>(),
        of::<linear_models::LogisticRegressionCv>(),
        of::<pca::Pca>(),
        of::<pca::TruncatedSvd>(),
        of::<workflow::StandardScaler>(),
        of::<workflow::MinMaxScaler>(),
        of::<workflow::SimpleImputer>(),
        of::<workflow::OneHotEncoder>(),
        of::<workflow::OrdinalEncoder>(),
        of::<workflow::TargetEncoder>(),
    ];
    all.iter().map(|saved| to_dict(py, saved)).collect()
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(default_settings, module)?)
}
