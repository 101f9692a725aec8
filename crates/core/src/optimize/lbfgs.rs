//! L-BFGS: Newton's step, with the inverse Hessian learned from the last few steps.
//!
//! A step s that changed the gradient by y shows that H⁻¹y ≈ s. BFGS corrects an estimate B of
//! H⁻¹ to agree with that:  B ← (I − ρsyᵀ) B (I − ρysᵀ) + ρssᵀ,  ρ = 1 / yᵀs.
//! Applying the nested corrections to a vector takes two loops over the pairs, and no matrix.

use std::collections::VecDeque;

use super::line_search::{LineStep, backtrack};
use super::problem::{Convergence, Objective, Point, Stopping};
use crate::simd::{add_scaled, dot, max_abs};
use crate::{Monitor, Result};

/// The pairs that are kept: m in the literature.
const MEMORY: usize = 20;
/// Where a run with no budget gives up.
const MAX_ITERATIONS: usize = 20_000;

/// A correction pair.
struct Pair {
    s: Vec<f64>,
    y: Vec<f64>,
    rho: f64,
}

/// Minimises from `w`, and leaves the result there.
pub fn lbfgs(
    objective: &mut impl Objective,
    w: &mut [f64],
    stopping: Stopping,
    monitor: &Monitor,
) -> Result<Convergence> {
    let (mut point, mut pairs, mut n_iter) = (Point::start(objective, w)?, VecDeque::new(), 0);
    while max_abs(&point.gradient) > stopping.tol
        && n_iter < stopping.max_iter.unwrap_or(MAX_ITERATIONS)
    {
        let direction = direction(&pairs, &point.gradient);
        let predicted = dot(&direction, &point.gradient);
        let Some(LineStep { point: next, .. }) =
            backtrack(objective, &point, &direction, predicted)?
        else {
            break;
        };
        let minus = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a - b).collect::<Vec<_>>();
        let (s, y) = (minus(&next.w, &point.w), minus(&next.gradient, &point.gradient));
        let rho = 1.0 / dot(&s, &y);
        // A pair that shows no upward curve would make B indefinite.
        if rho > 0.0 && rho.is_finite() {
            pairs.push_front(Pair { s, y, rho });
            pairs.truncate(MEMORY);
        }
        (point, n_iter) = (next, n_iter + 1);
        monitor.report("iterations", n_iter, stopping.max_iter)?;
    }
    w.copy_from_slice(&point.w);
    let violation = max_abs(&point.gradient);
    Ok(Convergence { n_iter, violation, converged: violation <= stopping.tol })
}

/// −B∇f, for `pairs` with the newest first.
fn direction(pairs: &VecDeque<Pair>, gradient: &[f64]) -> Vec<f64> {
    let mut d: Vec<f64> = gradient.iter().map(|g| -g).collect();
    let mut alphas = Vec::with_capacity(pairs.len());
    for Pair { s, y, rho } in pairs {
        let alpha = rho * dot(s, &d);
        add_scaled(&mut d, -alpha, y);
        alphas.push(alpha);
    }
    // The innermost B is a multiple of I that fits the newest pair.
    let scale = pairs.front().map_or(1.0, |Pair { y, rho, .. }| 1.0 / (rho * dot(y, y)));
    d.iter_mut().for_each(|d| *d *= scale);
    for (Pair { s, y, rho }, alpha) in pairs.iter().zip(alphas).rev() {
        let correction = alpha - rho * dot(y, &d);
        add_scaled(&mut d, correction, s);
    }
    d
}
