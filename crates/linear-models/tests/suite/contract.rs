//! The contract that every model keeps.

use tuidao_contract::{Contract, Task};
use tuidao_core::matrix::Order;
use tuidao_linear_models::prelude::*;
use tuidao_linear_models::*;

#[test]
fn least_squares() {
    Contract::regressor(|monitor| LinearRegression::new().monitor(monitor))
        .stored_as("least-squares")
        .run();
}

#[test]
fn least_squares_through_the_origin() {
    Contract::regressor(|monitor| LinearRegression::new().fit_intercept(false).monitor(monitor))
        .depends_on_origin()
        .run();
}

#[test]
fn ridge() {
    Contract::regressor(|monitor| Ridge::new().alpha(30.0).monitor(monitor))
        .depends_on_units()
        .run();
    Contract::regressor(|monitor| Ridge::new().alpha(30.0).standardize(true).monitor(monitor))
        .run();
}

#[test]
fn gradient_descent() {
    Contract::regressor(|monitor| GradientDescentRegressor::new().monitor(monitor))
        .tolerance(1e-8)
        .stored_as("gradient-descent")
        .run();
}

#[test]
fn lasso_and_elastic_net() {
    Contract::regressor(|monitor| Lasso::new().alpha(0.2).monitor(monitor))
        .depends_on_units()
        .depends_on_target_units()
        .stored_as("lasso")
        .run();
    Contract::regressor(|monitor| ElasticNet::new().alpha(0.2).standardize(true).monitor(monitor))
        .depends_on_target_units()
        .run();
}

#[test]
fn cross_validated() {
    let ridge = |monitor| RidgeCv::new().ridge(Ridge::new().standardize(true).monitor(monitor));
    Contract::regressor(ridge).draws_rows().run();
    Contract::regressor(move |monitor| ridge(monitor).cv(3)).draws_rows().run();
    let lasso = |monitor| LassoCv::new().lasso(Lasso::new().standardize(true).monitor(monitor));
    Contract::regressor(move |monitor| lasso(monitor).alphas(Alphas::Grid { count: 8, eps: 0.01 }))
        .draws_rows()
        .stored_as("lasso-cv")
        .run();
    let net =
        |monitor| ElasticNetCv::new().net(ElasticNet::new().monitor(monitor)).l1_ratios([0.2, 0.8]);
    Contract::regressor(net).draws_rows().depends_on_units().depends_on_target_units().run();
}

#[test]
fn several_targets() {
    let fit = |monitor, x: &Matrix, y: &[f64], weights: Option<&[f64]>| {
        LinearRegression::new().monitor(monitor).fit_targets(
            x,
            Matrix::from_slices(vec![y, y], Order::ColumnMajor)?,
            weights,
        )
    };
    Contract::new(Task::Regression, fit).stored_as("several-targets").run();
}

#[test]
fn logistic() {
    for (n_classes, name) in [(2, "binary"), (3, "multinomial")] {
        let contract = |settings: LogisticRegression| {
            Contract::classifier(n_classes, move |monitor| settings.clone().monitor(monitor))
                .tolerance(1e-6)
        };
        let plain = LogisticRegression::new;
        contract(plain()).depends_on_units().stored_as(name).run();
        contract(plain().c(f64::INFINITY)).run();
        contract(
            plain().c(0.2).l1_ratio(0.7).standardize(true).class_weight(ClassWeight::Balanced),
        )
        .run();
        contract(plain().solver(Solver::NewtonCg).fit_intercept(false))
            .depends_on_origin()
            .depends_on_units()
            .run();
        contract(plain().solver(Solver::Lbfgs).standardize(true)).run();
    }
}

#[test]
fn logistic_by_gradient_descent() {
    let settings = LogisticRegression::new()
        .standardize(true)
        .solver(Solver::GradientDescent { learning_rate: None });
    Contract::classifier(2, move |monitor| settings.clone().monitor(monitor)).tolerance(1e-6).run();
}

#[test]
fn logistic_by_cross_validation() {
    let settings = LogisticRegressionCv::new().cs([0.01, 1.0]).cv(3).standardize(true);
    Contract::classifier(3, move |monitor| settings.clone().monitor(monitor))
        .tolerance(1e-6)
        .draws_rows()
        .stored_since(2, "logistic-cv")
        .run();
}

#[test]
fn generalised_linear_models() {
    let keeps = |contract: Contract<GlmModel>| contract.tolerance(1e-6).depends_on_target_units();
    keeps(Contract::regressor(|monitor| PoissonRegressor::new().monitor(monitor)))
        .depends_on_units()
        .stored_since(2, "poisson")
        .run();
    keeps(Contract::regressor(|monitor| GammaRegressor::new().alpha(0.0).monitor(monitor))).run();
    let net = || TweedieRegressor::new().power(1.5).alpha(0.05).l1_ratio(0.5).standardize(true);
    keeps(Contract::regressor(move |monitor| net().monitor(monitor))).run();
}
