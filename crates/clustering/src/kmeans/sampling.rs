//! Weighted random sampling of rows, with and without replacement.

use rand::RngExt;
use tuidao_core::random::Generator;

use crate::points::Points;

/// `k` different rows, drawn in proportion to their weights.
pub fn random_rows(rows: &Points, k: usize, rng: &mut Generator) -> Vec<usize> {
    // Efraimidis and Spirakis: each row waits an exponential time of rate w, and the first k to
    // arrive are the sample. The times are compared by their logarithms, which cannot overflow.
    let mut wait = |i| (-(1.0 - rng.random::<f64>()).ln()).ln() - rows.weight(i).ln();
    let mut arrivals: Vec<(f64, usize)> = rows.positive_rows().map(|i| (wait(i), i)).collect();
    arrivals.select_nth_unstable_by(k - 1, |a, b| a.0.total_cmp(&b.0));
    arrivals[..k].iter().map(|&(_, i)| i).collect()
}

/// An index drawn in proportion to `shares`, unless all are 0.
pub fn draw(shares: &[f64], rng: &mut Generator) -> Option<usize> {
    let mut left = rng.random::<f64>() * shares.iter().sum::<f64>();
    let passes = |share: &f64| {
        left -= share;
        left < 0.0
    };
    shares.iter().position(passes).or_else(|| shares.iter().rposition(|&share| share > 0.0))
}

/// Draws rows with replacement, in proportion to their weights.
pub struct Sampler<'a> {
    rows: &'a Points<'a>,
    /// Each row of positive weight, with the sum of the weights up to it. Empty if all are 1.
    cumulative: Vec<(usize, f64)>,
}

impl<'a> Sampler<'a> {
    pub fn new(rows: &'a Points<'a>) -> Self {
        let accumulate = |sum: &mut f64, i| {
            *sum += rows.weight(i);
            Some((i, *sum))
        };
        let cumulative =
            rows.weights.as_ref().map(|_| rows.positive_rows().scan(0.0, accumulate).collect());
        Self { rows, cumulative: cumulative.unwrap_or_default() }
    }

    pub fn len(&self) -> usize {
        if self.cumulative.is_empty() { self.rows.len } else { self.cumulative.len() }
    }

    pub fn draw(&self, count: usize, rng: &mut Generator) -> Points<'static> {
        let one = |_| match self.cumulative.split_last() {
            None => rng.random_range(0..self.rows.len),
            Some((&(_, total), others)) => {
                let target = rng.random::<f64>() * total;
                self.cumulative[others.partition_point(|&(_, sum)| sum <= target)].0
            }
        };
        self.rows.select(&(0..count).map(one).collect::<Vec<_>>(), None)
    }
}
