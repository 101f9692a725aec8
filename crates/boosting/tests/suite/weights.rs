//! Weights of any scale, and classes that have none.

use tuidao_boosting::prelude::*;
use tuidao_boosting::*;
use tuidao_contract::{Sample, Task, assert_close};

fn sample() -> (Sample, Vec<u8>) {
    let sample = Sample::new(Task::Regression, 300, 0);
    let classes =
        sample.y.iter().map(|&y| sample.y.iter().filter(|&&other| other < y).count() / 100);
    let classes = classes.map(|class| class as u8).collect();
    (sample, classes)
}

#[test]
fn small_weights_give_the_model_of_no_weights() -> Result<()> {
    let (Sample { x, y, .. }, classes) = sample();
    let regressor = BoostingRegressor::new().n_estimators(10);
    let classifier = BoostingClassifier::new().n_estimators(10);
    let (numbers, probabilities) =
        (regressor.fit(&x, &y)?.predict(&x)?, classifier.fit(&x, &classes)?.outputs(&x)?);
    for weight in [1.0 / 300.0, 1e-8, 1e-100] {
        let weights = Some(&[weight; 300][..]);
        assert_close(
            &regressor.fit_weighted(&x, &y, weights)?.predict(&x)?,
            &numbers,
            1e-9,
            "numbers",
        );
        let by_row = classifier.fit_weighted(&x, &classes, weights)?;
        let factors = ClassWeight::given([0u8, 1, 2].map(|class| (class, weight)));
        let by_class = classifier.clone().class_weight(factors).fit(&x, &classes)?;
        for model in [by_row, by_class] {
            assert_close(&model.outputs(&x)?, &probabilities, 1e-9, "probabilities");
        }
    }
    Ok(())
}

#[test]
fn large_and_widely_spread_weights_learn() -> Result<()> {
    let (Sample { x, y, .. }, classes) = sample();
    let spread = (0..300).map(|row| 10f64.powi(row % 17 - 8)).collect();
    for weights in [vec![1e8; 300], spread] {
        let weights = Some(&weights[..]);
        let model = BoostingRegressor::new().n_estimators(30).fit_weighted(&x, &y, weights)?;
        assert!(metrics::r2(&y, &model.predict(&x)?, weights)? > 0.99);
        let model =
            BoostingClassifier::new().n_estimators(20).fit_weighted(&x, &classes, weights)?;
        assert!(metrics::accuracy(&classes, &model.predict(&x)?, weights)? > 0.99);
    }
    Ok(())
}

#[test]
fn named_penalties_are_in_the_units_of_the_weights() -> Result<()> {
    let (x, y, weights) = ([[0.0], [1.0]], [-1.0, 1.0], Some(&[0.01; 2][..]));
    let stump = || BoostingRegressor::new().n_estimators(1).learning_rate(1.0);
    // A leaf is −S(G, α)/(H + λ), with G = −0.01 and H = 0.01. The default λ is 0.01.
    for (settings, leaf) in [
        (stump(), 0.5),
        (stump().reg_lambda(0.03), 0.25),
        (stump().reg_alpha(0.004), 0.3),
        (stump().min_child_weight(0.011), 0.0),
        (stump().gamma(0.009), 0.5),
        (stump().gamma(0.011), 0.0),
    ] {
        assert_close(
            &settings.fit_weighted(x, &y, weights)?.predict(x)?,
            &[-leaf, leaf],
            1e-12,
            "leaves",
        );
    }
    Ok(())
}

#[test]
fn a_class_of_no_weight_has_probability_0() -> Result<()> {
    let (Sample { x, .. }, three) = sample();
    let two: Vec<u8> = three.iter().map(|&class| class.min(1)).collect();
    for (y, absent) in [(&three, &[1][..]), (&three, &[0, 2]), (&two, &[0]), (&two, &[1])] {
        let weights: Vec<f64> = y.iter().map(|class| f64::from(!absent.contains(class))).collect();
        for class_weight in [ClassWeight::Uniform, ClassWeight::Balanced] {
            let settings = BoostingClassifier::new().n_estimators(5).class_weight(class_weight);
            let model = settings.fit_weighted(&x, y, Some(&weights))?;
            let probabilities = model.predict_proba(&x)?;
            assert!(absent.iter().all(|&class| probabilities.column(class.into()).max() == 0.0));
            assert!(metrics::accuracy(y, &model.predict(&x)?, Some(&weights))? > 0.95);
        }
    }
    Ok(())
}
