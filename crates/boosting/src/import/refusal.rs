//! Why a file cannot be imported. Each reason is a clause about the file.

use std::fmt::Display;
use std::str::FromStr;

use crate::{Error, Result};

pub fn refusal(reason: impl Into<String>) -> Error {
    Error::Storage(reason.into())
}

pub fn refuse<T>(reason: impl Into<String>) -> Result<T> {
    Err(refusal(reason))
}

pub fn require(holds: bool, otherwise: &str) -> Result<()> {
    if holds { Ok(()) } else { refuse(otherwise) }
}

pub fn unsupported<T>(feature: impl Display) -> Result<T> {
    refuse(format!("{feature} is not supported"))
}

/// The number in `text`, which is the value of the field `name`.
pub fn parse<T: FromStr>(name: &str, text: &str) -> Result<T> {
    let invalid = |_| refusal(format!("its {name} holds {text:.40?}, which is not a valid number"));
    text.trim().parse().map_err(invalid)
}
