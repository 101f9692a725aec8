//! Settings as data.
//!
//! Each estimator has one struct of settings, which implements serde's traits. Rust's builder methods,
//! a TOML or JSON file, Python's parameters, the command's options and the model file all fill that
//! struct. An absent field takes its default, and an unknown one is an error.

use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The settings of one estimator.
pub trait Settings: Serialize + DeserializeOwned + Default {
    /// The estimator's name in a model file, which is that of its Python class. It never changes.
    const ESTIMATOR: &'static str;
}

/// The estimator and the settings that made a model, as the model keeps them.
///
/// One type of model can come from several estimators, as a linear model does. So the settings stay
/// encoded until they are asked for, and a file opens even if it has settings of a later release.
/// They are unknown, which is the default, for an imported model and for one from format 1.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SavedSettings(Option<Record>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Record {
    estimator: String,
    /// A MessagePack map from each setting's name to its value.
    #[serde(with = "serde_bytes")]
    values: Vec<u8>,
}

impl SavedSettings {
    /// The settings of a model that does not know them.
    pub const UNKNOWN: Self = Self(None);

    /// A copy of `settings`. If they cannot be serialised, they are unknown.
    pub fn of<S: Settings>(settings: &S) -> Self {
        let values = crate::encoding::encode(settings).ok();
        Self(values.map(|values| Record { estimator: S::ESTIMATOR.into(), values }))
    }

    /// The [name](Settings::ESTIMATOR) of the estimator, if it is known.
    pub fn estimator(&self) -> Option<&str> {
        self.0.as_ref().map(|record| &record.estimator[..])
    }

    /// The settings. Fails if they are unknown, are another estimator's, or held a function.
    pub fn get<S: Settings>(&self) -> Result<S> {
        match self.estimator() {
            Some(found) if found != S::ESTIMATOR => Err(Error::input(format!(
                "the model was fitted by {found}, not by {}",
                S::ESTIMATOR
            ))),
            _ => self.values(),
        }
    }

    /// The settings as any type that takes a map, such as `serde_json::Value`.
    ///
    /// Fails if they are unknown, or do not suit the type.
    pub fn values<T: DeserializeOwned>(&self) -> Result<T> {
        let unknown = || {
            Error::input(
                "the model's settings are unknown, as it was imported or saved in format 1",
            )
            .with_remedy("state them anew")
        };
        crate::encoding::decode(&self.0.as_ref().ok_or_else(unknown)?.values)
    }
}

impl fmt::Debug for SavedSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SavedSettings({})", self.estimator().unwrap_or("unknown"))
    }
}
