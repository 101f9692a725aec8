//! glmnet's naive updates: the quadratic ‖y − Xβ‖² / 2 held as X's columns and the residual.
//!
//! This serves a working set of far more features than rows, whose Gram matrix would dwarf the data.

use tuidao_core::optimize::conjugate_gradient;
use tuidao_core::simd::{add_scaled, dot};
use tuidao_core::{Monitor, Result};

use super::coordinate::Quadratic;
use crate::penalty::Penalty;

/// The limits of one solve by conjugate gradients. It need not be exact, as sweeps follow it.
const CONJUGATE_STEPS: usize = 100;
const CONJUGATE_REDUCTION: f64 = 1e-6;
const MAX_HALVINGS: i32 = 30;

pub(super) struct Columns<'a> {
    values: &'a [f64],
    squares: Vec<f64>,
    residual: Vec<f64>,
}

impl<'a> Columns<'a> {
    /// `values` are the columns, one after another, each as long as `residual`.
    pub fn new(values: &'a [f64], residual: Vec<f64>) -> Self {
        let squares =
            values.chunks_exact(residual.len()).map(|column| dot(column, column)).collect();
        Self { values, squares, residual }
    }

    fn column(&self, j: usize) -> &'a [f64] {
        &self.values[j * self.residual.len()..][..self.residual.len()]
    }

    fn combination(&self, features: &[usize], coefficients: &[f64]) -> Vec<f64> {
        let mut sum = vec![0.0; self.residual.len()];
        features
            .iter()
            .zip(coefficients)
            .for_each(|(&j, &coefficient)| add_scaled(&mut sum, coefficient, self.column(j)));
        sum
    }
}

impl Quadratic for Columns<'_> {
    fn curvature(&self, j: usize) -> f64 {
        self.squares[j]
    }

    fn neg_gradient(&self, j: usize) -> f64 {
        dot(self.column(j), &self.residual)
    }

    fn update(&mut self, j: usize, change: f64) {
        let column = self.column(j);
        add_scaled(&mut self.residual, -change, column);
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
                *out = dot(self.column(j), &fit_change) + penalties[j].l2 * v;
            }
            monitor.poll()
        };
        // Scaled by l2, the matrix is the identity plus one of rank n, which takes at most n steps.
        let precondition = |v: &mut [f64]| {
            for (v, &j) in v.iter_mut().zip(&support) {
                *v /= if penalties[j].l2 > 0.0 { penalties[j].l2 } else { self.squares[j] };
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
            let ridge: f64 =
                support.iter().zip(&changes).map(|(&j, d)| penalties[j].l2 * d * d).sum();
            if 0.5 * (dot(&fit_change, &fit_change) + ridge) < dot(&kkt_residuals, &changes) {
                support.iter().zip(&changes).for_each(|(&j, change)| beta[j] += change);
                add_scaled(&mut self.residual, -1.0, &fit_change);
                break;
            }
        }
        Ok(())
    }
}
