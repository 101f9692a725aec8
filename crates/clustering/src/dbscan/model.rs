//! Fitted clusters, and the assignment of new points to them.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, de};
use tuidao_core::blocks;
use tuidao_core::matrix::{Missing, Schema};
use tuidao_core::model::{Evaluate, with_scratch};
use tuidao_core::prelude::*;
use tuidao_core::settings::SavedSettings;
use tuidao_core::storage::{self, Valid, Validate, ensure, ensure_finite};

use super::border::{CoreLabels, NOISE};
use super::index::{build_index, spacing_of_zeros};
use super::kd_tree::KdTree;
use super::metric::Metric;
use crate::points::{Points, Values};
use crate::{Error, Result, format1, varint_array};

/// The rows that one task predicts. Each may be compared with every core point, so they are few.
const ROWS_PER_BLOCK: usize = 64;

/// The clusters of a DBSCAN fit.
///
/// A new row gets the label that a border point would: the least among the core points within ε, or
/// −1. So the rows of the fit are predicted as they were labelled.
#[derive(Clone, Serialize)]
#[serde(transparent)]
pub struct DbscanModel {
    record: Valid<DbscanRecord>,
    /// A tree that holds at least the core points, if there are any.
    #[serde(skip)]
    index: Option<(KdTree, CoreLabels)>,
}

/// What a file holds. The tree is built again as it is loaded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct DbscanRecord {
    pub settings: SavedSettings,
    pub schema: Schema,
    pub eps: f64,
    pub metric: Metric,
    #[serde(with = "varint_array")]
    pub labels: Vec<i32>,
    #[serde(rename = "core_sample_indices", with = "varint_array")]
    pub core_rows: Vec<usize>,
    /// Core point after core point.
    #[serde(with = "storage::array")]
    pub components: Vec<f64>,
}

impl Validate for DbscanRecord {
    fn validate(&self) -> Result<(), String> {
        let (width, n_core) = (self.schema.n_columns(), self.core_rows.len());
        ensure(self.eps > 0.0 && self.eps.is_finite(), "its ε is out of range")?;
        ensure(
            self.metric != Metric::Haversine || width == 2,
            "its haversine distance needs two columns",
        )?;
        ensure_finite("core points", &self.components, n_core.saturating_mul(width))?;
        ensure(self.core_rows.is_sorted_by(|a, b| a < b), "its core rows are out of order")?;
        let is_labelled = |&row: &usize| self.labels.get(row).is_some_and(|&label| label >= 0);
        ensure(self.core_rows.iter().all(is_labelled), "a core row has no cluster")?;
        let is_label = |&label: &i32| label == -1 || (label as usize) < n_core;
        ensure(self.labels.iter().all(is_label), "a label is out of range")
    }
}

impl DbscanModel {
    pub(super) fn new(record: DbscanRecord, tree: KdTree, labels: CoreLabels) -> Result<Self> {
        let index = (!record.core_rows.is_empty()).then_some((tree, labels));
        Ok(Self { record: Valid::fitted(record)?, index })
    }

    fn indexed(record: Valid<DbscanRecord>) -> Result<Self> {
        if record.core_rows.is_empty() {
            return Ok(Self { record, index: None });
        }
        let values = Values::F64(record.components[..].into());
        let points = Points::of(values, record.schema.n_columns(), None);
        let tree = build_index(&points, record.metric, record.eps, &Monitor::default())?;
        let labels = CoreLabels::new(&tree, |core| record.labels[record.core_rows[core]] as u32);
        Ok(Self { record, index: Some((tree, labels)) })
    }

    /// The number of clusters. Noise is none.
    pub fn n_clusters(&self) -> usize {
        self.record.labels.iter().max().map_or(0, |&last| (i64::from(last) + 1) as usize)
    }

    /// The rows of the fit that are core, in rising order.
    pub fn core_sample_indices(&self) -> &[usize] {
        &self.record.core_rows
    }

    /// The core points, a row for each.
    pub fn components(&self) -> DMatrix<f64> {
        DMatrix::from_row_slice(
            self.record.core_rows.len(),
            self.n_features(),
            &self.record.components,
        )
    }

    /// ε.
    pub fn eps(&self) -> f64 {
        self.record.eps
    }

    /// The distance.
    pub fn metric(&self) -> Metric {
        self.record.metric
    }
}

impl Evaluate for DbscanModel {
    fn input_schema(&self) -> &Schema {
        &self.record.schema
    }

    fn n_outputs(&self) -> usize {
        1
    }

    fn evaluate_row(&self, row: &[f64], out: &mut [f64]) {
        let (metric, eps) = (self.metric(), self.eps());
        let label = self.index.as_ref().map_or(NOISE, |(tree, labels)| {
            with_scratch(tree.width, |point| {
                metric.embed(row, -spacing_of_zeros(eps), point);
                let reduced = metric.reduced(eps);
                labels.min_label_within(
                    tree,
                    (reduced, metric.radius(reduced, eps)),
                    point,
                    tree.root(),
                    NOISE,
                )
            })
        });
        out[0] = f64::from(label as i32);
    }

    fn try_evaluate_row(&self, row: &[f64], out: &mut [f64]) -> Result<()> {
        self.metric().check(row).map(|()| self.evaluate_row(row, out))
    }

    fn evaluate_matrix(&self, x: &Matrix, out: &mut [f64]) -> Result<()> {
        blocks::fill(out, 1, ROWS_PER_BLOCK, |block, out| {
            let scratch = &mut Vec::new();
            let values = x.rows::<f64>(block.clone(), scratch);
            Missing::Refused.check(values, x.ncols(), block.start)?;
            let mut rows = block.zip(values.chunks_exact(x.ncols())).zip(out.chunks_exact_mut(1));
            rows.try_for_each(|((i, row), out)| {
                self.try_evaluate_row(row, out).map_err(|error| error.at_row(i))
            })
        })
    }
}

impl Clusterer for DbscanModel {
    fn labels(&self) -> &[i32] {
        &self.record.labels
    }
}

impl Stored for DbscanModel {
    fn kind() -> String {
        "dbscan".into()
    }

    fn saved_settings(&self) -> &SavedSettings {
        &self.record.settings
    }

    fn from_format_1(payload: &mut &[u8]) -> Result<Self> {
        let old: format1::Dbscan = storage::format1::decode(payload)?;
        let record = DbscanRecord {
            settings: SavedSettings::UNKNOWN,
            schema: old.schema.migrate()?,
            eps: old.eps,
            metric: old.metric.into(),
            labels: old.labels,
            core_rows: old.core_rows,
            components: old.components,
        };
        Self::indexed(Valid::loaded(record)?).map_err(|error| match error {
            Error::Input(why) => Error::Storage(why.to_string()),
            other => other,
        })
    }
}

impl<'de> Deserialize<'de> for DbscanModel {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::indexed(Valid::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

impl PartialEq for DbscanModel {
    fn eq(&self, other: &Self) -> bool {
        self.record == other.record
    }
}

impl fmt::Debug for DbscanModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DbscanModel").field(&*self.record).finish()
    }
}
