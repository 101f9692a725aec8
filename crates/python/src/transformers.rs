//! The fits and fitted attributes of PCA, the truncated SVD and the scaler.

use numpy::{IntoPyArray, PyArray1, PyArray2, ToPyArray};
use pyo3::prelude::*;
use tuidao::AnyModel;
use tuidao::pca::{Pca, PcaModel, TruncatedSvd, TruncatedSvdModel};
use tuidao::prelude::SparseRows;
use tuidao::workflow::{ScalerModel, StandardScaler};

use crate::job::Job;
use crate::merged::learn_anywhere;
use crate::model::{Dict, Model, add_functions, dict};
use crate::run::{Runner, to_python};
use crate::sparse::{CsrArrays, to_arrays};
use crate::table::{Table, View, to_array};

#[pyfunction]
fn fit_pca(job: Job) -> PyResult<Model> {
    let settings = job.settings::<Pca>()?;
    learn_anywhere(&job, |monitor| settings.monitor(monitor))
}

#[pyfunction]
fn pca_attributes<'py>(py: Python<'py>, model: &Model) -> Dict<'py> {
    let pca: &PcaModel = model.typed()?;
    dict!(py;
        "components_" => to_array(py, pca.components()),
        "correlations_" => to_array(py, pca.correlations()),
        "explained_variance_" => pca.explained_variance().to_pyarray(py),
        "explained_variance_ratio_" => pca.explained_variance_ratio().into_pyarray(py),
        "cumulative_variance_ratio_" => pca.cumulative_variance_ratio().into_pyarray(py),
        "singular_values_" => pca.singular_values().into_pyarray(py),
        "mean_" => pca.mean().to_pyarray(py),
        "scale_" => pca.scales().to_pyarray(py),
        "noise_variance_" => pca.noise_variance(),
        "n_components_" => pca.n_components(),
        "n_samples_" => pca.total_weight(),
    )
}

#[pyfunction]
fn pca_covariance<'py>(py: Python<'py>, model: &Model) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let pca: &PcaModel = model.typed()?;
    Ok(to_array(py, py.detach(|| pca.try_covariance()).map_err(to_python)?))
}

#[pyfunction]
fn pca_reconstruction_errors<'py>(
    py: Python<'py>,
    model: &Model,
    x: Table<'py>,
    runner: Runner<'py>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    Ok(model
        .apply(py, &x, &runner, |pca: &PcaModel, x| pca.reconstruction_errors(x))?
        .into_pyarray(py))
}

/// Each row's log likelihood, and their mean.
#[pyfunction]
fn pca_log_likelihoods<'py>(
    py: Python<'py>,
    model: &Model,
    x: Table<'py>,
    runner: Runner<'py>,
) -> PyResult<(Bound<'py, PyArray1<f64>>, f64)> {
    let each = model.apply(py, &x, &runner, |pca: &PcaModel, x| pca.log_likelihoods(x))?;
    let mean = each.iter().sum::<f64>() / each.len() as f64;
    Ok((each.into_pyarray(py), mean))
}

#[pyfunction]
fn fit_truncated_svd(job: Job) -> PyResult<Model> {
    let settings = job.settings::<TruncatedSvd>()?;
    job.learn(|monitor| settings.monitor(monitor))
}

#[pyfunction]
fn truncated_svd_attributes<'py>(py: Python<'py>, model: &Model) -> Dict<'py> {
    let svd: &TruncatedSvdModel = model.typed()?;
    dict!(py;
        "components_" => to_array(py, svd.components()),
        "explained_variance_" => svd.explained_variance().to_pyarray(py),
        "explained_variance_ratio_" => svd.explained_variance_ratio().into_pyarray(py),
        "singular_values_" => svd.singular_values().to_pyarray(py),
        "_n_features_out" => svd.n_components(),
    )
}

#[pyfunction]
fn fit_scaler(job: Job) -> PyResult<Model> {
    let settings = job.settings::<StandardScaler>()?;
    learn_anywhere(&job, |monitor| settings.monitor(monitor))
}

#[pyfunction]
fn scaler_attributes<'py>(py: Python<'py>, model: &Model) -> Dict<'py> {
    let scaler: &ScalerModel = model.typed()?;
    let weights = scaler.present_weights();
    let has_values = |j: usize| weights.is_none_or(|weights| weights[j] > 0.0);
    let by_column = |values: &[f64]| {
        let shown =
            values.iter().enumerate().map(|(j, &v)| if has_values(j) { v } else { f64::NAN });
        PyArray1::from_iter(py, shown)
    };
    let attributes = dict!(py;
        "mean_" => (scaler.with_mean() || scaler.with_std()).then(|| by_column(scaler.mean())),
        "var_" => scaler.with_std().then(|| by_column(scaler.variances())),
        "scale_" => scaler.with_std().then(|| by_column(scaler.scales())),
        "n_samples_seen_" => scaler.total_weight(),
    )?;
    weights
        .iter()
        .try_for_each(|weights| attributes.set_item("n_samples_seen_", weights.to_pyarray(py)))?;
    Ok(attributes)
}

#[pyfunction]
fn inverse_transform<'py>(
    py: Python<'py>,
    model: &Model,
    x: Table<'py>,
    runner: Runner<'py>,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let x = x.view();
    let restored = runner.run(py, |_| match &model.0 {
        AnyModel::Pca(step) => step.inverse_transform(x),
        AnyModel::TruncatedSvd(step) => step.inverse_transform(x),
        AnyModel::Scaler(step) => step.inverse_transform(x),
        AnyModel::MinMax(step) => step.inverse_transform(x),
        AnyModel::OneHot(step) => step.inverse_transform(x),
        AnyModel::Ordinal(step) => step.inverse_transform(x),
        other => Err(tuidao::Error::input(format!("a {} has no inverse", other.kind()))),
    });
    Ok(to_array(py, restored?))
}

#[pyfunction]
fn sparse_inverse_transform<'py>(
    py: Python<'py>,
    model: &Model,
    x: Table<'py>,
    runner: Runner<'py>,
) -> PyResult<CsrArrays<'py>> {
    let restore =
        |scaler: &ScalerModel, z: View| SparseRows::of(&scaler.inverse_transform_to_matrix(z)?);
    Ok(to_arrays(py, model.apply(py, &x, &runner, restore)?))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    add_functions!(module;
        fit_pca, pca_attributes, pca_covariance, pca_reconstruction_errors, pca_log_likelihoods,
        fit_truncated_svd, truncated_svd_attributes, fit_scaler, scaler_attributes,
        inverse_transform, sparse_inverse_transform,
    )
}
