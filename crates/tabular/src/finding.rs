//! Fitting K-Means, DBSCAN or PCA to some points, and describing the result.

use std::collections::BTreeMap;
use std::io::Write;

use tuidao_clustering::{Dbscan, KDistances, KMeans};
use tuidao_core::prelude::*;
use tuidao_core::{Error, Result, check};
use tuidao_models::{AnyModel, AnyPipeline};
use tuidao_pca::Pca;
use tuidao_table::ColumnType;

use crate::cluster_count::{self, ClusterCount};
use crate::describe::{MAX_SHOWN_ROWS, by_feature, describe_learned};
use crate::exploration::Points;
use crate::model::TableModel;
use crate::predictions::PredictionWriter;
use crate::record::Provenance;
use crate::report::{Report, number, percent};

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
                    format!(", the fewest that hold {} of the variance", percent(share)),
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

    /// Writes the outputs as CSV, with a header and a row for each row of the table.
    pub fn write_csv(&self, out: impl Write) -> Result<()> {
        let mut writer = PredictionWriter::new(&self.model, false, out)?;
        let mut rows = self.outputs.chunks(self.model.pipeline().last().n_outputs());
        rows.try_for_each(|outputs| writer.write_row(outputs))?;
        writer.flush()
    }

    pub(crate) fn labels(&self) -> Vec<i32> {
        self.outputs.iter().map(|&label| label as i32).collect()
    }

    /// The settings, and the clusters' sizes and means or the components' variances and loadings.
    ///
    /// Fails only if the work of a score is cancelled.
    pub fn summary(&self) -> Result<Report> {
        let last = self.model.pipeline().last();
        let (title, n_clusters) = match last {
            AnyModel::KMeans(kmeans) => ("K-Means clusters", Some(kmeans.n_clusters())),
            AnyModel::Dbscan(dbscan) => ("DBSCAN clusters", Some(dbscan.n_clusters())),
            _ => ("Principal components", None),
        };
        let mut report = Report::new(title);
        self.model.describe_steps(&mut report);
        match last {
            AnyModel::KMeans(kmeans) => report.json_field("inertia", kmeans.inertia()),
            AnyModel::Dbscan(dbscan) => report.json_field("eps", dbscan.eps()),
            _ => describe_learned(&mut report, last),
        }
        if let Some(n_clusters) = n_clusters {
            self.describe_clusters(&mut report, n_clusters)?;
        }
        Ok(report)
    }

    fn describe_clusters(&self, report: &mut Report, n_clusters: usize) -> Result<()> {
        let (labels, mut members) = (self.labels(), vec![Vec::new(); n_clusters]);
        for (row, &label) in labels.iter().enumerate().filter(|&(_, &label)| label >= 0) {
            members[label as usize].push(row);
        }
        let sizes: Vec<usize> = members.iter().map(Vec::len).collect();
        let noise = labels.len() - sizes.iter().sum::<usize>();
        let row = |name: String, size: usize| {
            vec![name, size.to_string(), percent(size as f64 / labels.len() as f64)]
        };
        let clusters = sizes.iter().enumerate().map(|(k, &size)| row(k.to_string(), size));
        report.heading(format!("{n_clusters} cluster(s)"));
        let rows = (noise > 0).then(|| row("noise (-1)".into(), noise)).into_iter().chain(clusters);
        report.truncated_table(["cluster", "rows", "share"], rows.collect(), MAX_SHOWN_ROWS);

        let silhouette = self.points.silhouette(&labels)?;
        if let Some(score) = silhouette {
            report.paragraph(format!(
                "Silhouette: {score:.3}. Near 1 clusters lie far apart; near 0 they blend."
            ));
        }
        if let Some(known) = self.points.label {
            let classes: Vec<u64> =
                known.values().iter().map(|class| (class + 0.0).to_bits()).collect();
            let agreement = metrics::adjusted_rand(&classes, &labels)?;
            report.paragraph(format!(
                "Agreement with {}: {}, where 1 is full and 0 chance (adjusted Rand index).",
                known.name(),
                number(agreement)
            ));
            report.json_field("adjusted_rand", agreement);
        }
        report.json_field("clusters", n_clusters);
        report.json_field("sizes", sizes);
        report.json_field("noise", noise);
        report.json_field("silhouette", silhouette);
        self.describe_means(report, &members);
        Ok(())
    }

    fn describe_means(&self, report: &mut Report, members: &[Vec<usize>]) {
        let mut numbers = self.points.used.clone();
        numbers.retain(|column| column.column_type() == ColumnType::Number);
        if numbers.is_empty() || members.is_empty() {
            return;
        }
        let means = DMatrix::from_fn(members.len(), numbers.len(), |k, j| {
            let mut values = split::select(numbers[j].values(), &members[k]);
            values.retain(|value| !value.is_nan());
            Weights::uniform(values.len()).mean(&values)
        });
        let names = numbers.iter().map(|column| column.name().into()).collect();
        report.heading("Each cluster's means, in the table's units");
        by_feature(
            report,
            "means",
            names,
            &means,
            (0..members.len()).map(|k| format!("cluster {k}")).collect(),
        );
    }
}
