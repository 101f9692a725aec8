//! Quantile binning: where a column is cut into bins. `outlying_bins` then refines the widest.
//!
//! A block of rows is summarised as its distinct values and their weights, and summaries merge
//! exactly. So the edges are those of the whole column, and a weight of 2 is a repeated row.

use serde::{Deserialize, Serialize};
use tuidao_core::matrix::Order;
use tuidao_core::ordered::{key_f64, value_f64};
use tuidao_core::prelude::*;
use tuidao_core::{blocks, memory};

use super::outlying_bins::cut_wide_bins;
use crate::{Error, Result};

/// One bin in so many is kept for gaps and long tails.
const OUTLIER_SHARE: usize = 8;

/// The most bins that values fill. One more holds missing values, and a bin's number is a `u16`.
pub const MAX_BINS: usize = u16::MAX as usize;

/// Sums of weights within this ratio tie, so that weights of 1/n give the edges that weights of 1 do.
const TIE_RATIO: f64 = 1.0 + 1e-9;

/// How a column's values map to bins. The bin after theirs holds what is missing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Bins {
    /// Bin k holds the values above edge k − 1, up to edge k. The last edge is `f64::MAX`.
    Edges(Vec<f64>),
    /// Bin k holds the k-th of these rising codes. Any other code counts as missing.
    Categories(Vec<u32>),
}

impl Bins {
    /// The bins of a `column` whose values have these `counts`.
    pub fn new(
        counts: &ValueCounts,
        column: usize,
        kind: ColumnKind,
        max_bin: usize,
    ) -> Result<Self> {
        match kind {
            // With the bin for missing values, 256 would not fit a byte.
            ColumnKind::Number if max_bin == 256 => Ok(Self::Edges(counts.edges(255))),
            ColumnKind::Number => Ok(Self::Edges(counts.edges(max_bin.min(MAX_BINS)))),
            ColumnKind::Category => counts.codes(column).map(Self::Categories),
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
pub struct ValueCounts(pub Vec<(f64, f64)>);

/// The weights of some rows, which may all be 0. The totals give the weight of a sparse column's zeros.
pub struct RowWeights {
    values: Option<Vec<f64>>,
    total: f64,
    n_positive: usize,
}

impl RowWeights {
    pub fn new(values: Option<Vec<f64>>, n_rows: usize) -> Self {
        let (total, n_positive) = match &values {
            Some(all) => (all.iter().sum(), all.iter().filter(|&&weight| weight > 0.0).count()),
            None => (n_rows as f64, n_rows),
        };
        Self { values, total, n_positive }
    }
}

/// Which values get a bin each, and what remains for the others. By default all do.
#[derive(Default)]
struct HeavyHitters {
    /// The least weight of such a value.
    heavy_weight: f64,
    bins_left: usize,
    weight_left: f64,
}

impl ValueCounts {
    /// The counts of a column of `x`, whose values are finite or NaN.
    pub fn of_column(x: &Matrix, column: usize, row_weights: &RowWeights) -> Result<Self> {
        let weights = row_weights.values.as_deref();
        if x.nrows() == 0 {
            return Ok(Self(Vec::new()));
        }
        if let Some(sparse) = x.leading_sparse().filter(|sparse| column < sparse.shape().1) {
            let stored = sparse.columns()?.lane(column).iter();
            let mut pairs = Vec::from_iter(
                stored.map(|(row, value)| (value, weights.map_or(1.0, |all| all[row]))),
            );
            pairs.retain(|pair| pair.1 > 0.0);
            if pairs.len() < row_weights.n_positive {
                let rest = row_weights.total - pairs.iter().map(|pair| pair.1).sum::<f64>();
                pairs.push((sparse.absent(column), rest.max(f64::EPSILON * row_weights.total)));
            }
            return Ok(Self::of_pairs(pairs));
        }
        // If all values are distinct, the last merge holds each as a pair twice over.
        memory::ensure(x.nrows().saturating_mul(2 * size_of::<(f64, f64)>()))?;
        let summary = |rows: std::ops::Range<usize>| {
            let mut values = memory::zeros(rows.len())?;
            x.copy_block(rows.clone(), column..column + 1, Order::ColumnMajor, &mut values);
            Self::of(values, weights.map(|all| &all[rows]))
        };
        blocks::summarise(x.nrows(), 1 << 20, summary, Self::merge)
    }

    fn of(values: Vec<f64>, weights: Option<&[f64]>) -> Result<Self> {
        if let Some(weights) = weights {
            let pairs = values.into_iter().zip(weights.iter().copied());
            return memory::collect(pairs).map(Self::of_pairs);
        }
        let mut keys: Vec<i64> = values.into_iter().filter(|v| !v.is_nan()).map(key_f64).collect();
        keys.sort_unstable();
        let n_steps = keys.windows(2).filter(|pair| pair[0] != pair[1]).count();
        let mut counts = memory::with_capacity(n_steps + 1)?;
        counts.extend(keys.chunk_by(i64::eq).map(|run| (value_f64(run[0]), run.len() as f64)));
        Ok(Self(counts))
    }

    /// The counts of values with their weights.
    pub fn of_pairs(mut pairs: Vec<(f64, f64)>) -> Self {
        pairs.retain(|&(value, weight)| !value.is_nan() && weight > 0.0);
        pairs.sort_unstable_by_key(|&(value, _)| key_f64(value));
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

    /// The counts of the rows of all `parts`.
    pub fn of_all(parts: Vec<Self>) -> Self {
        let mut pairs: Vec<_> = parts.into_iter().flat_map(|counts| counts.0).collect();
        // The stable sort finds the runs, and only merges them.
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self::from_sorted(pairs)
    }

    /// Σw.
    pub fn weight(&self) -> f64 {
        self.0.iter().map(|pair| pair.1).sum()
    }

    /// Finds the values that get one of `n_bins` each: those that weigh more than a bin of the
    /// lighter values would. Taking some out lightens the other bins, so it repeats.
    fn heavy_hitters(&self, n_bins: usize) -> HeavyHitters {
        /// The search ends once the threshold falls by less than a tenth, which bounds its passes.
        const MIN_PROGRESS: f64 = 0.9;
        let mut threshold = f64::INFINITY;
        loop {
            let (mut count, mut total, mut heaviest) = (0, 0.0, 0.0);
            for &(_, weight) in self.0.iter().filter(|pair| pair.1 < threshold) {
                (count, total) = (count + 1, total + weight);
                heaviest = if weight > heaviest { weight } else { heaviest };
            }
            let bins = n_bins.saturating_sub(self.0.len() - count);
            let share = total / bins as f64 / TIE_RATIO;
            if share >= MIN_PROGRESS * threshold || share > heaviest || count == 0 {
                return HeavyHitters {
                    heavy_weight: threshold,
                    bins_left: bins,
                    weight_left: total,
                };
            }
            threshold = share;
        }
    }

    /// The edges of at most `n_bins` bins. Most have about equal weight, and the rest go to outliers.
    fn edges(&self, n_bins: usize) -> Vec<f64> {
        let n_spare = if self.0.len() > n_bins { n_bins / OUTLIER_SHARE } else { 0 };
        let mut cuts = self.quantile_cuts(n_bins - n_spare);
        cut_wide_bins(&self.0, &mut cuts, n_spare);
        let edge = |&cut: &usize| {
            let (value, next) = (self.0[cut - 1].0, self.0[cut].0);
            // Between neighbouring floats the midpoint may round up, and must not.
            Some(value.midpoint(next)).filter(|&middle| middle < next).unwrap_or(value)
        };
        cuts.iter().map(edge).chain([f64::MAX]).collect()
    }

    /// For at most `n_bins` bins of about equal weight, the first value of each but the first.
    fn quantile_cuts(&self, n_bins: usize) -> Vec<usize> {
        let HeavyHitters { heavy_weight, mut bins_left, mut weight_left } =
            if self.0.len() <= n_bins {
                HeavyHitters::default()
            } else {
                self.heavy_hitters(n_bins)
            };
        let (mut cuts, mut filled) = (Vec::new(), 0.0);
        for (pair, next) in self.0.windows(2).zip(1..) {
            let (weight, next_weight) = (pair[0].1, pair[1].1);
            filled += if weight < heavy_weight { weight } else { 0.0 };
            let full = (filled + next_weight / 2.0) * bins_left as f64 > weight_left * TIE_RATIO;
            let closes = weight >= heavy_weight
                || (bins_left > 0 && next_weight >= heavy_weight)
                || (bins_left > 1 && full);
            if closes && cuts.len() + 1 < n_bins {
                cuts.push(next);
                bins_left -= usize::from(weight < heavy_weight);
                weight_left -= std::mem::take(&mut filled);
            }
        }
        cuts
    }

    /// The values as the codes of a category `column`.
    fn codes(&self, column: usize) -> Result<Vec<u32>> {
        if self.0.len() > MAX_BINS {
            let error = Error::input(format!("x has more than {MAX_BINS} categories"));
            let remedy = "merge the rare ones, or drop the column if it is an identifier";
            return Err(error.at_column(column).with_remedy(remedy));
        }
        Ok(self.0.iter().map(|&(value, _)| value as u32).collect())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn counts(values: &[i32]) -> ValueCounts {
        ValueCounts::of(values.iter().map(|&value| value.into()).collect(), None).unwrap()
    }

    proptest! {
        #![proptest_config(tuidao_contract::seeded(200))]

        #[test]
        fn merged_counts_equal_the_whole(values in prop::collection::vec(-20..20, 0..80), cut in 0..80usize) {
            let (first, second) = values.split_at(cut.min(values.len()));
            prop_assert_eq!(counts(first).merge(counts(second)), counts(&values));
        }

        #[test]
        fn edges_rise_and_keep_to_the_limit(values in prop::collection::vec(-40..40, 1..200), n_bins in 2..60usize) {
            let counts = counts(&values.iter().map(|&value: &i32| value * value / 40).collect::<Vec<_>>());
            let edges = counts.edges(n_bins);
            prop_assert!(edges.is_sorted_by(|a, b| a < b) && edges.len() <= n_bins);
            prop_assert!(counts.0.len() > n_bins || edges.len() == counts.0.len());
        }
    }

    #[test]
    fn a_common_value_gets_one_bin_and_the_others_share_the_rest() {
        let values: Vec<i32> = (-40..=40).chain([0; 1000]).collect();
        assert_eq!(counts(&values).edges(5), [-20.5, -0.5, 0.5, 20.5, f64::MAX]);
    }

    #[test]
    fn neighbouring_floats_are_parted() {
        let low = 1f64.next_up();
        let bins = Bins::Edges(ValueCounts::of(vec![low, low.next_up()], None).unwrap().edges(9));
        assert_eq!([low, low.next_up(), f64::NAN].map(|value| bins.find(value)), [0, 1, 2]);
    }
}
