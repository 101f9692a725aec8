//! Fitting a single tree: grow it, then prune it.

use tuidao_core::Result;
use tuidao_core::label::Label;
use tuidao_core::matrix::Float;
use tuidao_core::prelude::*;

use super::trainer::Trainer;
use crate::model::{FittedTree, Quantity, TreeClassifierModel, TreeModel, TreeRegressorModel};
use crate::problem::{self, Problem};
use crate::prune_search::PruningSearch;
use crate::settings::{Classification, DecisionTree, Params, Regression};

impl<L: Label> Fit<L> for DecisionTree<Classification> {
    type Model = TreeClassifierModel<L::Class>;

    fn fit_data(&self, data: &TrainingData<L>) -> Result<Self::Model> {
        problem::classify(&self.params, data, |classes, problem| {
            TreeModel::new(classes, fit(&self.params, problem)?)
        })
    }
}

impl<T: Float> Fit<T> for DecisionTree<Regression> {
    type Model = TreeRegressorModel;

    fn fit_data(&self, data: &TrainingData<T>) -> Result<Self::Model> {
        problem::regress(data, |problem| TreeModel::new(Quantity, fit(&self.params, problem)?))
    }
}

impl DecisionTree<Regression> {
    /// Fits all columns of `y` at once: a split lowers the mean of their squared errors, so targets
    /// should be of one scale. Fails as [`fit`](Fit::fit) does.
    pub fn fit_targets(
        &self,
        x: impl AsMatrix,
        y: impl AsMatrix,
        weights: Option<&[f64]>,
    ) -> Result<TreeRegressorModel> {
        tuidao_core::fit::with_target_rows(x, y, weights, |data| self.fit_targets_data(data))
    }

    /// The same for rows that may have groups or times. Each row's target is a list of numbers.
    pub fn fit_targets_data<Y: AsRef<[f64]>>(
        &self,
        data: &TrainingData<Y>,
    ) -> Result<TreeRegressorModel> {
        problem::regress_several(data, |problem| {
            TreeModel::new(Quantity, fit(&self.params, problem)?)
        })
    }
}

fn fit(params: &Params, given: Problem) -> Result<FittedTree> {
    given.with_derived(params, |derived, problem| {
        let trainer = Trainer::new(params, problem)?;
        let grow = |samples: &mut [_]| trainer.grow(samples, params.seed);
        let whole = grow(&mut problem.targets.samples(problem.weights)?)?;
        let search = |n_folds| PruningSearch::run(&whole, problem, n_folds, params.seed, grow);
        let pruning_search = params.ccp_cv.map(search).transpose()?;
        let ccp_alpha = pruning_search.as_ref().map_or(params.ccp_alpha, PruningSearch::ccp_alpha);
        let (tree, schema) = (whole.pruned(ccp_alpha)?, given.x.schema()?);
        params.monitor.report("trees", 1, Some(1))?;
        Ok(FittedTree { settings: params.saved(), schema, derived, tree, pruning_search })
    })
}
