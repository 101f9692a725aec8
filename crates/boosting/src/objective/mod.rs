//! What a fit minimises, where it starts, and how its scores become predictions.

mod line;
mod losses;

use std::fmt;
use std::sync::Arc;

pub(crate) use line::{QUANTILE_TIE, quantile, roots};
use losses::{Pinball, Poisson, PseudoHuber};
use serde::{Deserialize, Serialize};
use tuidao_core::check;
use tuidao_core::loss::{Logistic, Loss, Softmax, Squared};

use crate::{Error, Result};

/// The loss. A classifier takes `Logistic`, or for two classes a loss of your own.
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum Objective {
    /// Squared error, for the mean.
    #[default]
    Squared,
    /// Absolute error, for the median.
    Absolute,
    /// The smooth Huber loss: squared for errors well below `slope`, and absolute well above.
    Huber {
        /// δ, in the units of the target.
        slope: f64,
    },
    /// The pinball loss, for a quantile.
    Quantile {
        /// The share of targets that should lie below the prediction.
        alpha: f64,
    },
    /// The Poisson likelihood, for the mean of counts or rates. The score is its logarithm.
    Poisson,
    /// Cross-entropy, for a target between 0 and 1. The score is the log odds.
    Logistic,
    /// A loss of your own; see [`Objective::custom`].
    Custom(Arc<dyn Loss>),
    /// As `Custom`, but [`Loss::derivatives_into`] gets all training rows at once and in order, not
    /// blocks in parallel. So a row's derivatives may depend on its place or on other rows. On a
    /// [cluster](crate::cluster) it gets one part at a time.
    Joint(Arc<dyn Loss>),
}

impl Objective {
    /// Your own `loss`, which is not stored with the model. A regressor predicts the score itself;
    /// a classifier takes it for the log odds of y = 1 against y = 0.
    ///
    /// Where the second derivative is not positive, return a positive bound in its place.
    pub fn custom(loss: impl Loss + 'static) -> Self {
        Self::Custom(Arc::new(loss))
    }
}

impl fmt::Debug for Objective {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Squared => f.write_str("Squared"),
            Self::Absolute => f.write_str("Absolute"),
            Self::Huber { slope } => write!(f, "Huber {{ slope: {slope} }}"),
            Self::Quantile { alpha } => write!(f, "Quantile {{ alpha: {alpha} }}"),
            Self::Poisson => f.write_str("Poisson"),
            Self::Logistic => f.write_str("Logistic"),
            Self::Custom(_) => f.write_str("Custom"),
            Self::Joint(_) => f.write_str("Joint"),
        }
    }
}

/// How raw scores become predictions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Link {
    /// The score itself.
    Identity,
    /// eᶻ.
    Exponential,
    /// 1/(1 + e⁻ᶻ).
    Logistic,
    /// exp zₖ / Σⱼ exp zⱼ.
    Softmax,
}

impl Link {
    /// Turns one row's scores into predictions.
    #[inline]
    pub(crate) fn apply(self, z: &mut [f64]) {
        match self {
            Self::Identity => {}
            Self::Exponential => z[0] = z[0].exp(),
            Self::Logistic => z[0] = Logistic::probabilities(z[0]).1,
            Self::Softmax => Softmax::probabilities(z),
        }
    }
}

/// An objective made ready for one fit.
#[derive(Clone)]
pub(crate) struct Goal {
    pub objective: Objective,
    pub link: Link,
    pub n_outputs: usize,
    /// `None` for softmax, which has several scores.
    pub loss: Option<Arc<dyn Loss>>,
    /// The largest Newton step, or 0 for no limit.
    pub max_delta_step: f64,
    /// What is taken off both targets and scores, so that an offset costs no precision.
    pub origin: f64,
}

impl Goal {
    pub fn regression(objective: &Objective, max_delta_step: Option<f64>) -> Result<Self> {
        let is_poisson = matches!(objective, Objective::Poisson);
        let max_delta_step = max_delta_step.unwrap_or(if is_poisson { 0.7 } else { 0.0 });
        let (loss, link): (Arc<dyn Loss>, _) = match *objective {
            Objective::Squared => (Arc::new(Squared), Link::Identity),
            Objective::Absolute => (Arc::new(Pinball { alpha: 0.5, scale: 2.0 }), Link::Identity),
            Objective::Huber { slope } => {
                check::positive("huber_slope", slope)?;
                (Arc::new(PseudoHuber { slope }), Link::Identity)
            }
            Objective::Quantile { alpha } => {
                check::require(
                    "quantile_alpha",
                    alpha,
                    0.0 < alpha && alpha < 1.0,
                    "above 0 and below 1",
                )?;
                (Arc::new(Pinball { alpha, scale: 1.0 }), Link::Identity)
            }
            Objective::Poisson => {
                (Arc::new(Poisson { growth: max_delta_step.exp() }), Link::Exponential)
            }
            Objective::Logistic => (Arc::new(Logistic), Link::Logistic),
            Objective::Custom(ref loss) | Objective::Joint(ref loss) => {
                (loss.clone(), Link::Identity)
            }
        };
        let objective = objective.clone();
        Ok(Self { objective, link, n_outputs: 1, loss: Some(loss), max_delta_step, origin: 0.0 })
    }

    pub fn classification(
        objective: &Objective,
        n_classes: usize,
        max_delta_step: Option<f64>,
    ) -> Result<Self> {
        let is_own = matches!(objective, Objective::Custom(_) | Objective::Joint(_));
        if !is_own && !matches!(objective, Objective::Logistic) {
            return Err(Error::parameter("objective", format!("{objective:?} is for a regressor")));
        }
        let binary = Self { link: Link::Logistic, ..Self::regression(objective, max_delta_step)? };
        match objective {
            _ if n_classes == 2 => Ok(binary),
            Objective::Logistic => {
                Ok(Self { link: Link::Softmax, n_outputs: n_classes, loss: None, ..binary })
            }
            _ => Err(Error::parameter(
                "objective",
                format!("is for two classes, but y has {n_classes}"),
            )),
        }
    }

    /// Requires the targets of positive weight to lie where the loss is defined.
    pub fn check_targets(&self, y: &[f64], weights: Option<&[f64]>) -> Result<()> {
        let (highest, rule) = match self.link {
            Link::Exponential => {
                (f64::MAX, "the Poisson objective needs values that are not negative")
            }
            Link::Logistic => (1.0, "the logistic objective needs values from 0 to 1"),
            Link::Softmax => (self.n_outputs as f64 - 1.0, "no class has that index"),
            Link::Identity => return Ok(()),
        };
        let counts = |row: usize| weights.is_none_or(|all| all[row] > 0.0);
        match (0..y.len()).find(|&row| !(0.0..=highest).contains(&y[row]) && counts(row)) {
            Some(row) => Err(Error::input(format!("y has {} at row {row}, but {rule}", y[row]))),
            None => Ok(()),
        }
    }

    /// The origin: `base`, if the loss depends only on the difference of target and score.
    pub fn origin_for(&self, base: f64) -> f64 {
        if self.refits() || matches!(self.objective, Objective::Squared) { base } else { 0.0 }
    }

    /// Whether h says nothing of how far to go, so that a leaf takes the constant of least loss.
    pub fn refits(&self) -> bool {
        matches!(
            self.objective,
            Objective::Absolute | Objective::Huber { .. } | Objective::Quantile { .. }
        )
    }

    /// The slope of the Huber loss at z, for `residuals` with their weights, measured from `origin`.
    pub fn huber_slope(&self, residuals: &[(f64, f64)], origin: f64, z: f64) -> f64 {
        let Objective::Huber { slope } = self.objective else { return 0.0 };
        let loss = PseudoHuber { slope };
        residuals.iter().map(|&(r, w)| w * loss.derivatives(r - origin, z).0).sum()
    }
}
