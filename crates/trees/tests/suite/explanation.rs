//! Paths, SHAP values and drawings, at any depth.

use serde_json::json;
use tuidao_contract::{Sample, Task, assert_close};
use tuidao_core::tree::TreeBuilder;
use tuidao_trees::prelude::*;
use tuidao_trees::*;

/// What a tree expects of `output` if it knows only the features in the bit set `known`.
fn expected(tree: &Tree, row: &[f64], known: usize, output: usize) -> f64 {
    // All derived features come from the one category.
    let column = |feature: usize| if feature < 4 { feature } else { 1 };
    let (mut values, covers) = (vec![0.0; tree.n_nodes()], tree.covers());
    for (index, node) in tree.nodes().enumerate().rev() {
        values[index] = match node {
            Node::Leaf(leaf) => leaf[output],
            Node::Branch { split, left } if known >> column(split.feature) & 1 == 1 => {
                values[left + usize::from(!split.goes_left(row[split.feature]))]
            }
            Node::Branch { left, .. } => {
                (covers[left] * values[left] + covers[left + 1] * values[left + 1]) / covers[index]
            }
        };
    }
    values[0]
}

#[test]
fn shap_values_follow_shapleys_definition() -> Result<()> {
    let sample = Sample::new(Task::Classification(3), 80, 0).map_x(|value, j| match j {
        1 => value.abs().round(),
        2 if value < -2.0 => f64::NAN,
        _ => value,
    });
    let kind = |j| if j == 1 { ColumnKind::Category } else { ColumnKind::Number };
    let x = sample.x.as_matrix()?.with_kinds((0..4).map(kind))?;
    let y: Vec<u8> = sample.y.iter().map(|&y| y as u8).collect();
    let forest = RandomForestClassifier::new().n_estimators(3).fit(&x, &y)?;
    let shap = forest.shap_values(&x)?;
    // s!(3 − s)!/4! for a set of s other features.
    let weights = [1.0 / 4.0, 1.0 / 12.0, 1.0 / 12.0, 1.0 / 4.0];
    let features = forest.derived_features().extended(x)?.to_dmatrix();
    assert!(features.ncols() > 5);
    for (i, row) in features.transpose().as_slice().chunks(features.ncols()).enumerate() {
        for class in 0..3 {
            let worth = |known| -> f64 {
                let each =
                    forest.trees().iter().map(|t| expected(t.structure(), row, known, class));
                each.sum::<f64>() / 3.0
            };
            let shapley = |j: usize| -> f64 {
                let others = (0..16usize).filter(|set| set >> j & 1 == 0);
                others
                    .map(|s| weights[s.count_ones() as usize] * (worth(s | 1 << j) - worth(s)))
                    .sum()
            };
            let wanted: Vec<f64> = (0..4).map(shapley).chain([worth(0)]).collect();
            assert_close(shap.of(i, class), &wanted, 1e-12, "SHAP values");
        }
    }
    Ok(())
}

#[test]
fn paths_lead_to_the_leaves_and_count_the_rows() -> Result<()> {
    let data = tuidao_datasets::diabetes();
    let model = DecisionTreeRegressor::new().min_samples_leaf(3).fit(&data.x, &data.y)?;
    let (paths, nodes) = (model.decision_path(&data.x)?, model.tree().statistics());
    let mut visits = vec![0; nodes.rows.len()];
    for ((path, leaf), predicted) in
        paths.iter().zip(model.apply(&data.x)?).zip(model.predict(&data.x)?)
    {
        assert_eq!((path[0], path[path.len() - 1], nodes.value(leaf)[0]), (0, leaf, predicted));
        path.iter().for_each(|&node| visits[node] += 1);
    }
    assert_eq!(visits, nodes.rows);
    assert_eq!(paths.iter().map(Vec::len).max(), Some(model.depth() + 1));
    Ok(())
}

/// A tree in which level i peels off x ≤ i + ½ and predicts i for it.
fn chain(depth: usize) -> TreeRegressorModel {
    let stump = DecisionTreeRegressor::new().fit([[0.0], [1.0]], &[0.0, 1.0]).unwrap();
    let (mut tree, mut node) = (TreeBuilder::new(1), 0);
    for level in 0..depth {
        let split =
            Split { feature: 0, rule: Rule::Threshold(level as f64 + 0.5), missing_left: false };
        let left = tree.branch(node, split, (depth + 1 - level) as f64);
        tree.leaf(left, &[level as f64], 1.0);
        node = left + 1;
    }
    tree.leaf(node, &[depth as f64], 1.0);
    let mut model = serde_json::to_value(stump).unwrap();
    let cart = &mut model["fitted"]["tree"];
    cart["structure"] = json!(tree.finish().unwrap());
    (cart["leaf_rows"], cart["leaf_variances"]) =
        (json!(vec![1; depth + 1]), json!(vec![0; depth + 1]));
    serde_json::from_value(model).unwrap()
}

#[test]
fn a_hundred_thousand_levels_need_no_stack() -> Result<()> {
    let work = || {
        let (model, x) = (TreeRegressorModel::from_bytes(&chain(100_000).to_bytes()?)?, [[1e5]]);
        assert_eq!((model.depth(), model.predict(x)?[0]), (100_000, 1e5));
        assert_eq!(model.decision_path(x)?[0].len(), 100_001);
        assert_close(model.shap_values(x)?.of(0, 0), &[5e4, 5e4], 1e-9, "SHAP values");
        assert_eq!(model.feature_importances(), [1.0]);
        assert_eq!(model.pruning_path().n_leaves.last(), Some(&1));
        assert!((2..100_000).contains(&model.prune(1.0)?.depth()));
        let text = model.to_text(None);
        assert!(text.lines().count() == 300_001 && text.lines().all(|line| line.len() < 250));
        assert_eq!(model.to_dot(None).matches("->").count(), 200_000);
        Ok(())
    };
    rayon::ThreadPoolBuilder::new().stack_size(128 << 10).build().unwrap().install(work)
}
