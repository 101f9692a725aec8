//! Standard errors for unpenalised logistic regression.
//!
//! Only differences between classes' scores can be estimated, so each class is set against the first.
//!
//! The dispersion is 1 for frequency weights. Under precision weights it is Pearson's,
//! as in a quasi-binomial model. Sampling weights take the sandwich covariance times
//! n/(n − 1), as survey software does.

use std::fmt;

use tuidao_core::digits::rounded;
use tuidao_core::label::{Class, Label};
use tuidao_core::moments::Table;
use tuidao_core::optimize::Objective;
use tuidao_core::prelude::*;
use tuidao_core::{Error, Result, check};

use super::classes::ActiveClasses;
use super::model::LogisticModel;
use super::settings::LogisticRegression;
use crate::dummies::Dummies;
use crate::glm::backend::GlmBackend;
use crate::glm::in_memory::{InMemory, Targets};
use crate::glm::information::Information;
use crate::glm::objective::PenalisedLoss;
use crate::summary::{
    Covariance, Distribution, Inference, RowScores, SummaryOptions, SummaryTable, Term, WaldTest,
    WeightType,
};

/// An unpenalised logistic regression with its tests. `Display` prints the tables.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LogisticSummary<C> {
    /// The fit.
    pub model: LogisticModel<C>,
    /// The classes that have weight, which are those that are tested.
    pub classes: Vec<C>,
    /// For each of them but the first, the terms of its log odds against the first: the intercept,
    /// if there is one, and then each column or level.
    pub terms: Vec<Vec<Term>>,
    /// The log likelihood. Weights that are not frequencies are scaled to a mean of 1 for it.
    pub log_likelihood: f64,
    /// McFadden's R²: the share by which the loss is below that of a model with no slopes.
    pub r2: f64,
    /// McFadden's R² with the log likelihood lowered by the number of terms.
    pub adjusted_r2: f64,
    /// Minus twice the log likelihood.
    pub deviance: f64,
    /// 1, or under precision weights Pearson's estimate.
    pub dispersion: f64,
    /// Akaike's criterion: the deviance plus twice the number of terms.
    pub aic: f64,
    method: String,
    test: WaldTest,
}

impl LogisticRegression {
    /// Fits, and tests each coefficient. Intervals have the level `confidence`, such as 0.95.
    ///
    /// `weights` may be 0 and 1; for others, use [`summary_weighted`](Self::summary_weighted). Fails if
    /// there is a penalty, which biases the estimates, or a class weight, or if columns are collinear.
    pub fn summary<L: Label>(
        &self,
        x: impl AsMatrix,
        y: &[L],
        weights: Option<&[f64]>,
        confidence: f64,
    ) -> Result<LogisticSummary<L::Class>> {
        self.summary_weighted(x, y, weights, None, confidence)
    }

    /// The [`summary`](Self::summary) under weights of any size, whose meaning is `weight_type`.
    ///
    /// It also fails if a weight is neither 0 nor 1 and there is no `weight_type`. Class weights are
    /// taken under [`WeightType::Sampling`] alone, as they make rows stand for another population.
    pub fn summary_weighted<L: Label>(
        &self,
        x: impl AsMatrix,
        y: &[L],
        weights: Option<&[f64]>,
        weight_type: impl Into<Option<WeightType>>,
        confidence: f64,
    ) -> Result<LogisticSummary<L::Class>> {
        let options = SummaryOptions::new().weight_type(weight_type).confidence(confidence);
        self.summary_with(&TrainingData::new(&x, y)?.with_weights(weights)?, options)
    }

    /// The [`summary`](Self::summary) with any [`SummaryOptions`], of rows that may have offsets.
    ///
    /// HC2 and HC3 need two classes.
    pub fn summary_with<L: Label>(
        &self,
        data: &TrainingData<L>,
        options: SummaryOptions,
    ) -> Result<LogisticSummary<L::Class>> {
        check::require(
            "C",
            self.c,
            self.c == f64::INFINITY,
            "infinite (no penalty) for a summary",
        )?;
        let weight_type = WeightType::resolve(options.weight_type, data.weights())?;
        if self.class_weight != ClassWeight::Uniform && weight_type != WeightType::Sampling {
            let problem = "must be left unset for a summary, unless weight_type is \"sampling\"";
            return Err(Error::parameter("class_weight", problem));
        }
        let test = WaldTest::new(Distribution::Normal, options.confidence)?;
        let (schema, offsets) = (data.x().schema()?, data.offsets());
        let (dummies, x) = Dummies::for_summary(data.x(), data.weights(), self.fit_intercept)?;
        let fit = |x: &Matrix| {
            let model = self.fit_data(&data.with_xy(x, data.y())?);
            let model = model.map_err(|error| error.with_column_names(x.names()))?;
            let problem = "the fit has not converged, so it has no summary; unset max_iter";
            model
                .convergence()
                .converged
                .then_some(model)
                .ok_or(Error::NotConverged(problem.into()))
        };
        let model = fit(&x)?;
        let mut y = model.classes().indices(data.y())?;
        let weights = self.class_weight.apply(model.classes(), &y, data.weights())?;
        let active = ActiveClasses::renumber(&mut y, model.classes().len(), &weights);
        if active.len() < 2 {
            return Err(Error::input("only one class has weight, so there are no odds to test"));
        }
        let inference =
            Inference::new(options.weight_type(weight_type), &weights, data.grouping())?;
        if active.len() > 2 && inference.needs_leverages() {
            return Err(Error::parameter(
                "cov_type",
                "cannot be HC2 or HC3 with more than two classes",
            ));
        }
        let probabilities = |model: &LogisticModel<L::Class>, x: &Matrix| match offsets {
            Some(offsets) => model.outputs_with_offsets(x, offsets),
            None => model.outputs(x),
        };
        let (all, n_classes) = (probabilities(&model, &x)?, model.classes().len());
        let p = |i: usize, class: usize| all[i * n_classes + active.indices()[class]];

        let targets = Targets::Classes(&y, active.len());
        let rows = InMemory::new(Table::new(&x, &weights), targets, offsets, &self.monitor);
        let (mut log_odds, settings) =
            (active.select_scores(model.scores()), self.for_solver(weights.total()));
        let mut objective = PenalisedLoss::new(&settings, GlmBackend::InMemory(rows.clone()))?;
        let mut theta =
            Vec::from_iter(log_odds.iter().flat_map(|it| objective.design.theta_of(it)));
        objective.restandardise(&mut theta)?;
        let mean_over_rows = |term: &dyn Fn(usize) -> f64| -> f64 {
            (0..y.len()).filter(|&i| rows.share(i) > 0.0).map(|i| rows.share(i) * term(i)).sum()
        };
        let loss = objective.evaluate(&theta, &mut theta.clone())?;
        let null_loss = match objective.null_model().loss {
            Some(loss) => loss,
            None => {
                let zeros = DMatrix::<f64>::zeros(y.len(), 1);
                let null = probabilities(&fit(&zeros.as_matrix()?)?, &zeros.as_matrix()?)?;
                mean_over_rows(&|i| -null[2 * i + y[i] as usize].ln())
            }
        };

        let (names, width) = (dummies.names(&schema), x.ncols() + usize::from(self.fit_intercept));
        let mut free = vec![Vec::from_iter(0..width); log_odds.len()];
        if log_odds.len() > 1 {
            free[0].clear();
            log_odds = log_odds[1..].iter().map(|score| score.plus(-1.0, &log_odds[0])).collect();
        }
        let (hessian, n, n_terms) =
            (objective.hessian(&free)?, inference.n_observations, log_odds.len() * width);
        let information = Information::new(
            objective.design,
            (0..width).collect(),
            &hessian,
            &names,
            &self.monitor,
        )?;
        let mut dispersion = 1.0;
        if weight_type == WeightType::Precision {
            // Pearson's Σₖ ([y = k] − pₖ)² / pₖ is (1 − p_y) / p_y for a row.
            let pearson = mean_over_rows(&|i| 1.0 / p(i, y[i] as usize) - 1.0);
            dispersion = weights.total() * pearson
                / (log_odds.len() as f64 * inference.degrees_of_freedom(width)?);
        }
        let mut covariance = Covariance::Model { dispersion: dispersion / weights.total() };
        if inference.is_sandwich() {
            let Information { design, columns, factor } = &information;
            let write = |i: usize, out: &mut [f64]| {
                let scratch = &mut Vec::new();
                let (row, residual) =
                    (x.rows(i..i + 1, scratch), |k: usize| p(i, k) - f64::from(y[i] as usize == k));
                if log_odds.len() == 1 {
                    design.write_scaled(row, 1.0, columns, out);
                    return [rows.share(i) * residual(1), rows.share(i) * p(i, 0) * p(i, 1)];
                }
                for (class, out) in (1..).zip(out.chunks_exact_mut(width)) {
                    design.write_scaled(row, residual(class), columns, out);
                }
                [rows.share(i), f64::NAN]
            };
            let whiten = |vectors: &mut [f64]| factor.solve_lower_each(vectors);
            let scores =
                RowScores { n_rows: y.len(), width: n_terms, write: &write, whiten: &whiten };
            inference.degrees_of_freedom(n_terms)?;
            covariance = inference.sandwich(&scores, n_terms, 1)?;
        }
        let (loss, null_loss) = (n * loss, n * null_loss);
        Ok(LogisticSummary {
            classes: split::select(model.classes(), active.indices()),
            terms: information.terms(&covariance, &log_odds, &names, test)?,
            model: model.of_terms(schema, dummies)?,
            log_likelihood: -loss,
            r2: 1.0 - loss / null_loss,
            adjusted_r2: 1.0 - (loss + n_terms as f64) / null_loss,
            deviance: 2.0 * loss,
            dispersion,
            aic: 2.0 * (loss + n_terms as f64),
            method: inference.describe(),
            test,
        })
    }
}

impl<C: Class> LogisticSummary<C> {
    /// What `Display` prints, in parts.
    pub fn table(&self) -> SummaryTable {
        let Self { log_likelihood, r2, adjusted_r2, aic, classes, model, .. } = self;
        let (deviance, dispersion) = (rounded(self.deviance, 6), rounded(self.dispersion, 4));
        let heading = vec![
            format!(
                "Logistic regression: McFadden's R² {r2:.4}, adjusted {adjusted_r2:.4}, AIC {aic:.1}"
            ),
            format!(
                "Deviance {deviance}, log likelihood {log_likelihood:.2}, dispersion {dispersion}"
            ),
            self.method.clone(),
        ];
        let table =
            SummaryTable::new(heading, &model.dummies().references(model.schema()), self.test);
        classes[1..].iter().zip(&self.terms).fold(table, |table, (class, terms)| {
            table.with_terms(Some(format!("Log odds of {class} against {}", classes[0])), terms)
        })
    }
}

impl<C: Class> fmt::Display for LogisticSummary<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.table().fmt(f)
    }
}
