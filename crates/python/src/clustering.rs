//! The parameters and fitted attributes of K-Means and DBSCAN, and the aids to choosing them.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, ToPyArray};
use pyo3::prelude::*;
use tuidao::clustering::{
    self, Dbscan, DbscanModel, Init, KMeans, KMeansModel, Metric, MiniBatchKMeans,
};
use tuidao::prelude::{AsMatrix, Clusterer};

use crate::job::{Job, configure};
use crate::merged::learn_anywhere;
use crate::model::{Dict, Model, add_functions, dict};
use crate::run::{Runner, to_python};
use crate::table::{Table, View, rows_to_array, to_array};

fn init(job: &Job) -> PyResult<Init> {
    match job.get::<PyReadonlyArray2<f64>>("init") {
        Ok(centres) => Ok(centres.as_array().as_matrix().map_err(to_python)?.to_dmatrix().into()),
        Err(_) => {
            job.choice("init", &[("k-means++", Init::KMeansPlusPlus), ("random", Init::Random)])
        }
    }
}

fn kmeans(job: &Job) -> PyResult<KMeans> {
    Ok(configure!(job, KMeans::new().init(init(job)?);
        n_clusters: usize, n_init: usize, n_local_trials: Option<usize>, search: bool,
        max_iter: Option<usize>, tol: Option<f64>, seed: u64,
    ))
}

fn mini_batch(job: &Job) -> PyResult<MiniBatchKMeans> {
    Ok(configure!(job, MiniBatchKMeans::new().init(init(job)?);
        n_clusters: usize, n_init: usize, search: bool, batch_size: usize, init_size: Option<usize>,
        max_iter: Option<usize>, tol: f64, max_no_improvement: Option<usize>,
        reassignment_ratio: f64, seed: u64,
    ))
}

#[pyfunction]
fn fit_kmeans(job: Job) -> PyResult<Model> {
    let settings = kmeans(&job)?;
    learn_anywhere(&job, |monitor| settings.monitor(monitor))
}

#[pyfunction]
fn fit_mini_batch(job: Job) -> PyResult<Model> {
    let settings = mini_batch(&job)?;
    job.learn(|monitor| settings.monitor(monitor))
}

#[pyfunction]
fn update_mini_batch(job: Job, model: Option<&Model>) -> PyResult<Model> {
    let (settings, model) = (mini_batch(&job)?, model.map(Model::typed).transpose()?);
    job.run((), |on| {
        settings.monitor(on.monitor).partial_fit(model, on.x, on.weights).map(Model::new)
    })
}

#[pyfunction]
fn kmeans_attributes<'py>(py: Python<'py>, model: &Model) -> Dict<'py> {
    let kmeans: &KMeansModel = model.typed()?;
    let centres = kmeans.cluster_centers();
    dict!(py;
        "cluster_centers_" => rows_to_array(py, centres.transpose().data.into(), centres.ncols()),
        "cluster_weights_" => kmeans.cluster_weights().to_pyarray(py),
        "labels_" => kmeans.labels().to_pyarray(py),
        "inertia_" => kmeans.inertia(),
        "n_iter_" => kmeans.n_iter(),
        "n_steps_" => kmeans.n_steps(),
        "converged_" => kmeans.converged(),
        "_n_features_out" => kmeans.n_clusters(),
    )
}

#[pyfunction]
fn kmeans_distances<'py>(
    py: Python<'py>,
    model: &Model,
    x: Table<'py>,
    runner: Runner<'py>,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let distances = |kmeans: &KMeansModel, x: View| kmeans.distances(&x.as_matrix()?);
    let k = model.typed::<KMeansModel>()?.n_clusters();
    Ok(rows_to_array(py, model.apply(py, &x, &runner, distances)?, k))
}

/// Minus the inertia, so that higher is better.
#[pyfunction]
fn kmeans_score(
    py: Python,
    model: &Model,
    x: Table,
    runner: Runner,
    weights: Option<PyReadonlyArray1<f64>>,
) -> PyResult<f64> {
    let weights = weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
    Ok(-model.apply(py, &x, &runner, |kmeans: &KMeansModel, x| kmeans.inertia_of(x, weights))?)
}

#[pyfunction]
fn kmeans_seed_rows(job: Job) -> PyResult<Vec<usize>> {
    let settings = kmeans(&job)?;
    job.run((), |on| settings.monitor(on.monitor).seed_rows(on.x, on.weights))
}

#[pyfunction]
fn kmeans_elbow(job: Job<'_>) -> Dict<'_> {
    let (py, settings, ks) = (job.py(), kmeans(&job)?, job.get::<Vec<usize>>("each n_clusters")?);
    let elbow = job.run((), |on| settings.monitor(on.monitor).elbow(on.x, ks, on.weights))?;
    dict!(py;
        "n_clusters" => elbow.n_clusters,
        "inertias" => elbow.inertias.into_pyarray(py),
        "knee" => elbow.knee,
    )
}

fn dbscan(job: &Job) -> PyResult<Dbscan> {
    let metrics = [
        ("euclidean", Metric::Euclidean),
        ("manhattan", Metric::Manhattan),
        ("cosine", Metric::Cosine),
        ("haversine", Metric::Haversine),
    ];
    let settings = Dbscan::new().metric(job.choice("metric", &metrics)?);
    Ok(configure!(job, settings; eps: f64, min_samples: usize))
}

#[pyfunction]
fn fit_dbscan(job: Job) -> PyResult<Model> {
    let settings = dbscan(&job)?;
    job.learn(|monitor| settings.monitor(monitor))
}

#[pyfunction]
fn dbscan_attributes<'py>(py: Python<'py>, model: &Model) -> Dict<'py> {
    let dbscan: &DbscanModel = model.typed()?;
    let core_rows = dbscan.core_sample_indices().iter().map(|&row| row as isize);
    dict!(py;
        "labels_" => dbscan.labels().to_pyarray(py),
        "core_sample_indices_" => PyArray1::from_iter(py, core_rows),
        "components_" => to_array(py, dbscan.components()),
        "n_clusters_" => dbscan.n_clusters(),
    )
}

#[pyfunction]
fn dbscan_k_distances(job: Job<'_>) -> Dict<'_> {
    let (py, settings) = (job.py(), dbscan(&job)?);
    let curve = job.run((), |on| settings.monitor(on.monitor).k_distances(on.x))?;
    dict!(py; "distances" => curve.distances.into_pyarray(py), "suggested_eps" => curve.suggested_eps)
}

/// The score `name` of a clustering: one value, or for "silhouettes" one for each row.
#[pyfunction]
fn clustering_score<'py>(
    py: Python<'py>,
    name: &str,
    x: Table<'py>,
    labels: PyReadonlyArray1<'py, i32>,
    runner: Runner<'py>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (x, labels) = (x.view(), labels.as_slice()?);
    let values = runner.run(py, |monitor| match name {
        "silhouette" => Ok(vec![clustering::silhouette(x, labels, &monitor)?]),
        "calinski-harabasz" => Ok(vec![clustering::calinski_harabasz(x, labels)?]),
        "davies-bouldin" => Ok(vec![clustering::davies_bouldin(x, labels)?]),
        _ => clustering::silhouette_samples(x, labels, &monitor),
    });
    Ok(values?.into_pyarray(py))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    add_functions!(module;
        fit_kmeans, fit_mini_batch, update_mini_batch, kmeans_attributes, kmeans_distances,
        kmeans_score, kmeans_seed_rows, kmeans_elbow, fit_dbscan, dbscan_attributes,
        dbscan_k_distances, clustering_score,
    )
}
