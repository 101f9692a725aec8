//! A fitted PCA.

use serde::{Deserialize, Serialize};
use tuidao_core::matrix::{Missing, SparseVector};
use tuidao_core::memory;
use tuidao_core::model::{
    Evaluate, check_outputs, fill_by_any_rows, fill_by_rows, to_dmatrix, with_scratch,
};
use tuidao_core::moments::Centre;
use tuidao_core::prelude::*;
use tuidao_core::settings::SavedSettings;
use tuidao_core::simd::{add_scaled, dot, vectorized};
use tuidao_core::storage::format1::decode;
use tuidao_core::storage::{Valid, Validate, array, ensure, ensure_finite};

use crate::projection::{
    LazyProjection, ROWS_AT_ONCE, SparseProjection, with_fixed_signs, write_dots,
};
use crate::spectrum::{Axes, Columns};
use crate::{Error, Result, format1};

/// A difference below this share of its terms has lost five digits.
const CANCELLED: f64 = 1e-5;

/// The principal components of a table.
///
/// Variances have the divisor Σw − 1, as weights count rows. Weights that add up to less than the
/// number of rows n are first scaled to add up to n, so their scale does not matter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PcaModel(Valid<Record>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Record {
    settings: SavedSettings,
    schema: Schema,
    #[serde(with = "array")]
    mean: Vec<f64>,
    /// What rounding dropped from each mean.
    #[serde(with = "array")]
    mean_remainder: Vec<f64>,
    #[serde(with = "array")]
    scales: Vec<f64>,
    /// The variance of each feature, after scaling.
    #[serde(with = "array")]
    feature_variances: Vec<f64>,
    /// One component after another.
    #[serde(with = "array")]
    components: Vec<f64>,
    #[serde(with = "array")]
    variances: Vec<f64>,
    noise_variance: f64,
    total_weight: f64,
    /// What each sum of squares was divided by.
    divisor: f64,
    whiten: bool,
    #[serde(skip)]
    projection: LazyProjection,
}

impl Validate for Record {
    fn validate(&self) -> Result<(), String> {
        let (p, k) = (self.schema.n_columns(), self.variances.len());
        ensure((1..=p).contains(&k), "it has no components, or more than columns")?;
        ensure_finite("means", &self.mean, p)?;
        ensure_finite("means", &self.mean_remainder, p)?;
        ensure_finite("scales", &self.scales, p)?;
        ensure_finite("variances", &self.feature_variances, p)?;
        ensure_finite("components", &self.components, k * p)?;
        ensure_finite("variances", &self.variances, k)?;
        ensure_finite("totals", &[self.noise_variance, self.total_weight, self.divisor], 3)?;
        let mut variances = self.variances.iter().chain(&self.feature_variances);
        ensure(
            variances.all(|&v| v >= 0.0) && self.scales.iter().all(|&s| s > 0.0),
            "it has a negative spread",
        )
    }
}

impl PcaModel {
    pub(crate) fn new(
        settings: SavedSettings,
        schema: Schema,
        columns: &Columns,
        axes: Axes,
        possible: usize,
        divisor: f64,
        whiten: bool,
    ) -> Result<Self> {
        let (mean, k) = (&columns.moments.mean, axes.squares.len());
        let components = with_fixed_signs(&axes.vectors)?;
        let fitted = Record {
            settings,
            schema,
            mean: mean.values(),
            mean_remainder: mean.remainders(),
            scales: columns.scales.clone(),
            feature_variances: columns
                .lengths
                .iter()
                .map(|length| length * length / divisor)
                .collect(),
            components,
            variances: axes.squares.iter().map(|squares| squares / divisor).collect(),
            noise_variance: axes.left / divisor / (possible - k).max(1) as f64,
            total_weight: mean.weight(),
            divisor,
            whiten,
            projection: Default::default(),
        };
        Valid::fitted(fitted).map(Self)
    }

    /// The number of components that were kept.
    pub fn n_components(&self) -> usize {
        self.0.variances.len()
    }

    /// The loadings as unit vectors: a row for each component, whose largest entry is positive.
    pub fn components(&self) -> DMatrix<f64> {
        DMatrix::from_row_slice(self.n_components(), self.n_features(), &self.0.components)
    }

    /// The loadings as correlations: of each component's scores (a row) with each feature (a column).
    pub fn correlations(&self) -> DMatrix<f64> {
        let Record { variances, feature_variances, .. } = &*self.0;
        self.components().map_with_location(|k, j, entry| match feature_variances[j].sqrt() {
            0.0 => 0.0,
            spread => entry * variances[k].sqrt() / spread,
        })
    }

    /// The variance along each component.
    pub fn explained_variance(&self) -> &[f64] {
        &self.0.variances
    }

    /// Each component's share of the total variance; 0 if there is none.
    pub fn explained_variance_ratio(&self) -> Vec<f64> {
        let total = self.0.feature_variances.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        self.0.variances.iter().map(|variance| variance / total).collect()
    }

    /// The share of the total variance in the first component, the first two, and so on.
    pub fn cumulative_variance_ratio(&self) -> Vec<f64> {
        let running = |sum: &mut f64, ratio| {
            *sum += ratio;
            Some(sum.min(1.0))
        };
        self.explained_variance_ratio().into_iter().scan(0.0, running).collect()
    }

    /// The singular values of the centred table.
    pub fn singular_values(&self) -> Vec<f64> {
        self.0.variances.iter().map(|variance| (variance * self.0.divisor).sqrt()).collect()
    }

    /// The mean variance along the components that were not kept.
    pub fn noise_variance(&self) -> f64 {
        self.0.noise_variance
    }

    /// The mean of each feature.
    pub fn mean(&self) -> &[f64] {
        &self.0.mean
    }

    /// What rounding dropped from each mean. It is subtracted after the mean.
    #[doc(hidden)]
    pub fn mean_remainder(&self) -> &[f64] {
        &self.0.mean_remainder
    }

    /// What each feature is divided by: its standard deviation if standardised, else 1.
    pub fn scales(&self) -> &[f64] {
        &self.0.scales
    }

    /// Σw over the rows of the fit.
    pub fn total_weight(&self) -> f64 {
        self.0.total_weight
    }

    /// Whether the scores are scaled to variance 1. A component with no variance then scores 0.
    pub fn whitens(&self) -> bool {
        self.0.whiten
    }

    /// The rows that have the given `scores`, in the units of the input.
    ///
    /// Fails unless `scores` is finite, with a column for each component.
    pub fn inverse_transform(&self, scores: impl AsMatrix) -> Result<DMatrix<f64>> {
        let (scores, p, k) = (scores.as_matrix()?, self.n_features(), self.n_components());
        if scores.ncols() != k {
            return Err(Error::input(format!(
                "the scores have {} columns, but the model has {k} components",
                scores.ncols()
            )));
        }
        let Record { mean, mean_remainder, scales, variances, whiten, .. } = &*self.0;
        let mut out = memory::zeros(scores.nrows().saturating_mul(p))?;
        fill_by_rows(&scores, Missing::Refused, &mut out, |scores, out| {
            for (scores, out) in scores.chunks_exact(k).zip(out.chunks_exact_mut(p)) {
                for ((score, variance), axis) in scores.iter().zip(variances).zip(self.axes()) {
                    add_scaled(out, if *whiten { score * variance.sqrt() } else { *score }, axis);
                }
                out.iter_mut()
                    .enumerate()
                    .for_each(|(j, out)| *out = mean[j] + (mean_remainder[j] + *out * scales[j]));
            }
        })?;
        check_outputs(&out, p)?;
        to_dmatrix(out, p)
    }

    /// Each row's squared distance from its projection on the components, after any standardising.
    ///
    /// Fails if the columns of `x` differ from those of the fit, or it holds NaN or infinity.
    pub fn reconstruction_errors(&self, x: impl AsMatrix) -> Result<Vec<f64>> {
        let x = x.as_matrix_like(self.schema())?;
        self.schema().check_matches(&x)?;
        let mut errors = memory::zeros(x.nrows())?;
        let dense = |rows: &[f64], errors: &mut [f64]| {
            for (row, error) in rows.chunks_exact(x.ncols()).zip(errors) {
                *error = self.with_centred(row, |left| {
                    self.axes().for_each(|axis| add_scaled(left, -dot(axis, left), axis));
                    dot(left, left)
                });
            }
        };
        let Record { mean, scales, .. } = &*self.0;
        let square = |j: usize, value: f64| ((value - mean[j]) / scales[j]).powi(2);
        let of_zeros: f64 =
            (0..x.ncols()).take_while(|_| x.is_sparse()).map(|j| square(j, 0.0)).sum();
        // By Pythagoras, the error is the row's squared length less that of its scores. Where that
        // cancels, the row is read as dense.
        let sparse = |row: SparseVector, error: &mut [f64]| {
            let (projection, mut terms, mut length) = (self.projection()?, of_zeros, of_zeros);
            row.for_each(|j, x| {
                (terms, length) = (terms + square(j, x), length + square(j, x) - square(j, 0.0))
            });
            error[0] = with_scratch(self.n_components(), |scores| {
                projection.write_scores(row, scores);
                length - dot(scores, scores)
            });
            if error[0] < CANCELLED * terms {
                row.with_dense((x.ncols(), 0), false, |row| dense(row, error));
            }
            Ok(())
        };
        fill_by_any_rows(&x, Missing::Refused, &mut errors, dense, sparse)?;
        check_outputs(&errors, 1).map(|()| errors)
    }

    /// The covariance that the model implies, after any standardising: each component's variance
    /// along it, and [`noise_variance`](Self::noise_variance) in every other direction.
    pub fn covariance(&self) -> DMatrix<f64> {
        self.covariance_in(vec![0.0; self.n_features().pow(2)])
    }

    /// The same, but it fails if memory for the p × p entries runs out.
    pub fn try_covariance(&self) -> Result<DMatrix<f64>> {
        Ok(self.covariance_in(memory::zeros(self.n_features().saturating_pow(2))?))
    }

    fn covariance_in(&self, zeros: Vec<f64>) -> DMatrix<f64> {
        let (v, noise, p) = (self.components(), self.0.noise_variance, self.n_features());
        let stretched = v.map_with_location(|k, _, entry| entry * (self.0.variances[k] - noise));
        let mut covariance = DMatrix::from_vec(p, p, zeros);
        covariance.fill_diagonal(noise);
        covariance.gemm_tr(1.0, &v, &stretched, 1.0);
        covariance
    }

    /// The log density of each row under the normal distribution with that [`covariance`](Self::covariance).
    ///
    /// Fails if some direction has no variance, as there is then no density.
    pub fn log_likelihoods(&self, x: impl AsMatrix) -> Result<Vec<f64>> {
        let Record { variances, noise_variance, scales, whiten, .. } = &*self.0;
        let others = std::iter::repeat_n(noise_variance, self.n_features() - self.n_components());
        let log_volume = |(variance, scale): (&f64, &f64)| {
            (std::f64::consts::TAU * variance).ln() + 2.0 * scale.ln()
        };
        let constant: f64 = variances.iter().chain(others).zip(scales).map(log_volume).sum();
        if !constant.is_finite() {
            return Err(Error::input(
                "some direction has no variance, so rows have no density; keep fewer components",
            ));
        }
        let density = |(scores, error): (&[f64], f64)| {
            let along = scores
                .iter()
                .zip(variances)
                .map(|(z, variance)| z * z / if *whiten { 1.0 } else { *variance });
            let across = if *noise_variance > 0.0 { error / noise_variance } else { 0.0 };
            -0.5 * (constant + along.sum::<f64>() + across)
        };
        Ok(self
            .outputs(&x)?
            .chunks(variances.len())
            .zip(self.reconstruction_errors(&x)?)
            .map(density)
            .collect())
    }

    fn axes(&self) -> impl Iterator<Item = &[f64]> {
        self.0.components.chunks_exact(self.n_features())
    }

    fn whiten(&self, scores: &mut [f64]) {
        for (score, &variance) in scores.iter_mut().zip(&self.0.variances).filter(|_| self.0.whiten)
        {
            *score = if variance > 0.0 { *score / variance.sqrt() } else { 0.0 };
        }
    }

    fn centre(&self) -> Centre {
        let Record { mean, mean_remainder, scales, feature_variances, .. } = &*self.0;
        Centre::with_scales(mean.clone(), |j| feature_variances[j].sqrt() * scales[j])
            .with_remainders(mean_remainder)
    }

    fn projection(&self) -> Result<&SparseProjection> {
        let Record { components, scales, projection, .. } = &*self.0;
        let make = || SparseProjection::new(components, &self.centre(), |j| scales[j]);
        SparseProjection::get(projection, components.len(), make)
    }

    fn with_centred<R>(&self, rows: &[f64], work: impl FnOnce(&mut [f64]) -> R) -> R {
        let Record { mean, mean_remainder, scales, .. } = &*self.0;
        with_scratch(rows.len(), |centred| {
            vectorized(
                #[inline(always)]
                || {
                    for (out, row) in
                        centred.chunks_exact_mut(mean.len()).zip(rows.chunks_exact(mean.len()))
                    {
                        for ((out, x), ((mean, remainder), scale)) in
                            out.iter_mut().zip(row).zip(mean.iter().zip(mean_remainder).zip(scales))
                        {
                            *out = ((x - mean) - remainder) / scale;
                        }
                    }
                },
            );
            work(centred)
        })
    }
}

impl Evaluate for PcaModel {
    fn input_schema(&self) -> &Schema {
        &self.0.schema
    }

    fn n_outputs(&self) -> usize {
        self.n_components()
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        self.evaluate_rows(row, out);
    }

    fn evaluate_rows(&self, rows: &[f64], out: &mut [f64]) {
        let (p, k) = (self.n_features(), self.n_components());
        for (rows, out) in rows.chunks(ROWS_AT_ONCE * p).zip(out.chunks_mut(ROWS_AT_ONCE * k)) {
            self.with_centred(rows, |centred| write_dots(&self.0.components, centred, p, out));
            out.chunks_exact_mut(k).for_each(|scores| self.whiten(scores));
        }
    }

    fn evaluate_sparse_row(&self, row: SparseVector, out: &mut [f64]) -> Result<()> {
        self.projection()?.write_scores(row, out);
        self.whiten(out);
        Ok(())
    }
}

impl Transformer for PcaModel {
    fn output_schema(&self) -> Option<Schema> {
        None
    }
}

impl Stored for PcaModel {
    fn kind() -> String {
        "pca".into()
    }

    fn saved_settings(&self) -> &SavedSettings {
        &self.0.settings
    }

    fn from_format_1(payload: &mut &[u8]) -> Result<Self> {
        let old: format1::Pca = decode(payload)?;
        let record = Record {
            settings: SavedSettings::UNKNOWN,
            schema: old.schema.migrate()?,
            mean: old.mean,
            mean_remainder: old.mean_remainder,
            scales: old.scales,
            feature_variances: old.feature_variances,
            components: old.components,
            variances: old.variances,
            noise_variance: old.noise_variance,
            total_weight: old.total_weight,
            divisor: old.total_weight - 1.0,
            whiten: old.whiten,
            projection: Default::default(),
        };
        Valid::loaded(record).map(Self)
    }
}
