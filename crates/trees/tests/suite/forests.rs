//! What a forest adds to its trees.

use tuidao_contract::{Sample, Task, assert_close, assert_error};
use tuidao_trees::prelude::*;
use tuidao_trees::*;

#[test]
fn a_forest_is_the_mean_of_its_trees_and_can_be_fitted_in_parts() -> Result<()> {
    let wine = tuidao_datasets::wine();
    let part = |first, count| {
        RandomForestClassifier::new().first_tree(first).n_estimators(count).fit(&wine.x, &wine.y)
    };
    let forest = part(0, 12)?;
    assert_eq!(part(0, 1)?.join(part(1, 11)?)?, forest);
    let (mut mean, leaves) = (DMatrix::zeros(178, 3), forest.apply(&wine.x)?);
    for (index, tree) in (0..).map_while(|index| forest.estimator(index)).enumerate() {
        mean += tree.predict_proba(&wine.x)? / 12.0;
        assert_eq!(leaves.column(index).as_slice(), tree.apply(&wine.x)?);
    }
    assert_close(forest.predict_proba(&wine.x)?.as_slice(), mean.as_slice(), 1e-14, "mean");
    let narrower = RandomForestClassifier::new().fit(wine.x.columns(0, 2), &wine.y)?;
    assert_error(forest.join(narrower), &["columns"]);
    Ok(())
}

#[test]
fn a_tree_is_the_same_whether_or_not_it_uses_threads() -> Result<()> {
    let sample = Sample::new(Task::Regression, 30_000, 0);
    let forest = RandomForestRegressor::new().max_features(2).max_depth(8);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let fit = |count| pool.install(|| forest.clone().n_estimators(count).fit(&sample.x, &sample.y));
    assert!(fit(1)?.trees()[0] == fit(2)?.trees()[0]);
    Ok(())
}

#[test]
fn quantiles_are_those_of_the_targets_that_share_a_leaf() -> Result<()> {
    let (sample, levels) = (
        Sample::new(Task::Regression, 150, 0),
        [0.9133, 0.0, 0.0517, 0.2013, 0.2013, 0.3307, 0.4821, 0.5531, 0.6709, 0.7717, 0.8231, 1.0],
    );
    let weights: Vec<f64> = (0..150).map(|i| f64::from(1 + i % 4)).collect();
    let settings = ExtraTreesRegressor::new().n_estimators(7).ccp_alpha(0.02);
    let forest =
        settings.clone().quantiles(true).fit_weighted(&sample.x, &sample.y, Some(&weights))?;
    let (found, leaves) = (forest.predict_quantiles(&sample.x, &levels)?, forest.apply(&sample.x)?);
    for row in 0..150 {
        let chance_up_to = |limit: f64| -> f64 {
            let in_tree = |t: usize| {
                let mates = (0..150).filter(|&i| leaves[(i, t)] == leaves[(row, t)]);
                let below = mates.clone().filter(|&i| sample.y[i] <= limit);
                below.map(|i| weights[i]).sum::<f64>() / mates.map(|i| weights[i]).sum::<f64>()
            };
            (0..7).map(in_tree).sum::<f64>() / 7.0
        };
        for (&quantile, level) in found.row(row).iter().zip(levels) {
            let (below, up_to) = (chance_up_to(quantile.next_down()), chance_up_to(quantile));
            assert!(below < up_to && (below..=up_to).contains(&level), "{below}, {level}, {up_to}");
        }
    }
    assert_error(forest.predict_quantiles(&sample.x, &[1.5]), &["quantiles", "1.5"]);
    assert_error(forest.predict_quantiles(&sample.x, &[]), &["quantiles", "empty"]);
    let plain = settings.fit(&sample.x, &sample.y)?;
    assert_error(plain.predict_quantiles(&sample.x, &levels), &["quantiles", "off"]);
    Ok(())
}

#[test]
fn draws_and_class_weights_show_in_the_roots() -> Result<()> {
    let x: Vec<[f64; 1]> = (0..1000).map(|i| [f64::from(i)]).collect();
    let y: Vec<bool> = (0..1000).map(|i| i % 10 == 0).collect();
    let stumps = || RandomForestClassifier::new().n_estimators(30).max_depth(1);
    for (settings, weight, share, noise) in [
        (stumps(), 1000.0, 0.1, 0.01),
        (stumps().max_samples(0.2505), 250.0, 0.1, 0.01),
        (stumps().max_samples(3000), 3000.0, 0.1, 0.01),
        (stumps().class_weight(ClassWeight::Balanced), 1000.0, 0.5, 0.01),
        (
            stumps().class_weight(ClassWeight::given([(true, 3.0)])).bootstrap(false),
            1200.0,
            0.25,
            1e-12,
        ),
        (stumps().balanced_subsample(true), 1000.0, 0.5, 1e-12),
    ] {
        let roots: Vec<_> = settings.fit(&x, &y)?.trees().iter().map(Cart::statistics).collect();
        roots.iter().for_each(|root| assert_close(&root.weights[..1], &[weight], 1e-12, "weight"));
        let mean = roots.iter().map(|root| root.value(0)[1]).sum::<f64>() / 30.0;
        assert_close(&[mean], &[share], noise, "share");
    }
    Ok(())
}

#[test]
fn a_share_of_the_rows_counts_a_weight_as_repeated_rows() -> Result<()> {
    let sample = Sample::new(Task::Regression, 100, 0);
    let half = RandomForestRegressor::new().n_estimators(1).max_samples(0.5);
    let fit = |weight| half.fit_weighted(&sample.x, &sample.y, Some(&[weight; 100]));
    assert_eq!(fit(3.0)?.trees()[0].statistics().weights[0], 150.0);
    for weight in [0.01, 1e8] {
        assert_error(fit(weight), &["max_samples", "summed weight"]);
    }
    Ok(())
}

#[test]
fn a_class_of_weight_zero_stays_with_probability_zero() -> Result<()> {
    let (x, y) = ([[0.0], [1.0], [2.0], [3.0], [4.0], [5.0]], ["a", "a", "b", "b", "c", "c"]);
    for weights in [[1.0, 1.0, 0.0, 0.0, 1.0, 1.0], [0.0, 0.0, 0.0, 0.0, 1.0, 1.0]] {
        let tree = DecisionTreeClassifier::new().class_weight(ClassWeight::Balanced).ccp_cv(2);
        let forest = RandomForestClassifier::new()
            .class_weight(ClassWeight::Balanced)
            .balanced_subsample(true)
            .oob_score(true);
        for shares in [
            tree.fit_weighted(x, &y, Some(&weights))?.predict_proba(x)?,
            forest.fit_weighted(x, &y, Some(&weights))?.predict_proba(x)?,
        ] {
            assert_eq!((shares.ncols(), shares.column(1).max()), (3, 0.0));
            assert!(shares[(5, 2)] >= 0.5);
        }
    }
    Ok(())
}

#[test]
fn a_node_draws_each_feature_equally_often_and_looks_past_constant_ones() -> Result<()> {
    let x = DMatrix::from_fn(20, 6, |i, j| if j < 4 { (i * (j + 1) % 23) as f64 } else { 1.0 });
    let y: Vec<f64> = (0..20).map(f64::from).collect();
    let stumps = RandomForestRegressor::new().n_estimators(2000).max_depth(1).max_features(1);
    let forest = stumps.fit(&x, &y)?;
    assert!(forest.trees().iter().all(|tree| tree.structure().n_leaves() == 2));
    assert_close(&forest.feature_importances(), &[0.25, 0.25, 0.25, 0.25, 0.0, 0.0], 0.03, "draws");
    Ok(())
}

#[test]
fn extra_trees_draw_thresholds_uniformly_so_they_interpolate() -> Result<()> {
    let forest = ExtraTreesRegressor::new().n_estimators(3000).fit([[2.0], [6.0]], &[0.0, 1.0])?;
    assert_close(&forest.predict([[2.4], [4.0], [5.0]])?, &[0.1, 0.5, 0.75], 0.03, "ramp");
    Ok(())
}
