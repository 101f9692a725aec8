//! Clusters or components in sentences and tables.

use serde_json::{Value, json};
use tuidao_core::Result;
use tuidao_core::digits::count;
use tuidao_core::prelude::*;
use tuidao_models::AnyModel;
use tuidao_table::{Column, ColumnType};

use crate::describe::{MAX_SHOWN_COLUMNS, MAX_SHOWN_ROWS, by_feature, describe_learned, texts};
use crate::finding::Finding;
use crate::profiles::{self, Shares};
use crate::report::Report;
use crate::wording::{about, counted, listed, percent};

impl Finding<'_> {
    /// What sets each cluster apart, or what each component stands for; then their numbers and the settings.
    ///
    /// Fails only if the work of a score is cancelled.
    pub fn summary(&self) -> Result<Report> {
        self.summary_around(|_| Ok(()))
    }

    /// The summary, with what `draw` adds after the answer.
    pub(crate) fn summary_around(
        &self,
        draw: impl FnOnce(&mut Report) -> Result<()>,
    ) -> Result<Report> {
        let last = self.model.pipeline().last();
        let is_pca = matches!(last, AnyModel::Pca(_));
        let mut report =
            Report::new(if is_pca { "Principal components" } else { "Clusters of similar rows" });
        report.warnings(&self.warnings());
        let n_clusters = match last {
            AnyModel::KMeans(kmeans) => {
                report.json_field("inertia", kmeans.inertia());
                kmeans.n_clusters()
            }
            AnyModel::Dbscan(dbscan) => {
                report.json_field("eps", dbscan.eps());
                dbscan.n_clusters()
            }
            _ => 0,
        };
        if let AnyModel::Pca(pca) = last {
            let (whole, each) = profiles::components(pca);
            report.paragraph(whole);
            report.list(each);
            draw(&mut report)?;
            describe_learned(&mut report, last);
            report.heading("Settings");
        } else {
            let (labels, mut members) = (self.labels(), vec![Vec::new(); n_clusters]);
            for (row, &label) in labels.iter().enumerate().filter(|&(_, &label)| label >= 0) {
                members[label as usize].push(row);
            }
            let silhouette = self.points.silhouette(&labels)?;
            self.describe_clusters(&mut report, &members, silhouette);
            draw(&mut report)?;
            self.describe_means(&mut report, &members);
            report.heading("Settings and diagnostics");
            self.describe_quality(&mut report, &labels, silhouette)?;
        }
        self.model.describe_steps(&mut report);
        Ok(report)
    }

    fn describe_clusters(
        &self,
        report: &mut Report,
        members: &[Vec<usize>],
        silhouette: Option<f64>,
    ) {
        let (points, n) = (self.points, self.outputs.len());
        let sizes: Vec<usize> = members.iter().map(Vec::len).collect();
        let (noise, shown) =
            (n - sizes.iter().sum::<usize>(), &members[..members.len().min(MAX_SHOWN_ROWS)]);
        let names = Vec::from_iter(points.layout.columns().map(|(name, _)| name.to_owned()));
        // Kaufman and Rousseeuw's reading of the silhouette.
        let separation = match silhouette {
            Some(0.5..) => " The clusters lie well apart.",
            Some(0.25..) => {
                " The clusters touch, so rows near a border could belong to either side."
            }
            Some(_) => {
                " The clusters blend into one another: they are a way to divide the rows, and no natural groups."
            }
            None => "",
        };
        let left_over = match noise {
            0 => String::new(),
            _ => format!(
                " Noise, which is in no cluster and is marked -1, makes up {} ({}).",
                counted(noise, "row"),
                about(noise as f64 / n as f64)
            ),
        };
        report.paragraph(format!(
            "The {} fall into {}, by {}.{left_over}{separation}",
            counted(n, "row"),
            counted(sizes.len(), "cluster"),
            listed(&names)
        ));

        let label = points.label.map(|column| (column.name(), Shares::new(column, shown)));
        let tabled = label.as_ref().filter(|(_, shares)| shares.classes.len() <= MAX_SHOWN_COLUMNS);
        let classes = tabled
            .into_iter()
            .flat_map(|(name, it)| it.classes.iter().map(move |class| format!("{name}: {class}")));
        let row = |k: usize| {
            let shares = tabled
                .into_iter()
                .flat_map(|(_, it)| it.by_cluster.get(k))
                .flatten()
                .copied()
                .map(percent);
            [k.to_string(), count(sizes[k]), percent(sizes[k] as f64 / n as f64)]
                .into_iter()
                .chain(shares)
                .collect()
        };
        let header = ["cluster", "rows", "share"].map(String::from).into_iter().chain(classes);
        if !sizes.is_empty() {
            report.truncated_table(header, (0..sizes.len()).map(row).collect(), MAX_SHOWN_ROWS);
        }

        let is_label =
            |column: &&Column| points.label.is_some_and(|label| label.name() == column.name());
        let columns = Vec::from_iter(
            points.used.iter().chain(&points.unused).copied().filter(|it| !is_label(it)),
        );
        let traits = profiles::traits(&columns, shown);
        for (k, mut sentences) in traits.iter().cloned().enumerate() {
            report.heading(format!(
                "Cluster {k}: {} ({})",
                counted(sizes[k], "row"),
                about(sizes[k] as f64 / n as f64)
            ));
            if sentences.is_empty() && !columns.is_empty() {
                sentences.push("It is near the average in every column.".into());
            }
            sentences.extend(label.as_ref().and_then(|(name, shares)| shares.of_label(name, k)));
            report.list(sentences);
        }
        if let Some((name, shares)) = tabled {
            report.json_field("label", json!({"column": name, "classes": texts(&shares.classes), "shares": shares.by_cluster}));
        }
        report.json_field("traits", traits.into_iter().collect::<Value>());
        report.json_field("clusters", sizes.len());
        report.json_field("sizes", sizes);
        report.json_field("noise", noise);
    }

    fn describe_quality(
        &self,
        report: &mut Report,
        labels: &[i32],
        silhouette: Option<f64>,
    ) -> Result<()> {
        report.json_field("silhouette", silhouette);
        if let Some(score) = silhouette {
            report.paragraph(format!(
                "Silhouette: {score:.3}. Near 1 clusters lie far apart; near 0 they blend."
            ));
        }
        if let Some(known) = self.points.label {
            let classes: Vec<u64> =
                known.values().iter().map(|class| (class + 0.0).to_bits()).collect();
            let agreement = metrics::adjusted_rand(&classes, labels)?;
            report.paragraph(format!("Agreement with {}: {agreement:.3}, where 1 is full and 0 chance (adjusted Rand index).", known.name()));
            report.json_field("adjusted_rand", agreement);
        }
        Ok(())
    }

    fn describe_means(&self, report: &mut Report, members: &[Vec<usize>]) {
        let mut numbers = self.points.used.clone();
        numbers.retain(|column| column.column_type() == ColumnType::Number);
        if numbers.is_empty() || members.is_empty() {
            return;
        }
        let means = DMatrix::from_fn(members.len(), numbers.len(), |k, j| {
            profiles::mean(members[k].iter().map(|&row| numbers[j].values()[row]))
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
