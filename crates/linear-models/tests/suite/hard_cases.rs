//! Inputs on which linear models are often silently wrong. Each expected value is a closed form.

use tuidao_contract::{EPOCH, Sample, Task, assert_close, assert_error};
use tuidao_datasets::{Regression, digits, iris};
use tuidao_linear_models::prelude::*;
use tuidao_linear_models::*;

const NO_PENALTY: f64 = f64::INFINITY;

fn ratios(found: &[f64], expected: &[f64]) -> Vec<f64> {
    found.iter().zip(expected).map(|(found, expected)| found / expected).collect()
}

#[test]
fn a_year_of_timestamps_beside_a_share() {
    let seconds = |i: usize| ((i * 7919) % 200 * 157_680) as f64;
    let x =
        DMatrix::from_fn(
            200,
            2,
            |i, j| if j == 0 { EPOCH + seconds(i) } else { (i % 65) as f64 / 64.0 },
        );
    let y: Vec<f64> = (0..200).map(|i| seconds(i) / 4_194_304.0 + 12.0 * x[(i, 1)] + 3.0).collect();
    let model = LinearRegression::new().fit(&x, &y).unwrap();
    assert_eq!(model.coef(), [1.0 / 4_194_304.0, 12.0]);
    assert_close(&model.predict(&x).unwrap(), &y, 1e-14, "predictions");
}

#[test]
fn a_polynomial_of_degree_ten_keeps_every_digit() {
    // Whole numbers below 2⁵³, plus a multiple of the eleventh difference, which is orthogonal to
    // every such polynomial. So the exact solution is all ones, with a large residual.
    let x = DMatrix::from_fn(21, 10, |i, j| (i as f64).powi(j as i32 + 1));
    let mut y: Vec<f64> = x.row_iter().map(|row| 1.0 + row.sum()).collect();
    let mut binomial = 1000.0;
    for k in 0..12 {
        y[k + 4] += binomial;
        binomial = -binomial * (11 - k) as f64 / (k + 1) as f64;
    }
    let model = LinearRegression::new().fit(&x, &y).unwrap();
    assert_close(&[model.coef(), &[model.intercept()]].concat(), &[1.0; 11], 1e-13, "coefficients");
}

#[test]
fn a_full_one_hot_code_gives_the_shortest_coefficients_beside_any_units() {
    let (nano, means) = (0.5f64.powi(30), [1.0, 2.0, 4.0, 9.0]);
    let x = DMatrix::from_fn(48, 7, |i, j| match j {
        0..4 => f64::from(i % 4 == j),
        4 => nano * (i % 5) as f64,
        _ => EPOCH + 1024.0 * (i % 7) as f64,
    });
    let mut y: Vec<f64> = (0..48).map(|i| means[i % 4] + (i % 5) as f64 + (i % 7) as f64).collect();
    let mut weights: Vec<f64> = (0..48).map(|i| (1 + i % 3) as f64).collect();
    (y[0], weights[0]) = (1e6, 0.0);
    let model = LinearRegression::new().fit_weighted(&x, &y, Some(&weights)).unwrap();
    let expected = [-3.0, -2.0, 0.0, 5.0, 1.0 / nano, 0.5 / 1024.0, 0.5 / 1024.0];
    assert_close(model.coef(), &expected, 1e-12, "coefficients");
    assert_close(&model.predict(&x).unwrap()[1..], &y[1..], 1e-12, "predictions");
    assert_eq!(model.rank(), Some(5));
}

#[test]
fn a_column_that_differs_from_another_only_by_rounding_is_collinear() {
    let sample = Sample::new(Task::Regression, 50, 0);
    let x = DMatrix::from_fn(50, 2, |i, j| (EPOCH + sample.x[(i, 0)]) / [1.0, 3600.0][j]);
    assert_eq!(LinearRegression::new().fit(&x, &sample.y).unwrap().rank(), Some(1));
}

#[test]
fn wide_data_with_repeated_rows_fits_their_mean() {
    let x = [[1.0, 0.0, 0.0, 0.0], [1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 1.0, 0.0]];
    let model = LinearRegression::new().fit_intercept(false).fit(x, &[1.0, 3.0, 8.0]).unwrap();
    assert_close(model.coef(), &[2.0, 4.0, 4.0, 0.0], 1e-14, "coefficients");
}

#[test]
fn several_targets_match_single_fits() {
    let sample = Sample::new(Task::Regression, 30, 0);
    let y = DMatrix::from_fn(30, 2, |i, j| sample.y[i].powi(j as i32 + 1));
    let both = Ridge::new().fit_targets(&sample.x, &y, None).unwrap();
    let second = Ridge::new().fit(&sample.x, y.column(1).as_slice()).unwrap();
    assert_close(
        both.predict(&sample.x).unwrap().column(1).as_slice(),
        &second.predict(&sample.x).unwrap(),
        1e-13,
        "target 1",
    );
}

#[test]
fn thousands_of_targets_keep_their_order() {
    let y = DMatrix::from_fn(3, 1500, |i, j| (i * j) as f64);
    let model = LinearRegression::new().fit_targets([[0.0], [1.0], [2.0]], &y, None).unwrap();
    let slopes: Vec<f64> = model.targets().iter().map(|target| target.coef()[0]).collect();
    assert_close(&slopes, &Vec::from_iter((0..1500).map(f64::from)), 1e-14, "slopes");
}

#[test]
fn gradient_descent_reaches_the_closed_form() {
    let noise = Regression::new(200, 1).n_informative(0).noise(1.0).generate().unwrap();
    let y: Vec<f64> = (0..200).map(|i| 4.0 + 3.0 * noise.x[i] + noise.y[i]).collect();
    let exact = LinearRegression::new().fit(&noise.x, &y).unwrap();
    let model =
        GradientDescentRegressor::new().learning_rate(0.1).epochs(1000).fit(&noise.x, &y).unwrap();
    assert_close(
        &[model.intercept(), model.coef()[0]],
        &[exact.intercept(), exact.coef()[0]],
        1e-9,
        "the closed form",
    );
    assert_close(&[model.intercept(), model.coef()[0]], &[4.0, 3.0], 0.06, "the truth");
    let error = metrics::mean_squared_error(&y, &model.predict(&noise.x).unwrap(), None).unwrap();
    assert_close(
        &model.loss_history()[model.convergence().unwrap().n_iter..],
        &[error / 2.0],
        1e-12,
        "the last loss",
    );
}

#[test]
fn divergence_names_the_learning_rate() {
    let Sample { x, y, .. } = Sample::new(Task::Regression, 50, 0);
    for epochs in [None, Some(3)] {
        assert_error(
            GradientDescentRegressor::new().learning_rate(5.0).epochs(epochs).fit(&x, &y),
            &["learning_rate of 5", "diverge"],
        );
    }
    let labels: Vec<bool> = y.iter().map(|&y| y > 12.0).collect();
    let wild =
        LogisticRegression::new().solver(Solver::GradientDescent { learning_rate: Some(500.0) });
    assert_error(wild.fit(&x, &labels), &["learning_rate of 500"]);
}

#[test]
fn a_spent_budget_is_marked() {
    let (data, Sample { x, y, .. }) = (iris(), Sample::new(Task::Regression, 50, 0));
    let outcomes = [
        GradientDescentRegressor::new().epochs(1).fit(&x, &y).unwrap().convergence().unwrap(),
        LogisticRegression::new().max_iter(1).fit(&data.x, &data.y).unwrap().convergence(),
    ];
    assert!(outcomes.iter().all(|outcome| outcome.n_iter == 1 && !outcome.converged));
}

/// Two values of x, with the given shares of `true` among 50 rows each.
fn two_groups(values: [f64; 2], trues: [usize; 2]) -> (DMatrix<f64>, Vec<bool>) {
    (
        DMatrix::from_fn(100, 1, |i, _| values[i / 50]),
        (0..100).map(|i| i % 50 < trues[i / 50]).collect(),
    )
}

#[test]
fn logistic_regression_on_two_dates_reproduces_their_rates() {
    let (x, y) = two_groups([EPOCH, EPOCH + 2_592_000.0], [10, 40]);
    let p = LogisticRegression::new().fit(&x, &y).unwrap().predict_proba(&x).unwrap();
    assert_close(&[p[(0, 1)], p[(99, 1)]], &[0.2, 0.8], 1e-8, "rates");
}

#[test]
fn two_timestamps_stand_in_for_an_intercept() {
    let (x, y) = two_groups([0.0, 1.0], [10, 40]);
    let x = DMatrix::from_fn(100, 2, |i, j| EPOCH + x[i] * j as f64);
    let model = LogisticRegression::new().fit_intercept(false).c(NO_PENALTY).fit(&x, &y).unwrap();
    let p = model.predict_proba(&x).unwrap();
    assert_close(&[p[(0, 1)], p[(99, 1)]], &[0.2, 0.8], 1e-6, "rates");
}

#[test]
fn unpenalised_collinear_columns_share_their_weight() {
    let (x, y) = two_groups([0.0, 1.0], [10, 40]);
    let x = DMatrix::from_fn(100, 3, |i, j| [x[i], 2.0 * x[i], 7.0][j]);
    let coef = LogisticRegression::new().c(NO_PENALTY).fit(&x, &y).unwrap().coef();
    assert_close(
        coef.as_slice(),
        &[0.2, 0.4, 0.0].map(|share| share * 16f64.ln()),
        1e-8,
        "coefficients",
    );
}

#[test]
fn one_far_row_does_not_hide_the_others() {
    let (mut x, y) = two_groups([0.0, 1.0], [10, 40]);
    x[50] = 1e9;
    let model = LogisticRegression::new().c(NO_PENALTY).fit(&x, &y).unwrap();
    assert_close(
        &ratios(model.coef().as_slice(), &[(4.0 * 3.9f64).ln()]),
        &[1.0],
        1e-7,
        "the slope",
    );
}

#[test]
fn separable_classes_need_a_penalty() {
    let (data, digits) = (iris(), digits().select(&Vec::from_iter(0..200)));
    for solver in [Solver::Auto, Solver::NewtonCg, Solver::Lbfgs] {
        let free = LogisticRegression::new().c(NO_PENALTY).solver(solver);
        assert_error(free.fit(&data.x, &data.y), &["separable"]);
        assert_error(free.fit(&digits.x, &digits.y), &["separable"]);
        for trues in [[0, 50], [10, 50]] {
            let (x, y) = two_groups([0.0, 1.0], trues);
            assert_error(free.fit(&x, &y), &["separable"]);
            assert!(!free.clone().max_iter(1000).fit(&x, &y).unwrap().convergence().converged);
        }
    }
    assert!(
        LogisticRegression::new().c(1e10).fit(&data.x, &data.y).unwrap().convergence().converged
    );
}

#[test]
fn probabilities_follow_the_sorted_labels() {
    let (x, y) = two_groups([0.0, 1.0], [45, 30]);
    let y: Vec<&str> = y.iter().map(|&stays| if stays { "stay" } else { "leave" }).collect();
    let model = LogisticRegression::new().c(NO_PENALTY).fit(&x, &y).unwrap();
    assert_eq!(model.classes()[..], ["leave", "stay"]);
    assert_close(
        model.predict_proba([[0.0], [1.0]]).unwrap().as_slice(),
        &[0.1, 0.4, 0.9, 0.6],
        1e-8,
        "columns",
    );
    assert_close(
        model.decision_function([[0.0]]).unwrap().as_slice(),
        &[9f64.ln()],
        1e-7,
        "the log odds",
    );
    assert_error(LogisticModel::<i32>::from_bytes(&model.to_bytes().unwrap()), &["leave", "i32"]);
    assert_error(LinearModel::from_bytes(&model.to_bytes().unwrap()), &["logistic-regression"]);
}

#[test]
fn bad_settings_are_named() {
    let Sample { x, y, .. } = Sample::new(Task::Regression, 20, 0);
    let labels: Vec<bool> = y.iter().map(|&y| y > 12.0).collect();
    assert_error(Ridge::new().alpha(-1.0).fit(&x, &y), &["alpha"]);
    assert_error(Lasso::new().alpha(f64::NAN).fit(&x, &y), &["alpha"]);
    assert_error(
        Lasso::new().penalty_factors(vec![1.0]).fit(&x, &y),
        &["penalty_factors", "4 columns"],
    );
    assert_error(ElasticNet::new().l1_ratio(1.5).fit(&x, &y), &["l1_ratio"]);
    assert_error(RidgeCv::new().alphas([0.0]).fit(&x, &y), &["alphas"]);
    assert_error(LassoCv::new().cv(21).fit(&x, &y), &["n_splits"]);
    assert_error(LogisticRegression::new().c(0.0).fit(&x, &labels), &["C must"]);
    assert_error(
        LogisticRegression::new().l1_ratio(1.0).solver(Solver::Lbfgs).fit(&x, &labels),
        &["solver"],
    );
    assert_error(
        LogisticRegression::new().class_weight(ClassWeight::given([("yes", 2.0)])).fit(&x, &labels),
        &["class_weight", "yes"],
    );
    assert_error(LogisticRegression::new().summary(&x, &labels, None, 0.95), &["C must"]);
    assert_error(
        LinearRegression::new().summary(x.clone().insert_column(2, 1.0), &y, None, 0.95),
        &["column 2", "constant"],
    );
    let kinds = [ColumnKind::Number, ColumnKind::Category].repeat(2);
    assert_error(
        Ridge::new().fit(x.as_matrix().unwrap().with_kinds(kinds).unwrap(), &y),
        &["column 1", "category"],
    );
}
