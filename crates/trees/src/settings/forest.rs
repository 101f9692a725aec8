//! Fitting a forest.
//!
//! The mean of T trees, each of variance σ² and any two of correlation ρ, has the variance
//! ρσ² + (1 − ρ)σ²/T. More trees remove the second term. Drawing rows, features and, in extra trees,
//! thresholds lowers ρ, and with it the first.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use tuidao_core::fit::checked_shapes;
use tuidao_core::label::Label;
use tuidao_core::matrix::Float;
use tuidao_core::model::Evaluate;
use tuidao_core::prelude::*;
use tuidao_core::{Error, Result, Weights, check, random, setters};

use super::growth::{Growth, growth_setters};
use super::{Classification, MaxFeatures, Problem, Regression, Rows, classification_setters};
use crate::bootstrap::{Bootstrap, balance};
use crate::grow::{Grower, Spaces};
use crate::model::{FittedForest, Target};
use crate::quantiles::LeafTargets;
use crate::ranks::Ranks;
use crate::sample::{Goal, Sample, total_weight};
use crate::{Cart, ForestClassifierModel, ForestModel, ForestRegressorModel, OutOfBag, ensemble};

/// The most trees in a forest. Scores stop improving at a few thousand.
const MAX_TREES: usize = 1_000_000;

/// The settings of a random forest or, if `EXTRA`, of extra trees. Start from
/// [`RandomForestClassifier`](crate::RandomForestClassifier) or one of its three siblings.
#[derive(Clone, Debug)]
pub struct Forest<Task, const EXTRA: bool> {
    task: Task,
    growth: Growth,
    plan: Plan,
}

#[derive(Clone, Debug)]
struct Plan {
    n_estimators: usize,
    first_tree: usize,
    draws_splits: bool,
    bootstrap: bool,
    max_samples: Option<Rows>,
    oob_score: bool,
    balanced_subsample: bool,
    quantiles: bool,
}

impl<const EXTRA: bool> Default for Forest<Classification, EXTRA> {
    fn default() -> Self {
        Self::with(Classification::default(), MaxFeatures::Sqrt)
    }
}

impl<const EXTRA: bool> Default for Forest<Regression, EXTRA> {
    fn default() -> Self {
        Self::with(Regression, MaxFeatures::All)
    }
}

impl<Task, const EXTRA: bool> Forest<Task, EXTRA> {
    /// The default settings: 100 trees of full depth.
    pub fn new() -> Self
    where
        Self: Default,
    {
        Self::default()
    }

    fn with(task: Task, max_features: MaxFeatures) -> Self {
        let plan = Plan {
            n_estimators: 100,
            first_tree: 0,
            draws_splits: EXTRA,
            bootstrap: !EXTRA,
            max_samples: None,
            oob_score: false,
            balanced_subsample: false,
            quantiles: false,
        };
        Self { task, growth: Growth::new(max_features), plan }
    }

    growth_setters!();

    setters! {
        in plan;
        /// The number of trees, at most a million. Default: 100.
        n_estimators: usize,
        /// The number of the first tree. A tree depends on the seed and its number alone, so a forest
        /// can be fitted in parts and [joined](ForestModel::join). Default: 0.
        first_tree: usize,
        /// Whether each tree draws its rows, in proportion to their weights. Default: true in a
        /// random forest, and false in extra trees.
        bootstrap: bool,
        /// Whether to predict and score each row by the trees that did not draw it. Default: false.
        oob_score: bool,
    }

    /// How many rows each bootstrap draws; a share is rounded down. Default: as many as there are.
    #[must_use]
    pub fn max_samples(mut self, max_samples: impl Into<Rows>) -> Self {
        self.plan.max_samples = Some(max_samples.into());
        self
    }
}

impl<const EXTRA: bool> Forest<Classification, EXTRA> {
    classification_setters!();

    setters! {
        in plan;
        /// Whether to weigh the classes equally within each tree's rows. Default: false.
        balanced_subsample: bool,
    }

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
        let (x, weights) = checked_shapes(&x, weights)?;
        check::one_per_row("y", y.len(), x.nrows())?;
        let rescore = |problem: Problem| self.plan.rescore(&self.growth, forest, problem);
        Ok(self.task.pose((&x, y, &weights), rescore)?.1)
    }
}

impl<const EXTRA: bool> Forest<Regression, EXTRA> {
    setters! {
        in plan;
        /// Whether to keep the targets in each leaf, for
        /// [`predict_quantiles`](ForestModel::predict_quantiles). Default: false.
        quantiles: bool,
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
        let (x, weights) = checked_shapes(&x, weights)?;
        check::one_per_row("y", y.len(), x.nrows())?;
        let rescore = |problem: Problem| self.plan.rescore(&self.growth, forest, problem);
        Ok(self.task.pose((&x, y, &weights), rescore)?.1)
    }
}

impl<L: Label, const EXTRA: bool> Fit<L> for Forest<Classification, EXTRA> {
    type Model = ForestClassifierModel<L::Class>;

    fn fit_checked(&self, x: &Matrix, y: &[L], weights: &Weights) -> Result<Self::Model> {
        ForestModel::new(
            self.task.pose((x, y, weights), |problem| self.plan.fit(&self.growth, problem))?,
        )
    }
}

impl<T: Float, const EXTRA: bool> Fit<T> for Forest<Regression, EXTRA> {
    type Model = ForestRegressorModel;

    fn fit_checked(&self, x: &Matrix, y: &[T], weights: &Weights) -> Result<Self::Model> {
        ForestModel::new(
            self.task.pose((x, y, weights), |problem| self.plan.fit(&self.growth, problem))?,
        )
    }
}

impl Plan {
    /// Checks the settings, and gives the draws of a bootstrap from `n` rows.
    fn draws(&self, n: usize) -> Result<usize> {
        let count = self.n_estimators;
        check::require(
            "n_estimators",
            count,
            (1..=MAX_TREES).contains(&count),
            "from 1 to a million",
        )?;
        for (name, set) in
            [("max_samples", self.max_samples.is_some()), ("oob_score", self.oob_score)]
        {
            if set && !self.bootstrap {
                return Err(Error::parameter(name, "needs bootstrap to be on"));
            }
        }
        let draws =
            self.max_samples.map_or(Ok(n), |rows| rows.of("max_samples", n, 1, f64::floor))?;
        let most = n.saturating_mul(100).clamp(1_000_000, u32::MAX as usize);
        check::require("max_samples", draws, draws <= most, &format!("at most {most}"))?;
        Ok(draws)
    }

    fn fit(&self, growth: &Growth, problem: Problem) -> Result<FittedForest> {
        let (Problem { x, goal, weights, .. }, monitor) = (problem, &growth.monitor);
        let limits = growth.limits(weights.n_positive(), x.ncols())?;
        let draws = self.draws(weights.n_positive())?;
        let (ranks, all) = (Ranks::new(x, monitor)?, goal.samples(weights));
        let bootstrap = self.bootstrap.then(|| Bootstrap::new(&all));
        let (spaces, done) = (Spaces::default(), AtomicUsize::new(0));

        let grow = |at: usize| {
            let number = self.number(at);
            let mut samples = match &bootstrap {
                Some(rows) => draw(rows, draws, growth, number),
                None => all.clone(),
            };
            if self.balanced_subsample {
                balance(&mut samples, goal.width());
            }
            let grower = Grower {
                ranks: &ranks,
                goal,
                limits: limits.for_weight(total_weight(&samples)),
                shuffles: true,
                draws_splits: self.draws_splits,
                // This changes the schedule, and never the tree.
                uses_threads: self.n_estimators < 2 * rayon::current_num_threads(),
                spaces: &spaces,
                monitor,
            };
            let seed = random::hash(growth.seed, &[number, 1]);
            let cart = grower.grow(&mut samples, seed)?.pruned(growth.ccp_alpha)?;
            let targets = match goal {
                Goal::Numbers(y) if self.quantiles => Some(LeafTargets::new(&cart, &samples, y)),
                _ => None,
            };
            let done = done.fetch_add(1, Ordering::Relaxed) + 1;
            monitor.report("trees", done, Some(self.n_estimators))?;
            Ok((cart, targets))
        };
        let numbers = (0..self.n_estimators).into_par_iter().with_max_len(1);
        let (trees, targets): (Vec<_>, Vec<_>) = numbers.map(grow).collect::<Result<_>>()?;

        let out_of_bag = self.oob_score.then(|| self.out_of_bag(growth, &trees, problem));
        let targets = targets.into_iter().flatten().collect();
        Ok(FittedForest {
            schema: x.schema()?,
            trees,
            targets,
            out_of_bag: out_of_bag.transpose()?,
        })
    }

    fn number(&self, at: usize) -> u64 {
        (self.first_tree as u64).wrapping_add(at as u64)
    }

    /// Draws the rows of each of `trees` again, and predicts those that it missed.
    fn out_of_bag(&self, growth: &Growth, trees: &[Cart], problem: Problem) -> Result<OutOfBag> {
        let Problem { x, goal, weights, row_weights } = problem;
        let (draws, all) = (self.draws(weights.n_positive())?, goal.samples(weights));
        let bootstrap = Bootstrap::new(&all);
        let bag = |at: usize| {
            growth.monitor.poll()?;
            Ok(row_bits(&draw(&bootstrap, draws, growth, self.number(at)), x.nrows()))
        };
        let bags: Vec<_> = (0..trees.len()).into_par_iter().map(bag).collect::<Result<_>>()?;
        let sums = ensemble::out_of_bag_sums(trees, &bags, x, &growth.monitor)?;
        OutOfBag::new(&sums, goal, row_weights)
    }

    /// `forest` with the out-of-bag predictions for the `problem` on which it was fitted.
    fn rescore<T: Target>(
        &self,
        growth: &Growth,
        forest: ForestModel<T>,
        problem: Problem,
    ) -> Result<ForestModel<T>> {
        forest.schema().check_matches(problem.x)?;
        if forest.trees().len() != self.n_estimators || forest.n_outputs() != problem.goal.width() {
            return Err(Error::input("the forest was not fitted with these settings and targets"));
        }
        let plan = Self { oob_score: true, ..self.clone() };
        let out_of_bag = plan.out_of_bag(growth, forest.trees(), problem)?;
        forest.with_out_of_bag(out_of_bag)
    }
}

/// The rows of the tree with the given `number`.
fn draw(bootstrap: &Bootstrap, draws: usize, growth: &Growth, number: u64) -> Vec<Sample> {
    bootstrap.draw(draws, &mut random::stream(growth.seed, &[number, 0]))
}

/// A bit for each of `n` rows, which is set for those in `samples`.
fn row_bits(samples: &[Sample], n: usize) -> Vec<u64> {
    let mut bits = vec![0; n.div_ceil(64)];
    samples.iter().for_each(|sample| bits[sample.row as usize / 64] |= 1 << (sample.row % 64));
    bits
}
