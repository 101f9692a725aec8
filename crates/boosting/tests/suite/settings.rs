//! Settings as data, the objective of a continued fit, and `validation_fraction`.

use serde_json::json;
use tuidao_boosting::prelude::*;
use tuidao_boosting::*;
use tuidao_contract::{Sample, Task, assert_close, assert_error};
use tuidao_core::loss;
use tuidao_core::split::{Grouping, TrainTest};

#[test]
fn settings_are_read_in_the_spelling_of_xgboost() -> Result<()> {
    let Sample { x, y, .. } = Sample::new(Task::Regression, 200, 0);
    let read: BoostingRegressor = serde_json::from_value(json!({
        "objective": "reg:quantileerror", "quantile_alpha": 0.9, "n_estimators": 3, "max_depth": 0,
        "max_leaves": 5, "grow_policy": "lossguide", "subsample": 0.5, "seed": 3,
    }))
    .unwrap();
    let built =
        BoostingRegressor::new().objective(Objective::Quantile { alpha: 0.9 }).n_estimators(3);
    let built = built.max_depth(None).max_leaves(5).grow_policy(GrowPolicy::LeafWise);
    let model = built.subsample(0.5).seed(3).fit(&x, &y)?;
    assert_eq!(read.fit(&x, &y)?, model);

    let loaded = BoostingRegressorModel::from_bytes(&model.to_bytes()?)?;
    assert_eq!(loaded.saved_settings().get::<BoostingRegressor>()?.fit(&x, &y)?, model);
    let misspelt = serde_json::from_value::<BoostingClassifier>(json!({"max_dept": 2}));
    assert!(misspelt.unwrap_err().to_string().contains("max_dept"));
    Ok(())
}

#[test]
fn a_continued_fit_takes_the_earlier_objective_and_guesses_none() -> Result<()> {
    let Sample { x, y, .. } = Sample::new(Task::Regression, 200, 0);
    let plain = || BoostingRegressor::new().n_estimators(2);
    let go_on = |settings: BoostingRegressor, start: &BoostingRegressorModel| {
        settings.fit_with(&x, &y, FitOptions::new().continue_from(start))
    };
    let quantile = plain().objective(Objective::Quantile { alpha: 0.9 });
    let loaded = BoostingRegressorModel::from_bytes(&quantile.fit(&x, &y)?.to_bytes()?)?;
    let found = go_on(plain(), &go_on(plain(), &loaded)?)?;
    let expected = quantile.n_estimators(6).fit(&x, &y)?;
    assert_close(&found.predict(&x)?, &expected.predict(&x)?, 1e-9, "three fits of two rounds");

    let custom = plain().objective(Objective::custom(loss::Squared)).fit(&x, &y)?;
    assert_error(go_on(plain(), &custom), &["objective", "function"]);
    let format_1 =
        BoostingRegressorModel::from_bytes(include_bytes!("../stored/regressor.v1.tuidao"))?;
    assert_error(go_on(plain(), &format_1), &["objective", "not known"]);
    assert_eq!(go_on(plain().objective(Objective::Squared), &format_1)?.booster().n_rounds(), 7);
    Ok(())
}

#[test]
fn a_custom_loss_brings_its_link_and_its_targets() -> Result<()> {
    let (x, y) = ([[0.0], [0.0], [1.0], [1.0]], [1.0, 3.0, 8.0, 12.0]);
    let settings = BoostingRegressor::new().objective(Objective::custom(loss::Poisson::default()));
    assert_close(&settings.fit(x, &y)?.predict(x)?, &[2.0, 2.0, 10.0, 10.0], 1e-6, "means");
    assert_error(settings.fit(x, &[1.0, -1.0, 1.0, 1.0]), &["row 1", "not negative"]);
    Ok(())
}

#[test]
fn a_softmax_of_two_classes_is_a_logistic_fit_with_half_the_penalty() -> Result<()> {
    let data = tuidao_datasets::breast_cancer();
    let settings = BoostingClassifier::new().n_estimators(3).max_depth(2).min_child_weight(0.0);
    let softmax = settings.clone().objective(Objective::Softmax).fit(&data.x, &data.y)?;
    let logistic = settings.reg_lambda(0.5).fit(&data.x, &data.y)?;
    assert_eq!(softmax.booster().n_scores(), 2);
    assert_close(&softmax.outputs(&data.x)?, &logistic.outputs(&data.x)?, 1e-9, "probabilities");
    Ok(())
}

#[test]
fn a_validation_fraction_is_a_stratified_eval_set_with_the_class_weights() -> Result<()> {
    let data = tuidao_datasets::breast_cancer();
    let split = TrainTest::new(0.2).seed(5).split_stratified(&data.y)?;
    let (train, valid) = (data.select(&split.train), data.select(&split.test));
    let settings = BoostingClassifier::new().early_stopping_rounds(3).seed(5).scale_pos_weight(3.0);
    let settings = settings.eval_metric([Metric::LogLoss, Metric::BalancedAccuracy]);
    let weights: Vec<f64> =
        valid.y.iter().map(|&y| if y == "malignant" { 3.0 } else { 1.0 }).collect();
    let options = FitOptions::new().weighted_eval_set(&valid.x, &valid.y, Some(&weights));
    let expected = settings.fit_with(&train.x, &train.y, options)?;
    let found = settings.validation_fraction(0.2).fit(&data.x, &data.y)?;
    assert_close(&found.outputs(&data.x)?, &expected.outputs(&data.x)?, 1e-9, "probabilities");
    let [found_loss, expected_loss] = [&found, &expected].map(|m| &m.booster().history()[0].values);
    assert_close(found_loss, expected_loss, 1e-9, "held-out loss");

    let (best, curve) = (found.booster().best().unwrap(), &found.booster().history()[1].values);
    assert!(curve.iter().all(|&score| score <= best.score));
    let score = metrics::balanced_accuracy(&valid.y, &found.predict(&valid.x)?, None)?;
    assert_close(&[best.score], &[score], 1e-12, "balanced accuracy");
    Ok(())
}

#[test]
fn the_latest_times_are_held_out() -> Result<()> {
    let (x, y) = ([[0.0]; 4], [9.0, 1.0, 1.0, 1.0]);
    let data = TrainingData::new(&x, &y)?.with_grouping(Grouping::times(&[4, 1, 2, 3])?)?;
    let model =
        BoostingRegressor::new().n_estimators(1).validation_fraction(0.25).fit_data(&data)?;
    assert_eq!(model.booster().history()[0].values, [8.0]);
    Ok(())
}

#[test]
fn a_class_of_one_row_is_never_held_out() -> Result<()> {
    let x: Vec<[f64; 1]> = (0..9).map(|row| [f64::from(row)]).collect();
    let settings = BoostingClassifier::new().validation_fraction(0.6).min_child_weight(0.0);
    let y = [0, 1, 1, 1, 1, 2, 2, 2, 2];
    assert_eq!(settings.fit(&x, &y)?.predict(&x[..1])?, [0]);
    assert_error(settings.fit(&x[..2], &y[..2]), &["validation_fraction", "too few"]);
    Ok(())
}
