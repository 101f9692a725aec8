//! The penalised mean loss of a generalised linear model, as a function of the design's θ.

use tuidao_core::Result;
use tuidao_core::linalg::faer::Mat;
use tuidao_core::linalg::unpack_lower;
use tuidao_core::loss::{Link, Logistic, Loss};
use tuidao_core::optimize::Objective;

use super::backend::GlmBackend;
use super::hessian::CurvatureQuery;
use super::in_memory::{DataStats, n_scores};
use super::settings::SolverSettings;
use crate::design::Design;
use crate::penalty::{Penalty, penalty_unit};

/// A value of θ above this shows that its feature's scale was set by rows that no longer matter.
const OUT_OF_SCALE: f64 = 1e3;

#[derive(Clone)]
pub(crate) struct PenalisedLoss<'a> {
    pub design: Design,
    pub backend: GlmBackend<'a>,
    pub stats: DataStats,
    /// The penalty on each value of a group of θ.
    pub penalties: Vec<Penalty>,
    pub n_scores: usize,
    /// What Newton's trust region adds to the Hessian's diagonal.
    pub damping: f64,
    /// Whether some slope has no penalty, so that there may be no minimum.
    pub has_free_slope: bool,
}

/// The L2 penalty in the units of the input.
pub(crate) struct InputPenalty {
    /// Its strength on each βⱼ.
    pub l2: Vec<f64>,
    /// Each feature's [`penalty_unit`].
    pub units: Vec<f64>,
}

impl InputPenalty {
    pub fn new(settings: &SolverSettings, stats: &DataStats) -> Self {
        let units: Vec<f64> = stats
            .moments
            .variances()
            .iter()
            .map(|&v| penalty_unit(settings.standardize, v))
            .collect();
        let l2 = |(j, unit): (usize, &f64)| settings.l2 * settings.penalty_factor(j) * unit * unit;
        Self { l2: units.iter().enumerate().map(l2).collect(), units }
    }
}

/// The best θ with no slopes, or for classes with offsets one near it.
pub(crate) struct NullModel {
    pub theta: Vec<f64>,
    /// Its loss, where that has a closed form.
    pub loss: Option<f64>,
}

impl<'a> PenalisedLoss<'a> {
    pub fn new(settings: &SolverSettings, backend: GlmBackend<'a>) -> Result<Self> {
        let stats = backend.stats()?;
        let InputPenalty { l2, units } = InputPenalty::new(settings, &stats);
        let design = Design::new(&stats.moments, settings.fit_intercept, &l2);
        let penalty = |(j, inverse): (usize, &f64)| Penalty {
            l1: settings.l1 * settings.penalty_factor(j) * units[j] * inverse,
            l2: l2[j] * inverse * inverse,
            positive: false,
        };
        let of_slopes = design.inverse_scales[..l2.len()].iter().enumerate().map(penalty);
        let penalties = of_slopes.chain([Penalty::default()]).collect();
        let n_scores = n_scores(stats.class_totals.len());
        let has_free_slope = settings.has_free_slope();
        Ok(Self { design, backend, stats, penalties, n_scores, damping: 0.0, has_free_slope })
    }

    /// Its intercepts are the link of each class's share of the weight.
    pub fn null_model(&self) -> NullModel {
        let DataStats { total_weight, class_totals, has_offsets, .. } = &self.stats;
        let (width, mut theta) = (self.design.width(), vec![0.0; self.len()]);
        if class_totals.is_empty() {
            return NullModel { theta, loss: None };
        } else if self.design.inverse_scales[width - 1] == 0.0 {
            return NullModel {
                theta,
                loss: (!has_offsets).then(|| (class_totals.len() as f64).ln()),
            };
        }
        let shares: Vec<f64> = class_totals.iter().map(|total| total / total_weight).collect();
        let mut intercepts: Vec<f64> = match shares[..] {
            // The smaller share keeps its digits, where 1 minus the larger may round to 0.
            [first, second] if first < second => vec![-Logistic.link().score_of(first)],
            [_, second] => vec![Logistic.link().score_of(second)],
            _ => shares.iter().map(|&share| Link::Softmax.score_of(share)).collect(),
        };
        remove_common_part(&mut intercepts, 1);
        theta
            .chunks_mut(width)
            .zip(intercepts)
            .for_each(|(group, intercept)| group[width - 1] = intercept);
        NullModel {
            theta,
            loss: (!has_offsets).then(|| shares.iter().map(|share| -share * share.ln()).sum()),
        }
    }

    /// The length of θ.
    pub fn len(&self) -> usize {
        self.n_scores * self.design.width()
    }

    /// The penalty on each value of θ.
    pub fn all_penalties(&self) -> impl Iterator<Item = &Penalty> {
        self.penalties.iter().cycle()
    }

    /// Standardises anew, on the rows that still have curvature, each feature whose θ is out of
    /// scale, and restates `theta`. Returns whether there was one.
    ///
    /// One outlier, such as 999999999 for "unknown", squeezes a feature's other values together.
    /// Once that row is fitted with near certainty it has no curvature, and on the other rows the
    /// feature looks like a copy of the intercept.
    pub fn restandardise(&mut self, theta: &mut Vec<f64>) -> Result<bool> {
        let (old, width) = (self.design.clone(), self.design.width());
        let is_out =
            |&j: &usize| theta[j..].iter().step_by(width).any(|theta| theta.abs() > OUT_OF_SCALE);
        let features: Vec<usize> = (0..width - 1).filter(is_out).collect();
        if features.is_empty() {
            return Ok(false);
        }
        self.evaluate(theta, &mut theta.clone())?;
        let moments = self.backend.hessian_weighted_moments(&old)?;
        let l2: Vec<f64> = self
            .penalties
            .iter()
            .zip(&old.inverse_scales[..width - 1])
            .map(|(penalty, inverse)| penalty.l2 / inverse / inverse)
            .collect();
        let rescaled = Design::new(&moments, old.inverse_scales[width - 1] > 0.0, &l2);
        for j in features {
            self.design.copy_column(j, &rescaled);
            let (ratio, penalty) =
                (rescaled.inverse_scales[j] / old.inverse_scales[j], self.penalties[j]);
            self.penalties[j] =
                Penalty { l1: penalty.l1 * ratio, l2: penalty.l2 * ratio * ratio, ..penalty };
        }
        *theta = theta
            .chunks(width)
            .flat_map(|group| self.design.theta_of(&old.function(group)))
            .collect();
        Ok(true)
    }

    /// The lower triangle of the Hessian on the given columns of each score, one score after another.
    pub fn hessian(&self, columns: &[Vec<usize>]) -> Result<Mat<f64>> {
        let packed =
            self.backend.curvature_sum(&self.design, CurvatureQuery::Hessian(columns.to_vec()))?;
        Ok(self.penalised(&packed, &columns.concat()))
    }

    /// The lower triangle of each score's diagonal block, as a preconditioner needs it.
    pub fn preconditioner_blocks(&self) -> Result<Vec<Mat<f64>>> {
        let (packed, all) = (
            self.backend.curvature_sum(&self.design, CurvatureQuery::Blocks)?,
            Vec::from_iter(0..self.design.width()),
        );
        Ok(packed
            .chunks(packed.len() / self.n_scores)
            .map(|block| self.penalised(block, &all))
            .collect())
    }

    /// Adds the L2 penalty, which curves along the diagonal alone.
    fn penalised(&self, packed: &[f64], columns: &[usize]) -> Mat<f64> {
        let mut hessian = unpack_lower(packed, columns.len());
        columns
            .iter()
            .enumerate()
            .for_each(|(at, &j)| hessian[(at, at)] += self.penalties[j].l2 + self.damping);
        hessian
    }

    /// The diagonal of the Hessian.
    pub fn diagonal(&self) -> Result<Vec<f64>> {
        let sums = self.backend.curvature_sum(&self.design, CurvatureQuery::Diagonal)?;
        Ok(sums
            .iter()
            .zip(self.all_penalties())
            .map(|(sum, penalty)| sum + penalty.l2 + self.damping)
            .collect())
    }

    /// Writes Hv in one pass, with no H.
    pub fn multiply(&self, v: &[f64], out: &mut [f64]) -> Result<()> {
        out.copy_from_slice(
            &self.backend.curvature_sum(&self.design, CurvatureQuery::Product(v.to_vec()))?,
        );
        for ((out, v), penalty) in out.iter_mut().zip(v).zip(self.all_penalties()) {
            *out += (penalty.l2 + self.damping) * v;
        }
        Ok(())
    }
}

impl Objective for PenalisedLoss<'_> {
    /// The gradient leaves out the L1 penalty.
    fn evaluate(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let evaluation = self.backend.evaluate(&self.design, theta)?;
        let mut value = evaluation.loss;
        gradient.copy_from_slice(&evaluation.gradient);
        for ((gradient, &theta), penalty) in
            gradient.iter_mut().zip(theta).zip(self.all_penalties())
        {
            value += penalty.value(theta);
            *gradient += penalty.l2 * theta;
        }
        Ok(value)
    }
}

/// Makes the groups of `width` values sum to zero, if there are several.
pub(crate) fn remove_common_part(v: &mut [f64], width: usize) {
    let k = v.len() / width;
    for j in (0..width).take_while(|_| k > 1) {
        let mean = v[j..].iter().step_by(width).sum::<f64>() / k as f64;
        v[j..].iter_mut().step_by(width).for_each(|v| *v -= mean);
    }
}
