//! What rows in memory add to the loss and its gradient: all rows of a fit, or one batch of them.

use std::ops::Range;

use tuidao_core::label::class_totals;
use tuidao_core::loss::{Logistic, Loss, Softmax};
use tuidao_core::matrix::Matrix;
use tuidao_core::moments::{Moments, Table};
use tuidao_core::simd::{dot, vectorized};
use tuidao_core::stream::ColumnSummary;
use tuidao_core::{Monitor, Result, Weights, memory};

use super::scaling::ScaledTweedie;
use crate::design::Design;
use crate::vectors::moments_of;

/// What is known of the rows before any θ is tried.
#[derive(Clone)]
pub(crate) struct DataStats {
    pub n_rows: usize,
    /// The mean number of values in a row, if the rows are sparse.
    pub stored_per_row: Option<f64>,
    pub total_weight: f64,
    /// Σw of each active class; empty for a numeric target.
    pub class_totals: Vec<f64>,
    /// The least weight above 0.
    pub min_weight: f64,
    pub moments: Moments,
    pub has_offsets: bool,
}

/// The least weight above 0, which checked weights always have.
pub(crate) fn min_weight(weights: &Weights) -> f64 {
    let positive =
        weights.as_slice().unwrap_or_default().iter().copied().filter(|&weight| weight > 0.0);
    positive.reduce(f64::min).unwrap_or(1.0)
}

/// The mean loss at some θ, and its gradient.
pub(crate) struct Evaluation {
    pub loss: f64,
    pub gradient: Vec<f64>,
}

pub(crate) fn n_scores(n_classes: usize) -> usize {
    if n_classes > 2 { n_classes } else { 1 }
}

/// What is predicted.
#[derive(Clone, Copy)]
pub(crate) enum Targets<'a> {
    /// Each row's class, among so many.
    Classes(&'a [u32], usize),
    Values(&'a [f64], ScaledTweedie),
}

#[derive(Clone)]
pub(crate) struct InMemory<'a> {
    pub x: &'a Matrix<'a>,
    pub y: Targets<'a>,
    /// Only with one score.
    pub offsets: Option<&'a [f64]>,
    pub weights: &'a Weights<'a>,
    /// Σw over all rows of the fit, so that the sums of batches add up to means.
    pub total_weight: f64,
    pub n_scores: usize,
    pub monitor: &'a Monitor,
    /// From the last evaluation: each row's ∂²ℓ/∂z² if there is one score, else its probabilities.
    pub cache: Vec<f64>,
}

impl<'a> InMemory<'a> {
    /// All the rows of a fit.
    pub fn new(
        Table { x, weights, .. }: Table<'a>,
        y: Targets<'a>,
        offsets: Option<&'a [f64]>,
        monitor: &'a Monitor,
    ) -> Self {
        let n_scores = if let Targets::Classes(_, count) = y { n_scores(count) } else { 1 };
        let (total_weight, cache) = (weights.total(), Vec::new());
        Self { x, y, offsets, weights, total_weight, n_scores, monitor, cache }
    }

    pub fn table(&self) -> Table<'a> {
        Table::new(self.x, self.weights)
    }

    /// A row's share of Σw.
    #[inline(always)]
    pub fn share(&self, row: usize) -> f64 {
        self.weights.get(row) / self.total_weight
    }

    pub fn stats(&self) -> Result<DataStats> {
        Ok(DataStats {
            n_rows: self.x.nrows(),
            stored_per_row: self.x.sparse().map(|x| x.n_stored() as f64 / self.x.nrows() as f64),
            total_weight: self.total_weight,
            class_totals: match self.y {
                Targets::Classes(y, n_classes) => class_totals(y, n_classes, self.weights),
                Targets::Values(..) => Vec::new(),
            },
            has_offsets: self.offsets.is_some(),
            min_weight: min_weight(self.weights),
            moments: moments_of(&self.table(), self.monitor)?,
        })
    }

    pub fn evaluate(&mut self, design: &Design, theta: &[f64]) -> Result<Evaluation> {
        let (mut cache, mut gradient) = (std::mem::take(&mut self.cache), vec![0.0; theta.len()]);
        if cache.is_empty() {
            cache = memory::zeros(self.x.nrows().saturating_mul(self.n_scores))?;
        }
        let loss = design.pass(
            self.x,
            self.monitor,
            theta,
            &mut cache,
            &mut gradient,
            |rows, z, cache| match self.y {
                Targets::Classes(y, 3..) => self.differentiate_multinomial(y, rows, z, cache),
                _ => self.differentiate(rows, z, cache),
            },
        )?;
        self.cache = cache;
        Ok(Evaluation { loss, gradient })
    }

    /// share · ∂²ℓ/∂z² for one row and score, at the last evaluation.
    #[inline(always)]
    pub fn curvature(&self, row: usize, score: usize) -> f64 {
        let p = &self.cache[row * self.n_scores..][..self.n_scores];
        let variance = match p[score] {
            only if p.len() == 1 => only,
            small if small < 0.5 => small * (1.0 - small),
            large => large * p[..score].iter().chain(&p[score + 1..]).sum::<f64>(),
        };
        self.share(row) * variance
    }

    /// The columns' moments, with each row weighed by its curvature at the last evaluation.
    pub fn hessian_weighted_columns(&self) -> Result<ColumnSummary> {
        /// Every row keeps this much of its weight. Otherwise a feature that varies only among rows
        /// of curvature 0 would get the variance 0, and be dropped as a constant.
        const WEIGHT_FLOOR: f64 = 1e-40;
        let weight = |i| {
            (0..self.n_scores).map(|score| self.curvature(i, score)).sum::<f64>()
                + WEIGHT_FLOOR * self.share(i)
        };
        let weights = memory::collect((0..self.x.nrows()).map(weight))?;
        if weights.iter().all(|&weight| weight == 0.0) {
            return Ok(ColumnSummary::new());
        }
        ColumnSummary::of(
            &Table::new(self.x, &Weights::new(Some(&weights), weights.len())?),
            self.monitor,
        )
    }

    /// Replaces the scores `z` by share · ∂ℓ/∂z, writes ∂²ℓ/∂z² to `h`, and returns Σ share · ℓ.
    fn differentiate(&self, rows: Range<usize>, z: &mut [f64], h: &mut [f64]) -> f64 {
        let (len, offsets) = (z.len(), self.offsets.map(|offsets| &offsets[rows.clone()]));
        let shares: Vec<f64> = match self.weights.as_slice() {
            Some(_) => rows.clone().map(|i| self.share(i)).collect(),
            None => vec![self.share(0); len],
        };
        let mut losses = vec![0.0; len];
        vectorized(
            #[inline(always)]
            || match self.y {
                Targets::Classes(y, _) => {
                    z.iter_mut().zip(offsets.unwrap_or_default()).for_each(|(z, o)| *z += o);
                    let outputs = z.iter_mut().zip(h).zip(&mut losses);
                    for (((z, h), loss), (&y, share)) in outputs.zip(y[rows].iter().zip(&shares)) {
                        let g;
                        (*loss, (g, *h)) =
                            (Logistic.value(y.into(), *z), Logistic.derivatives(y.into(), *z));
                        *z = share * g;
                    }
                }
                Targets::Values(y, family) => {
                    let y = family.prepare(&y[rows], offsets, z);
                    let (headroom, scores) = (family.headroom(), z.to_vec());
                    let (losses, shares, h) = (&mut losses[..len], &shares[..len], &mut h[..len]);
                    family.loss.for_each(
                        &y[..len],
                        &scores,
                        #[inline(always)]
                        |i, [value, g, curvature]| {
                            // A row of weight 0 may have any loss, even an infinite one.
                            let terms = [value + headroom, shares[i] * g, curvature];
                            [losses[i], z[i], h[i]] =
                                if shares[i] > 0.0 { terms } else { [0.0; 3] };
                        },
                    );
                }
            },
        );
        dot(&losses, &shares)
    }

    /// The same for several scores a row, with their probabilities written to `p`.
    fn differentiate_multinomial(
        &self,
        y: &[u32],
        rows: Range<usize>,
        z: &mut [f64],
        p: &mut [f64],
    ) -> f64 {
        p.copy_from_slice(z);
        let mut sum = 0.0;
        for (i, (g, p)) in
            rows.zip(z.chunks_exact_mut(self.n_scores).zip(p.chunks_exact_mut(self.n_scores)))
        {
            let (y, share) = (y[i] as usize, self.share(i));
            sum += share * Softmax::value_and_probabilities(y, p);
            Softmax::gradient(y, p, g);
            g.iter_mut().for_each(|g| *g *= share);
        }
        sum
    }
}
