//! XGBoost's training predictions after 20 rounds, from `reference/make.py`.

use std::sync::LazyLock;

use tuidao_boosting::prelude::*;
use tuidao_boosting::*;
use tuidao_contract::{Reference, assert_close};

static PEER: LazyLock<Reference> =
    LazyLock::new(|| Reference::new(include_str!("../reference/values.json")));

fn features() -> Matrix<'static> {
    Matrix::new(PEER.at("/data/x"), 400, 4, tuidao_core::matrix::Order::RowMajor).unwrap()
}

fn assert_agrees(name: &str, predictions: &[f64], booster: &Booster) {
    assert_close(predictions, &PEER.at(&format!("/{name}/predictions")), 1e-5, name);
    for Curve { metric, values, .. } in booster.history() {
        assert_close(values, &PEER.at(&format!("/{name}/history/{metric}")), 1e-5, metric);
    }
}

fn regression(name: &str, x: &Matrix, target: &str, settings: BoostingRegressor) -> Booster {
    let (y, weights) = (PEER.at(&format!("/data/{target}")), PEER.at("/data/weights"));
    let options =
        FitOptions::new().weights(Some(&weights)).weighted_eval_set(x, &y, Some(&weights));
    let model = settings.n_estimators(20).fit_with(x, &y, options).unwrap();
    assert_agrees(name, &model.predict(x).unwrap(), model.booster());
    model.booster().clone()
}

fn classification(name: &str, target: &str, metrics: &[Metric]) {
    let (x, weights) = (features(), PEER.at("/data/weights"));
    let y: Vec<u8> = PEER.at(target).iter().map(|&class| class as u8).collect();
    let options =
        FitOptions::new().weights(Some(&weights)).weighted_eval_set(&x, &y, Some(&weights));
    let settings = BoostingClassifier::new().n_estimators(20).eval_metric(metrics);
    let model = settings.fit_with(&x, &y, options).unwrap();
    let mut probabilities = model.outputs(&x).unwrap();
    if model.classes().len() == 2 {
        probabilities = probabilities.into_iter().skip(1).step_by(2).collect();
    }
    assert_eq!(model.booster().history().len(), metrics.len());
    assert_agrees(name, &probabilities, model.booster());
}

#[test]
fn squared_error() {
    regression("regression", &features(), "value", BoostingRegressor::new());
}

#[test]
fn two_classes() {
    classification(
        "binary",
        "/data/binary",
        &[Metric::Loss, Metric::Error, Metric::Auc, Metric::Mae],
    );
}

#[test]
fn three_classes() {
    classification("multiclass", "/data/class", &[Metric::LogLoss, Metric::Error]);
}

#[test]
fn counts() {
    regression(
        "poisson",
        &features(),
        "count",
        BoostingRegressor::new().objective(Objective::Poisson),
    );
}

#[test]
fn shares() {
    let settings = BoostingRegressor::new().objective(Objective::Logistic);
    regression("share", &features(), "share", settings.eval_metric([Metric::Rmse]));
}

#[test]
fn penalties_and_importances() {
    use Importance::*;
    let settings = BoostingRegressor::new().reg_alpha(0.7).reg_lambda(5.0).gamma(0.4);
    let booster = regression("penalised", &features(), "value", settings.min_child_weight(6.0));
    let found = [Splits, Gain, Cover, TotalGain, TotalCover].map(|kind| booster.importances(kind));
    assert_close(&found.concat(), &PEER.at("/penalised/importances"), 1e-5, "importances");
}

#[test]
fn capped_steps_from_a_given_base() {
    regression(
        "capped",
        &features(),
        "value",
        BoostingRegressor::new().max_delta_step(0.5).base_score(2.0),
    );
}

#[test]
fn limits_on_leaves() {
    let leaf_wise = BoostingRegressor::new().grow_policy(GrowPolicy::LeafWise).max_depth(None);
    regression("leaf_wise", &features(), "value", leaf_wise.max_leaves(9));
    regression("few_leaves", &features(), "value", BoostingRegressor::new().max_leaves(6));
}

#[test]
fn monotone_constraints() {
    regression(
        "monotone",
        &features(),
        "value",
        BoostingRegressor::new().monotone_constraints([1, 0, -1, 0]),
    );
}

#[test]
fn categories() {
    use ColumnKind::*;
    let x = features().with_kinds([Number, Number, Number, Category]).unwrap();
    let settings = BoostingRegressor::new().max_depth(3);
    regression("one_hot", &x, "value", settings.clone().max_cat_to_onehot(99));
    regression("categories", &x, "value", settings);
}
