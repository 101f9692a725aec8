//! The linear models' parameters and fitted attributes.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, ToPyArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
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

/// Declares the fit of a generalised linear model, which may go on from a `start`.
macro_rules! glm_fits {
    ($($name:ident: $settings:ty),+) => {$(
        #[pyfunction]
        fn $name(job: Job, start: Option<&Model>) -> PyResult<Model> {
            let start = start.map(Model::typed).transpose()?;
            let settings = start.into_iter().fold(job.settings()?, <$settings>::warm_start);
            let settings = |monitor| settings.monitor(monitor);
            match Cluster::of(&job) {
                Some(cluster) => cluster.fit::<f64, _>(settings),
                None => job.regress(settings),
            }
        }
    )+};
}

glm_fits!(fit_poisson: PoissonRegressor, fit_gamma: GammaRegressor, fit_tweedie: TweedieRegressor);

#[pyfunction]
fn glm_attributes<'py>(py: Python<'py>, model: &Model) -> Dict<'py> {
    let model: &GlmModel = model.typed()?;
    dict!(py;
        "coef_" => model.coef().to_pyarray(py),
        "intercept_" => model.intercept(),
        "n_iter_" => model.convergence().n_iter,
        "gradient_norm_" => model.convergence().violation,
        "converged_" => model.convergence().converged,
        "_power" => model.family().power,
    )
}

/// The name of each coefficient.
#[pyfunction]
fn term_names(model: &Model) -> PyResult<Vec<String>> {
    Ok(match &model.0 {
        AnyModel::Glm(model) => model.term_names(),
        AnyModel::MultiLinear(several) => several.targets()[0].term_names(),
        AnyModel::Linear(model) => model.term_names(),
        _ => model.typed::<LogisticModel<AnyLabel>>()?.term_names(),
    })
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

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    add_functions!(module;
        fit_least_squares, fit_ridge, fit_lasso, fit_elastic_net, fit_gradient_descent,
        fit_ridge_cv, fit_lasso_cv, fit_elastic_net_cv, fit_logistic, fit_logistic_cv, logistic_search,
        elastic_net_path, regression_fields, logistic_attributes, logistic_scores,
        fit_poisson, fit_gamma, fit_tweedie, glm_attributes, term_names,
    )
}
