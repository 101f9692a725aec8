//! A node's terms, sorted by one feature: by histogram, rank sort or radix sort.
//!
//! Keys are small integers, so no method here compares and branches:
//!
//! - Where the keys span few values for the rows, terms of one key are summed in a histogram. That
//!   is exact, since no cut can part them.
//! - In a small node, a row's place is the count of smaller keys, taken a vector at a time.
//! - Otherwise, a radix sort.

use pulp::{Arch, Simd, WithSimd};

use super::buffer::grow_to;
use super::key_range::KeyRange;
use super::terms::{Loss, NodeTerms, Term};

/// The largest node that is sorted by counting smaller keys.
const SMALL: usize = 128;

/// Terms in the order of their keys, with missing values first. The buffers only ever grow.
#[derive(Default)]
pub struct SortedTerms {
    pub keys: Vec<u32>,
    pub terms: Vec<Term>,
    pub len: usize,
    /// Whether a term may stand for several rows.
    pub merged: bool,
    /// All zero between calls.
    bins: Vec<Term>,
    small: Vec<i32>,
    counts: Vec<u32>,
    packed: [Vec<u64>; 2],
}

impl SortedTerms {
    /// Sorts the terms of `node`, whose rows have `keys`.
    pub fn sort(&mut self, node: &NodeTerms, keys: &[u32], key_range: KeyRange) {
        let m = keys.len();
        grow_to(&mut self.keys, m + 1);
        grow_to(&mut self.terms, m + 1);
        let n_bins =
            key_range.len() * if let Loss::Classes(_, count) = node.kind { count } else { 1 };
        // A histogram costs by the bin. It beats a rank sort at a bin a row, and radix at two.
        self.merged =
            n_bins <= if m <= SMALL { m } else { 2 * m } && !matches!(node.kind, Loss::Several(_));
        self.len = m;
        match node.kind {
            Loss::Squares if self.merged => self.sum_squares(&node.terms, keys, key_range),
            Loss::Classes(_, count) if self.merged => {
                self.sum_classes(&node.terms, keys, key_range, count)
            }
            _ if m <= SMALL && key_range.high < i32::MAX as u32 / SMALL as u32 => {
                Arch::new().dispatch(RankSort(self, &node.terms, keys));
            }
            _ => self.radix_sort(&node.terms, keys, key_range),
        }
    }

    /// Repeats the first `count` terms at the end.
    pub fn repeat_first(&mut self, count: usize) {
        grow_to(&mut self.keys, self.len + count).copy_within(..count, self.len);
        grow_to(&mut self.terms, self.len + count).copy_within(..count, self.len);
    }

    fn sum_squares(&mut self, terms: &[Term], keys: &[u32], key_range: KeyRange) {
        // Adding to a bin waits for the last addition to it, so if there are few bins, each has
        // several copies that rows use in turn.
        const COPIES: usize = 8;
        let len = key_range.len();
        let copies = if len * COPIES * 4 <= keys.len() { COPIES } else { 1 };
        let bins = grow_to(&mut self.bins, len * copies);
        if copies == 1 {
            keys.iter().zip(terms).for_each(|(&key, &term)| bins[key_range.slot(key)] += term);
        } else {
            for (keys, terms) in keys.chunks(COPIES).zip(terms.chunks(COPIES)) {
                for (copy, (&key, &term)) in keys.iter().zip(terms).enumerate() {
                    bins[key_range.slot(key) * COPIES + copy] += term;
                }
            }
            for slot in 0..len {
                let mut sum = Term::default();
                bins[slot * COPIES..][..COPIES]
                    .iter_mut()
                    .for_each(|bin| sum += std::mem::take(bin));
                bins[slot] = sum;
            }
        }
        let (out_keys, out_terms, mut len) = (&mut self.keys[..], &mut self.terms[..], 0);
        for (slot, bin) in bins[..key_range.len()].iter_mut().enumerate() {
            let term = std::mem::take(bin);
            (out_keys[len], out_terms[len]) = (key_range.key(slot), term);
            len += usize::from(term.weight > 0.0);
        }
        self.len = len;
    }

    fn sum_classes(&mut self, terms: &[Term], keys: &[u32], key_range: KeyRange, count: usize) {
        let bins = grow_to(&mut self.bins, key_range.len() * count);
        for (&key, term) in keys.iter().zip(terms) {
            bins[key_range.slot(key) * count + term.class()].weight += term.weight;
        }
        let (out_keys, out_terms, mut len) = (&mut self.keys[..], &mut self.terms[..], 0);
        for (slot, bins) in bins.chunks_exact_mut(count).enumerate() {
            for (class, bin) in bins.iter_mut().enumerate() {
                let weight = std::mem::take(&mut bin.weight);
                (out_keys[len], out_terms[len]) =
                    (key_range.key(slot), Term::of_class(weight, class));
                len += usize::from(weight > 0.0);
            }
        }
        self.len = len;
    }

    /// A stable counting sort on each digit of the slot, from the lowest.
    fn radix_sort(&mut self, terms: &[Term], keys: &[u32], key_range: KeyRange) {
        let m = keys.len();
        let bits = (key_range.len() - 1).ilog2() + 1;
        // A digit has about as many values as there are rows, and its counts fit the first cache.
        let passes = bits.div_ceil((m.ilog2() + 2).clamp(6, 11));
        let digit_bits = bits.div_ceil(passes);
        let [from, to] = &mut self.packed;
        let (mut from, mut to) = (grow_to(from, m), grow_to(to, m));
        for (at, (packed, &key)) in from.iter_mut().zip(keys).enumerate() {
            *packed = (key_range.slot(key) as u64) << 32 | at as u64;
        }
        let next = grow_to(&mut self.counts, 1 << digit_bits);
        for pass in 0..passes {
            let (shift, mask) = (32 + pass * digit_bits, next.len() - 1);
            let digit = |packed: u64| (packed >> shift) as usize & mask;
            next.fill(0);
            from.iter().for_each(|&packed| next[digit(packed)] += 1);
            let mut start = 0;
            next.iter_mut().for_each(|next| start += std::mem::replace(next, start));
            for &packed in from.iter() {
                let place = &mut next[digit(packed)];
                to[*place as usize] = packed;
                *place += 1;
            }
            (from, to) = (to, from);
        }
        for ((key, term), &packed) in self.keys.iter_mut().zip(&mut self.terms).zip(from.iter()) {
            (*key, *term) = (key_range.key((packed >> 32) as usize), terms[packed as u32 as usize]);
        }
    }
}

/// Sorts a small node: a row's place is the number of rows with a smaller key.
struct RankSort<'a>(&'a mut SortedTerms, &'a [Term], &'a [u32]);

impl WithSimd for RankSort<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(sorted, terms, keys) = self;
        // Whole pairs of vectors; the lanes past the last row hold leftovers, which no row counts.
        let (m, padded) = (keys.len(), keys.len().next_multiple_of(2 * S::I32_LANES));
        let (unique, places) = grow_to(&mut sorted.small, 2 * padded).split_at_mut(padded);
        // The row's index in the low bits makes the keys distinct.
        for (at, (unique, key)) in unique.iter_mut().zip(keys).enumerate() {
            *unique = (key * SMALL as u32 + at as u32) as i32;
        }
        let pairs = S::as_simd_i32s(unique).0.as_chunks::<2>().0;
        let (zero, one) = (simd.splat_u32s(0), simd.splat_u32s(1));
        for (pair, places) in pairs.iter().zip(S::as_mut_simd_i32s(places).0.as_chunks_mut::<2>().0)
        {
            let mut counts = [zero; 2];
            for &other in &unique[..m] {
                let other = simd.splat_i32s(other);
                for k in 0..2 {
                    let smaller =
                        simd.select_u32s(simd.greater_than_i32s(pair[k], other), one, zero);
                    counts[k] = simd.add_u32s(counts[k], smaller);
                }
            }
            *places = bytemuck::cast(counts);
        }
        let (out_keys, out_terms) = (&mut sorted.keys[..m], &mut sorted.terms[..m]);
        for ((&place, &key), &term) in places.iter().zip(keys).zip(terms) {
            (out_keys[place as usize], out_terms[place as usize]) = (key, term);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;
    use rand::RngExt;

    use super::*;
    use crate::Criterion;

    /// The sums for each key and class.
    fn sums(keys: &[u32], terms: &[Term], classes: bool) -> BTreeMap<(u32, usize), Term> {
        let mut sums = BTreeMap::new();
        for (&key, &term) in keys.iter().zip(terms) {
            let (class, value) = if classes { (term.class(), 0.0) } else { (0, term.value) };
            *sums.entry((key, class)).or_default() += Term { value, ..term };
        }
        sums
    }

    proptest! {
        #![proptest_config(tuidao_contract::seeded(60))]

        #[test]
        fn every_method_orders_the_keys_and_keeps_their_sums(seed: u64, classes: bool) {
            let (rng, mut sorted) = (&mut tuidao_core::random::stream(seed, &[]), SortedTerms::default());
            for _ in 0..20 {
                let [m, range] = [12.0, 30.0].map(|bits| rng.random_range(1.0..bits)).map(f64::exp2);
                let low = rng.random_range(0..2) * 1000;
                let mut keys: Vec<u32> = (0..m as usize).map(|_| low + rng.random_range(0..range as u32)).collect();
                keys[0] = low + 1;
                let mut node = NodeTerms::default();
                node.kind = if classes { Loss::Classes(Criterion::Gini, 3) } else { Loss::Squares };
                node.terms.resize_with(keys.len(), || {
                    let (weight, class) = (rng.random_range(1..9).into(), rng.random_range(0..3));
                    if classes { Term::of_class(weight, class) } else { Term { weight, value: class as f64 } }
                });
                sorted.sort(&node, &keys, KeyRange::of(&keys));
                prop_assert!(sorted.keys[..sorted.len].is_sorted());
                let found = sums(&sorted.keys[..sorted.len], &sorted.terms, classes);
                prop_assert_eq!(found, sums(&keys, &node.terms, classes));
            }
        }
    }
}
