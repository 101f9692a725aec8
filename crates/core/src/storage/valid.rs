//! The invariants of a fitted model, which are checked whenever one is made or deserialised.

use std::ops::Deref;

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::{Error, Result};

/// The invariants of a stored value: lengths agree, indices are in range, numbers are finite.
pub trait Validate {
    /// Says which invariant is broken, as a clause such as "it has no columns".
    fn validate(&self) -> Result<(), String>;
}

/// A value whose invariants hold. Deserialising it, from any format, checks them.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Valid<T>(T);

impl<T: Validate> Valid<T> {
    /// Wraps what a fit has learned. Only overflow can break its invariants, so the error says that.
    pub fn fitted(value: T) -> Result<Self> {
        Self::checked(value)
            .map_err(|why| Error::overflow().within(format!("the fit failed, as {why}")))
    }

    /// Wraps what was read from a file, or fails with the invariant that is broken.
    pub fn loaded(value: T) -> Result<Self> {
        Self::checked(value).map_err(Error::Storage)
    }

    /// Wraps `value`, or says which invariant is broken.
    pub fn checked(value: T) -> Result<Self, String> {
        value.validate().map(|()| Self(value))
    }

    /// The value, to change it or take it apart.
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> Deref for Valid<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<'de, T: Validate + Deserialize<'de>> Deserialize<'de> for Valid<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::checked(T::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

/// For [`Validate`]: fails with `otherwise` unless `holds`.
pub fn ensure(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

/// For [`Validate`]: requires exactly `len` values, all finite.
pub fn ensure_finite(name: &str, values: &[f64], len: usize) -> Result<(), String> {
    if values.len() != len {
        return Err(format!("it has {} {name} where {len} are needed", values.len()));
    }
    if values.iter().all(|value| value.is_finite()) {
        Ok(())
    } else {
        Err(format!("its {name} are not finite"))
    }
}
