//! One fit of a recipe: prepare the columns as the algorithm needs, tune, and fit.
//!
//! All of it is one [`Fit`], so cross-validation repeats all of it inside each fold.

use tuidao_core::Weights;
use tuidao_core::label::Classes;
use tuidao_core::matrix::{Missing, Order, Schema};
use tuidao_core::model::Evaluate;
use tuidao_core::prelude::*;

use super::goal::{Goal, Row, targets};
use super::recipe::{Algorithm, Given, Recipe};
use super::tuning::Curves;
use crate::boosting::{BoostingClassifier, BoostingRegressor};
use crate::linear_models::{LinearRegression, LogisticRegression};
use crate::trees::{
    DecisionTreeClassifier, DecisionTreeRegressor, MaxFeatures, RandomForestClassifier,
    RandomForestRegressor,
};
use crate::workflow::{OneHotEncoder, SimpleImputer, Strategy};
use crate::{AnyModel, Error, Result};

/// The most one-hot columns for one feature; its rarer categories share the last.
const MAX_CATEGORIES: usize = 100;
/// The most values in a one-hot encoded table: 4 GB.
const MAX_CELLS: usize = 500_000_000;

/// Fitted steps, of which each takes the outputs of the one before.
#[derive(Clone, Debug)]
pub(super) struct Steps(pub Vec<AnyModel>);

impl Steps {
    /// One-hot encodes the categories of `x` and fills its gaps. Also gives the result.
    pub fn prepare(
        x: &Matrix,
        weights: &Weights,
        mark_gaps: bool,
        monitor: &Monitor,
    ) -> Result<(Self, Matrix<'static>)> {
        let levels = x.levels().unwrap_or_default();
        let width: usize = levels.iter().map(|own| own.len().clamp(1, MAX_CATEGORIES)).sum();
        if width > x.ncols() && width.saturating_mul(x.nrows()) > MAX_CELLS {
            return Err(Error::input(format!(
                "one-hot encoding gives {} rows of {width} columns, and the limit is {MAX_CELLS} \
                 values; drop columns of many categories, or choose a tree model",
                x.nrows()
            )));
        }
        let mut steps = Self(Vec::new());
        let encoder = OneHotEncoder::new().max_categories(MAX_CATEGORIES).monitor(monitor.clone());
        let encoded = match x.kinds().unwrap_or_default().contains(&ColumnKind::Category) {
            true => steps.add(encoder.fit_checked(x, weights)?, x)?,
            false => x.as_matrix()?,
        };
        // Also where the fit has no gaps, since later rows may.
        let imputer = SimpleImputer::new().strategy(Strategy::Median).add_indicator(mark_gaps);
        let imputer = imputer.monitor(monitor.clone()).fit_checked(&encoded, weights)?;
        let filled = steps.add(imputer, &encoded)?;
        Ok((steps, filled))
    }

    /// Appends `step`, and gives what it makes of `x`.
    pub fn add(
        &mut self,
        step: impl Transformer + Into<AnyModel>,
        x: &Matrix,
    ) -> Result<Matrix<'static>> {
        let mut z = Matrix::new(step.outputs(x)?, x.nrows(), step.n_outputs(), Order::RowMajor)?;
        if let Some(schema) = step.output_schema() {
            z = z.with_schema(&schema)?;
        }
        self.0.push(step.into());
        Ok(z)
    }

    pub fn last(&self) -> &AnyModel {
        &self.0[self.0.len() - 1]
    }

    /// What the first `count` steps make of `x`.
    pub fn through<'x>(&self, count: usize, x: &'x Matrix) -> Result<Matrix<'x>> {
        self.0[..count].iter().try_fold(x.as_matrix()?, |x, step| {
            Matrix::new(step.outputs(&x)?, x.nrows(), step.n_outputs(), Order::RowMajor)
        })
    }

    pub fn outputs(&self, x: &Matrix) -> Result<Vec<f64>> {
        self.last().outputs(self.through(self.0.len() - 1, x)?)
    }
}

/// What a [`Plan`] learned.
#[derive(Clone, Debug)]
pub(super) struct Trained {
    pub steps: Steps,
    /// The parameter that was tuned, and its value.
    pub tuned: Option<(&'static str, f64)>,
    pub curves: Option<Curves>,
}

impl Evaluate for Trained {
    const MISSING: Missing = Missing::Allowed;

    fn input_schema(&self) -> &Schema {
        self.steps.0[0].schema()
    }

    fn n_outputs(&self) -> usize {
        self.steps.last().n_outputs()
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        if crate::AnyModel::steps_row(&self.steps.0, row, out).is_err() {
            out.fill(f64::INFINITY);
        }
    }

    fn evaluate_matrix(&self, x: &Matrix, out: &mut [f64]) -> Result<()> {
        self.steps.outputs(x).map(|outputs| out.copy_from_slice(&outputs))
    }
}

/// A recipe for a goal.
pub(super) struct Plan<'a> {
    pub recipe: &'a Recipe,
    pub goal: &'a Goal,
    pub monitor: Monitor,
}

/// The rows of one fit, with the columns as its algorithm needs them.
#[derive(Clone, Copy)]
pub(super) struct Sample<'a> {
    pub x: &'a Matrix<'a>,
    pub rows: &'a [Row],
    pub weights: Option<&'a [f64]>,
}

impl Fit<Row> for Plan<'_> {
    type Model = Trained;

    fn fit_checked(&self, x: &Matrix, rows: &[Row], weights: &Weights) -> Result<Trained> {
        let (mut steps, x) = match self.recipe.algorithm.grows_trees() {
            true => (Steps(Vec::new()), x.as_matrix()?),
            false => Steps::prepare(x, weights, true, &self.monitor)?,
        };
        let mut weights = weights.clone();
        if self.recipe.given.balanced {
            let (classes, y) = Classes::encode(&self.goal.labels(rows), &weights)?;
            weights = ClassWeight::Balanced.apply(&classes, &y, &weights)?;
        }
        let mut trained = self.learn(Sample { x: &x, rows, weights: weights.as_slice() })?;
        steps.0.append(&mut trained.steps.0);
        Ok(Trained { steps, ..trained })
    }
}

/// Applies each given option to the settings' method of the same name.
macro_rules! with_given {
    ($plan:ident, $settings:expr; $($option:ident),+) => {{
        let mut settings = $settings.seed($plan.goal.seed).monitor($plan.monitor.clone());
        $(if let Some(value) = $plan.recipe.given.$option {
            settings = settings.$option(value);
        })+
        settings
    }};
}

impl Plan<'_> {
    fn learn(&self, on: Sample) -> Result<Trained> {
        let (given, algorithm) = (&self.recipe.given, self.recipe.algorithm);
        let (mut tuned, mut curves) = (None, None);
        let model = match algorithm {
            Algorithm::Linear => {
                self.regress(LinearRegression::new().monitor(self.monitor.clone()), on)
            }
            Algorithm::Ridge => self.ridge(on, &mut tuned).map(AnyModel::from),
            Algorithm::Lasso => self.lasso(on, &mut tuned).map(AnyModel::from),
            Algorithm::Logistic => {
                let settings = LogisticRegression::new().standardize(true);
                let settings = settings.l1_ratio(given.l1_ratio.unwrap_or(0.0));
                let c = given.c.map_or_else(|| self.tune_c(&settings, on, &mut tuned), Ok)?;
                self.classify(settings.c(c).monitor(self.monitor.clone()), on)
            }
            Algorithm::Tree => self.tree(on, &mut tuned),
            Algorithm::Forest => self.forest(on),
            Algorithm::Boosting => {
                let rounds = match given.n_estimators {
                    Some(rounds) => rounds,
                    None => self.tune_rounds(on, &mut tuned, &mut curves)?,
                };
                let (classifier, regressor) = self.boosters(rounds);
                self.either(classifier, regressor, on)
            }
        }?;
        Ok(Trained { steps: Steps(vec![model]), tuned, curves })
    }

    fn tree(&self, on: Sample, tuned: &mut Option<(&'static str, f64)>) -> Result<AnyModel> {
        let folds = (self.recipe.given.ccp_alpha.is_none() && on.rows.len() >= 10).then_some(5);
        let classifier = DecisionTreeClassifier::new().ccp_cv(folds);
        let regressor = DecisionTreeRegressor::new().ccp_cv(folds);
        let model = self.either(
            with_given!(self, classifier; max_depth, min_samples_leaf, ccp_alpha),
            with_given!(self, regressor; max_depth, min_samples_leaf, ccp_alpha),
            on,
        )?;
        let search = match &model {
            AnyModel::TreeClassifier(tree) => tree.pruning_search(),
            AnyModel::TreeRegressor(tree) => tree.pruning_search(),
            _ => None,
        };
        *tuned = search.map(|search| ("ccp_alpha", search.ccp_alpha()));
        Ok(model)
    }

    fn forest(&self, on: Sample) -> Result<AnyModel> {
        let share = self.recipe.given.max_features.map(MaxFeatures::Share);
        let classifier =
            RandomForestClassifier::new().max_features(share.unwrap_or(MaxFeatures::Sqrt));
        let regressor =
            RandomForestRegressor::new().max_features(share.unwrap_or(MaxFeatures::All));
        self.either(
            with_given!(self, classifier; max_depth, min_samples_leaf, n_estimators),
            with_given!(self, regressor; max_depth, min_samples_leaf, n_estimators),
            on,
        )
    }

    pub(super) fn boosters(&self, rounds: usize) -> (BoostingClassifier, BoostingRegressor) {
        let Given { max_features, learning_rate, .. } = self.recipe.given;
        let (share, rate) = (max_features.unwrap_or(1.0), learning_rate.unwrap_or(0.1));
        let classifier = BoostingClassifier::new().colsample_bynode(share).learning_rate(rate);
        let regressor = BoostingRegressor::new().colsample_bynode(share).learning_rate(rate);
        (
            with_given!(self, classifier.n_estimators(rounds); max_depth, subsample, reg_lambda),
            with_given!(self, regressor.n_estimators(rounds); max_depth, subsample, reg_lambda),
        )
    }

    fn either<M: Into<AnyModel>>(
        &self,
        classifier: impl for<'l> Fit<&'l crate::label::AnyLabel, Model = M>,
        regressor: impl Fit<f64, Model: Into<AnyModel>>,
        on: Sample,
    ) -> Result<AnyModel> {
        if self.goal.classifies() {
            self.classify(classifier, on)
        } else {
            self.regress(regressor, on)
        }
    }

    fn classify<M: Into<AnyModel>>(
        &self,
        settings: impl for<'l> Fit<&'l crate::label::AnyLabel, Model = M>,
        on: Sample,
    ) -> Result<AnyModel> {
        settings.fit_weighted(on.x, &self.goal.labels(on.rows), on.weights).map(Into::into)
    }

    fn regress(
        &self,
        settings: impl Fit<f64, Model: Into<AnyModel>>,
        on: Sample,
    ) -> Result<AnyModel> {
        settings.fit_weighted(on.x, &targets(on.rows), on.weights).map(Into::into)
    }
}
