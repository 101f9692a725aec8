//! An algorithm with its settings.
//!
//! A recipe holds values by name, and knows no list of them. They are laid over the serde form of
//! the estimator's own settings, so every parameter of an estimator can be given.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_value::{DeserializerError, Value};
use tuidao_boosting::{BoostingClassifier, BoostingRegressor};
use tuidao_core::loss::Tweedie;
use tuidao_core::settings::Settings;
use tuidao_core::{Error, Result, setters};
use tuidao_linear_models::{
    GammaRegressor, Lasso, LinearRegression, LogisticRegression, PoissonRegressor, Ridge,
    TweedieRegressor,
};
use tuidao_trees::{
    DecisionTreeClassifier, DecisionTreeRegressor, RandomForestClassifier, RandomForestRegressor,
};

use crate::algorithm::Algorithm;
use crate::report::to_json;
use crate::target::Task;

/// Between Poisson's 1 and gamma's 2: a sum of a random number of amounts, such as a year's claims.
pub(crate) const DEFAULT_POWER: f64 = 1.5;

/// Settings by name. Unlike JSON's, these values include infinity.
type SettingsMap = BTreeMap<String, Value>;

/// An algorithm with its settings. A penalty, or a number of rounds, that is not given is tuned.
///
/// Penalties act on standardised features. A setting that the algorithm lacks is an error.
///
/// ```
/// use tuidao_tabular::{Algorithm, Recipe};
///
/// Recipe::new(Algorithm::Logistic).c(0.5).check(None)?;
/// Recipe::new(Algorithm::Forest).set("criterion", "entropy")?.check(None)?;
/// assert!(Recipe::new(Algorithm::Logistic).max_depth(3).check(None).is_err());
/// # Ok::<(), tuidao_tabular::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Recipe {
    pub(crate) algorithm: Algorithm,
    /// A name is borrowed if it is that of a method below, and owned if it came through `set`.
    given: BTreeMap<Cow<'static, str>, Value>,
    pub(crate) balanced: bool,
}

/// Methods that each set the setting of their own name, or with `None` leave it alone.
macro_rules! shorthands {
    ($($(#[$doc:meta])* $name:ident: $type:ty,)+) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $name(mut self, $name: impl Into<Option<$type>>) -> Self {
            self.given.remove(stringify!($name));
            let value = $name.into().and_then(|value| serde_value::to_value(value).ok());
            self.given.extend(value.map(|value| (stringify!($name).into(), value)));
            self
        }
    )+};
}

impl Recipe {
    /// `algorithm`, with no setting given.
    pub fn new(algorithm: Algorithm) -> Self {
        Self { algorithm, given: BTreeMap::new(), balanced: false }
    }

    shorthands! {
        /// The penalty of ridge, the lasso, or Poisson, gamma or Tweedie regression. Default: tuned.
        alpha: f64,
        /// The power of the mean to which Tweedie regression's variance is in proportion. Default: 1.5.
        power: f64,
        /// The inverse penalty of logistic regression. Default: tuned.
        c: f64,
        /// The L1 share of the penalty in logistic, Poisson, gamma or Tweedie regression. Default: 0.
        l1_ratio: f64,
        /// The price of a leaf in a tree. Default: tuned.
        ccp_alpha: f64,
        /// The most splits from root to leaf. Default: tuned in boosting, else no limit.
        max_depth: usize,
        /// The fewest rows in a leaf of a tree or forest. Default: 1.
        min_samples_leaf: usize,
        /// The share of the columns that a node looks at. Default: √p of p in a classification
        /// forest, tuned in boosting, else all.
        max_features: f64,
        /// The trees of a forest, by default 100; or the rounds of boosting, by default tuned.
        /// Given them, boosting tunes nothing, and has XGBoost's defaults.
        n_estimators: usize,
        /// Boosting's factor on each leaf. Default: tuned.
        learning_rate: f64,
        /// The share of the rows that a round of boosting learns from. Default: tuned.
        subsample: f64,
        /// Boosting's L2 penalty on leaves. Default: tuned.
        reg_lambda: f64,
    }

    setters! {
        /// Whether every class weighs the same in the fit, however rare. Default: false.
        balanced: bool,
    }

    /// Gives any parameter of the algorithm's estimator, named and spelled as in its Python class.
    ///
    /// Fails only if `value` cannot be serialised. [`check`](Self::check) judges name and value.
    pub fn set(mut self, name: &str, value: impl Serialize) -> Result<Self> {
        self.given.insert(name.to_owned().into(), to_value(value)?);
        Ok(self)
    }

    /// As [`set`](Self::set), with a value in JSON. `inf`, Python's `True`, `False` and `None`, and a
    /// word without quotes are understood too.
    #[must_use]
    pub fn set_text(mut self, name: &str, text: &str) -> Self {
        let value = match text {
            "True" | "False" => Value::Bool(text == "True"),
            "None" => Value::Unit,
            _ => serde_json::from_str(text).unwrap_or_else(|_| {
                text.parse::<f64>().map_or_else(|_| Value::String(text.into()), Value::F64)
            }),
        };
        self.given.insert(name.to_owned().into(), value);
        self
    }

    /// Requires that the algorithm takes every given setting and, if one is known, suits the `task`.
    pub fn check(&self, task: Option<Task>) -> Result<()> {
        let algorithm = self.algorithm;
        match task {
            Some(task) if !algorithm.suits(task) => {
                Err(Error::parameter("task", format!("is {task}, which {algorithm} cannot do")))
            }
            _ if self.balanced && task.or(algorithm.task()) == Some(Task::Regression) => {
                Err(Error::parameter("balanced", "needs classes, but the task is regression"))
            }
            Some(task) => self.check_settings(task),
            None => (self.check_settings(Task::Classification))
                .or_else(|why| self.check_settings(Task::Regression).map_err(|_| why)),
        }
    }

    fn check_settings(&self, task: Task) -> Result<()> {
        let estimator = Estimator::of(self.algorithm, task);
        let defaults = (estimator.defaults)()?;
        for (name, value) in &self.given {
            let key = key_for(self.algorithm, name);
            let refuse = |problem: String| match name {
                Cow::Borrowed(name) => Err(Error::parameter(name, problem)),
                Cow::Owned(name) => Err(Error::parameter("set", format!("{name} {problem}"))),
            };
            if !defaults.contains_key(key) {
                return refuse(self.why_unknown(name, &defaults)?);
            }
            if key != name && self.given.contains_key(key) {
                return refuse(format!("is the same setting as {key}; give one of them"));
            }
            if let Err(why) = (estimator.check)([(key.into(), value.clone())].into()) {
                return refuse(format!("cannot be {}: {why}", to_json(value)));
            }
        }
        self.deviance_power().map_or(Ok(()), |power| Tweedie::check_power("power", power))
    }

    /// Names the algorithms that do take the setting `name`, or else the settings that this one has.
    fn why_unknown(&self, name: &str, defaults: &SettingsMap) -> Result<String> {
        let (algorithm, mut takers) = (self.algorithm, Vec::new());
        for other in Algorithm::ALL.into_iter().filter(|&other| other != algorithm) {
            let known = (Estimator::of(other, Task::Classification).defaults)()?;
            takers.extend(known.contains_key(key_for(other, name)).then(|| other.name()));
        }
        let known: Vec<&str> = defaults.keys().map(String::as_str).collect();
        Ok(match takers.is_empty() {
            true => format!("is not an option of {algorithm}, which has {}", known.join(", ")),
            false => format!("is not an option of {algorithm}, only of {}", takers.join(", ")),
        })
    }

    /// Whether the estimator's setting `key` was given.
    pub(crate) fn gives(&self, key: &str) -> bool {
        self.given.keys().any(|name| key_for(self.algorithm, name) == key)
    }

    /// The value that was given for `key`, if it is a `T`.
    fn given<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        self.given.get(key)?.clone().deserialize_into().ok()
    }

    /// The power of its deviance, if it is a generalised linear model.
    pub(crate) fn deviance_power(&self) -> Option<f64> {
        match self.algorithm {
            Algorithm::Poisson => Some(1.0),
            Algorithm::Gamma => Some(2.0),
            Algorithm::Tweedie => Some(self.given("power").unwrap_or(DEFAULT_POWER)),
            _ => None,
        }
    }

    /// Requires that predictions can be in proportion to an exposure, as under the log link.
    pub(crate) fn check_takes_exposure(&self) -> Result<()> {
        let given = |key| self.given::<String>(key);
        let has_identity_link = match given("link").as_deref() {
            Some("auto") | None => self.deviance_power().is_some_and(|power| power <= 0.0),
            Some(link) => link != "log",
        };
        let problem = if !self.algorithm.takes_exposure() {
            format!("is for poisson, gamma, tweedie and boosting, and not for {}", self.algorithm)
        } else if has_identity_link {
            "needs the log link".into()
        } else if self.gives("objective") && given("objective").as_deref() != Some("count:poisson")
        {
            "needs boosting's objective to be count:poisson".into()
        } else {
            return Ok(());
        };
        Err(Error::parameter("exposure", problem))
    }

    /// `defaults`, with the given settings in place of its own. The recipe has been checked.
    pub(crate) fn apply<S: Settings>(&self, defaults: S) -> Result<S> {
        let mut map = to_map(&defaults)?;
        for (name, value) in &self.given {
            map.insert(key_for(self.algorithm, name).into(), value.clone());
        }
        from_map(map).map_err(unsuitable)
    }

    /// The given settings, each as `name = value`.
    pub(crate) fn describe(&self) -> Vec<String> {
        let given = self.given.iter().map(|(name, value)| format!("{name} = {}", to_json(value)));
        given.chain(self.balanced.then(|| "balanced classes".into())).collect()
    }
}

/// The estimator's name for a setting.
fn key_for(algorithm: Algorithm, name: &str) -> &str {
    match (algorithm, name) {
        (Algorithm::Logistic, "c") => "C",
        (Algorithm::Boosting, "max_features") => "colsample_bynode",
        _ => name,
    }
}

fn unsuitable(why: impl std::fmt::Display) -> Error {
    Error::parameter("the settings", format!("cannot be used: {why}"))
}

fn to_value(value: impl Serialize) -> Result<Value> {
    serde_value::to_value(value).map_err(unsuitable)
}

fn to_map(settings: &impl Settings) -> Result<SettingsMap> {
    to_value(settings)?.deserialize_into().map_err(unsuitable)
}

fn from_map<S: Settings>(map: SettingsMap) -> Result<S, DeserializerError> {
    Value::Map(map.into_iter().map(|(name, value)| (Value::String(name), value)).collect())
        .deserialize_into()
}

/// An estimator's type of settings, as a value.
struct Estimator {
    defaults: fn() -> Result<SettingsMap>,
    check: fn(SettingsMap) -> Result<(), DeserializerError>,
}

impl Estimator {
    fn new<S: Settings>() -> Self {
        Self { defaults: || to_map(&S::default()), check: |map| from_map::<S>(map).map(drop) }
    }

    fn of(algorithm: Algorithm, task: Task) -> Self {
        match (algorithm, task) {
            (Algorithm::Linear, _) => Self::new::<LinearRegression>(),
            (Algorithm::Ridge, _) => Self::new::<Ridge>(),
            (Algorithm::Lasso, _) => Self::new::<Lasso>(),
            (Algorithm::Logistic, _) => Self::new::<LogisticRegression>(),
            (Algorithm::Poisson, _) => Self::new::<PoissonRegressor>(),
            (Algorithm::Gamma, _) => Self::new::<GammaRegressor>(),
            (Algorithm::Tweedie, _) => Self::new::<TweedieRegressor>(),
            (Algorithm::Tree, Task::Classification) => Self::new::<DecisionTreeClassifier>(),
            (Algorithm::Tree, Task::Regression) => Self::new::<DecisionTreeRegressor>(),
            (Algorithm::Forest, Task::Classification) => Self::new::<RandomForestClassifier>(),
            (Algorithm::Forest, Task::Regression) => Self::new::<RandomForestRegressor>(),
            (Algorithm::Boosting, Task::Classification) => Self::new::<BoostingClassifier>(),
            (Algorithm::Boosting, Task::Regression) => Self::new::<BoostingRegressor>(),
        }
    }
}
