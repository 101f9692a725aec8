//! Pruning against its definition, and its cross-validation against pruning each fold's tree.

use proptest::prelude::*;
use tuidao_contract::{Sample, Task, assert_close, seeded};
use tuidao_trees::prelude::*;
use tuidao_trees::*;

/// The least R(T) + α · leaves(T) over all subtrees, and that of the whole tree.
fn costs(cart: &Cart, alpha: f64) -> (f64, f64) {
    let (tree, nodes) = (cart.structure(), cart.statistics());
    let (mut least, mut whole) = (vec![0.0; tree.n_nodes()], 0.0);
    for (index, node) in tree.nodes().enumerate().rev() {
        least[index] = nodes.weights[index] / nodes.weights[0] * nodes.impurities[index] + alpha;
        match node {
            Node::Branch { left, .. } => {
                least[index] = least[index].min(least[left] + least[left + 1])
            }
            Node::Leaf(_) => whole += least[index],
        }
    }
    (least[0], whole)
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn the_pruned_tree_has_the_least_cost(n in 6..150usize, power in -4.0..0.0, seed: u64) {
        let (sample, alpha) = (Sample::new(Task::Classification(3), n, seed), 10f64.powf(power));
        let y: Vec<u8> = sample.y.iter().map(|&y| y as u8).collect();
        for criterion in [Criterion::Gini, Criterion::Entropy] {
            let settings = DecisionTreeClassifier::new().criterion(criterion);
            let whole = settings.fit(&sample.x, &y)?;
            let pruned = settings.ccp_alpha(alpha).fit(&sample.x, &y)?;
            assert_close(&[costs(pruned.tree(), alpha).1], &[costs(whole.tree(), alpha).0], 1e-12, "cost");
            prop_assert_eq!(pruned, whole.prune(alpha)?);
        }
    }

    #[test]
    fn each_step_of_the_path_is_the_tree_pruned_there(n in 2..100usize, seed: u64) {
        let sample = Sample::new(Task::Regression, n, seed);
        let whole = DecisionTreeRegressor::new().fit(&sample.x, &sample.y)?;
        let path = whole.pruning_path();
        prop_assert!(path.ccp_alphas.is_sorted() && path.n_leaves.last() == Some(&1));
        for (step, &alpha) in path.ccp_alphas.iter().enumerate() {
            if path.ccp_alphas.get(step + 1) != Some(&alpha) {
                let pruned = whole.prune(alpha)?;
                prop_assert_eq!(pruned.n_leaves(), path.n_leaves[step]);
                assert_close(&[costs(pruned.tree(), 0.0).1], &[path.impurities[step]], 1e-12, "R");
            }
        }
    }
}

#[test]
fn cross_validation_scores_what_refitting_would() -> Result<()> {
    let data = tuidao_datasets::diabetes();
    let model = DecisionTreeRegressor::new().ccp_cv(4).seed(3).fit(&data.x, &data.y)?;
    let search = model.pruning_search().unwrap();
    let mut losses = vec![0.0; search.losses.len()];
    for fold in split::KFold::new(4).shuffle(true).seed(3).split(442)? {
        let (train, test) = (data.select(&fold.train), data.select(&fold.test));
        let whole = DecisionTreeRegressor::new().fit(&train.x, &train.y)?;
        for (loss, &alpha) in losses.iter_mut().zip(&search.ccp_alphas) {
            let predicted = whole.prune(alpha)?.predict(&test.x)?;
            *loss += metrics::mean_squared_error(&test.y, &predicted, None)? * test.y.len() as f64
                / 442.0;
        }
    }
    assert_close(&search.losses, &losses, 1e-12, "losses");
    assert_eq!(search.losses[search.best], search.losses.iter().copied().fold(f64::MAX, f64::min));
    let refitted =
        DecisionTreeRegressor::new().ccp_alpha(search.ccp_alpha()).fit(&data.x, &data.y)?;
    assert_eq!(model.tree(), refitted.tree());
    Ok(())
}

#[test]
fn cross_validation_prunes_label_noise_away() -> Result<()> {
    let x: Vec<[f64; 1]> = (0..400).map(|i| [f64::from(i)]).collect();
    let y: Vec<bool> = (0..400).map(|i| (i >= 200) != (i % 10 == 5)).collect();
    let model = DecisionTreeClassifier::new().ccp_cv(5).fit(&x, &y)?;
    let search = model.pruning_search().unwrap();
    assert_eq!(model.n_leaves(), 2);
    assert_close(&[search.losses[search.best]], &[0.1], 0.006, "error rate");
    Ok(())
}

#[test]
fn folds_keep_the_copies_of_a_row_together() -> Result<()> {
    let x = tuidao_contract::Sample::new(tuidao_contract::Task::Regression, 200, 0).x;
    let rows: Vec<usize> = (0..600).map(|row| row / 3).collect();
    let x = x.select_rows(&rows);
    let coin_flips: Vec<u64> =
        rows.iter().map(|&row| tuidao_core::random::hash(1, &[row as u64]) % 2).collect();
    let data = TrainingData::new(&x, &coin_flips)?;
    let least_error = |data: &TrainingData<u64>| {
        let tree = DecisionTreeClassifier::new().ccp_cv(5).fit_data(data)?;
        Result::<f64>::Ok(tree.pruning_search().map(|search| search.losses[search.best]).unwrap())
    };
    assert!(least_error(&data)? < 0.1);
    for grouping in [split::Grouping::groups(&rows)?, split::Grouping::times(&rows)?] {
        assert!((0.38..0.6).contains(&least_error(&data.clone().with_grouping(grouping)?)?));
    }
    Ok(())
}
