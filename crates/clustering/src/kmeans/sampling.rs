//! Weighted random sampling of rows, with and without replacement.

use rand::RngExt;
use tuidao_core::random::Generator;
use tuidao_core::{Result, memory};

use crate::points::Points;

/// `k` different rows, drawn in proportion to their weights.
pub fn random_rows(rows: &Points, k: usize, rng: &mut Generator) -> Result<Vec<usize>> {
    // Efraimidis and Spirakis: each row waits an exponential time of rate w, and the first k to
    // arrive are the sample. The times are compared by their logarithms, which cannot overflow.
    let mut wait = |i| (-(1.0 - rng.random::<f64>()).ln()).ln() - rows.weight(i).ln();
    let mut arrivals: Vec<(f64, usize)> = memory::with_capacity(rows.len)?;
    arrivals.extend(rows.positive_rows().map(|i| (wait(i), i)));
    arrivals.select_nth_unstable_by(k - 1, |a, b| a.0.total_cmp(&b.0));
    Ok(arrivals[..k].iter().map(|&(_, i)| i).collect())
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
    pub fn new(rows: &'a Points<'a>) -> Result<Self> {
        let accumulate = |sum: &mut f64, i| {
            *sum += rows.weight(i);
            Some((i, *sum))
        };
        let mut cumulative = Vec::new();
        if rows.weights.is_some() {
            cumulative = memory::with_capacity(rows.len)?;
            cumulative.extend(rows.positive_rows().scan(0.0, accumulate));
        }
        Ok(Self { rows, cumulative })
    }

    pub fn len(&self) -> usize {
        if self.cumulative.is_empty() { self.rows.len } else { self.cumulative.len() }
    }

    pub fn draw(&self, count: usize, rng: &mut Generator) -> Result<Points<'static>> {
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
