//! What rows in memory add to the loss and its gradient: all rows of a fit, or one batch of them.

use std::ops::Range;

use tuidao_core::loss::{Logistic, Loss, Softmax};
use tuidao_core::matrix::Matrix;
use tuidao_core::moments::Table;
use tuidao_core::simd::{dot, vectorized};
use tuidao_core::stream::ColumnSummary;
use tuidao_core::{Monitor, Weights};

use super::model::n_scores;
use crate::Result;
use crate::design::Design;

#[derive(Clone)]
pub(super) struct Held<'a> {
    pub x: &'a Matrix<'a>,
    pub y: &'a [u32],
    pub weights: &'a Weights<'a>,
    /// Σw over all rows of the fit, so that the sums of batches add up to means.
    pub total: f64,
    pub n_scores: usize,
    pub monitor: &'a Monitor,
    /// From the last evaluation: each row's p(1 − p) if there is one score, else its probabilities.
    pub notes: Vec<f64>,
}

impl<'a> Held<'a> {
    /// All the rows of a fit.
    pub fn new(table: Table<'a>, y: &'a [u32], n_classes: usize, monitor: &'a Monitor) -> Self {
        let (Table { x, weights, .. }, n_scores) = (table, n_scores(n_classes));
        Self { x, y, weights, total: weights.total(), n_scores, monitor, notes: Vec::new() }
    }

    pub fn table(&self) -> Table<'a> {
        Table::new(self.x, self.weights)
    }

    /// A row's share of Σw.
    #[inline(always)]
    pub fn share(&self, row: usize) -> f64 {
        self.weights.get(row) / self.total
    }

    /// The gradient of the mean loss at `theta`, and then the loss.
    pub fn evaluate(&mut self, design: &Design, theta: &[f64]) -> Result<Vec<f64>> {
        let (mut notes, mut sums) = (std::mem::take(&mut self.notes), vec![0.0; theta.len()]);
        notes.resize(self.y.len() * self.n_scores, 0.0);
        let loss =
            design.pass(self.x, self.monitor, theta, &mut notes, &mut sums, |rows, z, notes| {
                match self.n_scores {
                    1 => self.turn_binary(rows, z, notes),
                    _ => self.turn_multinomial(rows, z, notes),
                }
            })?;
        self.notes = notes;
        sums.push(loss);
        Ok(sums)
    }

    /// The columns, with each row weighed by its curvature at the last evaluation.
    pub fn doubtful_columns(&self) -> Result<ColumnSummary> {
        // The floor keeps a feature that varies only on rows with no curvature from looking constant.
        let doubt = |i| {
            (0..self.n_scores).map(|score| self.curvature(i, score)).sum::<f64>()
                + 1e-40 * self.share(i)
        };
        let doubts: Vec<f64> = (0..self.y.len()).map(doubt).collect();
        if doubts.iter().all(|&doubt| doubt == 0.0) {
            return Ok(ColumnSummary::new());
        }
        ColumnSummary::of(
            &Table::new(self.x, &Weights::new(Some(&doubts), doubts.len())?),
            self.monitor,
        )
    }

    fn turn_binary(&self, rows: Range<usize>, z: &mut [f64], h: &mut [f64]) -> f64 {
        let mut losses = vec![0.0; z.len()];
        let shares = match self.weights.as_slice() {
            Some(_) => rows.clone().map(|i| self.share(i)).collect(),
            None => vec![self.share(0); z.len()],
        };
        vectorized(
            #[inline(always)]
            || {
                let outputs = z.iter_mut().zip(h).zip(&mut losses);
                for (((z, h), loss), (&y, share)) in outputs.zip(self.y[rows].iter().zip(&shares)) {
                    let g;
                    (*loss, (g, *h)) =
                        (Logistic.value(y.into(), *z), Logistic.derivatives(y.into(), *z));
                    *z = share * g;
                }
            },
        );
        dot(&losses, &shares)
    }

    fn turn_multinomial(&self, rows: Range<usize>, z: &mut [f64], p: &mut [f64]) -> f64 {
        p.copy_from_slice(z);
        let mut sum = 0.0;
        for (i, (g, p)) in
            rows.zip(z.chunks_exact_mut(self.n_scores).zip(p.chunks_exact_mut(self.n_scores)))
        {
            let (y, share) = (self.y[i] as usize, self.share(i));
            sum += share * Softmax::value_and_probabilities(y, p);
            Softmax::gradient(y, p, g);
            g.iter_mut().for_each(|g| *g *= share);
        }
        sum
    }
}
