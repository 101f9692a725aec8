//! glmnet's naive updates: a quadratic held as its columns, and the change in the fit so far.
//!
//! This serves a working set whose Gram matrix would dwarf the data: one of far more features than
//! rows, or of sparse columns.

use tuidao_core::matrix::SparseVector;
use tuidao_core::optimize::conjugate_gradient;
use tuidao_core::simd::{add_scaled, dot};
use tuidao_core::{Monitor, Result};

use super::coordinate::Quadratic;
use crate::penalty::Penalty;

/// The limits of one solve by conjugate gradients. It need not be exact, as sweeps follow it.
const CONJUGATE_STEPS: usize = 100;
const CONJUGATE_REDUCTION: f64 = 1e-6;
const MAX_HALVINGS: i32 = 30;

/// A Hessian H, as a state that sums the columns times their changes δ.
pub(crate) trait ColumnProducts {
    /// Whether all columns have a value in each of few rows.
    const IS_WIDE: bool = false;

    /// The length of a state, which is all zeros for δ = 0.
    fn state_len(&self) -> usize;

    /// Hⱼⱼ.
    fn square(&self, j: usize) -> f64;

    /// Takes note in `state` that δⱼ has grown by `change`.
    fn add(&self, j: usize, change: f64, state: &mut [f64]);

    /// (Hδ)ⱼ.
    fn dot(&self, j: usize, state: &[f64]) -> f64;
}

/// Columns of `n_rows` values, one after another.
pub(super) struct DenseColumns<'a> {
    pub values: &'a [f64],
    pub n_rows: usize,
}

impl DenseColumns<'_> {
    fn column(&self, j: usize) -> &[f64] {
        &self.values[j * self.n_rows..][..self.n_rows]
    }
}

impl ColumnProducts for DenseColumns<'_> {
    const IS_WIDE: bool = true;

    fn state_len(&self) -> usize {
        self.n_rows
    }

    fn square(&self, j: usize) -> f64 {
        self.dot(j, self.column(j))
    }

    fn add(&self, j: usize, change: f64, state: &mut [f64]) {
        add_scaled(state, change, self.column(j));
    }

    fn dot(&self, j: usize, state: &[f64]) -> f64 {
        dot(self.column(j), state)
    }
}

/// Sparse columns xⱼ, each less its part mⱼe along the unit vector e of the intercept.
///
/// Then Hᵢⱼ = xᵢᵀxⱼ − mᵢmⱼ, so the state is Σδⱼxⱼ and one more number, Σδⱼmⱼ.
pub(crate) struct CentredColumns<'a> {
    pub lanes: Vec<SparseVector<'a>>,
    pub means: Vec<f64>,
    pub n_rows: usize,
}

impl ColumnProducts for CentredColumns<'_> {
    fn state_len(&self) -> usize {
        self.n_rows + 1
    }

    fn square(&self, j: usize) -> f64 {
        let mut sum = 0.0;
        self.lanes[j].for_each(|_, x| sum += x * x);
        (sum - self.means[j].powi(2)).max(f64::EPSILON * sum)
    }

    fn add(&self, j: usize, change: f64, state: &mut [f64]) {
        self.lanes[j].for_each(|i, x| state[i] += change * x);
        state[self.n_rows] += change * self.means[j];
    }

    fn dot(&self, j: usize, state: &[f64]) -> f64 {
        self.lanes[j].dot(state) - self.means[j] * state[self.n_rows]
    }
}

pub(crate) struct Columns<P> {
    products: P,
    squares: Vec<f64>,
    /// −∇q at the start.
    start: Vec<f64>,
    state: Vec<f64>,
}

impl<P: ColumnProducts> Columns<P> {
    pub fn new(products: P, neg_gradient: Vec<f64>) -> Self {
        let squares = (0..neg_gradient.len()).map(|j| products.square(j)).collect();
        Self { state: vec![0.0; products.state_len()], products, squares, start: neg_gradient }
    }

    /// The state of `changes` to some `features`.
    fn combination(&self, features: &[usize], changes: &[f64]) -> Vec<f64> {
        let mut state = vec![0.0; self.state.len()];
        features
            .iter()
            .zip(changes)
            .for_each(|(&j, &change)| self.products.add(j, change, &mut state));
        state
    }
}

impl<P: ColumnProducts> Quadratic for Columns<P> {
    const HOLDS_GRADIENT: bool = false;

    fn curvature(&self, j: usize) -> f64 {
        self.squares[j]
    }

    fn neg_gradient(&self, j: usize) -> f64 {
        self.start[j] - self.products.dot(j, &self.state)
    }

    fn update(&mut self, j: usize, change: f64) {
        self.products.add(j, change, &mut self.state);
    }

    fn solve_cost(&self, _beta: &[f64]) -> f64 {
        CONJUGATE_STEPS as f64 / 10.0
    }

    /// Finds Newton's step by conjugate gradients, and takes the longest of the step, its half and so on that
    /// lowers the objective when coefficients that would change sign are held at 0.
    fn solve_on_support(
        &mut self,
        beta: &mut [f64],
        penalties: &[Penalty],
        monitor: &Monitor,
    ) -> Result<()> {
        let support: Vec<usize> = (0..beta.len()).filter(|&j| beta[j] != 0.0).collect();
        let kkt_residuals: Vec<f64> = support
            .iter()
            .map(|&j| penalties[j].kkt_residual(beta[j], self.neg_gradient(j)))
            .collect();
        let multiply = |v: &[f64], out: &mut [f64]| {
            let fit_change = self.combination(&support, v);
            for ((out, &j), v) in out.iter_mut().zip(&support).zip(v) {
                *out = self.products.dot(j, &fit_change) + penalties[j].l2 * v;
            }
            monitor.poll()
        };
        // Scaled by l2, the matrix of a wide table is the identity plus one of rank n, which takes at most n steps.
        let precondition = |v: &mut [f64]| {
            for (v, &j) in v.iter_mut().zip(&support) {
                let l2 = penalties[j].l2;
                *v /= if P::IS_WIDE && l2 > 0.0 { l2 } else { self.squares[j] + l2 };
            }
        };
        let mut step = vec![0.0; support.len()];
        conjugate_gradient(
            multiply,
            precondition,
            &kkt_residuals,
            &mut step,
            CONJUGATE_REDUCTION,
            CONJUGATE_STEPS,
        )?;

        for length in (0..MAX_HALVINGS).map(|halvings| 0.5f64.powi(halvings)) {
            let change = |(&j, step): (&usize, &f64)| {
                let crosses =
                    penalties[j].is_nonsmooth() && (beta[j] + length * step) * beta[j] < 0.0;
                if crosses { -beta[j] } else { length * step }
            };
            let changes: Vec<f64> = support.iter().zip(&step).map(change).collect();
            let fit_change = self.combination(&support, &changes);
            let term = |(&j, change): (&usize, &f64)| {
                change * (self.products.dot(j, &fit_change) + penalties[j].l2 * change)
            };
            if 0.5 * support.iter().zip(&changes).map(term).sum::<f64>()
                < dot(&kkt_residuals, &changes)
            {
                support.iter().zip(&changes).for_each(|(&j, change)| beta[j] += change);
                add_scaled(&mut self.state, 1.0, &fit_change);
                break;
            }
        }
        Ok(())
    }
}
