//! The truncated singular value decomposition: PCA without the centring.
//!
//! X ≈ UΣVᵀ with the k largest singular values is the nearest matrix of rank k (Eckart and Young). V
//! holds the leading eigenvectors of XᵀX, and a row's scores are xᵀV. On TF-IDF rows this is latent
//! semantic analysis.

use serde::{Deserialize, Serialize};
use tuidao_core::matrix::{Missing, SparseVector};
use tuidao_core::model::{Evaluate, check_outputs, fill_by_rows, to_dmatrix};
use tuidao_core::moments::{Centre, Moments, Table};
use tuidao_core::prelude::*;
use tuidao_core::settings::{SavedSettings, Settings};
use tuidao_core::simd::{add_scaled, dot};
use tuidao_core::storage::{Valid, Validate, array, ensure, ensure_finite};
use tuidao_core::stream::GramSource;
use tuidao_core::{check, memory, setters};

use crate::deflation::LEVEL;
use crate::projection::{LazyProjection, SparseProjection, with_fixed_signs};
use crate::solve::solve;
use crate::spectrum::{Options, Wanted};
use crate::{Error, Result};

/// The leading singular vectors of a table, which may be sparse. They are exact, and need no seed.
///
/// ```
/// use tuidao_pca::{TruncatedSvd, prelude::*};
///
/// let x = Matrix::from_csr(&[0, 1, 2, 3], &[0u32, 0, 2], &[3.0, 4.0, 1.0], 3, 3)?;
/// let svd = TruncatedSvd::new().n_components(1).fit(&x)?;
/// assert!((svd.singular_values()[0] - 5.0).abs() < 1e-12);
/// assert!((svd.transform(&x)?[1] - 4.0).abs() < 1e-12);
/// # Ok::<(), tuidao_pca::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TruncatedSvd {
    n_components: usize,
    #[serde(skip)]
    monitor: Monitor,
}

impl Default for TruncatedSvd {
    fn default() -> Self {
        Self { n_components: 2, monitor: Monitor::default() }
    }
}

impl Settings for TruncatedSvd {
    const ESTIMATOR: &str = "TruncatedSVD";
}

impl TruncatedSvd {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// How many components to keep, up to the number of columns. Default: 2.
        n_components: usize,
        /// A callback that can cancel the fit.
        monitor: Monitor,
    }
}

impl FitUnsupervised for TruncatedSvd {
    type Model = TruncatedSvdModel;

    fn fit_checked(&self, x: &Matrix, weights: &Weights) -> Result<TruncatedSvdModel> {
        let (count, p, table) = (self.n_components, x.ncols(), Table::new(x, weights));
        let rule = format!("from 1 to the {p} feature(s) (n_features={p})");
        check::require("n_components", count, (1..=p).contains(&count), &rule)?;
        let data = GramSource::InMemory(&table);
        let (schema, possible) = (data.schema()?, p.min(weights.n_positive()));
        let options = Options { centres: false, standardize: false, monitor: &self.monitor };
        let (columns, axes) = solve(options, data, Wanted { count, share: None, possible })?;
        let components = with_fixed_signs(&axes.vectors)?;
        let record = |components: Vec<f64>, squares: &[f64], variances: Vec<f64>| {
            let record = Record {
                settings: SavedSettings::of(self),
                schema: schema.clone(),
                components,
                singular_values: squares.iter().map(|squares| squares.sqrt()).collect(),
                variances,
                total_variance: columns.moments.variances().iter().sum(),
                projection: Default::default(),
            };
            Valid::fitted(record).map(TruncatedSvdModel)
        };

        // Scores have the squares σ², of which their mean takes Σw(μᵀv)². That difference cancels where the
        // mean takes most, and a σ far below the first has fewer digits. Such scores are computed.
        let (squares, axis) = (&axes.squares, |k: usize| &components[k * p..][..p]);
        let centred = |k: usize| squares[k] - dot(&columns.offset_row, axis(k)).powi(2);
        let mut variances = Vec::from_iter((0..count).map(|k| centred(k) / weights.total()));
        let is_sound = |k: usize| centred(k) > (0.5 * squares[k]).max(LEVEL * squares[0]);
        let unsound = Vec::from_iter((0..count).filter(|&k| !is_sound(k)));
        if !unsound.is_empty() {
            let mut part = memory::with_capacity(unsound.len() * p)?;
            unsound.iter().for_each(|&k| part.extend_from_slice(axis(k)));
            let zeros = vec![0.0; unsound.len()];
            let scores = record(part, &zeros, zeros.clone())?.transform_to_matrix(x)?;
            let moments = Moments::unchecked(&Table::new(&scores, weights), &self.monitor)?;
            unsound.iter().zip(moments.variances()).for_each(|(&k, found)| variances[k] = found);
        }
        record(components, squares, variances)
    }
}

/// A fitted [`TruncatedSvd`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TruncatedSvdModel(Valid<Record>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Record {
    settings: SavedSettings,
    schema: Schema,
    /// One component after another.
    #[serde(with = "array")]
    components: Vec<f64>,
    #[serde(with = "array")]
    singular_values: Vec<f64>,
    /// That of each component's scores.
    #[serde(with = "array")]
    variances: Vec<f64>,
    total_variance: f64,
    #[serde(skip)]
    projection: LazyProjection,
}

impl Validate for Record {
    fn validate(&self) -> Result<(), String> {
        let (p, k) = (self.schema.n_columns(), self.singular_values.len());
        ensure((1..=p).contains(&k), "it has no components, or more than columns")?;
        ensure_finite("components", &self.components, k * p)?;
        ensure_finite("singular values", &self.singular_values, k)?;
        ensure_finite("variances", &self.variances, k)?;
        ensure_finite("totals", &[self.total_variance], 1)
    }
}

impl TruncatedSvdModel {
    /// The number of components.
    pub fn n_components(&self) -> usize {
        self.0.singular_values.len()
    }

    /// The right singular vectors: a row for each, whose largest entry is positive.
    pub fn components(&self) -> DMatrix<f64> {
        DMatrix::from_row_slice(self.n_components(), self.n_features(), &self.0.components)
    }

    /// The singular values, from the largest down.
    pub fn singular_values(&self) -> &[f64] {
        &self.0.singular_values
    }

    /// The variance of each component's scores, with Σw as the divisor. The first component mostly
    /// follows the mean, so its variance need not be the largest.
    pub fn explained_variance(&self) -> &[f64] {
        &self.0.variances
    }

    /// Each of those as a share of the features' total variance; 0 if there is none.
    pub fn explained_variance_ratio(&self) -> Vec<f64> {
        let total = self.0.total_variance;
        self.0
            .variances
            .iter()
            .map(|variance| if total > 0.0 { variance / total } else { 0.0 })
            .collect()
    }

    /// The rows that have the given `scores`. Fails unless those are finite, with a column for each component.
    pub fn inverse_transform(&self, scores: impl AsMatrix) -> Result<DMatrix<f64>> {
        let (scores, p, k) = (scores.as_matrix()?, self.n_features(), self.n_components());
        if scores.ncols() != k {
            let problem = format!(
                "the scores have {} columns, but the model has {k} components",
                scores.ncols()
            );
            return Err(Error::input(problem));
        }
        let mut out = memory::zeros(scores.nrows().saturating_mul(p))?;
        fill_by_rows(&scores, Missing::Refused, &mut out, |scores, out| {
            for (scores, out) in scores.chunks_exact(k).zip(out.chunks_exact_mut(p)) {
                scores
                    .iter()
                    .zip(self.axes())
                    .for_each(|(&score, axis)| add_scaled(out, score, axis));
            }
        })?;
        check_outputs(&out, p)?;
        to_dmatrix(out, p)
    }

    fn axes(&self) -> impl Iterator<Item = &[f64]> {
        self.0.components.chunks_exact(self.n_features())
    }
}

impl Evaluate for TruncatedSvdModel {
    fn input_schema(&self) -> &Schema {
        &self.0.schema
    }

    fn n_outputs(&self) -> usize {
        self.n_components()
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        out.iter_mut().zip(self.axes()).for_each(|(out, axis)| *out = dot(axis, row));
    }

    fn evaluate_sparse_row(&self, row: SparseVector, out: &mut [f64]) -> Result<()> {
        let Record { components, projection, .. } = &*self.0;
        let origin = || Centre::with_scales(vec![0.0; self.n_features()], |_| 1.0);
        let make = || SparseProjection::new(components, &origin(), |_| 1.0);
        SparseProjection::get(projection, components.len(), make)?.write_scores(row, out);
        Ok(())
    }
}

impl Transformer for TruncatedSvdModel {
    fn output_schema(&self) -> Option<Schema> {
        None
    }
}

impl Stored for TruncatedSvdModel {
    fn kind() -> String {
        "truncated-svd".into()
    }

    fn saved_settings(&self) -> &SavedSettings {
        &self.0.settings
    }
}
