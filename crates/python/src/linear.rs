//! The linear models' parameters and fitted attributes.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, ToPyArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use tuidao::AnyModel;
use tuidao::linear_models::*;
use tuidao::prelude::{AnyLabel, split::Split};

use crate::job::Job;
use crate::merged::Cluster;
use crate::model::{Dict, Model, add_functions, dict};
use crate::run::Runner;
use crate::table::{Table, rows_to_array, to_array};

/// The splits that Python has made with a splitter, or was given.
fn splits(job: &Job) -> PyResult<Option<Vec<Split>>> {
    type Indices<'py> = PyReadonlyArray1<'py, usize>;
    let split = |(train, test): &(Indices, Indices)| Split {
        train: train.as_array().to_vec(),
        test: test.as_array().to_vec(),
    };
    let pairs: Option<Vec<(Indices, Indices)>> = job.get("splits")?;
    Ok(pairs.map(|pairs| pairs.iter().map(split).collect()))
}

fn coef_init(job: &Job) -> PyResult<Option<Vec<f64>>> {
    job.get("coef_init")
}

fn weight_type(job: &Job) -> PyResult<Option<WeightType>> {
    crate::settings::value_from_python("weight_type", &job.parameter("weight_type")?)
}

/// Fits on a cluster, or else to one target or several.
macro_rules! regress {
    ($job:ident, $settings:expr) => {{
        let settings = $settings;
        let settings = |monitor| settings.monitor(monitor);
        match (Cluster::of(&$job), $job.several_targets()) {
            (Some(cluster), _) => cluster.regress(settings),
            (None, None) => $job.regress(settings),
            (None, Some(y)) => $job.run(y.as_array(), |input| {
                settings(input.monitor).fit_targets(input.x, input.y, input.weights).map(Model::new)
            }),
        }
    }};
}

#[pyfunction]
fn fit_least_squares(job: Job) -> PyResult<Model> {
    regress!(job, job.settings::<LinearRegression>()?)
}

#[pyfunction]
fn fit_ridge(job: Job) -> PyResult<Model> {
    regress!(job, job.settings::<Ridge>()?)
}

#[pyfunction]
fn fit_lasso(job: Job) -> PyResult<Model> {
    regress!(job, job.settings::<Lasso>()?.coef_init(coef_init(&job)?))
}

#[pyfunction]
fn fit_elastic_net(job: Job) -> PyResult<Model> {
    regress!(job, job.settings::<ElasticNet>()?.coef_init(coef_init(&job)?))
}

#[pyfunction]
fn fit_gradient_descent(job: Job) -> PyResult<Model> {
    let settings: GradientDescentRegressor = job.settings()?;
    job.regress(|monitor| settings.monitor(monitor))
}

#[pyfunction]
fn fit_ridge_cv(job: Job) -> PyResult<Model> {
    let settings = splits(&job)?.into_iter().fold(job.settings()?, RidgeCv::cv);
    job.regress(|monitor| settings.monitor(monitor))
}

#[pyfunction]
fn fit_lasso_cv(job: Job) -> PyResult<Model> {
    let settings = splits(&job)?.into_iter().fold(job.settings()?, LassoCv::cv);
    job.regress(|monitor| settings.monitor(monitor))
}

#[pyfunction]
fn fit_elastic_net_cv(job: Job) -> PyResult<Model> {
    let settings = splits(&job)?.into_iter().fold(job.settings()?, ElasticNetCv::cv);
    job.regress(|monitor| settings.monitor(monitor))
}

#[pyfunction]
#[pyo3(signature = (job, start))]
fn fit_logistic(job: Job, start: Option<&Model>) -> PyResult<Model> {
    let start = start.map(Model::typed::<LogisticModel<AnyLabel>>).transpose()?;
    let settings = start.into_iter().fold(job.settings()?, LogisticRegression::warm_start);
    let settings = |monitor| settings.monitor(monitor);
    match Cluster::of(&job) {
        Some(cluster) => cluster.fit::<AnyLabel, _>(settings),
        None => job.classify(settings),
    }
}

#[pyfunction]
fn fit_logistic_cv(job: Job) -> PyResult<Model> {
    let settings = splits(&job)?.into_iter().fold(job.settings()?, LogisticRegressionCv::cv);
    job.classify(|monitor| settings.monitor(monitor))
}

#[pyfunction]
fn logistic_search<'py>(py: Python<'py>, model: &Model) -> Dict<'py> {
    let search = model.typed::<LogisticModel<AnyLabel>>()?.search();
    let search = search.ok_or_else(|| PyValueError::new_err("the model holds no search for C"))?;
    dict!(py;
        "cs" => search.cs.to_pyarray(py),
        "l1_ratios" => search.l1_ratios.to_pyarray(py),
        "scores" => rows_to_array(py, search.scores.concat(), search.scores[0].len()),
        "best" => search.best,
    )
}

#[pyfunction]
fn elastic_net_path(job: Job<'_>) -> Dict<'_> {
    let settings = job.settings::<ElasticNet>()?.coef_init(coef_init(&job)?);
    let alphas = match job.get::<usize>("alphas") {
        Ok(count) => Alphas::Grid { count, eps: job.get("eps")? },
        Err(_) => Alphas::Given(job.get("alphas")?),
    };
    let path = job.with_target(|input| {
        settings.monitor(input.monitor).path(input.x, input.y, input.weights, alphas)
    })?;
    let fields = regressions(job.py(), &path.models)?;
    fields.set_item("alphas", path.alphas.into_pyarray(job.py())).map(|()| fields)
}

/// The attributes of several regressions, each with a first axis over them.
fn regressions<'py>(py: Python<'py>, models: &[LinearModel]) -> Dict<'py> {
    let outcomes: Vec<Convergence> = models.iter().filter_map(LinearModel::convergence).collect();
    let coef = models.iter().map(LinearModel::coef).collect::<Vec<_>>().concat();
    dict!(py;
        "coef" => rows_to_array(py, coef, models[0].coef().len()),
        "intercept" => PyArray1::from_iter(py, models.iter().map(LinearModel::intercept)),
        "n_iter" => outcomes.iter().map(|outcome| outcome.n_iter).collect::<Vec<_>>(),
        "violation" => PyArray1::from_iter(py, outcomes.iter().map(|outcome| outcome.violation)),
        "converged" => outcomes.iter().all(|outcome| outcome.converged),
        "rank" => models[0].rank(),
        "loss_history" => models[0].loss_history().to_pyarray(py),
    )
}

#[pyfunction]
fn regression_fields<'py>(py: Python<'py>, model: &Model) -> Dict<'py> {
    if let AnyModel::MultiLinear(several) = &model.0 {
        return regressions(py, several.targets());
    }
    let model: &LinearModel = model.typed()?;
    let fields = regressions(py, std::slice::from_ref(model))?;
    if let Some(search) = model.search() {
        fields.update(
            dict!(py;
                "alphas" => search.alphas.to_pyarray(py),
                "losses" => rows_to_array(py, search.losses.concat(), search.losses[0].len()),
                "alpha" => search.alpha(),
                "l1_ratio" => search.l1_ratio(),
                "best_score" => search.best_score,
            )?
            .as_mapping(),
        )?;
    }
    Ok(fields)
}

#[pyfunction]
fn logistic_attributes<'py>(py: Python<'py>, model: &Model) -> Dict<'py> {
    let model: &LogisticModel<AnyLabel> = model.typed()?;
    dict!(py;
        "coef_" => to_array(py, model.coef()),
        "intercept_" => model.intercept().into_pyarray(py),
        "n_iter_" => [model.convergence().n_iter as i64].to_pyarray(py),
        "gradient_norm_" => model.convergence().violation,
        "loss_history_" => model.loss_history().to_pyarray(py),
        "converged_" => model.convergence().converged,
    )
}

#[pyfunction]
fn logistic_scores<'py>(
    py: Python<'py>,
    model: &Model,
    x: Table<'py>,
    runner: Runner<'py>,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    Ok(to_array(
        py,
        model.apply(py, &x, &runner, |model: &LogisticModel<AnyLabel>, x| {
            model.decision_function(x)
        })?,
    ))
}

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

fn summary_fields<'py>(
    py: Python<'py>,
    text: String,
    terms: &[Term],
    [r2, adjusted_r2]: [f64; 2],
) -> Dict<'py> {
    let column = |field: fn(&Term) -> f64| PyArray1::from_iter(py, terms.iter().map(field));
    dict!(py;
        "text" => text,
        "names" => terms.iter().map(|term| &term.name).collect::<Vec<_>>(),
        "coef" => column(|term| term.coef),
        "std_error" => column(|term| term.std_error),
        "statistic" => column(|term| term.statistic),
        "p_value" => column(|term| term.p_value),
        "interval" => rows_to_array(py, terms.iter().flat_map(|term| <[f64; 2]>::from(term.interval)).collect(), 2),
        "r2" => r2,
        "adjusted_r2" => adjusted_r2,
    )
}

#[pyfunction]
fn least_squares_summary(job: Job<'_>) -> PyResult<(Model, Bound<'_, PyDict>)> {
    let settings = job.settings::<LinearRegression>()?;
    let (weight_type, confidence) = (weight_type(&job)?, job.get("confidence")?);
    let summary = job.with_target(|input| {
        settings.monitor(input.monitor).summary_weighted(
            input.x,
            input.y,
            input.weights,
            weight_type,
            confidence,
        )
    })?;
    let fields = summary_fields(
        job.py(),
        summary.to_string(),
        &summary.terms,
        [summary.r2, summary.adjusted_r2],
    )?;
    let model = Model::new(summary.model.clone());
    fields.set_item("residual_std_error", summary.residual_std_error)?;
    fields.set_item("_intervals", Intervals(summary)).map(|()| (model, fields))
}

#[pyfunction]
fn logistic_summary(job: Job<'_>) -> PyResult<(Model, Bound<'_, PyDict>)> {
    let settings = job.settings::<LogisticRegression>()?;
    let (weight_type, confidence) = (weight_type(&job)?, job.get("confidence")?);
    let summary = job.with_labels(|input| {
        settings.monitor(input.monitor).summary_weighted(
            input.x,
            input.y,
            input.weights,
            weight_type,
            confidence,
        )
    })?;
    let mut terms = summary.terms.clone();
    for (class, terms) in
        summary.classes[1..].iter().zip(&mut terms).filter(|_| summary.terms.len() > 1)
    {
        terms.iter_mut().for_each(|term| term.name = format!("{class}: {}", term.name));
    }
    let fields = summary_fields(
        job.py(),
        summary.to_string(),
        &terms.concat(),
        [summary.r2, summary.adjusted_r2],
    )?;
    fields
        .set_item("log_likelihood", summary.log_likelihood)
        .map(|()| (Model::new(summary.model), fields))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Intervals>()?;
    add_functions!(module;
        fit_least_squares, fit_ridge, fit_lasso, fit_elastic_net, fit_gradient_descent,
        fit_ridge_cv, fit_lasso_cv, fit_elastic_net_cv, fit_logistic, fit_logistic_cv, logistic_search,
        elastic_net_path, regression_fields, logistic_attributes, logistic_scores,
        least_squares_summary, logistic_summary,
    )
}
