//! Standard errors and intervals for least squares.
//!
//! If y = b + xᵀβ + noise, with independent noise of variance σ², then the estimate is linear in the
//! noise and has the covariance σ²(XᵀX)⁻¹, for centred X. The fitted value at a point x has the
//! variance σ²(1/n + (x − x̄)ᵀ(XᵀX)⁻¹(x − x̄)); the intercept is the case x = 0, and a new observation
//! adds σ². With σ² estimated from the residuals, each error over its standard error follows
//! Student's t. XᵀX is taken from the QR factor, so ill-conditioned columns keep their digits.
//!
//! With weights, XᵀX is XᵀWX and 1/n is 1/Σw. Frequency and precision weights differ only in the n from
//! which σ² is estimated. Sampling weights take the sandwich covariance, as HC1. As in statsmodels, a
//! robust `cov_type` is tested against the normal distribution.

use std::f64::consts::TAU;
use std::fmt;

use tuidao_core::digits::rounded;
use tuidao_core::fit;
use tuidao_core::linalg::{Cholesky, Scatter};
use tuidao_core::matrix::{Float, Order};
use tuidao_core::moments::Table;
use tuidao_core::prelude::*;
use tuidao_core::settings::SavedSettings;
use tuidao_core::stream::GramSource;
use tuidao_core::{Error, Result, blocks, check, memory};

use super::refine::residuals;
use super::settings::LinearRegression;
use super::tall::NormalEquations;
use crate::affine::Affine;
use crate::dummies::Dummies;
use crate::model::LinearModel;
use crate::summary::{
    Covariance, Distribution, Inference, RowScores, SummaryOptions, SummaryTable, Term, WaldTest,
    WeightType,
};
use crate::vectors::expand;

/// A least-squares fit with its tests and intervals. `Display` prints the table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LeastSquaresSummary {
    /// The fit.
    pub model: LinearModel,
    /// The intercept, if there is one, and then each column or level.
    pub terms: Vec<Term>,
    /// R², around the mean of y if there is an intercept and around 0 if not.
    pub r2: f64,
    /// R² with each sum of squares divided by its degrees of freedom.
    pub adjusted_r2: f64,
    /// The estimate of the noise's standard deviation σ. Under precision weights it is that of a row
    /// of weight 1.
    pub residual_std_error: f64,
    /// The number of observations less the number of terms.
    pub degrees_of_freedom: f64,
    /// The weighted sum of the squared residuals.
    pub deviance: f64,
    /// The estimate of σ².
    pub dispersion: f64,
    /// The normal log likelihood, at the σ that makes it greatest.
    pub log_likelihood: f64,
    /// Akaike's criterion: twice the number of terms, less twice the log likelihood.
    pub aic: f64,
    method: String,
    weight_type: WeightType,
    test: WaldTest,
    whitening: Whitening,
    covariance: Covariance,
}

/// Maps a combination of the slopes and the fit at the centre to coordinates in which XᵀWX is I.
#[derive(Clone, Debug)]
struct Whitening {
    factor: Cholesky,
    /// The columns, in the order of the factor.
    order: Vec<usize>,
    centre: Vec<f64>,
    /// 1/√Σw, or 0 if there is no intercept.
    intercept: f64,
}

impl Whitening {
    /// Writes the centred columns of a `row` in the order of the factor, and then a 1.
    fn write_centred(&self, row: &[f64], out: &mut [f64]) {
        out.iter_mut().zip(&self.order).for_each(|(out, &j)| *out = row[j] - self.centre[j]);
        out[self.order.len()] = 1.0;
    }

    /// Turns such vectors, one after another, into their coordinates.
    fn whiten(&self, vectors: &mut [f64]) {
        let p = self.order.len();
        let mut slopes = Vec::from_iter(vectors.chunks(p + 1).flat_map(|v| &v[..p]).copied());
        self.factor.solve_lower_each(&mut slopes);
        for (vector, slopes) in vectors.chunks_mut(p + 1).zip(slopes.chunks(p)) {
            vector[..p].copy_from_slice(slopes);
            vector[p] *= self.intercept;
        }
    }

    /// The coordinates of the fitted values at `rows`, which lie one after another.
    fn points(&self, rows: &[f64]) -> Vec<f64> {
        let p = self.order.len();
        let mut out = vec![0.0; rows.len() / p * (p + 1)];
        rows.chunks(p)
            .zip(out.chunks_mut(p + 1))
            .for_each(|(row, out)| self.write_centred(row, out));
        self.whiten(&mut out);
        out
    }

    fn slope(&self, column: usize) -> Vec<f64> {
        let mut out: Vec<f64> = self.order.iter().map(|&j| f64::from(j == column)).collect();
        self.factor.solve_lower(&mut out);
        out.push(0.0);
        out
    }
}

impl LinearRegression {
    /// Fits, and tests each coefficient. Intervals have the level `confidence`, such as 0.95.
    ///
    /// `weights` may be 0 and 1; for others, use [`summary_weighted`](Self::summary_weighted). Fails if
    /// a column is a combination of the others, or if there are no more rows than terms.
    ///
    /// ```
    /// use tuidao_linear_models::LinearRegression;
    ///
    /// let x = [[1.0], [2.0], [3.0], [4.0], [5.0]];
    /// let summary = LinearRegression::new().summary(&x, &[2.1, 3.9, 6.2, 7.8, 10.1], None, 0.95)?;
    /// assert!(summary.terms[1].p_value < 0.001);
    /// println!("{summary}");
    /// # Ok::<(), tuidao_linear_models::Error>(())
    /// ```
    pub fn summary<T: Float>(
        &self,
        x: impl AsMatrix,
        y: &[T],
        weights: Option<&[f64]>,
        confidence: f64,
    ) -> Result<LeastSquaresSummary> {
        self.summary_weighted(x, y, weights, None, confidence)
    }

    /// The [`summary`](Self::summary) under weights of any size, whose meaning is `weight_type`.
    ///
    /// It also fails if a weight is neither 0 nor 1 and there is no `weight_type`.
    ///
    /// ```
    /// use tuidao_linear_models::{LinearRegression, WeightType};
    ///
    /// let (x, y) = ([[1.0], [2.0], [3.0], [4.0]], [2.0, 1.0, 4.0, 2.0]);
    /// let people = [900.0, 1500.0, 1200.0, 700.0];
    /// let survey = LinearRegression::new().summary_weighted(x, &y, Some(&people), WeightType::Sampling, 0.95)?;
    /// assert!(survey.terms[1].p_value > 0.1);
    /// # Ok::<(), tuidao_linear_models::Error>(())
    /// ```
    pub fn summary_weighted<T: Float>(
        &self,
        x: impl AsMatrix,
        y: &[T],
        weights: Option<&[f64]>,
        weight_type: impl Into<Option<WeightType>>,
        confidence: f64,
    ) -> Result<LeastSquaresSummary> {
        let options = SummaryOptions::new().weight_type(weight_type).confidence(confidence);
        self.summary_with(&TrainingData::new(&x, y)?.with_weights(weights)?, options)
    }

    /// The [`summary`](Self::summary) with any [`SummaryOptions`], such as robust errors.
    pub fn summary_with<T: Float>(
        &self,
        data: &TrainingData<T>,
        options: SummaryOptions,
    ) -> Result<LeastSquaresSummary> {
        let (x, y, weights) = data.without_offsets()?;
        let inference = Inference::new(options, weights, data.grouping())?;
        let (dummies, terms) = Dummies::for_summary(x, weights, self.to_ridge().fit_intercept)?;
        let table = Table { x: &terms, targets: &[&fit::targets(y)?], weights };
        self.summarise(&table, (x.schema()?, dummies), &inference, options.confidence)
            .map_err(|error| error.with_column_names(terms.names()))
    }

    /// `table` has the terms that the dummies make of the columns.
    fn summarise(
        &self,
        table: &Table,
        (schema, dummies): (Schema, Dummies),
        inference: &Inference,
        confidence: f64,
    ) -> Result<LeastSquaresSummary> {
        let (settings, Table { x, weights, .. }) = (self.to_ridge(), *table);
        check::require("positive", settings.positive, !settings.positive, "false for a summary")?;
        let (p, total_weight, weight_type) = (x.ncols(), weights.total(), inference.weight_type);
        let (n, intercepts) = (inference.n_observations, f64::from(settings.fit_intercept));
        let n_terms = p + usize::from(settings.fit_intercept);
        let degrees_of_freedom = inference.degrees_of_freedom(n_terms)?;
        let distribution = match inference.cov_type.is_some() && inference.is_sandwich() {
            true => Distribution::Normal,
            false => Distribution::Student(degrees_of_freedom),
        };
        let test = WaldTest::new(distribution, confidence)?;
        let scatter = Scatter::of(table, &settings.monitor)?;
        let equations = NormalEquations::new(&settings, GramSource::InMemory(table), &scatter)?;
        let factorised = equations.by_qr()?;
        let in_basis = expand(&vec![1.0; p], &factorised.basis, p);
        if let Some(j) = in_basis.iter().rposition(|&flag| flag == 0.0) {
            let error =
                Error::input("x is constant or a combination of other columns").at_column(j);
            return Err(error.with_remedy("it has no standard error, so drop it"));
        }
        let solution = equations.finish(&factorised)?.remove(0);
        let (function, means) = (&solution.function, scatter.mean.values());
        let whitening = Whitening {
            factor: factorised.factor,
            order: factorised.basis,
            centre: means[..p].iter().map(|mean| intercepts * mean).collect(),
            intercept: intercepts / total_weight.sqrt(),
        };

        let residuals = exact_residuals(table, function, settings.fit_intercept)?;
        let unexplained: f64 =
            residuals.iter().enumerate().map(|(i, r)| weights.get(i) * r * r).sum();
        let total =
            scatter.matrix[(p, p)] + (1.0 - intercepts) * total_weight * means[p] * means[p];
        let unexplained_share = if total > 0.0 { unexplained / total } else { 0.0 };
        // Sampling weights are scaled to a mean of 1.
        let scale = if weight_type == WeightType::Sampling { n / total_weight } else { 1.0 };
        let dispersion = scale * unexplained / degrees_of_freedom;
        let mut covariance = Covariance::Model { dispersion };
        if inference.is_sandwich() {
            let write = |i: usize, out: &mut [f64]| {
                whitening.write_centred(x.rows(i..i + 1, &mut Vec::new()), out);
                [weights.get(i) * residuals[i], weights.get(i)]
            };
            let whiten = |vectors: &mut [f64]| whitening.whiten(vectors);
            let scores =
                RowScores { n_rows: x.nrows(), width: p + 1, write: &write, whiten: &whiten };
            covariance = inference.sandwich(&scores, n_terms, n_terms)?;
        }
        let mut log_likelihood = -0.5 * n * (1.0 + (TAU * scale * unexplained / n).ln());
        if weight_type == WeightType::Precision {
            let precisions = weights.as_slice().unwrap_or_default().iter().filter(|&&w| w > 0.0);
            log_likelihood += 0.5 * precisions.map(|w| w.ln()).sum::<f64>();
        }

        let mut terms = Vec::new();
        if settings.fit_intercept {
            let variance = covariance.variance(&whitening.points(&vec![0.0; p]));
            terms.push(test.term("intercept".into(), function.intercept, variance.sqrt()));
        }
        for (j, (&coef, name)) in function.coef.iter().zip(dummies.names(&schema)).enumerate() {
            terms.push(test.term(name, coef, covariance.variance(&whitening.slope(j)).sqrt()));
            settings.monitor.poll()?;
        }
        Ok(LeastSquaresSummary {
            model: LinearModel::of_terms(schema, dummies, solution, SavedSettings::of(self))?,
            terms,
            r2: 1.0 - unexplained_share,
            adjusted_r2: 1.0 - unexplained_share * (n - intercepts) / degrees_of_freedom,
            residual_std_error: dispersion.sqrt(),
            degrees_of_freedom,
            deviance: scale * unexplained,
            dispersion,
            log_likelihood,
            aic: 2.0 * (n_terms as f64 - log_likelihood),
            method: inference.describe(),
            weight_type,
            test,
            whitening,
            covariance,
        })
    }
}

/// Each row's residual. Taking out their mean removes the rounding error of a large intercept.
fn exact_residuals(table: &Table, function: &Affine, has_intercept: bool) -> Result<Vec<f64>> {
    let (p, mut r) = (table.x.ncols(), memory::zeros(table.x.nrows())?);
    blocks::fill(&mut r, 1, 256, |rows, out| {
        let scratch = &mut Vec::new();
        let tile = table.x.block(rows.clone(), 0..p, Order::ColumnMajor, scratch);
        let (high, low) =
            residuals(tile, &table.targets[0][rows], &function.coef, function.intercept);
        out.iter_mut().zip(high.iter().zip(low)).for_each(|(out, (high, low))| *out = high + low);
        Ok(())
    })?;
    let mean = if has_intercept { table.weights.mean(&r) } else { 0.0 };
    r.iter_mut().for_each(|r| *r -= mean);
    Ok(r)
}

impl LeastSquaresSummary {
    /// For each row, the range in which a new observation falls with the summary's confidence. Under
    /// precision weights, that observation has weight 1.
    ///
    /// Fails if the columns of `x` differ from those of the fit, or it holds NaN or infinity.
    pub fn prediction_intervals(&self, x: impl AsMatrix) -> Result<Vec<(f64, f64)>> {
        self.prediction_intervals_weighted(x, None)
    }

    /// The [`prediction_intervals`](Self::prediction_intervals) of observations of the given precisions.
    ///
    /// It also fails unless each is positive, and the summary is of [`WeightType::Precision`].
    pub fn prediction_intervals_weighted(
        &self,
        x: impl AsMatrix,
        weights: Option<&[f64]>,
    ) -> Result<Vec<(f64, f64)>> {
        let x = x.as_matrix_like(self.model.schema())?;
        if weights.is_some() && self.weight_type != WeightType::Precision {
            return Err(Error::parameter(
                "weight_type",
                "must be \"precision\" for new rows to have weights",
            ));
        }
        weights
            .into_iter()
            .flatten()
            .try_for_each(|&weight| check::positive("sample_weight", weight))?;
        let (weights, predictions) = (Weights::new(weights, x.nrows())?, self.model.predict(&x)?);
        let terms = self.model.dummies().expand(&x, &weights)?;
        let (x, mut intervals) =
            (terms.as_ref().unwrap_or(&x), memory::filled(x.nrows(), (0.0, 0.0))?);
        blocks::fill(&mut intervals, 1, 256, |rows, out| {
            let points = self.whitening.points(x.rows(rows.clone(), &mut Vec::new()));
            for ((i, out), point) in rows.zip(out).zip(points.chunks(x.ncols() + 1)) {
                let of_fit = self.covariance.variance(point);
                let of_noise = self.residual_std_error.powi(2) / weights.get(i);
                *out = self.test.interval(predictions[i], (of_fit + of_noise).sqrt());
            }
            Ok(())
        })?;
        Ok(intervals)
    }

    /// What `Display` prints, in parts.
    pub fn table(&self) -> SummaryTable {
        let Self { r2, adjusted_r2, aic, model, .. } = self;
        let (sigma, freedom) =
            (rounded(self.residual_std_error, 4), rounded(self.degrees_of_freedom, 6));
        let heading = vec![
            format!("Least squares: R² {r2:.4}, adjusted {adjusted_r2:.4}, AIC {aic:.1}"),
            format!("Residual standard error {sigma} on {freedom} degrees of freedom"),
            self.method.clone(),
        ];
        SummaryTable::new(heading, &model.dummies().references(model.schema()), self.test)
            .with_terms(None, &self.terms)
    }
}

impl fmt::Display for LeastSquaresSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.table().fmt(f)
    }
}
