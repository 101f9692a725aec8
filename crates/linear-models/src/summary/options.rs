//! The choices of a summary.

use serde::{Deserialize, Serialize};
use tuidao_core::{Error, Result, Weights, setters};

/// How a summary finds and reports its standard errors.
///
/// ```
/// use tuidao_linear_models::{CovType, LinearRegression, SummaryOptions, prelude::*};
///
/// let (x, y) = ([[1.0], [2.0], [3.0], [4.0], [5.0], [6.0]], [1.0, 3.0, 2.0, 5.0, 4.0, 7.0]);
/// let data = TrainingData::new(&x, &y)?.with_groups(&["a", "a", "b", "b", "c", "c"])?;
/// let options = SummaryOptions::new().cov_type(CovType::Cluster);
/// assert!(LinearRegression::new().summary_with(&data, options)?.terms[1].p_value < 0.01);
/// # Ok::<(), tuidao_linear_models::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SummaryOptions {
    pub(crate) confidence: f64,
    pub(crate) weight_type: Option<WeightType>,
    pub(crate) cov_type: Option<CovType>,
}

impl Default for SummaryOptions {
    fn default() -> Self {
        Self { confidence: 0.95, weight_type: None, cov_type: None }
    }
}

impl SummaryOptions {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// The level of the intervals. Default: 0.95.
        confidence: f64,
        /// What the weights stand for. Weights other than 0 and 1 need it.
        weight_type: impl Into<Option<WeightType>>,
        /// The kind of standard errors. Default: the model's own, or for sampling weights a sandwich.
        cov_type: impl Into<Option<CovType>>,
    }
}

/// How the covariance of the estimates is found, by statsmodels' names. There are n rows and k terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum CovType {
    /// From the model, whose variance must then be right.
    #[serde(rename = "nonrobust")]
    NonRobust,
    /// Huber and White's sandwich, which holds for any variance.
    #[serde(rename = "HC0", alias = "hc0")]
    Hc0,
    /// That times n/(n − k).
    #[serde(rename = "HC1", alias = "hc1")]
    Hc1,
    /// The sandwich with each squared residual divided by 1 − the row's leverage.
    #[serde(rename = "HC2", alias = "hc2")]
    Hc2,
    /// The same with the square of that. It suits few rows best.
    #[serde(rename = "HC3", alias = "hc3")]
    Hc3,
    /// The sandwich of the sums of the data's G groups, within which rows may be correlated, times
    /// G/(G − 1) · (n − 1)/(n − k).
    #[serde(rename = "cluster")]
    Cluster,
}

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
}
