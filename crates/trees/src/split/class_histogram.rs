//! The Gini gain of every cut, from a histogram of each class's weight in each slot.
//!
//! `scan` adds one term after another, and each step waits for the last. Here the slots are dealt
//! in runs to the lanes of a vector, and the runs advance together:
//!
//! ```text
//!          lane 0   lane 1   lane 2   lane 3
//! step 0   slot 0   slot 3   slot 6   slot 9
//! step 1   slot 1   slot 4   slot 7   slot 10
//! step 2   slot 2   slot 5   slot 8   slot 11
//! ```
//!
//! A lane's running sum of a class starts at the total of the lanes before it. The running sums Wₖ
//! give a side's W = Σ Wₖ and P = Σ_{j<k} Wⱼ Wₖ, and those give the gain as in `scan`. Each side is
//! summed from its own end, so nothing cancels.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};
use tuidao_core::simd::{CACHE_LINE, before_cache_line};

use super::buffer::grow_to;
use super::key_range::KeyRange;
use super::scan::FORBIDDEN;
use super::terms::NodeTerms;
use crate::ranks::MISSING;

/// The classes whose running sums are held in registers at once.
const GROUP: usize = 4;

/// W and P of one side of a step's cuts.
type Side<S> = [<S as Simd>::f64s; 2];
type Group<S> = [<S as Simd>::f64s; GROUP];

#[derive(Default)]
pub struct ClassHistogram {
    /// Indexed by step, class and lane. All zero between calls.
    bins: Vec<f64>,
    /// Where each row's slot starts in `bins`.
    places: Vec<u32>,
    sides: Vec<f64>,
    gains: Vec<f64>,
}

/// A node's rows in slots, and where those may be cut; cut i has the first i slots on its left.
#[derive(Clone)]
pub struct Slots<'a> {
    pub keys: &'a [u32],
    pub key_range: KeyRange,
    /// Whether missing values have the first slot, and not the last.
    pub missing_left: bool,
    pub n_classes: usize,
    pub allowed: Range<usize>,
    /// The least weight of a side.
    pub min_weight: f64,
}

impl ClassHistogram {
    /// Whether this is quicker than sorting `m` rows. It costs by the bin, and not by the row.
    pub fn is_faster(m: usize, key_range: KeyRange, n_classes: usize) -> bool {
        // Beyond this the table leaves the cache.
        const MAX_BINS: usize = 1 << 16;
        let n_bins = key_range.len().saturating_mul(n_classes.next_multiple_of(GROUP));
        let passes = 1 + usize::from(key_range.has_missing);
        // Measured costs, in units of one bin's.
        const SLOT_COST: usize = 4;
        const PASS_COST: usize = 256;
        const SORTED_ROW_COST: usize = 25;
        n_bins <= MAX_BINS
            && passes * (n_bins + SLOT_COST * key_range.len() + PASS_COST)
                <= m.saturating_mul(SORTED_ROW_COST)
    }

    /// The first cut that ties with the best, and the best gain, if that is above `gain_to_beat`.
    pub fn best(
        &mut self,
        node: &NodeTerms,
        slots: Slots,
        gain_to_beat: f64,
    ) -> Option<(usize, f64)> {
        Arch::new().dispatch(BestCut(self, node, slots, gain_to_beat))
    }
}

struct BestCut<'a>(&'a mut ClassHistogram, &'a NodeTerms, Slots<'a>, f64);

impl WithSimd for BestCut<'_> {
    type Output = Option<(usize, f64)>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let (Self(histogram, node, slots, gain_to_beat), lanes) = (self, S::F64_LANES);
        let (steps, groups) =
            (slots.key_range.len().div_ceil(lanes), slots.n_classes.div_ceil(GROUP));

        let places = grow_to(&mut histogram.places, slots.keys.len());
        slots.place::<S>(steps as u32, (groups * GROUP * lanes) as u32, places);
        let bins = vectors::<S>(&mut histogram.bins, steps * groups * GROUP);
        let cells: &mut [f64] = bytemuck::cast_slice_mut(bins);
        for (&place, term) in places.iter().zip(&node.terms) {
            cells[place as usize + term.class() * lanes] += term.weight;
        }

        let bins = bins.as_chunks_mut().0;
        let sides = vectors::<S>(&mut histogram.sides, 4 * steps).as_chunks_mut().0;
        let (left, right) = sides.split_at_mut(steps);
        sum_group::<S, true>(simd, bins, groups, left, right);
        for group in 1..groups {
            sum_group::<S, false>(simd, &mut bins[group..], groups, left, right);
        }

        let gains = vectors::<S>(&mut histogram.gains, steps);
        let top = slots.score(simd, node.loss, left, right, gains);
        if top == FORBIDDEN || top <= gain_to_beat {
            return None;
        }
        let (gains, tying): (&[f64], _) = (bytemuck::cast_slice(gains), top - node.tolerance);
        let mut in_order = (0..lanes).flat_map(|lane| gains[lane..].iter().step_by(lanes));
        Some((in_order.position(|&gain| gain >= tying.max(0.0))?, top))
    }
}

impl Slots<'_> {
    /// Writes step · `stride` + lane for the slot of each row, without a division.
    #[inline(always)]
    fn place<S: Simd>(&self, steps: u32, stride: u32, places: &mut [u32]) {
        let first = self.key_range.low - u32::from(self.missing_left);
        let missing = if self.missing_left { 0 } else { self.key_range.len() as u32 - 1 };
        for (place, &key) in places.iter_mut().zip(self.keys) {
            let slot = if key == MISSING { missing } else { key - first };
            let mut at = slot * stride;
            for lane in 1..S::F64_LANES as u32 {
                at -= if slot as i32 >= (lane * steps) as i32 { steps * stride - 1 } else { 0 };
            }
            *place = at;
        }
    }

    /// Writes each cut's gain, and returns the greatest.
    #[inline(always)]
    fn score<S: Simd>(
        &self,
        simd: S,
        loss: f64,
        left: &[Side<S>],
        right: &[Side<S>],
        gains: &mut [S::f64s],
    ) -> f64 {
        let [zero, one] = [simd.splat_f64s(0.0), simd.splat_f64s(1.0)];
        // No side may be empty.
        let least = simd.splat_f64s(self.min_weight.max(f64::MIN_POSITIVE));
        let loss = simd.splat_f64s(loss);
        let start = simd.splat_f64s(self.allowed.start as f64);
        let end = simd.splat_f64s(self.allowed.end as f64);
        let forbidden = simd.splat_f64s(FORBIDDEN);
        let (mut cuts, mut top) = (zero, forbidden);
        for (lane, cut) in lanes_of::<S>(&mut cuts).iter_mut().enumerate() {
            *cut = (lane * gains.len()) as f64;
        }
        for ((&[w_left, p_left], &[w_right, p_right]), out) in left.iter().zip(right).zip(gains) {
            let pairs =
                simd.add_f64s(simd.mul_f64s(p_left, w_right), simd.mul_f64s(p_right, w_left));
            let half = simd.div_f64s(pairs, simd.mul_f64s(w_left, w_right));
            let gain = simd.sub_f64s(loss, simd.add_f64s(half, half));
            let gain = simd.select_f64s(simd.greater_than_f64s(gain, zero), gain, zero);
            let heavy = simd.greater_than_or_equal_f64s(simd.min_f64s(w_left, w_right), least);
            let within = simd.and_m64s(
                simd.greater_than_or_equal_f64s(cuts, start),
                simd.less_than_f64s(cuts, end),
            );
            *out = simd.select_f64s(simd.and_m64s(heavy, within), gain, forbidden);
            (cuts, top) = (simd.add_f64s(cuts, one), simd.max_f64s(top, *out));
        }
        simd.reduce_max_f64s(top)
    }
}

/// Adds a group of classes, which is every `stride`-th of `bins`, to the sides of each cut, and
/// clears its bins. The `FIRST` group overwrites the sides.
#[inline(always)]
fn sum_group<S: Simd, const FIRST: bool>(
    simd: S,
    bins: &mut [Group<S>],
    stride: usize,
    left: &mut [Side<S>],
    right: &mut [Side<S>],
) {
    let zeros = [simd.splat_f64s(0.0); GROUP];
    let (mut totals, mut before, mut after) = (zeros, zeros, zeros);
    for step in 0..left.len() {
        add(simd, &mut totals, &bins[step * stride]);
    }
    for k in 0..GROUP {
        let totals = lanes_of::<S>(&mut totals[k]);
        let (before, after) = (lanes_of::<S>(&mut before[k]), lanes_of::<S>(&mut after[k]));
        for i in 1..S::F64_LANES {
            let j = S::F64_LANES - i;
            (before[i], after[j - 1]) = (before[i - 1] + totals[i - 1], after[j] + totals[j]);
        }
    }
    for (step, side) in left.iter_mut().enumerate() {
        add_classes::<S, FIRST>(simd, side, &before);
        add(simd, &mut before, &bins[step * stride]);
    }
    for (step, side) in right.iter_mut().enumerate().rev() {
        add(simd, &mut after, &std::mem::replace(&mut bins[step * stride], zeros));
        add_classes::<S, FIRST>(simd, side, &after);
    }
}

#[inline(always)]
fn add<S: Simd>(simd: S, sums: &mut Group<S>, bins: &Group<S>) {
    for k in 0..GROUP {
        sums[k] = simd.add_f64s(sums[k], bins[k]);
    }
}

/// A class of weight Wₖ pairs with all before it: P ← P + W Wₖ, then W ← W + Wₖ.
#[inline(always)]
fn add_classes<S: Simd, const FIRST: bool>(simd: S, side: &mut Side<S>, classes: &Group<S>) {
    let [mut weight, mut pairs] = if FIRST { [classes[0], simd.splat_f64s(0.0)] } else { *side };
    for &class in &classes[usize::from(FIRST)..] {
        pairs = simd.mul_add_e_f64s(weight, class, pairs);
        weight = simd.add_f64s(weight, class);
    }
    *side = [weight, pairs];
}

#[inline(always)]
fn lanes_of<S: Simd>(vector: &mut S::f64s) -> &mut [f64] {
    bytemuck::cast_slice_mut(std::slice::from_mut(vector))
}

/// `len` vectors of a buffer, none of which straddles two cache lines.
#[inline(always)]
fn vectors<S: Simd>(buffer: &mut Vec<f64>, len: usize) -> &mut [S::f64s] {
    let buffer = grow_to(buffer, len * S::F64_LANES + CACHE_LINE / size_of::<f64>());
    let skipped = before_cache_line(buffer);
    &mut S::as_mut_simd_f64s(&mut buffer[skipped..]).0[..len]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rand::RngExt;

    use super::*;
    use crate::split::terms::Term;

    proptest! {
        #![proptest_config(tuidao_contract::seeded(200))]

        #[test]
        fn vectors_of_any_width_find_the_cut_of_the_plain_formula(
            n_classes in 3..14usize,
            range in 3..70u32,
            missing_left: bool,
            seed: u64,
        ) {
            let rng = &mut tuidao_core::random::stream(seed, &[]);
            let mut keys: Vec<u32> = (0..60).map(|_| rng.random_range(0..range)).collect();
            keys[..2].copy_from_slice(&[1, range]);
            let (key_range, mut node) = (KeyRange::of(&keys), NodeTerms::default());
            node.terms.resize_with(keys.len(), || {
                Term::of_class(rng.random_range(1..5).into(), rng.random_range(0..n_classes))
            });
            let slot = |key: u32| (key + u32::from(!missing_left) * range) % (range + 1);
            let loss = |inside: &dyn Fn(usize) -> bool| {
                let mut classes = vec![0.0; n_classes];
                for (&key, term) in keys.iter().zip(&node.terms) {
                    classes[term.class()] += term.weight * f64::from(inside(slot(key) as usize));
                }
                let weight: f64 = classes.iter().sum();
                classes.iter().map(|class| class * (1.0 - class / weight)).sum::<f64>()
            };
            let (whole, allowed) = (loss(&|_| true), 2..range as usize);
            let gain = |cut| whole - loss(&|slot| slot < cut) - loss(&|slot| slot >= cut);
            let top = allowed.clone().map(gain).fold(0.0, f64::max);
            let expected = allowed.clone().find(|&cut| gain(cut) >= top - 1e-9).unwrap();

            (node.loss, node.tolerance) = (whole, 1e-9);
            let slots = Slots { keys: &keys, key_range, missing_left, n_classes, allowed, min_weight: 0.0 };
            let histogram = &mut ClassHistogram::default();
            for found in [
                histogram.best(&node, slots.clone(), -1.0),
                BestCut(histogram, &node, slots.clone(), -1.0).with_simd(pulp::Scalar),
                BestCut(histogram, &node, slots.clone(), -1.0).with_simd(pulp::Scalar128b),
                BestCut(histogram, &node, slots.clone(), -1.0).with_simd(pulp::Scalar512b),
            ] {
                let (cut, gain) = found.unwrap();
                prop_assert_eq!(cut, expected);
                prop_assert!((gain - top).abs() < 1e-9);
            }
        }
    }
}
