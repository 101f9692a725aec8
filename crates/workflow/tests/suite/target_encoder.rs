//! The target encoder, against its formula. The Python tests hold it to scikit-learn's values.

use tuidao_contract::{Contract, assert_close, assert_error, shops};
use tuidao_linear_models::Ridge;
use tuidao_workflow::prelude::*;
use tuidao_workflow::{Pipeline, TargetEncoder};

const NAN: f64 = f64::NAN;

#[test]
fn it_keeps_the_contract() {
    let encoder = |monitor| TargetEncoder::new().columns(vec![0]).monitor(monitor);
    let contract = Contract::regressor(encoder).depends_on_units().depends_on_origin();
    contract.depends_on_target_units().stored_since(2, "target-encoder").run();
}

#[test]
fn the_default_smoothing_is_a_ratio_of_variances() -> tuidao_workflow::Result<()> {
    // The mean is 4 and the variance 8. The first category has the mean 2 and the variance 4.
    let (x, y) = ([[0.0], [0.0], [NAN], [1.0]], [0.0, 4.0, 8.0, 4.0]);
    let found = TargetEncoder::new().fit(x, &y)?.outputs([[0.0], [NAN], [5.0]])?;
    assert_close(&found, &[(2.0 * 2.0 + 0.5 * 4.0) / 2.5, 8.0, 4.0], 1e-15, "means");
    Ok(())
}

#[test]
fn classes_get_a_column_each() -> tuidao_workflow::Result<()> {
    let x =
        Matrix::from_rows(&[0.0, 7.0, 0.0, 8.0, 1.0, 9.0], 3, 2)?.with_names(["shop", "size"])?;
    let settings = TargetEncoder::new().columns(vec![0]).smooth(0.0).for_classes();
    let encoder = settings.fit(&x, &["a", "b", "c"])?;
    assert_close(&encoder.outputs([[0.0, 5.0]])?, &[0.5, 0.5, 0.0, 5.0], 1e-15, "shares");
    assert_eq!(
        encoder.output_schema().unwrap().names().unwrap(),
        ["shop_a", "shop_b", "shop_c", "size"]
    );
    assert_eq!(settings.fit(&x, &[false, true, true])?.outputs([[1.0, 5.0]])?, [1.0, 5.0]);
    Ok(())
}

#[test]
fn no_training_row_sees_its_own_target() -> tuidao_workflow::Result<()> {
    let (x, mut y) = shops(0..2000, 0.0);
    let encoded = |y: &[f64]| {
        TargetEncoder::new().fit_transform(&TrainingData::new(&x, y)?).map(|pair| pair.1)
    };
    let before = encoded(&y)?.get(17, 2);
    // So a model after it gives a meaningless category no weight.
    let model = Pipeline::new(TargetEncoder::new(), Ridge::new()).fit(&x, &y)?;
    assert!(model.last().coef()[2].abs() < 0.1);
    y[17] += 100.0;
    assert_eq!(encoded(&y)?.get(17, 2), before);
    assert_error(TargetEncoder::new().cv(1).fit(&x, &y), &["cv"]);
    Ok(())
}
