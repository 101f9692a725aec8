//! The linear models' parameters and fitted attributes.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, ToPyArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use tuidao::AnyModel;
use tuidao::label::AnyLabel;
use tuidao::linear_models::*;
use tuidao::prelude::{Classifier, split::Split};

use crate::job::{Job, configure};
use crate::merged::Cluster;
use crate::model::{Dict, Model, add_functions, dict};
use crate::run::Runner;
use crate::table::{Table, rows_to_array, to_array};

fn ridge(job: &Job) -> PyResult<Ridge> {
    Ok(configure!(job, Ridge::new(); fit_intercept: bool, standardize: bool, positive: bool))
}

fn net(job: &Job) -> PyResult<ElasticNet> {
    Ok(configure!(job, ElasticNet::new();
        fit_intercept: bool, standardize: bool, positive: bool,
        penalty_factors: Option<Vec<f64>>, tol: f64, max_iter: Option<usize>,
    ))
}

fn alphas(job: &Job) -> PyResult<Alphas> {
    match job.get::<usize>("alphas") {
        Ok(count) => Ok(Alphas::Grid { count, eps: job.get("eps")? }),
        Err(_) => job.get("alphas").map(Alphas::Given),
    }
}

/// `cv`, which Python has made `None`, a count, or pairs of row numbers.
fn folds(job: &Job) -> PyResult<Option<Folds>> {
    type Rows<'py> = PyReadonlyArray1<'py, usize>;
    let Ok(splits) = job.get::<Vec<(Rows, Rows)>>("cv") else {
        return Ok(job.get::<Option<usize>>("cv")?.map(Folds::Count));
    };
    let split = |(train, test): &(Rows, Rows)| Split {
        train: train.as_array().to_vec(),
        test: test.as_array().to_vec(),
    };
    Ok(Some(Folds::Given(splits.iter().map(split).collect())))
}

fn logistic(job: &Job) -> PyResult<LogisticRegression> {
    let solver = match (job.get::<String>("solver")?.as_str(), job.get("learning_rate")?) {
        ("gradient-descent", learning_rate) => Solver::GradientDescent { learning_rate },
        (_, None) => Solver::Auto,
        (_, Some(_)) => {
            return Err(PyValueError::new_err("learning_rate needs solver='gradient-descent'"));
        }
    };
    let c = match (job.get::<f64>("C")?, job.get::<Option<f64>>("alpha")?) {
        (c, None) => c,
        (1.0, Some(alpha)) if alpha >= 0.0 => 1.0 / alpha,
        _ => {
            return Err(PyValueError::new_err(
                "alpha must not be negative, nor be set together with C",
            ));
        }
    };
    let settings = LogisticRegression::new().c(c).solver(solver).class_weight(job.class_weight()?);
    Ok(
        configure!(job, settings; l1_ratio: f64, fit_intercept: bool, standardize: bool, tol: f64, max_iter: Option<usize>),
    )
}

/// Fits on a cluster, or else to one target or several.
macro_rules! regress {
    ($job:ident, $settings:expr) => {{
        let settings = $settings;
        let settings = |monitor| settings.monitor(monitor);
        match (Cluster::of(&$job), $job.several_targets()) {
            (Some(cluster), _) => cluster.regress(settings),
            (None, None) => $job.regress(settings),
            (None, Some(y)) => $job.run(y.as_array(), |on| {
                settings(on.monitor).fit_targets(on.x, on.y, on.weights).map(Model::new)
            }),
        }
    }};
}

#[pyfunction]
fn fit_ridge(job: Job) -> PyResult<Model> {
    regress!(job, ridge(&job)?.alpha(job.get("alpha")?))
}

#[pyfunction]
fn fit_elastic_net(job: Job) -> PyResult<Model> {
    regress!(job, configure!(job, net(&job)?; alpha: f64, l1_ratio: f64))
}

#[pyfunction]
fn fit_gradient_descent(job: Job) -> PyResult<Model> {
    let settings = configure!(job, GradientDescentRegressor::new();
        learning_rate: Option<f64>, epochs: Option<usize>, tol: f64, fit_intercept: bool,
    );
    job.regress(|monitor| settings.monitor(monitor))
}

#[pyfunction]
fn fit_ridge_cv(job: Job) -> PyResult<Model> {
    let (ridge, search) = (ridge(&job)?, configure!(job, RidgeCv::new(); alphas: Vec<f64>));
    let search = folds(&job)?.into_iter().fold(search, RidgeCv::cv);
    job.regress(|monitor| search.ridge(ridge.monitor(monitor)))
}

#[pyfunction]
fn fit_elastic_net_cv(job: Job) -> PyResult<Model> {
    let (net, search) = (
        net(&job)?,
        ElasticNetCv::new().alphas(alphas(&job)?).l1_ratios(job.get::<Vec<f64>>("l1_ratio")?),
    );
    let search = folds(&job)?.into_iter().fold(search, ElasticNetCv::cv);
    job.regress(|monitor| search.net(net.monitor(monitor)))
}

#[pyfunction]
fn fit_logistic(job: Job) -> PyResult<Model> {
    let settings = logistic(&job)?;
    let settings = |monitor| settings.monitor(monitor);
    match Cluster::of(&job) {
        Some(cluster) => cluster.fit::<AnyLabel, _>(settings),
        None => job.classify(settings),
    }
}

#[pyfunction]
fn elastic_net_path(job: Job<'_>) -> Dict<'_> {
    let (settings, alphas) = (configure!(job, net(&job)?; l1_ratio: f64), alphas(&job)?);
    let path =
        job.with_target(|on| settings.monitor(on.monitor).path(on.x, on.y, on.weights, alphas))?;
    let fields = regressions(job.py(), &path.models)?;
    fields.set_item("alphas", path.alphas.into_pyarray(job.py())).map(|()| fields)
}

/// The attributes of several regressions, each with a first axis over them.
fn regressions<'py>(py: Python<'py>, models: &[LinearModel]) -> Dict<'py> {
    let proofs: Vec<Convergence> = models.iter().filter_map(LinearModel::convergence).collect();
    let coef = models.iter().map(LinearModel::coef).collect::<Vec<_>>().concat();
    dict!(py;
        "coef" => rows_to_array(py, coef, models[0].coef().len()),
        "intercept" => PyArray1::from_iter(py, models.iter().map(LinearModel::intercept)),
        "n_iter" => proofs.iter().map(|proof| proof.n_iter).collect::<Vec<_>>(),
        "violation" => PyArray1::from_iter(py, proofs.iter().map(|proof| proof.violation)),
        "converged" => proofs.iter().all(|proof| proof.converged),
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
        let mean_loss =
            search.losses[search.best].iter().sum::<f64>() / search.losses[0].len() as f64;
        fields.update(
            dict!(py;
                "alphas" => search.alphas.to_pyarray(py),
                "losses" => rows_to_array(py, search.losses.concat(), search.losses[0].len()),
                "alpha" => search.alpha(),
                "l1_ratio" => search.l1_ratio(),
                "negated_loss" => -mean_loss,
                "r2" => 1.0 - mean_loss,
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
    fn predict<'py>(
        &self,
        py: Python<'py>,
        x: Table<'py>,
        runner: Runner<'py>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let x = x.view();
        let intervals = runner.run(py, |_| self.0.prediction_intervals(x))?;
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
    let settings = configure!(job, LinearRegression::new(); fit_intercept: bool, positive: bool);
    let confidence = job.get("confidence")?;
    let summary = job.with_target(|on| {
        settings.monitor(on.monitor).summary(on.x, on.y, on.weights, confidence)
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
    let (settings, confidence) = (logistic(&job)?, job.get("confidence")?);
    let summary = job.with_labels(|on| {
        settings.monitor(on.monitor).summary(on.x, on.y, on.weights, confidence)
    })?;
    let mut terms = summary.terms.clone();
    for (class, terms) in
        summary.model.classes()[1..].iter().zip(&mut terms).filter(|_| summary.terms.len() > 1)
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
    add_functions!(module;
        fit_ridge, fit_elastic_net, fit_gradient_descent, fit_ridge_cv, fit_elastic_net_cv, fit_logistic,
        elastic_net_path, regression_fields, logistic_attributes, logistic_scores,
        least_squares_summary, logistic_summary,
    )
}
