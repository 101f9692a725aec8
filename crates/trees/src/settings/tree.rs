//! Fitting a single tree: grow it, then prune it.

use tuidao_core::label::Label;
use tuidao_core::matrix::Float;
use tuidao_core::prelude::*;
use tuidao_core::{Error, Result, Weights, setters};

use super::growth::{Growth, growth_setters};
use super::{Classification, MaxFeatures, Problem, Regression, classification_setters};
use crate::grow::{Grower, Spaces};
use crate::model::FittedTree;
use crate::ranks::Ranks;
use crate::sample::{Sample, total_weight};
use crate::{PruningSearch, TreeClassifierModel, TreeModel, TreeRegressorModel};

/// The split that each feature offers a node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Splitter {
    /// Its best.
    #[default]
    Best,
    /// One drawn at random, as in extra trees.
    Random,
}

/// The settings of a [`DecisionTreeClassifier`](crate::DecisionTreeClassifier) or a
/// [`DecisionTreeRegressor`](crate::DecisionTreeRegressor).
#[derive(Clone, Debug)]
pub struct DecisionTree<Task> {
    task: Task,
    growth: Growth,
    plan: Plan,
}

#[derive(Clone, Debug, Default)]
struct Plan {
    splitter: Splitter,
    ccp_cv: Option<usize>,
}

impl<Task: Default> Default for DecisionTree<Task> {
    fn default() -> Self {
        Self { task: Task::default(), growth: Growth::new(MaxFeatures::All), plan: Plan::default() }
    }
}

impl<Task: Default> DecisionTree<Task> {
    /// The default settings, which grow the tree until every leaf is pure or cannot be split.
    pub fn new() -> Self {
        Self::default()
    }

    growth_setters!();

    setters! {
        in plan;
        /// The split that each feature offers a node. Default: its best.
        splitter: Splitter,
        /// Chooses `ccp_alpha` by cross-validation with this many shuffled folds. Default: off.
        ccp_cv: impl Into<Option<usize>>,
    }
}

impl DecisionTree<Classification> {
    classification_setters!();
}

impl<L: Label> Fit<L> for DecisionTree<Classification> {
    type Model = TreeClassifierModel<L::Class>;

    fn fit_checked(&self, x: &Matrix, y: &[L], weights: &Weights) -> Result<Self::Model> {
        TreeModel::new(
            self.task.pose((x, y, weights), |problem| self.plan.fit(&self.growth, problem))?,
        )
    }
}

impl<T: Float> Fit<T> for DecisionTree<Regression> {
    type Model = TreeRegressorModel;

    fn fit_checked(&self, x: &Matrix, y: &[T], weights: &Weights) -> Result<Self::Model> {
        TreeModel::new(
            self.task.pose((x, y, weights), |problem| self.plan.fit(&self.growth, problem))?,
        )
    }
}

impl Plan {
    fn fit(&self, growth: &Growth, problem: Problem) -> Result<FittedTree> {
        let Problem { x, goal, weights, .. } = problem;
        let limits = growth.limits(weights.n_positive(), x.ncols())?;
        if self.ccp_cv.is_some() && growth.ccp_alpha > 0.0 {
            return Err(Error::parameter("ccp_cv", "chooses ccp_alpha, so set only one of them"));
        }
        let (ranks, spaces) = (Ranks::new(x, &growth.monitor)?, Spaces::default());
        let grow = |samples: &mut [Sample]| {
            let grower = Grower {
                ranks: &ranks,
                goal,
                limits: limits.for_weight(total_weight(samples)),
                shuffles: limits.max_features < x.ncols(),
                draws_splits: self.splitter == Splitter::Random,
                uses_threads: true,
                spaces: &spaces,
                monitor: &growth.monitor,
            };
            grower.grow(samples, growth.seed)
        };
        let cart = grow(&mut goal.samples(weights))?;
        let search = self.ccp_cv.map(|n_folds| {
            PruningSearch::run(
                &cart,
                (x, goal, &goal.samples(weights)),
                (n_folds, growth.seed),
                grow,
            )
        });
        let search = search.transpose()?;
        let cart =
            cart.pruned(search.as_ref().map_or(growth.ccp_alpha, PruningSearch::ccp_alpha))?;
        growth.monitor.report("trees", 1, Some(1))?;
        Ok(FittedTree { schema: x.schema()?, cart, search })
    }
}
