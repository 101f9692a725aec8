//! All ten algorithms on the bundled data: `cargo run --release --example tour`.
//!
//! It writes every kind of figure to `target/figures`, or to the folder given as its argument.

mod figures;

use std::path::PathBuf;

use tuidao_boosting::{BoostingClassifier, BoostingRegressor};
use tuidao_clustering::{Dbscan, KMeans};
use tuidao_core::Result;
use tuidao_core::label::Label;
use tuidao_core::prelude::*;
use tuidao_datasets::{self as datasets, Dataset};
use tuidao_linear_models::{
    GradientDescentRegressor, Lasso, LinearRegression, LogisticRegression, Ridge,
};
use tuidao_pca::Pca;
use tuidao_trees::{DecisionTreeClassifier, RandomForestClassifier, RandomForestRegressor};
use tuidao_workflow::{Pipeline, StandardScaler};

const HELD_OUT: f64 = 0.25;
const SEED: u64 = 7;

fn main() -> Result<()> {
    regression()?;
    classification("Breast cancer", &datasets::breast_cancer())?;
    classification("Digits", &datasets::digits())?;
    clustering()?;
    components()?;

    let folder = PathBuf::from(std::env::args_os().nth(1).unwrap_or("target/figures".into()));
    let n_figures = figures::write(&folder)?;
    println!(
        "\nWrote {n_figures} figures to {}; index.html there shows them all.",
        folder.display()
    );
    Ok(())
}

fn regression() -> Result<()> {
    let (train, test) = datasets::diabetes().train_test(HELD_OUT, SEED)?;
    let (x, y) = (&train.x, &train.y);
    let show = |name: &str, predicted: Vec<f64>| {
        metrics::r2(&test.y, &predicted, None).map(|r2| println!("  {name:<22}{r2:.3}"))
    };
    println!("Diabetes: R² on {} held-out patients", test.y.len());
    show("least squares", LinearRegression::new().fit(x, y)?.predict(&test.x)?)?;
    show("  by gradient descent", GradientDescentRegressor::new().fit(x, y)?.predict(&test.x)?)?;
    show("ridge", Ridge::new().alpha(30.0).standardize(true).fit(x, y)?.predict(&test.x)?)?;
    let lasso = Lasso::new().alpha(3.0).standardize(true).fit(x, y)?;
    show("lasso", lasso.predict(&test.x)?)?;
    let forest = RandomForestRegressor::new().min_samples_leaf(5);
    show("random forest", forest.fit(x, y)?.predict(&test.x)?)?;
    let boosting = BoostingRegressor::new().max_depth(2).learning_rate(0.05);
    show("boosting", boosting.fit(x, y)?.predict(&test.x)?)?;

    let kept = train.feature_names.iter().zip(lasso.coef()).filter(|(_, coef)| **coef != 0.0);
    println!("  The lasso keeps {:?}.", kept.map(|(name, _)| name).collect::<Vec<_>>());
    Ok(())
}

fn classification<L: Label + Clone>(title: &str, data: &Dataset<L>) -> Result<()> {
    let (train, test) = data.train_test(HELD_OUT, SEED)?;
    let (x, y) = (&train.x, &train.y);
    let show = |name: &str, accuracy: f64| println!("  {name:<22}{accuracy:.3}");
    println!("\n{title}: accuracy on {} held-out rows", test.y.len());
    let logistic = Pipeline::new(StandardScaler::new(), LogisticRegression::new());
    show("logistic regression", logistic.fit(x, y)?.score(&test.x, &test.y)?);
    show("decision tree", DecisionTreeClassifier::new().fit(x, y)?.score(&test.x, &test.y)?);
    show("random forest", RandomForestClassifier::new().fit(x, y)?.score(&test.x, &test.y)?);
    show("boosting", BoostingClassifier::new().fit(x, y)?.score(&test.x, &test.y)?);
    Ok(())
}

fn clustering() -> Result<()> {
    let iris = datasets::iris();
    println!("\nIris: clusters, and their adjusted Rand index against the species");
    let kmeans = KMeans::new().n_clusters(3).fit(&iris.x)?;
    let agreement = metrics::adjusted_rand(&iris.y, kmeans.labels())?;
    println!("  {:<22}{agreement:.3}, inertia {:.4}", "K-Means", kmeans.inertia());
    let dbscan = Dbscan::new().eps(0.8).min_samples(5).fit(&iris.x)?;
    let agreement = metrics::adjusted_rand(&iris.y, dbscan.labels())?;
    let noise = dbscan.labels().iter().filter(|&&label| label < 0).count();
    println!(
        "  {:<22}{agreement:.3}, {} clusters and {noise} noise points",
        "DBSCAN",
        dbscan.n_clusters()
    );
    Ok(())
}

fn components() -> Result<()> {
    let wine = datasets::wine();
    let pca = Pca::new().standardize(true).variance_share(0.8).fit(&wine.x)?;
    println!("\nWine: {} of 13 principal components hold 80% of the variance", pca.n_components());
    println!("  {:<22}{:.3?}", "PCA, cumulative share", pca.cumulative_variance_ratio());
    Ok(())
}
