//! Validation sets, early stopping, continued fits, sampling, and trees as text.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use tuidao_boosting::prelude::*;
use tuidao_boosting::tree::{Node, Tree};
use tuidao_boosting::*;
use tuidao_contract::{Sample, Task, assert_close, assert_error};

#[test]
fn the_best_round_survives_saving() {
    // Each round halves what is left, so four rounds predict 15/16 of the target.
    let (x, y, wanted) = ([[0.0], [1.0]], [-16.0, 16.0], [-15.0, 15.0]);
    let settings = BoostingRegressor::new().learning_rate(0.5).reg_lambda(0.0);
    let options = FitOptions::new().eval_set(&x, &y).eval_set(&x, &wanted);
    let model = settings.clone().early_stopping_rounds(2).fit_with(x, &y, options).unwrap();
    let model = BoostingRegressorModel::from_bytes(&model.to_bytes().unwrap()).unwrap();
    let (booster, best) = (model.booster(), model.booster().best().unwrap());
    assert_eq!((best.round, best.score, booster.n_rounds()), (3, 0.0, 6));
    assert_eq!(booster.history()[0].values, [8.0, 4.0, 2.0, 1.0, 0.5, 0.25]);
    assert_eq!(booster.history()[1].values, [7.0, 3.0, 1.0, 0.0, 0.5, 0.75]);
    assert_eq!(model.predict(x).unwrap(), wanted);
    assert_close(booster.shap_values(x).unwrap().of(1, 0), &[15.0, 0.0], 1e-12, "SHAP");
    assert_eq!(booster.importances(Importance::Splits), [4.0]);

    for (rounds, expected) in [(0, 0.0), (1, 8.0), (6, 15.75)] {
        assert_eq!(model.first_rounds(rounds).unwrap().predict_row(&[1.0]).unwrap(), expected);
    }
    assert_error(model.first_rounds(7), &["6 rounds"]);
    let more = settings.n_estimators(1).fit_with(x, &y, FitOptions::new().continue_from(&model));
    assert_eq!(more.unwrap().predict(x).unwrap(), [-15.5, 15.5]);
}

#[test]
fn early_stopping_seeks_the_highest_auc() {
    let (train, valid) = tuidao_datasets::breast_cancer().train_test(0.3, 1).unwrap();
    let settings = BoostingClassifier::new().eval_metric([Metric::Auc]).early_stopping_rounds(5);
    let options = FitOptions::new().eval_set(&valid.x, &valid.y);
    let model = settings.fit_with(&train.x, &train.y, options).unwrap();
    let scores = model.booster().raw_scores(&valid.x).unwrap();
    let auc = metrics::roc_auc(&valid.y, scores.as_slice(), None).unwrap();
    let history = &model.booster().history()[0].values;
    assert_close(&[history.iter().copied().fold(0.0, f64::max)], &[auc], 1e-12, "AUC");
    assert!(auc > history[0]);
}

#[test]
fn the_history_is_what_the_model_scores_on_gaps_and_unseen_categories() {
    use ColumnKind::*;
    let coded =
        |sample: Sample| sample.map_x(|v, j| if j == 0 { (v * 30.0).abs().round() } else { v });
    let train = coded(Sample::new(Task::Regression, 300, 0));
    let mut valid = coded(Sample::new(Task::Regression, 40_000, 1));
    valid.x.iter_mut().step_by(7).for_each(|value| *value = f64::NAN);
    let x = train.x.as_matrix().unwrap().with_kinds([Category, Number, Number, Number]).unwrap();
    let settings =
        BoostingRegressor::new().n_estimators(6).subsample(0.6).eval_metric([Metric::Mae]);
    let model =
        settings.fit_with(x, &train.y, FitOptions::new().eval_set(&valid.x, &valid.y)).unwrap();
    let error = |rounds| {
        let predictions = model.first_rounds(rounds).unwrap().predict(&valid.x).unwrap();
        metrics::mean_absolute_error(&valid.y, &predictions, None).unwrap()
    };
    assert_close(
        &model.booster().history()[0].values,
        &[1, 2, 3, 4, 5, 6].map(error),
        1e-12,
        "MAE",
    );
}

#[test]
fn a_continued_fit_equals_a_longer_one() {
    let wine = tuidao_datasets::wine();
    let rounds = |n| BoostingClassifier::new().n_estimators(n).subsample(0.8).colsample_bytree(0.5);
    let start = rounds(3).fit(&wine.x, &wine.y).unwrap();
    let continued = rounds(4).fit_with(&wine.x, &wine.y, FitOptions::new().continue_from(&start));
    let expected = rounds(7).fit(&wine.x, &wine.y).unwrap().outputs(&wine.x).unwrap();
    assert_close(&continued.unwrap().outputs(&wine.x).unwrap(), &expected, 1e-12, "continued");
}

#[test]
fn options_that_do_not_suit_are_refused() {
    let (x, y) = ([[0.0], [1.0]], [0.0, 1.0]);
    let fit = |options| BoostingRegressor::new().fit_with(x, &y, options);
    assert_error(
        fit(FitOptions::new().eval_set(&[[0.0, 1.0]], &[0.0])),
        &["validation set 0", "2 columns"],
    );
    assert_error(
        fit(FitOptions::new().eval_set(&x, &y).eval_set(&x, &[0.0])),
        &["validation set 1", "y has 1"],
    );
    assert_error(fit(FitOptions::new().eval_set(&[[f64::INFINITY]], &[0.0])), &["infinity"]);
    let counts = BoostingRegressor::new().objective(Objective::Poisson).fit(x, &y).unwrap();
    let squared = BoostingRegressor::new().objective(Objective::Squared);
    let continued = squared.fit_with(x, &y, FitOptions::new().continue_from(&counts));
    assert_error(continued, &["objective", "link"]);
    let strange = FitOptions::new().eval_set(&x, &["a", "c"]);
    assert_error(BoostingClassifier::new().fit_with(x, &["a", "b"], strange), &["has c", "row 1"]);
}

#[test]
fn each_round_is_reported() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let monitor = Monitor::new(move |progress| {
        log.lock().unwrap().extend(progress.map(|progress| (progress.done, progress.total)));
        ControlFlow::Continue(())
    });
    BoostingRegressor::new().n_estimators(2).monitor(monitor).fit([[0.0]], &[1.0]).unwrap();
    assert_eq!(*seen.lock().unwrap(), [(1, Some(2)), (2, Some(2))]);
}

/// The features that a tree splits on at each depth.
fn features_by_level(tree: &Tree) -> Vec<BTreeSet<usize>> {
    let (mut levels, mut depths) = (vec![BTreeSet::new(); tree.depth()], vec![0; tree.n_nodes()]);
    for (at, node) in tree.nodes().enumerate() {
        if let Node::Branch { split, left } = node {
            levels[depths[at]].insert(split.feature);
            (depths[left], depths[left + 1]) = (depths[at] + 1, depths[at] + 1);
        }
    }
    levels
}

#[test]
fn sampling_takes_the_stated_shares() {
    let Sample { x, y, .. } = Sample::new(Task::Regression, 5000, 0);
    let fit = |settings: BoostingRegressor| settings.n_estimators(20).fit(&x, &y).unwrap();
    // The most features in one level, in one tree, and at the roots.
    let spread = |settings| {
        let trees: Vec<_> = fit(settings).booster().trees().map(features_by_level).collect();
        let in_tree =
            |levels: &Vec<BTreeSet<usize>>| levels.iter().flatten().collect::<BTreeSet<_>>().len();
        let roots: BTreeSet<_> = trees.iter().flat_map(|levels| &levels[0]).collect();
        let in_level = trees.iter().flatten().map(BTreeSet::len).max().unwrap();
        (in_level, trees.iter().map(in_tree).max().unwrap(), roots.len())
    };
    let new = BoostingRegressor::new;
    assert_eq!(spread(new().colsample_bytree(0.25)), (1, 1, 4));
    assert_eq!(spread(new().colsample_bylevel(0.25)), (1, 4, 4));
    assert_eq!(spread(new().colsample_bynode(0.25)), (4, 4, 4));
    assert_eq!(spread(new().colsample_bytree(0.5).colsample_bylevel(0.5)), (1, 2, 4));

    let model = fit(new().subsample(0.3));
    assert!(model.booster().trees().all(|tree| (tree.covers()[0] - 1500.0).abs() < 130.0));
    assert_ne!(model, fit(new().subsample(0.3).seed(1)));
}

#[test]
fn a_tree_is_written_as_rules_and_as_a_graph() {
    let x = [[0.0], [1.0]].as_matrix().unwrap().with_names(["a\"ge"]).unwrap();
    let settings = BoostingRegressor::new().n_estimators(1).learning_rate(0.5).reg_lambda(0.0);
    let model = settings.fit(x, &[-2.0, 2.0]).unwrap();
    let text = model.booster().tree_text(0, None).unwrap();
    let (left, right) = ("value = -1.0, cover = 1.0", "value = 1.0, cover = 1.0");
    assert_eq!(text, format!("a\"ge <= 0.5\n|   {left}\na\"ge > 0.5 or missing\n|   {right}\n"));
    let dot = model.booster().tree_dot(0, None).unwrap();
    assert!(dot.contains(r#"0 [label="a\"ge <= 0.5\ngain = 8.0\ncover = 2.0"];"#), "{dot}");
    assert_error(model.booster().tree_text(1, None), &["no tree 1"]);
}
