//! A weighted quantile sketch, by systematic sampling of each partition's values.
//!
//! A partition with too many distinct values keeps those at k evenly spaced ranks, from a random
//! start. Each stands for the weight w between two. The weight below any threshold is then off by less
//! than w, and by 0 on average. Counts merge exactly, so with P partitions and K points in all, a rank
//! is off by about √(P/6)/K of the whole: 0.08% for 1,000 partitions, where a bin holds 0.4%.

use serde::{Deserialize, Serialize};
use tuidao_core::random::hash;

use crate::train::{DataStats, Shard, ValueCounts};

/// So many values at each end of a partition are kept as they are, since outliers get their own bins.
const EXTREME_VALUES: usize = 8;

/// The points that the partitions of a set share.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct SketchBudget {
    pub points: usize,
    /// So many distinct values are all kept in any partition, however small it is.
    pub always_kept: usize,
    pub set: DataStats,
}

impl SketchBudget {
    /// The `counts` of the partition of `shards`, cut down to its share. `key` varies the start.
    pub fn downsample(self, counts: ValueCounts, shards: &[Shard], key: usize) -> ValueCounts {
        let rows = shards.iter().map(|shard| shard.y.len()).sum::<usize>() as f64;
        let share = (rows / self.set.n_rows).max(counts.weight() / self.set.weight);
        let points = (share * self.points as f64).ceil();
        if counts.0.len() <= self.always_kept.max(points as usize) {
            return counts;
        }
        let (low, rest) = counts.0.split_at(EXTREME_VALUES.min(counts.0.len() / 2));
        let (middle, high) = rest.split_at(rest.len() - low.len());
        let start = hash(shards[0].first_row as u64, &[key as u64]) as f64 / 2f64.powi(64);
        let weight: f64 = middle.iter().map(|pair| pair.1).sum();
        let (step, mut below, mut taken) = (weight / points, 0.0, 0.0);
        let keep = |&(value, weight): &(f64, f64)| {
            below += weight;
            let before = std::mem::replace(&mut taken, (below / step + start).floor());
            (taken > before).then_some((value, (taken - before) * step))
        };
        ValueCounts([low, &middle.iter().filter_map(keep).collect::<Vec<_>>(), high].concat())
    }
}
