//! Fitted centres, whichever settings made them.

use serde::{Deserialize, Serialize};
use tuidao_core::matrix::{Missing, Schema, SparseVector};
use tuidao_core::model::{Evaluate, check_outputs, fill_by_any_rows, to_dmatrix, with_scratch};
use tuidao_core::prelude::*;
use tuidao_core::settings::SavedSettings;
use tuidao_core::simd::vectorized;
use tuidao_core::storage::{self, Valid, Validate, ensure, ensure_finite};
use tuidao_core::{Cached, Error, Weights, blocks, memory};

use super::assign::{Assigner, block_len};
use super::lloyd::Lloyd;
use crate::distance::{distance, nearest};
use crate::points::{Points, RowMajorCopy, Scaling, Values};
use crate::sparse_distance::CentreIndex;
use crate::{Result, format1, varint_array};

/// The centres of a K-Means or mini-batch K-Means fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct KMeansModel(pub(super) Valid<KMeansRecord>);

/// What a file holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct KMeansRecord {
    pub settings: SavedSettings,
    pub schema: Schema,
    /// Centre after centre.
    #[serde(rename = "cluster_centers", with = "storage::array")]
    pub centres: Vec<f64>,
    #[serde(rename = "cluster_weights", with = "storage::array")]
    pub weights: Vec<f64>,
    #[serde(with = "varint_array")]
    pub labels: Vec<i32>,
    pub inertia: f64,
    pub n_iter: usize,
    pub n_steps: usize,
    pub converged: bool,
    /// Made for the first sparse row; `None` if there was no memory for it.
    #[serde(skip)]
    pub index: Cached<Option<CentreIndex>>,
}

impl KMeansRecord {
    /// The state of `lloyd`, in the units of the input.
    pub fn new(schema: Schema, lloyd: Lloyd) -> Result<Self> {
        let fitted = Self::unlabelled(schema, &lloyd, lloyd.backend.rows.scaling)?;
        let labels = lloyd.backend.labels.into_iter().map(|label| label as i32).collect();
        Ok(Self { labels, ..fitted })
    }

    /// The same, for rows in the given `scaling` that are not in memory.
    pub fn unlabelled<B>(schema: Schema, lloyd: &Lloyd<B>, scaling: Scaling) -> Result<Self> {
        let Scaling { scale, weight_scale } = scaling;
        Ok(Self {
            settings: SavedSettings::UNKNOWN,
            schema,
            centres: lloyd.centres.iter().map(|value| value / scale).collect(),
            weights: lloyd.sums.clusters.iter().map(|c| c.weight / weight_scale).collect(),
            inertia: lloyd.sums.inertia()? / scale / scale / weight_scale,
            labels: Vec::new(),
            n_iter: lloyd.n_iter,
            n_steps: lloyd.n_iter,
            converged: lloyd.converged,
            index: Cached::default(),
        })
    }

    pub fn into_model(self, settings: SavedSettings) -> Result<KMeansModel> {
        Valid::fitted(Self { settings, ..self }).map(KMeansModel)
    }
}

impl Validate for KMeansRecord {
    fn validate(&self) -> Result<(), String> {
        let k = self.weights.len();
        ensure(k > 0, "it has no clusters")?;
        ensure_finite("centres", &self.centres, k.saturating_mul(self.schema.n_columns()))?;
        let is_size = |value: &f64| (0.0..f64::INFINITY).contains(value);
        ensure(self.weights.iter().all(is_size), "a cluster's weight is out of range")?;
        ensure(is_size(&self.inertia), "its inertia is out of range")?;
        ensure(self.labels.iter().all(|&label| (label as usize) < k), "a label is out of range")
    }
}

impl KMeansModel {
    /// k.
    pub fn n_clusters(&self) -> usize {
        self.0.weights.len()
    }

    /// The centres, a row for each.
    pub fn cluster_centers(&self) -> DMatrix<f64> {
        DMatrix::from_row_slice(self.n_clusters(), self.n_features(), &self.0.centres)
    }

    /// Σw of each cluster; after `partial_fit`, over all batches. With fewer distinct rows than
    /// clusters, some are 0.
    pub fn cluster_weights(&self) -> &[f64] {
        &self.0.weights
    }

    /// Σw‖x − c‖² over the rows of the fit; after `partial_fit`, over the last batch.
    pub fn inertia(&self) -> f64 {
        self.0.inertia
    }

    /// The iterations on all rows; for mini-batches, the passes that they add up to.
    pub fn n_iter(&self) -> usize {
        self.0.n_iter
    }

    /// The updates of the centres: one for each iteration or mini-batch.
    pub fn n_steps(&self) -> usize {
        self.0.n_steps
    }

    /// Whether the fit met its stopping rule, and did not just run out of `max_iter`.
    /// `partial_fit` has no budget to run out of.
    pub fn converged(&self) -> bool {
        self.0.converged
    }

    /// The distances, with a row for each row of `x` and a column for each centre.
    ///
    /// Fails if the columns of `x` differ from those of the fit, or it holds NaN or infinity.
    pub fn transform(&self, x: impl AsMatrix) -> Result<DMatrix<f64>> {
        to_dmatrix(self.distances(&x.as_matrix_like(self.schema())?)?, self.n_clusters())
    }

    /// The values of [`transform`](Self::transform), row after row.
    pub fn distances(&self, x: &Matrix) -> Result<Vec<f64>> {
        self.schema().check_matches(x)?;
        let (k, width) = (self.n_clusters(), self.n_features());
        let mut out = memory::zeros(x.nrows().saturating_mul(k))?;
        let dense = |rows: &[f64], out: &mut [f64]| {
            vectorized(
                #[inline(always)]
                || {
                    for (row, out) in rows.chunks_exact(width).zip(out.chunks_exact_mut(k)) {
                        for (centre, out) in self.0.centres.chunks_exact(width).zip(out) {
                            *out = distance(row, centre);
                        }
                    }
                },
            );
        };
        x.sparse().map(|_| self.index()).transpose()?;
        let sparse = |row: SparseVector, out: &mut [f64]| {
            self.index().map(|index| index.distances(row, &self.0.centres, out))
        };
        fill_by_any_rows(x, Missing::Refused, &mut out, dense, sparse)
            .map_err(|error| error.with_column_names(self.schema().names()))?;
        check_outputs(&out, k).map(|()| out)
    }

    fn index(&self) -> Result<&CentreIndex> {
        let KMeansRecord { centres, index, .. } = &*self.0;
        // It is made outside the lock, where a thread of the pool cannot come to wait for itself.
        if index.get().is_none() {
            _ = index.set(CentreIndex::with_products(centres, self.n_features()).ok());
        }
        index
            .get()
            .and_then(Option::as_ref)
            .ok_or(Error::OutOfMemory { bytes: size_of_val(&centres[..]) })
    }

    /// The inertia of other rows about these centres.
    ///
    /// Fails if the columns of `x` differ from those of the fit, or it holds NaN or infinity.
    pub fn inertia_of(&self, x: impl AsMatrix, weights: Option<&[f64]>) -> Result<f64> {
        let x = x.as_matrix_like(self.schema())?;
        let (x, weights) = tuidao_core::fit::checked_shapes(&x, weights)?;
        self.inertia_checked(&x, &weights)
    }

    fn inertia_checked(&self, x: &Matrix, weights: &Weights) -> Result<f64> {
        self.schema().check_matches(x)?;
        let copy = &mut RowMajorCopy::default();
        let rows = Points::new(x, weights, copy)
            .map_err(|error| error.with_column_names(self.schema().names()))?;
        Lloyd::new(&rows, self.0.centres.clone(), &Monitor::default())?.sums.inertia()
    }
}

/// A row whose distances all overflow has no nearest centre.
fn output(found: crate::distance::Nearest) -> f64 {
    if found.upper.is_finite() { found.centre as f64 } else { f64::NAN }
}

impl Evaluate for KMeansModel {
    fn input_schema(&self) -> &Schema {
        &self.0.schema
    }

    fn n_outputs(&self) -> usize {
        1
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        out[0] = output(vectorized(
            #[inline(always)]
            || nearest(row, &self.0.centres, 0..self.n_clusters()),
        ));
    }

    fn evaluate_sparse_row(&self, row: SparseVector, out: &mut [f64]) -> Result<()> {
        let index = self.index()?;
        out[0] =
            output(with_scratch(self.n_clusters(), |all| index.nearest(row, &self.0.centres, all)));
        Ok(())
    }

    fn evaluate_matrix(&self, x: &Matrix, out: &mut [f64]) -> Result<()> {
        if x.is_sparse() {
            self.index()?;
            return fill_by_any_rows(
                x,
                Missing::Refused,
                out,
                |_, _| (),
                |row, out| self.evaluate_sparse_row(row, out),
            );
        }
        // Each block converts the centres to tiles again, so blocks are long enough to hide that.
        let len = 4 * block_len(&self.0.centres, x.ncols(), x.ncols()).max(256);
        blocks::fill(out, 1, len, |block, out| {
            let (narrow, wide) = (&mut Vec::new(), &mut Vec::new());
            let values = if x.is_f32() {
                let values = x.rows::<f32>(block.clone(), narrow);
                Missing::Refused.check(values, x.ncols(), block.start)?;
                Values::F32(values.into())
            } else {
                let values = x.rows::<f64>(block.clone(), wide);
                Missing::Refused.check(values, x.ncols(), block.start)?;
                Values::F64(values.into())
            };
            let (rows, all) = (Points::of(values, x.ncols(), None), Vec::from_iter(0..block.len()));
            Assigner::new(&rows, &self.0.centres)?.nearest(&all, |i, found| out[i] = output(found));
            Ok(())
        })
    }
}

impl Clusterer for KMeansModel {
    fn labels(&self) -> &[i32] {
        &self.0.labels
    }
}

impl Stored for KMeansModel {
    fn kind() -> String {
        "k-means".into()
    }

    fn saved_settings(&self) -> &SavedSettings {
        &self.0.settings
    }

    fn from_format_1(payload: &mut &[u8]) -> Result<Self> {
        let old: format1::KMeans = storage::format1::decode(payload)?;
        let record = KMeansRecord {
            settings: SavedSettings::UNKNOWN,
            schema: old.schema.migrate()?,
            centres: old.centres,
            weights: old.weights,
            labels: old.labels,
            inertia: old.inertia,
            n_iter: old.n_iter,
            n_steps: old.n_steps,
            converged: old.converged,
            index: Cached::default(),
        };
        Valid::loaded(record).map(Self)
    }
}
