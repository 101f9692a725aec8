//! The contract that every model keeps.

use tuidao_contract::Contract;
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
