//! The fits and fitted attributes of the min-max scaler, the imputer and the encoders.

use std::collections::HashMap;

use numpy::{IntoPyArray, PyArray2, PyReadonlyArray1, ToPyArray};
use pyo3::prelude::*;
use tuidao::prelude::split::Split;
use tuidao::prelude::{
    AsMatrix, DMatrix, Fit, FitStep, FitUnsupervised, Matrix, Monitor, TrainingData,
};
use tuidao::workflow::{
    HandleUnknown, ImputerModel, MinMaxModel, MinMaxScaler, OneHotEncoder, OneHotModel,
    OrdinalEncoder, SimpleImputer, TargetEncoder, TargetEncoderModel,
};
use tuidao::{AnyModel, Result};

use crate::job::Job;
use crate::model::{Dict, Model, add_functions, dict, to_objects};
use crate::run::{Runner, to_python};
use crate::table::{Table, to_array};

#[pyfunction]
fn fit_min_max(job: Job) -> PyResult<Model> {
    let settings = job.settings::<MinMaxScaler>()?;
    job.learn(|monitor| settings.monitor(monitor))
}

#[pyfunction]
fn min_max_attributes<'py>(py: Python<'py>, model: &Model) -> Dict<'py> {
    let scaler: &MinMaxModel = model.typed()?;
    let (min, max) = (scaler.data_min(), scaler.data_max());
    let (factors, offsets) = scaler.factors_and_offsets();
    dict!(py;
        "data_min_" => min.to_pyarray(py),
        "data_max_" => max.to_pyarray(py),
        "data_range_" => max.iter().zip(min).map(|(max, min)| max - min).collect::<Vec<_>>().into_pyarray(py),
        "scale_" => factors.into_pyarray(py),
        "min_" => offsets.into_pyarray(py),
    )
}

#[pyfunction]
fn fit_imputer(job: Job) -> PyResult<Model> {
    let settings = job.settings::<SimpleImputer>()?;
    job.learn(|monitor| settings.monitor(monitor))
}

#[pyfunction]
fn imputer_attributes<'py>(py: Python<'py>, model: &Model) -> Dict<'py> {
    let imputer: &ImputerModel = model.typed()?;
    dict!(py; "statistics_" => imputer.statistics().to_pyarray(py), "_indicated" => imputer.indicated(), "_dropped" => imputer.dropped())
}

/// An encoder, and for each column the first row of each category; `None` if no row has it.
type FittedEncoder = (Model, Vec<Vec<Option<usize>>>);

/// That, and its training rows in encoded form if they were asked for.
type WithEncoded<'py> = (FittedEncoder, Option<Bound<'py, PyArray2<f64>>>);

#[pyfunction]
fn fit_one_hot(job: Job<'_>) -> PyResult<WithEncoded<'_>> {
    let settings = job.settings::<OneHotEncoder>()?;
    fit_encoder(&job, |monitor| settings.monitor(monitor))
}

#[pyfunction]
fn fit_ordinal(job: Job<'_>) -> PyResult<WithEncoded<'_>> {
    let settings = job.settings::<OrdinalEncoder>()?;
    fit_encoder(&job, |monitor| settings.monitor(monitor))
}

fn fit_encoder<'py, S: FitUnsupervised<Model: Into<AnyModel>>>(
    job: &Job<'py>,
    settings: impl FnOnce(Monitor) -> S + Send,
) -> PyResult<WithEncoded<'py>> {
    let fitted = job.run((), |input| {
        let x = input.x.as_matrix()?;
        let model = Model::new(settings(input.monitor).fit_weighted(&x, input.weights)?);
        let rows = first_rows(&model, &x);
        Ok((model, rows))
    })?;
    // Reading Python's objects is most of the work, and they have been read.
    let encode = || fitted.0.outputs_of_table(job.py(), &job.x, &job.runner);
    let encoded = job.get::<bool>("transforms")?.then(encode).transpose()?;
    Ok((fitted, encoded))
}

fn first_rows(model: &Model, x: &Matrix) -> Vec<Vec<Option<usize>>> {
    let of_column = |(j, values): (usize, Option<Vec<f64>>)| {
        let key = |value: f64| (!value.is_nan()).then(|| (value + 0.0).to_bits());
        let mut sought: HashMap<_, _> = values.into_iter().flatten().map(key).zip(0..).collect();
        let mut rows = vec![None; sought.len()];
        for row in 0..x.nrows() {
            if sought.is_empty() {
                break;
            }
            sought.remove(&key(x.get(row, j))).into_iter().for_each(|k: usize| rows[k] = Some(row));
        }
        rows
    };
    encoded_values(model).into_iter().enumerate().map(of_column).collect()
}

type Rows<'py> = PyReadonlyArray1<'py, usize>;

/// A target encoder and, if `folds` of training and test rows are given, the cross-fitted rows.
#[pyfunction]
fn fit_target_encoder<'py>(
    job: Job<'py>,
    folds: Option<Vec<[Rows; 2]>>,
) -> PyResult<WithEncoded<'py>> {
    fn fit<Y, S>(settings: S, data: &TrainingData<Y>, transforms: bool) -> Result<Encoded>
    where
        S: Fit<Y, Model = TargetEncoderModel> + FitStep<Y, Transformer = TargetEncoderModel>,
    {
        let (encoder, z) = match transforms {
            true => settings.fit_transform(data).map(|(encoder, z)| (encoder, Some(z)))?,
            false => (settings.fit_data(data)?, None),
        };
        let (model, z) = (Model::new(encoder), z.map(|z| z.try_to_dmatrix()).transpose()?);
        let rows = first_rows(&model, data.x());
        Ok(((model, rows), z))
    }
    type Encoded = (FittedEncoder, Option<DMatrix<f64>>);

    let split = |[train, test]: [Rows; 2]| Split {
        train: train.as_array().to_vec(),
        test: test.as_array().to_vec(),
    };
    let (transforms, splits) =
        (folds.is_some(), folds.map(|all| all.into_iter().map(split).collect()));
    let settings = job.settings::<TargetEncoder>()?.splits(splits);
    let (fitted, z) = match job.classes()? {
        None => job.with_target(|input| {
            fit(settings.monitor(input.monitor.clone()), &input.data()?, transforms)
        }),
        Some(_) => job.with_labels(|input| {
            fit(settings.monitor(input.monitor.clone()).for_classes(), &input.data()?, transforms)
        }),
    }?;
    Ok((fitted, z.map(|z| to_array(job.py(), z))))
}

/// The labels, and for each column a row of outputs for each category and last for an unseen one.
#[pyfunction]
fn target_encodings<'py>(py: Python<'py>, model: &Model) -> Dict<'py> {
    let encoder: &TargetEncoderModel = model.typed()?;
    let table = |j| Vec::from_iter(encoder.encodings(j).flatten().copied()).into_pyarray(py);
    dict!(py;
        "labels" => to_objects(py, encoder.labels())?,
        "tables" => Vec::from_iter((0..model.0.schema().n_columns()).map(table)),
    )
}

/// Each column's categories in the order of the encoding, with NaN last; `None` if it has none.
#[pyfunction]
fn encoded_values(model: &Model) -> Vec<Option<Vec<f64>>> {
    let values = |j| {
        let (categories, present) = match &model.0 {
            AnyModel::Ordinal(encoder) => (encoder.categories(), encoder.ranked(j)?),
            AnyModel::OneHot(encoder) => {
                (encoder.categories(), encoder.categories().values(j)?.into())
            }
            AnyModel::TargetEncoder(encoder) => {
                (encoder.categories(), encoder.categories().values(j)?.into())
            }
            _ => return None,
        };
        Some(present.into_iter().chain(categories.has_gaps(j).then_some(f64::NAN)).collect())
    };
    (0..model.0.schema().n_columns()).map(values).collect()
}

#[pyfunction]
fn one_hot_sources(model: &Model) -> PyResult<Vec<(usize, Option<usize>)>> {
    Ok(model.typed::<OneHotModel>()?.sources())
}

/// The encoder under another `handle_unknown`, or `None` if it needs no change.
///
/// An encoder from format 1 has only ever told an error from its one other treatment.
#[pyfunction]
fn with_handle_unknown(model: &Model, handle_unknown: Bound<PyAny>) -> PyResult<Option<Model>> {
    let wanted: HandleUnknown = pythonize::depythonize(&handle_unknown)?;
    let is_old = model.0.saved_settings().estimator().is_none() && wanted != HandleUnknown::Error;
    let changed = match &model.0 {
        AnyModel::OneHot(encoder) if encoder.handle_unknown() != wanted && !is_old => {
            encoder.clone().with_handle_unknown(wanted).map(Model::new)
        }
        AnyModel::Ordinal(encoder) if encoder.handle_unknown() != wanted && !is_old => {
            encoder.clone().with_handle_unknown(wanted).map(Model::new)
        }
        _ => return Ok(None),
    };
    changed.map(Some).map_err(to_python)
}

/// What is wrong with the first category of `x` that a one-hot encoder has not seen, if there is one.
#[pyfunction]
fn first_unknown<'py>(
    py: Python<'py>,
    model: &Model,
    x: Table<'py>,
    runner: Runner<'py>,
) -> PyResult<Option<String>> {
    model.apply(py, &x, &runner, |encoder: &OneHotModel, x| {
        Ok(encoder.check_known(x).err().map(|why| why.to_string()))
    })
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    add_functions!(module;
        fit_min_max, min_max_attributes, fit_imputer, imputer_attributes, fit_one_hot, fit_ordinal,
        fit_target_encoder, target_encodings, encoded_values, one_hot_sources, with_handle_unknown, first_unknown,
    )
}
