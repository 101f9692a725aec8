//! Newton's step with no L1 penalty.
//!
//! A small Hessian is factorised whole (Newton–Cholesky). A large one is solved by conjugate
//! gradients (Newton–CG), preconditioned by its block for each class or, for very many features, by
//! its diagonal.
//!
//! Adding one vector to every class's coefficients changes no probability, so the softmax Hessian is
//! singular that way. The coefficients start with zero sum over the classes, and every step keeps that.

use tuidao_core::linalg::Cholesky;
use tuidao_core::linalg::faer::Mat;
use tuidao_core::optimize::{Curvature, Objective, conjugate_gradient};
use tuidao_core::simd::max_abs;
use tuidao_core::{Error, Monitor, Result, parallel};

use super::backend::GlmBackend;
use super::in_memory::DataStats;
use super::objective::{PenalisedLoss, remove_common_part};
use super::settings::SolverName;

/// A factor is used again while each step cuts the gradient to this share, and is so short that the
/// curvature cannot have changed much.
pub(super) const FAST_PROGRESS: f64 = 0.03;
pub(super) const SHORT_STEP: f64 = 0.2;
/// The most values that the blocks of the preconditioner may hold, unless the rows in memory hold more.
const BLOCK_VALUES: usize = 1 << 24;
/// Blocks are made anew after a solve of more steps than this.
const SLOW_SOLVE: usize = 12;
const MAX_CONJUGATE_STEPS: usize = 1000;
/// With no penalty, a long step from a gradient this small shows that there is no optimum.
const VANISHED_GRADIENT: f64 = 1e-12;
/// The largest Hessian that is ever factorised whole, which takes 3 GB.
const MAX_WHOLE: usize = 20_000;
/// A whole Hessian of this size takes 4 MB, which costs less than the remote passes that it saves.
const SMALL_HESSIAN: usize = 1024;
/// The twenty or so passes of a solve by conjugate gradients are bound by memory. For each value of x
/// they take about as long as this many of the Hessian's operations, and so many more for each score.
const CG_COST: usize = 1000;
const CG_COST_PER_SCORE: usize = 160;
/// So few operations take milliseconds, whichever method is used.
const NEGLIGIBLE_COST: f64 = 1e8;

/// A sparse row's values are read by index. So each costs this many of a dense row's in a product, and
/// a pair of them this many squared in the Hessian.
const SPARSE_COST: f64 = 4.0;

/// The dense values that take as long to read as a row does.
fn row_cost(objective: &PenalisedLoss) -> f64 {
    let sparse = |stored: f64| SPARSE_COST * (stored + 1.0);
    objective.stats.stored_per_row.map_or(objective.design.width() as f64, sparse)
}

/// The cost of a solve by conjugate gradients.
fn cg_cost(objective: &PenalisedLoss) -> f64 {
    let per_value = (CG_COST + CG_COST_PER_SCORE * objective.n_scores) as f64;
    objective.stats.n_rows as f64 * row_cost(objective) * per_value
}

fn factorises_whole(solver: SolverName, objective: &PenalisedLoss) -> Result<bool> {
    let (n, size) = (objective.stats.n_rows as f64, objective.len());
    let is_remote = matches!(objective.backend, GlmBackend::Remote(_));
    let cholesky_cost =
        n * (row_cost(objective) * objective.n_scores as f64).powi(2) + (size as f64).powi(3);
    Ok(match solver {
        SolverName::NewtonCholesky if size > MAX_WHOLE => {
            let problem = format!(
                "would factorise a Hessian of {size} coefficients, and the limit is {MAX_WHOLE}; leave it automatic"
            );
            return Err(Error::parameter("solver", problem));
        }
        SolverName::NewtonCholesky => true,
        SolverName::NewtonCg => false,
        // With no penalty the curvature may vanish in some direction, along which conjugate gradients are slow.
        _ if size <= SMALL_HESSIAN && (is_remote || objective.has_free_slope) => true,
        _ => cholesky_cost <= cg_cost(objective).max(NEGLIGIBLE_COST),
    })
}

pub(crate) struct Newton<'a> {
    pub objective: PenalisedLoss<'a>,
    factorises_whole: bool,
    factors: Vec<Cholesky>,
    last_violation: f64,
    last_step: f64,
    last_solve: usize,
    /// With no penalty, a mean loss below this leaves no row on the wrong side; else 0.
    separation_loss: f64,
    /// Whether the last step was as long as one that moves a single row, though the gradient had vanished.
    is_drifting: bool,
    /// Whether the loss was seen to fall for ever in some direction.
    pub separable: bool,
    /// The feature that then moved most, if that is known.
    pub diverging_feature: Option<usize>,
}

impl<'a> Newton<'a> {
    pub fn new(solver: SolverName, objective: PenalisedLoss<'a>) -> Result<Self> {
        let factorises_whole = factorises_whole(solver, &objective)?;
        // A row on the wrong side, or on the border, costs at least ln 2.
        let DataStats { min_weight, total_weight, class_totals, has_offsets, .. } =
            &objective.stats;
        let has_sides = objective.has_free_slope && !class_totals.is_empty() && !has_offsets;
        let separation_loss = if has_sides { 0.5 * min_weight / total_weight } else { 0.0 };
        Ok(Self {
            separation_loss,
            objective,
            factorises_whole,
            factors: Vec::new(),
            last_violation: 0.0,
            last_step: 0.0,
            last_solve: 0,
            is_drifting: false,
            separable: false,
            diverging_feature: None,
        })
    }

    fn by_cholesky(&mut self, step: &mut [f64]) -> Result<()> {
        let (width, k) = (self.objective.design.width(), self.objective.n_scores);
        let still_fits =
            max_abs(step) <= FAST_PROGRESS * self.last_violation && self.last_step <= SHORT_STEP;
        if self.factors.is_empty() || !still_fits {
            let mut hessian = self.objective.hessian(&vec![(0..width).collect(); k])?;
            if k > 1 {
                pin_reference_classes(&mut hessian, &self.objective);
            }
            self.factors = vec![damped_cholesky(hessian, self.objective.backend.monitor())?];
        }
        self.factors[0].solve(step);
        Ok(())
    }

    fn by_conjugate_gradients(&mut self, step: &mut [f64]) -> Result<()> {
        let (objective, width) = (&self.objective, self.objective.design.width());
        let n = objective.stats.n_rows;
        let in_memory = if matches!(objective.backend, GlmBackend::InMemory(_)) {
            n.saturating_mul(width)
        } else {
            0
        };
        let block_values = objective.len().saturating_mul(width);
        let has_blocks = match objective.stats.stored_per_row {
            None => block_values <= BLOCK_VALUES.max(in_memory) && width <= 2 * n,
            Some(_) => {
                block_values <= BLOCK_VALUES && (block_values * width) as f64 <= cg_cost(objective)
            }
        };
        if has_blocks && (self.factors.is_empty() || self.last_solve > SLOW_SOLVE) {
            self.factors.clear();
            let blocks = objective.preconditioner_blocks()?;
            let monitor = objective.backend.monitor();
            self.factors = parallel::try_map(blocks, 1, |block| damped_cholesky(block, monitor))?;
        }
        let diagonal = if has_blocks { Vec::new() } else { objective.diagonal()? };
        let precondition = |v: &mut [f64]| {
            parallel::for_each(v.chunks_mut(width).zip(&self.factors), 1, |(v, factor)| {
                factor.solve(v)
            });
            v.iter_mut().zip(&diagonal).for_each(|(v, &h)| *v = if h > 0.0 { *v / h } else { 0.0 });
            remove_common_part(v, width);
        };
        // The forcing term of inexact Newton: far from the optimum a rough step will do, and asking for
        // more as the gradient falls keeps convergence superlinear.
        let reduction = max_abs(step).powf(0.15).min(0.3);
        let multiply = |v: &[f64], out: &mut [f64]| objective.multiply(v, out);
        remove_common_part(step, width);
        let descent = step.to_vec();
        self.last_solve = conjugate_gradient(
            multiply,
            precondition,
            &descent,
            step,
            reduction,
            MAX_CONJUGATE_STEPS,
        )?;
        Ok(())
    }
}

impl Objective for Newton<'_> {
    fn evaluate(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let loss = self.objective.evaluate(theta, gradient)?;
        self.separable |= loss < self.separation_loss;
        Ok(loss)
    }
}

impl Curvature for Newton<'_> {
    fn has_minimum(&self) -> bool {
        !self.objective.has_free_slope
    }

    fn newton_step(
        &mut self,
        theta: &[f64],
        gradient: &[f64],
        damping: f64,
        step: &mut [f64],
    ) -> Result<()> {
        self.objective.damping = damping;
        let width = self.objective.design.width();
        if self.separable {
            step.fill(0.0);
            return Ok(());
        }
        step.iter_mut().zip(gradient).for_each(|(step, g)| *step = -g);
        if self.factorises_whole {
            self.by_cholesky(step)
        } else {
            self.by_conjugate_gradients(step)
        }?;
        remove_common_part(step, width);
        (self.last_violation, self.last_step) = (max_abs(gradient), max_abs(step));

        // On a loss's tail a step moves a row's score by about 1. For a feature that only one row has,
        // that is 1/√n in θ.
        let has_vanished = self.objective.has_free_slope && self.last_violation < VANISHED_GRADIENT;
        let moves_a_row = self.last_step > 0.3 / (self.objective.stats.n_rows as f64).sqrt();
        let was_drifting = std::mem::replace(&mut self.is_drifting, has_vanished && moves_a_row);
        if has_vanished && (is_long(step, theta) || (was_drifting && moves_a_row)) {
            self.separable = true;
            let sizes = step[..width - 1].iter().map(|step| step.abs()).enumerate();
            self.diverging_feature =
                sizes.max_by(|a, b| a.1.total_cmp(&b.1)).map(|largest| largest.0);
            step.fill(0.0);
        }
        Ok(())
    }
}

/// Whether `step` moves some coefficient by a hundredth of its size, or of 1.
pub(crate) fn is_long(step: &[f64], theta: &[f64]) -> bool {
    step.iter().zip(theta).any(|(step, theta)| step.abs() > 0.01 * theta.abs().max(1.0))
}

/// Makes the softmax Hessian definite without changing the step, up to its common part.
///
/// On steps that sum to zero over the k classes, the penalty's l2·I acts as l2·(I − 11ᵀ/k). With that
/// in its place, the whole Hessian is singular along 1, and pinning one class for each feature
/// removes just that freedom. The class of most curvature is pinned, so the tiny curvature and
/// gradient of a light or separable class are never added to larger ones and lost.
fn pin_reference_classes(hessian: &mut Mat<f64>, objective: &PenalisedLoss) {
    let PenalisedLoss { penalties, damping, .. } = objective;
    let (width, k) = (penalties.len(), hessian.nrows() / penalties.len());
    for (j, penalty) in penalties.iter().enumerate() {
        let at = |class: usize| class * width + j;
        for a in 0..k {
            (0..=a).for_each(|b| hessian[(at(a), at(b))] -= (penalty.l2 + damping) / k as f64);
        }
        let curvatures: Vec<f64> = (0..k).map(|a| hessian[(at(a), at(a))]).collect();
        let reference = at(tuidao_core::model::argmax(&curvatures));
        hessian[(reference, reference)] *= 2.0;
    }
}

/// Factorises `h`, with its diagonal raised by as little as makes it definite.
fn damped_cholesky(mut h: Mat<f64>, monitor: &Monitor) -> Result<Cholesky> {
    for damping in [0.0, 1e-13, 1e-10, 1e-7, 1e-4, 1e-1] {
        for j in 0..h.nrows() {
            h[(j, j)] = if h[(j, j)] == 0.0 { 1.0 } else { h[(j, j)] * (1.0 + damping) };
        }
        if let Some(factor) = Cholesky::new(h.clone(), monitor)? {
            return Ok(factor);
        }
    }
    Err(Error::overflow())
}
