//! The parameters, fitted attributes and methods of trees and forests.

use numpy::ndarray::Array3;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray3};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use tuidao::Result;
use tuidao::label::AnyLabel;
use tuidao::prelude::{ClassWeight, Fit};
use tuidao::trees::*;

use crate::job::{Job, configure};
use crate::model::{Dict, Model, add_functions, dict};
use crate::run::Runner;
use crate::table::{Table, View, rows_to_array, to_array};

type Indices<'py> = Bound<'py, PyArray1<isize>>;

/// An integer is a count, and a float a share.
fn count_or_share<T: From<usize> + From<f64>>(job: &Job, name: &str) -> PyResult<T> {
    job.get::<usize>(name).map(T::from).or_else(|_| job.get::<f64>(name).map(T::from))
}

fn max_features(job: &Job) -> PyResult<MaxFeatures> {
    let words = [("sqrt", MaxFeatures::Sqrt), ("log2", MaxFeatures::Log2)];
    match job.get::<Option<String>>("max_features") {
        Ok(None) => Ok(MaxFeatures::All),
        Ok(Some(_)) => job.choice("max_features", &words),
        Err(_) => count_or_share(job, "max_features"),
    }
}

fn criterion(job: &Job) -> PyResult<Criterion> {
    use Criterion::{Entropy, Gini};
    job.choice("criterion", &[("gini", Gini), ("entropy", Entropy), ("log_loss", Entropy)])
}

/// Applies the controls on growth, which trees and forests share.
macro_rules! growth {
    ($job:expr, $settings:expr) => {
        configure!($job, $settings;
            max_depth: Option<usize>, max_leaf_nodes: Option<usize>, min_weight_fraction_leaf: f64,
            min_impurity_decrease: f64, ccp_alpha: f64, seed: u64,
        )
        .min_samples_split(count_or_share::<Rows>($job, "min_samples_split")?)
        .min_samples_leaf(count_or_share::<Rows>($job, "min_samples_leaf")?)
        .max_features(max_features($job)?)
    };
}

fn tree<Task: Default>(job: &Job) -> PyResult<DecisionTree<Task>> {
    let splitter =
        job.choice("splitter", &[("best", Splitter::Best), ("random", Splitter::Random)]);
    Ok(configure!(job, growth!(job, DecisionTree::new()); ccp_cv: Option<usize>)
        .splitter(splitter?))
}

fn forest<Task, const EXTRA: bool>(job: &Job) -> PyResult<Forest<Task, EXTRA>>
where
    Forest<Task, EXTRA>: Default,
{
    let settings = configure!(job, growth!(job, Forest::new());
        n_estimators: usize, first_tree: usize, bootstrap: bool, oob_score: bool,
    );
    Ok(match job.get::<Option<f64>>("max_samples")? {
        None => settings,
        Some(_) => settings.max_samples(count_or_share::<Rows>(job, "max_samples")?),
    })
}

#[pyfunction]
fn fit_tree_classifier(job: Job) -> PyResult<Model> {
    let settings = tree(&job)?.criterion(criterion(&job)?).class_weight(job.class_weight()?);
    job.classify(|monitor| settings.monitor(monitor))
}

#[pyfunction]
fn fit_tree_regressor(job: Job) -> PyResult<Model> {
    let settings = tree::<Regression>(&job)?;
    job.regress(|monitor| settings.monitor(monitor))
}

/// The forest of `parts`, which are one or more.
fn joined<T: Target>(parts: &[&ForestModel<T>]) -> Result<ForestModel<T>> {
    parts[1..].iter().try_fold(parts[0].clone(), |all, &part| all.join(part.clone()))
}

/// Fits a forest to the rows that `job.with` gives or, if its `parts` are already grown, joins them.
macro_rules! fit_or_join {
    ($job:ident.$with:ident, $settings:expr, $parts:expr) => {{
        let (settings, scored) = ($settings, $job.get("oob_score")?);
        let parts = $parts.iter().map(|part| part.typed()).collect::<PyResult<Vec<_>>>()?;
        $job.$with(|on| {
            let settings = settings.monitor(on.monitor);
            match (parts.len(), scored) {
                (0, _) => settings.fit_weighted(on.x, on.y, on.weights),
                (_, true) => settings.score_out_of_bag(joined(&parts)?, on.x, on.y, on.weights),
                (_, false) => joined(&parts),
            }
            .map(Model::new)
        })
    }};
}

#[pyfunction]
fn fit_forest_classifier(job: Job, extra: bool, parts: Vec<PyRef<Model>>) -> PyResult<Model> {
    fn fit<const EXTRA: bool>(job: &Job, parts: &[PyRef<Model>]) -> PyResult<Model> {
        let by_tree = job.get::<String>("class_weight").is_ok_and(|w| w == "balanced_subsample");
        let weights = if by_tree { ClassWeight::Uniform } else { job.class_weight()? };
        let settings = forest::<_, EXTRA>(job)?.criterion(criterion(job)?).class_weight(weights);
        fit_or_join!(job.with_labels, settings.balanced_subsample(by_tree), parts)
    }
    if extra { fit::<true>(&job, &parts) } else { fit::<false>(&job, &parts) }
}

#[pyfunction]
fn fit_forest_regressor(job: Job, extra: bool, parts: Vec<PyRef<Model>>) -> PyResult<Model> {
    fn fit<const EXTRA: bool>(job: &Job, parts: &[PyRef<Model>]) -> PyResult<Model> {
        let settings = configure!(job, forest::<Regression, EXTRA>(job)?; quantiles: bool);
        fit_or_join!(job.with_target, settings, parts)
    }
    if extra { fit::<true>(&job, &parts) } else { fit::<false>(&job, &parts) }
}

/// Evaluates `body` with `name` as the model's own type: a tree, a forest, or either.
macro_rules! typed {
    (tree, $($rest:tt)+) => { typed!(TreeRegressorModel, TreeClassifierModel<AnyLabel>; $($rest)+) };
    (forest, $($rest:tt)+) => {
        typed!(ForestRegressorModel, ForestClassifierModel<AnyLabel>; $($rest)+)
    };
    (either, $model:expr, $($rest:tt)+) => {
        if $model.0.kind().starts_with("tree") {
            typed!(tree, $model, $($rest)+)
        } else {
            typed!(forest, $model, $($rest)+)
        }
    };
    ($regressor:ty, $classifier:ty; $model:expr, |$name:ident| $body:expr) => {
        if $model.0.classes().is_none() {
            let $name = $model.typed::<$regressor>()?;
            $body
        } else {
            let $name = $model.typed::<$classifier>()?;
            $body
        }
    };
}

fn indices(py: Python, values: impl IntoIterator<Item = usize>) -> Indices {
    PyArray1::from_iter(py, values.into_iter().map(|value| value as isize))
}

/// What cross-validation of `ccp_alpha` found, if there was any.
#[pyfunction]
fn tree_attributes<'py>(py: Python<'py>, model: &Model) -> Dict<'py> {
    let Some(search) = typed!(tree, model, |tree| tree.pruning_search()).cloned() else {
        return Ok(PyDict::new(py));
    };
    dict!(py;
        "ccp_alpha_" => search.ccp_alpha(),
        "ccp_alphas_" => search.ccp_alphas.into_pyarray(py),
        "ccp_losses_" => search.losses.into_pyarray(py),
    )
}

/// The out-of-bag score and outputs, if there are any; NaN for a row that every tree drew.
#[pyfunction]
fn forest_attributes<'py>(py: Python<'py>, model: &Model) -> Dict<'py> {
    let Some(out_of_bag) = typed!(forest, model, |forest| forest.out_of_bag()) else {
        return Ok(PyDict::new(py));
    };
    let (width, score) = (model.0.n_outputs(), out_of_bag.score());
    let gap = vec![f64::NAN; width];
    let outputs: Vec<f64> =
        out_of_bag.predictions().flat_map(|row| row.unwrap_or(&gap)).copied().collect();
    if width == 1 {
        return dict!(py; "oob_score_" => score, "oob_prediction_" => outputs.into_pyarray(py));
    }
    dict!(py; "oob_score_" => score, "oob_decision_function_" => rows_to_array(py, outputs, width))
}

fn carts(model: &Model) -> PyResult<&[Cart]> {
    Ok(if model.0.kind().starts_with("tree") {
        std::slice::from_ref(typed!(tree, model, |tree| tree.tree()))
    } else {
        typed!(forest, model, |forest| forest.trees())
    })
}

#[pyfunction]
fn count_trees(model: &Model) -> PyResult<usize> {
    carts(model).map(<[Cart]>::len)
}

#[pyfunction]
fn tree_importances<'py>(
    py: Python<'py>,
    model: &Model,
    runner: Runner,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    Ok(typed!(either, model, |own| runner.run(py, |_| Ok(own.feature_importances())))?
        .into_pyarray(py))
}

#[pyfunction]
fn tree_shap_values<'py>(
    py: Python<'py>,
    model: &Model,
    x: Table,
    runner: Runner,
) -> PyResult<Bound<'py, PyArray3<f64>>> {
    let x = x.view();
    let shap = typed!(either, model, |own| runner.run(py, |_| own.shap_values(x)))?;
    let values = Array3::from_shape_vec(shap.shape(), shap.into_vec());
    Ok(values.expect("the shape is the values' own").into_pyarray(py))
}

/// The leaves, row after row and tree after tree within a row.
#[pyfunction]
fn tree_leaves<'py>(
    py: Python<'py>,
    model: &Model,
    x: Table,
    runner: Runner,
) -> PyResult<Indices<'py>> {
    let x = x.view();
    if model.0.kind().starts_with("tree") {
        return Ok(indices(py, typed!(tree, model, |tree| runner.run(py, |_| tree.apply(x)))?));
    }
    let leaves = typed!(forest, model, |forest| runner.run(py, |_| forest.apply(x)))?;
    Ok(indices(py, leaves.transpose().iter().copied()))
}

/// The paths as a compressed sparse row matrix: its columns, where each row's start among them,
/// and the first column of each tree followed by the number of all.
#[pyfunction]
fn tree_paths<'py>(
    py: Python<'py>,
    model: &Model,
    x: Table,
    runner: Runner,
) -> PyResult<[Indices<'py>; 3]> {
    let x = x.view();
    let paths = typed!(either, model, |own| runner.run(py, |_| own.decision_path(x)))?;
    fn starts(lens: impl Iterator<Item = usize>) -> Vec<usize> {
        let ends = lens.scan(0, |end, len| {
            *end += len;
            Some(*end)
        });
        [0].into_iter().chain(ends).collect()
    }
    let rows = starts(paths.iter().map(Vec::len));
    let trees = starts(carts(model)?.iter().map(|cart| cart.structure().n_nodes()));
    Ok([paths.concat(), rows, trees].map(|values| indices(py, values)))
}

#[pyfunction]
fn forest_quantiles<'py>(
    py: Python<'py>,
    model: &Model,
    x: Table,
    runner: Runner,
    quantiles: Vec<f64>,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let predict = |forest: &ForestRegressorModel, x: View| forest.predict_quantiles(x, &quantiles);
    Ok(to_array(py, model.apply(py, &x, &runner, predict)?))
}

#[pyfunction]
fn forest_tree(model: &Model, index: usize) -> PyResult<Model> {
    let tree = typed!(forest, model, |forest| forest.estimator(index).map(Model::new));
    tree.ok_or_else(|| PyIndexError::new_err(format!("the forest has no tree {index}")))
}

#[pyfunction]
fn tree_pruning_path<'py>(py: Python<'py>, model: &Model) -> Dict<'py> {
    let cart = &carts(model)?[0];
    let path = py.detach(|| cart.pruning_path());
    dict!(py;
        "ccp_alphas" => path.ccp_alphas.into_pyarray(py),
        "impurities" => path.impurities.into_pyarray(py),
        "n_leaves" => indices(py, path.n_leaves),
    )
}

#[pyfunction]
fn tree_drawing(model: &Model, dot: bool, max_depth: Option<usize>) -> PyResult<String> {
    Ok(typed!(tree, model, |tree| if dot {
        tree.to_dot(max_depth)
    } else {
        tree.to_text(max_depth)
    }))
}

/// scikit-learn's node arrays, in which a leaf has the children −1, and the feature and threshold −2.
#[pyfunction]
fn tree_nodes<'py>(py: Python<'py>, model: &Model) -> Dict<'py> {
    let cart = &carts(model)?[0];
    let (tree, statistics, n) = (cart.structure(), cart.statistics(), cart.structure().n_nodes());
    let (mut lefts, mut rights, mut features) = (vec![-1; n], vec![-1; n], vec![-2; n]);
    let (mut thresholds, mut missing_left, categories) =
        (vec![-2.0; n], vec![0u8; n], PyDict::new(py));
    for (index, node) in tree.nodes().enumerate() {
        let Node::Branch { split, left } = node else { continue };
        (lefts[index], rights[index]) = (left as isize, left as isize + 1);
        (features[index], missing_left[index]) =
            (split.feature as isize, split.missing_left.into());
        thresholds[index] = match split.rule {
            Rule::Threshold(f64::MAX) => f64::INFINITY,
            Rule::Threshold(threshold) => threshold,
            Rule::Categories { codes, .. } => {
                categories.set_item(index, codes).map(|()| f64::NAN)?
            }
        };
    }
    let values = Array3::from_shape_vec(
        (n, 1, tree.width()),
        (0..n).flat_map(|node| statistics.value(node).into_owned()).collect(),
    );
    dict!(py;
        "node_count" => n,
        "n_leaves" => tree.n_leaves(),
        "max_depth" => tree.depth(),
        "n_features" => model.0.schema().n_columns(),
        "n_outputs" => 1,
        "n_classes" => indices(py, [tree.width()]),
        "max_n_classes" => tree.width(),
        "children_left" => lefts.into_pyarray(py),
        "children_right" => rights.into_pyarray(py),
        "feature" => features.into_pyarray(py),
        "threshold" => thresholds.into_pyarray(py),
        "missing_go_to_left" => missing_left.into_pyarray(py),
        "categories" => categories,
        "impurity" => statistics.impurities.into_pyarray(py),
        "n_node_samples" => indices(py, statistics.rows),
        "weighted_n_node_samples" => statistics.weights.into_pyarray(py),
        "value" => values.expect("each node has its values").into_pyarray(py),
    )
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    add_functions!(module;
        fit_tree_classifier, fit_tree_regressor, fit_forest_classifier, fit_forest_regressor,
        tree_attributes, forest_attributes, count_trees, tree_importances, tree_shap_values,
        tree_leaves, tree_paths, forest_quantiles, forest_tree, tree_pruning_path, tree_drawing,
        tree_nodes,
    )
}
