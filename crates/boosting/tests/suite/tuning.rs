//! The fit without `n_estimators`.

use tuidao_boosting::prelude::*;
use tuidao_boosting::*;
use tuidao_contract::{assert_close, assert_error, shops, uniform};

fn chosen(booster: &Booster) -> &Hyperparameters {
    &booster.tuning().expect("it tuned itself").chosen
}

fn noise(n: usize) -> (Vec<[f64; 3]>, Vec<f64>) {
    (0..n).map(|i| ([0, 1, 2].map(|k| uniform(i, k)), uniform(i, 3))).unzip()
}

#[test]
fn what_was_chosen_gives_the_same_model_from_all_rows() -> Result<()> {
    let (x, y) = shops(0..1000, 1.0);
    let model = BoostingRegressor::new().fit(&x, &y)?;
    let again =
        BoostingRegressor::new().hyperparameters(chosen(model.booster()).clone()).fit(&x, &y)?;
    assert_eq!(again.predict(&x)?, model.predict(&x)?);
    assert!(again.booster().tuning().is_none());
    assert_close(model.booster().base_scores(), &[y.iter().sum::<f64>() / 1000.0], 1e-12, "base");
    assert_eq!(BoostingRegressorModel::from_bytes(&model.to_bytes()?)?, model);
    Ok(())
}

#[test]
fn it_learns_little_from_noise_and_much_from_a_clean_signal() -> Result<()> {
    let (x, y) = noise(2000);
    assert!(
        BoostingRegressor::new().fit(&x[..1000], &y[..1000])?.score(&x[1000..], &y[1000..])?
            > -0.02
    );
    let y = Vec::from_iter(x.iter().map(|[a, b, c]| (6.0 * a).sin() * b + f64::from(*c > 0.5)));
    assert!(
        BoostingRegressor::new().fit(&x[..1000], &y[..1000])?.score(&x[1000..], &y[1000..])? > 0.98
    );
    Ok(())
}

#[test]
fn whatever_is_named_is_kept() -> Result<()> {
    let (x, y) = shops(0..600, 1.0);
    let settings =
        BoostingRegressor::new().max_depth(9).reg_lambda(0.25).subsample(0.9).feature_pairs([]);
    let mut lengths = Vec::new();
    for rate in [0.01, 0.04] {
        let model = settings.clone().learning_rate(rate).fit(&x, &y)?;
        let found = chosen(model.booster());
        assert_eq!((found.learning_rate, found.max_depth, found.max_leaves), (rate, 9, 0));
        assert_eq!((found.reg_lambda, found.subsample), (0.25, 0.9));
        assert!(found.sampling_method == SamplingMethod::Uniform && found.feature_pairs.is_empty());
        lengths.push(rate * model.booster().n_rounds() as f64);
    }
    assert_close(&lengths[..1], &lengths[1..], 0.05, "rate times rounds");
    Ok(())
}

#[test]
fn monotone_constraints_and_shap_values_hold() -> Result<()> {
    let (x, y) = shops(0..1500, 1.0);
    let model = BoostingRegressor::new().monotone_constraints([1, 0, 0]).fit(&x, &y)?;
    let line = Vec::from_iter((0..200).map(|k| [f64::from(k) / 200.0, 0.4, 7.0]));
    let (found, shap) = (model.predict(&line)?, model.booster().shap_values(&line)?);
    assert!(found.is_sorted() && found[199] > found[0] + 1.0);
    assert_close(
        &Vec::from_iter((0..200).map(|i| shap.of(i, 0).iter().sum())),
        &found,
        1e-12,
        "SHAP",
    );
    assert_eq!((shap.shape(), model.predict_row(&line[9])?), ([200, 1, 4], found[9]));
    Ok(())
}

#[test]
fn it_takes_few_rows_and_a_class_of_one() -> Result<()> {
    for n in [4, 20, 60] {
        let x = Vec::from_iter((0..n).map(|i| [f64::from(i)]));
        let y = Vec::from_iter((0..n).map(f64::from));
        assert!(BoostingRegressor::new().fit(&x, &y)?.score(&x, &y)? > 0.9, "{n}");
        for classes in [|i, _| u8::from(i == 0), |i, n| u8::from(i > 0) + u8::from(2 * i >= n)] {
            let y = Vec::from_iter((0..n).map(|i| classes(i, n)));
            let model = BoostingClassifier::new().fit(&x, &y)?;
            assert!(n == 4 || model.score(&x, &y)? >= 0.9, "{n}");
        }
        let one_count = Vec::from_iter((0..n).map(|i| f64::from(i == 1)));
        assert!(BoostingRegressor::new().objective(Objective::Poisson).fit(&x, &one_count).is_ok());
        assert_eq!(
            BoostingRegressor::new().fit(&x, &vec![7.0; y.len()])?.predict_row(&[1.0])?,
            7.0
        );
    }
    Ok(())
}

#[test]
fn groups_are_held_out_whole() -> Result<()> {
    let (x, y) = noise(150);
    let groups = Vec::from_iter((0..900).map(|i| i / 6));
    let (x, y) = (split::select(&x, &groups), split::select(&y, &groups));
    let data = TrainingData::new(&x, &y)?;
    assert!(BoostingRegressor::new().fit_data(&data)?.score(&x, &y)? > 0.9);
    assert!(BoostingRegressor::new().fit_data(&data.with_groups(&groups)?)?.score(&x, &y)? < 0.4);
    Ok(())
}

#[test]
fn a_validation_set_decides_unless_it_is_the_training_set() -> Result<()> {
    let (x, y) = shops(0..800, 0.0);
    let fit = |watched: &[f64]| {
        BoostingRegressor::new().fit_with(&x, &y, FitOptions::new().eval_set(&x, watched))
    };
    let opposite = Vec::from_iter(y.iter().map(|y| 2.5 - y));
    assert_eq!(fit(&opposite)?.booster().best().map(|best| best.round), Some(0));
    let watching = fit(&y)?;
    assert_eq!(watching.predict(&x)?, BoostingRegressor::new().fit(&x, &y)?.predict(&x)?);
    assert_eq!(watching.booster().history()[0].values.len(), watching.booster().n_rounds());
    Ok(())
}

#[test]
fn weights_of_any_scale_and_rows_of_no_weight_change_nothing() -> Result<()> {
    let (x, y) = shops(0..500, 1.0);
    let expected = BoostingRegressor::new().fit(x.slice_rows(100..500), &y[100..])?.predict(&x)?;
    for scale in [2f64.powi(-30), 1024.0] {
        let weights = Vec::from_iter((0..500).map(|i| scale * f64::from(i >= 100)));
        let found = BoostingRegressor::new().fit_weighted(&x, &y, Some(&weights))?.predict(&x)?;
        assert_close(&found, &expected, 1e-9, "weighted");
    }
    Ok(())
}

#[test]
fn every_objective_converges() -> Result<()> {
    let x = Vec::from_iter((0..3000).map(|i| [10.0 * uniform(i, 0)]));
    let y = Vec::from_iter((0..3000).map(|i| 100.0 * x[i][0] + 20.0 * uniform(i, 1)));
    let quantiles =
        [0.001, 0.05, 0.1, 0.9, 0.99].map(|alpha| (Objective::Quantile { alpha }, 20.0 * alpha));
    let central = [Objective::Absolute, Objective::Huber { slope: 1.0 }, Objective::Poisson]
        .map(|o| (o, 10.0));
    for (objective, offset) in quantiles.into_iter().chain(central) {
        let settings = BoostingRegressor::new().objective(objective.clone());
        for settings in [settings.clone().n_estimators(100), settings] {
            let model = settings.fit(&x, &y)?;
            for at in [1.0, 5.0, 9.0] {
                let error = model.predict_row(&[at])? - (100.0 * at + offset);
                assert!(error.abs() < 20.0, "{objective:?} at {at}: {error}");
            }
        }
    }
    Ok(())
}

#[test]
fn gradient_based_sampling_keeps_the_sums_on_average() -> Result<()> {
    let (x, y) = (vec![[0.0]; 20_000], Vec::from_iter((0..20_000).map(|i| uniform(i, 0).powi(20))));
    let step =
        BoostingRegressor::new().n_estimators(1).learning_rate(1.0).base_score(0.0).subsample(0.2);
    let settings = step.sampling_method(SamplingMethod::GradientBased);
    let model = settings.fit(&x, &y)?;
    let cover = model.booster().trees().next().unwrap().covers()[0];
    let ratios = [model.predict_row(&[0.0])? * 2e4 / y.iter().sum::<f64>(), cover / 2e4];
    assert_close(&ratios, &[1.0, 1.0], 0.05, "the mean and Σh");
    assert_error(settings.objective(Objective::Absolute).fit(&x, &y), &["sampling_method"]);
    Ok(())
}

#[test]
fn it_finds_two_columns_among_many() -> Result<()> {
    let x = DMatrix::from_fn(400, 1000, |i, j| uniform(i, j as u64));
    let y = Vec::from_iter((0..400).map(|i| x[(i, 7)] + x[(i, 900)].powi(2)));
    let model = BoostingRegressor::new().fit(x.rows(0, 250).into_owned(), &y[..250])?;
    assert!(model.score(x.rows(250, 150).into_owned(), &y[250..])? > 0.85);
    Ok(())
}
