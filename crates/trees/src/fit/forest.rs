//! Fitting a random forest or extra trees.
//!
//! The mean of T trees, each of variance σ² and any two of correlation ρ, has the variance
//! ρσ² + (1 − ρ)σ²/T. More trees remove the second term. Drawing rows, features and, in extra trees,
//! thresholds lowers ρ, and with it the first.

use std::sync::atomic::{AtomicUsize, Ordering};

use tuidao_core::derived::DerivedFeatures;
use tuidao_core::label::Label;
use tuidao_core::matrix::Float;
use tuidao_core::model::Evaluate;
use tuidao_core::prelude::*;
use tuidao_core::{Error, Result, memory, parallel};

use super::held_out;
use super::trainer::{Trainer, row_stream};
use crate::bootstrap::Bootstrap;
use crate::model::{
    FittedForest, ForestClassifierModel, ForestModel, ForestRegressorModel, Quantity, Target,
};
use crate::problem::{self, Problem};
use crate::quantiles::LeafTargets;
use crate::sample::Targets;
use crate::settings::{Classification, Forest, Params, Regression};

impl<L: Label, const EXTRA: bool> Fit<L> for Forest<Classification, EXTRA> {
    type Model = ForestClassifierModel<L::Class>;

    fn fit_data(&self, data: &TrainingData<L>) -> Result<Self::Model> {
        problem::classify(&self.params, data, |classes, problem| {
            ForestModel::new(classes, fit(&self.params, problem)?)
        })
    }
}

impl<T: Float, const EXTRA: bool> Fit<T> for Forest<Regression, EXTRA> {
    type Model = ForestRegressorModel;

    fn fit_data(&self, data: &TrainingData<T>) -> Result<Self::Model> {
        problem::regress(data, |problem| ForestModel::new(Quantity, fit(&self.params, problem)?))
    }
}

impl<const EXTRA: bool> Forest<Classification, EXTRA> {
    /// Gives a [joined](ForestModel::join) forest the out-of-bag predictions of a fit in one piece.
    ///
    /// The settings and the input must be those of that fit. Fails if their shapes show otherwise.
    pub fn score_out_of_bag<L: Label>(
        &self,
        forest: ForestClassifierModel<L::Class>,
        x: impl AsMatrix,
        y: &[L],
        weights: Option<&[f64]>,
    ) -> Result<ForestClassifierModel<L::Class>> {
        let data = TrainingData::new(&x, y)?.with_weights(weights)?;
        problem::classify(&self.params, &data, |classes, problem| {
            rescore(&self.params, forest, &classes, problem)
        })
    }
}

impl<const EXTRA: bool> Forest<Regression, EXTRA> {
    /// Fits all columns of `y` at once: a split lowers the mean of their squared errors, so targets
    /// should be of one scale. Fails as [`fit`](Fit::fit) does, or if `quantiles` is on.
    pub fn fit_targets(
        &self,
        x: impl AsMatrix,
        y: impl AsMatrix,
        weights: Option<&[f64]>,
    ) -> Result<ForestRegressorModel> {
        tuidao_core::fit::with_target_rows(x, y, weights, |data| self.fit_targets_data(data))
    }

    /// The same for rows that may have groups or times. Each row's target is a list of numbers.
    pub fn fit_targets_data<Y: AsRef<[f64]>>(
        &self,
        data: &TrainingData<Y>,
    ) -> Result<ForestRegressorModel> {
        problem::regress_several(data, |problem| {
            ForestModel::new(Quantity, fit(&self.params, problem)?)
        })
    }

    /// [`score_out_of_bag`](Self::score_out_of_bag) for several targets.
    pub fn score_targets_out_of_bag<Y: AsRef<[f64]>>(
        &self,
        forest: ForestRegressorModel,
        data: &TrainingData<Y>,
    ) -> Result<ForestRegressorModel> {
        problem::regress_several(data, |problem| rescore(&self.params, forest, &Quantity, problem))
    }

    /// Gives a [joined](ForestModel::join) forest the out-of-bag predictions of a fit in one piece.
    ///
    /// The settings and the input must be those of that fit. Fails if their shapes show otherwise.
    pub fn score_out_of_bag<T: Float>(
        &self,
        forest: ForestRegressorModel,
        x: impl AsMatrix,
        y: &[T],
        weights: Option<&[f64]>,
    ) -> Result<ForestRegressorModel> {
        let data = TrainingData::new(&x, y)?.with_weights(weights)?;
        problem::regress(&data, |problem| rescore(&self.params, forest, &Quantity, problem))
    }
}

fn fit(params: &Params, problem: Problem) -> Result<FittedForest> {
    if params.quantiles && problem.targets.width() > 1 {
        return Err(Error::parameter("quantiles", "needs a single target"));
    }
    let schema = problem.x.schema()?;
    problem.with_derived(params, |derived, problem| grow(params, problem, schema, derived))
}

fn grow(
    params: &Params,
    problem: Problem,
    schema: Schema,
    derived: DerivedFeatures,
) -> Result<FittedForest> {
    let Problem { targets, weights, .. } = problem;
    let draws = params.draws(weights)?;
    let (trainer, all) = (Trainer::new(params, problem)?, targets.samples(weights)?);
    let bootstrap = params.bootstrap.then(|| Bootstrap::new(&all)).transpose()?;
    let done = AtomicUsize::new(0);

    let grow = |index: usize| {
        let mut samples = match &bootstrap {
            Some(bootstrap) => bootstrap.draw(draws, &mut row_stream(params, index))?,
            None => memory::collect(all.iter().copied())?,
        };
        let cart = trainer.grow_member(&mut samples, params.tree_seed(index))?;
        let leaf_targets = match targets {
            Targets::Values(y) if params.quantiles => Some(LeafTargets::new(&cart, &samples, y)?),
            _ => None,
        };
        let done = done.fetch_add(1, Ordering::Relaxed) + 1;
        params.monitor.report("trees", done, Some(params.n_estimators))?;
        Ok((cart, leaf_targets))
    };

    let (trees, leaf_targets): (Vec<_>, Vec<_>) =
        parallel::try_map(0..params.n_estimators, 1, grow)?.into_iter().unzip();

    let out_of_bag =
        params.oob_score.then(|| held_out::predict(params, &trees, problem, Some(&trainer)));
    Ok(FittedForest {
        settings: params.saved(),
        schema,
        derived,
        out_of_bag: out_of_bag.transpose()?,
        trees,
        leaf_targets: leaf_targets.into_iter().flatten().collect(),
    })
}

/// `forest` with the out-of-bag predictions for the `problem` on which it was fitted.
fn rescore<T: Target>(
    params: &Params,
    forest: ForestModel<T>,
    target: &T,
    problem: Problem,
) -> Result<ForestModel<T>> {
    forest.schema().check_matches(problem.x)?;
    let has_targets = forest.target() == target && forest.n_outputs() == problem.targets.width();
    if forest.trees().len() != params.n_estimators || !has_targets {
        return Err(Error::input("the forest was not fitted with these settings and targets"));
    }
    let params = Params { oob_score: true, ..params.clone() };
    let x = &problem.x.as_matrix()?.with_schema(forest.schema())?;
    let out_of_bag = Problem { x, ..problem }.with_derived(&params, |derived, problem| {
        // A forest of format 1 derives nothing, and reads only the first columns.
        if !forest.derived_features().is_empty() && derived != *forest.derived_features() {
            return Err(Error::input("the forest was not fitted on these rows"));
        }
        held_out::predict(&params, forest.trees(), problem, None)
    })?;
    forest.with_out_of_bag(out_of_bag, params.saved())
}
