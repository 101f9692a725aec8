//! Setting up logistic regression, choosing a start, and running a solver.

use tuidao_core::linalg::ensure_matrices;
use tuidao_core::moments::Table;
use tuidao_core::optimize::{
    Convergence, Curvature, Objective, Stopping, gradient_descent, lbfgs, newton,
};
use tuidao_core::split::select;
use tuidao_core::{Error, Monitor, Result, random};

use super::backend::LogisticBackend;
use super::hessian::CurvatureQuery;
use super::in_memory::{DataStats, InMemory};
use super::model::Solution;
use super::newton::{Newton, is_long};
use super::objective::{InputPenalty, NullModel, PenalisedLoss, remove_common_part};
use super::proximal::ProximalNewton;
use super::rotation::Rotation;
use super::settings::{LogisticRegression, SolverName};
use super::transform::Transform;
use crate::affine::Affine;
use crate::penalty::Penalty;

/// A fit on one row in this many gives the start, if that leaves enough rows for each coefficient.
const SAMPLE_STRIDE: usize = 32;
const ROWS_PER_COEFFICIENT: usize = 100;
/// The sample's own error is far larger than this fit's.
const SAMPLE_STOPPING: Stopping = Stopping { tol: 1e-3, max_iter: Some(10) };
/// Each time copes with outliers of one more order of size.
const MAX_RESTANDARDISATIONS: usize = 3;
/// About how many vectors as long as θ a solver holds, and how many more L-BFGS keeps as its history.
const THETA_COPIES: usize = 20;
const LBFGS_HISTORY: usize = 40;

/// How a solver ended.
struct Outcome {
    convergence: Convergence,
    /// Whether the loss was seen to fall for ever in some direction.
    is_separable: bool,
}

/// Solves for two classes or more, all of which have weight, from the scores `start` if there are any.
pub(super) fn solve(
    settings: &LogisticRegression,
    backend: LogisticBackend,
    start: Option<Vec<Affine>>,
) -> Result<Solution> {
    if let Some(constant) = settings.penalised_intercept() {
        let settings = settings.clone().fit_intercept(false);
        return solve_transformed(
            &Transform::ConstantColumn(constant),
            backend,
            start,
            |backend, start| solve(&settings, backend, start),
        );
    }
    let objective = PenalisedLoss::new(settings, backend)?;
    let (InputPenalty { l2, units }, design) =
        (InputPenalty::new(settings, &objective.stats), &objective.design);
    if !settings.has_l1()
        && Rotation::may_be_needed(design, &objective.stats, &l2)
        && let Some(rotation) = objective.backend.with_products(|data| {
            Rotation::if_collinear(design, data, &l2, &units, &settings.monitor)
        })?
    {
        let settings = settings.clone().standardize(false);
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
    backend: LogisticBackend,
    start: Option<Vec<Affine>>,
    solve: impl FnOnce(LogisticBackend, Option<Vec<Affine>>) -> Result<Solution>,
) -> Result<Solution> {
    let (copy, start) =
        (&mut None, start.map(|scores| scores.iter().map(|s| transform.restate(s)).collect()));
    let solution = solve(backend.transformed(transform, copy)?, start)?;
    Ok(Solution {
        scores: solution.scores.into_iter().map(|score| transform.undo(score)).collect(),
        ..solution
    })
}

fn run(
    settings: &LogisticRegression,
    mut objective: PenalisedLoss,
    start: Option<Vec<Affine>>,
) -> Result<Solution> {
    let history = if settings.solver == SolverName::Lbfgs { LBFGS_HISTORY } else { 0 };
    ensure_matrices(THETA_COPIES + history, objective.n_scores, objective.design.width())?;
    let (stopping, monitor, mut loss_history) =
        (settings.stopping(), &settings.monitor, Vec::new());
    let mut theta = initial_theta(settings, &mut objective, start)?;
    let mut design = objective.design.clone();
    let Outcome { mut convergence, is_separable } = match settings.solver {
        SolverName::GradientDescent => {
            let rate = settings.learning_rate.map_or_else(|| safe_learning_rate(&objective), Ok)?;
            let convergence;
            (convergence, loss_history) =
                gradient_descent(&mut objective, &mut theta, rate, stopping, monitor)?;
            Outcome { convergence, is_separable: is_diverging(objective, &theta)? }
        }
        SolverName::Lbfgs => {
            let convergence = lbfgs(&mut objective, &mut theta, stopping, monitor)?;
            Outcome { convergence, is_separable: is_diverging(objective, &theta)? }
        }
        _ => {
            let outcome = by_newton_with_rescaling(settings, &mut objective, &mut theta)?;
            design = objective.design;
            outcome
        }
    };
    convergence.converged &= !is_separable;
    if is_separable && stopping.max_iter.is_none() {
        return Err(Error::NotConverged(
            "the classes are separable, wholly or in part, so with no penalty the coefficients grow \
             without end; give C a finite value"
                .into(),
        ));
    }
    let convergence = stopping.accept(convergence, "lower C, or leave the solver automatic")?;

    let mut scores: Vec<Affine> =
        theta.chunks(design.width()).map(|group| design.function(group)).collect();
    if settings.has_l1() && scores.len() > 1 {
        // Only differences between the intercepts matter; like scikit-learn, make them sum to zero.
        let mean = scores.iter().map(|score| score.intercept).sum::<f64>() / scores.len() as f64;
        scores.iter_mut().for_each(|score| score.add_constant(-mean));
    }
    Ok(Solution { scores, convergence, loss_history })
}

/// The given `start`, or else for Newton's method the fit of a sample; but the null model if that is
/// better, as it can be on rows that the start has not seen.
fn initial_theta(
    settings: &LogisticRegression,
    objective: &mut PenalisedLoss,
    start: Option<Vec<Affine>>,
) -> Result<Vec<f64>> {
    let NullModel { theta: null, loss: null_loss } = objective.null_model();
    let candidate = match (start, settings.solver) {
        (Some(scores), _) => {
            let mut theta: Vec<f64> =
                scores.iter().flat_map(|score| objective.design.theta_of(score)).collect();
            if !settings.has_l1() {
                remove_common_part(&mut theta, objective.design.width());
            }
            Some(theta)
        }
        (None, SolverName::GradientDescent | SolverName::Lbfgs) => None,
        (None, _) => fit_sample(settings, objective, &null)?,
    };
    match candidate {
        Some(theta) if objective.evaluate(&theta, &mut null.clone())? < null_loss => Ok(theta),
        _ => Ok(null),
    }
}

/// Newton's first, long steps need few rows. Takes them on a sample, if memory has rows to spare.
fn fit_sample(
    settings: &LogisticRegression,
    objective: &PenalisedLoss,
    null: &[f64],
) -> Result<Option<Vec<f64>>> {
    let LogisticBackend::InMemory(all) = &objective.backend else { return Ok(None) };
    let count = all.y.len() / SAMPLE_STRIDE;
    if count < ROWS_PER_COEFFICIENT * null.len() {
        return Ok(None);
    }
    let rows: Vec<usize> = (0..count)
        .map(|k| k * SAMPLE_STRIDE + random::hash(0, &[k as u64]) as usize % SAMPLE_STRIDE)
        .collect();
    if rows.iter().all(|&row| all.weights.get(row) == 0.0) {
        return Ok(None);
    }
    let (x, y, weights) =
        (all.x.select_rows(&rows)?, select(all.y, &rows), all.weights.select(&rows)?);
    // A sample may be separable where the whole is not, so it gets one row's worth of penalty more.
    let stronger = |penalty: &Penalty| Penalty { l2: penalty.l2 + 1.0 / count as f64, ..*penalty };
    let n_classes = objective.stats.class_totals.len();
    let sample = PenalisedLoss {
        design: objective.design.clone(),
        backend: LogisticBackend::InMemory(InMemory::new(
            Table::new(&x, &weights),
            &y,
            n_classes,
            all.monitor,
        )),
        stats: DataStats { n_rows: count, ..objective.stats.clone() },
        penalties: objective.penalties.iter().map(stronger).collect(),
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
    settings: &LogisticRegression,
    objective: &mut PenalisedLoss,
    theta: &mut Vec<f64>,
) -> Result<Outcome> {
    let (mut n_iter, mut runs) = (0, 0);
    loop {
        objective.backend.clear_cache();
        let rest =
            Stopping { max_iter: settings.max_iter.map(|limit| limit - n_iter), tol: settings.tol };
        let mut outcome = by_newton(settings, objective.clone(), theta, rest, &settings.monitor)?;
        (n_iter, runs) = (n_iter + outcome.convergence.n_iter, runs + 1);
        let is_over = outcome.is_separable
            || Some(n_iter) == settings.max_iter
            || runs > MAX_RESTANDARDISATIONS;
        if is_over || !objective.restandardise(theta)? {
            outcome.convergence.n_iter = n_iter;
            return Ok(outcome);
        }
    }
}

fn by_newton(
    settings: &LogisticRegression,
    objective: PenalisedLoss,
    theta: &mut [f64],
    stopping: Stopping,
    monitor: &Monitor,
) -> Result<Outcome> {
    if settings.has_l1() {
        let convergence = newton(&mut ProximalNewton::new(objective), theta, stopping, monitor)?;
        return Ok(Outcome { convergence, is_separable: false });
    }
    let mut solver = Newton::new(settings.solver, objective)?;
    let convergence = newton(&mut solver, theta, stopping, monitor)?;
    Ok(Outcome { convergence, is_separable: solver.separable })
}

/// With no penalty, whether Newton's step is still long where a first-order method has stopped.
fn is_diverging(mut objective: PenalisedLoss, theta: &[f64]) -> Result<bool> {
    if !objective.is_unpenalised() {
        return Ok(false);
    }
    let (mut gradient, mut step) = (theta.to_vec(), theta.to_vec());
    objective.evaluate(theta, &mut gradient)?;
    let mut solver = Newton::new(SolverName::Auto, objective)?;
    solver.newton_step(theta, &gradient, 0.0, &mut step)?;
    Ok(solver.separable || is_long(&step, theta))
}
