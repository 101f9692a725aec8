//! The figures that suit each model.

use tuidao_core::label::AnyLabel;
use tuidao_core::matrix::Schema;
use tuidao_core::model::argmax;
use tuidao_core::prelude::*;

use super::describe::{SHOWN_DEPTH, names, score_text};
use super::finding::Choice;
use super::goal::{distinct, targets};
use super::problem::{is_whole, label_of};
use super::{Algorithm, Comparison, Evaluation, Finding, Outcome, Report};
use crate::linear_models::{Alphas, Lasso};
use crate::pca::{Pca, PcaModel};
use crate::plot::{self, Chart, Figure, PcaScores, TreeDiagram};
use crate::trees::Cart;
use crate::workflow::{Scores, StandardScaler};
use crate::{AnyModel, Result};

/// A confusion matrix has the square of this many cells.
const MOST_CONFUSED_CLASSES: usize = 1000;

type NamedCurve = (&'static str, Vec<(f64, f64)>);

impl Evaluation {
    /// The curve of all held-out rows together, if there are two classes and both occur.
    fn roc_curve(&self) -> Result<Option<NamedCurve>> {
        if self.score("roc_auc").is_none() {
            return Ok(None);
        }
        let positive: Vec<bool> = self.rows.iter().map(|row| row.y == 1.0).collect();
        let scores: Vec<f64> = self.outputs.chunks(2).map(|p| p[1]).collect();
        let curve = metrics::roc_curve(&positive, &scores, self.weights.as_deref())?;
        Ok(Some((self.algorithm.name(), curve)))
    }
}

impl Outcome<'_> {
    pub(super) fn draw(&self, report: &mut Report) -> Result<()> {
        let (problem, held_out) = (self.problem, &self.evaluation);
        if !held_out.importances.is_empty() {
            let [means, spreads] = [Scores::mean, Scores::std]
                .map(|statistic| held_out.importances.iter().map(statistic).collect::<Vec<_>>());
            let figure = plot::importances(problem.features(), &means, Some(&spreads))?;
            report.figure(
                figure.x_label(format!("Fall in {} when shuffled", held_out.scores[0].name)),
            );
        }
        report.heading("Held-out predictions, of all folds together");
        let classes = &problem.goal.classes;
        if classes.is_empty() {
            let (y, predicted) = (targets(&held_out.rows), &held_out.outputs);
            report.figure(plot::predicted_against_actual(&y, predicted)?);
            report.figure(plot::residuals(&y, predicted)?);
        } else if classes.len() <= MOST_CONFUSED_CLASSES {
            let predicted: Vec<&AnyLabel> =
                held_out.outputs.chunks(classes.len()).map(|p| &classes[argmax(p)]).collect();
            let y = problem.goal.labels(&held_out.rows);
            let matrix =
                metrics::ConfusionMatrix::new(&y, &predicted, held_out.weights.as_deref())?;
            report.figure(plot::confusion_matrix(&matrix)?);
        }
        if let Some(curve) = held_out.roc_curve()? {
            report.figure(
                plot::roc_curves(&[curve])?
                    .title(format!("ROC curve for {} = {}", problem.target, classes[1])),
            );
        }
        let figures = [self.model_figure()?, self.fit_figure()?];
        if figures.iter().any(Option::is_some) {
            report.heading("The model, fitted on all rows");
        }
        figures.into_iter().flatten().for_each(|figure| report.figure(figure));
        Ok(())
    }

    fn model_figure(&self) -> Result<Option<Figure>> {
        if let Some(curves) = &self.curves {
            let named =
                (1..).zip(&curves.folds).map(|(k, losses)| (format!("tuning fold {k}"), losses));
            let figure = plot::loss_curve(&named.collect::<Vec<_>>())?.x_label("Round");
            return Ok(Some(figure.y_label(format!("Held-out {}", curves.metric))));
        }
        match self.model.chain().last() {
            AnyModel::TreeClassifier(tree) => {
                diagram(tree.tree(), tree.schema(), tree.classes()).map(Some)
            }
            AnyModel::TreeRegressor(tree) => diagram(tree.tree(), tree.schema(), &[]).map(Some),
            _ if self.evaluation.algorithm == Algorithm::Lasso => self.lasso_path().map(Some),
            _ => Ok(None),
        }
    }

    fn lasso_path(&self) -> Result<Figure> {
        let (problem, chain) = (self.problem, self.model.chain());
        let (z, weights) =
            (chain.through(chain.0.len() - 1, &problem.x)?, problem.weights.as_deref());
        let lasso = Lasso::new().standardize(true).monitor(problem.monitor.clone());
        let path = lasso.path(&z, &targets(&problem.rows), weights, Alphas::default())?;
        let scaler = StandardScaler::new().fit_weighted(&z, weights)?;
        let coefs = path.models.iter().map(|model| {
            model
                .coef()
                .iter()
                .zip(scaler.scales())
                .map(|(beta, scale)| beta * scale)
                .collect::<Vec<_>>()
        });
        let chosen = self.tuned.map(|(_, alpha)| alpha);
        let figure = plot::lasso_path(&path.alphas, coefs, &names(chain.last().schema()), chosen)?;
        Ok(figure.y_label("Coefficient per standard deviation"))
    }

    /// The fitted line, for a regression on one number column.
    fn fit_figure(&self) -> Result<Option<Figure>> {
        let problem = self.problem;
        if problem.goal.classifies() || problem.x.kinds() != Some(&[ColumnKind::Number]) {
            return Ok(None);
        }
        let rows: Vec<usize> =
            (0..problem.n_rows()).filter(|&row| !problem.x.get(row, 0).is_nan()).collect();
        let (x, y) = (problem.x.select_rows(&rows)?, targets(&split::select(&problem.rows, &rows)));
        let figure = plot::regression_fit(x.to_dmatrix().as_slice(), &y, &self.model.outputs(&x)?)?;
        Ok(Some(figure.x_label(&problem.features()[0]).y_label(problem.target)))
    }
}

fn diagram(tree: &Cart, schema: &Schema, classes: &[AnyLabel]) -> Result<Figure> {
    let (nodes, impurity) =
        (tree.statistics(), if classes.is_empty() { "variance" } else { "gini" });
    let diagram = TreeDiagram::new(tree.structure(), schema).max_depth(SHOWN_DEPTH);
    let diagram = diagram.samples(&nodes.rows).impurities(impurity, &nodes.impurities);
    if classes.is_empty() { diagram } else { diagram.classes(classes) }.figure()
}

impl Comparison<'_> {
    pub(super) fn draw(&self, report: &mut Report) -> Result<()> {
        let first = &self.ranked[0].scores[0];
        let bars = self
            .ranked
            .iter()
            .map(|one| (one.algorithm.name(), (one.scores[0].mean, one.scores[0].std)));
        let (names, (means, spreads)): (Vec<_>, (Vec<_>, Vec<_>)) = bars.unzip();
        let figure = plot::bars(&names, &means, Some(&spreads))?.title("Cross-validated scores");
        let baseline = score_text(&first.name, first.baseline);
        report.figure(
            figure.x_label(format!("{}; the baseline has {baseline}", first.name)).y_label("Model"),
        );
        let curves = self.ranked.iter().filter_map(|one| one.roc_curve().transpose());
        let curves: Vec<_> = curves.collect::<Result<_>>()?;
        if !curves.is_empty() {
            report.figure(plot::roc_curves(&curves)?);
        }
        Ok(())
    }
}

impl Finding<'_> {
    pub(super) fn draw(&self, report: &mut Report) -> Result<()> {
        report.heading("Figures");
        match self.model.chain().last() {
            AnyModel::Pca(pca) => self.draw_components(report, pca)?,
            AnyModel::KMeans(kmeans) => {
                report.figure(self.clusters(Some(kmeans.cluster_centers()))?);
                if let Choice::Elbow(curve) = &self.choice {
                    report.figure(plot::elbow(
                        &curve.n_clusters,
                        &curve.inertias,
                        Some(kmeans.n_clusters()),
                    )?);
                }
            }
            _ => report.figure(self.clusters(None)?),
        }
        if let Choice::KDistances(curve) = &self.choice {
            report.figure(plot::k_distances(&curve.distances, curve.suggested_eps)?);
        }
        Ok(())
    }

    /// One or two columns as they are; more by their first two principal components.
    fn clusters(&self, centres: Option<DMatrix<f64>>) -> Result<Figure> {
        let (z, labels) = (&self.points.z, self.labels());
        if z.ncols() == 1 {
            let (x, y) = (z.to_dmatrix(), &self.outputs);
            let chart = Chart::new("Clusters", &self.points.axis(0), "Cluster; -1 is noise");
            return chart.points("", x.as_slice(), y).figure();
        }
        if z.ncols() == 2 {
            let figure = plot::clusters(z, &labels, centres.as_ref())?;
            return Ok(figure.x_label(self.points.axis(0)).y_label(self.points.axis(1)));
        }
        let pca = Pca::new().n_components(2).fit(z)?;
        let centres = centres.map(|centres| pca.transform(centres)).transpose()?;
        let figure = plot::clusters(pca.transform(z)?, &labels, centres.as_ref())?;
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
        let z = &self.points.z;
        let count = (kept.n_components() + FURTHER).min(z.nrows().min(z.ncols()));
        let shares = Pca::new().n_components(count).fit(z)?.explained_variance_ratio();
        report.figure(plot::scree(&shares)?);
        if count < 2 {
            return Ok(());
        }
        let plane = Pca::new().n_components(2).fit(z)?;
        let mut scores = PcaScores::new(plane.transform(z)?)?.shares(&shares);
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
