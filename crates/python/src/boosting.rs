//! Boosting's parameters and fitted attributes.

use std::sync::{Arc, OnceLock};

use numpy::ndarray::Array3;
use numpy::{
    AllowTypeChange, IntoPyArray, PyArray1, PyArray2, PyArray3, PyArrayLike1, PyReadonlyArray1,
    ToPyArray,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use tuidao::AnyModel;
use tuidao::boosting::*;
use tuidao::label::AnyLabel;
use tuidao::prelude::AsMatrix;

use crate::job::{Job, configure};
use crate::model::{Dict, Model, add_functions, dict};
use crate::run::{Runner, to_python};
use crate::table::{Table, View, to_array};

type Classes = BoostingClassifierModel<AnyLabel>;

/// The job's parameters on a classifier or a regressor, which share their setters but no trait.
macro_rules! settings {
    ($job:expr, $kind:ty) => {{
        let policies = [("depthwise", GrowPolicy::DepthWise), ("lossguide", GrowPolicy::LeafWise)];
        let limit = |name| $job.get::<usize>(name).map(|limit| (limit > 0).then_some(limit));
        configure!($job, <$kind>::new();
            n_estimators: usize, learning_rate: f64, max_bin: usize, reg_lambda: f64,
            reg_alpha: f64, gamma: f64, min_child_weight: f64, max_delta_step: Option<f64>,
            subsample: f64, colsample_bytree: f64, colsample_bylevel: f64, colsample_bynode: f64,
            monotone_constraints: Vec<i8>, max_cat_to_onehot: usize, max_cat_threshold: usize,
            base_score: Option<f64>, early_stopping_rounds: Option<usize>, seed: u64,
        )
        .max_depth(limit("max_depth")?)
        .max_leaves(limit("max_leaves")?)
        .grow_policy($job.choice("grow_policy", &policies)?)
        .eval_metric(metrics($job)?)
    }};
}

fn metrics(job: &Job) -> PyResult<Vec<Metric>> {
    let objective = job.get::<String>("objective").unwrap_or_default();
    let metric = |name: &String| match (name.as_str(), objective.as_str()) {
        ("rmse", _) => Ok(Metric::Rmse),
        ("mae", _) => Ok(Metric::Mae),
        ("auc", _) => Ok(Metric::Auc),
        ("logloss" | "mlogloss", _) => Ok(Metric::LogLoss),
        ("error" | "merror", _) => Ok(Metric::Error),
        ("mphe", "reg:pseudohubererror")
        | ("quantile", "reg:quantileerror")
        | ("poisson-nloglik", "count:poisson") => Ok(Metric::Loss),
        _ => Err(PyValueError::new_err(format!(
            "eval_metric={name:?} is not supported; use rmse, mae, logloss, mlogloss, error, merror, \
             auc or the objective's own metric"
        ))),
    };
    job.get::<Vec<String>>("eval_metric")?.iter().map(metric).collect()
}

/// A Python function from the targets and raw scores to the first and second derivatives.
struct Callback {
    function: Py<PyAny>,
    failure: OnceLock<PyErr>,
}

impl Callback {
    fn call(&self, py: Python, y: &[f64], z: &[f64], out: [&mut [f64]; 2]) -> PyResult<()> {
        let result = self.function.bind(py).call1((y.to_pyarray(py), z.to_pyarray(py)))?;
        let found: [PyArrayLike1<f64, AllowTypeChange>; 2] = result.extract()?;
        for (out, found) in out.into_iter().zip(found) {
            if found.as_array().len() != out.len() {
                return Err(PyValueError::new_err("objective must return two values for each row"));
            }
            out.iter_mut().zip(found.as_array()).for_each(|(out, found)| *out = *found);
        }
        Ok(())
    }
}

impl Loss for Callback {
    /// The function gives none, and Python never asks for it as a metric.
    fn value(&self, _: f64, _: f64) -> f64 {
        f64::NAN
    }

    fn derivatives(&self, y: f64, z: f64) -> (f64, f64) {
        let (mut g, mut h) = ([0.0], [0.0]);
        self.derivatives_into(&[y], &[z], &mut g, &mut h);
        (g[0], h[0])
    }

    fn derivatives_into(&self, y: &[f64], z: &[f64], g: &mut [f64], h: &mut [f64]) {
        if self.failure.get().is_none() {
            let failure = Python::attach(|py| self.call(py, y, z, [g, h])).err();
            failure.map(|failure| self.failure.set(failure));
        }
        // NaN ends the fit.
        if self.failure.get().is_some() {
            g.fill(f64::NAN);
        }
    }
}

/// The job's objective, if that is a function.
pub struct Own(Option<Arc<Callback>>);

impl Own {
    pub fn of(job: &Job) -> PyResult<Self> {
        let function: Bound<PyAny> = job.get("objective")?;
        let callback =
            || Callback { function: function.clone().unbind(), failure: OnceLock::new() };
        Ok(Self(function.is_callable().then(|| Arc::new(callback()))))
    }

    /// The function, or else the job's choice among `named`.
    fn or_named(&self, job: &Job, named: &[(&str, Objective)]) -> PyResult<Objective> {
        match &self.0 {
            Some(callback) => Ok(Objective::Joint(callback.clone())),
            None => job.choice("objective", named),
        }
    }

    /// `result`, unless the function has raised an exception.
    pub fn or_failure<T>(&self, py: Python, result: PyResult<T>) -> PyResult<T> {
        let failure = self.0.as_ref().and_then(|callback| callback.failure.get());
        failure.map_or(result, |failure| Err(failure.clone_ref(py)))
    }
}

pub fn regressor(job: &Job, own: &Own) -> PyResult<BoostingRegressor> {
    let named = [
        ("reg:squarederror", Objective::Squared),
        ("reg:absoluteerror", Objective::Absolute),
        ("reg:pseudohubererror", Objective::Huber { slope: job.get("huber_slope")? }),
        ("reg:quantileerror", Objective::Quantile { alpha: job.get("quantile_alpha")? }),
        ("count:poisson", Objective::Poisson),
        ("reg:logistic", Objective::Logistic),
    ];
    Ok(settings!(job, BoostingRegressor).objective(own.or_named(job, &named)?))
}

pub fn classifier(job: &Job, own: &Own) -> PyResult<BoostingClassifier> {
    let named = ["binary:logistic", "multi:softprob", "multi:softmax"]
        .map(|name| (name, Objective::Logistic));
    let settings = configure!(job, settings!(job, BoostingClassifier); scale_pos_weight: f64);
    Ok(settings.class_weight(job.class_weight()?).objective(own.or_named(job, &named)?))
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

fn options<'a, Y, M>(
    weights: Option<&'a [f64]>,
    sets: &'a [EvalView<Y>],
    start: Option<&'a M>,
) -> FitOptions<'a, Y, M> {
    let options =
        start.into_iter().fold(FitOptions::new().weights(weights), FitOptions::continue_from);
    sets.iter().fold(options, |options, (x, y, w)| options.weighted_eval_set(x, y, w.as_deref()))
}

#[pyfunction]
fn fit_boosting_regressor(job: Job, start: Option<&Model>) -> PyResult<Model> {
    let (own, start) = (Own::of(&job)?, start.map(Model::typed).transpose()?);
    let (settings, sets) = (regressor(&job, &own)?, job.get::<Vec<EvalSet<f64>>>("eval_set")?);
    let sets = views(&sets, |y| Ok(y.as_array().to_vec()))?;
    let model = job.with_target(|on| {
        let options = options(on.weights, &sets, start);
        settings.monitor(on.monitor).fit_with(on.x, on.y, options).map(Model::new)
    });
    own.or_failure(job.py(), model)
}

#[pyfunction]
fn fit_boosting_classifier(job: Job, start: Option<&Model>) -> PyResult<Model> {
    let (own, start) = (Own::of(&job)?, start.map(Model::typed).transpose()?);
    let (settings, sets) = (classifier(&job, &own)?, job.get::<Vec<EvalSet<u32>>>("eval_set")?);
    let sets = views(&sets, |y| job.coded(y))?;
    let model = job.with_labels(|on| {
        let options = options(on.weights, &sets, start);
        settings.monitor(on.monitor).fit_with(on.x, on.y, options).map(Model::new)
    });
    own.or_failure(job.py(), model)
}

fn booster(model: &Model) -> PyResult<&Booster> {
    match &model.0 {
        AnyModel::BoostingRegressor(model) => Ok(model.booster()),
        _ => model.typed().map(Classes::booster),
    }
}

#[pyfunction]
fn boosting_attributes<'py>(py: Python<'py>, model: &Model) -> Dict<'py> {
    let booster = booster(model)?;
    let history: Vec<_> = booster.history().iter().map(|c| (c.set, &c.metric, &c.values)).collect();
    dict!(py;
        "base_scores_" => booster.base_scores().to_pyarray(py),
        "n_rounds_" => booster.n_rounds(),
        "_best" => booster.best().map(|best| (best.round, best.score)),
        "_history" => history,
    )
}

#[pyfunction]
fn boosting_slice(model: &Model, start: usize, end: usize) -> PyResult<Model> {
    match &model.0 {
        AnyModel::BoostingRegressor(model) => model.slice(start..end).map(Model::new),
        _ => model.typed::<Classes>()?.slice(start..end).map(Model::new),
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
    let values = runner.run(py, |_| booster.shap_values(x.as_matrix()?))?;
    let array = Array3::from_shape_vec(values.shape(), values.into_vec());
    Ok(array.expect("the shape is the values' own").into_pyarray(py))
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
        boosting_slice, boosting_scores, boosting_shap, boosting_importances, boosting_tree,
    )
}
