//! The sums behind the scores. Those of two sets of rows merge into those of all the rows.

use serde::{Deserialize, Serialize};

use crate::{Error, Result, Weights, check};

/// Checks that there are rows, and a prediction and a weight for each.
pub(super) fn paired(
    n_true: usize,
    n_predicted: usize,
    weights: Option<&[f64]>,
) -> Result<Weights<'_>> {
    if n_true == 0 {
        return Err(Error::input("y is empty; a score needs at least one row"));
    }
    check::one_per_row("the prediction", n_predicted, n_true)?;
    Weights::new(weights, n_true)
}

/// A weighted mean.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct WeightedMean {
    sum: f64,
    pub weight: f64,
}

impl WeightedMean {
    /// The mean of pairs of a term and its weight.
    pub fn of(pairs: impl Iterator<Item = (f64, f64)>) -> Self {
        let mut mean = Self::default();
        pairs.for_each(|(term, weight)| mean.add(term, weight));
        mean
    }

    /// A term of weight 0 is left out, even if it is not finite.
    #[inline]
    pub fn add(&mut self, term: f64, weight: f64) {
        self.sum += if weight > 0.0 { weight * term } else { 0.0 };
        self.weight += weight;
    }

    pub fn merge(&mut self, other: &Self) {
        self.sum += other.sum;
        self.weight += other.weight;
    }

    pub fn value(&self) -> Result<f64> {
        if self.weight == 0.0 {
            return Err(no_weight());
        }
        let mean = self.sum / self.weight;
        if mean.is_finite() && self.weight.is_finite() { Ok(mean) } else { Err(Error::overflow()) }
    }
}

pub(super) fn no_weight() -> Error {
    Error::input("every sample weight is zero").with_remedy("give some row a weight above 0")
}

/// The weighted variance of the targets. Their mean is `origin + offset`, with the origin near the
/// data, so that a large common offset costs no accuracy.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Variance {
    origin: f64,
    offset: f64,
    squares: WeightedMean,
}

impl Variance {
    /// The variance of pairs of a target and its weight.
    pub fn of(pairs: impl Iterator<Item = (f64, f64)> + Clone) -> Self {
        let heaviest = pairs.clone().max_by(|a, b| a.1.total_cmp(&b.1));
        let Some((origin, _)) = heaviest.filter(|pair| pair.1 > 0.0) else {
            return Self::default();
        };
        let shifts = WeightedMean::of(pairs.clone().map(|(y, weight)| (y - origin, weight)));
        let offset = shifts.sum / shifts.weight;
        let squares = WeightedMean::of(pairs.map(|(y, w)| (((y - origin) - offset).powi(2), w)));
        Self { origin, offset, squares }
    }

    /// Chan's identity for sums of squares:  S = S₁ + S₂ + (ȳ₂ − ȳ₁)² W₁W₂ / (W₁ + W₂).
    pub fn merge(&mut self, other: &Self) {
        let (weight, other_weight) = (self.squares.weight, other.squares.weight);
        if weight == 0.0 {
            *self = *other;
        } else if other_weight > 0.0 {
            let gap = (other.origin - self.origin) + (other.offset - self.offset);
            let share = other_weight / (weight + other_weight);
            self.offset += share * gap;
            self.squares.merge(&other.squares);
            self.squares.sum += gap * gap * weight * share;
        }
    }

    /// R² of predictions with this mean squared error.
    pub fn r2(&self, mean_squared_error: f64) -> Result<f64> {
        Ok(match self.squares.value()? {
            0.0 => f64::from(mean_squared_error == 0.0),
            variance => 1.0 - mean_squared_error / variance,
        })
    }
}

/// The mean of the recalls of those classes that have weight.
pub(super) fn mean_recall<'a>(recalls: impl IntoIterator<Item = &'a WeightedMean>) -> Result<f64> {
    let mut mean = WeightedMean::default();
    for recall in recalls.into_iter().filter(|recall| recall.weight > 0.0) {
        mean.add(recall.value()?, 1.0);
    }
    mean.value()
}

/// −ln p. As in scikit-learn, p counts as at least 2⁻⁵².
pub(super) fn log_loss_term(probability: f64) -> f64 {
    -probability.max(f64::EPSILON).ln()
}
