//! A saved model in words and tables.

use serde_json::{Map, Value, json};
use tuidao_core::label::AnyLabel;
use tuidao_core::matrix::Schema;
use tuidao_core::prelude::*;

use super::report::{number, percent};
use super::{Report, Score, TableModel};
use crate::AnyModel;
use crate::boosting::{Booster, Importance};
use crate::pca::PcaModel;
use crate::table::ColumnType;

/// The most rows, and columns, of a table in a report. JSON has all.
pub(super) const MOST_ROWS: usize = 30;
pub(super) const MOST_COLUMNS: usize = 8;
/// The levels of a tree that are shown.
pub(super) const SHOWN_DEPTH: usize = 3;

impl TableModel {
    /// What it is, which columns it takes, how it scored and what it learned.
    pub fn summary(&self) -> Report {
        let (origin, last) = (self.origin(), self.chain().last());
        let of = origin.target.as_ref().map_or(String::new(), |target| format!(" of {target}"));
        let mut report = Report::new(format!("{}{of}", last.kind()));
        self.describe_steps(&mut report);
        self.describe_scores(&mut report);
        self.describe_columns(&mut report);
        describe_learned(&mut report, last);
        report
    }

    pub(super) fn describe_steps(&self, report: &mut Report) {
        let (origin, kinds) =
            (self.origin(), self.steps().iter().map(AnyModel::kind).collect::<Vec<_>>());
        report.paragraph(format!("Steps: {}.", kinds.join(", then ")));
        if !origin.settings.is_empty() {
            report.paragraph(format!("Settings: {}.", origin.settings.join("; ")));
        }
        if let Some(n_rows) = origin.n_rows {
            report.paragraph(format!("Fitted on {n_rows} rows."));
            report.fact("rows", n_rows);
        }
        if let Some(classes) = self.classes() {
            report.paragraph(format!("Classes: {}.", some_of(classes)));
            report.fact("classes", texts(classes));
        }
        report.fact("steps", kinds);
        report.fact("settings", &origin.settings[..]);
        report.fact("target", origin.target.clone());
        report.fact("features", names(self.steps()[0].schema()));
    }

    pub(super) fn describe_scores(&self, report: &mut Report) {
        let scores = &self.origin().scores;
        if scores.is_empty() {
            return;
        }
        report.heading(format!("Scores on held-out rows, over {}", self.origin().folds));
        let row = |score: &Score| {
            let values =
                [score.mean, score.std, score.baseline].map(|value| score_text(&score.name, value));
            [score.name.clone()].into_iter().chain(values).collect()
        };
        report.table(["score", "mean", "std", "baseline"], scores.iter().map(row));
        report.paragraph(baseline_note(self.classes().is_some()));
        report.fact("cv", by_name(scores, |score| score.mean));
        report.fact("cv_std", by_name(scores, |score| score.std));
        report.fact("baseline", by_name(scores, |score| score.baseline));
    }

    fn describe_columns(&self, report: &mut Report) {
        let schema = self.steps()[0].schema();
        let levels = |j: usize| schema.levels().map_or(&[][..], |levels| &levels[j]);
        let types: Vec<ColumnType> = self.layout().columns().map(|(_, own)| own).collect();
        let row = |j: usize| vec![schema.name(j), types[j].to_string(), some_of(levels(j))];
        report.heading("Columns");
        report.table(["name", "type", "categories"], (0..types.len()).map(row));
        let column = |j| json!({"name": schema.name(j), "type": types[j].to_string(), "categories": texts(levels(j))});
        report.fact("columns", (0..types.len()).map(column).collect::<Value>());
    }
}

pub(super) fn baseline_note(classifies: bool) -> &'static str {
    match classifies {
        true => "The baseline ignores the columns, and predicts the commonest class.",
        false => "The baseline ignores the columns, and predicts the mean.",
    }
}

/// An error in the target's units by its digits, and any other score by its decimals.
pub(super) fn score_text(name: &str, value: f64) -> String {
    if matches!(name, "rmse" | "mae") || value.abs() > 1e3 {
        number(value)
    } else {
        format!("{value:.4}")
    }
}

pub(super) fn by_name(scores: &[Score], value: impl Fn(&Score) -> f64) -> Map<String, Value> {
    scores.iter().map(|score| (score.name.clone(), value(score).into())).collect()
}

pub(super) fn names(schema: &Schema) -> Vec<String> {
    (0..schema.n_columns()).map(|j| schema.name(j)).collect()
}

pub(super) fn texts(labels: &[AnyLabel]) -> Vec<String> {
    labels.iter().map(ToString::to_string).collect()
}

fn some_of(labels: &[AnyLabel]) -> String {
    match labels.split_at(labels.len().min(MOST_COLUMNS)) {
        (all, []) => texts(all).join(", "),
        (first, rest) => format!("{} and {} more", texts(first).join(", "), rest.len()),
    }
}

/// Adds the coefficients, rules, importances, centres or components of `model`.
pub(super) fn describe_learned(report: &mut Report, model: &AnyModel) {
    let features = names(model.schema());
    match model {
        AnyModel::Linear(linear) => {
            let coef = DMatrix::from_row_slice(1, features.len(), linear.coef());
            coefficients(
                report,
                features,
                &coef,
                &[linear.intercept()],
                vec!["coefficient".into()],
            );
        }
        AnyModel::Logistic(logistic) => {
            let (coef, classes) = (logistic.coef(), texts(logistic.classes()));
            let scored =
                classes[classes.len() - coef.nrows()..].iter().map(|class| format!("for {class}"));
            coefficients(report, features, &coef, &logistic.intercept(), scored.collect());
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
            report.fact("clusters", clusters);
        }
        AnyModel::Pca(pca) => components(report, features, pca),
        _ => {}
    }
}

/// A table with a row for each feature, from `values` with a row for each of `heads`.
pub(super) fn by_feature(
    report: &mut Report,
    fact: &str,
    features: Vec<String>,
    values: &DMatrix<f64>,
    heads: Vec<String>,
) {
    let row = |(name, own): (&String, nalgebra::DVectorView<f64>)| {
        [name.clone()]
            .into_iter()
            .chain(own.iter().take(MOST_COLUMNS).map(|&value| number(value)))
            .collect()
    };
    let header = ["column"].into_iter().chain(heads.iter().take(MOST_COLUMNS).map(String::as_str));
    let columns = || (0..features.len()).map(|j| (&features[j], values.column(j)));
    report.top(header, columns().map(row).collect(), MOST_ROWS);
    if heads.len() > MOST_COLUMNS {
        report.paragraph(format!("Only the first {MOST_COLUMNS} of {} are shown.", heads.len()));
    }
    let each = columns()
        .map(|(name, own)| json!({"column": name, "values": own.iter().collect::<Vec<_>>()}));
    report.fact(fact, each.collect::<Value>());
}

fn coefficients(
    report: &mut Report,
    features: Vec<String>,
    coef: &DMatrix<f64>,
    intercepts: &[f64],
    heads: Vec<String>,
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
    by_feature(report, "coefficients", names, &values, heads);
}

fn rules(report: &mut Report, leaves: usize, depth: usize, text: String) {
    report.heading(format!("The first rules of a tree of {leaves} leaves and depth {depth}"));
    report.lines(text);
    report.fact("leaves", leaves);
    report.fact("depth", depth);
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
    report.top(["column", "share"], rows.collect(), MOST_ROWS);
    report.fact("trees", n_trees);
    report.fact("gain_shares", features.into_iter().zip(shares).collect::<Value>());
}

/// The places of `values`, from the largest down.
pub(super) fn descending(values: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    order
}

fn components(report: &mut Report, features: Vec<String>, pca: &PcaModel) {
    let (shares, sums) = (pca.explained_variance_ratio(), pca.cumulative_variance_ratio());
    let heads: Vec<String> = (1..=shares.len()).map(|k| format!("PC{k}")).collect();
    let row = |k: usize| {
        vec![
            heads[k].clone(),
            number(pca.explained_variance()[k]),
            percent(shares[k]),
            percent(sums[k]),
        ]
    };
    report.heading("Components");
    report.top(
        ["component", "variance", "share", "cumulative"],
        (0..shares.len()).map(row).collect(),
        MOST_ROWS,
    );
    report.fact("components", shares.len());
    report.fact("explained_variance_ratio", shares);
    report.heading("Loadings");
    by_feature(report, "loadings", features, &pca.components(), heads);
}
