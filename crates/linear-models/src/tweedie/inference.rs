//! Standard errors for unpenalised Poisson, gamma and Tweedie regression, as statsmodels' `GLM` has them.
//!
//! The model's own errors come from the expected Hessian, times the dispersion φ. That is 1 for Poisson
//! regression, and else Pearson's Σw(y − μ)²/μᵖ over the degrees of freedom. A sandwich takes the
//! observed Hessian, as it must hold where the model does not.

use std::fmt;
use std::ops::Range;

use tuidao_core::digits::{percent, rounded};
use tuidao_core::linalg::unpack_lower;
use tuidao_core::loss::{Link, Loss, Tweedie};
use tuidao_core::matrix::Missing;
use tuidao_core::model::fill_by_any_rows;
use tuidao_core::moments::Table;
use tuidao_core::prelude::*;
use tuidao_core::{Error, Result, blocks, check, memory};

use super::density::log_density;
use super::fit::Glm;
use super::model::GlmModel;
use crate::design::Design;
use crate::dummies::Dummies;
use crate::glm::hessian::CurvatureQuery;
use crate::glm::in_memory::{InMemory, Targets};
use crate::glm::information::Information;
use crate::summary::{
    Covariance, Distribution, Inference, RowScores, SummaryOptions, SummaryTable, Term, WaldTest,
    WeightType,
};

/// An unpenalised Poisson, gamma or Tweedie regression with its tests. `Display` prints the table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GlmSummary {
    /// The fit.
    pub model: GlmModel,
    /// The intercept, if there is one, and then each column or level.
    pub terms: Vec<Term>,
    /// The weighted sum of the rows' deviances.
    pub deviance: f64,
    /// The same for a model of only the intercept and the offsets.
    pub null_deviance: f64,
    /// The share of the null deviance that the model explains.
    pub r2: f64,
    /// The same with each deviance divided by its degrees of freedom.
    pub adjusted_r2: f64,
    /// The factor φ on the variance: 1 for Poisson regression, and else `pearson_dispersion`.
    pub dispersion: f64,
    /// Pearson's χ² over the degrees of freedom. Well above 1, it shows that counts are not Poisson.
    pub pearson_dispersion: f64,
    /// The number of observations less the number of terms.
    pub degrees_of_freedom: f64,
    /// The log likelihood, for the powers 0, 3 and from 1 to 2. Quasi-Poisson regression has none.
    pub log_likelihood: Option<f64>,
    /// Akaike's criterion: twice the number of terms, less twice the log likelihood.
    pub aic: Option<f64>,
    name: &'static str,
    method: String,
    test: WaldTest,
}

/// The raw score of each row of terms under `model`, with its offset.
fn raw_scores(model: &GlmModel, x: &Matrix, offsets: Option<&[f64]>) -> Result<Vec<f64>> {
    let mut z = memory::zeros(x.nrows())?;
    let function = model.linear().function();
    fill_by_any_rows(
        x,
        Missing::Refused,
        &mut z,
        |rows, out| {
            out.iter_mut().zip(rows.chunks(x.ncols())).for_each(|(z, row)| *z = function.at(row))
        },
        |row, out| {
            out[0] = function.at_sparse(row);
            Ok(())
        },
    )?;
    z.iter_mut().zip(offsets.unwrap_or_default()).for_each(|(z, offset)| *z += offset);
    Ok(z)
}

impl Glm<'_> {
    pub fn summary(&self, data: &TrainingData<f64>, options: SummaryOptions) -> Result<GlmSummary> {
        check::require("alpha", self.alpha, self.alpha == 0.0, "0 (no penalty) for a summary")?;
        let (y, weights, offsets, loss) = (data.y(), data.weights(), data.offsets(), self.loss);
        let inference = Inference::new(options, weights, data.grouping())?;
        let test = WaldTest::new(Distribution::Normal, options.confidence)?;
        let (_, x) = Dummies::for_summary(data.x(), weights, self.fit_intercept)?;
        let width = x.ncols() + usize::from(self.fit_intercept);
        let (n, degrees_of_freedom) =
            (inference.n_observations, inference.degrees_of_freedom(width)?);
        let (model, family) = self.fit_scaled(data)?;
        if !model.convergence().converged {
            let problem = "the fit has not converged, so it has no summary; unset max_iter";
            return Err(Error::NotConverged(problem.into()));
        }

        // Sampling weights are scaled to a mean of 1.
        let scale =
            if inference.weight_type == WeightType::Sampling { n / weights.total() } else { 1.0 };
        let sum = |term: &(dyn Fn(usize, f64) -> f64 + Sync)| {
            let block = |rows: Range<usize>| {
                Ok(rows
                    .filter(|&i| weights.get(i) > 0.0)
                    .map(|i| term(i, scale * weights.get(i)))
                    .sum())
            };
            blocks::summarise(y.len(), 1024, block, |a: f64, b| a + b)
        };
        let mean = |z: f64| if loss.link == Link::Identity { z } else { z.exp() };
        let deviance_at =
            |z: &[f64]| sum(&|i, w| w * Tweedie::deviance(loss.power, y[i], mean(z[i])));
        let (z, zeros) = (raw_scores(&model, &x, offsets)?, DMatrix::<f64>::zeros(y.len(), 1));
        let null =
            Self { fit_intercept: true, penalty_factors: None, warm_start: None, ..self.clone() };
        let null_scores =
            raw_scores(&null.fit(&data.with_xy(&zeros, y)?)?, &zeros.as_matrix()?, offsets)?;
        let (deviance, null_deviance) = (deviance_at(&z)?, deviance_at(&null_scores)?);
        let pearson = sum(&|i, w| w * (y[i] - mean(z[i])).powi(2) / mean(z[i]).powf(loss.power))?;
        let dispersion = if self.is_poisson { 1.0 } else { pearson / degrees_of_freedom };

        // The normal likelihood is at the φ that makes it greatest, as it is for least squares.
        let phi = if loss.is_squared_error() { deviance / n } else { dispersion };
        let log_likelihood = sum(&|i, w| {
            let is_precision = inference.weight_type == WeightType::Precision && !self.is_poisson;
            let (count, phi) = if is_precision { (1.0, phi / w) } else { (w, phi) };
            log_density(loss.power, y[i], mean(z[i]), phi)
                .map_or(f64::NAN, |density| count * density)
        })?;
        let is_quasi = loss.power == 1.0 && !self.is_poisson;
        let log_likelihood = Some(log_likelihood).filter(|value| value.is_finite() && !is_quasi);

        let rows = InMemory::new(
            Table::new(&x, weights),
            Targets::Values(y, family),
            offsets,
            self.monitor,
        );
        let curvature = |i: usize| match inference.is_sandwich() {
            _ if weights.get(i) == 0.0 => 0.0,
            true => loss.observed_curvature(y[i], z[i]),
            false => loss.expected_curvature(z[i]),
        };
        let names = model.term_names();
        let information =
            self.information(InMemory { total_weight: 1.0, ..rows }, &curvature, &names)?;
        let mut covariance = Covariance::Model { dispersion };
        if inference.is_sandwich() {
            let Information { design, columns, factor } = &information;
            let write = |i: usize, out: &mut [f64]| {
                design.write_scaled(x.rows(i..i + 1, &mut Vec::new()), 1.0, columns, out);
                [loss.derivatives(y[i], z[i]).0, curvature(i)].map(|term| weights.get(i) * term)
            };
            let whiten = |vectors: &mut [f64]| factor.solve_lower_each(vectors);
            let scores = RowScores { n_rows: y.len(), width, write: &write, whiten: &whiten };
            covariance = inference.sandwich(&scores, width, 1)?;
        }
        let function = std::slice::from_ref(model.linear().function());
        let unexplained = if null_deviance > 0.0 { deviance / null_deviance } else { 0.0 };
        Ok(GlmSummary {
            terms: information.terms(&covariance, function, &names, test)?.remove(0),
            model,
            deviance,
            null_deviance,
            r2: 1.0 - unexplained,
            adjusted_r2: 1.0 - unexplained * (n - 1.0) / degrees_of_freedom,
            dispersion,
            pearson_dispersion: pearson / degrees_of_freedom,
            degrees_of_freedom,
            log_likelihood,
            aic: log_likelihood.map(|value| 2.0 * (width as f64 - value)),
            name: self.name,
            method: inference.describe(),
            test,
        })
    }

    /// The Hessian of `rows` that have this `curvature`, which may be negative in some.
    fn information(
        &self,
        mut rows: InMemory,
        curvature: &dyn Fn(usize) -> f64,
        names: &[String],
    ) -> Result<Information> {
        let part = |sign: f64| {
            memory::collect((0..rows.x.nrows()).map(|i| (sign * curvature(i)).max(0.0)))
        };
        let (positive, negative) = (part(1.0)?, part(-1.0)?);
        rows.cache = positive;
        let no_penalty = vec![0.0; names.len()];
        let design = Design::new(
            rows.hessian_weighted_columns()?.moments()?,
            self.fit_intercept,
            &no_penalty,
        );
        let columns = Vec::from_iter(0..names.len() + usize::from(self.fit_intercept));
        let query = CurvatureQuery::Hessian(vec![columns.clone()]);
        let mut hessian = unpack_lower(&rows.curvature_sum(&design, &query)?, columns.len());
        if negative.iter().any(|&h| h > 0.0) {
            rows.cache = negative;
            hessian -= unpack_lower(&rows.curvature_sum(&design, &query)?, columns.len());
        }
        Information::new(design, columns, &hessian, names, self.monitor)
    }
}

impl GlmSummary {
    /// What `Display` prints, in parts.
    pub fn table(&self) -> SummaryTable {
        let (Tweedie { power, link }, linear) = (self.model.family(), self.model.linear());
        let power = if self.name == "Tweedie" { format!("power {power}, ") } else { String::new() };
        let link = if link == Link::Identity { "identity" } else { "log" };
        let aic = self.aic.map_or(String::new(), |aic| format!(", AIC {aic:.1}"));
        let [deviance, freedom] =
            [self.deviance, self.degrees_of_freedom].map(|value| rounded(value, 6));
        let mut dispersion = rounded(self.dispersion, 4);
        if self.dispersion != self.pearson_dispersion {
            dispersion +=
                &format!(" (Pearson's estimate is {})", rounded(self.pearson_dispersion, 4));
        }
        let heading = vec![
            format!(
                "{} regression, {power}{link} link: {} of the deviance explained{aic}",
                self.name,
                percent(self.r2)
            ),
            format!("Deviance {deviance} on {freedom} degrees of freedom, dispersion {dispersion}"),
            self.method.clone(),
        ];
        SummaryTable::new(heading, &linear.dummies().references(linear.schema()), self.test)
            .with_terms(None, &self.terms)
    }
}

impl fmt::Display for GlmSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.table().fmt(f)
    }
}
