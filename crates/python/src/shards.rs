//! Boosting whose rows stay on workers. Python carries the messages.

use std::borrow::Cow;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArrayDyn};
use pyo3::prelude::*;
use tuidao::boosting::cluster::{Cluster, Partition, TrainingPlan, Worker};
use tuidao::boosting::{BoostingClassifierModel, BoostingRegressorModel};
use tuidao::label::{AnyLabel, Classes};
use tuidao::prelude::AsMatrix;
use tuidao::{Error, Result};

use crate::boosting::{classifier, regressor};
use crate::boosting_functions::Functions;
use crate::job::Job;
use crate::model::{Model, add_functions};
use crate::run::{Caller, Runner, to_python};
use crate::table::Table;

/// The plan that the leader and each worker make of the same job, and a classifier's classes.
fn plan(
    job: &Job,
    start: Option<&Model>,
    functions: &Functions,
) -> PyResult<(TrainingPlan, Option<Classes<AnyLabel>>)> {
    let (x, n_sets, classes) = (job.x.view(), job.get("n_eval_sets")?, job.classes()?);
    let n_targets = job.several_targets().map_or(1, |y| y.as_array().ncols());
    let plan = match &classes {
        None => regressor(job, functions)?.plan_for_targets(
            x,
            n_targets,
            n_sets,
            start.map(Model::typed).transpose()?,
        ),
        Some(classes) => classifier(job, functions)?.plan(
            x,
            classes,
            n_sets,
            start.map(Model::typed).transpose()?,
        ),
    };
    Ok((plan.map_err(to_python)?, classes))
}

/// Python's `Partition`.
#[derive(FromPyObject)]
struct PyPartition<'py> {
    x: Table<'py>,
    y: Targets<'py>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    offsets: Option<PyReadonlyArrayDyn<'py, f64>>,
    number: usize,
    first_row: usize,
}

#[derive(FromPyObject)]
enum Targets<'py> {
    Numbers(PyReadonlyArrayDyn<'py, f64>),
    Indices(PyReadonlyArray1<'py, u32>),
}

impl Targets<'_> {
    fn numbers(&self) -> PyResult<Cow<'_, [f64]>> {
        Ok(match self {
            Self::Numbers(y) => y.as_slice()?.into(),
            Self::Indices(y) => y.as_slice()?.iter().map(|&index| f64::from(index)).collect(),
        })
    }
}

/// The bins and scores of one worker's partitions.
#[pyclass(module = "tuidao._tuidao")]
struct BoostingWorker {
    worker: Worker,
    functions: Functions,
}

#[pymethods]
impl BoostingWorker {
    /// Each partition comes with the number of its set, which is 0 for training.
    #[new]
    fn new(
        job: Job,
        start: Option<&Model>,
        partitions: Vec<(usize, PyPartition)>,
    ) -> PyResult<Self> {
        let functions = Functions::of(&job)?;
        let (plan, _) = plan(&job, start, &functions)?;
        let views: Vec<_> = partitions.iter().map(|(_, partition)| partition.x.view()).collect();
        let mut checked = Vec::new();
        for ((set, PyPartition { y, weights, number, first_row, .. }), x) in
            partitions.iter().zip(&views)
        {
            checked.push(Partition {
                set: *set,
                number: Some(*number),
                first_row: *first_row,
                x: x.as_matrix().map_err(to_python)?,
                y: y.numbers()?,
                weights: weights.as_ref().map(|weights| weights.as_slice()).transpose()?,
            });
        }
        let offsets = partitions
            .iter()
            .map(|(_, p)| p.offsets.as_ref().map(|all| all.as_slice()).transpose());
        let offsets = offsets.collect::<std::result::Result<Vec<_>, _>>()?;
        let worker =
            job.runner.run(job.py(), |_| Worker::with_offsets(&plan, &checked, &offsets))?;
        Ok(Self { worker, functions })
    }

    #[getter]
    fn needs_features(&self) -> bool {
        self.worker.needs_features()
    }

    fn answer<'py>(
        &mut self,
        py: Python<'py>,
        commands: &[u8],
        request: &[u8],
        features: Vec<Table>,
        runner: Runner,
    ) -> PyResult<Bound<'py, PyArray1<u8>>> {
        let (worker, views) = (&mut self.worker, Vec::from_iter(features.iter().map(Table::view)));
        let response = runner.run(py, |_| {
            let features = views.iter().map(AsMatrix::as_matrix).collect::<Result<Vec<_>>>()?;
            worker.answer(commands, request, &features)
        });
        Ok(self.functions.or_failure(py, response)?.into_pyarray(py))
    }
}

/// Hands the commands and the request to the calling thread.
struct Relay<'a>(&'a Caller<[Vec<u8>; 2], Vec<Vec<u8>>>);

impl Cluster for Relay<'_> {
    fn ask(&mut self, commands: &[u8], request: &[u8]) -> Result<Vec<Vec<u8>>> {
        self.0.call([commands.into(), request.into()]).ok_or(Error::Cancelled)
    }
}

/// Fits a model. `ask(commands, request)` returns the response of each `BoostingWorker`.
#[pyfunction]
fn lead_boosting(job: Job, start: Option<&Model>, ask: Bound<PyAny>) -> PyResult<Model> {
    let functions = Functions::of(&job)?;
    let ((plan, classes), ask) = (plan(&job, start, &functions)?, ask.unbind());
    let serve = |py: Python, [commands, request]: [Vec<u8>; 2]| {
        let responses: Vec<PyReadonlyArray1<u8>> =
            ask.bind(py).call1((commands, request))?.extract()?;
        responses.iter().map(|response| Ok(response.as_slice()?.to_vec())).collect()
    };
    let model = job.runner.run_serving(job.py(), serve, |monitor, caller| {
        let booster = plan.monitor(monitor).lead(&mut Relay(caller))?;
        match classes {
            None => BoostingRegressorModel::new(booster).map(Model::new),
            Some(classes) => BoostingClassifierModel::new(classes, booster).map(Model::new),
        }
    });
    functions.or_failure(job.py(), model)
}

/// Checks the parameters of a job, before any rows are moved.
#[pyfunction]
fn check_boosting(job: Job, start: Option<&Model>) -> PyResult<()> {
    plan(&job, start, &Functions::of(&job)?).map(drop)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<BoostingWorker>()?;
    add_functions!(module; check_boosting, lead_boosting)
}
