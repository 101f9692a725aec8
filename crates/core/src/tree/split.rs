//! The test at an inner node of a tree.

/// How a split sends a value that is not missing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule<'a> {
    /// A value at most this goes left. [`f64::MAX`] separates the missing values from all others.
    Threshold(f64),
    /// The listed category codes go one way, and every other value goes the other.
    ///
    /// List the side that missing values do not take, and an unseen code goes the way of missing.
    Categories {
        /// The codes, in rising order.
        codes: &'a [u32],
        /// Whether the listed codes go left.
        left: bool,
    },
}

/// The test at an inner node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Split<'a> {
    /// The column.
    pub feature: usize,
    /// Where a value goes.
    pub rule: Rule<'a>,
    /// Whether NaN goes left.
    pub missing_left: bool,
}

impl Split<'_> {
    /// Whether a row with `value` in this split's column goes left.
    #[inline]
    pub fn goes_left(&self, value: f64) -> bool {
        match self.rule {
            _ if value.is_nan() => self.missing_left,
            Rule::Threshold(threshold) => value <= threshold,
            Rule::Categories { codes, left } => {
                let code = value as u32;
                left == (f64::from(code) == value && codes.binary_search(&code).is_ok())
            }
        }
    }
}
