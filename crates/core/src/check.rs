//! Checks of settings and targets, worded alike for every model.

use std::fmt::Display;

use crate::{Error, Result};

/// Fails with "`name` must be `rule`, but is `value`" unless `holds`.
pub fn require(name: &'static str, value: impl Display, holds: bool, rule: &str) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::parameter(name, format!("must be {rule}, but is {value}")))
    }
}

/// Requires 0 < `value` < ∞.
pub fn positive(name: &'static str, value: f64) -> Result<()> {
    require(name, value, value > 0.0 && value.is_finite(), "positive and finite")
}

/// Requires 0 ≤ `value` < ∞.
pub fn non_negative(name: &'static str, value: f64) -> Result<()> {
    require(name, value, value >= 0.0 && value.is_finite(), "finite and not negative")
}

/// Requires 0 < `value` ≤ 1.
pub fn share(name: &'static str, value: f64) -> Result<()> {
    require(name, value, value > 0.0 && value <= 1.0, "above 0 and at most 1")
}

/// Requires 0 ≤ `value` ≤ 1.
pub fn unit_interval(name: &'static str, value: f64) -> Result<()> {
    require(name, value, (0.0..=1.0).contains(&value), "between 0 and 1")
}

/// Requires `value` ≥ `least`.
pub fn at_least(name: &'static str, value: usize, least: usize) -> Result<()> {
    require(name, value, value >= least, &format!("at least {least}"))
}

/// Requires the array `name` to have one value for each of `rows` rows.
pub fn one_per_row(name: &str, len: usize, rows: usize) -> Result<()> {
    if len == rows {
        return Ok(());
    }
    Err(Error::input(format!("{name} has {len} values for {rows} rows"))
        .with_remedy("give one value per row"))
}

/// Requires every value of the array `name` to be finite.
pub fn finite(name: &str, values: &[f64]) -> Result<()> {
    match values.iter().position(|value| !value.is_finite()) {
        None => Ok(()),
        Some(row) => {
            let what = if values[row].is_nan() { "NaN" } else { "infinity" };
            Err(Error::input(format!("{name} has {what}"))
                .at_row(row)
                .with_remedy("correct it or drop the row"))
        }
    }
}
