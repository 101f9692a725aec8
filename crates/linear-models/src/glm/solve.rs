//! Setting up the objective, choosing a start, and running a solver.

use serde::{Deserialize, Serialize};
use tuidao_core::linalg::ensure_matrices;
use tuidao_core::moments::Table;
use tuidao_core::optimize::{
    Convergence, Curvature, Objective, Stopping, gradient_descent, lbfgs, newton,
};
use tuidao_core::sparse::SparseRows;
use tuidao_core::split::select;
use tuidao_core::storage::array;
use tuidao_core::{Monitor, Result, random};

use super::backend::GlmBackend;
use super::hessian::CurvatureQuery;
use super::in_memory::{DataStats, InMemory, Targets};
use super::newton::{Newton, is_long};
use super::objective::{InputPenalty, NullModel, PenalisedLoss, remove_common_part};
use super::proximal::ProximalNewton;
use super::rotation::Rotation;
use super::settings::{SolverName, SolverSettings};
use super::transform::Transform;
use super::wide;
use crate::affine::Affine;
use crate::penalty::Penalty;

/// A fit on one row in this many gives the start, if that leaves enough rows for each coefficient.
const SAMPLE_STRIDE: usize = 32;
const ROWS_PER_COEFFICIENT: usize = 100;
/// The sample's own error is far larger than this fit's.
const SAMPLE_STOPPING: Stopping = Stopping { tol: 1e-3, max_iter: Some(10) };
/// Under an L1 penalty, a dense table with no more values than this that are not zero is made sparse. Its
/// Hessian then costs the square of this share.
const MAX_SPARSE_SHARE: f64 = 0.05;
/// Each time copes with outliers of one more order of size.
const MAX_RESTANDARDISATIONS: usize = 3;
/// About how many vectors as long as θ a solver holds, and how many more L-BFGS keeps as its history.
const THETA_COPIES: usize = 20;
const LBFGS_HISTORY: usize = 40;

/// What the solver found. Logistic regression stores it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Solution {
    pub scores: Vec<Affine>,
    pub convergence: Convergence,
    #[serde(default, skip_serializing_if = "Vec::is_empty", with = "array")]
    pub loss_history: Vec<f64>,
    #[serde(skip)]
    pub divergence: Option<Divergence>,
}

/// The finding that the loss falls for ever in some direction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Divergence {
    /// The feature that moves most, if that is known.
    pub feature: Option<usize>,
}

/// How a solver ended.
struct Outcome {
    convergence: Convergence,
    divergence: Option<Divergence>,
}

/// Solves from the scores `start`, if there are any. Classes are two or more, and all have weight.
///
/// The caller judges a solution that has not converged.
pub(crate) fn solve(
    settings: &SolverSettings,
    backend: GlmBackend,
    start: Option<Vec<Affine>>,
) -> Result<Solution> {
    if let Some(constant) = settings.penalised_intercept {
        let settings =
            SolverSettings { fit_intercept: false, penalised_intercept: None, ..settings.clone() };
        return solve_transformed(
            &Transform::ConstantColumn(constant),
            backend,
            start,
            |backend, start| solve(&settings, backend, start),
        );
    }
    if let GlmBackend::InMemory(rows) = &backend
        && settings.has_l1()
        && let Some(x) = SparseRows::if_mostly_zero(rows.x, MAX_SPARSE_SHARE)?
    {
        return solve(settings, GlmBackend::InMemory(InMemory { x: &x, ..rows.clone() }), start);
    }
    let objective = PenalisedLoss::new(settings, backend)?;
    let (InputPenalty { l2, mut units }, design) =
        (InputPenalty::new(settings, &objective.stats), &objective.design);
    if settings.l2 > 0.0 {
        (0..units.len()).for_each(|j| units[j] *= settings.penalty_factor(j).sqrt());
    }
    // A rotation mixes all features, so it needs a penalty on all or on none.
    if !settings.has_l1()
        && !units.contains(&0.0)
        && Rotation::may_be_needed(design, &objective.stats, &l2)
        && let Some(rotation) = objective.backend.with_products(|data| {
            Rotation::if_collinear(design, data, &l2, &units, &settings.monitor)
        })?
    {
        let settings =
            SolverSettings { standardize: false, penalty_factors: None, ..settings.clone() };
        return solve_transformed(
            &Transform::Rotation(rotation),
            objective.backend,
            start,
            |backend, start| run(&settings, PenalisedLoss::new(&settings, backend)?, start),
        );
    }
    run(settings, objective, start)
}

fn solve_transformed(
    transform: &Transform,
    backend: GlmBackend,
    start: Option<Vec<Affine>>,
    solve: impl FnOnce(GlmBackend, Option<Vec<Affine>>) -> Result<Solution>,
) -> Result<Solution> {
    let (copy, start) =
        (&mut None, start.map(|scores| scores.iter().map(|s| transform.restate(s)).collect()));
    let solution = solve(backend.transformed(transform, copy)?, start)?;
    Ok(Solution {
        scores: solution.scores.into_iter().map(|score| transform.undo(score)).collect(),
        divergence: solution.divergence.map(|_| Divergence { feature: None }),
        ..solution
    })
}

fn run(
    settings: &SolverSettings,
    mut objective: PenalisedLoss,
    start: Option<Vec<Affine>>,
) -> Result<Solution> {
    let history = if settings.solver == SolverName::Lbfgs { LBFGS_HISTORY } else { 0 };
    ensure_matrices(THETA_COPIES + history, objective.n_scores, objective.design.width())?;
    let (stopping, monitor, mut loss_history) = (settings.stopping, &settings.monitor, Vec::new());
    let Start { mut theta, proven } = initial_theta(settings, &mut objective, start)?;
    let mut design = objective.design.clone();
    let Outcome { mut convergence, divergence } = match (proven, settings.solver) {
        (Some(convergence), _) => {
            monitor.report("iterations", convergence.n_iter, stopping.max_iter)?;
            Outcome { convergence, divergence: None }
        }
        (None, SolverName::GradientDescent) => {
            let rate = settings.learning_rate.map_or_else(|| safe_learning_rate(&objective), Ok)?;
            let convergence;
            (convergence, loss_history) =
                gradient_descent(&mut objective, &mut theta, rate, stopping, monitor)?;
            Outcome { convergence, divergence: divergence_at(objective, &theta)? }
        }
        (None, SolverName::Lbfgs) => {
            let convergence = lbfgs(&mut objective, &mut theta, stopping, monitor)?;
            Outcome { convergence, divergence: divergence_at(objective, &theta)? }
        }
        _ => {
            let outcome = by_newton_with_rescaling(settings, &mut objective, &mut theta)?;
            design = objective.design;
            outcome
        }
    };
    convergence.converged &= divergence.is_none();

    let mut scores: Vec<Affine> =
        theta.chunks(design.width()).map(|group| design.function(group)).collect();
    if settings.has_l1() && scores.len() > 1 {
        // Only differences between the intercepts matter; like scikit-learn, make them sum to zero.
        let mean = scores.iter().map(|score| score.intercept).sum::<f64>() / scores.len() as f64;
        scores.iter_mut().for_each(|score| score.add_constant(-mean));
    }
    Ok(Solution { scores, convergence, loss_history, divergence })
}

struct Start {
    theta: Vec<f64>,
    /// If it is known to be the optimum already.
    proven: Option<Convergence>,
}

/// The given `start`, or else for Newton's method the fit of a sample or in the rows' span; but the null model if that is
/// better, as it can be on rows that the start has not seen.
fn initial_theta(
    settings: &SolverSettings,
    objective: &mut PenalisedLoss,
    start: Option<Vec<Affine>>,
) -> Result<Start> {
    let mut has_converged_in_span = false;
    let is_newton = !matches!(settings.solver, SolverName::GradientDescent | SolverName::Lbfgs);
    let start = match start {
        None if is_newton => wide::start(settings, objective, |settings, backend| {
            let solution = run(settings, PenalisedLoss::new(settings, backend)?, None)?;
            has_converged_in_span = solution.convergence.converged;
            Ok(solution.scores)
        })?,
        given => given,
    };
    let NullModel { theta: null, loss: null_loss } = objective.null_model();
    has_converged_in_span &= start.is_some();
    let candidate = match start {
        Some(scores) => {
            let mut theta: Vec<f64> =
                scores.iter().flat_map(|score| objective.design.theta_of(score)).collect();
            if !settings.has_l1() {
                remove_common_part(&mut theta, objective.design.width());
            }
            Some(theta)
        }
        None if is_newton => fit_sample(settings, objective, &null)?,
        None => None,
    };
    let Some(theta) = candidate else { return Ok(Start { theta: null, proven: None }) };
    let mut gradient = theta.clone();
    let null_loss = null_loss.map_or_else(|| objective.evaluate(&null, &mut gradient), Ok)?;
    Ok(if objective.evaluate(&theta, &mut gradient)? < null_loss {
        let proof = || wide::proof(objective, &gradient, settings.stopping.tol);
        Start { theta, proven: has_converged_in_span.then(proof).flatten() }
    } else {
        Start { theta: null, proven: None }
    })
}

/// Newton's first, long steps need few rows. Takes them on a sample, if memory has rows to spare.
fn fit_sample(
    settings: &SolverSettings,
    objective: &PenalisedLoss,
    null: &[f64],
) -> Result<Option<Vec<f64>>> {
    let GlmBackend::InMemory(all) = &objective.backend else { return Ok(None) };
    let count = all.x.nrows() / SAMPLE_STRIDE;
    if count < ROWS_PER_COEFFICIENT * null.len() {
        return Ok(None);
    }
    let rows: Vec<usize> = (0..count)
        .map(|k| k * SAMPLE_STRIDE + random::hash(0, &[k as u64]) as usize % SAMPLE_STRIDE)
        .collect();
    if rows.iter().all(|&row| all.weights.get(row) == 0.0) {
        return Ok(None);
    }
    let (x, weights) = (all.x.select_rows(&rows)?, all.weights.select(&rows)?);
    let (classes, values);
    let offsets = all.offsets.map(|offsets| select(offsets, &rows));
    let y = match all.y {
        Targets::Classes(y, n_classes) => {
            classes = select(y, &rows);
            Targets::Classes(&classes, n_classes)
        }
        Targets::Values(y, family) => {
            values = select(y, &rows);
            Targets::Values(&values, family)
        }
    };
    // A sample may be separable where the whole is not, so it gets one row's worth of penalty more.
    let stronger = |penalty: &Penalty| Penalty { l2: penalty.l2 + 1.0 / count as f64, ..*penalty };
    let sample = PenalisedLoss {
        design: objective.design.clone(),
        backend: GlmBackend::InMemory(InMemory::new(
            Table::new(&x, &weights),
            y,
            offsets.as_deref(),
            all.monitor,
        )),
        stats: DataStats { n_rows: count, ..objective.stats.clone() },
        penalties: objective.penalties.iter().map(stronger).collect(),
        has_free_slope: false,
        ..*objective
    };
    let mut theta = null.to_vec();
    by_newton(settings, sample, &mut theta, SAMPLE_STOPPING, &settings.monitor.silent())?;
    Ok(Some(theta))
}

/// 1 over the largest curvature that the objective has anywhere.
fn safe_learning_rate(objective: &PenalisedLoss) -> Result<f64> {
    let PenalisedLoss { design, backend, penalties, n_scores, .. } = objective;
    // The loss curves by at most 1/4 in one score, and by 1/2 in several (Böhning's bound).
    let of_loss = if *n_scores == 1 { 0.25 } else { 0.5 };
    let of_features = design
        .largest_curvature(|v| backend.curvature_sum(design, CurvatureQuery::GramProduct(v)))?;
    Ok(1.0
        / (of_loss * of_features + penalties.iter().map(|penalty| penalty.l2).fold(0.0, f64::max)))
}

/// Runs Newton's method again wherever its result shows that a feature was scaled wrongly.
fn by_newton_with_rescaling(
    settings: &SolverSettings,
    objective: &mut PenalisedLoss,
    theta: &mut Vec<f64>,
) -> Result<Outcome> {
    let (mut n_iter, mut runs) = (0, 0);
    loop {
        objective.backend.clear_cache();
        let Stopping { max_iter, tol } = settings.stopping;
        let rest = Stopping { max_iter: max_iter.map(|limit| limit - n_iter), tol };
        let mut outcome = by_newton(settings, objective.clone(), theta, rest, &settings.monitor)?;
        (n_iter, runs) = (n_iter + outcome.convergence.n_iter, runs + 1);
        let is_over = outcome.divergence.is_some()
            || Some(n_iter) == max_iter
            || runs > MAX_RESTANDARDISATIONS;
        if is_over || !objective.restandardise(theta)? {
            outcome.convergence.n_iter = n_iter;
            return Ok(outcome);
        }
    }
}

fn by_newton(
    settings: &SolverSettings,
    objective: PenalisedLoss,
    theta: &mut [f64],
    stopping: Stopping,
    monitor: &Monitor,
) -> Result<Outcome> {
    if settings.has_l1() {
        let convergence = newton(&mut ProximalNewton::new(objective), theta, stopping, monitor)?;
        return Ok(Outcome { convergence, divergence: None });
    }
    let mut solver = Newton::new(settings.solver, objective)?;
    let convergence = newton(&mut solver, theta, stopping, monitor)?;
    let divergence = solver.separable.then_some(Divergence { feature: solver.diverging_feature });
    Ok(Outcome { convergence, divergence })
}

/// With no penalty, whether Newton's step is still long where a first-order method has stopped.
fn divergence_at(mut objective: PenalisedLoss, theta: &[f64]) -> Result<Option<Divergence>> {
    if !objective.has_free_slope {
        return Ok(None);
    }
    let (mut gradient, mut step) = (theta.to_vec(), theta.to_vec());
    objective.evaluate(theta, &mut gradient)?;
    let mut solver = Newton::new(SolverName::Auto, objective)?;
    solver.newton_step(theta, &gradient, 0.0, &mut step)?;
    Ok((solver.separable || is_long(&step, theta)).then_some(Divergence { feature: None }))
}
