//! Wald's test: an estimate over its standard error, against the normal or Student's distribution.

use statrs::function::beta::beta_reg;
use statrs::function::erf::erfc;
use tuidao_core::{Result, check};

/// One coefficient, with its test against 0.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Term {
    /// The column's name, a level's such as `region[north]`, or `intercept`.
    pub name: String,
    /// The estimate.
    pub coef: f64,
    /// Its standard error.
    pub std_error: f64,
    /// The estimate over its standard error: t for least squares with no robust `cov_type`, and else z.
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
    pub distribution: Distribution,
    pub confidence: f64,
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
