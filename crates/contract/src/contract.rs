//! One model under test, and what may be expected of it.

use std::fmt::Debug;

use tuidao_core::Result;
use tuidao_core::matrix::Missing;
use tuidao_core::prelude::*;

use crate::{Sample, Task};

type Fitter<M> = dyn Fn(Monitor, &Matrix, &[f64], Option<&[f64]>) -> Result<M> + Sync;

/// One model with one choice of settings, and what may be expected of it.
pub struct Contract<M> {
    pub(crate) fit: Box<Fitter<M>>,
    pub(crate) task: Task,
    pub(crate) tolerance: f64,
    /// The name of its stored files, and the first format version that had it.
    pub(crate) fixture: Option<(&'static str, u32)>,
    pub(crate) missing: Missing,
    pub(crate) draws_rows: bool,
    pub(crate) takes_sparse: bool,
    pub(crate) ignores_shifts: bool,
    pub(crate) ignores_units: bool,
    pub(crate) follows_target: bool,
}

impl<M: Model + Stored + Clone + Debug> Contract<M> {
    /// A model of numeric targets. `settings` must hand the monitor on.
    pub fn regressor<S: Fit<f64, Model = M>>(
        settings: impl Fn(Monitor) -> S + Sync + 'static,
    ) -> Self {
        Self::new(Task::Regression, move |monitor, x, y, w| settings(monitor).fit_weighted(x, y, w))
    }

    /// A model of `n_classes` classes. `settings` must hand the monitor on.
    pub fn classifier<S: Fit<i64, Model = M>>(
        n_classes: usize,
        settings: impl Fn(Monitor) -> S + Sync + 'static,
    ) -> Self {
        Self::new(Task::Classification(n_classes), move |monitor, x, y, w| {
            let labels: Vec<i64> = y.iter().map(|&class| 10 * class as i64 - 5).collect();
            settings(monitor).fit_weighted(x, &labels, w)
        })
    }

    /// A model with no targets. `settings` must hand the monitor on.
    pub fn unsupervised<S: FitUnsupervised<Model = M>>(
        settings: impl Fn(Monitor) -> S + Sync + 'static,
    ) -> Self {
        Self::new(Task::Unsupervised, move |monitor, x, _, w| settings(monitor).fit_weighted(x, w))
    }

    /// A model that is fitted some other way.
    pub fn new(
        task: Task,
        fit: impl Fn(Monitor, &Matrix, &[f64], Option<&[f64]>) -> Result<M> + Sync + 'static,
    ) -> Self {
        Self {
            fit: Box::new(fit),
            task,
            tolerance: 1e-9,
            fixture: None,
            missing: M::MISSING,
            draws_rows: false,
            takes_sparse: true,
            ignores_shifts: true,
            ignores_units: true,
            follows_target: task == Task::Regression,
        }
    }

    /// How far the outputs of equivalent fits may differ. Default: 10⁻⁹.
    #[must_use]
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Holds the model against `tests/stored/NAME.v*.tuidao`. Each format version must have a file.
    ///
    /// With `TUIDAO_STORE=1` in the environment, a missing file for today's version is written.
    #[must_use]
    pub fn stored_as(self, name: &'static str) -> Self {
        self.stored_since(1, name)
    }

    /// As [`stored_as`](Self::stored_as), for a model that earlier format versions did not have.
    #[must_use]
    pub fn stored_since(self, version: u32, name: &'static str) -> Self {
        Self { fixture: Some((name, version)), ..self }
    }

    /// A pipeline's first step passes gaps on, and a later one refuses them.
    #[must_use]
    pub fn refuses_gaps(self) -> Self {
        Self { missing: Missing::Refused, ..self }
    }

    /// The fit refuses a sparse table.
    #[must_use]
    pub fn needs_dense(self) -> Self {
        Self { takes_sparse: false, ..self }
    }

    /// The fit draws or counts rows, so a weight of 2 is not exactly a repeated row.
    #[must_use]
    pub fn draws_rows(self) -> Self {
        Self { draws_rows: true, ..self }
    }

    /// The objective changes when a constant is added to a feature or the target.
    #[must_use]
    pub fn depends_on_origin(self) -> Self {
        Self { ignores_shifts: false, follows_target: false, ..self }
    }

    /// The objective changes when one feature is rescaled, as with a penalty or a distance.
    #[must_use]
    pub fn depends_on_units(self) -> Self {
        Self { ignores_units: false, ..self }
    }

    /// The predictions do not simply follow a shifted or rescaled target.
    #[must_use]
    pub fn depends_on_target_units(self) -> Self {
        Self { follows_target: false, ..self }
    }

    pub(crate) fn try_fit(
        &self,
        x: impl AsMatrix,
        y: &[f64],
        weights: Option<&[f64]>,
    ) -> Result<M> {
        (self.fit)(Monitor::default(), &x.as_matrix()?, y, weights)
    }

    #[track_caller]
    pub(crate) fn fitted(&self, sample: &Sample) -> M {
        self.try_fit(&sample.x, &sample.y, sample.weights.as_deref()).expect("the fit failed")
    }
}
