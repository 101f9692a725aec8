//! Iterative refinement, which wins back the digits that a factorisation has lost.
//!
//! If β is off by δ, then (XᵀX + αI)δ = Xᵀr − αβ, where r = y − b − Xβ. Solving that with the same
//! inexact factor removes all but a small share of δ, provided that the right side is accurate. It
//! is a sum that nearly cancels, so it is formed from the raw input in twice the precision.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tuidao_core::matrix::Order;
use tuidao_core::moments::{Mean, Table};
use tuidao_core::simd::{max_abs, vectorized};
use tuidao_core::split::select;
use tuidao_core::{Monitor, Result, blocks};

use super::min_norm::Factorised;
use super::settings::Ridge;
use crate::double_double::DoubleDouble;

/// A round multiplies the error by about [`Factorised::error`], so few are ever needed.
const MAX_ROUNDS: usize = 10;
const LANES: usize = 8;

/// β and b for one target.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Estimate {
    pub target: usize,
    pub coef: Vec<f64>,
    pub intercept: f64,
}

pub(super) struct Refinement<'a> {
    pub settings: &'a Ridge,
    pub mean: &'a Mean,
    pub penalties: &'a [f64],
    pub factorised: &'a Factorised,
}

impl Refinement<'_> {
    /// Each round makes one `pass` for the [`residual_products`] of the estimates that still gain.
    pub fn improve(
        &self,
        estimates: &mut [Estimate],
        pass: impl Fn(&[Estimate]) -> Result<Vec<DoubleDouble>>,
    ) -> Result<()> {
        let (mut active, mut changes) = (estimates.to_vec(), vec![None; estimates.len()]);
        for _ in 0..MAX_ROUNDS {
            let sums = pass(&active)?;
            let mut sums = sums.chunks_exact(self.penalties.len() + 1);
            active.retain_mut(|estimate| {
                let previous = &mut changes[estimate.target];
                let is_improving =
                    sums.next().is_some_and(|sums| self.correct(estimate, sums, previous));
                estimates[estimate.target].clone_from(estimate);
                is_improving
            });
            if active.is_empty() {
                break;
            }
        }
        Ok(())
    }

    /// Adds δ if it is smaller than the `previous` one. Says whether another round would gain.
    fn correct(
        &self,
        estimate: &mut Estimate,
        sums: &[DoubleDouble],
        previous: &mut Option<f64>,
    ) -> bool {
        let (Factorised { basis, factor, error, .. }, Estimate { coef, intercept, .. }) =
            (self.factorised, estimate);
        let (means, remainders) = (self.mean.values(), self.mean.remainders());
        let size = |values: &[f64]| {
            max_abs(&Vec::from_iter(values.iter().zip(factor.scales()).map(|(v, scale)| v * scale)))
        };
        let total =
            if self.settings.fit_intercept { sums[coef.len()] } else { DoubleDouble::default() };
        let right_side = |&j: &usize| {
            let centred = sums[j] - total * means[j] - total * remainders[j];
            (centred - DoubleDouble::product(self.penalties[j], coef[j])).rounded()
        };
        let mut delta: Vec<f64> = basis.iter().map(right_side).collect();
        factor.solve(&mut delta);
        let change = size(&delta);
        if previous.is_some_and(|previous| change >= previous)
            || delta.iter().any(|delta| !delta.is_finite())
        {
            return false;
        }
        basis.iter().zip(&delta).for_each(|(&j, delta)| coef[j] += delta);
        if self.settings.fit_intercept {
            let shift_at_mean: f64 =
                basis.iter().zip(&delta).map(|(&j, delta)| means[j] * delta).sum();
            *intercept += total.rounded() / self.mean.weight() - shift_at_mean;
        }
        *previous = Some(change);
        // What is left is about `error` times this change. It should be far below the last digit.
        change * error > 1e-4 * f64::EPSILON * size(&select(coef, basis))
    }
}

/// For one estimate after another: Σ wᵢrᵢxᵢⱼ for each column j, and last Σ wᵢrᵢ.
pub(super) fn residual_products(
    table: &Table,
    estimates: &[Estimate],
    monitor: &Monitor,
) -> Result<Vec<DoubleDouble>> {
    let Table { x, targets, weights } = table;
    let p = x.ncols();
    let tile_len = blocks::rows_for(1 << 13, p).next_multiple_of(8 * LANES);
    let block = |rows: Range<usize>, Estimate { target, coef, intercept }: &Estimate| {
        let (mut sums, mut scratch) = (vec![LaneSums::default(); p + 1], Vec::new());
        let ones = vec![1.0; tile_len.min(rows.len())];
        for rows in blocks::ranges(rows, tile_len) {
            let tile = x.block::<f64>(rows.clone(), 0..p, Order::ColumnMajor, &mut scratch);
            let (mut high, mut low) =
                residuals(tile, &targets[*target][rows.clone()], coef, *intercept);
            for (i, (high, low)) in rows.clone().zip(high.iter_mut().zip(&mut low)) {
                let weighted =
                    DoubleDouble { high: *high, low: *low }.normalised() * weights.get(i);
                (*high, *low) = (weighted.high, weighted.low);
            }
            let columns = tile.chunks_exact(rows.len()).chain([&ones[..rows.len()]]);
            columns.zip(&mut sums).for_each(|(column, sum)| sum.add_products(column, &high, &low));
        }
        monitor.poll()?;
        Ok(sums.iter().map(LaneSums::total).collect())
    };
    let merge = |a: Vec<DoubleDouble>, b: Vec<DoubleDouble>| {
        a.into_iter().zip(b).map(|(a, b)| a + b).collect()
    };
    let sums =
        |estimate| blocks::summarise(x.nrows(), 32 * tile_len, |rows| block(rows, estimate), merge);
    Ok(estimates.iter().map(sums).collect::<Result<Vec<_>>>()?.concat())
}

/// The high and low parts of y − b − Xβ, for a column-major `tile` of X.
pub(super) fn residuals(
    tile: &[f64],
    y: &[f64],
    coef: &[f64],
    intercept: f64,
) -> (Vec<f64>, Vec<f64>) {
    let start = y.iter().map(|&y| DoubleDouble::from(y) - DoubleDouble::from(intercept));
    let (mut high, mut low): (Vec<f64>, Vec<f64>) = start.map(|r| (r.high, r.low)).unzip();
    vectorized(
        #[inline(always)]
        || {
            for (column, &coef) in tile.chunks_exact(y.len()).zip(coef) {
                for ((high, low), &x) in high.iter_mut().zip(&mut low).zip(column) {
                    let r =
                        DoubleDouble { high: *high, low: *low } + DoubleDouble::product(x, -coef);
                    (*high, *low) = (r.high, r.low);
                }
            }
        },
    );
    (high, low)
}

/// Several independent sums, laid out so that one vector instruction serves them all.
#[derive(Clone, Copy, Default)]
struct LaneSums {
    high: [f64; LANES],
    low: [f64; LANES],
}

impl LaneSums {
    #[inline(always)]
    fn add(&mut self, lane: usize, x: f64, high: f64, low: f64) {
        let sum = DoubleDouble { high: self.high[lane], low: self.low[lane] }
            + DoubleDouble { high, low } * x;
        (self.high[lane], self.low[lane]) = (sum.high, sum.low);
    }

    fn add_products(&mut self, x: &[f64], high: &[f64], low: &[f64]) {
        vectorized(
            #[inline(always)]
            || {
                let mut sums = *self;
                let [(x, x_rest), (high, high_rest), (low, low_rest)] =
                    [x, high, low].map(<[f64]>::as_chunks::<LANES>);
                for (x, (high, low)) in x.iter().zip(high.iter().zip(low)) {
                    for lane in 0..LANES {
                        sums.add(lane, x[lane], high[lane], low[lane]);
                    }
                }
                *self = sums;
                for (&x, (&high, &low)) in x_rest.iter().zip(high_rest.iter().zip(low_rest)) {
                    self.add(0, x, high, low);
                }
            },
        );
    }

    fn total(&self) -> DoubleDouble {
        let lanes = self.high.iter().zip(self.low).map(|(&high, low)| DoubleDouble { high, low });
        lanes.fold(DoubleDouble::default(), |sum, lane| sum + lane)
    }
}
