//! The bootstrap: the rows that each tree of a forest draws.
//!
//! Rows are drawn with replacement, each with a chance in proportion to its weight. A tree then
//! sees each drawn row once, weighted by the number of times it came up. Weighted draws invert
//! the cumulative weights with a guide table, so each takes constant time.

use rand::RngExt;
use tuidao_core::label::ClassWeight;
use tuidao_core::random::Generator;
use tuidao_core::{Result, memory};

use crate::sample::{Sample, class_weights, total_weight};

pub struct Bootstrap<'a> {
    samples: &'a [Sample],
    /// For each sample, the cumulative weight up to it, scaled to end at n. Empty if the weights are equal.
    ends: Vec<f64>,
    /// For each whole number below n, the first sample that ends above it.
    guide: Vec<u32>,
}

impl<'a> Bootstrap<'a> {
    pub fn new(samples: &'a [Sample]) -> Result<Self> {
        let (n, mut ends, mut guide) = (samples.len(), Vec::new(), Vec::new());
        if samples.iter().any(|sample| sample.weight != samples[0].weight) {
            (ends, guide) = (memory::with_capacity(n)?, memory::with_capacity(n)?);
            let (total, mut sum) = (total_weight(samples), 0.0);
            for (at, sample) in samples.iter().enumerate() {
                // The last sum is the total to the bit, so the last end is n.
                sum += sample.weight;
                ends.push(sum / total * n as f64);
                guide.resize(ends[at].ceil() as usize, at as u32);
            }
        }
        Ok(Self { samples, ends, guide })
    }

    /// The outcome of `draws` draws, in row order.
    pub fn draw(&self, draws: usize, rng: &mut Generator) -> Result<Vec<Sample>> {
        let n = self.samples.len();
        let mut counts = memory::zeros::<u32>(n)?;
        for _ in 0..draws {
            let mut at = rng.random_range(0..n as u32) as usize;
            if !self.ends.is_empty() {
                let point = at as f64 + rng.random::<f64>();
                at = self.guide[at] as usize;
                while at + 1 < n && self.ends[at] <= point {
                    at += 1;
                }
            }
            counts[at] += 1;
        }
        let (mut drawn, mut len) = (memory::filled(n.min(draws) + 1, Sample::default())?, 0);
        for (&count, &sample) in counts.iter().zip(self.samples) {
            drawn[len] = Sample { weight: count.into(), ..sample };
            len += usize::from(count > 0);
        }
        drawn.truncate(len);
        Ok(drawn)
    }
}

/// Reweights `samples` so that each of their classes weighs the same, and the total is kept.
pub fn balance(samples: &mut [Sample], n_classes: usize) {
    let factors = ClassWeight::balanced_factors(&class_weights(samples, n_classes));
    samples.iter_mut().for_each(|sample| sample.weight *= factors[sample.class as usize]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_come_up_in_proportion_to_their_weights() {
        let weights = [0.01, 5.0, 0.2, 0.3, 0.49, 4.0];
        let sample = |(weight, row)| Sample { row, class: 0, weight };
        let samples: Vec<Sample> = weights.into_iter().zip(0..).map(sample).collect();
        let drawn = Bootstrap::new(&samples)
            .unwrap()
            .draw(1_000_000, &mut tuidao_core::random::stream(0, &[]))
            .unwrap();
        assert_eq!(drawn.len(), 6);
        for (drawn, weight) in drawn.iter().zip(weights) {
            let expected = weight * 1e5;
            assert!((drawn.weight - expected).abs() < 4.0 * expected.sqrt(), "{drawn:?}");
        }
    }
}
