//! What a fit minimises, where it starts, and how its scores become predictions.

mod line;
mod losses;

use std::fmt;
use std::sync::Arc;

use losses::{Pinball, Poisson, PseudoHuber};
use serde::{Deserialize, Serialize};
use tuidao_core::loss::{Logistic, Loss, Softmax, Squared};
use tuidao_core::{Weights, check};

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
    /// blocks in parallel. So a row's derivatives may depend on its place or on other rows.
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
    pub fn check_targets(&self, y: &[f64], weights: &Weights) -> Result<()> {
        let (highest, rule) = match self.link {
            Link::Exponential => {
                (f64::MAX, "the Poisson objective needs values that are not negative")
            }
            Link::Logistic => (1.0, "the logistic objective needs values from 0 to 1"),
            Link::Identity | Link::Softmax => return Ok(()),
        };
        match (0..y.len()).find(|&row| !(0.0..=highest).contains(&y[row]) && weights.get(row) > 0.0)
        {
            Some(row) => Err(Error::input(format!("y has {} at row {row}, but {rule}", y[row]))),
            None => Ok(()),
        }
    }

    /// The scores before any tree: those of the prediction `given`, or else the best constants.
    pub fn base(&self, given: Option<f64>, y: &[f64], weights: &Weights) -> Result<Vec<f64>> {
        if let Some(given) = given {
            let (score, rule) = match self.link {
                Link::Identity | Link::Softmax => (given, "finite"),
                Link::Exponential => (given.ln(), "positive and finite"),
                Link::Logistic => ((given / (1.0 - given)).ln(), "above 0 and below 1"),
            };
            check::require("base_score", given, score.is_finite(), rule)?;
            return Ok(vec![score; self.n_outputs]);
        }
        let pairs =
            || (0..y.len()).map(|row| (y[row], weights.get(row))).filter(|pair| pair.1 > 0.0);
        let ln_share = |weight: f64| (weight / weights.total()).max(f64::EPSILON).ln();
        let score = match &self.objective {
            _ if self.link == Link::Softmax => {
                let mut totals = vec![0.0; self.n_outputs];
                pairs().for_each(|(class, weight)| totals[class as usize] += weight);
                let mean =
                    totals.iter().map(|&total| ln_share(total)).sum::<f64>() / totals.len() as f64;
                return Ok(totals.iter().map(|&total| ln_share(total) - mean).collect());
            }
            Objective::Squared => weights.mean(y),
            Objective::Poisson if pairs().all(|pair| pair.0 == 0.0) => {
                return Err(Error::input(
                    "y is all zero, but the Poisson objective needs a positive count",
                ));
            }
            Objective::Poisson => weights.mean(y).ln(),
            Objective::Logistic => {
                let (yes, no) =
                    pairs().fold((0.0, 0.0), |(a, b), (y, w)| (a + w * y, b + w * (1.0 - y)));
                ln_share(yes) - ln_share(no)
            }
            Objective::Custom(loss) | Objective::Joint(loss) => {
                let slope = |z: f64| {
                    let [z, mut g, mut h] = [z, 0.0, 0.0].map(|value| vec![value; y.len()]);
                    loss.derivatives_into(y, &z, &mut g, &mut h);
                    let live = (0..y.len()).filter(|&row| weights.get(row) > 0.0);
                    live.map(|row| g[row] * weights.get(row)).sum()
                };
                line::root(slope, 0.0, 1.0).unwrap_or(0.0)
            }
            _ => self.best_shift(&mut pairs().collect::<Vec<_>>()),
        };
        if score.is_finite() { Ok(vec![score]) } else { Err(Error::overflow()) }
    }

    /// Measures targets and scores from `base`, if the loss depends only on their difference.
    pub fn centre_on(&mut self, base: f64) {
        if self.refits() || matches!(self.objective, Objective::Squared) {
            self.origin = base;
        }
    }

    /// Whether h says nothing of how far to go, so that leaves take [`best_shift`](Self::best_shift).
    pub fn refits(&self) -> bool {
        matches!(
            self.objective,
            Objective::Absolute | Objective::Huber { .. } | Objective::Quantile { .. }
        )
    }

    /// The constant of least loss for some residuals with their weights.
    pub fn best_shift(&self, residuals: &mut [(f64, f64)]) -> f64 {
        let alpha = if let Objective::Quantile { alpha } = self.objective { alpha } else { 0.5 };
        let quantile = line::quantile(residuals, alpha);
        let Objective::Huber { slope } = self.objective else { return quantile };
        let loss = PseudoHuber { slope };
        let total =
            |z: f64| residuals.iter().map(|&(r, w)| w * loss.derivatives(r - quantile, z).0).sum();
        quantile + line::root(total, 0.0, slope).unwrap_or(0.0)
    }
}
