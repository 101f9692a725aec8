//! The Python functions that a boosting fit calls: an objective, a metric and a callback.

use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};

use numpy::{PyReadonlyArray1, ToPyArray};
use pyo3::prelude::*;
use tuidao::boosting::{CustomMetric, Loss, Metric, Objective, RoundCallback};

use crate::job::Job;

/// The first exception that any of the functions has raised.
#[derive(Clone, Default)]
struct Failure(Arc<OnceLock<PyErr>>);

impl Failure {
    /// The result of `call`, unless it or an earlier one has raised an exception.
    fn guard<T>(&self, call: impl FnOnce(Python) -> PyResult<T>) -> Option<T> {
        if self.0.get().is_some() {
            return None;
        }
        Python::attach(call).map_err(|failure| self.0.set(failure)).ok()
    }
}

/// A Python function from the targets, raw scores and weights to the first and second derivatives.
struct PythonLoss {
    /// Called with `None` for weights that are all 1.
    function: Py<PyAny>,
    metric: Metric,
    failure: Failure,
}

impl PythonLoss {
    fn call(&self, y: &[f64], z: &[f64], weights: Option<&[f64]>, g: &mut [f64], h: &mut [f64]) {
        let call = |py: Python| {
            let found: [PyReadonlyArray1<f64>; 2] =
                call_on_rows(self.function.bind(py), y, z, weights)?.extract()?;
            for (out, found) in [&mut *g, h].into_iter().zip(found) {
                out.iter_mut().zip(found.as_array()).for_each(|(out, found)| *out = *found);
            }
            Ok(())
        };
        // NaN ends the fit, and `or_failure` then raises the function's own exception.
        if self.failure.guard(call).is_none() {
            g.fill(f64::NAN);
        }
    }
}

fn call_on_rows<'py>(
    function: &Bound<'py, PyAny>,
    y: &[f64],
    outputs: &[f64],
    weights: Option<&[f64]>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = function.py();
    function.call1((y.to_pyarray(py), outputs.to_pyarray(py), weights.map(|w| w.to_pyarray(py))))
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

/// Those of a job's parameters that are functions.
pub struct Functions {
    pub objective: Option<Objective>,
    pub metric: Option<CustomMetric>,
    pub callback: Option<RoundCallback>,
    failure: Failure,
}

impl Functions {
    pub fn of(job: &Job) -> PyResult<Self> {
        let failure = Failure::default();
        let function = |name| job.get::<Option<Py<PyAny>>>(name);
        let objective = function("objective_function")?.map(|function| {
            let metric = if job.has_labels() { Metric::LogLoss } else { Metric::Rmse };
            Objective::Joint(Arc::new(PythonLoss { function, metric, failure: failure.clone() }))
        });
        let metric =
            function("metric_function")?.map(|f| metric(f.into_bound(job.py()), failure.clone()));
        let callback = function("round_function")?.map(|f| callback(f, failure.clone()));
        Ok(Self { objective, metric: metric.transpose()?, callback, failure })
    }

    /// `result`, unless a function has raised an exception.
    pub fn or_failure<T>(&self, py: Python, result: PyResult<T>) -> PyResult<T> {
        self.failure.0.get().map_or(result, |failure| Err(failure.clone_ref(py)))
    }
}

/// A failure gives NaN, which ends the fit.
fn metric(function: Bound<PyAny>, failure: Failure) -> PyResult<CustomMetric> {
    let name: String = function.getattr("name")?.extract()?;
    let (is_higher, function) =
        (function.getattr("higher_is_better")?.extract()?, function.unbind());
    let metric = CustomMetric::new(name, move |y, outputs, weights| {
        let call = |py: Python| call_on_rows(function.bind(py), y, outputs, weights)?.extract();
        failure.guard(call).unwrap_or(f64::NAN)
    });
    Ok(metric.higher_is_better(is_higher))
}

/// `function` gets the round and the latest value of each curve, and says whether to stop.
fn callback(function: Py<PyAny>, failure: Failure) -> RoundCallback {
    RoundCallback::new(move |round, history| {
        let latest = Vec::from_iter(history.iter().map(|c| (c.set, &c.metric, c.values.last())));
        match failure.guard(|py| function.bind(py).call1((round, latest))?.is_truthy()) {
            Some(false) => ControlFlow::Continue(()),
            _ => ControlFlow::Break(()),
        }
    })
}
