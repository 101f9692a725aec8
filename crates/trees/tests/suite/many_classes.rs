//! Trees whose leaves store only the classes that they hold.

use tuidao_contract::{Sample, Task, assert_close};
use tuidao_trees::prelude::*;
use tuidao_trees::*;

const CLASSES: usize = 40;

fn data(n: usize, classes: usize) -> (DMatrix<f64>, Vec<usize>) {
    (Sample::new(Task::Regression, n, 0).x, (0..n).map(|row| row % classes).collect())
}

#[test]
fn every_node_has_the_shares_and_impurity_of_its_rows() -> Result<()> {
    let (x, y) = data(300, CLASSES);
    let settings = DecisionTreeClassifier::new().min_samples_leaf(3);
    for (criterion, ccp_alpha) in
        [(Criterion::Gini, 0.0), (Criterion::Gini, 0.0035), (Criterion::Entropy, 0.03)]
    {
        let model = settings.clone().criterion(criterion).ccp_alpha(ccp_alpha).fit(&x, &y)?;
        assert!(model.n_leaves() > 3);
        let (nodes, paths) = (model.tree().statistics(), model.decision_path(&x)?);
        for node in 0..nodes.rows.len() {
            let rows: Vec<usize> = (0..300).filter(|&row| paths[row].contains(&node)).collect();
            let mut shares = [0.0; CLASSES];
            rows.iter().for_each(|&row| shares[y[row]] += 1.0 / rows.len() as f64);
            assert_close(&nodes.value(node), &shares, 1e-12, "shares");
            let term =
                |&p: &f64| if criterion == Criterion::Gini { p * (1.0 - p) } else { -p * p.log2() };
            let impurity: f64 = shares.iter().filter(|&&p| p > 0.0).map(term).sum();
            assert!((nodes.impurities[node] - impurity).abs() < 1e-12);
        }
        let (outputs, shap) = (model.outputs(&x)?, model.shap_values(&x)?);
        for (row, found) in outputs.chunks(CLASSES).enumerate() {
            assert_close(found, &nodes.value(paths[row][paths[row].len() - 1]), 0.0, "leaf");
            let sums: Vec<f64> = (0..CLASSES).map(|k| shap.of(row, k).iter().sum()).collect();
            assert_close(&sums, found, 1e-12, "SHAP values");
        }
    }
    Ok(())
}

#[test]
fn a_pure_leaf_stores_and_shows_one_class() -> Result<()> {
    let (x, y) = data(600, 300);
    let model = DecisionTreeClassifier::new().fit(&x, &y)?;
    for node in model.tree().structure().nodes() {
        assert!(!matches!(node, Node::Leaf(values) if values.entries().len() != 1));
    }
    assert_eq!(model.predict(&x)?, y);
    // All shares of all leaves would take over a megabyte.
    let bytes = model.to_bytes()?;
    assert!(bytes.len() < 60 * model.n_leaves());
    assert_eq!(TreeClassifierModel::from_bytes(&bytes)?, model);
    assert!(model.to_text(None).contains("class = 299, shares = {299: 1.000}"));
    Ok(())
}
