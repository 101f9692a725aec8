//! The statistics of each level of a category, or of each combination of two, for prediction.

use serde::{Deserialize, Serialize};

use crate::matrix::Schema;
use crate::storage::{array, ensure, ensure_finite};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LevelTable {
    pub columns: Vec<usize>,
    /// For each mean, the class whose share it is, or `None` for the mean of the target.
    pub means: Vec<Option<u32>>,
    /// The rising [`key`]s of the levels that the fit saw.
    #[serde(with = "array")]
    pub keys: Vec<u64>,
    /// For each key, and last for any other, its means and then its count.
    #[serde(with = "array")]
    pub values: Vec<f64>,
}

/// The codes of one or two `columns` as one number. A missing value is a level of its own.
#[inline]
pub fn key(columns: &[usize], value: impl Fn(usize) -> f64) -> u64 {
    let code = |value: f64| if value.is_nan() { u32::MAX } else { value as u32 };
    columns.iter().fold(0, |key, &column| key << 32 | u64::from(code(value(column))))
}

/// The place of `key` among the rising `keys`.
#[inline]
pub fn find(keys: &[u64], key: u64) -> Option<usize> {
    // The code of a single column is nearly always its own place.
    let place = usize::try_from(key).ok().filter(|&place| keys.get(place) == Some(&key));
    place.or_else(|| keys.binary_search(&key).ok())
}

impl LevelTable {
    pub fn width(&self) -> usize {
        self.means.len() + 1
    }

    #[inline]
    pub fn values_of(&self, row: &[f64]) -> &[f64] {
        let place = find(&self.keys, key(&self.columns, |column| row[column]));
        &self.values[place.unwrap_or(self.keys.len()) * self.width()..][..self.width()]
    }

    pub fn names(&self, input: &Schema) -> Vec<String> {
        let of = Vec::from_iter(self.columns.iter().map(|&column| input.name(column))).join(", ");
        let mean = |class: &Option<u32>| match class {
            Some(class) => format!("share_of_class_{class}({of})"),
            None => format!("mean_target({of})"),
        };
        self.means.iter().map(mean).chain([format!("count({of})")]).collect()
    }

    pub fn validate(&self) -> Result<(), String> {
        ensure((1..=2).contains(&self.columns.len()), "a table of levels has the wrong columns")?;
        ensure(self.keys.is_sorted_by(|a, b| a < b), "its levels are not in order")?;
        let len = (self.keys.len() + 1).saturating_mul(self.width());
        ensure_finite("target statistics", &self.values, len)
    }
}
