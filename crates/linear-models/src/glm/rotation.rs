//! Rotation to principal components, for columns that are collinear or nearly so.
//!
//! Their Hessian loses its smallest eigenvalues to rounding. But ‖β‖ does not change under rotation,
//! so with β = Vγ the same model is fitted on the columns XV. If V holds X's right singular vectors,
//! those columns are uncorrelated. Leaving out the ones that are only noise gives the least ‖β‖.

use serde::{Deserialize, Serialize};
use tuidao_core::linalg::faer::{Accum, Mat, MatMut, MatRef};
use tuidao_core::linalg::{
    self, Cholesky, Scatter, absorb_rows, as_rows, ensure_matrices, graded_svd,
};
use tuidao_core::matrix::{Matrix, Missing, Order};
use tuidao_core::model::fill_by_rows;
use tuidao_core::simd::dot;
use tuidao_core::stream::GramSource;
use tuidao_core::{Monitor, Result, memory};

use super::in_memory::DataStats;
use crate::affine::Affine;
use crate::design::Design;
use crate::double_double::DoubleDouble;
use crate::least_squares::noise_level;
use crate::vectors::subtract;

/// Newton's method copes with scaled columns whose smallest eigenvalue is above this.
const SAFE_EIGENVALUE: f64 = 1e-10;
/// Beyond this many features, the rotation would cost more than the fit.
const MAX_FEATURES: usize = 2048;
/// Rotated columns are dense. Those of a sparse table may take 128 MB.
const MAX_SPARSE_CELLS: usize = 1 << 24;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Rotation {
    /// One after another. Direction k turns γₖ into its part of β.
    directions: Vec<f64>,
    means: Vec<f64>,
    /// The directions are orthonormal in βⱼ·`units[j]`.
    units: Vec<f64>,
    fit_intercept: bool,
}

impl Rotation {
    /// Whether columns may need a rotation: the penalty `l2[j]`βⱼ²/2 is too weak to rule that out.
    pub fn may_be_needed(design: &Design, stats: &DataStats, l2: &[f64]) -> bool {
        let n_cells = stats.n_rows.saturating_mul(l2.len());
        if stats.stored_per_row.is_some() && n_cells > MAX_SPARSE_CELLS {
            return false;
        }
        let is_well_penalised = |(l2, &inverse): (&f64, &f64)| {
            inverse == 0.0 || l2 * inverse * inverse >= SAFE_EIGENVALUE
        };
        l2.len() <= MAX_FEATURES && !l2.iter().zip(&design.inverse_scales).all(is_well_penalised)
    }

    /// The rotation, if the columns are collinear. The penalty is the same on each βⱼ·`units[j]`.
    pub fn if_collinear(
        design: &Design,
        data: GramSource,
        l2: &[f64],
        units: &[f64],
        monitor: &Monitor,
    ) -> Result<Option<Self>> {
        let (p, inverse_scales, total) = (l2.len(), &design.inverse_scales, data.total_weight());
        let used: Vec<usize> = (0..p).filter(|&j| inverse_scales[j] > 0.0).collect();
        let Scatter { mean, matrix } = data.scatter(monitor)?;
        // R, its scaled copy, and the decomposition of three times that size.
        ensure_matrices(5, p, p)?;
        let means = mean.values();
        let offsets: Vec<f64> =
            means.iter().zip(&design.centre).map(|(m, c)| total.sqrt() * (m - c)).collect();
        let entry = |i: usize, j: usize| {
            matrix[(i, j)] + offsets[i] * offsets[j] + if i == j { total * l2[j] } else { 0.0 }
        };
        let factor = Cholesky::new(
            Mat::from_fn(used.len(), used.len(), |i, j| entry(used[i], used[j])),
            monitor,
        )?;
        if factor.is_some_and(|factor| factor.smallest_eigenvalue() >= SAFE_EIGENVALUE) {
            return Ok(None);
        }

        let mut r = data.factor(monitor)?;
        absorb_rows(&mut r, as_rows(&offsets, p));
        let svd = graded_svd(Mat::from_fn(p, p, |i, j| r[(i, j)] / units[j]).as_ref(), monitor)?;
        let noise = |j: usize| {
            noise_level(r.col(j).norm_l2(), total.sqrt() * means[j], data.rounding_error_factor())
                / units[j]
        };
        let noise: Vec<f64> = (0..p).map(noise).collect();
        let is_signal = |&k: &usize| {
            svd.values[k] > (0..p).map(|j| svd.vectors[(j, k)].abs() * noise[j]).sum::<f64>()
        };
        let direction = |k| svd.vectors.col_as_slice(k).iter().zip(units).map(|(v, unit)| v / unit);
        let directions = (0..p).filter(is_signal).flat_map(direction).collect();
        Ok(Some(Self {
            directions,
            means,
            units: units.to_vec(),
            fit_intercept: inverse_scales[p] > 0.0,
        }))
    }

    /// A column for each direction.
    fn directions(&self) -> MatRef<'_, f64> {
        as_rows(&self.directions, self.means.len()).transpose()
    }

    /// The rotated columns, which are centred if there is an intercept.
    pub fn apply(&self, x: &Matrix, monitor: &Monitor) -> Result<Matrix<'static>> {
        let (p, kept) = self.directions().shape();
        let offset = |k| {
            if self.fit_intercept {
                0.0
            } else {
                DoubleDouble::dot(&self.means, &self.directions[k * p..][..p]).rounded()
            }
        };
        let offsets: Vec<f64> = (0..kept).map(offset).collect();
        let mut values = memory::with_capacity(x.nrows().saturating_mul(kept))?;
        (0..x.nrows()).for_each(|_| values.extend_from_slice(&offsets));
        fill_by_rows(x, Missing::Refused, &mut values, |rows, out| {
            let mut centred = rows.to_vec();
            subtract(&mut centred, &self.means, Order::RowMajor);
            let out = MatMut::from_row_major_slice_mut(out, rows.len() / p, kept);
            linalg::multiply(out, Accum::Add, as_rows(&centred, p), self.directions());
        })?;
        monitor.poll()?;
        Matrix::new(values, x.nrows(), kept, Order::RowMajor)
    }

    /// A function of the input, as a function of the rotated columns.
    pub fn restate(&self, score: &Affine) -> Affine {
        let weighted: Vec<f64> =
            score.coef.iter().zip(&self.units).map(|(beta, unit)| beta * unit * unit).collect();
        let coef: Vec<f64> = self
            .directions
            .chunks(weighted.len())
            .map(|direction| dot(direction, &weighted))
            .collect();
        let intercept = if self.fit_intercept { score.at(&self.means) } else { 0.0 };
        Affine::through(&vec![0.0; coef.len()], intercept, coef)
    }

    /// A function of the rotated columns, as a function of the input.
    pub fn undo(&self, rotated: &Affine) -> Affine {
        let slope = |j| {
            rotated
                .coef
                .iter()
                .enumerate()
                .map(|(k, gamma)| self.directions()[(j, k)] * gamma)
                .sum()
        };
        let coef = (0..self.means.len()).map(slope).collect();
        if self.fit_intercept {
            Affine::through(&self.means, rotated.intercept, coef)
        } else {
            Affine::through_origin(&self.means, coef)
        }
    }
}
