//! The contract that every model keeps.

use tuidao_boosting::prelude::*;
use tuidao_boosting::*;
use tuidao_contract::{Contract, check_fixtures};
use tuidao_core::label::AnyLabel;

fn regressor(monitor: Monitor) -> BoostingRegressor {
    BoostingRegressor::new().n_estimators(5).max_depth(4).monitor(monitor)
}

fn classifier(monitor: Monitor) -> BoostingClassifier {
    BoostingClassifier::new().n_estimators(5).max_depth(4).monitor(monitor)
}

#[test]
fn squared_error() {
    Contract::regressor(regressor).stored_as("regressor").run();
}

#[test]
fn quantiles() {
    for objective in [Objective::Absolute, Objective::Quantile { alpha: 0.8 }] {
        Contract::regressor(move |monitor| regressor(monitor).objective(objective.clone())).run();
    }
}

#[test]
fn losses_with_a_scale() {
    for objective in [Objective::Huber { slope: 1.5 }, Objective::Poisson] {
        Contract::regressor(move |monitor| regressor(monitor).objective(objective.clone()))
            .depends_on_target_units()
            .run();
    }
}

#[test]
fn leaf_wise_and_monotone_with_few_bins() {
    Contract::regressor(|monitor| {
        let leaf_wise = regressor(monitor).grow_policy(GrowPolicy::LeafWise).max_leaves(7);
        leaf_wise.max_depth(None).max_bin(16).monotone_constraints([1, -1, 0, 0])
    })
    .run();
}

#[test]
fn sampled_with_many_bins() {
    Contract::regressor(|monitor| {
        let columns = regressor(monitor).colsample_bytree(0.75).colsample_bynode(0.7);
        columns.subsample(0.7).max_bin(1000)
    })
    .draws_rows()
    .run();
}

#[test]
fn two_classes() {
    Contract::classifier(2, classifier).stored_as("binary").run();
}

#[test]
fn three_classes() {
    Contract::classifier(3, classifier).stored_as("multiclass").run();
    Contract::classifier(3, |monitor| classifier(monitor).class_weight(ClassWeight::Balanced))
        .run();
}

#[test]
fn tuned() {
    let regressor = |monitor| BoostingRegressor::new().feature_pairs([[0, 1]]).monitor(monitor);
    Contract::regressor(regressor).draws_rows().depends_on_origin().stored_since(2, "tuned").run();
}

#[test]
fn a_stored_model_keeps_its_levels_and_their_statistics() -> Result<()> {
    let rows =
        Vec::from_iter((0..300).map(|i| [i % 30, i % 7 % 3, i % 11].map(f64::from).to_vec()));
    let y = Vec::from_iter(rows.iter().map(|row| row[0].sin() * (1.0 + row[1]) + row[2] / 9.0));
    let names = |count| Vec::from_iter((0..count).map(|k| AnyLabel::Text(format!("level {k}"))));
    let x = rows.as_matrix()?.with_levels([names(30), names(3), Vec::new()])?;
    let settings = regressor(Monitor::default()).max_cat_to_partition(4).feature_pairs([[0, 1]]);
    let model = settings.fit(&x, &y)?;
    assert!(model.booster().tree_text(0, None)?.contains("mean_target"));
    check_fixtures(("levels", 2), &rows[..12], &model);
    Ok(())
}

#[test]
fn positive_targets_and_several_quantiles() {
    let small = || BoostingRegressor::new().n_estimators(4).max_depth(2);
    for objective in [Objective::Gamma, Objective::Tweedie { power: 1.5 }] {
        Contract::regressor(move |monitor| small().objective(objective.clone()).monitor(monitor))
            .depends_on_target_units()
            .tolerance(1e-6)
            .run();
    }
    let quantiles = move || small().objective(Objective::Quantiles { alphas: vec![0.2, 0.8] });
    Contract::regressor(move |monitor| quantiles().monitor(monitor))
        .draws_rows()
        .depends_on_target_units()
        .stored_since(2, "quantiles")
        .run();
}
