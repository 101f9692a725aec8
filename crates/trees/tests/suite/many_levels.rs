//! Categories of many levels.

use tuidao_contract::{assert_close, first_columns, shops};
use tuidao_trees::prelude::*;
use tuidao_trees::*;

/// The held-out R² with the shop as a category, as a plain code, and without it.
fn scores<S: Fit<f64, Model: Regressor>>(settings: &S, size: f64) -> [f64; 3] {
    let ((x, y), (later, truth)) = (shops(0..3000, size), shops(3000..6000, size));
    let plain = |count| {
        let model = settings.fit(first_columns(&x, count), &y).unwrap();
        model.score(first_columns(&later, count), &truth).unwrap()
    };
    [settings.fit(&x, &y).unwrap().score(&later, &truth).unwrap(), plain(3), plain(2)]
}

#[test]
fn they_help_if_they_matter_and_else_cost_little() {
    let forest = RandomForestRegressor::new().n_estimators(30);
    let (extra, tree) =
        (ExtraTreesRegressor::new().n_estimators(30), DecisionTreeRegressor::new().ccp_cv(3));
    for [category, _, without] in [scores(&forest, 0.0), scores(&extra, 0.0), scores(&tree, 0.0)] {
        assert!(category > without - 0.02, "{category} {without}");
    }
    for [category, code, _] in [scores(&forest, 2.0), scores(&extra, 2.0), scores(&tree, 2.0)] {
        assert!(category > code + 0.1, "{category} {code}");
    }
}

#[test]
fn the_out_of_bag_score_stays_honest() -> Result<()> {
    let ((x, y), (later, truth)) = (shops(0..3000, 1.0), shops(3000..9000, 1.0));
    let forest = RandomForestRegressor::new().oob_score(true).fit(&x, &y)?;
    let gap = forest.out_of_bag().unwrap().score() - forest.score(&later, &truth)?;
    assert!((-0.05..0.02).contains(&gap), "{gap}");
    Ok(())
}

#[test]
fn every_method_speaks_of_the_input_columns() -> Result<()> {
    let (x, y) = shops(0..1500, 2.0);
    let classes: Vec<u32> = y.iter().map(|&y| y.clamp(1.0, 3.0) as u32).collect();
    let forest = RandomForestClassifier::new().n_estimators(4).fit(&x, &classes)?;
    assert!(forest.feature_schema().name(3).starts_with("share_of_class_0"));
    let (all, shap, mut one) = (forest.outputs(&x)?, forest.shap_values(&x)?, [0.0; 3]);
    assert_eq!((shap.shape(), forest.feature_importances().len()), ([1500, 3, 4], 3));
    for row in [0, 700] {
        forest.outputs_row(&[0, 1, 2].map(|j| x.get(row, j)), &mut one)?;
        assert_eq!(one, all[3 * row..][..3]);
        assert_close(&[0, 1, 2].map(|k| shap.of(row, k).iter().sum()), &one, 1e-12, "SHAP");
    }
    assert_eq!(ForestClassifierModel::<u32>::from_bytes(&forest.to_bytes()?)?, forest);

    let stump = DecisionTreeRegressor::new().max_depth(1).fit(&x, &y)?;
    assert!(stump.to_text(None).starts_with("mean_target(x2) <= "));
    assert_eq!(stump.feature_importances(), [0.0, 0.0, 1.0]);
    Ok(())
}

#[test]
fn forests_of_other_rows_join_to_their_mean() -> Result<()> {
    let (parts, (later, _)) = ([shops(0..900, 2.0), shops(900..1800, 2.0)], shops(2000..2100, 2.0));
    let [a, b] =
        parts.map(|(x, y)| RandomForestRegressor::new().n_estimators(3).fit(&x, &y).unwrap());
    let mean = Vec::from_iter(
        a.predict(&later)?.iter().zip(b.predict(&later)?).map(|(a, b)| (a + b) / 2.0),
    );
    assert_eq!(a.clone().join(a.clone())?.derived_features(), a.derived_features());
    assert_close(&a.join(b)?.predict(&later)?, &mean, 1e-12, "joined");
    Ok(())
}

#[test]
fn a_level_can_tell_any_of_many_classes() -> Result<()> {
    let (x, _) = shops(0..8000, 0.0);
    let y = Vec::from_iter((0..8000).map(|i| x.get(i, 2) as u32 * 7 % 50));
    let forest =
        RandomForestClassifier::new().n_estimators(20).fit(x.slice_rows(0..6000), &y[..6000])?;
    assert!(forest.score(x.slice_rows(6000..8000), &y[6000..])? > 0.99);
    Ok(())
}
