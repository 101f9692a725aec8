//! A value of any type, and its exact conversions.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

use super::text;
use crate::label::AnyLabel;

/// Up to this size, `f64` holds every integer.
pub const MAX_EXACT_INTEGER: u128 = 1 << 53;

/// Dates and durations are held in nanoseconds, and models see them in seconds.
pub const NANOS_PER_SECOND: i128 = 1_000_000_000;

/// What a column held before it became numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ValueType {
    /// Integers, floats or decimals.
    Number,
    /// Booleans. As numbers they are 0 and 1.
    Bool,
    /// Text, or values of several types.
    Text,
    /// Dates or instants. As numbers they are seconds since 1970 in UTC.
    Date,
    /// Durations or times of day. As numbers they are seconds.
    Duration,
    /// Nothing but gaps.
    Null,
}

/// In the plural, as in "the column held dates".
impl fmt::Display for ValueType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["numbers", "booleans", "text", "dates", "durations", "gaps"][*self as usize])
    }
}

/// A cell that is not missing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Value<'a> {
    /// A boolean.
    Bool(bool),
    /// A whole number, of whichever type it was.
    Integer(i128),
    /// Any other number but NaN. [`Value::number`] picks between the two.
    Float(f64),
    /// Nanoseconds since 1970 in UTC.
    Date(i128),
    /// Nanoseconds.
    Duration(i128),
    /// An interval: its left end, by which it sorts, and its text, by which it is matched.
    Interval(f64, String),
    /// A string.
    Text(Cow<'a, str>),
}

impl Value<'_> {
    /// `number`, unless it is NaN.
    pub fn number(number: f64) -> Option<Self> {
        if number.fract() == 0.0 && number.abs() < i128::MAX as f64 {
            return Some(Self::Integer(number as i128));
        }
        (!number.is_nan()).then_some(Self::Float(number))
    }

    /// The nanosecond nearest to `seconds`, which are finite and below 10²⁸ in size.
    pub fn nanos_of(seconds: f64) -> i128 {
        seconds.trunc() as i128 * NANOS_PER_SECOND + (seconds.fract() * 1e9).round() as i128
    }

    /// The value of the type `wanted` that `text` spells, if it does.
    pub fn parse(text: &str, wanted: ValueType) -> Option<Value<'static>> {
        let text = text::trim(text);
        match wanted {
            ValueType::Number | ValueType::Null => match text.parse() {
                Ok(integer) => Some(Value::Integer(integer)),
                Err(_) => text.parse().ok().and_then(Value::number),
            },
            ValueType::Bool if text.eq_ignore_ascii_case("true") => Some(Value::Bool(true)),
            ValueType::Bool if text.eq_ignore_ascii_case("false") => Some(Value::Bool(false)),
            ValueType::Bool | ValueType::Text => None,
            ValueType::Date => text::parse_date(text).map(Value::Date),
            ValueType::Duration => text::parse_duration(text).map(Value::Duration),
        }
    }

    /// The same value in the type `wanted`, if it has exactly one there.
    pub fn convert(&self, wanted: ValueType) -> Option<Value<'static>> {
        match (self, wanted) {
            _ if self.value_type() == wanted => Some(self.clone().into_owned()),
            (&Self::Bool(truth), ValueType::Number) => Some(Value::Integer(truth.into())),
            (&Self::Integer(bit @ (0 | 1)), ValueType::Bool) => Some(Value::Bool(bit == 1)),
            (Self::Text(text), _) => [wanted, ValueType::Number, ValueType::Bool]
                .into_iter()
                .find_map(|spelled| Value::parse(text, spelled))?
                .convert(wanted),
            _ => None,
        }
    }

    /// The type. An interval counts as text.
    pub fn value_type(&self) -> ValueType {
        match self {
            Self::Bool(_) => ValueType::Bool,
            Self::Integer(_) | Self::Float(_) => ValueType::Number,
            Self::Date(_) => ValueType::Date,
            Self::Duration(_) => ValueType::Duration,
            Self::Interval(..) | Self::Text(_) => ValueType::Text,
        }
    }

    /// The text of a string or an interval.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Interval(_, text) => Some(text),
            _ => None,
        }
    }

    /// Whether it is text such as "?", which marks a gap among numbers or dates.
    pub fn marks_a_gap(&self) -> bool {
        self.as_text().is_some_and(|text| text::has_no_value(text::trim(text)))
    }

    /// Whether it is a long integer, or a time with nanoseconds, which `f64` may not tell from its
    /// neighbours.
    pub fn is_inexact(&self) -> bool {
        match self {
            Self::Integer(integer) => integer.unsigned_abs() > MAX_EXACT_INTEGER,
            Self::Date(nanos) | Self::Duration(nanos) => nanos % 1000 != 0,
            _ => false,
        }
    }

    /// The same decimal in the other width of float: 0.1 for the `f32` nearest to it, and back.
    pub(super) fn in_other_width(&self) -> Option<Self> {
        let &Self::Float(wide) = self else { return None };
        let narrow = wide as f32;
        let decimal: f64 = narrow.to_string().parse().ok()?;
        if f64::from(narrow) == wide {
            return Self::number(decimal);
        }
        Self::number(narrow.into()).filter(|_| decimal == wide)
    }

    /// The number that a model sees; NaN for text.
    pub fn to_f64(&self) -> f64 {
        match *self {
            Self::Bool(truth) => truth.into(),
            Self::Integer(integer) => integer as f64,
            Self::Float(number) => number,
            Self::Date(nanos) | Self::Duration(nanos) => {
                // The nanoseconds of a date have more digits than `f64` holds, and the parts do not.
                let seconds = nanos / NANOS_PER_SECOND;
                let rest = (nanos - seconds * NANOS_PER_SECOND) as i32;
                seconds as f64 + f64::from(rest) / NANOS_PER_SECOND as f64
            }
            Self::Interval(..) | Self::Text(_) => f64::NAN,
        }
    }

    /// The value as a category's level. Fractions, dates and durations are spelled out.
    pub fn to_label(&self) -> AnyLabel {
        let or_nanos = |text: Option<String>, nanos| text.unwrap_or_else(|| format!("{nanos} ns"));
        AnyLabel::Text(match *self {
            Self::Bool(truth) => return AnyLabel::Bool(truth),
            Self::Integer(integer) => return AnyLabel::Integer(integer),
            Self::Float(number) => format!("{number:?}"),
            Self::Date(nanos) => or_nanos(text::spell_date(nanos), nanos),
            Self::Duration(nanos) => or_nanos(text::spell_duration(nanos), nanos),
            Self::Interval(_, ref text) => text.clone(),
            Self::Text(ref text) => text.to_string(),
        })
    }

    /// The value with no borrowed text.
    pub fn into_owned(self) -> Value<'static> {
        match self {
            Self::Bool(truth) => Value::Bool(truth),
            Self::Integer(integer) => Value::Integer(integer),
            Self::Float(number) => Value::Float(number),
            Self::Date(nanos) => Value::Date(nanos),
            Self::Duration(nanos) => Value::Duration(nanos),
            Self::Interval(left, text) => Value::Interval(left, text),
            Self::Text(text) => Value::Text(text.into_owned().into()),
        }
    }

    /// What orders values: the rank of the type, then the size, roughly and exactly, then the text.
    #[inline]
    fn sort_key(&self) -> (u8, f64, i128, &str) {
        match *self {
            Self::Bool(truth) => (0, 0.0, truth.into(), ""),
            Self::Integer(integer) => (1, integer as f64, integer, ""),
            Self::Float(number) => (1, number, 0, ""),
            Self::Date(nanos) => (2, 0.0, nanos, ""),
            Self::Duration(nanos) => (3, 0.0, nanos, ""),
            Self::Interval(left, ref text) => (4, left, 0, text),
            Self::Text(ref text) => (5, 0.0, 0, text),
        }
    }
}

impl<'a> From<&'a AnyLabel> for Value<'a> {
    fn from(label: &'a AnyLabel) -> Self {
        match label {
            &AnyLabel::Bool(truth) => Self::Bool(truth),
            &AnyLabel::Integer(integer) => Self::Integer(integer),
            AnyLabel::Text(text) => Self::Text(text.into()),
        }
    }
}

/// As a message shows it, such as `the number 3` or `the text "red"`.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = match self {
            Self::Text(text) => return write!(f, "the text {}", text::quoted(text)),
            Self::Bool(_) => "boolean",
            Self::Integer(_) | Self::Float(_) => "number",
            Self::Date(_) => "date",
            Self::Duration(_) => "duration",
            Self::Interval(..) => "interval",
        };
        write!(f, "the {noun} {}", self.to_label())
    }
}

impl Ord for Value<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        let (a, b) = (self.sort_key(), other.sort_key());
        a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)).then_with(|| (a.2, a.3).cmp(&(b.2, b.3)))
    }
}

impl PartialOrd for Value<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Value<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Integer(a), Self::Integer(b)) => a == b,
            _ => self.cmp(other).is_eq(),
        }
    }
}

impl Eq for Value<'_> {}

impl Hash for Value<'_> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Bool(truth) => truth.hash(state),
            Self::Integer(n) | Self::Date(n) | Self::Duration(n) => n.hash(state),
            Self::Float(number) => number.to_bits().hash(state),
            Self::Interval(_, text) => state.write(text.as_bytes()),
            Self::Text(text) => state.write(text.as_bytes()),
        }
    }
}
