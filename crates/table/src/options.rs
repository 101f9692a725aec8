//! A reader's settings as plain data, and the small types of their values.

use std::fmt;
use std::str::FromStr;

use encoding_rs::Encoding;
use serde::{Deserialize, Serialize};
use tuidao_core::cell::text::quoted;
use tuidao_core::{Error, Monitor, Result, check};

/// The most rows of a header. They must all lie in the sample that is read first.
const MAX_HEADER_ROWS: usize = 8;

/// The settings of a [`Reader`](crate::Reader), whose methods describe them.
#[derive(Clone, Debug, Default)]
pub(crate) struct ReadOptions {
    pub header: Option<bool>,
    pub header_rows: Option<usize>,
    pub separator: Option<Separator>,
    pub decimal: Option<char>,
    pub encoding: Option<String>,
    pub skip_rows: Option<usize>,
    pub fill_short_rows: bool,
    pub date_order: Option<DateOrder>,
    pub earliest_year: Option<i16>,
    pub first_index: Option<u64>,
    pub missing: Vec<String>,
    pub types: Vec<(String, ColumnType)>,
    pub drop: Vec<String>,
    pub keep: Vec<String>,
    pub sheet: Option<String>,
    pub carry: Vec<String>,
    pub carry_identifiers: bool,
    pub monitor: Monitor,
    /// No settings, but what unpacking the file has found.
    pub is_workbook: bool,
    pub notes: Vec<String>,
}

impl ReadOptions {
    pub fn check(&self) -> Result<()> {
        if let Some(mark) = self.decimal.filter(|mark| !matches!(mark, '.' | ',')) {
            return Err(Error::parameter("decimal", format!("must be '.' or ',', not {mark:?}")));
        }
        if let Some(rows) = self.header_rows {
            let rule = format!("from 1 to {MAX_HEADER_ROWS}");
            check::require("header_rows", rows, (1..=MAX_HEADER_ROWS).contains(&rows), &rule)?;
            check::require(
                "header_rows",
                rows,
                self.header != Some(false),
                "unset with no header",
            )?;
        }
        if let Some(year) = self.earliest_year {
            check::require("earliest_year", year, is_earliest_year(year), "from 1000 to 9900")?;
        }
        if let Some(index) = self.first_index {
            check::require("first_index", index, index <= 1, "0 or 1")?;
        }
        self.named_encoding().map(|_| ())
    }

    /// Whether the user has said that there is a header, or that there is none.
    pub fn has_header(&self) -> Option<bool> {
        self.header.or(self.header_rows.map(|_| true))
    }

    pub fn named_encoding(&self) -> Result<Option<&'static Encoding>> {
        let find = |label: &String| {
            Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
                let examples = "utf-8, utf-16le, gbk, shift_jis or windows-1252";
                Error::parameter(
                    "encoding",
                    format!("must be a label such as {examples}, not {}", quoted(label)),
                )
            })
        };
        self.encoding.as_ref().map(find).transpose()
    }
}

/// Whether the 100 years from `year` all have four digits.
pub(crate) fn is_earliest_year(year: i16) -> bool {
    (1000..=9900).contains(&year)
}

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
                    quoted(text)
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
            Error::parameter("date_order", format!("must be dmy, mdy or ymd, not {}", quoted(text)))
        })
    }
}

impl fmt::Display for DateOrder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["dmy", "mdy", "ymd"][*self as usize])
    }
}
