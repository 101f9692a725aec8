//! A node's terms, lined up in the order of one feature.
//!
//! Keys are small integers, so no method here compares and branches:
//!
//! - Where the keys span few values for the rows, terms of one key are summed in a histogram. That
//!   is exact, since no cut can part them.
//! - In a small node, a row's place is the count of smaller keys, taken a vector at a time.
//! - Otherwise, a radix sort.

use tuidao_core::simd::vectorized;

use super::node::{Loss, Node};
use crate::ranks::MISSING;

/// A row's part in the sums of a loss, or that of several rows with one key.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Term {
    pub weight: f64,
    /// w(y − ȳ), or the bits of a class number.
    pub value: f64,
}

impl Term {
    #[inline(always)]
    pub fn of_class(weight: f64, class: usize) -> Self {
        Self { weight, value: f64::from_bits(class as u64) }
    }

    #[inline(always)]
    pub fn class(self) -> usize {
        self.value.to_bits() as usize
    }
}

/// The least and greatest key that is not [`MISSING`]. If there is none, `low` > `high`.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub low: u32,
    pub high: u32,
    pub has_missing: bool,
}

impl Span {
    pub fn of(keys: &[u32]) -> Self {
        vectorized(
            #[inline(always)]
            || {
                let (mut below, mut least, mut high) = (u32::MAX, u32::MAX, 0);
                for &key in keys {
                    below = below.min(key.wrapping_sub(1));
                    least = least.min(key);
                    high = high.max(key);
                }
                Self { low: below.saturating_add(1), high, has_missing: least == MISSING }
            },
        )
    }

    pub fn is_constant(self) -> bool {
        self.low > self.high || (self.low == self.high && !self.has_missing)
    }

    /// The place of `key` among [`len`](Self::len) slots, of which the first is for missing values.
    #[inline(always)]
    pub fn slot(self, key: u32) -> usize {
        key.saturating_sub(self.low - 1) as usize
    }

    #[inline(always)]
    pub fn key(self, slot: usize) -> u32 {
        if slot == 0 { MISSING } else { slot as u32 + self.low - 1 }
    }

    pub fn len(self) -> usize {
        self.slot(self.high) + 1
    }
}

/// The largest node that is sorted by counting smaller keys.
const SMALL: usize = 128;

/// Terms in the order of their keys, with missing values first. The buffers only ever grow.
#[derive(Default)]
pub struct Line {
    pub keys: Vec<u32>,
    pub terms: Vec<Term>,
    pub len: usize,
    /// Whether a term may stand for several rows.
    pub merged: bool,
    /// All zero between calls.
    bins: Vec<Term>,
    counts: Vec<u32>,
    packed: [Vec<u64>; 2],
}

/// The first `len` items of a buffer, which grows if it must.
pub fn room<T: Clone + Default>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    if buffer.len() < len {
        buffer.resize(len, T::default());
    }
    &mut buffer[..len]
}

impl Line {
    /// Lines up the terms of `node`, whose rows have `keys`.
    pub fn arrange(&mut self, node: &Node, keys: &[u32], span: Span) {
        let m = keys.len();
        room(&mut self.keys, m + 1);
        room(&mut self.terms, m + 1);
        let n_bins = span.len() * if let Loss::Classes(_, count) = node.kind { count } else { 1 };
        self.merged = n_bins <= if m <= SMALL { m } else { 2 * m };
        self.len = m;
        match node.kind {
            Loss::Squares if self.merged => self.sum_squares(&node.terms, keys, span),
            Loss::Classes(_, count) if self.merged => {
                self.sum_classes(&node.terms, keys, span, count)
            }
            _ if m <= SMALL && span.high < u32::MAX / SMALL as u32 => match m {
                ..=16 => self.count_places::<16>(&node.terms, keys),
                17..=32 => self.count_places::<32>(&node.terms, keys),
                33..=64 => self.count_places::<64>(&node.terms, keys),
                _ => self.count_places::<SMALL>(&node.terms, keys),
            },
            _ => self.radix_sort(&node.terms, keys, span),
        }
    }

    /// Repeats the first `count` terms at the end.
    pub fn repeat_first(&mut self, count: usize) {
        room(&mut self.keys, self.len + count).copy_within(..count, self.len);
        room(&mut self.terms, self.len + count).copy_within(..count, self.len);
    }

    fn sum_squares(&mut self, terms: &[Term], keys: &[u32], span: Span) {
        let bins = room(&mut self.bins, span.len());
        for (&key, term) in keys.iter().zip(terms) {
            let bin = &mut bins[span.slot(key)];
            *bin = Term { weight: bin.weight + term.weight, value: bin.value + term.value };
        }
        let (out_keys, out_terms, mut len) = (&mut self.keys[..], &mut self.terms[..], 0);
        for (slot, bin) in bins.iter_mut().enumerate() {
            let term = std::mem::take(bin);
            (out_keys[len], out_terms[len]) = (span.key(slot), term);
            len += usize::from(term.weight > 0.0);
        }
        self.len = len;
    }

    fn sum_classes(&mut self, terms: &[Term], keys: &[u32], span: Span, count: usize) {
        let bins = room(&mut self.bins, span.len() * count);
        for (&key, term) in keys.iter().zip(terms) {
            bins[span.slot(key) * count + term.class()].weight += term.weight;
        }
        let (out_keys, out_terms, mut len) = (&mut self.keys[..], &mut self.terms[..], 0);
        for (slot, bins) in bins.chunks_exact_mut(count).enumerate() {
            for (class, bin) in bins.iter_mut().enumerate() {
                let weight = std::mem::take(&mut bin.weight);
                (out_keys[len], out_terms[len]) = (span.key(slot), Term::of_class(weight, class));
                len += usize::from(weight > 0.0);
            }
        }
        self.len = len;
    }

    fn count_places<const N: usize>(&mut self, terms: &[Term], keys: &[u32]) {
        let (out_keys, out_terms) = (&mut self.keys[..], &mut self.terms[..]);
        vectorized(
            #[inline(always)]
            || {
                // The row's index in the low bits makes the keys distinct.
                let mut unique = [0; N];
                for (at, (unique, key)) in unique.iter_mut().zip(keys).enumerate() {
                    *unique = key * N as u32 + at as u32;
                }
                let mut places = [0u32; N];
                for &other in &unique[..keys.len()] {
                    for at in 0..N {
                        places[at] += u32::from(other < unique[at]);
                    }
                }
                for ((&place, &key), &term) in places.iter().zip(keys).zip(terms) {
                    (out_keys[place as usize], out_terms[place as usize]) = (key, term);
                }
            },
        );
    }

    /// A stable counting sort on each digit of the slot, from the lowest.
    fn radix_sort(&mut self, terms: &[Term], keys: &[u32], span: Span) {
        let m = keys.len();
        let bits = (span.len() - 1).ilog2() + 1;
        let passes = bits.div_ceil((m.ilog2() + 2).clamp(6, 11));
        let digit_bits = bits.div_ceil(passes);
        let [from, to] = &mut self.packed;
        let (mut from, mut to) = (room(from, m), room(to, m));
        for (at, (packed, &key)) in from.iter_mut().zip(keys).enumerate() {
            *packed = (span.slot(key) as u64) << 32 | at as u64;
        }
        let next = room(&mut self.counts, 1 << digit_bits);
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
            (*key, *term) = (span.key((packed >> 32) as usize), terms[packed as u32 as usize]);
        }
    }
}
