//! Running Rust work from Python: without the GIL, on the package's own threads, and open to Ctrl-C.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pyo3::exceptions::{PyMemoryError, PyOSError, PyValueError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tuidao::prelude::{Monitor, Progress};
use tuidao::{Error, Result};

/// How often the calling thread looks for signals and shows progress.
const POLL: Duration = Duration::from_millis(100);
const MAX_THREADS: i64 = 1024;
/// The most pools that wait for a next call. Further ones end with their call.
const MAX_IDLE_POOLS: usize = 16;

/// Python's `Runner`: how an estimator wants its work run.
#[derive(FromPyObject)]
pub struct Runner<'py> {
    n_jobs: Option<i64>,
    /// Called with the stage, the steps done and their total.
    show: Option<Bound<'py, PyAny>>,
}

/// What the working threads and the calling thread tell each other.
#[derive(Default)]
struct Shared {
    cancelled: AtomicBool,
    latest: Mutex<Option<Progress>>,
}

impl Shared {
    /// Shows the latest progress, and raises the exception of any signal.
    fn attend(&self, py: Python, show: Option<&Py<PyAny>>) -> PyResult<()> {
        let latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let (Some(show), Some(Progress { stage, done, total })) = (show, latest) {
            show.call1(py, (stage, done, total))?;
        }
        py.check_signals()
    }
}

/// Lets work have a request `Q` served on the calling thread, with a reply `R`.
pub struct Caller<Q, R>(mpsc::Sender<(Q, mpsc::Sender<R>)>);

type ServedTask<'a, Q, R> = &'a mut (dyn FnMut(Monitor, &Caller<Q, R>) -> Result<()> + Send);

impl<Q, R> Caller<Q, R> {
    /// The reply, or `None` if serving has failed and the work should end.
    pub fn call(&self, request: Q) -> Option<R> {
        let (sender, receiver) = mpsc::channel();
        self.0.send((request, sender)).ok()?;
        receiver.recv().ok()
    }
}

impl Runner<'_> {
    /// For work that belongs to no estimator.
    pub fn all_cores() -> Self {
        Self { n_jobs: None, show: None }
    }

    /// Runs `work`, which should hand its monitor to any fit. A signal's exception cancels it.
    pub fn run<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(Monitor) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (mut work, mut value) = (Some(work), None);
        self.run_task(py, &mut |monitor| {
            value = work.take().map(|work| work(monitor)).transpose()?;
            Ok(())
        })?;
        Ok(value.expect("the work has run"))
    }

    /// Takes a trait object, so that it is compiled once.
    fn run_task(
        &self,
        py: Python,
        work: &mut (dyn FnMut(Monitor) -> Result<()> + Send),
    ) -> PyResult<()> {
        let pool = Pool::take(self.n_jobs)?;
        let shared = &pool.shared;
        let (monitor, show) = (monitor(shared.clone()), self.show.clone().map(Bound::unbind));
        let attend = |py: Python| shared.attend(py, show.as_ref());
        let (result, interruption) = py.detach(|| {
            pool.threads.in_place_scope(|scope| {
                let ((sender, receiver), mut interruption) = (mpsc::channel(), None);
                scope.spawn(move |_| drop(sender.send(work(monitor))));
                loop {
                    match receiver.recv_timeout(POLL) {
                        Err(RecvTimeoutError::Timeout) if interruption.is_none() => {
                            interruption = Python::attach(attend).err();
                            shared.cancelled.store(interruption.is_some(), Ordering::Relaxed);
                        }
                        Err(RecvTimeoutError::Timeout) => {}
                        // With no result the work has panicked, and the scope passes that on.
                        received => {
                            return (received.unwrap_or(Err(Error::Cancelled)), interruption);
                        }
                    }
                }
            })
        });
        interruption.map_or_else(|| attend(py), Err)?;
        pool.give_back();
        result.map_err(to_python)
    }

    /// Runs `work` that often waits for Python. The calling thread will `serve` it, so that a signal
    /// interrupts the wait.
    pub fn run_serving<Q: Send, R: Send, T: Send>(
        &self,
        py: Python,
        serve: impl Fn(Python, Q) -> PyResult<R> + Sync,
        work: impl FnOnce(Monitor, &Caller<Q, R>) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (mut work, mut value) = (Some(work), None);
        self.serve_task(py, &serve, &mut |monitor, caller| {
            value = work.take().map(|work| work(monitor, caller)).transpose()?;
            Ok(())
        })?;
        Ok(value.expect("the work has run"))
    }

    /// Takes trait objects, so that it is compiled once for each kind of request.
    fn serve_task<Q: Send, R: Send>(
        &self,
        py: Python,
        serve: &(dyn Fn(Python, Q) -> PyResult<R> + Sync),
        work: ServedTask<Q, R>,
    ) -> PyResult<()> {
        let pool = Pool::take(self.n_jobs)?;
        let shared = &pool.shared;
        let (monitor, show) = (monitor(shared.clone()), self.show.clone().map(Bound::unbind));
        let mut result = Err(Error::Cancelled);
        py.detach(|| {
            let ((sender, requests), result) = (mpsc::channel(), &mut result);
            pool.threads.in_place_scope(|scope| {
                scope.spawn(move |_| *result = work(monitor, &Caller(sender)));
                requests.into_iter().try_for_each(|(request, replies)| {
                    let attend = |py: Python| shared.attend(py, show.as_ref());
                    let reply = Python::attach(|py| attend(py).and_then(|()| serve(py, request)));
                    reply.map(|reply| drop(replies.send(reply)))
                })
            })
        })?;
        shared.attend(py, show.as_ref())?;
        pool.give_back();
        result.map_err(to_python)
    }
}

fn monitor(shared: Arc<Shared>) -> Monitor {
    Monitor::new(move |progress| {
        if progress.is_some() {
            *shared.latest.lock().unwrap_or_else(PoisonError::into_inner) = progress;
        }
        if shared.cancelled.load(Ordering::Relaxed) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    })
}

/// The threads of one call. Calls from several Python threads each have their own, so that a small
/// one never waits for a long one, and Ctrl-C cancels only the call that it interrupts.
///
/// A child of `fork` inherits pools but not their threads, so a pool knows its process, and rayon's
/// global pool is never used. The GIL is held around the idle list, so no fork finds its lock taken.
struct Pool {
    threads: ThreadPool,
    shared: Arc<Shared>,
    n_jobs: i64,
    process: u32,
}

static IDLE_POOLS: Mutex<Vec<Pool>> = Mutex::new(Vec::new());

impl Pool {
    /// A pool for `n_jobs`, which counts as in scikit-learn, except that `None` is all cores.
    fn take(n_jobs: Option<i64>) -> PyResult<Self> {
        let (n_jobs, process) = (n_jobs.unwrap_or(-1), std::process::id());
        let mut idle = IDLE_POOLS.lock().unwrap_or_else(PoisonError::into_inner);
        // Dropping an inherited pool would signal threads that do not exist here.
        idle.extract_if(.., |pool| pool.process != process).for_each(std::mem::forget);
        if let Some(at) = idle.iter().rposition(|pool| pool.n_jobs == n_jobs) {
            return Ok(idle.remove(at));
        }
        if n_jobs == 0 || n_jobs > MAX_THREADS {
            return Err(PyValueError::new_err(format!(
                "n_jobs must be None, negative or from 1 to {MAX_THREADS}, but is {n_jobs}"
            )));
        }
        let cores = std::thread::available_parallelism().map_or(1, usize::from) as i64;
        let count = if n_jobs > 0 { n_jobs } else { (cores + 1 + n_jobs).max(1) };
        let shared = Arc::new(Shared::default());
        let watcher = monitor(shared.clone());
        let threads = ThreadPoolBuilder::new()
            .num_threads(count as usize)
            .start_handler(move |_| watcher.watch_thread())
            .build()
            .map_err(|why| PyOSError::new_err(why.to_string()))?;
        Ok(Self { threads, shared, n_jobs, process })
    }

    /// Keeps a pool whose work was not cancelled for the next call.
    fn give_back(self) {
        let mut idle = IDLE_POOLS.lock().unwrap_or_else(PoisonError::into_inner);
        if idle.len() == MAX_IDLE_POOLS {
            idle.remove(0);
        }
        idle.push(self);
    }
}

/// A setting as a keyword argument.
pub fn python_spelling(name: &str, value: Option<&str>) -> String {
    let name = match name {
        "c" => "C",
        "seed" => "random_state",
        other => other,
    };
    match value {
        None => name.into(),
        Some("true") => format!("{name}=True"),
        Some("false") => format!("{name}=False"),
        Some(number) if number.parse::<f64>().is_ok() => format!("{name}={number}"),
        Some(text) => format!("{name}={text:?}"),
    }
}

/// A file that cannot be read or written is an `OSError`, a lack of memory a `MemoryError`, and all
/// else a `ValueError`.
pub fn to_python(error: Error) -> PyErr {
    let message = error.spelled(&python_spelling);
    match &error {
        Error::Io { source, .. } => std::io::Error::new(source.kind(), message).into(),
        Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}
