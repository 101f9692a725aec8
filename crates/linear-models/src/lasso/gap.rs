//! The duality gap, which bounds how far the objective is above its minimum.
//!
//! Let r be the residual, R its mean square, gⱼ its covariance with feature j, and ψⱼ the penalty.
//! Any multiple s·r gives a lower bound on the minimum (Fenchel duality), and the objective exceeds
//! that bound by
//!
//! ```text
//! (1 − s)² R / 2  +  Σⱼ [ψⱼ(βⱼ) + ψⱼ*(s gⱼ) − s gⱼβⱼ],    ψ*(v) = max(|v| − l1, 0)² / 2 l2.
//! ```
//!
//! No term is negative, and at the optimum, with s = 1, all are zero. Where l2 = 0, ψ* is infinite
//! unless |s gⱼ| ≤ l1, so s is the largest value up to 1 that keeps to that.

use crate::penalty::Penalty;

/// The gap. Each gⱼ is known only to `rounding(j)`, so that much of its KKT residual is not counted.
///
/// Otherwise a feature with no penalty, or in huge units, would keep the gap open by rounding alone.
pub(super) fn duality_gap(
    beta: &[f64],
    g: &[f64],
    mean_square: f64,
    penalties: &[Penalty],
    rounding: impl Fn(usize) -> f64,
) -> f64 {
    let denoised = |j: usize| {
        let (penalty, kkt_residual) = (penalties[j], penalties[j].kkt_residual(beta[j], g[j]));
        let left = (kkt_residual.abs() - rounding(j)).max(0.0).copysign(kkt_residual);
        match beta[j] {
            0.0 if kkt_residual == 0.0 => g[j],
            0.0 => penalty.l1.copysign(g[j]) + left,
            beta => penalty.l1.copysign(beta) + penalty.l2 * beta + left,
        }
    };
    let g: Vec<f64> = (0..g.len()).map(denoised).collect();
    let bounded = penalties
        .iter()
        .zip(&g)
        .filter(|&(penalty, &g)| penalty.l2 == 0.0 && penalty.feasible_slope(g) > 0.0);
    let s = bounded.map(|(penalty, &g)| penalty.l1 / penalty.feasible_slope(g)).fold(1.0, f64::min);
    let term = |((penalty, &g), &beta): ((&Penalty, &f64), &f64)| {
        let excess = (penalty.feasible_slope(s * g) - penalty.l1).max(0.0);
        let conjugate = if penalty.l2 > 0.0 { excess * excess / (2.0 * penalty.l2) } else { 0.0 };
        (penalty.value(beta) + conjugate - s * g * beta).max(0.0)
    };
    0.5 * (1.0 - s).powi(2) * mean_square
        + penalties.iter().zip(&g).zip(beta).map(term).sum::<f64>()
}
