//! Survival and ranking, against their formulas.

use tuidao_boosting::prelude::*;
use tuidao_boosting::*;
use tuidao_contract::{assert_close, assert_error};

#[test]
fn cox_finds_the_hazard_ratio_of_greatest_partial_likelihood() {
    // Times with ties, of which the negative ones are censored.
    let y = [3.0, 5.0, -5.0, 8.0, 9.0, -12.0, 1.0, 2.0, 3.0, 3.0, -4.0, 8.0f64];
    let x: Vec<[f64; 1]> = (0..12).map(|row| [f64::from(row / 6)]).collect();
    let slope = |ratio: f64| -> f64 {
        let of_event = |i: usize| {
            let at_risk = (0..12).filter(|&j| y[j].abs() >= y[i]);
            let hazard = |j: usize| ratio.powf(x[j][0]);
            let treated: f64 = at_risk.clone().map(|j| x[j][0] * hazard(j)).sum();
            x[i][0] - treated / at_risk.map(hazard).sum::<f64>()
        };
        (0..12).filter(|&i| y[i] > 0.0).map(of_event).sum()
    };
    let settings = BoostingRegressor::new().objective(Objective::Cox).n_estimators(300);
    let model = settings.min_child_weight(0.0).fit(&x, &y).unwrap();
    let hazards = model.predict([[0.0], [1.0]]).unwrap();
    assert!(slope(1.0) > 1.0 && slope(hazards[1] / hazards[0]).abs() < 1e-9);
}

#[test]
fn a_rankers_first_tree_takes_the_newton_steps_of_its_pairs() {
    let (x, y) = ([[0.0], [1.0], [2.0]], [0.0, 1.0, 2.0]);
    let data = TrainingData::new(&x, &y).unwrap().with_groups(&[7; 3]).unwrap();
    let settings = BoostingRanker::new().n_estimators(1).learning_rate(1.0);
    let settings = settings.reg_lambda(0.0).min_child_weight(0.0);
    // The middle row gains on the first and loses to the last, by their changes of the DCG.
    let discount = 1.0 / 3f64.log2();
    let (up, down) = (1.0 - discount, 2.0 * (discount - 0.5));
    let of_ndcg = (up - down) / (up + down);
    for (objective, middle) in [(RankObjective::Pairwise, 0.0), (RankObjective::Ndcg, of_ndcg)] {
        let z = settings.clone().objective(objective).fit_data(&data).unwrap().predict(x).unwrap();
        assert_close(&[z[1] - z[0], z[2] - z[0]], &[1.0 + middle, 2.0], 1e-12, "scores");
    }
    assert_error(settings.fit(x, &y), &["query"]);
}
