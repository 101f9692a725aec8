//! Standard errors and intervals for least squares.
//!
//! If y = b + xᵀβ + noise, with independent noise of variance σ², then the estimate is linear in the
//! noise and has the covariance σ²(XᵀX)⁻¹, for centred X. The fitted value at a point x has the
//! variance σ²(1/n + (x − x̄)ᵀ(XᵀX)⁻¹(x − x̄)); the intercept is the case x = 0, and a new observation
//! adds σ². With σ² estimated from the residuals, each error over its standard error follows
//! Student's t. XᵀX is taken from the QR factor, so ill-conditioned columns keep their digits.
//!
//! With weights, XᵀX is XᵀWX and 1/n is 1/Σw. Frequency and precision weights differ only in the n from
//! which σ² is estimated. Sampling weights take the sandwich covariance, as HC1.

use std::fmt;

use tuidao_core::fit::{self, checked_shapes};
use tuidao_core::linalg::{Cholesky, Scatter};
use tuidao_core::matrix::{Float, Order};
use tuidao_core::moments::Table;
use tuidao_core::prelude::*;
use tuidao_core::stream::GramSource;
use tuidao_core::{Error, Result, blocks, check, memory};

use super::refine::residuals;
use super::settings::LinearRegression;
use super::tall::NormalEquations;
use crate::affine::Affine;
use crate::model::LinearModel;
use crate::summary::{Covariance, Distribution, Term, WaldTest, WeightType};
use crate::vectors::expand;

/// A least-squares fit with its tests and intervals. `Display` prints the table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LeastSquaresSummary {
    /// The fit.
    pub model: LinearModel,
    /// The intercept, if there is one, and then each column.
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
    /// Writes the coordinates of the fitted value at the point whose columns are `x(j)`.
    fn write_point(&self, x: impl Fn(usize) -> f64, out: &mut [f64]) {
        let (slopes, intercept) = out.split_at_mut(self.order.len());
        slopes.iter_mut().zip(&self.order).for_each(|(out, &j)| *out = x(j) - self.centre[j]);
        self.factor.solve_lower(slopes);
        intercept[0] = self.intercept;
    }

    fn point(&self, x: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut out = vec![0.0; self.order.len() + 1];
        self.write_point(x, &mut out);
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
        let (x, weights) = checked_shapes(&x, weights)?;
        check::one_per_row("y", y.len(), x.nrows())?;
        let weight_type = WeightType::resolve(weight_type.into(), &weights)?;
        let table = Table { x: &x, targets: &[&fit::targets(y)?], weights: &weights };
        self.summarise(&table, weight_type, confidence)
            .map_err(|error| error.with_column_names(x.names()))
    }

    fn summarise(
        &self,
        table: &Table,
        weight_type: WeightType,
        confidence: f64,
    ) -> Result<LeastSquaresSummary> {
        let (settings, Table { x, weights, .. }) = (self.to_ridge(), *table);
        x.check_numbers()?;
        x.check_covariance_fits()?;
        check::require("positive", settings.positive, !settings.positive, "false for a summary")?;
        let (schema, p, total_weight) = (x.schema()?, x.ncols(), weights.total());
        let (n, intercepts) =
            (weight_type.n_observations(weights), f64::from(settings.fit_intercept));
        let degrees_of_freedom = n - p as f64 - intercepts;
        if degrees_of_freedom <= 0.0 || weights.n_positive() < p {
            return Err(Error::input(format!(
                "a summary needs more rows than terms, but there are {n} rows for {p} columns"
            )));
        }
        let test = WaldTest::new(Distribution::Student(degrees_of_freedom), confidence)?;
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
        let mut noise_variance = unexplained / degrees_of_freedom;
        let mut covariance = Covariance::Model { dispersion: noise_variance };
        if weight_type == WeightType::Sampling {
            noise_variance *= n / total_weight;
            covariance =
                Covariance::sandwich(x.nrows(), p + 1, n / degrees_of_freedom, |i, score| {
                    whitening.write_point(|j| x.get(i, j), score);
                    score.iter_mut().for_each(|value| *value *= weights.get(i) * residuals[i]);
                })?;
        }

        let mut terms = Vec::new();
        if settings.fit_intercept {
            let variance = covariance.variance(&whitening.point(|_| 0.0));
            terms.push(test.term("intercept".into(), function.intercept, variance.sqrt()));
        }
        for (j, &coef) in function.coef.iter().enumerate() {
            terms.push(test.term(
                schema.name(j),
                coef,
                covariance.variance(&whitening.slope(j)).sqrt(),
            ));
            settings.monitor.poll()?;
        }
        Ok(LeastSquaresSummary {
            model: LinearModel::new(schema, solution, self)?,
            terms,
            r2: 1.0 - unexplained_share,
            adjusted_r2: 1.0 - unexplained_share * (n - intercepts) / degrees_of_freedom,
            residual_std_error: noise_variance.sqrt(),
            degrees_of_freedom,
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
        let mut intervals = memory::filled(x.nrows(), (0.0, 0.0))?;
        blocks::fill(&mut intervals, 1, 256, |rows, out| {
            for (i, out) in rows.zip(out) {
                let of_fit = self.covariance.variance(&self.whitening.point(|j| x.get(i, j)));
                let of_noise = self.residual_std_error.powi(2) / weights.get(i);
                *out = self.test.interval(predictions[i], (of_fit + of_noise).sqrt());
            }
            Ok(())
        })?;
        Ok(intervals)
    }
}

impl fmt::Display for LeastSquaresSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { r2, adjusted_r2, residual_std_error: sigma, degrees_of_freedom, .. } = self;
        writeln!(f, "Least squares: R² {r2:.4}, adjusted {adjusted_r2:.4}")?;
        writeln!(
            f,
            "Residual standard error {sigma:.4e} on {degrees_of_freedom} degrees of freedom{}",
            self.weight_type.note()
        )?;
        self.test.write_table(f, &self.terms)
    }
}
