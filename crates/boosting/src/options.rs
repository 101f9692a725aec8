//! What a fit can be given besides its features and targets.

use std::borrow::Cow;

use tuidao_core::check;
use tuidao_core::prelude::*;

use crate::Result;
use crate::train::{Part, in_set};

/// Row weights, validation sets and a model to go on from, for `fit_with`.
///
/// ```
/// use tuidao_boosting::{BoostingRegressor, FitOptions, prelude::*};
///
/// let (train, valid) = tuidao_datasets::diabetes().train_test(0.25, 7)?;
/// let options = FitOptions::new().eval_set(&valid.x, &valid.y);
/// let settings = BoostingRegressor::new().n_estimators(1000).early_stopping_rounds(5);
/// let model = settings.fit_with(&train.x, &train.y, options)?;
///
/// let best = model.booster().best().expect("the fit stopped early");
/// assert_eq!(model.booster().history()[0].values.len(), best.round + 6);
/// # Ok::<(), tuidao_boosting::Error>(())
/// ```
pub struct FitOptions<'a, Y, M> {
    pub(crate) weights: Option<&'a [f64]>,
    eval_sets: Vec<EvalSet<'a, Y>>,
    pub(crate) start: Option<&'a M>,
}

struct EvalSet<'a, Y> {
    x: Result<Matrix<'a>>,
    y: &'a [Y],
    weights: Option<&'a [f64]>,
}

impl<Y, M> Default for FitOptions<'_, Y, M> {
    fn default() -> Self {
        Self { weights: None, eval_sets: Vec::new(), start: None }
    }
}

impl<'a, Y, M> FitOptions<'a, Y, M> {
    /// No weights, no validation sets, and a fresh start.
    pub fn new() -> Self {
        Self::default()
    }

    /// Weights for the training rows.
    #[must_use]
    pub fn weights(self, weights: Option<&'a [f64]>) -> Self {
        Self { weights, ..self }
    }

    /// Adds a validation set, to be scored after each round.
    #[must_use]
    pub fn eval_set(self, x: &'a impl AsMatrix, y: &'a [Y]) -> Self {
        self.weighted_eval_set(x, y, None)
    }

    /// Adds a validation set with row weights. Class weights do not apply to it.
    #[must_use]
    pub fn weighted_eval_set(
        mut self,
        x: &'a impl AsMatrix,
        y: &'a [Y],
        weights: Option<&'a [f64]>,
    ) -> Self {
        self.eval_sets.push(EvalSet { x: x.as_matrix(), y, weights });
        self
    }

    /// Adds the new rounds to those with which `model` predicts. It may have been imported.
    #[must_use]
    pub fn continue_from(self, model: &'a M) -> Self {
        Self { start: Some(model), ..self }
    }

    pub(crate) fn n_sets(&self) -> usize {
        self.eval_sets.len()
    }

    /// The training set, then each validation set with its targets as `numbers` gives them.
    pub(crate) fn parts(
        self,
        (x, y): (Matrix<'a>, Cow<'a, [f64]>),
        numbers: impl Fn(&'a [Y]) -> Result<Cow<'a, [f64]>>,
    ) -> Result<Vec<Part<'a>>> {
        let whole = |set, x, y, weights| Part { set, number: None, first_row: 0, x, y, weights };
        let part = |EvalSet { x, y, weights }: EvalSet<'a, Y>, set| {
            let x = x?;
            x.check_not_empty()?;
            check::one_per_row("y", y.len(), x.nrows())?;
            Ok(whole(set, x, numbers(y)?, weights))
        };
        let sets = self.eval_sets.into_iter().zip(1..);
        let sets = sets.map(|(own, set)| part(own, set).map_err(|why| in_set(set, why)));
        [Ok(whole(0, x, y, self.weights))].into_iter().chain(sets).collect()
    }
}
