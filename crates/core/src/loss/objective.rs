//! The trait that every objective implements.

use super::link::Link;
use crate::metrics::Metric;
use crate::simd::vectorized;

/// A loss of one raw score, with all that a fit needs to know about it.
///
/// Only [`value`](Self::value) and [`derivatives`](Self::derivatives) are required.
///
/// ```
/// use tuidao_core::loss::Loss;
///
/// /// ln cosh(z − y): squared near the target, absolute far from it.
/// struct LogCosh;
///
/// impl Loss for LogCosh {
///     fn value(&self, y: f64, z: f64) -> f64 {
///         (z - y).cosh().ln()
///     }
///
///     fn derivatives(&self, y: f64, z: f64) -> (f64, f64) {
///         let g = (z - y).tanh();
///         (g, 1.0 - g * g)
///     }
/// }
///
/// assert_eq!(LogCosh.derivatives(2.0, 2.0), (0.0, 1.0));
/// ```
pub trait Loss: Send + Sync {
    /// ℓ(y, z).
    fn value(&self, y: f64, z: f64) -> f64;

    /// The first and second derivative in z.
    fn derivatives(&self, y: f64, z: f64) -> (f64, f64);

    /// How a raw score becomes a prediction. Default: it is the prediction.
    fn link(&self) -> Link {
        Link::Identity
    }

    /// Checks one finite target. The error says which targets the loss takes. Default: any.
    fn check_target(&self, _y: f64) -> Result<(), &'static str> {
        Ok(())
    }

    /// How to find the constant score of least loss, from which a fit starts. Default: by a search.
    fn initial_score(&self) -> InitialScore {
        InitialScore::Search
    }

    /// How held-out rows are scored unless a metric is named. Default: by the loss itself.
    fn default_metric(&self) -> Metric {
        Metric::Loss
    }

    /// Writes ℓ for many rows. The loop vectorises if [`value`](Self::value) inlines.
    fn values_into(&self, y: &[f64], z: &[f64], values: &mut [f64]) {
        vectorized(
            #[inline(always)]
            || {
                for ((&y, &z), value) in y.iter().zip(z).zip(values) {
                    *value = self.value(y, z);
                }
            },
        );
    }

    /// Writes g and h for many rows. The loop vectorises if the derivatives inline.
    fn derivatives_into(&self, y: &[f64], z: &[f64], g: &mut [f64], h: &mut [f64]) {
        vectorized(
            #[inline(always)]
            || {
                for ((&y, &z), (g, h)) in y.iter().zip(z).zip(g.iter_mut().zip(h)) {
                    (*g, *h) = self.derivatives(y, z);
                }
            },
        );
    }

    /// Writes wg and wh for many rows with the weights w.
    fn weighted_derivatives_into(
        &self,
        y: &[f64],
        z: &[f64],
        weights: &[f64],
        g: &mut [f64],
        h: &mut [f64],
    ) {
        self.derivatives_into(y, z, g, h);
        for ((g, h), weight) in g.iter_mut().zip(h).zip(weights) {
            (*g, *h) = (*g * weight, *h * weight);
        }
    }
}

/// The constant score of least loss, as a statistic of the targets.
///
/// A loss names the statistic, and the fit computes it, as the rows may be on other machines.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum InitialScore {
    /// The score that predicts the weighted mean, as for every generalised linear model.
    Mean,
    /// The weighted quantile of this level.
    Quantile(f64),
    /// The root of the summed gradients, which has no closed form.
    Search,
}
