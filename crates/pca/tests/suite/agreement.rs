//! Known values, and agreement with those that `reference/make.py` took from scikit-learn.

use tuidao_contract::{Reference, assert_close, assert_error};
use tuidao_datasets::{digits, iris, wine};
use tuidao_pca::Pca;
use tuidao_pca::prelude::*;

#[test]
fn iris_has_its_known_components() {
    let x = iris().x;
    let pca = Pca::new().n_components(2).fit(&x).unwrap();
    assert_close(&pca.explained_variance_ratio(), &[0.924619, 0.053066], 5e-7, "ratios");
    assert_close(
        &pca.cumulative_variance_ratio(),
        &[0.924619, 0.977685],
        5e-7,
        "cumulative ratios",
    );
    assert_close(
        pca.components().transpose().column(0).as_slice(),
        &[0.3614, -0.0845, 0.8567, 0.3583],
        5e-5,
        "the first component",
    );
    let standardised = Pca::new().standardize(true).variance_share(0.9).fit(&x).unwrap();
    assert_close(
        &standardised.explained_variance_ratio(),
        &[0.729624, 0.228508],
        5e-7,
        "standardised ratios",
    );
}

#[test]
fn scikit_learn_agrees() {
    let reference = Reference::new(include_str!("../reference/values.json"));
    let cases = [
        ("wine", Pca::new().n_components(3), wine().x),
        ("wine_share", Pca::new().variance_share(0.9999).whiten(true), wine().x),
        ("wide_digits", Pca::new().n_components(3), digits().x.rows(0, 20).into()),
    ];
    for (name, settings, x) in cases {
        let check = |field: &str, found: &[f64]| {
            assert_close(found, &reference.at(&format!("/{name}/{field}")), 1e-9, field)
        };
        let pca = settings.fit(&x).unwrap();
        assert_eq!(pca.whitens(), name == "wine_share");
        let scores = pca.transform(x.rows(0, 2)).unwrap();
        check("components", pca.components().transpose().as_slice());
        check("variance", pca.explained_variance());
        check("ratio", &pca.explained_variance_ratio());
        check("singular", &pca.singular_values());
        check("noise", &[pca.noise_variance()]);
        check("scores", scores.transpose().as_slice());
        check("restored", pca.inverse_transform(&scores).unwrap().transpose().as_slice());
    }
}

#[test]
fn bad_settings_are_named() {
    let x = iris().x;
    assert_error(Pca::new().n_components(5).fit(&x), &["n_components", "from 1 to 4"]);
    assert_error(Pca::new().variance_share(90.0).fit(&x), &["variance_share"]);
    assert_error(Pca::new().variance_share(0.9).n_components(1).fit(&x), &["both"]);
    assert_error(Pca::new().fit(x.rows(0, 1)), &["1 sample"]);
    assert_error(
        Pca::new().n_components(2).fit(&x).unwrap().inverse_transform(&x),
        &["4 columns", "2 components"],
    );
}
