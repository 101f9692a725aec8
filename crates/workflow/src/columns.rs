//! Learning something from each column by itself.

use rayon::prelude::*;
use tuidao_core::matrix::{Missing, Order};
use tuidao_core::memory;
use tuidao_core::prelude::*;

use crate::Result;

/// What one column holds in the rows of positive weight.
pub(crate) struct Column {
    /// Each value that is not missing, with its row's weight.
    pub present: Vec<(f64, f64)>,
    /// Σw over the missing values.
    pub missing: f64,
}

impl Column {
    /// Each distinct value in rising order, with the sum of its weights.
    pub fn tally(mut self) -> Vec<(f64, f64)> {
        let is_code = |&(value, _): &(f64, f64)| f64::from(value as u32) == value;
        let most = self.present.iter().fold(0.0, |most: f64, &(value, _)| most.max(value)) as usize;
        // Codes are counted, which adds each one's weights in the same order as the stable sort does.
        if most < self.present.len() && self.present.iter().all(is_code) {
            let mut sums = vec![0.0; most + 1];
            self.present.iter().for_each(|&(code, weight)| sums[code as usize] += weight);
            return (0..).map(f64::from).zip(sums).filter(|&(_, sum)| sum > 0.0).collect();
        }
        self.present.sort_by(|a, b| a.0.total_cmp(&b.0));
        let runs = self.present.chunk_by(|a, b| a.0 == b.0);
        runs.map(|run| (run[0].0, run.iter().map(|(_, weight)| weight).sum())).collect()
    }
}

/// Checks the values of `x`, and calls `learn(index, column)` on its columns in parallel.
pub(crate) fn map_columns<T: Send>(
    x: &Matrix,
    weights: &Weights,
    monitor: &Monitor,
    learn: impl Fn(usize, Column) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    x.check_values(Missing::Allowed)?;
    let one = |j: usize| {
        monitor.poll()?;
        let (mut column, scratch) = (
            Column { present: memory::with_capacity(weights.n_positive())?, missing: 0.0 },
            &mut Vec::new(),
        );
        let values = x.block::<f64>(0..x.nrows(), j..j + 1, Order::ColumnMajor, scratch);
        for (row, &value) in values.iter().enumerate().filter(|&(row, _)| weights.get(row) > 0.0) {
            if value.is_nan() {
                column.missing += weights.get(row);
            } else {
                // Adding 0 turns −0 into 0, so that the two are one value in any order.
                column.present.push((value + 0.0, weights.get(row)));
            }
        }
        learn(j, column)
    };
    (0..x.ncols()).into_par_iter().map(one).collect::<Vec<_>>().into_iter().collect()
}
