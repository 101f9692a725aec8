//! Agreement with scikit-learn and statsmodels, whose values `reference/make.py` wrote.

use tuidao_contract::{Reference, assert_close};
use tuidao_datasets::{Dataset, breast_cancer, diabetes, wine};
use tuidao_linear_models::prelude::*;
use tuidao_linear_models::*;

fn reference() -> Reference {
    Reference::new(include_str!("../reference/values.json"))
}

fn weighted<Y, S: Fit<Y>>(settings: S, data: &Dataset<Y>) -> S::Model {
    let weights: Vec<f64> = (0..data.y.len()).map(|i| (1 + i % 3) as f64).collect();
    settings.fit_weighted(&data.x, &data.y, Some(&weights)).unwrap()
}

#[track_caller]
fn check(name: &str, coef: &[f64], intercept: &[f64], tolerance: f64) {
    let expected = reference().at(&format!("/{name}/coef"));
    assert_close(coef, &expected, tolerance, name);
    assert_close(intercept, &reference().at(&format!("/{name}/intercept")), tolerance, name);
    let zeros = |coef: &[f64]| coef.iter().map(|&coef| coef == 0.0).collect::<Vec<_>>();
    assert_eq!(zeros(coef), zeros(&expected), "{name}: the exact zeros differ");
}

#[track_caller]
fn regression(name: &str, settings: impl Fit<f64, Model = LinearModel>) -> LinearModel {
    let model = weighted(settings, &diabetes());
    check(name, model.coef(), &[model.intercept()], 1e-7);
    model
}

#[track_caller]
fn classification<L: tuidao_core::label::Label>(
    name: &str,
    settings: LogisticRegression,
    data: &Dataset<L>,
) {
    let model = weighted(settings, data);
    check(name, model.coef().transpose().as_slice(), &model.intercept(), 1e-6);
}

#[test]
fn regressions() {
    regression("least_squares", LinearRegression::new());
    regression("least_squares", GradientDescentRegressor::new().tol(1e-12));
    regression("least_squares", Lasso::new().alpha(0.0));
    regression("through_origin", LinearRegression::new().fit_intercept(false));
    regression("non_negative", LinearRegression::new().positive(true));
    regression("ridge", Ridge::new().alpha(300.0));
    regression("ridge", ElasticNet::new().l1_ratio(0.0).alpha(300.0 / 883.0));
    regression("lasso", Lasso::new().alpha(20.0));
    regression("lasso_positive", Lasso::new().alpha(2.0).positive(true));
    regression("elastic_net", ElasticNet::new().alpha(5.0).l1_ratio(0.3));
}

#[test]
fn cross_validation() {
    let ridge = RidgeCv::new()
        .alphas((0..13).map(|k| 0.01 * 10f64.powf(f64::from(k) / 2.0)).collect::<Vec<_>>());
    let grid = Alphas::Grid { count: 20, eps: 1e-3 };
    let models = [
        ("ridge_loo", regression("ridge_loo", ridge.clone())),
        ("ridge_folds", regression("ridge_folds", ridge.clone().cv(5))),
        ("wide_ridge_loo", weighted(ridge, &diabetes().select(&[0, 1, 2, 3, 4, 5, 6, 7]))),
        ("lasso_cv", regression("lasso_cv", LassoCv::new().alphas(grid.clone()))),
        (
            "elastic_net_cv",
            regression("elastic_net_cv", ElasticNetCv::new().alphas(grid).l1_ratios([0.5, 0.9])),
        ),
    ];
    for (name, model) in &models {
        assert_close(
            &[model.search().unwrap().alpha()],
            &reference().at(&format!("/{name}/alpha")),
            1e-12,
            name,
        );
    }
    let folds = models[1].1.search().unwrap();
    let r2 = 1.0 - folds.losses[folds.best].iter().sum::<f64>() / 5.0;
    assert_close(&[r2], &reference().at("/ridge_folds/best_score"), 1e-10, "the folds' R²");
}

#[test]
fn logistic_regressions() {
    let plain = || LogisticRegression::new().tol(1e-12);
    for solver in [Solver::Auto, Solver::NewtonCholesky, Solver::NewtonCg, Solver::Lbfgs] {
        classification("binary", plain().solver(solver), &breast_cancer());
        classification("multinomial", plain().solver(solver).c(0.1), &wine());
    }
    classification("balanced", plain().class_weight(ClassWeight::Balanced), &breast_cancer());

    let mut standard = wine();
    for mut column in standard.x.column_iter_mut() {
        let (mean, spread) = (column.mean(), column.variance().sqrt());
        column.apply(|value| *value = (*value - mean) / spread);
    }
    classification("multinomial_net", plain().c(0.05).l1_ratio(0.5), &standard);
    let y = standard.y.iter().map(|&y| y == "class_1").collect();
    classification(
        "binary_l1",
        plain().c(0.05).l1_ratio(1.0),
        &Dataset { x: standard.x, y, feature_names: Vec::new() },
    );
}

#[track_caller]
fn check_terms(name: &str, terms: &[Term]) {
    let field = |field: &str| reference().at(&format!("/{name}/{field}"));
    let column = |get: fn(&Term) -> f64| terms.iter().map(get).collect::<Vec<_>>();
    assert_close(&column(|term| term.std_error), &field("error"), 1e-8, name);
    assert_close(&column(|term| term.statistic), &field("statistic"), 1e-8, name);
    let logs: Vec<f64> = field("p").iter().map(|p| p.ln()).collect();
    assert_close(&column(|term| term.p_value.ln()), &logs, 1e-8, name);
    let ends: Vec<f64> = terms.iter().flat_map(|term| <[f64; 2]>::from(term.interval)).collect();
    assert_close(&ends, &field("interval"), 1e-8, name);
}

#[test]
fn summaries() {
    let data = diabetes();
    for (name, fit_intercept) in [("ols_summary", true), ("origin_summary", false)] {
        let settings = LinearRegression::new().fit_intercept(fit_intercept);
        let summary = settings.summary(data.named().unwrap(), &data.y, None, 0.9).unwrap();
        check_terms(name, &summary.terms);
        assert_close(
            &[summary.r2, summary.adjusted_r2],
            &reference().at(&format!("/{name}/r2")),
            1e-12,
            name,
        );
        let intervals = summary.prediction_intervals(data.x.rows(0, 3)).unwrap();
        let ends: Vec<f64> = intervals.into_iter().flat_map(<[f64; 2]>::from).collect();
        assert_close(&ends, &reference().at(&format!("/{name}/prediction")), 1e-9, name);
        assert!(summary.to_string().contains(" 95%\n") && summary.to_string().contains("\nbmi "));
    }

    let free = LogisticRegression::new().c(f64::INFINITY).tol(1e-12);
    let high: Vec<bool> = data.y.iter().map(|&y| y > 140.0).collect();
    let summary = free.summary(&data.x, &high, None, 0.9).unwrap();
    check_terms("logit_summary", &summary.terms[0]);
    assert_close(
        &[summary.r2, summary.log_likelihood],
        &reference().at("/logit_summary/r2"),
        1e-9,
        "McFadden",
    );
    let band: Vec<u8> = data.y.iter().map(|&y| u8::from(y > 100.0) + u8::from(y > 200.0)).collect();
    let summary = free.summary(&data.x, &band, None, 0.9).unwrap();
    check_terms("multinomial_summary", &summary.terms.concat());
    assert!(summary.to_string().contains("Log odds of 2 against 0"));
}
