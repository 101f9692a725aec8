//! Features as ranks.
//!
//! A split depends only on the order of a column's values. So each column is sorted once, and every
//! value is replaced by its rank among the distinct values: 1 for the least, and 0 for NaN. Nothing
//! is lost, and most real columns then fit in one or two bytes a row.

use rayon::prelude::*;
use tuidao_core::matrix::{Missing, Order};
use tuidao_core::prelude::*;
use tuidao_core::simd::prefetch;
use tuidao_core::{Error, Result, blocks};

use crate::sample::Sample;

/// The rank of a missing value.
pub const MISSING: u32 = 0;

pub struct Column {
    ranks: Ranks,
    /// The value of each rank.
    pub values: Vec<f64>,
    pub kind: ColumnKind,
}

enum Ranks {
    Byte(Vec<u8>),
    Short(Vec<u16>),
    Long(Vec<u32>),
}

/// Checks the values of `x`, and ranks each of its columns.
pub fn rank_columns(x: &Matrix, monitor: &Monitor) -> Result<Vec<Column>> {
    // A node is numbered in 32 bits, and a column in 28.
    let n = x.nrows();
    if n >= 1 << 31 || x.ncols() >= 1 << 28 {
        return Err(Error::input("a tree takes fewer than 2³¹ rows and 2²⁸ columns; sample them"));
    }
    x.check_values(Missing::Allowed)?;
    // Neighbouring columns share the cache lines of a row-major table, so they are read together.
    let groups: Vec<_> = blocks::ranges(0..x.ncols(), ((1 << 20) / n).clamp(1, 16)).collect();
    let rank_group = |scratch: &mut Vec<f64>, group: std::ops::Range<usize>| {
        let block = x.block(0..n, group.clone(), Order::ColumnMajor, scratch);
        let rank = |(j, values): (usize, &[f64])| {
            monitor.poll()?;
            let kind = x.kinds().map_or(ColumnKind::Number, |kinds| kinds[j]);
            if kind == ColumnKind::Category {
                check_codes(values, j)?;
            }
            Ok(Column::new(values, kind))
        };
        group.zip(block.chunks_exact(n)).map(rank).collect::<Vec<_>>()
    };
    let ranked: Vec<_> = groups.into_par_iter().map_init(Vec::new, rank_group).collect();
    ranked.into_iter().flatten().collect()
}

fn check_codes(values: &[f64], column: usize) -> Result<()> {
    match values.iter().position(|&value| !value.is_nan() && f64::from(value as u32) != value) {
        None => Ok(()),
        Some(row) => Err(Error::input(format!(
            "x has {} at row {row}, column {column}, which is a category; code categories as \
             0, 1, 2 and so on, and missing ones as NaN",
            values[row]
        ))),
    }
}

impl Column {
    fn new(cells: &[f64], kind: ColumnKind) -> Self {
        let (ranks, values) = rank_by_hashing(cells).unwrap_or_else(|| rank_by_sorting(cells));
        let ranks = match values.len() {
            ..=0x100 => Ranks::Byte(ranks.iter().map(|&rank| rank as u8).collect()),
            0x101..=0x1_0000 => Ranks::Short(ranks.iter().map(|&rank| rank as u16).collect()),
            _ => Ranks::Long(ranks),
        };
        Self { ranks, values, kind }
    }

    /// Writes the rank of each of `samples` to `out`.
    pub fn gather(&self, samples: &[Sample], out: &mut [u32]) {
        fn gather<R: Copy + Into<u32>>(ranks: &[R], samples: &[Sample], out: &mut [u32]) {
            for (out, sample) in out.iter_mut().zip(samples) {
                *out = ranks[sample.row as usize].into();
            }
        }
        match &self.ranks {
            Ranks::Byte(ranks) => gather(ranks, samples, out),
            Ranks::Short(ranks) => gather(ranks, samples, out),
            Ranks::Long(ranks) => gather(ranks, samples, out),
        }
    }

    /// Starts to load the ranks of `samples`.
    pub fn prefetch(&self, samples: &[Sample]) {
        let rows = samples.iter().map(|sample| sample.row as usize);
        match &self.ranks {
            Ranks::Byte(ranks) => rows.for_each(|row| prefetch(ranks, row)),
            Ranks::Short(ranks) => rows.for_each(|row| prefetch(ranks, row)),
            Ranks::Long(ranks) => rows.for_each(|row| prefetch(ranks, row)),
        }
    }

    /// The midpoint of two ranks' values, or the lower one if no float lies between them.
    pub fn midpoint(&self, below: u32, above: u32) -> f64 {
        let (low, high) = (self.values[below as usize], self.values[above as usize]);
        let middle = low / 2.0 + high / 2.0;
        if (low..high).contains(&middle) { middle } else { low }
    }
}

/// An integer with the order of `value`. NaN comes first, and −0 is 0.
fn order_key(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    let flip = (bits as i64 >> 63) as u64 | 1 << 63;
    if value.is_nan() { 0 } else { bits ^ flip }
}

fn rank_by_sorting(cells: &[f64]) -> (Vec<u32>, Vec<f64>) {
    let mut order: Vec<(u64, u32)> = cells.iter().map(|&cell| order_key(cell)).zip(0..).collect();
    order.sort_unstable_by_key(|&(key, _)| key);
    let (mut ranks, mut values, mut last) = (vec![MISSING; cells.len()], vec![f64::NAN], 0);
    for (key, row) in order {
        if key != last {
            values.push(cells[row as usize] + 0.0);
            last = key;
        }
        ranks[row as usize] = values.len() as u32 - 1;
    }
    (ranks, values)
}

/// Sorts only the distinct values. Gives up if they are many, or if they crowd in the table.
fn rank_by_hashing(cells: &[f64]) -> Option<(Vec<u32>, Vec<f64>)> {
    const EMPTY: u64 = u64::MAX;
    let bits = cells.len().ilog2().clamp(3, 15);
    let mut table = vec![(EMPTY, 0); 1 << bits];
    let (mut distinct, mut collisions) = (Vec::new(), 0);
    let mut numbers = vec![0; cells.len()];
    for (number, &cell) in numbers.iter_mut().zip(cells) {
        let key = order_key(cell);
        let mixed = (key ^ key >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let mut slot = (mixed >> (64 - bits)) as usize;
        while table[slot].0 != key {
            if distinct.len() > table.len() / 4 || collisions > 2 * cells.len() {
                return None;
            } else if table[slot].0 == EMPTY {
                table[slot] = (key, distinct.len() as u32);
                distinct.push(cell);
            } else {
                (slot, collisions) = ((slot + 1) & (table.len() - 1), collisions + 1);
            }
        }
        *number = table[slot].1;
    }
    let (rank_of, values) = rank_by_sorting(&distinct);
    numbers.iter_mut().for_each(|number| *number = rank_of[*number as usize]);
    Some((numbers, values))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(tuidao_contract::seeded(100))]

        #[test]
        fn a_rank_counts_the_distinct_values_up_to_its_own(
            picks in prop::collection::vec(0..1000, 1..600),
            kinds in 1..300,
        ) {
            let value = |pick: &i32| match pick % kinds {
                3 => f64::NAN,
                4 => -0.0,
                other => f64::from(other * (other % 3 - 1)) / 7.0,
            };
            let cells: Vec<f64> = picks.iter().map(value).collect();
            let mut distinct: Vec<f64> = cells.iter().copied().filter(|v| !v.is_nan()).collect();
            distinct.sort_by(f64::total_cmp);
            distinct.dedup();
            let count = |cell: &f64| distinct.iter().filter(|&value| value <= cell).count() as u32;
            let expected: Vec<u32> = cells.iter().map(count).collect();
            for (ranks, values) in rank_by_hashing(&cells).into_iter().chain([rank_by_sorting(&cells)]) {
                prop_assert_eq!(&ranks, &expected);
                prop_assert_eq!(&values[1..], &distinct[..]);
            }
        }
    }
}
