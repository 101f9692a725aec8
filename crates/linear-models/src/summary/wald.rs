//! What the summaries of least squares and logistic regression share: the meaning of weights, the
//! covariance of the estimates, and a table of Wald tests.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use statrs::function::beta::beta_reg;
use statrs::function::erf::erfc;
use tuidao_core::linalg::faer::Mat;
use tuidao_core::linalg::{Gram, mirror_lower};
use tuidao_core::simd::dot;
use tuidao_core::{Error, Monitor, Result, Weights, blocks, check};

/// What the weights of a summary stand for. The coefficients are the same for each; their errors are not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum WeightType {
    /// A weight counts identical observations, so there are Σw of them.
    Frequency,
    /// A row's noise has a variance in proportion to 1/w, as in weighted least squares. For logistic
    /// regression the factor is Pearson's dispersion, as in a quasi-binomial model.
    Precision,
    /// A row stands for w members of a population, as in a survey. The errors are Huber and White's
    /// sandwich estimates, which also hold where the noise is uneven.
    Sampling,
}

impl WeightType {
    /// The type that was `named`. Weights of 0 and 1 need none.
    pub(crate) fn resolve(named: Option<Self>, weights: &Weights) -> Result<Self> {
        let are_flags =
            || weights.as_slice().unwrap_or_default().iter().all(|&w| w == 0.0 || w == 1.0);
        named.or_else(|| are_flags().then_some(Self::Frequency)).ok_or_else(|| {
            Error::parameter(
                "weight_type",
                "must say what weights other than 0 and 1 stand for: \"frequency\" (counts of identical \
                 rows), \"precision\" (inverse variances) or \"sampling\" (survey weights)",
            )
        })
    }

    pub(crate) fn n_observations(self, weights: &Weights) -> f64 {
        if self == Self::Frequency { weights.total() } else { weights.n_positive() as f64 }
    }

    /// What a printed summary adds to its heading.
    pub(crate) fn note(self) -> &'static str {
        match self {
            Self::Frequency => "",
            Self::Precision => ", under precision weights",
            Self::Sampling => ", with sandwich errors",
        }
    }
}

/// The covariance of the estimates, in whitened coordinates: those in which the loss's Hessian is I.
#[derive(Clone, Debug)]
pub(crate) enum Covariance {
    /// The inverse Hessian, times this factor.
    Model { dispersion: f64 },
    /// H⁻¹(Σᵢ sᵢsᵢᵀ)H⁻¹, where sᵢ is a row's weighted gradient. As H is I, this is that sum.
    Sandwich(Mat<f64>),
}

impl Covariance {
    /// The sandwich of the whitened gradients that `write(row, out)` gives, times `correction`.
    pub fn sandwich(
        n_rows: usize,
        width: usize,
        correction: f64,
        write: impl Fn(usize, &mut [f64]) + Sync,
    ) -> Result<Self> {
        const TILE_ROWS: usize = 64;
        let block = |rows: Range<usize>| {
            let (mut sum, mut tile) = (Gram::new(width)?, vec![0.0; TILE_ROWS * width]);
            for rows in blocks::ranges(rows, TILE_ROWS) {
                let tile = &mut tile[..rows.len() * width];
                rows.zip(tile.chunks_exact_mut(width)).for_each(|(row, out)| write(row, out));
                sum.add(tile);
                Monitor::poll_thread()?;
            }
            Ok(sum)
        };
        let block_len = n_rows.div_ceil(16).max(16 * TILE_ROWS);
        let mut sum = blocks::summarise(n_rows, block_len, block, |a, b| a.merge(&b))?.lower()?;
        mirror_lower(&mut sum);
        sum *= correction;
        Ok(Self::Sandwich(sum))
    }

    /// The variance of the combination of estimates whose whitened coordinates are `v`.
    pub fn variance(&self, v: &[f64]) -> f64 {
        match self {
            Self::Model { dispersion } => dispersion * dot(v, v),
            Self::Sandwich(sum) => v
                .iter()
                .enumerate()
                .map(|(j, vj)| vj * dot(sum.col_as_slice(j), v))
                .sum::<f64>()
                .max(0.0),
        }
    }
}

/// One coefficient, with its test against 0.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Term {
    /// The column's name, or `intercept`.
    pub name: String,
    /// The estimate.
    pub coef: f64,
    /// Its standard error.
    pub std_error: f64,
    /// The estimate over its standard error: t for least squares, z for logistic regression.
    pub statistic: f64,
    /// The two-sided p-value.
    pub p_value: f64,
    /// The confidence interval.
    pub interval: (f64, f64),
}

/// How an estimate over its standard error is distributed, if the true value is 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Distribution {
    /// Student's t, with these degrees of freedom.
    Student(f64),
    Normal,
}

impl Distribution {
    /// P(|T| > |t|).
    fn p_value(self, t: f64) -> f64 {
        // Past this, the incomplete beta function loses more than Hill's normal approximation does.
        const MANY: f64 = 1e5;
        let z = match self {
            Self::Student(freedom) if freedom < MANY => {
                return beta_reg(freedom / 2.0, 0.5, freedom / (freedom + t * t));
            }
            Self::Student(freedom) => {
                let a = freedom - 0.5;
                let z = (a * (t * t / freedom).ln_1p()).sqrt();
                z * (1.0 + (z * z + 3.0) / (48.0 * a * a))
            }
            Self::Normal => t.abs(),
        };
        erfc(z / std::f64::consts::SQRT_2)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct WaldTest {
    distribution: Distribution,
    confidence: f64,
    /// The half-width of a confidence interval, in standard errors.
    critical: f64,
}

impl WaldTest {
    pub fn new(distribution: Distribution, confidence: f64) -> Result<Self> {
        let is_level = confidence > 0.0 && confidence < 1.0;
        check::require("confidence", confidence, is_level, "above 0 and below 1")?;
        // Positive floats are ordered as their bits are, so this bisection ends on neighbours. The
        // square of its upper bound is finite.
        let (mut low, mut high) = (0, 1e150f64.to_bits());
        while high - low > 1 {
            let middle = low + (high - low) / 2;
            let is_too_small = distribution.p_value(f64::from_bits(middle)) > 1.0 - confidence;
            *(if is_too_small { &mut low } else { &mut high }) = middle;
        }
        Ok(Self { distribution, confidence, critical: f64::from_bits(high) })
    }

    pub fn interval(&self, estimate: f64, std_error: f64) -> (f64, f64) {
        (estimate - self.critical * std_error, estimate + self.critical * std_error)
    }

    pub fn term(&self, name: String, coef: f64, std_error: f64) -> Term {
        let statistic = if coef == 0.0 { 0.0 } else { coef / std_error };
        let (p_value, interval) =
            (self.distribution.p_value(statistic), self.interval(coef, std_error));
        Term { name, coef, std_error, statistic, p_value, interval }
    }

    pub fn write_table(&self, f: &mut fmt::Formatter<'_>, terms: &[Term]) -> fmt::Result {
        let names: Vec<String> =
            terms.iter().map(|term| term.name.escape_debug().to_string()).collect();
        let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
        let letter = if self.distribution == Distribution::Normal { "z" } else { "t" };
        let interval = format!("{}% interval", 100.0 * self.confidence as f32);
        write!(
            f,
            "{:width$} {:>12} {:>12} {letter:>12} {:>12} {interval:>25}",
            "", "coef", "std error", "p"
        )?;
        for (name, term) in names.iter().zip(terms) {
            write!(f, "\n{name:width$}")?;
            for value in [
                term.coef,
                term.std_error,
                term.statistic,
                term.p_value,
                term.interval.0,
                term.interval.1,
            ] {
                if value == 0.0 || (0.01..1e6).contains(&value.abs()) {
                    write!(f, " {value:>12.4}")?;
                } else {
                    write!(f, " {value:>12.3e}")?;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn critical_values_are_those_of_scipy() {
        for (freedom, expected) in [
            (1.0, 12.70620473617),
            (7.5, 2.33303962686),
            (500.0, 1.96471983747),
            (99e3, 1.95998794716),
            (1e5, 1.95998770753),
            (1e8, 1.95996400826),
        ] {
            let found = WaldTest::new(Distribution::Student(freedom), 0.95).unwrap().critical;
            assert!((found / expected - 1.0).abs() < 1e-9, "{found} for {freedom}");
        }
        let normal = WaldTest::new(Distribution::Normal, 0.95).unwrap().critical;
        assert!((normal - 1.95996398454).abs() < 1e-9);
    }
}
