//! Boosting's fits and fitted attributes.

use numpy::ndarray::Array3;
use numpy::{
    IntoPyArray, PyArray1, PyArray2, PyArray3, PyReadonlyArray1, PyReadonlyArray2, ToPyArray,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use tuidao::AnyModel;
use tuidao::boosting::*;
use tuidao::label::AnyLabel;

use crate::boosting_functions::Functions;
use crate::job::{Job, target_rows};
use crate::model::{Dict, Model, add_functions, dict};
use crate::run::{Runner, to_python};
use crate::sparse::{CsrArrays, to_arrays};
use crate::table::{Table, View, to_array};

type ClassifierModel = BoostingClassifierModel<AnyLabel>;

/// The job's settings of the type `settings`, with its metric and callback.
macro_rules! with_functions {
    ($job:expr, $settings:ty, $functions:expr) => {
        $job.settings::<$settings>()?
            .custom_metric($functions.metric.clone())
            .on_round($functions.callback.clone())
    };
}

pub fn regressor(job: &Job, functions: &Functions) -> PyResult<BoostingRegressor> {
    let settings = with_functions!(job, BoostingRegressor, functions);
    Ok(functions.objective.iter().cloned().fold(settings, BoostingRegressor::objective))
}

pub fn classifier(job: &Job, functions: &Functions) -> PyResult<BoostingClassifier> {
    let settings = with_functions!(job, BoostingClassifier, functions);
    Ok(functions.objective.iter().cloned().fold(settings, BoostingClassifier::objective))
}

/// A validation set as Python brings it: its rows, targets, weights, offsets and queries.
type EvalSet<'py, Y> = (
    Table<'py>,
    Y,
    Option<PyReadonlyArray1<'py, f64>>,
    Option<PyReadonlyArray2<'py, f64>>,
    Option<PyReadonlyArray1<'py, i64>>,
);

/// The same, as it is used without the GIL.
struct EvalView<'a, Y> {
    x: View<'a>,
    y: Vec<Y>,
    weights: Option<&'a [f64]>,
    offsets: Option<&'a [f64]>,
    qid: Option<&'a [i64]>,
}

fn views<'a, T, Y>(
    sets: &'a [EvalSet<T>],
    targets: impl Fn(&'a T) -> PyResult<Vec<Y>>,
) -> PyResult<Vec<EvalView<'a, Y>>> {
    let view = |(x, y, weights, offsets, qid): &'a EvalSet<T>| {
        Ok(EvalView {
            x: x.view(),
            y: targets(y)?,
            weights: weights.as_ref().map(|all| all.as_slice()).transpose()?,
            offsets: offsets.as_ref().map(|all| all.as_slice()).transpose()?,
            qid: qid.as_ref().map(|all| all.as_slice()).transpose()?,
        })
    };
    sets.iter().map(view).collect()
}

fn options<'a, Y, M>(
    sets: &'a [EvalView<Y>],
    start: Option<&'a M>,
) -> Result<FitOptions<'a, Y, M>> {
    let options = start.into_iter().fold(FitOptions::new(), FitOptions::continue_from);
    sets.iter().try_fold(options, |options, set| {
        let options = options.weighted_eval_set(&set.x, &set.y, set.weights);
        let options = set.offsets.into_iter().try_fold(options, FitOptions::eval_offsets)?;
        set.qid.into_iter().try_fold(options, FitOptions::eval_qid)
    })
}

/// Fits with `settings.fit`, on the targets that `job.with` gives and that `targets` reads for a validation set.
macro_rules! boost {
    ($job:ident.$with:ident, $start:ident, $settings:ident.$fit:ident, $targets:expr) => {{
        let (functions, start) = (Functions::of(&$job)?, $start.map(Model::typed).transpose()?);
        let settings = $settings(&$job, &functions)?;
        let sets: Vec<_> = $job.parameter("eval_set")?.extract()?;
        let sets = views(&sets, $targets)?;
        let model = $job.$with(|input| {
            let settings = settings.monitor(input.monitor.clone());
            settings.$fit(&input.data()?, options(&sets, start)?).map(Model::new)
        });
        functions.or_failure($job.py(), model)
    }};
}

fn numbers(y: &PyReadonlyArray1<f64>) -> PyResult<Vec<f64>> {
    Ok(y.as_array().to_vec())
}

#[pyfunction]
fn fit_boosting_regressor(job: Job, start: Option<&Model>) -> PyResult<Model> {
    match job.several_targets() {
        None => boost!(job.with_target, start, regressor.fit_data_with, numbers),
        Some(_) => boost!(job.with_target_rows, start, regressor.fit_targets_with, target_rows),
    }
}

#[pyfunction]
fn fit_boosting_classifier(job: Job, start: Option<&Model>) -> PyResult<Model> {
    boost!(job.with_labels, start, classifier.fit_data_with, |y| job.coded(y))
}

#[pyfunction]
fn fit_boosting_ranker(job: Job, start: Option<&Model>) -> PyResult<Model> {
    let ranker = |job: &Job, functions: &Functions| {
        PyResult::Ok(with_functions!(job, BoostingRanker, functions))
    };
    boost!(job.with_target, start, ranker.fit_data_with, numbers)
}

#[pyfunction]
fn ndcg(y: Vec<f64>, scores: Vec<f64>, qid: Vec<i64>, k: Option<usize>) -> PyResult<f64> {
    tuidao::prelude::metrics::ndcg(&y, &scores, &qid, k, None).map_err(to_python)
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
        "_has_offsets" => booster.has_offsets(),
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
        fit_boosting_regressor, fit_boosting_classifier, fit_boosting_ranker, ndcg,
        boosting_attributes,
        boosting_slice, boosting_scores, boosting_shap, boosting_sparse_shap,
        boosting_importances, boosting_tree,
    )
}
