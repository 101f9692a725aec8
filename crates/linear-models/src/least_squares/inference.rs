//! Standard errors and intervals for least squares.
//!
//! If y = b + xᵀβ + noise, with independent noise of variance σ², then the estimate is linear in the
//! noise and has the covariance σ²(XᵀX)⁻¹, for centred X. The fitted value at a point x has the
//! variance σ²(1/n + (x − x̄)ᵀ(XᵀX)⁻¹(x − x̄)); the intercept is the case x = 0, and a new observation
//! adds σ². With σ² estimated from the residuals, each error over its standard error follows
//! Student's t. XᵀX is taken from the QR factor, so ill-conditioned columns keep their digits.

use std::fmt;

use tuidao_core::fit::{self, checked_shapes};
use tuidao_core::linalg::{Cholesky, Scatter};
use tuidao_core::matrix::{Float, Order};
use tuidao_core::moments::Table;
use tuidao_core::prelude::*;
use tuidao_core::simd::dot;
use tuidao_core::stream::Data;
use tuidao_core::{blocks, check};

use super::refine::residuals;
use super::tall::Problem;
use super::{LinearRegression, spread};
use crate::affine::Affine;
use crate::model::Fitted;
use crate::summary::Test;
use crate::{Error, LinearModel, Result, Term};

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
    /// The estimate of the noise's standard deviation σ.
    pub residual_std_error: f64,
    /// Σw less the number of terms.
    pub degrees_of_freedom: f64,
    test: Test,
    leverage: Leverage,
}

/// The variance of a fitted value, in units of σ².
#[derive(Clone, Debug)]
struct Leverage {
    factor: Cholesky,
    basis: Vec<usize>,
    centre: Vec<f64>,
    at_centre: f64,
}

impl Leverage {
    fn of_direction(&self, entry: impl Fn(usize) -> f64) -> f64 {
        let mut v: Vec<f64> = self.basis.iter().map(|&j| entry(j)).collect();
        self.factor.solve_lower(&mut v);
        dot(&v, &v)
    }

    fn at(&self, x: impl Fn(usize) -> f64) -> f64 {
        self.at_centre + self.of_direction(|j| x(j) - self.centre[j])
    }
}

impl LinearRegression {
    /// Fits, and tests each coefficient. Intervals have the level `confidence`, such as 0.95.
    ///
    /// Weights count repeated rows. Fails if a column is a combination of the others, or if there
    /// are no more rows than terms.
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
        let (x, weights) = checked_shapes(&x, weights)?;
        check::one_per_row("y", y.len(), x.nrows())?;
        self.summarise(
            &Table { x: &x, targets: &[&fit::targets(y)?], weights: &weights },
            confidence,
        )
    }

    fn summarise(&self, table: &Table, confidence: f64) -> Result<LeastSquaresSummary> {
        table.x.check_numbers()?;
        check::require(
            "positive",
            self.ridge.positive,
            !self.ridge.positive,
            "false for a summary",
        )?;
        let (schema, p, n) = (table.x.schema()?, table.x.ncols(), table.weights.total());
        let intercepts = f64::from(self.ridge.fit_intercept);
        let degrees_of_freedom = n - p as f64 - intercepts;
        if degrees_of_freedom <= 0.0 || table.weights.n_positive() < p {
            return Err(Error::input(format!(
                "a summary needs more rows than terms, but there are {n} rows for {p} columns"
            )));
        }
        let test = Test::new(degrees_of_freedom, confidence)?;
        let scatter = Scatter::of(table, &self.ridge.monitor)?;
        let problem = Problem::new(&self.ridge, Data::Rows(table), &scatter)?;
        let factorised = problem.by_qr()?;
        let in_basis = spread(&vec![1.0; p], &factorised.basis, p);
        if let Some(j) = in_basis.iter().rposition(|&flag| flag == 0.0) {
            return Err(Error::input(format!(
                "column {j} ({}) is constant or a combination of others, so it has no standard error; drop it",
                schema.name(j)
            )));
        }
        let function = problem.finish(&factorised)?.functions.remove(0);

        let means: Vec<f64> = scatter.mean.values();
        let unexplained = residual_squares(table, &function, self.ridge.fit_intercept)?;
        let total = scatter.matrix[(p, p)] + (1.0 - intercepts) * n * means[p] * means[p];
        let share = if total > 0.0 { unexplained / total } else { 0.0 };
        let sigma = (unexplained / degrees_of_freedom).sqrt();
        let centre = means[..p].iter().map(|mean| intercepts * mean).collect();
        let leverage = Leverage {
            factor: factorised.factor,
            basis: factorised.basis,
            centre,
            at_centre: intercepts / n,
        };

        let intercept = || {
            test.term("intercept".into(), function.intercept, sigma * leverage.at(|_| 0.0).sqrt())
        };
        let slope = |j| {
            test.term(
                schema.name(j),
                function.coef[j],
                sigma * leverage.of_direction(|i| f64::from(i == j)).sqrt(),
            )
        };
        let terms =
            self.ridge.fit_intercept.then(intercept).into_iter().chain((0..p).map(slope)).collect();
        Ok(LeastSquaresSummary {
            model: Fitted { rank: Some(p), ..Fitted::new(schema, function) }.into_model()?,
            terms,
            r2: 1.0 - share,
            adjusted_r2: 1.0 - share * (n - intercepts) / degrees_of_freedom,
            residual_std_error: sigma,
            degrees_of_freedom,
            test,
            leverage,
        })
    }
}

/// Σw r². Taking out the residuals' mean removes the rounding error of a large intercept.
fn residual_squares(table: &Table, function: &Affine, has_intercept: bool) -> Result<f64> {
    let (p, mut r) = (table.x.ncols(), vec![0.0; table.x.nrows()]);
    blocks::fill(&mut r, 1, 256, |rows, out| {
        let scratch = &mut Vec::new();
        let tile = table.x.block(rows.clone(), 0..p, Order::ColumnMajor, scratch);
        let (high, low) =
            residuals(tile, &table.targets[0][rows], &function.coef, function.intercept);
        out.iter_mut().zip(high.iter().zip(low)).for_each(|(out, (high, low))| *out = high + low);
        Ok(())
    })?;
    let mean = if has_intercept { table.weights.mean(&r) } else { 0.0 };
    Ok(r.iter().enumerate().map(|(i, r)| table.weights.get(i) * (r - mean).powi(2)).sum())
}

impl LeastSquaresSummary {
    /// For each row, the range in which a new observation falls with the summary's confidence.
    ///
    /// Fails if the columns of `x` differ from those of the fit, or it holds NaN or infinity.
    pub fn prediction_intervals(&self, x: impl AsMatrix) -> Result<Vec<(f64, f64)>> {
        let x = x.as_matrix()?;
        let interval = |(i, y): (usize, f64)| {
            let std_error =
                self.residual_std_error * (1.0 + self.leverage.at(|j| x.get(i, j))).sqrt();
            (y - self.test.critical * std_error, y + self.test.critical * std_error)
        };
        Ok(self.model.predict(&x)?.into_iter().enumerate().map(interval).collect())
    }
}

impl fmt::Display for LeastSquaresSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { r2, adjusted_r2, residual_std_error: sigma, degrees_of_freedom, .. } = self;
        writeln!(f, "Least squares: R² {r2:.4}, adjusted {adjusted_r2:.4}")?;
        writeln!(
            f,
            "Residual standard error {sigma:.4e} on {degrees_of_freedom} degrees of freedom"
        )?;
        self.test.write_table(f, &self.terms)
    }
}
