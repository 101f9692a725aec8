//! Standard errors for unpenalised logistic regression.
//!
//! With many rows, a maximum-likelihood estimate is about normal, and its covariance is the inverse
//! of the summed loss's Hessian. Only differences between classes' scores can be estimated, so each
//! class is set against the first.

use std::fmt;

use tuidao_core::fit::checked_shapes;
use tuidao_core::label::{Class, Classes, Label};
use tuidao_core::linalg::Cholesky;
use tuidao_core::moments::Table;
use tuidao_core::optimize::Objective;
use tuidao_core::prelude::*;
use tuidao_core::simd::dot;
use tuidao_core::{Weights, check};

use super::held::Held;
use super::rows::Rows;
use super::solve::{prepare, priors};
use super::{LogisticModel, LogisticRegression};
use crate::affine::Affine;
use crate::summary::Test;
use crate::{Error, Result, Term};

/// Below this smallest eigenvalue of the scaled Hessian, standard errors have under four digits.
const COLLINEAR: f64 = 1e-12;

/// An unpenalised logistic regression with its tests. `Display` prints the tables.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LogisticSummary<C> {
    /// The fit.
    pub model: LogisticModel<C>,
    /// For each class but the first, the terms of its log odds against the first: the intercept,
    /// if there is one, and then each column.
    pub terms: Vec<Vec<Term>>,
    /// The log likelihood.
    pub log_likelihood: f64,
    /// McFadden's R²: the share by which the loss is below that of a model with no slopes.
    pub r2: f64,
    /// McFadden's R² with the log likelihood lowered by the number of terms.
    pub adjusted_r2: f64,
    test: Test,
}

impl LogisticRegression {
    /// Fits, and tests each coefficient. Intervals have the level `confidence`, such as 0.95.
    ///
    /// Weights count repeated rows. Fails if there is a penalty or a class weight, either of which
    /// biases the estimates, or if columns are collinear.
    pub fn summary<L: Label>(
        &self,
        x: impl AsMatrix,
        y: &[L],
        weights: Option<&[f64]>,
        confidence: f64,
    ) -> Result<LogisticSummary<L::Class>> {
        check::require(
            "C",
            self.c,
            self.c == f64::INFINITY,
            "infinite (no penalty) for a summary",
        )?;
        if self.class_weight != ClassWeight::Uniform {
            return Err(Error::parameter("class_weight", "must be left unset for a summary"));
        }
        let (test, model) =
            (Test::new(f64::INFINITY, confidence)?, self.fit_weighted(&x, y, weights)?);
        if !model.convergence().converged {
            return Err(Error::NotConverged(
                "the fit has not converged, so it has no summary; unset max_iter".into(),
            ));
        }
        let (x, weights) = checked_shapes(&x, weights)?;
        let (classes, y) = Classes::encode(y, &weights)?;
        let (terms, [loss, prior_loss]) =
            self.test_terms(&x, &y, &weights, classes.len(), model.scores(), test)?;
        let n_terms = terms.iter().map(Vec::len).sum::<usize>() as f64;
        let (r2, adjusted_r2) = (1.0 - loss / prior_loss, 1.0 - (loss + n_terms) / prior_loss);
        Ok(LogisticSummary { model, terms, log_likelihood: -loss, r2, adjusted_r2, test })
    }

    /// The terms, and the summed loss with and without the slopes.
    fn test_terms(
        &self,
        x: &Matrix,
        y: &[u32],
        weights: &Weights,
        n_classes: usize,
        scores: &[Affine],
        test: Test,
    ) -> Result<(Vec<Vec<Term>>, [f64; 2])> {
        let (mut likelihood, ..) = prepare(
            self,
            Rows::Held(Held::new(Table::new(x, weights), y, n_classes, &self.monitor)),
        )?;
        let (p, schema) = (x.ncols(), x.schema()?);
        let mut theta: Vec<f64> =
            scores.iter().flat_map(|score| likelihood.design.group(score)).collect();
        likelihood.refocus(&mut theta)?;
        let design = likelihood.design.clone();
        let losses = [likelihood.evaluate(&theta, &mut theta.clone())?, priors(&likelihood).1];

        let width = p + usize::from(self.fit_intercept);
        let mut columns = vec![(0..width).collect::<Vec<usize>>(); scores.len()];
        let (reference, others) =
            if n_classes == 2 { (None, scores) } else { (scores.first(), &scores[1..]) };
        columns[..scores.len() - others.len()].fill(Vec::new());
        let factor = Cholesky::new(likelihood.hessian(&columns)?)
            .filter(|factor| factor.smallest_eigenvalue() > COLLINEAR);
        let factor = factor.ok_or_else(|| {
            Error::input("some column is constant or a combination of others, so it has no standard error; drop it")
        })?;
        // The standard error of Σⱼ combination(j) θⱼ, within one class's group.
        let std_error = |class: usize, combination: &dyn Fn(usize) -> f64| {
            let mut v = vec![0.0; others.len() * width];
            (0..width).for_each(|j| v[class * width + j] = combination(j));
            factor.solve_lower(&mut v);
            (dot(&v, &v) / weights.total()).sqrt()
        };
        let terms = |(class, score): (usize, &Affine)| {
            let against =
                |value: &dyn Fn(&Affine) -> f64| value(score) - reference.map_or(0.0, value);
            let at_origin =
                |j: usize| if j < p { -design.centre[j] * design.gains[j] } else { 1.0 };
            let intercept = || {
                test.term(
                    "intercept".into(),
                    against(&|s| s.intercept),
                    std_error(class, &at_origin),
                )
            };
            let slope = |j: usize| {
                test.term(
                    schema.name(j),
                    against(&|s| s.coef[j]),
                    design.gains[j] * std_error(class, &|i| f64::from(i == j)),
                )
            };
            self.fit_intercept.then(intercept).into_iter().chain((0..p).map(slope)).collect()
        };
        Ok((
            others.iter().enumerate().map(terms).collect(),
            losses.map(|loss| loss * weights.total()),
        ))
    }
}

impl<C: Class> fmt::Display for LogisticSummary<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { log_likelihood, r2, adjusted_r2, .. } = self;
        write!(
            f,
            "Logistic regression: log likelihood {log_likelihood:.4}, McFadden's R² {r2:.4}, adjusted {adjusted_r2:.4}"
        )?;
        let classes = self.model.classes();
        for (class, terms) in classes[1..].iter().zip(&self.terms) {
            writeln!(f, "\nLog odds of {class} against {}", classes[0])?;
            self.test.write_table(f, terms)?;
        }
        Ok(())
    }
}
