//! A start for a table with far more columns than rows: the fit in the span of the rows.
//!
//! Under an L2 penalty, β = Xᵀa. With XXᵀ = LLᵀ and γ = Lᵀa, the scores are Lγ and ‖β‖ = ‖γ‖. So the
//! same fit to the n columns of L gives the answer. The kernel's rounding may have spoiled it, so it
//! must also pass a [`proof`] on the table itself. Otherwise the solver takes it only as a start.

use tuidao_core::Result;
use tuidao_core::matrix::Matrix;
use tuidao_core::moments::Table;
use tuidao_core::optimize::{Convergence, Stopping};
use tuidao_core::row_span::{self, RowSpan};
use tuidao_core::simd::{add_scaled, dot, max_abs};

use super::backend::GlmBackend;
use super::in_memory::InMemory;
use super::objective::{InputPenalty, PenalisedLoss};
use super::settings::SolverSettings;
use crate::affine::Affine;

/// The fit in the span need not converge to be of use.
const MAX_ITERATIONS: usize = 50;

/// The distance from the optimum, in standardised coefficients, at which no further step is taken:
/// a tenth of the step with which Newton's method stops.
const MAX_DISTANCE: f64 = 1e-6;

/// The scores that `solve` finds in the span, if that pays.
pub(super) fn start(
    settings: &SolverSettings,
    objective: &PenalisedLoss,
    solve: impl FnOnce(&SolverSettings, GlmBackend) -> Result<Vec<Affine>>,
) -> Result<Option<Vec<Affine>>> {
    let GlmBackend::InMemory(all) = &objective.backend else { return Ok(None) };
    if settings.has_l1() || objective.has_free_slope || !row_span::pays(all.x) {
        return Ok(None);
    }
    let (n, centre, monitor) = (all.x.nrows(), &objective.design.centre, &settings.monitor);
    let strengths = InputPenalty::new(settings, &objective.stats).l2;
    // A constant column takes no part.
    let factor =
        |(l2, &used): (&f64, &f64)| if used > 0.0 { (settings.l2 / l2).sqrt() } else { 0.0 };
    let span = RowSpan {
        x: all.x,
        rows: Vec::from_iter((0..n).map(|row| (row, f64::from(all.weights.get(row) > 0.0)))),
        centre: [centre, &vec![0.0; centre.len()]],
        factors: strengths.iter().zip(&objective.design.inverse_scales).map(factor).collect(),
    };
    let Some(lower) = span.coordinates(monitor)? else { return Ok(None) };
    let x = Matrix::from_rows(&lower, n, n)?;
    let in_span = SolverSettings {
        standardize: false,
        penalty_factors: None,
        stopping: Stopping { tol: settings.stopping.tol / 10.0, max_iter: Some(MAX_ITERATIONS) },
        monitor: monitor.silent(),
        ..settings.clone()
    };
    let rows = InMemory::new(Table::new(&x, all.weights), all.y, all.offsets, &in_span.monitor);
    let scores = solve(&in_span, GlmBackend::InMemory(rows))?;

    let dual = |score: &Affine| {
        let mut a = score.coef.clone();
        for (i, row) in lower.chunks_exact(n).enumerate().rev() {
            a[i] /= row[i];
            let known = a[i];
            add_scaled(&mut a[..i], -known, &row[..i]);
        }
        a
    };
    let slopes = span.combinations(&Vec::from_iter(scores.iter().map(dual)), monitor)?;
    let function = |(mut coef, score): (Vec<f64>, &Affine)| {
        coef.iter_mut().zip(&span.factors).for_each(|(coef, factor)| *coef *= factor);
        dot(&coef, &coef).is_finite().then(|| Affine::through(centre, score.intercept, coef))
    };
    Ok(slopes.into_iter().zip(&scores).map(function).collect())
}

/// Whether a fit that has converged in the span needs no step on the table, where it has this `gradient`.
///
/// The penalty makes the objective μ-strongly convex in the slopes, where μ is its least strength. So
/// they lie within ‖g‖/μ of their optimum.
pub(super) fn proof(objective: &PenalisedLoss, gradient: &[f64], tol: f64) -> Option<Convergence> {
    let slopes = objective.penalties.iter().zip(&objective.design.inverse_scales);
    let varying = slopes.take(objective.design.width() - 1).filter(|(_, scale)| **scale > 0.0);
    let mu = varying.fold(f64::MAX, |least, (penalty, _)| least.min(penalty.l2));
    let violation = max_abs(gradient);
    let is_near = violation <= tol && dot(gradient, gradient).sqrt() <= MAX_DISTANCE * mu;
    is_near.then_some(Convergence { n_iter: 1, violation, converged: true })
}
