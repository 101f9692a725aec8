//! Setting up logistic regression, choosing a start, and running a solver.

use tuidao_core::moments::Table;
use tuidao_core::optimize::{
    Convergence, Curvature, Objective, Stopping, gradient_descent, lbfgs, newton,
};
use tuidao_core::split::select;
use tuidao_core::{Monitor, Weights, random};

use super::held::Held;
use super::hessian::Sum;
use super::model::{Solution, n_scores};
use super::objective::Likelihood;
use super::proximal::ProximalNewton;
use super::rotation::Rotation;
use super::rows::{Census, Rows};
use super::step::{Newton, is_long};
use super::{LogisticRegression, Solver};
use crate::design::Design;
use crate::lasso::coordinate::Penalty;
use crate::least_squares::penalty_unit;
use crate::{Error, Result};

/// A fit on one row in this many gives the start, if that leaves enough rows for each weight.
const THINNING: usize = 32;
const ROWS_PER_WEIGHT: usize = 100;
/// Each time copes with far values of one more order of size.
const MAX_REFOCUSES: usize = 3;
/// The largest Hessian that is factorised whole.
const MAX_WHOLE: usize = 20_000;
/// Up to this size a whole Hessian, of 4 MB, costs less than the passes over a source that it saves.
const WHOLE_FROM_AFAR: usize = 1024;

/// Requires that no class has a weight of 0.
pub(super) fn check_weighed(class_weights: &[f64]) -> Result<()> {
    if class_weights.contains(&0.0) {
        return Err(Error::parameter(
            "class_weight",
            "leaves a class with no weight; drop its rows instead",
        ));
    }
    Ok(())
}

pub(super) fn solve(settings: &LogisticRegression, rows: Rows) -> Result<Solution> {
    let (likelihood, l2, units) = prepare(settings, rows)?;
    let rotation =
        if settings.has_l1() { None } else { Rotation::if_needed(&likelihood, &l2, &units)? };
    let Some(rotation) = rotation else { return run(settings, likelihood) };

    let (copy, settings) = (&mut None, settings.clone().standardize(false));
    let (likelihood, ..) = prepare(&settings, likelihood.rows.rotated(&rotation, copy)?)?;
    let solution = run(&settings, likelihood)?;
    Ok(Solution {
        scores: solution.scores.iter().map(|score| rotation.undo(score)).collect(),
        ..solution
    })
}

/// The objective, with each feature's L2 penalty and penalty unit in the units of the input.
pub(super) fn prepare<'a>(
    settings: &LogisticRegression,
    rows: Rows<'a>,
) -> Result<(Likelihood<'a>, Vec<f64>, Vec<f64>)> {
    let census = rows.census()?;
    let Census { moments, total, class_totals, .. } = &census;
    check_weighed(class_totals)?;
    let strength = 1.0 / (settings.c * total);
    let units: Vec<f64> =
        moments.variances().iter().map(|&v| penalty_unit(settings.standardize, v)).collect();
    let l2: Vec<f64> =
        units.iter().map(|unit| strength * (1.0 - settings.l1_ratio) * unit * unit).collect();
    let design = Design::new(moments, settings.fit_intercept, &l2);
    let penalty = |((gain, unit), l2): ((&f64, &f64), &f64)| Penalty {
        l1: strength * settings.l1_ratio * unit * gain,
        l2: l2 * gain * gain,
        positive: false,
    };
    let penalties =
        design.gains.iter().zip(&units).zip(&l2).map(penalty).chain([Penalty::default()]).collect();
    let n_scores = n_scores(class_totals.len());
    Ok((Likelihood { design, rows, census, penalties, n_scores, damping: 0.0 }, l2, units))
}

fn run(settings: &LogisticRegression, mut likelihood: Likelihood) -> Result<Solution> {
    let k = likelihood.n_scores;
    let (stopping, monitor, mut design) =
        (settings.stopping(), &settings.monitor, likelihood.design.clone());
    let ((mut theta, prior_loss), mut loss_history) = (priors(&likelihood), Vec::new());
    let (mut outcome, separable) = match settings.solver {
        Solver::GradientDescent { learning_rate } => {
            // The loss curves by at most 1/4 in one score, and by 1/2 in several.
            let steepest = if k == 1 { 0.25 } else { 0.5 };
            let stiffest =
                likelihood.penalties.iter().map(|penalty| penalty.l2).fold(0.0, f64::max);
            let spread_times = |v| likelihood.rows.sum(&design, Sum::Spread(v));
            let safe_rate =
                || Ok(1.0 / (steepest * design.largest_curvature(spread_times)? + stiffest));
            let rate = learning_rate.map_or_else(safe_rate, Ok::<_, Error>)?;
            let outcome;
            (outcome, loss_history) =
                gradient_descent(&mut likelihood, &mut theta, rate, stopping, monitor)?;
            (outcome, runs_off(settings, likelihood, &theta)?)
        }
        Solver::Lbfgs => (
            lbfgs(&mut likelihood, &mut theta, stopping, monitor)?,
            runs_off(settings, likelihood, &theta)?,
        ),
        _ => {
            start_from_sample(settings, &mut likelihood, &mut theta, prior_loss)?;
            let result = by_refocused_newton(settings, &mut likelihood, &mut theta)?;
            design = likelihood.design;
            result
        }
    };
    outcome.converged &= !separable;
    if separable && stopping.max_iter.is_none() {
        return Err(Error::NotConverged(
            "the classes are separable, wholly or in part, so with no penalty the coefficients grow \
             without end; give C a finite value"
                .into(),
        ));
    }
    let convergence = stopping.accept(outcome, "lower C, or leave the solver automatic")?;

    let width = design.width();
    let mut scores: Vec<_> = theta.chunks(width).map(|group| design.function(group)).collect();
    // Only differences between the intercepts matter; like scikit-learn, make them sum to zero.
    let common = if k > 1 {
        scores.iter().map(|score| score.intercept).sum::<f64>() / k as f64
    } else {
        0.0
    };
    for score in scores.iter_mut().filter(|_| settings.has_l1()) {
        (score.level, score.intercept) = (score.level - common, score.intercept - common);
    }
    Ok(Solution { scores, convergence, loss_history })
}

/// Runs Newton's method again wherever its result shows that a feature was scaled wrongly.
fn by_refocused_newton(
    settings: &LogisticRegression,
    likelihood: &mut Likelihood,
    theta: &mut Vec<f64>,
) -> Result<(Convergence, bool)> {
    let (mut n_iter, mut refocuses) = (0, 0);
    loop {
        likelihood.rows.forget();
        let rest =
            Stopping { max_iter: settings.max_iter.map(|limit| limit - n_iter), tol: settings.tol };
        let (outcome, separable) =
            by_newton(settings, likelihood.clone(), theta, rest, &settings.monitor)?;
        (n_iter, refocuses) = (n_iter + outcome.n_iter, refocuses + 1);
        let is_over = separable || Some(n_iter) == settings.max_iter || refocuses > MAX_REFOCUSES;
        if is_over || !likelihood.refocus(theta)? {
            return Ok((Convergence { n_iter, ..outcome }, separable));
        }
    }
}

/// Returns the outcome, and whether the classes proved separable.
fn by_newton(
    settings: &LogisticRegression,
    likelihood: Likelihood,
    theta: &mut [f64],
    stopping: Stopping,
    monitor: &Monitor,
) -> Result<(Convergence, bool)> {
    if settings.has_l1() {
        return Ok((
            newton(&mut ProximalNewton::new(likelihood), theta, stopping, monitor)?,
            false,
        ));
    }
    let mut solver = Newton::new_for(settings.solver, likelihood)?;
    Ok((newton(&mut solver, theta, stopping, monitor)?, solver.separable))
}

impl<'a> Newton<'a> {
    fn new_for(solver: Solver, likelihood: Likelihood<'a>) -> Result<Self> {
        let (n, size, k) = (likelihood.census.n_rows as f64, likelihood.len(), likelihood.n_scores);
        // Forming the Hessian takes size² operations a row, and a solve by conjugate gradients some
        // twenty passes that are bound by memory.
        let (whole, passes) =
            ((size * size) as f64, (likelihood.design.width() * (1000 + 160 * k)) as f64);
        let factorises_whole = match solver {
            Solver::NewtonCholesky if size > MAX_WHOLE => {
                let problem = format!(
                    "would factorise a Hessian of {size} weights, and the limit is {MAX_WHOLE}; leave it automatic"
                );
                return Err(Error::parameter("solver", problem));
            }
            Solver::NewtonCholesky => true,
            Solver::NewtonCg => false,
            // With no penalty the Hessian may fade in some direction, which conjugate gradients crawl along.
            _ if likelihood.is_unpenalised() && size <= 1024 => true,
            _ if matches!(likelihood.rows, Rows::Far(_)) && size <= WHOLE_FROM_AFAR => true,
            _ => whole * (n + size as f64) <= (n * passes).max(1e8),
        };
        Ok(Self::new(likelihood, factorises_whole))
    }
}

/// With no penalty, whether a gradient that looks converged hides a long way still to go.
fn runs_off(
    settings: &LogisticRegression,
    mut likelihood: Likelihood,
    theta: &[f64],
) -> Result<bool> {
    if settings.c.is_finite() {
        return Ok(false);
    }
    let (mut gradient, mut step) = (theta.to_vec(), theta.to_vec());
    likelihood.evaluate(theta, &mut gradient)?;
    let mut solver = Newton::new_for(Solver::Auto, likelihood)?;
    solver.newton_step(theta, &gradient, 0.0, &mut step)?;
    Ok(solver.separable || is_long(&step, theta))
}

/// The best θ with no slopes, whose intercepts give each class its share, and its loss.
pub(super) fn priors(likelihood: &Likelihood) -> (Vec<f64>, f64) {
    let Census { total, class_totals, .. } = &likelihood.census;
    let n_classes = class_totals.len();
    let (width, mut theta) = (likelihood.design.width(), vec![0.0; likelihood.len()]);
    if likelihood.design.gains[width - 1] == 0.0 {
        return (theta, (n_classes as f64).ln());
    }
    let logs: Vec<f64> = class_totals.iter().map(|own| (own / total).ln()).collect();
    let base = if n_classes == 2 { logs[0] } else { logs.iter().sum::<f64>() / n_classes as f64 };
    for (group, log) in theta.chunks_mut(width).zip(&logs[n_classes - likelihood.n_scores..]) {
        group[width - 1] = log - base;
    }
    (theta, logs.iter().map(|log| -log * log.exp()).sum())
}

/// Newton's first, long steps need few rows. Takes them on a sample, if memory has rows to spare.
fn start_from_sample(
    settings: &LogisticRegression,
    likelihood: &mut Likelihood,
    theta: &mut [f64],
    loss: f64,
) -> Result<()> {
    let Rows::Held(held) = &likelihood.rows else { return Ok(()) };
    let count = held.y.len() / THINNING;
    if count < ROWS_PER_WEIGHT * theta.len() {
        return Ok(());
    }
    let rows: Vec<usize> = (0..count)
        .map(|k| k * THINNING + random::hash(0, &[k as u64]) as usize % THINNING)
        .collect();
    let (x, y) = (held.x.select_rows(&rows)?, select(held.y, &rows));
    let weights: Vec<f64> = rows.iter().map(|&i| held.weights.get(i)).collect();
    let Ok(weights) = Weights::new(Some(&weights), count) else { return Ok(()) };
    // A sample may be separable where the whole is not, so it gets one row's worth of penalty more.
    let stiffened = |penalty: &Penalty| Penalty { l2: penalty.l2 + 1.0 / count as f64, ..*penalty };
    let penalties = likelihood.penalties.iter().map(stiffened).collect();
    let sample =
        Held::new(Table::new(&x, &weights), &y, likelihood.census.class_totals.len(), held.monitor);
    let sample = Likelihood {
        design: likelihood.design.clone(),
        rows: Rows::Held(sample),
        census: Census { n_rows: count, ..likelihood.census.clone() },
        penalties,
        n_scores: likelihood.n_scores,
        damping: 0.0,
    };
    let (mut start, stopping) = (theta.to_vec(), Stopping { tol: 1e-3, max_iter: Some(10) });
    by_newton(settings, sample, &mut start, stopping, &settings.monitor.silent())?;

    // Rows that the sample missed can make its optimum worse than no slopes at all.
    if likelihood.evaluate(&start, &mut theta.to_vec())? < loss {
        theta.copy_from_slice(&start);
    }
    Ok(())
}
