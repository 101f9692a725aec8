//! From a table to a scored, saved model.

use std::fmt::Write;

use tuidao_contract::{assert_close, assert_error};
use tuidao_core::prelude::*;
use tuidao_core::random::hash;
use tuidao_linear_models::{LogisticRegression, Ridge};
use tuidao_table::{Reader, Table};
use tuidao_tabular::{Algorithm, Components, Experiment, Exploration, Recipe, TableModel, Task};
use tuidao_workflow::{CrossValidation, Scores, scoring};

pub fn bundled(name: &str) -> Table {
    Reader::new().read(format!("../datasets/data/{name}.csv")).unwrap()
}

pub fn parse(header: &str, n_rows: u64, row: impl Fn(u64) -> String) -> Table {
    let text = (0..n_rows).fold(format!("{header}\n"), |text, i| text + &row(i) + "\n");
    Reader::new().read_from(text.as_bytes()).unwrap()
}

/// A number from 0 to 1 that nothing but its keys predicts.
pub fn noise(row: u64, column: u64) -> f64 {
    (hash(7, &[row, column]) % 10_000) as f64 / 1e4
}

/// The price is 10 for each unit of size, and 50 more in red. Some sizes are missing.
pub fn shirts() -> Table {
    parse("colour,size,price", 90, |i| {
        let (colour, size) = (["red", "blue", "green"][i as usize % 3], i % 7);
        let price = 10 * size + if colour == "red" { 50 } else { 0 };
        format!("{colour},{},{price}", if i % 7 == 3 { "NA".into() } else { size.to_string() })
    })
}

fn predictions(model: &TableModel, text: &str) -> Vec<f64> {
    let mut batches = Reader::new().batches_from(text.as_bytes(), model.layout()).unwrap();
    model.outputs(batches.next().unwrap().unwrap().matrix().unwrap()).unwrap()
}

/// The mean and the standard deviation of the folds' `scores`, each weighted by its rows.
fn by_rows(folds: &CrossValidation, scores: Scores) -> [f64; 2] {
    let each_row = folds.splits().iter().zip(scores.0).map(|(fold, s)| vec![s; fold.test.len()]);
    let each_row = Scores(each_row.flatten().collect());
    [each_row.mean(), each_row.std()]
}

#[test]
fn scores_are_those_of_the_same_model_on_the_same_folds() {
    let (table, data) = (bundled("diabetes"), tuidao_datasets::diabetes());
    let problem = Experiment::new("progression").seed(3).on(&table).unwrap();
    let outcome = problem.fit(&Recipe::new(Algorithm::Ridge).alpha(20.0)).unwrap();
    let folds =
        CrossValidation::new(split::KFold::new(5).shuffle(true).seed(3).split(442).unwrap());
    let ridge = Ridge::new().alpha(20.0).standardize(true);
    let (scores, plain) = (
        outcome.evaluation().scores(),
        folds.score(&ridge, &data.x, &data.y, scoring::r2).unwrap(),
    );
    assert_close(&[scores[0].mean, scores[0].std], &by_rows(&folds, plain), 1e-10, "R²");
    assert!((-0.05..0.0).contains(&scores[0].baseline));
    let expected = ridge.fit(&data.x, &data.y).unwrap().predict(&data.x).unwrap();
    assert_close(&outcome.model().outputs(&data.x).unwrap(), &expected, 1e-10, "the last fit");

    let (table, data) = (bundled("breast_cancer"), tuidao_datasets::breast_cancer());
    let target = table.columns().last().unwrap().name();
    let problem = Experiment::new(target).on(&table).unwrap();
    let outcome = problem.fit(&Recipe::new(Algorithm::Logistic).c(0.5)).unwrap();
    let folds =
        CrossValidation::new(split::KFold::new(5).shuffle(true).split_stratified(&data.y).unwrap());
    let logistic = LogisticRegression::new().c(0.5).standardize(true);
    let auc = folds.score(&logistic, &data.x, &data.y, scoring::roc_auc).unwrap();
    let accuracy = folds.score(&logistic, &data.x, &data.y, scoring::accuracy).unwrap();
    let [auc, accuracy] = [auc, accuracy].map(|scores| by_rows(&folds, scores)[0]);
    let scores = outcome.evaluation().scores();
    let found = [scores[0].mean, scores[1].mean, scores[0].baseline, scores[2].baseline];
    assert_close(&found, &[auc, accuracy, 0.5, 0.5], 1e-9, "scores of classes");
    assert_close(&[scores[1].baseline], &[357.0 / 569.0], 1e-4, "the commonest class");
}

#[test]
fn every_algorithm_learns_through_categories_and_gaps_and_is_stored_whole() {
    let table = shirts();
    let problem = Experiment::new("price").on(&table).unwrap();
    for algorithm in Algorithm::ALL.into_iter().filter(|&one| {
        use Algorithm::*;
        ![Logistic, Poisson, Gamma, Tweedie].contains(&one)
    }) {
        let outcome = problem.fit(&Recipe::new(algorithm)).unwrap();
        let model = TableModel::from_bytes(&outcome.model().to_bytes().unwrap()).unwrap();
        let found = predictions(&model, "SIZE,note,Colour\n2,x,red\n,y,blue\n");
        assert_close(&found, &[70.0, 30.0], 0.05, algorithm.name());
        let mut one = [0.0];
        model.outputs_row(&[2.0, 2.0], &mut one).unwrap();
        assert_eq!(one[0], found[0]);
        assert!(outcome.report().unwrap().to_html().contains("<svg"));
        assert!(model.summary().to_string().contains("blue, green, red"));
    }
}

#[test]
fn tuning_inside_the_folds_finds_nothing_in_noise() {
    let names = (0..40).fold("y".to_owned(), |names, j| format!("{names},x{j}"));
    let table = parse(&names, 200, |i| {
        (0..40).fold((i % 2).to_string(), |mut row, j| {
            write!(row, ",{}", noise(i, j)).unwrap();
            row
        })
    });
    let problem = Experiment::new("y").on(&table).unwrap();
    let comparison = problem.compare().unwrap();
    let aucs: Vec<f64> = comparison.ranked().iter().map(|one| one.scores()[0].mean).collect();
    assert!(aucs.len() == 4 && aucs.is_sorted_by(|a, b| a >= b) && aucs[0] < 0.62, "{aucs:?}");
}

#[test]
fn grouped_and_ordered_folds_do_not_flatter() {
    // Each patient's rows are alike, and the target is the patient's own random number.
    let table = parse("patient,day,x,y", 200, |i| {
        format!(
            "p{},{},{},{}",
            i / 5,
            100 + i / 5,
            noise(i / 5, 0) + 1e-3 * noise(i, 2),
            noise(i / 5, 1)
        )
    });
    let r2 = |experiment: Experiment| {
        let problem = experiment.on(&table).unwrap();
        let outcome = problem.fit(&Recipe::new(Algorithm::Forest).n_estimators(10)).unwrap();
        outcome.evaluation().scores()[0].mean
    };
    assert!(r2(Experiment::new("y")) > 0.8);
    assert!(r2(Experiment::new("y").group_by("patient".to_owned())) < 0.1);
    assert!(r2(Experiment::new("y").order_by("day".to_owned())) < 0.1);
}

#[test]
fn weights_count_rows_and_rows_with_no_target_are_left_out() {
    let row = |i: u64| format!("{},{}", noise(i, 0), noise(i, 1));
    let weighted =
        parse(
            "x,y,w",
            31,
            |i| if i == 30 { "1,,1".into() } else { format!("{},{}", row(i), i % 3) },
        );
    let copies: Vec<u64> = (0..30).flat_map(|i| vec![i; i as usize % 3]).collect();
    let repeated = parse("x,y", 30, |at| row(copies[at as usize]));
    let experiments = [Experiment::new("y").weight_by("w".to_owned()), Experiment::new("y")];
    let [first, second] = [(&weighted, 0, 20), (&repeated, 1, 30)].map(|(table, at, n_rows)| {
        let problem = experiments[at].on(table).unwrap();
        assert_eq!((problem.n_rows(), problem.features()), (n_rows, &["x".to_owned()][..]));
        predictions(problem.fit(&Recipe::new(Algorithm::Linear)).unwrap().model(), "x\n0\n1\n")
    });
    assert_close(&first, &second, 1e-12, "predictions");
}

#[test]
fn rare_classes_and_tiny_tables_are_fitted() {
    let rare = parse("x,y", 41, |i| {
        format!("{},{}", i * i, if i == 40 { "odd" } else { ["a", "b"][i as usize / 20] })
    });
    let lone = parse("x,y", 20, |i| format!("{},{}", i * i, i == 19));
    let tiny = parse("x,y", 4, |i| format!("{},{}", i * i, i % 2));
    for table in [rare, lone, tiny] {
        let problem = Experiment::new("y").on(&table).unwrap();
        let comparison = problem.compare().unwrap();
        assert_eq!(comparison.ranked().len(), 4, "{}", comparison.summary());
        comparison.report().unwrap();
        comparison.fit_best().unwrap().report().unwrap();
    }
}

#[test]
fn the_task_is_guessed_and_a_wrong_one_is_named() {
    let table = parse("x,grade,half,price,name,when", 60, |i| {
        format!(
            "{},{},{},{},n{},2024-01-{:02}",
            noise(i, 0),
            i % 4,
            (i % 2) as f64 + 0.5,
            3 * i,
            i % 3,
            1 + i % 28
        )
    });
    let task = |target: &str| Experiment::new(target).on(&table).map(|problem| problem.task());
    for target in ["grade", "half", "NAME"] {
        assert_eq!(task(target).unwrap(), Task::Classification);
    }
    assert_eq!(task("price").unwrap(), Task::Regression);
    assert_error(task("when"), &["date"]);
    assert_error(Experiment::new("name").task(Task::Regression).on(&table), &["categories", "n0"]);
    assert_error(Experiment::new("price").task(Task::Classification).on(&table), &["60 distinct"]);
    assert_error(Experiment::new("x").weight_by("name".to_owned()).on(&table), &["weight_by"]);
    let problem = Experiment::new("price").on(&table).unwrap();
    assert_error(problem.fit(&Recipe::new(Algorithm::Logistic)), &["regression", "logistic"]);
    assert_error(problem.fit(&Recipe::new(Algorithm::Tree).alpha(1.0)), &["alpha", "ridge, lasso"]);
}

#[test]
fn clusters_and_components_are_chosen_in_standard_units() {
    // Three clusters in metres, beside noise in millimetres that would drown them.
    let table = parse("a,b,kind", 150, |i| {
        let k = (i % 3) as f64;
        format!(
            "{},{},k{k}",
            10.0 * k + noise(i, 0),
            1e4 * (f64::from(k == 1.0) + 0.1 * noise(i, 1))
        )
    });
    let points = Exploration::new().on(&table).unwrap();
    let kinds: Vec<u64> = (0..150).map(|i| i % 3).collect();
    for finding in [points.kmeans(None).unwrap(), points.dbscan(None, None).unwrap()] {
        let labels: Vec<i32> = finding.outputs().iter().map(|&label| label as i32).collect();
        assert!(
            metrics::adjusted_rand(&kinds, &labels).unwrap() > 0.9,
            "{}",
            finding.summary().unwrap()
        );
        assert_eq!(
            finding.model().outputs(table.matrix(&["a", "b"]).unwrap()).unwrap(),
            finding.outputs()
        );
        assert_eq!(finding.report().unwrap().to_html().matches("<svg").count(), 2);
    }

    let iris = bundled("iris");
    let points = Exploration::new().on(&iris).unwrap();
    let summary = points.pca(Components::default()).unwrap().summary().unwrap();
    let facts: serde_json::Value = serde_json::from_str(&summary.to_json()).unwrap();
    let shares: Vec<f64> =
        serde_json::from_value(facts["explained_variance_ratio"].clone()).unwrap();
    assert_close(&shares, &[0.729624, 0.228508], 1e-6, "standardised iris");
}
