//! Where a column is cut into bins.
//!
//! A block of rows is summarised as its distinct values and their weights, and summaries merge
//! exactly. So the edges are those of the whole column, and a weight of 2 is a repeated row.

use serde::{Deserialize, Serialize};
use tuidao_core::blocks;
use tuidao_core::matrix::Order;
use tuidao_core::prelude::*;

use crate::order::{self, key};
use crate::{Error, Result};

/// The most bins that values fill. One more holds missing values, and a bin's number is a `u16`.
pub const MAX_BINS: usize = u16::MAX as usize;

/// How a column's values map to bins. The bin after theirs holds what is missing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Bins {
    /// Bin k holds the values above edge k − 1, up to edge k. The last edge is `f64::MAX`.
    Edges(Vec<f64>),
    /// Bin k holds the k-th of these rising codes. Any other code counts as missing.
    Categories(Vec<u32>),
}

impl Bins {
    /// The bins of a `column` whose values have this `tally`.
    pub fn new(tally: &Tally, column: usize, kind: ColumnKind, max_bin: usize) -> Result<Self> {
        match kind {
            // With the bin for missing values, 256 would not fit a byte.
            ColumnKind::Number if max_bin == 256 => Ok(Self::Edges(tally.edges(255))),
            ColumnKind::Number => Ok(Self::Edges(tally.edges(max_bin.min(MAX_BINS)))),
            ColumnKind::Category => tally.codes(column).map(Self::Categories),
        }
    }

    /// The bin for missing values, which is the last.
    pub fn missing(&self) -> usize {
        match self {
            Self::Edges(edges) => edges.len(),
            Self::Categories(codes) => codes.len(),
        }
    }

    /// The bin of `value`.
    #[inline]
    pub fn find(&self, value: f64) -> usize {
        match self {
            Self::Edges(edges) => {
                let bin = edges.partition_point(|&edge| edge < value);
                if value.is_nan() { edges.len() } else { bin }
            }
            Self::Categories(codes) => {
                let bin = codes.binary_search(&(value as u32)).ok();
                bin.filter(|&bin| f64::from(codes[bin]) == value).unwrap_or(codes.len())
            }
        }
    }
}

/// The distinct values of some rows, in rising order, each with its positive weight.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Tally(pub Vec<(f64, f64)>);

impl Tally {
    /// The tally of a column of `x`, whose values are finite or NaN.
    pub fn of_column(x: &Matrix, column: usize, weights: Option<&[f64]>) -> Result<Self> {
        if x.nrows() == 0 {
            return Ok(Self(Vec::new()));
        }
        let summary = |rows: std::ops::Range<usize>| {
            let mut values = vec![0.0; rows.len()];
            x.copy_block(rows.clone(), column..column + 1, Order::ColumnMajor, &mut values);
            Ok(Self::of(values, weights.map(|all| &all[rows])))
        };
        blocks::summarise(x.nrows(), 1 << 20, summary, Self::merge)
    }

    fn of(values: Vec<f64>, weights: Option<&[f64]>) -> Self {
        let Some(weights) = weights else {
            let mut keys: Vec<i64> = values.into_iter().filter(|v| !v.is_nan()).map(key).collect();
            keys.sort_unstable();
            let counted = |run: &[i64]| (order::value(run[0]), run.len() as f64);
            return Self(keys.chunk_by(|a, b| a == b).map(counted).collect());
        };
        Self::of_pairs(values.into_iter().zip(weights.iter().copied()).collect())
    }

    /// The tally of values with their weights.
    pub fn of_pairs(mut pairs: Vec<(f64, f64)>) -> Self {
        pairs.retain(|&(value, weight)| !value.is_nan() && weight > 0.0);
        pairs.sort_unstable_by_key(|&(value, _)| key(value));
        Self::from_sorted(pairs)
    }

    fn from_sorted(mut pairs: Vec<(f64, f64)>) -> Self {
        pairs.dedup_by(|next, kept| {
            let same = next.0 == kept.0;
            kept.1 += if same { next.1 } else { 0.0 };
            same
        });
        Self(pairs)
    }

    fn merge(self, other: Self) -> Self {
        Self::of_all(vec![self, other])
    }

    /// The tally of the rows of all `tallies`.
    pub fn of_all(tallies: Vec<Self>) -> Self {
        let mut pairs: Vec<_> = tallies.into_iter().flat_map(|tally| tally.0).collect();
        // The stable sort finds the runs, and only merges them.
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self::from_sorted(pairs)
    }

    /// Σw.
    pub fn weight(&self) -> f64 {
        self.0.iter().map(|pair| pair.1).sum()
    }

    /// The least weight at which a value deserves one of `n_bins` to itself: a bin's fair share of
    /// the values that are lighter. Also the number of bins and the weight that are left for those.
    fn heavy_weight(&self, n_bins: usize) -> (f64, usize, f64) {
        let mut least = f64::INFINITY;
        loop {
            let light = self.0.iter().filter(|&&(_, weight)| weight < least);
            let (count, total) = light.fold((0, 0.0), |(n, sum), &(_, w)| (n + 1, sum + w));
            let bins = n_bins.saturating_sub(self.0.len() - count);
            // Stopping short of the limit bounds the passes, whatever the weights.
            let share = total / bins as f64;
            if share >= 0.9 * least || !self.0.iter().any(|&(_, w)| share <= w && w < least) {
                return (least, bins, total);
            }
            least = share;
        }
    }

    /// The edges of at most `n_bins` bins of about equal weight.
    fn edges(&self, n_bins: usize) -> Vec<f64> {
        let (heavy, mut bins_left, mut weight_left) =
            if self.0.len() <= n_bins { (0.0, 0, 0.0) } else { self.heavy_weight(n_bins) };
        let (mut edges, mut filled) = (Vec::new(), 0.0);
        for pair in self.0.windows(2) {
            let [(value, weight), (next, next_weight)] = [pair[0], pair[1]];
            filled += if weight < heavy { weight } else { 0.0 };
            let full = (filled + next_weight / 2.0) * bins_left as f64 > weight_left;
            let closes = weight >= heavy
                || (bins_left > 0 && next_weight >= heavy)
                || (bins_left > 1 && full);
            if closes && edges.len() + 1 < n_bins {
                // Between neighbouring floats the midpoint may round up, and must not.
                let middle = value.midpoint(next);
                edges.push(if middle < next { middle } else { value });
                bins_left -= usize::from(weight < heavy);
                weight_left -= std::mem::take(&mut filled);
            }
        }
        edges.push(f64::MAX);
        edges
    }

    /// The values as the codes of a category `column`.
    pub fn codes(&self, column: usize) -> Result<Vec<u32>> {
        if let Some((value, _)) = self.0.iter().find(|&&(v, _)| f64::from(v as u32) != v) {
            return Err(Error::input(format!(
                "column {column} of x is a category, but holds {value}; give codes 0, 1, 2 and so on"
            )));
        }
        if self.0.len() > MAX_BINS {
            return Err(Error::input(format!(
                "column {column} of x has more than {MAX_BINS} categories; merge the rare ones, or \
                 drop the column if it is an identifier"
            )));
        }
        Ok(self.0.iter().map(|&(value, _)| value as u32).collect())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn tally(values: &[i32]) -> Tally {
        Tally::of(values.iter().map(|&value| value.into()).collect(), None)
    }

    proptest! {
        #![proptest_config(tuidao_contract::seeded(200))]

        #[test]
        fn merged_tallies_equal_the_whole(values in prop::collection::vec(-20..20, 0..80), cut in 0..80usize) {
            let (first, second) = values.split_at(cut.min(values.len()));
            prop_assert_eq!(tally(first).merge(tally(second)), tally(&values));
        }

        #[test]
        fn edges_rise_and_keep_to_the_limit(values in prop::collection::vec(-40..40, 1..200), n_bins in 2..60usize) {
            let tally = tally(&values.iter().map(|value| value * value / 40).collect::<Vec<_>>());
            let edges = tally.edges(n_bins);
            prop_assert!(edges.is_sorted_by(|a, b| a < b) && edges.len() <= n_bins);
            prop_assert!(tally.0.len() > n_bins || edges.len() == tally.0.len());
        }
    }

    #[test]
    fn a_common_value_gets_one_bin_and_the_others_share_the_rest() {
        let values: Vec<i32> = (-40..=40).chain([0; 1000]).collect();
        assert_eq!(tally(&values).edges(5), [-20.5, -0.5, 0.5, 20.5, f64::MAX]);
    }

    #[test]
    fn neighbouring_floats_are_parted() {
        let low = 1f64.next_up();
        let bins = Bins::Edges(Tally::of(vec![low, low.next_up()], None).edges(9));
        assert_eq!([low, low.next_up(), f64::NAN].map(|value| bins.find(value)), [0, 1, 2]);
    }
}
