//! Folds, cross-validation, search and permutation importance.

use std::ops::ControlFlow;

use proptest::prelude::*;
use tuidao_contract::{Reference, assert_close, assert_error, seeded};
use tuidao_core::split::{KFold, Split};
use tuidao_linear_models::{LinearRegression, LogisticRegression, Ridge};
use tuidao_workflow::prelude::*;
use tuidao_workflow::{
    CrossValidation, Error, GroupKFold, HeldOut, PermutationImportance, Pipeline, Scores,
    SearchSpace, SimpleImputer, StandardScaler, Strategy as Fill, TimeSeriesSplit, scoring,
};

type Chain = Pipeline<Pipeline<SimpleImputer, StandardScaler>, Ridge>;

fn gappy_diabetes() -> (DMatrix<f64>, Vec<f64>, Chain) {
    let data = tuidao_datasets::diabetes();
    let x = data.x.map_with_location(|i, j, x| if (i + 3 * j) % 11 == 0 { f64::NAN } else { x });
    let chain = Pipeline::new(SimpleImputer::new(), StandardScaler::new());
    (x, data.y, chain.then(Ridge::new().alpha(30.0)))
}

fn peer(name: &str) -> Vec<f64> {
    Reference::new(include_str!("../reference/values.json")).at(&format!("/{name}"))
}

fn folds(n_rows: usize) -> CrossValidation {
    CrossValidation::new(KFold::new(4).split(n_rows).unwrap())
}

#[test]
fn scores_of_a_pipeline_equal_scikit_learns_on_every_kind_of_fold() {
    let (x, y, chain) = gappy_diabetes();
    let groups: Vec<usize> = (0..y.len()).map(|i| i * i % 31).collect();
    for (name, splits) in [
        ("plain", KFold::new(4).split(y.len())),
        ("grouped", GroupKFold::new(4).split(&groups)),
        ("ordered", TimeSeriesSplit::new(4).gap(3).max_train_size(200).split(y.len())),
    ] {
        let scores = CrossValidation::new(splits.unwrap()).score(&chain, &x, &y, scoring::r2);
        assert_close(&scores.unwrap().0, &peer(name), 1e-10, name);
    }
}

#[test]
fn a_grid_search_equals_scikit_learns_on_any_number_of_threads() {
    let (x, y, chain) = gappy_diabetes();
    let search = || {
        let space = SearchSpace::new(chain.clone())
            .among("alpha", [0.1, 30.0, 1e3], |chain, alpha| {
                chain.map_last(|ridge| ridge.alpha(alpha))
            })
            .among("strategy", [Fill::Mean, Fill::Median], |chain, fill| {
                chain.map_step(|steps| steps.map_step(|imputer| imputer.strategy(fill)))
            });
        folds(y.len()).search(space.grid().unwrap(), &x, &y, scoring::r2).unwrap()
    };
    let [one, three] = [1, 3].map(|threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(search)
    });
    assert_eq!(one.scores, three.scores);
    assert_close(
        &one.scores.iter().map(Scores::mean).collect::<Vec<_>>(),
        &peer("grid"),
        1e-10,
        "grid",
    );
    assert_eq!([one.best as f64], peer("grid_best")[..]);
    assert_close(
        &one.model.predict(x.rows(0, 3)).unwrap(),
        &peer("grid_predictions"),
        1e-10,
        "best",
    );
    assert_eq!(one.candidates[1].to_string(), "alpha = 0.1, strategy = Median");
}

#[test]
fn a_random_search_draws_evenly_and_never_twice() {
    let space = SearchSpace::new((0.0, 0.0))
        .log_uniform("a", 1e-4..=1e4, |(_, b), a| (a, b))
        .uniform("b", 2.0..=6.0, |(a, _), b| (a, b));
    let drawn = space.random(4000, 1).unwrap();
    let share = |holds: fn((f64, f64)) -> bool| {
        drawn.iter().filter(|one| holds(one.settings)).count() as f64 / 4e3
    };
    assert_close(
        &[share(|(a, _)| a < 0.01), share(|(_, b)| b < 5.0)],
        &[0.25, 0.75],
        0.03,
        "shares",
    );
    assert_error(space.grid(), &["a is a range"]);

    let lists =
        SearchSpace::new(0)
            .among("tens", [10, 20, 30], |_, n| n)
            .among("ones", [1, 2], |n, m| n + m);
    let values = |n_iter| lists.random(n_iter, 3).unwrap().into_iter().map(|one| one.settings);
    assert_eq!(values(5).collect::<std::collections::BTreeSet<_>>().len(), 5);
    assert_eq!(values(100).collect::<Vec<_>>(), [11, 12, 21, 22, 31, 32]);
    assert_error(
        SearchSpace::new(0.0).log_uniform("c", 0.0..=1.0, |_, c| c).random(5, 0),
        &["c needs"],
    );
    let huge = (0..7).fold(SearchSpace::new(0), |space, _| space.among("digit", 0..10, |_, n| n));
    assert_error(huge.grid(), &["candidates", "million"]);
}

#[test]
fn weights_count_in_fitting_and_in_scoring() {
    let (x, y, chain) = gappy_diabetes();
    let copies: Vec<usize> = (0..y.len()).flat_map(|row| vec![row; row % 3]).collect();
    let split = |rows: &[usize]| {
        let (train, test) = (0..rows.len()).partition(|&at| rows[at] < 300);
        CrossValidation::new(vec![Split { train, test }])
    };
    let weighted = split(&(0..y.len()).collect::<Vec<_>>())
        .weights((0..y.len()).map(|row| (row % 3) as f64).collect::<Vec<_>>())
        .score(&chain, &x, &y, scoring::neg_mean_absolute_error);
    let (x, y) = (x.select_rows(&copies), split::select(&y, &copies));
    let repeated = split(&copies).score(&chain, &x, &y, scoring::neg_mean_absolute_error);
    assert_close(&weighted.unwrap().0, &repeated.unwrap().0, 1e-10, "scores");
}

#[test]
fn scores_of_classes_have_their_closed_forms() {
    // With no penalty the model says "b" with chance 1/4 at x = 0, and 3/4 at x = 1.
    let x = DVector::from_fn(8, |i, _| (i / 4) as f64);
    let y = ["a", "a", "a", "b", "a", "b", "b", "b"];
    let model = LogisticRegression::new().c(f64::INFINITY).fit(&x, &y).unwrap();
    let all = TrainingData::new(&x, &y).unwrap();
    let rows = &HeldOut::from(&all);
    let found = [
        scoring::accuracy(&model, rows),
        scoring::f1_macro(&model, rows),
        scoring::roc_auc(&model, rows),
        scoring::neg_log_loss(&model, rows),
    ];
    let entropy = 0.75 * 0.75f64.ln() + 0.25 * 0.25f64.ln();
    assert_close(&found.map(Result::unwrap), &[0.75, 0.75, 0.75, entropy], 1e-7, "scores");
}

#[test]
fn shuffling_a_feature_of_an_exact_fit_costs_twice_its_variance() {
    let x = DMatrix::from_fn(4000, 3, |i, j| ((i * [7, 11, 13][j]) % [101, 103, 107][j]) as f64);
    let y: Vec<f64> = x.row_iter().map(|row| 3.0 * row[0] - row[1]).collect();
    let model = LinearRegression::new().fit(&x, &y).unwrap();
    let measure = PermutationImportance::new().n_repeats(20);
    let falls =
        measure.measure(&model, &x, &y, None, scoring::neg_root_mean_squared_error).unwrap();
    let expected = [0, 1, 2].map(|j| [3.0, 1.0, 0.0][j] * (2.0 * x.column(j).variance()).sqrt());
    assert_close(&falls.iter().map(Scores::mean).collect::<Vec<_>>(), &expected, 0.01, "falls");
    assert!(falls[0].std() > 0.0);
}

#[test]
fn faults_name_their_fold_and_candidate() {
    let (x, y, chain) = gappy_diabetes();
    let on = |train, test| {
        CrossValidation::new(vec![Split { train, test }]).score(&chain, &x, &y, scoring::r2)
    };
    assert_error(on(vec![0, 1], vec![1]), &["fold 0", "row 1", "fitted on"]);
    assert_error(on(vec![0, 999], vec![1]), &["fold 0", "row 999"]);
    assert_error(folds(442).score(&Ridge::new(), &x, &y, scoring::r2), &["NaN at row 0, column 0"]);

    let (x, y) = (DVector::from_fn(8, |i, _| i as f64), [0, 0, 0, 0, 0, 0, 1, 1]);
    let space =
        SearchSpace::new(LogisticRegression::new()).among("c", [2.0], LogisticRegression::c);
    let search = folds(8).search(space.grid().unwrap(), &x, &y, scoring::accuracy);
    assert_error(search, &["with c = 2.0, in fold 3", "one class"]);
    let stopped = folds(8).monitor(Monitor::new(|_| ControlFlow::Break(())));
    let result = stopped.score(&LogisticRegression::new(), &x, &y, scoring::accuracy);
    assert!(matches!(result, Err(Error::Cancelled)));
    assert_error(GroupKFold::new(3).split(&[1, 1, 2]), &["n_splits", "2 group"]);
    assert_error(TimeSeriesSplit::new(2).split_by(&[1.0, f64::NAN]), &["NaN at row 1"]);
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn no_fold_parts_a_group_or_sees_the_future(extra in prop::collection::vec(0..12u8, 0..60), k in 2..5usize) {
        let keys: Vec<u8> = extra.into_iter().chain(0..6).collect();
        let grouped = GroupKFold::new(k).split(&keys)?;
        prop_assert_eq!(grouped.iter().map(|split| split.test.len()).sum::<usize>(), keys.len());
        for Split { train, test } in grouped {
            prop_assert!(train.iter().all(|&a| test.iter().all(|&b| keys[a] != keys[b])));
        }
        for Split { train, test } in TimeSeriesSplit::new(k).split_by(&keys)? {
            prop_assert!(!train.is_empty() && !test.is_empty());
            prop_assert!(train.iter().all(|&a| test.iter().all(|&b| keys[a] < keys[b])));
        }
    }
}
