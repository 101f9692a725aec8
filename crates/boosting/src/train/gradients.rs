//! Each training row's weighted g and h for the next tree.

use rayon::prelude::*;
use tuidao_core::blocks;
use tuidao_core::simd::{exp_of_negative, vectorized};

use super::rows::{Rows, Shard};
use super::sums::{Sums, Units};
use crate::objective::{Goal, Link};
use crate::{Error, Objective, Result};

/// The rows for which a loss is called at once. Their buffers stay in first-level cache.
const CHUNK: usize = 512;

impl Rows {
    /// Finds g and h for `output`. Returns Σ|g|, Σh, and the sum of those h that are negative.
    pub fn differentiate(&mut self, goal: &Goal, output: usize) -> [f64; 3] {
        let mut joint = Vec::new();
        if let Objective::Joint(loss) = &goal.objective {
            for part in self.shards.chunk_by(|a, b| a.part == b.part).filter(|p| p[0].set == 0) {
                let y: Vec<f64> = part.iter().flat_map(|shard| &shard.y).copied().collect();
                let z: Vec<f64> = part.iter().flat_map(|shard| &shard.scores).copied().collect();
                let (mut g, mut h) = (vec![0.0; y.len()], vec![0.0; y.len()]);
                loss.derivatives_into(&y, &z, &mut g, &mut h);
                joint.resize_with(part[0].part, Default::default);
                joint.push([g, h]);
            }
        }
        let own = |shard: &mut Shard| match shard.set {
            0 => shard.differentiate(goal, output, joint.get(shard.part)),
            _ => [0.0; 3],
        };
        let totals: Vec<[f64; 3]> = self.shards.par_iter_mut().map(own).collect();
        [0, 1, 2].map(|k| totals.iter().map(|own| own[k]).sum())
    }
}

/// The units in which to round derivatives that have these `totals` over all rows.
pub fn units(totals: &[f64], lambda: f64) -> Result<Units> {
    let (g, h, negative) = (totals[0], totals[1], totals[2]);
    if !(g + h).is_finite() {
        return Err(Error::input(
            "the derivatives of the loss are not finite, or their sums overflow; rescale y or the \
             weights, or lower learning_rate",
        ));
    }
    if negative < 0.0 || (h == 0.0 && g > 0.0) {
        return Err(Error::parameter(
            "objective",
            "must have a positive second derivative; return a positive bound in its place",
        ));
    }
    Ok(Units::new(g, h, lambda))
}

impl Shard {
    /// Writes unrounded g and h. Returns Σ|g|, Σh, and the sum of those h that are negative.
    ///
    /// `joint` has g and h of its whole part, if they are already known.
    fn differentiate(
        &mut self,
        goal: &Goal,
        output: usize,
        joint: Option<&[Vec<f64>; 2]>,
    ) -> [f64; 3] {
        let n = self.y.len();
        if goal.link == Link::Softmax && output == 0 {
            self.normalise();
        }
        // A probability that rounds to 0 or 1 must not make a step infinite.
        let floor =
            if matches!(goal.link, Link::Logistic | Link::Softmax) { 1e-16 } else { f64::MIN };
        let [mut y, mut g, mut h] = [[0.0; CHUNK]; 3];
        let mut totals = [[0.0; 8]; 3];
        vectorized(
            #[inline(always)]
            || {
                for rows in blocks::ranges(0..n, CHUNK) {
                    let (len, z) = (rows.len(), &self.scores[output * n..][rows.clone()]);
                    let (own_y, own_g, own_h) = (&mut y[..len], &mut g[..len], &mut h[..len]);
                    own_y
                        .iter_mut()
                        .zip(&self.y[rows.clone()])
                        .for_each(|(to, y)| *to = y - goal.origin);
                    match (joint, &goal.loss) {
                        (Some([g, h]), _) => {
                            own_g.copy_from_slice(&g[self.span.start..][rows.clone()]);
                            own_h.copy_from_slice(&h[self.span.start..][rows.clone()]);
                        }
                        (None, Some(loss)) => loss.derivatives_into(own_y, z, own_g, own_h),
                        (None, None) => {
                            softmax(output, own_y, z, &self.normalisers[rows.clone()], own_g, own_h)
                        }
                    }
                    own_h.iter_mut().for_each(|h| *h = if *h < floor { floor } else { *h });
                    if let Some(weights) = &self.weights {
                        for ((g, h), &w) in
                            own_g.iter_mut().zip(&mut *own_h).zip(&weights[rows.clone()])
                        {
                            (*g, *h) = if w > 0.0 { (*g * w, *h * w) } else { (0.0, 0.0) };
                        }
                    }
                    for ((sums, &g), &h) in self.sums[rows].iter_mut().zip(&*own_g).zip(&*own_h) {
                        *sums = Sums::unrounded(g, h);
                    }
                    g[len..].fill(0.0);
                    h[len..].fill(0.0);
                    add_lanes(&mut totals[0], &g, f64::abs);
                    add_lanes(&mut totals[1], &h, |h| h);
                    add_lanes(&mut totals[2], &h, |h| if h < 0.0 { h } else { 0.0 });
                }
            },
        );
        totals.map(|lanes| lanes.iter().sum())
    }

    /// Notes each row's ln Σₖ exp zₖ, so that all trees of a round see the same probabilities.
    fn normalise(&mut self) {
        let n = self.y.len();
        let (mut largest, mut sums) = (self.scores[..n].to_vec(), vec![0.0; n]);
        vectorized(
            #[inline(always)]
            || {
                for scores in self.scores.chunks_exact(n) {
                    largest.iter_mut().zip(scores).for_each(|(top, &z)| *top = top.max(z));
                }
                for scores in self.scores.chunks_exact(n) {
                    for ((sum, z), top) in sums.iter_mut().zip(scores).zip(&largest) {
                        *sum += exp_of_negative(z - top);
                    }
                }
            },
        );
        largest.iter_mut().zip(sums).for_each(|(top, sum)| *top += sum.ln());
        self.normalisers = largest;
    }
}

/// g = p − [y = `class`] and h = 2p(1 − p).
///
/// The trees of a round move all scores at once, but each sees only its own second derivative.
/// Twice the diagonal of the Hessian bounds the whole matrix, so together they do not overshoot.
#[inline(always)]
fn softmax(class: usize, y: &[f64], z: &[f64], normalisers: &[f64], g: &mut [f64], h: &mut [f64]) {
    for (((&y, z), normaliser), (g, h)) in y.iter().zip(z).zip(normalisers).zip(g.iter_mut().zip(h))
    {
        let p = exp_of_negative(z - normaliser);
        (*g, *h) = (if y == class as f64 { p - 1.0 } else { p }, 2.0 * p * (1.0 - p));
    }
}

#[inline(always)]
fn add_lanes(totals: &mut [f64; 8], values: &[f64; CHUNK], term: impl Fn(f64) -> f64) {
    for values in values.as_chunks::<8>().0 {
        *totals = std::array::from_fn(|lane| totals[lane] + term(values[lane]));
    }
}
