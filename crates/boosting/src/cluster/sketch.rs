//! A tally of bounded size.
//!
//! A part with too many distinct values keeps those at k evenly spaced ranks, from a random start,
//! and each stands for the weight w between two. The weight below any threshold is then off by less
//! than w, and by 0 on average. Tallies merge exactly, so with P parts and K points in all, a rank
//! is off by about √(P/6)/K of the whole: 0.08% for 1,000 parts, where a bin holds 0.4%.

use serde::{Deserialize, Serialize};
use tuidao_core::random::hash;

use crate::train::{Shard, Tally};

/// The points that the parts of a set share.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Budget {
    pub points: usize,
    /// So many distinct values are kept whole in any part, however small it is.
    pub whole: usize,
    /// The rows and Σw of the set.
    pub size: [f64; 2],
}

impl Budget {
    /// The `tally` of the part that is made of `shards`, cut down to its share. `key` varies the start.
    pub fn thin(self, tally: Tally, shards: &[Shard], key: usize) -> Tally {
        let rows = shards.iter().map(|shard| shard.y.len()).sum::<usize>() as f64;
        let share = (rows / self.size[0]).max(tally.weight() / self.size[1]);
        let points = (share * self.points as f64).ceil();
        if tally.0.len() <= self.whole.max(points as usize) {
            return tally;
        }
        let start = hash(shards[0].first as u64, &[key as u64]) as f64 / 2f64.powi(64);
        let (step, mut below, mut taken) = (tally.weight() / points, 0.0, 0.0);
        let keep = |&(value, weight): &(f64, f64)| {
            below += weight;
            let before = std::mem::replace(&mut taken, (below / step + start).floor());
            (taken > before).then_some((value, (taken - before) * step))
        };
        Tally(tally.0.iter().filter_map(keep).collect())
    }
}
