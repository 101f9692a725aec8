//! A saved model in words and tables.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use tuidao_boosting::{Booster, Importance};
use tuidao_core::loss::Link;
use tuidao_core::prelude::*;
use tuidao_linear_models::LinearModel;
use tuidao_models::AnyModel;
use tuidao_pca::PcaModel;
use tuidao_table::ColumnType;

use crate::model::TableModel;
use crate::report::{Report, to_json};
use crate::scores::Score;
use crate::wording::{counted, number, percent};

/// The most rows, and columns, of a table in a report. JSON has all.
pub(crate) const MAX_SHOWN_ROWS: usize = 30;
pub(crate) const MAX_SHOWN_COLUMNS: usize = 8;
/// The levels of a tree that are shown.
pub(crate) const SHOWN_DEPTH: usize = 3;

impl TableModel {
    /// What it is, which columns it takes, how it scored and what it learned.
    pub fn summary(&self) -> Report {
        let (provenance, last) = (self.provenance(), self.pipeline().last());
        let of = provenance.target.as_ref().map_or(String::new(), |target| format!(" of {target}"));
        let mut report = Report::new(format!("{}{of}", last.kind()));
        self.describe_steps(&mut report);
        self.describe_scores(&mut report);
        self.describe_saved_settings(&mut report);
        self.describe_columns(&mut report);
        describe_learned(&mut report, last);
        report
    }

    pub(crate) fn describe_steps(&self, report: &mut Report) {
        let (provenance, kinds) =
            (self.provenance(), self.steps().iter().map(AnyModel::kind).collect::<Vec<_>>());
        report.paragraph(format!("Steps: {}.", kinds.join(", then ")));
        if !provenance.choices.is_empty() {
            report.paragraph(format!("Settings: {}.", provenance.choices.join("; ")));
        }
        if let Some(n_rows) = provenance.n_rows {
            report.paragraph(format!("Fitted on {}.", counted(n_rows, "row")));
            report.json_field("rows", n_rows);
        }
        if let Some(exposure) = self.exposure() {
            report.paragraph(format!("Each prediction is a rate times the row's {exposure}."));
            report.json_field("exposure", exposure);
        }
        if let Some(classes) = self.classes() {
            report.paragraph(format!("Classes: {}.", abbreviated(classes)));
            report.json_field("classes", texts(classes));
        }
        report.json_field("steps", kinds);
        report.json_field("settings", &provenance.choices[..]);
        report.json_field("target", provenance.target.clone());
        report.json_field("features", names(self.steps()[0].schema()));
    }

    pub(crate) fn describe_scores(&self, report: &mut Report) {
        let scores = &self.provenance().scores;
        if scores.is_empty() {
            return;
        }
        report.heading(format!("Scores on held-out rows, over {}", self.provenance().folds));
        let row = |score: &Score| {
            let values =
                [score.mean, score.std, score.baseline].map(|value| score_text(&score.name, value));
            [score.name.clone()].into_iter().chain(values).collect()
        };
        report.table(["score", "mean", "std", "baseline"], scores.iter().map(row));
        report.paragraph(baseline_note(self.classes().is_some(), self.exposure().is_some()));
        report.json_field("cv", by_name(scores, |score| score.mean));
        report.json_field("cv_std", by_name(scores, |score| score.std));
        report.json_field("baseline", by_name(scores, |score| score.baseline));
    }

    /// Each step's estimator and all its settings, in JSON's notation.
    fn describe_saved_settings(&self, report: &mut Report) {
        let mut steps = Vec::new();
        for step in self.steps() {
            let saved = step.saved_settings();
            let values = saved.values::<BTreeMap<String, serde_value::Value>>().ok();
            let values: Option<Map<_, _>> =
                values.map(|all| all.into_iter().map(|(name, v)| (name, to_json(&v))).collect());
            report.heading(format!("Settings of {}", saved.estimator().unwrap_or(&step.kind())));
            match &values {
                Some(values) => report.table(
                    ["name", "value"],
                    values.iter().map(|(name, value)| vec![name.clone(), one_line(value)]),
                ),
                None => report.paragraph("Unknown, as it was imported or saved in format 1."),
            }
            steps.push(json!({"estimator": saved.estimator(), "settings": values}));
        }
        report.json_field("saved_settings", steps);
    }

    fn describe_columns(&self, report: &mut Report) {
        let schema = self.layout().schema();
        let levels = |j: usize| schema.levels().map_or(&[][..], |levels| &levels[j]);
        let types: Vec<ColumnType> =
            self.layout().columns().map(|(_, column_type)| column_type).collect();
        let row = |j: usize| vec![schema.name(j), types[j].to_string(), abbreviated(levels(j))];
        report.heading("Columns");
        report.table(["name", "type", "categories"], (0..types.len()).map(row));
        let column = |j| json!({"name": schema.name(j), "type": types[j].to_string(), "categories": texts(levels(j))});
        report.json_field("columns", (0..types.len()).map(column).collect::<Value>());
    }
}

/// A setting may be a whole matrix of starting values, or every row of every fold.
fn one_line(value: &Value) -> String {
    const MAX_CHARACTERS: usize = 70;
    let text = value.to_string();
    match text.char_indices().nth(MAX_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

pub(crate) fn baseline_note(classifies: bool, has_exposure: bool) -> &'static str {
    match classifies {
        _ if has_exposure => "The baseline ignores the columns, and gives every row the same rate.",
        true => "The baseline ignores the columns, and predicts the commonest class.",
        false => "The baseline ignores the columns, and predicts the mean.",
    }
}

/// An error in the target's units gets four significant digits, and any other score four decimals.
pub(crate) fn score_text(name: &str, value: f64) -> String {
    if matches!(name, "rmse" | "mae") || name.ends_with("deviance") || value.abs() > 1e3 {
        number(value)
    } else {
        format!("{value:.4}")
    }
}

/// A score's name in a sentence or on an axis.
pub(crate) fn score_label(name: &str) -> String {
    match name {
        "roc_auc" => "ROC AUC".into(),
        "r2" => "R²".into(),
        _ => name.replace('_', " "),
    }
}

pub(crate) fn by_name(scores: &[Score], value: impl Fn(&Score) -> f64) -> Map<String, Value> {
    scores.iter().map(|score| (score.name.clone(), value(score).into())).collect()
}

pub(crate) fn names(schema: &Schema) -> Vec<String> {
    (0..schema.n_columns()).map(|j| schema.name(j)).collect()
}

pub(crate) fn texts(labels: &[AnyLabel]) -> Vec<String> {
    labels.iter().map(ToString::to_string).collect()
}

fn abbreviated(labels: &[AnyLabel]) -> String {
    match labels.split_at(labels.len().min(MAX_SHOWN_COLUMNS)) {
        (all, []) => texts(all).join(", "),
        (first, rest) => format!("{} and {} more", texts(first).join(", "), rest.len()),
    }
}

/// Adds the coefficients, rules, importances, centres or components of `model`.
pub(crate) fn describe_learned(report: &mut Report, model: &AnyModel) {
    let features = names(model.schema());
    match model {
        AnyModel::Linear(linear) => linear_coefficients(report, linear),
        AnyModel::Glm(glm) => {
            linear_coefficients(report, glm.linear());
            if glm.family().link == Link::Exponential {
                report.paragraph("A unit more of a column multiplies the prediction by e to the power of its coefficient.");
            }
        }
        AnyModel::Logistic(logistic) => {
            let (coef, classes) = (logistic.coef(), texts(logistic.classes()));
            let scored =
                classes[classes.len() - coef.nrows()..].iter().map(|class| format!("for {class}"));
            coefficients(
                report,
                logistic.term_names(),
                &coef,
                &logistic.intercept(),
                scored.collect(),
            );
        }
        AnyModel::TreeClassifier(tree) => {
            rules(report, tree.n_leaves(), tree.depth(), tree.to_text(SHOWN_DEPTH))
        }
        AnyModel::TreeRegressor(tree) => {
            rules(report, tree.n_leaves(), tree.depth(), tree.to_text(SHOWN_DEPTH))
        }
        AnyModel::ForestClassifier(forest) => {
            gains(report, features, forest.trees().len(), forest.feature_importances())
        }
        AnyModel::ForestRegressor(forest) => {
            gains(report, features, forest.trees().len(), forest.feature_importances())
        }
        AnyModel::BoostingClassifier(boosted) => boosted_gains(report, features, boosted.booster()),
        AnyModel::BoostingRegressor(boosted) => boosted_gains(report, features, boosted.booster()),
        AnyModel::KMeans(kmeans) => {
            report
                .heading(format!("{} centres, in the units of the last step", kmeans.n_clusters()));
            let clusters = (0..kmeans.n_clusters()).map(|k| format!("cluster {k}")).collect();
            by_feature(report, "centres", features, &kmeans.cluster_centers(), clusters);
        }
        AnyModel::Dbscan(dbscan) => {
            let (clusters, cores) = (dbscan.n_clusters(), dbscan.core_sample_indices().len());
            report.heading(format!(
                "{clusters} clusters of {cores} core points, at eps = {}",
                number(dbscan.eps())
            ));
            report.json_field("clusters", clusters);
        }
        AnyModel::Pca(pca) => components(report, features, pca),
        _ => {}
    }
}

/// A table with a row for each feature, from `values` with a row for each of `headings`.
pub(crate) fn by_feature(
    report: &mut Report,
    field: &str,
    features: Vec<String>,
    values: &DMatrix<f64>,
    headings: Vec<String>,
) {
    let row = |(name, column): (&String, nalgebra::DVectorView<f64>)| {
        [name.clone()]
            .into_iter()
            .chain(column.iter().take(MAX_SHOWN_COLUMNS).map(|&value| number(value)))
            .collect()
    };
    let header =
        ["column"].into_iter().chain(headings.iter().take(MAX_SHOWN_COLUMNS).map(String::as_str));
    let columns = || (0..features.len()).map(|j| (&features[j], values.column(j)));
    report.truncated_table(header, columns().map(row).collect(), MAX_SHOWN_ROWS);
    if headings.len() > MAX_SHOWN_COLUMNS {
        report.paragraph(format!(
            "Only the first {MAX_SHOWN_COLUMNS} of {} are shown.",
            headings.len()
        ));
    }
    let each = columns()
        .map(|(name, column)| json!({"column": name, "values": column.iter().collect::<Vec<_>>()}));
    report.json_field(field, each.collect::<Value>());
}

fn linear_coefficients(report: &mut Report, linear: &LinearModel) {
    let coef = DMatrix::from_row_slice(1, linear.coef().len(), linear.coef());
    coefficients(
        report,
        linear.term_names(),
        &coef,
        &[linear.intercept()],
        vec!["coefficient".into()],
    );
}

fn coefficients(
    report: &mut Report,
    features: Vec<String>,
    coef: &DMatrix<f64>,
    intercepts: &[f64],
    headings: Vec<String>,
) {
    let used: Vec<usize> =
        (0..coef.ncols()).filter(|&j| coef.column(j).iter().any(|&beta| beta != 0.0)).collect();
    report.heading(format!(
        "Coefficients, per unit of each column; {} of {} are not 0",
        used.len(),
        coef.ncols()
    ));
    let mut values = coef.select_columns(&used).insert_column(0, 0.0);
    values.column_mut(0).copy_from_slice(intercepts);
    let names = [vec!["(intercept)".into()], split::select(&features, &used)].concat();
    by_feature(report, "coefficients", names, &values, headings);
}

fn rules(report: &mut Report, leaves: usize, depth: usize, text: String) {
    report.heading(format!("The first rules of a tree of {leaves} leaves and depth {depth}"));
    report.preformatted(text);
    report.json_field("leaves", leaves);
    report.json_field("depth", depth);
}

fn boosted_gains(report: &mut Report, features: Vec<String>, booster: &Booster) {
    gains(
        report,
        features,
        booster.trees().len(),
        booster.importance_shares(Importance::TotalGain),
    );
}

fn gains(report: &mut Report, features: Vec<String>, n_trees: usize, shares: Vec<f64>) {
    report.heading(format!("Each column's share of the training gain in {n_trees} trees"));
    let order = descending(&shares);
    let rows = order.iter().map(|&j| vec![features[j].clone(), percent(shares[j])]);
    report.truncated_table(["column", "share"], rows.collect(), MAX_SHOWN_ROWS);
    report.json_field("trees", n_trees);
    report.json_field("gain_shares", features.into_iter().zip(shares).collect::<Value>());
}

/// The places of `values`, from the largest down.
pub(crate) fn descending(values: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    order
}

fn components(report: &mut Report, features: Vec<String>, pca: &PcaModel) {
    let (shares, sums) = (pca.explained_variance_ratio(), pca.cumulative_variance_ratio());
    let headings: Vec<String> = (1..=shares.len()).map(|k| format!("PC{k}")).collect();
    let row = |k: usize| {
        vec![
            headings[k].clone(),
            number(pca.explained_variance()[k]),
            percent(shares[k]),
            percent(sums[k]),
        ]
    };
    report.heading("Components");
    report.truncated_table(
        ["component", "variance", "share", "cumulative"],
        (0..shares.len()).map(row).collect(),
        MAX_SHOWN_ROWS,
    );
    report.json_field("components", shares.len());
    report.json_field("explained_variance_ratio", shares);
    report.heading("Loadings");
    by_feature(report, "loadings", features, &pca.components(), headings);
}
