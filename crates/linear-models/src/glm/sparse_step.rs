//! The proximal Newton step on sparse rows: coordinate descent on the columns, with no Hessian.
//!
//! A step δⱼ on a centred column changes the scores by δⱼ(xⱼ − meanⱼ), which is not sparse. So the
//! intercept's step is replaced by b′ = b + Σⱼ tⱼδⱼ, which gives each column any centre that suits.
//! With one score that is its mean under the rows' curvatures, as in glmnet. The intercept is then
//! independent of all columns, and drops out. With several scores it is 0.

use tuidao_core::Result;
use tuidao_core::matrix::{Sparse, SparseVector};
use tuidao_core::split::select;

use super::in_memory::InMemory;
use super::objective::PenalisedLoss;
use crate::lasso::columns::{CentredColumns, ColumnProducts, Columns};
use crate::lasso::coordinate::{minimise, violation};
use crate::penalty::Penalty;

/// The quadratic model of the loss at θ, where it was last evaluated.
pub(crate) struct SparseStep<'a> {
    pub objective: &'a PenalisedLoss<'a>,
    pub rows: &'a InMemory<'a>,
    pub x: &'a Sparse<'a>,
    pub theta: &'a [f64],
    pub gradient: &'a [f64],
}

impl SparseStep<'_> {
    /// Writes the step in the `working` places of θ, which rise.
    pub fn minimise(
        &self,
        mut working: Vec<usize>,
        max_sweeps: usize,
        step: &mut [f64],
    ) -> Result<()> {
        let Self { objective, rows, x, .. } = *self;
        let (design, k) = (&objective.design, objective.n_scores);
        let (p, width, scales) = (design.width() - 1, design.width(), &design.inverse_scales);
        working.retain(|at| scales[at % width] > 0.0 && (k > 1 || at % width < p));
        let mut features: Vec<usize> =
            working.iter().map(|at| at % width).filter(|&j| j < p).collect();
        features.sort_unstable();
        features.dedup();

        let root = |i| if k == 1 { rows.curvature(i, 0) } else { rows.share(i) }.sqrt();
        let roots: Vec<f64> = (0..rows.x.nrows()).map(root).collect();
        // Every iteration picks columns, so the table is transposed once and for all.
        let centred = x.columns().and_then(|_| design.centred(x))?;
        let stored = centred.columns(&features, |lane, i| scales[features[lane]] * roots[i])?;
        let all_rows: Vec<u32> = (0..roots.len() as u32).collect();
        let lane = |at: &usize| match features.binary_search(&(at % width)) {
            Ok(lane) => stored.lane(lane),
            Err(_) => SparseVector::new(&all_rows, &roots),
        };
        let lanes: Vec<SparseVector> = working.iter().map(lane).collect();
        let mean = |at: &usize| {
            centred
                .centre()
                .implicit()
                .get(at % width)
                .map_or(0.0, |mean| mean * scales[at % width])
        };
        let mut shifts: Vec<f64> = working.iter().map(|at| -mean(at)).collect();

        if k > 1 {
            let scores = working.iter().map(|at| at / width).collect();
            let columns = SoftmaxColumns { lanes, scores, probabilities: &rows.cache, n_scores: k };
            return self.descend(columns, &working, &shifts, max_sweeps, step);
        }
        let (mut means, curvature) = (
            vec![0.0; lanes.len()],
            roots.iter().map(|root| root * root).sum::<f64>() + objective.damping,
        );
        if scales[p] > 0.0 && curvature > 0.0 {
            means = lanes.iter().map(|lane| lane.dot(&roots) / curvature.sqrt()).collect();
            shifts
                .iter_mut()
                .zip(&means)
                .for_each(|(shift, mean)| *shift += mean / curvature.sqrt());
            step[p] = -self.gradient[p] / curvature;
        }
        let columns = CentredColumns { lanes, means, n_rows: roots.len() };
        self.descend(columns, &working, &shifts, max_sweeps, step)
    }

    /// Adds the step that minimises the model on `columns`, each with its tⱼ in `shifts`.
    fn descend(
        &self,
        columns: impl ColumnProducts,
        working: &[usize],
        shifts: &[f64],
        max_sweeps: usize,
        step: &mut [f64],
    ) -> Result<()> {
        let Self { objective, theta, gradient, .. } = *self;
        let width = objective.design.width();
        let intercept = |at: usize| at / width * width + width - 1;
        let penalty = |at: &usize| {
            let penalty = objective.penalties[at % width];
            Penalty { l2: penalty.l2 + objective.damping, ..penalty }
        };
        let penalties: Vec<Penalty> = working.iter().map(penalty).collect();
        // The L2 terms are now among the penalties, so they leave the gradient.
        let slope = |((&at, shift), penalty): ((&usize, &f64), &Penalty)| {
            shift * gradient[intercept(at)] - gradient[at] + penalty.l2 * theta[at]
        };
        let mut model =
            Columns::new(columns, working.iter().zip(shifts).zip(&penalties).map(slope).collect());
        let mut best = select(theta, working);
        let start = violation(&model, &best, &penalties);
        // Sweeps are dear here, so the solve is only as exact as superlinear convergence needs.
        let target = (start * start.sqrt().min(0.1)).max(1e-14);
        minimise(&mut model, &mut best, &penalties, target, max_sweeps, self.rows.monitor)?;
        for ((&at, best), shift) in working.iter().zip(best).zip(shifts) {
            step[at] += best - theta[at];
            step[intercept(at)] -= shift * (best - theta[at]);
        }
        Ok(())
    }
}

/// Columns that each change one of several scores. The state has the changes u of each row's scores,
/// and then their mean pᵀu; the softmax Hessian times u is p ⊙ (u − pᵀu).
struct SoftmaxColumns<'a> {
    lanes: Vec<SparseVector<'a>>,
    scores: Vec<usize>,
    /// Row after row.
    probabilities: &'a [f64],
    n_scores: usize,
}

impl ColumnProducts for SoftmaxColumns<'_> {
    fn state_len(&self) -> usize {
        self.probabilities.len() / self.n_scores * (self.n_scores + 1)
    }

    fn square(&self, j: usize) -> f64 {
        let term = |(i, x): (usize, f64)| {
            let p = self.probabilities[i * self.n_scores + self.scores[j]];
            x * x * p * (1.0 - p).max(f64::EPSILON)
        };
        self.lanes[j].iter().map(term).sum()
    }

    fn add(&self, j: usize, change: f64, state: &mut [f64]) {
        let (k, score) = (self.n_scores, self.scores[j]);
        self.lanes[j].for_each(|i, x| {
            state[i * (k + 1) + score] += change * x;
            state[i * (k + 1) + k] += change * x * self.probabilities[i * k + score];
        });
    }

    fn dot(&self, j: usize, state: &[f64]) -> f64 {
        let (k, score, mut sum) = (self.n_scores, self.scores[j], 0.0);
        self.lanes[j].for_each(|i, x| {
            sum += x
                * self.probabilities[i * k + score]
                * (state[i * (k + 1) + score] - state[i * (k + 1) + k]);
        });
        sum
    }
}
