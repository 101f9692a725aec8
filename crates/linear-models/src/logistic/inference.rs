//! Standard errors for unpenalised logistic regression.
//!
//! With many rows, a maximum-likelihood estimate is about normal, and its covariance is the inverse
//! of the summed loss's Hessian. Only differences between classes' scores can be estimated, so each
//! class is set against the first.
//!
//! That holds for frequency weights. Under precision weights the covariance is multiplied by Pearson's
//! dispersion, as in a quasi-binomial model. Sampling weights take the sandwich covariance times
//! n/(n − 1), as survey software does.

use std::fmt;

use tuidao_core::fit::checked_shapes;
use tuidao_core::label::{Class, Label};
use tuidao_core::linalg::Cholesky;
use tuidao_core::model::Evaluate;
use tuidao_core::moments::Table;
use tuidao_core::optimize::Objective;
use tuidao_core::prelude::*;
use tuidao_core::{Error, Result, blocks, check};

use super::backend::LogisticBackend;
use super::classes::ActiveClasses;
use super::in_memory::InMemory;
use super::model::LogisticModel;
use super::objective::PenalisedLoss;
use super::settings::LogisticRegression;
use crate::affine::Affine;
use crate::design::Design;
use crate::summary::{Covariance, Distribution, Term, WaldTest, WeightType};

/// Below this smallest eigenvalue of the scaled Hessian, standard errors have under four digits.
const COLLINEAR: f64 = 1e-12;

/// An unpenalised logistic regression with its tests. `Display` prints the tables.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LogisticSummary<C> {
    /// The fit.
    pub model: LogisticModel<C>,
    /// The classes that have weight, which are those that are tested.
    pub classes: Vec<C>,
    /// For each of them but the first, the terms of its log odds against the first: the intercept,
    /// if there is one, and then each column.
    pub terms: Vec<Vec<Term>>,
    /// The log likelihood. Weights that are not frequencies are scaled to a mean of 1 for it.
    pub log_likelihood: f64,
    /// McFadden's R²: the share by which the loss is below that of a model with no slopes.
    pub r2: f64,
    /// McFadden's R² with the log likelihood lowered by the number of terms.
    pub adjusted_r2: f64,
    weight_type: WeightType,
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
        check::require(
            "C",
            self.c,
            self.c == f64::INFINITY,
            "infinite (no penalty) for a summary",
        )?;
        let (x, row_weights) = checked_shapes(&x, weights)?;
        x.check_covariance_fits()?;
        let weight_type = WeightType::resolve(weight_type.into(), &row_weights)?;
        if self.class_weight != ClassWeight::Uniform && weight_type != WeightType::Sampling {
            let problem = "must be left unset for a summary, unless weight_type is \"sampling\"";
            return Err(Error::parameter("class_weight", problem));
        }
        let test = WaldTest::new(Distribution::Normal, confidence)?;
        let model = self.fit_weighted(&x, y, weights)?;
        if !model.convergence().converged {
            let problem = "the fit has not converged, so it has no summary; unset max_iter";
            return Err(Error::NotConverged(problem.into()));
        }

        let mut y = model.classes().indices(y)?;
        let weights = self.class_weight.apply(model.classes(), &y, &row_weights)?;
        let active = ActiveClasses::renumber(&mut y, model.classes().len(), &weights);
        if active.len() < 2 {
            return Err(Error::input("only one class has weight, so there are no odds to test"));
        }
        let rows = InMemory::new(Table::new(&x, &weights), &y, active.len(), &self.monitor);
        let probabilities = |row: &[f64]| {
            let mut all = vec![0.0; model.n_outputs()];
            model.evaluate_row(row, &mut all);
            split::select(&all, active.indices())
        };
        let scores = active.select_scores(model.scores());
        let estimate = Estimate::new(self, rows, scores, weight_type, &probabilities)?;
        let terms = estimate.terms(model.schema(), test)?;

        let n = weight_type.n_observations(&weights);
        let (loss, null_loss) = (n * estimate.loss, n * estimate.null_loss);
        let n_terms = terms.iter().map(Vec::len).sum::<usize>() as f64;
        Ok(LogisticSummary {
            classes: split::select(model.classes(), active.indices()),
            model,
            terms,
            log_likelihood: -loss,
            r2: 1.0 - loss / null_loss,
            adjusted_r2: 1.0 - (loss + n_terms) / null_loss,
            weight_type,
            test,
        })
    }
}

/// The active classes' probabilities for a row.
type Probabilities<'a> = dyn Fn(&[f64]) -> Vec<f64> + Sync + 'a;

/// The log odds of each class against the first, with the covariance of their θ.
struct Estimate {
    log_odds: Vec<Affine>,
    design: Design,
    /// The values of θ for one class.
    width: usize,
    /// The Hessian of the mean loss.
    factor: Cholesky,
    covariance: Covariance,
    /// The mean loss, with and without the slopes.
    loss: f64,
    null_loss: f64,
}

impl Estimate {
    fn new(
        settings: &LogisticRegression,
        rows: InMemory,
        scores: Vec<Affine>,
        weight_type: WeightType,
        probabilities: &Probabilities,
    ) -> Result<Self> {
        let mut objective = PenalisedLoss::new(settings, LogisticBackend::InMemory(rows.clone()))?;
        let mut theta: Vec<f64> =
            scores.iter().flat_map(|score| objective.design.theta_of(score)).collect();
        objective.restandardise(&mut theta)?;
        let (loss, null_loss) =
            (objective.evaluate(&theta, &mut theta.clone())?, objective.null_model().loss);

        let width = rows.x.ncols() + usize::from(settings.fit_intercept);
        let columns: Vec<usize> = (0..width).collect();
        let (mut free, mut log_odds) = (vec![columns.clone(); scores.len()], scores);
        if log_odds.len() > 1 {
            free[0].clear();
            log_odds = log_odds[1..].iter().map(|score| score.plus(-1.0, &log_odds[0])).collect();
        }
        let factor = Cholesky::new(objective.hessian(&free)?, &settings.monitor)?;
        let factor =
            factor.filter(|factor| factor.smallest_eigenvalue() > COLLINEAR).ok_or_else(|| {
                Error::input("some column is constant or a combination of others")
                    .with_remedy("it has no standard error, so drop it")
            })?;

        let (design, n) = (objective.design, weight_type.n_observations(rows.weights));
        let covariance = match weight_type {
            WeightType::Frequency => Covariance::Model { dispersion: 1.0 / n },
            WeightType::Precision => {
                let freedom = log_odds.len() as f64 * (n - width as f64);
                Covariance::Model {
                    dispersion: mean_pearson_square(&rows, probabilities)? / freedom,
                }
            }
            WeightType::Sampling => Covariance::sandwich(
                rows.y.len(),
                log_odds.len() * width,
                n / (n - 1.0),
                |i, gradient| {
                    let scratch = &mut Vec::new();
                    let row = rows.x.rows::<f64>(i..i + 1, scratch);
                    let p = probabilities(row);
                    for (class, out) in (1..).zip(gradient.chunks_exact_mut(width)) {
                        let residual = p[class] - f64::from(rows.y[i] as usize == class);
                        design.write_scaled(row, rows.share(i) * residual, &columns, out);
                    }
                    factor.solve_lower(gradient);
                },
            )?,
        };
        Ok(Self { log_odds, design, width, factor, covariance, loss, null_loss })
    }

    /// The standard error of Σⱼ `combination(j)` θⱼ, within one class's values.
    fn std_error(&self, class: usize, combination: impl Fn(usize) -> f64) -> Result<f64> {
        let mut v = vec![0.0; self.log_odds.len() * self.width];
        (0..self.width).for_each(|j| v[class * self.width + j] = combination(j));
        self.factor.solve_lower(&mut v);
        Monitor::poll_thread().map(|()| self.covariance.variance(&v).sqrt())
    }

    fn terms(&self, schema: &Schema, test: WaldTest) -> Result<Vec<Vec<Term>>> {
        let (Design { centre, inverse_scales, .. }, p) = (&self.design, schema.n_columns());
        let of_class = |(class, score): (usize, &Affine)| {
            let mut terms = Vec::new();
            if self.width > p {
                let at_origin = |j: usize| if j < p { -centre[j] * inverse_scales[j] } else { 1.0 };
                terms.push(test.term(
                    "intercept".into(),
                    score.intercept,
                    self.std_error(class, at_origin)?,
                ));
            }
            for (j, &coef) in score.coef.iter().enumerate() {
                let std_error = inverse_scales[j] * self.std_error(class, |i| f64::from(i == j))?;
                terms.push(test.term(schema.name(j), coef, std_error));
            }
            Ok(terms)
        };
        self.log_odds.iter().enumerate().map(of_class).collect()
    }
}

/// The weighted mean of Pearson's Σₖ ([y = k] − pₖ)² / pₖ, which for a row is (1 − p_y) / p_y.
fn mean_pearson_square(rows: &InMemory, probabilities: &Probabilities) -> Result<f64> {
    let square = |i: usize| {
        let p = probabilities(rows.x.rows(i..i + 1, &mut Vec::new()))[rows.y[i] as usize];
        rows.share(i) * (1.0 - p) / p
    };
    let block = |range: std::ops::Range<usize>| {
        Ok(range.filter(|&i| rows.share(i) > 0.0).map(square).sum())
    };
    blocks::summarise(rows.y.len(), 1024, block, |a: f64, b| a + b)
}

impl<C: Class> fmt::Display for LogisticSummary<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { log_likelihood, r2, adjusted_r2, .. } = self;
        write!(
            f,
            "Logistic regression: log likelihood {log_likelihood:.4}, McFadden's R² {r2:.4}, adjusted {adjusted_r2:.4}{}",
            self.weight_type.note()
        )?;
        let classes = &self.classes;
        for (class, terms) in classes[1..].iter().zip(&self.terms) {
            writeln!(f, "\nLog odds of {class} against {}", classes[0])?;
            self.test.write_table(f, terms)?;
        }
        Ok(())
    }
}
