//! Input on which boosting libraries have gone wrong, and settings that must be refused.

use tuidao_boosting::prelude::*;
use tuidao_boosting::*;
use tuidao_contract::{EPOCH, Sample, Task, assert_close, assert_error};

/// One unshrunk, unpenalised split, which predicts the mean of each side.
fn stump() -> BoostingRegressor {
    BoostingRegressor::new().n_estimators(1).max_depth(1).learning_rate(1.0).reg_lambda(0.0)
}

fn column(values: impl IntoIterator<Item = f64>) -> Vec<[f64; 1]> {
    values.into_iter().map(|value| [value]).collect()
}

fn categories(x: &[[f64; 1]]) -> Matrix<'_> {
    x.as_matrix().unwrap().with_kinds([ColumnKind::Category]).unwrap()
}

#[test]
fn a_stump_on_petal_length_splits_at_2_45() {
    let iris = tuidao_datasets::iris();
    let y: Vec<bool> = iris.y.iter().map(|&name| name == "setosa").collect();
    let model = BoostingClassifier::new().n_estimators(1).fit(iris.x.columns(2, 1), &y).unwrap();
    let root = model.booster().trees().next().unwrap().node(0);
    let tree::Node::Branch { split, .. } = root else { panic!("no split") };
    assert_eq!(split.rule, tree::Rule::Threshold(2.45));
}

#[test]
fn labels_of_any_kind() {
    let x = column((0..60).map(|row| f64::from(row % 3)));
    let settings = BoostingClassifier::new().n_estimators(10);
    let numbers = [7, -2, 400].repeat(20);
    assert_eq!(settings.fit(&x, &numbers).unwrap().predict(&x).unwrap(), numbers);
    let names = ["pear", "fig", "lime"].repeat(20);
    let model = settings.fit(&x, &names).unwrap();
    assert_eq!(model.classes()[..], ["fig", "lime", "pear"]);
    assert_eq!(model.predict(&x).unwrap(), names);
}

#[test]
fn a_small_step_is_found_at_any_offset_and_scale() {
    let x = column((0..90).map(|row| EPOCH + f64::from(row)));
    for (offset, step) in [(EPOCH, 1.0), (0.0, 1e-12), (0.0, 1e-200), (0.0, 1e100)] {
        let y: Vec<f64> = (0..90).map(|row| offset + step * f64::from(row >= 37)).collect();
        for base in [None, Some(0.0)] {
            let found = stump().base_score(base).fit(&x, &y).unwrap().predict(&x).unwrap();
            assert!(found.iter().zip(&y).all(|(a, b)| (a - b).abs() < 1e-6 * step), "{step}");
        }
    }
}

#[test]
fn a_constant_target_grows_no_split() {
    let x = Sample::new(Task::Regression, 200, 0).x;
    let model = stump().max_depth(6).base_score(0.0).fit(&x, &[0.1; 200]).unwrap();
    assert_eq!(model.booster().importance_shares(Importance::Splits), [0.0; 4]);
}

#[test]
fn rows_of_weight_0_move_no_bin_edge() {
    let sample = Sample::new(Task::Regression, 900, 0);
    let weights: Vec<f64> = (0..900).map(|row| f64::from(row % 2)).collect();
    let kept = sample.select(&(1..900).step_by(2).collect::<Vec<_>>());
    let settings = BoostingRegressor::new().n_estimators(5).max_bin(20);
    let weighted = settings.fit_weighted(&sample.x, &sample.y, Some(&weights)).unwrap();
    let expected = settings.fit(&kept.x, &kept.y).unwrap().predict(&sample.x).unwrap();
    assert_close(&weighted.predict(&sample.x).unwrap(), &expected, 1e-12, "weight 0");
}

#[test]
fn missing_values_go_where_they_belong() {
    let x = column([1.0, 2.0, 3.0, f64::NAN]);
    for y in [[0.0, 0.0, 5.0, 0.0], [0.0, 0.0, 5.0, 5.0], [0.0, 0.0, 0.0, 5.0]] {
        assert_close(&stump().fit(&x, &y).unwrap().predict(&x).unwrap(), &y, 1e-12, "learned");
    }
    // With none in training, they go with most of the rows.
    for y in [[0.0, 5.0, 5.0], [5.0, 5.0, 0.0]] {
        assert_close(
            &stump().fit(&x[..3], &y).unwrap().predict(&x[3..]).unwrap(),
            &[5.0],
            1e-12,
            "unseen",
        );
    }
    let empty = column([f64::NAN; 4]);
    for x in [empty.as_matrix().unwrap(), categories(&empty)] {
        assert_eq!(
            stump().fit(x, &[1.0, 2.0, 3.0, 6.0]).unwrap().predict_row(&[1.0]).unwrap(),
            3.0
        );
    }
}

#[test]
fn thousands_of_categories_split_at_once_and_unseen_ones_count_as_missing() {
    let x = column((0..3000).map(|code| f64::from(code * 1000)).chain([f64::NAN]));
    let y: Vec<f64> = (0..=3000).map(|row| f64::from(row % 3 == 0)).collect();
    let stump = || stump().max_cat_to_partition(3000);
    let model = stump().max_cat_threshold(3000).fit(categories(&x), &y).unwrap();
    assert_close(&model.predict(&x).unwrap(), &y, 1e-12, "known codes");
    let unseen = column([1.0, 1001.0, 2_999_001.0, 4e9]);
    assert_close(&model.predict(unseen).unwrap(), &[1.0; 4], 1e-12, "unseen codes");

    let limited = stump().max_cat_threshold(10).fit(categories(&x), &y).unwrap();
    assert_eq!(limited.predict(&x[..3000]).unwrap().iter().filter(|&&p| p > 0.99).count(), 10);
}

#[test]
fn bad_categories_are_refused() {
    for code in [-1.0, 0.5, 1e10] {
        assert_error(
            stump().fit(categories(&[[0.0], [code]]), &[0.0, 1.0]),
            &["row 1, column 0", "no category code"],
        );
    }
    let x = column((0..70_000).map(f64::from));
    let subsets = stump().max_cat_to_partition(70_000);
    assert_error(subsets.fit(categories(&x), x.as_flattened()), &["65535 categories"]);
    assert!(stump().fit(categories(&x), x.as_flattened()).is_ok());
}

#[test]
fn a_tree_thousands_of_levels_deep_fits_a_small_stack() {
    let work = || {
        let x = column((0..3000).map(f64::from));
        let y: Vec<f64> = (0..3000).map(|row| f64::from(row % 2)).collect();
        let model = stump().max_depth(None).max_bin(4096).fit(&x, &y).unwrap();
        assert!(model.booster().trees().all(|tree| tree.depth() > 1000));
        let model = BoostingRegressorModel::from_bytes(&model.to_bytes().unwrap()).unwrap();
        assert_close(&model.predict(&x).unwrap(), &y, 1e-9, "a chain");
        let shap = model.booster().shap_values(&x[1499..1500]).unwrap();
        assert_close(shap.of(0, 0), &[0.5, 0.5], 1e-9, "its SHAP values");
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(256 << 10);
    pool.build().unwrap().install(work);
}

#[test]
fn separable_classes_with_no_penalty_stay_finite() {
    let x = column([0.0, 1.0, 2.0, 3.0]);
    let settings = BoostingClassifier::new().n_estimators(2000).learning_rate(1.0);
    let settings = settings.reg_lambda(0.0).min_child_weight(0.0);
    for y in [[0, 0, 1, 1], [0, 1, 2, 2]] {
        assert_eq!(settings.fit(&x, &y).unwrap().predict(&x).unwrap(), y);
    }
}

#[test]
fn targets_that_do_not_suit_the_objective_are_refused() {
    let fit = |objective, y: [f64; 2]| stump().objective(objective).fit([[0.0], [1.0]], &y);
    assert_error(fit(Objective::Poisson, [1.0, -1.0]), &["-1 at row 1", "Poisson"]);
    assert_error(fit(Objective::Poisson, [0.0, 0.0]), &["all zero"]);
    assert_error(fit(Objective::Logistic, [2.0, 0.0]), &["2 at row 0", "0 to 1"]);
}

#[test]
fn bad_settings_are_named() {
    let new = BoostingRegressor::new;
    for (settings, name) in [
        (new().n_estimators(0), "n_estimators"),
        (new().learning_rate(0.0), "learning_rate"),
        (new().learning_rate(2.0), "learning_rate"),
        (new().random_splits(1.5), "random_splits"),
        (new().max_cat_to_partition(0), "max_cat_to_partition"),
        (new().max_bin(1), "max_bin"),
        (new().max_bin(70_000), "max_bin"),
        (new().reg_lambda(-1.0), "reg_lambda"),
        (new().reg_alpha(f64::NAN), "reg_alpha"),
        (new().gamma(f64::INFINITY), "gamma"),
        (new().min_child_weight(-1.0), "min_child_weight"),
        (new().max_delta_step(-1.0), "max_delta_step"),
        (new().subsample(0.0), "subsample"),
        (new().colsample_bytree(1.5), "colsample_bytree"),
        (new().colsample_bylevel(0.0), "colsample_bylevel"),
        (new().colsample_bynode(-1.0), "colsample_bynode"),
        (new().monotone_constraints([1, 1]), "monotone_constraints"),
        (new().monotone_constraints([2]), "monotone_constraints"),
        (new().max_cat_to_onehot(0), "max_cat_to_onehot"),
        (new().max_cat_threshold(0), "max_cat_threshold"),
        (new().base_score(f64::NAN), "base_score"),
        (new().objective(Objective::Logistic).base_score(1.0), "base_score"),
        (new().objective(Objective::Huber { slope: 0.0 }), "huber_slope"),
        (new().objective(Objective::Quantile { alpha: 1.0 }), "quantile_alpha"),
        (new().eval_metric([Metric::Auc]), "eval_metric"),
        (new().early_stopping_rounds(3), "early_stopping_rounds"),
    ] {
        assert_error(settings.fit([[0.0], [1.0]], &[0.0, 1.0]), &[name]);
    }
    let x = column([0.0, 1.0, 2.0]);
    assert_error(new().monotone_constraints([1]).fit(categories(&x), &[0.0; 3]), &["a category"]);
    let scaled = BoostingClassifier::new().scale_pos_weight(2.0);
    assert_error(scaled.fit(&x, &[0, 1, 2]), &["scale_pos_weight", "two classes"]);
}
