//! A column as the compiled layouts read it: as ordered integers, with no missing values.
//!
//! A column has one *slot* in which NaN became −∞ and one in which it became +∞. Each split reads
//! the one that sends missing values its way, and so needs no case for them.

use super::ensemble::{BoostedTrees, Preprocessing};
use crate::ordered::key_f64;
use crate::tree::split::{Rule, Split};

/// One way to read a column.
#[derive(Clone, Copy)]
pub struct Slot {
    column: usize,
    preprocessing: Preprocessing,
    /// What NaN becomes: ±∞, or for categories NaN.
    missing: f64,
}

impl Slot {
    pub fn for_split(trees: BoostedTrees, split: Split) -> Self {
        let missing = match split.rule {
            Rule::Categories { .. } => f64::NAN,
            Rule::Threshold(_) if split.missing_left => f64::NEG_INFINITY,
            Rule::Threshold(_) => f64::INFINITY,
        };
        Self { column: split.feature, preprocessing: trees.preprocessing(split.feature), missing }
    }

    /// What tells it from the ensemble's other slots.
    pub fn id(&self) -> (usize, u64) {
        (self.column, self.missing.to_bits())
    }

    /// The ordered key of its value in `row`, or for categories the value's bits.
    #[inline(always)]
    pub fn read(&self, row: &[f64]) -> i64 {
        let (value, needs_none) = (row[self.column], self.preprocessing == Preprocessing::None);
        let value = if needs_none { value } else { self.preprocessing.apply(value) };
        if self.missing.is_nan() {
            return value.to_bits() as i64;
        }
        std::hint::select_unpredictable(value.is_nan(), key_f64(self.missing), key_f64(value))
    }
}
