//! What the summaries of least squares and logistic regression share: a table of tested terms.

use std::fmt;

use statrs::function::{beta::beta_reg, erf::erfc};
use tuidao_core::check;

use crate::Result;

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

/// Student's t distribution, or the normal one for infinitely many degrees of freedom.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Test {
    freedom: f64,
    pub confidence: f64,
    /// The half-width of a confidence interval, in standard errors.
    pub critical: f64,
}

impl Test {
    pub fn new(freedom: f64, confidence: f64) -> Result<Self> {
        check::require(
            "confidence",
            confidence,
            confidence > 0.0 && confidence < 1.0,
            "above 0 and below 1",
        )?;
        // Positive floats are ordered as their bits are, so this bisection ends on neighbours.
        let (mut low, mut high) = (0, 1e150f64.to_bits());
        while high - low > 1 {
            let middle = low + (high - low) / 2;
            *(if p_value(freedom, f64::from_bits(middle)) > 1.0 - confidence {
                &mut low
            } else {
                &mut high
            }) = middle;
        }
        Ok(Self { freedom, confidence, critical: f64::from_bits(high) })
    }

    pub fn term(&self, name: String, coef: f64, std_error: f64) -> Term {
        let statistic = if coef == 0.0 { 0.0 } else { coef / std_error };
        let interval = (coef - self.critical * std_error, coef + self.critical * std_error);
        Term {
            name,
            coef,
            std_error,
            statistic,
            p_value: p_value(self.freedom, statistic),
            interval,
        }
    }

    pub fn write_table(&self, f: &mut fmt::Formatter<'_>, terms: &[Term]) -> fmt::Result {
        let names: Vec<String> =
            terms.iter().map(|term| term.name.escape_debug().to_string()).collect();
        let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
        let letter = if self.freedom.is_finite() { "t" } else { "z" };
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

/// P(|T| > |t|).
fn p_value(freedom: f64, t: f64) -> f64 {
    // Past this, the incomplete beta function loses more than Hill's normal approximation does.
    const MANY: f64 = 1e5;
    if freedom < MANY {
        return beta_reg(freedom / 2.0, 0.5, freedom / (freedom + t * t));
    }
    let a = freedom - 0.5;
    let z = if freedom.is_finite() { (a * (t * t / freedom).ln_1p()).sqrt() } else { t.abs() };
    let correction = if freedom.is_finite() { (z * z + 3.0) / (48.0 * a * a) } else { 0.0 };
    erfc(z * (1.0 + correction) / std::f64::consts::SQRT_2)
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
            (f64::INFINITY, 1.95996398454),
        ] {
            let found = Test::new(freedom, 0.95).unwrap().critical;
            assert!((found / expected - 1.0).abs() < 1e-9, "{found} for {freedom}");
        }
    }
}
