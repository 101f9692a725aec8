//! Fitting K-Means, DBSCAN or PCA to some points.

use std::collections::BTreeMap;
use std::io::Write;

use tuidao_clustering::{Dbscan, KDistances, KMeans};
use tuidao_core::prelude::*;
use tuidao_core::{Error, Result, check};
use tuidao_models::{AnyModel, AnyPipeline};
use tuidao_pca::Pca;
use tuidao_table::{CarriedColumn, OutputFormat, RowWriter};

use crate::cluster_count::{self, ClusterCount};
use crate::exploration::Points;
use crate::gap_codes;
use crate::model::TableModel;
use crate::predictions::{PredictOptions, ResultWriter};
use crate::record::Provenance;
use crate::wording::{about, number};

/// How many principal components to keep.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Components {
    /// This many.
    Count(usize),
    /// The fewest that hold more than this share of the variance.
    Variance(f64),
}

impl Default for Components {
    fn default() -> Self {
        Self::Variance(0.9)
    }
}

/// The curve by which a setting was chosen.
#[derive(Debug)]
pub(crate) enum SelectionCurve {
    None,
    /// The inertia, by k.
    Elbow(BTreeMap<usize, f64>),
    KDistances(KDistances),
}

impl Points<'_> {
    /// K-Means. Without `k`, it is the knee of the elbow curve or, if that has none, the k of the
    /// best silhouette.
    ///
    /// # Errors
    /// If `k` is 0 or above the number of rows.
    pub fn kmeans(&self, k: Option<usize>) -> Result<Finding<'_>> {
        let (n, monitor) = (self.x.nrows(), &self.settings.monitor);
        let kmeans = KMeans::new().seed(self.settings.seed).monitor(monitor.clone());
        let (k, setting, curve) = match k {
            Some(k) => {
                check::require("k", k, (1..=n).contains(&k), &format!("from 1 to the {n} rows"))?;
                (k, format!("k = {k}"), SelectionCurve::None)
            }
            None => {
                let (_, sample) = self.sample((0..n).collect())?;
                let ClusterCount { k, reason, inertias } =
                    cluster_count::choose(&kmeans, &self.x, &sample, monitor)?;
                (k, format!("k = {k}, {reason}"), SelectionCurve::Elbow(inertias))
            }
        };
        let model = kmeans.n_clusters(k).fit(&self.x)?;
        let labels = model.labels().iter().map(|&label| label.into()).collect();
        self.finding(labels, model.into(), setting, curve)
    }

    /// DBSCAN. Without `eps`, it is the knee of the k-distance curve. `min_samples` is 5 by default.
    ///
    /// # Errors
    /// If a setting is out of range, or `eps` is not given and the curve has no knee.
    pub fn dbscan(&self, eps: Option<f64>, min_samples: Option<usize>) -> Result<Finding<'_>> {
        let min_samples = min_samples.unwrap_or(5);
        let dbscan = Dbscan::new().min_samples(min_samples).monitor(self.settings.monitor.clone());
        let (eps, reason, curve) = match eps {
            Some(eps) => (eps, "", SelectionCurve::None),
            None => {
                let distances = dbscan.k_distances(&self.x)?;
                let problem = "must be given, as the k-distance curve has no knee to choose it by";
                let eps =
                    distances.suggested_eps.ok_or_else(|| Error::parameter("eps", problem))?;
                (eps, ", the knee of the k-distance curve", SelectionCurve::KDistances(distances))
            }
        };
        let model = dbscan.eps(eps).fit(&self.x)?;
        let setting = format!("min_samples = {min_samples}; eps = {}{reason}", number(eps));
        self.finding(
            model.labels().iter().map(|&label| label.into()).collect(),
            model.into(),
            setting,
            curve,
        )
    }

    /// Principal components.
    ///
    /// # Errors
    /// If the count or the share is out of range.
    pub fn pca(&self, keep: Components) -> Result<Finding<'_>> {
        let (pca, max_count) =
            (Pca::new().monitor(self.settings.monitor.clone()), self.x.nrows().min(self.x.ncols()));
        let (pca, reason) = match keep {
            Components::Count(count) => {
                check::require(
                    "components",
                    count,
                    (1..=max_count).contains(&count),
                    &format!("from 1 to {max_count}"),
                )?;
                (pca.n_components(count), String::new())
            }
            Components::Variance(share) => {
                check::share("variance", share)?;
                (
                    pca.variance_share(share),
                    format!(", the fewest that hold {} of the variance", about(share)),
                )
            }
        };
        let model = pca.fit(&self.x)?;
        let setting = format!("components = {}{reason}", model.n_components());
        self.finding(model.outputs(&self.x)?, model.into(), setting, SelectionCurve::None)
    }

    fn finding(
        &self,
        outputs: Vec<f64>,
        model: AnyModel,
        setting: String,
        curve: SelectionCurve,
    ) -> Result<Finding<'_>> {
        let steps = AnyPipeline::new(self.steps.iter().cloned().chain([model]).collect())?;
        let provenance = Provenance {
            n_rows: Some(self.x.nrows()),
            choices: vec![setting],
            ..Provenance::default()
        };
        let model = TableModel::new(self.layout.clone(), steps, provenance)?;
        Ok(Finding { points: self, model, outputs, curve })
    }
}

/// The clusters or the principal components of some [`Points`].
#[derive(Debug)]
pub struct Finding<'p> {
    pub(crate) points: &'p Points<'p>,
    pub(crate) model: TableModel,
    pub(crate) outputs: Vec<f64>,
    pub(crate) curve: SelectionCurve,
}

impl Finding<'_> {
    /// The whole pipeline, which places new rows too.
    pub fn model(&self) -> &TableModel {
        &self.model
    }

    /// Each row's cluster, with −1 for noise; or its scores, row after row.
    pub fn outputs(&self) -> &[f64] {
        &self.outputs
    }

    /// Writes a header and a row for each row of the table: the outputs, and then the columns that the
    /// reader [carried](tuidao_table::Reader::carry).
    pub fn write_rows(&self, out: &mut dyn RowWriter) -> Result<()> {
        let carried = self.points.table.carried();
        let names: Vec<&str> = carried.iter().map(CarriedColumn::name).collect();
        let mut writer = ResultWriter::begin(&self.model, &PredictOptions::new(), &names, out)?;
        let mut rows = self.outputs.chunks(self.model.pipeline().last().n_outputs()).enumerate();
        rows.try_for_each(|(row, outputs)| writer.write_row(outputs, carried, row, &[]))?;
        out.finish()
    }

    /// [`write_rows`](Self::write_rows) as CSV.
    pub fn write_csv(&self, out: impl Write) -> Result<()> {
        self.write_rows(&mut *OutputFormat::Csv.writer(out))
    }

    /// Reasons to distrust the result, each with its remedy: codes such as −9999 that stand for a gap.
    pub fn warnings(&self) -> Vec<String> {
        gap_codes::warnings(self.points.used.iter().copied(), self.points.settings.spelling)
    }

    pub(crate) fn labels(&self) -> Vec<i32> {
        self.outputs.iter().map(|&label| label as i32).collect()
    }
}
