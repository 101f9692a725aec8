//! Agreement with scikit-learn, whose answers `reference/make.py` wrote.

use tuidao_contract::{Reference, assert_close};
use tuidao_trees::prelude::*;
use tuidao_trees::*;

fn reference() -> Reference {
    Reference::new(include_str!("../reference/values.json"))
}

fn assert_same_tree<T: Target>(model: &TreeModel<T>, reference: &Reference, case: &str) {
    let (tree, statistics) = (model.tree().structure(), model.tree().statistics());
    let (mut order, mut features, mut thresholds, mut stack) = (vec![], vec![], vec![], vec![0]);
    while let Some(node) = stack.pop() {
        let (feature, threshold) = match tree.node(node) {
            Node::Branch { split: Split { feature, rule: Rule::Threshold(at), .. }, left } => {
                stack.extend([left + 1, left]);
                (feature as f64, at)
            }
            _ => (-2.0, -2.0),
        };
        order.push(node);
        features.push(feature);
        thresholds.push(threshold);
    }
    let check = |name: &str, found: Vec<f64>| {
        let path = format!("/{case}/{name}");
        assert_close(&found, &reference.at(&path), 1e-10, &path);
    };
    check("feature", features);
    check("threshold", thresholds);
    check("impurity", order.iter().map(|&node| statistics.impurities[node]).collect());
    check("n_node_samples", order.iter().map(|&node| statistics.rows[node] as f64).collect());
    check("value", order.iter().flat_map(|&node| statistics.value(node).into_owned()).collect());
    check("importances", model.feature_importances());
    if reference.0.pointer(&format!("/{case}/ccp_alphas")).is_some() {
        check("ccp_alphas", model.pruning_path().ccp_alphas);
        check("impurities", model.pruning_path().impurities);
    }
}

fn limited<Task: Default>(tree: DecisionTree<Task>, case: &str) -> DecisionTree<Task> {
    match case {
        "depth" => tree.max_depth(3),
        "rows" => tree.min_samples_leaf(7).min_samples_split(0.15),
        "weight" => tree.min_weight_fraction_leaf(0.06),
        "leaves" => tree.max_leaf_nodes(9),
        "decrease" => tree.min_impurity_decrease(0.012),
        _ => tree.ccp_alpha(0.015),
    }
}

#[test]
fn trees_and_pruning_paths_are_those_of_scikit_learn() -> Result<()> {
    let reference = reference();
    let [x, y, weights] = ["/x", "/y", "/weights"].map(|path| reference.at(path));
    let (x, weights) = (Matrix::from_rows(&x, 300, 4)?, Some(&weights[..]));
    let classes = |edges: &[f64]| -> Vec<usize> {
        y.iter().map(|y| edges.partition_point(|edge| edge <= y)).collect()
    };
    let (two, four) = (classes(&[0.0]), classes(&[-0.4, 0.0, 0.4]));
    for case in ["depth", "rows", "weight", "leaves", "decrease", "pruned"] {
        let model = limited(DecisionTreeRegressor::new(), case).fit_weighted(&x, &y, weights)?;
        assert_same_tree(&model, &reference, &format!("{case}/regression"));
        let bushy = DecisionTreeClassifier::new().min_samples_leaf(12);
        let entropy = bushy
            .clone()
            .criterion(Criterion::Entropy)
            .class_weight(ClassWeight::given([(1, 1.25)]));
        let gini = DecisionTreeClassifier::new();
        for (name, tree, y) in
            [("two", bushy, &two), ("four", gini, &four), ("entropy", entropy, &four)]
        {
            let model = limited(tree, case).fit_weighted(&x, y, weights)?;
            assert_same_tree(&model, &reference, &format!("{case}/{name}"));
        }
    }
    Ok(())
}

fn assert_like<T: Target>(forest: ForestModel<T>, case: &str) {
    let reference = reference();
    let expected = |name: &str| reference.at(&format!("/{case}/{name}"));
    assert_close(&[forest.out_of_bag().unwrap().score()], &expected("score"), 0.02, case);
    assert_close(&forest.feature_importances(), &expected("importances"), 0.03, case);
    let leaves: usize = forest.trees().iter().map(|tree| tree.structure().n_leaves()).sum();
    assert_close(&[leaves as f64 / 200.0], &expected("leaves"), 0.02, case);
}

#[test]
fn forests_are_within_noise_of_scikit_learn() -> Result<()> {
    fn scored<Task, const EXTRA: bool>(forest: Forest<Task, EXTRA>) -> Forest<Task, EXTRA> {
        forest.n_estimators(200).bootstrap(true).oob_score(true)
    }
    let data = tuidao_datasets::digits();
    assert_like(scored(RandomForestClassifier::new()).fit(&data.x, &data.y)?, "random_classifier");
    assert_like(scored(ExtraTreesClassifier::new()).fit(&data.x, &data.y)?, "extra_classifier");
    let data = tuidao_datasets::diabetes();
    assert_like(scored(RandomForestRegressor::new()).fit(&data.x, &data.y)?, "random_regressor");
    assert_like(scored(ExtraTreesRegressor::new()).fit(&data.x, &data.y)?, "extra_regressor");
    Ok(())
}

#[test]
fn a_stump_on_iris_splits_petal_length_at_2_45() -> Result<()> {
    let iris = tuidao_datasets::iris();
    let stump = DecisionTreeClassifier::new().max_depth(1).fit(iris.named()?, &iris.y)?;
    let expected = "{0} <= 2.45\n\
        |   class = setosa, shares = [1.000, 0.000, 0.000], samples = 50, gini = 0.0\n\
        {0} > 2.45 or missing\n\
        |   class = versicolor, shares = [0.000, 0.500, 0.500], samples = 100, gini = 0.5\n";
    assert_eq!(stump.to_text(None), expected.replace("{0}", &iris.feature_names[2]));
    assert!(stump.to_dot(None).contains("<= 2.45\\nclass = "));
    Ok(())
}
