//! The rank of each value of a column among its distinct values.

use tuidao_core::ordered;

/// The rank of a missing value.
pub const MISSING: u32 = 0;

/// The rank of each of `cells`, and the value of each rank.
pub fn rank(cells: &[f64]) -> (Vec<u32>, Vec<f64>) {
    /// Fewer values sort faster than a table is cleared.
    const MIN_HASHED: usize = 16;
    (cells.len() >= MIN_HASHED)
        .then(|| by_hashing(cells))
        .flatten()
        .unwrap_or_else(|| by_sorting(cells))
}

/// An integer with the order of `value`. NaN comes first, and −0 is 0.
fn order_key(value: f64) -> u64 {
    if value.is_nan() { 0 } else { ordered::unsigned_key_f64(value) }
}

fn by_sorting(cells: &[f64]) -> (Vec<u32>, Vec<f64>) {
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

/// Sorts only the distinct values. Gives up if they are many, or if their hashes often collide.
fn by_hashing(cells: &[f64]) -> Option<(Vec<u32>, Vec<f64>)> {
    const EMPTY: u64 = u64::MAX;
    let bits = cells.len().ilog2().clamp(3, 15);
    let mut table = vec![(EMPTY, 0); 1 << bits];
    let (mut distinct, mut collisions) = (Vec::new(), 0);
    let mut numbers = vec![0; cells.len()];
    for (number, &cell) in numbers.iter_mut().zip(cells) {
        let key = order_key(cell);
        // Fibonacci hashing: the factor is 2⁶⁴ over the golden ratio.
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
    let (rank_of, values) = by_sorting(&distinct);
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
            for (ranks, values) in by_hashing(&cells).into_iter().chain([by_sorting(&cells)]) {
                prop_assert_eq!(&ranks, &expected);
                prop_assert_eq!(&values[1..], &distinct[..]);
            }
        }
    }
}
