//! The fits, fitted attributes and methods of trees and forests.

use numpy::ndarray::Array3;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray3};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use tuidao::label::{AnyLabel, Classes};
use tuidao::prelude::{Classifier, Monitor};
use tuidao::trees::*;
use tuidao_core::memory;

use crate::job::Job;
use crate::model::{Dict, Model, add_functions, dict};
use crate::run::{Runner, to_python};
use crate::sparse::{CsrArrays, to_arrays};
use crate::table::{Table, View, rows_to_array, to_array};

type Indices<'py> = Bound<'py, PyArray1<isize>>;

#[pyfunction]
fn fit_tree_classifier(job: Job) -> PyResult<Model> {
    let settings = job.settings::<DecisionTreeClassifier>()?;
    job.classify(|monitor| settings.monitor(monitor))
}

#[pyfunction]
fn fit_tree_regressor(job: Job) -> PyResult<Model> {
    let settings = job.settings::<DecisionTreeRegressor>()?;
    match job.several_targets() {
        None => job.regress(|monitor| settings.monitor(monitor)),
        Some(_) => job.with_target_rows(|input| {
            settings.monitor(input.monitor.clone()).fit_targets_data(&input.data()?).map(Model::new)
        }),
    }
}

/// The forest of `parts`, which are one or more.
fn joined<T: Target>(parts: &[&ForestModel<T>]) -> Result<ForestModel<T>> {
    parts[1..].iter().try_fold(parts[0].clone(), |all, &part| all.join(part.clone()))
}

/// Fits a forest with `job.fit` or, if its `parts` are already grown, joins them. Their out-of-bag
/// score then needs the rows that `job.with` gives.
macro_rules! fit_or_join {
    ($job:ident.$fit:ident, $with:ident, $settings:ty, $parts:ident) => {{
        let settings = $job.settings::<$settings>()?;
        if $parts.is_empty() {
            return $job.$fit(|monitor| settings.monitor(monitor));
        }
        let is_scored: bool = $job.get("oob_score")?;
        let parts = $parts.iter().map(|part| part.typed()).collect::<PyResult<Vec<_>>>()?;
        $job.$with(|input| {
            let (settings, mut forest) = (settings.monitor(input.monitor), joined(&parts)?);
            if is_scored {
                forest = settings.score_out_of_bag(forest, input.x, input.y, input.weights)?;
            }
            Ok(Model::new(forest))
        })
    }};
}

#[pyfunction]
fn fit_forest_classifier(job: Job, extra: bool, parts: Vec<PyRef<Model>>) -> PyResult<Model> {
    match extra {
        true => fit_or_join!(job.classify, with_labels, ExtraTreesClassifier, parts),
        false => fit_or_join!(job.classify, with_labels, RandomForestClassifier, parts),
    }
}

#[pyfunction]
fn fit_forest_regressor(job: Job, extra: bool, parts: Vec<PyRef<Model>>) -> PyResult<Model> {
    match (extra, job.several_targets()) {
        (true, None) => fit_or_join!(job.regress, with_target, ExtraTreesRegressor, parts),
        (false, None) => fit_or_join!(job.regress, with_target, RandomForestRegressor, parts),
        (true, Some(_)) => fit_or_join_targets::<true>(&job, &parts),
        (false, Some(_)) => fit_or_join_targets::<false>(&job, &parts),
    }
}

fn fit_or_join_targets<const EXTRA: bool>(job: &Job, parts: &[PyRef<Model>]) -> PyResult<Model> {
    let (settings, is_scored) =
        (job.settings::<Forest<Regression, EXTRA>>()?, job.get("oob_score")?);
    let parts = parts.iter().map(|part| part.typed()).collect::<PyResult<Vec<_>>>()?;
    job.with_target_rows(|input| {
        let (settings, data) = (settings.monitor(input.monitor.clone()), &input.data()?);
        match (parts.is_empty(), is_scored) {
            (true, _) => settings.fit_targets_data(data),
            (false, true) => settings.score_targets_out_of_bag(joined(&parts)?, data),
            (false, false) => joined(&parts),
        }
        .map(Model::new)
    })
}

/// Evaluates `body` with `name` as the model's fitted type: a tree, a forest, or either.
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

/// `values` as NumPy's index type, in their fitted buffer.
fn indices(py: Python, values: Vec<usize>) -> Indices {
    values.into_iter().map(|value| value as isize).collect::<Vec<_>>().into_pyarray(py)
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

/// The out-of-bag scores and outputs, if there are any; NaN for a row that has none.
#[pyfunction]
fn forest_attributes<'py>(py: Python<'py>, model: &Model) -> Dict<'py> {
    let Some(out_of_bag) = typed!(forest, model, |forest| forest.out_of_bag()) else {
        return Ok(PyDict::new(py));
    };
    let (width, predictions) = (model.0.n_outputs(), out_of_bag.predictions());
    let mut outputs = memory::with_capacity(predictions.len() * width).map_err(to_python)?;
    let gap = vec![f64::NAN; width];
    predictions.for_each(|row| outputs.extend_from_slice(row.unwrap_or(&gap)));
    let attributes: Dict = dict!(py;
        "oob_score_" => out_of_bag.unweighted_score().unwrap_or(out_of_bag.score()),
        "oob_weighted_score_" => out_of_bag.score(),
    );
    let attributes = attributes?;
    match width {
        1 => attributes.set_item("oob_prediction_", outputs.into_pyarray(py))?,
        _ if model.0.classes().is_none() => {
            attributes.set_item("oob_prediction_", rows_to_array(py, outputs, width))?
        }
        _ => attributes.set_item("oob_decision_function_", rows_to_array(py, outputs, width))?,
    }
    Ok(attributes)
}

fn carts(model: &Model) -> PyResult<&[Cart]> {
    Ok(if model.0.kind().starts_with("tree") {
        std::slice::from_ref(typed!(tree, model, |tree| tree.tree()))
    } else {
        typed!(forest, model, |forest| forest.trees())
    })
}

pub fn derived_features(model: &Model) -> PyResult<&DerivedFeatures> {
    Ok(typed!(either, model, |fitted| fitted.derived_features()))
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
    Ok(typed!(either, model, |fitted| runner.run(py, |_| Ok(fitted.feature_importances())))?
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
    let shap = typed!(either, model, |fitted| runner.run(py, |_| fitted.shap_values(x)))?;
    let values = Array3::from_shape_vec(shap.shape(), shap.into_vec());
    Ok(values.expect("the shape is the values' fitted").into_pyarray(py))
}

#[pyfunction]
fn tree_sparse_shap_values<'py>(
    py: Python<'py>,
    model: &Model,
    x: Table,
    runner: Runner,
) -> PyResult<CsrArrays<'py>> {
    let x = x.view();
    let rows = typed!(either, model, |fitted| runner.run(py, |_| fitted.sparse_shap_values(x)))?;
    Ok(to_arrays(py, rows))
}

/// The leaves of all rows, tree after tree.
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
    Ok(indices(py, leaves.data.into()))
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
    let paths = typed!(either, model, |fitted| runner.run(py, |_| fitted.decision_path(x)))?;
    fn starts(lens: impl Iterator<Item = usize>) -> Vec<usize> {
        let ends = lens.scan(0, |end, len| {
            *end += len;
            Some(*end)
        });
        [0].into_iter().chain(ends).collect()
    }
    let rows = starts(paths.iter().map(Vec::len));
    let trees = starts(carts(model)?.iter().map(|cart| cart.structure().n_nodes()));
    let mut nodes = memory::with_capacity(rows[paths.len()]).map_err(to_python)?;
    paths.into_iter().for_each(|path| nodes.extend(path));
    Ok([nodes, rows, trees].map(|values| indices(py, values)))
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

/// One tree of a forest. As in scikit-learn, a classifier's tree predicts the index of a class.
#[pyfunction]
fn forest_tree(model: &Model, index: usize) -> PyResult<Model> {
    let absent = || PyIndexError::new_err(format!("the forest has no tree {index}"));
    if let Ok(forest) = model.typed::<ForestRegressorModel>() {
        return forest.estimator(index).map(Model::new).ok_or_else(absent);
    }
    let tree =
        model.typed::<ForestClassifierModel<AnyLabel>>()?.estimator(index).ok_or_else(absent)?;
    let numbers = (0..tree.classes().len()).map(|class| AnyLabel::Integer(class as i128));
    let relabelled = Classes::new(numbers.collect()).and_then(|classes| tree.with_classes(classes));
    relabelled.map(Model::new).map_err(to_python)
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

/// The numbers of targets and of classes, of which one is 1.
fn value_shape(cart: &Cart) -> [usize; 2] {
    let width = cart.structure().width();
    if cart.criterion().is_some() { [1, width] } else { [width, 1] }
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
    let schema = derived_features(model)?.schema(model.0.schema());
    let [n_outputs, n_classes] = value_shape(cart);
    dict!(py;
        "node_count" => n,
        "n_leaves" => tree.n_leaves(),
        "max_depth" => tree.depth(),
        "n_features" => schema.n_columns(),
        "feature_names" => Vec::from_iter((0..schema.n_columns()).map(|j| schema.name(j))),
        "n_outputs" => n_outputs,
        "n_classes" => indices(py, vec![n_classes; n_outputs]),
        "max_n_classes" => n_classes,
        "children_left" => lefts.into_pyarray(py),
        "children_right" => rights.into_pyarray(py),
        "feature" => features.into_pyarray(py),
        "threshold" => thresholds.into_pyarray(py),
        "missing_go_to_left" => missing_left.into_pyarray(py),
        "categories" => categories,
        "impurity" => statistics.impurities.into_pyarray(py),
        "n_node_samples" => indices(py, statistics.rows),
        "weighted_n_node_samples" => statistics.weights.into_pyarray(py),
    )
}

/// scikit-learn's array `value`. It is made apart from the others, as it has nodes × classes numbers.
#[pyfunction]
fn tree_values<'py>(
    py: Python<'py>,
    model: &Model,
    runner: Runner,
) -> PyResult<Bound<'py, PyArray3<f64>>> {
    let cart = &carts(model)?[0];
    let (n, width) = (cart.structure().n_nodes(), cart.structure().width());
    let values = runner.run(py, |_| {
        let (mut values, statistics) = (memory::with_capacity(n * width)?, cart.statistics());
        for node in 0..n {
            Monitor::poll_thread()?;
            values.extend_from_slice(&statistics.value(node));
        }
        Ok(values)
    })?;
    let [n_outputs, n_classes] = value_shape(cart);
    Ok(Array3::from_shape_vec((n, n_outputs, n_classes), values)
        .expect("each node has its values")
        .into_pyarray(py))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    add_functions!(module;
        fit_tree_classifier, fit_tree_regressor, fit_forest_classifier, fit_forest_regressor,
        tree_attributes, forest_attributes, count_trees, tree_importances, tree_shap_values,
        tree_sparse_shap_values,
        tree_leaves, tree_paths, forest_quantiles, forest_tree, tree_pruning_path, tree_drawing,
        tree_nodes, tree_values,
    )
}
