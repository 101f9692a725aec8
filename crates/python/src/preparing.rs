//! The parameters and fitted attributes of the min-max scaler, the imputer and the encoders.

use numpy::{IntoPyArray, ToPyArray};
use pyo3::prelude::*;
use tuidao::AnyModel;
use tuidao::workflow::{
    Dropped, ImputerModel, MinMaxModel, MinMaxScaler, OneHotEncoder, OneHotModel, OrdinalEncoder,
    OrdinalModel, SimpleImputer, Strategy,
};

use crate::job::{Job, configure};
use crate::model::{Dict, Model, add_functions, dict};
use crate::run::Runner;
use crate::table::Table;

#[pyfunction]
fn fit_min_max(job: Job) -> PyResult<Model> {
    let range: [f64; 2] = job.get("feature_range")?;
    let settings = configure!(job, MinMaxScaler::new().feature_range(range.into()); clip: bool);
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
    let constant = Strategy::Constant(job.get::<Option<f64>>("fill_value")?.unwrap_or(0.0));
    let strategies = [
        ("mean", Strategy::Mean),
        ("median", Strategy::Median),
        ("most_frequent", Strategy::MostFrequent),
        ("constant", constant),
    ];
    let settings = SimpleImputer::new().strategy(job.choice("strategy", &strategies)?);
    let settings = configure!(job, settings; add_indicator: bool);
    job.learn(|monitor| settings.monitor(monitor))
}

#[pyfunction]
fn imputer_attributes<'py>(py: Python<'py>, model: &Model) -> Dict<'py> {
    let imputer: &ImputerModel = model.typed()?;
    dict!(py; "statistics_" => imputer.statistics().to_pyarray(py), "_indicated" => imputer.indicated())
}

#[pyfunction]
fn fit_one_hot(job: Job) -> PyResult<Model> {
    let drop = match job.get::<Option<String>>("drop")? {
        None => Dropped::Nothing,
        Some(_) => {
            job.choice("drop", &[("first", Dropped::First), ("if_binary", Dropped::IfBinary)])?
        }
    };
    let least = job.get::<Option<f64>>("min_frequency")?.unwrap_or(0.0);
    let settings = configure!(job, OneHotEncoder::new().drop(drop).min_frequency(least);
        columns: Vec<usize>, max_categories: Option<usize>,
    );
    job.learn(|monitor| settings.monitor(monitor))
}

#[pyfunction]
fn fit_ordinal(job: Job) -> PyResult<Model> {
    let settings = configure!(job, OrdinalEncoder::new();
        columns: Vec<usize>, unknown_value: Option<f64>, encoded_missing_value: f64,
    );
    let orders: Vec<Vec<String>> = job.get("orders")?;
    let settings =
        orders.iter().enumerate().fold(settings, |settings, (j, order)| settings.order(j, order));
    job.learn(|monitor| settings.monitor(monitor))
}

/// Each column's categories in the order of the encoding, with NaN last; `None` if it has none.
#[pyfunction]
fn encoded_values(model: &Model) -> PyResult<Vec<Option<Vec<f64>>>> {
    let ordinal = model.0.downcast::<OrdinalModel>();
    let categories = match ordinal {
        Some(ordinal) => ordinal.categories(),
        None => model.typed::<OneHotModel>()?.categories(),
    };
    let values = |j| {
        let present =
            ordinal.map_or(categories.values(j).map(Vec::from), |ordinal| ordinal.ranked(j))?;
        Some(present.into_iter().chain(categories.has_gaps(j).then_some(f64::NAN)).collect())
    };
    Ok((0..categories.schema().n_columns()).map(values).collect())
}

#[pyfunction]
fn one_hot_sources(model: &Model) -> PyResult<Vec<(usize, Option<usize>)>> {
    Ok(model.typed::<OneHotModel>()?.sources())
}

#[pyfunction]
fn check_known<'py>(
    py: Python<'py>,
    model: &Model,
    x: Table<'py>,
    runner: Runner<'py>,
) -> PyResult<()> {
    match &model.0 {
        AnyModel::OneHot(_) => {
            model.apply(py, &x, &runner, |own: &OneHotModel, x| own.check_known(x))
        }
        _ => model.apply(py, &x, &runner, |own: &OrdinalModel, x| own.check_known(x)),
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    add_functions!(module;
        fit_min_max, min_max_attributes, fit_imputer, imputer_attributes, fit_one_hot, fit_ordinal,
        encoded_values, one_hot_sources, check_known,
    )
}
