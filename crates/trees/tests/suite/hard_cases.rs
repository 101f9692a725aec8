//! Data on which trees tend to go silently wrong, and settings that must be refused.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

use tuidao_contract::{EPOCH, Sample, Task, assert_close, assert_error};
use tuidao_trees::prelude::*;
use tuidao_trees::*;

fn column(n: usize, value: impl Fn(f64) -> f64) -> Vec<[f64; 1]> {
    (0..n).map(|i| [value(i as f64)]).collect()
}

#[test]
fn a_threshold_separates_any_two_values() -> Result<()> {
    let tiny = f64::from_bits(1);
    let mut pairs = vec![(EPOCH, EPOCH + 1.0), (16e-9, 17e-9), (f64::MIN, f64::MAX)];
    for low in [1.0, 1.0f64.next_up(), -tiny, 0.0, tiny, 3.0 * tiny, f64::MAX.next_down(), f64::MIN]
    {
        pairs.push((low, low.next_up()));
    }
    for (low, high) in pairs {
        for splitter in [Splitter::Best, Splitter::Random] {
            let tree =
                DecisionTreeClassifier::new().splitter(splitter).fit([[low], [high]], &[0, 1])?;
            assert_eq!(tree.predict([[low], [high]])?, [0, 1], "{low:e}, {splitter:?}");
        }
    }
    assert_eq!(DecisionTreeClassifier::new().fit([[-0.0], [0.0]], &[0, 1])?.n_leaves(), 1);
    Ok(())
}

#[test]
fn a_step_of_any_size_is_found_under_any_weights() -> Result<()> {
    let x = column(60, |i| if i < 25.0 { i } else { i + 500.0 });
    for (step, weight) in [(1e-9, 1.0), (1e-200, 1.0), (1e100, 1.0), (1.0, 1e-250), (1.0, 1e250)] {
        let y: Vec<f64> = x.iter().map(|row| f64::from(row[0] > 100.0) * step).collect();
        let weights = Some(&[weight; 60][..]);
        let stump = DecisionTreeRegressor::new().max_depth(1).fit_weighted(&x, &y, weights)?;
        assert_eq!(stump.predict(&x)?, y);
        let forest = RandomForestRegressor::new().n_estimators(8).fit_weighted(&x, &y, weights)?;
        assert_close(
            &forest.predict(&x)?.iter().map(|p| p / step).collect::<Vec<_>>()[24..26],
            &[0.0, 1.0],
            1e-12,
            "forest",
        );
    }
    Ok(())
}

#[test]
fn fine_structure_survives_beside_a_huge_step() -> Result<()> {
    let x = column(40, |i| i);
    let y: Vec<f64> = (0..40)
        .map(|i| if i < 20 { f64::from(i > 6) * 1e-9 } else { 1e12 + f64::from(i > 31) })
        .collect();
    assert_eq!(DecisionTreeRegressor::new().max_depth(2).fit(&x, &y)?.predict(&x)?, y);
    Ok(())
}

#[test]
fn rare_classes_are_cut_off_exactly_however_little_that_gains() -> Result<()> {
    let x = column(100, |i| i);
    let y: Vec<usize> =
        (0..100).map(|i| [60, 61].iter().position(|&at| at == i).map_or(0, |k| k + 1)).collect();
    let weights: Vec<f64> = y.iter().map(|&class| if class == 0 { 1e6 } else { 1.0 }).collect();
    for criterion in [Criterion::Gini, Criterion::Entropy] {
        let tree = DecisionTreeClassifier::new().criterion(criterion).max_depth(3);
        assert_eq!(tree.fit_weighted(&x, &y, Some(&weights))?.predict(&x)?, y);
    }
    Ok(())
}

#[test]
fn one_value_and_gaps_can_be_split() -> Result<()> {
    let x = [[1.0], [f64::NAN], [1.0], [f64::NAN]];
    for splitter in [Splitter::Best, Splitter::Random] {
        let tree = DecisionTreeRegressor::new().splitter(splitter).fit(x, &[2.0, 5.0, 2.0, 5.0])?;
        assert_eq!(tree.predict([[f64::NAN], [-9.0], [f64::MAX]])?, [5.0, 2.0, 2.0]);
    }
    Ok(())
}

#[test]
fn a_split_that_gains_nothing_opens_the_way_to_xor() -> Result<()> {
    let (x, y) = ([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]], [false, true, true, false]);
    assert_eq!(DecisionTreeClassifier::new().fit(x, &y)?.predict(x)?, y);
    Ok(())
}

#[test]
fn copies_of_a_column_are_equally_important_in_a_forest() -> Result<()> {
    let sample = Sample::new(Task::Regression, 200, 0);
    let x = DMatrix::from_fn(200, 3, |i, _| sample.x[(i, 1)]);
    let forest = RandomForestRegressor::new().n_estimators(400).fit(&x, &sample.y)?;
    assert_close(&forest.feature_importances(), &[1.0 / 3.0; 3], 0.05, "importances");
    Ok(())
}

#[test]
fn a_chain_grows_on_a_small_stack() {
    let work = || {
        let (x, y) = (column(9000, |i| i), (0..9000).map(|i| i % 2).collect::<Vec<i32>>());
        let tree = DecisionTreeClassifier::new().fit(&x, &y).unwrap();
        assert_eq!(tree.depth(), 8999);
        assert_eq!(tree.predict(&x).unwrap(), y);
    };
    rayon::ThreadPoolBuilder::new().stack_size(128 << 10).build().unwrap().install(work);
}

#[test]
fn one_large_tree_can_be_cancelled_midway() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let monitor = Monitor::new(|progress| {
        assert!(progress.is_none(), "the tree was finished");
        let stop = CALLS.fetch_add(1, Ordering::Relaxed) > 10;
        if stop { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    let (x, y) = (column(8000, |i| i), (0..8000).map(|i| i % 2).collect::<Vec<i32>>());
    assert_error(DecisionTreeClassifier::new().monitor(monitor).fit(&x, &y), &["cancelled"]);
}

#[test]
fn bad_settings_and_codes_are_named() {
    let (x, y) = ([[0.0], [1.5], [2.0]], [0.0, 1.0, 2.0]);
    let tree = DecisionTreeRegressor::new;
    for (name, settings) in [
        ("max_depth", tree().max_depth(0)),
        ("min_samples_split", tree().min_samples_split(1)),
        ("min_samples_split", tree().min_samples_split(1.5)),
        ("min_samples_leaf", tree().min_samples_leaf(0)),
        ("min_samples_leaf", tree().min_samples_leaf(f64::NAN)),
        ("min_weight_fraction_leaf", tree().min_weight_fraction_leaf(0.6)),
        ("max_features", tree().max_features(0)),
        ("max_features", tree().max_features(0.0)),
        ("max_leaf_nodes", tree().max_leaf_nodes(1)),
        ("min_impurity_decrease", tree().min_impurity_decrease(-1.0)),
        ("ccp_alpha", tree().ccp_alpha(f64::INFINITY)),
        ("ccp_cv", tree().ccp_cv(4)),
        ("ccp_cv", tree().ccp_cv(2).ccp_alpha(0.1)),
    ] {
        assert_error(settings.fit(x, &y), &[name]);
    }
    let forest = RandomForestRegressor::new;
    for (name, settings) in [
        ("n_estimators", forest().n_estimators(0)),
        ("n_estimators", forest().n_estimators(usize::MAX)),
        ("max_samples", forest().max_samples(0)),
        ("max_samples", forest().max_samples(usize::MAX)),
        ("max_samples", forest().max_samples(2).bootstrap(false)),
        ("oob_score", forest().oob_score(true).bootstrap(false)),
    ] {
        assert_error(settings.fit(x, &y), &[name]);
    }
    assert_eq!(tree().min_samples_leaf(usize::MAX).fit(x, &y).unwrap().n_leaves(), 1);
    let categories = x.as_matrix().unwrap().with_kinds([ColumnKind::Category]).unwrap();
    assert_error(tree().fit(categories, &y), &["1.5", "row 1, column 0", "category"]);
}
