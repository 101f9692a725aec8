//! Watching and cancelling a fit.

use std::cell::RefCell;
use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

use crate::{Error, Result};

/// How far a fit has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progress {
    /// What is being counted, such as `"trees"` or `"iterations"`.
    pub stage: &'static str,
    /// How many are finished.
    pub done: usize,
    /// How many there will be at most, where that is known.
    pub total: Option<usize>,
}

type Callback = dyn Fn(Option<Progress>) -> ControlFlow<()> + Send + Sync;

/// An optional callback that hears of a fit's progress and can cancel it.
///
/// The callback gets `Some` when a step has finished and `None` from inside a long step, only to
/// ask whether to go on. It may be called often and from several threads, so keep it cheap.
///
/// ```
/// use std::ops::ControlFlow;
/// use std::time::{Duration, Instant};
/// use tuidao_core::Monitor;
///
/// let deadline = Instant::now() + Duration::from_secs(60);
/// let monitor = Monitor::new(move |_| {
///     if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
/// });
/// assert!(monitor.poll().is_ok());
/// ```
#[derive(Clone, Default)]
pub struct Monitor(Option<Arc<Callback>>);

thread_local! {
    static THREAD_MONITOR: RefCell<Monitor> = const { RefCell::new(Monitor(None)) };
}

impl Monitor {
    /// A monitor whose `callback` cancels the fit by returning [`ControlFlow::Break`].
    pub fn new(
        callback: impl Fn(Option<Progress>) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> Self {
        Self(Some(Arc::new(callback)))
    }

    /// Reports a finished step. Fails with [`Error::Cancelled`] if the fit should stop.
    pub fn report(&self, stage: &'static str, done: usize, total: Option<usize>) -> Result<()> {
        self.call(Some(Progress { stage, done, total }))
    }

    /// Fails with [`Error::Cancelled`] if the fit should stop. Fits ask several times a second.
    pub fn poll(&self) -> Result<()> {
        self.call(None)
    }

    /// Lets this monitor cancel whatever the present thread computes from now on, predictions and SHAP
    /// values included. It is only polled, and hears of no progress.
    ///
    /// Call it from the `start_handler` of a rayon pool, and run the work in that pool.
    pub fn watch_thread(&self) {
        THREAD_MONITOR.set(self.clone());
    }

    /// Polls the monitor that [watches](Self::watch_thread) the present thread, if one does.
    pub fn poll_thread() -> Result<()> {
        THREAD_MONITOR.with_borrow(Self::poll)
    }

    /// A monitor for an inner fit: it can be cancelled, but its steps are not reported.
    #[must_use]
    pub fn silent(&self) -> Self {
        match self.0.clone() {
            Some(callback) => Self::new(move |_| callback(None)),
            None => Self(None),
        }
    }

    fn call(&self, progress: Option<Progress>) -> Result<()> {
        match &self.0 {
            Some(callback) if callback(progress).is_break() => Err(Error::Cancelled),
            _ => Ok(()),
        }
    }
}

impl fmt::Debug for Monitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0.is_some() { "Monitor(callback)" } else { "Monitor(none)" })
    }
}
