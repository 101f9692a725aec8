//! A metric chosen at run time, and its names.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A way to score predictions. Its serde form is the text that `Display` writes and `parse` reads.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[non_exhaustive]
pub enum Metric {
    /// The mean of the loss that the model minimises.
    Loss,
    /// The root of the mean squared error.
    Rmse,
    /// The mean absolute error.
    Mae,
    /// The mean of −ln(the probability given to the true class).
    LogLoss,
    /// The share of rows whose most probable class is wrong.
    Error,
    /// The area under the ROC curve, for two classes.
    Auc,
    /// R²: 1 is perfect, and 0 no better than the mean.
    R2,
    /// The share of rows whose most probable class is right.
    Accuracy,
    /// The mean of the classes' recalls.
    BalancedAccuracy,
    /// The [area under the precision-recall curve](super::pr_auc), for two classes.
    AucPr,
    /// The mean of |y − ŷ| / |y|.
    Mape,
    /// The mean [Tweedie deviance](super::mean_tweedie_deviance), written `tweedie_deviance@1.5`.
    Deviance {
        /// 1 for `poisson_deviance`, and 2 for `gamma_deviance`.
        power: f64,
    },
    /// The mean [NDCG](super::ndcg) of the queries, written `ndcg` or `ndcg@10`.
    Ndcg {
        /// How many of a query's first rows count, if not all.
        k: Option<usize>,
    },
}

impl Eq for Metric {}

impl Metric {
    const NAMED: [Self; 14] = {
        use Metric::*;
        [
            Loss,
            Rmse,
            Mae,
            LogLoss,
            Error,
            Auc,
            R2,
            Accuracy,
            BalancedAccuracy,
            AucPr,
            Mape,
            Deviance { power: 1.0 },
            Deviance { power: 2.0 },
            Ndcg { k: None },
        ]
    };

    /// Its name, without any number after an `@`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Loss => "loss",
            Self::Rmse => "rmse",
            Self::Mae => "mae",
            Self::LogLoss => "log_loss",
            Self::Error => "error",
            Self::Auc => "roc_auc",
            Self::R2 => "r2",
            Self::Accuracy => "accuracy",
            Self::BalancedAccuracy => "balanced_accuracy",
            Self::AucPr => "aucpr",
            Self::Mape => "mape",
            Self::Deviance { power: 1.0 } => "poisson_deviance",
            Self::Deviance { power: 2.0 } => "gamma_deviance",
            Self::Deviance { .. } => "tweedie_deviance",
            Self::Ndcg { .. } => "ndcg",
        }
    }

    /// Whether a better model has a higher score.
    pub fn higher_is_better(self) -> bool {
        use Metric::*;
        matches!(self, Auc | AucPr | R2 | Accuracy | BalancedAccuracy | Ndcg { .. })
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Deviance { power } if !Self::NAMED.contains(self) => {
                write!(f, "{}@{power}", self.name())
            }
            Self::Ndcg { k: Some(k) } => write!(f, "{}@{k}", self.name()),
            _ => f.write_str(self.name()),
        }
    }
}

impl FromStr for Metric {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let is_power = |&power: &f64| power.is_finite() && (power <= 0.0 || power >= 1.0);
        let found = match name.split_once('@') {
            Some(("ndcg", k)) => {
                k.parse().ok().filter(|&k| k > 0).map(|k| Self::Ndcg { k: Some(k) })
            }
            Some(("tweedie_deviance", power)) => {
                power.parse().ok().filter(is_power).map(|power| Self::Deviance { power })
            }
            _ => Self::NAMED.into_iter().find(|metric| metric.name() == name),
        };
        found.ok_or_else(|| {
            let known = Self::NAMED.map(Self::name).join(", ");
            let problem =
                format!("{name:?} is unknown; use {known}, ndcg@K or tweedie_deviance@POWER");
            Error::parameter("metric", problem)
        })
    }
}

impl TryFrom<String> for Metric {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        name.parse()
    }
}

impl From<Metric> for String {
    fn from(metric: Metric) -> Self {
        metric.to_string()
    }
}
