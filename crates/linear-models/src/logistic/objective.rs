//! The penalised mean loss of logistic regression, as a function of the design's θ.

use tuidao_core::linalg::faer::Mat;
use tuidao_core::linalg::unpack_lower;
use tuidao_core::optimize::Objective;

use super::hessian::Sum;
use super::rows::{Census, Rows};
use crate::Result;
use crate::design::Design;
use crate::lasso::coordinate::Penalty;

/// A value of θ above this shows that its feature's scale was set by rows that no longer matter.
const OUT_OF_SCALE: f64 = 1e3;

#[derive(Clone)]
pub(super) struct Likelihood<'a> {
    pub design: Design,
    pub rows: Rows<'a>,
    pub census: Census,
    /// The penalty on each value of a group of θ.
    pub penalties: Vec<Penalty>,
    pub n_scores: usize,
    /// What Newton's trust region adds to the Hessian's diagonal.
    pub damping: f64,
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
        let moments = self.rows.doubtful_moments(&old)?;
        let l2: Vec<f64> = self
            .penalties
            .iter()
            .zip(&old.gains[..width - 1])
            .map(|(penalty, gain)| penalty.l2 / gain / gain)
            .collect();
        let focused = Design::new(&moments, old.gains[width - 1] > 0.0, &l2);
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

    /// The lower triangle of the Hessian on the given columns of each score, one score after another.
    pub fn hessian(&self, columns: &[Vec<usize>]) -> Result<Mat<f64>> {
        let packed = self.rows.sum(&self.design, Sum::Hessian(columns.to_vec()))?;
        Ok(self.penalised(&packed, &columns.concat()))
    }

    /// The lower triangle of each score's own block, roughly.
    pub fn rough_blocks(&self) -> Result<Vec<Mat<f64>>> {
        let (packed, all) =
            (self.rows.sum(&self.design, Sum::Blocks)?, Vec::from_iter(0..self.design.width()));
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
        let sums = self.rows.sum(&self.design, Sum::Diagonal)?;
        Ok(sums
            .iter()
            .zip(self.all_penalties())
            .map(|(sum, penalty)| sum + penalty.l2 + self.damping)
            .collect())
    }

    /// Writes Hv in one pass, with no H.
    pub fn multiply(&self, v: &[f64], out: &mut [f64]) -> Result<()> {
        out.copy_from_slice(&self.rows.sum(&self.design, Sum::Product(v.to_vec()))?);
        for ((out, v), penalty) in out.iter_mut().zip(v).zip(self.all_penalties()) {
            *out += (penalty.l2 + self.damping) * v;
        }
        Ok(())
    }
}

impl Objective for Likelihood<'_> {
    /// The gradient leaves out the L1 penalty.
    fn evaluate(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let sums = self.rows.evaluate(&self.design, theta)?;
        let mut value = sums[theta.len()];
        gradient.copy_from_slice(&sums[..theta.len()]);
        for ((gradient, &theta), penalty) in
            gradient.iter_mut().zip(theta).zip(self.all_penalties())
        {
            value += penalty.value(theta);
            *gradient += penalty.l2 * theta;
        }
        Ok(value)
    }
}
