//! The penalised mean loss of logistic regression, as a function of the design's θ.

use std::ops::Range;

use tuidao_core::Weights;
use tuidao_core::loss::{Logistic, Loss, Softmax};
use tuidao_core::optimize::Objective;
use tuidao_core::simd::{dot, vectorized};

use crate::Result;
use crate::design::Design;
use crate::lasso::coordinate::Penalty;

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

    /// A row's share of Σw.
    #[inline(always)]
    pub fn share(&self, row: usize) -> f64 {
        self.weights.get(row) / self.weights.total()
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
