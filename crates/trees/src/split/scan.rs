//! The gain of every cut in sorted terms, by prefix sums: the node's loss less those of its sides.
//!
//! **Squares.** Let the left side have weight W_L and S = Σ w(y − ȳ), with ȳ the node's mean. The
//! right side then has −S. Moving a side's prediction from ȳ to its own mean saves S² over its
//! weight, so
//!
//! ```text
//! gain = S²/W_L + S²/W_R = S² W / (W_L W_R).
//! ```
//!
//! With several targets, S is a vector and S² its squared length.
//!
//! **Classes.** A side of weight W, of which Wₖ in class k, has the loss
//!
//! ```text
//! Gini:     W Σ pₖ(1 − pₖ) = 2P / W,    P = Σ_{j<k} Wⱼ Wₖ,
//! entropy:  −W Σ pₖ log pₖ = W log W − Σ Wₖ log Wₖ.
//! ```
//!
//! A term of weight w and class k adds w(W − Wₖ) to P, and changes one product in the entropy. So a
//! step costs the same for any number of classes. Each side is summed from its own end.

use std::ops::Range;
use std::sync::LazyLock;

use tuidao_core::simd::vectorized;

use super::buffer::grow_to;
use super::terms::{Loss, NodeTerms, Term};
use crate::sample::Criterion;

/// The gain of a cut that is not allowed. All others are at least 0.
pub const FORBIDDEN: f64 = -1.0;

/// Buffers with an entry for each cut; cut i has the first i terms on its left.
#[derive(Default)]
pub struct PrefixScan {
    /// The weight of each side.
    weights: [Vec<f64>; 2],
    /// S, P or the entropy loss of each side.
    sums: [Vec<f64>; 2],
    gains: Vec<f64>,
    by_class: Vec<Term>,
    by_target: Vec<f64>,
}

/// Sorted terms, and where they may be cut.
pub struct Cuts<'a> {
    pub keys: &'a [u32],
    pub terms: &'a [Term],
    /// Not empty, and within `1..terms.len()`.
    pub allowed: Range<usize>,
    /// The least weight of a side.
    pub min_weight: f64,
}

impl PrefixScan {
    /// The first cut that ties with the best, and the best gain, if that is above `gain_to_beat`.
    pub fn best(
        &mut self,
        node: &NodeTerms,
        cuts: &Cuts,
        gain_to_beat: f64,
    ) -> Option<(usize, f64)> {
        let (total, loss) = (node.weight, node.loss);
        // W_R = W − W_L may round to nearly 0, and S² over it would magnify S's rounding.
        let least = total * f64::EPSILON;
        let saved = move |left: f64, square: f64| {
            let right = if total - left > least { total - left } else { least };
            ([left, right], square * total / (left * right))
        };
        let top = match node.kind {
            Loss::Squares => {
                self.sum_squares(&cuts.terms[..cuts.allowed.end - 1]);
                self.score(cuts, [0, 0], move |[left, _], [sum, _]| saved(left, sum * sum))
            }
            Loss::Several(width) => {
                self.sum_several(node, &cuts.terms[..cuts.allowed.end - 1], width);
                self.score(cuts, [0, 0], move |[left, _], [square, _]| saved(left, square))
            }
            Loss::Classes(Criterion::Gini, count) => {
                self.sum_classes(cuts.terms, count, |side, class, weight| {
                    side.value += weight * (side.weight - class.weight);
                    side.value
                });
                self.score(cuts, [0, 1], move |[left, right], [p_left, p_right]| {
                    ([left, right], loss - 2.0 * (p_left * right + p_right * left) / (left * right))
                })
            }
            Loss::Classes(Criterion::Entropy, count) => {
                let table = &X_LOG_X_TABLE[..];
                self.sum_classes(cuts.terms, count, |side, class, weight| {
                    let product = x_log_x(class.weight + weight, table);
                    side.value += product - std::mem::replace(&mut class.value, product);
                    x_log_x(side.weight + weight, table) - side.value
                });
                self.score(cuts, [0, 1], move |weights, [left, right]| {
                    (weights, loss - left - right)
                })
            }
        };
        if top == FORBIDDEN || top <= gain_to_beat {
            return None;
        }
        let tying = (top - node.tolerance).max(0.0);
        let first = self.gains.iter().position(|&gain| gain >= tying)?;
        Some((cuts.allowed.start + first, top))
    }

    fn sum_squares(&mut self, terms: &[Term]) {
        let weights = &mut grow_to(&mut self.weights[0], terms.len() + 1)[1..];
        let sums = &mut grow_to(&mut self.sums[0], terms.len() + 1)[1..];
        let mut left = Term::default();
        for ((weight, sum), term) in weights.iter_mut().zip(sums).zip(terms) {
            left += *term;
            (*weight, *sum) = (left.weight, left.value);
        }
    }

    /// The sums here are ‖S‖².
    fn sum_several(&mut self, node: &NodeTerms, terms: &[Term], width: usize) {
        let weights = &mut grow_to(&mut self.weights[0], terms.len() + 1)[1..];
        let squares = &mut grow_to(&mut self.sums[0], terms.len() + 1)[1..];
        let (sums, mut left) = (grow_to(&mut self.by_target, width), 0.0);
        sums.fill(0.0);
        for ((weight, square), &term) in weights.iter_mut().zip(squares).zip(terms) {
            left += term.weight;
            let added = sums.iter_mut().zip(node.deviations_of(term, width)).map(|(sum, part)| {
                *sum += part;
                *sum * *sum
            });
            (*weight, *square) = (left, added.sum());
        }
    }

    /// `step(side, class, w)` gives a side's sum with w more of a class, before the weights change.
    fn sum_classes(
        &mut self,
        terms: &[Term],
        count: usize,
        step: impl Fn(&mut Term, &mut Term, f64) -> f64,
    ) {
        let n = terms.len();
        let [left_weights, right_weights] =
            self.weights.each_mut().map(|side| grow_to(side, n + 1));
        let [left_sums, right_sums] = self.sums.each_mut().map(|side| grow_to(side, n + 1));
        let by_class = grow_to(&mut self.by_class, 2 * count);
        by_class.fill(Term::default());
        let (left_classes, right_classes) = by_class.split_at_mut(count);
        let add = |side: &mut Term, classes: &mut [Term], term: Term| {
            let class = &mut classes[term.class()];
            let sum = step(side, class, term.weight);
            class.weight += term.weight;
            side.weight += term.weight;
            (side.weight, sum)
        };
        let (mut left, mut right) = (Term::default(), Term::default());
        for (i, j) in (0..n).zip((0..n).rev()) {
            (left_weights[i + 1], left_sums[i + 1]) = add(&mut left, left_classes, terms[i]);
            (right_weights[j], right_sums[j]) = add(&mut right, right_classes, terms[j]);
        }
    }

    /// Writes each allowed cut's gain, and returns the greatest.
    ///
    /// `gain` gets the weights and sums of two `sides`, and returns the true weights with the gain.
    #[inline(always)]
    fn score(
        &mut self,
        cuts: &Cuts,
        sides: [usize; 2],
        gain: impl Fn([f64; 2], [f64; 2]) -> ([f64; 2], f64),
    ) -> f64 {
        let (start, n, least) = (cuts.allowed.start, cuts.allowed.len(), cuts.min_weight);
        let gains = grow_to(&mut self.gains, n);
        let weights = [&self.weights[sides[0]][start..], &self.weights[sides[1]][start..]];
        let sums = [&self.sums[sides[0]][start..], &self.sums[sides[1]][start..]];
        let keys = &cuts.keys[start - 1..];
        vectorized(
            #[inline(always)]
            move || write_gains(gains, keys, weights, sums, least, gain),
        )
    }
}

/// `keys` start with the one before the first cut.
#[inline(always)]
fn write_gains(
    gains: &mut [f64],
    keys: &[u32],
    weights: [&[f64]; 2],
    sums: [&[f64]; 2],
    least: f64,
    gain: impl Fn([f64; 2], [f64; 2]) -> ([f64; 2], f64),
) -> f64 {
    let n = gains.len();
    let (w_left, w_right) = (&weights[0][..n], &weights[1][..n]);
    let (s_left, s_right) = (&sums[0][..n], &sums[1][..n]);
    let (before, after) = (&keys[..n], &keys[1..][..n]);
    // These floats have the order of their bits, and a maximum of integers vectorises.
    let mut top = FORBIDDEN.to_bits() as i64;
    for i in 0..n {
        let ([left, right], gain) = gain([w_left[i], w_right[i]], [s_left[i], s_right[i]]);
        let allowed = (before[i] != after[i]) & (left >= least) & (right >= least);
        let gain = if gain > 0.0 { gain } else { 0.0 };
        gains[i] = if allowed { gain } else { FORBIDDEN };
        top = top.max(gains[i].to_bits() as i64);
    }
    f64::from_bits(top as u64)
}

/// x log₂ x for x = 0, 1, 2 and so on: most weights are counts.
static X_LOG_X_TABLE: LazyLock<Vec<f64>> =
    LazyLock::new(|| (0..1 << 15).map(|x| x_log_x(f64::from(x), &[0.0])).collect());

#[inline(always)]
fn x_log_x(x: f64, table: &[f64]) -> f64 {
    match table.get(x as u32 as usize) {
        Some(&known) if f64::from(x as u32) == x => known,
        _ => x * x.log2(),
    }
}
