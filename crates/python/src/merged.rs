//! Distributed fits by map and reduce: workers summarise their partitions, and merge the summaries.
//!
//! The solver runs in the client's process. Each of its requests goes, as bytes, to a Python
//! function that has every partition [`answer`] and [`merge_answers`], and returns the result.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use tuidao::clustering::KMeansRequest;
use tuidao::linear_models::{GlmRequest, LeastSquaresRequest};
use tuidao::prelude::stream::{GramRequest, Request, remote};
use tuidao::prelude::*;
use tuidao::workflow::ScalerRequest;
use tuidao::{AnyModel, Error, Result};

use crate::job::{Input, Job};
use crate::model::{Model, add_functions};
use crate::run::to_python;
use crate::table::View;

/// A job whose rows are on workers.
pub struct Cluster<'a, 'py> {
    job: &'a Job<'py>,
    exchange: Py<PyAny>,
}

impl<'a, 'py> Cluster<'a, 'py> {
    /// The cluster, if the job's parameters have that function, as `exchange`.
    pub fn of(job: &'a Job<'py>) -> Option<Self> {
        job.get("exchange").ok().map(|exchange| Self { job, exchange })
    }

    /// Fits one target or several, as the job has them.
    pub fn regress<S>(&self, settings: impl FnOnce(Monitor) -> S + Send) -> PyResult<Model>
    where
        S: FitBatches<f64, Model: Into<AnyModel>> + FitBatches<Vec<f64>, Model: Into<AnyModel>>,
    {
        match self.job.several_targets() {
            Some(_) => self.fit::<Vec<f64>, S>(settings),
            None => self.fit::<f64, S>(settings),
        }
    }

    /// Fits with the settings that `settings` makes of a monitor.
    pub fn fit<Y, S: FitBatches<Y, Model: Into<AnyModel>>>(
        &self,
        settings: impl FnOnce(Monitor) -> S + Send,
    ) -> PyResult<Model> {
        let exchange = &self.exchange;
        let serve = |py: Python, request: Vec<u8>| {
            let response = exchange.call1(py, (PyBytes::new(py, &request),))?;
            Ok(response.extract::<PyBackedBytes>(py)?.to_vec())
        };
        self.job.runner.run_serving(self.job.py(), serve, |monitor, caller| {
            let source = remote::source(|request| caller.call(request).ok_or(Error::Cancelled));
            settings(monitor).fit_source(&source).map(Model::new)
        })
    }
}

/// Fits a model that has no targets, wherever the job's rows are.
pub fn learn_anywhere<S>(job: &Job, settings: impl FnOnce(Monitor) -> S + Send) -> PyResult<Model>
where
    S: FitUnsupervised<Model: Into<AnyModel>> + FitBatches<Model: Into<AnyModel>>,
{
    match Cluster::of(job) {
        Some(cluster) => cluster.fit(settings),
        None => job.learn(settings),
    }
}

/// Calls `function::<R>(arguments)` for the kind of request R that `message` is about.
macro_rules! by_kind {
    ($message:expr, $function:ident $arguments:tt) => {
        match remote::kind($message).map_err(to_python)? {
            ScalerRequest::KIND => $function::<ScalerRequest> $arguments,
            GramRequest::KIND => $function::<GramRequest> $arguments,
            LeastSquaresRequest::KIND => $function::<LeastSquaresRequest> $arguments,
            GlmRequest::KIND => $function::<GlmRequest> $arguments,
            KMeansRequest::KIND => $function::<KMeansRequest> $arguments,
            other => Err(PyValueError::new_err(format!("no request is called {other:?}"))),
        }
    };
}

/// The response of Python's `Partition` to `request`.
#[pyfunction]
fn answer<'py>(partition: Bound<'py, PyAny>, request: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    let response = by_kind!(request, respond_as(&partition, request))?;
    Ok(PyBytes::new(partition.py(), &response))
}

fn respond_as<R: Request>(partition: &Bound<PyAny>, request: &[u8]) -> PyResult<Vec<u8>> {
    let (job, number): (Job, usize) =
        (partition.extract()?, partition.getattr("number")?.extract()?);
    let call = (request, number);
    if partition.getattr("y")?.is_none() {
        job.run((), |input| respond::<R, _, _>(call, &input, Batch::new(&input.x)))
    } else if job.has_labels() {
        job.with_labels(|input| {
            respond::<R, _, _>(call, &input, Batch::new(&input.x).labels(input.y))
        })
    } else if let Some(y) = job.several_targets() {
        job.run(y.as_array(), |input| {
            respond::<R, _, _>(call, &input, Batch::new(&input.x).targets(input.y)?)
        })
    } else {
        job.with_target(|input| {
            respond::<R, _, _>(call, &input, Batch::new(&input.x).target(input.y))
        })
    }
}

fn respond<R: Request, T, Y>(
    (request, number): (&[u8], usize),
    input: &Input<T>,
    mut batch: Batch<&View, Y>,
) -> Result<Vec<u8>> {
    if let Some(weights) = input.weights {
        batch = batch.weights(weights);
    }
    if let Some((offsets, _)) = input.offsets {
        batch = batch.offsets(offsets);
    }
    remote::answer::<R, _, _>(request, number, &batch, &input.monitor)
}

/// One response for those of two runs of partitions.
#[pyfunction]
fn merge_answers<'py>(
    py: Python<'py>,
    earlier: &[u8],
    later: &[u8],
) -> PyResult<Bound<'py, PyBytes>> {
    fn merge<R: Request>(py: Python, responses: [&[u8]; 2]) -> PyResult<Vec<u8>> {
        py.detach(|| remote::merge::<R>(&responses)).map_err(to_python)
    }
    Ok(PyBytes::new(py, &by_kind!(earlier, merge(py, [earlier, later]))?))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    add_functions!(module; answer, merge_answers)
}
