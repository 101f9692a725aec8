//! The quadratic ‖y − Xβ‖² / 2 held as X's columns and the residual.
//!
//! This serves a working set of far more features than rows, whose Gram matrix would dwarf the data.

use tuidao_core::Monitor;
use tuidao_core::optimize::conjugate_gradient;
use tuidao_core::simd::{add_scaled, dot};

use super::coordinate::{Penalty, Quadratic};
use crate::Result;

const CONJUGATE_STEPS: usize = 100;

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

    fn combination(&self, features: &[usize], weights: &[f64]) -> Vec<f64> {
        let mut sum = vec![0.0; self.residual.len()];
        features
            .iter()
            .zip(weights)
            .for_each(|(&j, &weight)| add_scaled(&mut sum, weight, self.column(j)));
        sum
    }
}

impl Quadratic for Columns<'_> {
    fn curvature(&self, j: usize) -> f64 {
        self.squares[j]
    }

    fn descent(&self, j: usize) -> f64 {
        dot(self.column(j), &self.residual)
    }

    fn shift(&mut self, j: usize, change: f64) {
        let column = self.column(j);
        add_scaled(&mut self.residual, -change, column);
    }

    fn solve_cost(&self, _beta: &[f64]) -> f64 {
        CONJUGATE_STEPS as f64 / 10.0
    }

    /// Aims by conjugate gradients, and takes the longest of the step, its half and so on that
    /// lowers the objective when weights that would change sign are held at 0.
    fn solve_on_support(
        &mut self,
        beta: &mut [f64],
        penalties: &[Penalty],
        monitor: &Monitor,
    ) -> Result<()> {
        let support: Vec<usize> = (0..beta.len()).filter(|&j| beta[j] != 0.0).collect();
        let imbalances: Vec<f64> =
            support.iter().map(|&j| penalties[j].imbalance(beta[j], self.descent(j))).collect();
        let multiply = |v: &[f64], out: &mut [f64]| {
            let image = self.combination(&support, v);
            for ((out, &j), v) in out.iter_mut().zip(&support).zip(v) {
                *out = dot(self.column(j), &image) + penalties[j].l2 * v;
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
        conjugate_gradient(multiply, precondition, &imbalances, &mut step, 1e-6, CONJUGATE_STEPS)?;

        for length in (0..30).map(|halvings| 0.5f64.powi(halvings)) {
            let change = |(&j, step): (&usize, &f64)| {
                let crosses =
                    penalties[j].has_corner() && (beta[j] + length * step) * beta[j] < 0.0;
                if crosses { -beta[j] } else { length * step }
            };
            let changes: Vec<f64> = support.iter().zip(&step).map(change).collect();
            let image = self.combination(&support, &changes);
            let ridge: f64 =
                support.iter().zip(&changes).map(|(&j, d)| penalties[j].l2 * d * d).sum();
            if 0.5 * (dot(&image, &image) + ridge) < dot(&imbalances, &changes) {
                support.iter().zip(&changes).for_each(|(&j, change)| beta[j] += change);
                add_scaled(&mut self.residual, -1.0, &image);
                break;
            }
        }
        Ok(())
    }
}
