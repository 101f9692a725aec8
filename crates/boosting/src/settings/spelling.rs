//! XGBoost's spelling of those values that Rust holds otherwise.

use serde::{Deserialize, Serialize};
use tuidao_core::metrics::Metric;

use crate::objective::Objective;
use crate::{Error, Result};

/// Which leaf is split next. It matters only under a limit on the leaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum GrowPolicy {
    /// The one nearest the root.
    #[default]
    #[serde(rename = "depthwise")]
    DepthWise,
    /// The one whose split gains most, as in LightGBM. XGBoost calls it `lossguide`.
    #[serde(rename = "lossguide")]
    LeafWise,
}

/// How `subsample` draws a tree's rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SamplingMethod {
    /// Each has the same chance.
    #[default]
    Uniform,
    /// A row's chance grows with its derivatives, and its weight is divided by that chance.
    GradientBased,
}

/// The loss of a ranker.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum RankObjective {
    /// A pair of rows counts by what their order does to the NDCG. Relevance is from 0 to 31.
    #[default]
    #[serde(rename = "rank:ndcg")]
    Ndcg,
    /// All pairs count alike, and relevance may be any number.
    #[serde(rename = "rank:pairwise")]
    Pairwise,
}

/// The setting `quantile_alpha`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a number, or a list of numbers")]
pub(crate) enum QuantileAlpha {
    One(f64),
    Several(Vec<f64>),
}

/// The settings that complete an objective's name.
#[derive(Clone, Copy, Default)]
pub(crate) struct ObjectiveParams<'a> {
    pub huber_slope: Option<f64>,
    pub quantile_alpha: Option<&'a QuantileAlpha>,
    pub tweedie_variance_power: Option<f64>,
}

/// LightGBM's names of objectives and of metrics, each with ours.
const LIGHTGBM_OBJECTIVES: [(&str, &str); 10] = [
    ("regression", "reg:squarederror"),
    ("regression_l1", "reg:absoluteerror"),
    ("huber", "reg:pseudohubererror"),
    ("quantile", "reg:quantileerror"),
    ("poisson", "count:poisson"),
    ("gamma", "reg:gamma"),
    ("tweedie", "reg:tweedie"),
    ("cross_entropy", "reg:logistic"),
    ("binary", "binary:logistic"),
    ("multiclass", "multi:softprob"),
];
const LIGHTGBM_METRICS: [(&str, &str); 7] = [
    ("l2", "rmse"),
    ("l1", "mae"),
    ("binary_logloss", "logloss"),
    ("multi_logloss", "mlogloss"),
    ("binary_error", "error"),
    ("multi_error", "merror"),
    ("average_precision", "aucpr"),
];

/// The error for the unknown `value` of a `setting`, which gives our name for one of LightGBM's.
fn unknown(setting: &'static str, value: &str, lightgbm: &[(&str, &str)], known: &str) -> Error {
    let problem = match lightgbm.iter().find(|names| names.0 == value) {
        Some((_, ours)) => format!("{value:?} is LightGBM's name; use {ours:?}"),
        None => format!("{value:?} is not supported; use {known}"),
    };
    Error::parameter(setting, problem)
}

/// The name that stands for a loss of the user's own, which no file can hold.
const CUSTOM: &str = "custom";

/// The setting `objective`. Only the name is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct ObjectiveName {
    pub name: String,
    #[serde(skip)]
    custom: Option<Objective>,
}

impl ObjectiveName {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), custom: None }
    }

    /// The name of `objective`, where `logistic` is the estimator's name for that loss.
    pub fn of(objective: Objective, logistic: &str) -> Self {
        Self::new(match objective {
            Objective::Squared => "reg:squarederror",
            Objective::Absolute => "reg:absoluteerror",
            Objective::Huber { .. } => "reg:pseudohubererror",
            Objective::Quantile { .. } | Objective::Quantiles { .. } => "reg:quantileerror",
            Objective::Gamma => "reg:gamma",
            Objective::Tweedie { .. } => "reg:tweedie",
            Objective::Cox => "survival:cox",
            Objective::Poisson => "count:poisson",
            Objective::Logistic => logistic,
            Objective::Softmax => "multi:softprob",
            Objective::Custom(_) | Objective::Joint(_) => {
                return Self { name: CUSTOM.into(), custom: Some(objective) };
            }
        })
    }

    /// The objective of this name, with those of `params` that it takes.
    pub fn parse(&self, params: ObjectiveParams) -> Result<Objective> {
        let ObjectiveParams { huber_slope, quantile_alpha, tweedie_variance_power } = params;
        let refuse = |problem: String| Error::parameter("objective", problem);
        Ok(match self.name.as_str() {
            "reg:squarederror" => Objective::Squared,
            "reg:absoluteerror" => Objective::Absolute,
            "reg:pseudohubererror" => Objective::Huber { slope: huber_slope.unwrap_or(1.0) },
            "reg:quantileerror" => match quantile_alpha.unwrap_or(&QuantileAlpha::One(0.5)) {
                &QuantileAlpha::One(alpha) => Objective::Quantile { alpha },
                QuantileAlpha::Several(alphas) => Objective::Quantiles { alphas: alphas.clone() },
            },
            "reg:gamma" => Objective::Gamma,
            "reg:tweedie" => Objective::Tweedie { power: tweedie_variance_power.unwrap_or(1.5) },
            "survival:cox" => Objective::Cox,
            "rank:ndcg" | "rank:pairwise" | "lambdarank" => {
                return Err(refuse(format!("{:?} needs queries; use BoostingRanker", self.name)));
            }
            "count:poisson" => Objective::Poisson,
            "reg:logistic" | "binary:logistic" => Objective::Logistic,
            "multi:softprob" | "multi:softmax" => Objective::Softmax,
            CUSTOM => self.custom.clone().ok_or_else(|| {
                refuse("was a function, which a model does not keep; give it again".into())
            })?,
            other => {
                let known = "reg:squarederror, reg:absoluteerror, reg:pseudohubererror, \
                    reg:quantileerror, count:poisson, reg:gamma, reg:tweedie, survival:cox, reg:logistic, \
                    binary:logistic, multi:softprob or multi:softmax";
                return Err(unknown("objective", other, &LIGHTGBM_OBJECTIVES, known));
            }
        })
    }
}

/// The setting `eval_metric`, as it was written.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a metric's name, or a list of names")]
pub(crate) enum MetricNames {
    #[default]
    Default,
    One(String),
    Several(Vec<String>),
}

/// XGBoost's name for `metric`, or core's if it has none.
pub(crate) fn xgboost_name(metric: Metric, is_multiclass: bool) -> String {
    match metric {
        Metric::LogLoss if is_multiclass => "mlogloss".into(),
        Metric::LogLoss => "logloss".into(),
        Metric::Error if is_multiclass => "merror".into(),
        Metric::Auc => "auc".into(),
        _ => metric.to_string().replace("_deviance", "-deviance"),
    }
}

impl MetricNames {
    pub fn of(metrics: &[Metric]) -> Self {
        Self::Several(metrics.iter().map(|&metric| xgboost_name(metric, false)).collect())
    }

    pub fn is_given(&self) -> bool {
        !matches!(self, Self::Default)
    }

    /// The metrics, where `loss_name` is the name of the objective's own.
    pub fn parse(&self, loss_name: &str) -> Result<Vec<Metric>> {
        let known = "rmse, mae, mape, r2, poisson-deviance, gamma-deviance, tweedie-deviance@POWER, \
            logloss, mlogloss, error, merror, accuracy, balanced_accuracy, auc, aucpr, ndcg, ndcg@K or \
            the objective's own metric";
        let parse = |name: &String| match name.as_str() {
            "logloss" | "mlogloss" => Ok(Metric::LogLoss),
            "merror" => Ok(Metric::Error),
            "auc" => Ok(Metric::Auc),
            name => name.replace("-deviance", "_deviance").parse().or_else(|_| {
                match name == loss_name {
                    true => Ok(Metric::Loss),
                    false => Err(unknown("eval_metric", name, &LIGHTGBM_METRICS, known)),
                }
            }),
        };
        match self {
            Self::Default => Ok(Vec::new()),
            Self::One(name) => Ok(vec![parse(name)?]),
            Self::Several(names) => names.iter().map(parse).collect(),
        }
    }
}

/// A list that is null when it is empty.
pub(super) mod empty_is_null {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer, T: Serialize>(list: &[T], to: S) -> Result<S::Ok, S::Error> {
        (!list.is_empty()).then_some(list).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
        from: D,
    ) -> Result<Vec<T>, D::Error> {
        Option::deserialize(from).map(Option::unwrap_or_default)
    }
}

/// "c" for a category and "q" for a number, or null for no list.
pub(super) mod type_letters {
    use serde::{Deserializer, Serializer, de};
    use tuidao_core::prelude::ColumnKind;

    pub fn serialize<S: Serializer>(kinds: &[ColumnKind], to: S) -> Result<S::Ok, S::Error> {
        let letter = |&kind: &ColumnKind| if kind == ColumnKind::Category { "c" } else { "q" };
        super::empty_is_null::serialize(&kinds.iter().map(letter).collect::<Vec<_>>(), to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<ColumnKind>, D::Error> {
        let kind = |letter: String| match letter.as_str() {
            "c" => Ok(ColumnKind::Category),
            "q" | "float" | "int" | "i" => Ok(ColumnKind::Number),
            other => Err(de::Error::unknown_variant(other, &["c", "q"])),
        };
        super::empty_is_null::deserialize(from)?.into_iter().map(kind).collect()
    }
}
