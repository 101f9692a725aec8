//! Fits from summaries and batches, held against closed forms and against the fits in memory.

use std::cell::Cell;
use std::ops::{ControlFlow, Range};

use proptest::prelude::*;
use tuidao_contract::{EPOCH, Sample, Task, assert_close, assert_error, seeded};
use tuidao_core::random;
use tuidao_datasets::{Regression, digits, iris};
use tuidao_linear_models::*;
use tuidao_pca::Pca;
use tuidao_workflow::StandardScaler;
use tuidao_workflow::prelude::stream::{
    BatchSource, ColumnSummary, GramRequest, SummariseTable, TableSummary, remote,
};
use tuidao_workflow::prelude::*;

const NO_PENALTY: f64 = f64::INFINITY;

/// `n` rows in uneven batches, of which some are empty and some have one row.
fn cuts(n: usize) -> Vec<Range<usize>> {
    let ends = [0, 0, 1, 2, n / 5, n / 5, n / 2, n - 1, n, n];
    ends.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

fn single_rows(n: usize) -> Vec<Range<usize>> {
    (0..n).map(|i| i..i + 1).collect()
}

/// Weights that are 0 on all of the third batch that has rows.
fn weights(n: usize) -> Vec<f64> {
    (0..n)
        .map(|i| if (2..n / 5).contains(&i) { 0.0 } else { [1.0, 2.5, 0.0, 0.25][i % 4] })
        .collect()
}

fn rows(x: &DMatrix<f64>, range: &Range<usize>) -> Batch<DMatrix<f64>> {
    Batch::new(x.rows_range(range.clone()).into_owned())
}

fn noise(i: usize, j: usize) -> f64 {
    (random::hash(7, &[i as u64, j as u64]) % 2049) as f64 / 1024.0 - 1.0
}

fn summary(x: &DMatrix<f64>, y: &[f64], w: &[f64], cuts: &[Range<usize>]) -> TableSummary {
    let mut summary = TableSummary::new();
    for cut in cuts {
        summary.update(&rows(x, cut).target(&y[cut.clone()]).weights(&w[cut.clone()])).unwrap();
    }
    summary
}

fn terms(model: &LinearModel) -> Vec<f64> {
    [model.coef(), &[model.intercept()]].concat()
}

#[track_caller]
fn assert_relative(found: &[f64], expected: &[f64], tolerance: f64, what: &str) {
    let ratios: Vec<f64> =
        found.iter().zip(expected).map(|(a, b)| if a == b { 1.0 } else { a / b }).collect();
    assert_close(&ratios, &vec![1.0; expected.len()], tolerance, what);
}

#[test]
fn one_summary_fits_every_model_as_its_rows_would() {
    let (Sample { x, y, .. }, w) = (Sample::new(Task::Regression, 400, 1), weights(400));
    let units = [(1.0, EPOCH), (1e-9, 0.0), (1e6, 0.0), (1.0, -3.0)];
    let mixed = x.map_with_location(|_, j, value| value * units[j].0 + units[j].1);
    for (x, cuts) in [(&x, cuts(400)), (&mixed, cuts(400)), (&mixed, single_rows(400))] {
        let seen = summary(x, &y, &w, &cuts);
        macro_rules! same {
            ($($settings:expr),+) => {$(
                let (found, expected) = ($settings.fit_summary(&seen).unwrap(), $settings.fit_weighted(x, &y, Some(&w)).unwrap());
                assert_relative(&terms(&found), &terms(&expected), 1e-10, stringify!($settings));
                assert_eq!(found.rank(), expected.rank());
            )+};
        }
        same!(
            LinearRegression::new(),
            LinearRegression::new().fit_intercept(false),
            LinearRegression::new().positive(true),
            Ridge::new().alpha(3.0),
            Ridge::new().alpha(30.0).standardize(true),
            Lasso::new().alpha(0.1),
            ElasticNet::new()
                .alpha(0.2)
                .standardize(true)
                .penalty_factors(vec![1.0, 0.0, 2.0, 1.0])
        );
        for settings in [Pca::new(), Pca::new().standardize(true).variance_share(0.8).whiten(true)]
        {
            let (found, expected) =
                (settings.fit_summary(&seen).unwrap(), settings.fit_weighted(x, Some(&w)).unwrap());
            assert_relative(
                found.explained_variance(),
                expected.explained_variance(),
                1e-10,
                "variances",
            );
            assert_close(
                found.components().as_slice(),
                expected.components().as_slice(),
                1e-10,
                "components",
            );
        }
        let scaler = StandardScaler::new();
        let (found, expected) =
            (scaler.fit_summary(&seen).unwrap(), scaler.fit_weighted(x, Some(&w)).unwrap());
        assert_close(
            &found.outputs(x).unwrap(),
            &expected.outputs(x).unwrap(),
            1e-13,
            "scaled rows",
        );
    }
}

#[test]
fn several_targets_and_a_path_come_from_a_summary() {
    let Sample { x, y, .. } = Sample::new(Task::Regression, 100, 2);
    let both = DMatrix::from_fn(100, 2, |i, j| y[i].powi(j as i32 + 1));
    let read = || cuts(100).into_iter().map(|cut| rows(&x, &cut).targets(both.rows_range(cut)));
    let mut seen = TableSummary::new();
    read().for_each(|batch| seen.update(&batch.unwrap()).unwrap());
    let (ridge, lasso) = (Ridge::new(), Lasso::new().alpha(0.1));
    for (found, expected) in [
        (ridge.fit_summary_targets(&seen), ridge.fit_targets(&x, &both, None)),
        (ridge.fit_batches(read), ridge.fit_targets(&x, &both, None)),
        (lasso.fit_batches(read), lasso.fit_targets(&x, &both, None)),
    ] {
        assert_close(
            &found.unwrap().outputs(&x).unwrap(),
            &expected.unwrap().outputs(&x).unwrap(),
            1e-11,
            "predictions",
        );
    }
    assert_error(ridge.fit_summary(&seen), &["2 targets"]);
    assert_error(ridge.fit_summary(&seen.features().unwrap()), &["no target"]);

    let found = lasso.path_of_summary(&summary(&x, &y, &[1.0; 100], &cuts(100)), Alphas::default());
    let expected = lasso.path(&x, &y, None, Alphas::default());
    let [found, expected] = [found, expected]
        .map(|path| path.unwrap().models.iter().flat_map(terms).collect::<Vec<_>>());
    assert_close(&found, &expected, 1e-9, "the path");
}

#[test]
fn one_pass_keeps_what_a_gram_matrix_loses() {
    // The second column is the first but for 2⁻²⁶ of it, so their Gram matrix is singular in f64.
    let tiny = 0.5f64.powi(26);
    let x = DMatrix::from_fn(3000, 2, |i, j| noise(i, 0) + j as f64 * tiny * noise(i, 1));
    let y: Vec<f64> = x.row_iter().map(|row| 5.0 + 3.0 * row[0] - 2.0 * row[1]).collect();
    let seen = summary(&x, &y, &[1.0; 3000], &cuts(3000));
    let model = LinearRegression::new().fit_summary(&seen).unwrap();
    assert_close(&terms(&model), &[3.0, -2.0, 5.0], 1e-7, "coefficients");
    let (found, expected) = (Pca::new().fit_summary(&seen).unwrap(), Pca::new().fit(&x).unwrap());
    assert_relative(found.explained_variance(), expected.explained_variance(), 1e-7, "variances");
}

#[test]
fn batches_that_are_each_harmless_may_be_ill_conditioned_together() {
    // Within a batch the columns are independent. From batch to batch both move by a million times more.
    let x = DMatrix::from_fn(2000, 2, |i, j| (i / 100) as f64 * 1e6 + noise(i, j));
    let y: Vec<f64> = x.row_iter().map(|row| 3.0 * row[0] - 2.0 * row[1]).collect();
    let cuts: Vec<_> = (0..20).map(|k| 100 * k..100 * (k + 1)).collect();
    let model = LinearRegression::new().fit_summary(&summary(&x, &y, &[1.0; 2000], &cuts)).unwrap();
    assert_close(model.coef(), &[3.0, -2.0], 1e-8, "coefficients");
}

#[test]
fn a_source_is_read_again_only_to_win_back_digits() {
    let passes = Cell::new(0);
    let fit = |x: &DMatrix<f64>, y: &[f64]| {
        let read = || {
            passes.set(passes.get() + 1);
            cuts(y.len()).into_iter().map(|cut| Ok(rows(x, &cut).target(&y[cut])))
        };
        (LinearRegression::new().fit_batches(read).unwrap(), passes.take())
    };
    let Sample { x, y, .. } = Sample::new(Task::Regression, 100, 0);
    assert_eq!(fit(&x, &y).1, 1);

    // A multiple of the eleventh difference is orthogonal to every polynomial of degree ten.
    let x = DMatrix::from_fn(21, 10, |i, j| (i as f64).powi(j as i32 + 1));
    let mut y: Vec<f64> = x.row_iter().map(|row| 1.0 + row.sum()).collect();
    let mut binomial = 1000.0;
    for k in 0..12 {
        y[k + 4] += binomial;
        binomial = -binomial * (11 - k) as f64 / (k + 1) as f64;
    }
    assert_close(&terms(&fit(&x, &y).0), &[1.0; 11], 1e-9, "a polynomial");

    let x = DMatrix::from_fn(100, 1, |i, _| EPOCH + 1000.0 * noise(i, 0));
    let y: Vec<f64> = x.iter().map(|start| 3.0 * start + 0.5).collect();
    assert_close(&terms(&fit(&x, &y).0), &[3.0, 0.5], 1e-9, "one time from another");
}

#[test]
fn collinear_columns_stay_collinear_through_any_number_of_updates() {
    let (n, nano, means) = (300_000, 0.5f64.powi(30), [1.0, 2.0, 4.0, 9.0]);
    let group = |i: usize| random::hash(1, &[i as u64]) as usize % 4;
    let x = DMatrix::from_fn(n, 7, |i, j| match j {
        0..4 => f64::from(group(i) == j),
        4 => nano * (i % 5) as f64,
        _ => EPOCH + 1024.0 * (i % 7) as f64,
    });
    let y: Vec<f64> = (0..n).map(|i| means[group(i)] + (i % 5) as f64 + (i % 7) as f64).collect();
    for cuts in [cuts(n), single_rows(n)] {
        let seen = summary(&x, &y, &vec![1.0; n], &cuts);
        let model = LinearRegression::new().fit_summary(&seen).unwrap();
        let expected = [-3.0, -2.0, 0.0, 5.0, 1.0 / nano, 0.5 / 1024.0, 0.5 / 1024.0];
        assert_close(model.coef(), &expected, 1e-9, "coefficients");
        assert_eq!(model.rank(), Some(5));
        let pca = Pca::new().standardize(true).fit_summary(&seen).unwrap();
        assert_eq!(pca.explained_variance()[5..], [0.0, 0.0]);
    }
}

#[test]
fn a_summary_of_fewer_rows_than_columns_gives_the_shortest_fit() {
    let data = Regression::new(15, 40).noise(1.0).generate().unwrap();
    let seen = summary(&data.x, &data.y, &[1.0; 15], &cuts(15));
    for settings in [Ridge::new().alpha(0.0), Ridge::new().alpha(1e-6), Ridge::new()] {
        let (found, expected) =
            (settings.fit_summary(&seen).unwrap(), settings.fit(&data.x, &data.y).unwrap());
        assert_close(&terms(&found), &terms(&expected), 1e-9, "ridge");
    }
    let (found, expected) =
        (Lasso::new().fit_summary(&seen).unwrap(), Lasso::new().fit(&data.x, &data.y).unwrap());
    assert_close(&terms(&found), &terms(&expected), 1e-9, "lasso");
    let (found, expected) =
        (Pca::new().fit_summary(&seen).unwrap(), Pca::new().fit(&data.x).unwrap());
    assert_close(found.explained_variance(), expected.explained_variance(), 1e-12, "variances");
}

#[test]
fn a_column_is_judged_by_all_its_rows() {
    let (mut seen, scaler) = (TableSummary::new(), StandardScaler::new());
    for value in [1e-200, 3e-200] {
        seen.update(&Batch::new([[0.1, value]; 9])).unwrap();
    }
    assert_error(scaler.fit_summary(&seen), &["column 1", "underflow"]);
    seen.update(&Batch::new([[0.1, 2.0]; 18])).unwrap();
    let variances = scaler.fit_summary(&seen).unwrap().variances().to_vec();
    assert_eq!(variances[0], 0.0);
    assert_close(&variances, &[0.0, 1.0], 1e-15, "variances");
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn stored_summaries_merge_in_any_order(owners in prop::collection::vec(0..4usize, 9), seed in 0..99u64) {
        let (Sample { x, y, .. }, w) = (Sample::new(Task::Regression, 80, seed), weights(80));
        let (mut table, mut columns) = (TableSummary::new(), ColumnSummary::new());
        for owner in 0..4 {
            let own: Vec<_> = cuts(80).into_iter().zip(&owners).filter(|(_, o)| **o == owner).map(|(cut, _)| cut).collect();
            let own = summary(&x, &y, &w, &own);
            prop_assert_eq!(&serde_json::from_str::<TableSummary>(&serde_json::to_string(&own)?)?, &own);
            table.merge(&TableSummary::from_bytes(&own.to_bytes()?)?)?;
            columns.merge(&ColumnSummary::from_bytes(&own.columns().to_bytes()?)?)?;
        }
        let expected = Ridge::new().fit_weighted(&x, &y, Some(&w))?;
        assert_close(&terms(&Ridge::new().fit_summary(&table)?), &terms(&expected), 1e-12, "ridge");
        let total: f64 = w.iter().sum();
        let mean = y.iter().zip(&w).map(|(y, w)| y * w).sum::<f64>() / total;
        let variance = y.iter().zip(&w).map(|(y, w)| w * (y - mean).powi(2)).sum::<f64>() / total;
        let found = [columns.total_weight(), columns.means()[4], columns.variances()[4]];
        assert_close(&found, &[total, mean, variance], 1e-13, "the target's moments");
    }
}

#[test]
fn a_damaged_summary_is_refused() {
    let Sample { x, y, .. } = Sample::new(Task::Regression, 20, 0);
    let sound = serde_json::to_value(summary(&x, &y, &[1.0; 20], &cuts(20))).unwrap();
    for (place, value) in [
        ("/r_factor", serde_json::json!([1.0])),
        ("/r_factor/0", 1e300.into()),
        ("/columns/stats", serde_json::Value::Null),
        ("/columns/stats/n_rows", 0.into()),
        ("/columns/stats/underflowed_columns", serde_json::json!([5])),
        ("/columns/stats/columns/n_targets", u64::MAX.into()),
        ("/columns/stats/moments/squares/1", (-1.0).into()),
        ("/columns/stats/moments/mean/weight", 0.0.into()),
        ("/columns/stats/moments/mean/origin", serde_json::json!([])),
    ] {
        let mut damaged = sound.clone();
        *damaged.pointer_mut(place).unwrap() = value;
        assert!(serde_json::from_value::<TableSummary>(damaged).is_err(), "{place}");
    }
}

#[test]
fn a_bad_batch_is_named_and_left_out() {
    let (mut seen, good) = (TableSummary::new(), || Batch::new([[1.0, 2.0], [3.0, 5.0]]));
    assert_error(Pca::new().fit_summary(&seen), &["no rows"]);
    seen.update(&good().target(&[1.0, 2.0])).unwrap();
    let before = Ridge::new().fit_summary(&seen).unwrap();
    let (gap, y) = ([[1.0, 2.0], [3.0, f64::NAN]], &[1.0, 2.0]);
    assert_error(seen.update(&Batch::new(gap).target(y)), &["batch 1:", "NaN at row 1, column 1"]);
    assert_error(seen.update(&Batch::new(gap).target(y).weights([0.0; 2])), &["batch 2:", "NaN"]);
    assert_error(
        seen.update(&good().target(&[1.0, f64::INFINITY])),
        &["batch 3:", "y has infinity at row 1"],
    );
    assert_error(seen.update(&good().target(y).weights([1.0, -1.0])), &["negative", "at row 1"]);
    assert_error(seen.update(&good().target(&[1.0])), &["y has 1 values for 2 rows"]);
    assert_error(seen.update(&good()), &["y has 0 columns, but had 1"]);
    assert_error(seen.update(&Batch::new([[1.0]; 2]).target(y)), &["x has 1 columns, but had 2"]);
    assert_error(seen.update(&Batch::new([[1e200, 0.0]; 2]).target(y)), &["overflow"]);
    let named = Matrix::from_rows(&[1.0; 4], 2, 2).unwrap().with_names(["a", "b"]).unwrap();
    assert_error(seen.update(&Batch::new(named).target(y)), &["column 0", "\"a\"", "unnamed"]);
    assert_error(seen.update(&Batch::new(DMatrix::<f64>::zeros(1, 10_001))), &["at most 10000"]);
    assert_eq!(Ridge::new().fit_summary(&seen).unwrap(), before);
}

#[test]
fn a_source_knows_the_labels_of_batches_that_weigh_nothing() {
    let batch =
        |labels: &[&str], weight| Batch::new([[1.0], [2.0]]).labels(labels).weights([weight; 2]);
    let (partitions, monitor) =
        ([batch(&["c", "b"], 1.0), batch(&["a", "a"], 0.0)], Monitor::default());
    let source = remote::source(|request| {
        let respond =
            |(index, rows)| remote::answer::<SummariseTable, _, _>(&request, index, rows, &monitor);
        remote::merge::<SummariseTable>(
            &partitions.iter().enumerate().map(respond).collect::<Result<Vec<_>>>()?,
        )
    });
    assert_eq!(source.aggregate(SummariseTable, &monitor).unwrap().columns().n_rows(), 2);
    assert_eq!(Vec::from_iter(source.labels().iter().map(ToString::to_string)), ["a", "b", "c"]);
}

#[test]
fn messages_carry_a_fit() {
    let (Sample { x, .. }, monitor) = (Sample::new(Task::Unsupervised, 50, 0), Monitor::default());
    let fit = |x: &DMatrix<f64>, damage: u8| {
        Pca::new().fit_source(&remote::source(|request| {
            let answer = |(index, cut)| {
                remote::answer::<GramRequest, _, _>(&request, index, &rows(x, &cut), &monitor)
            };
            let mut responses =
                cuts(50).into_iter().enumerate().map(answer).collect::<Result<Vec<_>>>()?;
            responses[5][40] ^= damage;
            let halves = [&responses[..4], &responses[4..]].map(remote::merge::<GramRequest>);
            remote::merge::<GramRequest>(&halves.into_iter().collect::<Result<Vec<_>>>()?)
        }))
    };
    let expected = Pca::new().fit(&x).unwrap().components();
    assert_close(
        fit(&x, 0).unwrap().components().as_slice(),
        expected.as_slice(),
        1e-12,
        "components",
    );
    assert_error(fit(&x, 1), &["damaged"]);
    let gap = x.map_with_location(|i, j, value| if (i, j) == (27, 3) { f64::NAN } else { value });
    assert_error(fit(&gap, 0), &["row 2, column 3"]);
}

/// The logistic fit from uneven batches, which must be that of the same rows in memory.
#[track_caller]
fn same_logistic(
    settings: &LogisticRegression,
    x: &DMatrix<f64>,
    y: &[usize],
    w: &[f64],
    tolerance: f64,
) -> LogisticModel<usize> {
    let batch = |cut: Range<usize>| Ok(rows(x, &cut).labels(&y[cut.clone()]).weights(&w[cut]));
    let found = settings.fit_batches(|| cuts(y.len()).into_iter().map(batch)).unwrap();
    let expected = settings.fit_weighted(x, y, Some(w)).unwrap();
    assert_eq!(found.classes(), expected.classes());
    let what = format!("{settings:?}");
    assert_close(found.coef().as_slice(), expected.coef().as_slice(), tolerance, &what);
    assert_close(&found.outputs(x).unwrap(), &expected.outputs(x).unwrap(), tolerance, &what);
    found
}

#[test]
fn logistic_regression_from_batches_sorted_by_label() {
    for n_classes in [2, 3] {
        let sample = Sample::new(Task::Classification(n_classes), 300, 3);
        let mut order = Vec::from_iter(0..300);
        order.sort_by(|&a, &b| sample.y[b].total_cmp(&sample.y[a]));
        let Sample { mut x, y, .. } = sample.select(&order);
        x.column_mut(1).add_scalar_mut(EPOCH);
        let (mut y, w) = (Vec::from_iter(y.iter().map(|&class| class as usize)), weights(300));
        // A label that only a row of weight 0 has is a class of probability 0.
        y[102] = 77;
        let new = LogisticRegression::new;
        for settings in [
            new(),
            new().c(NO_PENALTY),
            new().c(0.05).l1_ratio(1.0),
            new().c(0.1).l1_ratio(0.5).standardize(true),
            new().class_weight(ClassWeight::Balanced),
            new().class_weight(ClassWeight::given([(1, 5.0)])),
            new().solver(Solver::NewtonCg),
            new().solver(Solver::Lbfgs),
            new().solver(Solver::GradientDescent { learning_rate: None }).max_iter(20),
            new().fit_intercept(false),
        ] {
            same_logistic(&settings, &x, &y, &w, 1e-6);
        }
    }
}

#[test]
fn logistic_regression_from_batches_takes_the_careful_paths() {
    let free = LogisticRegression::new().c(NO_PENALTY);
    let y: Vec<usize> = (0..100).map(|i| usize::from(i % 50 < [10, 40][i / 50])).collect();
    let x = DMatrix::from_fn(100, 3, |i, j| [(i / 50) as f64, (i / 50 * 2) as f64, 7.0][j]);
    let shared = [0.2, 0.4, 0.0].map(|share| share * 16f64.ln());
    assert_close(
        same_logistic(&free, &x, &y, &[1.0; 100], 1e-8).coef().as_slice(),
        &shared,
        1e-8,
        "collinear",
    );

    let far = DMatrix::from_fn(100, 1, |i, _| if i == 50 { 1e9 } else { x[i] });
    let slope = same_logistic(&free, &far, &y, &[1.0; 100], 1e-7).coef();
    assert_close(slope.as_slice(), &[(4.0 * 3.9f64).ln()], 1e-7, "one far row");

    let data = iris();
    let read = || cuts(150).into_iter().map(|cut| Ok(rows(&data.x, &cut).labels(&data.y[cut])));
    assert_error(free.fit_batches(read), &["separable"]);
}

#[test]
fn logistic_regression_with_too_many_weights_for_a_whole_hessian() {
    let data = digits().select(&Vec::from_iter(0..200));
    let x = DMatrix::from_fn(200, 128, |i, j| data.x[(i, j % 64)].powi(j as i32 / 64 + 1) / 256.0);
    let y: Vec<usize> = data.y.iter().map(|digit| digit.to_string().parse().unwrap()).collect();
    same_logistic(&LogisticRegression::new(), &x, &y, &[1.0; 200], 1e-5);
}

#[test]
fn a_source_that_changes_is_an_error() {
    let Sample { x, y, .. } = Sample::new(Task::Classification(2), 60, 0);
    let y: Vec<bool> = y.iter().map(|&class| class > 0.0).collect();
    type Parts = Vec<(DMatrix<f64>, Vec<bool>, Vec<f64>)>;
    let fit = |from: usize, change: fn(&mut Parts)| {
        let passes = Cell::new(0);
        LogisticRegression::new().fit_batches(|| {
            let part = |i| (x.rows(i, 20).into_owned(), y[i..i + 20].to_vec(), vec![1.0; 20]);
            let mut parts = Vec::from([0, 20, 40].map(part));
            if passes.replace(passes.get() + 1) >= from {
                change(&mut parts);
            }
            parts.into_iter().map(|(x, y, w)| Ok(Batch::new(x).labels(&y).weights(w)))
        })
    };
    assert_error(fit(1, |parts| parts[1].0[7] += 1e-9), &["batch 1 has other rows"]);
    assert_error(fit(3, |parts| parts[2].1[0] ^= true), &["batch 2 has other rows"]);
    assert_error(fit(2, |parts| parts[0].2[5] = 2.0), &["batch 0 has other rows"]);
    assert_error(fit(1, Vec::clear), &["batch 0 is missing"]);
    assert_error(fit(1, |parts| parts.push(parts[0].clone())), &["batch 3 is new"]);
    for from in [0, 1] {
        assert_error(
            fit(from, |parts| parts[2].0 = DMatrix::zeros(20, 3)),
            &["batch 2:", "3 columns"],
        );
    }
    assert_error(fit(0, |parts| parts[1].0[(4, 2)] = f64::NAN), &["batch 1:", "row 4, column 2"]);
    assert_error(
        fit(0, |parts| parts.iter_mut().for_each(|part| part.1.fill(true))),
        &["only one class"],
    );
    assert_error(
        fit(0, |parts| parts.iter_mut().for_each(|part| part.2.fill(0.0))),
        &["weight is zero"],
    );
}

#[test]
fn settings_are_checked_and_a_fit_is_cancelled_without_reading_on() {
    let unread =
        || std::iter::once(Err::<Batch<[[f64; 1]; 1], f64>, _>(Error::input("unreadable")));
    assert_error(Ridge::new().alpha(-1.0).fit_batches(unread), &["alpha"]);
    assert_error(Lasso::new().tol(-1.0).fit_batches(unread), &["tol"]);
    assert_error(Lasso::new().fit_batches(unread), &["batch 0: unreadable"]);
    let endless = || std::iter::repeat_with(|| Ok(Batch::new([[1.0]])));
    let stop = Monitor::new(|_| ControlFlow::Break(()));
    assert_error(StandardScaler::new().monitor(stop).fit_batches(endless), &["cancelled"]);
}
