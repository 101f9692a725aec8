//! Bundles of columns with few bins, which share one byte of a row.
//!
//! Columns of 3, 8 and 10 bins have 240 combinations, so their bins are the digits of one code in a
//! mixed radix. A row then costs one addition, to the joint histogram, where it would cost three. Each
//! column's own histogram is a marginal of the joint one. Sums are exact, so no bit changes.

use std::cmp::Reverse;
use std::ops::Range;

use super::fixed_point::GradientPair;

/// Each node clears and sums all joint bins, so a bundle has at most one for so many training rows.
const ROWS_PER_JOINT_BIN: usize = 256;

/// A bundle's position in a row, and its first bin in the histogram.
#[derive(Clone, Copy, Debug)]
pub struct ColumnSlot {
    pub position: usize,
    pub first_bin: usize,
}

/// How the training rows of a narrow group are stored: a byte for each bundle.
pub struct RowLayout {
    bundles: Vec<Bundle>,
    /// For each column of the group, its byte and its place value there.
    digits: Vec<(usize, u8)>,
    /// The length of a histogram with the joint bins, which follow those of the columns.
    pub n_bins: usize,
}

struct Bundle {
    /// The bins of its columns in a histogram, from the lowest digit up.
    columns: Vec<Range<usize>>,
    /// The bins of its codes. For a lone column these are the column's own.
    bins: Range<usize>,
}

impl RowLayout {
    /// For columns that have these `spans` among `n_bins`. Each, from the most bins down, joins the first
    /// bundle that has room for it.
    pub fn new(
        spans: impl Iterator<Item = Range<usize>>,
        mut n_bins: usize,
        n_rows: usize,
    ) -> Self {
        let (mut bundles, most) = (Vec::<Bundle>::new(), (n_rows / ROWS_PER_JOINT_BIN).min(256));
        let mut columns = Vec::from_iter(spans.enumerate());
        columns.sort_by_key(|(_, span)| Reverse(span.len()));
        let mut digits = vec![(0, 1); columns.len()];
        for (position, span) in columns {
            let digit = &mut digits[position];
            // A place value must fit a byte even if its digit is always 0.
            let has_room = |bundle: &Bundle| bundle.bins.len() * span.len().max(2) <= most;
            if let Some(byte) = bundles.iter().position(has_room) {
                let bundle = &mut bundles[byte];
                *digit = (byte, bundle.bins.len() as u8);
                bundle.bins = 0..bundle.bins.len() * span.len();
                bundle.columns.push(span);
            } else {
                *digit = (bundles.len(), 1);
                bundles.push(Bundle { columns: vec![span.clone()], bins: span });
            }
        }
        for bundle in bundles.iter_mut().filter(|bundle| bundle.columns.len() > 1) {
            bundle.bins = n_bins..n_bins + bundle.bins.len();
            n_bins = bundle.bins.end;
        }
        Self { bundles, digits, n_bins }
    }

    /// The bytes from one row to the next: whole words, and a whole cache line in place of 56.
    pub fn stride(&self) -> usize {
        match self.bundles.len().next_multiple_of(8) {
            56 => 64,
            bytes => bytes,
        }
    }

    /// Adds the `codes` of the column at `position` to `rows`, which started as zeros.
    #[inline]
    pub fn write(&self, position: usize, codes: &[u8], rows: &mut [u8]) {
        let (byte, place_value) = self.digits[position];
        for (row, code) in rows.chunks_exact_mut(self.stride()).zip(codes) {
            row[byte] += code * place_value;
        }
    }

    /// The rising slots of the bundles that hold the columns at `positions`.
    pub fn slots(&self, positions: impl Iterator<Item = usize>) -> Vec<ColumnSlot> {
        let used = positions.fold(0u64, |used, position| used | 1 << self.digits[position].0);
        let bundles = self.bundles.iter().enumerate().filter(|(byte, _)| used >> byte & 1 == 1);
        bundles
            .map(|(position, bundle)| ColumnSlot { position, first_bin: bundle.bins.start })
            .collect()
    }

    /// Writes the marginals of the joint bins in `slots`, which it uses up, to the columns' bins.
    pub fn marginalise(&self, slots: &[ColumnSlot], bins: &mut [GradientPair]) {
        let bundles = slots.iter().map(|slot| &self.bundles[slot.position]);
        for bundle in bundles.filter(|bundle| bundle.columns.len() > 1) {
            let (own, joint) = bins.split_at_mut(bundle.bins.start);
            let mut joint = &mut joint[..bundle.bins.len()];
            // Each value of the highest digit has a block of bins. The blocks' sum is without that digit.
            for column in bundle.columns[1..].iter().rev() {
                let (first, later) = joint.split_at_mut(joint.len() / column.len());
                own[column.start] = GradientPair::total(first);
                for (bin, block) in
                    own[column.start + 1..].iter_mut().zip(later.chunks(first.len()))
                {
                    *bin = GradientPair::total(block);
                    first.iter_mut().zip(block).for_each(|(sum, &term)| *sum += term);
                }
                joint = first;
            }
            own[bundle.columns[0].clone()].copy_from_slice(joint);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use tuidao_core::random::hash;

    use super::*;

    proptest! {
        #![proptest_config(tuidao_contract::seeded(200))]

        #[test]
        fn marginals_equal_the_columns_own_sums(
            lens in prop::collection::vec(prop_oneof![1..5usize, 1..20usize, 1..=256usize], 1..=64),
            n_rows in 0..100_000usize, seed: u64,
        ) {
            let span = |position: usize| 256 * position..256 * position + lens[position];
            let layout = RowLayout::new((0..lens.len()).map(span), 256 * lens.len(), n_rows);
            let sums = Vec::from_iter((0..90).map(|row| GradientPair { g: 25 - row, h: row + 1 }));
            let mut rows = vec![0; sums.len() * layout.stride()];
            let mut found = vec![GradientPair::default(); layout.n_bins];
            let mut expected = found.clone();
            for (position, &len) in lens.iter().enumerate() {
                let codes = Vec::from_iter((0..90).map(|row| (hash(seed, &[row, position as u64]) % len as u64) as u8));
                layout.write(position, &codes, &mut rows);
                codes.iter().zip(&sums).for_each(|(&code, &pair)| expected[256 * position + usize::from(code)] += pair);
            }
            let used = || (0..lens.len()).filter(|position| (seed | 1) >> position & 1 == 1);
            let slots = layout.slots(used());
            for (row, &pair) in rows.chunks(layout.stride()).zip(&sums) {
                slots.iter().for_each(|slot| found[slot.first_bin + usize::from(row[slot.position])] += pair);
            }
            layout.marginalise(&slots, &mut found);
            for position in used() {
                prop_assert_eq!(&found[span(position)], &expected[span(position)]);
            }
        }
    }
}
