//! Boosting's fits and fitted attributes.

use std::sync::{Arc, OnceLock};

use numpy::ndarray::Array3;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray3, PyReadonlyArray1, ToPyArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use tuidao::AnyModel;
use tuidao::boosting::*;
use tuidao::label::AnyLabel;

use crate::job::Job;
use crate::model::{Dict, Model, add_functions, dict};
use crate::run::{Runner, to_python};
use crate::sparse::{CsrArrays, to_arrays};
use crate::table::{Table, View, to_array};

type ClassifierModel = BoostingClassifierModel<AnyLabel>;

/// A Python function from the targets, raw scores and weights to the first and second derivatives.
struct PythonLoss {
    /// Called with `None` for weights that are all 1.
    function: Py<PyAny>,
    metric: Metric,
    failure: OnceLock<PyErr>,
}

impl PythonLoss {
    fn call(&self, y: &[f64], z: &[f64], weights: Option<&[f64]>, g: &mut [f64], h: &mut [f64]) {
        let call = |py: Python| {
            let arguments = (y.to_pyarray(py), z.to_pyarray(py), weights.map(|w| w.to_pyarray(py)));
            let found: [PyReadonlyArray1<f64>; 2] =
                self.function.bind(py).call1(arguments)?.extract()?;
            for (out, found) in [&mut *g, h].into_iter().zip(found) {
                out.iter_mut().zip(found.as_array()).for_each(|(out, found)| *out = *found);
            }
            Ok(())
        };
        if self.failure.get().is_none() {
            Python::attach(call).unwrap_or_else(|failure| drop(self.failure.set(failure)));
        }
        // NaN ends the fit, and `or_failure` then raises the function's own exception.
        if self.failure.get().is_some() {
            g.fill(f64::NAN);
        }
    }
}

impl Loss for PythonLoss {
    /// The function gives only derivatives.
    fn value(&self, _: f64, _: f64) -> f64 {
        f64::NAN
    }

    fn derivatives(&self, y: f64, z: f64) -> (f64, f64) {
        let (mut g, mut h) = ([0.0], [0.0]);
        self.call(&[y], &[z], None, &mut g, &mut h);
        (g[0], h[0])
    }

    fn default_metric(&self) -> Metric {
        self.metric
    }

    fn derivatives_into(&self, y: &[f64], z: &[f64], g: &mut [f64], h: &mut [f64]) {
        self.call(y, z, None, g, h);
    }

    fn weighted_derivatives_into(
        &self,
        y: &[f64],
        z: &[f64],
        weights: &[f64],
        g: &mut [f64],
        h: &mut [f64],
    ) {
        self.call(y, z, Some(weights), g, h);
    }
}

/// The job's objective, if that is a function.
pub struct CustomObjective(Option<Arc<PythonLoss>>);

impl CustomObjective {
    pub fn of(job: &Job) -> PyResult<Self> {
        let metric = if job.get("is_classifier")? { Metric::LogLoss } else { Metric::Rmse };
        let function: Option<Bound<PyAny>> = job.get("objective_function")?;
        let loss = |function: Bound<PyAny>| PythonLoss {
            function: function.unbind(),
            metric,
            failure: OnceLock::new(),
        };
        Ok(Self(function.map(loss).map(Arc::new)))
    }

    fn objective(&self) -> Option<Objective> {
        self.0.clone().map(|loss| Objective::Joint(loss))
    }

    /// `result`, unless the function has raised an exception.
    pub fn or_failure<T>(&self, py: Python, result: PyResult<T>) -> PyResult<T> {
        let failure = self.0.as_ref().and_then(|loss| loss.failure.get());
        failure.map_or(result, |failure| Err(failure.clone_ref(py)))
    }
}

pub fn regressor(job: &Job, custom: &CustomObjective) -> PyResult<BoostingRegressor> {
    Ok(custom.objective().into_iter().fold(job.settings()?, BoostingRegressor::objective))
}

pub fn classifier(job: &Job, custom: &CustomObjective) -> PyResult<BoostingClassifier> {
    Ok(custom.objective().into_iter().fold(job.settings()?, BoostingClassifier::objective))
}

/// A validation set as Python brings it, and as it is used without the GIL.
type EvalSet<'py, Y> = (Table<'py>, PyReadonlyArray1<'py, Y>, Option<PyReadonlyArray1<'py, f64>>);
type EvalView<'a, Y> = (View<'a>, Vec<Y>, Option<Vec<f64>>);

fn views<'a, 'py, T: numpy::Element, Y>(
    sets: &'a [EvalSet<'py, T>],
    targets: impl Fn(&PyReadonlyArray1<'py, T>) -> PyResult<Vec<Y>>,
) -> PyResult<Vec<EvalView<'a, Y>>> {
    let weights = |weights: &PyReadonlyArray1<f64>| weights.as_array().to_vec();
    sets.iter().map(|(x, y, w)| Ok((x.view(), targets(y)?, w.as_ref().map(weights)))).collect()
}

fn options<'a, Y, M>(sets: &'a [EvalView<Y>], start: Option<&'a M>) -> FitOptions<'a, Y, M> {
    let options = start.into_iter().fold(FitOptions::new(), FitOptions::continue_from);
    sets.iter().fold(options, |options, (x, y, w)| options.weighted_eval_set(x, y, w.as_deref()))
}

#[pyfunction]
fn fit_boosting_regressor(job: Job, start: Option<&Model>) -> PyResult<Model> {
    let (custom, start) = (CustomObjective::of(&job)?, start.map(Model::typed).transpose()?);
    let (settings, sets) =
        (regressor(&job, &custom)?, job.parameter("eval_set")?.extract::<Vec<EvalSet<f64>>>()?);
    let sets = views(&sets, |y| Ok(y.as_array().to_vec()))?;
    let model = job.with_target(|input| {
        let settings = settings.monitor(input.monitor.clone());
        settings.fit_data_with(&input.data()?, options(&sets, start)).map(Model::new)
    });
    custom.or_failure(job.py(), model)
}

#[pyfunction]
fn fit_boosting_classifier(job: Job, start: Option<&Model>) -> PyResult<Model> {
    let (custom, start) = (CustomObjective::of(&job)?, start.map(Model::typed).transpose()?);
    let (settings, sets) =
        (classifier(&job, &custom)?, job.parameter("eval_set")?.extract::<Vec<EvalSet<u32>>>()?);
    let sets = views(&sets, |y| job.coded(y))?;
    let model = job.with_labels(|input| {
        let settings = settings.monitor(input.monitor.clone());
        settings.fit_data_with(&input.data()?, options(&sets, start)).map(Model::new)
    });
    custom.or_failure(job.py(), model)
}

pub fn booster(model: &Model) -> PyResult<&Booster> {
    match &model.0 {
        AnyModel::BoostingRegressor(model) => Ok(model.booster()),
        _ => model.typed().map(ClassifierModel::booster),
    }
}

#[pyfunction]
fn boosting_attributes<'py>(py: Python<'py>, model: &Model) -> Dict<'py> {
    let booster = booster(model)?;
    let history: Vec<_> = booster.history().iter().map(|c| (c.set, &c.metric, &c.values)).collect();
    dict!(py;
        "base_scores_" => booster.base_scores().to_pyarray(py),
        "n_rounds_" => booster.n_rounds(),
        "chosen_params_" => pythonize::pythonize(py, &booster.tuning().map(|found| &found.chosen))?,
        "_best" => booster.best().map(|best| (best.round, best.score)),
        "_history" => history,
    )
}

#[pyfunction]
fn boosting_slice(model: &Model, start: usize, end: usize) -> PyResult<Model> {
    match &model.0 {
        AnyModel::BoostingRegressor(model) => model.slice(start..end).map(Model::new),
        _ => model.typed::<ClassifierModel>()?.slice(start..end).map(Model::new),
    }
    .map_err(to_python)
}

#[pyfunction]
fn boosting_scores<'py>(
    py: Python<'py>,
    model: &Model,
    x: Table<'py>,
    runner: Runner<'py>,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (booster, x) = (booster(model)?, x.view());
    Ok(to_array(py, runner.run(py, |_| booster.raw_scores(x))?))
}

#[pyfunction]
fn boosting_shap<'py>(
    py: Python<'py>,
    model: &Model,
    x: Table<'py>,
    runner: Runner<'py>,
) -> PyResult<Bound<'py, PyArray3<f64>>> {
    let (booster, x) = (booster(model)?, x.view());
    let values = runner.run(py, |_| booster.shap_values(x))?;
    let array = Array3::from_shape_vec(values.shape(), values.into_vec());
    Ok(array.expect("the shape is the values' own").into_pyarray(py))
}

#[pyfunction]
fn boosting_sparse_shap<'py>(
    py: Python<'py>,
    model: &Model,
    x: Table<'py>,
    runner: Runner<'py>,
) -> PyResult<CsrArrays<'py>> {
    let (booster, x) = (booster(model)?, x.view());
    Ok(to_arrays(py, runner.run(py, |_| booster.sparse_shap_values(x))?))
}

#[pyfunction]
fn boosting_importances<'py>(
    py: Python<'py>,
    model: &Model,
    kind: &str,
    as_shares: bool,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let kind = match kind {
        "weight" => Importance::Splits,
        "gain" => Importance::Gain,
        "cover" => Importance::Cover,
        "total_gain" => Importance::TotalGain,
        "total_cover" => Importance::TotalCover,
        _ => {
            return Err(PyValueError::new_err(format!(
                "importance_type must be weight, gain, cover, total_gain or total_cover, but is {kind:?}"
            )));
        }
    };
    let importances = if as_shares { Booster::importance_shares } else { Booster::importances };
    Ok(importances(booster(model)?, kind).into_pyarray(py))
}

#[pyfunction]
fn boosting_tree(
    model: &Model,
    index: usize,
    max_depth: Option<usize>,
    as_dot: bool,
) -> PyResult<String> {
    let write = if as_dot { Booster::tree_dot } else { Booster::tree_text };
    write(booster(model)?, index, max_depth).map_err(to_python)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    add_functions!(module;
        fit_boosting_regressor, fit_boosting_classifier, boosting_attributes,
        boosting_slice, boosting_scores, boosting_shap, boosting_sparse_shap,
        boosting_importances, boosting_tree,
    )
}
