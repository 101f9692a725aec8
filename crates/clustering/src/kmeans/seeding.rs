//! Choosing the rows at which the centres start.
//!
//! k-means++ (Arthur and Vassilvitskii) draws each next centre with probability proportional to
//! wᵢDᵢ, where Dᵢ is the squared distance from row i to the nearest centre so far. The greedy form
//! draws several candidates, and keeps the one that leaves the least *potential* Σ wᵢDᵢ.

use rand::RngExt;
use tuidao_core::matrix::Float;
use tuidao_core::random::Generator;
use tuidao_core::{Error, Monitor, Result};

use super::potential::Potential;
use crate::rows::Rows;

/// `k` different rows, drawn in proportion to their weights.
pub fn at_random(rows: &Rows, k: usize, rng: &mut Generator) -> Vec<usize> {
    // Each row waits an exponential time of rate w; the first k to arrive are a weighted sample.
    let mut wait = |i| (-(1.0 - rng.random::<f64>()).ln()).ln() - rows.weight(i).ln();
    let mut arrivals: Vec<(f64, usize)> = rows.weighty().map(|i| (wait(i), i)).collect();
    arrivals.select_nth_unstable_by(k - 1, |a, b| a.0.total_cmp(&b.0));
    arrivals[..k].iter().map(|&(_, i)| i).collect()
}

/// An index drawn in proportion to `shares`, unless all are 0.
pub fn draw(shares: &[f64], rng: &mut Generator) -> Option<usize> {
    let mut left = rng.random::<f64>() * shares.iter().sum::<f64>();
    let passes = |share: &f64| {
        left -= share;
        left < 0.0
    };
    shares.iter().position(passes).or_else(|| shares.iter().rposition(|&share| share > 0.0))
}

/// `k` rows by greedy k-means++, with `trials` candidates for each.
pub fn plus_plus(
    rows: &Rows,
    k: usize,
    trials: usize,
    rng: &mut Generator,
    monitor: &Monitor,
) -> Result<Vec<usize>> {
    let first = rows.weights.as_deref().and_then(|weights| draw(weights, rng));
    let first = first.unwrap_or_else(|| rng.random_range(0..rows.len));
    let mut chosen = vec![first];

    let mut fast = Potential::<f32>::new(rows, first, monitor)?;
    let trusted = (1e-8 * fast.total()).max(1e-25);
    if fast.total() < 1e30 && extend(&mut chosen, &mut fast, (k, trials), trusted, rng, monitor)? {
        return Ok(chosen);
    }
    drop(fast);
    let mut careful = Potential::<f64>::new(rows, first, monitor)?;
    if !careful.total().is_finite() {
        return Err(Error::overflow());
    }
    chosen[1..].iter().try_for_each(|&row| careful.choose(&[row], monitor).map(drop))?;
    if !extend(&mut chosen, &mut careful, (k, trials), 0.0, rng, monitor)? {
        // Every row lies on a centre already.
        let mut is_free = vec![true; rows.len];
        chosen.iter().for_each(|&i| is_free[i] = false);
        chosen.extend(rows.weighty().filter(|&i| is_free[i]).take(k - chosen.len()));
    }
    Ok(chosen)
}

/// Chooses centres until there are `k`, or the potential is down to `floor`. Says if there are `k`.
fn extend<T: Float>(
    chosen: &mut Vec<usize>,
    potential: &mut Potential<T>,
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
