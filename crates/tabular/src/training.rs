//! One fit of a recipe: prepare the columns as the algorithm needs, tune, and fit.
//!
//! Cross-validation repeats all of it inside each fold, so its scores are nested ones.

use tuidao_boosting::{BoostingClassifier, BoostingRegressor, Curve, Objective};
use tuidao_core::Result;
use tuidao_core::label::class_totals;
use tuidao_core::prelude::*;
use tuidao_core::split::{Grouping, Split};
use tuidao_linear_models::{
    GammaRegressor, GlmModel, Lasso, LinearRegression, LogisticRegression, PoissonRegressor, Ridge,
    TweedieRegressor,
};
use tuidao_models::{AnyModel, AnyPipeline};
use tuidao_trees::{
    DecisionTreeClassifier, DecisionTreeRegressor, RandomForestClassifier, RandomForestRegressor,
};

use crate::algorithm::Algorithm;
use crate::exposure;
use crate::folds;
use crate::preprocessing::Preprocessed;
use crate::recipe::{DEFAULT_POWER, Recipe};
use crate::target::{Target, Task, labels};
use crate::tuning;

/// The tuning folds for a whole path of penalties, which costs about one fit a fold.
const PATH_FOLDS: usize = 5;
/// The tuning folds where each candidate is a fit of its own.
const REFIT_FOLDS: usize = 3;

/// What tuning chose.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tuning {
    /// The setting that was tuned, and its value.
    pub chosen: Option<(&'static str, f64)>,
    /// For the lasso, each α that was tried.
    pub lasso_path: Option<Vec<f64>>,
    /// For boosting, the held-out curve by which it chose its settings.
    pub curve: Option<Curve>,
}

/// Fits a recipe to rows whose `y` holds targets, or indices into the classes of `target`.
pub(crate) struct Trainer<'a> {
    pub recipe: &'a Recipe,
    pub target: &'a Target,
    pub seed: u64,
    /// Whether rows are grouped only as duplicates, and under a third of them repeat an earlier one.
    pub has_few_duplicates: bool,
    pub monitor: Monitor,
}

/// The recipe's settings laid over `$defaults`, with the trainer's seed and monitor.
macro_rules! seeded {
    ($trainer:ident, $defaults:expr) => {
        $trainer.recipe.apply($defaults.seed($trainer.seed))?.monitor($trainer.monitor.clone())
    };
}

/// A generalised linear model from `$defaults`. The three estimators share no trait for their setters.
macro_rules! glm {
    ($trainer:ident, $defaults:expr, $data:expr, $tuning:expr) => {{
        let settings = $trainer.recipe.apply($defaults.standardize(true))?;
        $trainer.glm($data, $tuning, &|data, alpha, monitor| {
            alpha
                .into_iter()
                .fold(settings.clone(), |it, alpha| it.alpha(alpha))
                .monitor(monitor)
                .fit_data(data)
        })?
    }};
}

/// Fits some rows, with the given α or else the recipe's.
type GlmFit<'a> = dyn Fn(&TrainingData<f64>, Option<f64>, Monitor) -> Result<GlmModel> + 'a;

impl Trainer<'_> {
    pub fn fit(&self, data: &TrainingData<f64>) -> Result<(AnyPipeline, Tuning)> {
        let Preprocessed { mut steps, x } = match self.recipe.algorithm.is_tree_based() {
            true => Preprocessed::unchanged(data.x())?,
            false => Preprocessed::for_linear(data.x(), data.weights(), &self.monitor)?,
        };
        let weights = self.fit_weights(data)?;
        let data = data.with_xy(&x, data.y())?.with_weights(weights.as_slice())?;
        let mut tuning = Tuning::default();
        steps.push(match self.recipe.algorithm {
            Algorithm::Linear => {
                let settings = self.recipe.apply(LinearRegression::new())?;
                settings.monitor(self.monitor.clone()).fit_data(&data)?.into()
            }
            Algorithm::Ridge => self.ridge(&data, &mut tuning)?,
            Algorithm::Lasso => self.lasso(&data, &mut tuning)?,
            Algorithm::Logistic => self.logistic(&data, &mut tuning)?,
            Algorithm::Poisson => glm!(self, PoissonRegressor::new(), &data, &mut tuning),
            Algorithm::Gamma => glm!(self, GammaRegressor::new(), &data, &mut tuning),
            Algorithm::Tweedie => {
                glm!(self, TweedieRegressor::new().power(DEFAULT_POWER), &data, &mut tuning)
            }
            Algorithm::Tree => self.tree(&data, &mut tuning)?,
            Algorithm::Forest if self.classifies() => {
                self.classify(seeded!(self, RandomForestClassifier::new()), &data)?.into()
            }
            Algorithm::Forest => {
                seeded!(self, RandomForestRegressor::new()).fit_data(&data)?.into()
            }
            Algorithm::Boosting => self.boosting(&data, &mut tuning)?,
        });
        Ok((AnyPipeline::new(steps)?, tuning))
    }

    /// The row weights, with the classes balanced if the recipe says so.
    pub fn fit_weights<'d>(&self, data: &'d TrainingData<f64>) -> Result<Weights<'d>> {
        if !self.recipe.balanced {
            return Ok(data.weights().borrowed());
        }
        let y: Vec<u32> = data.y().iter().map(|&class| class as u32).collect();
        let totals = class_totals(&y, self.target.classes.len(), data.weights());
        let factors = ClassWeight::balanced_factors(&totals);
        data.weights().scaled(y.len(), |row| factors[y[row] as usize])
    }

    fn classifies(&self) -> bool {
        self.target.task() == Task::Classification
    }

    fn classify<'s, S: Fit<&'s AnyLabel>>(
        &'s self,
        settings: S,
        data: &TrainingData<f64>,
    ) -> Result<S::Model> {
        settings.fit_data(&data.with_xy(data.x(), &labels(&self.target.classes, data.y()))?)
    }

    /// The folds that tune the setting `key`; `None` if it is given, or the rows are too few.
    fn tuning_folds(
        &self,
        key: &str,
        data: &TrainingData<f64>,
        count: usize,
    ) -> Option<Vec<Split>> {
        let splits = || folds::for_tuning(data, self.target.task(), count, self.seed);
        (!self.recipe.gives(key)).then(splits).filter(|splits| !splits.is_empty())
    }

    fn ridge(&self, data: &TrainingData<f64>, tuning: &mut Tuning) -> Result<AnyModel> {
        let ridge = self.recipe.apply(Ridge::new().standardize(true))?;
        let mut ridge = ridge.monitor(self.monitor.clone());
        if let Some(splits) = self.tuning_folds("alpha", data, PATH_FOLDS) {
            let alpha = tuning::ridge_search(&ridge, data, splits)?.alpha();
            (ridge, tuning.chosen) = (ridge.alpha(alpha), Some(("alpha", alpha)));
        }
        ridge.fit_data(data).map(AnyModel::from)
    }

    fn lasso(&self, data: &TrainingData<f64>, tuning: &mut Tuning) -> Result<AnyModel> {
        let lasso = self.recipe.apply(Lasso::new().standardize(true))?;
        let mut lasso = lasso.monitor(self.monitor.clone());
        if let Some(splits) = self.tuning_folds("alpha", data, PATH_FOLDS) {
            let search = tuning::lasso_search(&lasso, data, splits)?;
            let alpha = search.alpha();
            tuning.lasso_path = Some(search.alphas);
            (lasso, tuning.chosen) = (lasso.alpha(alpha), Some(("alpha", alpha)));
        }
        lasso.fit_data(data).map(AnyModel::from)
    }

    fn logistic(&self, data: &TrainingData<f64>, tuning: &mut Tuning) -> Result<AnyModel> {
        let mut logistic = self.recipe.apply(LogisticRegression::new().standardize(true))?;
        if let Some(splits) = self.tuning_folds("C", data, REFIT_FOLDS) {
            let silent = logistic.clone().monitor(self.monitor.silent());
            let y = labels(&self.target.classes, data.y());
            let c = tuning::logistic_c(&silent, &data.with_xy(data.x(), &y)?, splits)?;
            (logistic, tuning.chosen) = (logistic.c(c), Some(("c", c)));
        }
        self.classify(logistic.monitor(self.monitor.clone()), data).map(AnyModel::from)
    }

    fn glm(&self, data: &TrainingData<f64>, tuning: &mut Tuning, fit: &GlmFit) -> Result<AnyModel> {
        let splits = self.tuning_folds("alpha", data, REFIT_FOLDS);
        let silent =
            |rows: &TrainingData<f64>, alpha| fit(rows, Some(alpha), self.monitor.silent());
        let search = splits.zip(self.recipe.deviance_power());
        let alpha = search.map(|(splits, power)| tuning::glm_alpha(silent, power, data, &splits));
        let alpha = alpha.transpose()?;
        tuning.chosen = alpha.map(|alpha| ("alpha", alpha));
        fit(data, alpha, self.monitor.clone()).map(AnyModel::from)
    }

    /// The tree prunes itself, on folds that follow the grouping of `data`.
    fn tree(&self, data: &TrainingData<f64>, tuning: &mut Tuning) -> Result<AnyModel> {
        let can_prune = data.n_rows() >= 2 * PATH_FOLDS;
        let splits = self.tuning_folds("ccp_alpha", data, PATH_FOLDS).filter(|_| can_prune);
        let n_folds = splits.map(|_| PATH_FOLDS);
        let (ccp_alpha, model) = if self.classifies() {
            let settings = seeded!(self, DecisionTreeClassifier::new().ccp_cv(n_folds));
            let tree = self.classify(settings, data)?;
            (tree.pruning_search().map(|search| search.ccp_alpha()), tree.into())
        } else {
            let tree =
                seeded!(self, DecisionTreeRegressor::new().ccp_cv(n_folds)).fit_data(data)?;
            (tree.pruning_search().map(|search| search.ccp_alpha()), tree.into())
        };
        tuning.chosen = ccp_alpha.map(|alpha| ("ccp_alpha", alpha));
        Ok(model)
    }

    /// The booster tunes itself, on folds that follow the grouping of `data`.
    ///
    /// Where some rows repeat, later rows will too, and gain from a closer fit. So a few duplicates
    /// may be parted here. They never are in the folds that give the scores.
    fn boosting(&self, data: &TrainingData<f64>, tuning: &mut Tuning) -> Result<AnyModel> {
        let data = &match self.has_few_duplicates {
            true => data.with_xy(data.x(), data.y())?.with_grouping(Grouping::Independent)?,
            false => data.with_xy(data.x(), data.y())?,
        };
        let (found, model) = if self.classifies() {
            let model = self.classify(seeded!(self, BoostingClassifier::new()), data)?;
            (model.booster().tuning().cloned(), model.into())
        } else {
            let model = match data.offsets() {
                None => seeded!(self, BoostingRegressor::new()).fit_data(data)?,
                // The Poisson loss of a count is that of its rate, weighted by the exposure.
                Some(offsets) => {
                    let rates = Vec::from_iter(
                        data.y().iter().zip(offsets).map(|(y, offset)| y / offset.exp()),
                    );
                    let mean = data.weights().mean(&exposure::of(data));
                    let weights =
                        data.weights().scaled(rates.len(), |row| offsets[row].exp() / mean)?;
                    let rows =
                        TrainingData::new(data.x(), &rates)?.with_weights(weights.as_slice())?;
                    seeded!(self, BoostingRegressor::new().objective(Objective::Poisson))
                        .fit_data(&rows.with_grouping(data.grouping().clone())?)?
                }
            };
            (model.booster().tuning().cloned(), model.into())
        };
        if let Some(found) = found.filter(|found| found.curve.is_some()) {
            tuning.chosen = Some(("n_estimators", found.chosen.n_estimators as f64));
            tuning.curve = found.curve;
        }
        Ok(model)
    }
}
