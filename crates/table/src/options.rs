//! The small types in which a reader is told what a file cannot say.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use tuidao_core::{Error, Result};

use crate::cell::show;

/// What the values of a column stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ColumnType {
    /// A quantity.
    Number,
    /// A date or an instant, as seconds since 1970 in UTC.
    Date,
    /// One of a list of levels, as its position in the list.
    Category,
}

impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Number => "number",
            Self::Date => "date",
            Self::Category => "category",
        })
    }
}

/// What stands between cells. It is parsed from one character, "tab" or "space".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Separator(pub(crate) char);

impl Separator {
    /// A comma.
    pub const COMMA: Self = Self(',');
    /// A semicolon.
    pub const SEMICOLON: Self = Self(';');
    /// One tab.
    pub const TAB: Self = Self('\t');
    /// Any run of spaces and tabs.
    pub const SPACE: Self = Self(' ');
}

impl FromStr for Separator {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match (text.to_ascii_lowercase().as_str(), text.parse::<char>()) {
            ("tab" | "\\t", _) => Ok(Self::TAB),
            ("space", _) => Ok(Self::SPACE),
            (_, Ok(c)) if !matches!(c, '"' | '\'' | '\n' | '\r') => Ok(Self(c)),
            _ => Err(Error::parameter(
                "separator",
                format!(
                    "must be \"tab\", \"space\" or one character other than a quote, not {}",
                    show(text)
                ),
            )),
        }
    }
}

/// In the plural, as in "separated by commas".
impl fmt::Display for Separator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            ',' => f.write_str("commas"),
            ';' => f.write_str("semicolons"),
            '\t' => f.write_str("tabs"),
            ' ' => f.write_str("spaces"),
            other => write!(f, "{other:?}"),
        }
    }
}

/// The order of day, month and year in a date such as 01/02/03. It is parsed from "dmy", "mdy" or "ymd".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DateOrder {
    /// Day, month, year.
    Dmy,
    /// Month, day, year.
    Mdy,
    /// Year, month, day.
    Ymd,
}

impl DateOrder {
    pub(crate) const ALL: [Self; 3] = [Self::Dmy, Self::Mdy, Self::Ymd];
}

impl FromStr for DateOrder {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found =
            Self::ALL.into_iter().find(|order| order.to_string().eq_ignore_ascii_case(text));
        found.ok_or_else(|| {
            Error::parameter("date_order", format!("must be dmy, mdy or ymd, not {}", show(text)))
        })
    }
}

impl fmt::Display for DateOrder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["dmy", "mdy", "ymd"][*self as usize])
    }
}
