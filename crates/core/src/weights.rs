//! Row weights. Weight 2 is a repeated row and weight 0 a deleted one.

use std::borrow::Cow;

use crate::{Error, Result, check, memory};

/// Checked row weights: finite, not negative, and not all zero.
#[derive(Clone, Debug)]
pub struct Weights<'a> {
    values: Option<Cow<'a, [f64]>>,
    total: f64,
    positive: usize,
}

impl<'a> Weights<'a> {
    /// Weight 1 for each of `rows` rows.
    pub fn uniform(rows: usize) -> Self {
        Self { values: None, total: rows as f64, positive: rows }
    }

    /// Checks `values` as the weights of `rows` rows; `None` weighs every row 1.
    pub fn new(values: Option<&'a [f64]>, rows: usize) -> Result<Self> {
        let Some(values) = values else { return Ok(Self::uniform(rows)) };
        check::one_per_row("sample_weight", values.len(), rows)?;
        Self::checked(values.into())
    }

    /// These weights, each multiplied by `factor(row)`.
    pub fn scaled(&self, rows: usize, factor: impl Fn(usize) -> f64) -> Result<Weights<'static>> {
        Weights::checked(memory::collect((0..rows).map(|row| self.get(row) * factor(row)))?.into())
    }

    /// The weights of the given rows. Fails if all of them are 0.
    pub fn select(&self, rows: &[usize]) -> Result<Weights<'static>> {
        match &self.values {
            None => Ok(Weights::uniform(rows.len())),
            Some(all) => Weights::checked(rows.iter().map(|&row| all[row]).collect()),
        }
    }

    /// The same weights, without a copy.
    pub fn borrowed(&self) -> Weights<'_> {
        Weights { values: self.as_slice().map(Cow::from), ..*self }
    }

    fn checked(values: Cow<'a, [f64]>) -> Result<Self> {
        check::finite("sample_weight", &values)?;
        if let Some(row) = values.iter().position(|&weight| weight < 0.0) {
            let error = Error::input("sample_weight is negative");
            return Err(error.at_row(row).with_remedy("use 0 to leave a row out"));
        }
        let total: f64 = values.iter().sum();
        if total == 0.0 {
            return Err(Error::input("every sample weight is zero")
                .with_remedy("give some row a weight above 0"));
        }
        if total.is_infinite() {
            return Err(Error::overflow());
        }
        let positive = values.iter().filter(|&&weight| weight > 0.0).count();
        let values = values.iter().any(|&weight| weight != 1.0).then_some(values);
        Ok(Self { values, total, positive })
    }

    /// The weight of `row`.
    #[inline]
    pub fn get(&self, row: usize) -> f64 {
        self.values.as_ref().map_or(1.0, |values| values[row])
    }

    /// All weights, or `None` if each is 1.
    pub fn as_slice(&self) -> Option<&[f64]> {
        self.values.as_deref()
    }

    /// Σw.
    pub fn total(&self) -> f64 {
        self.total
    }

    /// The number of rows of positive weight.
    pub fn n_positive(&self) -> usize {
        self.positive
    }

    /// The weighted mean of `values`, summed around a first estimate so that an offset costs nothing.
    pub fn mean(&self, values: &[f64]) -> f64 {
        let around = |origin: f64| {
            let terms = values.iter().enumerate().map(|(i, value)| self.get(i) * (value - origin));
            origin + terms.sum::<f64>() / self.total
        };
        around(around(0.0))
    }
}
