//! A block of rows as one column for each slot that a tree's node can read.
//!
//! Slot 0 is a leaf's, and holds −∞. Each feature has two more. A missing value is −∞ in the first
//! and +∞ in the second, so a node sends it left or right by the slot that it reads. If none is
//! missing, the two slots share a column.

use std::ops::Range;

use crate::matrix::{Float, Matrix, Missing, Order};
use crate::{Result, memory};

pub struct SlotColumns<T> {
    values: Vec<T>,
    /// Where each slot's column starts.
    starts: Vec<usize>,
}

impl<T: Float> SlotColumns<T> {
    /// The given `rows` of `x`, of which there must be some. Fails if they hold infinity.
    pub fn new(x: &Matrix, rows: Range<usize>) -> Result<Self> {
        let (n, p) = (rows.len(), x.ncols());
        let [lowest, highest] = [f64::NEG_INFINITY, f64::INFINITY].map(T::from_f64);
        let mut values = memory::zeros((1 + p) * n)?;
        values[..n].fill(lowest);
        x.copy_block(rows.clone(), 0..p, Order::ColumnMajor, &mut values[n..]);
        let mut starts = memory::with_capacity(1 + 2 * p)?;
        starts.push(0);
        for first in (n..values.len()).step_by(n) {
            let column = first..first + n;
            if !Missing::Refused.refuses_any(&values[column.clone()]) {
                starts.extend([first; 2]);
                continue;
            }
            if Missing::Allowed.refuses_any(&values[column.clone()]) {
                // The error names the first row with infinity, which another column may have.
                Missing::Allowed.check(
                    x.rows::<T>(rows.clone(), &mut Vec::new()),
                    p,
                    rows.start,
                )?;
            }
            let second = values.len();
            memory::reserve(&mut values, n)?;
            values.extend_from_within(column.clone());
            values[column].iter_mut().for_each(|v| *v = if *v > lowest { *v } else { lowest });
            values[second..].iter_mut().for_each(|v| *v = if *v < highest { *v } else { highest });
            starts.extend([first, second]);
        }
        Ok(Self { values, starts })
    }

    /// A slice that starts with the column of `slot`.
    pub fn column(&self, slot: u32) -> &[T] {
        &self.values[self.starts[slot as usize]..]
    }

    #[inline(always)]
    pub fn get(&self, slot: u32, row: usize) -> T {
        self.values[self.starts[slot as usize] + row]
    }
}
