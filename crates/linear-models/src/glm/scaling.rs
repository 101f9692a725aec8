//! A numeric target in a unit of its own, so that the solver's tolerance and steps suit any units.
//!
//! Dividing y and μ by c multiplies a Tweedie loss by cᵖ⁻², up to a constant. The solver sees that
//! loss, with the penalty scaled alike, and measures z from the best constant. So θ = 0 is the null model.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tuidao_core::loss::{Link, Loss, Tweedie};
use tuidao_core::matrix::Matrix;
use tuidao_core::moments::Table;
use tuidao_core::simd::exp;
use tuidao_core::stream::{ColumnSummary, Merge};
use tuidao_core::{Error, Monitor, Result, Weights, blocks, memory};

use crate::affine::Affine;

/// Sums over the targets y and the offsets o of the rows that have weight.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct TargetStats {
    /// Σw and Σw|y|. Then Σwy·e^((1 − p)o) and Σw·e^((2 − p)o), whose ratio is the best constant
    /// under the log link.
    sums: [f64; 4],
    /// Under the identity link: the moments of y − o, and the least o.
    differences: ColumnSummary,
    min_offset: Option<f64>,
}

impl TargetStats {
    /// Fails on a target that the loss does not take.
    pub fn of(
        loss: Tweedie,
        (y, offsets): (&[f64], Option<&[f64]>),
        weights: &Weights,
        monitor: &Monitor,
    ) -> Result<Self> {
        let offset = |i: usize| offsets.map_or(0.0, |offsets| offsets[i]);
        let block = |rows: Range<usize>| {
            let mut sums = [0.0; 4];
            for i in rows.filter(|&i| weights.get(i) > 0.0) {
                let refuse =
                    |rule| Error::input(format!("y has {}", y[i])).at_row(i).with_remedy(rule);
                loss.check_target(y[i]).map_err(refuse)?;
                let mut factors = [1.0; 2];
                if offsets.is_some() && loss.link == Link::Exponential {
                    factors = [1.0, 2.0].map(|k| exp((k - loss.power) * offset(i)));
                    if !(factors[0] + factors[1] + exp(offset(i))).is_finite() {
                        return Err(Link::offset_overflow().at_row(i));
                    }
                }
                let terms = [1.0, y[i].abs(), y[i] * factors[0], factors[1]];
                sums = add(sums, terms.map(|term| weights.get(i) * term));
            }
            Ok(sums)
        };
        let mut stats =
            Self { sums: blocks::summarise(y.len(), 1 << 14, block, add)?, ..Self::default() };
        if loss.link == Link::Identity {
            let differences = memory::collect((0..y.len()).map(|i| y[i] - offset(i)))?;
            let column = Matrix::from_columns(&differences, y.len(), 1)?;
            stats.differences = ColumnSummary::of(&Table::new(&column, weights), monitor)?;
            stats.min_offset =
                (0..y.len()).filter(|&i| weights.get(i) > 0.0).map(offset).reduce(f64::min);
        }
        Ok(stats)
    }
}

fn add(a: [f64; 4], b: [f64; 4]) -> [f64; 4] {
    std::array::from_fn(|k| a[k] + b[k])
}

impl Merge for TargetStats {
    fn merge(&mut self, later: Self) -> Result<()> {
        self.sums = add(self.sums, later.sums);
        self.min_offset = self.min_offset.into_iter().chain(later.min_offset).reduce(f64::min);
        self.differences.merge(&later.differences)
    }
}

/// A loss, with the change of units under which it is solved.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct ScaledTweedie {
    pub loss: Tweedie,
    /// The solver's target is (y − origin)/unit. Only squared error allows an origin.
    origin: f64,
    unit: f64,
    /// The score, without offsets, that the solver's 0 stands for.
    intercept: f64,
}

impl ScaledTweedie {
    /// Fails if no constant mean suits the targets.
    pub fn new(loss: Tweedie, stats: &TargetStats, fit_intercept: bool) -> Result<Self> {
        let [weight, absolute, numerator, denominator] = stats.sums;
        if !stats.sums.iter().all(|sum| sum.is_finite()) {
            return Err(Error::overflow());
        }
        let (mut origin, mut unit) = (0.0, absolute / weight);
        if !loss.is_squared_error() && numerator <= 0.0 {
            let problem = if absolute == 0.0 { "y is all zero" } else { "y has no positive mean" };
            return Err(Error::input(format!("{problem}, so the estimate does not exist"))
                .with_remedy("this model's means are positive"));
        }
        let best = if loss.link == Link::Exponential {
            numerator.ln() - denominator.ln()
        } else {
            let moments = stats.differences.moments()?;
            let (mean, min_offset) = (moments.mean.values()[0], stats.min_offset.unwrap_or(0.0));
            if loss.is_squared_error() {
                origin = if fit_intercept { mean } else { 0.0 };
                let spread = moments.variances()[0].sqrt().hypot(mean - origin);
                unit = if spread > 0.0 { spread } else { 1.0 };
                mean
            } else if !fit_intercept && min_offset <= 0.0 {
                let problem = "must be true under the identity link, unless the power is 0";
                return Err(Error::parameter("fit_intercept", problem));
            } else {
                // Every row must start with a positive mean.
                if mean + min_offset > 0.0 { mean } else { unit - min_offset }
            }
        };
        Ok(Self { loss, origin, unit, intercept: if fit_intercept { best } else { 0.0 } })
    }

    /// The size of the solver's unit of z.
    fn score_unit(&self) -> f64 {
        if self.loss.link == Link::Identity { self.unit } else { 1.0 }
    }

    /// The strengths of the L1 and the L2 penalty in the solver's units.
    pub fn penalties(&self, l1: f64, l2: f64) -> [f64; 2] {
        let per_slope = self.score_unit() / self.unit.powf(2.0 - self.loss.power);
        [l1 * per_slope, l2 * per_slope * self.score_unit()]
    }

    /// The targets in the solver's units. Adds the offsets and the null model to the `scores`.
    #[inline(always)]
    pub fn prepare(&self, y: &[f64], offsets: Option<&[f64]>, scores: &mut [f64]) -> Vec<f64> {
        let null = match self.loss.link {
            Link::Identity => (self.intercept - self.origin) / self.unit,
            _ => self.intercept - self.unit.ln(),
        };
        scores.iter_mut().for_each(|z| *z += null);
        let per_offset = self.score_unit().recip();
        scores.iter_mut().zip(offsets.unwrap_or_default()).for_each(|(z, o)| *z += o * per_offset);
        y.iter().map(|y| (y - self.origin) / self.unit).collect()
    }

    /// A constant to add to the loss. The loss's terms can cancel, and a line search judges rounding
    /// error by the size of the value, so this makes the value at least as large as they are.
    pub fn headroom(&self) -> f64 {
        16.0 + 4.0 * self.loss.value(1.0, self.loss.link.score_of(1.0)).abs()
    }

    /// A score of the model as one of the solver.
    pub fn to_solver(self, score: &Affine) -> Affine {
        Affine::constant(&score.centre, -self.intercept / self.score_unit())
            .plus(self.score_unit().recip(), score)
    }

    /// A score of the solver as one of the model.
    pub fn to_model(self, score: &Affine) -> Affine {
        Affine::constant(&score.centre, self.intercept).plus(self.score_unit(), score)
    }
}
