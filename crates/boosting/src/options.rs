//! What a fit can be given besides its features and targets.

use std::borrow::Cow;

use tuidao_core::prelude::*;
use tuidao_core::split::{Grouping, select_rows};
use tuidao_core::{Weights, memory};

use crate::booster::Booster;
use crate::holdout::validation_rows;
use crate::train::{Partition, RowExtras, TrainingPlan, in_memory, in_set};
use crate::{Error, Result, tune};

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
    weights: Option<&'a [f64]>,
    eval_sets: Vec<EvalSet<'a, Y>>,
    pub(crate) start: Option<&'a M>,
}

/// A validation set as it was given. Its features are read once the columns of the fit are known.
struct EvalSet<'a, Y> {
    x: &'a dyn AsMatrix,
    y: &'a [Y],
    weights: Option<&'a [f64]>,
    offsets: Option<&'a [f64]>,
    queries: Option<Vec<usize>>,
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

    /// Weights for the training rows, in place of any that they have.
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
        self.eval_sets.push(EvalSet { x, y, weights, offsets: None, queries: None });
        self
    }

    /// Gives offsets, XGBoost's `base_margin`, to the latest validation set. It needs them if the training
    /// rows have [theirs](TrainingData::with_offsets). Fails if there is no such set.
    pub fn eval_offsets(mut self, offsets: &'a [f64]) -> Result<Self> {
        self.latest_set("eval_offsets")?.offsets = Some(offsets);
        Ok(self)
    }

    /// Gives each row of a ranker's latest validation set its query. Fails on NaN, or if there is no set.
    pub fn eval_qid<Q: PartialOrd>(mut self, qid: &[Q]) -> Result<Self> {
        self.latest_set("eval_qid")?.queries = queries_of(&Grouping::groups(qid)?).map(Vec::from);
        Ok(self)
    }

    fn latest_set(&mut self, setting: &'static str) -> Result<&mut EvalSet<'a, Y>> {
        self.eval_sets
            .last_mut()
            .ok_or_else(|| Error::parameter(setting, "must follow an eval_set"))
    }

    /// Adds the new rounds to those with which `model` predicts. It may have been imported.
    #[must_use]
    pub fn continue_from(self, model: &'a M) -> Self {
        Self { start: Some(model), ..self }
    }

    pub(crate) fn n_sets(&self) -> usize {
        self.eval_sets.len()
    }

    /// Fits `data`, whose targets are `y`. `encode` gives the same form to a validation set's.
    pub(crate) fn train(
        self,
        plan: TrainingPlan,
        data: &TrainingData<Y>,
        y: Cow<[f64]>,
        encode: impl Fn(&[Y]) -> Result<Cow<[f64]>>,
    ) -> Result<Booster> {
        let plan = &TrainingPlan { grouping: data.grouping().clone().into(), ..plan };
        let n_rows = data.n_rows();
        let weights = match self.weights {
            Some(given) => Weights::new(Some(given), n_rows)?,
            None => data.weights().borrowed(),
        };
        let x = &data.x().as_matrix_like(&plan.schema)?;
        let queries = queries_of(data.grouping()).filter(|_| plan.objective.ranks());
        let extras =
            RowExtras { offsets: data.offsets().map(Cow::from), queries: queries.map(Cow::from) };
        let mut sets = vec![(Partition::whole(0, x.as_matrix()?, y, weights.as_slice()), extras)];
        for (given, set) in self.eval_sets.iter().zip(1..) {
            let read = || {
                let x = given.x.as_matrix_like(&plan.schema)?;
                TrainingData::new(&x, given.y)?.with_weights(given.weights)?;
                let (offsets, queries) =
                    (given.offsets.map(Cow::from), given.queries.as_deref().map(Cow::from));
                Ok((
                    Partition::whole(set, x, encode(given.y)?, given.weights),
                    RowExtras { offsets, queries },
                ))
            };
            sets.push(read().map_err(|why| in_set(set, why))?);
        }
        let (training, extras) = &mut sets[0];
        let Some(rows) = validation_rows(plan, &training.y, &weights, data)? else {
            return in_memory(plan, sets, |backend| tune::fit(plan, backend));
        };
        // Held-out rows stay among the training rows with weight 0, which saves a copy of the rest.
        let mut training_weights = memory::collect((0..n_rows).map(|row| weights.get(row)))?;
        rows.iter().for_each(|&row| training_weights[row] = 0.0);
        let (y, held_out_weights) =
            (select_rows(&training.y, n_rows, &rows), weights.select(&rows)?);
        let (x, extras) = (x.select_rows(&rows)?, extras.select(n_rows, &rows));
        training.weights = Some(&training_weights);
        sets.push((Partition::whole(sets.len(), x, y.into(), held_out_weights.as_slice()), extras));
        in_memory(plan, sets, |backend| tune::fit(plan, backend))
    }
}

fn queries_of(grouping: &Grouping) -> Option<&[usize]> {
    if let Grouping::Groups(groups) = grouping { Some(groups) } else { None }
}
