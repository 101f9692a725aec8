//! Generalised linear models of two groups, where estimates and standard errors have closed forms.

use tuidao_contract::assert_close;
use tuidao_linear_models::prelude::*;
use tuidao_linear_models::*;

const X: [[f64; 1]; 8] = [[0.0], [0.0], [0.0], [0.0], [1.0], [1.0], [1.0], [1.0]];
const Y: [f64; 8] = [1.0, 4.0, 2.0, 5.0, 9.0, 3.0, 7.0, 13.0];

#[test]
fn every_family_finds_the_means_of_the_groups() {
    let mut models = vec![
        PoissonRegressor::new().alpha(0.0).fit(X, &Y).unwrap(),
        GammaRegressor::new().alpha(0.0).fit(X, &Y).unwrap(),
    ];
    for power in [0.0, 1.5, 3.0] {
        models.push(TweedieRegressor::new().power(power).alpha(0.0).fit(X, &Y).unwrap());
    }
    for model in models {
        assert_close(&model.predict([[0.0], [1.0]]).unwrap(), &[3.0, 8.0], 1e-8, "means");
    }
}

#[test]
fn a_rate_ratio_has_its_textbook_standard_errors() {
    let exposures = [1.0, 2.0, 1.0, 2.0, 3.0, 1.0, 1.0, 3.0];
    let offsets = exposures.map(f64::ln);
    let data = TrainingData::new(&X, &Y).unwrap().with_offsets(&offsets).unwrap();
    let data = data.with_groups(&[0, 1, 2, 3, 4, 5, 6, 7]).unwrap();
    let (rates, counts) = ([2.0, 4.0], [12.0, 32.0]);
    // The sandwich, with each squared residual divided by a power of 1 less its leverage.
    let sandwich = |power: i32| -> f64 {
        let term = |i: usize| {
            let (mean, count) = (rates[i / 4] * exposures[i], counts[i / 4]);
            ((Y[i] - mean) / count).powi(2) / (1.0 - mean / count).powi(power)
        };
        (0..8).map(term).sum()
    };
    for (cov_type, variance) in [
        (CovType::NonRobust, 1.0 / counts[0] + 1.0 / counts[1]),
        (CovType::Hc0, sandwich(0)),
        (CovType::Hc1, sandwich(0) * 8.0 / 6.0),
        (CovType::Hc2, sandwich(1)),
        (CovType::Hc3, sandwich(2)),
        (CovType::Cluster, sandwich(0) * 8.0 / 6.0),
    ] {
        let options = SummaryOptions::new().cov_type(cov_type);
        let summary = PoissonRegressor::new().alpha(0.0).summary_with(&data, options).unwrap();
        let Term { coef, std_error, .. } = summary.terms[1];
        let (found, expected) = ([coef, std_error], [2f64.ln(), variance.sqrt()]);
        assert_close(&found, &expected, 1e-8, &format!("{cov_type:?}"));
    }
}
