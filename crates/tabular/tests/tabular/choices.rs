//! What a fit chooses by itself: folds, scores, penalties, rounds and k.

use rand::RngExt;
use serde_json::Value;
use tuidao_contract::{assert_close, assert_error};
use tuidao_core::prelude::*;
use tuidao_core::random;
use tuidao_table::{Reader, Table};
use tuidao_tabular::{Algorithm, Experiment, Exploration, Recipe};

/// A table with the columns `x0`, `x1` and so on, of which the last is named `y`.
fn table(n_rows: usize, row: impl Fn(usize) -> Vec<f64>) -> Table {
    let mut text: String = (1..row(0).len()).map(|j| format!("x{},", j - 1)).collect();
    text += "y\n";
    for i in 0..n_rows {
        text += &(row(i).iter().map(f64::to_string).collect::<Vec<_>>().join(",") + "\n");
    }
    Reader::new().read_from(text.as_bytes()).unwrap()
}

/// About standard normal, and predicted by nothing but its keys.
fn normal(row: usize, column: usize) -> f64 {
    let rng = &mut random::stream(3, &[row as u64, column as u64]);
    (0..12).map(|_| rng.random::<f64>()).sum::<f64>() - 6.0
}

fn coin(row: usize) -> f64 {
    f64::from(normal(row, 99) > 0.0)
}

/// The JSON summary of a fit.
fn fit(table: &Table, experiment: Experiment, recipe: Recipe) -> Value {
    let problem = experiment.on(table).unwrap();
    serde_json::from_str(&problem.fit(&recipe).unwrap().summary().to_json()).unwrap()
}

fn fit_y(table: &Table, recipe: Recipe) -> Value {
    fit(table, Experiment::new("y"), recipe)
}

fn number(summary: &Value, section: &str, name: &str) -> f64 {
    summary[section][name].as_f64().unwrap_or_else(|| panic!("no {section}.{name} in {summary}"))
}

#[test]
fn a_constant_answer_scores_as_chance_however_rare_a_class_is() {
    for n_positive in [1, 2, 3, 7] {
        let rows = table(120, |i| vec![normal(i, 0), f64::from(i < n_positive)]);
        let summary = fit_y(&rows, Recipe::new(Algorithm::Tree).ccp_alpha(1.0));
        assert_eq!(summary["folds"], 5);
        for section in ["cv", "baseline"] {
            let scores = ["balanced_accuracy", "roc_auc", "accuracy"];
            let expected = [0.5, 0.5, 1.0 - n_positive as f64 / 120.0];
            assert_close(
                &scores.map(|name| number(&summary, section, name)),
                &expected,
                1e-12,
                section,
            );
        }
    }
    let rows = table(90, |i| vec![normal(i, 0), [0, 1, 1, 2, 2].get(i).map_or(3.0, |&k| k.into())]);
    let summary = fit_y(&rows, Recipe::new(Algorithm::Tree).ccp_alpha(1.0));
    assert_close(&[number(&summary, "cv", "balanced_accuracy")], &[0.25], 1e-12, "four classes");
}

#[test]
fn a_fold_that_was_fitted_on_one_class_is_scored() {
    // The second class begins in the third of six stretches, where no model can know of it.
    let rows = table(120, |i| vec![i as f64 + 0.1 * normal(i, 0), f64::from(i >= 40)]);
    let in_order = Experiment::new("y").order_by("x0".to_owned());
    let summary = fit(&rows, in_order, Recipe::new(Algorithm::Tree).ccp_alpha(0.0));
    let found = ["accuracy", "balanced_accuracy"].map(|name| number(&summary, "cv", name));
    assert_close(&found, &[0.8, (1.0 + 0.75) / 2.0], 1e-12, "scores");
}

#[test]
fn duplicates_stay_in_one_fold_for_scoring_and_for_tuning() {
    let rows = table(600, |i| vec![normal(i % 200, 0), normal(i % 200, 1), coin(i % 200)]);
    let forest = fit_y(&rows, Recipe::new(Algorithm::Forest).n_estimators(20));
    assert!(number(&forest, "cv", "roc_auc") < 0.62, "{forest}");
    // Tuned across duplicates, boosting would go on until it knew every row.
    let boosting = fit_y(&rows, Recipe::new(Algorithm::Boosting));
    assert!(number(&boosting, "cv", "log_loss") < 0.71, "{boosting}");
}

#[test]
fn boosting_goes_a_little_past_its_best_round_where_rows_repeat() {
    let row = |i| vec![normal(i, 0), normal(i, 1), normal(i, 0) + normal(i, 2) / 3.0];
    let rounds =
        |rows| number(&fit_y(&rows, Recipe::new(Algorithm::Boosting)), "tuned", "n_estimators");
    let (distinct, repeated) = (rounds(table(600, row)), rounds(table(700, |i| row(i % 600))));
    assert!(distinct < repeated && repeated < 3.0 * distinct, "{distinct} and {repeated}");
}

#[test]
fn repeats_of_discrete_columns_are_on_both_sides_of_a_fold() {
    let cell = |i: usize| (normal(i, 0).to_bits() >> 20) as usize % 16;
    let rows = table(400, |i| vec![(cell(i) % 4) as f64, (cell(i) / 4) as f64, normal(cell(i), 1)]);
    assert!(number(&fit_y(&rows, Recipe::new(Algorithm::Tree)), "cv", "r2") > 0.99);
}

#[test]
fn a_tree_is_pruned_on_grouped_and_ordered_folds() {
    // Each patient has five similar rows and a target of their own, which shuffled folds would leak.
    let rows = table(300, |i| {
        let patient = i / 5;
        vec![100.0 + patient as f64, normal(patient, 1) + 1e-4 * normal(i, 2), normal(patient, 3)]
    });
    let n_leaves = |experiment: Experiment| {
        let problem = experiment.on(&rows).unwrap();
        let summary = problem.fit(&Recipe::new(Algorithm::Tree)).unwrap().model().summary();
        serde_json::from_str::<Value>(&summary.to_json()).unwrap()["leaves"].as_u64().unwrap()
    };
    assert!(n_leaves(Experiment::new("y")) > 30);
    assert!(n_leaves(Experiment::new("y").group_by("x0".to_owned())) < 10);
    assert!(n_leaves(Experiment::new("y").order_by("x0".to_owned())) < 10);
}

#[test]
fn penalties_become_as_weak_as_the_data_needs() {
    let rows = table(300, |i| {
        let (a, b) = (normal(i, 0), normal(i, 1));
        vec![a, b, normal(i, 2), 1000.0 * a + 0.8 * b + 0.1 * normal(i, 3)]
    });
    assert!(number(&fit_y(&rows, Recipe::new(Algorithm::Lasso)), "cv", "rmse") < 0.12);

    // All the signal lies in the tiny difference of two columns.
    let twins = |i: usize, y: f64| vec![normal(i, 0), normal(i, 0) + 1e-5 * normal(i, 1), y];
    let rows = table(300, |i| twins(i, normal(i, 1) + 0.1 * normal(i, 2)));
    assert!(number(&fit_y(&rows, Recipe::new(Algorithm::Ridge)), "cv", "rmse") < 0.12);
    let rows = table(300, |i| twins(i, f64::from(normal(i, 1) + 0.3 * normal(i, 2) > 0.0)));
    let summary = fit_y(&rows, Recipe::new(Algorithm::Logistic));
    assert!(number(&summary, "cv", "roc_auc") > 0.95, "{summary}");
}

#[test]
fn rounds_go_on_while_the_loss_falls() {
    let rows = table(60, |i| vec![(i % 2) as f64, (i % 2) as f64 * 10.0 + normal(i, 0)]);
    let slow = Recipe::new(Algorithm::Boosting).learning_rate(0.001).max_depth(1);
    let summary = fit(&rows, Experiment::new("y").folds(2), slow);
    assert!(number(&summary, "tuned", "n_estimators") > 2500.0, "{summary}");
}

#[test]
fn k_is_found_however_many_clear_clusters_there_are() {
    let chosen = |k: usize, n_rows: usize, width: usize| {
        let point = |i| (0..width).map(|j| 8.0 * normal(i % k, 100 + j) + normal(i, j)).collect();
        let rows = table(n_rows, point);
        let points = Exploration::new().on(&rows).unwrap();
        let finding = points.kmeans(None).unwrap();
        finding.outputs().iter().fold(0, |count, &label| count.max(label as usize + 1))
    };
    for k in [3, 12, 20, 30, 50] {
        assert_eq!(chosen(k, 12 * k.max(10), 10), k);
    }
    for width in [2, 10] {
        let k = chosen(1, 300, width);
        assert!(k < 10, "{k} clusters in one cloud of {width} columns");
    }
}

#[test]
fn any_parameter_of_the_estimator_can_be_set() {
    let rows = table(60, |i| vec![normal(i, 0), 5.0 + 2.0 * normal(i, 0)]);
    let problem = Experiment::new("y").on(&rows).unwrap();
    let through_origin =
        Recipe::new(Algorithm::Ridge).alpha(2.0).set("fit_intercept", false).unwrap();
    let model = problem.fit(&through_origin).unwrap().model().clone();
    assert_eq!(model.outputs([[0.0]]).unwrap(), [0.0]);
    let saved: Value = model.saved_settings().values().unwrap();
    assert_eq!((&saved["alpha"], &saved["fit_intercept"]), (&2.0.into(), &false.into()));

    let forest = || Recipe::new(Algorithm::Forest);
    assert_error(problem.fit(&forest().set_text("depth", "3")), &["depth", "max_depth"]);
    assert_error(problem.fit(&forest().set_text("max_depth", "deep")), &["max_depth", "deep"]);
    assert_error(problem.fit(&forest().set_text("max_depth", "0")), &["max_depth"]);
    assert_error(Recipe::new(Algorithm::Logistic).c(1.0).set_text("C", "2").check(None), &["same"]);
}
