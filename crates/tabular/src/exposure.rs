//! Exposure: how long, or how much, a row was at risk.
//!
//! The expected target is in proportion to it. Under the log link that is an offset of ln(exposure),
//! so a model predicts the rate for an exposure of 1, and that is multiplied by each row's own.

use tuidao_core::prelude::*;

/// Each row's exposure, which is 1 if there are no offsets.
pub(crate) fn of(data: &TrainingData<f64>) -> Vec<f64> {
    let exposures = |offsets: &[f64]| offsets.iter().map(|offset| offset.exp()).collect();
    data.offsets().map_or_else(|| vec![1.0; data.n_rows()], exposures)
}

/// The one rate with the least Tweedie deviance: Σ w y e¹⁻ᵖ / Σ w e²⁻ᵖ. With no exposure, the mean.
pub(crate) fn overall_rate(data: &TrainingData<f64>, power: f64) -> f64 {
    if data.offsets().is_none() {
        return data.weights().mean(data.y());
    }
    let terms = |(y, e): (&f64, f64)| (y * e.powf(1.0 - power), e.powf(2.0 - power));
    let (above, below): (Vec<f64>, Vec<f64>) = data.y().iter().zip(of(data)).map(terms).unzip();
    data.weights().mean(&above) / data.weights().mean(&below)
}
