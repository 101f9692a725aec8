//! Class labels. Models work on class indices; labels are only looked up at the two ends.

use std::collections::BTreeMap;
use std::fmt::{self, Debug, Display};
use std::ops::Deref;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Error, Result, Weights, check};

/// The most classes that a model takes. More is nearly always an identifier or a quantity.
pub const MAX_CLASSES: usize = 10_000;

/// A value that can label a class: an integer, a boolean or a string.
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
pub enum AnyLabel {
    /// A boolean.
    Bool(bool),
    /// An integer of any width.
    Integer(i128),
    /// A string.
    Text(String),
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

/// `text` with its control characters spelled out, so that it stays on one line.
pub fn printable(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() { plain.extend(c.escape_default()) } else { plain.push(c) }
    }
    plain
}

/// Two or more distinct labels, in sorted order.
#[derive(Clone, Debug, PartialEq)]
pub struct Classes<C>(Vec<C>);

impl<C: Class> Classes<C> {
    /// The given labels, which must be distinct, sorted and at least two.
    pub fn new(labels: Vec<C>) -> Result<Self> {
        if labels.len() < 2 || !labels.is_sorted_by(|a, b| a < b) {
            return Err(Error::input(
                "classes must be two or more distinct labels in sorted order",
            ));
        }
        Ok(Self(labels))
    }

    /// The classes of `y`, and each row's index among them.
    ///
    /// A label found only on rows of weight 0 is no class, and those rows get index 0.
    pub fn encode<L: Label<Class = C>>(y: &[L], weights: &Weights) -> Result<(Self, Vec<u32>)> {
        let mut index = BTreeMap::new();
        for (_, label) in y.iter().enumerate().filter(|&(row, _)| weights.get(row) > 0.0) {
            index.insert(label, 0);
            if index.len() > MAX_CLASSES {
                return Err(Error::input(format!(
                    "y has more than {MAX_CLASSES} classes; for a quantity, use a regressor"
                )));
            }
        }
        let labels: Vec<C> = index.keys().map(|label| label.to_class()).collect();
        if let [only] = &labels[..] {
            return Err(Error::input(format!(
                "y has only one class ({only}); a classifier needs rows of at least two"
            )));
        }
        index.values_mut().zip(0..).for_each(|(slot, class)| *slot = class);
        let indices = y.iter().map(|label| index.get(label).copied().unwrap_or(0)).collect();
        Ok((Self::new(labels)?, indices))
    }

    /// The index of each label of `y`. Fails on a label that is not one of these classes.
    pub fn indices<L: Label<Class = C>>(&self, y: &[L]) -> Result<Vec<u32>> {
        let index = |(row, label): (usize, &L)| {
            let label = label.to_class();
            self.0.binary_search(&label).map(|class| class as u32).map_err(|_| {
                Error::input(format!("y has {label} at row {row}, which is not a known class"))
            })
        };
        y.iter().enumerate().map(index).collect()
    }
}

impl<C> Deref for Classes<C> {
    type Target = [C];

    fn deref(&self) -> &[C] {
        &self.0
    }
}

impl<C: Class> Serialize for Classes<C> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(Class::to_any))
    }
}

impl<'de, C: Class> Deserialize<'de> for Classes<C> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let typed = |label: &AnyLabel| {
            let wanted = std::any::type_name::<C>();
            C::from_any(label).ok_or_else(|| format!("its label {label:?} is not a {wanted}"))
        };
        let labels = Vec::<AnyLabel>::deserialize(deserializer)?;
        let labels = labels.iter().map(typed).collect::<Result<_, _>>();
        let classes = labels.and_then(|labels| Self::new(labels).map_err(|why| why.to_string()));
        classes.map_err(|why| de::Error::custom(crate::storage::refusal(why)))
    }
}

/// A factor on the row weights of each class.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ClassWeight {
    /// Factor 1 for all.
    #[default]
    Uniform,
    /// Σw / (classes · the class's Σw), so that every class weighs the same in all.
    Balanced,
    /// These factors, and 1 for a class that is not listed. See [`ClassWeight::given`].
    Given(Vec<(AnyLabel, f64)>),
}

impl ClassWeight {
    /// The factors for some labels, as in `ClassWeight::given([("fraud", 10.0)])`.
    pub fn given<L: Label>(factors: impl IntoIterator<Item = (L, f64)>) -> Self {
        let tagged = |(label, factor): (L, f64)| (label.to_class().to_any(), factor);
        Self::Given(factors.into_iter().map(tagged).collect())
    }

    /// `weights`, each multiplied by the factor of its row's class in `y`.
    pub fn apply<'w, C: Class>(
        &self,
        classes: &Classes<C>,
        y: &[u32],
        weights: &Weights<'w>,
    ) -> Result<Weights<'w>> {
        let factors = match self {
            Self::Uniform => return Ok(weights.clone()),
            Self::Balanced => {
                let each = weights.total() / classes.len() as f64;
                class_totals(y, classes.len(), weights).iter().map(|total| each / total).collect()
            }
            Self::Given(given) => given_factors(given, classes)?,
        };
        weights.scaled(y.len(), |row| factors[y[row] as usize])
    }
}

/// Σw for each of `n_classes` classes, whose indices are in `y`.
pub fn class_totals(y: &[u32], n_classes: usize, weights: &Weights) -> Vec<f64> {
    let mut totals = vec![0.0; n_classes];
    for (row, &class) in y.iter().enumerate() {
        totals[class as usize] += weights.get(row);
    }
    totals
}

fn given_factors<C: Class>(given: &[(AnyLabel, f64)], classes: &[C]) -> Result<Vec<f64>> {
    let (mut factors, mut stranger) = (vec![None; classes.len()], None);
    for (label, factor) in given {
        check::non_negative("class_weight", *factor)?;
        match C::from_any(label).and_then(|label| classes.binary_search(&label).ok()) {
            Some(class) => factors[class] = Some(*factor),
            None => stranger = Some(label),
        }
    }
    // A fold may lack a listed class. But beside a class that is not listed, it is a misspelling.
    if let Some(label) = stranger.filter(|_| factors.contains(&None)) {
        return Err(Error::parameter("class_weight", format!("names {label}, which is not in y")));
    }
    Ok(factors.iter().map(|factor| factor.unwrap_or(1.0)).collect())
}
