//! Searches for a penalty: at the edge of their grid, and on rows that have groups.

use tuidao_contract::{assert_close, assert_error};
use tuidao_datasets::Regression;
use tuidao_linear_models::prelude::*;
use tuidao_linear_models::*;

/// Three normal columns, and y = `large` · the first + 0.8 · the second + noise of size 0.1.
fn one_large_effect(large: f64) -> (DMatrix<f64>, Vec<f64>) {
    let noise = Regression::new(300, 3).n_informative(0).noise(0.1).generate().unwrap();
    let y =
        (0..300).map(|i| large * noise.x[(i, 0)] + 0.8 * noise.x[(i, 1)] + noise.y[i]).collect();
    (noise.x, y)
}

fn rmse(model: Result<LinearModel>, x: &DMatrix<f64>, y: &[f64]) -> f64 {
    metrics::mean_squared_error(y, &model.unwrap().predict(x).unwrap(), None).unwrap().sqrt()
}

#[test]
fn a_default_path_goes_on_until_the_small_effect_is_fitted() {
    for large in [1e3, 1e6] {
        let (x, y) = one_large_effect(large);
        assert!(rmse(LassoCv::new().fit(&x, &y), &x, &y) < 0.11);
        assert!(rmse(ElasticNetCv::new().l1_ratios([0.5, 0.9]).fit(&x, &y), &x, &y) < 0.11);
        let fixed = LassoCv::new().alphas(Alphas::default()).fit(&x, &y).unwrap();
        assert_eq!((fixed.search().unwrap().alphas.len(), fixed.search().unwrap().best), (100, 99));
    }
}

#[test]
fn a_path_with_its_best_inside_is_not_lengthened() {
    let data = Regression::new(60, 40).n_informative(3).noise(5.0).generate().unwrap();
    assert_eq!(LassoCv::new().fit(&data.x, &data.y).unwrap().search().unwrap().alphas.len(), 100);
}

#[test]
fn ridge_finds_its_penalty_in_any_units() {
    let data = Regression::new(60, 40).n_informative(40).noise(30.0).generate().unwrap();
    for search in [RidgeCv::new(), RidgeCv::new().cv(4)] {
        let chosen =
            |unit: f64| search.fit(&data.x * unit, &data.y).unwrap().search().unwrap().alpha();
        for unit in [1e-5, 1e5] {
            assert_close(&[chosen(unit) / unit / unit], &[chosen(1.0)], 1e-9, "α");
        }
    }
    let fixed = RidgeCv::new().alphas([0.1, 1.0]).fit(&data.x * 1e5, &data.y).unwrap();
    assert_eq!(fixed.search().unwrap().alphas, [0.1, 1.0]);
    assert_error(RidgeCv::new().starting_alphas([1.0]).fit(&data.x, &data.y), &["starting_alphas"]);
}

#[test]
fn ridge_under_folds_may_try_no_penalty() {
    let (x, y) = one_large_effect(1e3);
    let model = RidgeCv::new().alphas([0.0, 1.0]).cv(3).fit(&x, &y).unwrap();
    assert_eq!(model.coef(), LinearRegression::new().fit(&x, &y).unwrap().coef());
}

#[test]
fn inner_folds_keep_groups_together() {
    // Each row of noise is there five times, so a fold that parts the copies rewards memorising them.
    let noise = Regression::new(30, 60).n_informative(0).noise(1.0).generate().unwrap();
    let groups: Vec<usize> = (0..150).map(|i| i % 30).collect();
    let (x, y) = (noise.x.select_rows(&groups), split::select(&noise.y, &groups));
    let plain = TrainingData::new(&x, &y).unwrap();
    let grouped = plain.clone().with_groups(&groups).unwrap();
    let lowest_loss = |model: Result<LinearModel>| {
        let search = model.unwrap().search().unwrap().clone();
        search.losses[search.best].iter().sum::<f64>() / search.losses[0].len() as f64
    };
    let (ridge, lasso) =
        (RidgeCv::new().alphas([0.01, 1e4]), LassoCv::new().alphas(vec![0.001, 10.0]));
    assert!(
        lowest_loss(ridge.fit_data(&plain)) < 0.01 && lowest_loss(ridge.fit_data(&grouped)) > 0.5
    );
    assert!(
        lowest_loss(lasso.fit_data(&plain)) < 0.01 && lowest_loss(lasso.fit_data(&grouped)) > 0.5
    );
}

#[test]
fn a_fold_without_weight_gives_way_to_folds_of_the_weighted_rows() {
    let (x, y) = one_large_effect(1.0);
    let w: Vec<f64> = (0..300).map(|i| f64::from(i < 100)).collect();
    let found = LassoCv::new().fit_weighted(&x, &y, Some(&w)).unwrap();
    assert_close(
        found.coef(),
        LassoCv::new().fit(x.rows(0, 100), &y[..100]).unwrap().coef(),
        1e-9,
        "β",
    );
}
