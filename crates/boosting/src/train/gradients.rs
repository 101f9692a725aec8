//! Each training row's weighted gradient g and Hessian h for the next tree.

use tuidao_core::loss::{Link, Loss};
use tuidao_core::simd::{exp_of_negative, vectorized};
use tuidao_core::{Remedy, blocks, memory, parallel};

use super::fixed_point::{FixedPointUnits, GradientPair};
use super::shards::{Shard, ShardedRows};
use crate::objective::ResolvedObjective;
use crate::{Error, Result};

/// The rows for which a loss is called at once. Their buffers stay in first-level cache.
const CHUNK: usize = 512;

/// Sums over the training rows.
#[derive(Clone, Copy, Default)]
pub struct GradientTotals {
    pub absolute_g: f64,
    pub h: f64,
    /// The sum of those h that are negative, which only a faulty loss gives.
    pub negative_h: f64,
}

impl GradientTotals {
    pub fn to_vec(self) -> Vec<f64> {
        vec![self.absolute_g, self.h, self.negative_h]
    }

    pub fn from_slice(totals: &[f64]) -> Self {
        Self { absolute_g: totals[0], h: totals[1], negative_h: totals[2] }
    }

    /// The units in which to round the derivatives, whose sums sampling may raise by `inflation`.
    ///
    /// Fails if no tree can be grown on them.
    pub fn units(self, lambda: f64, inflation: f64) -> Result<FixedPointUnits> {
        let (absolute_g, h) = (self.absolute_g * inflation, self.h * inflation);
        if !(absolute_g + h).is_finite() {
            let problem = "the derivatives of the loss are not finite, or their sums overflow";
            let remedy = Remedy::new("rescale y or the weights, or lower {}");
            return Err(Error::input(problem).with_remedy(remedy.setting_name("learning_rate")));
        }
        if self.negative_h < 0.0 || (h == 0.0 && absolute_g > 0.0) {
            return Err(Error::parameter(
                "objective",
                "must have a positive second derivative; return a positive bound in its place",
            ));
        }
        Ok(FixedPointUnits::new(absolute_g, h, lambda))
    }

    /// `units`, or coarser ones if these sums would overflow in them, as after a cluster's wrong forecast.
    pub fn fitting(self, units: FixedPointUnits) -> Result<FixedPointUnits> {
        // One worker's h may all be 0, if another's are not.
        let finest = Self { h: self.h + f64::MIN_POSITIVE, ..self }.units(0.0, 1.0)?;
        Ok(FixedPointUnits { g: units.g.max(finest.g), h: units.h.max(finest.h) })
    }
}

/// The least h of a row. A probability that rounds to 0 or 1 must not make a step infinite.
fn hessian_floor(link: Link) -> f64 {
    if matches!(link, Link::Logistic | Link::Softmax) { 1e-16 } else { f64::MIN }
}

/// The weighted g and h of all rows of `shards`, from one call of `loss`, at the scores `z`.
pub fn joint_derivatives(
    loss: &dyn Loss,
    shards: &[Shard],
    z: &[f64],
    floor: f64,
) -> Result<[Vec<f64>; 2]> {
    let (y, weights) = Shard::concat_targets(shards);
    let (mut g, mut h) = (memory::zeros(y.len())?, memory::zeros(y.len())?);
    match &weights {
        Some(weights) => loss.weighted_derivatives_into(&y, z, weights, &mut g, &mut h),
        None => loss.derivatives_into(&y, z, &mut g, &mut h),
    }
    for (row, (g, h)) in g.iter_mut().zip(&mut h).enumerate() {
        let weight = weights.as_ref().map_or(1.0, |weights| weights[row]);
        let floored = if *h < floor * weight { floor * weight } else { *h };
        (*g, *h) = if weight > 0.0 { (*g, floored) } else { (0.0, 0.0) };
    }
    Ok([g, h])
}

impl ShardedRows {
    /// Prepares the gradients of a round under softmax.
    pub fn compute_normalisers(&mut self) {
        let training = self.shards.iter_mut().filter(|shard| shard.set == 0);
        parallel::for_each(training, 1, Shard::compute_normalisers);
    }

    /// Finds g and h for `output`, unless those of the one training partition are `known`.
    pub fn compute_gradients(
        &mut self,
        objective: &ResolvedObjective,
        output: usize,
        known: Option<[Vec<f64>; 2]>,
    ) -> Result<GradientTotals> {
        let mut joint = Vec::from_iter(known);
        if let Some(loss) = objective.loss.as_deref().filter(|_| objective.is_joint) {
            let partitions = self.shards.chunk_by(|a, b| a.partition == b.partition);
            for shards in partitions.filter(|shards| shards[0].set == 0) {
                let z = Shard::concat(shards, |it| &it.scores[output * it.y.len()..][..it.y.len()]);
                joint.resize_with(shards[0].partition, Default::default);
                joint.push(joint_derivatives(loss, shards, &z, hessian_floor(objective.link))?);
            }
        }
        let of_shard = |shard: &mut Shard| match shard.set {
            0 => shard.compute_gradients(objective, output, joint.get(shard.partition)),
            _ => GradientTotals::default(),
        };
        let totals = parallel::map(&mut self.shards, 1, of_shard);
        let sum = |field: fn(&GradientTotals) -> f64| totals.iter().map(field).sum();
        Ok(GradientTotals {
            absolute_g: sum(|t| t.absolute_g),
            h: sum(|t| t.h),
            negative_h: sum(|t| t.negative_h),
        })
    }
}

impl Shard {
    /// Writes unrounded g and h.
    ///
    /// `joint` has the weighted g and h of its whole partition, if they are already known.
    fn compute_gradients(
        &mut self,
        objective: &ResolvedObjective,
        output: usize,
        joint: Option<&[Vec<f64>; 2]>,
    ) -> GradientTotals {
        let n = self.y.len();
        let (floor, weights) = match joint {
            Some(_) => (f64::MIN, None),
            None => (hessian_floor(objective.link), self.weights.as_deref()),
        };
        let [mut y, mut g, mut h] = [[0.0; CHUNK]; 3];
        let mut totals = [[0.0; 8]; 3];
        vectorized(
            #[inline(always)]
            || {
                for rows in blocks::ranges(0..n, CHUNK) {
                    let (len, z) = (rows.len(), &self.scores[output * n..][rows.clone()]);
                    let (chunk_y, chunk_g, chunk_h) = (&mut y[..len], &mut g[..len], &mut h[..len]);
                    chunk_y
                        .iter_mut()
                        .zip(&self.y[rows.clone()])
                        .for_each(|(to, y)| *to = y - objective.origin);
                    match (joint, &objective.loss) {
                        (Some([g, h]), _) => {
                            chunk_g.copy_from_slice(&g[self.span.start..][rows.clone()]);
                            chunk_h.copy_from_slice(&h[self.span.start..][rows.clone()]);
                        }
                        (None, Some(loss)) => loss.derivatives_into(chunk_y, z, chunk_g, chunk_h),
                        (None, None) => softmax(
                            output,
                            chunk_y,
                            z,
                            &self.normalisers[rows.clone()],
                            chunk_g,
                            chunk_h,
                        ),
                    }
                    chunk_h.iter_mut().for_each(|h| *h = if *h < floor { floor } else { *h });
                    if let Some(weights) = weights {
                        for ((g, h), &w) in
                            chunk_g.iter_mut().zip(&mut *chunk_h).zip(&weights[rows.clone()])
                        {
                            (*g, *h) = if w > 0.0 { (*g * w, *h * w) } else { (0.0, 0.0) };
                        }
                    }
                    for ((sums, &g), &h) in self.sums[rows].iter_mut().zip(&*chunk_g).zip(&*chunk_h)
                    {
                        *sums = GradientPair::unrounded(g, h);
                    }
                    g[len..].fill(0.0);
                    h[len..].fill(0.0);
                    add_lanes(&mut totals[0], &g, f64::abs);
                    add_lanes(&mut totals[1], &h, |h| h);
                    add_lanes(&mut totals[2], &h, |h| if h < 0.0 { h } else { 0.0 });
                }
            },
        );
        GradientTotals::from_slice(&totals.map(|lanes| lanes.iter().sum::<f64>()))
    }

    /// Notes each row's ln Σₖ exp zₖ, so that all trees of a round see the same probabilities.
    fn compute_normalisers(&mut self) {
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
