//! Functions that a fit calls after each round. A model does not store them.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

use crate::curve::Curve;

type Score = dyn Fn(&[f64], &[f64], Option<&[f64]>) -> f64 + Send + Sync;
type Listener = dyn Fn(usize, &[Curve]) -> ControlFlow<()> + Send + Sync;

/// A metric of your own. It comes after any in `eval_metric`, so early stopping follows it.
#[derive(Clone)]
pub struct CustomMetric {
    pub(crate) name: String,
    pub(crate) higher_is_better: bool,
    pub(crate) score: Arc<Score>,
}

impl CustomMetric {
    /// A metric of which lower is better. `score` gets a set's targets or class indices, its predictions
    /// and its weights. Several values for a row lie together; with two classes there is one probability.
    pub fn new(
        name: impl Into<String>,
        score: impl Fn(&[f64], &[f64], Option<&[f64]>) -> f64 + Send + Sync + 'static,
    ) -> Self {
        Self { name: name.into(), higher_is_better: false, score: Arc::new(score) }
    }

    /// The same metric, of which higher is better if `is_higher`.
    #[must_use]
    pub fn higher_is_better(self, is_higher: bool) -> Self {
        Self { higher_is_better: is_higher, ..self }
    }
}

/// A function that hears of each round of the final fit, and may end it. The model keeps that round.
///
/// ```
/// use std::ops::ControlFlow::{Break, Continue};
/// use tuidao_boosting::{BoostingRegressor, RoundCallback, prelude::*};
///
/// let data = tuidao_datasets::diabetes();
/// let good_enough = RoundCallback::new(|round, history| {
///     if history[0].values[round] < 70.0 { Break(()) } else { Continue(()) }
/// });
/// let settings = BoostingRegressor::new().n_estimators(50).max_depth(2).validation_fraction(0.3);
/// assert!(settings.on_round(good_enough).fit(&data.x, &data.y)?.booster().n_rounds() < 50);
/// # Ok::<(), tuidao_boosting::Error>(())
/// ```
#[derive(Clone)]
pub struct RoundCallback(pub(crate) Arc<Listener>);

impl RoundCallback {
    /// `listen` gets the round's number in this fit, from 0, and each metric's curve so far.
    pub fn new(
        listen: impl Fn(usize, &[Curve]) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(listen))
    }
}

impl fmt::Debug for CustomMetric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CustomMetric({:?})", self.name)
    }
}

impl fmt::Debug for RoundCallback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("RoundCallback")
    }
}
