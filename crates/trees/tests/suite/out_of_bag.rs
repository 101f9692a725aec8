//! Every training row is predicted by trees that did not see it.

use tuidao_contract::{Sample, Task, assert_close, assert_error};
use tuidao_core::random::hash;
use tuidao_trees::prelude::*;
use tuidao_trees::*;

fn features(n: usize) -> DMatrix<f64> {
    Sample::new(Task::Regression, n, 0).x
}

#[test]
fn predictions_come_from_the_trees_that_missed_the_row() -> Result<()> {
    // With distinct targets, a full tree predicts a row's own target just if it drew that row.
    let (x, y) = (features(90), (0..90).map(f64::from).collect::<Vec<_>>());
    let forest = RandomForestRegressor::new().n_estimators(4).oob_score(true).fit(&x, &y)?;
    let by_tree =
        (0..4).map(|t| forest.estimator(t).unwrap().predict(&x)).collect::<Result<Vec<_>>>()?;
    let out_of_bag = forest.out_of_bag().unwrap();
    let found: Vec<f64> = out_of_bag.predictions().map(|found| found.unwrap()[0]).collect();
    let mut always_drawn = 0;
    for (row, &found) in found.iter().enumerate() {
        let unseen: Vec<f64> = by_tree.iter().map(|p| p[row]).filter(|&p| p != y[row]).collect();
        if unseen.is_empty() {
            always_drawn += 1;
            assert_ne!(found, y[row]);
        } else {
            assert_eq!(found, unseen.iter().sum::<f64>() / unseen.len() as f64);
        }
    }
    assert!(always_drawn > 0);
    assert_close(&[out_of_bag.score()], &[metrics::r2(&y, &found, None)?], 1e-12, "R²");
    Ok(())
}

#[test]
fn a_rare_class_of_heavy_rows_is_scored_as_new_rows_would_be() -> Result<()> {
    let x = features(1000);
    let noise: Vec<bool> = (0..1000).map(|row| row % 50 == 0).collect();
    let mut first_column: Vec<f64> = x.column(0).iter().copied().collect();
    first_column.sort_by(f64::total_cmp);
    let signal: Vec<bool> = x.column(0).iter().map(|&value| value >= first_column[970]).collect();
    let settings =
        RandomForestClassifier::new().n_estimators(30).class_weight(ClassWeight::Balanced);
    for (y, recalls) in [(noise, 0.0..0.2), (signal, 0.7..1.1)] {
        let forest = settings.clone().oob_score(true).fit(&x, &y)?;
        assert_eq!(forest.trees(), settings.fit(&x, &y)?.trees());
        let out_of_bag = forest.out_of_bag().unwrap();
        let predicted: Vec<bool> = out_of_bag.predictions().map(|p| p.unwrap()[1] > 0.5).collect();
        let rare: Vec<usize> = (0..1000).filter(|&row| y[row]).collect();
        let recall = rare.iter().filter(|&&row| predicted[row]).count() as f64 / rare.len() as f64;
        assert!(recalls.contains(&recall), "{recall}");
        assert_eq!(out_of_bag.score(), metrics::accuracy(&y, &predicted, None)?);
    }
    Ok(())
}

#[test]
fn heavy_rows_of_noise_are_not_predicted() -> Result<()> {
    let y: Vec<f64> = (0..300).map(|row| (hash(0, &[row]) % 100) as f64).collect();
    let weights: Vec<f64> = (0..300).map(|row| if row % 10 == 0 { 1e4 } else { 1.0 }).collect();
    let settings = RandomForestRegressor::new().n_estimators(20).oob_score(true);
    let forest = settings.fit_weighted(features(300), &y, Some(&weights))?;
    let out_of_bag = forest.out_of_bag().unwrap();
    let found: Vec<f64> = out_of_bag.predictions().map(|found| found.unwrap()[0]).collect();
    let scores = [out_of_bag.score(), out_of_bag.unweighted_score().unwrap()];
    let expected = [metrics::r2(&y, &found, Some(&weights))?, metrics::r2(&y, &found, None)?];
    assert_close(&scores, &expected, 1e-12, "R²");
    assert!(scores[0] < 0.2, "{scores:?}");
    Ok(())
}

#[test]
fn a_row_is_not_scored_by_trees_that_saw_its_group_or_its_future() -> Result<()> {
    let rows: Vec<usize> = (0..450).map(|row| row / 3).collect();
    let x = features(150).select_rows(&rows);
    let y: Vec<u64> = rows.iter().map(|&row| hash(0, &[row as u64]) % 2).collect();
    let settings = RandomForestClassifier::new().n_estimators(20).oob_score(true);
    let data = TrainingData::new(&x, &y)?;
    assert!(settings.fit_data(&data)?.out_of_bag().unwrap().score() > 0.9);
    for (grouping, unscored) in
        [(split::Grouping::groups(&rows)?, 0), (split::Grouping::times(&rows)?, 75)]
    {
        let forest = settings.fit_data(&data.clone().with_grouping(grouping)?)?;
        let out_of_bag = forest.out_of_bag().unwrap();
        assert!(out_of_bag.score() < 0.65);
        assert_eq!(out_of_bag.predictions().filter(Option::is_none).count(), unscored);
    }
    Ok(())
}

#[test]
fn joined_parts_get_the_score_of_the_whole() -> Result<()> {
    let wine = tuidao_datasets::wine();
    let settings = RandomForestClassifier::new()
        .n_estimators(12)
        .max_samples(0.7)
        .class_weight(ClassWeight::given([(wine.y[0], 20.0)]));
    let part =
        |first, count| settings.clone().first_tree(first).n_estimators(count).fit(&wine.x, &wine.y);
    let scored = |forest| settings.score_out_of_bag(forest, &wine.x, &wine.y, None);
    let whole = settings.clone().oob_score(true).fit(&wine.x, &wine.y)?;
    assert_eq!(scored(part(0, 5)?.join(part(5, 7)?)?)?, whole);
    assert_error(scored(part(0, 5)?), &["settings"]);
    Ok(())
}

#[test]
fn a_single_row_cannot_be_held_out() {
    let forest = RandomForestRegressor::new().oob_score(true).fit([[1.0]], &[1.0]);
    assert_error(forest, &["oob_score", "two rows"]);
}
