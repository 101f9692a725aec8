//! The summaries of linear models, as the fields of Python's `Summary`.

use numpy::{PyArray1, PyArray2, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use tuidao::linear_models::*;

use crate::job::Job;
use crate::model::{Dict, Model, add_functions, dict};
use crate::run::Runner;
use crate::settings::value_from_python;
use crate::table::{Table, rows_to_array};

type Summarised<'py> = PyResult<(Model, Bound<'py, PyDict>)>;

/// What prediction intervals need of a least-squares summary.
#[pyclass(frozen, module = "tuidao._tuidao")]
struct Intervals(LeastSquaresSummary);

#[pymethods]
impl Intervals {
    #[pyo3(signature = (x, runner, weights))]
    fn predict<'py>(
        &self,
        py: Python<'py>,
        x: Table<'py>,
        runner: Runner<'py>,
        weights: Option<PyReadonlyArray1<'py, f64>>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let (x, weights) = (x.view(), weights.as_ref().map(|w| w.as_slice()).transpose()?);
        let intervals = runner.run(py, |_| self.0.prediction_intervals_weighted(x, weights))?;
        Ok(rows_to_array(py, intervals.into_iter().flat_map(<[f64; 2]>::from).collect(), 2))
    }
}

fn options(job: &Job) -> PyResult<SummaryOptions> {
    let weight_type: Option<WeightType> =
        value_from_python("weight_type", &job.parameter("weight_type")?)?;
    let cov_type: Option<CovType> = value_from_python("cov_type", &job.parameter("cov_type")?)?;
    Ok(SummaryOptions::new()
        .confidence(job.get("confidence")?)
        .weight_type(weight_type)
        .cov_type(cov_type))
}

fn term_fields<'py>(py: Python<'py>, table: SummaryTable, terms: &[Term]) -> Dict<'py> {
    let column = |field: fn(&Term) -> f64| PyArray1::from_iter(py, terms.iter().map(field));
    let intervals = terms.iter().flat_map(|term| <[f64; 2]>::from(term.interval)).collect();
    dict!(py;
        "text" => table.to_string(),
        "_table" => (table.heading, table.header, table.sections),
        "names" => terms.iter().map(|term| &term.name).collect::<Vec<_>>(),
        "coef" => column(|term| term.coef),
        "std_error" => column(|term| term.std_error),
        "statistic" => column(|term| term.statistic),
        "p_value" => column(|term| term.p_value),
        "interval" => rows_to_array(py, intervals, 2),
    )
}

/// The fields that every summary has, and its `own`.
macro_rules! fields {
    ($py:expr, $summary:ident, $terms:expr $(, $own:ident)*) => {{
        let fields = term_fields($py, $summary.table(), $terms)?;
        fields.set_item("r2", $summary.r2)?;
        fields.set_item("adjusted_r2", $summary.adjusted_r2)?;
        fields.set_item("deviance", $summary.deviance)?;
        fields.set_item("dispersion", $summary.dispersion)?;
        fields.set_item("log_likelihood", $summary.log_likelihood)?;
        fields.set_item("aic", $summary.aic)?;
        $(fields.set_item(stringify!($own), $summary.$own)?;)*
        fields
    }};
}

#[pyfunction]
fn least_squares_summary(job: Job<'_>) -> Summarised<'_> {
    let (settings, options) = (job.settings::<LinearRegression>()?, options(&job)?);
    let summary = job.with_target(|input| {
        settings.monitor(input.monitor.clone()).summary_with(&input.data()?, options)
    })?;
    let fields = fields!(job.py(), summary, &summary.terms, residual_std_error);
    let model = Model::new(summary.model.clone());
    fields.set_item("_intervals", Intervals(summary)).map(|()| (model, fields))
}

#[pyfunction]
fn logistic_summary(job: Job<'_>) -> Summarised<'_> {
    let (settings, options) = (job.settings::<LogisticRegression>()?, options(&job)?);
    let summary = job.with_labels(|input| {
        settings.monitor(input.monitor.clone()).summary_with(&input.data()?, options)
    })?;
    let mut terms = summary.terms.clone();
    for (class, terms) in
        summary.classes[1..].iter().zip(&mut terms).filter(|_| summary.terms.len() > 1)
    {
        terms.iter_mut().for_each(|term| term.name = format!("{class}: {}", term.name));
    }
    let fields = fields!(job.py(), summary, &terms.concat());
    Ok((Model::new(summary.model), fields))
}

macro_rules! glm_summaries {
    ($($name:ident: $settings:ty),+) => {$(
        #[pyfunction]
        fn $name(job: Job<'_>) -> Summarised<'_> {
            let (settings, options) = (job.settings::<$settings>()?, options(&job)?);
            let summary = job.with_target(|input| {
                settings.monitor(input.monitor.clone()).summary_with(&input.data()?, options)
            })?;
            let fields =
                fields!(job.py(), summary, &summary.terms, null_deviance, pearson_dispersion);
            Ok((Model::new(summary.model), fields))
        }
    )+};
}

glm_summaries!(
    poisson_summary: PoissonRegressor,
    gamma_summary: GammaRegressor,
    tweedie_summary: TweedieRegressor
);

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Intervals>()?;
    add_functions!(module;
        least_squares_summary, logistic_summary, poisson_summary, gamma_summary, tweedie_summary,
    )
}
