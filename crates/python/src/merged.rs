//! Fits from summaries that workers make and merge.
//!
//! The solver runs in the client's process. Each of its questions goes, as bytes, to a Python
//! function that has every partition [`answer`] and [`merge_answers`], and returns the result.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use rayon::ThreadPoolBuilder;
use tuidao::clustering::KMeansRequest;
use tuidao::linear_models::{LeastSquaresRequest, LogisticRequest};
use tuidao::prelude::stream::{Request, SummariseColumns, SummariseTable, remote};
use tuidao::prelude::*;
use tuidao::{AnyModel, Error, Result};

use crate::job::{Input, Job};
use crate::model::{Model, add_functions};
use crate::run::to_python;
use crate::table::View;

/// How often the calling thread looks for signals while the solver decides.
const POLL: Duration = Duration::from_millis(100);

/// Python's `Exchange`.
#[derive(FromPyObject)]
struct Exchange {
    ask: Py<PyAny>,
    show: Option<Py<PyAny>>,
}

/// A job whose rows are on workers.
pub struct Cluster<'a, 'py> {
    job: &'a Job<'py>,
    exchange: Exchange,
}

/// What the solver tells the calling thread.
enum Call {
    Ask(Vec<u8>),
    Show(Progress),
    Done(Result<Model>),
}

impl<'a, 'py> Cluster<'a, 'py> {
    /// The cluster, if the job's parameters have an `exchange`.
    pub fn of(job: &'a Job<'py>) -> PyResult<Option<Self>> {
        let given = job.get::<Bound<PyAny>>("exchange").ok();
        given.map(|exchange| Ok(Self { job, exchange: exchange.extract()? })).transpose()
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

    /// Runs the solver on other threads, and asks its questions on this one, where Ctrl-C arrives
    /// and Dask's client is current.
    ///
    /// The solver has a pool of its own. While it waits it would starve the package's pool, which
    /// workers in this process may need for the very answer.
    pub fn fit<Y, S: FitBatches<Y, Model: Into<AnyModel>>>(
        &self,
        settings: impl FnOnce(Monitor) -> S + Send,
    ) -> PyResult<Model> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = self.job.get::<usize>("n_jobs").map_or(cores, |n_jobs| n_jobs.min(cores));
        let pool = ThreadPoolBuilder::new().num_threads(threads).build();
        let pool = pool.map_err(|why| PyOSError::new_err(why.to_string()))?;
        let ((calls, inbox), (outbox, answers)) = (mpsc::channel(), mpsc::channel());
        let (exchange, stopped) = (&self.exchange, Arc::new(AtomicBool::new(false)));
        let monitor = monitor(calls.clone(), stopped.clone());

        let solve = move || {
            let source = remote::source(|question| {
                calls.send(Call::Ask(question)).map_err(|_| Error::Cancelled)?;
                answers.recv().map_err(|_| Error::Cancelled)
            });
            let _ = calls.send(Call::Done(settings(monitor).fit_source(&source).map(Model::new)));
        };
        // When this returns its channels close, which ends a solver that is waiting.
        let serve = move || loop {
            match inbox.recv_timeout(POLL) {
                Ok(Call::Ask(question)) => drop(outbox.send(exchange.ask(&question)?)),
                Ok(Call::Show(progress)) => exchange.show(progress)?,
                Ok(Call::Done(model)) => return model.map_err(to_python),
                Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())?,
                // The solver has panicked, and the scope passes that on.
                Err(RecvTimeoutError::Disconnected) => return Err(to_python(Error::Cancelled)),
            }
        };
        self.job.py().detach(|| {
            pool.in_place_scope(|scope| {
                scope.spawn(|_| solve());
                let outcome = serve();
                stopped.store(true, Ordering::Relaxed);
                drop(serve);
                outcome
            })
        })
    }
}

impl Exchange {
    fn ask(&self, question: &[u8]) -> PyResult<Vec<u8>> {
        Python::attach(|py| {
            let answer = self.ask.call1(py, (PyBytes::new(py, question),))?;
            Ok(answer.extract::<PyBackedBytes>(py)?.to_vec())
        })
    }

    fn show(&self, Progress { stage, done, total }: Progress) -> PyResult<()> {
        Python::attach(|py| {
            py.check_signals()?;
            self.show.iter().try_for_each(|show| show.call1(py, (stage, done, total)).map(drop))
        })
    }
}

fn monitor(calls: mpsc::Sender<Call>, stopped: Arc<AtomicBool>) -> Monitor {
    Monitor::new(move |progress| {
        let _ = progress.map(|progress| calls.send(Call::Show(progress)));
        if stopped.load(Ordering::Relaxed) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    })
}

/// Fits a model that has no targets, wherever the job's rows are.
pub fn learn_anywhere<S>(job: &Job, settings: impl FnOnce(Monitor) -> S + Send) -> PyResult<Model>
where
    S: FitUnsupervised<Model: Into<AnyModel>> + FitBatches<Model: Into<AnyModel>>,
{
    match Cluster::of(job)? {
        Some(cluster) => cluster.fit(settings),
        None => job.learn(settings),
    }
}

/// Calls `function::<R>(arguments)` for the kind of request R that `message` is about.
macro_rules! by_kind {
    ($message:expr, $function:ident $arguments:tt) => {
        match remote::kind($message).map_err(to_python)? {
            SummariseColumns::KIND => $function::<SummariseColumns> $arguments,
            SummariseTable::KIND => $function::<SummariseTable> $arguments,
            LeastSquaresRequest::KIND => $function::<LeastSquaresRequest> $arguments,
            LogisticRequest::KIND => $function::<LogisticRequest> $arguments,
            KMeansRequest::KIND => $function::<KMeansRequest> $arguments,
            other => Err(PyValueError::new_err(format!("no request is called {other:?}"))),
        }
    };
}

/// The answer of Python's `Partition` to `question`.
#[pyfunction]
fn answer<'py>(partition: Bound<'py, PyAny>, question: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    let answer = by_kind!(question, answer_as(&partition, question))?;
    Ok(PyBytes::new(partition.py(), &answer))
}

fn answer_as<R: Request>(partition: &Bound<PyAny>, question: &[u8]) -> PyResult<Vec<u8>> {
    let (job, number): (Job, usize) =
        (partition.extract()?, partition.getattr("number")?.extract()?);
    let asked = (question, number);
    if partition.getattr("y")?.is_none() {
        job.run((), |on| reply::<R, _, _>(asked, &on, Batch::new(&on.x)))
    } else if R::KIND == LogisticRequest::KIND {
        job.with_labels(|on| reply::<R, _, _>(asked, &on, Batch::new(&on.x).labels(on.y)))
    } else if let Some(y) = job.several_targets() {
        job.run(y.as_array(), |on| reply::<R, _, _>(asked, &on, Batch::new(&on.x).targets(on.y)?))
    } else {
        job.with_target(|on| reply::<R, _, _>(asked, &on, Batch::new(&on.x).target(on.y)))
    }
}

fn reply<R: Request, T, Y>(
    (question, number): (&[u8], usize),
    on: &Input<T>,
    mut batch: Batch<&View, Y>,
) -> Result<Vec<u8>> {
    if let Some(weights) = on.weights {
        batch = batch.weights(weights);
    }
    remote::answer::<R, _, _>(question, number, &batch, &on.monitor)
}

/// One answer for those of two runs of partitions.
#[pyfunction]
fn merge_answers<'py>(
    py: Python<'py>,
    earlier: &[u8],
    later: &[u8],
) -> PyResult<Bound<'py, PyBytes>> {
    fn merge<R: Request>(py: Python, answers: [&[u8]; 2]) -> PyResult<Vec<u8>> {
        py.detach(|| remote::merge::<R>(&answers)).map_err(to_python)
    }
    Ok(PyBytes::new(py, &by_kind!(earlier, merge(py, [earlier, later]))?))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    add_functions!(module; answer, merge_answers)
}
