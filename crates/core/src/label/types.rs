//! The types that can be labels.

use std::fmt::{self, Debug, Display};

use serde::{Deserialize, Serialize};

/// A value that can label a class: an integer, a boolean, a string or an [`EnumLabel`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a class label",
    label = "a classifier needs integers, booleans or strings",
    note = "convert float labels, as in `y.iter().map(|&y| y as i64)`; for a quantity, use a regressor",
    note = "for an enum of your own, implement `EnumLabel`"
)]
pub trait Label: Ord {
    /// The owned type that a model keeps and predicts: `String` for `&str`, else the type itself.
    type Class: Class;

    /// The label as a model keeps it.
    fn to_class(&self) -> Self::Class;
}

/// A label as a model keeps it.
pub trait Class: Label<Class = Self> + Clone + Debug + Display + Send + Sync + 'static {
    /// The label as it is stored.
    fn to_any(&self) -> AnyLabel;

    /// A stored label as this type, if it is one.
    fn from_any(label: &AnyLabel) -> Option<Self>;
}

/// A label of any type. Load a model with this type when its own is not known.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Record", into = "Record")]
pub enum AnyLabel {
    /// A boolean.
    Bool(bool),
    /// An integer of any width.
    Integer(i128),
    /// A string.
    Text(String),
}

/// A label as it is stored. The tags are short, as a category may have a million levels.
#[derive(Serialize, Deserialize)]
enum Record {
    #[serde(rename = "b")]
    Bool(bool),
    #[serde(rename = "w")]
    WideInteger(i128),
    #[serde(rename = "t")]
    Text(String),
    #[serde(rename = "i")]
    Integer(i64),
}

impl From<AnyLabel> for Record {
    fn from(label: AnyLabel) -> Self {
        match label {
            AnyLabel::Bool(value) => Self::Bool(value),
            AnyLabel::Integer(value) => {
                i64::try_from(value).map_or(Self::WideInteger(value), Self::Integer)
            }
            AnyLabel::Text(value) => Self::Text(value),
        }
    }
}

impl From<Record> for AnyLabel {
    fn from(record: Record) -> Self {
        match record {
            Record::Bool(value) => Self::Bool(value),
            Record::WideInteger(value) => Self::Integer(value),
            Record::Integer(value) => Self::Integer(value.into()),
            Record::Text(value) => Self::Text(value),
        }
    }
}

impl Display for AnyLabel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => Display::fmt(value, f),
            Self::Integer(value) => Display::fmt(value, f),
            Self::Text(value) => Display::fmt(value, f),
        }
    }
}

macro_rules! classes {
    ($variant:ident: $($class:ty),+) => {$(
        impl Label for $class {
            type Class = Self;

            fn to_class(&self) -> Self {
                self.clone()
            }
        }

        impl Class for $class {
            fn to_any(&self) -> AnyLabel {
                AnyLabel::$variant(self.clone() as _)
            }

            fn from_any(label: &AnyLabel) -> Option<Self> {
                let AnyLabel::$variant(value) = label else { return None };
                value.clone().try_into().ok()
            }
        }
    )+};
}

classes!(Integer: i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
classes!(Bool: bool);
classes!(Text: String);

impl Label for &str {
    type Class = String;

    fn to_class(&self) -> String {
        (*self).to_owned()
    }
}

impl Label for AnyLabel {
    type Class = Self;

    fn to_class(&self) -> Self {
        self.clone()
    }
}

impl Label for &AnyLabel {
    type Class = AnyLabel;

    fn to_class(&self) -> AnyLabel {
        (*self).clone()
    }
}

impl Class for AnyLabel {
    fn to_any(&self) -> AnyLabel {
        self.clone()
    }

    fn from_any(label: &AnyLabel) -> Option<Self> {
        Some(label.clone())
    }
}

/// Makes an enum of your own a class label.
///
/// Probabilities follow the enum's order. A file stores each label's text, so the model also loads
/// with `String` or [`AnyLabel`] labels, and in Python.
///
/// ```
/// use tuidao_core::prelude::*;
///
/// #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
/// enum Risk { Low, Medium, High }
///
/// impl EnumLabel for Risk {
///     const ALL: &[Self] = &[Self::Low, Self::Medium, Self::High];
/// }
/// # impl std::fmt::Display for Risk {
/// #     fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result { write!(f, "{self:?}") }
/// # }
///
/// assert_eq!(metrics::accuracy(&[Risk::Low, Risk::High], &[Risk::Low; 2], None)?, 0.5);
/// # Ok::<(), tuidao_core::Error>(())
/// ```
pub trait EnumLabel: Ord + Clone + Debug + Display + Send + Sync + 'static {
    /// Every value. No two may display alike.
    const ALL: &[Self];
}

#[diagnostic::do_not_recommend]
impl<E: EnumLabel> Label for E {
    type Class = Self;

    fn to_class(&self) -> Self {
        self.clone()
    }
}

#[diagnostic::do_not_recommend]
impl<E: EnumLabel> Class for E {
    fn to_any(&self) -> AnyLabel {
        AnyLabel::Text(self.to_string())
    }

    fn from_any(label: &AnyLabel) -> Option<Self> {
        Self::ALL.iter().find(|value| value.to_any() == *label).cloned()
    }
}

/// `text` with its control characters spelled out, so that it stays on one line.
pub fn printable(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() { plain.extend(c.escape_default()) } else { plain.push(c) }
    }
    plain
}
