//! Settings as data, warm starts, and LIBLINEAR's objective.

use serde_json::{Value, from_value, json};
use tuidao_contract::{assert_close, assert_error};
use tuidao_core::settings::Settings;
use tuidao_datasets::{breast_cancer, diabetes, iris};
use tuidao_linear_models::prelude::*;
use tuidao_linear_models::*;

/// Requires that a loaded model has the settings `given`, and that they fit it again.
fn round_trip<S, Y>(given: Value, x: &DMatrix<f64>, y: &[Y])
where
    S: Settings + Fit<Y, Model: Stored + PartialEq>,
{
    let model = from_value::<S>(given.clone()).unwrap().fit(x, y).unwrap();
    let loaded = S::Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
    let saved: Value = loaded.saved_settings().values().unwrap();
    given.as_object().unwrap().iter().for_each(|(name, value)| assert_eq!(&saved[name], value));
    assert!(loaded.settings::<S>().unwrap().fit(x, y).unwrap() == model, "{given}");
    assert!(from_value::<S>(json!({"alhpa": 1})).is_err());
}

#[test]
fn a_loaded_model_has_the_settings_of_its_fit() {
    let (data, flowers) = (diabetes(), iris());
    let (x, y) = (&data.x, &data.y);
    round_trip::<LinearRegression, _>(json!({"positive": true}), x, y);
    round_trip::<GradientDescentRegressor, _>(json!({"epochs": 9}), x, y);
    round_trip::<Ridge, _>(json!({"alpha": 100.0, "standardize": true}), x, y);
    round_trip::<Lasso, _>(json!({"alpha": 3.0, "max_iter": 50}), x, y);
    round_trip::<ElasticNet, _>(json!({"l1_ratio": 0.2, "penalty_factors": vec![2.0; 10]}), x, y);
    round_trip::<RidgeCv, _>(json!({"alphas": [1.0, 50.0], "cv": 3}), x, y);
    round_trip::<LassoCv, _>(json!({"alphas": 5, "eps": 0.1}), x, y);
    round_trip::<ElasticNetCv, _>(json!({"alphas": [1.0], "l1_ratio": [0.5, 1.0]}), x, y);
    let logistic = json!({"C": 0.5, "solver": "newton-cg", "class_weight": "balanced"});
    round_trip::<LogisticRegression, _>(logistic, &flowers.x, &flowers.y);

    let several = Ridge::new().alpha(7.0).fit_targets(x, x.columns(0, 2), None).unwrap();
    let loaded = MultiLinearModel::from_bytes(&several.to_bytes().unwrap()).unwrap();
    assert!(
        loaded == several && loaded.saved_settings().values::<Value>().unwrap()["alpha"] == 7.0
    );
    assert_error(loaded.settings::<Lasso>(), &["Ridge", "Lasso"]);
}

#[test]
fn no_penalty_survives_json() {
    let text = serde_json::to_string(&LogisticRegression::new().c(f64::INFINITY)).unwrap();
    let settings: LogisticRegression = serde_json::from_str(&text).unwrap();
    assert_error(settings.fit([[0.0], [1.0]], &[0, 1]), &["separable"]);
}

#[test]
fn given_splits_are_not_saved() {
    let data = diabetes();
    let splits = split::KFold::new(3).shuffle(true).split(data.y.len()).unwrap();
    let model = RidgeCv::new().cv(splits).fit(&data.x, &data.y).unwrap();
    assert_error(model.settings::<RidgeCv>().unwrap().fit(&data.x, &data.y), &["cv", "again"]);
}

#[test]
fn warm_starts_of_one_iteration_reach_the_optimum() {
    let (data, plain) = (iris(), LogisticRegression::new);
    let collinear = DMatrix::from_fn(100, 3, |i, j| 1e6 * data.x[(50 + i, j % 2)]);
    for (settings, x, y) in [
        (plain(), &data.x, &data.y[..]),
        (plain().l1_ratio(0.5), &data.x, &data.y[..]),
        (plain(), &collinear, &data.y[50..]),
        (plain().solver(Solver::Liblinear { intercept_scaling: 2.0 }), &collinear, &data.y[50..]),
    ] {
        let step = settings.clone().max_iter(1);
        let first = step.fit(x, y).unwrap();
        let last =
            (0..25).fold(first, |model, _| step.clone().warm_start(&model).fit(x, y).unwrap());
        let (found, expected) =
            (last.predict_proba(x).unwrap(), settings.fit(x, y).unwrap().predict_proba(x).unwrap());
        assert_close(found.as_slice(), expected.as_slice(), 1e-6, "probabilities");
        assert_error(step.warm_start(&last).fit(x.columns(0, 1), y), &["warm_start"]);
    }

    let (data, lasso) = (diabetes(), Lasso::new().alpha(0.1));
    let step =
        |start: Vec<f64>| lasso.clone().max_iter(1).coef_init(start).fit(&data.x, &data.y).unwrap();
    assert!(!step(vec![0.0; 10]).convergence().unwrap().converged);
    let last = (0..3000).fold(vec![0.0; 10], |coef, _| step(coef).coef().to_vec());
    assert_close(&last, lasso.fit(&data.x, &data.y).unwrap().coef(), 1e-6, "the lasso");
}

#[test]
fn liblinear_penalises_the_intercept_as_a_constant_column() {
    let data = breast_cancer();
    let x = data.x.columns(0, 3).into_owned();
    for l1_ratio in [0.0, 1.0] {
        let plain = LogisticRegression::new().l1_ratio(l1_ratio);
        let expected = plain
            .clone()
            .fit_intercept(false)
            .fit(x.clone().insert_column(3, 2.0), &data.y)
            .unwrap()
            .coef();
        let settings = plain.solver(Solver::Liblinear { intercept_scaling: 2.0 });
        let streamed = settings.fit_batches(|| [Ok(Batch::new(&x).labels(&data.y))]);
        for model in [settings.fit(&x, &data.y).unwrap(), streamed.unwrap()] {
            let found = [model.coef().as_slice(), &[model.intercept()[0] / 2.0]].concat();
            assert_close(&found, expected.as_slice(), 1e-7, "coefficients");
            assert_close(
                model.decision_function([[0.0; 3]]).unwrap().as_slice(),
                &model.intercept(),
                1e-12,
                "the origin",
            );
        }
        assert_error(settings.fit(&iris().x, &iris().y), &["liblinear", "two classes"]);
    }
}
