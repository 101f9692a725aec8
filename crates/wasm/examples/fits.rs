//! Fits a model of each family, for the test that WebAssembly gives the native results.
//!
//! Run natively, it prints the rows, and each model's file and outputs, as JSON. As a WebAssembly module, it
//! exports the same text through `report`.

use serde_json::{Value, json};
use tuidao_boosting::{BoostingClassifier, BoostingRegressor};
use tuidao_clustering::{Dbscan, KMeans};
use tuidao_core::Result;
use tuidao_core::prelude::*;
use tuidao_core::random::hash;
use tuidao_linear_models::{Lasso, LinearRegression, LogisticRegression};
use tuidao_models::AnyPipeline;
use tuidao_pca::Pca;
use tuidao_trees::{DecisionTreeRegressor, RandomForestClassifier};
use tuidao_workflow::{Pipeline, StandardScaler};

const N_ROWS: u64 = 600;
const N_COLUMNS: u64 = 5;

/// Three clouds of points, made without `exp` or `ln`, whose last bits differ between targets.
fn rows() -> Vec<Vec<f64>> {
    let noise = |i, j| (hash(7, &[i, j]) >> 11) as f64 / (1u64 << 53) as f64;
    let cell = |i, j| 3.0 * noise(i, j) + if j == i % 3 { 2.5 } else { 0.0 };
    (0..N_ROWS).map(|i| (0..N_COLUMNS).map(|j| cell(i, j)).collect()).collect()
}

fn fits() -> Result<Value> {
    let x = rows();
    let y = Vec::from_iter(x.iter().map(|row| row[0] * row[1] - 2.0 * row[2] + row[4]));
    let classes = Vec::from_iter(["a", "b", "c"].into_iter().cycle().take(x.len()));
    let pipeline = Pipeline::new(StandardScaler::new(), Lasso::new().alpha(0.1));
    let files = [
        ("least squares", LinearRegression::new().fit(&x, &y)?.to_bytes()?),
        ("logistic regression", LogisticRegression::new().fit(&x, &classes)?.to_bytes()?),
        ("scaler and lasso", pipeline.fit(&x, &y)?.to_bytes()?),
        ("tree", DecisionTreeRegressor::new().max_depth(6).fit(&x, &y)?.to_bytes()?),
        ("forest", RandomForestClassifier::new().seed(1).fit(&x, &classes)?.to_bytes()?),
        ("default booster", BoostingRegressor::new().fit(&x, &y)?.to_bytes()?),
        ("booster", BoostingClassifier::new().n_estimators(20).fit(&x, &classes)?.to_bytes()?),
        ("K-Means", KMeans::new().n_clusters(3).seed(1).fit(&x)?.to_bytes()?),
        ("DBSCAN", Dbscan::new().eps(0.9).fit(&x)?.to_bytes()?),
        ("PCA", Pca::new().n_components(3).fit(&x)?.to_bytes()?),
    ];
    let mut models = Vec::new();
    for (name, file) in files {
        let outputs = AnyPipeline::from_bytes(&file)?.outputs(&x)?;
        models.push(json!({ "name": name, "file": file, "outputs": outputs }));
    }
    Ok(json!({ "rows": x, "models": models }))
}

/// The address of the report, which ends in a zero byte.
#[expect(unsafe_code, reason = "no other symbol of the module has this name")]
#[unsafe(no_mangle)]
pub extern "C" fn report() -> *const u8 {
    let report = fits().unwrap_or_else(|error| json!({ "error": error.to_string() }));
    format!("{report}\0").leak().as_ptr()
}

fn main() -> Result<()> {
    println!("{}", fits()?);
    Ok(())
}
