//! Greedy k-means++, which chooses the rows at which the centres start.
//!
//! k-means++ (Arthur and Vassilvitskii) draws each next centre with probability proportional to
//! wᵢDᵢ, where Dᵢ is the squared distance from row i to the nearest centre so far. The greedy form
//! draws several candidates, and keeps the one that leaves the least *potential* Σ wᵢDᵢ.

use std::ops::Range;

use rand::RngExt;
use tuidao_core::random::Generator;
use tuidao_core::{Error, Monitor, Result};

use super::potential::{Potential, SparsePotential, TiledPotential};
use super::sampling::draw;
use crate::points::Points;

/// `f32` is accurate enough until the potential has fallen to this share of its first value.
/// `potential` has the derivation.
const F32_MIN_SHARE: f64 = 1e-8;

/// Potentials in this range are sums of squares that neither underflow nor overflow in `f32`.
const F32_RANGE: Range<f64> = 1e-25..1e30;

/// `k` rows by greedy k-means++, with `trials` candidates for each.
pub fn kmeans_plusplus(
    rows: &Points,
    k: usize,
    trials: usize,
    rng: &mut Generator,
    monitor: &Monitor,
) -> Result<Vec<usize>> {
    let first = rows.weights.as_deref().and_then(|weights| draw(weights, rng));
    let first = first.unwrap_or_else(|| rng.random_range(0..rows.len));
    let mut chosen = vec![first];

    let goal = (k, trials);
    let is_done = if let Some(stored) = rows.sparse() {
        let potential = &mut SparsePotential::new(rows, stored, first, monitor)?;
        extend_exactly(&mut chosen, potential, goal, rng, monitor)?
    } else {
        let mut single = TiledPotential::<f32>::new(rows, first, monitor)?;
        let f32_floor = (F32_MIN_SHARE * single.total()).max(F32_RANGE.start);
        if single.total() < F32_RANGE.end
            && extend(&mut chosen, &mut single, goal, f32_floor, rng, monitor)?
        {
            return Ok(chosen);
        }
        drop(single);
        extend_exactly(
            &mut chosen,
            &mut TiledPotential::<f64>::new(rows, first, monitor)?,
            goal,
            rng,
            monitor,
        )?
    };
    if !is_done {
        // Every row lies on a centre already.
        let mut is_free = vec![true; rows.len];
        chosen.iter().for_each(|&i| is_free[i] = false);
        chosen.extend(rows.positive_rows().filter(|&i| is_free[i]).take(k - chosen.len()));
    }
    Ok(chosen)
}

/// [`extend`]s to the end, with a `potential` in `f64` that knows only the first of `chosen`.
fn extend_exactly(
    chosen: &mut Vec<usize>,
    potential: &mut impl Potential,
    goal: (usize, usize),
    rng: &mut Generator,
    monitor: &Monitor,
) -> Result<bool> {
    if !potential.total().is_finite() {
        return Err(Error::overflow());
    }
    chosen[1..].iter().try_for_each(|&row| potential.choose(&[row], monitor).map(drop))?;
    extend(chosen, potential, goal, 0.0, rng, monitor)
}

/// Chooses centres until there are `k`, or the potential is down to `floor`. Returns whether
/// there are `k`.
fn extend(
    chosen: &mut Vec<usize>,
    potential: &mut impl Potential,
    (k, trials): (usize, usize),
    floor: f64,
    rng: &mut Generator,
    monitor: &Monitor,
) -> Result<bool> {
    while chosen.len() < k && potential.total() > floor {
        let candidates: Vec<usize> = (0..trials).filter_map(|_| potential.draw(rng)).collect();
        if candidates.is_empty() {
            break;
        }
        chosen.push(potential.choose(&candidates, monitor)?);
        monitor.report("seeds", chosen.len(), Some(k))?;
    }
    Ok(chosen.len() == k)
}
