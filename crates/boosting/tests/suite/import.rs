//! Models that the real XGBoost and LightGBM trained in `reference/make.py`.

use rand::RngExt;
use tuidao_boosting::prelude::*;
use tuidao_boosting::*;
use tuidao_contract::{Reference, assert_close, assert_error};

fn text(name: &str) -> String {
    std::fs::read_to_string(format!("tests/reference/{name}")).unwrap()
}

fn import(text: &str) -> Result<Imported> {
    Imported::from_bytes(text.as_bytes())
}

/// The peer's values, and the names of the models in them.
fn peer() -> (Reference, Vec<String>) {
    let peer = Reference::new(&text("values.json"));
    let names =
        peer.0.as_object().unwrap().keys().filter(|key| key.contains('.')).cloned().collect();
    (peer, names)
}

/// The outputs of a model that has been saved and loaded, which each row gives alone too.
fn served<M: Model + Stored>(model: &M, rows: &[[f64; 4]]) -> Vec<f64> {
    let model = M::from_bytes(&model.to_bytes().unwrap()).unwrap();
    let (all, mut one) = (model.outputs(rows).unwrap(), vec![0.0; model.n_outputs()]);
    for (row, expected) in rows.iter().zip(all.chunks(model.n_outputs())) {
        model.outputs_row(row, &mut one).unwrap();
        assert_eq!(one, expected);
    }
    if one.len() == 2 { all.into_iter().skip(1).step_by(2).collect() } else { all }
}

#[test]
fn predictions_and_shap_values_are_the_libraries_own() {
    let (peer, names) = peer();
    assert_eq!(names.len(), 15);
    for name in names {
        let x = peer.at(&format!("/{name}/x"));
        let rows = x.as_chunks::<4>().0;
        let (found, booster) = match Imported::load(format!("tests/reference/{name}")).unwrap() {
            Imported::Regressor(model) => (served(&model, rows), model.booster().clone()),
            Imported::Classifier(model) => (served(&model, rows), model.booster().clone()),
        };
        assert_close(&found, &peer.at(&format!("/{name}/predictions")), 1e-6, &name);
        let shap = booster.shap_values(rows).unwrap().into_vec();
        let sums: Vec<f64> = shap.chunks(5).map(|row| row.iter().sum()).collect();
        assert_close(&sums, booster.raw_scores(rows).unwrap().transpose().as_slice(), 1e-5, &name);
        if peer.0[&name].get("shap").is_some() {
            let expected = peer.at(&format!("/{name}/shap"));
            assert_close(&shap[..expected.len()], &expected, 1e-6, &name);
        }
    }
}

#[test]
fn other_spellings_give_the_same_model() {
    let lightgbm = text("lightgbm-binary.txt");
    assert_eq!(import(&lightgbm.replace('\n', "\r\n")).unwrap(), import(&lightgbm).unwrap());
    let xgboost = text("xgboost-binary.json");
    assert!(xgboost.contains("1E-45"));
    assert_eq!(import(&xgboost.replace("1E-45", "NaN")).unwrap(), import(&xgboost).unwrap());
}

#[test]
fn what_is_not_supported_is_named() {
    let (xgboost, lightgbm) = (text("xgboost-regression.json"), text("lightgbm-regression.txt"));
    for (file, name) in [
        (text("refused-linear.json"), "gblinear"),
        (text("refused-vector-leaves.json"), "multi_output_tree"),
        (text("refused-quantiles.json"), "several targets"),
        (text("refused-linear.txt"), "linear_tree"),
        (xgboost.replace("reg:squarederror", "survival:cox"), "survival:cox"),
        (lightgbm.replace("=regression", "=regression sqrt"), "sqrt"),
        (lightgbm.replace("=regression", "=multiclassova num_class:3"), "multiclassova"),
        (lightgbm.replace("version=v4", "version=v5"), "v5"),
    ] {
        assert_error(import(&file), &[name, "not supported"]);
    }
    assert_error(import("a,b\n1,2"), &["neither"]);
    assert_error(import(&xgboost).unwrap().into_classifier(), &["is a regressor"]);
    assert_eq!(import(&xgboost).unwrap().into_regressor().unwrap().booster().n_scores(), 1);
    assert_error(import(&text("xgboost-binary.json")).unwrap().into_regressor(), &["a classifier"]);
}

#[test]
fn damage_is_an_error_and_never_a_panic() {
    let (xgboost, lightgbm) = (text("xgboost-multiclass.json"), text("lightgbm-multiclass.txt"));
    let cycle = xgboost.replacen("\"left_children\":[1,", "\"left_children\":[0,", 1);
    assert_error(import(&cycle), &["two parents"]);
    let wide = xgboost.replace("\"num_feature\":\"4\"", "\"num_feature\":\"99999999999\"");
    assert_error(import(&wide), &["features"]);
    assert_error(
        import(&lightgbm.replacen("num_leaves=12", "num_leaves=99999999999", 1)),
        &["length"],
    );

    let rng = &mut tuidao_core::random::stream(0, &[]);
    for (file, end) in [(&xgboost, xgboost.len()), (&lightgbm, lightgbm.find("end of").unwrap())] {
        for cut in (0..end).step_by(37) {
            assert_error(import(&file[..cut]), &["cannot load"]);
        }
        for _ in 0..3000 {
            let (mut file, at) = (file.clone(), rng.random_range(0..end));
            let scraps = ["", "0", "9", "-", "-1", " ", ",", "\n", "e99", "NaN", "4294967296"];
            file.replace_range(at..=at, scraps[rng.random_range(0..scraps.len())]);
            if let Ok(Imported::Classifier(model)) = import(&file) {
                let rows = [[0.0, f64::NAN, -1.0, 3.0]; 20];
                drop((model.outputs(rows), model.booster().shap_values(rows)));
            }
        }
    }
}

#[test]
fn an_imported_model_takes_labels_and_more_rounds() {
    let (peer, _) = peer();
    let (x, y) = (peer.at("/data/x"), peer.at("/data/binary"));
    let x = x.as_chunks::<4>().0;
    let y: Vec<&str> = y.iter().map(|&class| ["no", "yes"][class as usize]).collect();
    for name in ["xgboost-binary.json", "lightgbm-binary.txt"] {
        let start = import(&text(name)).unwrap().into_classifier().unwrap();
        assert_error(start.clone().with_labels(&["a", "b", "c"]), &["3 labels"]);
        let start = start.with_labels(&["no", "yes"]).unwrap();
        let options = FitOptions::new().continue_from(&start);
        let more = BoostingClassifier::new().n_estimators(10).fit_with(x, &y, options).unwrap();
        let first = more.first_rounds(3).unwrap().outputs(x).unwrap();
        assert_close(&first, &start.outputs(x).unwrap(), 1e-6, name);
        assert!(more.score(x, &y).unwrap() > start.score(x, &y).unwrap() + 0.03);
    }
}

/// Release 0.1 imported and saved these two.
#[test]
fn a_model_that_was_imported_and_saved_in_format_1_keeps_its_librarys_ways() {
    let (peer, _) = peer();
    for name in ["xgboost-stopped.json", "lightgbm-zeros.txt"] {
        let stem = name.split('.').next().unwrap();
        let path = format!("tests/reference/imported-{stem}.v1.tuidao");
        let (model, x) =
            (BoostingRegressorModel::load(path).unwrap(), peer.at(&format!("/{name}/x")));
        let found = served(&model, x.as_chunks::<4>().0);
        assert_close(&found, &peer.at(&format!("/{name}/predictions")), 1e-6, name);
        assert!(model.booster().is_imported());
    }
}

#[test]
fn only_an_imported_model_takes_values_that_are_no_codes() {
    let x = Matrix::from_rows(&[0.0, 1.0, 2.0], 3, 1).unwrap();
    let x = x.with_kinds([ColumnKind::Category]).unwrap();
    let native = BoostingRegressor::new().n_estimators(1).fit(&x, &[0.0, 1.0, 2.0]).unwrap();
    let imported = import(&text("xgboost-regression.json")).unwrap().into_regressor().unwrap();
    for odd in [-1.0, 1.5] {
        assert_error(native.predict([[odd]]), &["code"]);
        assert_error(native.booster().raw_scores([[odd]]), &["code"]);
        assert_error(native.booster().shap_values([[odd]]), &["code"]);
        assert!(imported.predict([[0.0, 0.0, 0.0, odd]]).is_ok());
    }
}
