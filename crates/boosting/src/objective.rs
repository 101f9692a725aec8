//! The objective as a user names it, and as one fit uses it.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use tuidao_core::check;
use tuidao_core::loss::{Link, Logistic, Loss, Pinball, Poisson, PseudoHuber, Squared};
use tuidao_core::metrics::Metric;

use crate::{Error, Result};

/// XGBoost's default `max_delta_step` for the Poisson loss: a leaf at most doubles the mean.
const POISSON_MAX_STEP: f64 = 0.7;

/// A quantile with less than this share beyond it is extreme. That leaves out 0.1 and 0.9.
const EXTREME_TAIL: f64 = 0.099;

/// The loss. A classifier takes `Logistic` or `Softmax`, or for two classes a loss of your own.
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
    /// Cross-entropy, for a target between 0 and 1. The score is the log odds. A classifier of more
    /// than two classes takes it for `Softmax`.
    Logistic,
    /// Cross-entropy with a score for each class, even if there are only two.
    Softmax,
    /// A loss of your own; see [`Objective::custom`].
    Custom(Arc<dyn Loss>),
    /// As `Custom`, but [`Loss::derivatives_into`] gets all training rows at once and in order, not
    /// blocks in parallel. So a row's derivatives may depend on its place or on other rows. On a
    /// [cluster](crate::cluster) it gets one partition at a time.
    Joint(Arc<dyn Loss>),
}

impl Objective {
    /// Your own `loss`, which is not stored with the model. A regressor predicts through its
    /// [`link`](Loss::link); a classifier takes the score for the log odds of y = 1 against y = 0.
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
            Self::Softmax => f.write_str("Softmax"),
            Self::Custom(_) => f.write_str("Custom"),
            Self::Joint(_) => f.write_str("Joint"),
        }
    }
}

/// How a leaf gets its value. Where h is only a bound, it says nothing of how far to go, so the
/// leaf is refitted to the constant of least loss on its residuals.
#[derive(Clone, Copy)]
pub(crate) enum LeafRule {
    NewtonStep,
    Quantile(f64),
    Huber(PseudoHuber),
}

/// An objective made ready for one fit.
#[derive(Clone)]
pub(crate) struct ResolvedObjective {
    /// `None` for softmax, which has several scores.
    pub loss: Option<Arc<dyn Loss>>,
    /// XGBoost's name for the loss as a metric.
    pub loss_name: &'static str,
    pub link: Link,
    pub n_outputs: usize,
    pub leaf_rule: LeafRule,
    /// Whether the loss gets all rows of a partition in one call.
    pub is_joint: bool,
    /// Whether the loss depends only on the difference of target and score.
    pub is_shift_invariant: bool,
    /// The largest Newton step, or 0 for no limit.
    pub max_delta_step: f64,
    /// What is taken off both targets and scores, so that an offset costs no precision.
    pub origin: f64,
}

impl ResolvedObjective {
    pub fn regression(objective: &Objective, max_delta_step: Option<f64>) -> Result<Self> {
        let is_poisson = matches!(objective, Objective::Poisson);
        let max_step = max_delta_step.unwrap_or(if is_poisson { POISSON_MAX_STEP } else { 0.0 });
        let mut leaf_rule = LeafRule::NewtonStep;
        let (loss, loss_name): (Arc<dyn Loss>, _) = match *objective {
            Objective::Squared => (Arc::new(Squared), "loss"),
            Objective::Absolute => {
                leaf_rule = LeafRule::Quantile(0.5);
                (Arc::new(Pinball::ABSOLUTE), "mae")
            }
            Objective::Huber { slope } => {
                check::positive("huber_slope", slope)?;
                leaf_rule = LeafRule::Huber(PseudoHuber { slope });
                (Arc::new(PseudoHuber { slope }), "mphe")
            }
            Objective::Quantile { alpha } => {
                let is_valid = 0.0 < alpha && alpha < 1.0;
                check::require("quantile_alpha", alpha, is_valid, "above 0 and below 1")?;
                leaf_rule = LeafRule::Quantile(alpha);
                (Arc::new(Pinball { alpha, scale: 1.0 }), "quantile")
            }
            Objective::Poisson => (Arc::new(Poisson { max_step }), "poisson-nloglik"),
            Objective::Logistic => (Arc::new(Logistic), "logloss"),
            Objective::Custom(ref loss) | Objective::Joint(ref loss)
                if loss.link() != Link::Softmax =>
            {
                (loss.clone(), "loss")
            }
            _ => {
                return Err(Error::parameter(
                    "objective",
                    "has a softmax, which is for a classifier",
                ));
            }
        };
        Ok(Self {
            link: loss.link(),
            loss: Some(loss),
            loss_name,
            n_outputs: 1,
            leaf_rule,
            is_joint: matches!(objective, Objective::Joint(_)),
            is_shift_invariant: matches!(objective, Objective::Squared)
                || !matches!(leaf_rule, LeafRule::NewtonStep),
            max_delta_step: max_step,
            origin: 0.0,
        })
    }

    pub fn classification(
        objective: &Objective,
        n_classes: usize,
        max_delta_step: Option<f64>,
    ) -> Result<Self> {
        use Objective::{Custom, Joint, Logistic, Softmax};
        let refuse = |problem: String| Err(Error::parameter("objective", problem));
        match objective {
            Logistic | Custom(_) | Joint(_) if n_classes == 2 => {
                Ok(Self { link: Link::Logistic, ..Self::regression(objective, max_delta_step)? })
            }
            Logistic | Softmax => Ok(Self {
                loss: None,
                loss_name: "mlogloss",
                link: Link::Softmax,
                n_outputs: n_classes,
                ..Self::regression(&Logistic, max_delta_step)?
            }),
            Custom(_) | Joint(_) => refuse(format!("is for two classes, but y has {n_classes}")),
            _ => refuse(format!("{objective:?} is for a regressor")),
        }
    }

    pub fn default_metric(&self) -> Metric {
        self.loss.as_ref().map_or(Metric::LogLoss, |loss| loss.default_metric())
    }

    /// The objective whose gradients shape the trees of `round`.
    ///
    /// The gradient of an extreme quantile is the same for nearly all rows, and says nothing of how
    /// far the scores are from them. So every other tree is shaped by the squared error, which
    /// follows the bulk of the rows. Its leaves are refitted to the quantile like any other's.
    pub fn for_splits(&self, round: usize) -> Cow<'_, Self> {
        if round.is_multiple_of(2) && self.tail_share() < EXTREME_TAIL {
            return Cow::Owned(Self { loss: Some(Arc::new(Squared)), ..self.clone() });
        }
        Cow::Borrowed(self)
    }

    /// The share of the rows on the thinner side of the quantile, or ½ for any other loss.
    pub fn tail_share(&self) -> f64 {
        if let LeafRule::Quantile(alpha) = self.leaf_rule { alpha.min(1.0 - alpha) } else { 0.5 }
    }

    pub fn refits_leaves(&self) -> bool {
        !matches!(self.leaf_rule, LeafRule::NewtonStep)
    }
}
