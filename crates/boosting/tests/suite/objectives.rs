//! Each loss finds the statistic that it is for.

use tuidao_boosting::prelude::*;
use tuidao_boosting::*;
use tuidao_contract::{Sample, Task, assert_close, assert_error};
use tuidao_core::loss::Logistic;

/// The predictions for two groups of five, the second being the first plus 100, all times `scale`.
fn groups(objective: Objective, scale: f64) -> Vec<f64> {
    let x: Vec<[f64; 1]> = (0..10).map(|row| [f64::from(row / 5)]).collect();
    let y = [0.0, 100.0].map(|shift| [1.0, 2.0, 3.0, 4.0, 40.0].map(|y| (y + shift) * scale));
    let settings =
        BoostingRegressor::new().objective(objective).n_estimators(300).min_child_weight(0.0);
    let found = settings.fit(x, y.as_flattened()).unwrap().predict([[0.0], [1.0]]).unwrap();
    found.iter().map(|found| found / scale).collect()
}

#[test]
fn means_medians_and_quantiles_at_any_scale() {
    for scale in [1.0, 1e9] {
        assert_close(&groups(Objective::Squared, scale), &[10.0, 110.0], 1e-9, "mean");
        assert_close(&groups(Objective::Poisson, scale), &[10.0, 110.0], 1e-9, "Poisson");
        assert_close(&groups(Objective::Gamma, scale), &[10.0, 110.0], 1e-9, "gamma");
        let tweedie = Objective::Tweedie { power: 1.3 };
        assert_close(&groups(tweedie, scale), &[10.0, 110.0], 1e-9, "Tweedie");
        assert_close(&groups(Objective::Absolute, scale), &[3.0, 103.0], 1e-9, "median");
        let quantile = Objective::Quantile { alpha: 0.7 };
        assert_close(&groups(quantile, scale), &[4.0, 104.0], 1e-9, "quantile");
    }
}

#[test]
fn huber_runs_from_the_mean_to_the_median() {
    let huber = |slope| Objective::Huber { slope };
    assert_close(&groups(huber(1.0), 1e9), &[3.0, 103.0], 1e-6, "a narrow Huber");
    assert_close(&groups(huber(1.0), 1e-9), &[10.0, 110.0], 1e-6, "a wide Huber");
    let z = groups(huber(2.0), 1.0)[0];
    let slope = [1.0, 2.0, 3.0, 4.0, 40.0].map(|y| (z - y) / (z - y).hypot(2.0));
    assert!(slope.iter().sum::<f64>().abs() < 1e-9);
}

#[test]
fn a_quantile_covers_its_share_of_new_rows() {
    let [train, test] = [0, 1].map(|seed| Sample::new(Task::Regression, 10_000, seed));
    let settings =
        BoostingRegressor::new().objective(Objective::Quantile { alpha: 0.9 }).max_depth(3);
    let found =
        settings.n_estimators(40).fit(&train.x, &train.y).unwrap().predict(&test.x).unwrap();
    let covered = found.iter().zip(&test.y).filter(|(found, y)| found >= y).count();
    assert!((8800..9200).contains(&covered), "{covered}");
}

/// The gamma deviance of a log score, with `curvature` as a factor on its second derivative.
struct Gamma {
    curvature: f64,
}

impl Loss for Gamma {
    fn value(&self, y: f64, z: f64) -> f64 {
        y * (-z).exp() + z
    }

    fn derivatives(&self, y: f64, z: f64) -> (f64, f64) {
        (1.0 - y * (-z).exp(), self.curvature * y * (-z).exp())
    }
}

#[test]
fn the_users_own_loss() {
    let gamma = |curvature| Objective::custom(Gamma { curvature });
    assert_close(&groups(gamma(1.0), 1.0), &[10f64.ln(), 110f64.ln()], 1e-9, "gamma");
    let fit = |curvature| {
        BoostingRegressor::new().objective(gamma(curvature)).fit([[0.0], [1.0]], &[1e6, 3e6])
    };
    assert_close(fit(1.0).unwrap().booster().base_scores(), &[2e6f64.ln()], 1e-12, "its base");
    assert_error(fit(-1.0), &["second derivative"]);
    assert_error(fit(0.0), &["second derivative"]);
    assert_error(fit(f64::NAN), &["not finite"]);

    let data = tuidao_datasets::breast_cancer();
    let settings = BoostingClassifier::new().n_estimators(5);
    let outputs = |settings: &BoostingClassifier| {
        settings.fit(&data.x, &data.y).unwrap().outputs(&data.x).unwrap()
    };
    let own = settings.clone().objective(Objective::custom(Logistic));
    assert_close(&outputs(&own), &outputs(&settings), 1e-9, "the log loss by hand");
    assert_error(own.fit([[0.0]; 3], &[0, 1, 2]), &["objective", "two classes"]);
    assert_error(settings.objective(Objective::Poisson).fit([[0.0]; 2], &[0, 1]), &["regressor"]);
}

/// Squared error against its own list of targets, by place.
struct ByPlace(Vec<f64>);

impl Loss for ByPlace {
    fn value(&self, _: f64, _: f64) -> f64 {
        unreachable!("no validation set is given")
    }

    fn derivatives(&self, _: f64, _: f64) -> (f64, f64) {
        unreachable!("rows come together")
    }

    fn derivatives_into(&self, _: &[f64], z: &[f64], g: &mut [f64], h: &mut [f64]) {
        g.iter_mut().zip(z).zip(&self.0).for_each(|((g, z), y)| *g = z - y);
        h.fill(1.0);
    }
}

#[test]
fn a_joint_loss_sees_all_rows_in_order() {
    let Sample { x, y, .. } = Sample::new(Task::Regression, 40_000, 0);
    let settings = BoostingRegressor::new().n_estimators(3);
    let expected = settings.fit(&x, &y).unwrap().predict(&x).unwrap();
    let joint = settings.objective(Objective::Joint(std::sync::Arc::new(ByPlace(y))));
    assert_close(
        &joint.fit(&x, &vec![0.0; 40_000]).unwrap().predict(&x).unwrap(),
        &expected,
        1e-9,
        "joint",
    );
}

#[test]
fn class_weights_move_the_odds() {
    let (x, y) = ([[0.0]; 40], ["no", "no", "no", "yes"].repeat(10));
    let yes =
        |settings: BoostingClassifier| settings.fit(x, &y).unwrap().outputs([[0.0]]).unwrap()[1];
    let new = || BoostingClassifier::new().n_estimators(100);
    let found = [
        yes(new()),
        yes(new().class_weight(ClassWeight::Balanced)),
        yes(new().class_weight(ClassWeight::given([("yes", 9.0)]))),
        yes(new().scale_pos_weight(12.0)),
    ];
    assert_close(&found, &[0.25, 0.5, 0.75, 0.8], 1e-12, "shares");
}

#[test]
fn offsets_turn_counts_into_rates() {
    let (x, counts) = ([[0.0], [0.0], [1.0], [1.0]], [1.0, 5.0, 2.0, 0.0]);
    let offsets = [1.0, 2.0, 3.0, 5.0].map(f64::ln);
    let data = TrainingData::new(&x, &counts).unwrap().with_offsets(&offsets).unwrap();
    let settings = BoostingRegressor::new().objective(Objective::Poisson).n_estimators(400);
    let model = settings.min_child_weight(0.0).fit_data(&data).unwrap();
    let expected = model.predict_with_offsets(x, &offsets).unwrap();
    assert_close(&expected, &[2.0, 4.0, 0.75, 1.25], 1e-9, "expected counts");
}

#[test]
fn a_list_of_quantiles_covers_new_rows_and_never_crosses() {
    let [train, test] = [0, 1].map(|seed| Sample::new(Task::Regression, 3000, seed));
    let objective = Objective::Quantiles { alphas: vec![0.1, 0.5, 0.9] };
    let settings = BoostingRegressor::new().objective(objective).n_estimators(60);
    let found = settings.fit(&train.x, &train.y).unwrap().predict_targets(&test.x).unwrap();
    assert!(found.row_iter().all(|row| row[0] <= row[1] && row[1] <= row[2]));
    let inside = found.row_iter().zip(&test.y).filter(|(row, y)| (row[0]..=row[2]).contains(y));
    assert!((2280..2520).contains(&inside.count()));
}

#[test]
fn several_targets_equal_a_model_for_each() {
    let sample = Sample::new(Task::Regression, 300, 0);
    let targets: Vec<[f64; 2]> = sample.y.iter().map(|&y| [y, y.abs().sqrt()]).collect();
    let settings = BoostingRegressor::new().n_estimators(5).max_depth(3);
    let model = settings.fit_targets(&sample.x, &targets, None).unwrap();
    let together = model.predict_targets(&sample.x).unwrap();
    for (k, found) in together.as_slice().chunks(300).enumerate() {
        let y: Vec<f64> = targets.iter().map(|row| row[k]).collect();
        let alone = settings.fit(&sample.x, &y).unwrap().predict(&sample.x).unwrap();
        assert_close(found, &alone, 1e-9, "a target");
    }
}

#[test]
fn columns_that_may_not_interact_give_the_best_additive_fit() {
    let (x, y) = ([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]], [0.0, 0.0, 0.0, 4.0]);
    let settings = BoostingRegressor::new().n_estimators(300);
    let apart = settings.clone().interaction_constraints([vec![0], vec![1]]);
    for (settings, expected) in [(settings, y), (apart, [-1.0, 1.0, 1.0, 3.0])] {
        assert_close(&settings.fit(x, &y).unwrap().predict(x).unwrap(), &expected, 1e-9, "fit");
    }
}

/// Several threads grow the trees of a round side by side, and one grows them in turn.
#[test]
fn the_trees_of_a_round_are_the_same_on_any_number_of_threads() {
    let Sample { x, y, .. } = &Sample::new(Task::Regression, 600, 0);
    let classes = Vec::from_iter(y.iter().map(|y| (3.0 * y.abs()) as u32 % 7));
    let targets = Vec::from_iter(y.iter().map(|&y| [y, 1e6 + y.abs(), -y * y]));
    let weights = Vec::from_iter((0..y.len()).map(|row| (row % 3) as f64));
    let fit_all = || -> Result<_> {
        let classifier = BoostingClassifier::new().n_estimators(8).validation_fraction(0.2);
        let regressor = BoostingRegressor::new().n_estimators(8).validation_fraction(0.2);
        let quantiles = Objective::Quantiles { alphas: vec![0.1, 0.5, 0.9] };
        Ok((
            classifier.subsample(0.7).fit_weighted(x, &classes, Some(&weights))?,
            regressor.fit_targets(x, &targets, None)?,
            regressor.objective(quantiles).fit_weighted(x, y, Some(&weights))?,
        ))
    };
    let [one, two, five] = [1, 2, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(fit_all).unwrap()
    });
    assert!(one == two && one == five);
}
