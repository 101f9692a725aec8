//! The full report of clusters or components: their summary, and figures.

use tuidao_core::Result;
use tuidao_core::prelude::*;
use tuidao_models::AnyModel;
use tuidao_pca::{Pca, PcaModel};
use tuidao_plot::{self as plot, Chart, Figure, PcaScores};

use crate::describe::names;
use crate::finding::{Finding, SelectionCurve};
use crate::report::Report;
use crate::target::{distinct, is_whole, label_of};

impl Finding<'_> {
    /// The summary, with figures and how the table was read. Fails if a figure cannot be drawn.
    pub fn report(&self) -> Result<Report> {
        let mut report = self.summary_around(|report| self.draw(report))?;
        match (&self.curve, self.model.pipeline().last()) {
            (SelectionCurve::Elbow(inertias), AnyModel::KMeans(kmeans)) => {
                let (ks, inertias): (Vec<usize>, Vec<f64>) = inertias.iter().unzip();
                report.figure(plot::elbow(&ks, &inertias, Some(kmeans.n_clusters()))?);
            }
            (SelectionCurve::KDistances(curve), _) => {
                report.figure(plot::k_distances(&curve.distances, curve.suggested_eps)?)
            }
            _ => {}
        }
        report.heading("The data");
        report.paragraph(self.points.to_string());
        report.preformatted(self.points.table.account(&self.points.settings.spelling));
        Ok(report)
    }

    fn draw(&self, report: &mut Report) -> Result<()> {
        report.heading("The rows at a glance");
        let centres = match self.model.pipeline().last() {
            AnyModel::Pca(pca) => return self.draw_components(report, pca),
            AnyModel::KMeans(kmeans) => Some(kmeans.cluster_centers()),
            _ => None,
        };
        if self.points.x.ncols() > 2 {
            report.paragraph(
                "Each point is a row, and similar rows lie close together. The two axes are the mixtures of the \
                 columns that show most of the differences.",
            );
        }
        self.clusters(centres).map(|figure| report.figure(figure))
    }

    /// One or two columns as they are; more by their first two principal components.
    fn clusters(&self, centres: Option<DMatrix<f64>>) -> Result<Figure> {
        let (x, labels) = (&self.points.x, self.labels());
        if x.ncols() == 1 {
            let (x, y) = (x.to_dmatrix(), &self.outputs);
            let chart = Chart::new("Clusters", &self.points.axis(0), "Cluster; -1 is noise");
            return chart.points("", x.as_slice(), y).figure();
        }
        if x.ncols() == 2 {
            let figure = plot::clusters(x, &labels, centres.as_ref())?;
            return Ok(figure.x_label(self.points.axis(0)).y_label(self.points.axis(1)));
        }
        let pca = Pca::new().n_components(2).fit(x)?;
        let centres = centres.map(|centres| pca.transform(centres)).transpose()?;
        let figure = plot::clusters(pca.transform(x)?, &labels, centres.as_ref())?;
        let axis = |k: usize| {
            format!(
                "PC{} ({:.0}% of the variance)",
                k + 1,
                100.0 * pca.explained_variance_ratio()[k]
            )
        };
        Ok(figure.x_label(axis(0)).y_label(axis(1)))
    }

    fn draw_components(&self, report: &mut Report, kept: &PcaModel) -> Result<()> {
        /// The scree plot goes on past the kept components, to show what they leave.
        const FURTHER: usize = 15;
        let x = &self.points.x;
        let count = (kept.n_components() + FURTHER).min(x.nrows().min(x.ncols()));
        let shares = Pca::new().n_components(count).fit(x)?.explained_variance_ratio();
        report.figure(plot::scree(&shares)?);
        if count < 2 {
            return Ok(());
        }
        let plane = Pca::new().n_components(2).fit(x)?;
        let mut scores = PcaScores::new(plane.transform(x)?)?.shares(&shares);
        if let Some(column) = self.points.label {
            let whole = distinct(column.values()).into_iter().all(is_whole);
            let class = |&value: &f64| match value.is_nan() {
                true => AnyLabel::Text("(missing)".into()),
                false => label_of(column, value, whole),
            };
            scores = scores.classes(&column.values().iter().map(class).collect::<Vec<_>>());
        }
        report.figure(scores.loadings(plane.components(), &names(plane.schema()))?.figure()?);
        Ok(())
    }
}
