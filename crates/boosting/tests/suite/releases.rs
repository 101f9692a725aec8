//! Files that old and new releases of XGBoost and LightGBM wrote in `reference/releases/make.py`.

use rand::RngExt;
use serde_json::{Value, json};
use tuidao_boosting::prelude::*;
use tuidao_boosting::*;
use tuidao_contract::{Reference, assert_close, assert_error};
use tuidao_core::label::AnyLabel;

fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(format!("tests/reference/releases/{name}")).unwrap()
}

fn answers() -> Reference {
    Reference::new(str::from_utf8(&bytes("answers.json")).unwrap())
}

fn regressor(name: &str) -> BoostingRegressorModel {
    Imported::from_bytes(&bytes(name)).unwrap().into_regressor().unwrap()
}

/// Imports XGBoost's JSON after a change.
fn edited(name: &str, edit: impl FnOnce(&mut Value)) -> Result<Imported> {
    let mut file: Value = serde_json::from_slice(&bytes(name)).unwrap();
    edit(&mut file);
    Imported::from_bytes(file.to_string().as_bytes())
}

/// The rows for which `name` has answers.
fn rows(answers: &Reference, name: &str) -> Matrix<'static> {
    let values = answers.at(&format!("/{name}/x"));
    let n_rows = answers.0[name]["x"].as_array().unwrap().len();
    let n_columns = values.len() / n_rows;
    Matrix::new(values, n_rows, n_columns, tuidao_core::matrix::Order::RowMajor).unwrap()
}

fn reloaded<M: Stored + PartialEq + std::fmt::Debug>(model: &M) -> M {
    let copy = M::from_bytes(&model.to_bytes().unwrap()).unwrap();
    assert!(copy == *model && copy.saved_settings().estimator().is_none());
    copy
}

#[test]
fn every_release_predicts_as_it_did() {
    let answers = answers();
    let files = answers.0.as_object().unwrap();
    assert_eq!(files.len(), 39);
    for (name, known) in files {
        let (x, at) = (rows(&answers, name), |key| answers.at(&format!("/{name}/{key}")));
        let imported = Imported::<AnyLabel>::from_bytes_labelled(&bytes(name));
        let (mut outputs, booster) = match imported.unwrap_or_else(|why| panic!("{name}: {why}")) {
            Imported::Regressor(model) => {
                assert!(known.get("labels").is_none(), "{name} is a classifier");
                (reloaded(&model).predict(&x).unwrap(), model.booster().clone())
            }
            Imported::Classifier(model) => {
                let found = model.predict(&x).unwrap();
                for (found, label) in
                    found.iter().zip(known["labels"].as_array().unwrap_or(&vec![]))
                {
                    let number = || label.as_f64().unwrap().to_string();
                    assert_eq!(found.to_string(), label.as_str().map_or_else(number, Into::into));
                }
                (reloaded(&model).outputs(&x).unwrap(), model.booster().clone())
            }
        };
        let raw = booster.raw_scores(&x).unwrap().transpose();
        assert_close(raw.as_slice(), &at("raw"), 1e-6, name);
        if outputs.len() == 2 * at("outputs").len() {
            outputs = outputs.into_iter().skip(1).step_by(2).collect();
        }
        // With the user's own objective, LightGBM predicts the raw scores.
        if !name.contains("custom") {
            assert_close(&outputs, &at("outputs"), 1e-6, name);
        }
    }
}

#[test]
fn the_levels_of_a_frame_are_kept_in_the_order_of_their_codes() {
    let levels = |name| {
        let model = reloaded(&regressor(name));
        let text = |levels: &Vec<AnyLabel>| levels.iter().map(|l| format!("{l};")).collect();
        model.schema().levels().unwrap_or_default().iter().map(text).collect::<Vec<String>>()
    };
    for name in ["xgboost-3.4.1-frame.ubj", "xgboost-3.5.0-frame.ubj", "xgboost-3.5.0-frame.json"] {
        assert_eq!(levels(name), ["", "Zürich;Bern;Genève;;", "40000;1;3;2;", "d;b;c;a;"]);
    }
    // That release cuts text short if it is not ASCII.
    assert_eq!(levels("xgboost-3.2.0-frame.ubj"), ["", "", "40000;1;3;2;", "d;b;c;a;"]);
    assert!(levels("xgboost-2.1.4-frame.ubj").is_empty());
    for name in ["lightgbm-2.3.1-frame.txt", "lightgbm-3.3.5-frame.txt", "lightgbm-4.7.0-frame.txt"]
    {
        assert_eq!(levels(name), ["", "b;d;a;c;", "5;1;3;2;", "2;1e-05;0.5;inf;"]);
    }
    // Its two lists suit columns 1 and 2, but also columns 2 and 3.
    assert!(levels("lightgbm-4.7.0-ordered.txt").is_empty());
    assert_eq!(regressor("lightgbm-4.7.0-ordered.txt").booster().pandas_categorical().len(), 2);
    assert_eq!(regressor("xgboost-3.5.0-frame.ubj"), regressor("xgboost-3.5.0-frame.json"));
}

#[test]
fn lightgbm_takes_the_names_in_which_it_replaced_spaces() {
    let (name, answers) = ("lightgbm-4.7.0-frame.txt", answers());
    let (model, x) = (reloaded(&regressor(name)), rows(&answers, name));
    let named = |first| x.clone().with_names([first, "city", "count", "share"]).unwrap();
    for first in ["a number", "a_number"] {
        assert_eq!(model.predict(named(first)).unwrap(), model.predict(&x).unwrap());
        assert!(model.booster().shap_values(named(first)).is_ok());
    }
    assert_error(model.predict(named("another")), &["a_number"]);
}

#[test]
fn labels_are_given_in_the_type_that_is_asked_for() {
    let classes = |name| {
        Imported::from_bytes(&bytes(name)).unwrap().into_classifier().unwrap().classes().to_vec()
    };
    assert_eq!(classes("xgboost-1.5.2-signed-labels.json"), [-1, 1]);
    assert_eq!(classes("xgboost-1.2.1-text-labels.json"), [0, 1, 2]);
    let signed = bytes("xgboost-1.5.2-signed-labels.json");
    assert_error(Imported::<String>::from_bytes_labelled(&signed), &["-1", "String"]);
}

#[test]
fn a_best_round_without_a_score_counts_only_where_xgboost_follows_it() {
    let n_rounds = |version: [u32; 3]| {
        let model = edited("xgboost-1.5.2-regressor.json", |file| {
            file["version"] = json!(version);
            file["learner"]["attributes"]["best_iteration"] = json!("0");
            file["learner"]["attributes"]["best_ntree_limit"] = json!("1");
        });
        model.unwrap().into_regressor().unwrap().booster().n_rounds()
    };
    assert_eq!((n_rounds([1, 5, 2]), n_rounds([2, 1, 4])), (2, 1));
}

#[test]
fn a_base_score_of_0_is_read_under_the_exponential_link() {
    let model = edited("xgboost-1.5.2-dart.json", |file| {
        file["learner"]["objective"]["name"] = json!("count:poisson");
        file["learner"]["learner_model_param"]["base_score"] = json!("0E0");
    });
    let prediction = model.unwrap().into_regressor().unwrap().predict_row(&[0.0, 0.0]).unwrap();
    assert!((0.0..1e-30).contains(&prediction));
}

#[test]
fn what_cannot_be_read_rightly_is_named() {
    let refused = |name, edit: fn(&mut Value), words| assert_error(edited(name, edit), words);
    let (plain, stopped) = ("xgboost-1.5.2-regressor.json", "xgboost-1.2.1-stopped-forest.json");
    refused(plain, |file| file["version"] = json!([4, 0, 0]), &["XGBoost 4.0.0", "not supported"]);
    refused(plain, |file| *file = json!({"version": [5, 1, 0]}), &["XGBoost 5.1.0"]);
    refused(
        stopped,
        |file| _ = file["learner"]["attributes"].as_object_mut().unwrap().remove("scikit_learn"),
        &["XGBoost 1.2.1", "best_ntree_limit"],
    );
    refused(
        plain,
        |file| file["learner"]["attributes"]["scikit_learn"] = json!(r#"{"missing": -999}"#),
        &["missing=-999"],
    );
    refused(
        "xgboost-1.5.2-signed-labels.json",
        |file| file["learner"]["objective"]["name"] = json!("binary:logitraw"),
        &["binary:logitraw", "get_booster"],
    );
    assert_error(Imported::from_bytes(&bytes("refused-binary.model")), &["old binary format"]);
    assert_error(Imported::from_bytes(b"\x80\x04\x95"), &["pickle"]);
}

#[test]
fn lightgbms_scaled_scores_are_sliced_and_continued() {
    let (name, answers) = ("lightgbm-4.7.0-sigmoid-forest.txt", answers());
    let start = Imported::from_bytes(&bytes(name)).unwrap().into_classifier().unwrap();
    let x = rows(&answers, name);
    // The mean of one round is that round, and `sigmoid` is 2.
    let first = start.first_rounds(1).unwrap();
    let expected = first.booster().raw_scores(&x).unwrap().map(|z| 1.0 / (1.0 + (-2.0 * z).exp()));
    assert_close(
        first.predict_proba(&x).unwrap().column(1).as_slice(),
        expected.as_slice(),
        1e-12,
        name,
    );

    // Continuing moves the scale into the leaves, which must change neither old nor new rounds.
    let y: Vec<i64> = (0..x.nrows() as i64).map(|row| row % 2).collect();
    let resume = |start, n_rounds| {
        let settings = BoostingClassifier::new().n_estimators(n_rounds).min_child_weight(0.0);
        settings.fit_with(&x, &y, FitOptions::new().continue_from(start)).unwrap()
    };
    let text = String::from_utf8(bytes(name)).unwrap().replace("sigmoid:2", "sigmoid:3");
    let start = Imported::from_bytes(text.as_bytes()).unwrap().into_classifier().unwrap();
    let more = resume(&start, 2);
    let rescaled = more.first_rounds(2).unwrap();
    assert_close(&rescaled.outputs(&x).unwrap(), &start.outputs(&x).unwrap(), 1e-12, name);
    assert_close(
        &resume(&rescaled, 2).outputs(&x).unwrap(),
        &more.outputs(&x).unwrap(),
        1e-6,
        name,
    );
}

#[test]
fn damage_is_an_error_and_never_a_panic() {
    let rng = &mut tuidao_core::random::stream(0, &[]);
    for name in
        ["xgboost-3.5.0-frame.ubj", "xgboost-1.2.1-text-labels.json", "lightgbm-4.7.0-ordered.txt"]
    {
        let file = bytes(name);
        for _ in 0..2000 {
            let (mut file, at) = (file.clone(), rng.random_range(0..file.len()));
            file[at] = [rng.random(), b'0', b'9', 0, 0xff][rng.random_range(0..5)];
            if let Ok(Imported::Regressor(model)) = Imported::from_bytes(&file) {
                drop((
                    model.predict([[0.0, f64::NAN, -1.0, 3.0]; 9]),
                    model.booster().tree_text(0, None),
                ));
            }
        }
    }
    let file = bytes("xgboost-3.5.0-frame.ubj");
    for cut in 0..file.len() {
        assert_error(Imported::from_bytes(&file[..cut]), &["cannot load"]);
    }
}
