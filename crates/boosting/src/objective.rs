//! The objective as a user names it, and as one fit uses it.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use tuidao_core::check;
use tuidao_core::loss::{Link, Logistic, Loss, Pinball, Poisson, PseudoHuber, Squared, Tweedie};
use tuidao_core::metrics::Metric;

use crate::coupled::{Coupled, LambdaRank};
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
    /// Several quantiles, each with trees of its own. The predictions never cross, and are shifted so that
    /// they cover their shares of rows that the fit has not seen.
    Quantiles {
        /// The rising shares.
        alphas: Vec<f64>,
    },
    /// The gamma likelihood, for the mean of positive amounts. The score is its logarithm.
    Gamma,
    /// The Tweedie likelihood, for the mean of amounts that are often 0. The score is its logarithm.
    Tweedie {
        /// The power of the mean that the variance follows, from 1 and below 2.
        power: f64,
    },
    /// Cox's partial likelihood. A target is the time of an event, or minus the time of censoring, and
    /// the prediction is a hazard ratio.
    Cox,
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
            Self::Quantiles { alphas } => write!(f, "Quantiles {{ alphas: {alphas:?} }}"),
            Self::Gamma => f.write_str("Gamma"),
            Self::Tweedie { power } => write!(f, "Tweedie {{ power: {power} }}"),
            Self::Cox => f.write_str("Cox"),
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
    pub loss_name: String,
    pub link: Link,
    pub n_outputs: usize,
    /// The values of y for a row: one, or one for each output.
    pub n_targets: usize,
    /// The level of each output, if they are a list of quantiles.
    pub quantiles: Vec<f64>,
    /// The power of a gamma or Tweedie loss.
    pub power: Option<f64>,
    /// What gives the derivatives in place of `loss`, if a row's depend on other rows.
    pub coupled: Option<Coupled>,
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
        let (mut leaf_rule, mut power, tweedie_name) =
            (LeafRule::NewtonStep, None, &mut String::new());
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
                check_quantile(alpha)?;
                leaf_rule = LeafRule::Quantile(alpha);
                (Arc::new(Pinball { alpha, scale: 1.0 }), "quantile")
            }
            Objective::Quantiles { ref alphas } => {
                alphas.iter().try_for_each(|&alpha| check_quantile(alpha))?;
                if alphas.is_empty() || !alphas.is_sorted_by(|a, b| a < b) {
                    let problem = format!("must be one or more rising levels, but is {alphas:?}");
                    return Err(Error::parameter("quantile_alpha", problem));
                }
                let first =
                    Self::regression(&Objective::Quantile { alpha: alphas[0] }, max_delta_step)?;
                return Ok(Self { n_outputs: alphas.len(), quantiles: alphas.clone(), ..first });
            }
            Objective::Gamma => {
                (Arc::new(Tweedie::with_log_link(*power.insert(2.0))), "gamma-nloglik")
            }
            Objective::Tweedie { power: given } => {
                let rule = "at least 1 and below 2";
                check::require("tweedie_variance_power", given, (1.0..2.0).contains(&given), rule)?;
                *tweedie_name = format!("tweedie-nloglik@{given}");
                (Arc::new(Tweedie::with_log_link(*power.insert(given))), &tweedie_name[..])
            }
            Objective::Cox => (Arc::new(Coupled::Cox), "cox-nloglik"),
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
            loss_name: loss_name.into(),
            n_outputs: 1,
            n_targets: 1,
            quantiles: Vec::new(),
            power,
            coupled: matches!(objective, Objective::Cox).then_some(Coupled::Cox),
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
                loss_name: "mlogloss".into(),
                link: Link::Softmax,
                n_outputs: n_classes,
                ..Self::regression(&Logistic, max_delta_step)?
            }),
            Custom(_) | Joint(_) => refuse(format!("is for two classes, but y has {n_classes}")),
            _ => refuse(format!("{objective:?} is for a regressor")),
        }
    }

    pub fn ranking(lambda_rank: LambdaRank, max_delta_step: Option<f64>) -> Result<Self> {
        let coupled = Coupled::Rank(lambda_rank);
        let alone = Self::regression(&Objective::custom(coupled), max_delta_step)?;
        Ok(Self { coupled: Some(coupled), ..alone })
    }

    /// The same loss for each of `n_targets`.
    pub fn for_targets(self, n_targets: usize) -> Result<Self> {
        check::at_least("the number of targets", n_targets, 1)?;
        if n_targets == 1 {
            return Ok(self);
        } else if self.coupled.is_some() || !self.quantiles.is_empty() {
            let problem = format!("is for one target, but y has {n_targets}");
            return Err(Error::parameter("objective", problem));
        }
        Ok(Self { n_targets, n_outputs: n_targets, ..self })
    }

    /// The objective of one output, which differs from the others' only among quantiles.
    pub fn for_output(&self, output: usize) -> Cow<'_, Self> {
        let Some(&alpha) = self.quantiles.get(output) else { return Cow::Borrowed(self) };
        let loss: Arc<dyn Loss> = Arc::new(Pinball { alpha, scale: 1.0 });
        Cow::Owned(Self { loss: Some(loss), leaf_rule: LeafRule::Quantile(alpha), ..self.clone() })
    }

    pub fn ranks(&self) -> bool {
        matches!(self.coupled, Some(Coupled::Rank(_)))
    }

    /// XGBoost's default.
    pub fn default_metric(&self) -> Metric {
        match self.power {
            Some(..2.0) => Metric::Loss,
            _ => self.loss.as_ref().map_or(Metric::LogLoss, |loss| loss.default_metric()),
        }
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

fn check_quantile(alpha: f64) -> Result<()> {
    check::require("quantile_alpha", alpha, 0.0 < alpha && alpha < 1.0, "above 0 and below 1")
}
