//! What holds for any data.

use proptest::prelude::*;
use rand::RngExt;
use tuidao_boosting::prelude::*;
use tuidao_boosting::*;
use tuidao_contract::{assert_close, seeded};
use tuidao_core::random;

/// Whole numbers below `levels` with some gaps, and a noisy target.
fn table(seed: u64, n: usize, p: usize, levels: u32) -> (DMatrix<f64>, Vec<f64>) {
    let rng = &mut random::stream(seed, &[]);
    let x = DMatrix::from_fn(n, p, |_, _| match rng.random_bool(0.15) {
        true => f64::NAN,
        false => rng.random_range(0..levels).into(),
    });
    let y =
        (0..n).map(|row| x[(row, 0)].max(0.0).sin().abs() + rng.random_range(0.0..1.0)).collect();
    (x, y)
}

/// A table whose last column is a category.
fn with_category(x: &DMatrix<f64>) -> Matrix<'_> {
    let kind = |j| if j + 1 == x.ncols() { ColumnKind::Category } else { ColumnKind::Number };
    x.as_matrix().unwrap().with_kinds((0..x.ncols()).map(kind)).unwrap()
}

/// The squared error around the means of the rows on each side.
fn error_of(y: &[f64], goes_left: impl Fn(usize) -> bool) -> f64 {
    let side = |left: bool| {
        let own: Vec<f64> =
            (0..y.len()).filter(|&row| goes_left(row) == left).map(|row| y[row]).collect();
        let mean = own.iter().sum::<f64>() / own.len() as f64;
        own.iter().map(|y| (y - mean).powi(2)).sum::<f64>()
    };
    side(true) + side(false)
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn a_stump_is_the_best_of_all_splits(seed: u64, p in prop_oneof![1..4usize, 60..140usize]) {
        let (x, y) = table(seed, 30, p, 5);
        let mut least = f64::INFINITY;
        // Bit k of a set sends the value k left, and bit 5 the missing values.
        for (j, set) in (0..p).flat_map(|j| (0..64u32).map(move |set| (j, set))) {
            if j + 1 == p || (set % 32 + 1).is_power_of_two() {
                least = least.min(error_of(&y, |row| set >> x[(row, j)].min(5.0) as u32 & 1 == 1));
            }
        }
        let stump = BoostingRegressor::new().n_estimators(1).max_depth(1).learning_rate(1.0);
        let model = stump.reg_lambda(0.0).max_cat_to_onehot(1).fit(with_category(&x), &y).unwrap();
        let found = 30.0 * metrics::mean_squared_error(&y, &model.predict(&x).unwrap(), None).unwrap();
        prop_assert!((found - least).abs() < 1e-10);
    }

    #[test]
    fn the_training_loss_never_rises(seed: u64, objective in objectives(), rate in 0.1..1.0) {
        let (x, y) = table(seed, 80, 3, 20);
        let settings = BoostingRegressor::new().objective(objective).n_estimators(12).learning_rate(rate);
        let model = settings.fit_with(&x, &y, FitOptions::new().eval_set(&x, &y)).unwrap();
        prop_assert!(model.booster().history()[0].values.is_sorted_by(|a, b| *b <= a + 1e-12));
    }

    #[test]
    fn monotone_constraints_hold(seed: u64, objective in objectives(), alpha in 0.0..0.5, leaf_wise: bool) {
        let (x, y) = table(seed, 150, 4, 12);
        let policy = if leaf_wise { GrowPolicy::LeafWise } else { GrowPolicy::DepthWise };
        let settings = BoostingRegressor::new().objective(objective).n_estimators(8).reg_alpha(alpha);
        let settings = settings.grow_policy(policy).max_leaves(20).subsample(0.8);
        let model = settings.monotone_constraints([1, -1, 0, 0]).fit(with_category(&x), &y).unwrap();
        for (j, sign) in [(0, 1.0), (1, -1.0)] {
            let at = |value: i32| model.predict(x.map_with_location(|_, k, v| if k == j { value.into() } else { v }));
            let curves: Vec<Vec<f64>> = (-1..13).map(|value| at(value).unwrap()).collect();
            for pair in curves.windows(2) {
                prop_assert!(pair[0].iter().zip(&pair[1]).all(|(a, b)| (b - a) * sign >= 0.0));
            }
        }
    }

    #[test]
    fn scores_are_sums_of_leaves_and_of_shap_values(
        seed: u64, n_classes in 2..5usize, depth in 1..14usize, levels in prop_oneof![Just(9), Just(700)], category: bool,
    ) {
        let ((x, y), (new, _)) = (table(seed, 600, 4, levels), table(!seed, 150, 4, levels + 2));
        let y: Vec<usize> = y.iter().map(|y| (y * 9.0) as usize % n_classes).collect();
        let settings = BoostingClassifier::new().n_estimators(7).max_depth(depth).min_child_weight(0.0);
        let x = if category { with_category(&x) } else { x.as_matrix().unwrap() };
        let model = settings.max_bin(levels as usize).fit(x, &y).unwrap();
        let booster = model.booster();
        let (scores, shap) = (booster.raw_scores(&new).unwrap(), booster.shap_values(&new).unwrap());
        let features = booster.derived_features().extended(new.as_matrix().unwrap()).unwrap().to_dmatrix();
        for (at, row) in features.transpose().as_slice().chunks(features.ncols()).enumerate() {
            for (k, base) in booster.base_scores().iter().enumerate() {
                let trees = booster.trees().skip(k).step_by(booster.n_scores());
                prop_assert_eq!(scores[(at, k)], trees.map(|tree| tree.leaf(row).1[0]).sum::<f64>() + base);
                assert_close(&[shap.of(at, k).iter().sum()], &[scores[(at, k)]], 1e-12, "SHAP values");
            }
        }
    }
}

fn objectives() -> impl Strategy<Value = Objective> {
    use Objective::*;
    prop::sample::select(vec![
        Squared,
        Absolute,
        Huber { slope: 0.2 },
        Quantile { alpha: 0.3 },
        Poisson,
    ])
}

#[test]
fn a_batch_equals_single_rows_with_over_255_thresholds_in_a_column() {
    let ((x, y), (new, _)) = (table(0, 4000, 2, 2000), table(1, 700, 2, 2000));
    let settings = BoostingRegressor::new().n_estimators(60).max_depth(8).max_bin(2000);
    let model = settings.fit(&x, &y).unwrap();
    let thresholds =
        model.booster().trees().flat_map(|tree| tree.nodes()).filter_map(|node| match node {
            tree::Node::Branch {
                split:
                    tree::Split { feature: 0, rule: tree::Rule::Threshold(t), missing_left: true },
                ..
            } => Some(t.to_bits()),
            _ => None,
        });
    assert!(std::collections::BTreeSet::from_iter(thresholds).len() > 255);
    let singly: Vec<f64> =
        new.transpose().as_slice().chunks(2).map(|row| model.predict_row(row).unwrap()).collect();
    assert_eq!(model.predict(&new).unwrap(), singly);
}
