//! Clusters or components that were found, and what is said of them.

use std::io::Write;

use tuidao_core::prelude::*;

use super::describe::{MOST_ROWS, by_feature, describe_learned};
use super::output::Rows;
use super::report::{number, percent};
use super::{Points, Report, TableModel};
use crate::clustering::{Elbow, KDistances};
use crate::table::ColumnType;
use crate::{AnyModel, Result};

/// The curve by which a setting was chosen.
#[derive(Debug)]
pub(super) enum Choice {
    Given,
    Elbow(Elbow),
    KDistances(KDistances),
}

/// The clusters or the principal components of some [`Points`].
#[derive(Debug)]
pub struct Finding<'p> {
    pub(super) points: &'p Points<'p>,
    pub(super) model: TableModel,
    pub(super) outputs: Vec<f64>,
    pub(super) choice: Choice,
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
        Rows::new(&self.model, false, out)?.write(&self.outputs)
    }

    pub(super) fn labels(&self) -> Vec<i32> {
        self.outputs.iter().map(|&label| label as i32).collect()
    }

    /// The settings, and the clusters' sizes and means or the components' variances and loadings.
    ///
    /// Fails only if the work of a score is cancelled.
    pub fn summary(&self) -> Result<Report> {
        let last = self.model.chain().last();
        let (title, n_clusters) = match last {
            AnyModel::KMeans(kmeans) => ("K-Means clusters", Some(kmeans.n_clusters())),
            AnyModel::Dbscan(dbscan) => ("DBSCAN clusters", Some(dbscan.n_clusters())),
            _ => ("Principal components", None),
        };
        let mut report = Report::new(title);
        self.model.describe_steps(&mut report);
        match last {
            AnyModel::KMeans(kmeans) => report.fact("inertia", kmeans.inertia()),
            AnyModel::Dbscan(dbscan) => report.fact("eps", dbscan.eps()),
            _ => describe_learned(&mut report, last),
        }
        if let Some(n_clusters) = n_clusters {
            self.describe_clusters(&mut report, n_clusters)?;
        }
        Ok(report)
    }

    /// The summary, with figures and how the table was read. Fails if a figure cannot be drawn.
    pub fn report(&self) -> Result<Report> {
        let mut report = self.summary()?;
        self.draw(&mut report)?;
        report.heading("The data");
        report.paragraph(self.points.to_string());
        report.lines(self.points.table.to_string());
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
        report.top(["cluster", "rows", "share"], rows.collect(), MOST_ROWS);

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
            report.fact("adjusted_rand", agreement);
        }
        report.fact("clusters", n_clusters);
        report.fact("sizes", sizes);
        report.fact("noise", noise);
        report.fact("silhouette", silhouette);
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
            tuidao_core::Weights::uniform(values.len()).mean(&values)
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
