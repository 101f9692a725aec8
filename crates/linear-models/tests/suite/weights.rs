//! What weights mean in a summary, against statsmodels, and classes that have no weight.

use tuidao_contract::{Reference, assert_close, assert_error};
use tuidao_datasets::{diabetes, iris};
use tuidao_linear_models::prelude::*;
use tuidao_linear_models::*;

const TYPES: [(&str, WeightType); 3] = [
    ("frequency", WeightType::Frequency),
    ("precision", WeightType::Precision),
    ("sampling", WeightType::Sampling),
];

fn reference(path: &str) -> Vec<f64> {
    Reference::new(include_str!("../reference/values.json")).at(path)
}

/// Four columns of the diabetes data, its target, and weights of 500, 1,000 and 1,500.
fn survey() -> (DMatrix<f64>, Vec<f64>, Vec<f64>) {
    let data = diabetes();
    let weights = (0..data.y.len()).map(|i| 500.0 * (1 + i % 3) as f64).collect();
    (data.x.columns(0, 4).into_owned(), data.y, weights)
}

fn errors(terms: &[Term]) -> Vec<f64> {
    terms.iter().map(|term| term.std_error).collect()
}

fn unpenalised() -> LogisticRegression {
    LogisticRegression::new().c(f64::INFINITY).tol(1e-12)
}

#[test]
fn least_squares_under_each_type_of_weight() {
    let (x, y, w) = survey();
    let summary =
        |kind| LinearRegression::new().summary_weighted(&x, &y, Some(&w), kind, 0.9).unwrap();
    for (name, kind) in TYPES {
        assert_close(
            &errors(&summary(kind).terms),
            &reference(&format!("/weighted_ols/{name}")),
            1e-8,
            name,
        );
    }
    let wls = summary(WeightType::Precision);
    let p: Vec<f64> = wls.terms.iter().map(|term| term.p_value).collect();
    assert_close(&p, &reference("/weighted_ols/p"), 1e-8, "p");
    assert_close(&[wls.r2, wls.adjusted_r2], &reference("/weighted_ols/r2"), 1e-10, "R²");
    let intervals = wls.prediction_intervals_weighted(x.rows(0, 3), Some(&w[..3])).unwrap();
    let ends: Vec<f64> = intervals.into_iter().flat_map(<[f64; 2]>::from).collect();
    assert_close(&ends, &reference("/weighted_ols/prediction"), 1e-9, "intervals");
    assert_error(
        summary(WeightType::Sampling).prediction_intervals_weighted(&x, Some(&w)),
        &["precision"],
    );
}

#[test]
fn logistic_regression_under_each_type_of_weight() {
    let (x, y, w) = survey();
    let high: Vec<bool> = y.iter().map(|&y| y > 140.0).collect();
    for (name, kind) in TYPES {
        let summary = unpenalised().summary_weighted(&x, &high, Some(&w), kind, 0.9).unwrap();
        assert_close(
            &errors(&summary.terms[0]),
            &reference(&format!("/weighted_logit/{name}")),
            1e-7,
            name,
        );
    }
    let band: Vec<u8> = y.iter().map(|&y| u8::from(y > 100.0) + u8::from(y > 200.0)).collect();
    let summary =
        unpenalised().summary_weighted(&x, &band, None, WeightType::Sampling, 0.9).unwrap();
    assert_close(
        &errors(&summary.terms.concat()),
        &reference("/weighted_logit/multinomial"),
        1e-7,
        "three classes",
    );
}

#[test]
fn only_frequencies_have_a_scale_and_rows_of_weight_0_never_count() {
    let (x, y, w) = survey();
    let high: Vec<bool> = y.iter().map(|&y| y > 140.0).collect();
    let scaled: Vec<f64> = (0..w.len()).map(|i| if i < 100 { 1e-8 * w[i] } else { 0.0 }).collect();
    for kind in [WeightType::Precision, WeightType::Sampling] {
        let both = |n: usize, w: &[f64]| {
            let linear = LinearRegression::new()
                .summary_weighted(x.rows(0, n), &y[..n], Some(w), kind, 0.9)
                .unwrap();
            let logistic = unpenalised()
                .summary_weighted(x.rows(0, n), &high[..n], Some(w), kind, 0.9)
                .unwrap();
            [
                errors(&linear.terms),
                errors(&logistic.terms[0]),
                vec![linear.adjusted_r2, logistic.adjusted_r2],
            ]
            .concat()
        };
        assert_close(&both(w.len(), &scaled), &both(100, &w[..100]), 1e-8, "errors");
    }
}

#[test]
fn weights_other_than_0_and_1_need_their_type() {
    let (x, y, w) = survey();
    let high: Vec<bool> = y.iter().map(|&y| y > 140.0).collect();
    let words = ["weight_type", "frequency", "precision", "sampling"];
    assert_error(LinearRegression::new().summary(&x, &y, Some(&w), 0.9), &words);
    assert_error(unpenalised().summary(&x, &high, Some(&w), 0.9), &words);
    let flags: Vec<f64> = w.iter().map(|&w| f64::from(w > 500.0)).collect();
    let summary = LinearRegression::new().summary(&x, &y, Some(&flags), 0.9).unwrap();
    assert_eq!(summary.degrees_of_freedom, 294.0 - 5.0);
}

#[test]
fn class_weights_are_sampling_weights() {
    let (x, y, _) = survey();
    let high: Vec<bool> = y.iter().map(|&y| y > 140.0).collect();
    let by_class = unpenalised().class_weight(ClassWeight::given([(true, 7.0)]));
    assert_error(by_class.summary(&x, &high, None, 0.9), &["class_weight", "sampling"]);
    let w: Vec<f64> = high.iter().map(|&high| if high { 7.0 } else { 1.0 }).collect();
    let found = by_class.summary_weighted(&x, &high, None, WeightType::Sampling, 0.9).unwrap();
    let expected = unpenalised().summary_weighted(&x, &high, Some(&w), WeightType::Sampling, 0.9);
    assert_eq!(found.terms, expected.unwrap().terms);
}

#[test]
fn a_class_without_weight_has_probability_0_and_changes_nothing_else() {
    let x = iris().x;
    let y: Vec<usize> = (0..150).map(|i| if i < 140 { i / 50 } else { 3 }).collect();
    for weightless in [&[0][..], &[3], &[1, 3], &[0, 1, 3]] {
        let w: Vec<f64> = y.iter().map(|class| f64::from(!weightless.contains(class))).collect();
        let kept: Vec<usize> = (0..150).filter(|&i| w[i] > 0.0).collect();
        let active: Vec<usize> = (0..4).filter(|class| !weightless.contains(class)).collect();
        let expected =
            match LogisticRegression::new().fit(x.select_rows(&kept), &split::select(&y, &kept)) {
                Ok(model) => model.predict_proba(&x).unwrap(),
                Err(_) => DMatrix::repeat(150, 1, 1.0),
            };
        // Most batches have one class, so some have no weight at all.
        let batches = |w: &[f64]| -> Vec<_> {
            let batch = |at| {
                Batch::new(x.rows(at, 10).into_owned())
                    .labels(&y[at..at + 10])
                    .weights(&w[at..at + 10])
            };
            (0..150).step_by(10).map(batch).collect()
        };
        let (weighted, plain) = (batches(&w), batches(&[1.0; 150]));
        let by_class = LogisticRegression::new()
            .class_weight(ClassWeight::given(weightless.iter().map(|&class| (class, 0.0))));
        for model in [
            LogisticRegression::new().fit_weighted(&x, &y, Some(&w)),
            LogisticRegression::new().fit_batches(|| weighted.iter().cloned().map(Ok)),
            by_class.fit(&x, &y),
            by_class.fit_batches(|| plain.iter().cloned().map(Ok)),
        ] {
            let model = model.unwrap();
            let p = model.predict_proba(&x).unwrap();
            assert_eq!(model.classes()[..], [0, 1, 2, 3]);
            assert_eq!(p.select_columns(weightless).max(), 0.0);
            assert_close(
                p.select_columns(&active).as_slice(),
                expected.as_slice(),
                1e-7,
                "the other classes",
            );
        }
    }
}

#[test]
fn the_one_of_two_classes_that_has_weight_is_certain() {
    for (w, expected) in [([1.0, 0.0], [1.0, 0.0]), ([0.0, 2.0], [0.0, 1.0])] {
        let fit =
            |x: [[f64; 1]; 2]| LogisticRegression::new().fit_weighted(x, &["a", "b"], Some(&w));
        assert_eq!(
            fit([[0.0], [1.0]]).unwrap().predict_proba([[5.0]]).unwrap().as_slice(),
            expected
        );
        assert_error(fit([[0.0], [f64::NAN]]), &["NaN"]);
    }
}
