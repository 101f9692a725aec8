//! Every kind of figure, each from a fit on the bundled data.

use std::path::Path;

use tuidao_boosting::{BoostingClassifier, FitOptions};
use tuidao_clustering::{Dbscan, KMeans};
use tuidao_core::prelude::*;
use tuidao_core::{Error, Result};
use tuidao_datasets as datasets;
use tuidao_linear_models::{Alphas, Lasso, LinearRegression};
use tuidao_pca::Pca;
use tuidao_plot::{self as plot, Figure, Page, PcaScores, TreeDiagram};
use tuidao_trees::{DecisionTreeClassifier, DecisionTreeRegressor, RandomForestClassifier};
use tuidao_workflow::StandardScaler;

use crate::{HELD_OUT, SEED};

/// Figures, with the names of their files.
type Figures = Vec<(&'static str, Figure)>;

/// Writes the figures, and a page of them all, and returns how many there are.
pub fn write(folder: &Path) -> Result<usize> {
    std::fs::create_dir_all(folder).map_err(|source| Error::Io { path: folder.into(), source })?;
    let sections = [
        ("Regression: diabetes", regression()?),
        ("Classification: breast cancer", classification()?),
        ("Trees: iris, diabetes and digits", trees()?),
        ("Clusters: iris", clusters()?),
        ("Principal components: wine", components()?),
    ];
    let mut page = Page::new("A tour of tuidao's figures");
    for (heading, figures) in &sections {
        page.heading(heading);
        for (name, figure) in figures {
            figure.save(folder.join(name).with_extension("svg"))?;
            page.figure(figure);
        }
    }
    page.save(folder.join("index.html"))?;
    Ok(sections.iter().map(|(_, figures)| figures.len()).sum())
}

fn regression() -> Result<Figures> {
    let (train, test) = datasets::diabetes().train_test(HELD_OUT, SEED)?;
    let bmi = train.x.column(2);
    let line = LinearRegression::new().fit(bmi, &train.y)?;
    let fit = plot::regression_fit(bmi.as_slice(), &train.y, &line.predict(bmi)?)?;
    let predicted = LinearRegression::new().fit(&train.x, &train.y)?.predict(&test.x)?;
    // On one scale, the coefficients can be compared.
    let scaled = StandardScaler::new().fit(&train.x)?.transform(&train.x)?;
    let path = Lasso::new().path(&scaled, &train.y, None, Alphas::default())?;
    let coefs = path.models.iter().map(|model| model.coef());
    Ok(vec![
        ("regression-fit", fit.x_label("Body mass index").y_label("Progress of the disease")),
        ("predicted-against-actual", plot::predicted_against_actual(&test.y, &predicted)?),
        ("residuals", plot::residuals(&test.y, &predicted)?),
        ("lasso-path", plot::lasso_path(&path.alphas, coefs, &train.feature_names, None)?),
    ])
}

fn classification() -> Result<Figures> {
    let (train, test) = datasets::breast_cancer().train_test(HELD_OUT, SEED)?;
    let (x, y) = (&train.x, &train.y);
    let watched = FitOptions::new().eval_set(x, y).eval_set(&test.x, &test.y);
    let boosting = BoostingClassifier::new().fit_with(x, y, watched)?;
    let history = boosting.booster().history();
    let losses = [("training", &history[0].values), ("held out", &history[1].values)];
    let forest = RandomForestClassifier::new().fit(x, y)?;
    let tree = DecisionTreeClassifier::new().max_depth(2).fit(x, y)?;

    let roc = |shares: DMatrix<f64>| metrics::roc_curve(&test.y, shares.column(1).as_slice(), None);
    let curves = [
        ("random forest", roc(forest.predict_proba(&test.x)?)?),
        ("small tree", roc(tree.predict_proba(&test.x)?)?),
    ];
    let accuracies = [
        boosting.score(&test.x, &test.y)?,
        forest.score(&test.x, &test.y)?,
        tree.score(&test.x, &test.y)?,
    ];
    let scores = plot::bars(&["boosting", "random forest", "small tree"], &accuracies, None)?;
    Ok(vec![
        ("loss-curve", plot::loss_curve(&losses)?.x_label("Boosting round").y_label("Log loss")),
        ("roc-curve", plot::roc_curves(&curves)?),
        ("scores", scores.x_label("Accuracy on held-out rows")),
        (
            "importances",
            plot::importances(&train.feature_names, &forest.feature_importances(), None)?,
        ),
    ])
}

fn trees() -> Result<Figures> {
    let iris = datasets::iris();
    let model = DecisionTreeClassifier::new().fit(iris.named()?, &iris.y)?;
    let nodes = model.tree().statistics();
    let tree = TreeDiagram::new(model.tree().structure(), &model.feature_schema())
        .classes(model.classes())
        .samples(&nodes.rows)
        .impurities("gini", &nodes.impurities)
        .figure()?;

    let diabetes = datasets::diabetes();
    let model = DecisionTreeRegressor::new().max_depth(2).fit(diabetes.named()?, &diabetes.y)?;
    let nodes = model.tree().statistics();
    let regression_tree = TreeDiagram::new(model.tree().structure(), &model.feature_schema())
        .samples(&nodes.rows)
        .impurities("variance", &nodes.impurities)
        .figure()?;

    let (train, test) = datasets::digits().train_test(HELD_OUT, SEED)?;
    let predicted = DecisionTreeClassifier::new().fit(&train.x, &train.y)?.predict(&test.x)?;
    let matrix = metrics::ConfusionMatrix::new(&test.y, &predicted, None)?;
    Ok(vec![
        ("tree", tree),
        ("regression-tree", regression_tree.title("Regression tree")),
        ("confusion-matrix", plot::confusion_matrix(&matrix)?),
    ])
}

fn clusters() -> Result<Figures> {
    let iris = datasets::iris();
    let pca = Pca::new().n_components(2).fit(&iris.x)?;
    let draw = |title: &str, labels: &[i32], centres: Option<&DMatrix<f64>>| {
        let figure = plot::clusters(pca.transform(&iris.x)?, labels, centres);
        figure.map(|figure| figure.title(title).x_label("PC1").y_label("PC2"))
    };
    let elbow = KMeans::new().elbow(&iris.x, 1..=8, None)?;
    let kmeans = KMeans::new().n_clusters(3).fit(&iris.x)?;
    let centres = pca.transform(kmeans.cluster_centers())?;
    let curve = Dbscan::new().k_distances(&iris.x)?;
    let dbscan = Dbscan::new().eps(curve.suggested_eps.unwrap_or(0.5)).fit(&iris.x)?;
    Ok(vec![
        ("elbow", plot::elbow(&elbow.n_clusters, &elbow.inertias, elbow.knee)?),
        ("kmeans", draw("K-Means", kmeans.labels(), Some(&centres))?),
        ("k-distances", plot::k_distances(&curve.distances, curve.suggested_eps)?),
        ("dbscan", draw("DBSCAN", dbscan.labels(), None)?),
    ])
}

fn components() -> Result<Figures> {
    let wine = datasets::wine();
    let pca = Pca::new().standardize(true).fit(&wine.x)?;
    let shares = pca.explained_variance_ratio();
    let scores = PcaScores::new(pca.transform(&wine.x)?)?
        .classes(&wine.y)
        .shares(&shares)
        .loadings(pca.components(), &wine.feature_names)?;
    Ok(vec![("scree", plot::scree(&shares)?), ("pca-scores", scores.figure()?)])
}
