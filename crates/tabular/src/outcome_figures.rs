//! The full report of a fit or a comparison: its summary, and the figures that suit its model.

use tuidao_core::Result;
use tuidao_core::metrics::Metric;
use tuidao_core::prelude::*;
use tuidao_linear_models::{Alphas, Lasso};
use tuidao_models::AnyModel;
use tuidao_plot::{self as plot, Figure, TreeDiagram};
use tuidao_trees::Cart;
use tuidao_workflow::{Scores, StandardScaler};

use crate::algorithm::Algorithm;
use crate::decision_report;
use crate::describe::{SHOWN_DEPTH, descending, describe_learned, names, score_label, score_text};
use crate::evaluation::Evaluation;
use crate::outcome::{Comparison, Outcome};
use crate::problem::Problem;
use crate::report::Report;
use crate::target::{Task, labels};
use crate::wording::significant;

/// The most classes for which a confusion matrix, with the square of their number, is drawn.
const MAX_CONFUSION_CLASSES: usize = 1000;

/// The most columns in the chart of importance.
const MAX_BARS: usize = 15;

type NamedCurve = (&'static str, Vec<(f64, f64)>);

impl Evaluation {
    /// The curve of all held-out rows together, if there are two classes and both occur.
    fn roc_curve(&self) -> Result<Option<NamedCurve>> {
        if self.score("roc_auc").is_none() {
            return Ok(None);
        }
        let positive: Vec<bool> = self.held_out.y.iter().map(|&class| class == 1.0).collect();
        let evidence = self.held_out.column(|row| row.evidence);
        let curve = metrics::roc_curve(&positive, &evidence, Some(&self.held_out.weights))?;
        Ok(Some((self.algorithm.name(), curve)))
    }
}

impl Problem<'_> {
    fn describe_data(&self, report: &mut Report) {
        report.heading("The data");
        report.paragraph(self.to_string());
        report.preformatted(self.table.account(&self.spelling));
    }
}

impl Outcome<'_> {
    /// The answer in sentences; then, with figures, the importance and the effect of the columns and what
    /// the predictions are good for; and last the scores, the settings and how the table was read.
    ///
    /// Fails only if a figure's own fit does, such as the lasso's path.
    pub fn report(&self) -> Result<Report> {
        let (problem, evaluation, mut report) = (self.problem, &self.evaluation, self.answer());
        let (classes, rows) = (&problem.target.classes, &evaluation.held_out);
        let predicted = rows.column(|row| row.value);
        self.draw_columns(&mut report)?;
        if !classes.is_empty() {
            decision_report::describe_classes(&mut report, problem, rows)?;
        } else {
            report.heading("How close the predictions come");
            if let Metric::Deviance { .. } = evaluation.metric {
                decision_report::describe_rates(&mut report, problem, rows)?;
            } else {
                report.paragraph("Each point is a row that the model had not seen. On the line, it is exactly right.");
                report.figure(
                    plot::predicted_against_actual(&rows.y, &predicted)?
                        .x_label(format!("Actual {}", problem.target_name))
                        .y_label(format!("Predicted {}", problem.target_name)),
                );
            }
        }

        self.model.describe_scores(&mut report);
        if classes.is_empty() {
            report.figure(plot::residuals(&rows.y, &predicted)?);
        } else if classes.len() <= MAX_CONFUSION_CLASSES {
            let [y, predicted] = [&rows.y, &predicted].map(|indices| labels(classes, indices));
            let matrix = metrics::ConfusionMatrix::new(&y, &predicted, Some(&rows.weights))?;
            report.figure(plot::confusion_matrix(&matrix)?);
        }
        if let Some(curve) = evaluation.roc_curve()? {
            let title = format!("ROC curve for {} = {}", problem.target_name, classes[1]);
            report.figure(plot::roc_curves(&[curve])?.title(title));
        }
        report.heading(format!("The model: {}", evaluation.algorithm.in_words()));
        self.model.describe_steps(&mut report);
        [self.model_figure()?, self.fit_figure()?]
            .into_iter()
            .flatten()
            .for_each(|figure| report.figure(figure));
        // All that an ensemble can show of itself is one more measure of importance.
        if evaluation.importances.is_empty()
            || !matches!(evaluation.algorithm, Algorithm::Forest | Algorithm::Boosting)
        {
            describe_learned(&mut report, self.model.pipeline().last());
        }
        problem.describe_data(&mut report);
        Ok(report)
    }

    fn draw_columns(&self, report: &mut Report) -> Result<()> {
        let (evaluation, features) = (&self.evaluation, self.problem.features());
        if evaluation.importances.is_empty() {
            return Ok(());
        }
        let means: Vec<f64> = evaluation.importances.iter().map(Scores::mean).collect();
        let shown = &descending(&means)[..means.len().min(MAX_BARS)];
        // Without a gain on the baseline, the greatest importance is noise too, and no yardstick.
        let greatest = Some(means[shown[0]]).filter(|&it| it > 0.0 && evaluation.beats_baseline);
        let length =
            |&j: &usize| greatest.map_or(means[j], |it| (100.0 * means[j] / it).round() + 0.0);
        let score = score_label(&evaluation.scores[0].name);
        let label = match greatest {
            Some(it) => format!("Importance; 100 is a loss of {} in {score}", significant(it, 2)),
            None => format!("Loss in {score} when shuffled"),
        };
        let title = match features.len() > MAX_BARS {
            true => format!("The {MAX_BARS} most important of {} columns", features.len()),
            false => "The importance of each column".into(),
        };
        report.heading("Which columns matter");
        report.paragraph(
            "A bar shows how much worse the model does when that column is shuffled. Columns that say the same \
             thing share their importance.",
        );
        let lengths: Vec<f64> = shown.iter().map(length).collect();
        report.figure(
            plot::importances(&split::select(features, shown), &lengths, None)?
                .title(title)
                .x_label(label),
        );
        if !self.effects.is_empty() {
            report.heading("The effect of each main column");
            report.paragraph(
                "Each figure shows the average prediction if every row had that value. It is a pattern in the \
                 data, and does not show that changing the column would change the outcome.",
            );
        }
        self.effects
            .iter()
            .try_for_each(|effect| effect.figure().map(|figure| report.figure(figure)))
    }

    fn model_figure(&self) -> Result<Option<Figure>> {
        if let Some(curve) = &self.tuning.curve {
            let figure = plot::loss_curve(&[("the best candidate", &curve.values)])?;
            let figure = figure.x_label("Round of the search");
            return Ok(Some(figure.y_label(format!("Held-out {}", curve.metric))));
        }
        match self.model.pipeline().last() {
            AnyModel::TreeClassifier(tree) => {
                diagram(tree.tree(), &tree.feature_schema(), tree.classes()).map(Some)
            }
            AnyModel::TreeRegressor(tree) => {
                diagram(tree.tree(), &tree.feature_schema(), &[]).map(Some)
            }
            _ if self.evaluation.algorithm == Algorithm::Lasso => self.lasso_path().map(Some),
            _ => Ok(None),
        }
    }

    fn lasso_path(&self) -> Result<Figure> {
        let (problem, pipeline) = (self.problem, self.model.pipeline());
        let (z, weights) = (pipeline.last_input(&problem.x)?, problem.weights.as_deref());
        let lasso = Lasso::new().standardize(true).monitor(problem.monitor.clone());
        let alphas = self.tuning.lasso_path.clone().map_or_else(Alphas::default, Alphas::Given);
        let path = lasso.path(&z, &problem.target.y, weights, alphas)?;
        let scaler = StandardScaler::new().with_mean(false).fit_weighted(&z, weights)?;
        let coefs = path.models.iter().map(|model| {
            model
                .coef()
                .iter()
                .zip(scaler.scales())
                .map(|(beta, scale)| beta * scale)
                .collect::<Vec<_>>()
        });
        let chosen = self.tuning.chosen.map(|(_, alpha)| alpha);
        let figure =
            plot::lasso_path(&path.alphas, coefs, &names(pipeline.last().schema()), chosen)?;
        Ok(figure.y_label("Coefficient per standard deviation"))
    }

    /// The fitted line, for a regression on one number column.
    fn fit_figure(&self) -> Result<Option<Figure>> {
        let problem = self.problem;
        if problem.task() == Task::Classification
            || problem.offsets.is_some()
            || problem.x.kinds() != Some(&[ColumnKind::Number])
        {
            return Ok(None);
        }
        let rows: Vec<usize> =
            (0..problem.n_rows()).filter(|&row| !problem.x.get(row, 0).is_nan()).collect();
        let (x, y) = (problem.x.select_rows(&rows)?, split::select(&problem.target.y, &rows));
        let figure = plot::regression_fit(x.to_dmatrix().as_slice(), &y, &self.model.outputs(&x)?)?;
        Ok(Some(figure.x_label(&problem.features()[0]).y_label(problem.target_name)))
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
    /// The summary, with figures and how the table was read. Fails if a figure cannot be drawn.
    pub fn report(&self) -> Result<Report> {
        let mut report = self.summary();
        self.draw(&mut report)?;
        self.problem.describe_data(&mut report);
        Ok(report)
    }

    fn draw(&self, report: &mut Report) -> Result<()> {
        let first = &self.ranked[0].scores[0];
        let bars = self
            .ranked
            .iter()
            .map(|entry| (entry.algorithm.name(), (entry.scores[0].mean, entry.scores[0].std)));
        let (names, (means, spreads)): (Vec<_>, (Vec<_>, Vec<_>)) = bars.unzip();
        let figure = plot::bars(&names, &means, Some(&spreads))?.title("Cross-validated scores");
        let baseline = score_text(&first.name, first.baseline);
        report.figure(
            figure
                .x_label(format!("{}; the baseline has {baseline}", score_label(&first.name)))
                .y_label("Model"),
        );
        let curves = self.ranked.iter().filter_map(|entry| entry.roc_curve().transpose());
        let curves: Vec<_> = curves.collect::<Result<_>>()?;
        if !curves.is_empty() {
            report.figure(plot::roc_curves(&curves)?);
        }
        Ok(())
    }
}
