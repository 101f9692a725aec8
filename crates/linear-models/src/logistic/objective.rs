//! The penalised mean loss of logistic regression, as a function of the design's θ.

use std::ops::Range;

use tuidao_core::Weights;
use tuidao_core::loss::{Logistic, Loss, Softmax};
use tuidao_core::moments::{Moments, Table};
use tuidao_core::optimize::Objective;
use tuidao_core::simd::{dot, vectorized};

use crate::Result;
use crate::design::Design;
use crate::lasso::coordinate::Penalty;

/// A value of θ above this shows that its feature's scale was set by rows that no longer matter.
const OUT_OF_SCALE: f64 = 1e3;

#[derive(Clone)]
pub(super) struct Likelihood<'a> {
    pub design: Design<'a>,
    pub y: &'a [u32],
    pub weights: &'a Weights<'a>,
    /// The penalty on each value of a group of θ.
    pub penalties: Vec<Penalty>,
    pub n_scores: usize,
    /// From the last evaluation: each row's p(1 − p) if there is one score, else its probabilities.
    pub notes: Vec<f64>,
}

impl Likelihood<'_> {
    /// The length of θ.
    pub fn len(&self) -> usize {
        self.n_scores * self.design.width()
    }

    /// The penalty on each value of θ.
    pub fn all_penalties(&self) -> impl Iterator<Item = &Penalty> {
        self.penalties.iter().cycle()
    }

    pub fn is_unpenalised(&self) -> bool {
        self.penalties.iter().all(|penalty| penalty.l1 == 0.0 && penalty.l2 == 0.0)
    }

    /// A row's share of Σw.
    #[inline(always)]
    pub fn share(&self, row: usize) -> f64 {
        self.weights.get(row) / self.weights.total()
    }

    /// Standardises anew, on the rows that still have curvature, each feature whose θ is out of
    /// scale, and restates `theta`. Returns whether there was one.
    ///
    /// One far value, such as 999999999 for "unknown", squeezes a feature's other values together.
    /// Once that row is fitted beyond doubt, the feature looks like a copy of the intercept.
    pub fn refocus(&mut self, theta: &mut Vec<f64>) -> Result<bool> {
        let (old, width) = (self.design.clone(), self.design.width());
        let is_out =
            |&j: &usize| theta[j..].iter().step_by(width).any(|theta| theta.abs() > OUT_OF_SCALE);
        let features: Vec<usize> = (0..width - 1).filter(is_out).collect();
        if features.is_empty() {
            return Ok(false);
        }
        self.evaluate(theta, &mut theta.clone())?;
        // The floor keeps a feature that varies only on such rows from looking constant.
        let doubt = |i| {
            (0..self.n_scores).map(|score| self.curvature(i, score)).sum::<f64>()
                + 1e-40 * self.share(i)
        };
        let doubts: Vec<f64> = (0..self.y.len()).map(doubt).collect();
        let moments = Moments::of(
            &Table::new(old.x, &Weights::new(Some(&doubts), doubts.len())?),
            old.monitor,
        )?;
        let l2: Vec<f64> = self
            .penalties
            .iter()
            .zip(&old.gains)
            .map(|(penalty, gain)| penalty.l2 / gain / gain)
            .collect();
        let focused = Design::new(old.x, &moments, old.gains[width - 1] > 0.0, &l2, old.monitor);
        for j in features {
            self.design.adopt_column(j, &focused);
            let (ratio, penalty) = (focused.gains[j] / old.gains[j], self.penalties[j]);
            self.penalties[j] =
                Penalty { l1: penalty.l1 * ratio, l2: penalty.l2 * ratio * ratio, ..penalty };
        }
        *theta =
            theta.chunks(width).flat_map(|group| self.design.group(&old.function(group))).collect();
        Ok(true)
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

impl Objective for Likelihood<'_> {
    /// The gradient leaves out the L1 penalty.
    fn evaluate(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let mut notes = std::mem::take(&mut self.notes);
        notes.resize(self.y.len() * self.n_scores, 0.0);
        let mut value =
            self.design.pass(theta, &mut notes, gradient, |rows, z, notes| {
                match self.n_scores {
                    1 => self.turn_binary(rows, z, notes),
                    _ => self.turn_multinomial(rows, z, notes),
                }
            })?;
        self.notes = notes;
        for ((gradient, &theta), penalty) in
            gradient.iter_mut().zip(theta).zip(self.all_penalties())
        {
            value += penalty.value(theta);
            *gradient += penalty.l2 * theta;
        }
        Ok(value)
    }
}
