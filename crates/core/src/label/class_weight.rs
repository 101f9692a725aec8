//! Weights by class.

use std::fmt;

use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{AnyLabel, Class, Classes, Label};
use crate::{Error, Result, Weights, check};

/// A factor on the row weights of each class.
///
/// In a settings file it is absent, `"balanced"`, or a map from label to factor.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ClassWeight {
    /// Factor 1 for all.
    #[default]
    Uniform,
    /// Σw / (classes · the class's Σw), so that every class that has weight weighs the same in all.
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

    /// The factor of each class, where `totals` holds each one's Σw.
    pub fn factors<C: Class>(&self, classes: &Classes<C>, totals: &[f64]) -> Result<Vec<f64>> {
        match self {
            Self::Uniform => Ok(vec![1.0; classes.len()]),
            Self::Balanced => Ok(Self::balanced_factors(totals)),
            Self::Given(given) => given_factors(given, classes),
        }
    }

    /// The factors of [`Balanced`](Self::Balanced). A class that has no weight gets 0.
    pub fn balanced_factors(totals: &[f64]) -> Vec<f64> {
        let n_present = totals.iter().filter(|&&total| total > 0.0).count();
        let each = totals.iter().sum::<f64>() / n_present as f64;
        totals.iter().map(|&total| if total > 0.0 { each / total } else { 0.0 }).collect()
    }

    /// `weights`, each multiplied by the factor of its row's class in `y`.
    pub fn apply<'w, C: Class>(
        &self,
        classes: &Classes<C>,
        y: &[u32],
        weights: &Weights<'w>,
    ) -> Result<Weights<'w>> {
        if *self == Self::Uniform {
            return Ok(weights.clone());
        }
        let factors = self.factors(classes, &class_totals(y, classes.len(), weights))?;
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

fn given_factors<C: Class>(given: &[(AnyLabel, f64)], classes: &Classes<C>) -> Result<Vec<f64>> {
    let class_of = |label: &AnyLabel| {
        C::from_any(label).and_then(|label| classes.position(&label)).or_else(|| {
            // The keys of a TOML or JSON map are text, also where the labels are numbers.
            let AnyLabel::Text(text) = label else { return None };
            classes.iter().position(|class| class.to_string() == *text)
        })
    };
    let (mut factors, mut unknown) = (vec![None; classes.len()], None);
    for (label, factor) in given {
        check::non_negative("class_weight", *factor)?;
        match class_of(label) {
            Some(class) => factors[class] = Some(*factor),
            None => unknown = Some(label),
        }
    }
    // A fold may lack a listed class. But beside a class that is not listed, it is a misspelling.
    if let Some(label) = unknown.filter(|_| factors.contains(&None)) {
        return Err(Error::parameter("class_weight", format!("names {label}, which is not in y")));
    }
    Ok(factors.iter().map(|factor| factor.unwrap_or(1.0)).collect())
}

/// A label as a user writes it, with no tag.
#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a label must be a boolean, an integer or a string")]
enum Key {
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Text(String),
}

impl From<&AnyLabel> for Key {
    fn from(label: &AnyLabel) -> Self {
        match *label {
            AnyLabel::Bool(value) => Self::Bool(value),
            AnyLabel::Integer(value) => {
                value.try_into().map_or_else(|_| Self::Text(value.to_string()), Self::Signed)
            }
            AnyLabel::Text(ref value) => Self::Text(value.clone()),
        }
    }
}

impl From<Key> for AnyLabel {
    fn from(key: Key) -> Self {
        match key {
            Key::Bool(value) => Self::Bool(value),
            Key::Signed(value) => Self::Integer(value.into()),
            Key::Unsigned(value) => Self::Integer(value.into()),
            Key::Text(value) => Self::Text(value),
        }
    }
}

impl Serialize for ClassWeight {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Uniform => serializer.serialize_none(),
            Self::Balanced => serializer.serialize_str("balanced"),
            Self::Given(given) => serializer
                .collect_map(given.iter().map(|(label, factor)| (Key::from(label), factor))),
        }
    }
}

impl<'de> Deserialize<'de> for ClassWeight {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ClassWeightVisitor)
    }
}

struct ClassWeightVisitor;

impl<'de> Visitor<'de> for ClassWeightVisitor {
    type Value = ClassWeight;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("none, \"balanced\", or a map from label to factor")
    }

    fn visit_unit<E: de::Error>(self) -> Result<ClassWeight, E> {
        Ok(ClassWeight::Uniform)
    }

    fn visit_none<E: de::Error>(self) -> Result<ClassWeight, E> {
        Ok(ClassWeight::Uniform)
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<ClassWeight, E> {
        match word {
            "balanced" => Ok(ClassWeight::Balanced),
            _ => Err(E::invalid_value(de::Unexpected::Str(word), &self)),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<ClassWeight, A::Error> {
        let mut given = Vec::new();
        while let Some((key, factor)) = map.next_entry::<Key, f64>()? {
            given.push((key.into(), factor));
        }
        Ok(ClassWeight::Given(given))
    }
}
