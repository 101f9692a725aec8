use tuidao_plot::prelude::*;
use tuidao_plot::*;

#[test]
fn bad_input_is_named() {
    const NAN: f64 = f64::NAN;
    let chart = || Chart::new("", "", "");
    let scores = || PcaScores::new([[0.0, 1.0]]).unwrap();
    let loadings = |rows: &[[f64; 1]], names: &[&str]| scores().loadings(rows, names)?.figure();
    let centre = |values: &[f64]| DMatrix::from_row_slice(1, values.len(), values);
    let cases = [
        (chart().vertical("a", 1.0).figure(), "the chart is empty"),
        (chart().line("a", &[1.0], &[]).figure(), "y of the series \"a\" has 0 values"),
        (chart().horizontal("a", NAN).figure(), "y of the series \"a\" has NaN"),
        (chart().line("a", &[0.0], &[1.0]).log_x(true).figure(), "needs values above 0"),
        (chart().same_scale(true).log_y(true).figure(), "same_scale must be false"),
        (loss_curve(&[("a", [1.0, f64::INFINITY])]), "\"a\" has infinity at row 1"),
        (loss_curve(&[("a", [])]), "\"a\" is empty"),
        (regression_fit(&[1.0], &[NAN], &[1.0]), "y has NaN at row 0"),
        (predicted_against_actual(&[], &[]), "actual is empty"),
        (residuals(&[1.0, 2.0], &[1.0]), "predicted has 1 values, but actual has 2"),
        (residuals(&[f64::MAX], &[f64::MIN]), "actual − predicted has infinity"),
        (lasso_path(&[-1.0], [[1.0]], &["a"], None), "alphas has -1.0 at row 0"),
        (lasso_path(&[1.0], [[1.0]], &["a", "b"], None), "but names has 2"),
        (lasso_path(&[1.0, 2.0], [[1.0]], &["a"], None), "but alphas has 2"),
        (lasso_path(&[1.0], [[1.0]], &["a"], Some(NAN)), "chosen must be"),
        (roc_curves(&[("a", [(0.0, NAN)])]), "a rate is from 0 to 1"),
        (roc_curves(&[("a", [(1.0, 1.0), (0.0, 0.0)])]), "falls at row 1"),
        (elbow(&[1, 2], &[1.0], None), "inertias has 1 values"),
        (k_distances(&[-1.0], None), "a distance is at least 0"),
        (k_distances(&[1.0], Some(NAN)), "eps must be"),
        (scree(&[4.2]), "a share is from 0 to 1"),
        (scree(&[0.9, 0.9]), "add up to 1.8"),
        (bars(&["a"], &[1.0, 2.0], None), "names has 1 values"),
        (importances(&["a"], &[1.0], Some(&[-1.0])), "a spread is at least 0"),
        (clusters(DMatrix::<f64>::zeros(3, 0), &[0; 3], None), "x is empty"),
        (clusters([[0.0, NAN]], &[0], None), "column 1 of x has NaN"),
        (clusters([[0.0, 1.0]], &[0, 1], None), "labels has 2 values for 1 rows"),
        (clusters([[0.0, 1.0]], &[0], Some(&centre(&[0.0]))), "a centre has 1 values"),
        (clusters([[0.0]], &[0], Some(&centre(&[NAN]))), "centres has NaN"),
        (scores().classes(&[1, 2]).figure(), "classes has 2 values for 1 rows"),
        (loadings(&[[1.0]], &["a"]), "components has 1 rows"),
        (loadings(&[[1.0], [NAN]], &["a"]), "component 1 has NaN"),
        (loadings(&[[1.0], [1.0]], &[]), "names has 0 values"),
    ];
    for (result, words) in cases {
        let message = result.map(drop).expect_err(words).to_string();
        assert!(message.contains(words), "{message:?} lacks {words:?}");
    }
}
