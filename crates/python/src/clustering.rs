//! The fits and fitted attributes of K-Means and DBSCAN, and the aids to choosing them.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, ToPyArray};
use pyo3::prelude::*;
use tuidao::clustering::{self, Dbscan, DbscanModel, KMeans, KMeansModel, MiniBatchKMeans};
use tuidao::prelude::{AsMatrix, Clusterer, Model as _};
use tuidao_core::memory;

use crate::job::Job;
use crate::merged::learn_anywhere;
use crate::model::{Dict, Model, add_functions, dict};
use crate::run::{Runner, to_python};
use crate::table::{Table, View, rows_to_array, to_array};

#[pyfunction]
fn fit_kmeans(job: Job) -> PyResult<Model> {
    let settings = job.settings::<KMeans>()?;
    learn_anywhere(&job, |monitor| settings.monitor(monitor))
}

#[pyfunction]
fn fit_mini_batch(job: Job) -> PyResult<Model> {
    let settings = job.settings::<MiniBatchKMeans>()?;
    job.learn(|monitor| settings.monitor(monitor))
}

#[pyfunction]
fn update_mini_batch(job: Job, model: Option<&Model>) -> PyResult<Model> {
    let (settings, model) =
        (job.settings::<MiniBatchKMeans>()?, model.map(Model::typed).transpose()?);
    job.run((), |input| {
        settings.monitor(input.monitor).partial_fit(model, input.x, input.weights).map(Model::new)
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
    let distances =
        |kmeans: &KMeansModel, x: View| kmeans.distances(&x.as_matrix_like(kmeans.schema())?);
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
    let settings = job.settings::<KMeans>()?;
    job.run((), |input| settings.monitor(input.monitor).seed_rows(input.x, input.weights))
}

#[pyfunction]
fn kmeans_elbow(job: Job<'_>) -> Dict<'_> {
    let (py, settings, ks) = (job.py(), job.settings::<KMeans>()?, job.get::<Vec<usize>>("ks")?);
    let elbow =
        job.run((), |input| settings.monitor(input.monitor).elbow(input.x, ks, input.weights))?;
    dict!(py;
        "n_clusters" => elbow.n_clusters,
        "inertias" => elbow.inertias.into_pyarray(py),
        "knee" => elbow.knee,
    )
}

#[pyfunction]
fn fit_dbscan(job: Job) -> PyResult<Model> {
    let settings = job.settings::<Dbscan>()?;
    job.learn(|monitor| settings.monitor(monitor))
}

#[pyfunction]
fn dbscan_attributes<'py>(py: Python<'py>, model: &Model) -> Dict<'py> {
    let dbscan: &DbscanModel = model.typed()?;
    // Each attribute is copied once on its way to NumPy, and `components_` perhaps twice.
    let cells =
        2 * dbscan.core_sample_indices().len() * (dbscan.n_features() + 1) + dbscan.labels().len();
    memory::ensure(cells * size_of::<f64>()).map_err(to_python)?;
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
    let (py, settings) = (job.py(), job.settings::<Dbscan>()?);
    let curve = job.run((), |input| settings.monitor(input.monitor).k_distances(input.x))?;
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
        "calinski-harabasz" => Ok(vec![clustering::calinski_harabasz_finite(x, labels)?]),
        "davies-bouldin" => Ok(vec![clustering::davies_bouldin_finite(x, labels)?]),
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
