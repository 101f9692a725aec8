//! Figures. `tuidao.plot` turns estimators and arrays into the plain data that these take.

use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use tuidao::boosting::{BoostingClassifierModel, BoostingRegressorModel};
use tuidao::label::AnyLabel;
use tuidao::matrix::Schema;
use tuidao::plot::{self, Chart, PcaScores, TreeDiagram};
use tuidao::prelude::{AsMatrix, metrics};
use tuidao::trees::{Criterion, TreeClassifierModel, TreeRegressorModel};

use crate::label::PyLabel;
use crate::model::{Model, add_functions};
use crate::run::to_python;
use crate::table::Table;

type Numbers = Vec<f64>;
type Names = Vec<String>;
/// Each series' name, x and y.
type Series = Vec<(String, Numbers, Numbers)>;

#[pyclass(frozen, module = "tuidao._tuidao")]
struct Figure(plot::Figure);

#[pymethods]
impl Figure {
    fn relabelled(
        &self,
        title: Option<&str>,
        x_label: Option<&str>,
        y_label: Option<&str>,
    ) -> Self {
        let figure = title.into_iter().fold(self.0.clone(), plot::Figure::title);
        let figure = x_label.into_iter().fold(figure, plot::Figure::x_label);
        Self(y_label.into_iter().fold(figure, plot::Figure::y_label))
    }

    fn resized(&self, width: u32, height: u32) -> PyResult<Self> {
        self.0.clone().size(width, height).map(Self).map_err(to_python)
    }

    fn to_png(&self, py: Python, scale: f64) -> PyResult<Vec<u8>> {
        py.detach(|| self.0.to_png(scale)).map_err(to_python)
    }

    fn to_svg(&self) -> String {
        self.0.to_svg()
    }

    fn save(&self, py: Python, path: std::path::PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save(path)).map_err(to_python)
    }
}

/// Makes a Python function of each body, which gives a `tuidao::Result<plot::Figure>`.
macro_rules! figures {
    ($(fn $name:ident($($argument:ident: $type:ty),+) $body:block)+) => {
        $(
            #[pyfunction]
            fn $name($($argument: $type),+) -> PyResult<Figure> {
                let draw = || -> tuidao::Result<plot::Figure> { $body };
                draw().map(Figure).map_err(to_python)
            }
        )+

        pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
            module.add_class::<Figure>()?;
            add_functions!(module; plot_tree, $($name),+)
        }
    };
}

figures! {
    fn plot_loss_curve(curves: Vec<(String, Numbers)>) {
        plot::loss_curve(&curves)
    }

    fn plot_predicted_against_actual(actual: Numbers, predicted: Numbers) {
        plot::predicted_against_actual(&actual, &predicted)
    }

    fn plot_regression_fit(x: Numbers, y: Numbers, predicted: Numbers) {
        plot::regression_fit(&x, &y, &predicted)
    }

    fn plot_residuals(actual: Numbers, predicted: Numbers) {
        plot::residuals(&actual, &predicted)
    }

    fn plot_lasso_path(alphas: Numbers, coefs: Vec<Numbers>, names: Names, chosen: Option<f64>) {
        plot::lasso_path(&alphas, coefs, &names, chosen)
    }

    fn plot_importances(names: Names, values: Numbers, spreads: Option<Numbers>) {
        plot::importances(&names, &values, spreads.as_deref())
    }

    fn plot_bars(names: Names, values: Numbers, spreads: Option<Numbers>) {
        plot::bars(&names, &values, spreads.as_deref())
    }

    fn plot_roc_curves(scored: Vec<(String, Vec<bool>, Numbers)>) {
        let curves = scored.iter().map(|(name, is_positive, scores)| {
            metrics::roc_curve(is_positive, scores, None).map(|curve| (name, curve))
        });
        plot::roc_curves(&curves.collect::<tuidao::Result<Vec<_>>>()?)
    }

    fn plot_confusion_matrix(actual: Vec<PyLabel>, predicted: Vec<PyLabel>) {
        let matrix = metrics::ConfusionMatrix::new(&labels(actual), &labels(predicted), None)?;
        plot::confusion_matrix(&matrix)
    }

    fn plot_elbow(n_clusters: Vec<usize>, inertias: Numbers, chosen: Option<usize>) {
        plot::elbow(&n_clusters, &inertias, chosen)
    }

    fn plot_k_distances(distances: Numbers, eps: Option<f64>) {
        plot::k_distances(&distances, eps)
    }

    fn plot_clusters(x: Table, labels: Vec<i32>, centres: Option<Table>) {
        let centres = centres.map(|table| table.view().as_matrix().map(|x| x.to_dmatrix()));
        plot::clusters(x.view(), &labels, centres.transpose()?.as_ref())
    }

    fn plot_scree(shares: Numbers) {
        plot::scree(&shares)
    }

    fn plot_pca_scores(
        scores: Table,
        classes: Option<Vec<PyLabel>>,
        shares: Numbers,
        loadings: Option<(Table, Names)>,
        components: Option<[usize; 2]>
    ) {
        let figure = match components {
            Some(components) => PcaScores::of_components(scores.view(), components),
            None => PcaScores::new(scores.view()),
        };
        let mut figure = figure?.shares(&shares);
        if let Some(classes) = classes {
            figure = figure.classes(&labels(classes));
        }
        if let Some((components, names)) = loadings {
            figure = figure.loadings(components.view(), &names)?;
        }
        figure.figure()
    }

    fn plot_chart(lines: Series, points: Series, log_x: bool, log_y: bool) {
        let chart = Chart::new("", "x", "y").log_x(log_x).log_y(log_y);
        let chart = points.iter().fold(chart, |chart, (name, x, y)| chart.points(name, x, y));
        lines.iter().fold(chart, |chart, (name, x, y)| chart.line(name, x, y)).figure()
    }
}

fn labels(labels: Vec<PyLabel>) -> Vec<AnyLabel> {
    labels.into_iter().map(|label| label.0).collect()
}

/// A decision tree, or tree `index` of a booster. `classes` is empty in regression.
#[pyfunction]
fn plot_tree(
    model: &Model,
    index: usize,
    max_depth: Option<usize>,
    names: Names,
    classes: Names,
) -> PyResult<Figure> {
    let (any, fitted) = (&model.0, model.0.schema());
    let schema =
        Schema::with_levels(fitted.kinds().into(), Some(names), fitted.levels().map(Vec::from));
    let schema = schema.map_err(to_python)?;
    let draw = |diagram: TreeDiagram| diagram.max_depth(max_depth).figure().map_err(to_python);
    let no_such_tree = || PyIndexError::new_err(format!("the model has no tree {index}"));

    let booster = (any.downcast().map(BoostingRegressorModel::booster))
        .or_else(|| any.downcast().map(BoostingClassifierModel::<AnyLabel>::booster));
    if let Some(booster) = booster {
        let tree = booster.trees().nth(index).ok_or_else(no_such_tree)?;
        let schema = booster.derived_features().schema(&schema);
        return draw(TreeDiagram::new(tree, &schema)).map(Figure);
    }
    let cart = match any.classes() {
        None => model.typed::<TreeRegressorModel>()?.tree(),
        Some(_) => model.typed::<TreeClassifierModel<AnyLabel>>()?.tree(),
    };
    let schema = crate::trees::derived_features(model)?.schema(&schema);
    if index > 0 {
        return Err(no_such_tree());
    }
    let nodes = cart.statistics();
    let diagram = TreeDiagram::new(cart.structure(), &schema).samples(&nodes.rows);
    let (diagram, impurity) = match cart.criterion() {
        Some(Criterion::Gini) => (diagram.classes(&classes), "gini"),
        Some(Criterion::Entropy) => (diagram.classes(&classes), "entropy"),
        None => (diagram, "variance"),
    };
    draw(diagram.impurities(impurity, &nodes.impurities)).map(Figure)
}
