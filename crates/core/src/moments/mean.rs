//! Column means, kept in two parts.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::storage::{ensure, ensure_finite};

/// The weighted mean of each column, as an origin near the data plus a small offset.
///
/// One `f64` holds the mean of timestamps only to 10⁻⁷ seconds. The two parts hold it to 10⁻¹⁶ of
/// the spread, whatever the offset.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mean {
    pub(crate) weight: f64,
    #[serde(with = "crate::storage::array")]
    pub(crate) origin: Vec<f64>,
    #[serde(with = "crate::storage::array")]
    pub(crate) offset: Vec<f64>,
}

impl Mean {
    /// The mean of no rows.
    pub fn empty(width: usize) -> Self {
        Self { weight: 0.0, origin: vec![0.0; width], offset: vec![0.0; width] }
    }

    /// Σw.
    pub fn weight(&self) -> f64 {
        self.weight
    }

    /// The means, rounded to `f64`.
    pub fn values(&self) -> Vec<f64> {
        self.origin.iter().zip(&self.offset).map(|(origin, offset)| origin + offset).collect()
    }

    /// What rounding drops from each of [`values`](Self::values).
    pub fn remainders(&self) -> Vec<f64> {
        let remainder = |(&origin, &offset): (&f64, &f64)| (origin - (origin + offset)) + offset;
        self.origin.iter().zip(&self.offset).map(remainder).collect()
    }

    /// The means of some of the columns.
    pub(crate) fn select(&self, columns: Range<usize>) -> Self {
        let (origin, offset) =
            (self.origin[columns.clone()].to_vec(), self.offset[columns].to_vec());
        Self { weight: self.weight, origin, offset }
    }

    /// The invariants of the mean of some rows of `width` values.
    pub(crate) fn validate(&self, width: usize) -> Result<(), String> {
        ensure(self.weight > 0.0 && self.weight.is_finite(), "its weight is out of range")?;
        ensure_finite("means", &self.origin, width)?;
        ensure_finite("means", &self.offset, width)
    }

    /// Adds the rows of `other`. Returns the row √(W_a W_b / (W_a + W_b)) δ of Chan's identity.
    pub fn merge(&mut self, other: &Self) -> Vec<f64> {
        let mut between = vec![0.0; self.origin.len()];
        if self.weight == 0.0 {
            self.clone_from(other);
        } else if other.weight > 0.0 {
            let share = other.weight / (self.weight + other.weight);
            let scale = (self.weight * share).sqrt();
            for (j, between) in between.iter_mut().enumerate() {
                let delta = (other.origin[j] - self.origin[j]) + (other.offset[j] - self.offset[j]);
                self.offset[j] += share * delta;
                *between = scale * delta;
            }
            self.weight += other.weight;
        }
        between
    }
}
