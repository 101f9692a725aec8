//! A fit on workers against the fit on one machine.

use std::ops::Range;

use tuidao_boosting::cluster::{Cluster, Partition, TrainingPlan, Worker};
use tuidao_boosting::prelude::*;
use tuidao_boosting::*;
use tuidao_contract::{assert_close, assert_error};
use tuidao_core::label::Classes;
use tuidao_core::random::hash;

struct Data {
    x: Vec<[f64; 4]>,
    y: Vec<f64>,
    weights: Vec<f64>,
}

/// A number, a timestamp, a number with gaps and a category, sorted by the target.
fn data(n: usize) -> Data {
    let row = |row: usize| {
        let [a, b, c, d, noise] =
            [0, 1, 2, 3, 4].map(|k| hash(k, &[row as u64]) as f64 / 2f64.powi(64));
        let code = (d * 9.0).floor();
        let x = [a.powi(5), 1.75e9 + b, if c < 0.2 { f64::NAN } else { c }, code];
        (x, a + b * c + code % 3.0 / 2.0 + noise)
    };
    let mut rows: Vec<_> = (0..n).map(row).collect();
    rows.sort_by(|a, b| a.1.total_cmp(&b.1));
    let (x, y) = rows.into_iter().unzip();
    Data { x, y, weights: (0..n).map(|row| if row < 9 { 0.0 } else { (row % 3) as f64 }).collect() }
}

fn table(rows: &[[f64; 4]]) -> Matrix<'_> {
    use ColumnKind::{Category, Number};
    rows.as_matrix().and_then(|x| x.with_kinds([Number, Number, Number, Category])).unwrap()
}

/// Workers in this process. The training set is also the one validation set.
struct Local<'a> {
    plan: &'a TrainingPlan,
    data: &'a Data,
    shares: Vec<Vec<Range<usize>>>,
    workers: Vec<Worker>,
    log: Vec<u8>,
    n_requests: usize,
    /// The workers are lost and made anew before this question.
    crash: usize,
}

impl<'a> Local<'a> {
    /// Deals uneven parts, one empty and one of no weight, to `n_workers`.
    fn new(plan: &'a TrainingPlan, data: &'a Data, n_workers: usize) -> Self {
        let (n, mut shares) = (data.y.len(), vec![Vec::new(); n_workers]);
        for (at, ends) in [0, 9, 9, 10, n / 7, n / 2, n].windows(2).enumerate() {
            shares[at % n_workers].push(ends[0]..ends[1]);
        }
        Self { plan, data, shares, workers: Vec::new(), log: Vec::new(), n_requests: 0, crash: 0 }
    }

    fn partitions(&self, worker: usize) -> Vec<Partition<'a>> {
        let partition = |set, rows: &Range<usize>| Partition {
            set,
            number: Some(rows.start),
            first_row: rows.start,
            x: table(&self.data.x[rows.clone()]),
            y: self.data.y[rows.clone()].into(),
            weights: Some(&self.data.weights[rows.clone()]),
        };
        self.shares[worker]
            .iter()
            .flat_map(|rows| [partition(1, rows), partition(0, rows)])
            .collect()
    }
}

impl Cluster for Local<'_> {
    fn ask(&mut self, commands: &[u8], request: &[u8]) -> Result<Vec<Vec<u8>>> {
        let (all, is_new) = (0..self.shares.len(), [0, self.crash].contains(&self.n_requests));
        self.log.extend(commands);
        self.n_requests += 1;
        if is_new {
            let workers = all.clone().map(|at| Worker::new(self.plan, &self.partitions(at)));
            self.workers = workers.collect::<Result<_>>()?;
        }
        let answer = |at: usize| {
            let features: Vec<_> =
                self.partitions(at).into_iter().map(|partition| partition.x).collect();
            self.workers[at].answer(if is_new { &self.log } else { commands }, request, &features)
        };
        all.map(answer).collect()
    }
}

fn options<'a, Y, M>(x: &'a Matrix, y: &'a [Y], weights: &'a [f64]) -> FitOptions<'a, Y, M> {
    FitOptions::new().weights(Some(weights)).weighted_eval_set(x, y, Some(weights))
}

fn assert_same(found: &Booster, expected: &Booster, x: &Matrix) {
    let [a, b] = [found, expected].map(|booster| booster.raw_scores(x).unwrap());
    assert_close(a.as_slice(), b.as_slice(), 1e-9, "scores");
    for (a, b) in found.history().iter().zip(expected.history()) {
        assert_close(&a.values, &b.values, 1e-9, &a.metric);
    }
}

#[test]
fn every_objective_gives_the_model_of_one_machine() -> Result<()> {
    use Objective::{Absolute, Huber, Poisson, Quantile, Squared};
    let (data, own) = (data(3000), Objective::custom(tuidao_core::loss::Squared));
    let x = table(&data.x);
    let settings = BoostingRegressor::new().n_estimators(4).subsample(0.7).colsample_bytree(0.8);
    for objective in
        [Squared, Absolute, Quantile { alpha: 0.9 }, Huber { slope: 0.1 }, Poisson, own]
    {
        let settings = settings.clone().objective(objective).monotone_constraints([1, 0, 0, 0]);
        let expected = settings.fit_with(&x, &data.y, options(&x, &data.y, &data.weights))?;
        let plan = settings.plan(&x, 1, None)?;
        let found = plan.lead(&mut Local::new(&plan, &data, 3))?;
        assert_same(&found, expected.booster(), &x);
    }
    Ok(())
}

#[test]
fn classes_are_balanced_over_all_workers() -> Result<()> {
    for (cuts, metric) in [(&[1.2][..], Metric::Auc), (&[1.2, 2.2], Metric::Error)] {
        let mut data = data(2000);
        let y: Vec<_> = data.y.iter().map(|y| cuts.partition_point(|cut| cut < y)).collect();
        data.y = y.iter().map(|&class| class as f64).collect();
        let settings = BoostingClassifier::new().n_estimators(4).max_leaves(9).max_bin(4096);
        let settings =
            settings.class_weight(ClassWeight::Balanced).grow_policy(GrowPolicy::LeafWise);
        let (settings, x) = (settings.eval_metric([Metric::Loss, metric]), table(&data.x));
        let expected = settings.fit_with(&x, &y, options(&x, &y, &data.weights))?;
        let plan = settings.plan(&x, &Classes::new((0..=cuts.len()).collect())?, 1, None)?;
        assert_same(&plan.lead(&mut Local::new(&plan, &data, 2))?, expected.booster(), &x);
    }
    Ok(())
}

/// One thread does not speculate, and so grows its trees in the plain best-first order.
#[test]
fn speculation_saves_round_trips_and_changes_no_leaf_wise_tree() -> Result<()> {
    let (data, one_thread) = (data(3000), rayon::ThreadPoolBuilder::new().num_threads(1).build());
    let (x, one_thread) = (table(&data.x), one_thread.unwrap());
    let leaf_wise = BoostingRegressor::new().n_estimators(5).grow_policy(GrowPolicy::LeafWise);
    let leaf_wise = leaf_wise.max_depth(None).max_bin(4096).subsample(0.8).colsample_bynode(0.75);
    for max_leaves in [1, 2, 7, 64, 500] {
        let settings = leaf_wise.clone().max_leaves(max_leaves);
        let fit = || settings.fit_with(&x, &data.y, options(&x, &data.y, &data.weights));
        let expected = one_thread.install(fit)?;
        assert_eq!(fit()?, expected);
        let plan = settings.plan(&x, 1, None)?;
        let mut cluster = Local::new(&plan, &data, 2);
        assert_same(&plan.lead(&mut cluster)?, expected.booster(), &x);
        let n_leaves: usize = expected.booster().trees().map(|tree| tree.n_leaves()).sum();
        assert!(max_leaves < 64 || cluster.n_requests < n_leaves / 2, "{}", cluster.n_requests);
    }
    Ok(())
}

#[test]
fn sketches_keep_the_auc_and_do_not_depend_on_the_workers() -> Result<()> {
    let mut data = data(90_000);
    let y: Vec<bool> = data.y.iter().map(|&y| y > 1.7).collect();
    data.y = y.iter().map(|&y| y.into()).collect();
    let settings =
        BoostingClassifier::new().n_estimators(10).max_depth(9).eval_metric([Metric::Auc]);
    let x = table(&data.x);
    let plan = settings.plan(&x, &Classes::new(vec![false, true])?, 1, None)?;
    let found = plan.lead(&mut Local::new(&plan, &data, 4))?;
    assert_same(&found, &plan.lead(&mut Local::new(&plan, &data, 1))?, &x);

    let exact = metrics::roc_auc(&y, found.raw_scores(&x)?.as_slice(), Some(&data.weights))?;
    assert!((found.history()[0].values[9] - exact).abs() < 1e-4);
    let local = settings.fit_with(&x, &y, options(&x, &y, &data.weights))?;
    assert!((local.booster().history()[0].values[9] - exact).abs() < 0.002);
    Ok(())
}

#[test]
fn workers_that_replay_the_commands_go_on_as_if_nothing_had_happened() -> Result<()> {
    let data = data(1000);
    let settings = BoostingRegressor::new().n_estimators(2).max_depth(2).subsample(0.5);
    let plan = settings.objective(Objective::Huber { slope: 1.0 }).plan(table(&data.x), 1, None)?;
    let mut calm = Local::new(&plan, &data, 2);
    let expected = plan.lead(&mut calm)?;
    for crash in 1..calm.n_requests {
        assert_eq!(plan.lead(&mut Local { crash, ..Local::new(&plan, &data, 2) })?, expected);
    }
    Ok(())
}

#[test]
fn a_round_takes_a_trip_for_each_level_and_two_more() -> Result<()> {
    let data = data(2000);
    let trips = |rounds| -> Result<usize> {
        let plan = BoostingRegressor::new().n_estimators(rounds).plan(table(&data.x), 1, None)?;
        let mut cluster = Local::new(&plan, &data, 2);
        plan.lead(&mut cluster).map(|_| cluster.n_requests)
    };
    assert_eq!(trips(2)? - trips(1)?, 6 + 2);
    Ok(())
}

#[test]
fn a_forecast_of_the_units_saves_a_trip_and_changes_no_tree() -> Result<()> {
    let data = data(2000);
    let (x, rounds) = (table(&data.x), 40);
    let plain = BoostingRegressor::new().n_estimators(rounds).max_depth(2).max_bin(4096);
    let by_gradients = plain.clone().sampling_method(SamplingMethod::GradientBased).subsample(0.5);
    for (settings, saved) in [
        (plain.clone().learning_rate(0.1).subsample(0.8), 30..rounds - 2),
        // Steps that overshoot make the gradients grow, so that the forecast units are too fine.
        (plain.clone().learning_rate(1.9).subsample(0.003).reg_lambda(0.0), 3..rounds - 2),
        (plain.colsample_bytree(0.75), 0..10),
        (by_gradients, 0..1),
    ] {
        let expected = settings.fit_with(&x, &data.y, options(&x, &data.y, &data.weights))?;
        let trips = |settings: &BoostingRegressor| -> Result<_> {
            let plan = settings.plan(&x, 1, None)?;
            let mut cluster = Local { crash: 50, ..Local::new(&plan, &data, 3) };
            Ok((plan.lead(&mut cluster)?, cluster.n_requests))
        };
        let ((found, n_trips), (_, first)) = (trips(&settings)?, trips(&settings.n_estimators(1))?);
        assert_same(&found, expected.booster(), &x);
        let n_saved = (first + (rounds - 1) * (2 + 2)).saturating_sub(n_trips);
        assert!(saved.contains(&n_saved), "{n_saved} is not in {saved:?}");
    }
    Ok(())
}

#[test]
fn a_damaged_message_is_refused() -> Result<()> {
    /// Flips a bit in the responses to one request.
    struct Noisy<'a>(Local<'a>, usize);

    impl Cluster for Noisy<'_> {
        fn ask(&mut self, commands: &[u8], request: &[u8]) -> Result<Vec<Vec<u8>>> {
            let mut responses = self.0.ask(commands, request)?;
            if self.0.n_requests == self.1 {
                *responses[0].last_mut().unwrap() ^= 1;
            }
            Ok(responses)
        }
    }

    let data = data(100);
    let plan = BoostingRegressor::new().n_estimators(1).plan(table(&data.x), 1, None)?;
    for request in 1..=8 {
        assert_error(plan.lead(&mut Noisy(Local::new(&plan, &data, 2), request)), &["damaged"]);
    }
    Ok(())
}

#[test]
fn a_bad_value_names_its_partition() -> Result<()> {
    for (column, value, why) in [(0, f64::INFINITY, "inf"), (3, 0.5, "category")] {
        let mut data = data(100);
        data.x[61][column] = value;
        let plan = BoostingRegressor::new().plan(table(&data.x), 1, None)?;
        assert_error(plan.lead(&mut Local::new(&plan, &data, 2)), &["partition 50", why]);
    }
    Ok(())
}

#[test]
fn target_statistics_and_pairs_are_those_of_one_machine() -> Result<()> {
    let data = data(3000);
    let settings =
        BoostingRegressor::new().n_estimators(4).max_cat_to_partition(4).feature_pairs([[0, 2]]);
    let settings =
        settings.sampling_method(SamplingMethod::GradientBased).subsample(0.5).random_splits(0.5);
    let (x, plan) = (table(&data.x), settings.plan(table(&data.x), 1, None)?);
    let expected = settings.fit_with(&x, &data.y, options(&x, &data.y, &data.weights))?;
    assert_eq!(expected.booster().derived_features().len(), 5);
    let found = plan.lead(&mut Local { crash: 12, ..Local::new(&plan, &data, 3) })?;
    assert_same(&found, expected.booster(), &x);
    Ok(())
}

#[test]
fn the_search_chooses_as_on_one_machine() -> Result<()> {
    // The second has more rows than the search takes.
    for data in [data(900), data(110_000)] {
        let settings = BoostingRegressor::new().max_depth(2).learning_rate(0.5);
        let (x, plan) = (table(&data.x), settings.plan(table(&data.x), 1, None)?);
        let expected = settings.fit_with(&x, &data.y, options(&x, &data.y, &data.weights))?;
        let found = BoostingRegressorModel::new(plan.lead(&mut Local::new(&plan, &data, 3))?)?;
        assert_eq!(
            found.booster().tuning().unwrap().chosen,
            expected.booster().tuning().unwrap().chosen
        );
        assert_close(&[found.score(&x, &data.y)?], &[expected.score(&x, &data.y)?], 2e-3, "R²");
    }
    Ok(())
}
