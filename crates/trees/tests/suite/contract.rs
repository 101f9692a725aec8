//! The contract that every model keeps.

use tuidao_contract::{Contract, Task};
use tuidao_core::matrix::{Matrix, Order};
use tuidao_trees::*;

#[test]
fn classification_tree() {
    Contract::classifier(2, |monitor| DecisionTreeClassifier::new().monitor(monitor))
        .stored_as("tree-classifier")
        .run();
    let entropy = || DecisionTreeClassifier::new().criterion(Criterion::Entropy);
    Contract::classifier(3, move |monitor| entropy().max_leaf_nodes(12).monitor(monitor)).run();
}

#[test]
fn regression_tree() {
    Contract::regressor(|monitor| DecisionTreeRegressor::new().monitor(monitor)).run();
    let pruned = || DecisionTreeRegressor::new().max_depth(5).ccp_cv(3);
    Contract::regressor(move |monitor| pruned().monitor(monitor))
        .draws_rows()
        .stored_as("tree-regressor")
        .run();
}

#[test]
fn random_forests() {
    let classifier = || RandomForestClassifier::new().n_estimators(3).oob_score(true);
    Contract::classifier(3, move |monitor| classifier().monitor(monitor))
        .draws_rows()
        .stored_as("forest-classifier")
        .run();
    let regressor = || RandomForestRegressor::new().n_estimators(3).quantiles(true);
    Contract::regressor(move |monitor| regressor().monitor(monitor))
        .draws_rows()
        .stored_as("forest-regressor")
        .run();
}

#[test]
fn extra_trees() {
    let classifier = || ExtraTreesClassifier::new().n_estimators(3);
    Contract::classifier(3, move |monitor| classifier().monitor(monitor)).run();
    let regressor = || ExtraTreesRegressor::new().n_estimators(3);
    Contract::regressor(move |monitor| regressor().monitor(monitor)).run();
}

#[test]
fn several_targets() {
    let fit = |monitor, x: &Matrix, y: &[f64], weights: Option<&[f64]>| {
        let squares = Vec::from_iter(y.iter().map(|y| y * y / 16.0));
        let y = Matrix::from_slices(vec![y, &squares], Order::ColumnMajor)?;
        DecisionTreeRegressor::new().max_depth(4).monitor(monitor).fit_targets(x, y, weights)
    };
    Contract::new(Task::Regression, fit)
        .depends_on_target_units()
        .stored_since(2, "tree-targets")
        .run();
}
