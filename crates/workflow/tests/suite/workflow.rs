//! The scaler and the pipeline.

use proptest::prelude::*;
use tuidao_contract::{Contract, EPOCH, assert_close, seeded};
use tuidao_datasets::{diabetes, iris};
use tuidao_linear_models::{LogisticRegression, Ridge};
use tuidao_pca::Pca;
use tuidao_workflow::prelude::*;
use tuidao_workflow::{Pipeline, StandardScaler};

#[test]
fn contracts() {
    let scaler = |monitor| StandardScaler::new().monitor(monitor);
    Contract::unsupervised(scaler).needs_dense().stored_as("scaler").run();
    let uncentred = move |monitor| scaler(monitor).with_mean(false);
    Contract::unsupervised(uncentred).depends_on_origin().run();
    Contract::regressor(move |monitor| Pipeline::new(uncentred(monitor), Ridge::new()))
        .refuses_gaps()
        .depends_on_origin()
        .run();
    Contract::regressor(move |monitor| Pipeline::new(scaler(monitor), Ridge::new()))
        .refuses_gaps()
        .needs_dense()
        .run();
    let reduce = move |monitor| Pipeline::new(scaler(monitor), Pca::new().n_components(3));
    Contract::unsupervised(reduce).refuses_gaps().needs_dense().run();
    Contract::classifier(3, move |monitor| reduce(monitor).then(LogisticRegression::new()))
        .refuses_gaps()
        .needs_dense()
        .tolerance(1e-7)
        .stored_as("pipeline")
        .run();
}

#[test]
fn iris_has_the_moments_that_scikit_learn_finds() {
    let scaler = StandardScaler::new().fit(iris().x).unwrap();
    assert_close(scaler.mean(), &[5.843333, 3.057333, 3.758, 1.199333], 1e-6, "means");
    assert_close(scaler.scales(), &[0.825301, 0.434411, 1.759404, 0.759693], 1e-6, "scales");
}

#[test]
fn constants_go_to_zero_and_a_real_spread_survives() {
    let sign = |i: usize| [-1.0, 1.0][i % 2];
    let x =
        DMatrix::from_fn(70_000, 4, |i, j| [0.7, 1234.567, sign(i) * 1e-25, EPOCH + sign(i)][j]);
    let expected = DMatrix::from_fn(70_000, 4, |i, j| if j < 2 { 0.0 } else { sign(i) });
    assert_close(
        StandardScaler::new().fit(&x).unwrap().transform(&x).unwrap().as_slice(),
        expected.as_slice(),
        1e-12,
        "z",
    );
}

#[test]
fn a_pipeline_equals_its_steps_and_passes_names_on() {
    let data = diabetes();
    let piped = Pipeline::new(StandardScaler::new(), Ridge::new().alpha(50.0))
        .fit(data.named().unwrap(), &data.y)
        .unwrap();
    let direct = Ridge::new().alpha(50.0).standardize(true).fit(&data.x, &data.y).unwrap();
    assert_close(
        &piped.predict(&data.x).unwrap(),
        &direct.predict(&data.x).unwrap(),
        1e-12,
        "predictions",
    );
    assert_eq!(piped.last().schema().name(2), "bmi");
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn scaling_standardises_and_can_be_undone(values in prop::collection::vec(-1e3..1e3, 2..50), with_mean: bool, with_std: bool) {
        let x = DVector::<f64>::from_vec(values);
        let scaler = StandardScaler::new().with_mean(with_mean).with_std(with_std).fit(&x)?;
        let z = scaler.transform(&x)?;
        let scale = if with_std { x.variance().sqrt() } else { 1.0 };
        let expected = [if with_mean { 0.0 } else { x.mean() / scale }, x.variance() / (scale * scale)];
        assert_close(&[z.mean(), z.variance()], &expected, 1e-9, "moments");
        assert_close(scaler.inverse_transform(&z)?.as_slice(), x.as_slice(), 1e-12, "the inverse");
    }
}
