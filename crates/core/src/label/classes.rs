//! The classes of a model, and each row's index among them.

use std::collections::BTreeMap;
use std::ops::Deref;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{AnyLabel, Class, Label};
use crate::{Error, Result, memory};

/// The most classes that a model takes. More is nearly always an identifier or a quantity.
pub const MAX_CLASSES: usize = 10_000;

/// Two or more distinct labels, in the order of a model's probabilities.
///
/// A fit sorts them. A model that is loaded with another type of label keeps the order of its fit,
/// as when an enum's `Low`, `Medium` and `High` load as strings.
#[derive(Clone, Debug, PartialEq)]
pub struct Classes<C> {
    labels: Vec<C>,
    /// The indices of the labels, from the least label to the greatest.
    sorted: Vec<usize>,
}

impl<C: Class> Classes<C> {
    /// The given labels, which must be distinct and at least two.
    pub fn new(labels: Vec<C>) -> Result<Self> {
        let mut sorted: Vec<usize> = (0..labels.len()).collect();
        sorted.sort_by_key(|&class| &labels[class]);
        if labels.len() < 2 || !sorted.is_sorted_by(|&a, &b| labels[a] < labels[b]) {
            return Err(Error::input("classes must be two or more distinct labels"));
        }
        Ok(Self { labels, sorted })
    }

    /// The sorted classes of `y`, and each row's index among them.
    ///
    /// Weights play no part: a class whose rows all weigh 0 is still one, as bagging needs.
    pub fn of<L: Label<Class = C>>(y: &[L]) -> Result<(Self, Vec<u32>)> {
        let mut index = BTreeMap::new();
        for label in y {
            index.insert(label, 0);
            if index.len() > MAX_CLASSES {
                return Err(Error::input(format!("y has more than {MAX_CLASSES} classes"))
                    .with_remedy("for a quantity, use a regressor"));
            }
        }
        let labels: Vec<C> = index.keys().map(|label| label.to_class()).collect();
        if let [only] = &labels[..] {
            return Err(Error::input(format!("y has only one class ({only})"))
                .with_remedy("a classifier needs rows of at least two"));
        }
        index.values_mut().zip(0..).for_each(|(slot, class)| *slot = class);
        let indices = memory::collect(y.iter().map(|label| index[label]))?;
        Ok((Self::new(labels)?, indices))
    }

    /// The index of `label`, if it is one of these classes.
    pub fn position(&self, label: &C) -> Option<usize> {
        let found = self.sorted.binary_search_by(|&class| self.labels[class].cmp(label));
        found.ok().map(|rank| self.sorted[rank])
    }

    /// The index of each label of `y`. Fails on a label that is not one of these classes.
    pub fn indices<L: Label<Class = C>>(&self, y: &[L]) -> Result<Vec<u32>> {
        let index = |(row, label): (usize, &L)| {
            let label = label.to_class();
            let unknown = || Error::input(format!("y has {label}, which is not a known class,"));
            self.position(&label).map(|class| class as u32).ok_or_else(|| unknown().at_row(row))
        };
        y.iter().enumerate().map(index).collect()
    }

    /// Stored labels as the type `C`, or why they are not.
    pub(crate) fn from_stored(labels: &[AnyLabel]) -> Result<Self, String> {
        let typed = |label: &AnyLabel| {
            let wanted = std::any::type_name::<C>();
            C::from_any(label).ok_or_else(|| format!("its label {label:?} is not a {wanted}"))
        };
        let labels = labels.iter().map(typed).collect::<Result<_, _>>()?;
        Self::new(labels).map_err(|why| why.to_string())
    }
}

impl<C> Deref for Classes<C> {
    type Target = [C];

    fn deref(&self) -> &[C] {
        &self.labels
    }
}

impl<C: Class> Serialize for Classes<C> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.labels.iter().map(Class::to_any))
    }
}

impl<'de, C: Class> Deserialize<'de> for Classes<C> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_stored(&Vec::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
