//! The checks that every tuidao model must pass, and helpers for the families' other tests.
//!
//! A family describes each model in a few lines, and [`Contract::run`] does the rest:
//!
//! ```text
//! Contract::regressor(|monitor| Ridge::new().monitor(monitor)).stored_as("ridge").run();
//! ```

mod allocations;
mod bad_input;
mod invariance;
mod sample;
mod serving;
mod storage;

use std::fmt::Debug;

use proptest::test_runner::{Config, RngSeed};
pub use sample::{EPOCH, Sample, Task};
use tuidao_core::prelude::*;
use tuidao_core::{Monitor, Result};

type Fitter<M> = dyn Fn(Monitor, &Matrix, &[f64], Option<&[f64]>) -> Result<M> + Sync;

/// One model with one choice of settings, and what may be expected of it.
pub struct Contract<M> {
    fit: Box<Fitter<M>>,
    task: Task,
    tolerance: f64,
    fixture: Option<&'static str>,
    draws_rows: bool,
    ignores_shifts: bool,
    ignores_units: bool,
    follows_target: bool,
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
            draws_rows: false,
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

    /// Holds the model against `tests/stored/NAME.v*.tuidao`, which earlier versions wrote.
    ///
    /// With `TUIDAO_STORE=1` in the environment, a missing file for today's version is written.
    #[must_use]
    pub fn stored_as(self, name: &'static str) -> Self {
        Self { fixture: Some(name), ..self }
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

    /// Runs every check, and panics at the first that fails.
    pub fn run(&self) {
        let sample = Sample::new(self.task, 120, 1);
        let model = self.fitted(&sample);
        self.check_layouts(&sample, &model);
        self.check_weights(&sample);
        self.check_units(&sample, &model);
        self.check_threads();
        self.check_cancelling(&sample);
        self.check_bad_fits(&sample);
        bad_input::check_bad_predictions(&sample, &model);
        self.check_names(&sample);
        serving::check_single_rows(&sample, &model);
        storage::check_round_trips(&sample, &model);
        let small = self.fitted(&Sample::new(self.task, 40, 2));
        storage::check_damage(&sample, &small);
        if let Some(name) = self.fixture {
            storage::check_fixtures(name, &sample, &small);
        }
    }

    fn try_fit(&self, x: impl AsMatrix, y: &[f64], weights: Option<&[f64]>) -> Result<M> {
        (self.fit)(Monitor::default(), &x.as_matrix()?, y, weights)
    }

    #[track_caller]
    fn fitted(&self, sample: &Sample) -> M {
        self.try_fit(&sample.x, &sample.y, sample.weights.as_deref()).expect("the fit failed")
    }
}

/// Settings for quick properties that draw the same cases in every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}

/// Requires each value to be within `tolerance` · max(1, |expected value|).
#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64, what: &str) {
    assert_eq!(found.len(), expected.len(), "{what}: the lengths differ");
    for (at, (a, b)) in found.iter().zip(expected).enumerate() {
        assert!((a - b).abs() <= tolerance * b.abs().max(1.0), "{what}: {a} is not {b}, at {at}");
    }
}

/// Requires an error whose message has all of `words`.
#[track_caller]
pub fn assert_error<T>(result: Result<T>, words: &[&str]) {
    let Err(error) = result else { panic!("expected an error with {words:?}") };
    let message = error.to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{words:?} not all in: {message}");
}

/// A peer's values from a JSON file that a script in `tests/reference` wrote.
pub struct Reference(pub serde_json::Value);

impl Reference {
    /// Parses the file's text.
    pub fn new(json: &str) -> Self {
        Self(serde_json::from_str(json).expect("the reference file is JSON"))
    }

    /// The numbers at a path such as `/ridge/coef`, with nested lists flattened and null as NaN.
    #[track_caller]
    pub fn at(&self, path: &str) -> Vec<f64> {
        fn flatten(value: &serde_json::Value) -> Vec<f64> {
            let single = || vec![value.as_f64().unwrap_or(f64::NAN)];
            value.as_array().map_or_else(single, |items| items.iter().flat_map(flatten).collect())
        }
        flatten(self.0.pointer(path).unwrap_or_else(|| panic!("no reference value at {path}")))
    }
}
